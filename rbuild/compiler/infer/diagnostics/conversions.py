"""Suggestions that convert an expression to the type that its context expects."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.type_probes import (
    can_coerce,
    can_convert,
    can_propagate,
    find_future_output,
    find_method_output,
    is_option_or_result,
    is_sysroot_adt,
    list_deref_steps,
)
from rbuild.compiler.model.defs import ENUM, FN
from rbuild.compiler.model.diagnostic import HAS_PLACEHOLDERS, MACHINE_APPLICABLE, MAYBE_INCORRECT, Diagnostic
from rbuild.compiler.model.edits import Edit, insert_after, insert_before, remove_span, replace_token
from rbuild.compiler.model.spans import (
    NEXT_TOKEN,
    get_first_token_span,
    get_last_token_span,
    get_token_text,
    join_spans,
)
from rbuild.compiler.resolve.api import format_item_path, get_signature
from rbuild.compiler.resolve.lint_levels import span_contains
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.expr_site import ExprSite, find_expr_site, find_matched_value
from rbuild.compiler.types.lang_items import CLONE, COPY
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.builtin import get_callable_signature, is_trivially_sized
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    CHAR,
    FLOAT,
    FLOAT_VAR,
    INT,
    INT_VAR,
    REF,
    STR,
    TY_BOOL,
    TY_U8,
    TY_UNIT,
    VAR,
    Ty,
    mk_ref,
)
from rbuild.compiler.types.ty.unify import can_unify

# Methods without arguments that keep a value's meaning, in order of preference.
_CONVERSION_METHODS: Final = (
    "to_string", "to_vec", "to_owned", "into_owned", "as_str", "as_bytes", "as_slice", "as_deref", "copied", "cloned",
    "as_ref", "as_mut", "iter", "chars", "into_iter", "into",
)  # fmt: skip


def suggest_conversion(cx: InferenceContext, diagnostic: Diagnostic, expected: Ty, actual: Ty) -> None:
    """Add suggestions to the type mismatch `diagnostic`, whose span is an expression or a pattern of type `actual`."""
    site = find_expr_site(cx.body.value, diagnostic.span)
    if site is None:
        return
    if site.expr.span != diagnostic.span:
        scrutinee = find_matched_value(site.expr, diagnostic.span)
        if scrutinee is None:
            return
        site, expected, actual = ExprSite(scrutinee, site), actual, expected  # convert it to the pattern's type
    if can_unify(cx.results.types[site.expr.id], actual):
        _suggest_innermost_conversion(cx, diagnostic, site, resolve_vars(expected), resolve_vars(actual))


def _suggest_innermost_conversion(
    cx: InferenceContext, diagnostic: Diagnostic, site: ExprSite, expected: Ty, actual: Ty
) -> bool:
    """Suggest converting `site`, or if it builds a tuple or a variant such as `Some(..)`, its mismatched element."""
    expr = site.expr
    if expected.kind == actual.kind and expected.item is actual.item and len(expected.args) == len(actual.args):
        mismatched = [pair for pair in zip(expected.args, actual.args) if not can_unify(pair[0], pair[1])]
        elements = expr.elements if isinstance(expr, ast.TupleExpr) else []
        if isinstance(expr, ast.Call):
            constructor = resolve_vars(cx.results.types[expr.callee.id]).item
            elements = expr.args if constructor is not None and constructor.kind != FN else []
        for element in elements if len(mismatched) == 1 else []:
            if can_unify(cx.results.types[element.id], mismatched[0][1]):
                if _suggest_innermost_conversion(cx, diagnostic, ExprSite(element, site), *mismatched[0]):
                    return True
    return _ConversionSuggester(cx, diagnostic, site, expected, actual).run()


def suggest_tail_expression(cx: InferenceContext, diagnostic: Diagnostic, block: ast.Block, expected: Ty) -> None:
    """Suggest a value of type `expected` for `block`, which ends with a statement."""
    last = block.stmts[-1] if block.stmts else None
    last_token = get_last_token_span(block.span) - NEXT_TOKEN
    expected = resolve_vars(expected)
    if isinstance(last, ast.ExprStmt) and can_coerce(cx, cx.results.types[last.value.id], expected):
        edit = replace_token(last_token, ";", "")
        diagnostic.add_suggestion("remove this semicolon to return this value", [edit], MACHINE_APPLICABLE)
    elif last is not None and is_option_or_result(expected) and can_unify(expected.args[0], TY_UNIT):
        edit = insert_after(last_token, "\nOk(())" if len(expected.args) > 1 else "\nSome(())")
        diagnostic.add_suggestion("try adding an expression at the end of the block", [edit])
    else:
        for stmt in reversed(block.stmts):
            pat = stmt.pat if isinstance(stmt, ast.LetStmt) else None
            if isinstance(pat, ast.BindingPat) and can_coerce(cx, cx.results.local_types[pat.local], expected):
                edit = insert_after(last_token, "\n" + pat.name)
                diagnostic.add_suggestion(f"consider returning the local binding `{pat.name}`", [edit])
                return


def remove_prefix_operator(expr: ast.Borrow | ast.Unary) -> list[Edit]:
    """Return the edits that remove the `&`, `&mut` or `*` of `expr`."""
    operator = get_first_token_span(expr.span) + (NEXT_TOKEN if expr.has_parentheses else 0)
    if isinstance(expr, ast.Borrow) and expr.mutable:
        return [remove_span(join_spans(operator, operator + NEXT_TOKEN), "&mut")]
    return [replace_token(operator, "&" if isinstance(expr, ast.Borrow) else "*", "")]


def suggest_unwrapping(cx: InferenceContext, diagnostic: Diagnostic, site: ExprSite, ty: Ty, uses_try: bool) -> None:
    """Suggest extracting the value from `site`, whose type `ty` is an `Option` or a `Result`."""
    description = f"the `{cx.format_type(ty)}` value"
    failure = "`None`" if len(ty.args) == 1 else "`Err`"
    if uses_try:
        message = f"use the `?` operator to extract {description}, propagating {failure} to the caller"
        diagnostic.add_suggestion(message, site.add_postfix("?"))
    else:
        message = f"consider using `{ty.owner.name}::expect` to unwrap {description}, panicking on {failure}"
        diagnostic.add_suggestion(message, site.add_postfix('.expect("REASON")'), HAS_PLACEHOLDERS)


@final
class _ConversionSuggester:
    """Each `_try_` method adds its suggestions and returns True if they apply."""

    def __init__(self, cx: InferenceContext, diagnostic: Diagnostic, site: ExprSite, expected: Ty, actual: Ty) -> None:
        self.cx: Final = cx
        self.diagnostic: Final = diagnostic
        self.site: Final = site
        self.expected: Final = expected
        self.actual: Final = actual
        self.is_scrutinee: Final = not span_contains(diagnostic.span, site.expr.span)  # which is not coerced

    def run(self) -> bool:
        if self.expected is TY_UNIT and not self.is_scrutinee:
            return self._try_await() or self._try_discard()
        return (
            self._try_fix_syntax()
            or self._try_await()
            or self._try_borrow()
            or self._try_dereference()
            or self._try_convert_number()
            or self._try_unwrap()
            or self._try_call()
            or self._try_wrap()
            or self._try_conversion_method()
        )

    def _suggest(self, message: str, edits: list[Edit], applicability: str = MAYBE_INCORRECT) -> bool:
        self.diagnostic.add_suggestion(message, edits, applicability)
        return True

    def _is_expected(self, ty: Ty) -> bool:
        if resolve_vars(ty).kind == VAR:
            return False
        return can_unify(ty, self.expected) if self.is_scrutinee else can_coerce(self.cx, ty, self.expected)

    def _try_fix_syntax(self) -> bool:
        expr, expected = self.site.expr, self.expected
        if isinstance(expr, ast.Assign) and expected is TY_BOOL:
            operator = get_last_token_span(expr.target.span) + NEXT_TOKEN
            return self._suggest("you might have meant to compare for equality", [replace_token(operator, "=", "==")])
        if not isinstance(expr, ast.Literal):
            return False
        text = get_token_text(expr.span)
        is_plain = len(text) == 3 and text[1] not in "'\""
        if expr.kind == ast.LIT_STR and expected.kind == CHAR and is_plain:
            message, replacement = "if you meant to write a `char` literal, use single quotes", f"'{text[1]}'"
        elif expr.kind == ast.LIT_CHAR and expected.kind == REF and expected.args[1].kind == STR and is_plain:
            message, replacement = "if you meant to write a string literal, use double quotes", f'"{text[1]}"'
        elif expr.kind == ast.LIT_CHAR and expected is TY_U8 and text.isascii():
            message, replacement = "if you meant to write a byte literal, prefix with `b`", "b" + text
        elif expr.kind == ast.LIT_INT and expected.kind in (FLOAT, FLOAT_VAR) and text.replace("_", "").isdecimal():
            message, replacement = "use a float literal", text + ".0"
        elif expr.suffix and expected.kind == self.actual.kind:
            name = self.cx.format_type(expected)
            message, replacement = f"change the type of the literal to `{name}`", text.removesuffix(expr.suffix) + name
        else:
            return False
        return self._suggest(message, [replace_token(expr.span, text, replacement)])

    def _try_await(self) -> bool:
        output = find_future_output(self.cx, self.actual) if self.cx.in_async else None
        if output is None:
            return False
        message = "consider `await`ing on the `Future`"
        if self._is_expected(output):
            return self._suggest(message, self.site.add_postfix(".await"))
        if is_option_or_result(output) and self._is_expected(output.args[0]) and can_propagate(self.cx, output):
            return self._suggest(message, self.site.add_postfix(".await?"))
        return False

    def _try_discard(self) -> bool:
        """Suggest ways to return or to discard a value where `()` is expected."""
        cx, site = self.cx, self.site
        block = site.get_parent_expr()
        if not isinstance(block, ast.Block):
            return False
        is_function_result = block.tail is site.expr and cx.item.kind == FN and block is cx.body.value
        output_syntax = get_signature(cx.item).ty if is_function_result else None
        return_ty = None if cx.return_coercion is None else cx.return_coercion.merged_ty
        if isinstance(site.expr, (ast.Call, ast.MethodCall, ast.Match, ast.If, ast.Try, ast.Await)):
            self._suggest("consider using a semicolon here", site.wrap("", ";"))
        if output_syntax is not None:
            type_name = cx.format_type(self.actual).replace("{integer}", "i32").replace("{float}", "f64")
            if (
                get_token_text(block.span, -1) == ")"
                and "{" not in type_name
                and "->" not in self._list_header_tokens()
            ):
                return self._suggest("try adding a return type", [insert_before(block.span, f"-> {type_name} ")])
        elif block.tail is site.expr and return_ty is not None and resolve_vars(return_ty).kind != VAR:
            if can_coerce(cx, self.actual, return_ty):
                return self._suggest("you might have meant to return this value", site.wrap("return ", ";"))
        return True

    def _list_header_tokens(self) -> list[str]:
        """Return the last tokens of the function's header, enough to find `-> ()`."""
        return [get_token_text(self.cx.body.value.span, -distance) for distance in range(1, 4)]

    def _try_borrow(self) -> bool:
        cx, expr, expected = self.cx, self.site.expr, self.expected
        if isinstance(expr, ast.Borrow) and not expr.is_raw and self.actual.kind == REF:
            if self._is_expected(self.actual.args[1]):
                return self._suggest("consider removing the borrow", remove_prefix_operator(expr), MACHINE_APPLICABLE)
            if not expr.mutable and self._is_expected(mk_ref(self.actual.args[1], True)):
                edit = replace_token(get_first_token_span(expr.span), "&", "&mut ")
                return self._suggest("consider changing this borrow's mutability", [edit])
        if (
            isinstance(expr, ast.Unary)
            and expr.op == ast.DEREF
            and self._is_expected(cx.results.types[expr.operand.id])
        ):
            return self._suggest("consider removing the dereference", remove_prefix_operator(expr))
        if expected.kind != REF or not self._is_expected(mk_ref(self.actual, expected.value == 1)):
            return False
        if expected.value and self.actual.kind == REF and not self.actual.value:
            return False  # `&mut &T` does not give access to `T`
        parent = self.site.get_parent_expr()
        if isinstance(parent, ast.Assign) and parent.value is expr and expected.value:
            target = ExprSite(parent.target, self.site.parent)
            self._suggest(
                "consider dereferencing here to assign to the borrowed value", target.add_prefix_operator("*")
            )
        message = "consider mutably borrowing here" if expected.value else "consider borrowing here"
        is_argument = isinstance(parent, (ast.Call, ast.MethodCall))
        edits = self.site.add_prefix_operator("&mut " if expected.value else "&")
        return self._suggest(message, edits, MACHINE_APPLICABLE if is_argument else MAYBE_INCORRECT)

    def _try_dereference(self) -> bool:
        cx, site = self.cx, self.site
        for count, step in enumerate(list_deref_steps(cx, self.actual), 1):
            if step.kind == VAR or not can_unify(step, self.expected) or not is_trivially_sized(step):
                continue
            if count == 1 and is_sysroot_adt(self.actual, "Box"):
                return self._suggest("consider unboxing the value", site.add_prefix_operator("*"))
            if cx.may_hold(COPY.make_trait_ref(step)):
                edits = site.add_prefix_operator("*" * count)
                return self._suggest("consider dereferencing the borrow", edits, MACHINE_APPLICABLE)
            if count == 1 and self.actual.kind == REF and cx.may_hold(CLONE.make_trait_ref(step)):
                return self._suggest("consider using clone here", site.add_postfix(".clone()"))
        return False

    def _try_convert_number(self) -> bool:
        cx, site, expected, actual = self.cx, self.site, self.expected, self.actual
        if expected.kind not in (INT, FLOAT) or (actual.kind > FLOAT and actual.kind not in (INT_VAR, FLOAT_VAR)):
            return False
        if expected.kind == FLOAT and actual.kind <= CHAR:
            return False
        name = cx.format_type(expected)
        message = f"you can convert {cx.describe_type(actual)} to `{name}`"
        is_const = cx.item.kind != FN or get_signature(cx.item).is_const
        is_operand = isinstance(site.get_parent_expr(), (ast.Binary, ast.AssignOp))  # where `into` is ambiguous
        parent = site.get_parent_expr()
        if (
            isinstance(parent, ast.Binary)
            and parent.right is site.expr
            and not is_const
            and actual.kind in (INT, FLOAT)
        ):
            if can_convert(cx, expected, actual):  # widening the left operand loses nothing
                wider = cx.format_type(actual)
                edits = ExprSite(parent.left, site.parent).wrap(f"{wider}::from(", ")")
                self._suggest(f"you can convert the left operand from `{name}` to `{wider}`", edits)
        if not is_const and actual.kind <= FLOAT and can_convert(cx, actual, expected):
            edits = site.wrap(f"{name}::from(", ")") if is_operand else site.add_postfix(".into()")
            return self._suggest(message, edits, MAYBE_INCORRECT if is_operand else MACHINE_APPLICABLE)
        if is_const or is_operand or actual.kind != INT or expected.kind != INT or cx.body.edition < 2021:
            return self._suggest(f"{message} with a cast, which may change the value", site.add_cast(name))
        message += " and panic if the converted value doesn't fit"
        return self._suggest(message, site.add_postfix(".try_into().unwrap()"))

    def _try_unwrap(self) -> bool:
        actual = self.actual
        if not is_option_or_result(actual):
            return False
        if self._is_expected(actual.args[0]):
            suggest_unwrapping(self.cx, self.diagnostic, self.site, actual, can_propagate(self.cx, actual))
            return True
        if self.expected is TY_BOOL:
            method = "is_some" if len(actual.args) == 1 else "is_ok"
            return self._suggest(f"use `{method}` to test the value", self.site.add_postfix(f".{method}()"))
        return False

    def _try_call(self) -> bool:
        signature = get_callable_signature(self.actual, TY_UNIT, False)
        if signature is None or not self._is_expected(signature.args[-1]):
            return False
        placeholders = ", ".join([f"/* {self.cx.format_type(ty)} */" for ty in signature.args[:-1]])
        applicability = HAS_PLACEHOLDERS if placeholders else MAYBE_INCORRECT
        return self._suggest("use parentheses to call this", self.site.add_postfix(f"({placeholders})"), applicability)

    def _try_wrap(self) -> bool:
        cx, site, expected = self.cx, self.site, self.expected
        if expected.kind != ADT or self.is_scrutinee:
            return False
        constructors: list[str] = []
        for variant in get_adt_def(expected.owner).variants if expected.owner.kind == ENUM else []:
            if variant.form == ast.FORM_TUPLE and len(variant.fields) == 1:
                if can_coerce(cx, self.actual, subst(erase_regions(variant.fields[0].ty), expected.args)):
                    constructors.append(format_item_path(variant.item, cx.scope))
        if any(is_sysroot_adt(expected, name) for name in ("Box", "Rc", "Arc")):
            if can_coerce(cx, mk_ref(self.actual), mk_ref(expected.args[0])) and self.actual.kind != REF:
                constructors.append(format_item_path(expected.owner, cx.scope) + "::new")
        block = site.get_parent_expr()
        for name in constructors[:3]:
            if self.actual is TY_UNIT and isinstance(block, ast.Block) and block.tail is site.expr:
                separator = "" if isinstance(site.expr, (ast.For, ast.While)) else ";"
                edit = insert_after(site.get_source_span(), f"{separator}\n{name}(())")
                self._suggest("try adding an expression at the end of the block", [edit])
            else:
                self._suggest(f"try wrapping the expression in `{name}`", site.wrap(f"{name}(", ")"))
        return len(constructors) > 0

    def _try_conversion_method(self) -> bool:
        if self.actual.kind == VAR or self.actual is TY_UNIT:
            return False
        for name in _CONVERSION_METHODS:
            if find_method_output(self.cx, self.actual, name, self.expected) is not None:
                return self._suggest("try using a conversion method", self.site.add_postfix(f".{name}()"))
        if (
            not self.is_scrutinee
            and self.expected.kind == REF
            and find_method_output(self.cx, self.actual, "to_string") is not None
        ):
            if self.expected.args[1].kind == STR and not isinstance(self.site.expr, (ast.Binary, ast.Cast, ast.Unary)):
                return self._suggest("try using a conversion method", self.site.wrap("&", ".to_string()"))
        return False
