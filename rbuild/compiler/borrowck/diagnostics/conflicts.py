"""Errors for accesses that conflict with a live loan."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.access import (
    ACCESS_ASSIGN,
    ACCESS_DROP,
    ACCESS_MOVE,
    ACCESS_MUTABLE_BORROW,
    ACCESS_REPLACE,
    ACCESS_SHALLOW_READ,
    ACCESS_SHARED_BORROW,
    Loan,
)
from rbuild.compiler.borrowck.diagnostics.describe_place import describe_place, format_place, get_prefix_type
from rbuild.compiler.borrowck.diagnostics.suggestions import suggest_move_closure
from rbuild.compiler.borrowck.initialization import InitAnalysis
from rbuild.compiler.borrowck.region_infer.adt_properties import get_drop_live_regions
from rbuild.compiler.borrowck.region_infer.constraints import (
    CATEGORY_ANNOTATION,
    CATEGORY_ARGUMENT,
    CATEGORY_ASSIGNMENT,
    CATEGORY_RETURN,
)
from rbuild.compiler.borrowck.region_infer.graph import BlameConstraint, ConstraintGraph
from rbuild.compiler.borrowck.region_infer.numbering import BODY_REGION, STATIC_REGION, collect_region_numbers
from rbuild.compiler.mir.ir import BORROW_FAKE, BORROW_UNIQUE, CALL, DEREF, DROP, STORAGE_DEAD, Place, Statement
from rbuild.compiler.mir.source_info import DETAIL_BINDING, CaptureInfo
from rbuild.compiler.model.defs import CLOSURE, COROUTINE, FN
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.types.ty.kinds import REF


@final
class _Conflict:
    def __init__(self, loan: Loan, point: int, access: int, place: Place, activated_loan: Loan | None) -> None:
        self.loan: Final = loan
        self.point: Final = point
        self.access: Final = access
        self.place: Final = place
        self.activated_loan: Final = activated_loan


@final
class ConflictReporter:
    def __init__(self, graph: ConstraintGraph, initialization: InitAnalysis) -> None:
        self.graph: Final = graph
        self.points: Final = graph.checker.points
        self.initialization: Final = initialization
        self.conflicts: Final[list[_Conflict]] = []

    def add_conflict(self, loan: Loan, point: int, access: int, place: Place, activated_loan: Loan | None) -> None:
        self.conflicts.append(_Conflict(loan, point, access, place, activated_loan))

    def report_conflicts(self) -> None:
        """Report one error for each conflicting access, and one for each borrow that outlives the borrowed value."""
        seen: set[tuple[int, int]] = set()
        for conflict in sorted(self.conflicts, key=lambda entry: entry.point):
            is_drop = conflict.access >= ACCESS_DROP
            statement = self.points.statements[conflict.point]
            if conflict.activated_loan is not None:
                statement = conflict.activated_loan.statement
            key = (conflict.loan.statement.span if is_drop else statement.span, conflict.place.local)
            if key not in seen:
                seen.add(key)
                if is_drop:
                    self._report_borrow_outlives_value(conflict, statement)
                else:
                    self._report_conflicting_access(conflict, statement)

    def _report_conflicting_access(self, conflict: _Conflict, statement: Statement) -> None:
        loan, access, place = conflict.loan, conflict.access, conflict.place
        name, borrowed_name = describe_place(self.points, place), describe_place(self.points, loan.place)
        span, borrow_span = statement.span, loan.statement.span
        if isinstance(statement.detail, CaptureInfo):
            span = statement.detail.header_span
        elif (access <= ACCESS_SHALLOW_READ or access == ACCESS_MOVE) and statement.detail is not DETAIL_BINDING:
            span = place.span or span
        borrow_prefix = ""
        if loan.statement.op == BORROW_FAKE:
            action = "mutably borrow" if access == ACCESS_MUTABLE_BORROW else "assign"
            context = "match guard" if loan.statement.detail is None else "indexing expression"
            diagnostic = report_error("E0510", f"cannot {action} {name} in {context}", span, f"cannot {action}")
            diagnostic.add_label(borrow_span, f"value is immutable in {context}")
            return
        if access <= ACCESS_SHALLOW_READ:
            diagnostic = report_error(
                "E0503", f"cannot use {name} because it was mutably borrowed", span, f"use of borrowed {borrowed_name}"
            )
            diagnostic.add_label(borrow_span, f"{borrowed_name} is borrowed here")
        elif access == ACCESS_MOVE:
            diagnostic = report_error(
                "E0505", f"cannot move out of {name} because it is borrowed", span, f"move out of {name} occurs here"
            )
            diagnostic.add_label(borrow_span, f"borrow of {borrowed_name} occurs here")
        elif access == ACCESS_ASSIGN or access == ACCESS_REPLACE:
            label = f"{name} is assigned to here but it was already borrowed"
            diagnostic = report_error("E0506", f"cannot assign to {name} because it is borrowed", span, label)
            diagnostic.add_label(borrow_span, f"{name} is borrowed here")
        else:
            diagnostic, borrow_prefix = self._report_conflicting_borrow(
                loan, statement, access == ACCESS_SHARED_BORROW, name, span
            )
        self._explain_why_loan_is_live(diagnostic, conflict, borrow_prefix)

    def _report_conflicting_borrow(
        self, loan: Loan, statement: Statement, is_shared: bool, name: str, span: int
    ) -> tuple[Diagnostic, str]:
        first_unique, second_unique = loan.statement.op == BORROW_UNIQUE, statement.op == BORROW_UNIQUE
        borrow_span = loan.statement.span
        if first_unique and second_unique:
            diagnostic = report_error(
                "E0524",
                f"two closures require unique access to {name} at the same time",
                span,
                "second closure is constructed here",
            )
            return diagnostic.add_label(borrow_span, "first closure is constructed here"), "first "
        if second_unique:
            message = f"closure requires unique access to {name} but it is already borrowed"
            return report_error("E0500", message, span, "closure construction occurs here").add_label(
                borrow_span, "borrow occurs here"
            ), "first "
        second, first = "immutable" if is_shared else "mutable", "immutable" if loan.is_shared else "mutable"
        if first_unique:
            message = f"cannot borrow {name} as {second} because previous closure requires unique access"
            diagnostic = report_error("E0501", message, span, "second borrow occurs here")
            return diagnostic.add_label(borrow_span, "closure construction occurs here"), "first "
        if first != second:
            message = f"cannot borrow {name} as {second} because it is also borrowed as {first}"
            diagnostic = report_error("E0502", message, span, f"{second} borrow occurs here")
            return diagnostic.add_label(borrow_span, f"{first} borrow occurs here"), first + " "
        message = f"cannot borrow {name} as mutable more than once at a time"
        if borrow_span == span:
            return report_error(
                "E0499", message, span, f"{name} was mutably borrowed here in the previous iteration of the loop"
            ), "first "
        diagnostic = report_error("E0499", message, span, "second mutable borrow occurs here")
        return diagnostic.add_label(borrow_span, "first mutable borrow occurs here"), "first "

    def _report_borrow_outlives_value(self, conflict: _Conflict, statement: Statement) -> None:
        points, loan = self.points, conflict.loan
        place, span = loan.place, loan.statement.span
        name, local = format_place(points, place), points.body.locals[place.local]
        universal = self._find_outlived_universal_region(loan)
        blame = None if universal is None else self._find_blame_constraint(loan, universal)
        detail = loan.statement.detail
        if self._is_behind_reference(place):
            label = "here, the drop needs exclusive access to what is borrowed"
            diagnostic = report_error("E0713", "borrow may still be in use when destructor runs", span).add_label(
                statement.span, label
            )
        elif blame is not None and blame.category == CATEGORY_ASSIGNMENT and self._is_captured_region(universal):
            diagnostic = report_error(
                "E0521", "borrowed data escapes outside of closure", blame.span, "the reference escapes here"
            )
            diagnostic.add_label(span, "this borrow is only valid in the closure body")
            return
        elif (
            blame
            and not blame.in_closure
            and isinstance(detail, CaptureInfo)
            and blame.category in (CATEGORY_RETURN, CATEGORY_ARGUMENT)
        ):
            description = "async block" if detail.closure.item.kind == COROUTINE else "closure"
            message = f"{description} may outlive the current function, but it borrows `{name}`, which is owned by the current function"
            diagnostic = report_error("E0373", message, detail.header_span, f"may outlive borrowed value `{name}`")
            diagnostic.add_label(place.span, f"`{name}` is borrowed here")
            message = f"to force the {description} to take ownership of `{name}`, use the `move` keyword"
            suggest_move_closure(diagnostic, message, detail.header_span)
            return
        elif (
            blame is not None
            and blame.category == CATEGORY_RETURN
            and points.body.item.kind in (FN, CLOSURE, COROUTINE)
        ):
            self._report_returned_local_reference(loan, blame, name)
            return
        elif name:
            span = place.span if isinstance(detail, CaptureInfo) else span
            diagnostic = report_error(
                "E0597", f"`{name}` does not live long enough", span, "borrowed value does not live long enough"
            )
            diagnostic.add_label(statement.span, f"`{name}` dropped here while still borrowed")
            if local.name:
                diagnostic.add_label(local.span, f"binding `{local.name}` declared here")
        else:
            label = "creates a temporary value which is freed while still in use"
            diagnostic = report_error("E0716", "temporary value dropped while borrowed", local.span, label)
            diagnostic.add_label(statement.span, "temporary value is freed at the end of this statement")
            if blame is None:
                diagnostic.add_help("consider using a `let` binding to create a longer lived value")
        self._explain_why_loan_is_live(diagnostic, conflict, "")

    def _is_captured_region(self, region: int | None) -> bool:
        if self.points.body.item.kind != CLOSURE:
            return False
        environment = self.graph.checker.types[1]
        return region in collect_region_numbers(
            (environment.args[1] if environment.kind == REF else environment).args[-1], 0, []
        )

    def _find_outlived_universal_region(self, loan: Loan) -> int | None:
        """Return a universal region that `loan` must outlive, if any."""
        universal_regions = self.graph.get_reachable_universal_regions(loan.region)
        return next(
            (region for region in universal_regions if region != BODY_REGION),
            universal_regions[0] if universal_regions else None,
        )

    def _find_blame_constraint(self, loan: Loan, universal: int) -> BlameConstraint:
        dest = loan.statement.dest
        if loan.region != universal or dest is None:
            return self.graph.find_blame_constraint(loan.region, universal)
        return BlameConstraint(
            CATEGORY_RETURN if dest.local == 0 else CATEGORY_ASSIGNMENT, loan.statement.span, loan.point
        )

    def _is_behind_reference(self, place: Place) -> bool:
        for position, elem in enumerate(place.projection):
            if elem.kind == DEREF and get_prefix_type(self.points, place, position).kind == REF:
                return True
        return False

    def _report_returned_local_reference(self, loan: Loan, blame: BlameConstraint, name: str) -> None:
        points, place, span = self.points, loan.place, loan.statement.span
        if not name:
            description, span = "temporary value", points.body.locals[place.local].span
        elif place.projection:
            description = f"local data `{name}`"
        else:
            is_param = place.local <= points.body.param_count or place.local in points.source_info.parameters
            description = f"{'function parameter' if is_param else 'local variable'} `{name}`"
        if blame.span == loan.statement.span:
            report_error(
                "E0515",
                f"cannot return reference to {description}",
                blame.span,
                "returns a reference to data owned by the current function",
            )
        else:
            label = "returns a value referencing data owned by the current function"
            diagnostic = report_error("E0515", f"cannot return value referencing {description}", blame.span, label)
            diagnostic.add_label(span, f"`{name}` is borrowed here" if name else "temporary value created here")

    def _explain_why_loan_is_live(self, diagnostic: Diagnostic, conflict: _Conflict, borrow_prefix: str) -> None:
        """Add a label to `diagnostic` that explains why the loan of `conflict` is still live."""
        loan = conflict.loan
        universal = self._find_outlived_universal_region(loan)
        if universal is not None:
            blame = self._find_blame_constraint(loan, universal)
            cause_text = {
                CATEGORY_RETURN: "returning this value",
                CATEGORY_ARGUMENT: "argument",
                CATEGORY_ANNOTATION: "type annotation",
            }.get(blame.category, "assignment")
            duration = "`'static`" if universal == STATIC_REGION else "longer than this function runs"
            diagnostic.add_label(
                blame.span,
                f"{cause_text} requires that {describe_place(self.points, loan.place)} is borrowed for {duration}",
            )
            return
        checker, regions = self.graph.checker, set(self.graph.get_reachable_regions(loan.region))
        pending, seen = [conflict.point], {conflict.point}
        for point in pending:
            statement = self.points.statements[point]
            for operand in [] if statement.kind == STORAGE_DEAD else [*statement.operands, statement.dest]:
                if not isinstance(operand, Place) or (operand is statement.dest and not operand.projection):
                    continue
                if regions.isdisjoint(
                    collect_region_numbers(checker.types[operand.local], checker.bases[operand.local], [])
                ):
                    continue
                if statement.kind != DROP:
                    by_call = statement.kind == CALL and not self.points.body.locals[operand.local].name
                    span = statement.span if by_call else operand.span or statement.span
                    diagnostic.add_label(span, f"{borrow_prefix}borrow later used {'by call' if by_call else 'here'}")
                    return
                base = checker.bases[operand.local]
                drop_regions = [
                    region + base for region in get_drop_live_regions(checker.env, checker.types[operand.local])
                ]
                if not regions.isdisjoint(drop_regions) and self.initialization.is_maybe_init(point, operand.local):
                    owner = describe_place(self.points, operand, "a temporary")
                    diagnostic.add_label(
                        statement.span,
                        f"{borrow_prefix}borrow might be used here, when {owner} is dropped and runs its destructor",
                    )
                    return
            successors = [entry for entry in self.points.get_successors(point) if entry not in seen]
            seen.update(successors)
            pending.extend(successors)
