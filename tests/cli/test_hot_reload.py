"""`rbuild watch run --hot`: which edits reach the running process, and which restart it."""

import contextlib
import os
import re
import time

import pytest

PROGRAM = """
    //- Cargo.toml
    #package app
    //- src/main.rs
    use std::future::Future;
    use std::hint::black_box;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use std::task::{Context, Poll, Waker};
    static WORKER_VALUE: AtomicU32 = AtomicU32::new(0);
    static LIMIT: AtomicU32 = AtomicU32::new(50);
    const NAMES: &[&str] = &["first"];
    struct State<T = &'static dyn Fn(&Guard)> { count: u32, hook: Option<T> }
    struct Guard;
    impl Drop for Guard { fn drop(&mut self) { println!("unwound") } }
    fn work() -> u32 { 100 }
    fn spin() { loop { WORKER_VALUE.store(work(), SeqCst); pause() } }
    fn pause() { if black_box(true) { std::thread::yield_now() } }
    fn scale(value: u32) -> u32 { value * 2 }
    fn compute(state: &State) -> u32 { scale(state.count) + [1].iter().map(|x| x * 0).sum::<u32>() }
    fn get_name() -> &'static &'static str { &NAMES[0] }
    fn callback() -> u32 { 5 }
    fn create_callback() -> Box<dyn Fn() -> u32> { let call: fn() -> _ = callback; Box::new(move || call() as u32) }
    fn create_closure(a: i32, b: i32) -> Box<dyn Fn() -> i32> { Box::new(move || a - b) }
    async fn tick() { let mut step = 0; loop { step += 1; println!("future {step}"); suspend().await } }
    fn suspend() -> impl Future<Output = ()> {
        let mut is_ready = false;
        std::future::poll_fn(move |_| if std::mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending })
    }
    fn fail() { let _guard = Guard; }
    fn serve(state: &mut State) {
        let (closure, callback, name) = (create_closure(7, 3), create_callback(), get_name());
        let mut future: std::pin::Pin<Box<dyn Future<Output = ()>>> = Box::pin(tick());
        for _ in std::io::stdin().lines() {
            state.count += 1;
            let _ = std::panic::catch_unwind(fail);
            let _ = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            while WORKER_VALUE.load(SeqCst) != work() {}
            let (limit, worker) = (LIMIT.load(SeqCst), WORKER_VALUE.load(SeqCst));
            let values = (compute(state), worker, closure(), callback(), limit, name, get_name());
            println!("reply {} {values:?}", std::process::id());
        }
    }
    fn main() {
        for _ in 0..2 { std::thread::spawn(spin); }
        println!("started {:?}", (std::env::var("RBUILD_CHANNEL").ok(), std::env::var("LD_PRELOAD").ok()));
        serve(&mut State { count: 0, hook: None });
    }
"""


class HotSession:
    def __init__(self, workspace):
        self._source = workspace / "src/main.rs"
        self._log = workspace / "log"
        self._position = 0
        with open(self._log, "w") as file:
            command = "rbuild watch run --hot --backend native"
            self.process = workspace.start(command, {"RUST_BACKTRACE": "1"}, stdout=file, stderr=file)

    def read_until(self, pattern):
        """Return the new output up to the end of the first line that matches `pattern`."""
        deadline = time.monotonic() + 120
        while not (match := re.search(rf"(?:{pattern}).*\n", output := self._log.read_text()[self._position :])):
            assert time.monotonic() < deadline and self.process.poll() is None, output
            time.sleep(0.01)
        self._position += match.end()
        return output[: match.end()]

    def edit(self, *replacements, until="Patched|Restarting|failed"):
        text = self._source.read_text()
        for old, new in zip(replacements[::2], replacements[1::2]):
            assert old in text
            text = text.replace(old, new)
        self._source.with_suffix(".new").write_text(text)
        self._source.with_suffix(".new").replace(self._source)
        return self.read_until(until)

    def request(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self.read_until("reply")


@pytest.fixture
def session(workspace):
    workspace.env.pop("LD_PRELOAD", None)
    session = HotSession(workspace.write(PROGRAM))
    try:
        assert "started (None, None)" in session.read_until("started")
        yield session
    finally:
        session.process.terminate()
        with contextlib.suppress(BrokenPipeError):
            session.process.communicate()


def test_edits_reach_the_running_process(session):
    pid = session.request().split("reply ")[1].split()[0]

    def check_patch(replacements, expected):
        assert "Patched" in session.edit(*replacements)
        output = session.request()
        assert f"reply {pid} " in output and expected in output, output
        return output

    check_patch(("{ 100 }", "{\n200\n}"), '(4, 200, 4, 5, 50, "first", "first")')
    check_patch(("{\n200\n}", "{ 100 }"), "(6, 100, ")  # the cache has this executable
    assert "failed" in session.edit("{ 100 }", "{ undefined }")
    assert f"reply {pid} (8, 100, " in session.request()
    check_patch(("{ undefined }", "{ 300 }", "a - b", "a * b"), "(10, 300, 21, ")
    check_patch(('"future {step}"', '"resumed {step}"'), "resumed 6")
    check_patch(('"first"', '"other"', "{ 5 }", "{ 6 }"), '6, 50, "first", "other")')
    # Neither this closure nor this signature is in use between two requests.
    check_patch(("|x| x * 0", "|x| x * state.count"), "(24, ")
    check_patch(
        ("value: u32) -> u32 { value * 2", "k: u64, value: u32) -> u32 { value * k as u32", "scale(s", "scale(3, s"),
        "(36, ",
    )

    output = check_patch(("let _guard = Guard;", "let _guard = Guard;\npanic!()"), "unwound")
    assert re.search(r"app::fail\n +at src/main.rs:26\n(?s:.*)app::serve\n +at src/main.rs:31\n.*app::main\n", output)
    # The channel is closed on `exec`.
    sockets = [name for name in os.listdir(f"/proc/{pid}/fd") if "socket" in os.readlink(f"/proc/{pid}/fd/{name}")]
    with open(f"/proc/{pid}/fdinfo/{sockets.pop()}") as file:
        assert int(re.search(r"flags:\s+(\d+)", file.read())[1], 8) & os.O_CLOEXEC and not sockets


def test_unsafe_and_ineffective_edits_restart(session):
    for replacements, reason in [
        (("{ count: u32", "{ extra: u64, count: u32", "count: 0", "extra: 0, count: 0"), "layout of `app::State`"),
        (("new(50)", "new(60)"), "initializer of the static `app::LIMIT`"),
        (("fn callback() -> u32", "fn callback() -> u64"), "app::create_callback|signature of `app::callback`"),
        (("a - b", "b - a"), "closure in `app::create_closure`"),
        (("suspend().await }", "suspend().await; suspend().await }"), "future in `app::tick`"),
        (("0..2", "0..1"), "`main` changed"),
        (("pause() } }", "pause(); pause() } }"), "`app::spin` changed, and it never returns"),
        (("count += 1", "count += 2"), "`app::serve` changed, and it has not returned"),
    ]:
        session.request()
        assert re.search(
            f"Restarting the program: .*({reason})", session.edit(*replacements, until="Restarting|failed")
        )
        session.read_until("started")
    assert "(4, 100, -4, 5, 60, " in session.request()


def test_hot_needs_watch(workspace):
    assert "rbuild watch run --hot" in workspace.write(PROGRAM).run("rbuild run --hot", status=2).stderr
