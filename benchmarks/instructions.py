"""Compares two versions of rbuild by instruction count, which does not depend on the machine's load.

A version is a commit, which is built into a wheel, or the path of an installed `rbuild`. Cachegrind counts a whole
`--no-server -j1` build, excluding the assembler and the linker.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.workloads import WORKLOADS, replace_marked_value

_BUILD_ARGUMENTS = ("build", "-q", "--backend=native", "--no-server", "-j1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before")
    parser.add_argument("after")
    parser.add_argument("--workload", choices=WORKLOADS, default="2k")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        directories = (Path(directory, "a"), Path(directory, "b"))
        before, after = (
            _measure_scenarios(_install_version(v, p), args.workload, p)
            for v, p in zip((args.before, args.after), directories)
        )
    print("| Scenario | Before, millions | After, millions | Change |\n| --- | ---: | ---: | ---: |")
    for name, baseline in before.items():
        print(f"| {name} | {baseline / 1e6:,.1f} | {after[name] / 1e6:,.1f} | {after[name] / baseline - 1:+.2%} |")


def _install_version(version: str, directory: Path) -> str:
    if os.path.isfile(version):
        return os.path.abspath(version)
    commit = subprocess.check_output(["git", "rev-parse", "--verify", f"{version}^{{commit}}"], text=True).strip()
    subprocess.run([sys.executable, "-m", "venv", directory / "venv"], check=True)
    source = f"git+{Path(__file__).resolve().parents[1].as_uri()}@{commit}"
    subprocess.run([directory / "venv/bin/pip", "install", "-q", source], check=True)
    return str(directory / "venv/bin/rbuild")


def _measure_scenarios(rbuild: str, workload: str, directory: Path) -> dict[str, int]:
    env = {**os.environ, "RBUILD_CACHE_DIR": str(directory / "cache"), "PYTHONHASHSEED": "0"}
    WORKLOADS["hello"](directory / "warm-up").write_text("fn main() {}\n")
    subprocess.run([rbuild, *_BUILD_ARGUMENTS], cwd=directory / "warm-up", env=env, check=True)
    edited_file = WORKLOADS[workload](directory / "project")

    def count_instructions() -> int:
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={directory}/counts"]
        subprocess.run([*valgrind, "-q", rbuild, *_BUILD_ARGUMENTS], cwd=directory / "project", env=env, check=True)
        return int(re.findall(r"(?m)^summary: (\d+)", (directory / "counts").read_text())[0])

    counts = {"cold": count_instructions(), "noop": count_instructions()}
    edited_file.write_text(replace_marked_value(edited_file.read_text(), 12345))
    return counts | {"body": count_instructions()}


if __name__ == "__main__":
    main()
