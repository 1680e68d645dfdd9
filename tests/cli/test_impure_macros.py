"""Which procedural macro calls are reused, and which run again when cargo would recompile the crate."""

import os

import pytest

MANIFESTS = """
//- Cargo.toml
#package app
[dependencies]
macros = { path = "macros" }
//- macros/Cargo.toml
#package macros
[lib]
proc-macro = true
"""

# `observe!(CASE)` expands to a string. Each case is pure or impure for one reason.
OBSERVED = r"""
//- macros/src/lib.rs
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, Once, OnceLock};

static FLAG: AtomicU32 = AtomicU32::new(0);
static DETECTION: Once = Once::new();
static TABLE: LazyLock<Mutex<HashMap<u8, String>>> = LazyLock::new(|| Mutex::new([(1, "one".to_string())].into()));
static SHARED: LazyLock<Arc<AtomicU32>> = LazyLock::new(Arc::default);
static TEXT: OnceLock<String> = OnceLock::new();
thread_local!(static STACK: RefCell<Vec<u8>> = RefCell::new(vec![1]));
thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
unsafe extern "C" { fn getuid() -> u32; }

#[proc_macro]
pub fn observe(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let case = input.to_string();
    eprintln!("expanding {case}");
    let text = match case.as_str() {
        "initializers" => {
            DETECTION.call_once(|| FLAG.store(2, SeqCst));
            let constant = TEXT.get_or_init(|| "constant".to_string());
            format!("{} {constant} {}", TABLE.lock().unwrap()[&1], STACK.with_borrow(|stack| stack.len()))
        }
        "runtime" => {
            let is_caught = std::panic::catch_unwind(|| panic!("{}", 2f64.powf(case.len() as f64))).is_err();
            let map = HashMap::from([(std::thread::current().id(), "a needle".contains("needle"))]);
            format!("{is_caught} {}", map.len())
        }
        "directory" => format!("{:?}", std::fs::read_dir("data").map(Iterator::count).ok()),
        "exists" => std::path::Path::new("data").exists().to_string(),
        "variables" => std::env::vars().filter(|(name, _)| name.starts_with("OPTION_")).count().to_string(),
        "current_directory" => std::env::current_dir().unwrap().file_name().unwrap().display().to_string(),
        "thread_local" => COUNT.replace(COUNT.get() + 1).to_string(),
        "heap" => SHARED.fetch_add(1, SeqCst).to_string(),
        "input_in_static" => TEXT.get_or_init(|| case.clone()).clone(),
        "file_in_static" => TEXT.get_or_init(|| std::fs::read_to_string("Cargo.toml").unwrap()).len().to_string(),
        "hash_seed" => RandomState::new().hash_one(0).to_string(),
        "clock" => format!("{:?}", std::time::SystemTime::now()),
        "file_time" => format!("{:?}", std::fs::metadata("Cargo.toml").unwrap().modified().is_ok()),
        "device" => std::fs::File::open("/dev/urandom").is_ok().to_string(),
        "thread" => std::thread::spawn(|| 1).join().unwrap().to_string(),
        "foreign" => unsafe { getuid() }.to_string(),
        _ => {
            let mut result = 39usize;
            unsafe { std::arch::asm!("syscall", inout("rax") result, out("rcx") _, out("r11") _) };
            result.to_string()
        }
    };
    format!("{text:?}").parse().unwrap()
}
"""

STATEFUL = r"""
//- macros/src/lib.rs
use proc_macro::TokenStream;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

static COUNTER: AtomicU32 = AtomicU32::new(0);

#[proc_macro]
pub fn next_id(_: TokenStream) -> TokenStream {
    let mut log = std::fs::File::options().append(true).create(true).open("calls.log").unwrap();
    let id = COUNTER.fetch_add(1, SeqCst);
    write!(log, "{id} ").unwrap();
    id.to_string().parse().unwrap()
}

#[proc_macro]
pub fn wrap_id(_: TokenStream) -> TokenStream { "macros::next_id!()".parse().unwrap() }

#[proc_macro]
pub fn array_type(input: TokenStream) -> TokenStream { format!("[u8; {}]", next_id(input)).parse().unwrap() }

#[proc_macro]
pub fn query(_: TokenStream) -> TokenStream {
    let output = std::process::Command::new("cat").arg("database.txt").output().unwrap();
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}
"""


