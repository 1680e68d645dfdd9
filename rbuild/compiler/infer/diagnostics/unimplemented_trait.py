"""The error for a trait that a type does not implement, in a body or in a signature."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.diagnostics.cause_chain import guess_deeper_causes
from rbuild.compiler.infer.diagnostics.missing_impls import suggest_impl
from rbuild.compiler.infer.diagnostics.on_unimplemented import get_unimplemented_text
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.model.spans import NO_SPAN, get_last_token_span
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.traits.builtin import ROLE_AUTO, get_trait_role
from rbuild.compiler.types.traits.select import ParamEnv
from rbuild.compiler.types.ty.display import format_trait_ref, format_type
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import COROUTINE, Ty

_MAX_CHAIN_NOTES: Final = 6
_THREAD_SAFETY_VERBS: Final = {"Send": "sent", "Sync": "shared"}


def report_unimplemented_trait(env: ParamEnv, owner: Def, chain: list[Ty], span: int, message: str = "") -> Diagnostic:
    """Report the last goal of the cause `chain`, in the item `owner`. `message` overrides the trait's own."""
    future_goal = _find_future_goal(chain)
    if future_goal is not None:
        trait_name = future_goal.owner.name
        message = f"future cannot be {_THREAD_SAFETY_VERBS[trait_name]} between threads safely"
        diagnostic = report_error("", message, span, f"future is not `{trait_name}`")
        return _add_held_value_note(diagnostic.add_help(_describe_goal(chain[-1], owner)), owner, chain, future_goal)
    goal = chain[-1]
    for outer in chain[:-1]:
        if outer.args[0] is goal.args[0] and get_unimplemented_text(outer, owner).message:
            goal = outer  # a blanket impl's condition says less than the message of the trait that was required
            break
    text = get_unimplemented_text(goal, owner)
    message = message or text.message or f"the trait bound `{format_type(goal, owner)}` is not satisfied"
    is_sized = goal.item is SIZED.item
    label = text.label or ("doesn't have a size known at compile-time" if is_sized else _describe_goal(goal, owner))
    diagnostic = report_error("E0277", message, span, label)
    for note in text.notes:
        diagnostic.add_note(note)
    chain = chain + guess_deeper_causes(env, chain[-1])
    if text.label or chain[-1] is not goal:
        diagnostic.add_help(_describe_goal(chain[-1], owner))
    for note in get_unimplemented_text(chain[-1], owner).notes if chain[-1] is not goal else []:
        diagnostic.add_note(note)
    future_goal = _find_future_goal(chain)
    if future_goal is not None:
        return _add_held_value_note(diagnostic, owner, chain, future_goal)
    add_chain_notes(diagnostic, owner, chain)
    suggest_impl(diagnostic, env, owner, chain[-1])
    return diagnostic


def _describe_goal(goal: Ty, owner: Def) -> str:
    return f"the trait `{format_trait_ref(goal, owner)}` is not implemented for `{format_type(goal.args[0], owner)}`"


def add_chain_notes(diagnostic: Diagnostic, owner: Def, chain: list[Ty]) -> None:
    """Add a note for each goal of `chain` that requires the next one, innermost first."""
    notes: list[str] = []
    for goal in reversed(chain[:-1]):
        type_name = format_type(goal.args[0], owner)
        if get_trait_role(goal.owner) == ROLE_AUTO and goal.item is chain[-1].item:
            notes.append(f"required because it appears within the type `{type_name}`")
        elif goal.owner.crate.origin != SYSROOT or goal.owner.name != "FromResidual":
            notes.append(f"required for `{type_name}` to implement `{format_trait_ref(goal, owner)}`")
    if len(notes) > _MAX_CHAIN_NOTES:
        notes[_MAX_CHAIN_NOTES - 2 : -1] = [f"{len(notes) - _MAX_CHAIN_NOTES + 1} more requirements are not shown"]
    for note in notes:
        diagnostic.add_note(note)


def _find_future_goal(chain: list[Ty]) -> Ty | None:
    """Return the innermost goal of `chain` that a coroutine is `Send` or `Sync`, if a later goal explains it."""
    for goal in reversed(chain[:-1]):
        if (
            goal.args[0].kind == COROUTINE
            and goal.owner.crate.origin == SYSROOT
            and goal.owner.name in _THREAD_SAFETY_VERBS
        ):
            return goal
    return None


def _add_held_value_note(diagnostic: Diagnostic, owner: Def, chain: list[Ty], future_goal: Ty) -> Diagnostic:
    """Point at the value that keeps `future_goal`, a goal of `chain`, from holding."""
    trait_name = future_goal.owner.name
    coroutine, held_ty = future_goal.args[0], chain[chain.index(future_goal) + 1].args[0]
    if held_ty is coroutine.args[-1]:
        return diagnostic.add_note(f"the future captures a value that is not `{trait_name}`")
    for saved_ty, value_span, await_span in get_providers().list_suspended_values(coroutine.owner):
        if subst(saved_ty, coroutine.args) is held_ty and value_span != NO_SPAN:
            labels = [
                (get_last_token_span(await_span), "await occurs here, with the value maybe used later"),
                (value_span, f"has type `{format_type(held_ty, owner)}` which is not `{trait_name}`"),
            ]
            return diagnostic.add_span_note(
                f"future is not `{trait_name}` as this value is used across an await", labels
            )
    return diagnostic.add_note(f"a value of type `{format_type(held_ty, owner)}` is held across an await")
