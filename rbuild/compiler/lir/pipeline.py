"""The optimization pipeline. Each pass runs only if an earlier one has produced work for it."""

from __future__ import annotations

from rbuild.compiler.lir.cfg import order_blocks, remove_dead_code, thread_jumps
from rbuild.compiler.lir.ir import LirFunction
from rbuild.compiler.lir.promote import promote_slots
from rbuild.compiler.lir.propagate import propagate_values
from rbuild.compiler.lir.verify import verify_function
from rbuild.compiler.query.stages import OPTIMIZE, switch_stage
from rbuild.compiler.query.verification import VERIFICATION


def optimize_function(function: LirFunction) -> None:
    previous_stage = switch_stage(OPTIMIZE)
    order_blocks(function)
    if len(function.slots) > 0:
        promote_slots(function)
    if function.has_variables:
        propagated_address = _simplify_function(function)
        while propagated_address and len(function.slots) > 0 and promote_slots(function):
            propagated_address = _simplify_function(function)
        if len(function.blocks) > 2 and thread_jumps(function):
            order_blocks(function)
            _simplify_function(function)
    else:
        remove_dead_code(function)
    function.clear_analysis_state()
    if VERIFICATION.enabled:
        verify_function(function)
    switch_stage(previous_stage)


def _simplify_function(function: LirFunction) -> bool:
    propagated_address = propagate_values(function)
    order_blocks(function)
    remove_dead_code(function)
    return propagated_address
