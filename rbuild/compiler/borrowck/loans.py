"""The live loans at each point, and the accesses that conflict with them.

A loan is live from its borrow for as long as a live local can hold it. Sets of loans are bit masks.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.access import (
    ACCESS_ASSIGN,
    ACCESS_COPY,
    ACCESS_DROP,
    ACCESS_MOVE,
    ACCESS_MUTABLE_BORROW,
    ACCESS_REPLACE,
    ACCESS_RESERVATION,
    ACCESS_SHALLOW_READ,
    ACCESS_SHARED_BORROW,
    ACCESS_STORAGE_DEAD,
    Loan,
    access_conflicts_with_loan,
)
from rbuild.compiler.borrowck.diagnostics.conflicts import ConflictReporter
from rbuild.compiler.borrowck.diagnostics.describe_place import get_prefix_type
from rbuild.compiler.borrowck.initialization import InitAnalysis
from rbuild.compiler.borrowck.liveness import Liveness
from rbuild.compiler.borrowck.mutability import is_mutable_borrow
from rbuild.compiler.borrowck.points import RETURN_STATEMENT
from rbuild.compiler.borrowck.region_infer.adt_properties import get_drop_live_regions, get_live_components
from rbuild.compiler.borrowck.region_infer.graph import ConstraintGraph
from rbuild.compiler.borrowck.region_infer.numbering import WILDCARD_REGION
from rbuild.compiler.mir.dataflow.init_states import get_asm_outputs
from rbuild.compiler.mir.ir import (
    ASCRIBE,
    ASM,
    BORROW,
    BORROW_FAKE,
    BORROW_RAW_CONST,
    BORROW_RAW_MUT,
    BORROW_TWO_PHASE,
    DEREF,
    DISCRIMINANT,
    DROP,
    DROP_SCOPE,
    LEN,
    MENTION,
    MENTION_MATCH,
    STORAGE_DEAD,
    Place,
    Statement,
)
from rbuild.compiler.mir.places import is_indirect, is_prefix
from rbuild.compiler.model.defs import CLOSURE, COROUTINE, FN
from rbuild.compiler.types.ty.kinds import HAS_FREE_REGION, OPAQUE, PROJECTION, PTR, RE_VAR, REF, Ty

_NO_ACCESS: Final = -1


@final
class LoanChecker:
    def __init__(self, graph: ConstraintGraph, initialization: InitAnalysis) -> None:
        self.checker: Final = graph.checker
        self.graph: Final = graph
        self.points: Final = graph.checker.points
        self.initialization: Final = initialization
        self.reporter: Final = ConflictReporter(graph, initialization)
        count = len(self.points.body.locals)
        self.loans: Final[list[Loan]] = []
        self.issued_at: Final = [0] * len(self.points.statements)
        self.loans_by_local: Final = [0] * count
        self.mutable_loans = 0
        self.reservations: Final[dict[int, Loan]] = {}  # two-phase borrows, by the temporary that holds each
        self.loans_by_region: Final = [0] * self.checker.region_count  # the loans that reach each region
        self.universal_loans = 0  # those that reach a universal region
        self.liveness_bits: Final = [0] * count  # of each local in `Liveness`
        self.tracked_locals: Final[list[int]] = []  # the local of each pair of those bits
        self.loans_by_liveness_bit: Final[list[int]] = []  # the loans that each of those bits keeps live
        self.unwind_hazard_loans = 0  # those used by the destructor of a local that outlives the borrowed one

    def run(self) -> None:
        self._collect_loans()
        if self.loans:
            self._propagate_loans()
            self._assign_liveness_bits()
            self._iterate_to_fixpoint(Liveness(self.points, self.liveness_bits))
            self.reporter.report_conflicts()

    def _collect_loans(self) -> None:
        statements = self.points.statements
        for point in range(len(statements)):
            statement = statements[point]
            dest, op = statement.dest, statement.op
            if statement.kind != BORROW or dest is None or op == BORROW_RAW_CONST or op == BORROW_RAW_MUT:
                continue
            place = statement.operands[0]
            assert isinstance(place, Place)
            region = WILDCARD_REGION if self._is_ignored_borrow(place) else self.checker.get_loan_region(dest)
            if region == WILDCARD_REGION:
                continue
            loan = Loan(1 << len(self.loans), point, statement, place, region)
            self.loans.append(loan)
            self.issued_at[point] = loan.bit
            self.loans_by_local[place.local] |= loan.bit
            if not loan.is_shared:
                self.mutable_loans |= loan.bit
            if op == BORROW_TWO_PHASE:
                self.reservations[dest.local] = loan
            if region < self.graph.first_inferred:
                self.universal_loans |= loan.bit
            else:
                self.loans_by_region[region] |= loan.bit

    def _is_ignored_borrow(self, place: Place) -> bool:
        """Return whether `place` is behind a shared reference or a raw pointer, so that no access to a local can
        invalidate a borrow of it.
        """
        for position in range(len(place.projection)):
            if place.projection[position].kind == DEREF:
                pointer = get_prefix_type(self.points, place, position)
                if pointer.kind == PTR or (pointer.kind == REF and pointer.value == 0):
                    return True
        return False

    def _propagate_loans(self) -> None:
        """Propagate loans along the constraints. Edges are in body order, so a few alternating sweeps reach the fixed
        point.
        """
        longer, shorter, loans_by_region = self.checker.longer, self.checker.shorter, self.loans_by_region
        first_inferred, count = self.graph.first_inferred, len(longer)
        changed, is_forward = True, True
        while changed:
            changed = False
            for iteration in range(count):
                edge = iteration if is_forward else count - 1 - iteration
                source, target = longer[edge], shorter[edge]
                if source < first_inferred or loans_by_region[source] == 0:
                    continue
                if target < first_inferred:
                    self.universal_loans |= loans_by_region[source]
                else:
                    joined = loans_by_region[target] | loans_by_region[source]
                    if joined != loans_by_region[target]:
                        loans_by_region[target] = joined
                        changed = True
            is_forward = not is_forward

    def _get_type_loans(self, ty: Ty, base: int) -> int:
        if ty.flags & HAS_FREE_REGION == 0:
            return 0
        if ty.kind == RE_VAR:
            return self.loans_by_region[ty.value + base]
        loans = 0
        for arg in get_live_components(ty) if ty.kind == OPAQUE or ty.kind == PROJECTION else ty.args:
            loans |= self._get_type_loans(arg, base)
        return loans

    def _assign_liveness_bits(self) -> None:
        checker = self.checker
        dropped = set(self.points.body.drop_locals)
        for statement in self.points.statements:
            if statement.kind == DROP and isinstance(statement.operands[0], Place):
                dropped.add(statement.operands[0].local)
        destructor_loans = 0
        for local in range(len(checker.types)):
            use_loans = self._get_type_loans(checker.types[local], checker.bases[local]) & ~self.universal_loans
            if destructor_loans and local in dropped:
                self.unwind_hazard_loans |= destructor_loans & self.loans_by_local[local]
            if use_loans:
                drop_loans = 0
                if local in dropped:
                    for region in get_drop_live_regions(checker.env, checker.types[local]):
                        drop_loans |= self.loans_by_region[region + checker.bases[local]] if region >= 0 else 0
                destructor_loans |= drop_loans
                self.liveness_bits[local] = 1 << len(self.loans_by_liveness_bit)
                self.tracked_locals.append(local)
                self.loans_by_liveness_bit.append(use_loans)
                self.loans_by_liveness_bit.append(drop_loans)

    def _filter_live_loans(self, loans: int, live: int, point: int) -> int:
        dead_loans = loans & ~self.universal_loans
        while dead_loans and live:
            position = live.bit_length() - 1
            live ^= 1 << position
            kept_loans = self.loans_by_liveness_bit[position] & dead_loans
            if kept_loans and (
                position & 1 == 0 or self.initialization.is_maybe_init(point, self.tracked_locals[position >> 1])
            ):
                dead_loans ^= kept_loans
        return loans ^ dead_loans

    def _iterate_to_fixpoint(self, liveness: Liveness) -> None:
        points = self.points
        count = len(points.order)
        entry_loans, entry_reserved, dirty = [0] * count, [0] * count, [True] * count
        has_changed = True
        while has_changed:
            has_changed = False
            for block in range(count):
                if not dirty[block]:
                    continue
                dirty[block] = False
                loans, reserved = entry_loans[block], entry_reserved[block]
                checked_liveness = -1  # the liveness under which `loans` are known to be live
                for point in range(points.block_starts[block], points.block_starts[block + 1]):
                    if loans:
                        live = liveness.live_in[point]
                        if checked_liveness & ~live:
                            loans = self._filter_live_loans(loans, live, point)
                        checked_liveness = live
                    statement = points.statements[point]
                    if loans:
                        reserved = self._check_operands(point, statement, loans, reserved, liveness)
                        loans = self._apply_effects(point, statement, loans, liveness)
                    issued = self.issued_at[point]
                    if issued:
                        loans |= issued
                        reserved = reserved | issued if statement.op == BORROW_TWO_PHASE else reserved
                        checked_liveness = -1
                for successor in points.successors[block]:
                    if loans & ~entry_loans[successor]:
                        entry_loans[successor] |= loans
                        entry_reserved[successor] |= reserved
                        dirty[successor] = True
                        has_changed = has_changed or successor <= block

    def _check_operands(self, point: int, statement: Statement, loans: int, reserved: int, liveness: Liveness) -> int:
        """Check the accesses to the operands of `statement`, and return the loans that are still only reserved after
        it.
        """
        operands, activated = statement.operands, 0
        for position in range(len(operands)):
            operand = operands[position]
            if not isinstance(operand, Place):
                continue
            if self.loans_by_local[operand.local]:
                access, conflicting = _classify_access(statement, operand), loans & self.loans_by_local[operand.local]
                if access <= ACCESS_RESERVATION:
                    conflicting &= (
                        self.mutable_loans if access == ACCESS_RESERVATION else self.mutable_loans & ~reserved
                    )
                if conflicting and access != _NO_ACCESS:
                    self._check_access(conflicting, point, position, access, operand, liveness, None)
            loan = self.reservations.get(operand.local) if reserved else None
            if loan is not None and statement.kind != STORAGE_DEAD:
                activated |= loan.bit
                conflicting = loans & self.loans_by_local[loan.place.local] & ~loan.bit
                self._check_access(conflicting, point, len(operands), ACCESS_MUTABLE_BORROW, loan.place, liveness, loan)
        return reserved & ~activated if activated else reserved

    def _apply_effects(self, point: int, statement: Statement, loans: int, liveness: Liveness) -> int:
        """Check the write of `statement` and its exits from the body, and return the loans that it does not kill."""
        dest, body = statement.dest, self.points.body
        if statement.unwind >= 0 and loans & self.unwind_hazard_loans:
            for loan in self._list_loans(loans & self.unwind_hazard_loans):
                self._check_unwinding(loan, point, statement)
        if dest is not None:
            conflicting = loans & self.loans_by_local[dest.local]
            if conflicting:
                self._check_access(conflicting, point, len(statement.operands) + 1, ACCESS_ASSIGN, dest, liveness, None)
                for loan in self._list_loans(conflicting):
                    if is_prefix(dest, loan.place):
                        loans ^= loan.bit
        elif statement.kind == STORAGE_DEAD:
            for operand in statement.operands:
                if isinstance(operand, Place) and self.loans_by_local[operand.local]:
                    loans &= ~self.loans_by_local[operand.local]
        elif statement.kind == RETURN_STATEMENT and body.item.kind in (FN, CLOSURE, COROUTINE):
            for loan in self._list_loans(loans):
                if not is_indirect(loan.place):
                    self.reporter.add_conflict(
                        loan, point, ACCESS_STORAGE_DEAD, body.get_local_place(loan.place.local), None
                    )
        return loans

    def _list_loans(self, loans: int) -> list[Loan]:
        loan_list: list[Loan] = []
        while loans:
            loan_list.append(self.loans[loans.bit_length() - 1])
            loans ^= loan_list[-1].bit
        return loan_list

    def _check_access(
        self,
        loans: int,
        point: int,
        position: int,
        access: int,
        place: Place,
        liveness: Liveness,
        activated_loan: Loan | None,
    ) -> None:
        for loan in self._list_loans(loans):
            if (
                loan.statement.op == BORROW_FAKE
                and access != ACCESS_ASSIGN
                and access != ACCESS_REPLACE
                and access != ACCESS_MUTABLE_BORROW
            ):
                continue
            if access_conflicts_with_loan(self.points, loan, access, place) and self._is_loan_live_at_operand(
                loan, point, position, liveness
            ):
                self.reporter.add_conflict(loan, point, access, place, activated_loan)

    def _check_unwinding(self, loan: Loan, point: int, statement: Statement) -> None:
        """Check that unwinding from `statement` does not drop the local that `loan` borrows before a value whose
        destructor uses the loan.
        """
        body, owner = self.points.body, loan.place.local
        node = statement.unwind
        while node >= 0 and body.drop_locals[node] != owner:
            node = body.drop_parents[node]
        while node >= 0:
            local = body.drop_locals[node]
            if (
                self.liveness_bits[local]
                and self.loans_by_liveness_bit[self.liveness_bits[local].bit_length()] & loan.bit
            ):
                if self.initialization.is_maybe_init_after_moves(point, local) and access_conflicts_with_loan(
                    self.points, loan, ACCESS_DROP, body.get_local_place(owner)
                ):
                    self.reporter.add_conflict(loan, point, ACCESS_DROP, body.get_local_place(owner), None)
            node = body.drop_parents[node]

    def _is_loan_live_at_operand(self, loan: Loan, point: int, position: int, liveness: Liveness) -> bool:
        """Return whether `loan` is live at operand `position`. A statement reads its operands in order and then writes,
        so a loan that only an earlier operand held is dead.
        """
        statement = self.points.statements[point]
        live, dest, operands = liveness.get_live_out(point), statement.dest, statement.operands
        if position > len(operands) or statement.kind == STORAGE_DEAD or statement.kind == DROP:
            return position <= len(operands) or self._filter_live_loans(loan.bit, live, point) != 0
        if dest is not None:
            live = (
                live | self.liveness_bits[dest.local]
                if dest.projection
                else live & ~(self.liveness_bits[dest.local] * 3)
            )
        if self._filter_live_loans(loan.bit, live, point):
            return True
        for index in range(len(operands)):
            operand = operands[index]
            if isinstance(operand, Place) and self._filter_live_loans(
                loan.bit, self.liveness_bits[operand.local], point
            ):
                if index >= position and not (index == 1 and operands[0] is dest):
                    return True
                if self._get_type_loans(self.checker.get_place_type(operand), self.checker.base) & loan.bit:
                    return True
        return False


def _classify_access(statement: Statement, operand: Place) -> int:
    kind, op = statement.kind, statement.op
    if kind == BORROW:
        if op == BORROW_FAKE:
            return _NO_ACCESS
        return (
            ACCESS_RESERVATION
            if op == BORROW_TWO_PHASE
            else ACCESS_MUTABLE_BORROW
            if is_mutable_borrow(op)
            else ACCESS_SHARED_BORROW
        )
    if kind == STORAGE_DEAD:
        return ACCESS_STORAGE_DEAD
    if kind == DROP:
        return ACCESS_DROP if op == DROP_SCOPE else ACCESS_REPLACE
    if kind == DISCRIMINANT or kind == LEN or (kind == MENTION and op == MENTION_MATCH):
        return ACCESS_SHALLOW_READ
    if kind == MENTION or kind == ASCRIBE or kind == RETURN_STATEMENT:
        return _NO_ACCESS
    if kind == ASM and operand in get_asm_outputs(statement):
        return ACCESS_ASSIGN
    return ACCESS_MOVE if operand.is_move else ACCESS_COPY
