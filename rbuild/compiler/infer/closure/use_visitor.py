"""Collection of the uses of upvars in a closure's body: reads, mutations and moves."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.expr.patterns import get_subpatterns
from rbuild.compiler.infer.instantiate import instantiate_field_type
from rbuild.compiler.infer.results import (
    BIND_REF,
    BIND_VALUE,
    BORROW,
    CAPTURE_MUT,
    CAPTURE_REF,
    CAPTURE_UNIQUE,
    CAPTURE_VALUE,
    DEREF,
    DEREF_PROJECTION,
    OVERLOADED_DEREF,
    RAW_BORROW,
    Capture,
)
from rbuild.compiler.model.defs import ENUM, Def
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr, Pat
from rbuild.compiler.types.lang_items import COPY
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, FLOAT, PTR, REF, TUPLE, Ty


def may_be_copy(cx: InferenceContext, ty: Ty) -> bool:
    if ty.kind == REF:
        return ty.value == 0
    return ty.kind <= FLOAT or cx.may_hold(COPY.make_trait_ref(ty))


@final
class _UpvarPlace:
    """A place rooted in an upvar. After an index or inside an enum it `is_truncated`, and further projections are not
    recorded.
    """

    def __init__(self, local: int, projections: list[int], projection_types: list[Ty], ty: Ty) -> None:
        self.local: Final = local
        self.projections: Final = projections
        self.projection_types: Final = projection_types
        self.ty: Final = ty
        self.is_truncated = False
        self.max_mode = CAPTURE_VALUE  # the strongest mode a use can need, given the pointers dereferenced


def _project_place(base: _UpvarPlace | None, projection: int, ty: Ty, truncates: bool = False) -> _UpvarPlace | None:
    if base is None:
        return None
    ty = resolve_vars(ty)
    if base.is_truncated or truncates:
        place = _UpvarPlace(base.local, base.projections, base.projection_types, ty)
        place.is_truncated = True
    else:
        place = _UpvarPlace(base.local, [*base.projections, projection], [*base.projection_types, ty], ty)
    place.max_mode = base.max_mode
    if base.ty.kind == PTR:
        place.max_mode = CAPTURE_REF
    elif base.ty.kind == REF and place.is_truncated:
        place.max_mode = min(base.max_mode, CAPTURE_UNIQUE)
    return place


@final
class ExprUseVisitor:
    def __init__(self, cx: InferenceContext, depth: int) -> None:
        self.cx: Final = cx
        self.results: Final = cx.results
        self.depth: Final = depth
        self.uses: Final[list[Capture]] = []
        self.mentioned_upvars: Final[list[Capture]] = []  # a shared use of each local that is named, in order

    def visit_closure_body(self, expr: ast.Closure | ast.AsyncBlock) -> None:
        self._consume_expr(expr.body)

    def _record_use(self, place: _UpvarPlace | None, mode: int, span: int) -> None:
        if place is not None:
            self.uses.append(
                Capture(place.local, place.projections, place.projection_types, min(mode, place.max_mode), span)
            )

    def _consume_place(self, place: _UpvarPlace | None, span: int) -> None:
        if place is not None:
            self._record_use(place, CAPTURE_REF if may_be_copy(self.cx, place.ty) else CAPTURE_VALUE, span)

    def _consume_expr(self, expr: Expr | None) -> None:
        if expr is not None:
            self._consume_place(self._categorize_expr(expr), expr.span)

    def _consume_exprs(self, exprs: list[Expr]) -> None:
        for expr in exprs:
            self._consume_place(self._categorize_expr(expr), expr.span)

    def _borrow_expr(self, expr: Expr, mutable: bool) -> None:
        self._record_use(self._categorize_expr(expr), CAPTURE_MUT if mutable else CAPTURE_REF, expr.span)

    def _categorize_expr(self, expr: Expr) -> _UpvarPlace | None:
        """Record the uses inside `expr`. If the adjusted `expr` is an upvar place, return it; the caller records its
        use.
        """
        place = self._categorize_unadjusted(expr)
        adjustments = self.results.adjustments[expr.id]
        if place is None or adjustments is None:
            return place
        for adjustment in adjustments:
            if adjustment.kind == DEREF:
                place = _project_place(place, DEREF_PROJECTION, adjustment.target)
                continue
            if adjustment.kind == BORROW or adjustment.kind == RAW_BORROW or adjustment.kind == OVERLOADED_DEREF:
                self._record_use(place, CAPTURE_MUT if adjustment.mutable else CAPTURE_REF, expr.span)
            else:
                self._consume_place(place, expr.span)
            return None
        return place

    def _categorize_local(self, local: int, span: int) -> _UpvarPlace | None:
        if self.cx.local_depths[local] >= self.depth:
            return None
        ty = resolve_vars(self.results.local_types[local])
        self.mentioned_upvars.append(Capture(local, [], [ty], CAPTURE_REF, span))
        return _UpvarPlace(local, [], [ty], ty)

    def _categorize_unadjusted(self, expr: Expr) -> _UpvarPlace | None:
        if isinstance(expr, ast.PathExpr):
            return self._categorize_local(expr.path.index, expr.span) if expr.path.res == ast.RES_LOCAL else None
        ty = self.results.types[expr.id]
        is_builtin = self.results.targets[expr.id] is None
        if isinstance(expr, ast.FieldAccess):
            return _project_place(self._categorize_expr(expr.operand), self.results.indices[expr.id], ty)
        if isinstance(expr, ast.Unary) and expr.op == ast.DEREF and is_builtin:
            return _project_place(self._categorize_expr(expr.operand), DEREF_PROJECTION, ty)
        if isinstance(expr, ast.Index):
            base = self._categorize_expr(expr.operand)
            self._consume_expr(expr.index)
            element = _project_place(base, 0, ty, True)
            self._record_use(element, CAPTURE_REF, expr.span)  # the bounds check runs even if the element is not used
            return element
        self._walk_rvalue(expr)
        return None

    def _walk_rvalue(self, expr: Expr) -> None:
        if isinstance(expr, ast.MethodCall):
            self._consume_expr(expr.receiver)
            self._consume_exprs(expr.args)
        elif isinstance(expr, ast.Call):
            self._consume_expr(expr.callee)
            self._consume_exprs(expr.args)
        elif isinstance(expr, ast.Binary):
            self._consume_expr(expr.left)
            self._consume_expr(expr.right)
        elif isinstance(expr, ast.Borrow):
            self._borrow_expr(expr.operand, expr.mutable)
        elif isinstance(expr, (ast.Assign, ast.AssignOp)):
            self._borrow_expr(expr.target, True)
            self._consume_expr(expr.value)
        elif isinstance(expr, (ast.Unary, ast.Cast, ast.Try, ast.Await)):
            self._consume_expr(expr.operand)
        elif isinstance(expr, (ast.TupleExpr, ast.ArrayExpr)):
            self._consume_exprs(expr.elements)
        elif isinstance(expr, ast.Repeat):
            self._consume_expr(expr.element)
        elif isinstance(expr, ast.Range):
            self._consume_expr(expr.low)
            self._consume_expr(expr.high)
        elif isinstance(expr, ast.StructExpr):
            self._walk_struct_expr(expr)
        elif isinstance(expr, ast.FormatArgs):
            for arg in expr.args:
                self._borrow_expr(arg, False)
        elif isinstance(expr, (ast.Closure, ast.AsyncBlock)):
            self._walk_nested_closure(expr.item)
        elif isinstance(expr, ast.InlineAsm):
            self._walk_inline_asm(expr)
        else:
            self._walk_control_flow(expr)

    def _walk_control_flow(self, expr: Expr) -> None:
        if isinstance(expr, ast.Block):
            for stmt in expr.stmts:
                if isinstance(stmt, ast.ExprStmt):
                    self._consume_expr(stmt.value)
                elif isinstance(stmt, ast.LetStmt) and stmt.value is not None:
                    self._walk_pattern(self._categorize_expr(stmt.value), stmt.pat)
                    self._consume_expr(stmt.else_block)
            self._consume_expr(expr.tail)
        elif isinstance(expr, ast.If):
            self._consume_expr(expr.condition)
            self._consume_expr(expr.then_branch)
            self._consume_expr(expr.else_branch)
        elif isinstance(expr, ast.Let):
            self._walk_pattern(self._categorize_expr(expr.value), expr.pat)
        elif isinstance(expr, ast.Match):
            scrutinee = self._categorize_expr(expr.scrutinee)
            if len(expr.arms) == 0:
                self._record_use(scrutinee, CAPTURE_REF, expr.span)
            for arm in expr.arms:
                self._walk_pattern(scrutinee, arm.pat)
                self._consume_expr(arm.guard)
                self._consume_expr(arm.body)
        elif isinstance(expr, ast.While):
            self._consume_expr(expr.condition)
            self._consume_expr(expr.body)
        elif isinstance(expr, ast.For):
            self._consume_expr(expr.iterable)
            self._consume_expr(expr.body)
        elif isinstance(expr, ast.Loop):
            self._consume_expr(expr.body)
        elif isinstance(expr, (ast.Break, ast.Return)):
            self._consume_expr(expr.value)

    def _walk_struct_expr(self, expr: ast.StructExpr) -> None:
        for field_init in expr.fields:
            self._consume_expr(field_init.value)
        if expr.base is None:
            return
        base = self._categorize_expr(expr.base)
        if base is not None and base.ty.kind == ADT:
            for field in get_adt_def(base.ty.owner).variants[0].fields:
                if field.index not in self.results.field_indices[expr.id]:
                    ty = instantiate_field_type(self.cx, field, base.ty.args, expr.span)
                    self._consume_place(_project_place(base, field.index, ty), expr.base.span)

    def _walk_inline_asm(self, expr: ast.InlineAsm) -> None:
        for operand in expr.operands:
            if (
                operand.value is not None
                and operand.kind.startswith("in")
                and operand.kind != "in"
                and not operand.is_split
            ):
                self._borrow_expr(operand.value, True)
            else:
                self._consume_expr(operand.value)
            if operand.place is not None:
                self._borrow_expr(operand.place, True)

    def _walk_nested_closure(self, item: Def | None) -> None:
        assert item is not None
        for capture in self.results.closures[item].captures:
            if self._categorize_local(capture.local, capture.span) is not None:
                place = _UpvarPlace(
                    capture.local, capture.projections, capture.projection_types, capture.projection_types[-1]
                )
                if capture.mode == CAPTURE_VALUE:
                    self._consume_place(place, capture.span)
                else:
                    self._record_use(place, capture.mode, capture.span)

    def _walk_pattern(self, place: _UpvarPlace | None, pat: Pat) -> None:
        for reference in self.results.pattern_adjustments.get(pat.id, []):
            place = _project_place(place, DEREF_PROJECTION, reference.args[1])
        if place is None:
            return
        ty = place.ty
        if isinstance(pat, ast.BindingPat):
            mode = self.results.indices[pat.id]
            if mode == BIND_VALUE:
                self._consume_place(place, pat.span)
            else:
                self._record_use(place, CAPTURE_REF if mode == BIND_REF else CAPTURE_MUT, pat.span)
        elif self._is_read_by_pattern(pat, ty):
            self._record_use(place, CAPTURE_REF, pat.span)
        children = get_subpatterns(pat)
        for position in range(len(children)):
            self._walk_pattern(
                self._project_subpattern(place, pat, position, len(children), children[position]), children[position]
            )

    def _is_read_by_pattern(self, pat: Pat, ty: Ty) -> bool:
        if isinstance(pat, (ast.LiteralPat, ast.RangePat)) or self.results.targets[pat.id] is not None:
            return True
        if isinstance(pat, ast.SlicePat):
            return ty.kind != ARRAY and (pat.rest is None or len(pat.prefix) + len(pat.suffix) > 0)
        if not isinstance(pat, (ast.PathPat, ast.TupleStructPat, ast.StructPat)) or ty.kind != ADT:
            return False
        definition = get_adt_def(ty.owner)
        return len(definition.variants) > 1 or (definition.is_non_exhaustive and definition.is_enum)

    def _project_subpattern(
        self, place: _UpvarPlace, pat: Pat, position: int, count: int, subpattern: Pat
    ) -> _UpvarPlace | None:
        """Return the place that the subpattern at `position` of `pat` matches."""
        if isinstance(pat, (ast.BindingPat, ast.OrPat)):
            return place
        peeled = self.results.pattern_adjustments.get(subpattern.id)
        ty = self.results.types[subpattern.id] if peeled is None else peeled[0]
        if isinstance(pat, ast.RefPat):
            return _project_place(place, DEREF_PROJECTION, ty)
        parent_ty = place.ty
        if parent_ty.kind != TUPLE and (parent_ty.kind != ADT or parent_ty.owner.kind == ENUM):
            return _project_place(place, 0, ty, True)
        if isinstance(pat, ast.StructPat):
            return _project_place(place, self.results.field_indices[pat.id][position], ty)
        assert isinstance(pat, (ast.TuplePat, ast.TupleStructPat))
        field_count = (
            len(parent_ty.args) if parent_ty.kind == TUPLE else len(get_adt_def(parent_ty.owner).variants[0].fields)
        )
        return _project_place(place, position + field_count - count if position >= pat.rest else position, ty)
