"""Lints on operations that are well typed but almost certainly unintended. rustc denies some of them by default."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.consteval.arithmetic import get_integer_range
from rbuild.compiler.infer import results
from rbuild.compiler.lints.casts import lint_invalid_value, lint_pointer_method, lint_transmute
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CONST, IMPL, VARIANT, Def
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import DEREF, EQ, GE, GT, LE, LIT_BYTE_STR, LIT_INT, LT, NE, Expr
from rbuild.compiler.types.lang_items import BOX, MANUALLY_DROP
from rbuild.compiler.types.lower.items import get_adt_def, get_type_of
from rbuild.compiler.types.traits.solver import is_copy, needs_drop
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, FLOAT, FN_DEF, HAS_PARAM, INT, PARAM, PTR, REF, SLICE, STR, Ty

_MIRRORED: Final = {LT: GT, GT: LT, LE: GE, GE: LE}
# By method: which argument is an ordering, and what it cannot be.
_ORDERINGS: Final = {
    "load": (0, "Release AcqRel"),
    "store": (1, "Acquire AcqRel"),
    "compare_exchange": (3, "Release AcqRel"),
    "compare_exchange_weak": (3, "Release AcqRel"),
    "fetch_update": (1, "Release AcqRel"),
}
_POINTER_ACCESS_FUNCTIONS: Final = frozenset(
    "read read_unaligned write write_unaligned replace from_raw_parts from_raw_parts_mut".split()
)


def lint_call(context: BodyCheckContext, call: ast.Call, callee: Ty) -> None:
    if callee.kind != FN_DEF or callee.owner.crate.origin != SYSROOT:
        return
    if not call.args:
        if callee.owner.name == "zeroed" or callee.owner.name == "uninitialized":
            lint_invalid_value(context, call, callee.owner.name == "zeroed")
        return
    function, first = callee.owner, call.args[0]
    name = function.name
    if function.parent is None or function.parent.kind == IMPL:
        return
    if (name == "drop" or name == "forget") and len(callee.args) == 1:
        _lint_useless_drop(context, call, name, callee.args[0])
    elif name == "discriminant" and callee.args[0].flags & HAS_PARAM == 0:
        if callee.args[0].kind != ADT or not get_adt_def(callee.args[0].owner).is_enum:
            message = "the return value of `mem::discriminant` is unspecified when called with a non-enum type"
            context.emit_lint("enum_intrinsics_non_enums", message, call.span)
    elif (name == "fence" or name == "compiler_fence") and _get_variant_name(first) == "Relaxed":
        context.emit_lint("invalid_atomic_ordering", "memory fences cannot have `Relaxed` ordering", first.span)
    elif name == "transmute":
        lint_transmute(context, call, callee.args[0], callee.args[1])
    elif name == "from_utf8" and isinstance(first, ast.Literal) and first.kind == LIT_BYTE_STR:
        if first.data.decode(errors="ignore").encode() != first.data:
            message = "calls to `from_utf8` with an invalid literal always return an error"
            context.emit_lint("invalid_from_utf8", message, call.span)
    elif name == "from_utf8_unchecked" and isinstance(first, ast.Literal) and first.kind == LIT_BYTE_STR:
        if first.data.decode(errors="ignore").encode() != first.data:
            message = "calls to `from_utf8_unchecked` with an invalid literal are undefined behavior"
            context.emit_lint("invalid_from_utf8_unchecked", message, call.span)
    elif (
        name in _POINTER_ACCESS_FUNCTIONS and context.get_adjusted_type(first).kind == PTR and _is_null(context, first)
    ):
        if name.startswith("from_raw_parts") or not _may_be_zero_sized(context.get_adjusted_type(first).args[0]):
            message = "calling this function with a null pointer is undefined behavior"
            context.emit_lint("invalid_null_arguments", message, call.span)


def _lint_useless_drop(context: BodyCheckContext, call: ast.Call, name: str, ty: Ty) -> None:
    lint_prefix = "dropping" if name == "drop" else "forgetting"
    message_prefix = f"calls to `std::mem::{name}` with"
    if name == "drop" and MANUALLY_DROP.is_adt_of(ty) and not is_copy(context.env, ty):
        message = f"{message_prefix} `std::mem::ManuallyDrop` instead of the inner value does nothing"
        context.emit_lint("undropped_manually_drops", message, call.span)
    elif not isinstance(call.args[0], ast.Call | ast.MethodCall | ast.Try | ast.Block):  # those have side effects
        if ty.kind == REF:
            context.emit_lint(
                f"{lint_prefix}_references",
                f"{message_prefix} a reference instead of an owned value does nothing",
                call.span,
            )
        elif is_copy(context.env, ty):
            context.emit_lint(
                f"{lint_prefix}_copy_types", f"{message_prefix} a value that implements `Copy` does nothing", call.span
            )


def lint_method_call(context: BodyCheckContext, call: ast.MethodCall, method: Def) -> None:
    adjustments = context.inference.adjustments[call.receiver.id]
    if (
        adjustments
        and adjustments[0].kind == results.BORROW
        and adjustments[0].mutable
        and _get_referenced_const(call.receiver) is not None
    ):
        diagnostic = context.emit_lint("const_item_mutation", "taking a mutable reference to a `const` item", call.span)
        diagnostic.add_note("each usage of a `const` item creates a new temporary")
    if method.crate.origin != SYSROOT:
        return
    lint_pointer_method(context, call, method)
    if method.name == "into_iter" and call.edition < 2024:
        _lint_into_iter(context, call)
    if method.name == "clone":
        ty = context.inference.types[call.receiver.id]
        if ty.kind == REF and ty.args[1].kind == REF and ty.args[1] is context.inference.types[call.id]:
            message = "using `.clone()` on a double reference copies the inner reference"
            context.emit_lint("suspicious_double_ref_op", message, call.method.span)
        if ty.kind == REF and ty is context.inference.types[call.id] and ty.args[1].kind in (ADT, STR, SLICE, PARAM):
            span = call.method.span
            diagnostic = context.emit_lint("noop_method_call", "call to `.clone()` on a reference does nothing", span)
            diagnostic.add_note(f"the type `{context.format_type(ty.args[1])}` does not implement `Clone`")
        return
    rule = _ORDERINGS.get(method.name)
    if rule is not None and rule[0] < len(call.args) and _is_atomic(method):
        ordering = call.args[rule[0]]
        if _get_variant_name(ordering) in rule[1].split():
            message = f"this ordering of `{method.name}` cannot be `{_get_variant_name(ordering)}`"
            context.emit_lint("invalid_atomic_ordering", message, ordering.span)


def _lint_into_iter(context: BodyCheckContext, call: ast.MethodCall) -> None:
    ty = context.inference.types[call.receiver.id]
    if ty.kind == ARRAY and call.edition < 2021:
        message = "this call iterates by reference, but from edition 2021 by value"
        context.emit_lint("array_into_iter", message, call.method.span)
    elif BOX.is_adt_of(ty) and ty.args[0].kind == SLICE:
        message = "this call iterates by reference, but from edition 2024 by value"
        context.emit_lint("boxed_slice_into_iter", message, call.method.span)


def lint_comparison(context: BodyCheckContext, expr: ast.Binary) -> None:
    ty = context.inference.types[expr.left.id]
    if ty.kind == FLOAT:
        for side in (expr.left, expr.right):
            if isinstance(side, ast.PathExpr) and side.path.segments[-1].name == "NAN":
                target = context.inference.targets[side.id]
                if target is not None and target.item is not None and target.owner.crate.origin == SYSROOT:
                    message = "incorrect NaN comparison, NaN cannot be directly compared to itself"
                    context.emit_lint("invalid_nan_comparisons", message, expr.span).add_help("use `is_nan()`")
    elif ty.kind == INT and expr.op != EQ and expr.op != NE:
        is_mirrored = isinstance(expr.left, ast.Literal)
        limit = expr.left if is_mirrored else expr.right
        if isinstance(limit, ast.Literal) and limit.kind == LIT_INT and not limit.parenthesized:
            op = _MIRRORED[expr.op] if is_mirrored else expr.op
            min_value, max_value = get_integer_range(ty)
            if limit.int_value == (min_value if op == LT or op == GE else max_value):
                context.emit_lint("unused_comparisons", "comparison is useless due to type limits", expr.span)


def lint_for_loop_iterable(context: BodyCheckContext, iterable: Expr) -> None:
    ty = context.inference.types[iterable.id]
    if ty.kind == ADT and ty.owner.crate.origin == SYSROOT and ty.owner.name in ("Option", "Result"):
        message = f"for loop over `{ty.owner.name}`. This is more readably written as an `if let` statement"
        context.emit_lint("for_loops_over_fallibles", message, iterable.span)


def lint_raw_deref(context: BodyCheckContext, deref: ast.Unary) -> None:
    """Lint `deref`, a dereference of a raw pointer that accesses the pointee and not only its address."""
    if _is_null(context, deref.operand) and not _may_be_zero_sized(context.inference.types[deref.id]):
        context.emit_lint("deref_nullptr", "dereferencing a null pointer", deref.span, "this is undefined behavior")


def lint_mutated_place(context: BodyCheckContext, place: Expr, span: int) -> None:
    """Lint `place`, which is assigned to or mutably borrowed at `span`."""
    if isinstance(place, ast.Unary) and place.op == DEREF and context.inference.types[place.operand.id].kind == PTR:
        source = _find_pointer_origin(context, place.operand)
        ty = context.inference.types[source.id]
        if ty.kind == REF and ty.value == 0 and _is_trivially_freeze(ty.args[1]):
            message = "writing through a `&T` is undefined behavior, consider using an `UnsafeCell`"
            context.emit_lint("invalid_reference_casting", message, span)


def _find_pointer_origin(context: BodyCheckContext, pointer: Expr) -> Expr:
    """Return the expression that `pointer` was cast from, looking through immutable variables."""
    while context.inference.types[pointer.id].kind == PTR:
        if isinstance(pointer, ast.Cast):
            pointer = pointer.operand
        elif isinstance(pointer, ast.MethodCall) and pointer.method.name in ("cast", "cast_mut", "cast_const"):
            pointer = pointer.receiver
        elif isinstance(pointer, ast.PathExpr) and pointer.path.res == ast.RES_LOCAL:
            if pointer.path.index not in context.let_initializers:
                break
            pointer = context.let_initializers[pointer.path.index]
        else:
            break
    return pointer


def lint_assignment(context: BodyCheckContext, assign: ast.Assign) -> None:
    lint_mutated_place(context, assign.target, assign.span)
    place, inference = assign.target, context.inference
    while isinstance(place, ast.FieldAccess | ast.Index) and inference.adjustments[place.operand.id] is None:
        place = place.operand
    if _get_referenced_const(place) is not None and not needs_drop(context.env, inference.types[place.id]):
        diagnostic = context.emit_lint("const_item_mutation", "attempting to modify a `const` item", assign.span)
        diagnostic.add_note("each usage of a `const` item creates a new temporary; the original will not be modified")


def lint_overloaded_index(context: BodyCheckContext, index: ast.Index) -> None:
    """Lint the overloaded `index` expression, which implicitly takes a reference to its base."""
    base = index.operand
    while isinstance(base, ast.FieldAccess) and context.inference.adjustments[base.operand.id] is None:
        base = base.operand
    if isinstance(base, ast.Unary) and base.op == DEREF and context.get_adjusted_type(base.operand).kind == PTR:
        if context.inference.types[index.operand.id].kind != REF:
            message = "implicit autoref creates a reference to the dereference of a raw pointer"
            context.emit_lint("dangerous_implicit_autorefs", message, index.span).add_help(
                "write the `&` or `&mut` out"
            )


def _get_referenced_const(expr: Expr) -> Def | None:
    item = expr.path.item if isinstance(expr, ast.PathExpr) and expr.path.res == ast.RES_DEF else None
    return item if item is not None and item.kind == CONST and item.crate.origin != SYSROOT else None


def _get_variant_name(expr: Expr) -> str:
    item = expr.path.item if isinstance(expr, ast.PathExpr) and expr.path.res == ast.RES_DEF else None
    return item.name if item is not None and item.kind == VARIANT else ""


def _is_atomic(method: Def) -> bool:
    impl = method.parent
    owner = get_type_of(impl).item if impl is not None and impl.kind == IMPL else None
    return owner is not None and owner.name.startswith("Atomic")


def _is_null(context: BodyCheckContext, pointer: Expr) -> bool:
    while isinstance(pointer, ast.Cast):
        pointer = pointer.operand
    if isinstance(pointer, ast.Literal):
        return pointer.kind == LIT_INT and pointer.int_value == 0
    function = context.inference.types[pointer.callee.id].item if isinstance(pointer, ast.Call) else None
    return function is not None and function.crate.origin == SYSROOT and function.name in ("null", "null_mut")


def _may_be_zero_sized(ty: Ty) -> bool:
    return ty.kind > FLOAT and ty.kind != REF and ty.kind != PTR


def _is_trivially_freeze(ty: Ty) -> bool:
    """Return whether `ty` is known to contain no `UnsafeCell`."""
    if ty.kind == ADT:
        fields = [field.ty for variant in get_adt_def(ty.owner).variants for field in variant.fields]
        return ty.owner.crate.origin != SYSROOT and all(field.kind <= FLOAT for field in fields)
    return ty.kind <= STR
