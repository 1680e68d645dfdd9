"""After any sequence of edits, an incremental build must equal a clean build.

RBUILD_EDIT_STEPS sets the number of edits. RBUILD_EDIT_CRATES is a colon-separated list of other crates to edit.
"""

import json
import os
import random
import re
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from incremental.mutation_points import CODE_GENERATORS, LANGUAGE, MutableProgram
from incremental.source_edits import edit_source

TEST_DIRECTORY = Path(__file__).parent
STEP_COUNT = int(os.environ.get("RBUILD_EDIT_STEPS", "15"))
FIRST_SEED = int(os.environ.get("RBUILD_EDIT_SEED", "1"))
OTHER_COMMANDS = ["check", "build", "test --no-run", "build --all-targets"]
RUN_ENV = {"RUST_TEST_THREADS": "1", "RUST_TEST_NOCAPTURE": "1", "RUST_BACKTRACE": "0"}
ROOT = TEST_DIRECTORY.parents[1]
CRATES = os.environ.get("RBUILD_EDIT_CRATES", str(ROOT)).split(":")


class Comparison:
    """Builds one workspace incrementally, and compares each step with a build in a new directory, process and cache."""

    def __init__(self, workspace, command, rng, earlier_commands=()):
        self.workspace, self.rng = workspace, rng
        self.earlier_commands = earlier_commands  # run before most incremental builds
        self.command = f"{command} -q --message-format json"
        self.is_native = workspace.env.setdefault("RBUILD_BACKEND", "native") == "native"
        self.counts = Counter()
        self.files = {}
        cache = {"RBUILD_CACHE_DIR": str(workspace.path.with_name("clean-cache"))}
        builder = shlex.join([sys.executable, "-P", str(TEST_DIRECTORY / "clean_builder.py")])
        self.builder = workspace.start(builder, cache, stderr=None)

    def compare_builds(self, files):
        """Build `files` incrementally and from scratch, compare the results, and return whether they compile."""
        if self.is_native and not self.files:
            self.build_clean(files, is_warm_up=True)
        for name in self.files.keys() - files.keys():
            (self.workspace / name).unlink()
        write_files(self.workspace, dict(files.items() - self.files.items()))
        self.files = dict(files)
        if self.rng.random() < 0.1:
            self.workspace.run("rbuild server stop")
            self.counts["restarts"] += 1
        if self.rng.random() < 0.2 and (self.workspace / "target").exists():
            shutil.rmtree(self.workspace / "target")  # leaves no executable to patch
        for command in [self.rng.choice(OTHER_COMMANDS)] if self.rng.random() < 0.2 else self.earlier_commands:
            other = self.workspace.start(f"rbuild {command} -q")
            errors = other.communicate(timeout=300)[1]
            assert other.returncode in (0, 1), errors
        build = self.workspace.start(f"rbuild {self.command} -j {self.rng.choice([1, 2, 3])}")
        messages, errors = build.communicate(timeout=300)
        assert build.returncode in (0, 1), errors
        *edited, programs = collect_results(self.workspace, build.returncode, messages)
        *clean, clean_programs = self.build_clean(files)
        assert edited == clean, self.counts
        for program, clean_program in zip(programs, clean_programs, strict=True):
            if self.is_native and b".text.patches" not in program:
                if program != clean_program:
                    write_files(self.workspace, {"edited.elf": program, "clean.elf": clean_program})
                    pytest.fail(f"the executables in {self.workspace.path} differ after {self.counts}")
                self.counts["identical executables"] += 1
        self.counts["rejected" if build.returncode else "built"] += 1
        return build.returncode == 0

    def build_clean(self, files, is_warm_up=False):
        """Build `files` from scratch. A warm-up build preloads the project-independent library code, to save time."""
        # The executable contains OUT_DIR, so both directory names must have the same length.
        clean = self.workspace.create_sibling("copy")
        write_files(clean, files)
        env = clean.env | {"RBUILD_NO_SERVER": "1"} | ({"RUSTFLAGS": "--cfg another"} if is_warm_up else {})
        print(json.dumps([str(clean.path), self.command.split(), env, is_warm_up]), file=self.builder.stdin, flush=True)
        observed = collect_results(clean, int(self.builder.stdout.readline()), (clean / "messages").read_text())
        shutil.rmtree(clean.path)
        return observed

    def finish(self):
        self.builder.communicate()
        print(dict(self.counts))
        assert self.counts["built"] and (self.counts["identical executables"] or not self.is_native)


