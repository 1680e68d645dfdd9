"""The directory in which the compiler, and so a procedural macro, runs."""


def test_macro_working_directory(project):
    project.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        macros.path = "../macros"
        outside.path = "../outside"
        [lints]
        clippy.all = "deny"
        rustdoc.all = "warn"
        //- value.txt
        1
        //- src/main.rs
        fn main() { println!("{} {}", macros::read_value!(), outside::VALUE); }
        //- ../outside/Cargo.toml
        #package outside
        [dependencies]
        macros.path = "../macros"
        //- ../outside/value.txt
        2
        //- ../outside/src/lib.rs
        pub const VALUE: u8 = macros::read_value!();
        //- ../macros/Cargo.toml
        #package macros
        [lib]
        proc-macro = true
        //- ../macros/src/lib.rs
        #[proc_macro]
        pub fn read_value(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            std::fs::read_to_string("value.txt").unwrap().parse().unwrap()
        }
    """)
    result = project.run("rbuild run")
    assert result.stdout == "1 2\n" and "warning" not in result.stderr
