"""Runs a test executable under the observer, which skips its unaffected tests."""

from __future__ import annotations

import os
import subprocess
from typing import Any

from rbuild.cli.doctest_runner import DoctestFilter
from rbuild.engine.affected.observation import ObservedRun
from rbuild.engine.affected.records import PassRecords
from rbuild.errors import BAD_USAGE

_TESTS_FAILED = 101


def run_affected_tests(program: dict[str, Any], queue: list[dict[str, Any]]) -> int:
    """Return the exit code of `program`. Unaffected tests that must run nevertheless are appended to `queue`."""
    executable, *arguments = program["argv"]
    records = PassRecords(program["records"], program["cwd"], program["env"], arguments)
    run = ObservedRun(program["plan"], records)
    os.write(2, os.fsencode(program["banner"]))
    exit_code = BAD_USAGE
    try:
        with run.observe(program["env"]) as (env, descriptors):
            exit_code = subprocess.run(program["argv"], cwd=program["cwd"], env=env, pass_fds=descriptors).returncode
    except OSError as error:
        os.write(2, os.fsencode(f"error: cannot run `{executable}`: {error.strerror}\n"))
    finally:
        run.record_tests(has_crashed=exit_code not in (0, _TESTS_FAILED))
        records.save(len(program["plan"]["tests"]))
    if run.unaffected_names and program["runs_unaffected"]:
        options = DoctestFilter(arguments)
        values = [
            f"{name}={value}" for name in options.values.keys() - {"", "--skip"} for value in options.values[name]
        ]
        argv = [executable, *options.switches - {"--"}, *values, "--exact", *run.unaffected_names]
        queue.append({key: program[key] for key in program.keys() - {"plan", "runs_unaffected"}} | {"argv": argv})
    return exit_code
