"""Debug information, tested with gdb."""

import re
import shutil
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("debugged.rs").read_text()


def find_line(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


SESSION = [
    (f"break app.rs:{find_line('in the loop')}", ""),
    ("break app::Point::scaled", f"line {find_line('let x = self.x')}."),
    ("run", "total += step"),
    ("continue", "total += step"),
    ("print step * 10 + total", "= 21"),
    ("info locals", 'names = ["one", "two"]'),
    ("print origin", "app::Point {x: -3, y: 0.5}"),
    ("print shape", "app::Shape::Circle{centre: app::Point {x: -3, y: 0.5}, radius: 2}"),
    ("print maybe", '::Some(7), core::option::Option<alloc::boxed::Box<u8>>::None, "text", [true, false])'),
    ("delete 1", ""),
    (f"advance {find_line('describe(&shape')}", "describe(&shape"),
    ("step", "let count = label.len()"),
    ("info args", 'label = "two"\nsizes = [4, 5]'),
    ("next", "let count = count as u8"),
    ("continue", "factor=2"),
    ("backtrace 3", f"in app::main () at app.rs:{find_line('describe(&shape')}"),
    ("up", "centre.scaled"),
    ("print count", "= 5"),
]


@pytest.mark.skipif(shutil.which("gdb") is None, reason="gdb is not installed")
def test_breakpoints_steps_and_variables(workspace):
    (workspace / "app.rs").write_text(SOURCE)
    (workspace / "session").write_text("".join(f"echo @@\\n\n{command}\n" for command, _ in SESSION))
    workspace.run("rbuild compile --backend native -g app.rs -o app")
    responses = workspace.run("gdb -nx -batch -x session ./app").stdout.split("@@")[1:]
    assert len(responses) == len(SESSION)
    for (command, expected), response in zip(SESSION, responses):
        assert expected in response, command


@pytest.mark.skipif(shutil.which("gdb") is None, reason="gdb is not installed")
def test_captures_and_variables_across_await(workspace):
    workspace.write("""
        //- app.rs
        use std::task::{Context, Poll, Waker};
        async fn wait(label: &str) -> usize {
            let early = 4;
            let mut is_ready = false;
            std::future::poll_fn(|_| if std::mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending }).await;
            let sum = early + label.len();
            let early = sum * 2;
            std::future::ready(()).await;
            early + sum
        }
        fn main() {
            let (mut total, point, text, owned) = (1, (2, 3), "text", String::from("owned"));
            let add = |step: usize| {
                total += step + point.1 + text.len();
                drop(owned);
            };
            add(5);
            let mut future = Box::pin(wait("label"));
            while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
        }
        //- session
        break app.rs:14
        break app.rs:6
        break app.rs:9
        run
        info locals
        continue
        printf "early %d, ", early
        print label
        continue
        printf "early %d, sum %d\\n", early, sum
    """)
    workspace.run("rbuild compile --backend native --edition 2024 -g app.rs -o app")
    output = workspace.run("gdb -nx -batch -x session ./app").stdout
    for line in ("total = 1", "point__1 = 3", 'text = "text"', 'owned = "owned"', "step = 5"):
        assert line in output.splitlines()
    assert 'early 4, $1 = "label"' in output
    assert "early 18, sum 9" in output


def test_contents_of_containers(workspace):
    source = Path(__file__).with_name("containers.rs").read_text()
    (workspace / "app.rs").write_text(source)
    workspace.run("rbuild compile --backend native --edition 2021 -g app.rs -o app")
    printers = workspace.run("rbuild rules gdb").stdout.strip()
    line = source[: source.index("all are initialized")].count("\n") + 1
    commands = f"break app.rs:{line}\nrun\ninfo locals\necho @@\nsource {printers}\ninfo locals\n"
    (workspace / "session").write_text(commands)
    process = workspace.run("gdb -nx -batch -x session ./app")
    assert "Python Exception" not in process.stderr
    plain, pretty = (dict(re.findall(r"(?m)^(\w+) = (.*)", part)) for part in process.stdout.split("@@"))

    assert re.search(r'rows: .*\[1, 2\], .*\[3\]\], path: "a/b"', plain["order"])
    assert re.fullmatch(r'\("os", "c(\\000)?", "p", "boxed"\)', plain["strings"])
    assert sorted(re.findall(r'\((\d), \S+ \["v(\d)"\]\)', plain["small"])) == [("1", "1"), ("3", "3"), ("5", "5")]
    assert plain["empty"].endswith("::Entries")
    assert "FirstEntries" in plain["large"] and len(set(re.findall(r"\b1[0-3]\d\b", plain["large"]))) == 8

    assert re.search(r'tags: HashMap\(len=1\) = {\[7\] = \S+ \["x"\]}', pretty["order"])
    assert sorted(re.findall(r'\[(\d)\] = \S+ \["v\1"\]', pretty["small"])) == ["1", "3", "5"]
    assert pretty["empty"] == "HashMap(len=0)"
    assert sorted(map(int, re.findall(r"\d{3}", pretty["large"]))) == list(range(100, 140))
    assert re.findall(r"\[(\d+)\] = app::Aligned \((\d+)\)", pretty["tree"]) == [
        (f"{n}", f"{n * 2}") for n in range(40)
    ]
    for expected in ("VecDeque(len=3) = {1, 2, 3}", "{app::Aligned (4), app::Aligned (5)}", "(len=1) = {6}", "[7]"):
        assert expected in pretty["lists"]
    assert re.search(r"Rc\(strong=1, weak=0\) = .*Box = .*Some\(.*\[8\]\)", pretty["shared"])
    assert '{value = "text"}, Arc(strong=1, weak=0) = {9, 10}' in pretty["unsized_values"]
    assert "Box = {value = (12, 13)}" in pretty["boxed"]
    assert pretty["weak"] == "(Weak(strong=0, weak=1), Weak(dangling))"
    assert re.search(r"MutexGuard = {value = 11}, Ref = .*\[8\]", pretty["guards"])
