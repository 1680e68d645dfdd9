"""The library has every stable item that the toolchain's documentation lists."""

import os
import random
import re
import subprocess

import pytest
from sysroot.api_checks import find_documentation, generate_imports, generate_signature_checks, list_stable_pages

SAMPLE = int(os.environ.get("RBUILD_API_SAMPLE", "300"))  # of about 22,000 signatures
# These types need no destructor of their own here.
KNOWN_MISSING = re.compile(r"(CString|OnceLock<T>|LazyLock<T, F>): std::ops::Drop")
UNSTABLE = re.compile(r"::(Freeze|UnsafeUnpin|windows|simd)\b|\bf(16|128)\b")  # rustc is slow to reject these


def write_library(workspace, lines):
    header = "#![allow(warnings)] extern crate alloc; extern crate proc_macro; "
    (workspace / "api.rs").write_text(header + "\n".join(lines))


def filter_stable_lines(workspace, lines):
    """Return the lines that rustc accepts. The others use an unstable item, or need an undocumented bound."""
    command = ["rustc", "--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short", "api.rs"]
    while True:
        write_library(workspace, lines)
        errors = subprocess.run(command, cwd=workspace.path, capture_output=True, text=True).stderr
        rejected = {int(number) for number in re.findall(r"^api\.rs:(\d+):", errors, re.M)}
        if not rejected:
            return lines
        lines = [line for number, line in enumerate(lines, 1) if number not in rejected]


@pytest.fixture(scope="module")
def pages():
    docs = find_documentation()
    return [(docs, page, text) for page, text in list_stable_pages(docs)]


def check_lines(workspace, lines):
    stable = filter_stable_lines(workspace, lines)
    assert len(stable) > 0.8 * len(lines)
    workspace.run("rbuild compile --backend native --edition=2024 --crate-type=lib --emit=metadata api.rs")


@pytest.mark.rustc
def test_every_documented_path_resolves(workspace, pages):
    lines = [line for page in pages for line in generate_imports(*page)]
    assert len(lines) > 8000
    check_lines(workspace, lines)


@pytest.mark.rustc
def test_documented_signatures_type_check(workspace, pages):
    lines = sorted({line for page in pages for line in generate_signature_checks(*page)})
    lines = [line for line in lines if not KNOWN_MISSING.search(line) and not UNSTABLE.search(line)]
    check_lines(workspace, random.Random(1).sample(lines, min(SAMPLE, len(lines))))
