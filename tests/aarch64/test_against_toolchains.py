"""Generated aarch64 programs must behave as they do under the host's rustc, and must call and be called by gcc's code."""

import os

import pytest
from aarch64.emulation import COMPILE, GCC, QEMU
from codegen.c_signatures import SignatureSources
from codegen.random_programs import generate_program

SEEDS = range(int(os.environ.get("RBUILD_TEST_SEEDS", "1")))


def get_opt_level(seed):
    return seed % 2 * 3


@pytest.mark.rustc
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_rustc(workspace, seed):
    (workspace / "main.rs").write_text(generate_program(seed))
    workspace.run("rustc --edition 2021 main.rs -o reference")
    workspace.run(f"{COMPILE} -C debug-assertions -C opt-level={get_opt_level(seed)}")
    assert workspace.run(f"{QEMU} native").stdout == workspace.run("./reference").stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_c_signatures_agree_with_gcc(workspace, seed):
    sources = SignatureSources(seed, 24, "aarch64")
    (workspace / "other.c").write_text("\n".join(sources.c))
    (workspace / "main.rs").write_text("\n".join(sources.rust))
    workspace.run(f"{GCC} -c other.c")
    workspace.run(f"{COMPILE} -C opt-level={get_opt_level(seed + 1)} -C link-arg=other.o")
    assert workspace.run(f"{QEMU} native").stdout.split() == ["true"] * len(sources.main)
