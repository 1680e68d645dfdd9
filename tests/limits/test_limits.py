"""Exceeding a documented limit gives an error with a location, within bounded memory and time."""

import re
import subprocess

import pytest

DEEP = 100_000
TOO_DEEP = "nested too deeply"
CASES = {
    "parentheses": (f"fn main() {{ {'(' * DEEP}1{')' * DEEP}; }}", TOO_DEEP),
    "blocks": (f"fn main() {'{' * DEEP}{'}' * DEEP}", TOO_DEEP),
    "prefix operators": (f"fn main() {{ {'!' * DEEP}1; }}", TOO_DEEP),
    "binary operators": (f"fn main() {{ 1{' ^ 1' * DEEP}; }}", TOO_DEEP),
    "method calls": (f"fn main() {{ 1u8{'.clone()' * DEEP}; }}", TOO_DEEP),
    "else if": (f"fn main() {{ {'if true {} else ' * DEEP}{{}} }}", TOO_DEEP),
    "closures": (f"fn main() {{ {'|| ' * DEEP}1; }}", TOO_DEEP),
    "types": (f"fn main() {{ let _: {'&[' * DEEP}u8{']' * DEEP}; }}", TOO_DEEP),
    "patterns": (f"fn main() {{ let {'&(' * DEEP}_{',)' * DEEP}; }}", TOO_DEEP),
    "modules": (f"{'mod a {' * DEEP}{'}' * DEEP} fn main() {{}}", TOO_DEEP),
    "imports": (f"use {'a::{' * DEEP}{'}' * DEEP}; fn main() {{}}", TOO_DEEP),
    "conditions": (f"#[cfg({'not(' * DEEP}a{')' * DEEP})] fn main() {{}}", TOO_DEEP),
    "macro patterns": (f"macro_rules! m {{ ({'$(a' * DEEP}{')*' * DEEP}) => {{}} }} fn main() {{ m!(); }}", TOO_DEEP),
    "macro recursion": ("macro_rules! m { () => { m!() } } fn main() { m!(); }", "recursion limit"),
    "branching macro": ("macro_rules! m { () => { m!(); m!(); } } fn main() { m!(); }", "recursion limit"),
    "branching item macro": ("macro_rules! m { () => { m!(); m!(); } } m!(); fn main() {}", "recursion limit"),
    "growing macro": (
        "macro_rules! m { ($($t:tt)*) => { m!($($t)* $($t)* $($t)* $($t)*); } } m!(a); fn main() {}",
        "too large",
    ),
    "include": ('include!("main.rs"); fn main() {}', "recursion limit"),
    "module cycle": ('#[path = "main.rs"] mod a; fn main() {}', "circular"),
    "instantiation": ("fn f<T>(t: T) { f(Some(t)) } fn main() { f(0) }", "recursion limit"),
    "doubling instantiation": ("fn f<T>() { f::<(T, T)>() } fn main() { f::<()>() }", "limit"),
    "branching instantiation": ("fn f<T>() { f::<Option<T>>(); f::<[T; 1]>() } fn main() { f::<()>() }", "limit"),
    "trait solving": (
        "trait A {} impl<T> A for T where Box<T>: A {} fn f<T: A>() {} fn main() { f::<u8>() }",
        "overflow",
    ),
    "dereferences": (
        "struct S; impl std::ops::Deref for S { type Target = S; fn deref(&self) -> &S { self } } fn main() { S.x; }",
        "recursion limit",
    ),
    "constant loop": ("const N: u8 = loop {}; fn main() { N; }", "long time"),
    "constant recursion": ("const fn f() -> u8 { f() } const N: u8 = f(); fn main() { N; }", "stack frames"),
    "constant memory": ('static A: [u8; 1 << 40] = [1; 1 << 40]; fn main() { println!("{}", A[0]); }', "memory"),
    "type size": ("fn main() { let a = [[0u8; 1 << 40]; 1 << 40]; a[0][0]; }", "too big"),
}


@pytest.fixture(scope="module")
def limited_cache(tmp_path_factory, user_env):
    """A cache whose server starts with resource limits, which its child processes inherit."""
    env = user_env | {"RBUILD_CACHE_DIR": str(tmp_path_factory.mktemp("capped"))}
    subprocess.run("ulimit -v 3000000; ulimit -t 30; rbuild compile --version", shell=True, env=env, check=True)
    yield env["RBUILD_CACHE_DIR"]
    subprocess.run(["rbuild", "server", "stop"], env=env, check=True)


@pytest.mark.parametrize("name", CASES)
def test_limit(workspace, limited_cache, name):
    source, message = CASES[name]
    (workspace / "main.rs").write_text(source)
    command = "rbuild compile main.rs --edition 2021 --backend native --error-format short"
    errors = workspace.run(command, status=1, env={"RBUILD_CACHE_DIR": limited_cache}).stderr
    assert re.search(rf"main.rs:1:\d+: error.*{message}", errors), errors[:500]
