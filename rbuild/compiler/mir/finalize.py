"""Conversion of a body from its built form to its final form."""

from __future__ import annotations

from rbuild.compiler.mir.cfg import compute_reverse_postorder, simplify_cfg
from rbuild.compiler.mir.coroutine import transform_coroutine
from rbuild.compiler.mir.debug_vars import collect_capture_debug_vars, format_capture_names, make_debug_var_statement
from rbuild.compiler.mir.elaborate_drops import DropElaborator
from rbuild.compiler.mir.ir import (
    ASM,
    BORROW,
    BORROW_FAKE,
    BORROW_MUTABLE,
    BORROW_TWO_PHASE,
    DROP,
    FALSE_EDGE,
    STORAGE_DEAD,
    Body,
    Statement,
)
from rbuild.compiler.mir.pointer_checks import add_pointer_checks
from rbuild.compiler.mir.type_queries import TypeQueries
from rbuild.compiler.mir.verify import verify_body
from rbuild.compiler.model.configuration import is_cfg_enabled
from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import CLOSURE, COROUTINE
from rbuild.compiler.query.verification import VERIFICATION


def finalize_mir(body: Body) -> Body:
    """Convert `body` to its final form in place, and return it."""
    has_drops = len(body.drop_locals) > 0
    for block in body.blocks:
        if block.terminator == FALSE_EDGE:
            block.set_goto(block.targets[0])
        retained: list[Statement] = []
        for statement in block.statements:
            kind = statement.kind
            if kind >= STORAGE_DEAD or (kind == BORROW and statement.op == BORROW_FAKE):
                continue
            if kind == BORROW and statement.op >= BORROW_TWO_PHASE:
                statement.op = BORROW_MUTABLE
            elif kind == DROP:
                has_drops = True
            if kind != ASM:
                statement.detail = None
            retained.append(statement)
        block.statements = retained
    is_coroutine = body.item.kind == COROUTINE and body.param_count > 0
    if has_drops or is_coroutine:
        DropElaborator(body, compute_reverse_postorder(body.blocks), TypeQueries(body.item)).run()
        body.drop_locals, body.drop_parents = [], []
    crate = body.item.crate
    if body.has_raw_derefs and crate.origin == WORKSPACE and is_cfg_enabled(crate, "debug_assertions", None):
        add_pointer_checks(body)
    if crate.origin == WORKSPACE:
        body.state_signature = format_capture_names(body)
    if is_coroutine:
        simplify_cfg(body)
        transform_coroutine(body, TypeQueries(body.item))
    elif body.item.kind == CLOSURE:
        body.blocks[0].statements[:0] = [
            make_debug_var_statement(body, debug_var.variable, debug_var.place)
            for debug_var in collect_capture_debug_vars(body)
        ]
    body.source_info = None
    for promoted in body.promoted:
        finalize_mir(promoted)
    simplify_cfg(body)
    if VERIFICATION.enabled:
        verify_body(body)
    return body
