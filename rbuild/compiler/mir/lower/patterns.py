"""Flattening of patterns into lists of tests and bindings, and declaration of their variables."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import BIND_REF, BIND_VALUE
from rbuild.compiler.mir.ir import (
    BORROW,
    BORROW_MUTABLE,
    BORROW_SHARED,
    C_BYTES,
    C_ITEM,
    C_SCALAR,
    ELEMENT,
    LOCAL_MUTABLE,
    NO_PROJECTION,
    SUBSLICE,
    Const,
    LocalDecl,
    Place,
    ProjectionElem,
    make_scalar_const,
)
from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.constants import try_lower_named_constant
from rbuild.compiler.mir.lower.literals import lower_literal
from rbuild.compiler.mir.lower.scopes import emit_assign, emit_pattern_ascription, emit_statement
from rbuild.compiler.mir.lower.temporary_extension import list_subpatterns
from rbuild.compiler.mir.source_info import DETAIL_BINDING
from rbuild.compiler.mir.type_queries import count_fields, count_variants
from rbuild.compiler.model.defs import ENUM
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CONST,
    HAS_PARAM,
    INT,
    STR,
    TY_U8,
    Ty,
    get_pointee,
    mk_array,
    mk_const,
)

TEST_VARIANT: Final = 0  # value
TEST_VALUE: Final = 1  # value
TEST_LENGTH: Final = 2  # value
TEST_MIN_LENGTH: Final = 3  # value: a length
TEST_RANGE: Final = 4  # low, high; value: 1 if inclusive
TEST_EQUALS: Final = 5  # low
TEST_OR: Final = 6  # alternatives


@final
class PatternBinding:
    def __init__(self, pat: ast.BindingPat, place: Place, mode: int) -> None:
        self.pat: Final = pat
        self.place: Final = place
        self.mode: Final = mode


@final
class PatternTest:
    def __init__(self, kind: int, place: Place, value: int, span: int) -> None:
        self.kind: Final = kind
        self.place: Final = place
        self.value: Final = value
        self.span: Final = span
        self.subtests: Final[list[PatternTest]] = []  # valid only after this test has succeeded
        self.low: Const | None = None
        self.high: Const | None = None
        self.alternatives: list[FlatPattern] | None = None


@final
class FlatPattern:
    """The tests and bindings of a pattern applied to a place."""

    def __init__(self) -> None:
        self.tests: Final[list[PatternTest]] = []
        self.bindings: Final[list[PatternBinding]] = []
        self.has_alternatives = False
        self.binds_in_alternatives = False


def declare_binding(builder: Builder, pat: ast.BindingPat) -> Place:
    local = builder.source_info.variables.get(pat.local, -1)
    if local < 0:
        local = len(builder.body.locals)
        builder.body.locals.append(LocalDecl(builder.inference.local_types[pat.local]))
        set_local_name(builder, local, pat)
    place = Place(local, NO_PROJECTION, builder.body.locals[local].ty, False, pat.span)
    builder.variables[pat.local] = place
    return place


def set_local_name(builder: Builder, local: int, pat: ast.BindingPat) -> None:
    declared = builder.body.locals[local]
    declared.name, declared.span = pat.name, pat.span
    if pat.mutable and builder.inference.indices[pat.id] == BIND_VALUE:
        declared.flags |= LOCAL_MUTABLE
    builder.source_info.variables[pat.local] = local


def declare_bindings(builder: Builder, pat: ast.Pat, declared_locals: list[int]) -> list[int]:
    """Declare the variables of `pat`, append their locals to `declared_locals` in declaration order, and return
    that list.
    """
    if isinstance(pat, ast.OrPat):
        return declare_bindings(builder, pat.alternatives[0], declared_locals)
    for subpattern in list_subpatterns(pat):
        declare_bindings(builder, subpattern, declared_locals)
    if isinstance(pat, ast.BindingPat):
        declared_locals.append(declare_binding(builder, pat).local)
    return declared_locals


def is_simple_binding(builder: Builder, pat: ast.Pat) -> bool:
    return (
        isinstance(pat, ast.BindingPat) and pat.subpattern is None and builder.inference.indices[pat.id] == BIND_VALUE
    )


def emit_bindings(builder: Builder, bindings: list[PatternBinding]) -> None:
    for binding in bindings:
        span, place = binding.pat.span, binding.place
        dest = declare_binding(builder, binding.pat)
        if binding.mode == BIND_VALUE:
            value = Place(
                place.local, place.projection, place.ty, not builder.type_queries.is_copy(place.ty), place.span
            )
            emit_assign(builder, dest, value, span).detail = DETAIL_BINDING
        else:
            source = Place(place.local, place.projection, place.ty, False, span)
            emit_statement(
                builder, BORROW, BORROW_SHARED if binding.mode == BIND_REF else BORROW_MUTABLE, dest, [source], span
            )


def flatten_pattern(builder: Builder, pat: ast.Pat, place: Place) -> FlatPattern:
    flat_pattern = FlatPattern()
    _flatten_into(builder, pat, place, flat_pattern.tests, flat_pattern)
    return flat_pattern


def _flatten_into(
    builder: Builder, pat: ast.Pat, place: Place, tests: list[PatternTest], flat_pattern: FlatPattern
) -> None:
    if isinstance(pat, ast.WildPat | ast.RestPat):
        return
    peeled = builder.inference.pattern_adjustments.get(pat.id)
    if peeled is not None:
        for reference in peeled:
            place = place.project_deref(get_pointee(reference))
    if isinstance(pat, ast.BindingPat):
        if pat.subpattern is not None:
            _flatten_into(builder, pat.subpattern, place, tests, flat_pattern)
        flat_pattern.bindings.append(PatternBinding(pat, place, builder.inference.indices[pat.id]))
    elif isinstance(pat, ast.TupleStructPat):
        emit_pattern_ascription(builder, pat, place)
        variant = builder.inference.indices[pat.id]
        _flatten_tuple_elements(
            builder, pat.elements, pat.rest, place, variant, _add_variant_test(builder, pat, place, tests), flat_pattern
        )
    elif isinstance(pat, ast.TuplePat):
        _flatten_tuple_elements(builder, pat.elements, pat.rest, place, 0, tests, flat_pattern)
    elif isinstance(pat, ast.StructPat):
        emit_pattern_ascription(builder, pat, place)
        field_tests = _add_variant_test(builder, pat, place, tests)
        indices = builder.inference.field_indices[pat.id] if pat.fields else []
        for position in range(len(indices)):
            _flatten_field(
                builder,
                pat.fields[position].pat,
                place,
                builder.inference.indices[pat.id],
                indices[position],
                field_tests,
                flat_pattern,
            )
    elif isinstance(pat, ast.PathPat):
        constant = try_lower_named_constant(builder, pat.id)
        if constant is None:
            emit_pattern_ascription(builder, pat, place)
            _add_variant_test(builder, pat, place, tests)
        else:
            _add_constant_test(builder, _evaluate_int_constant(builder, constant), place, pat.span, tests)
    elif isinstance(pat, ast.LiteralPat):
        _add_constant_test(builder, _lower_pattern_constant(builder, pat.value, place.ty), place, pat.span, tests)
    elif isinstance(pat, ast.RefPat):
        _flatten_into(builder, pat.pat, place.project_deref(get_pointee(place.ty)), tests, flat_pattern)
    elif isinstance(pat, ast.RangePat):
        test = PatternTest(TEST_RANGE, place, 1 if pat.inclusive else 0, pat.span)
        test.low = None if pat.low is None else _lower_pattern_constant(builder, pat.low, place.ty)
        test.high = None if pat.high is None else _lower_pattern_constant(builder, pat.high, place.ty)
        tests.append(test)
    elif isinstance(pat, ast.SlicePat):
        _flatten_slice(builder, pat, place, tests, flat_pattern)
    elif isinstance(pat, ast.OrPat):
        test = PatternTest(TEST_OR, place, 0, pat.span)
        test.alternatives = [flatten_pattern(builder, alternative, place) for alternative in pat.alternatives]
        flat_pattern.has_alternatives = True
        if test.alternatives[0].bindings or test.alternatives[0].binds_in_alternatives:
            flat_pattern.binds_in_alternatives = True
        tests.append(test)
    else:
        raise AlreadyReportedError


def _add_variant_test(builder: Builder, pat: ast.Pat, place: Place, tests: list[PatternTest]) -> list[PatternTest]:
    """Append a variant test to `tests` if one is needed, and return the list that the tests of the fields belong
    in.
    """
    ty = builder.types[pat.id]
    if ty.kind != ADT or ty.owner.kind != ENUM or count_variants(ty) == 1:
        return tests
    test = PatternTest(TEST_VARIANT, place, builder.inference.indices[pat.id], pat.span)
    tests.append(test)
    return test.subtests


def _flatten_tuple_elements(
    builder: Builder,
    elements: list[ast.Pat],
    rest: int,
    place: Place,
    variant: int,
    tests: list[PatternTest],
    flat_pattern: FlatPattern,
) -> None:
    rest_length = 0 if rest < 0 else count_fields(place.ty, variant) - len(elements)
    for position in range(len(elements)):
        _flatten_field(
            builder,
            elements[position],
            place,
            variant,
            position + (rest_length if position >= rest else 0),
            tests,
            flat_pattern,
        )


def _flatten_field(
    builder: Builder,
    pat: ast.Pat,
    base: Place,
    variant: int,
    index: int,
    tests: list[PatternTest],
    flat_pattern: FlatPattern,
) -> None:
    if not isinstance(pat, ast.WildPat):
        _flatten_into(
            builder,
            pat,
            base.project_field(index, builder.type_queries.get_field_type(base.ty, variant, index), variant),
            tests,
            flat_pattern,
        )


def _flatten_slice(
    builder: Builder, pat: ast.SlicePat, place: Place, tests: list[PatternTest], flat_pattern: FlatPattern
) -> None:
    element, prefix_length, suffix_length = place.ty.args[0], len(pat.prefix), len(pat.suffix)
    end = 0
    if place.ty.kind == ARRAY:
        end = place.ty.args[1].value
    elif pat.rest is None or prefix_length + suffix_length > 0:
        test = PatternTest(
            TEST_LENGTH if pat.rest is None else TEST_MIN_LENGTH, place, prefix_length + suffix_length, pat.span
        )
        tests.append(test)
        tests = test.subtests
    for position in range(prefix_length):
        _flatten_into(
            builder,
            pat.prefix[position],
            place.project(ProjectionElem(ELEMENT, element, position)),
            tests,
            flat_pattern,
        )
    rest = pat.rest
    if isinstance(rest, ast.BindingPat):
        ty = mk_array(element, mk_const(end - prefix_length - suffix_length)) if place.ty.kind == ARRAY else place.ty
        flat_pattern.bindings.append(
            PatternBinding(
                rest,
                place.project(ProjectionElem(SUBSLICE, ty, prefix_length, suffix_length)),
                builder.inference.indices[rest.id],
            )
        )
    for position in range(suffix_length):
        _flatten_into(
            builder,
            pat.suffix[position],
            place.project(ProjectionElem(ELEMENT, element, end - suffix_length + position)),
            tests,
            flat_pattern,
        )


def _lower_pattern_constant(builder: Builder, expr: ast.Expr, ty: Ty) -> Const:
    if isinstance(expr, ast.Literal):
        return lower_literal(expr, ty)
    if isinstance(expr, ast.Unary) and isinstance(expr.operand, ast.Literal):
        return lower_literal(expr.operand, ty, True)
    constant = try_lower_named_constant(builder, expr.id)
    if constant is None:
        raise AlreadyReportedError
    return _evaluate_int_constant(builder, constant)


def _evaluate_int_constant(builder: Builder, constant: Const) -> Const:
    """Evaluate `constant` to a scalar if it is a non-generic integer constant, so that it can be a case of a
    switch.
    """
    if constant.kind != C_ITEM or constant.item is None or constant.ty.kind > INT:
        return constant
    for arg in constant.args:
        if arg.flags & HAS_PARAM:
            return constant
    value = get_providers().evaluate_const(constant.item, constant.args)
    if value.kind != CONST:
        raise AlreadyReportedError
    return make_scalar_const(constant.ty, value.value)


def _add_constant_test(builder: Builder, constant: Const, place: Place, span: int, tests: list[PatternTest]) -> None:
    if constant.kind == C_SCALAR and place.ty.kind <= INT:
        tests.append(PatternTest(TEST_VALUE, place, constant.value, span))
        return
    if constant.kind == C_BYTES:
        place = place.project_deref(get_pointee(place.ty))
        if place.ty.kind != ARRAY:
            length = PatternTest(TEST_LENGTH, place, len(constant.data), span)
            tests.append(length)
            tests = length.subtests
        if place.ty.kind != STR or not constant.data:
            for position in range(len(constant.data)):
                tests.append(
                    PatternTest(
                        TEST_VALUE,
                        place.project(ProjectionElem(ELEMENT, TY_U8, position)),
                        constant.data[position],
                        span,
                    )
                )
            return
    test = PatternTest(TEST_EQUALS, place, 0, span)
    test.low = constant
    tests.append(test)
