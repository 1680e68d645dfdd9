"""Unification with rollback. Regions are ignored, since the borrow checker relates them."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.query.database import register_cache
from rbuild.compiler.types.ty.fold import contains_type
from rbuild.compiler.types.ty.kinds import (
    ERROR,
    FLOAT,
    FLOAT_VAR,
    HAS_VAR,
    INT,
    INT_VAR,
    RE_ERASED,
    TY_ERROR,
    VAR,
    Ty,
    is_infer_var,
    shallow_resolve,
)

_TRAIL: Final[list[Ty]] = register_cache("unification trail", [])


@final
class _BindingCounter:
    def __init__(self) -> None:
        self.count = 0


_BINDING_COUNTER: Final = _BindingCounter()


def take_snapshot() -> int:
    return len(_TRAIL)


def rollback_to(snapshot_index: int) -> None:
    """Unbind the variables that were bound since `take_snapshot` returned `snapshot_index`."""
    while len(_TRAIL) > snapshot_index:
        _TRAIL.pop().binding = None


def commit_snapshot(snapshot_index: int) -> None:
    """Discard the undo log since `snapshot_index`. This is called at the end of a body, whose variables are not shared."""
    del _TRAIL[snapshot_index:]


def get_variable_bound_at(snapshot_index: int) -> Ty:
    """Return the first variable that was bound after `take_snapshot` returned `snapshot_index`."""
    return _TRAIL[snapshot_index]


def get_binding_count() -> int:
    """Return the total number of bindings made. An unchanged count means that inference has made no progress."""
    return _BINDING_COUNTER.count


def bind_variable(variable: Ty, ty: Ty) -> None:
    variable.binding = ty
    _TRAIL.append(variable)
    _BINDING_COUNTER.count += 1


def unify(left: Ty, right: Ty) -> bool:
    """Unify `left` and `right`, and return whether that succeeded. A failure leaves no bindings."""
    if left is right:
        return True
    snapshot_index = len(_TRAIL)
    if _unify_without_rollback(left, right):
        return True
    rollback_to(snapshot_index)
    return False


def unify_all(left: tuple[Ty, ...], right: tuple[Ty, ...]) -> bool:
    """Unify each element of `right` with the corresponding element of `left`, which may be longer."""
    snapshot_index = len(_TRAIL)
    for index in range(len(right)):
        if not _unify_without_rollback(left[index], right[index]):
            rollback_to(snapshot_index)
            return False
    return True


def can_unify(left: Ty, right: Ty) -> bool:
    snapshot_index = len(_TRAIL)
    result = _unify_without_rollback(left, right)
    rollback_to(snapshot_index)
    return result


def _unify_without_rollback(left: Ty, right: Ty) -> bool:
    left = shallow_resolve(left)
    right = shallow_resolve(right)
    if left is right:
        return True
    kind = left.kind
    if kind == right.kind and VAR <= kind <= FLOAT_VAR:
        _union_variables(left, right)
        return True
    if kind == VAR:
        return _bind_with_occurs_check(left, right)
    if right.kind == VAR:
        return _bind_with_occurs_check(right, left)
    if kind != right.kind:
        return _unify_different_kinds(left, right)
    if kind >= RE_ERASED:
        return True
    if left.item is not right.item or left.value != right.value or len(left.args) != len(right.args):
        return False
    for index in range(len(left.args)):
        if not _unify_without_rollback(left.args[index], right.args[index]):
            return False
    return True


def _union_variables(left: Ty, right: Ty) -> None:
    if left.rank > right.rank:
        bind_variable(right, left)
    else:
        right.rank = max(right.rank, left.rank + 1)
        bind_variable(left, right)


def _unify_different_kinds(left: Ty, right: Ty) -> bool:
    if (left.kind == INT_VAR and right.kind == INT) or (left.kind == FLOAT_VAR and right.kind == FLOAT):
        bind_variable(left, right)
    elif (right.kind == INT_VAR and left.kind == INT) or (right.kind == FLOAT_VAR and left.kind == FLOAT):
        bind_variable(right, left)
    elif left.kind == ERROR:
        bind_variables_to_error(right)
    elif right.kind == ERROR:
        bind_variables_to_error(left)
    else:
        return left.kind >= RE_ERASED and right.kind >= RE_ERASED
    return True


def _bind_with_occurs_check(variable: Ty, ty: Ty) -> bool:
    if ty.flags & HAS_VAR and len(ty.args) > 0 and contains_type(ty, variable):
        return False
    bind_variable(variable, ty)
    return True


def bind_variables_to_error(ty: Ty) -> None:
    """Bind the unresolved variables of `ty` to the error type, to suppress cascading errors."""
    variables: list[Ty] = []
    collect_unresolved_variables(ty, variables)
    for variable in variables:
        if variable.kind == VAR and variable.binding is None:
            bind_variable(variable, TY_ERROR)


def collect_unresolved_variables(ty: Ty, variables: list[Ty]) -> None:
    if ty.flags & HAS_VAR:
        ty = shallow_resolve(ty)
        if is_infer_var(ty):
            variables.append(ty)
        else:
            for arg in ty.args:
                collect_unresolved_variables(arg, variables)
