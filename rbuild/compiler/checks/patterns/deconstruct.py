"""Patterns as trees of constructors, the form in which exhaustiveness is checked."""

from __future__ import annotations

from typing import Final, NoReturn, final

from rbuild.compiler.consteval.access import MemPlace, dereference
from rbuild.compiler.consteval.arithmetic import bits_to_float, bits_to_int, get_integer_range
from rbuild.compiler.consteval.constants import create_global_memory, evaluate_const
from rbuild.compiler.consteval.memory import Pointer, offset_address, to_bits
from rbuild.compiler.infer.results import InferenceResult
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.resolve.api import get_attribute, get_lang_item
from rbuild.compiler.syntax.ast import (
    LIT_BYTE_STR,
    LIT_C_STR,
    LIT_FLOAT,
    LIT_STR,
    BindingPat,
    Expr,
    Literal,
    LiteralPat,
    OrPat,
    Pat,
    PathPat,
    RangePat,
    RefPat,
    RestPat,
    SlicePat,
    StructPat,
    TuplePat,
    TupleStructPat,
    Unary,
    WildPat,
)
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.solver import find_drop_impl, predicate_holds, select_impl
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import (
    ADT,
    BOOL,
    CHAR,
    FLOAT,
    HAS_PARAM,
    INT,
    POINTER_SIZED,
    PTR,
    REF,
    STR,
    TUPLE,
    Ty,
    get_pointee,
    is_signed,
    mk_trait_ref,
)

CTOR_WILDCARD: Final = 0
CTOR_VARIANT: Final = 1  # low: its index; 0 for a struct, a tuple or a reference
CTOR_RANGE: Final = 2  # low..=high
CTOR_SLICE: Final = 3  # `low` fields come before `..`; -1 without one
CTOR_OPAQUE_VALUE: Final = 4  # text: a value of a type that cannot be enumerated, such as a string or a float
CTOR_OR: Final = 5


@final
class DeconstructedPat:
    def __init__(self, kind: int, fields: list[DeconstructedPat], low: int = 0, high: int = 0) -> None:
        self.kind: Final = kind
        self.fields: Final = fields
        self.low: Final = low
        self.high: Final = high
        self.text = ""


WILDCARD_PATTERN: Final = DeconstructedPat(CTOR_WILDCARD, [])


def get_pattern_value_range(ty: Ty) -> tuple[int, int]:
    """Return the lowest and highest value of `ty`. The bounds of `usize` and `isize` are not fixed, so one extra value
    represents those beyond each.
    """
    if ty.kind == BOOL:
        return 0, 1
    if ty.kind == CHAR:
        return 0, 0x10FFFF
    low, high = get_integer_range(ty)
    return (low - 1 if is_signed(ty) else 0, high + 1) if ty.value & POINTER_SIZED else (low, high)


def lower_pattern(inference: InferenceResult, pat: Pat) -> DeconstructedPat:
    """Return `pat` as a tree of constructors. Raise AlreadyReportedError if it has an error."""
    lowered = _lower_unadjusted_pattern(inference, pat)
    peeled = inference.pattern_adjustments.get(pat.id)
    if peeled is not None:
        for _ in peeled:
            lowered = DeconstructedPat(CTOR_VARIANT, [lowered])
    return lowered


