"""Mentioned items: the instances that a function names only in code that lowering omits, such as an `if false`.

No code is generated for them, but their constants must evaluate, so that whether a program compiles does not depend
on optimization. Each is checked as a MENTION instance, whose fragment is empty and references further mentions.
"""

from __future__ import annotations

from rbuild.compiler.codegen.code import FRAGMENT_VERBATIM, AssemblyFragment
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.lower.inline_policy import may_inline
from rbuild.compiler.consteval.constants import evaluate_const
from rbuild.compiler.mir.ir import C_FUNCTION, C_ITEM, CALL, CAST, CAST_REIFY, CAST_UNSIZE, DROP, BasicBlock, Const
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.mono.dispatch import resolve_call, resolve_drop_glue, resolve_function_pointer
from rbuild.compiler.mono.instance import (
    FUNCTION,
    LAST_WITH_BODY,
    MENTION,
    VTABLE,
    Instance,
    intern_instance,
    strip_c_copy,
)
from rbuild.compiler.mono.shims import get_instance_body
from rbuild.compiler.mono.type_layout import get_coerced_tails
from rbuild.compiler.mono.vtables import get_vtable_entries, get_vtable_instance
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.kinds import DYN, FN_DEF, Ty


def add_mentioned_items(fragment: AssemblyFragment, lowered: LoweredFunction) -> None:
    """Make `fragment`, the code of `lowered`, reference the instances that only its omitted code names."""
    instance = lowered.instance
    if instance.kind != FUNCTION or instance.owner.crate.origin != WORKSPACE or len(lowered.body.blocks) == 1:
        return
    mentioned = _list_named_instances(lowered.omitted_blocks, instance.args)
    for block in lowered.body.blocks:  # the optimizer can remove a call after it was lowered
        for statement in block.statements:
            callee = statement.operands[0].ty if statement.kind == CALL else None
            if callee is not None and callee.kind == FN_DEF and callee.owner.crate.origin == WORKSPACE:
                target = resolve_call(monomorphize(callee, instance.args))
                if not may_inline(target):
                    mentioned.append(target)
    generated = {strip_c_copy(target) for target in fragment.referenced_instances}
    fragment.referenced_instances.extend(_to_mentions([target for target in mentioned if target not in generated]))


def check_mentioned_item(symbol: str, mention: Instance) -> AssemblyFragment:
    """Evaluate the constants of the instance that `mention` stands for."""
    instance = intern_instance(mention.index, mention.item, mention.args)
    fragment = AssemblyFragment(symbol, FRAGMENT_VERBATIM, "")
    if instance.kind == VTABLE:
        entries = [*get_vtable_entries(instance), resolve_drop_glue(instance.args[0])]
        fragment.referenced_instances = _to_mentions([entry for entry in entries if entry is not None])
        return fragment
    body, args = get_instance_body(instance)
    if instance.kind == FUNCTION and instance.owner.crate.origin != SYSROOT:
        for const in _list_constants(body.blocks):
            if const.kind == C_ITEM and const.item is not None:
                evaluate_const(const.item, tuple([monomorphize(arg, args) for arg in const.args]))
    fragment.referenced_instances = _to_mentions(_list_named_instances(body.blocks, args))
    return fragment


def _list_constants(blocks: list[BasicBlock]) -> list[Const]:
    operands = [operand for block in blocks for statement in block.statements for operand in statement.operands]
    tested = [block.operand for block in blocks]
    return [operand for operand in [*operands, *tested] if isinstance(operand, Const)]


def _list_named_instances(blocks: list[BasicBlock], args: tuple[Ty, ...]) -> list[Instance]:
    """Return the instances that `blocks` call, drop, take the address of or put in a vtable."""
    named: list[Instance | None] = [
        resolve_function_pointer(monomorphize(const.args[0], args))
        for const in _list_constants(blocks)
        if const.kind == C_FUNCTION
    ]
    for block in blocks:
        for statement in block.statements:
            if statement.kind != CALL and statement.kind != DROP and statement.kind != CAST:
                continue
            ty = monomorphize(statement.operands[0].ty, args)
            if statement.kind == DROP:
                named.append(resolve_drop_glue(ty))
            elif statement.kind == CALL:
                named.append(resolve_call(ty) if ty.kind == FN_DEF else None)
            elif statement.op == CAST_REIFY:
                named.append(resolve_function_pointer(ty))
            elif statement.op == CAST_UNSIZE and statement.dest is not None:
                named.append(_find_vtable(ty, monomorphize(statement.dest.ty, args)))
    return [instance for instance in named if instance is not None]


def _find_vtable(source: Ty, target: Ty) -> Instance | None:
    """Return the vtable that unsizing the pointer type `source` to `target` needs, if any."""
    tail, new_tail = get_coerced_tails(source, target)
    return get_vtable_instance(tail, new_tail) if new_tail.kind == DYN and tail.kind != DYN else None


def _to_mentions(instances: list[Instance]) -> list[Instance]:
    return [
        intern_instance(MENTION, instance.item, instance.args, instance.kind)
        for instance in dict.fromkeys(instances)
        if (instance.kind <= LAST_WITH_BODY or instance.kind == VTABLE) and _can_fail(instance)
    ]


def _can_fail(instance: Instance) -> bool:
    """Return whether `instance` can reach a constant that has not been evaluated for the same arguments before."""
    item = instance.item
    if item is not None and item.crate.origin != SYSROOT:
        return item.crate.origin == WORKSPACE or len(instance.args) > 0
    return any(_names_user_item(arg) for arg in instance.args)


def _names_user_item(ty: Ty) -> bool:
    item = ty.item
    return (item is not None and item.crate.origin != SYSROOT) or any(_names_user_item(arg) for arg in ty.args)
