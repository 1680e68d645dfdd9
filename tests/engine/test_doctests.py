"""Doc tests: the native back end must find, name and run the same ones as rustdoc."""

import re

import pytest

from rbuild.engine.doctests.source import generate_source

pytestmark = pytest.mark.rustc

DISCOVERY = r"""
//- Cargo.toml
#package demo
[dependencies]
generator = { path = "generator" }
[dev-dependencies]
readme = { path = "readme" }
//- build.rs
fn main() {
    let path = std::env::var("OUT_DIR").unwrap() + "/guide.md";
    std::fs::write(path, "Generated.\n\n~~~\n~~~\n").unwrap();
    println!("cargo::rustc-cfg=from_script");
}
//- generator/Cargo.toml
#package generator
[lib]
proc-macro = true
//- generator/src/lib.rs
use proc_macro::TokenStream;
#[proc_macro] pub fn text(_: TokenStream) -> TokenStream { r#""```\n```""#.parse().unwrap() }
#[proc_macro] pub fn item(_: TokenStream) -> TokenStream { "/// ```\n/// ```\nstruct Generated;".parse().unwrap() }
#[proc_macro_attribute] pub fn keep(_: TokenStream, item: TokenStream) -> TokenStream { item }
//- readme/Cargo.toml
#package readme
//- readme/src/lib.rs
#[macro_export] macro_rules! attach { ($path:expr) => { #[doc = include_str!($path)] extern "C" {} } }
//- README.md
# Title

```
```
//- outside.rs
//! ```
//! ```
//- src/included.rs
/// ```
/// ```
fn included() {}
//- src/guide.rs
//! > ```
//! > ```
//!
//! - ```
//!   ```
//!
//!   Not code:
//!
//!     a paragraph
//!
//! [^note]: A footnote.
//!
//!     Its second paragraph.
//!
//! # Heading
//!
//!     indented();
//- src/lib.rs
//! Text.
#![doc = include_str!("../README.md")]
#![allow(warnings)]
#[cfg(doctest)] readme::attach!("../README.md");
#[cfg(doctest)] mod guide;
/// Outer text.
#[path = "../outside.rs"] mod outside;
include!("included.rs");
const TEXT: &str = "/// ```";
#[doc = include_str!(concat!(env!("OUT_DIR"), "/guide.md"))]
#[cfg(from_script)] struct FromScript;
#[doc = generator::text!()] struct FromProceduralMacro;
generator::item!();
#[generator::keep]
/// ```
/// ```
fn attributed() {}
#[cfg_attr(doc, doc = "```\n```")] #[cfg(doc)] fn r#type() -> u8 { does_not_exist() }
#[doc = "```\n```"] #[cfg(any(test, windows, from_rustflags))] fn absent() {}
#[doc = "```\n```"] #[cfg(from_rustdocflags)] fn configured() {}
#[derive(Clone)]
pub struct Tuple<'a, T>(#[cfg(windows)] u8, #[doc = "```\n```"] &'a T) where T: 'a;
impl<'a, T: Fn() -> Vec<u8>> Tuple<'a, T> where T: Copy {
    /// Text.

    /// ```
    /// ```
    #[inline]
    fn method() {
        //! ```
        //! ```
        /// ```
        /// ```
        #[macro_export] macro_rules! nested { () => {} }
        /// ```
        /// ```
        let _ = || { #[doc = "```\n```"] struct InClosure; };
    }
}
trait Trait { #[doc = "```\n```"] type Item; }
impl Trait for &'static mut [u8; 2] { #[doc = "```\n```"] type Item = u8; }
enum Enum {
    #[doc = "```\n```"]
    Variant {
        /**
         * ```
         * ```
         */
        field: u8,
    },
}
macro_rules! define { ($(#[$attribute:meta])* $name:ident) => {
    $(#[$attribute])* struct $name;
    impl $name { #[doc = concat!("Text.\n```\n", stringify!($name), "\n```")] fn new() {} }
} }
define! {
    /// ```
    /// ```
    Defined
}
extern "C" { #[doc = "```\n```"] fn foreign(); }
#[doc = "```\n```"] pub use std::{env, fmt::Debug as Renamed};
#[doc = "```\n```"] extern crate core as renamed_core;
//- .cargo/config.toml
[build]
rustflags = ["--cfg", "from_rustflags"]
rustdocflags = ["--cfg", "from_rustdocflags"]
"""
INFO_STRINGS = (
    """text text,rust text,ignore ignore,text should_panic,other other,should_panic custom,rust {.class}
    edition2018 edition2018,other compile_fail,E0308 E0308 should-panic "rust" no_run,other,should_panic c++
    ignore-x86_64 ignore,ignore-windows other,test_harness standalone_crate,other""".split()
    + ["ignore (a reason)"]
)

