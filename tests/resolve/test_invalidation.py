"""An edit invalidates only its dependents, and restored metadata is equivalent to the sources."""

import random

import pytest

from rbuild.compiler.model.blob import MemoryBlob
from rbuild.compiler.model.crate import HIGH_DURABILITY
from rbuild.compiler.resolve import api
from rbuild.compiler.resolve.incremental.snapshot import encode_metadata, restore_metadata
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA

PROGRAM = """
macro_rules! one { () => { 1 } }
mod shapes { pub fn sides() -> u8 { 3 } pub fn corners() {} }
use shapes::*;
/// Words.
fn a() { sides(); }
fn b() { corners(); one!(); }
"""


@pytest.mark.parametrize(
    ("old", "new", "invalidated"),
    [
        ("macro_rules", "// moved\n\nmacro_rules", []),
        ("/// Words.", "/// Other\n/// words.", []),
        ("{ 3 }", "{ 2 + 2 }", ["sides"]),
        ("{ 1 }", "{ 2 }", ["b"]),
        ("fn b()", "fn new() {}\nfn b()", []),
        ("fn b()", "fn sides() {}\nfn b()", ["a"]),
    ],
)
def test_items_invalidated_by_edit(make_crate, old, new, invalidated):
    crate = make_crate(PROGRAM)
    nodes = {name: crate.resolve_item(crate.find_item(name))[0] for name in ("a", "b", "sides", "corners")}
    crate.write_sources(PROGRAM.replace(old, new))
    assert [name for name, node in nodes.items() if not node.is_valid] == invalidated


def test_adding_and_removing_functions_keeps_def_map(make_crate):
    crate = make_crate("mod m {} use m::*; struct S; impl S {} fn f() { x }")
    def_map = CRATE_METADATA[crate.crate].def_map
    assert crate.list_errors() == [("E0425", 1)]
    assert api.get_inherent_members(crate.crate, crate.find_item("S").path, "y") == []
    assert crate.write_sources(
        "mod m { pub fn x() {} } use m::*; struct S; impl S { fn y() {} } fn f() { x }"
    ).items_changed
    assert crate.list_references("f") == ["m::x"]
    assert api.get_inherent_members(crate.crate, crate.find_item("S").path, "y") == [crate.find_item("y")]
    crate.write_sources("mod m {} use m::*; struct S; impl S {} fn f() { x }")
    assert crate.list_errors() == [("E0425", 1)]
    assert CRATE_METADATA[crate.crate].def_map is def_map


def test_transient_syntax_error_invalidates_nothing(make_crate):
    crate = make_crate(PROGRAM)
    node = crate.resolve_item(crate.find_item("a"))[0]
    crate.write_sources(PROGRAM.replace("{ 3 }", "{ (3 }"))
    assert crate.list_errors() == [("mismatched closing delimiter: `}`", 3)]
    crate.write_sources(PROGRAM)
    assert (crate.list_errors(), node.is_valid) == ([], True)


def test_dependent_rebuilds_only_for_used_names(make_crate):
    library = make_crate("pub mod a { pub fn x() {} } pub mod b {}")
    dependent = make_crate("use lib::a::*; use lib::b::*; fn f() { x }", externs={"lib": library})
    assert dependent.list_references("f") == ["a::x"]
    library.write_sources("pub mod a { pub fn x() {} pub fn y() {} } pub mod b {}")
    assert not dependent.refresh().items_changed
    library.write_sources("pub mod a {} pub mod b { pub fn x() {} }")
    dependent.refresh()
    assert dependent.list_references("f") == ["b::x"]


CHOICES = [
    ["", "// note", "use m::*;", "use m::{g, S};", "use m::h as g;"],
    ["", "fn g() {}", "const K: u8 = 1;", "struct S;", "#[derive(Clone)] struct S(u8);"],
    ["macro_rules! k { () => { g() } }", "macro_rules! k { () => { { struct L; impl L {} } } }"],
    ["fn f(K: u8) { k!(); S; }", "fn f() { fn n() { g() } n() }", "fn f() -> [u8; 1 + 1] { g() }", "fn f() { ( }"],
    ["impl U { fn a() {} } struct U;", "impl U { fn b() { new() } fn a() {} } struct U;", "impl U {} struct U;"],
    ["", "fn new() { k!() }", "const new: u8 = 0; fn other(new: u8) {}", "#[cfg(off)] fn new() {}"],
    ["mod m;\n//- m.rs"],
    ["pub fn g() {}", "fn g() {}", "pub fn g() { h() }", ""],
    ["", "pub fn new() {}", "fn new() { struct L; impl L {} }", "pub fn K() {}"],
    ["pub fn h() {} pub struct S;", "pub use super::f as h; pub enum S {}"],
]


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_match_clean_resolution(make_crate, seed):
    rng = random.Random(seed)
    lines = [options[0] for options in CHOICES]
    crate = make_crate("\n".join(lines))
    for _ in range(40):
        line = rng.randrange(len(lines))
        lines[line] = rng.choice(CHOICES[line])
        crate.write_sources("\n".join(lines))
        assert crate.dump_resolution() == make_crate("\n".join(lines)).dump_resolution(), lines


def test_metadata_round_trip(make_crate):
    text = PROGRAM + "#[derive(Debug)] enum E { V(u8) } trait T { fn t(); } fn c() { impl T for E { fn t() { a() } } }"
    crate = make_crate(text, origin=HIGH_DURABILITY)
    before = crate.dump_resolution()
    snapshot = encode_metadata(crate.crate)
    assert restore_metadata(crate.crate, MemoryBlob(snapshot), crate.loader)
    assert not crate.refresh().items_changed
    assert crate.dump_resolution() == before
    assert len(api.get_trait_impls(crate.crate, crate.find_item("T"), crate.find_item("E").path)) == 1
    crate.loader.files["/app/lib.rs"] += b"fn d() {}"
    assert not restore_metadata(crate.crate, MemoryBlob(snapshot), crate.loader)


def test_many_glob_imports_after_edit(make_crate):
    modules = "".join(f"mod m{n} {{ use super::*; pub fn f{n}() {{}} }} use m{n}::*;\n" for n in range(20))
    text = f"mod deep {{ pub fn far() {{}} }} mod near {{ pub use crate::deep::*; }} use near::*;\n{modules}"
    crate = make_crate(text + "fn main() { f7(); far(); }")
    assert crate.list_references("main") == ["m7::f7", "deep::far"]
    crate.write_sources(text.replace("pub fn f3", "pub fn new() {} pub fn f3") + "fn main() { new(); }")
    assert crate.list_references("main") == ["m3::new"]
    crate.write_sources(text.replace("pub fn f3", "pub fn f7() {} pub fn f3") + "fn main() { f7(); }")
    assert [code for code, _ in crate.list_errors()] == ["E0659"]
