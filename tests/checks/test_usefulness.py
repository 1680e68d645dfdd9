"""Exhaustiveness checking of random patterns must agree with an enumeration of all values."""

import itertools
import random

import pytest

from rbuild.compiler.checks.patterns.deconstruct import (
    CTOR_OR,
    CTOR_RANGE,
    CTOR_SLICE,
    CTOR_VARIANT,
    CTOR_WILDCARD,
    WILDCARD_PATTERN,
    DeconstructedPat,
)
from rbuild.compiler.checks.patterns.usefulness import UsefulnessChecker
from rbuild.compiler.model.crate import Crate, CrateSpec
from rbuild.compiler.model.defs import MODULE, Def
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.ty.kinds import BOOL, INT, SLICE, TY_BOOL, TY_U8, mk_slice, mk_tuple

SCOPE = Def(Crate(CrateSpec("scope", "scope", "", ""), 0), None, MODULE, "scope", "", "scope")
BYTES = [0, 1, 2, 3, 254, 255]
TY = mk_tuple((TY_BOOL, TY_U8, mk_slice(TY_BOOL)))
SLICES = [values for length in range(6) for values in itertools.product([0, 1], repeat=length)]
VALUES = list(itertools.product([0, 1], BYTES, SLICES))


def generate_pattern(rng, ty):
    chance = rng.random()
    if chance < 0.35 and ty is not TY:
        return WILDCARD_PATTERN
    if chance > 0.9:
        return DeconstructedPat(CTOR_OR, [generate_pattern(rng, ty), generate_pattern(rng, ty)])
    if ty.kind in (BOOL, INT):
        return DeconstructedPat(
            CTOR_RANGE, [], *sorted(rng.choices([0, 1] if ty.kind == BOOL else [0, 1, 2, 255], k=2))
        )
    if ty.kind == SLICE:
        elements = [generate_pattern(rng, TY_BOOL) for _ in range(rng.randrange(3))]
        return DeconstructedPat(CTOR_SLICE, elements, rng.randint(-1, len(elements)))
    return DeconstructedPat(CTOR_VARIANT, [generate_pattern(rng, field) for field in ty.args])


def matches_pattern(pattern, value):
    if pattern.kind == CTOR_WILDCARD:
        return True
    if pattern.kind == CTOR_OR:
        return any(matches_pattern(alternative, value) for alternative in pattern.fields)
    if pattern.kind == CTOR_RANGE:
        return pattern.low <= value <= pattern.high
    rest_index = len(value) - len(pattern.fields)
    if pattern.kind == CTOR_SLICE and pattern.low >= 0 and rest_index >= 0:
        value = value[: pattern.low] + value[pattern.low + rest_index :]
    return len(value) == len(pattern.fields) and all(map(matches_pattern, pattern.fields, value))


@pytest.mark.parametrize("seed", range(3))
def test_coverage_agrees_with_enumeration(seed):
    rng = random.Random(seed)
    for _ in range(40):
        patterns = [generate_pattern(rng, TY) for _ in range(rng.randrange(1, 12))]
        matched_values = {
            next((arm for arm, pattern in enumerate(patterns) if matches_pattern(pattern, value)), None)
            for value in VALUES
        }
        coverage = UsefulnessChecker(MONO_ENV, SCOPE, [False] * len(patterns))
        assert bool(coverage.compute_witnesses(patterns, TY, True)) == (None in matched_values)
        assert coverage.is_arm_useful == [arm in matched_values for arm in range(len(patterns))]
