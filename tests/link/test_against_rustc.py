"""The contents of a linked program. Each test runs with both back ends, so rustc confirms the expected values."""

from rbuild.link.libraries import NativeLibrary, merge_libraries


def format_constructor_crate(name):
    return f"""
        //- {name}/Cargo.toml
        #package {name}
        //- {name}/src/lib.rs
        extern "C" fn construct() {{ print!("{name} "); }}
        #[used] #[link_section = ".init_array"] static CONSTRUCTOR: extern "C" fn() = construct;
        pub fn touch() {{}}"""


def test_only_named_crates_are_linked(project):
    names = ("imported", "disabled", "expanded", "indirect", "unnamed")
    project.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        middle = {{ path = "middle" }}
        imported = {{ path = "imported" }}
        disabled = {{ path = "disabled" }}
        expanded = {{ path = "expanded" }}
        unnamed = {{ path = "unnamed" }}
        //- middle/Cargo.toml
        #package middle
        [dependencies]
        indirect = {{ path = "../indirect" }}
        //- middle/src/lib.rs
        #[macro_export] macro_rules! touch {{ () => {{ expanded::touch() }} }}
        //- src/main.rs
        use imported as _;
        #[cfg(any())] extern crate disabled;
        // unnamed::touch()
        fn main() {{ let unnamed = 1; let _ = unnamed; middle::touch!(); }}
        //- unnamed/build.rs
        fn main() {{ println!("cargo:rustc-link-lib=no_such_library"); }}
        {"".join(map(format_constructor_crate, names))}
    """)
    assert sorted(project.run("rbuild run -q").stdout.split()) == ["expanded", "imported"]
    library = project / "middle/src/lib.rs"
    library.write_text(library.read_text() + "pub fn forward() { indirect::touch() }\n")
    assert sorted(project.run("rbuild run -q").stdout.split()) == ["expanded", "imported", "indirect"]


def test_library_modifiers_and_unused_code(project):
    project.env["RUSTFLAGS"] = "-Lnative=."
    project.write("""
        //- Cargo.toml
        #package app
        //- first.c
        int count, get_offset(void), undefined_in_c(void);
        int get_count(void) { return count + get_offset(); }
        int get_unused(void) { return undefined_in_c(); }
        //- constructor.c
        extern int count;
        __attribute__((constructor)) static void construct(void) { count++; }
        //- second.c
        int get_offset(void) { return 10; }
        //- src/main.rs
        #[link(name = "second.lib", kind = "static", modifiers = "+verbatim")] extern "C" {}
        #[link(name = "first", kind = "static", modifiers = "+whole-archive")]
        extern "C" { fn get_count() -> i32; fn undefined_in_rust(); }
        struct Plugin;
        impl Drop for Plugin { fn drop(&mut self) { unsafe { undefined_in_rust() } } }
        #[no_mangle] pub fn create_plugin() -> Box<dyn Send> { Box::new(Plugin) }
        fn main() { print!("{} one", unsafe { get_count() }); }
    """)
    project.run("cc -fPIC -ffunction-sections -c first.c constructor.c second.c")
    project.run("sh -c 'ar rcs libfirst.a first.o constructor.o && ar rcs second.lib second.o'")
    assert project.run("rbuild run -q").stdout == "11 one"
    source = project / "src/main.rs"
    source.write_text(source.read_text().replace("one", "two"))
    assert project.run("rbuild run -q").stdout == "11 two"
    source.write_text(source.read_text().replace("fn main() {", "fn main() { create_plugin();"))
    assert "undefined_in_rust" in project.run("rbuild build", status=1).stderr


def test_staticlib_bundles_static_libraries(project):
    project.env["RUSTFLAGS"] = "-Lnative=. -lstatic=renamed:base"
    project.write("""
        //- Cargo.toml
        #package wrapper
        [lib]
        crate-type = ["staticlib"]
        //- base.c
        int get_base(void) { return BASE; }
        //- main.c
        int get_total(void);
        int main(void) { return get_total(); }
        //- src/lib.rs
        #[link(name = "renamed")] extern "C" { fn get_base() -> i32; }
        #[no_mangle] pub extern "C" fn get_total() -> i32 { unsafe { get_base() + 2 } }
    """)
    for base in (10, 20):
        project.run(f"sh -c 'cc -fPIC -DBASE={base} -c base.c && ar rcs libbase.a base.o'")
        project.build()
        project.run("cc main.c target/rbuild/debug/libwrapper.a -lm -o main")
        project.run("./main", status=base + 2)


def test_strip(project):
    project.write('//- src/main.rs\nfn main() { print!("{}", std::panic::catch_unwind(|| panic!()).is_err()); }')
    for level, expected in (("debuginfo", [True, False]), ("symbols", [False, False])):
        project.write(f'//- Cargo.toml\n#package app\n[profile.dev]\nstrip = "{level}"\nrpath = true')
        assert project.run("rbuild run -q", env={"RUST_BACKTRACE": "1"}).stdout == "true"
        sections = project.run("readelf -SW target/rbuild/debug/app").stdout
        assert [".symtab" in sections, ".debug_info" in sections] == expected


def test_overflow_checks_follow_the_instantiating_package(project):
    project.write("""
        //- arithmetic/Cargo.toml
        #package arithmetic
        //- arithmetic/src/lib.rs
        pub fn sum_pair(value: u8) -> u8 { [value, 200].iter().sum() }
        pub fn negate(value: u8) -> u8 { -&((value + 28) as i8) as u8 }
        //- src/main.rs
        fn multiply_pair(value: u8) -> u8 { [value, 3].into_iter().product() }
        fn main() {
            let functions: [fn(u8) -> u8; 3] = [multiply_pair, arithmetic::sum_pair, arithmetic::negate];
            print!("{:?}", functions.map(|function| std::panic::catch_unwind(|| function(100)).ok()));
        }
    """)
    for package, expected in (("arithmetic", "[None, Some(44), Some(128)]"), ("app", "[Some(44), None, None]")):
        project.write(f"""
            //- Cargo.toml
            #package app
            [dependencies]
            arithmetic = {{ path = "arithmetic" }}
            [profile.dev.package.{package}]
            overflow-checks = false
        """)
        assert project.run("rbuild run -q").stdout == expected


def test_option_overrides_attribute():
    libraries = merge_libraries(
        [(":", "first"), ("dylib:", "second")], ["static:+whole-archive=first:renamed", "third"]
    )
    assert libraries == [
        NativeLibrary("dylib", "second"),
        NativeLibrary("static", "renamed", ("+whole-archive",)),
        NativeLibrary("", "third"),
    ]


def test_type_names_inside_closures(project):
    project.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        use std::any::type_name_of_val;
        macro_rules! get_path { () => {{ fn marker() {} type_name_of_val(&marker) }} }
        async fn handle() -> &'static str { (|| get_path!())() }
        fn main() {
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            println!("{:?}", std::future::Future::poll(std::pin::pin!(handle()), &mut context));
            println!("{} {}", get_path!(), (|| type_name_of_val(&|| ()))());
        }
    """)
    assert project.run("rbuild run -q").stdout.splitlines() == [
        'Ready("app::handle::{{closure}}::{{closure}}::marker")',
        "app::main::marker app::main::{{closure}}::{{closure}}",
    ]
