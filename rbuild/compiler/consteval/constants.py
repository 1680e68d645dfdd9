"""The values of constants and statics, and the data that holds them in the program.

All allocations that outlive an evaluation become one CONSTANT_DATA instance, named after the item, so a table of a
thousand strings is one symbol. A pointer to a static refers to it only by name, so statics may point to each other.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.consteval.access import GlobalProvider, Memory
from rbuild.compiler.consteval.arithmetic import bits_to_int
from rbuild.compiler.consteval.machine import Interpreter
from rbuild.compiler.consteval.memory import ADDRESS_MASK, Allocation, EvalError, Pointer, to_bits
from rbuild.compiler.consteval.validity import validate_value
from rbuild.compiler.consteval.values import ConstData, ConstWord
from rbuild.compiler.model.defs import STATIC, TRAIT, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.mono.dispatch import resolve_drop_glue
from rbuild.compiler.mono.instance import CONSTANT_DATA, STATIC_DATA, VTABLE, Instance, intern_instance
from rbuild.compiler.mono.layout import REPR_MEMORY, REPR_SCALAR, REPR_ZERO_SIZED, SCALAR_SIZE_MASK, Layout, align_up
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.type_names import format_item_path
from rbuild.compiler.mono.vtable_layout import VTABLE_HEADER_SIZE
from rbuild.compiler.mono.vtables import get_vtable_entries
from rbuild.compiler.query.engine import Query
from rbuild.compiler.query.stages import CONST_EVAL, switch_stage
from rbuild.compiler.resolve.api import get_signature, has_body
from rbuild.compiler.types.lower.items import get_type_of
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.solver import is_freeze, monomorphize, resolve_trait_item
from rbuild.compiler.types.ty.kinds import NO_ARGS, TY_ERROR, Ty, mk_const


@final
class EvaluatedConst:
    def __init__(self, value: Allocation, layout: Layout, allocations: list[Allocation]) -> None:
        self.value: Final = value
        self.layout: Final = layout
        self.allocations: Final = allocations  # the parts of its CONSTANT_DATA, in order


def evaluate_const(item: Def, args: tuple[Ty, ...], promoted_index: int = -1) -> EvaluatedConst:
    """Evaluate the constant or static `item` with `args`, resolving a trait's constant to its impl. Raise
    AlreadyReportedError on failure.
    """
    args = tuple([monomorphize(arg, NO_ARGS) for arg in args])
    parent = item.parent
    if promoted_index < 0 and item.name and parent is not None and parent.kind == TRAIT:
        resolved = resolve_trait_item(item, args)
        if resolved is None or not has_body(resolved[0]):
            raise AlreadyReportedError
        item = resolved[0]
        args = tuple([monomorphize(arg, NO_ARGS) for arg in resolved[1]])
    result = _CONST_EVAL_QUERY.get(intern_instance(CONSTANT_DATA, item, args, promoted_index + 1))
    if result is None:
        raise AlreadyReportedError
    return result


def evaluate_type_level_const(item: Def, args: tuple[Ty, ...]) -> Ty:
    """Return the value of an integer, `bool` or `char` constant as a type-level constant, or the error type."""
    try:
        result = evaluate_const(item, args)
    except AlreadyReportedError:
        return TY_ERROR
    if result.layout.repr_kind != REPR_SCALAR or result.value.pointers:
        return TY_ERROR
    return mk_const(bits_to_int(to_bits(result.value), result.layout.ty))


def get_constant_words(item: Def, args: tuple[Ty, ...], promoted_index: int = -1) -> list[ConstWord]:
    """Return the scalars of a constant, or its address if it is promoted or its representation is REPR_MEMORY."""
    result = evaluate_const(item, args, promoted_index)
    layout = result.layout
    value = result.value
    if promoted_index >= 0 or layout.repr_kind == REPR_MEMORY:
        return [_pointer_to_word(Pointer(value, 0))]
    if layout.repr_kind == REPR_ZERO_SIZED:
        return []
    first = _read_word(value, 0, layout.first_scalar & SCALAR_SIZE_MASK)
    if layout.repr_kind == REPR_SCALAR:
        return [first]
    return [first, _read_word(value, layout.second_offset, layout.second_scalar & SCALAR_SIZE_MASK)]


def create_global_memory() -> Memory:
    """Return a `Memory` for reading the results of `evaluate_const`."""
    return Memory(_GLOBAL_PROVIDER)


def get_instance_data(target: Instance) -> ConstData:
    if target.kind == VTABLE:
        return _build_vtable_data(target)
    item = target.owner
    result = evaluate_const(item, target.args, target.index - 1)
    is_writable = item.kind == STATIC and target.index == 0 and get_signature(item).is_mutable
    if target.kind == STATIC_DATA:
        return _pack_allocations([result.value], _GLOBAL_PROVIDER.is_mutable_static(item))
    return _pack_allocations(result.allocations, is_writable)


def _pointer_to_word(pointer: Pointer) -> ConstWord:
    return ConstWord(
        (pointer.allocation.owner_offset + pointer.offset) & ADDRESS_MASK, pointer.allocation.owner_instance
    )


def _read_word(value: Allocation, offset: int, size: int) -> ConstWord:
    pointer = value.pointers.get(offset)
    if pointer is not None:
        return _pointer_to_word(pointer)
    return ConstWord(int.from_bytes(value.content[offset : offset + size], "little"), None)


def _pack_allocations(parts: list[Allocation], is_writable: bool) -> ConstData:
    chunks: list[bytes | bytearray] = []
    end = 0
    align = 1
    relocations: list[tuple[int, ConstWord]] = []
    for part in parts:
        chunks.extend([bytes(part.owner_offset - end), part.content])
        end = part.owner_offset + part.size
        align = max(align, part.align)
        for offset in sorted(part.pointers):
            relocations.append((part.owner_offset + offset, _pointer_to_word(part.pointers[offset])))
    return ConstData(b"".join(chunks), align, relocations, is_writable)


def _build_vtable_data(vtable: Instance) -> ConstData:
    layout = get_layout(vtable.args[0])
    entries = get_vtable_entries(vtable)
    content = bytes(8) + layout.size.to_bytes(8, "little") + layout.align.to_bytes(8, "little")
    targets = [(0, resolve_drop_glue(layout.ty))] + [
        (VTABLE_HEADER_SIZE + 8 * index, entry) for index, entry in enumerate(entries)
    ]
    relocations = [(offset, ConstWord(0, target)) for offset, target in targets if target is not None]
    return ConstData(content + bytes(8 * len(entries)), 8, relocations, False)


@final
class _EvaluatingGlobalProvider(GlobalProvider):
    def get_constant(self, item: Def, args: tuple[Ty, ...], promoted_index: int) -> Allocation:
        return evaluate_const(item, args, promoted_index).value

    def get_static(self, item: Def) -> Allocation:
        if _CONST_EVAL_QUERY.is_running(intern_instance(CONSTANT_DATA, item, NO_ARGS)):
            raise EvalError("encountered static that tried to access itself during initialization")
        return evaluate_const(item, NO_ARGS).value

    def is_mutable_static(self, static: Def) -> bool:
        return get_signature(static).is_mutable or not is_freeze(MONO_ENV, monomorphize(get_type_of(static), NO_ARGS))


@final
class _ConstEvalQuery(Query[Instance, EvaluatedConst | None]):
    def compute(self, key: Instance) -> EvaluatedConst | None:
        previous_stage = switch_stage(CONST_EVAL)
        try:
            return _evaluate_instance(key)
        except AlreadyReportedError:
            return None
        finally:
            switch_stage(previous_stage)

    def recover_from_cycle(self, key: Instance) -> EvaluatedConst | None:
        report_error(
            "E0391",
            f"cycle detected when evaluating `{format_item_path(key.owner, NO_ARGS)}`",
            _get_declaration_span(key.owner),
        )
        return None


def _get_declaration_span(item: Def) -> int:
    while not item.name and item.parent is not None:
        item = item.parent
    return get_signature(item).span


def _evaluate_instance(key: Instance) -> EvaluatedConst:
    item = key.owner
    body = get_providers().get_final_mir(item)
    if key.index > 0:
        body = body.promoted[key.index - 1]
    try:
        value, layout = Interpreter(_GLOBAL_PROVIDER, item).evaluate_body(body, key.args)
        allocations: list[Allocation] = []
        if item.kind == STATIC and key.index == 0:
            value.owner_instance = intern_instance(STATIC_DATA, item, NO_ARGS)
        elif key.index > 0 or layout.repr_kind == REPR_MEMORY:
            value.owner_instance = key
            allocations.append(value)
        _intern_allocations(value, key, allocations)
        validate_value(value, layout)
    except EvalError as eval_error:
        label = f"evaluation of `{format_item_path(item, key.args)}` failed here"
        report_error("E0080", eval_error.message, eval_error.span or body.span, label)
        raise AlreadyReportedError from None
    return EvaluatedConst(value, layout, allocations)


def _intern_allocations(value: Allocation, owner_instance: Instance, allocations: list[Allocation]) -> None:
    """Assign an offset in `owner_instance` to each allocation that is reachable from `value` and has no owner yet."""
    end = allocations[0].size if allocations else 0
    pending = [value]
    while pending:
        allocation = pending.pop()
        allocation.is_writable = False
        for pointer in allocation.pointers.values():
            target = pointer.allocation
            if target.owner_instance is None:
                if not target.is_live:
                    raise EvalError("encountered dangling pointer in final value of constant")
                target.owner_instance = owner_instance
                target.owner_offset = align_up(end, target.align)
                end = target.owner_offset + target.size
                allocations.append(target)
                pending.append(target)


_GLOBAL_PROVIDER: Final = _EvaluatingGlobalProvider()
_CONST_EVAL_QUERY: Final = _ConstEvalQuery()
