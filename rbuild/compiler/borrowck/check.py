"""The entry point of the borrow checker, which runs its passes over the bodies of one item."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.drop_overflow import check_drop_overflow
from rbuild.compiler.borrowck.initialization import InitAnalysis
from rbuild.compiler.borrowck.loans import LoanChecker
from rbuild.compiler.borrowck.moves import MoveChecker
from rbuild.compiler.borrowck.mutability import MutabilityChecker
from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.borrowck.region_infer.check_regions import RegionChecker
from rbuild.compiler.borrowck.region_infer.graph import ConstraintGraph
from rbuild.compiler.borrowck.region_infer.type_check import ClosureRequirement, MirTypeChecker
from rbuild.compiler.borrowck.region_infer.universal_regions import UniversalRegions
from rbuild.compiler.mir.ir import Body
from rbuild.compiler.model.defs import Def


@final
class BorrowCheckResult:
    """The by-products of borrow checking that the MIR lints read."""

    def __init__(self, point_maps: list[PointMap], mutated_spans: set[int]) -> None:
        self.point_maps: Final = point_maps  # one for each body
        self.mutated_spans: Final = mutated_spans  # of the variables that need their `mut`


def check_borrows(bodies: list[Body]) -> BorrowCheckResult:
    """Borrow-check `bodies`, the result of `build_mir`, and report errors. They are visited in reverse, so that a
    closure precedes its parent.
    """
    requirements: dict[Def, list[ClosureRequirement]] = {}
    mutated_spans: set[int] = set()
    point_maps: list[PointMap] = []
    for body in reversed(bodies):
        check_drop_overflow(body)
        points = PointMap(body)
        point_maps.append(points)
        initialization = InitAnalysis(points)
        MoveChecker(points, initialization).run()
        MutabilityChecker(points, initialization, mutated_spans).run()
        checker = MirTypeChecker(points, requirements)
        universal_regions = UniversalRegions(checker)
        checker.run()
        if checker.alias_constraints:
            checker.discharge_alias_constraints(universal_regions.get_outlives_env().type_tests)
        graph = ConstraintGraph(checker, universal_regions)
        LoanChecker(graph, initialization).run()
        requirements[body.item] = RegionChecker(graph, universal_regions).run()
    return BorrowCheckResult(point_maps, mutated_spans)
