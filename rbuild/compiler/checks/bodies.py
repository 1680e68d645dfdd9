"""The single traversal of a typed body, which runs its checks and notifies a `BodyObserver`."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.body_observer import BodyObserver
from rbuild.compiler.checks.const_checks import (
    check_const_call,
    check_final_value,
    describe_const_context,
    is_const_panic,
    report_non_const_operation,
)
from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.checks.patterns.check_match import (
    check_at_binding_conflicts,
    check_binding_name,
    check_irrefutable,
    check_match,
    check_refutable_pattern,
)
from rbuild.compiler.checks.unsafety import UnsafetyChecker
from rbuild.compiler.checks.well_formed.checker import WellFormedChecker
from rbuild.compiler.infer import results
from rbuild.compiler.infer.results import (
    BIND_VALUE,
    CAST_ENUM,
    CAST_POINTER_TO_ADDRESS,
    OVERLOADED_DEREF,
    Adjustment,
)
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, GLOBAL_ASM, IMPL, STATIC, TRAIT, UNION, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.resolve.lint_levels import check_not_forbidden, get_enclosing_attributes
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import AND, DEREF, NEG, RES_DEF, RES_LOCAL, Expr, Pat
from rbuild.compiler.types.lower.items import get_adt_def, get_repr_options, get_type_of
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FN_DEF,
    HAS_PARAM,
    NEVER,
    NO_ARGS,
    PTR,
    REF,
    STR,
    TY_UNIT,
    UNEVALUATED,
    Ty,
    mk_ty,
)

_USE_READ: Final = 0  # how an expression is used
_USE_OPERAND: Final = 1  # read by a built-in operator
_USE_ASSIGNED: Final = 2
_USE_RAW_BORROWED: Final = 3


@final
class BodyReferences:
    """The items that a body references, for the checks that need MIR or the whole crate."""

    def __init__(self) -> None:
        self.constants: Final[dict[Ty, None]] = {}  # UNEVALUATED and not generic: inline and associated ones
        self.fields_read: Final[dict[tuple[Def, int, int], None]] = {}  # an ADT, a variant, a field
        self.constructed_variants: Final[dict[tuple[Def, int], None]] = {}  # an ADT, a variant


def check_body(context: BodyCheckContext, observer: BodyObserver) -> BodyReferences:
    """Check the body of `context` and notify `observer`, unless the body has errors. Return what it references."""
    references = BodyReferences()
    if not context.inference.is_tainted and not context.body.has_errors:
        _BodyVisitor(context, observer, references).run()
    return references


@final
class _BodyVisitor:
    def __init__(self, context: BodyCheckContext, observer: BodyObserver, references: BodyReferences) -> None:
        self.context: Final = context
        self.inference: Final = context.inference
        self.references: Final = references
        self.unsafety_checker: Final = UnsafetyChecker(context)
        self.observer: Final = observer
        self.const_context = describe_const_context(context.item)

    def run(self) -> None:
        context = self.context
        item = context.item
        body = context.body
        for pat in body.params:
            self.visit_irrefutable_pattern(pat, None, "function argument")
        self.visit_expr(body.value, _USE_READ)
        if item.kind != FN and item.kind != GLOBAL_ASM and not (item.kind == STATIC and get_signature(item).is_mutable):
            check_final_value(context, body.value)
        for span, attrs in body.lint_scopes:
            check_not_forbidden(item, attrs, get_enclosing_attributes(body.lint_scopes, span))
        self.observer.finish_body()

    def visit_expr(self, expr: Expr, use_kind: int) -> None:
        adjustments = self.inference.adjustments[expr.id]
        if adjustments is not None:
            self.check_adjustments(expr, adjustments)
            use_kind = _USE_READ
        if isinstance(expr, ast.PathExpr):
            self.visit_path(expr, use_kind)
        elif isinstance(expr, ast.Literal):
            self.observer.on_literal(expr, False, expr.span)
        elif isinstance(expr, ast.MethodCall):
            self.visit_expr(expr.receiver, _USE_READ)
            adjustments = self.inference.adjustments[expr.receiver.id]
            if adjustments and adjustments[0].kind == results.BORROW:
                self.unsafety_checker.lint_static_mut_borrow(expr.receiver, expr.span)
            self.visit_arguments(expr.args, "method argument", expr.span)
            self.check_overloaded_call(expr)
            method = self.inference.targets[expr.id]
            if method is not None:
                self.observer.on_method_call(expr, method)
        elif isinstance(expr, ast.Call):
            self.visit_call(expr)
        elif isinstance(expr, ast.FieldAccess):
            self.visit_field_access(expr, use_kind)
        elif isinstance(expr, ast.Binary):
            self.visit_operator(expr, expr.op, expr.left, expr.right, _USE_OPERAND)
            if ast.EQ <= expr.op <= ast.GE:
                self.observer.on_comparison(expr)
        elif isinstance(expr, ast.Block):
            self.visit_block(expr)
        elif isinstance(expr, ast.Borrow):
            if expr.is_raw and isinstance(expr.operand, ast.Unary) and self._is_raw_deref(expr.operand):
                self.visit_expr(expr.operand.operand, _USE_OPERAND)  # `&raw const *pointer` is safe
                return
            self.visit_expr(expr.operand, _USE_RAW_BORROWED if expr.is_raw else _USE_READ)
            if not expr.is_raw:
                if expr.mutable:
                    self.observer.on_mutation(expr.operand, expr.span)
                self.unsafety_checker.lint_static_mut_borrow(expr.operand, expr.span)
                self.unsafety_checker.check_borrow(expr.operand, self.inference.types[expr.operand.id], expr.span)
        elif isinstance(expr, ast.Unary):
            self.visit_unary(expr, use_kind)
        elif isinstance(expr, ast.If):
            self.observer.on_header_expr(expr.condition, "`if` condition", expr.span)
            self.visit_condition(expr.condition, "if let")
            self.visit_expr(expr.then_branch, _USE_READ)
            self.visit_optional(expr.else_branch)
        elif isinstance(expr, ast.Assign):
            if not (isinstance(expr.target, ast.PathExpr) and expr.target.path.res == RES_LOCAL):
                self.visit_expr(expr.target, _USE_ASSIGNED)
                self.observer.on_assignment(expr)
            else:
                self.observer.on_local_assignment(expr.target.path.index)
            self.observer.on_delimited_expr(expr.value, "assigned value", expr.span)
            self.visit_expr(expr.value, _USE_READ)
        elif isinstance(expr, ast.AssignOp):
            self.visit_operator(expr, expr.op, expr.target, expr.value, _USE_READ)
            self.observer.on_delimited_expr(expr.value, "assigned value", expr.span)
            self.observer.on_mutation(expr.target, expr.span)
        elif isinstance(expr, ast.Cast):
            self.visit_expr(expr.operand, _USE_OPERAND)
            self.observer.on_cast(expr)
            if self.inference.indices[expr.id] == CAST_ENUM:
                self.record_all_members_used(self.context.get_adjusted_type(expr.operand))
            if self.const_context and self.inference.indices[expr.id] == CAST_POINTER_TO_ADDRESS:
                report_error("", "pointers cannot be cast to integers during const eval", expr.span)
        elif isinstance(expr, ast.Index):
            self.visit_expr(expr.operand, _USE_READ if use_kind == _USE_OPERAND else use_kind)
            self.visit_expr(expr.index, _USE_READ if self.check_overloaded_call(expr) else _USE_OPERAND)
            self.observer.on_index(expr)
        elif isinstance(expr, ast.Match):
            self.visit_match(expr)
        elif isinstance(expr, ast.TupleExpr) or isinstance(expr, ast.ArrayExpr):
            self.visit_exprs(expr.elements)
        elif isinstance(expr, ast.StructExpr):
            self.record_construction(self.inference.types[expr.id], self.inference.indices[expr.id])
            for position, field in enumerate(expr.fields):
                self.visit_expr(field.value, _USE_READ)
                self.observer.on_field_use(
                    self.inference.types[expr.id],
                    self.inference.indices[expr.id],
                    self.inference.field_indices[expr.id][position],
                    field.span,
                )
            if expr.base is not None:
                self.visit_expr(expr.base, _USE_READ)
                self.record_all_members_used(self.inference.types[expr.id])
        elif isinstance(expr, ast.Return):
            self.visit_optional(expr.value)
            self.observer.on_return(expr)
        else:
            self.visit_uncommon_expr(expr)
            self.observer.on_uncommon_expr(expr)

    def visit_uncommon_expr(self, expr: Expr) -> None:
        if isinstance(expr, ast.FormatArgs):
            if self.const_context and expr.slots:
                report_non_const_operation("cannot call non-const formatting macro", self.const_context, expr.span)
            for arg in expr.args:
                self.visit_expr(arg, _USE_READ)
                self.unsafety_checker.lint_static_mut_borrow(arg, arg.span)
                self.unsafety_checker.check_borrow(arg, self.inference.types[arg.id], arg.span)
        elif isinstance(expr, ast.Closure):
            for param in expr.params:
                self.visit_irrefutable_pattern(param.pat, None, "closure argument")
            self.visit_nested_body(expr.body, "")
        elif isinstance(expr, ast.Break):
            self.visit_optional(expr.value)
            self.observer.on_jump(expr.label, expr.target)
        elif isinstance(expr, ast.Continue):
            self.observer.on_jump(expr.label, expr.target)
        elif isinstance(expr, ast.For):
            self.observer.on_for_loop(expr)
            if self.const_context:
                report_non_const_operation("cannot use `for` loop", self.const_context, expr.iterable.span)
            self.visit_expr(expr.iterable, _USE_READ)
            self.visit_irrefutable_pattern(expr.pat, None, "`for` loop binding")
            self.visit_block(expr.body)
        elif isinstance(expr, ast.While):
            self.observer.on_while_loop(expr)
            self.visit_condition(expr.condition, "while let")
            self.visit_block(expr.body)
        elif isinstance(expr, ast.Loop):
            self.observer.on_label(expr.label, expr.id)
            self.visit_block(expr.body)
        elif isinstance(expr, ast.Let):
            self.visit_expr(expr.value, _USE_READ)
            self.observer.on_tested_value(expr.value)
            self.visit_pattern(expr.pat, 0, False)
            check_refutable_pattern(self.context, expr.pat)
        elif isinstance(expr, ast.Range):
            self.visit_optional(expr.low)
            self.visit_optional(expr.high)
        elif isinstance(expr, ast.Try) or isinstance(expr, ast.Await):
            if self.const_context and isinstance(expr, ast.Try):
                report_error("E0658", f"`?` is not allowed in {self.const_context}", expr.span)
            self.visit_expr(expr.operand, _USE_READ)
        elif isinstance(expr, ast.Repeat):
            self.visit_expr(expr.element, _USE_READ)
        elif isinstance(expr, ast.AsyncBlock):
            if self.const_context and expr.origin == ast.ASYNC_BLOCK:
                report_error("E0658", f"`async` blocks are not allowed in {self.const_context}", expr.span)
            self.visit_nested_body(expr.body, "")
        elif isinstance(expr, ast.ConstBlock):
            self.visit_nested_body(expr.body, "constants")
            check_final_value(self.context, expr.body)
            self.references.constants[mk_ty(UNEVALUATED, expr.item, NO_ARGS)] = None
        elif isinstance(expr, ast.OffsetOf):
            self.record_all_members_used(self.inference.targets[expr.id] or TY_UNIT)
        elif isinstance(expr, ast.InlineAsm):
            self.visit_inline_asm(expr)

    def visit_exprs(self, exprs: list[Expr]) -> None:
        for expr in exprs:
            self.visit_expr(expr, _USE_READ)

    def visit_arguments(self, args: list[Expr], position_name: str, call_span: int) -> None:
        for arg in args:
            self.visit_expr(arg, _USE_READ)
            self.observer.on_delimited_expr(arg, position_name, call_span)

    def visit_optional(self, expr: Expr | None) -> None:
        if expr is not None:
            self.visit_expr(expr, _USE_READ)

    def visit_nested_body(self, body: Expr, const_context: str) -> None:
        outer_const_context = self.const_context
        self.const_context = const_context
        self.observer.enter_nested_body()
        self.visit_expr(body, _USE_READ)
        self.observer.leave_nested_body()
        self.const_context = outer_const_context

    def check_adjustments(self, expr: Expr, adjustments: list[Adjustment]) -> None:
        if adjustments[0].kind == results.BORROW:
            self.unsafety_checker.check_borrow(expr, self.inference.types[expr.id], expr.span)
        if self.const_context:
            for adjustment in adjustments:
                if adjustment.kind == OVERLOADED_DEREF:
                    report_non_const_operation("cannot perform non-const deref coercion", self.const_context, expr.span)

    def visit_path(self, expr: ast.PathExpr, use_kind: int) -> None:
        path = expr.path
        if path.res == RES_LOCAL:
            self.observer.on_local_use(path.index, use_kind == _USE_OPERAND)
            return
        item = path.item
        ty = self.inference.types[expr.id]
        target = self.inference.targets[expr.id]
        referenced = ty.item if ty.kind == FN_DEF else item if target is None else target.item
        # An associated item, unless the path is from a macro or the test harness.
        if referenced is not None and path.resolved_count < len(path.segments) and path.context.crate is None:
            self.observer.on_item_use(referenced, path.segments[-1].span)
        if path.res == RES_DEF and item is not None and item.kind == STATIC:
            if use_kind != _USE_RAW_BORROWED:
                self.unsafety_checker.check_static_use(item, expr.span)
        elif target is not None:
            if target.kind == UNEVALUATED and target.flags & HAS_PARAM == 0 and _is_user_associated_item(target.owner):
                self.references.constants[target] = None
        elif ty.kind != FN_DEF:
            self.record_construction(ty, self.inference.indices[expr.id])
        elif ty.owner.kind != FN:
            self.record_construction(get_type_of(ty.owner), self.inference.indices[expr.id])
        elif ty.owner.name == "transmute" and ty.owner.crate.origin == SYSROOT:
            self.unsafety_checker.check_transmute(ty.args[0], ty.args[1], expr.span)

    def record_construction(self, ty: Ty, variant: int) -> None:
        if ty.kind == ADT and ty.owner.crate is self.context.item.crate:
            self.references.constructed_variants[(ty.owner, variant)] = None

    def record_field_read(self, ty: Ty, variant: int, field: int) -> None:
        if ty.kind == ADT and ty.owner.crate is self.context.item.crate:
            self.references.fields_read[(ty.owner, variant, field)] = None

    def record_all_members_used(self, ty: Ty) -> None:
        """Record a use of every variant and field of `ty`."""
        if ty.kind == ADT and ty.owner.crate is self.context.item.crate:
            for variant in get_adt_def(ty.owner).variants:
                self.record_construction(ty, variant.index)
                for field in variant.fields:
                    self.record_field_read(ty, variant.index, field.index)

    def visit_call(self, expr: ast.Call) -> None:
        self.visit_expr(expr.callee, _USE_READ)
        callee = self.inference.get_adjusted_type(expr.callee.id)
        first = expr.args[0] if expr.args else None
        if isinstance(first, ast.FormatArgs) and is_const_panic(callee) and len(first.template) <= 3:
            self.visit_exprs(first.args)  # `panic!("{}", text)` is allowed in a constant
            if self.const_context and first.args and not _is_str_ref(self.inference.types[first.args[0].id]):
                report_error("", "argument to `panic!()` in a const context must have type `&str`", first.args[0].span)
        else:
            self.visit_arguments(expr.args, "function argument", expr.span)
        if not self.check_overloaded_call(expr):
            self.observer.on_call(expr, callee)
            self.unsafety_checker.check_call(callee, expr.span)
            if self.const_context:
                check_const_call(callee, self.const_context, expr.span)

    def check_overloaded_call(self, expr: Expr) -> bool:
        """Check the method that `expr` calls, and return whether it calls one."""
        method = self.inference.targets[expr.id]
        if method is None:
            return False
        self.unsafety_checker.check_call(method, expr.span)
        if self.const_context and isinstance(expr, ast.MethodCall):
            check_const_call(method, self.const_context, expr.method.span)
        elif self.const_context:
            description = "closure" if isinstance(expr, ast.Call) else "operator"
            report_non_const_operation(f"cannot call non-const {description}", self.const_context, expr.span)
        return True

    def visit_operator(self, expr: Expr, op: int, left: Expr, right: Expr, left_use: int) -> None:
        is_overloaded = self.check_overloaded_call(expr)
        self.visit_expr(left, left_use)
        if op >= AND:
            self.observer.on_tested_value(left)
        self.visit_expr(right, _USE_OPERAND)
        if not is_overloaded:
            self.observer.on_builtin_operator(op, left, right, expr.span)
            if self.const_context and self.inference.types[left.id].kind == PTR:
                report_error("E0658", "pointers cannot be reliably compared during const eval", expr.span)

    def visit_unary(self, expr: ast.Unary, use_kind: int) -> None:
        operand = expr.operand
        if expr.op == NEG:
            self.observer.on_negation(expr)
        if expr.op == NEG and isinstance(operand, ast.Literal):
            self.observer.on_literal(operand, True, expr.span)
            return
        self.visit_expr(operand, _USE_OPERAND)
        if not self.check_overloaded_call(expr) and self._is_raw_deref(expr):
            if use_kind != _USE_RAW_BORROWED:
                self.observer.on_raw_deref(expr)
            self.unsafety_checker.require_unsafe(
                "dereference of raw pointer", expr.span, "raw pointers may be null, dangling or unaligned"
            )

    def _is_raw_deref(self, expr: ast.Unary) -> bool:
        return expr.op == DEREF and self.context.get_adjusted_type(expr.operand).kind == PTR

    def visit_field_access(self, expr: ast.FieldAccess, use_kind: int) -> None:
        base = self.context.get_adjusted_type(expr.operand)
        self.record_field_read(base, 0, self.inference.indices[expr.id])
        self.observer.on_field_use(base, 0, self.inference.indices[expr.id], expr.span)
        if use_kind < _USE_ASSIGNED and base.kind == ADT and base.owner.kind == UNION:
            self.unsafety_checker.require_unsafe(
                "access to union field", expr.span, "the field may not be properly initialized"
            )
        self.visit_expr(expr.operand, _USE_READ if use_kind == _USE_OPERAND else use_kind)

    def visit_condition(self, condition: Expr, construct: str) -> None:
        self.visit_expr(condition, _USE_OPERAND)
        self.observer.on_branch_condition(condition, construct)

    def visit_match(self, expr: ast.Match) -> None:
        self.visit_expr(expr.scrutinee, _USE_READ)
        self.observer.on_tested_value(expr.scrutinee)
        self.observer.on_header_expr(expr.scrutinee, "`match` scrutinee expression", expr.span)
        for arm in expr.arms:
            self.visit_pattern(arm.pat, 0, False)
            if arm.guard is not None:
                self.visit_expr(arm.guard, _USE_READ)
                self.observer.on_tested_value(arm.guard)
            self.visit_expr(arm.body, _USE_READ)
            self.observer.on_statement_expr(arm.body, "`match` arm expression", expr.span)
        check_match(self.context, expr)
        self.observer.on_match(expr)

    def visit_block(self, block: ast.Block) -> None:
        if block.is_unsafe:
            self.unsafety_checker.enter_unsafe_block()
        self.observer.on_label(block.label, block.id)
        diverging_expr: Expr | None = None
        const_context = self.const_context
        for statement in block.stmts:
            if diverging_expr is not None:
                self.observer.on_unreachable_code("statement", statement.span, diverging_expr)
            if isinstance(statement, ast.ExprStmt):
                value = statement.value
                self.visit_expr(value, _USE_READ)
                if self.is_diverging(value):
                    diverging_expr = value
                    self.const_context = ""  # unreachable code need not be constant
                elif statement.has_semicolon:
                    self.observer.on_discarded_value(statement)
            elif isinstance(statement, ast.LetStmt):
                self.visit_let(statement)
                if statement.value is not None and self.is_diverging(statement.value):
                    diverging_expr = statement.value
        if block.tail is not None:
            if diverging_expr is not None:
                self.observer.on_unreachable_code("expression", block.tail.span, diverging_expr)
            self.visit_expr(block.tail, _USE_READ)
            self.observer.on_statement_expr(block.tail, "block return value", block.span)
        self.const_context = const_context
        if block.is_unsafe:
            self.unsafety_checker.leave_unsafe_block(block)

    def is_diverging(self, expr: Expr) -> bool:
        if self.inference.types[expr.id].kind == NEVER:
            return is_value_expr(expr)
        if expr.span & EXPANDED:
            return False
        if isinstance(expr, ast.If):
            return (
                expr.else_branch is not None
                and self.is_diverging(expr.then_branch)
                and self.is_diverging(expr.else_branch)
            )
        if isinstance(expr, ast.Match):
            return len(expr.arms) > 0 and all(self.is_diverging(arm.body) for arm in expr.arms)
        if not isinstance(expr, ast.Block) or expr.label is not None:
            return False
        last = expr.stmts[-1] if expr.stmts else None
        value = expr.tail or (last.value if isinstance(last, ast.ExprStmt) else None)
        return value is not None and self.is_diverging(value)

    def visit_let(self, statement: ast.LetStmt) -> None:
        pat = statement.pat
        if isinstance(pat, ast.BindingPat) and not pat.mutable and not pat.by_ref and statement.value is not None:
            self.context.let_initializers[pat.local] = statement.value
        self.visit_optional(statement.value)
        if statement.else_block is None:
            self.visit_irrefutable_pattern(statement.pat, statement.value, "local binding")
            self.observer.on_let(statement)
        else:
            self.visit_pattern(statement.pat, 0, False)
            check_refutable_pattern(self.context, statement.pat)
            self.visit_block(statement.else_block)
        annotation = self.inference.annotations.get(statement.pat.id)
        if annotation is not None and statement.ty is not None:
            WellFormedChecker(self.context.item).check_trait_objects(annotation, statement.ty.span)

    def visit_irrefutable_pattern(self, pat: Pat, value: Expr | None, construct: str) -> None:
        if not isinstance(pat, ast.BindingPat) or pat.subpattern is not None:
            self.visit_pattern(pat, 0, False)
            check_irrefutable(self.context, pat, value, construct)

    def visit_pattern(self, pat: Pat, packed_align: int, in_union: bool) -> None:
        """Visit `pat`. `packed_align` is the alignment of the packed struct that contains the matched place, or 0."""
        if isinstance(pat, ast.WildPat):
            return
        inference = self.inference
        ty = inference.types[pat.id]
        if in_union and not isinstance(pat, ast.StructPat) and not isinstance(pat, ast.TuplePat):
            self.unsafety_checker.require_unsafe(
                "access to union field", pat.span, "the field may not be properly initialized"
            )
            in_union = False
        if pat.id in inference.pattern_adjustments:
            self.observer.on_implicit_deref_pattern(pat)
            packed_align = 0
        children: list[Pat] = []
        if isinstance(pat, ast.BindingPat):
            self.observer.on_binding(pat)
            if packed_align != 0 and inference.indices[pat.id] != BIND_VALUE:
                self.unsafety_checker.check_packed_borrow(ty, packed_align, pat.span)
            if pat.subpattern is not None:
                children = [pat.subpattern]
                check_at_binding_conflicts(self.context, pat, pat.subpattern)
            if pat.name[:1].isupper():
                check_binding_name(self.context, pat)
        elif isinstance(pat, ast.TupleStructPat):
            children = pat.elements
            packed_align = get_repr_options(ty.owner).packed or packed_align
            rest_length = len(get_adt_def(ty.owner).variants[inference.indices[pat.id]].fields) - len(children)
            for position in range(len(children)):
                if not isinstance(children[position], ast.WildPat):
                    self.record_field_read(
                        ty, inference.indices[pat.id], position + (rest_length if 0 <= pat.rest <= position else 0)
                    )
        elif isinstance(pat, ast.StructPat):
            children = [field.pat for field in pat.fields]
            packed_align = get_repr_options(ty.owner).packed or packed_align
            in_union = in_union or ty.owner.kind == UNION
            for position, field in enumerate(pat.fields):
                self.observer.on_field_pattern(field)
                self.observer.on_field_use(
                    ty, inference.indices[pat.id], inference.field_indices[pat.id][position], field.span
                )
                if not isinstance(field.pat, ast.WildPat):
                    self.record_field_read(ty, inference.indices[pat.id], inference.field_indices[pat.id][position])
        elif isinstance(pat, ast.TuplePat):
            children = pat.elements
        elif isinstance(pat, ast.RefPat):
            children = [pat.pat]
            packed_align = 0
        elif isinstance(pat, ast.OrPat):
            children = pat.alternatives
        elif isinstance(pat, ast.SlicePat):
            children = pat.prefix + pat.suffix
        elif isinstance(pat, ast.LiteralPat):
            self.visit_pattern_literal(pat.value)
            if self.const_context and _is_str_ref(ty):
                report_error("E0658", f"cannot match on `str` in {self.const_context}", pat.span)
        elif isinstance(pat, ast.RangePat):
            self.visit_pattern_literal(pat.low)
            self.visit_pattern_literal(pat.high)
        for child in children:
            self.visit_pattern(child, packed_align, in_union)

    def visit_pattern_literal(self, value: Expr | None) -> None:
        literal = value.operand if isinstance(value, ast.Unary) else value
        if isinstance(literal, ast.Literal):
            self.observer.on_literal(literal, literal is not value, literal.span)

    def visit_inline_asm(self, expr: ast.InlineAsm) -> None:
        self.observer.on_inline_asm(expr)
        if expr.macro == "asm":
            self.unsafety_checker.require_unsafe(
                "use of inline assembly", expr.span, "inline assembly is entirely unchecked"
            )
            if self.const_context:
                report_non_const_operation("inline assembly is not allowed", self.const_context, expr.span)
        for operand in expr.operands:
            if operand.value is not None:
                self.visit_expr(operand.value, _USE_RAW_BORROWED if operand.kind == "sym" else _USE_READ)
            if operand.place is not None:
                self.visit_expr(operand.place, _USE_ASSIGNED)


def _is_user_associated_item(item: Def) -> bool:
    parent = item.parent
    return parent is not None and (parent.kind == IMPL or parent.kind == TRAIT) and item.crate.origin != SYSROOT


def _is_str_ref(ty: Ty) -> bool:
    return ty.kind == REF and ty.args[1].kind == STR


def is_value_expr(value: Expr) -> bool:
    """Return whether `value` is a value expression, as opposed to a place, which need not be read."""
    return not isinstance(value, (ast.PathExpr, ast.FieldAccess, ast.Unary, ast.Index))
