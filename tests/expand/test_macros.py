"""Expansion of declarative macros, built-in macros and derives."""

import pytest

from rbuild.compiler.resolve import api
from rbuild.compiler.syntax import ast


@pytest.mark.parametrize(
    ("rules", "call", "text"),
    [
        ("($($a:ident: $($b:expr),*);*) => { concat!($($(stringify!($a), $b,)*)*) }", "x: 1, 2; y:; z: 3", "x1x2z3"),
        ("($($a:literal),* $(,)?) => { concat!($($a),*) }", "-1, 2.5, 'c', true,", "-12.5ctrue"),
        ('(a) => { "first" }; ($t:tt) => { "second" }', "b", "second"),
        ("(s $(, $p:ident $(,)?)*) => { concat!($(stringify!($p)),*) }", "s, a, b,", "ab"),
        ("($($p:ident $(,)?),+ , 0) => { concat!($(stringify!($p)),*) }", "a, b, 0", "ab"),
        ("(<$t:ty>) => { stringify!($t) }", "<Vec<u8>>", "Vec<u8>"),
        ("(#[doc = $d:literal] $v:vis struct) => { concat!($d, stringify!($v)) }", "/// hi\npub struct", " hipub"),
        ('(1) => { "token" }; (@ $e:expr) => { m!($e) }; ($e:expr) => { "opaque" }', "@ 1", "opaque"),
        ("($e:expr) => { stringify!($e) }", "f( a , b )+1", "f(a, b)+1"),
        (
            '() => { concat!(line!(), module_path!(), env!("WHO"), cfg!(all(on, not(mode = "slow")))) }',
            "",
            "2appmetrue",
        ),
    ],
)
def test_expansion(make_crate, rules, call, text):
    crate = make_crate(f"macro_rules! m {{ {rules} }}\nconst C: &str = m!({call});")
    _, body, errors = crate.resolve_item(crate.find_item("C"))
    assert ([error.message for error in errors], body.value.text) == ([], text)


def test_local_variable_hygiene(make_crate):
    crate = make_crate(
        "fn f() { let x = 0; macro_rules! m { ($e:expr) => {{ (x, { let x = 2; $e }) }} } let x = 1; m!(x) }"
    )
    outer, inner = crate.resolve_item(crate.find_item("f"))[1].value.tail.tail.elements
    assert (outer.path.index, inner.tail.path.index) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "template", "slots"),
    [
        ('"{{a}}"', b"{a}", []),
        ('"a{0}{0:?}{x}", 1', b"\0\1\0a\1\0\0\1\1\0\1\2\0", [(0, "Display"), (0, "Debug"), (1, "Display")]),
        ('"{:*>+5.*e}", 2, 1.0', b"\2\1\0*\0\0\0\xc1\x0e\5\0\0\0", [(0, ""), (1, "LowerExp")]),
    ],
)
def test_format_templates(make_crate, arguments, template, slots):
    crate = make_crate(f"fn f(x: u8) {{ format_args!({arguments}) }}")
    value = crate.resolve_item(crate.find_item("f"))[1].value.tail
    assert isinstance(value, ast.FormatArgs)
    assert (value.template, value.slots) == (template, slots)


def test_builtin_derives_resolve(make_crate):
    derives = "#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]"
    items = [
        "struct A;",
        "struct B<'a, T: Into<Vec<u8>> = Vec<u8>, const N: usize = 1>(&'a T, #[cfg(off)] Gone) where T: Send;",
        "#[repr(packed)] struct C<T: Iterator> { r#fn: T::Item }",
        "enum D<T,> { #[default] X, Y(T, u8), #[cfg(off)] Gone(Gone), Z { a: T } }",
    ]
    assert make_crate(" ".join(f"{derives} {item}" for item in items)).list_errors() == []


def test_macro_in_attribute_value(make_crate):
    crate = make_crate('extern "C" { #[link_name = concat!("a", 1)] fn f(); }')
    assert api.get_attribute(crate.find_item("f"), "link_name").value == "a1"
