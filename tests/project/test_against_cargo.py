"""Compares units, flags and lock files with cargo's on generated workspaces. RBUILD_TEST_SEEDS sets how many."""

import os
import random
import shutil
import subprocess

import pytest
from project.random_workspaces import MEMBERS, generate_workspace, mutate_workspace

from rbuild.engine.flags import parse_flags
from rbuild.engine.observer import BuildObserver
from rbuild.engine.session import ProjectSession
from rbuild.project.selection import Selection
from rbuild.project.units import Unit
from rbuild.store.local import Store

pytestmark = pytest.mark.rustc
SEEDS = range(int(os.environ.get("RBUILD_TEST_SEEDS", 6)))

# Records each compilation and writes empty outputs, so that no code is compiled.
WRAPPER = r"""#!/bin/sh
case "$*" in *--out-dir*) ;; *) exec "$@" ;; esac
shift
printf '%s\n' "$PWD" "$CARGO_MANIFEST_DIR" "$CARGO_PKG_README" "$@" > "$(mktemp -p "$RECORD_DIRECTORY")"
for argument; do
    case $previous in --crate-name) name=$argument ;; --out-dir) directory=$argument ;; esac
    case $argument in extra-filename=*) suffix=${argument#*=} ;; esac
    previous=$argument
done
cd "$directory"
touch "$name$suffix.d" "lib$name$suffix.rlib" "lib$name$suffix.rmeta" "lib$name$suffix.so"
cp /bin/true "$name$suffix"
"""


class FetchCounter(BuildObserver):
    fetch_count = 0

    def report_status(self, verb, text):
        self.fetch_count += verb == "Fetching"


def load_planner(root, env, observer=None, **options):
    session = ProjectSession(Store(str(root / "cache")))
    return session.load_plan(Selection(str(root / "app"), **options), env, observer or BuildObserver()).planner


def describe_compilation(directory, package_directory, readme, flags, extern_names):
    """Return what decides the result, with rustc's defaults filled in."""
    codegen = flags.codegen
    identity = (
        os.path.relpath(os.path.join(directory, flags.inputs[0]), package_directory),
        package_directory,
        directory,
        readme,
        (flags.crate_name, flags.get_last("--edition"), flags.test, flags.is_proc_macro and not flags.test),
        tuple(sorted(flags.get_all("--cfg"))),
        tuple(sorted(set(extern_names) - {"proc_macro"})),
        flags.get_last("--cap-lints") or tuple(flags.lints),
    )
    if flags.is_proc_macro and not flags.test and flags.crate_name in MEMBERS:
        return identity  # cargo compiles a selected macro crate again without `build-override`; rbuild does not
    return (
        *identity,
        (
            codegen.get("opt-level", "0"),
            flags.debug_assertions,
            flags.is_enabled("overflow-checks", flags.debug_assertions),
        ),
        (codegen.get("panic", "unwind"), codegen.get("codegen-units"), flags.is_enabled("rpath", False)),
        (codegen.get("debuginfo", "0"), codegen.get("strip", "none")),
    )


def record_cargo(root, env, arguments):
    (root / "wrapper").write_text(WRAPPER)
    (root / "wrapper").chmod(0o755)
    (records := root / "records").mkdir()
    env = env | {"RUSTC_WRAPPER": str(root / "wrapper"), "RECORD_DIRECTORY": str(records)}
    subprocess.run(["cargo", *arguments, "--quiet"], cwd=root / "app", env=env, check=True)
    for path in records.iterdir():
        directory, package_directory, readme, *arguments = path.read_text().splitlines()
        flags = parse_flags(tuple(arguments))
        extern_names = [extern.partition("=")[0] for extern in flags.get_all("--extern")]
        yield describe_compilation(directory, package_directory, readme, flags, extern_names)


def describe_units(planner):
    for unit in planner.plan.nodes:
        if isinstance(unit, Unit):
            crate = planner.get_compilation(unit, (), None)
            flags = parse_flags((unit.target.path, *crate.flags.crate_args))
            readme = crate.variables["CARGO_PKG_README"]
            yield describe_compilation(
                crate.working_directory, unit.package.directory, readme, flags, dict(unit.externs)
            )


@pytest.fixture
def cargo_env(user_env):
    """With the toolchain's own programs first, since rustup's proxies are slow to start."""
    sysroot = subprocess.run(["rustc", "--print=sysroot"], capture_output=True, text=True, check=True).stdout.strip()
    return user_env | {"PATH": f"{sysroot}/bin:{user_env['PATH']}"}


@pytest.mark.parametrize("seed", SEEDS)
def test_units_and_flags_match_cargo(tmp_path, cargo_env, seed):
    rng = random.Random(seed)
    env = cargo_env | generate_workspace(rng, tmp_path)
    options = {
        "command": rng.choice(["build", "check", "test"]),
        "profile": rng.choice(["", "", "release", "custom"]),
        "workspace": rng.random() < 0.5,
        "all_features": rng.random() < 0.2,
        "no_default_features": rng.random() < 0.2,
        "triple": rng.choice(["", "", "x86_64-unknown-linux-gnu"]),
        "config": rng.choice([(), ("profile.dev.opt-level=1",)]),
    }
    arguments = [options["command"], *["--no-run"] * (options["command"] == "test")]
    for name in ("workspace", "all_features", "no_default_features"):
        arguments += [f"--{name.replace('_', '-')}"] * options[name]
    values = [
        ("profile", options["profile"]),
        ("target", options["triple"]),
        *(("config", v) for v in options["config"]),
    ]
    arguments += [f"--{name}={value}" for name, value in values if value]
    expected = set(record_cargo(tmp_path, env, arguments))
    observer = FetchCounter()
    actual = set(describe_units(load_planner(tmp_path, env, observer, locked=True, **options)))
    differences = [f"{unit} only in {'rbuild' if unit in actual else 'cargo'}" for unit in actual ^ expected]
    assert not differences, "\n".join([str(arguments), *sorted(differences)]).replace(str(tmp_path), "")
    assert actual and observer.fetch_count == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_lock_file_after_edits_matches_cargo(tmp_path, cargo_env, seed):
    rng = random.Random(seed)
    env = cargo_env | generate_workspace(rng, tmp_path)
    lock_path = tmp_path / "app/Cargo.lock"

    def run_cargo_fetch():
        return subprocess.run(["cargo", "fetch", "--quiet"], cwd=tmp_path / "app", env=env).returncode == 0

    assert run_cargo_fetch()
    for _ in range(3):
        mutate_workspace(rng, tmp_path)
        previous = lock_path.read_text()
        if not run_cargo_fetch():
            break  # the edit made the requirements unsatisfiable
        expected = lock_path.read_text()
        lock_path.write_text(previous)
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        planner = load_planner(tmp_path, env, workspace=True, all_features=True, command="test")
        if any(node.package.source for node in planner.plan.nodes):
            assert lock_path.read_text() == expected
        lock_path.write_text(expected)
