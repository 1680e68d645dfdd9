"""The server, watch mode, and builds that are interrupted or find corrupted files."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

APP = '//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() { println!("one"); }\n'
# The rule waits until `go` exists, so a test can act in the middle of a build.
SLOW = """//- build.toml
[[rule]]
outputs = ["x"]
command = 'echo $$ > pid; until [ -e go ]; do sleep 0.01; done; :> "$OUT_DIR/x"; : SALT'
"""


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def start_slow_build(project):
    client = project.write(APP + SLOW.replace("SALT", project.path.parent.name)).start("rbuild build")
    return client, int(wait_until(lambda: (project / "pid").exists() and (project / "pid").read_text()))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_client_termination_cancels_build(project, signal_number):
    client, rule = start_slow_build(project)
    client.send_signal(signal_number)
    assert client.communicate(timeout=10)[0] == "" and client.returncode == -signal_number
    wait_until(lambda: not is_running(rule))
    (project / "go").touch()
    assert project.run("rbuild run").stdout == "one\n"


def test_killed_project_process_leaves_no_orphan_or_lock(project):
    client, rule = start_slow_build(project)
    status = project.run("rbuild server status").stdout
    os.kill(int(re.search(rf"{re.escape(str(project.path))}: process (\d+)", status)[1]), signal.SIGKILL)
    wait_until(lambda: not is_running(rule))
    (project / "go").touch()
    errors = client.communicate(timeout=120)[1]
    assert client.returncode == 0 or (client.returncode == 70 and "was terminated by SIGKILL" in errors)
    assert project.run("rbuild run").stdout == "one\n"


def test_killed_server_restarts(workspace, tmp_path):
    workspace.env["RBUILD_CACHE_DIR"] = str(tmp_path / ("long" * 30))

    def server():
        workspace.write(APP).run("rbuild graph --backend rustc")
        return int(re.search(r"as process (\d+)", workspace.run("rbuild server status").stdout)[1])

    first = server()
    assert server() == first
    assert all(path.stat().st_mode & 0o077 == 0 for path in Path(workspace.env["RBUILD_CACHE_DIR"]).iterdir())
    os.kill(first, signal.SIGKILL)
    second = server()
    assert second != first
    workspace.run("rbuild server stop")
    wait_until(lambda: not is_running(second))
    assert workspace.run("rbuild server status").stdout == "No server is running.\n"


def test_concurrent_builds(project):
    project.write(APP)
    clients = [project.start(f"rbuild run {option}") for option in ("", "", "--no-server", "")]
    assert [client.communicate(timeout=120)[0] for client in clients] == ["one\n"] * 4


def test_build_uses_client_umask(project):
    project.write(APP).run("sh -c 'umask 077; rbuild build'")
    assert (project / "target/rbuild/debug/app").stat().st_mode & 0o777 == 0o700


def test_corrupted_outputs_are_restored(project):
    rng = random.Random(1)
    project.write(APP).build()
    for _ in range(3):
        for path in sorted(path for path in (project / "target").rglob("*") if path.is_file()):
            data = path.read_bytes()
            if "incremental" in path.parts or rng.random() < 0.3:
                path.unlink()
            else:
                path.write_bytes(data[: len(data) // 2] + rng.randbytes(rng.choice([0, len(data) - len(data) // 2])))
        assert project.run("rbuild run").stdout == "one\n"


@pytest.mark.rustc
def test_corrupted_or_removed_cache(workspace, tmp_path):
    workspace.env |= {"RBUILD_CACHE_DIR": str(tmp_path / "cache"), "RBUILD_BACKEND": "rustc", "RBUILD_NO_SERVER": "1"}
    workspace.write(APP).build()
    for path in (tmp_path / "cache/store/blobs").rglob("*/*"):
        path.write_bytes(path.read_bytes()[::-1])
    shutil.rmtree(workspace / "target")
    assert workspace.run("rbuild run").stdout == "one\n"
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("in the way")
    completed = workspace.run("rbuild run", env={"RBUILD_NO_SERVER": "0"})
    assert completed.stdout == "one\n" and "cannot be written" in completed.stderr


@pytest.mark.rustc
def test_edit_during_rustc_run_is_not_cached(workspace):
    workspace.write(APP + '//- wrapper\n#!/bin/sh\n"$@" && sed -i s/one/two/ src/main.rs')
    (workspace / "wrapper").chmod(0o755)
    workspace.env |= {"RBUILD_BACKEND": "rustc", "RUSTFLAGS": "--cfg edited"}
    assert workspace.run("rbuild run", env={"RUSTC_WRAPPER": str(workspace / "wrapper")}).stdout == "one\n"
    assert workspace.run("rbuild run").stdout == "two\n"


def test_watch_detects_edits_modules_and_manifests(project):
    main = 'mod word; fn main() { println!("{} {}", word::W, std::process::id()); loop { std::thread::park() } }'
    project.write(f'//- Cargo.toml\n#package app\n//- src/main.rs\n{main}\n//- src/word.rs\npub const W: &str = "one";')
    log = project.path.with_name("log")
    with log.open("w") as stream:
        watcher = project.start("rbuild watch run", stdout=stream, stderr=subprocess.STDOUT)

    def program(word):
        return int(wait_until(lambda: re.search(rf"(?m)^{word} (\d+)\n", log.read_text()))[1])

    try:
        first = program("one")
        project.write("//- saving.tmp\nmod inner; pub use inner::W;")
        os.replace(project / "saving.tmp", project / "src/word.rs")
        wait_until(lambda: "src/word.rs changed: failed" in log.read_text())
        assert is_running(first)
        project.write('//- src/word/inner.rs\npub const W: &str = env!("CARGO_PKG_NAME");')
        program("app")
        assert not is_running(first)
        project.write("//- Cargo.toml\n#package renamed")
        last = program("renamed")
    finally:
        watcher.terminate()
        watcher.communicate(timeout=10)
    assert not is_running(last)


def test_write_failure_reports_one_error(project):
    project.write(APP).build()
    shutil.rmtree(project / "target")
    errors = project.run("sh -c 'ulimit -f 4; rbuild build --no-server'", status=2).stderr
    assert errors.count("\n") == 1 and "File too large" in errors
    assert project.run("rbuild run").stdout == "one\n"
    assert not list((project / "target").rglob(".tmp-*"))
