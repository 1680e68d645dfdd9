"""`target-cpu` and `target-feature` must enable the `cfg(target_feature)` values that they do under rustc."""

import random
import re
import subprocess

import pytest

from rbuild.engine.flags import parse_flags
from rbuild.project.target_features import CPU_FEATURES, HOST_FEATURES, find_target_features

TRIPLE = "x86_64-unknown-linux-gnu"


def generate_flags(rng):
    names = [name for name in HOST_FEATURES if name not in ("ermsb", "fxsr", "sse", "sse2")]
    switches = [f"-Ctarget-feature={rng.choice('++-')}{name}" for name in rng.sample(names, 4)]
    return (f"-Ctarget-cpu={rng.choice(list(CPU_FEATURES))}", *switches)


@pytest.mark.rustc
def test_features_match_rustc():
    rng = random.Random(1)
    for flags in [*((f"-Ctarget-cpu={cpu}",) for cpu in CPU_FEATURES), *(generate_flags(rng) for _ in range(25))]:
        output = subprocess.run(["rustc", "--print=cfg", *flags], capture_output=True, text=True, check=True).stdout
        expected = set(re.findall(r'target_feature="(.*)"', output))
        assert {value for name, value in parse_flags(flags).cfg if name == "target_feature"} == expected, flags
        assert find_target_features(TRIPLE, flags) == expected - {"fxsr", "sse", "sse2"}
        assert parse_flags(flags).requirements == []


@pytest.mark.parametrize(
    ("flag", "is_essential"),
    [("-Ctarget-cpu=bdver1", False), ("-Ctarget-feature=-sse2", False), ("-Ctarget-feature=+crt-static", True)],
)
def test_unsupported_settings_require_rustc(flag, is_essential):
    assert [requirement.is_essential for requirement in parse_flags((flag,)).requirements] == [is_essential]