def _lower_unadjusted_pattern(inference: InferenceResult, pat: Pat) -> DeconstructedPat:
    if isinstance(pat, BindingPat):
        return WILDCARD_PATTERN if pat.subpattern is None else lower_pattern(inference, pat.subpattern)
    if isinstance(pat, WildPat) or isinstance(pat, RestPat):
        return WILDCARD_PATTERN
    ty = inference.types[pat.id]
    variant = inference.indices[pat.id]
    if isinstance(pat, TupleStructPat):
        count = len(get_adt_def(ty.owner).variants[variant].fields)
        return DeconstructedPat(
            CTOR_VARIANT, _lower_positional_fields(inference, pat.elements, pat.rest, count), variant
        )
    if isinstance(pat, TuplePat):
        return DeconstructedPat(CTOR_VARIANT, _lower_positional_fields(inference, pat.elements, pat.rest, len(ty.args)))
    if isinstance(pat, PathPat):
        constant = inference.targets[pat.id]
        return (
            DeconstructedPat(CTOR_VARIANT, [], variant)
            if constant is None
            else _const_to_pattern(_evaluate_pattern_constant(constant, pat.span), pat.span)
        )
    if isinstance(pat, LiteralPat):
        return _lower_literal_pattern(inference, pat.value, ty)
    if isinstance(pat, StructPat):
        fields = [WILDCARD_PATTERN] * len(get_adt_def(ty.owner).variants[variant].fields)
        for position in range(len(pat.fields)):
            fields[inference.field_indices[pat.id][position]] = lower_pattern(inference, pat.fields[position].pat)
        return DeconstructedPat(CTOR_VARIANT, fields, variant)
    if isinstance(pat, RefPat):
        return DeconstructedPat(CTOR_VARIANT, [lower_pattern(inference, pat.pat)])
    if isinstance(pat, OrPat):
        return DeconstructedPat(CTOR_OR, [lower_pattern(inference, alternative) for alternative in pat.alternatives])
    if isinstance(pat, RangePat):
        return _lower_range_pattern(inference, pat, ty)
    if isinstance(pat, SlicePat):
        elements = [lower_pattern(inference, element) for element in pat.prefix + pat.suffix]
        return DeconstructedPat(CTOR_SLICE, elements, -1 if pat.rest is None else len(pat.prefix))
    raise AlreadyReportedError


def _lower_positional_fields(
    inference: InferenceResult, elements: list[Pat], rest: int, count: int
) -> list[DeconstructedPat]:
    fields = [lower_pattern(inference, element) for element in elements]
    return fields if rest < 0 else fields[:rest] + [WILDCARD_PATTERN] * (count - len(fields)) + fields[rest:]


def _make_opaque_value(text: str) -> DeconstructedPat:
    pattern = DeconstructedPat(CTOR_OPAQUE_VALUE, [])
    pattern.text = text
    return pattern


def _lower_literal_pattern(inference: InferenceResult, value: Expr, ty: Ty) -> DeconstructedPat:
    if isinstance(value, Literal):
        if value.kind == LIT_BYTE_STR:
            elements = DeconstructedPat(
                CTOR_SLICE, [DeconstructedPat(CTOR_RANGE, [], byte, byte) for byte in value.data], -1
            )
            return DeconstructedPat(CTOR_VARIANT, [elements]) if ty.kind == REF else elements
        if value.kind == LIT_STR or value.kind == LIT_C_STR:
            text = _make_opaque_value(value.text + value.data.hex())
            return DeconstructedPat(CTOR_VARIANT, [text]) if ty.kind == REF else text
    if ty.kind == FLOAT:
        return _make_opaque_value(repr(_evaluate_float_bound(inference, value)))
    int_value = _evaluate_int_bound(inference, value, ty)
    return DeconstructedPat(CTOR_RANGE, [], int_value, int_value)


def _evaluate_int_bound(inference: InferenceResult, value: Expr, ty: Ty) -> int:
    if isinstance(value, Literal) or isinstance(value, Unary):
        literal = value.operand if isinstance(value, Unary) else value
        assert isinstance(literal, Literal)
        int_value = literal.int_value if literal is value else -literal.int_value
        if ty.kind != INT:
            return int_value
        low, high = get_integer_range(ty)
        return (int_value - low) % (high - low + 1) + low
    constant = inference.targets[value.id]
    if constant is None:
        raise AlreadyReportedError
    return _const_to_pattern(_evaluate_pattern_constant(constant, value.span), value.span).low


def _evaluate_float_bound(inference: InferenceResult, value: Expr) -> float:
    if isinstance(value, Unary):
        return -_evaluate_float_bound(inference, value.operand)
    if isinstance(value, Literal):
        return float(value.text) if value.kind == LIT_FLOAT else float(value.int_value)
    constant = inference.targets[value.id]
    if constant is None:
        raise AlreadyReportedError
    return float(_const_to_pattern(_evaluate_pattern_constant(constant, value.span), value.span).text)


