"""Checks of operations that require `unsafe`, and of two that are rejected even there: invalid transmutes and unaligned
references.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.mir.type_queries import get_typeck_root
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, STATIC, Def
from rbuild.compiler.model.diagnostic import UnsupportedError, report_error
from rbuild.compiler.mono.type_layout import TooGenericError, get_generic_layout
from rbuild.compiler.resolve.api import get_attributes, get_signature
from rbuild.compiler.syntax.ast import RES_DEF, Block, Expr, FieldAccess, Index, PathExpr
from rbuild.compiler.types.lower.items import get_repr_options
from rbuild.compiler.types.traits.param_env import with_opaques_revealed
from rbuild.compiler.types.traits.solver import get_component_types, is_sized
from rbuild.compiler.types.ty.fold import erase_all_regions
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    COROUTINE,
    FN_DEF,
    FN_PTR,
    FN_UNSAFE,
    HAS_PARAM,
    PARAM,
    PTR,
    REF,
    SLICE,
    Ty,
    get_pointee,
    mk_tuple,
)

_SAFE_BEFORE_2024: Final = frozenset(["set_var", "remove_var", "before_exec"])


@final
class UnsafetyChecker:
    def __init__(self, context: BodyCheckContext) -> None:
        self._context: Final = context
        self._in_unsafe_fn: Final = context.item.kind == FN and get_signature(context.item).is_unsafe
        self._unsafe_blocks_used: Final[list[bool]] = []

    def enter_unsafe_block(self) -> None:
        self._unsafe_blocks_used.append(False)

    def leave_unsafe_block(self, block: Block) -> None:
        self._context.emit_lint("unsafe_code", "usage of an `unsafe` block", block.span)
        if not self._unsafe_blocks_used.pop():
            self._context.emit_lint(
                "unused_unsafe", "unnecessary `unsafe` block", block.span, "unnecessary `unsafe` block"
            )

    def require_unsafe(self, operation: str, span: int, reason: str) -> None:
        if self._unsafe_blocks_used:
            for index in range(len(self._unsafe_blocks_used)):
                self._unsafe_blocks_used[index] = True
        elif not self._in_unsafe_fn:
            report_error(
                "E0133", f"{operation} is unsafe and requires unsafe function or block", span, operation
            ).add_note(reason)
        else:
            message = f"{operation} is unsafe and requires unsafe block"
            self._context.emit_lint("unsafe_op_in_unsafe_fn", message, span, operation)

    def check_call(self, callee: Ty, span: int) -> None:
        reason = "consult the function's documentation for information on how to avoid undefined behavior"
        if callee.kind == FN_PTR and callee.value & FN_UNSAFE:
            self.require_unsafe("call to unsafe function", span, reason)
        if callee.kind != FN_DEF or callee.owner.kind != FN:
            return
        function = callee.owner
        is_sysroot = function.crate.origin == SYSROOT
        if get_signature(function).is_unsafe:
            was_safe = is_sysroot and function.name in _SAFE_BEFORE_2024 and self._context.body.edition < 2024
            if self._unsafe_blocks_used or not was_safe:
                self.require_unsafe(f"call to unsafe function `{function.name}`", span, reason)
            else:
                message = f"from edition 2024, a call to `{function.name}` requires an unsafe block"
                self._context.emit_lint("deprecated_safe_2024", message, span)
        elif _has_target_features(function) and not _has_target_features(self._context.item):
            operation = f"call to function `{function.name}` with `#[target_feature]`"
            self.require_unsafe(operation, span, "the processor may lack the features that it needs")

    def check_static_use(self, item: Def, span: int) -> None:
        header = get_signature(item)
        if header.is_mutable:
            self.require_unsafe("use of mutable static", span, "mutable statics can be mutated by multiple threads")
        elif header.is_foreign and header.is_unsafe:
            self.require_unsafe(
                "use of extern static", span, "extern statics are not controlled by the Rust type system"
            )

    def check_borrow(self, place: Expr, ty: Ty, span: int) -> None:
        """Check that a reference to `place`, which has type `ty`, is not to a misaligned field of a packed struct."""
        inference = self._context.inference
        packed_align = 0
        while isinstance(place, FieldAccess) or isinstance(place, Index):
            if inference.targets[place.id] is not None:
                break
            base = inference.get_adjusted_type(place.operand.id)
            if base.kind == ADT and get_repr_options(base.owner).packed != 0:
                packed_align = (
                    min(packed_align, get_repr_options(base.owner).packed)
                    if packed_align
                    else get_repr_options(base.owner).packed
                )
            place = place.operand
            if inference.adjustments[place.id] is not None:
                break
        if packed_align != 0:
            self.check_packed_borrow(ty, packed_align, span)

    def lint_static_mut_borrow(self, place: Expr, span: int) -> None:
        """Lint a borrow of `place` in a mutable static: by `&`, as a method receiver, or as a format argument."""
        while isinstance(place, FieldAccess) and self._context.inference.adjustments[place.operand.id] is None:
            place = place.operand
        item = place.path.item if isinstance(place, PathExpr) and place.path.res == RES_DEF else None
        if item is not None and item.kind == STATIC and get_signature(item).is_mutable:
            diagnostic = self._context.emit_lint("static_mut_refs", "creating a reference to mutable static", span)
            diagnostic.add_help("use `&raw const` or `&raw mut` instead to create a raw pointer")

    def check_packed_borrow(self, ty: Ty, packed_align: int, span: int) -> None:
        while ty.kind == ARRAY or ty.kind == SLICE:
            ty = ty.args[0]
        size, align = self._get_size_and_align(ty)
        if align > packed_align or size < 0:
            diagnostic = report_error("E0793", "reference to field of packed struct is unaligned", span)
            diagnostic.add_help(
                "copy the field contents to a local variable, or use a raw pointer and `read_unaligned`"
            )

    def check_transmute(self, source: Ty, target: Ty, span: int) -> None:
        context = self._context
        if erase_all_regions(source) is erase_all_regions(target):
            return
        coroutines = self._collect_coroutines(mk_tuple((source, target)), set())
        if context.item in [get_typeck_root(coroutine.owner) for coroutine in coroutines]:
            raise UnsupportedError("`transmute` of an `async` block in the function that contains it", span)
        source_size = self._get_size_and_align(source)[0]
        target_size = self._get_size_and_align(target)[0]
        if source.kind == REF and target.kind == REF and target.value > source.value:
            context.emit_lint("mutable_transmutes", "transmuting &T to &mut T is undefined behavior", span)
        if self._may_be_wide(source) and target.flags & HAS_PARAM == 0:
            source_size = -1
        if self._may_be_wide(target) and source.flags & HAS_PARAM == 0:
            target_size = -1
        if source_size == target_size >= 0:
            return
        if coroutines:  # their layout is unspecified, so the sizes may be equal under rustc
            raise UnsupportedError("`transmute` between a future and a type of another size", span)
        if source.kind == FN_DEF and target_size == 8:
            report_error("E0591", "can't transmute zero-sized type", span).add_help(
                "cast with `as` to a pointer instead"
            )
            return
        diagnostic = report_error(
            "E0512", "cannot transmute between types of different sizes, or dependently-sized types", span
        )
        for role, ty, size in (("source", source, source_size), ("target", target, target_size)):
            size_text = f"{size * 8} bits" if size >= 0 else "this type does not have a fixed size"
            diagnostic.add_note(f"{role} type: `{context.format_type(ty)}` ({size_text})")

    def _collect_coroutines(self, ty: Ty, visited: set[Ty]) -> list[Ty]:
        """Return the coroutine types that a value of `ty` contains, except behind pointers."""
        env = with_opaques_revealed(self._context.env)
        ty = env.normalize_ground(ty)
        if ty in visited:
            return []
        visited.add(ty)
        if ty.kind == COROUTINE:
            return [ty]
        return [
            coroutine
            for component in get_component_types(env, ty)
            for coroutine in self._collect_coroutines(component, visited)
        ]

    def _may_be_wide(self, ty: Ty) -> bool:
        is_pointer = ty.kind == REF or ty.kind == PTR
        return is_pointer and get_pointee(ty).kind == PARAM and not is_sized(self._context.env, get_pointee(ty))

    def _get_size_and_align(self, ty: Ty) -> tuple[int, int]:
        """Return the size and alignment of `ty`. The size is -1 if it depends on a generic parameter."""
        try:
            layout = get_generic_layout(self._context.env, ty)
        except TooGenericError:
            return -1, 1
        return layout.size, layout.align


def _has_target_features(function: Def) -> bool:
    for attr in get_attributes(function):
        if attr.name == "target_feature" and attr.args:
            return True
    return False
