"""An update declaration by declaration gives the metadata of a rebuild, and its cost depends only on the edit."""

import os
import random

import pytest

from rbuild.compiler.model.defs import ENUM, IMPL, TRAIT
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.engine import INPUT_KINDS
from rbuild.compiler.resolve import api
from rbuild.compiler.resolve.def_map.path_resolution import lookup_name
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA

NAMES = "S T E A B f g m n x y K Set Write Late Dep".split()
MEMBERS = ["", "f", "g", "len", "fmt"]
# Each line of a file has one of its alternatives. Most combinations have no error in the metadata.
FILES = {
    "lib.rs": [
        ["", "//! Words.", "//! More\n//! words."],
        ["", "macro_rules! m { () => { struct Late; } }", "macro_rules! m { () => { pub trait Late { fn g(); } } }"],
        ["#[macro_use] mod macros;", "#[macro_use] #[allow(unused)] mod macros;"],
        ["mod a;", "pub mod a;", '#[path = "other.rs"] mod a;'],
        ["pub mod b;", "mod b;", "mod b { pub struct S; pub mod x {} pub enum E { A } }"],
        ["", "use a::*;", "pub use b::*;", "use {a::*, b::*};", "use dep::*;", "#[cfg(on)] use dep::inner::*;"],
        ["", "use b::S as K;", "use b::E::*;", "use b::{x as y, E as K};", "use std::fmt::Write;", "use dep::Dep;"],
        ["", "use std::fmt::Write as _;", "use std::io::Write as _;", "use a::T as _;"],
        ["", "#[cfg(on)] mod other;", "#[cfg(not(on))] fn f() {}", "n!();", 'include!("items.rs");'],
        ["", "".join(f"mod g{n} {{ pub fn g{n}() {{}} }} use g{n}::*; " for n in range(9))],
        ["fn main() { f(); S; n!(); }", "fn main() { use a::*; g(); m!(); }", "#[test] fn main() { K; }"],
    ],
    "macros.rs": [
        ["macro_rules! n { () => {} }", "macro_rules! n { () => { impl crate::b::S { fn len() {} } } }"],
        ["", "macro_rules! m { () => { const _: () = (); } }", "#[macro_export] macro_rules! x { () => {} }"],
        ["", "#[cfg(on)] macro_rules! y { () => { 1 } }", "macro_rules! y { () => { { struct L; impl L {} } } }"],
    ],
    "a.rs": [
        ["", "#![allow(dead_code)]", "#![cfg(any(on, not(on)))]"],
        ["", "use super::*;", "use crate::b::*;", "pub use crate::b::x::*;", "use crate::b::x::*;"],
        [
            "use crate::b::S as Own;",
            "type Own = crate::b::E;",
            "struct Own;",
            "#[derive(Clone, Debug)] struct Own(u8);",
        ],
        ["pub trait T {}", "pub trait T { fn f() {} }", "pub trait T { fn g() {} #[cfg(on)] fn f() {} }"],
        ["", "impl Own { fn f() {} }", "impl Own { fn g() {} fn f() {} } impl Own { fn len() {} }", "impl Own {}"],
        ["", "impl T for Own {}", "impl T for u8 {} impl T for Own { }", "const _: () = { impl T for Own {} };"],
        ["", "pub fn f() { y!(); }", "pub fn g() { A; }", "#[no_mangle] pub fn g() {}", "#[test] fn g() {}"],
        ["", "n!();", "n!(); macro_rules! n { () => {} } n!();", "pub(crate) use n;", "macro_rules! y { () => { 2 } }"],
        ["", "impl Own { n!(); }", "const _: u8 = 0; const _: u8 = 1;", "#[used] static K: u8 = 0;"],
    ],
    "b.rs": [
        ["pub struct S;", "pub struct S(u8);", "#[derive(Debug, PartialEq)] pub struct S { x: u8 }", "pub enum S {}"],
        ["pub enum E { A }", "pub enum E { B(u8), A }", "#[derive(Clone)] pub enum E { #[cfg(on)] A {}, B }"],
        ["pub mod x {}", "pub mod x { pub fn f() {} }", "pub mod x { pub use dep::*; }", "pub use dep::inner as x;"],
        ["", "pub use self::E::*;", "pub use std::collections::BTreeSet as Set;", "pub struct T;", "struct Write;"],
        ["", "pub fn f() {}", "fn f() {} pub fn g() { f() }", "pub fn g() { f() } fn f() {}", "fn g() { ( }"],
        ["", "#[cfg(test)] mod tests { use super::*; #[test] fn f() { S; } }", "#[derive(dep::Copied)] struct K;"],
    ],
    "other.rs": [["pub trait T { fn len() {} }", "pub trait T {} pub fn g() {}"]],
    "items.rs": [["", "struct A;", "macro_rules! y { () => { 3 } } fn g() {}"]],
}
DEPENDENCY = {
    "lib.rs": [
        ["pub struct Dep;", "pub trait Dep { fn f() {} }", "pub trait Dep { fn g() {} }"],
        ["pub mod inner {}", "pub mod inner { pub trait B { fn len() {} } }", "pub mod inner { pub use crate::*; }"],
        ["pub use Clone as Copied;", "pub use Debug as Copied;"],
        ["", "pub fn g() {}", "pub use std::fmt::Write as _;", "#[macro_export] macro_rules! y { () => {} }"],
    ]
}


