"""Lowering of explicit and elided lifetimes to regions: binders and the elision rules."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.edits import replace_token
from rbuild.compiler.model.spans import get_first_token_span, get_token_text
from rbuild.compiler.syntax.ast import GenericParam
from rbuild.compiler.types.ty.kinds import DEBRUIJN_STRIDE, ERASED, RE_BOUND, Ty, mk_leaf
from rbuild.compiler.types.ty.regions import shift_bound_region

ELISION_MISSING: Final = 0  # an elided lifetime is error E0106
ELISION_FORBIDDEN: Final = 1  # an elided lifetime is error E0637, as in bounds
ELISION_FIXED: Final = 2  # it is `region`
ELISION_FRESH: Final = 3  # it is a new region of `kind`, numbered from `count`
ELISION_FRESH_BOUND: Final = 4  # it is a new region of the binder at `level`


@final
class Binder:
    def __init__(self) -> None:
        self.params: Final[list[GenericParam | None]] = []


@final
class Elision:
    def __init__(self, rule: int, region: Ty = ERASED, level: int = 0, kind: int = 0, count: int = 0) -> None:
        self.rule: Final = rule
        self.region: Final = region
        self.level: Final = level  # the number of enclosing binders
        self.kind: Final = kind
        self.count = count
        self.referenced_regions: list[Ty] = []  # since the last reset, relative to `level`


@final
class LifetimeScope:
    def __init__(self, elision: Elision) -> None:
        self.elision = elision
        self.binders: Final[list[Binder]] = []

    def push_binder(self, params: list[GenericParam]) -> None:
        self.binders.append(Binder())
        self.extend_binder(params)

    def extend_binder(self, params: list[GenericParam]) -> None:
        self.binders[-1].params.extend(params)

    def pop_binder(self) -> None:
        self.binders.pop()

    def get_bound_region(self, param: GenericParam | None) -> Ty:
        for debruijn_index in range(len(self.binders)):
            params = self.binders[-1 - debruijn_index].params
            if param in params:
                return mk_leaf(RE_BOUND, debruijn_index * DEBRUIJN_STRIDE + params.index(param))
        return ERASED

    def resolve_elided(self, span: int) -> Ty:
        elision = self.elision
        binder_depth = len(self.binders) - elision.level
        if elision.rule == ELISION_FIXED:
            return shift_bound_region(elision.region, binder_depth)
        if elision.rule == ELISION_FRESH:
            elision.count += 1
            return mk_leaf(elision.kind, elision.count - 1)
        if elision.rule == ELISION_FRESH_BOUND:
            params = self.binders[elision.level - 1].params
            params.append(None)
            return mk_leaf(RE_BOUND, binder_depth * DEBRUIJN_STRIDE + len(params) - 1)
        if elision.rule == ELISION_FORBIDDEN:
            report_error("E0637", "a lifetime cannot be elided here", span, "explicit lifetime name needed here")
        else:
            diagnostic = report_error("E0106", "missing lifetime specifier", span, "expected named lifetime parameter")
            for elided, text in (("&", "&'static "), ("'_", "'static")):
                if get_token_text(span) == elided:
                    message = "declare a lifetime parameter, or use `'static` if the value is never freed"
                    diagnostic.add_suggestion(message, [replace_token(get_first_token_span(span), elided, text)])
        return ERASED

    def record_reference(self, region: Ty) -> Ty:
        elision = self.elision
        shifted_region = region
        if region.kind == RE_BOUND:
            binder_depth = len(self.binders) - elision.level
            if region.value < binder_depth * DEBRUIJN_STRIDE:
                return region
            shifted_region = shift_bound_region(region, -binder_depth)
        if elision.rule >= ELISION_FRESH and shifted_region not in elision.referenced_regions:
            elision.referenced_regions.append(shifted_region)
        return region
