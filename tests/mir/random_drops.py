"""Random valid programs that move, drop, jump, panic and suspend, and print each destructor that runs."""

import random

PRELUDE = """#![allow(warnings)]
use std::{future::Future, panic::*, pin::*, sync::atomic::{AtomicU32, Ordering::Relaxed}, task::*};
static STATE: AtomicU32 = AtomicU32::new(1);
fn roll(sides: u32) -> bool { STATE.store(STATE.load(Relaxed) * 1103 % 65521, Relaxed); STATE.load(Relaxed) / 7 % sides == 0 }
fn risk() { if !std::thread::panicking() && roll(40) { print!("! "); resume_unwind(Box::new(0)) } }
struct D(u32);
impl Drop for D { fn drop(&mut self) { print!("{} ", self.0) } }
impl D { fn flag(&self) -> bool { roll(2) } fn some(&self) -> Option<u8> { roll(2).then_some(0) } }
fn new(id: u32) -> D { risk(); D(id) }
fn maybe(id: u32) -> Result<D, D> { if roll(4) { Err(new(id)) } else { Ok(new(id)) } }
fn both<A, B>(_: A, _: B) { risk() }
struct Pause(bool);
impl Future for Pause {
    type Output = ();
    fn poll(mut self: Pin<&mut Self>, _: &mut Context) -> Poll<()> { self.0 = !self.0; if self.0 { Poll::Pending } else { Poll::Ready(()) } }
}
async fn slow(value: D) -> D { Pause(false).await; value }
fn run(future: impl Future) {
    let mut future = pin!(future);
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() && !roll(8) {}
}
fn repeat(case: fn()) { for _ in 0..12 { let _ = catch_unwind(case); print!("| ") } println!() }
"""


class _FunctionGenerator:
    """A function generator. `initialized` lists the places that definitely hold a `D`, `assignable` those that are mutable."""

    def __init__(self, rng, is_async):
        self.rng, self.is_async, self.count = rng, is_async, 0
        self.initialized, self.assignable = ["p", "q.0", "q.1"], ["p", "q.0", "q.1"]

    def next_id(self):
        self.count += 1
        return self.count

    def generate_value(self):
        kind = self.rng.randrange(8)
        if kind < 3 and self.initialized:
            return self.initialized.pop(self.rng.randrange(len(self.initialized)))
        if kind == 3:
            return f"maybe({self.next_id()})?"
        if kind == 4 and self.is_async:
            return f"slow({self.generate_value()}).await"
        if kind == 5:
            return f"({self.generate_value()}, {self.generate_value()}).{self.rng.randrange(2)}"
        return f"new({self.next_id()})"

    def generate_block(self, depth, bound=(), tail=""):
        """Generate a block. It may not execute, so its assignments do not count as initialization after it."""
        initialized, assignable = list(self.initialized), self.assignable
        self.initialized, self.assignable = [*initialized, *bound], list(assignable)
        text = " ".join(self.generate_statement(depth + 1) for _ in range(self.rng.randint(1, 3 if depth >= 0 else 9)))
        self.initialized, self.assignable = [place for place in initialized if place in self.initialized], assignable
        return "{ " + text + " " + tail + "}"

    def declare_places(self, text, places, initialized=True):
        self.assignable += places
        self.initialized += places if initialized else []
        return text

    def generate_statement(self, depth):
        kind, name = self.rng.randrange(17 if depth < 3 else 9), f"v{self.next_id()}"
        if kind == 0:
            return self.declare_places(f"let mut {name} = {self.generate_value()};", [name])
        if kind == 1:
            return self.declare_places(f"let mut {name}: D;", [name], initialized=False)
        if kind == 2:
            return self.declare_places(
                f"let mut {name} = Box::new(({self.generate_value()}, {self.generate_value()}));",
                [f"{name}.0", f"{name}.1"],
            )
        if kind == 3:
            return self.declare_places(
                f"let (mut {name}, _) = ({self.generate_value()}, {self.generate_value()});", [name]
            )
        if kind == 4 and self.assignable:
            value, place = self.generate_value(), self.rng.choice(self.assignable)
            self.initialized += [] if place in self.initialized else [place]
            return f"{place} = {value};"
        if kind <= 5:
            return f"both({self.generate_value()}, {self.generate_value()});"
        if kind == 6:
            return f"let {name} = if roll(2) {{ &new({self.next_id()}) }} else {{ &new({self.next_id()}) }};"
        if kind == 7:
            return f"let {name} = {self.generate_value()}; let {name} = move || {name}.flag(); if roll(2) {{ drop({name}) }}"
        if kind == 8:
            return self.declare_places(
                f"let Ok(mut {name}) = maybe({self.next_id()}) else {{ return Ok(()) }};", [name]
            )
        if kind == 9:
            return f"if {{ {self.generate_value()} }}.flag() {self.generate_block(depth)} else {self.generate_block(depth)};"
        if kind == 10:
            return f"if let Some(_) = new({self.next_id()}).some() {self.generate_block(depth)} else {self.generate_block(depth)};"
        if kind == 11:
            arms = f"(Ok({name}), _) | (_, Err({name})) if {name}.flag() => {self.generate_block(depth, [name])}"
            return f"match (maybe({self.next_id()}), maybe({self.next_id()})) {{ {arms} _ => {self.generate_block(depth)} }};"
        if kind == 12:
            return f"if let Err({name}) = maybe({self.next_id()}) {self.generate_block(depth, [name])};"
        if kind == 13:
            return f"if roll(4) {self.generate_block(depth, tail='return Ok(());')}"
        if kind == 14:
            return f"'{name}: {{ let _held = {self.generate_value()}; if roll(2) {{ break '{name}; }} {self.generate_block(depth)} }};"
        outer, self.initialized, self.assignable = (self.initialized, self.assignable), [], []
        body = self.generate_block(depth, [name], "if roll(2) { break } ")
        self.initialized, self.assignable = outer
        return f"for {name} in [D({self.next_id()}), D({self.next_id()})] {body}"


def generate_program(seed, functions):
    rng, text, calls = random.Random(seed), PRELUDE, ""
    for index in range(functions):
        is_async = index % 3 == 0
        body = _FunctionGenerator(rng, is_async).generate_block(-1, tail="Ok(()) ")
        text += f"{'async ' * is_async}fn f{index}(mut p: D, mut q: (D, D), _: D) -> Result<(), D> {body}\n"
        calls += f"repeat(|| {'run' if is_async else 'drop'}(f{index}(D(901), (D(902), D(903)), D(904))));\n"
    return text + "fn main() {\n" + calls + "}\n"
