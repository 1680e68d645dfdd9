"""Lints on what a call is applied to, and on its calling convention."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.infer import results
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CONST, FN, IMPL, TRAIT, Def
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.resolve.def_map.path_resolution import lookup_without_recording_use
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE
from rbuild.compiler.resolve.metadata.registry import get_parent_module, get_scope
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lang_items import BOX, LangItem
from rbuild.compiler.types.lower.items import get_predicates, get_type_of
from rbuild.compiler.types.traits.solver import predicate_holds
from rbuild.compiler.types.ty.kinds import (
    ABIS,
    FN_ABI_SHIFT,
    FN_DEF,
    FN_PTR,
    INT,
    PARAM,
    REF,
    TRAIT_REF,
    UNEVALUATED,
    Ty,
    is_signed,
)

_ITERATOR: Final = LangItem("core::iter::Iterator")
# The prefixes of the methods that mutate through `&self`.
_INTERIOR_MUTATORS: Final = {
    "Atomic": ("store", "swap", "compare_", "fetch_", "update", "try_update"),
    "Cell": ("get", "set", "swap", "replace", "update"),
    "RefCell": ("borrow", "try_borrow", "replace", "swap"),
    "UnsafeCell": ("get",),
    "OnceCell": ("set", "get_or_init"),
    "OnceLock": ("get", "set", "wait"),
    "LazyCell": ("force",),
    "LazyLock": ("force",),
    "Mutex": ("lock", "try_lock", "clear_poison"),
    "RwLock": ("read", "try_read", "write", "try_write"),
    "Once": ("call_once", "wait"),
    "Condvar": ("wait", "notify_"),
}
# The unstable methods of the standard library that take `self` by value, and would therefore be chosen first.
_UNSTABLE_ITERATOR_METHODS: Final = frozenset(
    "intersperse intersperse_with array_chunks collect_into map_windows is_partitioned partition_in_place cmp_by eq_by "
    "partial_cmp_by".split()
)
_UNSTABLE_SIGNED_METHODS: Final = ("div_ceil", "next_multiple_of")


def lint_function_call(context: BodyCheckContext, call: ast.Call, callee: Ty) -> None:
    if context.levels.is_enabled("ffi_unwind_calls") and _get_foreign_abi(callee).endswith("-unwind"):
        context.emit_lint("ffi_unwind_calls", "call to a foreign function that may unwind", call.span)
    if callee.kind != FN_DEF or callee.owner.kind != FN:
        return
    for arg in call.args:
        ty = context.inference.types[arg.id]
        if ty.kind == REF and ty.args[1].kind == FN_DEF and _uses_address(callee, ty):
            _emit_function_item_reference(context, arg)
    first = call.args[0] if call.args else None
    if isinstance(first, ast.Borrow) and not first.mutable:
        _lint_interior_mutation(context, first.operand, callee.owner, call.span)


def lint_method_receiver(context: BodyCheckContext, call: ast.MethodCall, method: Def) -> None:
    receiver = call.receiver
    _lint_interior_mutation(context, receiver, method, call.span)
    if method.crate.origin != SYSROOT and method.parent is not None and method.parent.kind == TRAIT:
        if call.scope is not None and _is_ambiguously_imported(method.parent, call.scope):
            message = f"use of the trait `{method.parent.name}`, whose name two glob imports provide"
            context.emit_lint("ambiguous_glob_imported_traits", message, call.method.span)
        if _has_unstable_method(context, context.inference.types[receiver.id], method.name):
            message = "a method with this name may be added to the standard library in the future"
            context.emit_lint("unstable_name_collisions", message, call.method.span).add_help(
                f"call it as `{method.parent.name}::{method.name}(..)`"
            )
    adjustments = context.inference.adjustments[receiver.id]
    if adjustments and isinstance(receiver, ast.Call) and BOX.is_adt_of(context.inference.types[receiver.id]):
        constructor = context.inference.types[receiver.callee.id].item
        is_borrowed = adjustments[0].kind == results.DEREF and context.get_adjusted_type(receiver).kind == REF
        if (
            is_borrowed
            and constructor is not None
            and constructor.crate.origin == SYSROOT
            and constructor.name == "new"
        ):
            context.emit_lint("unused_allocation", "unnecessary allocation, use `&` instead", receiver.span)


def lint_pointer_formatting(context: BodyCheckContext, format_args: ast.FormatArgs) -> None:
    for index, trait in format_args.slots:
        ty = context.inference.types[format_args.args[index].id]
        if trait == "Pointer" and ty.kind == REF and ty.args[1].kind == FN_DEF:
            _emit_function_item_reference(context, format_args.args[index])


def _emit_function_item_reference(context: BodyCheckContext, reference: ast.Expr) -> None:
    message = "taking a reference to a function item does not give a function pointer"
    context.emit_lint("function_item_references", message, reference.span).add_help("cast the function to `fn(..)`")


def _uses_address(callee: Ty, argument: Ty) -> bool:
    """Return whether `callee` transmutes `argument`, or requires `fmt::Pointer` of it."""
    if callee.owner.name == "transmute" and callee.owner.crate.origin == SYSROOT:
        return True
    return any(
        predicate.kind == TRAIT_REF
        and predicate.owner.name == "Pointer"
        and predicate.owner.crate.origin == SYSROOT
        and predicate.args[0].kind == PARAM
        and callee.args[predicate.args[0].value] is argument
        for predicate in get_predicates(callee.owner)
    )


def _get_foreign_abi(callee: Ty) -> str:
    if callee.kind == FN_PTR:
        return ABIS[callee.value >> FN_ABI_SHIFT]
    return get_signature(callee.owner).abi if callee.kind == FN_DEF and get_signature(callee.owner).is_foreign else ""


def _lint_interior_mutation(context: BodyCheckContext, receiver: ast.Expr, method: Def, span: int) -> None:
    constant = context.inference.targets[receiver.id] if isinstance(receiver, ast.PathExpr) else None
    if constant is None or constant.kind != UNEVALUATED or constant.owner.kind != CONST:
        return
    impl = method.parent
    if method.crate.origin != SYSROOT or impl is None or impl.kind != IMPL:
        return
    owner = get_type_of(impl).item
    if owner is None or owner is not context.inference.types[receiver.id].item or method.name == "get_mut":
        return
    if method.name.startswith(_INTERIOR_MUTATORS.get("Atomic" if owner.name.startswith("Atomic") else owner.name, ())):
        message = f"`{method.name}` mutates a temporary copy of the constant `{constant.owner.name}`"
        context.emit_lint("const_item_interior_mutations", message, span).add_help("use a `static` instead")


def _is_ambiguously_imported(trait: Def, scope: Def) -> bool:
    module = get_scope(get_parent_module(scope))
    binding = lookup_without_recording_use(module, trait.name, TYPE_NAMESPACE)
    return binding is not None and binding.is_ambiguous and binding.item is trait and "_" not in module.imports


def _has_unstable_method(context: BodyCheckContext, ty: Ty, name: str) -> bool:
    if ty.kind == INT:
        return name == "div_floor" or (is_signed(ty) and name in _UNSTABLE_SIGNED_METHODS)
    return name in _UNSTABLE_ITERATOR_METHODS and predicate_holds(context.env, _ITERATOR.make_trait_ref(ty))