def write_files(workspace, files):
    for name, data in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(data)


def collect_results(workspace, status, output):
    messages = [json.loads(line) for line in output.splitlines()]
    directory = str(workspace.path)
    diagnostics = [
        message["message"]["rendered"].replace(directory, "") for message in messages if "message" in message
    ]
    programs = sorted(message["executable"] for message in messages if message.get("executable"))
    contents = [Path(path).read_bytes().replace(directory.encode(), b"." * len(directory)) for path in programs]
    return status, diagnostics, [run_program(workspace, path) for path in programs], contents


def run_program(workspace, program):
    """Run `program` with resource limits, since an edit may cause an infinite loop or unbounded allocation."""
    limits = "timeout 20 prlimit --cpu=2 --as=2000000000"
    process = workspace.start(f"{limits} {shlex.quote(program)}", RUN_ENV)
    output = process.communicate()[0]
    return process.returncode, re.sub(r"finished in \S+|' \(\d+\)", "", output) if process.returncode >= 0 else ""


@pytest.mark.parametrize("seed", [FIRST_SEED, FIRST_SEED + 1])
def test_mutated_program(workspace, seed):
    compare_mutations(workspace, LANGUAGE, random.Random(seed))


@pytest.mark.rustc
def test_mutated_program_with_rustc_backend(workspace):
    workspace.env["RBUILD_BACKEND"] = "rustc"
    compare_mutations(workspace, LANGUAGE, random.Random(FIRST_SEED))


def test_mutated_macros_and_build_script(workspace):
    compare_mutations(workspace, CODE_GENERATORS, random.Random(FIRST_SEED))


def test_unit_tests_that_reuse_a_build(workspace):
    compare_mutations(
        workspace, LANGUAGE, random.Random(FIRST_SEED + 2), "test --no-run --workspace --tests", ["build"]
    )


def compare_mutations(workspace, program, rng, command="build", earlier_commands=()):
    comparison = Comparison(workspace, command, rng, earlier_commands)
    mutable_program = MutableProgram(program)
    for _ in range(STEP_COUNT):
        files = mutable_program.render_sources()
        workspace.env["BUILD_VARIABLE"] = files.pop("BUILD_VARIABLE")
        comparison.compare_builds({name: text.encode() for name, text in files.items()})
        mutable_program.mutate(rng)
    comparison.finish()


@pytest.mark.parametrize("crate", [Path(crate) for crate in CRATES], ids=lambda crate: crate.name)
def test_random_edits_of_real_crate(workspace, crate):
    rng = random.Random(FIRST_SEED)
    comparison = Comparison(workspace, "test --no-run --workspace --tests", rng)
    paths = [ROOT / "build.toml", *ROOT.glob("examples/**/*")] if crate == ROOT else crate.rglob("*")
    paths = sorted(path.relative_to(crate) for path in paths if path.is_file())
    valid = [{str(path): (crate / path).read_bytes() for path in paths if "target" not in path.parts}]
    sources = [name for name in valid[0] if name.endswith(".rs") and "src/" in name]
    files = valid[0]
    for _ in range(STEP_COUNT):
        if comparison.compare_builds(files):
            valid = [valid[0], *valid[1:][-5:], files]
        if rng.random() < (0.2 if files is valid[-1] else 0.9):
            files = rng.choice([valid[-1], rng.choice(valid)])
        name = rng.choices(sources, [len(files[name]) for name in sources])[0]
        files = files | {name: edit_source(files[name].decode(), rng).encode()}
    comparison.finish()
