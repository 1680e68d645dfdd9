"""Usefulness: which values a list of patterns does not cover, and which of the patterns are unreachable.

The patterns are the rows of a matrix whose columns are the components of the value. The type of the first column is
split into constructors, whose values no row distinguishes, and the matrix is specialized for each. If some constructors
occur in no row, they alone determine the witnesses, and for the other constructors only rows that name them are
relevant. That keeps the search from being exponential on real code.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final, final

from rbuild.compiler.checks.patterns.deconstruct import (
    CTOR_OPAQUE_VALUE,
    CTOR_OR,
    CTOR_RANGE,
    CTOR_WILDCARD,
    WILDCARD_PATTERN,
    DeconstructedPat,
    get_pattern_value_range,
)
from rbuild.compiler.consteval.arithmetic import get_integer_range
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import ENUM, STRUCT, UNION, Def
from rbuild.compiler.resolve.api import get_attribute, get_signature, is_within_module
from rbuild.compiler.syntax.ast import FORM_NAMED
from rbuild.compiler.types.lower.adt_views import count_variants, get_nonscalar_field_types
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.param_env import ParamEnv, with_opaques_revealed
from rbuild.compiler.types.traits.solver import normalize_type
from rbuild.compiler.types.ty.fold import erase_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    BOOL,
    CHAR,
    CONST,
    INT,
    NEVER,
    OPAQUE,
    PRIMITIVE_NAMES,
    REF,
    SLICE,
    TUPLE,
    Ty,
)

_SURROGATES_START: Final = 0xD800
_SURROGATES_END: Final = 0xE000
_MAX_INHABITEDNESS_DEPTH: Final = 12


@final
class _Row:
    def __init__(self, patterns: list[DeconstructedPat], arm: int, is_relevant: bool) -> None:
        self.patterns: Final = patterns  # the first column is last
        self.arm: Final = arm
        self.is_relevant: Final = is_relevant  # false if another constructor also decides its usefulness


@final
class _Column:
    def __init__(self, ty: Ty, is_valid: bool) -> None:
        self.ty: Final = ty
        self.is_valid: Final = is_valid  # behind a pointer or in a union, even an empty type must be matched


@final
class _Constructor:
    """A constructor: a set of values that no row distinguishes, with the rows that match it."""

    def __init__(self, fields: list[_Column], low: int, high: int) -> None:
        self.fields: Final = fields
        self.low: Final = low  # a variant, the ends of a range, or the position of a slice's `..`
        self.high: Final = high
        self.rows: Final[list[_Row]] = []


@final
class UsefulnessChecker:
    def __init__(self, env: ParamEnv, scope: Def, has_guard: list[bool]) -> None:
        self._env: Final = env
        self._scope: Final = scope
        self._has_guard: Final = has_guard
        self.is_arm_useful: Final = [False] * len(has_guard)

    def compute_witnesses(self, patterns: list[DeconstructedPat], ty: Ty, is_valid: bool) -> list[str]:
        """Return patterns for the values of `ty` that `patterns` do not cover, and set `is_arm_useful`."""
        is_empty_enum = ty.kind == ADT and count_variants(ty.owner) == 0
        column = _Column(ty, is_valid or ty.kind == NEVER or is_empty_enum)
        rows = [_Row([patterns[arm]], arm, True) for arm in range(len(patterns))]
        has_catch_all = len(rows) > 0 and patterns[-1].kind == CTOR_WILDCARD and not self._has_guard[-1]
        return [witness[0] for witness in self._compute_usefulness(rows, [column], not has_catch_all)]

    def _compute_usefulness(self, rows: list[_Row], columns: list[_Column], needs_witnesses: bool) -> list[list[str]]:
        if not needs_witnesses and not self._has_undecided_row(rows):
            return []
        for row in rows:
            if not _is_all_wildcards(row):
                break
            self.is_arm_useful[row.arm] = True
            if not self._has_guard[row.arm]:
                return []
        if len(columns) == 0:
            return [[]] if needs_witnesses else []
        column = columns[-1]
        if column.ty.kind == OPAQUE:
            column = _Column(normalize_type(with_opaques_revealed(self._env), column.ty), column.is_valid)
        rest = columns[:-1]
        expanded_rows: list[_Row] = []
        for row in rows:
            _expand_or_patterns(row, expanded_rows)
        present_ctors: list[_Constructor] = []
        missing_ctors: list[_Constructor] = []
        is_non_exhaustive = self._split_constructors(
            column, expanded_rows, present_ctors, missing_ctors, needs_witnesses
        )
        has_missing_ctors = is_non_exhaustive or len(missing_ctors) > 0
        inhabited_missing = [
            ctor for ctor in missing_ctors if not (column.is_valid and self._has_uninhabited_field(column.ty, ctor))
        ]
        has_witness_ctor = is_non_exhaustive or len(inhabited_missing) > 0
        _specialize_rows(column.ty, expanded_rows, present_ctors, not has_missing_ctors)
        witnesses: list[list[str]] = []
        for ctor in present_ctors:
            for witness in self._compute_usefulness(
                ctor.rows, rest + ctor.fields[::-1], needs_witnesses and not has_witness_ctor
            ):
                count = len(witness) - len(ctor.fields)
                witnesses.append([*witness[:count], _format_witness(column.ty, ctor, witness[count:][::-1])])
        if has_missing_ctors or len(present_ctors) == 0:
            wildcard_rows = [
                _Row(row.patterns[:-1], row.arm, row.is_relevant)
                for row in expanded_rows
                if row.patterns[-1].kind == CTOR_WILDCARD
            ]
            tail_witnesses = self._compute_usefulness(wildcard_rows, rest, needs_witnesses and has_witness_ctor)
            if len(tail_witnesses) > 0:
                is_listed = not is_non_exhaustive and (len(present_ctors) > 0 or len(columns) == 1)
                labels = [
                    _format_witness(column.ty, ctor, ["_"] * len(ctor.fields))
                    for ctor in inhabited_missing
                    if is_listed
                ]
                witnesses.extend([[*witness, label] for label in labels or ["_"] for witness in tail_witnesses])
        return witnesses

    def _has_undecided_row(self, rows: list[_Row]) -> bool:
        for row in rows:
            if row.is_relevant and not self.is_arm_useful[row.arm]:
                return True
        return False

    def _split_constructors(
        self,
        column: _Column,
        rows: list[_Row],
        present_ctors: list[_Constructor],
        missing_ctors: list[_Constructor],
        needs_witnesses: bool,
    ) -> bool:
        """Append the constructors of `column` to `present_ctors` and `missing_ctors`. Return whether there are further
        values, which only a wildcard matches.

        Unless `needs_witnesses`, the variants that no row names count as such values.
        """
        ty = column.ty
        kind = ty.kind
        heads = [row.patterns[-1] for row in rows if row.patterns[-1].kind != CTOR_WILDCARD]
        if len(heads) > 0 and heads[0].kind == CTOR_OPAQUE_VALUE:
            present_ctors.extend([_Constructor([], 0, 0) for _ in {head.text: None for head in heads}])
            return True
        if kind == INT or kind == CHAR or kind == BOOL:
            _split_range(ty, heads, present_ctors, missing_ctors)
        elif kind == ARRAY or kind == SLICE:
            _split_slice(column, heads, present_ctors, missing_ctors)
        elif kind == ADT and (ty.owner.kind == ENUM or len(heads) > 0):
            present = {head.low for head in heads}
            is_valid = column.is_valid and ty.owner.kind != UNION
            count = count_variants(ty.owner)
            for variant in list(range(count)) if needs_witnesses else sorted(present):
                fields = [_Column(field, is_valid) for field in self._get_field_types(ty, variant)]
                (present_ctors if variant in present else missing_ctors).append(_Constructor(fields, variant, 0))
            return len(present_ctors) + len(missing_ctors) < count or (
                ty.owner.kind == ENUM and self._is_foreign_non_exhaustive(ty.owner)
            )
        elif kind == TUPLE and len(heads) > 0:
            present_ctors.append(_Constructor([_Column(field, column.is_valid) for field in ty.args], 0, 0))
        elif kind == REF and len(heads) > 0:
            present_ctors.append(_Constructor([_Column(ty.args[1], False)], 0, 0))
        else:
            return not (needs_witnesses and column.is_valid and self._is_uninhabited(ty, 0))
        return False

    def _get_field_types(self, ty: Ty, variant: int) -> list[Ty]:
        fields = get_adt_def(ty.owner).variants[variant].fields
        return [normalize_type(self._env, subst(erase_regions(field.ty), ty.args)) for field in fields]

    def _is_foreign_non_exhaustive(self, item: Def) -> bool:
        return item.crate is not self._scope.crate and get_attribute(item, "non_exhaustive") is not None

    def _has_uninhabited_field(self, ty: Ty, ctor: _Constructor) -> bool:
        for field in ctor.fields:
            if self._is_uninhabited(field.ty, 0):
                return True
        return False

    def _is_uninhabited(self, ty: Ty, depth: int) -> bool:
        """Return whether `ty` is visibly uninhabited from the code being checked."""
        kind = ty.kind
        if kind == ARRAY:
            return ty.args[1].kind == CONST and ty.args[1].value > 0 and self._is_uninhabited(ty.args[0], depth)
        if kind == TUPLE:
            return any(self._is_uninhabited(field, depth) for field in ty.args)
        if kind != ADT or depth == _MAX_INHABITEDNESS_DEPTH or ty.owner.kind == UNION:
            return kind == NEVER
        if ty.owner.kind == ENUM and self._is_foreign_non_exhaustive(ty.owner):
            return False
        for variant in range(count_variants(ty.owner)):
            if not self._is_uninhabited_variant(ty, variant, depth):
                return False
        return True

    def _may_have_uninhabited_field(self, ty: Ty, depth: int) -> bool:
        """Ignore the visibility of the fields of the struct `ty`, and so depend only on the set of their types."""
        if ty.owner.crate.origin != WORKSPACE:
            return True
        for field_ty in get_nonscalar_field_types(ty.owner):
            if self._is_uninhabited(normalize_type(self._env, subst(erase_regions(field_ty), ty.args)), depth + 1):
                return True
        return False

    def _is_uninhabited_variant(self, ty: Ty, variant: int, depth: int) -> bool:
        if ty.owner.kind == STRUCT and not self._may_have_uninhabited_field(ty, depth):
            return False
        declared = get_signature(ty.owner).fields
        for index, field in enumerate(self._get_field_types(ty, variant)):
            is_visible = ty.owner.kind != STRUCT or is_within_module(self._scope, declared[index].visibility_scope)
            if is_visible and self._is_uninhabited(field, depth + 1):
                return True
        return False


def _is_all_wildcards(row: _Row) -> bool:
    for pattern in row.patterns:
        if pattern.kind != CTOR_WILDCARD:
            return False
    return True


def _expand_or_patterns(row: _Row, expanded_rows: list[_Row]) -> None:
    head = row.patterns[-1]
    if head.kind != CTOR_OR:
        expanded_rows.append(row)
        return
    for alternative in head.fields:
        _expand_or_patterns(_Row([*row.patterns[:-1], alternative], row.arm, row.is_relevant), expanded_rows)


def _split_range(
    ty: Ty, heads: list[DeconstructedPat], present_ctors: list[_Constructor], missing_ctors: list[_Constructor]
) -> None:
    low, high = get_pattern_value_range(ty)
    deltas = {low: 0, high + 1: 0}  # how many more rows match from each value on
    if ty.kind == CHAR:
        deltas[_SURROGATES_START] = deltas[_SURROGATES_END] = 0
    elif ty.kind == BOOL:
        deltas[1] = 0
    for head in heads:
        deltas[head.low] = deltas.get(head.low, 0) + 1
        deltas[head.high + 1] = deltas.get(head.high + 1, 0) - 1
    boundaries = sorted(deltas)
    matching = 0
    for index in range(len(boundaries) - 1):
        start = boundaries[index]
        matching += deltas[start]
        if ty.kind != CHAR or start != _SURROGATES_START:
            (present_ctors if matching > 0 else missing_ctors).append(
                _Constructor([], start, boundaries[index + 1] - 1)
            )


def _split_slice(
    column: _Column, heads: list[DeconstructedPat], present_ctors: list[_Constructor], missing_ctors: list[_Constructor]
) -> None:
    """Add a constructor for each length that some pattern distinguishes from all longer ones, and one with `..` for the
    remaining lengths.
    """
    ty = column.ty
    element = _Column(ty.args[0], column.is_valid)
    max_prefix = max([head.low for head in heads if head.low >= 0], default=0)
    max_suffix = max([len(head.fields) - head.low for head in heads if head.low >= 0], default=0)
    fixed_lengths = {len(head.fields) for head in heads if head.low < 0}
    if ty.kind == ARRAY:
        length = ty.args[1].value if ty.args[1].kind == CONST else -1
        is_whole = length >= 0 and (len(fixed_lengths) > 0 or max_prefix + max_suffix >= length)
        count = length if is_whole else max(max_prefix + max_suffix, 1 if length > 0 else 0)
        (present_ctors if heads else missing_ctors).append(
            _Constructor([element] * count, -1 if is_whole else count - max_suffix, 0)
        )
        return
    open_length = max(max_prefix + max_suffix, max(fixed_lengths, default=-1) + 1)
    shortest_open = min([len(head.fields) for head in heads if head.low >= 0], default=open_length + 1)
    for length in range(open_length + 1):
        ctor = _Constructor([element] * length, length - max_suffix if length == open_length else -1, 0)
        (present_ctors if length in fixed_lengths or length >= shortest_open else missing_ctors).append(ctor)


def _specialize_rows(ty: Ty, rows: list[_Row], present_ctors: list[_Constructor], are_wildcards_relevant: bool) -> None:
    """Add to each of `present_ctors` the `rows` that match it, with the first column replaced by its fields."""
    starts = [ctor.low for ctor in present_ctors]
    texts: dict[str, int] = {}
    for row in rows:
        head = row.patterns[-1]
        rest = row.patterns[:-1]
        if head.kind == CTOR_WILDCARD:
            for ctor in present_ctors:
                ctor.rows.append(
                    _Row(
                        rest + [WILDCARD_PATTERN] * len(ctor.fields),
                        row.arm,
                        row.is_relevant and are_wildcards_relevant,
                    )
                )
        elif head.kind == CTOR_RANGE:
            for index in range(bisect_left(starts, head.low), bisect_left(starts, head.high + 1)):
                present_ctors[index].rows.append(_Row(rest, row.arm, row.is_relevant))
        elif head.kind == CTOR_OPAQUE_VALUE:
            present_ctors[texts.setdefault(head.text, len(texts))].rows.append(_Row(rest, row.arm, row.is_relevant))
        elif ty.kind == ARRAY or ty.kind == SLICE:
            for ctor in present_ctors:
                rest_length = len(ctor.fields) - len(head.fields)
                if head.low >= 0 and rest_length >= 0:
                    fields = head.fields[: head.low] + [WILDCARD_PATTERN] * rest_length + head.fields[head.low :]
                    ctor.rows.append(_Row(rest + fields[::-1], row.arm, row.is_relevant))
                elif rest_length == 0 and ctor.low < 0:
                    ctor.rows.append(_Row(rest + head.fields[::-1], row.arm, row.is_relevant))
        else:
            present_ctors[bisect_left(starts, head.low)].rows.append(
                _Row(rest + head.fields[::-1], row.arm, row.is_relevant)
            )


def _format_witness(ty: Ty, ctor: _Constructor, fields: list[str]) -> str:
    kind = ty.kind
    if kind == REF:
        return ("&mut " if ty.value else "&") + fields[0]
    if kind == TUPLE:
        return f"({', '.join(fields)}{',' if len(fields) == 1 else ''})"
    if kind == ARRAY or kind == SLICE:
        return f"[{', '.join(fields if ctor.low < 0 else [*fields[: ctor.low], '..', *fields[ctor.low :]])}]"
    if kind == ADT:
        return _format_variant_witness(ty.owner, ctor.low, fields)
    if kind == BOOL:
        return "true" if ctor.low else "false"
    if kind != INT and kind != CHAR:
        return "_"
    if kind == INT and (ctor.low, ctor.high) == get_pattern_value_range(ty):
        return (
            "_"
            if ctor.high > get_integer_range(ty)[1]
            else f"{_format_scalar(ty, ctor.low)}..={_format_scalar(ty, ctor.high)}"
        )
    if kind == INT and ctor.high > get_integer_range(ty)[1]:
        return _format_scalar(ty, min(ctor.low, ctor.high - 1)) + ".."
    if kind == INT and ctor.low < get_integer_range(ty)[0]:
        return ".." + _format_scalar(ty, ctor.high + 1)
    return _format_scalar(ty, ctor.low) + ("" if ctor.low == ctor.high else "..=" + _format_scalar(ty, ctor.high))


def _format_variant_witness(item: Def, index: int, fields: list[str]) -> str:
    variant = get_adt_def(item).variants[index]
    is_in_prelude = item.crate.origin == SYSROOT and item.name in ("Option", "Result")
    name = f"{item.name}::{variant.name}" if item.kind == ENUM and not is_in_prelude else variant.name
    if len(fields) == 0:
        return name
    if variant.form != FORM_NAMED:
        return f"{name}({', '.join(fields)})"
    formatted = [f"{field.name}: {text}" for field, text in zip(variant.fields, fields, strict=True) if text != "_"]
    return f"{name} {{ {', '.join(formatted if len(formatted) == len(fields) else [*formatted, '..'])} }}"


def _format_scalar(ty: Ty, value: int) -> str:
    if ty.kind == CHAR:
        return "'\\0'" if value == 0 else f"'{chr(value)}'" if 32 <= value < 127 else f"'\\u{{{value:x}}}'"
    name = PRIMITIVE_NAMES[ty]
    low, high = get_integer_range(ty)
    return f"{name}::MAX" if value == high else f"{name}::MIN" if value == low < 0 else f"{value}_{name}"
