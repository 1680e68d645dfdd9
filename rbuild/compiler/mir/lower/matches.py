"""Match lowering: the tests of the arms become a backtracking automaton whose size is linear in the patterns.

The first test of the first candidate is applied to all leading candidates that test the same place. On failure,
matching continues with the candidates after those.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import BIND_VALUE
from rbuild.compiler.mir.ir import (
    BINARY,
    BORROW,
    BORROW_FAKE,
    BORROW_SHARED,
    C_BORROW,
    C_BYTES,
    EQ,
    FALSE_EDGE,
    GE,
    IF,
    LE,
    LOCAL_DEFERRED,
    LOCAL_GUARD_REF,
    LT,
    MENTION,
    MENTION_MATCH,
    MENTION_PLACE,
    MENTION_READ,
    NO_INTS,
    SWITCH,
    SWITCH_VARIANT,
    Const,
    Operand,
    Place,
    make_compound_const,
    make_scalar_const,
)
from rbuild.compiler.mir.lower.builder import (
    Builder,
    JumpTarget,
    ScheduledDrop,
)
from rbuild.compiler.mir.lower.constants import count_adjustments
from rbuild.compiler.mir.lower.patterns import (
    TEST_EQUALS,
    TEST_LENGTH,
    TEST_MIN_LENGTH,
    TEST_OR,
    TEST_RANGE,
    TEST_VARIANT,
    FlatPattern,
    PatternBinding,
    PatternTest,
    declare_bindings,
    emit_bindings,
    flatten_pattern,
)
from rbuild.compiler.mir.lower.place_exprs import emit_length, is_adjusted_place, lower_place
from rbuild.compiler.mir.lower.scopes import (
    continue_if,
    emit_call,
    emit_goto,
    emit_statement,
    lower_into_with_temp_scope,
    new_block,
    new_temp,
    pop_temp_scope,
    push_temp_scope,
    schedule_drop_in_current_scope,
    switch_to_block,
    terminate_block,
    truncate_scheduled_drops,
)
from rbuild.compiler.mir.lower.temporary_extension import collect_bindings
from rbuild.compiler.mir.places import is_same_place
from rbuild.compiler.mir.type_queries import count_variants, make_lang_method
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import BOOL, FLOAT, FN_PTR, PTR, REF, TY_BOOL, TY_USIZE, get_pointee, mk_ref


@final
class _MatchLeaf:
    """One alternative by which an arm can match."""

    def __init__(self, block: int, bindings: list[PatternBinding], guard_failure_block: int) -> None:
        self.block: Final = block
        self.bindings: Final = bindings
        self.guard_failure_block: Final = guard_failure_block  # the next candidate's block


@final
class _ArmState:
    def __init__(self, flat_pattern: FlatPattern, has_guard: bool) -> None:
        self.flat_pattern: Final = flat_pattern
        self.has_guard: Final = has_guard
        self.leaves: Final[list[_MatchLeaf]] = []


@final
class _MatchCandidate:
    def __init__(self, tests: list[PatternTest], bindings: list[PatternBinding], arm_state: _ArmState) -> None:
        self.tests: Final = tests
        self.bindings: Final = bindings
        self.arm_state: Final = arm_state


def _add_candidate(
    candidates: list[_MatchCandidate], tests: list[PatternTest], bindings: list[PatternBinding], arm_state: _ArmState
) -> None:
    """Append a candidate to `candidates`, with its or-patterns tested last. Once only those remain, they are expanded
    into candidates that can share a switch.
    """
    if arm_state.flat_pattern.has_alternatives and tests:
        tests = [test for test in tests if test.kind != TEST_OR] + [test for test in tests if test.kind == TEST_OR]
        alternatives = tests[0].alternatives
        if alternatives is not None and (
            len(tests) == 1 or arm_state.has_guard or arm_state.flat_pattern.binds_in_alternatives
        ):
            for flat_pattern in alternatives:
                _add_candidate(candidates, flat_pattern.tests + tests[1:], flat_pattern.bindings + bindings, arm_state)
            return
    candidates.append(_MatchCandidate(tests, bindings, arm_state))


def _find_matching_test(candidate: _MatchCandidate, selected_test: PatternTest) -> int:
    for position in range(len(candidate.tests)):
        test = candidate.tests[position]
        if test.kind == selected_test.kind and is_same_place(test.place, selected_test.place):
            return position
    return -1


def _collect_tested_places(tests: list[PatternTest], places: list[Place]) -> None:
    for test in tests:
        for flat_pattern in test.alternatives or []:
            _collect_tested_places(flat_pattern.tests, places)
        if test.kind != TEST_OR and not [place for place in places if is_same_place(place, test.place)]:
            places.append(test.place)
        _collect_tested_places(test.subtests, places)


def lower_match_into(builder: Builder, dest: Place, expr: ast.Match) -> None:
    patterns = [arm.pat for arm in expr.arms]
    scrutinee = lower_scrutinee(builder, expr.scrutinee, patterns, MENTION_PLACE if expr.arms else MENTION_MATCH)
    arm_states = [_ArmState(flatten_pattern(builder, arm.pat, scrutinee), arm.guard is not None) for arm in expr.arms]
    entry = builder.block
    _lower_match_tree(builder, arm_states, new_block(builder))
    for arm_state in arm_states if builder.for_borrowck else []:
        if (
            not arm_state.leaves and not arm_state.flat_pattern.binds_in_alternatives
        ):  # an arm that cannot match is still checked
            arm_state.leaves.append(_MatchLeaf(new_block(builder), arm_state.flat_pattern.bindings, new_block(builder)))
            entry.terminator = FALSE_EDGE
            entry.targets.append(arm_state.leaves[0].block)
    fake_borrowed_places: list[Place] = []
    if builder.for_borrowck and [arm_state for arm_state in arm_states if arm_state.has_guard]:
        for arm_state in arm_states:
            _collect_tested_places(arm_state.flat_pattern.tests, fake_borrowed_places)
    join_block = new_block(builder)
    for position in range(len(arm_states)):
        arm = expr.arms[position]
        outer_scope = push_temp_scope(builder)
        _enter_arm(builder, arm_states[position], arm.pat, arm.guard, fake_borrowed_places)
        lower_into_with_temp_scope(builder, dest, arm.body)
        pop_temp_scope(builder, outer_scope, arm.body.span)
        emit_goto(builder, join_block)
    switch_to_block(builder, join_block)


def lower_scrutinee(builder: Builder, expr: ast.Expr, patterns: list[ast.Pat], mention: int = MENTION_PLACE) -> Place:
    scrutinee = lower_place(builder, expr, _has_only_ref_bindings(builder, patterns))
    if builder.for_borrowck and is_adjusted_place(builder, expr, count_adjustments(builder, expr)):
        emit_statement(builder, MENTION, mention, None, [scrutinee], expr.span)
    return scrutinee


def _has_only_ref_bindings(builder: Builder, patterns: list[ast.Pat]) -> bool:
    """Return whether `patterns` have a `ref` binding and none that moves or mutates. A constant scrutinee is then
    promoted.
    """
    bindings = [binding for pat in patterns for binding in collect_bindings(pat)]
    types = builder.inference.local_types
    return any(pat_binding.by_ref for pat_binding in bindings) and all(
        builder.type_queries.is_copy(types[pat_binding.local]) for pat_binding in bindings
    )


def lower_refutable_match(builder: Builder, pat: ast.Pat, scrutinee: Place, otherwise_block: int) -> None:
    """Match `scrutinee` against `pat`, or go to `otherwise_block`. Continue with the variables bound in the
    innermost scope.
    """
    arm_state = _ArmState(flatten_pattern(builder, pat, scrutinee), False)
    _lower_match_tree(builder, [arm_state], otherwise_block)
    _enter_arm(builder, arm_state, pat, None, [])


def bind_pattern_unscheduled(builder: Builder, pat: ast.Pat, scrutinee: Place, otherwise_block: int) -> list[int]:
    """Bind the variables of `pat` without scheduling their drops, and return their locals. `otherwise_block` is -1
    for an irrefutable pattern.
    """
    flat_pattern = flatten_pattern(builder, pat, scrutinee)
    declared_locals = declare_bindings(builder, pat, [])
    if otherwise_block < 0 and not flat_pattern.binds_in_alternatives:
        emit_bindings(builder, flat_pattern.bindings)
    else:
        arm_state = _ArmState(flat_pattern, False)
        _lower_match_tree(builder, [arm_state], new_block(builder) if otherwise_block < 0 else otherwise_block)
        _bind_leaves(builder, arm_state)
    return declared_locals


def bind_irrefutable_pattern(builder: Builder, pat: ast.Pat, scrutinee: Place) -> None:
    for local in bind_pattern_unscheduled(builder, pat, scrutinee, -1):
        schedule_drop_in_current_scope(builder, local)


def _enter_arm(
    builder: Builder, arm_state: _ArmState, pat: ast.Pat, guard: ast.Expr | None, fake_borrowed_places: list[Place]
) -> None:
    declared_locals = declare_bindings(builder, pat, [])
    guard_drops: list[ScheduledDrop] = []
    if guard is None:
        _bind_leaves(builder, arm_state)
    else:
        if not arm_state.leaves:
            arm_state.leaves.append(_MatchLeaf(new_block(builder), arm_state.flat_pattern.bindings, new_block(builder)))
        body = new_block(builder)
        for leaf in arm_state.leaves:
            switch_to_block(builder, leaf.block)
            _lower_guard(builder, leaf, guard, fake_borrowed_places, guard_drops)
            emit_goto(builder, body)
        switch_to_block(builder, body)
    for local in declared_locals:
        schedule_drop_in_current_scope(builder, local)
    for entry in guard_drops:
        builder.body.locals[entry.local].flags |= LOCAL_DEFERRED
        schedule_drop_in_current_scope(builder, entry.local)


def _bind_leaves(builder: Builder, arm_state: _ArmState) -> None:
    if len(arm_state.leaves) == 1:
        switch_to_block(builder, arm_state.leaves[0].block)
        emit_bindings(builder, arm_state.leaves[0].bindings)
        return
    join_block = new_block(builder)
    for leaf in arm_state.leaves:
        switch_to_block(builder, leaf.block)
        emit_bindings(builder, leaf.bindings)
        emit_goto(builder, join_block)
    switch_to_block(builder, join_block)


def _lower_guard(
    builder: Builder,
    leaf: _MatchLeaf,
    guard: ast.Expr,
    fake_borrowed_places: list[Place],
    scheduled: list[ScheduledDrop],
) -> None:
    """Lower `guard`, which accesses each variable through a shared reference. Nothing is moved until it has
    succeeded.
    """
    span = guard.span
    for binding in leaf.bindings:
        place = Place(binding.place.local, binding.place.projection, binding.place.ty, False, binding.pat.span)
        ty = builder.inference.local_types[binding.pat.local]
        if binding.mode != BIND_VALUE:
            reference = new_temp(builder, ty, place.span)
            emit_statement(builder, BORROW, BORROW_SHARED, reference, [place], place.span)
            place = reference
        guard_ref = new_temp(builder, mk_ref(ty), place.span)
        builder.body.locals[guard_ref.local].flags |= LOCAL_GUARD_REF
        builder.source_info.guard_names[guard_ref.local] = binding.pat.name
        emit_statement(builder, BORROW, BORROW_SHARED, guard_ref, [place], place.span)
        builder.variables[binding.pat.local] = guard_ref.project_deref(ty)
    fake_borrows: list[Operand] = []
    for place in fake_borrowed_places:
        fake_borrow = new_temp(builder, mk_ref(place.ty), span)
        emit_statement(builder, BORROW, BORROW_FAKE, fake_borrow, [place], place.span)
        fake_borrows.append(fake_borrow)
    scope = len(builder.scope_starts) - 1
    failure_block = new_block(builder) if fake_borrows else leaf.guard_failure_block
    builder.dispatcher.lower_condition(builder, guard, JumpTarget(scope, failure_block))
    if fake_borrows:
        emit_statement(builder, MENTION, MENTION_READ, None, fake_borrows, span)
        builder.body.blocks[failure_block].statements.append(builder.block.statements[-1])
        builder.body.blocks[failure_block].set_goto(leaf.guard_failure_block)
    scheduled_locals = [entry.local for entry in scheduled]
    scheduled.extend(
        [
            entry
            for entry in builder.scheduled_drops[builder.scope_starts[scope] :]
            if entry.local not in scheduled_locals
        ]
    )
    truncate_scheduled_drops(builder, builder.scope_starts[scope])
    emit_bindings(builder, leaf.bindings)


def _lower_match_tree(builder: Builder, arm_states: list[_ArmState], otherwise_block: int) -> None:
    candidates: list[_MatchCandidate] = []
    for arm_state in arm_states:
        _add_candidate(candidates, arm_state.flat_pattern.tests, arm_state.flat_pattern.bindings, arm_state)
    start = new_block(builder)
    emit_goto(builder, start)
    _match_candidates(builder, candidates, start, otherwise_block)


def _match_candidates(builder: Builder, candidates: list[_MatchCandidate], block: int, otherwise_block: int) -> None:
    index = 0
    while index < len(candidates):
        first = candidates[index]
        switch_to_block(builder, block)
        if not first.tests:
            index += 1
            next_block = (
                otherwise_block if index == len(candidates) or not first.arm_state.has_guard else new_block(builder)
            )
            first.arm_state.leaves.append(_MatchLeaf(block, first.bindings, next_block))
            if not first.arm_state.has_guard:
                return
            block = next_block
            continue
        test = first.tests[0]
        groups: dict[int, list[_MatchCandidate]] = {}
        index = _partition_candidates(builder, candidates, index, test, groups)
        block = otherwise_block if index == len(candidates) else new_block(builder)
        values = list(groups)
        targets = [new_block(builder) for _ in values]
        _emit_test(builder, test, values, targets, block)
        for position in range(len(values)):
            _match_candidates(builder, groups[values[position]], targets[position], block)
    if not candidates:
        switch_to_block(builder, block)
        emit_goto(builder, otherwise_block)


def _partition_candidates(
    builder: Builder,
    candidates: list[_MatchCandidate],
    index: int,
    selected_test: PatternTest,
    groups: dict[int, list[_MatchCandidate]],
) -> int:
    """Add the candidates from `index` on to `groups`, by the outcome of `selected_test` that they need. Return the
    index of the first remaining one.
    """
    while index < len(candidates):
        candidate = candidates[index]
        position = _find_matching_test(candidate, selected_test)
        if position < 0:
            break
        tests = candidate.tests
        test = tests[position]
        if groups and test.kind > TEST_LENGTH and (test.kind != TEST_MIN_LENGTH or test.value != selected_test.value):
            break
        group = groups.get(test.value)
        if group is None:
            group = []
            groups[test.value] = group
        remaining_tests = test.subtests if len(tests) == 1 else tests[:position] + test.subtests + tests[position + 1 :]
        _add_candidate(group, remaining_tests, candidate.bindings, candidate.arm_state)
        index += 1
    return index


def _emit_test(
    builder: Builder, test: PatternTest, values: list[int], targets: list[int], otherwise_block: int
) -> None:
    kind, place, span = test.kind, test.place, test.span
    if kind == TEST_VARIANT:
        is_exhaustive = len(values) == count_variants(place.ty)
        terminate_block(
            builder,
            SWITCH_VARIANT,
            place,
            values,
            list(targets) if is_exhaustive else [*targets, otherwise_block],
            span,
        )
    elif kind <= TEST_LENGTH and place.ty.kind == BOOL:
        by_value = dict(zip(values, targets))
        terminate_block(
            builder, IF, place, NO_INTS, [by_value.get(1, otherwise_block), by_value.get(0, otherwise_block)], span
        )
    elif kind <= TEST_LENGTH:
        terminate_block(
            builder,
            SWITCH,
            emit_length(builder, place, span) if kind == TEST_LENGTH else place,
            values,
            [*targets, otherwise_block],
            span,
        )
    elif test.alternatives is not None:
        or_pattern = FlatPattern()
        or_pattern.has_alternatives = True
        or_pattern.tests.append(test)
        arm_state = _ArmState(or_pattern, False)
        _lower_match_tree(builder, [arm_state], otherwise_block)
        _bind_leaves(builder, arm_state)
        emit_goto(builder, targets[0])
    else:
        if kind == TEST_MIN_LENGTH:
            _emit_comparison(
                builder,
                GE,
                emit_length(builder, place, span),
                make_scalar_const(TY_USIZE, test.value),
                otherwise_block,
                span,
            )
        elif kind == TEST_RANGE:
            if test.low is not None:
                _emit_comparison(builder, GE, place, test.low, otherwise_block, span)
            if test.high is not None:
                _emit_comparison(builder, LE if test.value else LT, place, test.high, otherwise_block, span)
        elif kind == TEST_EQUALS and test.low is not None:
            _emit_equality_test(builder, place, test.low, otherwise_block, span)
        emit_goto(builder, targets[0])


def _emit_comparison(builder: Builder, op: int, left: Operand, right: Operand, otherwise_block: int, span: int) -> None:
    result = new_temp(builder, TY_BOOL, span)
    emit_statement(builder, BINARY, op, result, [left, right], span)
    continue_if(builder, result.to_move(), otherwise_block, span)


def _emit_equality_test(builder: Builder, place: Place, constant: Const, otherwise_block: int, span: int) -> None:
    if place.ty.kind <= FLOAT or place.ty.kind == PTR or place.ty.kind == FN_PTR:
        _emit_comparison(builder, EQ, place, constant, otherwise_block, span)
        return
    if constant.kind != C_BYTES:
        if constant.ty.kind != REF:
            constant = make_compound_const(C_BORROW, mk_ref(constant.ty), (constant,))
        elif place.ty.kind == REF:
            place = place.project_deref(get_pointee(place.ty))
    reference, result = new_temp(builder, mk_ref(place.ty), span), new_temp(builder, TY_BOOL, span)
    emit_statement(builder, BORROW, BORROW_SHARED, reference, [place], span)
    equals = make_lang_method("core::cmp::PartialEq", "eq", (place.ty, get_pointee(constant.ty)))
    emit_call(builder, result, equals, [reference.to_move(), constant], span)
    continue_if(builder, result.to_move(), otherwise_block, span)
