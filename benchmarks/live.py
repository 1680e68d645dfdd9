"""Times `rbuild test --affected` and `rbuild watch run --hot` beside cargo, on published applications."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.applications import copy_package

_TIMEOUT_SECONDS = 1200
_IDLE_SECONDS = 1.0  # between two edits, as between a user's saves
_SERVER = "mini-redis-server"
# A pattern and its replacement, which puts a number into an error message.
_FUNCTION_EDIT = (r"command_name: key\.to_string\(\).*", 'command_name: key.to_string() + "#{} ",')
_ASYNC_EDIT = (r"ERR unknown command\S*", "ERR unknown command#{}")

Measurements = tuple[list[float], list[float], str]  # cargo's and rbuild's seconds, and a note


class Checkout:
    """A copy of a published package, and the tool that builds it."""

    def __init__(self, root: Path, package: str, version: str, program: str) -> None:
        self.root = root
        self.program = program
        self.env = {**os.environ, "RBUILD_CACHE_DIR": f"{root}-cache", "RBUILD_BACKEND": "native"}
        self.env.pop("RUST_BACKTRACE", None)
        copy_package(package, version, root)

    def run_tool(self, *arguments: str) -> str:
        process = subprocess.run(
            [self.program, *arguments], cwd=self.root, env=self.env, capture_output=True, text=True
        )
        if process.returncode:
            raise SystemExit(f"{(process.stderr + process.stdout)[-3000:]}\n`{self.program} {arguments[0]}` failed")
        return process.stdout

    def edit_file(self, name: str, pattern: str, replacement: str) -> None:
        text, count = re.subn(pattern, replacement, (self.root / name).read_text())
        assert count == 1, pattern
        (self.root / name).write_text(text)

    @contextlib.contextmanager
    def start_process(self, *argv: str) -> Iterator[None]:
        with open(f"{self.root}.log", "ab") as log:
            process = subprocess.Popen(
                argv, cwd=self.root, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            yield
        finally:
            process.terminate()
            process.wait()


def measure_affected(cargo: Checkout, rbuild: Checkout, run_count: int) -> Measurements:
    """Time all tests after an edit to one function."""
    times: tuple[list[float], list[float]] = ([], [])
    output = ""
    for number in range(run_count + 2):  # the first build and the first edit are not timed
        for checkout, options, seconds in zip((cargo, rbuild), ([], ["--affected"]), times):
            pattern = r"(fn is_explicit\(&self\) -> bool \{).*"
            checkout.edit_file("crates/core/haystack.rs", pattern, rf"\1 std::hint::black_box({number});")
            start = time.perf_counter()
            output = checkout.run_tool("test", *options)
            seconds += [time.perf_counter() - start] * (number > 1)
            time.sleep(_IDLE_SECONDS)
    passed, unaffected = (sum(map(int, re.findall(rf"(\d+) {word};", output))) for word in ("passed", "unaffected"))
    return *times, f"{passed} tests ran, {unaffected} unaffected"


def measure_hot(edit: tuple[str, str], cargo: Checkout, rbuild: Checkout, run_count: int) -> Measurements:
    """Time from saving an edit of an error message until the server replies with it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    arguments = ("--bin", _SERVER, "--", "--port", str(port))
    times: tuple[list[float], list[float]] = ([], [])

    def save_edit(checkout: Checkout, number: int) -> float:
        time.sleep(_IDLE_SECONDS)
        checkout.edit_file("src/cmd/unknown.rs", edit[0], edit[1].format(number))
        return time.perf_counter()

    for number in range(run_count + 2):
        start = save_edit(cargo, number)
        with cargo.start_process(cargo.program, "run", *arguments), _connect_to_server(port) as connection:
            _wait_for_reply(connection, number)
            times[0].extend([time.perf_counter() - start] * (number > 1))
    save_edit(rbuild, 0)
    # All requests use one connection, which a restart would close.
    with (
        rbuild.start_process(rbuild.program, "watch", "run", "--hot", *arguments),
        _connect_to_server(port) as connection,
    ):
        for number in range(1, run_count + 2):
            start = save_edit(rbuild, number)
            _wait_for_reply(connection, number)
            times[1].extend([time.perf_counter() - start] * (number > 1))
    return *times, "the connection stayed open"


def _connect_to_server(port: int) -> socket.socket:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port))
        time.sleep(0.005)
    raise SystemExit(f"`{_SERVER}` did not start in {_TIMEOUT_SECONDS} s")


def _wait_for_reply(connection: socket.socket, number: int) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        connection.sendall(b"*1\r\n$7\r\nunknown\r\n")
        reply = connection.recv(256)
        if f"#{number} ".encode() in reply:
            return
        if not reply:
            raise SystemExit(f"`{_SERVER}` was restarted")
        time.sleep(0.001)
    raise SystemExit(f"the edit did not take effect in {_TIMEOUT_SECONDS} s")


_SCENARIOS: dict[str, tuple[str, str, Callable[[Checkout, Checkout, int], Measurements]]] = {
    "affected": ("ripgrep", "15.2.0", measure_affected),
    "hot": ("mini-redis", "0.4.1", partial(measure_hot, _FUNCTION_EDIT)),
    "hot-async": ("mini-redis", "0.4.1", partial(measure_hot, _ASYNC_EDIT)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=_SCENARIOS)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    toolchain = subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip() + "/bin"
    print("| Application | Scenario | cargo ms | rbuild ms | Times as fast | Note |")
    print("| --- | --- | ---: | ---: | ---: | --- |")
    for name in args.scenarios:
        package, version, measure = _SCENARIOS[name]
        with tempfile.TemporaryDirectory() as directory:
            cargo = Checkout(Path(directory, "cargo"), package, version, f"{toolchain}/cargo")
            cargo.env["PATH"] = f"{toolchain}:{cargo.env['PATH']}"  # without rustup's proxy
            rbuild = Checkout(Path(directory, "rbuild"), package, version, "rbuild")
            try:
                cargo_times, rbuild_times, note = measure(cargo, rbuild, args.runs)
            finally:
                rbuild.run_tool("server", "stop")
        cargo_ms, rbuild_ms = statistics.median(cargo_times) * 1000, statistics.median(rbuild_times) * 1000
        figures = f"{cargo_ms:,.0f} | {rbuild_ms:,.0f} | {cargo_ms / rbuild_ms:.1f}"
        print(f"| {package} {version} | {name} | {figures} | {note} |", flush=True)


if __name__ == "__main__":
    main()