def _lower_range_pattern(inference: InferenceResult, pat: RangePat, ty: Ty) -> DeconstructedPat:
    if ty.kind == FLOAT:
        start = float("-inf") if pat.low is None else _evaluate_float_bound(inference, pat.low)
        stop = float("inf") if pat.high is None else _evaluate_float_bound(inference, pat.high)
        is_empty = start > stop or (start == stop and not pat.inclusive and pat.high is not None)
        pattern = _make_opaque_value(f"{start} {stop} {pat.inclusive}")
    else:
        low, high = get_pattern_value_range(ty)
        if pat.low is not None:
            low = _evaluate_int_bound(inference, pat.low, ty)
        if pat.high is not None:
            high = _evaluate_int_bound(inference, pat.high, ty) - (0 if pat.inclusive else 1)
        is_empty = low > high
        pattern = DeconstructedPat(CTOR_RANGE, [], low, high)
    if not is_empty:
        return pattern
    if pat.inclusive:
        message = "lower bound for range pattern must be less than or equal to upper bound"
        report_error("E0030", message, pat.span, "lower bound larger than upper bound")
    else:
        report_error("E0579", "lower bound for range pattern must be less than upper bound", pat.span)
    raise AlreadyReportedError


def _evaluate_pattern_constant(constant: Ty, span: int) -> MemPlace:
    if constant.flags & HAS_PARAM:
        report_error(
            "E0158", "constant pattern cannot depend on generic parameters", span, "depends on a generic parameter"
        )
        raise AlreadyReportedError
    result = evaluate_const(constant.owner, constant.args)
    ty = result.layout.ty
    if ty.kind == ADT and not predicate_holds(MONO_ENV, mk_trait_ref(get_lang_item("core::cmp::PartialEq"), (ty, ty))):
        _reject_non_structural_type(ty, span)
    return MemPlace(Pointer(result.value, 0), result.layout)


def _const_to_pattern(location: MemPlace, span: int) -> DeconstructedPat:
    memory = create_global_memory()
    layout = location.layout
    ty = layout.ty
    kind = ty.kind
    if kind == INT or kind == BOOL or kind == CHAR:
        int_value = bits_to_int(to_bits(memory.read_value(location.address, layout)), ty)
        return DeconstructedPat(CTOR_RANGE, [], int_value, int_value)
    if kind == FLOAT:
        text = repr(bits_to_float(to_bits(memory.read_value(location.address, layout)), layout.size))
        if text != "nan":
            return _make_opaque_value(text)
        report_error("", "cannot use NaN in patterns", span, "evaluates to `NaN`, which cannot be used in patterns")
        raise AlreadyReportedError
    if kind == STR:
        return _make_opaque_value(memory.read_bytes(location.address, location.get_length()).decode(errors="replace"))
    if kind == REF:
        target = dereference(memory.read_value(location.address, layout), get_layout(get_pointee(ty)))
        return DeconstructedPat(CTOR_VARIANT, [_const_to_pattern(target, span)])
    element = layout.element
    if element is not None:
        locations = [
            MemPlace(offset_address(location.address, element_index * element.size), element)
            for element_index in range(location.get_length())
        ]
        return DeconstructedPat(
            CTOR_SLICE, [_const_to_pattern(element_location, span) for element_location in locations], -1
        )
    if kind == PTR:
        address = memory.read_value(location.address, layout)
        if isinstance(address, int):
            return _make_opaque_value(str(address))
    elif kind == TUPLE or (kind == ADT and _is_structural(ty)):
        variant = memory.read_variant_at(location.address, layout)
        count = len(layout.variants[variant].layouts)
        return DeconstructedPat(
            CTOR_VARIANT,
            [_const_to_pattern(location.project_field(index, variant), span) for index in range(count)],
            variant,
        )
    _reject_non_structural_type(ty, span)


def _reject_non_structural_type(ty: Ty, span: int) -> NoReturn:
    message = f"constant of non-structural type `{format_type(ty, None)}` in a pattern"
    report_error("", message, span, "constant of non-structural type").add_note(
        "only types that derive `PartialEq` can be matched"
    )
    raise AlreadyReportedError


def _is_structural(ty: Ty) -> bool:
    if ty.owner.kind == UNION:
        return False
    if ty.owner.crate.origin == SYSROOT:
        return find_drop_impl(ty.owner) is None
    selected = select_impl(MONO_ENV, mk_trait_ref(get_lang_item("core::cmp::PartialEq"), (ty, ty)))
    return selected is not None and get_attribute(selected[0], "automatically_derived") is not None
