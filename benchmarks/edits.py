"""Times each kind of edit to published applications, with the installed rbuild and with cargo, and prints a Markdown
table. Both tools build the same checkout, and after each edit the two programs must print the same output.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.applications import APPLICATIONS, create_checkout
from benchmarks.edit_kinds import EDIT_KINDS, Editor
from benchmarks.scenarios import Times, Tool, start_watch

# These are listed below the kinds of edit, and do not count for the median.
_SITUATIONS = {
    "noop": "Nothing changed",
    "run": "`run` after a statement was added",
    "watch": "From a save to the result under `watch`, against `cargo build`",
    "check": "`check` after a statement was added",
    "test": "`test --no-run` after a statement was added",
    "restart": "A statement added with the server stopped",
}
_ROWS = EDIT_KINDS | _SITUATIONS
_PAUSE_SECONDS = 0.5  # rbuild writes its cache after it has replied, which must not slow cargo down


class _Comparison:
    def __init__(self, name: str, directory: Path) -> None:
        self._application, root = APPLICATIONS[name], directory / name
        if not root.exists():
            create_checkout(name, root)
        toolchain = subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip() + "/bin"
        env = os.environ | {"RBUILD_CACHE_DIR": str(directory / "cache"), "PATH": f"{toolchain}:{os.environ['PATH']}"}
        self.cargo = Tool(f"{toolchain}/cargo", [], f"target/debug/{self._application.binary}", env, root)
        self.rbuild = Tool("rbuild", [], f"target/rbuild/debug/{self._application.binary}", env, root)
        self._editor = Editor(self._application, root)
        self._warm_command: tuple[str, ...] = ()

    def time_row(self, row: str) -> Times:
        command = {
            "run": ("run", "--", *self._application.arguments),
            "check": ("check",),
            "test": ("test", "--no-run", self._application.test_option),
        }.get(row, ("build",))
        if command != self._warm_command:
            self._warm_command = command
            self._time_both(command)
            self._editor.apply_edit("statement")
            self._time_both(command)
        if row == "noop":
            return self._time_both(command)
        if row == "watch":
            return self._time_watch()
        if row == "restart":
            self.stop_server()
            self._warm_command = ()
        number = self._editor.apply_edit(row if row in EDIT_KINDS else "statement")
        times = self._time_both(command)
        if command == ("build",):
            self._compare_programs(number)
        return times

    def stop_server(self) -> None:
        self.rbuild.run_command(self.rbuild.program, "server", "stop")

    def _time_both(self, command: tuple[str, ...]) -> Times:
        lock_file = self.cargo.root / "Cargo.lock"
        lock_contents = lock_file.read_bytes()
        rbuild_seconds = self.rbuild.time_command(*command)
        time.sleep(_PAUSE_SECONDS)
        if lock_file.read_bytes() != lock_contents:  # cargo must update it too
            lock_file.write_bytes(lock_contents)
        return self.cargo.time_command(*command), rbuild_seconds

    def _time_watch(self) -> Times:
        with start_watch(self.rbuild) as wait_for_result:
            time.sleep(_PAUSE_SECONDS)
            number = self._editor.apply_edit("statement")
            start = time.perf_counter()
            wait_for_result()
            rbuild_seconds = time.perf_counter() - start
        time.sleep(_PAUSE_SECONDS)
        cargo_seconds = self.cargo.time_command("build")
        self._compare_programs(number)
        return cargo_seconds, rbuild_seconds

    def _compare_programs(self, number: int) -> None:
        outputs = []
        for tool in (self.cargo, self.rbuild):
            argv = [str(tool.root / tool.output), *self._application.arguments]
            process = subprocess.run(argv, cwd=tool.root, capture_output=True, text=True, check=True)
            outputs.append(process.stdout + process.stderr)
        if outputs[0] != outputs[1] or str(number) not in outputs[1]:
            raise SystemExit(f"expected {number} from both programs, but cargo's and rbuild's print {outputs}")


def main() -> None:
    epilog = "rows:\n" + "".join(f"  {name:12}{description}\n" for name, description in _ROWS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("applications", nargs="+", choices=APPLICATIONS)
    parser.add_argument("--only", nargs="+", choices=_ROWS, default=list(_ROWS), metavar="ROW")
    parser.add_argument("--runs", type=int, default=3, help="a figure is the median of this many edits")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the checkouts and builds here for the next run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (args.keep or Path(temporary_directory)).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        results = {name: _measure_application(name, directory, args.only, args.runs) for name in args.applications}
    print(format_table(results))


def _measure_application(name: str, directory: Path, rows: list[str], run_count: int) -> dict[str, Times]:
    comparison, medians = _Comparison(name, directory), {}
    try:
        for row in rows:
            cargo_times, rbuild_times = zip(*[comparison.time_row(row) for _ in range(run_count)])
            medians[row] = (statistics.median(cargo_times), statistics.median(rbuild_times))
            print(name, row, *_format_times(medians[row]), file=sys.stderr)
    finally:
        comparison.stop_server()
    return medians


def format_table(results: dict[str, dict[str, Times]]) -> str:
    """Return the table of `results`, which has the times of each row for each application."""
    names = list(next(iter(results.values())))
    table = [
        ["Edit", *(title for name in results for title in (f"{name}: cargo", "rbuild", "Times as fast"))],
        ["---", *["---:"] * 3 * len(results)],
    ]

    def add_rows(selected: list[str]) -> None:
        for name in selected:
            table.append([_ROWS[name], *(cell for times in results.values() for cell in _format_times(times[name]))])

    kinds = [name for name in names if name in EDIT_KINDS]
    add_rows(kinds)
    for title, summarize in (("Median", statistics.median), ("Worst", min)) if kinds else ():
        ratios = (summarize([times[kind][0] / times[kind][1] for kind in kinds]) for times in results.values())
        table.append([f"**{title} of these**", *(cell for ratio in ratios for cell in ("", "", f"**{ratio:.1f}**"))])
    add_rows([name for name in names if name not in EDIT_KINDS])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in table)


def _format_times(times: Times) -> tuple[str, str, str]:
    return f"{times[0] * 1000:,.0f}", f"{times[1] * 1000:,.0f}", f"{times[0] / times[1]:.1f}"


if __name__ == "__main__":
    main()
