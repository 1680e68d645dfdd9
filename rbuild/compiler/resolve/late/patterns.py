"""Resolves patterns and the variables that they bring into scope.

Hygiene: a name resolves to a variable with the same syntax context. If the name comes from a macro defined in the same
body, it can also resolve to the variables in scope at the macro's definition.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.model.defs import CONST, FN, IMPL, TRAIT, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.model.edits import replace_token
from rbuild.compiler.resolve.def_map.errors import describe_binding
from rbuild.compiler.resolve.def_map.path_resolution import lookup_lexical, lookup_name
from rbuild.compiler.resolve.def_map.suggestions import find_similar_name
from rbuild.compiler.resolve.late.paths import (
    SOURCE_STRUCT,
    SOURCE_TUPLE_PATTERN,
    SOURCE_UNIT_PATTERN,
    SOURCE_VALUE,
    Rib,
)
from rbuild.compiler.resolve.late.signatures import get_signature
from rbuild.compiler.resolve.late.types import TypeResolver
from rbuild.compiler.resolve.metadata.model import VALUE_NAMESPACE, ItemData, Scope
from rbuild.compiler.resolve.metadata.registry import get_item_data, get_members_by_name, report_parse_error
from rbuild.compiler.syntax.ast import (
    FORM_UNIT,
    RES_DEF,
    BindingPat,
    ErrorPat,
    Expr,
    FieldPat,
    Literal,
    LiteralPat,
    Local,
    MacroPat,
    OrPat,
    Pat,
    Path,
    PathExpr,
    PathPat,
    PathType,
    RangePat,
    RefPat,
    RestPat,
    SlicePat,
    StructPat,
    TuplePat,
    TupleStructPat,
    Unary,
)
from rbuild.compiler.syntax.patterns import PatternParser, convert_binding_to_path
from rbuild.compiler.syntax.tokens import ParseError, SyntaxContext


@final
class LocalBinding:
    def __init__(self, name: str, context: SyntaxContext, local: int) -> None:
        self.name: Final = name
        self.context: Final = context.get_hygiene_context()
        self.local: Final = local
        self.stack_index = 0  # an index into `binding_stack`
        self.shadowed: LocalBinding | None = None  # the previous binding of the same name


class PatternResolver(TypeResolver):
    def __init__(self, item_data: ItemData, ribs: list[Rib]) -> None:
        super().__init__(item_data, ribs, "b")
        self.node_count = 0
        self.locals: Final[list[Local]] = []
        self.binding_stack: Final[list[LocalBinding]] = []
        self.innermost_bindings: Final[dict[str, LocalBinding | None]] = {}
        self.item_blocks: Final[list[tuple[Scope, int]]] = []  # each with the stack depth at its start
        self.macro_stack_depths: Final[dict[Def, int]] = {}
        self.pending_bindings: list[LocalBinding] = []  # bound by the pattern being resolved
        self.alternative_bindings: list[LocalBinding] = []  # bound by earlier alternatives of or-patterns
        self.in_parameters = False

    def allocate_node_id(self) -> int:
        self.node_count += 1
        return self.node_count - 1

    def declare_pending_bindings(self) -> None:
        for variable in self.pending_bindings:
            variable.stack_index = len(self.binding_stack)
            variable.shadowed = self.innermost_bindings.get(variable.name)
            self.innermost_bindings[variable.name] = variable
            self.binding_stack.append(variable)
        self.pending_bindings = []

    def pop_bindings(self, stack_depth: int) -> None:
        while len(self.binding_stack) > stack_depth:
            variable = self.binding_stack.pop()
            self.innermost_bindings[variable.name] = variable.shadowed

    def find_variable(self, name: str, context: SyntaxContext) -> LocalBinding | None:
        first = self.innermost_bindings.get(name)
        if first is None:
            return None
        limit = len(self.binding_stack)
        while True:
            variable: LocalBinding | None = first
            while variable is not None:
                if variable.context is context.get_hygiene_context() and variable.stack_index < limit:
                    return None if self.item_blocks and self._is_shadowed_by_item(variable) else variable
                variable = variable.shadowed
            macro = context.macro
            if not isinstance(macro, Def) or macro not in self.macro_stack_depths or context.parent is None:
                return None
            limit = self.macro_stack_depths[macro]
            context = context.parent

    def _is_shadowed_by_item(self, variable: LocalBinding) -> bool:
        for scope, stack_depth in self.item_blocks:
            if stack_depth > variable.stack_index and lookup_name(scope, variable.name, VALUE_NAMESPACE) is not None:
                return True
        return False

    def is_local(self, path: Path) -> bool:
        return self.find_variable(path.segments[0].name, path.context) is not None

    def suggest_local(self, diagnostic: Diagnostic, path: Path, namespace: int) -> None:
        if namespace == VALUE_NAMESPACE and len(path.segments) == 1:
            self._suggest_member(diagnostic, path.segments[0].name)
            similar = find_similar_name(path.segments[0].name, [variable.name for variable in self.binding_stack])
            if similar:
                edit = replace_token(path.span, path.segments[0].name, similar)
                diagnostic.add_suggestion("a local variable with a similar name exists", [edit])

    def _suggest_member(self, diagnostic: Diagnostic, name: str) -> None:
        owner = self.self_owner
        if owner is None or (owner.kind != IMPL and owner.kind != TRAIT):
            return
        for member in get_members_by_name(get_item_data(owner), name):
            is_method = member.kind == FN and get_signature(member).has_self
            edit = replace_token(diagnostic.span, name, f"{'self.' if is_method else 'Self::'}{name}")
            diagnostic.add_suggestion(
                f"you might have meant to use the {'method' if is_method else 'associated item'}", [edit]
            )
        ty = get_signature(owner).ty
        self_adt = ty.path.item if isinstance(ty, PathType) and ty.path.res == RES_DEF else None
        if self_adt is not None and name in [field.name for field in get_signature(self_adt).fields]:
            edit = replace_token(diagnostic.span, name, f"self.{name}")
            diagnostic.add_suggestion("you might have meant to use the available field", [edit])

    def resolve_and_bind_pattern(self, pattern: Pat) -> Pat:
        result = self.resolve_pattern(pattern)
        self.declare_pending_bindings()
        return result

    def resolve_pattern(self, pattern: Pat) -> Pat:
        pattern.id = self.allocate_node_id()
        if isinstance(pattern, BindingPat):
            return self._resolve_binding(pattern)
        if isinstance(pattern, TupleStructPat):
            self.resolve_path_and_args(pattern.path, SOURCE_TUPLE_PATTERN)
            pattern.rest = self._resolve_tuple_elements(pattern.elements)
        elif isinstance(pattern, TuplePat):
            pattern.rest = self._resolve_tuple_elements(pattern.elements)
        elif isinstance(pattern, PathPat):
            self.resolve_path_and_args(pattern.path, SOURCE_UNIT_PATTERN)
        elif isinstance(pattern, LiteralPat):
            self._resolve_pattern_expr(pattern.value)
        elif isinstance(pattern, StructPat):
            self.resolve_path_and_args(pattern.path, SOURCE_STRUCT)
            fields: list[FieldPat] = []
            for field in pattern.fields:
                if configure_attributes(field.attrs, self.crate) is not None:
                    field.pat = self.resolve_pattern(field.pat)
                    fields.append(field)
            pattern.fields = fields
        elif isinstance(pattern, RefPat):
            pattern.pat = self.resolve_pattern(pattern.pat)
        elif isinstance(pattern, OrPat):
            self._resolve_or_pattern(pattern)
        elif isinstance(pattern, RangePat):
            self._resolve_pattern_expr(pattern.low)
            self._resolve_pattern_expr(pattern.high)
        elif isinstance(pattern, SlicePat):
            self._resolve_slice_pattern(pattern)
        elif isinstance(pattern, MacroPat):
            return self._expand_macro_pattern(pattern)
        elif isinstance(pattern, RestPat):
            self.report_error("", "`..` patterns are not allowed here", pattern.span)
            return self._make_error_pattern(pattern)
        return pattern

    def _make_error_pattern(self, pattern: Pat) -> Pat:
        self.failed = True
        error_pattern = ErrorPat(pattern.span)
        error_pattern.id = pattern.id
        return error_pattern

    def _resolve_pattern_expr(self, value: Expr | None) -> None:
        if value is None:
            return
        value.id = self.allocate_node_id()
        if isinstance(value, Literal):
            self.validate_literal(value)
        elif isinstance(value, Unary):
            self._resolve_pattern_expr(value.operand)
        elif isinstance(value, PathExpr):
            if len(value.path.segments) == 1 and self.is_local(value.path):
                self.report_error("E0080", "runtime values cannot be referenced in patterns", value.span)
            else:
                self.resolve_path_and_args(value.path, SOURCE_VALUE)

    def _resolve_binding(self, pattern: BindingPat) -> Pat:
        name = pattern.name
        is_bare = not pattern.by_ref and not pattern.mutable and pattern.subpattern is None
        binding = None if name == "self" else lookup_lexical(self.scope, name, VALUE_NAMESPACE)
        item = None if binding is None else binding.item
        if binding is not None and item is not None and item.kind != FN:
            if is_bare and (item.kind == CONST or binding.form == FORM_UNIT):
                return self._convert_to_path_pattern(pattern)
            if self.find_variable(name, pattern.context) is None:
                kind = describe_binding(binding)
                location = "function parameters" if self.in_parameters else "bindings"
                self.report_error(
                    "E0530", f"{location} cannot shadow {kind}s", pattern.span, f"cannot be named the same as a {kind}"
                )
        elif is_bare and self.find_generic_param(name, True) is not None:
            return self._convert_to_path_pattern(pattern)
        pattern.local = self._declare_variable(pattern)
        if pattern.subpattern is not None:
            pattern.subpattern = self.resolve_pattern(pattern.subpattern)
        return pattern

    def _convert_to_path_pattern(self, pattern: BindingPat) -> Pat:
        result = PathPat(convert_binding_to_path(pattern), pattern.span)
        result.id = pattern.id
        self.resolve_path(result.path, SOURCE_UNIT_PATTERN)
        return result

    def _declare_variable(self, pattern: BindingPat) -> int:
        name = pattern.name
        for variable in self.pending_bindings:
            if variable.name == name and variable.context is pattern.context.get_hygiene_context():
                code, location = (
                    ("E0415", "this parameter list") if self.in_parameters else ("E0416", "the same pattern")
                )
                self.report_error(
                    code,
                    f"identifier `{name}` is bound more than once in {location}",
                    pattern.span,
                    "used more than once",
                )
                return variable.local
        for variable in self.alternative_bindings:
            if variable.name == name and variable.context is pattern.context.get_hygiene_context():
                first = self.locals[variable.local]
                if first.by_ref != pattern.by_ref or first.mutable != (pattern.mutable and not pattern.by_ref):
                    message = f"variable `{name}` is bound inconsistently across `|` patterns"
                    self.report_error("E0409", message, pattern.span, "bound in different ways").add_label(
                        first.span, "first binding"
                    )
                self.pending_bindings.append(variable)
                return variable.local
        self.pending_bindings.append(LocalBinding(name, pattern.context, len(self.locals)))
        self.locals.append(Local(name, pattern.mutable and not pattern.by_ref, pattern.by_ref, pattern.span))
        return len(self.locals) - 1

    def _resolve_or_pattern(self, pattern: OrPat) -> None:
        start = len(self.pending_bindings)
        outer_bindings = self.alternative_bindings
        bindings_by_alternative: list[list[LocalBinding]] = []
        all_bindings: list[LocalBinding] = []
        for index in range(len(pattern.alternatives)):
            self.alternative_bindings = outer_bindings + all_bindings if all_bindings else outer_bindings
            pattern.alternatives[index] = self.resolve_pattern(pattern.alternatives[index])
            bindings_by_alternative.append(self.pending_bindings[start:])
            del self.pending_bindings[start:]
            all_bindings.extend([variable for variable in bindings_by_alternative[-1] if variable not in all_bindings])
        self.alternative_bindings = outer_bindings
        self.pending_bindings.extend(all_bindings)
        for variable in all_bindings:
            for index, variables in enumerate(bindings_by_alternative):
                if variable not in variables:
                    span = pattern.alternatives[index].span
                    message = f"variable `{variable.name}` is not bound in all patterns"
                    diagnostic = self.report_error("E0408", message, span, f"pattern doesn't bind `{variable.name}`")
                    diagnostic.add_label(self.locals[variable.local].span, "variable not in all patterns")
                    break

    def _resolve_tuple_elements(self, elements: list[Pat]) -> int:
        """Resolve `elements` in place, remove `..`, and return its index or -1."""
        rest_index = -1
        original_elements = elements.copy()
        elements.clear()
        for element in original_elements:
            if not isinstance(element, RestPat):
                elements.append(self.resolve_pattern(element))
            elif rest_index >= 0:
                self.report_error("", "`..` can only be used once per tuple pattern", element.span)
            else:
                rest_index = len(elements)
        return rest_index

    def _resolve_slice_pattern(self, pattern: SlicePat) -> None:
        original_elements = pattern.prefix
        pattern.prefix = []
        for element in original_elements:
            is_rest = isinstance(element, RestPat)
            if isinstance(element, BindingPat) and isinstance(element.subpattern, RestPat):
                element.subpattern = None
                is_rest = True
            if not is_rest:
                (pattern.prefix if pattern.rest is None else pattern.suffix).append(self.resolve_pattern(element))
            elif pattern.rest is not None:
                self.report_error("", "`..` can only be used once per slice pattern", element.span)
            elif isinstance(element, RestPat):
                element.id = self.allocate_node_id()
                pattern.rest = element
            else:
                pattern.rest = self.resolve_pattern(element)

    def _expand_macro_pattern(self, pattern: MacroPat) -> Pat:
        tokens = self.expander.expand(pattern.call)
        if tokens is not None:
            self.expander.depth += 1
            try:
                parser = PatternParser(tokens, 0, len(tokens), pattern.span)
                expanded = parser.parse_pattern()
                parser.expect_end()
                return self.resolve_pattern(expanded)
            except ParseError as parse_error:
                report_parse_error(parse_error)
            finally:
                self.expander.depth -= 1
        return self._make_error_pattern(pattern)
