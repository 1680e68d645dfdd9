"""Checking of constraints between universal regions, and of type tests. Each must be assumed, or be propagated to the
closure's parent.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.constraints import (
    CATEGORY_ANNOTATION,
    CATEGORY_ARGUMENT,
    CATEGORY_ASSIGNMENT,
    CATEGORY_RETURN,
    TypeTest,
)
from rbuild.compiler.borrowck.region_infer.graph import BlameConstraint, ConstraintGraph
from rbuild.compiler.borrowck.region_infer.numbering import (
    BODY_REGION,
    STATIC_REGION,
    WILDCARD_REGION,
    collect_region_numbers,
    get_named_region,
)
from rbuild.compiler.borrowck.region_infer.type_check import ClosureRequirement
from rbuild.compiler.borrowck.region_infer.universal_regions import UniversalRegions
from rbuild.compiler.model.defs import FN, IMPL
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.resolve.api import get_item_span, get_signature
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lower.generics import count_lifetime_params
from rbuild.compiler.types.lower.items import get_fn_sig, get_generics
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import OPAQUE, PARAM, RE_FN, RE_PARAM

_FIRST_ANONYMOUS_NAME: Final = "'1"
_SECOND_ANONYMOUS_NAME: Final = "'2"
_SUGGESTED_NAME: Final = "'a"
_ELIDED_NAME: Final = "'_"
_CATEGORY_DESCRIPTIONS: Final = {
    CATEGORY_ASSIGNMENT: "assignment",
    CATEGORY_RETURN: "returning this value",
    CATEGORY_ARGUMENT: "argument",
    CATEGORY_ANNOTATION: "type annotation",
}


@final
class RegionChecker:
    def __init__(self, graph: ConstraintGraph, universal_regions: UniversalRegions) -> None:
        self.graph: Final = graph
        self.universal_regions: Final = universal_regions
        self.checker: Final = graph.checker
        self.points: Final = graph.checker.points
        self.owner: Final = graph.checker.owner
        self.requirements: Final[list[ClosureRequirement]] = []
        self.reported_spans: Final[set[int]] = set()

    def run(self) -> list[ClosureRequirement]:
        graph, universal_regions = self.graph, self.universal_regions
        for longer in range(-universal_regions.named_count, universal_regions.universal_count):
            if graph.first_edge[longer] >= 0 and longer != BODY_REGION:
                for shorter in graph.get_reachable_universal_regions(longer):
                    if (
                        shorter != longer
                        and shorter != BODY_REGION
                        and not universal_regions.get_outlives_env().is_known_to_outlive(longer, shorter)
                    ):
                        self._propagate_or_report_outlives(longer, shorter)
        for test in self.checker.type_tests:
            for region in graph.get_reachable_universal_regions(test.region):
                if region != BODY_REGION and not self._satisfies_type_test(test, region):
                    self._propagate_or_report_type_test(test, region)
        if self.checker.member_constraints and not self.reported_spans:
            self._check_member_constraints()
        for region, cause in self.checker.generalized_regions:
            if [named for named in graph.get_reachable_universal_regions(region) if named < 0 and named != BODY_REGION]:
                self.checker.placeholder_errors.append((cause, ""))
        for cause, trait in self.checker.placeholder_errors:
            span = graph.get_cause_blame(cause).span
            if not self._try_mark_reported(span):
                continue
            if trait:
                report_error(
                    "", f"implementation of `{trait}` is not general enough", span, "it must hold for any lifetime"
                )
            else:
                label = "one type is more general than the other"
                report_error("E0308", "mismatched types", span, label).add_note(
                    "this must work for any lifetime, and does for only some"
                )
        return self.requirements

    def _satisfies_type_test(self, test: TypeTest, region: int) -> bool:
        """Return whether the type of `test` outlives the universal `region`."""
        assumptions = self.universal_regions.get_outlives_env()
        for declared in test.declared_regions:
            for longer in self.graph.get_reachable_universal_regions(declared):
                # Only the parent knows what the external regions of a closure outlive.
                if self.universal_regions.is_external(longer) or assumptions.is_known_to_outlive(longer, region):
                    return True
        if test.argument_regions and self.points.source_info.closure is None and assumptions.find_alias_bounds(test.ty):
            arguments = [self._find_equal_named_region(argument) for argument in test.argument_regions]
            return assumptions.is_alias_known_to_outlive(test.ty, arguments, region)
        return assumptions.is_type_known_to_outlive(test.ty, region)

    def _find_equal_named_region(self, region: int) -> int:
        """Return the named region that the constraints equate with `region`, or WILDCARD_REGION."""
        if region < 0:
            return region
        for named in self.graph.get_reachable_universal_regions(region):
            if named == STATIC_REGION or (named < BODY_REGION and region in self.graph.get_reachable_regions(named)):
                return named
        return WILDCARD_REGION

    def _try_mark_reported(self, span: int) -> bool:
        is_new = span not in self.reported_spans
        self.reported_spans.add(span)
        return is_new

    def _get_external_upper_bounds(self, region: int) -> list[int]:
        """Return the external regions that are known to outlive `region`."""
        universal_regions = self.universal_regions
        if universal_regions.is_external(region):
            return [region]
        candidates = range(-universal_regions.named_count, universal_regions.external_count)
        return [
            candidate
            for candidate in candidates
            if candidate != STATIC_REGION
            and universal_regions.get_outlives_env().is_known_to_outlive(candidate, region)
        ] or [STATIC_REGION]

    def _get_external_lower_bounds(self, region: int) -> list[int]:
        """Return the external regions that the closure's local `region` is known to outlive."""
        universal_regions = self.universal_regions
        candidates = range(-universal_regions.named_count, universal_regions.external_count)
        if region == universal_regions.environment_region:
            return []
        return [
            candidate
            for candidate in candidates
            if candidate != BODY_REGION and universal_regions.get_outlives_env().is_known_to_outlive(region, candidate)
        ]

    def _propagate_or_report_outlives(self, longer: int, shorter: int) -> None:
        blame = self.graph.find_blame_constraint(longer, shorter)
        if self.universal_regions.is_external(longer):
            bounds = self._get_external_upper_bounds(shorter)
            if len(bounds) == 1:
                self.requirements.append(ClosureRequirement(longer, None, bounds[0], blame.category, blame.span))
        elif self.universal_regions.is_external(shorter) and (lower_bounds := self._get_external_lower_bounds(longer)):
            self.requirements.append(ClosureRequirement(lower_bounds[0], None, shorter, blame.category, blame.span))
        elif self._try_mark_reported(blame.span):
            self._report_outlives_error(longer, shorter, blame)

    def _report_outlives_error(self, longer: int, shorter: int, blame: BlameConstraint) -> None:
        in_closure = self.points.source_info.closure is not None
        if in_closure and longer == self.universal_regions.environment_region and blame.category != CATEGORY_RETURN:
            report_error(
                "E0521", "borrowed data escapes outside of closure", blame.span, "a captured variable escapes here"
            )
            return
        if in_closure and longer == self.universal_regions.environment_region:
            kind = "FnMut" if self.points.body.locals[1].ty.value else "Fn"
            message = f"captured variable cannot escape `{kind}` closure body"
            report_error("", message, blame.span, "a reference to a captured variable escapes the closure body here")
            return
        variable, declared = self._find_param_with_region(longer)
        if not in_closure and (
            self._try_report_missing_lifetime(longer, shorter, blame)
            or self._try_report_missing_lifetime(shorter, longer, blame)
        ):
            return
        escapes = self.universal_regions.is_external(shorter) if in_closure else shorter == STATIC_REGION
        if (
            variable
            and escapes
            and (blame.category == CATEGORY_ARGUMENT or (in_closure and blame.category == CATEGORY_ASSIGNMENT))
        ):
            description = "closure" if in_closure else "method" if get_signature(self.owner).has_self else "function"
            diagnostic = report_error(
                "E0521",
                f"borrowed data escapes outside of {description}",
                blame.span,
                f"`{variable}` escapes the {description} body here",
            )
            diagnostic.add_label(declared, f"`{variable}` is a reference that is only valid in the {description} body")
            return
        label = f"{_CATEGORY_DESCRIPTIONS[blame.category]} requires that `{self._get_region_name(longer) or _FIRST_ANONYMOUS_NAME}` must outlive `{self._get_region_name(shorter) or _SECOND_ANONYMOUS_NAME}`"
        diagnostic = report_error("", "lifetime may not live long enough", blame.span, label)
        self._label_region(diagnostic, longer, _FIRST_ANONYMOUS_NAME)
        self._label_region(diagnostic, shorter, _SECOND_ANONYMOUS_NAME)
        if self._get_region_name(longer) and self._get_region_name(shorter):
            diagnostic.add_help(
                f"consider adding the following bound: `{self._get_region_name(longer)}: {self._get_region_name(shorter)}`"
            )

    def _try_report_missing_lifetime(self, unnamed: int, named: int, blame: BlameConstraint) -> bool:
        if (
            self.owner.kind != FN
            or self._get_region_name(unnamed)
            or not self._get_region_name(named)
            or named == STATIC_REGION
        ):
            return False
        parent, declared = self.owner.parent, get_fn_sig(self.owner)
        is_in_return_type = (
            unnamed in collect_region_numbers(declared.args[-1], 0, []) and declared.args[-1].kind != OPAQUE
        )
        if get_named_region(unnamed).kind != RE_FN or is_in_return_type:
            return False
        if parent is not None and parent.kind == IMPL and get_signature(parent).trait is not None:
            return False
        variable, _ = self._find_param_with_region(unnamed)
        if variable == "self":
            return False
        location = f"the type of `{variable}`" if variable else "parameter type"
        report_error(
            "E0621",
            f"explicit lifetime required in {location}",
            blame.span,
            f"lifetime `{self._get_region_name(named)}` required",
        ).add_help(f"add explicit lifetime `{self._get_region_name(named)}` to {location}")
        return True

    def _find_param_with_region(self, region: int) -> tuple[str, int]:
        """Return the name and span of a parameter whose type contains `region`."""
        body, types = self.points.body, self.checker.types
        if self.points.source_info.closure is None:
            pairs = [(local, types[local]) for local in range(1, body.param_count + 1)]
        else:
            pairs = list(zip(self.points.source_info.parameters, self.universal_regions.inputs))
        for local, ty in pairs:
            if region in collect_region_numbers(ty, 0, []):
                return body.locals[local].name, body.locals[local].span
        return "", 0

    def _find_region_declaration(self, region: int) -> ast.GenericParam | None:
        named = get_named_region(region)
        if named.kind == RE_PARAM:
            return get_generics(self.owner).params[named.value].declaration
        if named.kind == RE_FN and named.value < count_lifetime_params(get_signature(self.owner).generics):
            return get_signature(self.owner).generics[named.value]
        return None

    def _get_region_name(self, region: int) -> str:
        declared = self._find_region_declaration(region)
        return "'static" if region == STATIC_REGION else "" if declared is None else declared.name

    def _label_region(self, diagnostic: Diagnostic, region: int, display_name: str) -> None:
        declared = self._find_region_declaration(region)
        if declared is not None:
            diagnostic.add_label(declared.span, f"lifetime `{declared.name}` defined here")
            return
        span = 0 if region == STATIC_REGION else self._find_param_with_region(region)[1]
        if span:
            diagnostic.add_label(span, f"has a type that contains the lifetime `{display_name}`")

    def _propagate_or_report_type_test(self, test: TypeTest, region: int) -> None:
        blame, requirement = self.graph.get_cause_blame(test.cause), self.checker.propagated_type_tests.get(test)
        span = blame.span if requirement is None else requirement.span
        if self.points.source_info.closure is not None:
            bounds = self._get_external_upper_bounds(region)
            if len(bounds) == 1:
                self.requirements.append(ClosureRequirement(0, test.ty, bounds[0], blame.category, span))
            return
        if not self._try_mark_reported(span):
            return
        name, ty = self._get_region_name(region), format_type(test.ty, self.owner)
        code = "E0310" if region == STATIC_REGION else "E0309" if name else "E0311"
        description = f"the {'parameter' if test.ty.kind == PARAM else 'associated'} type `{ty}`"
        duration = (
            "the static lifetime"
            if region == STATIC_REGION
            else f"the lifetime `{name}`"
            if name
            else "an anonymous lifetime"
        )
        diagnostic = report_error(
            code, f"{description} may not live long enough", span, f"{description} must be valid for {duration}"
        )
        diagnostic.add_help(f"consider adding an explicit lifetime bound: `{ty}: {name or _SUGGESTED_NAME}`")

    def _check_member_constraints(self) -> None:
        """Check that each region of a hidden type can equal a region that its opaque type captures, within its
        universal upper and lower bounds.
        """
        graph, assumptions = self.graph, self.universal_regions.get_outlives_env()
        reached = {
            region: set(graph.get_reachable_regions(region))
            for region in range(-self.universal_regions.named_count, BODY_REGION)
        }
        for member_constraint in self.checker.member_constraints:
            upper_bounds = [
                region for region, lower_bounds in reached.items() if member_constraint.region in lower_bounds
            ]
            choices = [STATIC_REGION, *collect_region_numbers(member_constraint.opaque, 0, [])]
            for region in upper_bounds:
                choices = [choice for choice in choices if assumptions.is_known_to_outlive(region, choice)]
            for region in graph.get_reachable_universal_regions(member_constraint.region):
                choices = [choice for choice in choices if assumptions.is_known_to_outlive(choice, region)]
            if choices:
                continue
            span = graph.get_cause_blame(member_constraint.cause).span
            if self._try_mark_reported(span):
                opaque = format_type(member_constraint.opaque, self.owner)
                diagnostic = report_error(
                    "E0700", f"hidden type for `{opaque}` captures lifetime that does not appear in bounds", span
                )
                diagnostic.add_label(get_item_span(member_constraint.opaque.owner), "opaque type defined here")
                diagnostic.add_help(
                    f"add a `use<{self._get_region_name(upper_bounds[0]) or _ELIDED_NAME}>` bound to capture it"
                )
