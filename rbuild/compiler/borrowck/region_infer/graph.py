"""The outlives constraints as a graph, with an edge from each region to those that it must outlive."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.constraints import (
    CATEGORY_ANNOTATION,
    CATEGORY_ARGUMENT,
    CATEGORY_ASSIGNMENT,
    CATEGORY_RETURN,
    CAUSE_STRIDE,
)
from rbuild.compiler.borrowck.region_infer.type_check import MirTypeChecker
from rbuild.compiler.borrowck.region_infer.universal_regions import UniversalRegions
from rbuild.compiler.mir.ir import CALL, Place
from rbuild.compiler.model.spans import join_spans


@final
class BlameConstraint:
    def __init__(self, category: int, span: int, point: int, in_closure: bool = False) -> None:
        self.category: Final = category
        self.span: Final = span
        self.point: Final = point
        self.in_closure: Final = in_closure  # whether it comes from the body of a closure created here


@final
class ConstraintGraph:
    """The constraint graph. Tables are indexed by region number; the negative numbers of named regions index them from
    the end.
    """

    def __init__(self, checker: MirTypeChecker, universal_regions: UniversalRegions) -> None:
        self.checker: Final = checker
        self.first_inferred: Final = universal_regions.universal_count
        size = checker.region_count + universal_regions.named_count + 1
        self.first_edge: Final = [-1] * size
        self.next_edge: Final[list[int]] = []
        for edge in range(len(checker.longer)):
            longer = checker.longer[edge]
            self.next_edge.append(self.first_edge[longer])
            self.first_edge[longer] = edge
        self._visit_serials: Final = [0] * size
        self._visit_serial = 0

    def get_reachable_regions(self, start: int) -> list[int]:
        """Return `start` and the regions that it outlives, without following edges from universal regions."""
        self._visit_serial += 1
        visit_serials, visit_serial, shorter = self._visit_serials, self._visit_serial, self.checker.shorter
        visit_serials[start] = visit_serial
        reachable = [start]
        position = 0
        while position < len(reachable):
            region = reachable[position]
            edge = self.first_edge[region] if position == 0 or region >= self.first_inferred else -1
            position += 1
            while edge >= 0:
                target = shorter[edge]
                if visit_serials[target] != visit_serial:
                    visit_serials[target] = visit_serial
                    reachable.append(target)
                edge = self.next_edge[edge]
        return reachable

    def get_reachable_universal_regions(self, start: int) -> list[int]:
        return [region for region in self.get_reachable_regions(start) if region < self.first_inferred]

    def find_shortest_path(self, start: int, target_region: int) -> list[int]:
        """Return the edges of a shortest path from `start` to `target_region`."""
        incoming_edges = {start: -1}
        pending = [start]
        for region in pending:
            edge = self.first_edge[region] if region == start or region >= self.first_inferred else -1
            while edge >= 0:
                target = self.checker.shorter[edge]
                if target not in incoming_edges:
                    incoming_edges[target] = edge
                    pending.append(target)
                edge = self.next_edge[edge]
        edges: list[int] = []
        while incoming_edges.get(target_region, -1) >= 0:
            edges.append(incoming_edges[target_region])
            target_region = self.checker.longer[edges[-1]]
        return edges[::-1]

    def find_blame_constraint(self, start: int, target_region: int) -> BlameConstraint:
        """Return the constraint on the path that best explains why `start` must outlive `target_region`."""
        constraints = [self._get_edge_blame(edge) for edge in self.find_shortest_path(start, target_region)]
        if constraints and constraints[-1].category == CATEGORY_ANNOTATION:
            return constraints[-1]
        for category in (CATEGORY_RETURN, CATEGORY_ARGUMENT, CATEGORY_ANNOTATION, CATEGORY_ASSIGNMENT):
            in_category = [constraint for constraint in constraints if constraint.category == category]
            with_location = [constraint for constraint in in_category if constraint.point >= 0]
            if in_category:
                return (with_location or in_category)[-1]
        return BlameConstraint(CATEGORY_ASSIGNMENT, self.checker.points.body.span, -1)

    def _get_edge_blame(self, edge: int) -> BlameConstraint:
        blame = self.get_cause_blame(self.checker.causes[edge])
        requirement = self.checker.propagated_constraints.get(edge)
        return (
            blame if requirement is None else BlameConstraint(requirement.category, requirement.span, blame.point, True)
        )

    def get_cause_blame(self, cause: int) -> BlameConstraint:
        points = self.checker.points
        point = cause // CAUSE_STRIDE
        if point < 0:
            return_spans = [
                candidate.span
                for candidate in points.statements
                if candidate.dest is not None and candidate.dest.local == 0
            ]
            return BlameConstraint(cause % CAUSE_STRIDE, return_spans[-1] if return_spans else points.body.span, point)
        statement = points.statements[point]
        span = statement.span
        receiver = statement.operands[1] if statement.kind == CALL and len(statement.operands) > 1 else None
        if isinstance(receiver, Place) and 0 < receiver.span < span:  # a method call has the span of its name
            span = join_spans(receiver.span, span)
        return BlameConstraint(cause % CAUSE_STRIDE, span, point)
