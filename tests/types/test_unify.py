"""Properties of unification on random types."""

import random

from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import INT_VAR, TY_BOOL, TY_U8, mk_ref, mk_slice, mk_tuple, new_infer_var
from rbuild.compiler.types.ty.unify import can_unify, rollback_to, take_snapshot, unify


def generate_type(rng, variables, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice([TY_U8, TY_BOOL, *variables])
    first, second = generate_type(rng, variables, depth - 1), generate_type(rng, variables, depth - 1)
    return rng.choice([mk_ref(first), mk_slice(first), mk_tuple((first, second))])


def to_tree(ty):
    ty = resolve_vars(ty)
    return (ty.kind, ty.value, [to_tree(arg) for arg in ty.args]) if ty.args else ty


def test_unification_symmetry_and_rollback():
    rng = random.Random(1)
    outcomes = set()
    for _ in range(2000):
        variables = [new_infer_var(), new_infer_var(), new_infer_var(), new_infer_var(INT_VAR)]
        left, right = generate_type(rng, variables, 3), generate_type(rng, variables, 3)
        snapshot = take_snapshot()
        unifies_reversed = can_unify(right, left)
        unifies = unify(left, right)
        outcomes.add(unifies)
        assert unifies == unifies_reversed
        if unifies:
            assert to_tree(left) == to_tree(right)
            rollback_to(snapshot)
        assert [variable.binding for variable in variables] == [None] * 4
    assert outcomes == {False, True}


def test_occurs_check():
    variable = new_infer_var()
    assert not unify(variable, mk_slice(variable))
