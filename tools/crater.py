"""Checks registry packages with the native back end, optionally runs their tests, and groups the failures by cause.

Each package is copied to a temporary workspace, so it is checked in full, unlike a dependency. cargo repeats each step
that fails, and a package that fails with cargo too is not counted against rbuild. Build scripts and tests run unsandboxed.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NATIVE_OPTIONS = ["--backend", "native", "--no-server"]
TIMEOUT_STATUS = -signal.SIGKILL
TEST_FAILURE_STATUS = 101
ERROR_LINE = re.compile(r"^(?:\S+:\d+:\d+: )?(error(?:\[\w+\])?: .*)", re.MULTILINE)
FETCH_MANIFEST = """
[package]
name = "crater-fetch"
edition = "2021"
[lib]
path = "Cargo.toml"
[workspace]
[dependencies]
{name} = {{ version = "{requirement}", default-features = false }}
"""


@dataclass(frozen=True, order=True)
class Package:
    name: str
    version: str  # empty for the newest

    def __str__(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


@dataclass(frozen=True)
class Outcome:
    status: str  # "passed", "failed" or "skipped"
    cause: str = ""
    log: str = ""


def parse_package(spec: str) -> Package:
    name, _, version = spec.partition("@")
    return Package(name, version)


def read_lock_file(path: Path) -> list[Package]:
    entries = tomllib.loads(path.read_text())["package"]
    return [
        Package(entry["name"], entry["version"])
        for entry in entries
        if entry.get("source", "").startswith(("registry+", "sparse+"))
    ]


def run_command(command: list[str], directory: Path, timeout: float) -> subprocess.CompletedProcess[str]:
    """Run `command` in its own process group, which is killed after `timeout` seconds."""
    with subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | {"CARGO_TARGET_DIR": str(directory / "target")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        process_group=0,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate()
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def fetch_package(package: Package, directory: Path, timeout: float) -> Path:
    """Have cargo download `package`, and return its source directory. Raise `CalledProcessError` if that fails."""
    requirement = f"={package.version}" if package.version else "*"
    (directory / "Cargo.toml").write_text(FETCH_MANIFEST.format(name=package.name, requirement=requirement))
    command = ["cargo", "metadata", "--format-version", "1", "--filter-platform", "host-tuple"]
    result = run_command(command, directory, timeout)
    result.check_returncode()
    metadata = json.loads(result.stdout)
    root = next(node for node in metadata["resolve"]["nodes"] if node["id"] == metadata["resolve"]["root"])
    for entry in metadata["packages"]:
        if entry["id"] in root["dependencies"]:
            return Path(entry["manifest_path"]).parent
    raise subprocess.CalledProcessError(0, command, stderr=f"{package} has no library target")


def create_workspace(source_directory: Path, directory: Path) -> None:
    # Without their own lock files, packages resolve to the same dependencies and share them through the cache.
    shutil.copytree(source_directory, directory, ignore=shutil.ignore_patterns("Cargo.lock", "rust-toolchain*"))
    manifest = directory / "Cargo.toml"
    text = manifest.read_text()
    if "workspace" not in tomllib.loads(text):
        manifest.write_text(text + "\n[workspace]\n")


def classify_failure(status: int, stderr: str) -> str:
    """Return the cause of a failure: its first error, without the names and locations that vary between packages."""
    if status == TIMEOUT_STATUS:
        return "killed, or timed out"
    if status == TEST_FAILURE_STATUS:
        return "a test failed"
    error = ERROR_LINE.search(stderr)
    if error is None:
        return f"exit status {status}"
    message = re.sub(r" at \S+:\d+(:\d+)?", "", error[1])
    return message if "unsupported" in message else re.sub(r"`[^`]*`", "`_`", message)


def evaluate_package(package: Package, options: argparse.Namespace) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="crater-") as temporary:
        fetch_directory, workspace = Path(temporary, "fetch"), Path(temporary, "package")
        fetch_directory.mkdir()
        try:
            source_directory = fetch_package(package, fetch_directory, options.timeout)
        except subprocess.CalledProcessError as error:
            return Outcome("skipped", "cannot be fetched as a library", error.stderr)
        if sum(path.stat().st_size for path in source_directory.glob("src/**/*.rs")) > options.max_size * 1024:
            return Outcome("skipped", "larger than --max-size")
        create_workspace(source_directory, workspace)
        for step in [["check", "--lib"], *([["test", "--tests"]] if options.test else [])]:
            step += ["--jobs", str(options.jobs)] if options.jobs else []
            command = [options.rbuild, *step, *NATIVE_OPTIONS, "--message-format", "short"]
            result = run_command(command, workspace, options.timeout)
            if result.returncode == 0:
                continue
            baseline = run_command(["cargo", *step], workspace, options.timeout)
            if baseline.returncode != 0:
                return Outcome("skipped", f"{step[0]}: fails with cargo too", baseline.stderr + baseline.stdout)
            cause = classify_failure(result.returncode, result.stderr)
            return Outcome("failed", f"{step[0]}: {cause}", result.stderr + result.stdout)
    return Outcome("passed")


def format_report(outcomes: dict[Package, Outcome]) -> str:
    """Return the count of each status, then the packages of each cause, most frequent first."""
    statuses = [outcome.status for outcome in outcomes.values()]
    lines = [", ".join(f"{statuses.count(status)} {status}" for status in ("passed", "failed", "skipped"))]
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for package, outcome in sorted(outcomes.items()):
        if outcome.cause:
            groups[outcome.status, outcome.cause].append(str(package))
    for (status, cause), names in sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1]))):
        lines += [f"{len(names):4} {status}: {cause}", f"     {' '.join(names)}"]
    return "\n".join(lines)


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("packages", nargs="*", type=parse_package, metavar="NAME[@VERSION]")
    add("--lock-file", action="append", default=[], type=Path, metavar="FILE", help="add its registry packages")
    add("--sample", type=int, metavar="N", help="take N of the packages at random")
    add("--seed", type=int, default=0, help="the seed of --sample")
    add("--test", action="store_true", help="also build and run unit and integration tests")
    add("--max-size", type=float, default=float("inf"), metavar="KB", help="skip packages with more source in src/")
    add("-j", "--jobs", type=int, metavar="N", help="parallel jobs of each build (default: one for each core)")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="for each command (default: 600)")
    add("--cpu-limit", type=float, default=float("inf"), metavar="SECONDS", help="start no package after this total")
    add("--log-directory", type=Path, metavar="DIR", help="write the output of each failure there")
    add("--rbuild", default="rbuild", metavar="PATH", help="the executable to test (default: the one in PATH)")
    options = parser.parse_args()
    executable = shutil.which(options.rbuild)
    if executable is None:
        parser.error(f"cannot find the executable {options.rbuild}")
    options.rbuild = os.path.abspath(executable)
    for path in options.lock_file:
        try:
            options.packages += read_lock_file(path)
        except (OSError, tomllib.TOMLDecodeError, KeyError, TypeError) as error:
            parser.error(f"cannot read the lock file {path}: {error}")
    if not options.packages:
        parser.error("no package is given")
    return options


def main() -> int:
    options = parse_options()
    packages = sorted(set(options.packages))
    if options.sample is not None:
        random.Random(options.seed).shuffle(packages)
        del packages[options.sample :]
    outcomes: dict[Package, Outcome] = {}
    # An interrupted run still reports the packages that it finished.
    with tempfile.TemporaryDirectory(prefix="crater-cache-") as cache_directory, suppress(KeyboardInterrupt):
        os.environ.setdefault("RBUILD_CACHE_DIR", cache_directory)
        for package in packages:
            if get_child_cpu_seconds() > options.cpu_limit:
                outcomes[package] = Outcome("skipped", "--cpu-limit was reached")
                continue
            outcome = outcomes[package] = evaluate_package(package, options)
            print(f"{package} {outcome.status} {outcome.cause}".rstrip(), file=sys.stderr)
            if outcome.log and options.log_directory:
                options.log_directory.mkdir(parents=True, exist_ok=True)
                (options.log_directory / f"{package}.log").write_text(outcome.log)
    print(format_report(outcomes))
    print(f"{get_child_cpu_seconds():.0f} s of CPU time", file=sys.stderr)
    return int(any(outcome.status == "failed" for outcome in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
