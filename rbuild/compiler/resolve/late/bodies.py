"""Parses a body, expands its macros and resolves its names in a single pass."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.asm import parse_asm
from rbuild.compiler.expand.builtin import parse_offset_of
from rbuild.compiler.expand.cfg import configure_attributes, find_attribute
from rbuild.compiler.expand.context import parse_expansion_as_expr
from rbuild.compiler.expand.format_args import parse_format_args
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import (
    CLOSURE,
    COROUTINE,
    FN,
    GLOBAL_ASM,
    IN_CLOSURE,
    IN_CONSTANT,
    INLINE_CONST,
    Def,
    get_child_def,
)
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.spans import get_last_token_span
from rbuild.compiler.query.engine import get_error_count
from rbuild.compiler.query.stages import PARSE, RESOLVE, switch_stage
from rbuild.compiler.resolve.def_map.collector import parse_item_macro_call
from rbuild.compiler.resolve.def_map.macros import MACRO_KIND_BANG, check_attributes_resolve, is_builtin_macro
from rbuild.compiler.resolve.def_map.path_resolution import resolve_module_path
from rbuild.compiler.resolve.late.blocks import AST_NODE_MACROS, BlockExpander, is_expansion_free
from rbuild.compiler.resolve.late.desugar import (
    AssignmentDesugarer,
    collect_callee_paths,
    desugar_async_body,
    is_destructuring,
)
from rbuild.compiler.resolve.late.paths import SOURCE_CALLEE, SOURCE_STRUCT, SOURCE_VALUE, Rib
from rbuild.compiler.resolve.late.signatures import get_item_ribs
from rbuild.compiler.resolve.lint_levels import emit_lint_in_scopes, get_enclosing_attributes
from rbuild.compiler.resolve.metadata.model import VALUE_NAMESPACE, ItemData
from rbuild.compiler.resolve.metadata.registry import (
    ACTIVE_BODY_DEF_MAPS,
    get_item_data,
    get_item_syntax,
    has_attribute,
    record_body_dependency,
    report_parse_error,
)
from rbuild.compiler.resolve.validation.attributes import TARGET_STATEMENT, check_attributes
from rbuild.compiler.syntax.ast import (
    AND,
    ASYNC_CLOSURE,
    ASYNC_FN,
    FORM_TUPLE,
    RES_LOCAL,
    Arm,
    ArrayExpr,
    Assign,
    AssignOp,
    AsyncBlock,
    Attr,
    Await,
    Binary,
    Block,
    Borrow,
    Break,
    Call,
    Cast,
    Closure,
    ConstArg,
    ConstBlock,
    Continue,
    ErrorExpr,
    Expr,
    ExprStmt,
    FieldAccess,
    For,
    FormatArgs,
    GenericArgs,
    If,
    Index,
    InlineAsm,
    Label,
    Let,
    LetStmt,
    Literal,
    Loop,
    MacroExpr,
    Match,
    MethodCall,
    NeverType,
    OffsetOf,
    Param,
    Pat,
    Path,
    PathExpr,
    Range,
    Repeat,
    ResolvedBody,
    Return,
    Stmt,
    StructExpr,
    Try,
    TupleExpr,
    Unary,
    Underscore,
    While,
)
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import ParseError, split_at_commas

_LOOP: Final = 0
_CONDITIONAL_LOOP: Final = 1
_LOOP_CONDITION: Final = 2
_LABELED_BLOCK: Final = 3
_BARRIER: Final = 4  # a closure, an async block or an inline constant, which no jump may cross


@final
class _LabelRib:
    def __init__(self, kind: int, label: Label | None, node: int) -> None:
        self.kind = kind
        self.label: Final = label
        self.node: Final = node


def resolve_body(item: Def) -> ResolvedBody:
    """Return a newly parsed and resolved body of `item`. Raise `AlreadyReportedError` after a syntax error."""
    return create_body_resolver(item).resolve_body()


def create_body_resolver(item: Def) -> BodyResolver:
    item_data = get_item_data(item)
    record_body_dependency(item_data)
    return BodyResolver(item_data, get_item_ribs(item_data.item), item)


def _is_single_macro_call(block: Block) -> bool:
    only_stmt = block.stmts[0] if len(block.stmts) == 1 else None
    if not isinstance(only_stmt, ExprStmt):
        return False
    return isinstance(only_stmt.value, MacroExpr) or (
        isinstance(only_stmt.value, Block) and _is_single_macro_call(only_stmt.value)
    )


@final
class BodyResolver(BlockExpander):
    def __init__(self, item_data: ItemData, ribs: list[Rib], owner: Def) -> None:
        super().__init__(item_data, ribs)
        self.owner: Final = owner  # `item`, or for an anonymous constant its typed variant
        self.jump_targets: Final[list[_LabelRib]] = []
        self.nested_body_count = 0
        self.removed_placeholder: Expr | None = None  # the `()` that replaces the last cfg-disabled expansion
        self.inline_const_stack_base = 0  # variables below it are outside the inline constant
        self.is_async = False
        self.lint_scopes: Final[list[tuple[int, list[Attr]]]] = []

    def resolve_body(self) -> ResolvedBody:
        initial_error_count = get_error_count()
        previous_definitions = ACTIVE_BODY_DEF_MAPS.get(self.item)
        ACTIVE_BODY_DEF_MAPS[self.item] = self.definitions
        previous_stage = switch_stage(PARSE)
        try:
            params: list[Pat] = []
            value = self._parse_body(params)
            switch_stage(RESOLVE)
            self._resolve_parameters(params)
            body = ResolvedBody(self.item, self.item_data.scope, params, self.resolve_expr(value))
        except ParseError as parse_error:
            report_parse_error(parse_error)
            raise AlreadyReportedError from None
        finally:
            switch_stage(previous_stage)
            if previous_definitions is None:
                del ACTIVE_BODY_DEF_MAPS[self.item]
            else:
                ACTIVE_BODY_DEF_MAPS[self.item] = previous_definitions
        body.locals = self.locals
        body.node_count = self.node_count
        body.edition = get_item_syntax(self.item_data).get_edition()
        body.has_errors = self.failed or get_error_count() != initial_error_count
        body.referenced_items = self.referenced_items
        body.paths = self.paths
        body.lint_scopes = self.lint_scopes
        body.buffered_lints = self.expander.buffered_lints
        return body

    def _parse_body(self, patterns: list[Pat]) -> Expr:
        syntax = get_item_syntax(self.item_data)
        if self.item.kind == GLOBAL_ASM:
            return parse_asm("global_asm", parse_item_macro_call(syntax), self.expander)
        parser = ExpressionParser(syntax.tokens, syntax.body_start, syntax.end, syntax.get_name_span())
        if self.item.kind != FN:
            value = parser.parse_expression()
            if not parser.is_at_end():
                parser.expect(";")
            return value
        params: list[Param] = []
        is_async = create_header_parser(syntax).parse_signature(syntax, params).is_async
        patterns.extend([param.pat for param in self._filter_enabled_params(params)])
        block = parser.parse_block()
        block.attrs = None  # inner attributes belong to the function
        if self.item_data.attrs and has_attribute(self.item_data.attrs, "naked") and not _is_single_macro_call(block):
            self.report_error("E0787", "naked functions must contain a single `naked_asm!` invocation", block.span)
        return desugar_async_body(patterns, block, ASYNC_FN, True, syntax.get_edition()) if is_async else block

    def _filter_enabled_params(self, params: list[Param]) -> list[Param]:
        return [param for param in params if not param.attrs or self._process_attributes(param.attrs, param.span)]

    def _resolve_parameters(self, patterns: list[Pat]) -> None:
        self.in_parameters = True
        for index in range(len(patterns)):
            patterns[index] = self.resolve_pattern(patterns[index])
        self.in_parameters = False
        self.declare_pending_bindings()

    def _process_attributes(self, attrs: list[Attr], span: int) -> bool:
        """Register `attrs` as a lint scope over `span`, and return whether the node is enabled by its `cfg` attributes."""
        configured = configure_attributes(attrs, self.crate)
        if configured:
            self.lint_scopes.append((span, configured))
        return configured is not None

    def _make_error_expr(self, expr: Expr) -> Expr:
        self.failed = True
        error_expr = ErrorExpr(expr.span)
        error_expr.id = expr.id
        return error_expr

    def resolve_expr(self, expr: Expr) -> Expr:
        expr.id = self.node_count
        self.node_count += 1
        if expr.attrs is not None and not self._process_attributes(expr.attrs, expr.span):
            self.report_error("", "removing an expression is not supported in this position", expr.span)
        if isinstance(expr, PathExpr):
            self._resolve_value_path(expr.path, SOURCE_VALUE)
        elif isinstance(expr, Literal):
            if not self.validate_literal(expr):
                return self._make_error_expr(expr)
        elif isinstance(expr, MethodCall):
            expr.receiver = self.resolve_expr(expr.receiver)
            expr.scope = self.scope.item
            if expr.method.args is not None:
                self.resolve_generic_args(expr.method.args)
            self._resolve_expr_list(expr.args)
        elif isinstance(expr, Call):
            callee = expr.callee
            if isinstance(callee, PathExpr):
                callee.id = self.allocate_node_id()
                self._resolve_value_path(callee.path, SOURCE_CALLEE)
                self._move_legacy_const_arguments(expr, callee.path)
            else:
                expr.callee = self.resolve_expr(callee)
            self._resolve_expr_list(expr.args)
        elif isinstance(expr, FieldAccess):
            expr.operand = self.resolve_expr(expr.operand)
        elif isinstance(expr, Binary):
            left_attrs = expr.left.attrs
            if left_attrs and not left_attrs[0].is_inner and self.requires_stable_syntax(left_attrs[0].span):
                self.report_error("E0658", "attributes on expressions are experimental", left_attrs[0].span)
            expr.left = self.resolve_expr(expr.left)
            expr.right = self.resolve_expr(expr.right)
        elif isinstance(expr, Block):
            self._resolve_labeled_block(expr)
        elif isinstance(expr, Borrow):
            expr.operand = self.resolve_expr(expr.operand)
        elif isinstance(expr, Unary):
            expr.operand = self.resolve_expr(expr.operand)
        elif isinstance(expr, If):
            stack_depth = len(self.binding_stack)
            expr.condition = self._resolve_condition(expr.condition)
            self._resolve_block(expr.then_branch)
            self.pop_bindings(stack_depth)
            expr.else_branch = self._resolve_optional_expr(expr.else_branch)
        elif isinstance(expr, MacroExpr):
            return self._expand_macro_expr(expr)
        else:
            return self._resolve_uncommon_expr(expr)
        return expr

    def _resolve_uncommon_expr(self, expr: Expr) -> Expr:
        if isinstance(expr, Assign):
            return self._resolve_assignment(expr)
        if isinstance(expr, AssignOp):
            expr.target = self.resolve_expr(expr.target)
            expr.value = self.resolve_expr(expr.value)
        elif isinstance(expr, Match):
            expr.scrutinee = self.resolve_expr(expr.scrutinee)
            expr.arms = [
                self._resolve_arm(arm)
                for arm in expr.arms
                if not arm.attrs or self._process_attributes(arm.attrs, arm.span)
            ]
        elif isinstance(expr, Cast):
            expr.operand = self.resolve_expr(expr.operand)
            expr.ty = self.resolve_type(expr.ty)
        elif isinstance(expr, Index):
            expr.operand = self.resolve_expr(expr.operand)
            expr.index = self.resolve_expr(expr.index)
        elif isinstance(expr, TupleExpr):
            self._resolve_expr_list(expr.elements)
        elif isinstance(expr, ArrayExpr):
            self._resolve_expr_list(expr.elements)
        elif isinstance(expr, StructExpr):
            self._resolve_struct_expr(expr)
        elif isinstance(expr, FormatArgs):
            self._resolve_expr_list(expr.args)
        elif isinstance(expr, Closure):
            self._resolve_closure(expr)
        elif isinstance(expr, Return):
            expr.value = self._resolve_optional_expr(expr.value)
        elif isinstance(expr, Try):
            expr.operand = self.resolve_expr(expr.operand)
        elif isinstance(expr, Range):
            expr.low = self._resolve_optional_expr(expr.low)
            expr.high = self._resolve_optional_expr(expr.high)
        elif isinstance(expr, Repeat):
            expr.element = self.resolve_expr(expr.element)
            expr.length = self.resolve_type(expr.length)
        else:
            return self._resolve_control_flow_expr(expr)
        return expr

    def _resolve_control_flow_expr(self, expr: Expr) -> Expr:
        stack_depth = len(self.binding_stack)
        if isinstance(expr, For):
            expr.iterable = self.resolve_expr(expr.iterable)
            expr.pat = self.resolve_and_bind_pattern(expr.pat)
            self._resolve_loop_body(expr.body, _LabelRib(_CONDITIONAL_LOOP, expr.label, expr.id))
        elif isinstance(expr, While):
            self.jump_targets.append(_LabelRib(_LOOP_CONDITION, expr.label, expr.id))
            expr.condition = self._resolve_condition(expr.condition)
            self.jump_targets.pop()
            self._resolve_loop_body(expr.body, _LabelRib(_CONDITIONAL_LOOP, expr.label, expr.id))
        elif isinstance(expr, Loop):
            self._resolve_loop_body(expr.body, _LabelRib(_LOOP, expr.label, expr.id))
        elif isinstance(expr, Break):
            expr.value = self._resolve_optional_expr(expr.value)
            expr.target = self._resolve_jump_target("break", expr.label, expr.value is not None, expr.span)
            return expr if expr.target >= 0 else self._make_error_expr(expr)
        elif isinstance(expr, Continue):
            expr.target = self._resolve_jump_target("continue", expr.label, False, expr.span)
            return expr if expr.target >= 0 else self._make_error_expr(expr)
        elif isinstance(expr, Await):
            expr.operand = self.resolve_expr(expr.operand)
            if not self.is_async:
                self.report_error(
                    "E0728",
                    "`await` is only allowed inside `async` functions and blocks",
                    get_last_token_span(expr.span),
                    "only allowed inside `async` functions and blocks",
                )
                return self._make_error_expr(expr)
        elif isinstance(expr, AsyncBlock):
            expr.item = self._create_nested_def(COROUTINE)
            if expr.output is not None:
                expr.output = self.resolve_type(expr.output)
            self._resolve_nested_body(expr.body, True)
        elif isinstance(expr, ConstBlock):
            expr.item = self._create_nested_def(INLINE_CONST)
            previous_base = self.inline_const_stack_base
            self.inline_const_stack_base = stack_depth
            self._resolve_nested_body(expr.body, False, IN_CONSTANT)
            self.inline_const_stack_base = previous_base
        elif isinstance(expr, OffsetOf):
            expr.ty = self.resolve_type(expr.ty)
        elif isinstance(expr, InlineAsm):
            for operand in expr.operands:
                operand.value = self._resolve_optional_expr(operand.value)
                operand.place = self._resolve_optional_expr(operand.place)
        elif isinstance(expr, Let):
            self.report_error("", "expected expression, found `let` statement", expr.span).add_note(
                "only supported directly in conditions of `if` and `while` expressions"
            )
            return self._make_error_expr(expr)
        elif isinstance(expr, Underscore):
            self.report_error(
                "",
                "in expressions, `_` can only be used on the left-hand side of an assignment",
                expr.span,
                "`_` not allowed here",
            )
            return self._make_error_expr(expr)
        self.pop_bindings(stack_depth)
        return expr

    def _resolve_optional_expr(self, expr: Expr | None) -> Expr | None:
        return None if expr is None else self.resolve_expr(expr)

    def _resolve_expr_list(self, elements: list[Expr]) -> None:
        kept_count = 0
        for element in elements:
            if element.attrs is None or configure_attributes(element.attrs, self.crate) is not None:
                if isinstance(element, MacroExpr):
                    element.is_optional = True
                elements[kept_count] = self.resolve_expr(element)
                if elements[kept_count] is self.removed_placeholder:
                    self.node_count -= 1
                else:
                    kept_count += 1
        if kept_count < len(elements):
            del elements[kept_count:]

    def _move_legacy_const_arguments(self, call: Call, path: Path) -> None:
        """Move the last arguments of `call` to the generic arguments, for intrinsics that accept const parameters
        there.
        """
        function = path.item
        segment = path.segments[-1]
        if function is None or function.kind != FN or function.crate.origin != SYSROOT or segment.args is not None:
            return
        attr = find_attribute(get_item_data(function).attrs, "const_arguments_last")
        count = 0 if attr is None else max(len(attr.args), 1)
        if 0 < count <= len(call.args) and call.tokens:
            argument_tokens = call.tokens[
                call.open_paren_index + 1 : call.open_paren_index + call.tokens[call.open_paren_index].extent
            ]
            arguments = segment.args = GenericArgs(call.args[-1].span)
            for argument, tokens in zip(call.args[-count:], split_at_commas(argument_tokens)[-count:]):
                arguments.types.append(self.resolve_type(ConstArg(None, tokens, argument.span)))
            del call.args[-count:]

    def _resolve_value_path(self, path: Path, source: int) -> None:
        if len(path.segments) == 1 and path.qself is None and not path.is_global:
            segment = path.segments[0]
            variable = self.find_variable(segment.name, path.context)
            if variable is not None:
                if variable.stack_index < self.inline_const_stack_base:
                    self.report_error(
                        "E0435", "attempt to use a non-constant value in a constant", path.span, "non-constant value"
                    )
                    return
                if segment.args is not None:
                    self.report_error(
                        "E0109",
                        f"generic arguments are not allowed on local variable `{segment.name}`",
                        segment.args.span,
                    )
                    segment.args = None
                path.res = RES_LOCAL
                path.index = variable.local
                path.resolved_count = 1
                self.locals[variable.local].is_used = True
                return
        self.resolve_path_and_args(path, source)

    def _resolve_condition(self, condition: Expr) -> Expr:
        """Resolve `condition`. The bindings of its `let` expressions remain in scope."""
        if isinstance(condition, Let) and not condition.parenthesized:
            condition.id = self.allocate_node_id()
            condition.value = self.resolve_expr(condition.value)
            condition.pat = self.resolve_and_bind_pattern(condition.pat)
        elif isinstance(condition, Binary) and condition.op == AND and not condition.parenthesized:
            condition.id = self.allocate_node_id()
            condition.left = self._resolve_condition(condition.left)
            condition.right = self._resolve_condition(condition.right)
        else:
            return self.resolve_expr(condition)
        return condition

    def _resolve_arm(self, arm: Arm) -> Arm:
        attrs = configure_attributes(arm.attrs, self.crate)
        if attrs:
            self._check_attributes_resolve(attrs)
        stack_depth = len(self.binding_stack)
        arm.pat = self.resolve_and_bind_pattern(arm.pat)
        if arm.guard is not None:
            arm.guard = self._resolve_condition(arm.guard)
        arm.body = self.resolve_expr(arm.body)
        self.pop_bindings(stack_depth)
        return arm

    def _resolve_struct_expr(self, expr: StructExpr) -> None:
        self.resolve_path_and_args(expr.path, SOURCE_STRUCT)
        expr.fields = [
            field for field in expr.fields if not field.attrs or self._process_attributes(field.attrs, field.value.span)
        ]
        for field in expr.fields:
            field.value = self.resolve_expr(field.value)
        expr.base = self._resolve_optional_expr(expr.base)
        if expr.has_rest:
            self.report_error("E0797", "base expression required after `..`", expr.span)

    def _resolve_assignment(self, expr: Assign) -> Expr:
        target = expr.target
        if is_destructuring(target) or isinstance(target, Call):
            callees: list[Path] = []
            collect_callee_paths(target, callees)
            constructors = [path for path in callees if self._is_constructor(path)]
            if not isinstance(target, Call) or (callees and callees[0] in constructors):
                return self.resolve_expr(AssignmentDesugarer(constructors).desugar_assignment(expr))
        expr.target = self.resolve_expr(target)
        expr.value = self.resolve_expr(expr.value)
        return expr

    def _is_constructor(self, path: Path) -> bool:
        if len(path.segments) == 1 and path.segments[0].name == "Self":
            return True
        resolution = resolve_module_path(self.scope, path, len(path.segments), VALUE_NAMESPACE, False)
        return resolution.binding is not None and resolution.is_complete and resolution.binding.form == FORM_TUPLE

    def _expand_macro_expr(self, expr: MacroExpr) -> Expr:
        expander = self.expander
        call = expr.call
        macro = expander.resolve_macro(call.path, MACRO_KIND_BANG, True)
        if macro is None:
            return self._make_error_expr(expr)
        name = macro.item.name
        expanded: Expr
        try:
            if name not in AST_NODE_MACROS or not is_builtin_macro(macro):
                tokens = expander.expand_resolved(macro, call)
                if tokens is None:
                    return self._make_error_expr(expr)
                expanded = parse_expansion_as_expr(tokens, call.span)
                if expr.is_optional and expanded.attrs and configure_attributes(expanded.attrs, self.crate) is None:
                    expanded = self.removed_placeholder = TupleExpr([], call.span)
                elif isinstance(expanded, MacroExpr):
                    expanded.is_optional = expr.is_optional
                if tokens[-1].word == ";" and macro.item.crate is self.crate:
                    scopes = get_enclosing_attributes(self.lint_scopes, call.span)
                    message = "trailing semicolon in macro used in expression position"
                    emit_lint_in_scopes(
                        "semicolon_in_expressions_from_macros", self.item, scopes, message, tokens[-1].span, ""
                    )
            elif name == "offset_of":
                expanded = parse_offset_of(call)
            elif name.endswith("asm"):
                expanded = parse_asm(name, call, expander)
            else:
                expanded = parse_format_args(name, call, expander)
        except ParseError as parse_error:
            report_parse_error(parse_error)
            return self._make_error_expr(expr)
        self.node_count -= 1  # the expansion reuses the call's node id
        expander.depth += 1
        result = self.resolve_expr(expanded)
        expander.depth -= 1
        return result

    def _create_nested_def(self, kind: int, name: str = "") -> Def:
        self.nested_body_count += 1
        return get_child_def(self.owner, kind, name, f"{self.nested_body_count - 1}{self.nesting_suffix}")

    def _resolve_nested_body(self, value: Expr, is_async: bool, nesting_marker: str = IN_CLOSURE) -> Expr:
        was_async = self.is_async
        self.nesting_suffix += nesting_marker
        self.is_async = is_async
        self.jump_targets.append(_LabelRib(_BARRIER, None, -1))
        result = self.resolve_expr(value)
        self.jump_targets.pop()
        self.is_async = was_async
        self.nesting_suffix = self.nesting_suffix[:-1]
        return result

    def _resolve_closure(self, closure: Closure) -> None:
        closure.item = self._create_nested_def(CLOSURE, "async" if closure.is_async else "")
        stack_depth = len(self.binding_stack)
        closure.params = self._filter_enabled_params(closure.params)
        patterns = [param.pat for param in closure.params]
        if closure.is_async:
            future = closure.body = desugar_async_body(patterns, closure.body, ASYNC_CLOSURE, False, closure.edition)
            future.output = closure.output
            closure.output = None
        for param in closure.params:
            if param.ty is not None:
                param.ty = self.resolve_type(param.ty)
        self._resolve_parameters(patterns)
        for index, param in enumerate(closure.params):
            param.pat = patterns[index]
        if closure.output is not None:
            closure.output = self.resolve_type(closure.output)
        closure.body = self._resolve_nested_body(closure.body, False)
        self.pop_bindings(stack_depth)

    def _resolve_loop_body(self, body: Block, target: _LabelRib) -> None:
        self.jump_targets.append(target)
        self._resolve_block(body)
        self.jump_targets.pop()

    def _resolve_jump_target(self, keyword: str, label: Label | None, has_value: bool, span: int) -> int:
        """Return the node `id` of the target of a `break` or `continue`, or -1 after reporting an error."""
        crossed_barrier = False
        for target in reversed(self.jump_targets):
            if target.kind == _BARRIER:
                if label is None:
                    self.report_error(
                        "E0267",
                        f"`{keyword}` inside of a closure or an `async` block",
                        span,
                        f"cannot `{keyword}` here",
                    )
                    return -1
                crossed_barrier = True
            elif label is None or self._is_same_label(label, target.label):
                if label is not None and crossed_barrier:
                    self.report_error(
                        "E0767", f"use of unreachable label `{label.name}`", label.span, "unreachable label"
                    )
                elif label is None and target.kind == _LABELED_BLOCK:
                    self.report_error("E0695", f"unlabeled `{keyword}` inside of a labeled block", span)
                elif label is None and target.kind == _LOOP_CONDITION:
                    self.report_error(
                        "E0590", "`break` or `continue` with no label in the condition of a `while` loop", span
                    )
                elif keyword == "continue" and target.kind == _LABELED_BLOCK:
                    self.report_error(
                        "E0696", "`continue` pointing to a labeled block", span, "labeled blocks cannot be `continue`'d"
                    )
                elif has_value and target.kind != _LOOP and target.kind != _LABELED_BLOCK:
                    self.report_error(
                        "E0571",
                        "`break` with value from a `for` or `while` loop",
                        span,
                        "can only break with a value inside `loop` or breakable block",
                    )
                else:
                    return target.node
                return -1
        if label is None:
            self.report_error(
                "E0268",
                f"`{keyword}` outside of a loop or labeled block",
                span,
                f"cannot `{keyword}` outside of a loop",
            )
        else:
            self.report_error(
                "E0426", f"use of undeclared label `{label.name}`", label.span, f"undeclared label `{label.name}`"
            )
        return -1

    def _is_same_label(self, used: Label, declared: Label | None) -> bool:
        if declared is None or declared.name != used.name:
            return False
        context = used.context
        while context.get_hygiene_context() is not declared.context.get_hygiene_context():
            if context.parent is None or context.macro not in self.macro_stack_depths:
                return False
            context = context.parent
        return True

    def _resolve_block(self, block: Block) -> None:
        block.id = self.allocate_node_id()
        if block.attrs is not None:
            self._process_attributes(block.attrs, block.span)
        self._resolve_statements(block)

    def _resolve_labeled_block(self, block: Block) -> None:
        if block.label is None:
            self._resolve_statements(block)
            return
        self.jump_targets.append(_LabelRib(_LABELED_BLOCK, block.label, block.id))
        self._resolve_statements(block)
        self.jump_targets.pop()

    def _resolve_statements(self, block: Block) -> None:
        stack_depth = len(self.binding_stack)
        if is_expansion_free(block):
            for stmt in block.stmts:
                self._resolve_statement(stmt)
        else:
            self._expand_and_resolve_statements(block)
        if block.stmts:
            last = block.stmts[-1]
            if isinstance(last, ExprStmt) and not last.has_semicolon:
                block.tail = last.value
                block.stmts.pop()
        self.pop_bindings(stack_depth)

    def _expand_and_resolve_statements(self, block: Block) -> None:
        expander = self.expander
        scope = self.scope
        macros = expander.macros
        depth = expander.depth
        statements = self.expand_block(block)
        if self.scope is not scope:
            self.scope.enclosing_attrs = get_enclosing_attributes(self.lint_scopes, block.span)
        block.stmts = []
        for statement in statements:
            expander.macros = statement.macros
            expander.depth = statement.depth
            if statement.stmt is not None:
                self._resolve_statement(statement.stmt)
                block.stmts.append(statement.stmt)
            elif statement.macros is not None and statement.macros.macro is not None:
                self.macro_stack_depths.setdefault(statement.macros.macro, len(self.binding_stack))
        if self.scope is not scope:
            self.item_blocks.pop()
            self.enter_scope(scope)
        expander.macros = macros
        expander.depth = depth

    def _check_attributes_resolve(self, attrs: list[Attr]) -> None:
        if self.item.kind == FN and self.requires_stable_syntax(attrs[0].span):
            check_attributes_resolve(attrs, self.expander)

    def _resolve_statement(self, stmt: Stmt) -> None:
        if isinstance(stmt, ExprStmt):
            if stmt.value.attrs:
                self._check_attributes_resolve(stmt.value.attrs)
            stmt.value = self.resolve_expr(stmt.value)
        elif isinstance(stmt, LetStmt):
            if stmt.attrs:
                if self.requires_stable_syntax(stmt.span):
                    check_attributes(stmt.attrs, TARGET_STATEMENT)
                self._check_attributes_resolve(stmt.attrs)
                self.lint_scopes.append((stmt.span, stmt.attrs))
            if stmt.ty is not None:
                stmt.ty = self.resolve_type(stmt.ty)
                if isinstance(stmt.ty, NeverType) and self.requires_stable_syntax(stmt.ty.span):
                    self.report_error("E0658", "the `!` type is experimental", stmt.ty.span)
            if stmt.value is not None and stmt.value.attrs and self.requires_stable_syntax(stmt.value.attrs[0].span):
                if not isinstance(stmt.value, (Block, MacroExpr, Match)):
                    self.report_error("E0658", "attributes on expressions are experimental", stmt.value.attrs[0].span)
            stmt.value = self._resolve_optional_expr(stmt.value)
            if stmt.else_block is not None:
                self._resolve_block(stmt.else_block)
            stmt.pat = self.resolve_and_bind_pattern(stmt.pat)
