"""The benchmark scenarios. Every edit writes a unique number, and the programs built by both tools must print the same
output.
"""

from __future__ import annotations

import contextlib
import json
import random
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import replace_marked_value

Times = tuple[float, float]  # cargo's and rbuild's, in seconds
_FIELD_MARKER = "// benchmark field"


@dataclass
class Tool:
    program: str
    options: list[str]
    output: str
    env: dict[str, str]
    root: Path

    def time_command(self, *command: str, status: int = 0) -> float:
        start = time.perf_counter()
        self.run_command(self.program, command[0], "-q", *self.options, *command[1:], status=status)
        return time.perf_counter() - start

    def run_command(self, *argv: str, status: int = 0) -> str:
        process = subprocess.run(argv, cwd=self.root, env=self.env, capture_output=True, text=True)
        if process.returncode != status:
            raise SystemExit(f"{process.stderr[-3000:]}\n`{' '.join(argv)}` exited with status {process.returncode}")
        return process.stdout


class Scenarios:
    """Each method `time_NAME` is the scenario NAME, and its docstring is the description that `--help` prints."""

    def __init__(self, cargo: Tool, rbuild: Tool, edited_file: Path) -> None:
        self._cargo, self._rbuild = self._tools = cargo, rbuild
        self._edited_file = edited_file
        self._text = (cargo.root / edited_file).read_text()

    def time_cold(self) -> Times:
        """The first build, with the server running and the standard library loaded"""
        return self._build_both()

    def time_noop(self) -> Times:
        """Nothing changed"""
        return self._build_both()

    def time_body(self) -> Times:
        """A constant changed in one function"""
        return self._build_both(self._make_unique_edit())

    def time_shift(self) -> Times:
        """A comment added above the edited function, which moves the lines below it"""
        return self._build_both(self._text.replace("\n", f"\n// {random.getrandbits(40)}\n", 1))

    def time_item(self) -> Times:
        """A new function, and a call to it"""
        number = random.getrandbits(40)
        return self._build_both(
            replace_marked_value(self._text, f"f{number}()") + f"\npub fn f{number}() -> u64 {{ {number} }}\n"
        )

    def time_field(self) -> Times | None:
        """A new field in a struct with derives from procedural macros"""
        text = self._text.replace(_FIELD_MARKER, f"f{random.getrandbits(40)}: u8,\n    {_FIELD_MARKER}")
        return self._build_both(text) if _FIELD_MARKER in text else None

    def time_revert(self) -> Times:
        """An edit that restores the source of the build before last"""
        original_text = self._text
        self.time_body()
        return self._build_both(original_text)

    def time_check(self) -> Times:
        """`check` after a body edit"""
        return self._time_after_edit("check")

    def time_test(self) -> Times:
        """`test` after a body edit"""
        return self._time_after_edit("test", "--bins")

    def time_error(self) -> Times:
        """An edit with a type error, as the native back end reports it"""
        return self._time_type_error(is_confirmed=False)

    def time_confirmed(self) -> Times:
        """An edit with a type error, including its verification with rustc"""
        return self._time_type_error(is_confirmed=True)

    def time_watch(self) -> Times:
        """The latency from a save to the result under `rbuild watch`, compared with `cargo build`"""
        with start_watch(self._rbuild) as wait_for_result:
            self._save_source(self._make_unique_edit(), (self._cargo,))
            cargo_time = self._cargo.time_command("build")
            start = time.perf_counter()
            self._save_source(self._text, (self._rbuild,))
            wait_for_result()
            return self._verify_outputs((cargo_time, time.perf_counter() - start))

    def time_restart(self) -> Times:
        """A body edit with the server stopped"""
        self._rbuild.run_command(self._rbuild.program, "server", "stop")
        return self.time_body()

    def time_checkout(self) -> Times:
        """The same sources in a new directory"""
        for tool in self._tools:
            tool.root = shutil.copytree(tool.root, Path(f"{tool.root}+"), ignore=shutil.ignore_patterns("target"))
        return self._build_both()

    def measure_edit_stages(self) -> dict[str, float]:
        self._save_source(self._make_unique_edit(), self._tools)
        return measure_stages(self._rbuild)

    def _make_unique_edit(self) -> str:
        return replace_marked_value(self._text, random.getrandbits(40))

    def _save_source(self, text: str, tools: tuple[Tool, ...]) -> None:
        self._text = text
        for tool in tools:
            (tool.root / self._edited_file).write_text(text)

    def _build_both(self, text: str = "") -> Times:
        self._save_source(text or self._text, self._tools if text else ())
        return self._verify_outputs((self._cargo.time_command("build"), self._rbuild.time_command("build")))

    def _verify_outputs(self, times: Times) -> Times:
        expected, actual = (tool.run_command(str(tool.root / tool.output)) for tool in self._tools)
        if actual != expected:
            raise SystemExit(f"rbuild's program prints {actual!r}, and cargo's {expected!r}")
        return times

    def _time_after_edit(self, *command: str) -> Times:
        for tool in self._tools:
            tool.time_command(*command)
        self._save_source(self._make_unique_edit(), self._tools)
        times = self._cargo.time_command(*command), self._rbuild.time_command(*command)
        self._build_both()
        return times

    def _time_type_error(self, is_confirmed: bool) -> Times:
        original_text = self._text
        self._save_source(replace_marked_value(original_text, f'"{random.getrandbits(40)}"'), self._tools)
        if is_confirmed:  # only the repetition of a failed command has rustc confirm a type error
            self._rbuild.time_command("build", "--backend=auto", status=1)
        times = (
            self._cargo.time_command("build", status=101),
            self._rbuild.time_command("build", f"--backend={'auto' if is_confirmed else 'native'}", status=1),
        )
        self._build_both(original_text)
        return times


@contextlib.contextmanager
def start_watch(tool: Tool) -> Iterator[Callable[[], None]]:
    """Run `rbuild watch`, and yield a function that waits for the end of its next build."""
    argv = [tool.program, "watch", "build", *tool.options]
    with subprocess.Popen(argv, cwd=tool.root, env=tool.env, stderr=subprocess.PIPE, text=True) as watcher:

        def wait_for_result() -> None:
            next(line for line in watcher.stderr or () if "Watching" in line)

        try:
            wait_for_result()
            yield wait_for_result
        finally:
            watcher.terminate()


SCENARIOS = {
    name.removeprefix("time_"): method.__doc__
    for name, method in vars(Scenarios).items()
    if name.startswith("time_") and method.__doc__
}


def measure_stages(rbuild: Tool) -> dict[str, float]:
    output = rbuild.run_command(rbuild.program, "build", *rbuild.options, "--timings", "--message-format=json")
    return dict(json.loads(output.splitlines()[-1]).get("stage_seconds", {}))
