"""Resolves types, bounds, lifetimes and generic parameters."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.expand.context import parse_expansion_as_expr
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import ANON_CONST, CONST, FN, OPAQUE, TRAIT, Def, get_child_def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.def_map.path_resolution import lookup_lexical
from rbuild.compiler.resolve.def_map.traits_in_scope import get_traits_in_scope
from rbuild.compiler.resolve.late.paths import SOURCE_TRAIT, SOURCE_TYPE, SOURCE_VALUE, PathResolver, Rib
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, TYPE_NAMESPACE, VALUE_NAMESPACE, ItemData
from rbuild.compiler.resolve.metadata.registry import report_parse_error
from rbuild.compiler.syntax.ast import (
    LT_BOUND,
    LT_ERROR,
    LT_PARAM,
    LT_STATIC,
    NEG,
    PARAM_LIFETIME,
    PARAM_TYPE,
    RES_DEF,
    RES_ERROR,
    RES_PARAM,
    ArrayType,
    Block,
    Bound,
    ConstArg,
    DynType,
    ErrorType,
    Expr,
    ExprStmt,
    FnType,
    GenericArgs,
    GenericParam,
    ImplType,
    InferType,
    Lifetime,
    Literal,
    MacroType,
    NeverType,
    Path,
    PathExpr,
    PathType,
    PtrType,
    RefType,
    Segment,
    SliceType,
    TupleType,
    Type,
    Unary,
    Underscore,
    WherePredicate,
)
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import IDENT, ParseError, Token
from rbuild.compiler.syntax.types import TypeParser

# How `impl Trait` is lowered in the current position.
IMPL_TRAIT_FORBIDDEN: Final = 0
IMPL_TRAIT_PARAMETER: Final = 1
IMPL_TRAIT_OPAQUE: Final = 2

_FN_TRAITS: Final = frozenset("Fn FnMut FnOnce AsyncFn AsyncFnMut AsyncFnOnce".split())


class TypeResolver(PathResolver):
    def __init__(self, item_data: ItemData, ribs: list[Rib], anon_const_prefix: str) -> None:
        super().__init__(item_data, ribs)
        self.binders: Final[list[list[GenericParam]]] = []
        self.binders_outside_opaque = 0
        self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN
        self.opaques: Final[list[ImplType]] = []
        self.anon_const_prefix: Final = anon_const_prefix
        self.anon_const_count = 0

    def resolve_type(self, ty: Type) -> Type:
        if isinstance(ty, PathType):
            return self._resolve_path_type(ty)
        if isinstance(ty, RefType):
            self.resolve_lifetime(ty.lifetime)
            ty.pointee = self.resolve_type(ty.pointee)
        elif isinstance(ty, TupleType):
            self.resolve_types(ty.elements)
        elif isinstance(ty, SliceType):
            ty.element = self.resolve_type(ty.element)
        elif isinstance(ty, PtrType):
            ty.pointee = self.resolve_type(ty.pointee)
        elif isinstance(ty, ArrayType):
            ty.element = self.resolve_type(ty.element)
            ty.length = self.resolve_type(ty.length)
        elif isinstance(ty, ConstArg):
            return self._resolve_const_arg(ty)
        elif isinstance(ty, DynType):
            if not ty.has_keyword and ty.bounds[0].path is not None and ty.bounds[0].path.context.edition >= 2021:
                self.report_error("E0782", "expected a type, found a trait", ty.span).add_help(
                    "you can add the `dyn` keyword if you want a trait object"
                )
            self.resolve_bounds(ty.bounds)
            self._reject_relaxed_bounds(ty.bounds, "relaxed bounds are not permitted in trait object types")
        elif isinstance(ty, FnType):
            self._resolve_fn_pointer_type(ty)
        elif isinstance(ty, ImplType):
            return self._resolve_impl_trait(ty)
        elif isinstance(ty, MacroType):
            return self._expand_macro_type(ty)
        return ty

    def resolve_types(self, types: list[Type]) -> None:
        for index in range(len(types)):
            types[index] = self.resolve_type(types[index])

    def resolve_path_and_args(self, path: Path, source: int) -> None:
        self.resolve_path(path, source)
        self.resolve_path_args(path)

    def resolve_path_args(self, path: Path) -> None:
        if path.qself is not None:
            previous_mode = self.impl_trait_mode
            self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN
            path.qself = self.resolve_type(path.qself)
            self.impl_trait_mode = previous_mode
        for segment in path.segments:
            if segment.args is not None:
                self.resolve_generic_args(segment.args)

    def _resolve_path_type(self, ty: PathType) -> Type:
        path = ty.path
        self.resolve_path_and_args(path, SOURCE_TYPE)
        if path.res == RES_ERROR:
            return ErrorType(ty.span)
        item = path.item
        if (
            path.res == RES_DEF
            and item is not None
            and item.kind == TRAIT
            and path.resolved_count == len(path.segments)
        ):
            if path.context.edition < 2021:
                bare_trait_object = DynType([Bound(path, None, path.span)], path.span)
                bare_trait_object.has_keyword = False
                return bare_trait_object
        return ty

    def resolve_generic_args(self, args: GenericArgs) -> None:
        for lifetime in args.lifetimes:
            self.resolve_lifetime(lifetime)
        previous_mode = self.impl_trait_mode
        if args.parenthesized:
            self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN
        for index in range(len(args.types)):
            args.types[index] = self._resolve_generic_arg(args.types[index])
            if isinstance(args.types[index], NeverType) and self.requires_stable_syntax(args.span):
                self.report_error("E0658", "the `!` type is experimental", args.types[index].span)
        for constraint in args.constraints:
            if constraint.segment.args is not None:
                self.resolve_generic_args(constraint.segment.args)
            if constraint.ty is not None:
                constraint.ty = self.resolve_type(constraint.ty)
            self.resolve_bounds(constraint.bounds)
        self.impl_trait_mode = previous_mode

    def validate_literal(self, literal: Literal) -> bool:
        if literal.error_message:
            self.report_error("", literal.error_message, literal.span)
            literal.suffix = ""
        return not literal.error_message

    def requires_stable_syntax(self, span: int) -> bool:
        return self.crate.origin == WORKSPACE and not span & EXPANDED

    def _resolve_generic_arg(self, argument: Type) -> Type:
        """Resolve the generic argument `argument`. A single identifier is a constant if no type has that name."""
        if isinstance(argument, PathType):
            path = argument.path
            name = path.segments[0].name
            if len(path.segments) == 1 and path.qself is None and path.segments[0].args is None and name != "Self":
                if (
                    self.find_generic_param(name, False) is None
                    and lookup_lexical(self.scope, name, TYPE_NAMESPACE) is None
                ):
                    binding = lookup_lexical(self.scope, name, VALUE_NAMESPACE)
                    is_constant = binding is not None and binding.item is not None and binding.item.kind == CONST
                    if is_constant or self.find_generic_param(name, True) is not None or self.is_local(path):
                        constant = ConstArg(None, [], argument.span)
                        return self._try_resolve_trivial_const(constant, PathExpr(path, path.span)) or ErrorType(
                            argument.span
                        )
        return self.resolve_type(argument)

    def _resolve_const_arg(self, constant: ConstArg) -> Type:
        try:
            value = self._unwrap_trivial_block(parse_expansion_as_expr(constant.tokens, constant.span))
        except ParseError as parse_error:
            report_parse_error(parse_error)
            self.failed = True
            return ErrorType(constant.span)
        trivial_const = self._try_resolve_trivial_const(constant, value)
        if trivial_const is not None:
            return trivial_const
        syntax = ItemSyntax(constant.tokens, 0)
        syntax.kind = ANON_CONST
        syntax.end = len(constant.tokens)
        item = constant.item = get_child_def(
            self.item, ANON_CONST, "", f"{self.anon_const_prefix}{self.anon_const_count}"
        )
        self.anon_const_count += 1
        self.referenced_items.append(item)
        self.definitions.items[item] = ItemData(item, syntax, self.scope.item, self.expander.macros)
        if self.crate.origin == WORKSPACE:
            self._record_import_uses(constant.tokens)
        return constant

    def _record_import_uses(self, tokens: list[Token]) -> None:
        """Record the imports that `tokens` may use on the enclosing item, since an anonymous constant records no
        references.
        """
        for token in tokens:
            if token.kind == IDENT:
                get_traits_in_scope(self.scope.item, token.text)
                for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE, MACRO_NAMESPACE):
                    lookup_lexical(self.scope, token.text, namespace)

    def _unwrap_trivial_block(self, value: Expr) -> Expr:
        if isinstance(value, Block) and len(value.stmts) == 1 and not value.is_unsafe:
            only_stmt = value.stmts[0]
            if (
                isinstance(only_stmt, ExprStmt)
                and not only_stmt.has_semicolon
                and isinstance(only_stmt.value, (PathExpr, Literal, Unary))
            ):
                return only_stmt.value
        return value

    def _try_resolve_trivial_const(self, constant: ConstArg, value: Expr) -> Type | None:
        operand = value.operand if isinstance(value, Unary) and value.op == NEG else value
        if isinstance(operand, Literal):
            constant.value = value
            return constant if self.validate_literal(operand) else ErrorType(constant.span)
        if isinstance(value, Underscore):
            return InferType(constant.span)
        if not isinstance(value, PathExpr) or len(value.path.segments) > 1 or value.path.qself is not None:
            return None
        path = value.path
        if self.is_local(path):
            self.report_error(
                "E0435", "attempt to use a non-constant value in a constant", path.span, "non-constant value"
            )
            return ErrorType(path.span)
        self.resolve_path(path, SOURCE_VALUE)
        if path.res == RES_ERROR:
            return ErrorType(path.span)
        if path.res == RES_PARAM or (path.res == RES_DEF and path.item is not None and path.item.kind == CONST):
            constant.value = value
            return constant
        return None

    def _resolve_fn_pointer_type(self, ty: FnType) -> None:
        previous_mode = self.impl_trait_mode
        self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN
        self._enter_binder(ty.binder)
        self.resolve_types(ty.inputs)
        ty.output = self.resolve_type(ty.output)
        self.binders.pop()
        self.impl_trait_mode = previous_mode

    def _resolve_impl_trait(self, ty: ImplType) -> Type:
        if self.impl_trait_mode == IMPL_TRAIT_FORBIDDEN:
            self.report_error("E0562", "`impl Trait` is not allowed in this position", ty.span).add_note(
                "`impl Trait` is only allowed in arguments and return types of functions and methods"
            )
            return ErrorType(ty.span)
        for bound in ty.bounds:
            args = None if bound.path is None else bound.path.segments[-1].args
            for argument in [] if args is None else args.types:
                if isinstance(argument, ImplType):
                    self.report_error(
                        "E0666", "nested `impl Trait` is not allowed", argument.span, "nested `impl Trait` here"
                    )
        if True not in [bound.path is not None for bound in ty.bounds]:
            self.report_error("", "at least one trait must be specified", ty.span)
        if self.impl_trait_mode == IMPL_TRAIT_PARAMETER:
            if ty.captures is not None:
                self.report_error("", "`use<...>` is not allowed in argument-position `impl Trait`", ty.captures.span)
            return self._add_synthetic_param(ty)
        ty.item = get_child_def(self.item, OPAQUE, "", str(len(self.opaques)))
        self.opaques.append(ty)
        previous_binder_count = self.binders_outside_opaque
        self.binders_outside_opaque = len(self.binders)
        self.resolve_bounds(ty.bounds)
        self.binders_outside_opaque = previous_binder_count
        if ty.captures is not None:
            self._check_captures(ty.captures)
            self.resolve_generic_args(ty.captures)
        return ty

    def _check_captures(self, captures: GenericArgs) -> None:
        for captured in captures.types.copy():
            name = captured.path.segments[0].name if isinstance(captured, PathType) else ""
            if (
                name == "Self"
                or self.find_generic_param(name, False) is not None
                or self.find_generic_param(name, True) is not None
            ):
                continue
            captures.types.remove(captured)
            if lookup_lexical(self.scope, name, TYPE_NAMESPACE) or lookup_lexical(self.scope, name, VALUE_NAMESPACE):
                self.report_error("E0799", f"expected type or const parameter, found `{name}`", captured.span)
            else:
                self.report_error("E0800", f"cannot find type or const parameter `{name}` in this scope", captured.span)

    def _add_synthetic_param(self, ty: ImplType) -> Type:
        traits = [bound.path.segments[-1].name for bound in ty.bounds if bound.path is not None]
        param = GenericParam(PARAM_TYPE, "impl " + " + ".join(traits), ty.span)
        param.is_synthetic = True
        param.bounds = ty.bounds
        params = self.ribs[-1].params
        path = Path([Segment(param.name, ty.span)], ty.span)
        path.res = RES_PARAM
        path.item = self.item
        path.index = len(params)
        path.resolved_count = 1
        path.scope = self.scope.item
        params.append(param)
        self.resolve_bounds(ty.bounds)
        return PathType(path)

    def _expand_macro_type(self, ty: MacroType) -> Type:
        tokens = self.expander.expand(ty.call)
        if tokens is not None:
            self.expander.depth += 1
            try:
                parser = TypeParser(tokens, 0, len(tokens), ty.span)
                expanded = parser.parse_type_or_const()
                parser.expect_end()
                return self._resolve_generic_arg(expanded)
            except ParseError as parse_error:
                report_parse_error(parse_error)
            finally:
                self.expander.depth -= 1
        self.failed = True
        return ErrorType(ty.span)

    def resolve_bounds(self, bounds: list[Bound]) -> None:
        for bound in bounds:
            if bound.lifetime is not None:
                self.resolve_lifetime(bound.lifetime)
            elif bound.path is not None:
                self._enter_binder(bound.binder)
                self.resolve_path_and_args(bound.path, SOURCE_TRAIT)
                self.binders.pop()
                trait = bound.path.item
                if trait is not None and self.requires_stable_syntax(bound.span):
                    self._check_trait_bound(bound, trait, bound.path.segments[-1].args)

    def _check_trait_bound(self, bound: Bound, trait: Def, args: GenericArgs | None) -> None:
        is_standard = trait.crate.origin == SYSROOT
        if bound.is_maybe and not (is_standard and trait.name == "Sized"):
            self.report_error("", "bound modifier `?` can only be applied to `Sized`", bound.span)
        elif is_standard and trait.name in _FN_TRAITS and args is not None and not args.parenthesized:
            message = "the precise format of `Fn`-family traits' type parameters is subject to change"
            self.report_error(
                "E0658", message, bound.span, f"use parenthetical notation instead: `{trait.name}(..) -> ..`"
            )

    def _reject_relaxed_bounds(self, bounds: list[Bound], message: str) -> None:
        for bound in bounds:
            if bound.is_maybe and self.requires_stable_syntax(bound.span):
                self.report_error("", message, bound.span)

    def _enter_binder(self, binder: list[GenericParam]) -> None:
        for index, param in enumerate(binder):
            if param.kind != PARAM_LIFETIME:
                self.report_error("E0658", "only lifetime parameters can be used in this context", param.span)
            elif param.bounds:
                self.report_error("", "bounds cannot be used in this context", param.bounds[0].span)
            self._check_param_declaration(param, binder[:index], len(self.ribs))
        self.binders.append(binder)

    def resolve_lifetime(self, lifetime: Lifetime) -> None:
        name = lifetime.name
        if name == "" or name == "'_":
            return
        if name == "'static":
            lifetime.res = LT_STATIC
            return
        for level in range(len(self.binders) - 1, -1, -1):
            for index, param in enumerate(self.binders[level]):
                if param.name == name:
                    if level < self.binders_outside_opaque:
                        self.report_error(
                            "E0657", "`impl Trait` cannot capture a higher-ranked lifetime", lifetime.span
                        )
                    lifetime.res = LT_BOUND
                    lifetime.param = param
                    lifetime.index = index
                    return
        param_location = self.find_generic_param(name, False)
        lifetime.res = LT_ERROR
        if param_location is None and self.is_outer_item_param(name):
            self.report_error(
                "E0401",
                "can't use generic parameters from outer item",
                lifetime.span,
                "use of generic parameter from outer item",
            )
        elif param_location is None:
            self.report_error(
                "E0261", f"use of undeclared lifetime name `{name}`", lifetime.span, "undeclared lifetime"
            )
        elif self.item.kind == ANON_CONST:
            self.report_error("", "generic parameters may not be used in const operations", lifetime.span)
        else:
            lifetime.res = LT_PARAM
            lifetime.owner = param_location[0]
            lifetime.index = param_location[1]

    def _check_param_declaration(
        self, param: GenericParam, preceding_params: list[GenericParam], outer_rib_count: int
    ) -> None:
        name = param.name
        if name == "'static":
            self.report_error(
                "E0262", "invalid lifetime parameter name: `'static`", param.span, "'static is a reserved lifetime name"
            )
        elif name == "'_":
            self.report_error("E0637", "`'_` cannot be used here", param.span, "`'_` is a reserved lifetime name")
        outer_params = [other for params in self.binders for other in params]
        for rib in self.ribs[:outer_rib_count]:
            outer_params.extend(rib.params)
        for other in preceding_params + outer_params:
            if other.name == name:
                if param.kind == PARAM_LIFETIME and other in outer_params:
                    message = f"lifetime name `{name}` shadows a lifetime name that is already in scope"
                    self.report_error("E0496", message, param.span, f"lifetime `{name}` already in scope").add_label(
                        other.span, "first declared here"
                    )
                else:
                    message = f"the name `{name}` is already used for a generic parameter"
                    self.report_error("E0403", message, param.span, "already used").add_label(
                        other.span, f"first use of `{name}`"
                    )
                return

    def resolve_generics(self, params: list[GenericParam], predicates: list[WherePredicate]) -> None:
        """Resolve `params`, which belong to the innermost rib, and `predicates`."""
        for param in params.copy():
            attrs = configure_attributes(param.attrs, self.crate)
            if attrs is None:
                params.remove(param)
            else:
                param.attrs = attrs
        for index, param in enumerate(params.copy()):  # an `impl Trait` in a bound adds one
            self._check_param_declaration(param, params[:index], len(self.ribs) - 1)
            self.impl_trait_mode = IMPL_TRAIT_PARAMETER if self.item.kind == FN else IMPL_TRAIT_FORBIDDEN
            self.resolve_bounds(param.bounds)
            self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN
            if param.ty is not None:
                self.in_const_param_type = True
                param.ty = self.resolve_type(param.ty)
                self.in_const_param_type = False
            if param.default is not None:
                self.default_param_index = index
                param.default = self._resolve_generic_arg(param.default)
                self.default_param_index = -1
        for predicate in predicates:
            self._enter_binder(predicate.binder)
            if predicate.ty is not None:
                predicate.ty = self.resolve_type(predicate.ty)
            if predicate.lifetime is not None:
                self.resolve_lifetime(predicate.lifetime)
            self.resolve_bounds(predicate.bounds)
            self.binders.pop()
            bounded_type = predicate.ty
            if not (
                isinstance(bounded_type, PathType)
                and bounded_type.path.res == RES_PARAM
                and bounded_type.path.item is self.item
            ):
                self._reject_relaxed_bounds(predicate.bounds, "this relaxed bound is not permitted here")
            for bound in predicate.bounds:
                if predicate.binder and bound.binder:
                    self.report_error("E0316", "nested quantification of lifetimes", bound.span)
