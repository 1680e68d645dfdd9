"""Runs doc tests that the native back end built, with libtest's filters and output."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rbuild.engine.affected.records import PassRecords

_VALUE_OPTIONS = ("--skip", "--test-threads", "--color", "--format", "--logfile")
_SWITCHES = """--ignored --include-ignored --exact --list --test --bench --nocapture --no-capture --show-output -q
    --quiet""".split()
_MODE_SUFFIXES = {"no_run": " - compile", "compile_fail": " - compile fail"}


class DoctestFilter:
    def __init__(self, args: list[str]) -> None:
        self.switches: set[str] = set()
        self.values: dict[str, list[str]] = {name: [] for name in ("", *_VALUE_OPTIONS)}
        remaining = iter(args)
        for arg in remaining:
            name, equals, value = arg.partition("=")
            if name in _VALUE_OPTIONS:
                self.values[name].append(value if equals else next(remaining, ""))
            elif arg.startswith("-"):
                self.switches.add(arg)
            else:
                self.values[""].append(arg)

    def is_selected(self, name: str, is_ignored: bool) -> bool:
        def matches(patterns: list[str]) -> bool:
            return any(pattern == name if "--exact" in self.switches else pattern in name for pattern in patterns)

        is_requested = not self.values[""] or matches(self.values[""])
        return is_requested and not matches(self.values["--skip"]) and (is_ignored or "--ignored" not in self.switches)

    def is_skipped(self, is_ignored: bool) -> bool:
        return is_ignored and self.switches.isdisjoint(("--ignored", "--include-ignored"))

    def will_run(self, name: str, is_ignored: bool) -> bool:
        return self.is_selected(name, is_ignored) and not self.is_skipped(is_ignored) and "--list" not in self.switches


def run_doctests(program: dict[str, Any], queue: list[dict[str, Any]]) -> int:
    """Run the doc tests of `program`. Unaffected ones that must run nevertheless are appended to `queue`."""
    options, start = DoctestFilter(program["argv"]), time.perf_counter()
    tests = [test for test in program["doctests"] if options.is_selected(test["name"], test["is_ignored"])]
    os.write(2, os.fsencode(program["banner"]))
    if unknown := sorted(options.switches.difference(_SWITCHES)):
        os.write(2, os.fsencode(f"error: Unrecognized option: '{unknown[0].lstrip('-')}'\n"))
        return 101
    formats = options.values["--format"]
    terse = formats[-1] == "terse" if formats else not options.switches.isdisjoint(("-q", "--quiet"))
    if "--list" in options.switches:
        total = "" if terse else "\n" * bool(tests) + f"{_format_test_count(len(tests))}, 0 benchmarks\n"
        _print_flushed("".join(f"{test['name']}: test\n" for test in tests) + total)
        return 0
    thread_count = next((int(text) for text in options.values["--test-threads"] if text.isdecimal()), 0)
    _print_flushed(f"\nrunning {_format_test_count(len(tests))}\n")
    failures, successes, ignored_count = {}, [], 0
    records, unaffected = None, []
    if "runs_unaffected" in program:
        from rbuild.engine.affected.records import PassRecords

        records = PassRecords(program["records"], program["cwd"], program["env"], [])
    with ThreadPoolExecutor(thread_count or os.cpu_count()) as pool:
        failure_messages = pool.map(
            lambda test: "" if options.is_skipped(test["is_ignored"]) else _run_doctest(test, program, records), tests
        )
        for test, failure_message in zip(tests, failure_messages):
            if options.is_skipped(test["is_ignored"]):
                ignored_count += 1
                _print_flushed("i" if terse else f"test {test['name']} ... ignored\n")
                continue
            if failure_message is None:
                unaffected.append(test | {"plan": None})
                continue
            if failure_message:
                failures[test["name"]] = failure_message
            else:
                successes.append(test["name"])
            line = f"test {test['name']}{_MODE_SUFFIXES.get(test['mode'], '')} ... {'FAILED' if failure_message else 'ok'}\n"
            _print_flushed(("F" if failure_message else ".") if terse else line)
    if records:
        records.save(len(program["doctests"]))
        if unaffected and program["runs_unaffected"]:
            queue.append({key: program[key] for key in program.keys() - {"runs_unaffected"}} | {"doctests": unaffected})
    if "--show-output" in options.switches:
        _print_flushed("\nsuccesses:\n\nsuccesses:\n" + "".join(f"    {name}\n" for name in successes))
    if failures:
        details = "".join(
            f"---- {name} stdout ----\n{failure_message}\n\n" for name, failure_message in failures.items()
        )
        _print_flushed(f"\nfailures:\n\n{details}failures:\n" + "".join(f"    {name}\n" for name in failures))
    failed_count = len(tests) - ignored_count - len(successes) - len(unaffected)
    counts = f"{len(successes)} passed; {failed_count} failed; {ignored_count} ignored; 0 measured"
    counts += f"; {len(program['doctests']) - len(tests)} filtered out" + f"; {len(unaffected)} unaffected" * bool(
        records
    )
    summary_suffix = f"finished in {time.perf_counter() - start:.2f}s"
    _print_flushed(f"\ntest result: {'FAILED' if failures else 'ok'}. {counts}; {summary_suffix}\n\n")
    return len(failures)


def _run_doctest(test: dict[str, Any], program: dict[str, Any], records: PassRecords | None) -> str | None:
    """Run `test`, and return its failure message, an empty string if it passed, or None if it is unaffected."""
    if test["failure_message"] or test["mode"] in _MODE_SUFFIXES:
        return str(test["failure_message"])
    if records is None:
        return _run_executable(test, program, program["env"], ())
    from rbuild.engine.affected.observation import ObservedRun

    run = ObservedRun(test["plan"], records)
    if run.is_program_unaffected():
        return None
    with run.observe(program["env"]) as (env, descriptors):
        failure_message = _run_executable(test, program, env, descriptors)
    run.record_program(not failure_message)
    return failure_message


def _run_executable(
    test: dict[str, Any], program: dict[str, Any], env: dict[str, str], descriptors: Sequence[int]
) -> str:
    argv = [*program["runner"], test["program"]]
    try:
        process = subprocess.run(
            argv, cwd=program["cwd"], env=env, stdin=subprocess.DEVNULL, capture_output=True, pass_fds=descriptors
        )
    except OSError as error:
        return f"Couldn't run the test: {error}"
    if test["mode"] == "should_panic":
        return "" if process.returncode else "Test executable succeeded, but it's marked `should_panic`."
    if not process.returncode:
        return ""
    status = f"exit status: {process.returncode}" if process.returncode > 0 else f"signal: {-process.returncode}"
    streams = (("stdout", process.stdout), ("stderr", process.stderr))
    output = "".join(f"\n{name}:\n{data.decode(errors='replace')}" for name, data in streams if data)
    return f"Test executable failed ({status}).\n{output}"


def _format_test_count(count: int) -> str:
    return f"{count} test{'' if count == 1 else 's'}"


def _print_flushed(text: str) -> None:
    print(text, end="", flush=True)
