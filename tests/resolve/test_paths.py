"""Path resolution and its errors."""

import pytest

from rbuild.compiler.resolve import api


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mod a { pub use crate::b::*; pub fn x() {} } mod b { pub use crate::a::*; } fn f() { b::x }", "a::x"),
        ("mod a { pub fn x() {} } use a::*; fn x() {} fn f() { x }", "x"),
        ("use e::*; use a::E as e; mod a { pub enum E { V } } fn f() { V }", "a::E::V"),
        ("m!(); use a::n as m; mod a { macro_rules! n { () => { fn x() {} } } pub(crate) use n; } fn f() { x }", "x"),
        ("fn x() {} fn f() { a::m!(); mod a { macro_rules! m { () => { x } } pub(crate) use m; } }", "x"),
        ("fn x() {} fn g() { #[macro_export] macro_rules! m { () => { x } } } fn f() { crate::m!() }", "x"),
        ("fn f(x: u8) { fn x() {} x }", "f::x"),
        ("mod a; fn f() { a::b::x }\n//- a.rs\npub mod b;\n//- a/b/mod.rs\npub fn x() {}", "a::b::x"),
        (
            '#[cfg_attr(on, path = "d/e.rs")] mod a; fn f() { a::b::x }\n//- d/e.rs\npub mod b;\n//- d/b.rs\npub fn x() {}',
            "a::b::x",
        ),
        (
            'fn f() { #[path = "d/e.rs"] mod a; a::b::x }\n//- d/e.rs\npub mod b;\n//- d/b.rs\npub fn x() {}',
            "f::a::b::x",
        ),
        ('include!("g.rs"); fn f() { x }\n//- g.rs\nfn x() {}', "x"),
    ],
)
def test_paths(make_crate, text, expected):
    assert make_crate(text).list_references("f") == [expected]


def test_edition_2015_imports_start_at_root(make_crate):
    text = "fn async() {} mod a { use async; pub fn f(u: ::std::ops::RangeFull) { async } }"
    assert make_crate(text, edition=2015).list_references("f") == ["async"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("fn f() { missing }", "E0425"),
        ("use a::b;", "E0432"),
        ("fn f() { a::b() }", "E0433"),
        ("mod a { fn x() {} } fn f() { a::x() }", "E0603"),
        ("mod a { pub struct S(u8); } use a::S; fn f() { S(1) }", "E0423"),
        ("mod a { pub fn x() {} } mod b { pub fn x() {} } use a::*; use b::*; fn f() { x() }", "E0659"),
        ("struct S; enum S {}", "E0428"),
        ("mod gone; use gone::x;", "E0583"),
        ("fn f<T>() { fn g(t: T) {} }", "E0401"),
        ("fn f(n: usize) { [0; n + 1]; [0; n] }", "E0435"),
        ("fn f(x: &'a u8) {}", "E0261"),
        ("fn f() { match 1 { x | _ => {} } }", "E0408"),
        ("fn f() { loop { || break; } }", "E0267"),
        ("trait T {} impl T for u8 { fn x() {} }", "E0407"),
        ("fn f() { #[cfg(off)] 1u6; 1u7 }", "invalid suffix `u7` for number literal"),
        ("#![feature(never_type)]", "E0554"),
        ("#[cfg(off)] default fn f() {} default fn g() {}", "E0658"),
        ("#[repr(align(3))] struct S;", "E0589"),
        ("macro_rules! m { () => { x } } fn f(x: u8) { m!() }", "E0425"),
        ("macro_rules! m { () => { m!() } } fn f() { m!() }", "recursion limit reached while expanding `m!`"),
        ('fn f() { format_args!("{}") }', "1 positional argument in format string, but no arguments were given"),
    ],
)
def test_errors(make_crate, text, error):
    assert make_crate(text).list_errors() == [(error, 1)]


def test_unresolved_name_suggestions(make_crate):
    crate = make_crate("fn f(count: u8) { HashMap::new(); cuont }")
    errors = crate.resolve_item(crate.find_item("f"))[2]
    texts = [edit.text for error in errors for child in error.children for edit in child.edits]
    assert texts == ["use std::collections::HashMap;", "count"]


def test_impls_are_indexed_through_aliases_macros_and_bodies(make_crate):
    crate = make_crate("""
        struct S; type Alias = S; trait T {}
        macro_rules! m { ($t:ty) => { impl T for $t {} } }
        fn f() { m!(Alias); }
        impl<X> T for &X {}
    """)
    counts = [
        len(api.get_trait_impls(crate.crate, crate.find_item("T"), head))
        for head in (crate.find_item("S").path, "&", "_")
    ]
    assert counts == [1, 1, 0]
