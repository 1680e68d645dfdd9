"""The MIR that drops a value of a concrete type. If the destructor of one field panics, the remaining fields are still
dropped.
"""

from __future__ import annotations

from rbuild.compiler.mir.ir import (
    ADD,
    BINARY,
    BORROW,
    BORROW_RAW_MUT,
    C_ZERO_SIZED,
    CALL,
    CAST,
    CAST_TRANSMUTE,
    CAST_UNSIZE,
    DROP,
    EQ,
    IF,
    INDEX,
    LEN,
    RESUME,
    SWITCH_VARIANT,
    UNWIND_ABORT,
    UNWIND_CONTINUE,
    USE,
    Body,
    Const,
    Place,
    ProjectionElem,
    Statement,
    make_scalar_const,
)
from rbuild.compiler.model.defs import ENUM, UNION
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.dispatch import get_destructor, is_box, resolve_drop_glue
from rbuild.compiler.mono.shim_builder import ShimBuilder
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.resolve.api import get_lang_item
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    FN_PTR,
    SLICE,
    TY_BOOL,
    TY_U8,
    TY_UNIT,
    TY_USIZE,
    Ty,
    mk_ptr,
    mk_slice,
    mk_tuple,
    mk_ty,
)


def build_drop_glue_body(ty: Ty) -> Body:
    shim = ShimBuilder(get_lang_item("core::ops::Drop"), [mk_ptr(ty, True)], TY_UNIT)
    pointer = shim.params[0]
    if ty.kind == DYN:
        _emit_virtual_drop(shim, pointer)
    elif ty.kind == ARRAY:
        elements = mk_slice(ty.args[0])
        shim.emit_statement(
            DROP,
            0,
            None,
            [shim.emit_to_temp(CAST, CAST_UNSIZE, mk_ptr(elements, True), [pointer]).project_deref(elements)],
        )
    elif ty.kind == SLICE:
        _emit_slice_drop(shim, pointer.project_deref(ty))
    else:
        _emit_destructor_and_field_drops(shim, pointer, ty)
    return shim.finish_body()


def _emit_virtual_drop(shim: ShimBuilder, pointer: Place) -> None:
    data = mk_ptr(TY_U8, True)
    vtable = mk_ptr(TY_USIZE)
    parts = shim.emit_to_temp(CAST, CAST_TRANSMUTE, mk_tuple((data, vtable)), [pointer])
    address = shim.emit_to_temp(USE, 0, TY_USIZE, [parts.project_field(1, vtable).project_deref(TY_USIZE)])
    call = shim.body.new_block()
    exit_block = shim.body.new_block()
    shim.terminate_block(
        IF, shim.emit_to_temp(BINARY, EQ, TY_BOOL, [address, make_scalar_const(TY_USIZE, 0)]), [], [exit_block, call]
    )
    shim.current_index = call
    function = shim.emit_to_temp(CAST, CAST_TRANSMUTE, mk_ty(FN_PTR, None, (data, TY_UNIT)), [address])
    shim.emit_statement(CALL, 0, shim.return_place, [function, parts.project_field(0, data)])
    shim.get_current_block().set_goto(exit_block)
    shim.current_index = exit_block


def _emit_slice_drop(shim: ShimBuilder, elements: Place) -> None:
    length = shim.emit_to_temp(LEN, 0, TY_USIZE, [elements])
    position = shim.emit_to_temp(USE, 0, TY_USIZE, [make_scalar_const(TY_USIZE, 0)])
    entry = shim.get_current_block()
    cleanup = _emit_element_drop_loop(shim, elements, position, length, UNWIND_ABORT)
    shim.get_current_block().terminator = RESUME
    entry.set_goto(_emit_element_drop_loop(shim, elements, position, length, cleanup))


