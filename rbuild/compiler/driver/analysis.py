"""Analyzes one body, from tokens to final MIR, and checks one item. Both results are cached."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.check import check_borrows
from rbuild.compiler.checks.bodies import check_body
from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.checks.well_formed.items import check_body_mir, check_item
from rbuild.compiler.driver.result_cache import find_valid_result, get_segment_writer
from rbuild.compiler.driver.results import (
    ANALYSIS_RESULTS,
    AnalysisResult,
    write_analysis_result,
    write_check_result,
)
from rbuild.compiler.driver.segments import (
    ANALYSIS,
    CHECK,
)
from rbuild.compiler.driver.traced_task import TracedTask
from rbuild.compiler.infer.body import infer_body
from rbuild.compiler.infer.diagnostics.cause_chain import build_cause_chain
from rbuild.compiler.infer.diagnostics.unimplemented_trait import report_unimplemented_trait
from rbuild.compiler.lints.bodies import BodyLints
from rbuild.compiler.lints.item_references import collect_body_references
from rbuild.compiler.lints.items import lint_item
from rbuild.compiler.lints.mir_bodies import lint_mir_bodies
from rbuild.compiler.mir.dump import dump_mir
from rbuild.compiler.mir.finalize import finalize_mir
from rbuild.compiler.mir.ir import Body
from rbuild.compiler.mir.lower import build_mir
from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import CLOSURE, CONST, COROUTINE, FN, GLOBAL_ASM, INLINE_CONST, STATIC, Def
from rbuild.compiler.model.diagnostic import (
    ERROR,
    UNSUPPORTED,
    WARNING,
    AlreadyReportedError,
    Diagnostic,
    emit_diagnostic,
    report_error,
)
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import (
    Query,
    get_error_count,
    record_dependency,
    record_provisional_read,
    record_side_effect,
)
from rbuild.compiler.query.stages import BORROW_CHECK, CHECKS, INFER, MIR, PARSE, STORE, switch_stage
from rbuild.compiler.resolve.api import get_item_span, has_body, resolve_body
from rbuild.compiler.types.lower.generics import get_defining_function
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.traits.solver import FulfillmentContext
from rbuild.compiler.types.ty.kinds import TY_ERROR, Ty, mk_trait_ref


@final
class BodyAnalysis:
    def __init__(self) -> None:
        self.failed = False
        self.diagnostics: list[Diagnostic] = []
        self.item_references: list[str] = []
        self.hidden_types: dict[Def, Ty] = {}
        self.constants: list[Ty] = []  # referenced constants that can be evaluated without substitution
        self.bodies: dict[Def, Body] = {}
        self.cached_result: AnalysisResult | None = None  # holds the encoded bodies until first use

    def get_all_bodies(self) -> dict[Def, Body]:
        cached_result = self.cached_result
        if cached_result is not None:
            previous_stage = switch_stage(STORE)
            for decoded in cached_result.decode_bodies():
                self.bodies[decoded.item] = decoded
            self.cached_result = None
            switch_stage(previous_stage)
        return self.bodies

    def get_body(self, item: Def) -> Body:
        body = self.get_all_bodies().get(item)
        if body is None:
            raise AlreadyReportedError
        return body


@final
class _AnalyzeBodyTask(TracedTask):
    def __init__(self, item: Def) -> None:
        super().__init__()
        self.item: Final = item
        self.result: Final = BodyAnalysis()
        self.deferred_goals: Final[dict[Ty, None]] = {}  # auto trait goals that need this body's MIR

    def describe_subject(self) -> str:
        return f"`{self.item.path}`"

    def get_span(self) -> int:
        return get_item_span(self.item)

    def execute(self) -> None:
        item = self.item
        is_workspace = item.crate.origin == WORKSPACE
        switch_stage(PARSE)
        syntax = resolve_body(item)
        switch_stage(INFER)
        inference = infer_body(item, syntax)
        self.result.hidden_types = inference.hidden_types
        if syntax.has_errors or inference.is_tainted:
            raise AlreadyReportedError
        switch_stage(CHECKS)
        if is_workspace:
            initial_error_count = get_error_count()
            context = BodyCheckContext(item, syntax, inference)
            references = check_body(context, BodyLints(context))
            if get_error_count() > initial_error_count:
                raise AlreadyReportedError
            self.result.constants = list(references.constants)
            for reference in collect_body_references(item, syntax, inference, references):
                record_side_effect(reference)
        switch_stage(MIR)
        bodies = build_mir(item, syntax, inference)
        if is_workspace:
            switch_stage(BORROW_CHECK)
            initial_error_count = get_error_count()
            borrow_check_result = check_borrows(bodies)
            if get_error_count() == initial_error_count:
                lint_mir_bodies(borrow_check_result)
            if get_error_count() > initial_error_count:  # a denied lint is an error too
                raise AlreadyReportedError
            switch_stage(MIR)
        self.result.bodies = {body.item: finalize_mir(body) for body in bodies}
        if is_workspace:
            self._check_deferred_goals()

    def _check_deferred_goals(self) -> None:
        for goal in list(self.deferred_goals):
            fulfillment = FulfillmentContext(get_param_env(self.item))
            fulfillment.register_predicate(goal, NO_SPAN)
            fulfillment.solve_pending()
            for failure in fulfillment.failed_obligations:
                span = self.result.bodies[goal.args[0].owner].span
                report_unimplemented_trait(
                    fulfillment.env, self.item, build_cause_chain(fulfillment.env, failure), span
                )


_ACTIVE_ANALYSES: Final[dict[Def, _AnalyzeBodyTask]] = register_table("active analyses", {})  # innermost last


@final
class _BodyAnalysisQuery(Query[Def, BodyAnalysis]):
    """Errors propagate to every dependent of the analysis. Warnings and item references stay with the item."""

    def compute(self, key: Def) -> BodyAnalysis:
        cached_result = find_valid_result(ANALYSIS_RESULTS, key.path)
        analysis = (
            _load_analysis(cached_result)
            if cached_result is not None and cached_result.try_attach()
            else _analyze_body(key)
        )
        for diagnostic in analysis.diagnostics:
            if diagnostic.level != WARNING:
                emit_diagnostic(diagnostic)
        return analysis

    def recover_from_cycle(self, key: Def) -> BodyAnalysis:
        report_error("E0391", f"cycle detected when analyzing `{key.name or 'a constant'}`", get_item_span(key))
        analysis = BodyAnalysis()
        analysis.failed = True
        return analysis


def _load_analysis(cached_result: AnalysisResult) -> BodyAnalysis:
    for input_node in cached_result.dependencies:
        record_dependency(input_node)
    analysis = BodyAnalysis()
    analysis.diagnostics = cached_result.decode_diagnostics()
    analysis.failed = cached_result.failed
    if not analysis.failed:
        analysis.hidden_types, analysis.constants, analysis.item_references = cached_result.decode_details()
        analysis.cached_result = cached_result
    return analysis


def _analyze_body(item: Def) -> BodyAnalysis:
    task = _AnalyzeBodyTask(item)
    _ACTIVE_ANALYSES[item] = task
    try:
        task.run()
    finally:
        del _ACTIVE_ANALYSES[item]
    for input_node in task.input_nodes:
        record_dependency(input_node)
    analysis = task.result
    analysis.failed = task.failed
    if item.crate.origin == WORKSPACE:
        analysis.diagnostics = task.diagnostics
        analysis.item_references = sorted(set(task.item_references))
    else:
        analysis.diagnostics = [
            convert_library_error(diagnostic) for diagnostic in task.diagnostics if diagnostic.level != WARNING
        ]
    previous_stage = switch_stage(STORE)
    writer = get_segment_writer(item.crate.bit)
    if task.failed:
        analysis.bodies = {}
        analysis.hidden_types = {}
        writer.add_failure(ANALYSIS, item.path, task.input_nodes, analysis.diagnostics)
    else:
        write_analysis_result(
            writer,
            item,
            task.input_nodes,
            analysis.diagnostics,
            analysis.hidden_types,
            analysis.constants,
            analysis.item_references,
            list(analysis.bodies.values()),
        )
    switch_stage(previous_stage)
    return analysis


def convert_library_error(diagnostic: Diagnostic) -> Diagnostic:
    """Convert an error in the sysroot or a published crate to an unsupported-feature diagnostic, since that code is
    valid Rust.
    """
    if diagnostic.level != ERROR:
        return diagnostic
    return Diagnostic(
        UNSUPPORTED, "", f"library code that gives error {diagnostic.code}: {diagnostic.message}", diagnostic.span
    )


_BODY_ANALYSIS_QUERY: Final = _BodyAnalysisQuery()


def get_body_analysis(item: Def) -> BodyAnalysis:
    """Return the analysis of the body that contains `item`, which may be a closure, a coroutine or an inline constant."""
    return _BODY_ANALYSIS_QUERY.get(_get_typeck_root(item))


def has_mir(item: Def) -> bool:
    return item.kind == GLOBAL_ASM or (item.kind in (FN, CONST, STATIC) and has_body(item))


def format_item_mir(item: Def) -> str:
    return "".join([dump_mir(body) + "\n" for body in get_body_analysis(item).get_all_bodies().values()])


def _get_typeck_root(item: Def) -> Def:
    while item.parent is not None and (item.kind == CLOSURE or item.kind == COROUTINE or item.kind == INLINE_CONST):
        item = item.parent
    return item


@final
class _CheckItemTask(TracedTask):
    def __init__(self, item: Def) -> None:
        super().__init__()
        self.item: Final = item

    def describe_subject(self) -> str:
        return f"`{self.item.path}`"

    def get_span(self) -> int:
        return get_item_span(self.item)

    def execute(self) -> None:
        item = self.item
        if has_mir(item):
            analysis = get_body_analysis(item)
            for diagnostic in analysis.diagnostics:
                record_side_effect(diagnostic)
            for reference in analysis.item_references:
                record_side_effect(reference)
            if not analysis.failed:
                check_body_mir(item, analysis.constants)
        lint_item(item)
        check_item(item)


def check_and_cache_item(item: Def) -> None:
    """Check `item` and its body, and cache the diagnostics and item references."""
    task = _CheckItemTask(item)
    task.run()
    writer = get_segment_writer(item.crate.bit)
    if task.failed:
        writer.add_failure(CHECK, item.path, task.input_nodes, task.diagnostics)
    else:
        write_check_result(writer, item, task.input_nodes, task.diagnostics, sorted(set(task.item_references)))


def get_hidden_type(opaque: Def) -> Ty | None:
    function = get_defining_function(opaque)
    if function in _ACTIVE_ANALYSES:
        record_provisional_read()
        return _ACTIVE_ANALYSES[function].result.hidden_types.get(opaque)
    return _BODY_ANALYSIS_QUERY.get(function).hidden_types.get(opaque, TY_ERROR) if has_body(function) else None


def get_coroutine_witness_types(coroutine: Ty, trait: Def) -> list[Ty]:
    active_task = _ACTIVE_ANALYSES.get(_get_typeck_root(coroutine.owner))
    if active_task is None:
        analysis = get_body_analysis(coroutine.owner)
        return [] if analysis.failed else analysis.get_body(coroutine.owner).saved_types
    record_provisional_read()
    body = active_task.result.bodies.get(coroutine.owner)
    if body is not None:
        return body.saved_types
    if active_task.item is next(reversed(_ACTIVE_ANALYSES)):
        active_task.deferred_goals[mk_trait_ref(trait, (coroutine,))] = None
    return []


def list_suspended_values(coroutine: Def) -> list[tuple[Ty, int, int]]:
    active_task = _ACTIVE_ANALYSES.get(_get_typeck_root(coroutine))
    body = (get_body_analysis(coroutine) if active_task is None else active_task.result).get_all_bodies().get(coroutine)
    return [] if body is None else list(zip(body.saved_types, body.saved_spans[::2], body.saved_spans[1::2]))
