"""Shared fixtures: workspaces for the rbuild command, and in-memory crates for the front end."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from in_memory_crate import InMemoryCrate

import rbuild
from rbuild.engine.cache.files import FileCache
from rbuild.engine.native.metadata import load_sysroot
from rbuild.store.local import Store

HAS_RUSTC = shutil.which("rustc") is not None and shutil.which("cargo") is not None


def pytest_addoption(parser):
    parser.addoption("--bless", action="store_true", help="rewrite the expected output of the fixtures that run")


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and would pass that on to the clients that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "rustc: needs a Rust toolchain")
    config.addinivalue_line("markers", "oracle: verifies a fixture's expectations with rustc or cargo")


def pytest_runtest_setup(item):
    if item.get_closest_marker("rustc") and not HAS_RUSTC:
        pytest.skip("no Rust toolchain is installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped_in_ci((yield))


def fail_if_skipped_in_ci(report):
    """CI installs every tool that the tests need, so a skip there hides a test."""
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a test was skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Fail a run of the whole suite if a file defines tests and none of them was collected."""
    if config.args_source != pytest.Config.ArgsSource.TESTPATHS:
        return
    test_files = {path for path in Path(__file__).parent.rglob("*.py") if "\ndef test_" in path.read_text()}
    if uncollected := test_files - {item.path for item in items}:
        raise pytest.UsageError(f"no test was collected from {', '.join(sorted(map(str, uncollected)))}")


class Workspace:
    """A directory in which a test writes files and runs commands."""

    def __init__(self, path, env):
        self.path = path
        self.env = dict(env)
        path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.path / name

    def create_sibling(self, name):
        return Workspace(self.path.with_name(name), self.env)

    def write(self, files):
        """Write `files`, each after a line `//- NAME`. `#package NAME` expands to a `[package]` table."""
        for name, text in re.findall(r"(?ms)^//- (.+?)\n(.*?)(?=^//- |\Z)", textwrap.dedent(files) + "\n"):
            text = re.sub(r"#package (\S+)", r'[package]\nname = "\1"\nversion = "0.1.0"\nedition = "2021"', text)
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_text(text.rstrip("\n") + "\n")
        return self

    def start(self, command, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE} | options
        return subprocess.Popen(shlex.split(command), cwd=self.path, env=self.env | (env or {}), text=True, **options)

    def run(self, command, status=0, env=None, stdin=""):
        process = self.start(command, env)
        stdout, stderr = process.communicate(stdin, timeout=300)
        assert process.returncode == status, f"{command}\n{stdout}{stderr}"
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(command, status, stdout, stderr)

    def build(self, options="", env=None):
        """Run a build that must succeed, and return its JSON summary."""
        return json.loads(self.run(f"rbuild build --message-format json {options}", env=env).stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def user_env(tmp_path_factory):
    """An environment with the rbuild under test in PATH, and a private cache and server."""
    directory = tmp_path_factory.mktemp("user")
    for name, subcommand in (("rbuild", ""), ("rbuild-rustc", "compile")):
        (directory / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m rbuild {subcommand} "$@"\n')
        (directory / name).chmod(0o755)
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("RBUILD_", "MAKE", "CARGO_T", "PYTHON"))
    }
    env |= {
        "PATH": f"{directory}:{env['PATH']}",
        "PYTHONPATH": str(Path(rbuild.__file__).parents[1]),
        "RBUILD_VERIFY_IR": "1",
        "RBUILD_CACHE_DIR": str(directory / "cache"),
    }
    yield env
    subprocess.run(["rbuild", "server", "stop"], env=env, check=True)


@pytest.fixture
def workspace(tmp_path, user_env):
    return Workspace(tmp_path / "work", user_env)


@pytest.fixture(params=["native", pytest.param("rustc", marks=pytest.mark.rustc)])
def project(request, workspace):
    """A workspace parametrized by back end."""
    workspace.env["RBUILD_BACKEND"] = request.param
    return workspace


@pytest.fixture(scope="session")
def make_crate(tmp_path_factory):
    """The constructor of `InMemoryCrate`, with the sysroot loaded."""
    load_sysroot(Store(str(tmp_path_factory.mktemp("metadata"))), FileCache())
    return InMemoryCrate
