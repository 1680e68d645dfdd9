"""Evicting crates from a native session."""

import json
import shlex
import sys
from pathlib import Path

SOURCES = """
//- base.rs
pub trait Area { fn area(&self) -> u32; }
pub fn double<T: Area>(shape: &T) -> u32 { shape.area() * 2 }
#[macro_export]
macro_rules! twice { ($shape:expr) => { $crate::double(&$shape) } }
//- shapes.rs
#[derive(Clone, Debug)]
pub struct Square<const SIDE: u32>;
impl<const SIDE: u32> base::Area for Square<SIDE> { fn area(&self) -> u32 { SIDE * SIDE } }
pub fn make() -> impl base::Area + Send { Square::<3> }
//- app.rs
use base::Area;
const SIDE: u32 = 1 + 1;
fn main() {
    let unused = async { line!() };
    let boxed: Box<dyn Area> = Box::new(shapes::make());
    let square = shapes::Square::<SIDE>;
    let get_area = || base::twice!(square.clone());
    println!("{} {} {square:?}", boxed.area(), get_area());
}
"""


def test_evicted_crates_are_released_and_build_again(workspace):
    workspace.write(SOURCES)
    script = Path(__file__).with_name("eviction_scenario.py")
    command = shlex.join([sys.executable, str(script), str(workspace.path), workspace.env["RBUILD_CACHE_DIR"]])
    observed = json.loads(workspace.run(command).stdout)

    assert observed["evicted"] == ["shapes_1", "app_1"]
    assert observed["live_before"].keys() >= {"Crate", "Def", "Ty", "Anchor", "InputNode", "SourceFile", "PackSegment"}
    assert observed["live_after"] == {}
    for table in ("crate metadata", "definitions", "types", "anchors", "memos", "input nodes", "valid results"):
        assert 0 < observed["tables_after"][table] < observed["tables_before"][table], table

    first, second = observed["first"], observed["second"]
    assert first["stdout"] == second["stdout"] == "9 8 Square\n"
    assert len(first["messages"]) == 1
    assert first["messages"] == second["messages"]
    assert second["analyzed"] == 0
    assert observed["loaded"] == [["base", "shapes", "app"], ["base", "shapes"]]
    assert observed["edited"]["stdout"] == "9 12 Square\n"
