"""Generated programs must behave as they do under rustc, and must call and be called by what gcc compiles."""

import itertools
import os
import re

import pytest
from codegen.c_signatures import SignatureSources
from codegen.random_programs import generate_program

SEEDS = range(int(os.environ.get("RBUILD_TEST_SEEDS", "1")))
COMPILE = "rbuild compile --backend native --edition 2021 main.rs -C debug-assertions -o native"


def alternate_emitters(source, parity):
    """Give every second function of `source` a link section, which keeps it from LLVM."""
    counter = itertools.count(parity)
    return re.sub(
        r'(?m)^(?=(extern "C-unwind" )?fn )', lambda _: '#[link_section = ".text.other"] ' * (next(counter) % 2), source
    )


@pytest.mark.rustc
@pytest.mark.parametrize(
    ("opt_level", "is_mixed"), [(0, False), (3, False), (3, True)], ids=["assembly", "llvm", "mixed"]
)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_rustc(workspace, seed, opt_level, is_mixed):
    source = generate_program(seed)
    (workspace / "main.rs").write_text(alternate_emitters(source, seed) if is_mixed else source)
    workspace.run("rustc --edition 2021 main.rs -o reference")
    workspace.run(f"{COMPILE} -C opt-level={opt_level}")
    assert workspace.run("./native").stdout == workspace.run("./reference").stdout


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("seed", SEEDS)
def test_c_signatures_agree_with_gcc(workspace, seed, opt_level):
    sources = SignatureSources(seed, 20)
    (workspace / "other.c").write_text("\n".join(sources.c))
    (workspace / "main.rs").write_text("\n".join(sources.rust))
    workspace.run("gcc -O1 -c other.c")
    workspace.run(f"{COMPILE} -C opt-level={opt_level} -C link-arg=other.o")
    assert workspace.run("./native").stdout.split() == ["true"] * len(sources.main)
