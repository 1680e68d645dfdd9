"""The `mismatched_lifetime_syntaxes` lint: the return type borrows from a parameter, and one side hides or elides the
lifetime that the other shows.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.defs import ENUM, STRUCT, TYPE_ALIAS, UNION, Def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import LT_ELIDED, PARAM_LIFETIME, RES_DEF, Signature


def lint_lifetime_syntax(function: Def, declaration: Signature) -> None:
    output = _LifetimeCollector([] if declaration.ty is None else [declaration.ty])
    if not output.hidden and not output.elided:
        return
    other_inputs = declaration.inputs[1:] if declaration.has_self else declaration.inputs
    borrows_self = declaration.has_self and isinstance(declaration.inputs[0], ast.RefType)
    if declaration.has_self and not borrows_self and not _is_plain_self(declaration.inputs[0]):
        return
    inputs = _LifetimeCollector(declaration.inputs[:1] if borrows_self else other_inputs)
    if output.hidden and not inputs.hidden and (inputs.elided or inputs.named):
        source_span, hidden_span = (inputs.elided or inputs.named)[0], output.hidden[0]
    elif output.elided and inputs.hidden and not inputs.elided and not inputs.named:
        source_span = hidden_span = inputs.hidden[0]
    elif output.elided and len(inputs.named) == 1 and not inputs.elided and not inputs.hidden:
        source_span, hidden_span = inputs.named[0], output.elided[0]
    else:
        return
    if not (declaration.span | hidden_span) & EXPANDED:
        message = "hiding a lifetime that's shown elsewhere is confusing"
        diagnostic = emit_lint_unless_expanded("mismatched_lifetime_syntaxes", function, message, source_span)
        diagnostic.add_label(hidden_span, "the lifetime is hidden here").add_help(
            "write the lifetime in the same way in both types"
        )


def _is_plain_self(ty: ast.Type) -> bool:
    return isinstance(ty, ast.PathType) and ty.path.res == ast.RES_SELF_TYPE


@final
class _LifetimeCollector:
    """The spans at which types use the function's lifetimes, grouped by syntax."""

    def __init__(self, types: list[ast.Type]) -> None:
        self.hidden: Final[list[int]] = []
        self.elided: Final[list[int]] = []
        self.named: Final[list[int]] = []
        self._visit_types(types)

    def _visit_types(self, types: list[ast.Type]) -> None:
        for ty in types:
            if isinstance(ty, ast.PathType):
                self._visit_path(ty.path)
            elif isinstance(ty, ast.RefType):
                self._visit_lifetime(ty.lifetime)
                self._visit_types([ty.pointee])
            elif isinstance(ty, ast.TupleType):
                self._visit_types(ty.elements)
            elif isinstance(ty, ast.SliceType | ast.ArrayType):
                self._visit_types([ty.element])
            elif isinstance(ty, ast.ImplType):
                for bound in ty.bounds:
                    if bound.path is not None:
                        self._visit_path(bound.path)

    def _visit_path(self, path: ast.Path) -> None:
        args, item = path.segments[-1].args, path.item
        if args is not None and not args.parenthesized:
            for lifetime in args.lifetimes:
                self._visit_lifetime(lifetime)
            self._visit_types(args.types)
            self._visit_types([constraint.ty for constraint in args.constraints if constraint.ty is not None])
        if path.res == RES_DEF and item is not None and item.kind in (STRUCT, ENUM, UNION, TYPE_ALIAS):
            params = get_signature(item).generics
            if params and params[0].kind == PARAM_LIFETIME and (args is None or not args.lifetimes):
                self.hidden.append(path.span)

    def _visit_lifetime(self, lifetime: ast.Lifetime) -> None:
        (self.elided if lifetime.res == LT_ELIDED else self.named).append(lifetime.span)