class RandomSource:
    def __init__(self, rng, files):
        self.rng = rng
        self.choices = [line for name, lines in files.items() for line in [[f"//- {name}"], *lines]][1:]
        self.lines = [options[0] for options in self.choices]

    def edit(self):
        index = self.rng.choice([index for index, options in enumerate(self.choices) if len(options) > 1])
        self.lines[index] = self.rng.choice(self.choices[index])

    def get_text(self):
        return "\n".join(self.lines) + "\n"


def dump_metadata(crate):
    """Read every kind of input, and return what later stages can observe, with the fingerprints of all inputs."""
    metadata = CRATE_METADATA[crate.crate]
    resolution = crate.dump_resolution()
    items = sorted(api.get_crate_items(crate.crate), key=repr)
    modules = [scope for scope in metadata.def_map.scopes.values() if scope.item in items]
    for scope in modules:
        for name in NAMES:
            for namespace in range(6):
                lookup_name(scope, name, namespace)
        for member in MEMBERS:
            api.get_traits_in_scope(scope.item, member)
    for item in items:
        if item.kind in (ENUM, IMPL, TRAIT):
            api.get_members(item)
        for member in MEMBERS:
            api.find_member(item, member)
            api.get_inherent_members(crate.crate, item.path, member)
        for head in ["", *[other.path for other in items]] if item.kind == TRAIT else []:
            api.get_trait_impls(crate.crate, item, head)
    inputs = {
        (tag, node.key): node.fingerprint
        for tag, kind in INPUT_KINDS.items()
        for node in get_crate_inputs(crate.crate, kind)
    }
    return inputs | {
        "resolution": resolution,
        "items": items,
        "impls": metadata.impls.entries | metadata.block_items.impls.entries,
        "published": metadata.published_trait_impls.copy(),
        "exported": api.get_exported_items(crate.crate),
        "references": set(metadata.import_references),
        "files": sorted(metadata.files.contents),
        "warnings": {(d.message, get_source_position(d.span)) for d in metadata.diagnostics},
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("RBUILD_TEST_SEEDS", "2"))))
def test_random_edits_match_rebuild(make_crate, seed):
    rng = random.Random(seed)
    sources = [RandomSource(rng, DEPENDENCY), RandomSource(rng, FILES)]
    dependency = make_crate(sources[0].get_text())
    crate = make_crate(sources[1].get_text(), externs={"dep": dependency}, is_test=seed % 2 == 1)
    metadata = CRATE_METADATA[crate.crate]
    incremental_count = 0
    for _ in range(50):
        valid_lines = [source.lines.copy() for source in sources]
        def_map = metadata.def_map
        for _ in range(rng.randint(1, 3)):
            for _ in range(rng.randint(1, 3)):
                sources[rng.random() < 0.85].edit()
            if rng.random() < 0.15:
                crate.set_options(*rng.sample(["on", "test"], rng.randint(0, 2)))
            dependency.write_sources(sources[0].get_text())
            if crate.write_sources(sources[1].get_text()).diagnostics:
                break
            actual = dump_metadata(crate)
        else:
            incremental_count += metadata.def_map is def_map
            metadata.is_built = False
            crate.refresh()
            expected = dump_metadata(crate)
            differences = {key: (value, expected[key]) for key, value in actual.items() if value != expected[key]}
            assert differences == {}, [source.get_text() for source in sources]
            continue
        for source, lines in zip(sources, valid_lines):
            source.lines = lines
        dependency.write_sources(sources[0].get_text())
        crate.write_sources(sources[1].get_text())
        dump_metadata(crate)
    assert incremental_count >= 15