BEHAVIOUR = r"""
//- Cargo.toml
#package demo
//- src/data.txt
data
//- src/lib.rs
//! ```
//! # use std::num::ParseIntError;
//! #[macro_use] extern crate demo;
//! assert_eq!(one!(), "1".parse::<u8>()?);
//! assert_eq!((file!(), include_str!("data.txt")), ("src/lib.rs", "data\n"));
//! assert!(cfg!(debug_assertions) && !cfg!(doctest));
//! assert_eq!("
//! ## a", "\n# a");
//! # Ok::<(), ParseIntError>(())
//! ```
//! ```ignore
//! fn main() { assert_eq!(demo::one!(), 2) }
//! ```
//! ```should_panic
//! macro_rules! items { ($($token:tt)*) => { $($token)* } }
//! items! { fn main() { panic!() } }
//! ```
//! ```no_run,edition2015
//! let async = panic!();
//! ```
//! ```compile_fail
//! fn check<const N: usize>() { const { assert!(N > 0) } }
//! check::<0>();
//! ```
//! ```compile_fail
//! #![no_std]
//! extern crate std;
//! let statement_outside_main = 1;
//! ```
//! ```test_harness
//! #[test] fn fails() { panic!() }
//! ```
#[macro_export] macro_rules! one { () => { 1 } }
#[doc(test(attr(deny(unused_variables))))]
mod strict {
    //! ```
    //! let unused = 1;
    //! ```
}
"""


def test_discovery_matches_rustdoc(workspace):
    blocks = "".join(f"/// ```{info}\n/// ```\n" for info in INFO_STRINGS)
    workspace.write(DISCOVERY)
    library = workspace / "src/lib.rs"
    library.write_text(f"{library.read_text()}{blocks}fn tagged() {{}}\n")

    def compare_lists(options=""):
        expected = workspace.run(f"cargo test --doc --target-dir cargo-target -- --list {options}").stdout
        assert workspace.run(f"rbuild test --doc --backend native -- --list {options}").stdout == expected
        return expected

    original = compare_lists()
    assert original.count(": test") > 30
    assert compare_lists("--ignored").count(": test") == 3
    (workspace / "README.md").write_text("```\n```\n\n```\n```\n")
    assert compare_lists() != original
    library.write_text(library.read_text().replace("/// Text.\n", "/// ~~~\n    /// ~~~\n"))
    compare_lists()


@pytest.mark.parametrize("options", ["", "--ignored", "--include-ignored --skip strict"])
def test_results_match_rustdoc(workspace, options):
    def get_results(command):
        output = workspace.write(BEHAVIOUR).run(f"{command} -- {options}", status=101).stdout
        return sorted(re.findall(r"(?m)^test (src.* \.\.\. \w+|result: .* filtered out)", output))

    expected = get_results("cargo test --doc --target-dir cargo-target")
    assert len(expected) > 1
    assert get_results("rbuild test --doc --backend native") == expected


def test_unsupported_rustdocflags_select_rustdoc(workspace):
    workspace.write("//- Cargo.toml\n#package demo\n//- src/lib.rs\n//! ```\n//! ```")
    env = {"RUSTDOCFLAGS": "--test-runtool false"}
    assert "--test-runtool" in workspace.run("rbuild test --doc --backend native", status=3, env=env).stderr
    result = workspace.run("rbuild test --doc", status=101, env=env)
    assert "--test-runtool" in result.stderr and "1 failed" in result.stdout


def test_unknown_test_option_is_rejected(workspace):
    workspace.write("//- Cargo.toml\n#package demo\n//- src/lib.rs\n")
    assert "Unrecognized option: 'ignore'" in workspace.run("rbuild test --doc -- --ignore", status=101).stderr


def test_generated_source_preserves_line_numbers():
    code = "#![allow(\ndead_code)]\nuse demo::A;\nextern crate\nalloc;\nmarker();"
    lines = generate_source(code, 10, 2021, "demo", [], True).split("\n")
    assert lines.index("marker();") + 1 == 10 + 6
