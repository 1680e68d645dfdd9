"""The body of each instance: the item's own MIR, or a compiler-generated shim."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.ir import (
    AGGREGATE,
    BORROW,
    BORROW_MUTABLE,
    BORROW_SHARED,
    C_ZERO_SIZED,
    CALL,
    DROP,
    UNWIND_CONTINUE,
    USE,
    Body,
    Const,
    Operand,
)
from rbuild.compiler.model.defs import VARIANT, Def
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.mono.dispatch import is_clone_trivial, resolve_drop_glue
from rbuild.compiler.mono.drop_glue import build_drop_glue_body
from rbuild.compiler.mono.instance import (
    CALL_SHIM,
    CLONE_SHIM,
    CLOSURE_POINTER,
    CONSTRUCTOR,
    DROP_GLUE,
    FUNCTION,
    REIFY_SHIM,
    Instance,
)
from rbuild.compiler.mono.shim_builder import ShimBuilder
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_item_span, get_lang_item, get_members
from rbuild.compiler.types.lower.items import get_fn_sig
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.kinds import (
    CLOSURE,
    COROUTINE,
    FN_DEF,
    FN_PTR,
    NO_ARGS,
    Ty,
    mk_ptr,
    mk_ref,
    mk_tuple,
    mk_ty,
)


def get_instance_body(instance: Instance) -> tuple[Body, tuple[Ty, ...]]:
    """Return the MIR of `instance`, and the arguments for its generic parameters."""
    if instance.kind == FUNCTION:
        return get_providers().get_final_mir(instance.owner), instance.args
    if instance.kind == DROP_GLUE and instance.args[0].kind == COROUTINE:
        coroutine = instance.args[0]
        body = get_providers().get_final_mir(coroutine.owner).drop_body
        assert body is not None
        return body, coroutine.args[:-2]
    return _SHIM_BODY.get(instance), NO_ARGS


@final
class _ShimBodyQuery(Query[Instance, Body]):
    def compute(self, key: Instance) -> Body:
        kind = key.kind
        if kind == DROP_GLUE:
            return build_drop_glue_body(key.args[0])
        if kind == CLONE_SHIM:
            return _build_clone_shim(key.args[0])
        if kind == CLOSURE_POINTER:
            return _build_closure_pointer_shim(key.args[0])
        if kind == CALL_SHIM:
            return _build_call_shim(key.owner, key.args[0], key.args[1])
        if kind == CONSTRUCTOR:
            return _build_constructor_shim(key.owner, key.args)
        return _build_forwarding_shim(key.owner, key.args, kind != REIFY_SHIM)


def _get_callee_signature(callee: Ty) -> Ty:
    if callee.kind == FN_DEF:
        return monomorphize(get_fn_sig(callee.owner), callee.args)
    return callee.args[-2] if callee.kind == CLOSURE else callee


def _monomorphize_signature_types(types: tuple[Ty, ...]) -> list[Ty]:
    """Return the input and output `types` of a signature, monomorphized outside its binder."""
    return [monomorphize(ty, NO_ARGS) for ty in types]


def _build_constructor_shim(item: Def, args: tuple[Ty, ...]) -> Body:
    types = _monomorphize_signature_types(_get_callee_signature(mk_ty(FN_DEF, item, args)).args)
    shim = ShimBuilder(item, types[:-1], types[-1])
    variant = get_members(types[-1].owner).index(item) if item.kind == VARIANT else 0
    shim.emit_statement(AGGREGATE, variant, shim.return_place, [param.to_move() for param in shim.params])
    return shim.finish_body()


def _build_forwarding_shim(item: Def, args: tuple[Ty, ...], receiver_by_pointer: bool) -> Body:
    callee = mk_ty(FN_DEF, item, args)
    types = _monomorphize_signature_types(_get_callee_signature(callee).args)
    if receiver_by_pointer:
        types[0] = mk_ptr(args[0], True)
    shim = ShimBuilder(item, types[:-1], types[-1], get_item_span(item))
    arguments: list[Operand] = [param.to_move() for param in shim.params]
    if receiver_by_pointer:
        arguments[0] = shim.params[0].project_deref(args[0]).to_move()
    shim.emit_call(shim.return_place, callee, arguments)
    return shim.finish_body()


def _build_call_shim(method: Def, callee: Ty, arguments: Ty) -> Body:
    by_value = method.name.endswith("once")
    output = monomorphize(_get_callee_signature(callee).args[-1], NO_ARGS)
    shim = ShimBuilder(method, [callee if by_value else mk_ref(callee), arguments], output, get_item_span(method))
    receiver = shim.params[0] if by_value else shim.params[0].project_deref(callee)
    args_tuple = shim.params[1]
    if callee.kind != CLOSURE:
        operands: list[Operand] = [receiver if callee.kind == FN_PTR else Const(C_ZERO_SIZED, callee)]
        operands.extend([args_tuple.project_field(index, ty).to_move() for index, ty in enumerate(arguments.args)])
        shim.emit_statement(CALL, 0, shim.return_place, operands)
        return shim.finish_body()
    has_drop = resolve_drop_glue(callee) is not None
    borrowed = shim.emit_to_temp(BORROW, BORROW_MUTABLE, mk_ref(callee, True), [receiver])
    call_mut = mk_ty(FN_DEF, get_lang_item("core::ops::FnMut::call_mut"), (callee, arguments))
    unwind = shim.build_drop_cleanup(receiver, UNWIND_CONTINUE) if has_drop else UNWIND_CONTINUE
    shim.emit_call(shim.return_place, call_mut, [borrowed.to_move(), args_tuple.to_move()], unwind)
    if has_drop:
        shim.emit_statement(DROP, 0, None, [receiver])
    return shim.finish_body()


def _build_closure_pointer_shim(closure: Ty) -> Body:
    types = _monomorphize_signature_types(_get_callee_signature(closure).args)
    shim = ShimBuilder(closure.owner, types[:-1], types[-1])
    args_tuple = shim.emit_to_temp(
        AGGREGATE, 0, mk_tuple(tuple(types[:-1])), [param.to_move() for param in shim.params]
    )
    call_once = mk_ty(FN_DEF, get_lang_item("core::ops::FnOnce::call_once"), (closure, args_tuple.ty))
    shim.emit_call(
        shim.return_place, call_once, [shim.emit_to_temp(AGGREGATE, 0, closure, []).to_move(), args_tuple.to_move()]
    )
    return shim.finish_body()


def _build_clone_shim(ty: Ty) -> Body:
    method = get_lang_item("core::clone::Clone::clone")
    shim = ShimBuilder(method, [mk_ref(ty)], ty)
    original = shim.params[0].project_deref(ty)
    if is_clone_trivial(ty):
        shim.emit_statement(USE, 0, shim.return_place, [original])
        return shim.finish_body()
    clones: list[Operand] = []
    unwind = UNWIND_CONTINUE
    fields = get_layout(ty).variants[0].layouts
    for index, field in enumerate(fields):
        borrowed = shim.emit_to_temp(BORROW, BORROW_SHARED, mk_ref(field.ty), [original.project_field(index, field.ty)])
        clone = shim.body.new_local(field.ty)
        shim.emit_call(clone, mk_ty(FN_DEF, method, (field.ty,)), [borrowed], unwind)
        clones.append(clone.to_move())
        if index < len(fields) - 1 and resolve_drop_glue(field.ty) is not None:
            unwind = shim.build_drop_cleanup(clone, unwind)
    shim.emit_statement(AGGREGATE, 0, shim.return_place, clones)
    return shim.finish_body()


_SHIM_BODY: Final = _ShimBodyQuery()