@pytest.fixture
def workspace(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    return workspace.write(MANIFESTS)


def write_calls(workspace, cases):
    calls = "".join(f'println!("{{}}", macros::observe!({case}));' for case in cases)
    workspace.write(f"//- src/main.rs\nfn main() {{ {calls} }}")


def test_pure_calls_rerun_only_on_input_change(workspace):
    workspace.write(OBSERVED)
    write_calls(workspace, ["initializers", "runtime", "directory", "exists", "variables", "current_directory"])
    result = workspace.run("rbuild run")
    assert result.stdout.splitlines() == ["one constant 1", "true 1", "None", "false", "0", "work"]
    assert result.stderr.count("expanding initializers") == 1

    with (workspace / "src/main.rs").open("a") as source:
        source.write("const _: u8 = 0;\n")
    assert "expanding" not in workspace.run("rbuild run").stderr

    (workspace / "data").mkdir()
    assert workspace.run("rbuild run").stdout.splitlines()[2:4] == ["Some(0)", "true"]
    (workspace / "data/.hidden").touch()
    assert workspace.run("rbuild run").stdout.splitlines()[2] == "Some(1)"
    assert workspace.run("rbuild run", env={"OPTION_A": ""}).stdout.splitlines()[4] == "1"


def test_impure_calls_rerun_after_touch(workspace):
    cases = "thread_local heap input_in_static file_in_static hash_seed clock file_time device thread foreign assembly"
    workspace.write(OBSERVED)
    for case in cases.split():
        # Each binary is a crate of its own, so one case does not make the library impure for another.
        workspace.write(f"//- src/bin/{case}.rs\nfn main() {{ let _ = macros::observe!({case}); }}")
    expected = sorted(f"expanding {case}" for case in cases.split())

    def list_expansions():
        return sorted(line for line in workspace.run("rbuild check").stderr.splitlines() if "expanding" in line)

    assert list_expansions() == expected
    assert list_expansions() == []
    for source in (workspace / "src/bin").iterdir():
        os.utime(source)
    assert list_expansions() == expected


def test_impure_calls_run_once_each_in_source_order(project):
    project.write(MANIFESTS).write(STATEFUL).write("""
        //- src/inner.rs
        pub fn get_id() -> usize { macros::next_id!() }
        //- src/main.rs
        macro_rules! twice { ($value:expr) => { [$value, $value] } }
        fn get_first() -> [u32; 2] { twice!(macros::next_id!()) }
        mod inner;
        struct Field([u8; macros::next_id!()]);
        type Alias = macros::array_type!();
        const NESTED: u32 = macros::wrap_id!();
        fn main() {
            let (field, alias) = (size_of::<Field>(), size_of::<Alias>());
            println!("{:?} {} {field} {alias} {NESTED} {}", get_first(), inner::get_id(), macros::next_id!());
        }
    """)
    assert project.run("rbuild run").stdout == "[0, 1] 2 3 4 5 6\n"
    assert (project / "calls.log").read_text() == "0 1 2 3 4 5 6 "

    project.write("//- src/inner.rs\npub fn get_id() -> usize { macros::next_id!() * macros::next_id!() }")
    assert project.run("rbuild run").stdout == "[0, 1] 6 4 5 6 7\n"


def test_impure_calls_follow_cargo_recompilation(workspace):
    workspace.write(STATEFUL).write("""
        //- Cargo.toml
        #package app
        [dependencies]
        schema = { path = "schema" }
        //- schema/Cargo.toml
        #package schema
        [dependencies]
        macros = { path = "../macros" }
        //- schema/build.rs
        fn main() { println!("cargo:rerun-if-changed=stamp") }
        //- schema/stamp
        //- schema/src/lib.rs
        pub fn get_version() -> u32 { macros::query!() }
        //- src/main.rs
        fn main() { print!("{}", schema::get_version()) }
    """)

    def run_with_database(text, status=0, env=None):
        (workspace / "database.txt").write_text(text)
        return workspace.run("rbuild run", status=status, env=env).stdout

    assert run_with_database("1") == "1"
    assert run_with_database("2") == "1"
    workspace.write('//- src/main.rs\nfn main() { print!("{}", 0 + schema::get_version()) }')
    assert run_with_database("2", env={"RBUILD_NO_SERVER": "1"}) == "1"  # only a dependent was edited
    workspace.write("//- schema/stamp\nnew")
    assert run_with_database("3") == "3"
    workspace.run("rbuild clean")
    assert run_with_database("4") == "4"

    os.utime(workspace / "schema/src/lib.rs")
    workspace.run("rbuild check")
    assert run_with_database("40") == "40"  # cargo's `check` does not compile for its `build`

    os.utime(workspace / "schema/src/lib.rs")
    run_with_database('compile_error!("no connection")', status=1)
    assert run_with_database("5") == "5"

    os.utime(workspace / "schema/src/lib.rs")
    assert workspace.build()["functions_analyzed"] == 0  # equal tokens


def test_item_macros_track_spans_and_modules(workspace):
    workspace.write("""
        //- macros/src/lib.rs
        use proc_macro::{Span, TokenStream};
        #[proc_macro]
        pub fn describe(input: TokenStream) -> TokenStream {
            let group = input.into_iter().next().unwrap().span();
            let text = format!("{} {}", group.line(), group.source_text().unwrap());
            format!("const TEXT: &str = {text:?};").parse().unwrap()
        }
        #[proc_macro]
        pub fn measure(_: TokenStream) -> TokenStream {
            format!("const SIZE: usize = {};", std::fs::read("src/data.rs").unwrap().len()).parse().unwrap()
        }
        #[proc_macro]
        pub fn get_site(_: TokenStream) -> TokenStream {
            format!("{:?}", format!("{:?}", Span::call_site())).parse().unwrap()
        }
        //- src/data.rs
        // 8 B.
        //- src/main.rs
        mod data;
        macros::describe!((a + b));
        macros::measure!();
        fn main() { print!("{TEXT} {SIZE} {}", macros::get_site!() == macros::get_site!()) }
    """)
    assert workspace.run("rbuild run").stdout == "2 (a + b) 8 false"
    source = workspace / "src/main.rs"
    source.write_text("\n" + source.read_text())
    assert workspace.run("rbuild run").stdout == "3 (a + b) 8 false"
    source.write_text(source.read_text().replace("a + b", "a +  b"))
    assert workspace.run("rbuild run").stdout == "3 (a +  b) 8 false"
    workspace.write("//- src/data.rs\n// 12 bytes")
    assert workspace.run("rbuild run").stdout == "3 (a +  b) 12 false"


def test_parent_directory_is_resolved_after_a_symbolic_link(project):
    project.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        mod linked;
        fn main() { print!("{} {}", linked::TEXT.trim(), linked::sibling::NAME) }
        //- src/text.txt
        lexical
        //- src/sibling.rs
        pub const NAME: &str = "lexical";
        //- shared/code/mod.rs
        pub const TEXT: &str = include_str!("../text.txt");
        #[path = "../sibling.rs"]
        pub mod sibling;
        //- shared/text.txt
        first
        //- shared/sibling.rs
        pub const NAME: &str = "physical";
    """)
    (project / "src/linked").symlink_to("../shared/code")
    assert project.run("rbuild run").stdout == "first physical"
    project.write("//- shared/text.txt\nsecond")
    assert project.run("rbuild run").stdout == "second physical"


def test_impl_header_tracks_included_file(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/type.rs
        u8
        //- src/main.rs
        trait Named { fn get_name(self) -> &'static str; }
        impl Named for include!("type.rs") { fn get_name(self) -> &'static str { std::any::type_name::<Self>() } }
        fn main() { print!("{}", <include!("type.rs")>::default().get_name()) }
    """)
    assert workspace.run("rbuild run").stdout == "u8"
    workspace.write("//- src/type.rs\nbool")
    assert workspace.run("rbuild run").stdout == "bool"


