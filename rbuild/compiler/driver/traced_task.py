"""Runs one task so that its trace, its diagnostics and its failure can be cached."""

from __future__ import annotations

from rbuild.compiler.model.diagnostic import (
    CASCADING_ERROR,
    ERROR,
    UNSUPPORTED,
    WARNING,
    AlreadyReportedError,
    Diagnostic,
    UnsupportedError,
)
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputNode,
    QueryDepthError,
    begin_tracking,
    collect_trace,
    end_tracking,
    record_side_effect,
)
from rbuild.compiler.query.stages import CHECKS, STORE, switch_stage
from rbuild.compiler.types.traits.select import SolverOverflowError
from rbuild.compiler.types.ty.display import format_type


class TracedTask:
    """A unit of compiler work. After `run`, `input_nodes` is its trace and `item_references` lists the items it used,
    for crate-level lints.
    """

    def __init__(self) -> None:
        self.input_nodes: list[InputNode] = []
        self.diagnostics: list[Diagnostic] = []
        self.item_references: list[str] = []
        self.failed = False

    def execute(self) -> None:
        raise NotImplementedError

    def describe_subject(self) -> str:
        raise NotImplementedError

    def get_span(self) -> int:
        raise NotImplementedError

    def run(self) -> None:
        node = DerivedNode()
        previous_node = begin_tracking(node)
        previous_stage = switch_stage(CHECKS)
        try:
            self._execute_catching_errors()
        finally:
            switch_stage(previous_stage)
            end_tracking(previous_node)
        side_effects: list[object] = []
        switch_stage(STORE)
        collect_trace(node, self.input_nodes, side_effects)
        switch_stage(previous_stage)
        for side_effect in side_effects:
            if isinstance(side_effect, str):
                self.item_references.append(side_effect)
            elif isinstance(side_effect, Diagnostic) and side_effect not in self.diagnostics:
                if side_effect.span == NO_SPAN and side_effect.level == ERROR:  # reported on a type, which has no span
                    side_effect = Diagnostic(ERROR, side_effect.code, side_effect.message, self.get_span())
                self.diagnostics.append(side_effect)
        if has_errors(self.diagnostics):
            self.failed = True
        elif self.failed:
            message = f"{self.describe_subject()}, which has an error"
            self.diagnostics.append(Diagnostic(UNSUPPORTED, CASCADING_ERROR, message, self.get_span()))

    def _execute_catching_errors(self) -> None:
        try:
            self.execute()
        except AlreadyReportedError:
            self.failed = True
        except UnsupportedError as unsupported:
            record_side_effect(Diagnostic(UNSUPPORTED, "", unsupported.feature, unsupported.span or self.get_span()))
        except SolverOverflowError as overflow:
            goal_text = format_type(overflow.goal) if overflow.goal.depth < 8 else "..."
            record_side_effect(
                Diagnostic(ERROR, "E0275", f"overflow evaluating the requirement `{goal_text}`", self.get_span())
            )
        except QueryDepthError:
            record_side_effect(
                Diagnostic(
                    ERROR, "E0391", f"cycle or overflow when processing {self.describe_subject()}", self.get_span()
                )
            )
        except Exception as exception:
            exception.add_note(f"while processing {self.describe_subject()}")
            raise


def has_errors(diagnostics: list[Diagnostic]) -> bool:
    for diagnostic in diagnostics:
        if diagnostic.level != WARNING:
            return True
    return False