def _emit_element_drop_loop(shim: ShimBuilder, elements: Place, position: Place, length: Place, unwind: int) -> int:
    """Emit a loop that drops `elements` from `position` on. Return its header block, and leave `shim` at its exit
    block.
    """
    header_block, body_block, exit_block = [shim.body.new_block(unwind == UNWIND_ABORT) for _ in range(3)]
    element = elements.ty.args[0]
    shim.current_index = header_block
    shim.terminate_block(IF, shim.emit_to_temp(BINARY, EQ, TY_BOOL, [position, length]), [], [exit_block, body_block])
    shim.current_index = body_block
    element_place = elements.project(ProjectionElem(INDEX, element, position.local))
    address = shim.emit_to_temp(BORROW, BORROW_RAW_MUT, mk_ptr(element, True), [element_place])
    shim.emit_statement(BINARY, ADD, position, [position, make_scalar_const(TY_USIZE, 1)])
    shim.emit_statement(DROP, 0, None, [address.project_deref(element)], unwind)
    shim.get_current_block().set_goto(header_block)
    shim.current_index = exit_block
    return header_block


def _emit_destructor_and_field_drops(shim: ShimBuilder, pointer: Place, ty: Ty) -> None:
    value = pointer.project_deref(ty)
    method = get_destructor(ty)
    if method is not None and is_box(ty):
        unwind = shim.build_cleanup_block(
            Statement(CALL, 0, shim.return_place, [Const(C_ZERO_SIZED, method), pointer], NO_SPAN), -1
        )
        if resolve_drop_glue(ty.args[0]) is not None:
            shim.emit_statement(DROP, 0, None, [value.project_deref(ty.args[0])], unwind)
        else:
            shim.body.blocks.pop()
        shim.emit_call(shim.return_place, method, [pointer])
        return
    variants = _collect_fields_to_drop(value)
    if method is not None:
        unwind = UNWIND_CONTINUE
        if len(variants) > 0:
            entry = shim.current_index
            unwind = shim.current_index = shim.body.new_block(True)
            _emit_field_drops(shim, value, variants, True)
            shim.get_current_block().terminator = RESUME
            shim.current_index = entry
        shim.emit_call(shim.return_place, method, [pointer], unwind)
    _emit_field_drops(shim, value, variants, False)


def _collect_fields_to_drop(value: Place) -> dict[int, list[Place]]:
    """Return the fields of `value` that need dropping, by variant. Variants without any are omitted."""
    places_by_variant: dict[int, list[Place]] = {}
    if value.ty.kind == ADT and value.ty.owner.kind == UNION:
        return places_by_variant
    for variant, fields in enumerate(get_layout(value.ty).variants):
        places = [value.project_field(index, field.ty, variant) for index, field in enumerate(fields.layouts)]
        places = [place for place in places if resolve_drop_glue(place.ty) is not None]
        if places and not fields.is_uninhabited:
            places_by_variant[variant] = places
    return places_by_variant


def _emit_field_drops(shim: ShimBuilder, value: Place, variants: dict[int, list[Place]], in_cleanup: bool) -> None:
    if len(variants) == 0:
        return
    if value.ty.kind != ADT or value.ty.owner.kind != ENUM:
        _emit_drop_ladder(shim, variants[0], in_cleanup)
        return
    arms = [shim.body.new_block(in_cleanup) for _ in variants]
    exit_block = shim.body.new_block(in_cleanup)
    is_exhaustive = len(variants) == len(get_layout(value.ty).variants)
    shim.terminate_block(SWITCH_VARIANT, value, list(variants), arms if is_exhaustive else [*arms, exit_block])
    for arm, places in zip(arms, variants.values(), strict=True):
        shim.current_index = arm
        _emit_drop_ladder(shim, places, in_cleanup)
        shim.get_current_block().set_goto(exit_block)
    shim.current_index = exit_block


def _emit_drop_ladder(shim: ShimBuilder, places: list[Place], in_cleanup: bool) -> None:
    unwinds = [UNWIND_ABORT if in_cleanup else UNWIND_CONTINUE] * len(places)
    if not in_cleanup:
        for index in range(len(places) - 1, 0, -1):
            unwinds[index - 1] = shim.build_drop_cleanup(places[index], unwinds[index])
    for index in range(len(places)):
        shim.emit_statement(DROP, 0, None, [places[index]], unwinds[index])