MODULE_COUNT = 20
ROOT = "".join(f"mod m{n}; pub(crate) use m{n}::S{n};\n" for n in range(MODULE_COUNT))
MODULE = """//- m{0}.rs
use super::*;
#[derive(Clone)] pub struct S{0} {{ x: u8 }}
impl S{0} {{ fn new() -> S0 {{ todo!() }} fn get(&self) {{}} }}
#[cfg(wide)] fn get_width() {{}}
"""
LARGE_CRATE = ROOT + "".join(MODULE.format(n) for n in range(MODULE_COUNT)) + "//- added.rs\nuse super::*; fn f() {}"


@pytest.mark.parametrize(
    ("old", "new", "collected_count", "invalidated"),
    [
        ("impl S3 {", "use std::collections::BTreeSet; impl S3 {", 1, []),
        ("impl S3 {", "#[derive(Debug)] struct Added; impl S3 {", 1, []),
        ("impl S3 {", "impl S3 { fn added() {} } impl S3 {", 2, []),
        ("impl S3 {", "trait Added { fn added() {} } impl Added for S3 {} impl S3 {", 3, []),
        ("impl S3 {", "macro_rules! added { () => {} } impl S3 {", 1, []),
        ("impl S3 {", "macro_rules! todo { () => {} } impl S3 {", 1, ["new"]),
        ("impl S3 {", "struct S0; impl S3 {", 1, ["new"]),
        ("mod m3;", "mod added; mod m3;", 3, []),
        ("S3 { x", "S3 { y: u8, x", 1, ["S3", "clone"]),
    ],
)
def test_work_depends_on_edit(make_crate, old, new, collected_count, invalidated):
    crate = make_crate(LARGE_CRATE)
    nodes = {item: crate.resolve_item(item)[0] for item in api.get_crate_items(crate.crate)}
    assert crate.write_sources(LARGE_CRATE.replace(old, new)).collected_count == collected_count
    assert sorted(item.name for item, node in nodes.items() if not node.is_valid) == invalidated


def test_option_change_collects_only_its_readers(make_crate):
    crate = make_crate(LARGE_CRATE)
    for options in (["wide"], []):
        crate.set_options(*options)
        assert crate.refresh().collected_count == MODULE_COUNT


def test_dependent_is_not_collected_again(make_crate):
    library = make_crate("pub struct S; pub fn f() {}")
    dependent = make_crate("use lib::*; trait T {} impl T for S {} fn g() { f(); h(); }", externs={"lib": library})
    assert dependent.list_errors() == [("E0425", 1)]
    library.write_sources("pub struct S; pub fn f() {} pub fn h() {} pub trait Added {}")
    assert dependent.refresh().collected_count == 0
    assert dependent.list_references("g") == ["f", "h"]


def test_shadowed_macro_changes_impl_head(make_crate):
    text = "macro_rules! own { () => { A } } /* shadow */ struct A; struct B; trait T {} impl T for own!() {}"
    crate = make_crate(text)
    crate.write_sources(
        text.replace("/* shadow */", "#[macro_use] mod m;") + "\n//- m.rs\nmacro_rules! own { () => { B } }"
    )
    impls = [api.get_trait_impls(crate.crate, crate.find_item("T"), crate.find_item(name).path) for name in "AB"]
    assert [len(bucket) for bucket in impls] == [0, 1]
