"""Lowering of whole bodies: that of an item, and those of the closures, coroutines and inline constants inside it."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import (
    CAPTURE_REF,
    CAPTURE_VALUE,
    DEREF_PROJECTION,
    Capture,
    ClosureInfo,
    InferenceResult,
)
from rbuild.compiler.mir.coroutine import STATE_UNRESUMED
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    BORROW,
    BORROW_MUTABLE,
    BORROW_RAW_CONST,
    BORROW_SHARED,
    BORROW_UNIQUE,
    C_ITEM,
    C_PROMOTED,
    CAST,
    CAST_POINTER,
    CHECK_INHERITED,
    CHECKED,
    MENTION,
    MENTION_READ,
    UNCHECKED,
    Body,
    Const,
    Operand,
    Place,
    make_scalar_const,
)
from rbuild.compiler.mir.lower.builder import (
    STATIC_SCOPE,
    Builder,
    Dispatcher,
    JumpTarget,
    SharedBuilderState,
)
from rbuild.compiler.mir.lower.constants import get_identity_args, get_type_after_adjustments
from rbuild.compiler.mir.lower.control_flow import finish_body, get_return_place, lower_condition
from rbuild.compiler.mir.lower.inline_asm import lower_inline_asm
from rbuild.compiler.mir.lower.matches import bind_irrefutable_pattern
from rbuild.compiler.mir.lower.patterns import is_simple_binding, set_local_name
from rbuild.compiler.mir.lower.place_exprs import get_variable_place, lower_operand, lower_operands
from rbuild.compiler.mir.lower.scopes import (
    consume_place,
    emit_assign,
    emit_call,
    emit_statement,
    get_annotation,
    lower_into_with_temp_scope,
    new_temp,
    push_scope,
    schedule_drop_in_current_scope,
    spill_to_temp,
)
from rbuild.compiler.mir.lower.temporary_extension import extend_expr_temporaries
from rbuild.compiler.mir.lower.values import lower_adjusted_into, lower_into
from rbuild.compiler.mir.source_info import CaptureInfo, get_first_token_span
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.spans import NEXT_TOKEN, join_spans
from rbuild.compiler.resolve.api import get_attribute, get_lang_item
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import (
    CLOSURE_FN_MUT,
    CLOSURE_FN_ONCE,
    ERASED,
    FN_DEF,
    TY_U8,
    TY_UNIT,
    TY_USIZE,
    Ty,
    mk_adt,
    mk_ptr,
    mk_ref,
    mk_tuple,
    mk_ty,
)


def build_mir(
    item: Def, tree: ast.ResolvedBody, inference: InferenceResult, for_borrowck: bool | None = None
) -> list[Body]:
    """Return the built form of the body of `item`, followed by those of its nested bodies, each before the ones that it
    contains.

    `for_borrowck` adds the statements that only the borrow checker needs. It defaults to true for workspace crates.
    """
    if inference.is_tainted or tree.has_errors:
        raise AlreadyReportedError
    shared = SharedBuilderState(
        tree,
        inference,
        item.crate.origin == WORKSPACE if for_borrowck is None else for_borrowck,
        _get_overflow_mode(item),
    )
    builder = Builder(_DISPATCHER, shared, item, tree.value.span)
    begin_body(builder, inference.return_type)
    if item.kind == FN:
        lower_function(builder, tree)
    else:
        lower_constant_body(builder, tree.value)
    return list(shared.bodies.values())


def _get_overflow_mode(item: Def) -> int:
    if item.crate.origin == SYSROOT:
        return (
            UNCHECKED if item.kind != FN or get_attribute(item, "inherit_overflow_checks") is None else CHECK_INHERITED
        )
    return CHECKED if item.crate.spec.overflow_checks else UNCHECKED


def begin_body(builder: Builder, return_ty: Ty) -> None:
    builder.body.new_local(return_ty, builder.body.span)
    builder.body.source_info = builder.source_info
    builder.shared.bodies.setdefault(builder.body.item, builder.body)
    push_scope(builder)


def _lower_body_value(builder: Builder, value: ast.Expr) -> None:
    lower_into_with_temp_scope(builder, get_return_place(builder, value.span), value)
    finish_body(builder)


def lower_function(builder: Builder, tree: ast.ResolvedBody) -> None:
    types = builder.inference.param_types
    params = [builder.body.new_local(types[position], pat.span) for position, pat in enumerate(tree.params)]
    builder.body.param_count = len(params)
    for position in range(len(params)):
        _bind_parameter(builder, tree.params[position], params[position])
    _lower_body_value(builder, tree.value)


def _bind_parameter(builder: Builder, pat: ast.Pat, place: Place) -> None:
    schedule_drop_in_current_scope(builder, place.local)
    if isinstance(pat, ast.BindingPat) and is_simple_binding(builder, pat):
        set_local_name(builder, place.local, pat)
        builder.variables[pat.local] = place
    else:
        bind_irrefutable_pattern(builder, pat, place)


def lower_constant_body(builder: Builder, value: ast.Expr) -> None:
    if builder.body.item.crate.origin != SYSROOT:
        builder.overflow_mode = CHECKED
    extend_expr_temporaries(builder, value, STATIC_SCOPE)
    _lower_body_value(builder, value)


def lower_nested_or_builtin_into(builder: Builder, dest: Place, expr: ast.Expr) -> None:
    if isinstance(expr, ast.Closure | ast.AsyncBlock):
        assert expr.item is not None
        _lower_closure_into(builder, dest, expr, builder.inference.closures[expr.item])
    elif isinstance(expr, ast.ConstBlock):
        emit_assign(builder, dest, lower_inline_constant(builder, expr), expr.span)
    elif isinstance(expr, ast.OffsetOf):
        _lower_offset_of_into(builder, dest, expr)
    elif isinstance(expr, ast.InlineAsm):
        lower_inline_asm(builder, expr)
    else:
        raise AlreadyReportedError


def lower_inline_constant(builder: Builder, expr: ast.ConstBlock) -> Const:
    item, ty = expr.item, builder.types[expr.id]
    assert item is not None
    if item not in builder.shared.bodies:
        nested_builder = Builder(_DISPATCHER, builder.shared, item, expr.span)
        begin_body(nested_builder, ty)
        lower_constant_body(nested_builder, expr.body)
    return Const(C_ITEM, ty, 0, item, get_identity_args(builder))


def _lower_closure_into(
    builder: Builder, dest: Place, expr: ast.Closure | ast.AsyncBlock, closure: ClosureInfo
) -> None:
    if closure.item not in builder.shared.bodies:  # a guard is built once for each alternative
        nested_builder = Builder(_DISPATCHER, builder.shared, closure.item, expr.span)
        begin_body(nested_builder, closure.output)
        nested_builder.source_info.closure, nested_builder.source_info.closure_expr = closure, expr
        if isinstance(expr, ast.Closure):
            lower_closure_body(nested_builder, expr, closure)
        else:
            lower_coroutine_body(nested_builder, expr, closure)
        for mentioned in nested_builder.uncaptured_places:
            place = get_variable_place(builder, -1 - mentioned.local, _get_closure_header_span(expr))
            if not mentioned.projection and place.local in builder.source_info.deferred_locals:
                emit_statement(builder, MENTION, MENTION_READ, None, [place], place.span)
    capture_info = CaptureInfo(closure, _get_closure_header_span(expr))
    values: list[Operand] = []
    for capture in closure.captures:
        place = _build_captured_place(builder, capture)
        if capture.mode == CAPTURE_VALUE:
            values.append(consume_place(builder, place))
            continue
        reference = new_temp(builder, mk_ref(place.ty, capture.mode != CAPTURE_REF), capture.span)
        kind = BORROW_SHARED
        if capture.mode != CAPTURE_REF:
            kind = BORROW_MUTABLE if builder.shared.tree.locals[capture.local].mutable else BORROW_UNIQUE
        emit_statement(builder, BORROW, kind, reference, [place], capture_info.header_span).detail = capture_info
        values.append(reference.to_move())
    if isinstance(expr, ast.AsyncBlock):
        values.append(make_scalar_const(TY_U8, STATE_UNRESUMED))
    emit_statement(builder, AGGREGATE, 0, dest, values, expr.span).detail = capture_info


def _build_captured_place(builder: Builder, capture: Capture) -> Place:
    place = get_variable_place(builder, capture.local, capture.span)
    for position in range(len(capture.projections)):
        projection, ty = capture.projections[position], capture.projection_types[position + 1]
        place = place.project_deref(ty) if projection == DEREF_PROJECTION else place.project_field(projection, ty)
    return place


def _bind_captures(builder: Builder, closure: ClosureInfo, environment: Place) -> None:
    builder.is_nested = True
    builder.captures = closure.captures
    for index in range(len(closure.captures)):
        capture = closure.captures[index]
        ty = capture.projection_types[-1]
        if capture.mode == CAPTURE_VALUE:
            builder.capture_places.append(environment.project_field(index, ty))
        else:
            builder.capture_places.append(
                environment.project_field(index, mk_ref(ty, capture.mode != CAPTURE_REF)).project_deref(ty)
            )


def lower_closure_body(builder: Builder, expr: ast.Closure, closure: ClosureInfo) -> None:
    if expr.is_async:
        builder.shared.async_closures.add(closure.item)
    by_value = closure.kind == CLOSURE_FN_ONCE
    environment = builder.body.new_local(
        closure.ty if by_value else mk_ref(closure.ty, closure.kind == CLOSURE_FN_MUT), expr.span
    )
    args_tuple = builder.body.new_local(mk_tuple(tuple(closure.inputs)), expr.span)
    builder.body.param_count = 2
    _bind_captures(builder, closure, environment if by_value else environment.project_deref(closure.ty))
    schedule_drop_in_current_scope(builder, environment.local)
    for position in range(len(expr.params)):
        pat = expr.params[position].pat
        param = builder.body.new_local(closure.inputs[position], pat.span)
        builder.source_info.parameters.append(param.local)
        emit_assign(builder, param, args_tuple.project_field(position, param.ty).to_move(), pat.span)
        _annotate_local(builder, param.local, pat.id)
        _bind_parameter(builder, pat, param)
    _annotate_local(builder, 0, expr.id)
    _lower_body_value(builder, expr.body)


def _annotate_local(builder: Builder, local: int, node_id: int) -> None:
    annotation = get_annotation(builder, node_id)
    if annotation is not None:
        builder.source_info.annotations[local] = annotation


def lower_coroutine_body(builder: Builder, expr: ast.AsyncBlock, closure: ClosureInfo) -> None:
    environment = builder.body.new_local(closure.ty, expr.span)
    builder.body.new_local(mk_ref(mk_adt(get_lang_item("core::task::Context"), (ERASED,)), True), expr.span)
    builder.body.param_count = 2
    _bind_captures(builder, closure, environment)
    schedule_drop_in_current_scope(builder, environment.local)
    _lower_body_value(builder, expr.body)


def _begin_promoted(builder: Builder, ty: Ty, span: int) -> Builder:
    nested_builder = Builder(_DISPATCHER, builder.shared, builder.body.item, span)
    begin_body(nested_builder, ty)
    nested_builder.promoted_owner = builder.body if builder.promoted_owner is None else builder.promoted_owner
    nested_builder.is_constant = builder.is_constant
    nested_builder.overflow_mode = builder.overflow_mode if builder.is_constant else UNCHECKED
    nested_builder.temp_scope = STATIC_SCOPE
    return nested_builder


def _finish_promoted(builder: Builder, nested_builder: Builder) -> Const:
    finish_body(
        nested_builder,
    )
    owner = nested_builder.promoted_owner
    assert owner is not None
    owner.promoted.append(nested_builder.body)
    return Const(
        C_PROMOTED,
        mk_ref(nested_builder.body.locals[0].ty),
        len(owner.promoted) - 1,
        owner.item,
        get_identity_args(builder),
    )


def lower_promoted(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Const:
    nested_builder = _begin_promoted(builder, get_type_after_adjustments(builder, expr, adjustment_count), expr.span)
    lower_adjusted_into(nested_builder, get_return_place(nested_builder, expr.span), expr, adjustment_count)
    return _finish_promoted(builder, nested_builder)


def _lower_offset_of_into(builder: Builder, dest: Place, expr: ast.OffsetOf) -> None:
    """Lower `offset_of!` to a promoted constant: the address of the field in a possibly unsized value at address 0."""
    span, ty = expr.span, builder.inference.targets[expr.id]
    assert ty is not None
    nested_builder = _begin_promoted(builder, TY_USIZE, span)
    base_pointer = new_temp(nested_builder, mk_ptr(ty, True), span)
    parts: list[Operand] = [make_scalar_const(mk_ptr(TY_UNIT), 0), make_scalar_const(TY_USIZE, 0)]
    emit_call(
        nested_builder,
        base_pointer,
        mk_ty(FN_DEF, get_lang_item("core::intrinsics::ptr_from_parts"), (ty,)),
        parts,
        span,
    )
    field = base_pointer.project_deref(ty)
    for index in builder.inference.field_indices[expr.id]:
        field = field.project_field(index, builder.type_queries.get_field_type(field.ty, 0, index))
    address = new_temp(nested_builder, mk_ptr(field.ty), span)
    emit_statement(nested_builder, BORROW, BORROW_RAW_CONST, address, [field], span)
    emit_statement(nested_builder, CAST, CAST_POINTER, get_return_place(nested_builder, span), [address], span)
    emit_assign(
        builder,
        dest,
        spill_to_temp(builder, _finish_promoted(builder, nested_builder), span).project_deref(TY_USIZE),
        span,
    )


def _get_closure_header_span(expr: ast.Closure | ast.AsyncBlock) -> int:
    """Return the span of the part of the closure `expr` before its body."""
    if isinstance(expr, ast.AsyncBlock):
        return get_first_token_span(expr.span)
    return join_spans(get_first_token_span(expr.span), get_first_token_span(expr.body.span) - NEXT_TOKEN)


@final
class _BodyDispatcher(Dispatcher):
    def lower_into(self, builder: Builder, dest: Place, expr: ast.Expr) -> None:
        lower_into(builder, dest, expr)

    def lower_adjusted_into(self, builder: Builder, dest: Place, expr: ast.Expr, adjustment_count: int) -> None:
        lower_adjusted_into(builder, dest, expr, adjustment_count)

    def lower_operand(self, builder: Builder, expr: ast.Expr) -> Operand:
        return lower_operand(builder, expr)

    def lower_operands(self, builder: Builder, exprs: list[ast.Expr]) -> list[Operand]:
        return lower_operands(builder, exprs)

    def lower_condition(self, builder: Builder, expr: ast.Expr, else_target: JumpTarget) -> None:
        lower_condition(builder, expr, else_target)

    def lower_promoted(self, builder: Builder, expr: ast.Expr, adjustment_count: int) -> Const:
        return lower_promoted(builder, expr, adjustment_count)

    def lower_nested_or_builtin_into(self, builder: Builder, dest: Place, expr: ast.Expr) -> None:
        lower_nested_or_builtin_into(builder, dest, expr)

    def lower_inline_constant(self, builder: Builder, expr: ast.ConstBlock) -> Const:
        return lower_inline_constant(builder, expr)


_DISPATCHER: Final = _BodyDispatcher()
