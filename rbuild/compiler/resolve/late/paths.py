"""Resolves one path in a signature or a body, and reports a path that is unresolved or names the wrong kind of item."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import (
    ANON_CONST,
    BLOCK,
    CONST,
    ENUM,
    FN,
    IMPL,
    MODULE,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
    Def,
)
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.edits import insert_after
from rbuild.compiler.resolve.def_map.errors import (
    add_suggestions,
    describe_binding,
    format_path_prefix,
    report_restricted_segment,
    report_unresolved_name,
    report_unresolved_prefix,
)
from rbuild.compiler.resolve.def_map.macros import MacroExpander
from rbuild.compiler.resolve.def_map.path_resolution import (
    PathResolution,
    lookup_lexical,
    resolve_module_path,
    resolve_path_with_primitive_fallback,
)
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    DefMap,
    ItemData,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    find_item_untracked,
    find_nested_def_map,
    get_item_syntax,
    get_scope,
)
from rbuild.compiler.syntax.ast import (
    FORM_TUPLE,
    FORM_UNIT,
    PARAM_CONST,
    RES_DEF,
    RES_ERROR,
    RES_PARAM,
    RES_PRIMITIVE,
    RES_QUALIFIED,
    RES_SELF_TYPE,
    GenericParam,
    Path,
    Segment,
)
from rbuild.compiler.syntax.signatures import create_header_parser

SOURCE_TYPE: Final = 0
SOURCE_TRAIT: Final = 1
SOURCE_STRUCT: Final = 2
SOURCE_VALUE: Final = 3  # this and the following use the value namespace
SOURCE_CALLEE: Final = 4
SOURCE_UNIT_PATTERN: Final = 5
SOURCE_TUPLE_PATTERN: Final = 6

# Indexed by path source: the expected kind, the error code if unresolved, and the error code for a wrong kind.
_PATH_SOURCE_ERRORS: Final = [
    ("type", "E0425", "E0573"),
    ("trait", "E0405", "E0404"),
    ("struct, variant or union type", "E0422", "E0574"),
    ("value", "E0425", "E0423"),
    ("function", "E0425", "E0423"),
    ("unit struct, unit variant or constant", "E0531", "E0532"),
    ("tuple struct or tuple variant", "E0531", "E0532"),
]


@final
class Rib:
    """The generic parameters of one item."""

    def __init__(self, owner: Def, params: list[GenericParam]) -> None:
        self.owner: Final = owner
        self.params: Final = params


class PathResolver:
    def __init__(self, item_data: ItemData, ribs: list[Rib]) -> None:
        self.item_data: Final = item_data
        self.item: Final = item_data.item
        self.crate: Final = item_data.item.crate
        self.ribs: Final = ribs  # outermost first
        self.scope = get_scope(item_data.scope)
        self.definitions: Final = DefMap(self.scope.def_map.crate_data, item_data.item)
        macros = MacroScope(None, None)
        macros.owner = item_data.item
        self.expander: Final = MacroExpander(self.scope, macros, self.definitions)
        self.self_owner: Def | None = None
        for rib in ribs:
            kind = rib.owner.kind
            if kind == IMPL or kind == TRAIT or kind == STRUCT or kind == ENUM or kind == UNION:
                self.self_owner = rib.owner
        self.referenced_items: Final[list[Def]] = []
        self.paths: Final[list[Path]] = []
        self.failed = False
        self.default_param_index = -1  # the generic parameter whose default is being resolved
        self.in_const_param_type = False

    def report_error(self, code: str, message: str, span: int, label: str = "") -> Diagnostic:
        self.failed = True
        return report_error(code, message, span, label)

    def enter_scope(self, scope: Scope) -> None:
        self.scope = scope
        self.expander.scope = scope

    def resolve_path(self, path: Path, source: int) -> None:
        """Set `path.res` for the syntactic position `source`. The caller resolves generic arguments and `qself`."""
        path.scope = self.scope.item
        if self.crate.origin == WORKSPACE:
            path.source = source
            self.paths.append(path)
        segment_count = len(path.segments)
        if path.qself is not None:
            if path.resolved_count == 0:
                path.res = RES_QUALIFIED
                return
            segment_count = path.resolved_count
            source = SOURCE_TRAIT
        namespace = VALUE_NAMESPACE if source >= SOURCE_VALUE else TYPE_NAMESPACE
        if not path.is_global and self._try_resolve_generic(
            path, source, segment_count, namespace if segment_count == 1 else TYPE_NAMESPACE
        ):
            return
        if segment_count == 1 and namespace == VALUE_NAMESPACE and not path.is_global:
            binding = lookup_lexical(self.scope, path.segments[0].name, VALUE_NAMESPACE)
            if (
                binding is not None
                and not binding.is_ambiguous
                and not binding.is_unstable
                and _is_expected_binding(binding, source)
            ):
                self.set_resolution(path, binding, 1)
                return
        resolution = resolve_path_with_primitive_fallback(self.scope, path, segment_count, namespace)
        binding = resolution.binding
        if binding is None or binding.is_error():
            self.failed = True
            if binding is None:
                self._report_not_found(path, resolution, source, segment_count, namespace)
            return
        if _is_expected_binding(binding, source) if resolution.is_complete else source != SOURCE_TRAIT:
            report_restricted_segment(self.scope, path, resolution)
            self.set_resolution(path, binding, resolution.resolved_count)
        elif resolution.is_complete:
            self._report_mismatch(path, describe_binding(binding), source, segment_count)
        else:
            self.report_error(
                "E0404",
                f"expected trait, found an item of `{format_path_prefix(path, resolution.resolved_count)}`",
                path.span,
            )

    def set_resolution(self, path: Path, binding: Binding, resolved_count: int) -> None:
        item = binding.item
        path.resolved_count = resolved_count
        path.item = item
        if item is not None:
            path.res = RES_DEF
            self.referenced_items.append(item)
        else:
            path.res = RES_PRIMITIVE
            segment = path.segments[resolved_count - 1]
            if segment.name != binding.primitive:
                path.segments[resolved_count - 1] = Segment(binding.primitive, segment.span, segment.args)

    def find_generic_param(self, name: str, is_const: bool) -> tuple[Def, int] | None:
        position = len(self.ribs)
        while position > 0:
            position -= 1
            rib = self.ribs[position]
            for index, param in enumerate(rib.params):
                if param.name == name and (param.kind == PARAM_CONST) == is_const:
                    return rib.owner, index
        return None

    def _try_resolve_outer_constructor(self, path: Path) -> bool:
        """Resolve the constructor `Self` to an impl without generics around the enclosing function. A lint reports it."""
        impl = self.item.parent
        while impl is not None and impl.kind != IMPL:
            impl = impl.parent
        impl_data = None if impl is None else find_item_untracked(impl)
        if impl_data is None or get_item_syntax(impl_data).get_header_text().startswith(("impl <", "unsafe impl <")):
            return False
        path.res = RES_SELF_TYPE
        path.item = impl
        path.resolved_count = 1
        return True

    def _try_resolve_generic(self, path: Path, source: int, segment_count: int, namespace: int) -> bool:
        name = path.segments[0].name
        if name == "Self":
            if self.self_owner is None:
                return namespace == VALUE_NAMESPACE and self._try_resolve_outer_constructor(path)
            path.res = RES_SELF_TYPE
            path.item = self.self_owner
            if source == SOURCE_TRAIT:
                path.res = RES_ERROR
                self.report_error("E0411", "expected trait, found self type `Self`", path.span)
            elif self.default_param_index >= 0 and self.self_owner is self.item and self.item.kind != TRAIT:
                path.res = RES_ERROR
                self.report_error("E0735", "generic parameters cannot use `Self` in their defaults", path.span)
            elif namespace == VALUE_NAMESPACE and self.self_owner.kind != IMPL:
                path.res = RES_ERROR
                self._report_mismatch(path, "self type", source, 1)
            path.resolved_count = 1
            return True
        param_location = self.find_generic_param(name, namespace == VALUE_NAMESPACE)
        if param_location is None or self._is_defined_in_block(name, namespace):
            return False
        if source == SOURCE_TRAIT or (
            segment_count == 1 and (source == SOURCE_STRUCT or source == SOURCE_TUPLE_PATTERN)
        ):
            self._report_mismatch(
                path, "const parameter" if namespace == VALUE_NAMESPACE else "type parameter", source, segment_count
            )
        elif self.in_const_param_type:
            self.report_error(
                "E0770", "the type of const parameters must not depend on other generic parameters", path.span
            )
        elif param_location[0] is self.item and 0 <= self.default_param_index <= param_location[1]:
            message = "generic parameter defaults cannot reference parameters before they are declared"
            self.report_error("E0128", message, path.span, f"cannot reference `{name}` before it is declared")
        elif self.item.kind == ANON_CONST:
            self.report_error(
                "",
                "generic parameters may not be used in const operations",
                path.span,
                f"cannot perform const operation using `{name}`",
            )
        else:
            path.res = RES_PARAM
            path.item = param_location[0]
            path.index = param_location[1]
            path.resolved_count = 1
        return True

    def _is_defined_in_block(self, name: str, namespace: int) -> bool:
        scope = self.scope
        while scope.def_map is self.definitions and scope.parent is not None:
            if name in scope.names[namespace]:
                return True
            scope = get_scope(scope.parent)
        return False

    def _report_mismatch(self, path: Path, actual: str, source: int, segment_count: int) -> Diagnostic:
        expected, _, code = _PATH_SOURCE_ERRORS[source]
        if actual == "struct variant" and source >= SOURCE_VALUE:
            code = "E0533"
        return self.report_error(
            code,
            f"expected {expected}, found {actual} `{format_path_prefix(path, segment_count)}`",
            path.span,
            f"not a {expected}",
        )

    def _report_not_found(
        self, path: Path, resolution: PathResolution, source: int, segment_count: int, namespace: int
    ) -> None:
        name = path.segments[0].name
        expected, code, _ = _PATH_SOURCE_ERRORS[source]
        if (
            resolution.resolved_count == 0
            and not path.is_global
            and self._try_report_outer_item_use(path, namespace if segment_count == 1 else TYPE_NAMESPACE)
        ):
            return
        if resolution.resolved_count < segment_count - 1 or path.segments[resolution.resolved_count].name == "super":
            report_unresolved_prefix(self.scope, path, resolution, "E0433")
        elif segment_count == 1 and name == "self":
            report_error(
                "E0424",
                "expected value, found module `self`",
                path.span,
                "`self` value is a keyword only available in methods with a `self` parameter",
            )
        elif segment_count == 1 and name == "Self":
            report_error(
                "E0411" if namespace == TYPE_NAMESPACE else code,
                f"cannot find {expected} `Self` in this scope",
                path.span,
                "`Self` is only available in impls, traits, and type definitions",
            )
        else:
            other = self._describe_in_other_namespace(path, segment_count, namespace)
            if other:
                diagnostic = self._report_mismatch(path, other, source, segment_count)
                if other == "macro" and source == SOURCE_CALLEE:
                    diagnostic.add_suggestion("use `!` to invoke the macro", [insert_after(path.span, "!")])
                add_suggestions(diagnostic, self.scope, path, segment_count - 1, namespace, resolution.container)
                self.suggest_local(diagnostic, path, namespace)
            else:
                self.suggest_local(
                    report_unresolved_name(self.scope, path, resolution, code, expected, namespace), path, namespace
                )

    def suggest_local(self, diagnostic: Diagnostic, path: Path, namespace: int) -> None:
        """Add suggestions of local variables to `diagnostic`. Only a body resolver has any."""

    def is_local(self, path: Path) -> bool:
        return False

    def _describe_in_other_namespace(self, path: Path, segment_count: int, namespace: int) -> str:
        if segment_count == 1:
            if self.find_generic_param(path.segments[0].name, namespace == TYPE_NAMESPACE) is not None:
                return "const parameter" if namespace == TYPE_NAMESPACE else "type parameter"
            if self.is_local(path):
                return "local variable"
        for other in (VALUE_NAMESPACE if namespace == TYPE_NAMESPACE else TYPE_NAMESPACE, MACRO_NAMESPACE):
            resolution = resolve_module_path(self.scope, path, segment_count, other, False)
            if resolution.binding is not None and resolution.is_complete and not resolution.binding.is_error():
                return describe_binding(resolution.binding)
        return ""

    def _try_report_outer_item_use(self, path: Path, namespace: int) -> bool:
        """Report an error and return True if `path` names a variable or generic parameter of an enclosing function or
        impl.
        """
        name = path.segments[0].name
        ancestor = self.item
        while ancestor.parent is not None:
            if namespace == VALUE_NAMESPACE and (ancestor.kind == BLOCK or ancestor.kind == ANON_CONST):
                def_map = find_nested_def_map(ancestor)
                if def_map is not None and name in def_map.local_names:
                    if self.item.kind == FN:
                        report_error("E0434", "can't capture dynamic environment in a fn item", path.span).add_help(
                            "use the `|| { ... }` closure form instead"
                        )
                    else:
                        report_error(
                            "E0435",
                            "attempt to use a non-constant value in a constant",
                            path.span,
                            "non-constant value",
                        )
                    return True
            ancestor = ancestor.parent
        if self.is_outer_item_param(name):
            report_error(
                "E0401",
                "can't use generic parameters from outer item",
                path.span,
                "use of generic parameter from outer item",
            )
            return True
        return False

    def is_outer_item_param(self, name: str) -> bool:
        ancestor = self.item.parent
        while ancestor is not None and ancestor.kind != MODULE:
            item_data = None if ancestor.kind == BLOCK or ancestor.kind == ANON_CONST else find_item_untracked(ancestor)
            if item_data is not None:
                syntax = get_item_syntax(item_data)
                if name == "Self" and (ancestor.kind == IMPL or ancestor.kind == TRAIT):
                    return True
                if name in [param.name for param in create_header_parser(syntax).parse_signature(syntax, []).generics]:
                    return True
            ancestor = ancestor.parent
        return False


def _is_expected_binding(binding: Binding, source: int) -> bool:
    item = binding.item
    if item is None:
        return source == SOURCE_TYPE and binding.primitive != ""
    kind = item.kind
    if source == SOURCE_VALUE or source == SOURCE_CALLEE:
        return True
    if source == SOURCE_TYPE:
        return kind != MODULE and kind != VARIANT
    if source == SOURCE_TRAIT:
        return kind == TRAIT
    if source == SOURCE_STRUCT:
        return kind == STRUCT or kind == UNION or kind == VARIANT or kind == TYPE_ALIAS
    if source == SOURCE_UNIT_PATTERN:
        return kind == CONST or binding.form == FORM_UNIT
    return binding.form == FORM_TUPLE
