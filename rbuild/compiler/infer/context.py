"""The state of type inference for one body.

An *expectation* is the type that the context expects an expression to have, or None. It guides literals, closures and
coercions, and is never unified by itself. A *hint* is a weaker expectation that must not be coerced to: the target of a
cast, or the unsized pointee of an expected pointer.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import NEVER_TO_ANY, Adjustment, InferenceResult
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.syntax.ast import (
    AsyncBlock,
    Call,
    Cast,
    Closure,
    Expr,
    Index,
    InlineAsm,
    Repeat,
    ResolvedBody,
    Unary,
)
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.builtin import NO, YES, is_trivially_sized
from rbuild.compiler.types.traits.param_env import ParamEnv, get_param_env
from rbuild.compiler.types.traits.select import HAS_ALIAS
from rbuild.compiler.types.traits.solver import FulfillmentContext
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_binder_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_VAR,
    PROJECTION,
    SLICE,
    STR,
    TY_ERROR,
    VAR,
    Ty,
    mk_ty,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import bind_variable, bind_variables_to_error, unify

EXPECTATION_HINT: Final = -1


def make_expectation_hint(ty: Ty) -> Ty:
    return Ty(EXPECTATION_HINT, None, (ty,), 0, 0, 0)


def get_required_type(expected: Ty | None) -> Ty | None:
    """Return the type of the expectation `expected`, or None if it is only a hint."""
    return None if expected is None or expected.kind == EXPECTATION_HINT else shallow_resolve(expected)


def get_expected_or_hinted_type(expected: Ty | None) -> Ty | None:
    """Return the type of the expectation `expected`, even if it is only a hint."""
    if expected is None:
        return None
    return shallow_resolve(expected.args[0] if expected.kind == EXPECTATION_HINT else expected)


def make_rvalue_expectation(ty: Ty) -> Ty:
    """Return the expectation for a value of type `ty`. It is only a hint if `ty` is unsized, since no value has such a
    type.
    """
    ty = shallow_resolve(ty)
    return make_expectation_hint(ty) if has_unsized_tail(ty) else ty


def has_unsized_tail(ty: Ty) -> bool:
    while ty.kind == ADT and not is_trivially_sized(ty):
        ty = shallow_resolve(subst(get_adt_def(ty.owner).variants[0].fields[-1].ty, ty.args))
    return ty.kind == SLICE or ty.kind == STR or ty.kind == DYN


@final
class CoerceMany:
    """The common type of several expressions: the arms of a `match`, the elements of an array, or a function's return
    values.
    """

    def __init__(self, expected: Ty | None) -> None:
        self.merged_ty = expected  # of the branches added so far
        self.has_expected_type: Final = expected is not None and shallow_resolve(expected).kind != VAR
        self.exprs: Final[list[Expr]] = []
        self.has_branches = False
        self.expectation_span = NO_SPAN  # the source of the expected type


@final
class BreakableContext:
    def __init__(self, coerce_many: CoerceMany | None) -> None:
        self.coerce_many: Final = coerce_many  # None if `break` takes no value
        self.may_break = False


class InferenceContext:
    def __init__(self, item: Def, body: ResolvedBody) -> None:
        self.item: Final = item
        self.body: Final = body
        self.scope: Final = body.scope
        self.env: Final[ParamEnv] = get_param_env(item)
        self.solver: Final = FulfillmentContext(self.env)
        self.results: Final = InferenceResult(body.node_count, len(body.locals))
        self.spans: Final[list[int]] = [0] * body.node_count
        self.diverges = False
        self.return_coercion: CoerceMany | None = None
        self.in_async = False
        self.breakables: Final[dict[int, BreakableContext]] = {}
        self.closure_depth = 0  # of closures
        self.local_depths: Final[list[int]] = [-1] * len(body.locals)  # -1 until it is bound
        self.min_referenced_depth = 0  # of the locals that the innermost closure references
        self.capturing_closures: Final[set[Def]] = set()  # those that reference an upvar
        self.higher_ranked_predicates: Final[list[Ty]] = []  # on variables, which may resolve to closures
        self.hidden_type_vars: Final[dict[Def, Ty]] = {}  # a variable for each opaque type that the body defines
        # Work that is deferred to the end of the body.
        self.numeric_vars: Final[list[Ty]] = []
        self.diverging_vars: Final[list[Ty]] = []
        self.deferred_sized_types: Final[list[tuple[Ty, int]]] = []
        self.deferred_predicates: Final[list[tuple[Ty, int]]] = []  # predicates that cannot guide inference
        self.deferred_casts: Final[list[Cast]] = []
        self.deferred_operators: Final[list[Expr]] = []  # built in if their operands resolve to scalars
        self.deferred_index_exprs: Final[list[Index]] = []  # built in if the index resolves to `usize`
        self.deferred_negations: Final[list[Unary]] = []
        self.closures: Final[list[tuple[Closure | AsyncBlock, int]]] = []  # inner ones first, with their depths
        self.deferred_closure_calls: Final[dict[Def, list[Call]]] = {}  # calls of closures whose kind is not known yet
        self.deferred_asm_exprs: Final[list[InlineAsm]] = []
        self.generic_calls: Final[list[tuple[int, Def, list[Expr]]]] = []  # with the span of their obligations
        self.return_type_span = NO_SPAN  # set if the return type is explicit
        self.trait_path_spans: Final[list[int]] = []  # the spans of `Trait::name`
        self.deferred_repeat_exprs: Final[list[Repeat]] = []

    def check_expr(self, expr: Expr, expected: Ty | None) -> Ty:
        """Infer, record and return the type of `expr`. The result is shallowly resolved."""
        raise NotImplementedError

    def suggest_conversion(self, diagnostic: Diagnostic, expected: Ty, actual: Ty) -> None:
        """Add suggestions to `diagnostic`, a mismatch between `expected` and `actual`."""
        raise NotImplementedError

    def new_numeric_var(self, kind: int) -> Ty:
        variable = new_infer_var(kind)
        self.numeric_vars.append(variable)
        return variable

    def apply_adjustments(self, expr: Expr, adjustments: list[Adjustment]) -> None:
        if len(adjustments) > 0:
            existing = self.results.adjustments[expr.id]
            if existing is None:
                self.results.adjustments[expr.id] = adjustments
            elif existing[-1].kind == NEVER_TO_ANY:
                existing[-1].target = adjustments[-1].target
            else:
                existing.extend(adjustments)

    def pop_adjustment(self, expr: Expr) -> None:
        adjustments = self.results.adjustments[expr.id]
        self.results.adjustments[expr.id] = None if adjustments is None or len(adjustments) == 1 else adjustments[:-1]

    def register_predicate(self, predicate: Ty, span: int) -> None:
        predicate = resolve_vars(predicate)
        if predicate.flags & HAS_BOUND_REGION:
            if predicate.args[0].kind == VAR:
                self.higher_ranked_predicates.append(predicate)
            predicate = erase_binder_regions(predicate)
        if predicate.flags & HAS_VAR or self.env.evaluate_goal(predicate) != YES:
            self.solver.register_predicate(predicate, span)

    def require_sized(self, ty: Ty, span: int) -> None:
        if not is_trivially_sized(shallow_resolve(ty)):
            self.deferred_sized_types.append((ty, span))

    def must_be_sized(self, variable: Ty) -> bool:
        for ty, _ in reversed(self.deferred_sized_types):
            if shallow_resolve(ty) is variable:
                return True
        return SIZED.item in [bound.item for bound in self.solver.get_pending_bounds(variable)]

    def require_movable(self, ty: Ty, span: int) -> None:
        """Report an error if the by-value receiver type `ty` is unsized. Only the sysroot may pass one, to call a boxed
        `FnOnce`.
        """
        if (ty.kind == DYN or ty.kind == SLICE or ty.kind == STR) and self.item.crate.origin != SYSROOT:
            self.report_error(
                "E0161", f"cannot move a value of type `{self.format_type(ty)}`", span, "its size cannot be determined"
            )

    def may_hold(self, predicate: Ty) -> bool:
        predicate = resolve_vars(predicate)
        return (
            self.solver.evaluate_predicate(predicate)
            if predicate.flags & HAS_VAR
            else self.env.evaluate_goal(predicate)
        ) != NO

    def normalize(self, ty: Ty, span: int) -> Ty:
        return ty if ty.flags & HAS_ALIAS == 0 else self.solver.normalize(ty, span)

    def normalize_projection(self, item: Def, args: tuple[Ty, ...], span: int) -> Ty:
        return shallow_resolve(self.solver.normalize(mk_ty(PROJECTION, item, args), span))

    def resolve_with_obligations(self, ty: Ty) -> Ty:
        """Solve the pending obligations, and return `ty` with its bound variables resolved."""
        if ty.flags & HAS_VAR == 0:
            return ty
        self.solver.solve_pending()
        return resolve_vars(ty)

    def try_structurally_resolve(self, ty: Ty) -> Ty:
        """Return `ty` shallowly resolved, solving the pending obligations first if it is a variable."""
        ty = shallow_resolve(ty)
        if ty.kind != VAR:
            return ty
        self.solver.solve_pending()
        return shallow_resolve(ty)

    def structurally_resolve(self, ty: Ty, span: int) -> Ty:
        """Like `try_structurally_resolve`, but report an error at `span` if `ty` is still a variable."""
        ty = self.try_structurally_resolve(ty)
        if ty.kind != VAR:
            return ty
        if not self.has_errors():
            self.report_error("E0282", "type annotations needed", span, "cannot infer type")
        bind_variable(ty, TY_ERROR)
        return TY_ERROR

    def has_errors(self) -> bool:
        return self.results.is_tainted or len(self.solver.failed_obligations) > 0

    def demand_equal(self, expected: Ty, actual: Ty, span: int) -> None:
        if not unify(expected, actual):
            self.report_mismatch(expected, actual, span)

    def report_mismatch(
        self, expected: Ty, actual: Ty, span: int, message: str = "mismatched types", expectation_span: int = NO_SPAN
    ) -> None:
        if self.references_error(expected) or self.references_error(actual):
            return
        label = f"expected {self.describe_type(expected)}, found {self.describe_type(actual)}"
        diagnostic = self.report_error("E0308", message, span, label)
        diagnostic.is_exact = (resolve_vars(expected).flags | resolve_vars(actual).flags) & (
            HAS_ALIAS | HAS_BOUND_REGION
        ) == 0
        if expectation_span != NO_SPAN and expectation_span != span:
            diagnostic.add_label(expectation_span, "expected because of this")
        self.suggest_conversion(diagnostic, expected, actual)
        bind_variables_to_error(actual)

    def references_error(self, ty: Ty) -> bool:
        """Return whether `ty` contains the error type, in which case no further error about it should be reported."""
        if self.resolve_with_obligations(ty).flags & HAS_ERROR == 0:
            return False
        self.results.is_tainted = True
        return True

    def report_error(self, code: str, message: str, span: int, label: str = "") -> Diagnostic:
        self.results.is_tainted = True
        return report_error(code, message, span, label)

    def format_type(self, ty: Ty) -> str:
        return format_type(resolve_vars(ty), self.item)

    def describe_type(self, ty: Ty) -> str:
        text = self.format_type(ty)
        return _DESCRIPTIONS.get(text, f"`{text}`")


_DESCRIPTIONS: Final = {"{integer}": "integer", "{float}": "floating-point number"}