def test_macro_working_directory_outside_workspace(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        library = { path = "../library" }
        //- src/main.rs
        fn main() { print!("{}", library::TEXT) }
        //- macros/src/lib.rs
        #[proc_macro]
        pub fn read_text(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            format!("{:?}", std::fs::read_to_string("text.txt").unwrap()).parse().unwrap()
        }
    """)
    library = workspace.create_sibling("library").write("""
        //- Cargo.toml
        #package library
        [dependencies]
        macros = { path = "../work/macros" }
        //- src/lib.rs
        pub const TEXT: &str = macros::read_text!();
    """)
    for text in ("first", "second"):
        (library / "text.txt").write_text(text)
        assert workspace.run("rbuild run").stdout == text


def test_impure_calls_work_in_every_position(project):
    project.write(MANIFESTS).write("""
        //- macros/src/lib.rs
        use proc_macro::TokenStream;
        use std::sync::Mutex;
        static CALLS: Mutex<Vec<String>> = Mutex::new(Vec::new());

        #[proc_macro]
        pub fn echo(input: TokenStream) -> TokenStream {
            CALLS.lock().unwrap().push(input.to_string());
            input
        }
        #[proc_macro_attribute]
        pub fn mark(name: TokenStream, item: TokenStream) -> TokenStream { echo(name); item }
        #[proc_macro_derive(Marked)]
        pub fn derive_marked(item: TokenStream) -> TokenStream {
            echo(item.into_iter().nth(1).unwrap().into());
            TokenStream::new()
        }
        #[proc_macro]
        pub fn stamp(input: TokenStream) -> TokenStream {
            let time = format!("{:?}", std::time::Instant::now());
            format!("{{ const TIME: &str = macros::discard!({time:?}); {input} }}").parse().unwrap()
        }
        #[proc_macro]
        pub fn discard(input: TokenStream) -> TokenStream { input }
        #[proc_macro]
        pub fn list(_: TokenStream) -> TokenStream { format!("{:?}", CALLS.lock().unwrap().join(" ")).parse().unwrap() }
        //- src/empty.rs
        //- src/main.rs
        #![allow(dead_code)]
        use macros::{echo, mark};
        trait Named { const NAME: &str; }
        impl Named for echo!(u8) { const NAME: &str = concat!(echo!("a"), echo!("b")); }
        include!(echo!("empty.rs"));
        enum Choice { First = echo!(1), Second }
        struct Holder { field: echo!(i8) }
        #[mark(outer)]
        #[mark(inner)]
        fn marked(value: echo!(u16)) -> bool {
            #[derive(macros::Marked)]
            struct Local;
            #[mark(nested)]
            fn nested(_: [u8; echo!(2)]) {}
            matches!(value, echo!(3)) && macros::stamp!(true)
        }
        fn main() { print!("{} {} {}", u8::NAME, marked(3), macros::list!()) }
    """)
    assert project.run("rbuild run").stdout == 'ab true u8 "a" "b" "empty.rs" 1 i8 outer inner u16 Local nested 2 3'
    source = project / "src/main.rs"
    source.write_text(source.read_text().replace("echo!(u8)", "echo!(u32)").replace("u8::NAME", "u32::NAME"))
    assert project.run("rbuild run").stdout.startswith("ab true u32 ")
