"""The inlining plan: which calls are inlined, which cannot unwind, and which functions need LLVM's full pipeline.

That pipeline simplifies a function again at each level of inlining, and most of its passes only benefit *tight loops*:
those that contain no call once their callees are inlined. Other code is inlined as planned here, and simplified once.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.llvm.ir_function import IrFunction
from rbuild.compiler.codegen.llvm.summary import (
    FREQUENCY_CLEANUP,
    FREQUENCY_COLD,
    FREQUENCY_LOOP,
    HAS_CHECKS,
    HAS_INLINE_HINT,
    HAS_TARGET_FEATURES,
    IS_ALWAYS_INLINED,
    NEEDS_FULL_PIPELINE,
    CallSite,
)

# Limits on the cost of a callee, including all that is inlined into it.
_MAX_COST: Final = 25
_MAX_HINTED_COST: Final = 50
_MAX_COST_IN_LOOP: Final = 160
_MAX_SINGLE_CALL_COST: Final = 1000
_MAX_WRAPPER_COST: Final = 50  # of a caller alone. A tight loop would send a larger one through the full pipeline


@final
class FunctionPlan:
    def __init__(self, function: IrFunction) -> None:
        self.cost = function.summary.cost
        self.is_inlined: Final = [False] * len(function.summary.calls)  # by call site
        self.is_leaf = True  # every call that is not cold is inlined, transitively
        self.needs_full_pipeline = function.summary.flags & NEEDS_FULL_PIPELINE != 0
        self.is_complete = False


@final
class InliningPlan:
    """The plan for `functions`, by name. Nothing is assumed about any other callee."""

    def __init__(self, functions: dict[str, IrFunction]) -> None:
        self._functions: Final = functions
        self._plans: Final[dict[str, FunctionPlan]] = {}
        self._call_counts: Final[dict[str, int]] = {}
        for function in functions.values():
            for call in function.summary.calls:
                if call.frequency > FREQUENCY_COLD:
                    self._call_counts[call.callee] = self._call_counts.get(call.callee, 0) + 1
        self._unwinding_names: Final = _find_unwinding_names(functions)
        for name in sorted(functions):  # the order decides where a cycle is cut
            self.get_function_plan(functions[name])

    def may_unwind(self, call: CallSite) -> bool:
        return call.may_unwind and (call.callee in self._unwinding_names or call.callee not in self._functions)

    def is_cold_function(self, name: str) -> bool:
        function = self._functions.get(name)
        return function is not None and function.is_cold

    def list_inlined_callees(self, function: IrFunction) -> list[IrFunction]:
        is_inlined = self.get_function_plan(function).is_inlined
        return [self._functions[call.callee] for index, call in enumerate(function.summary.calls) if is_inlined[index]]

    def list_called_names(self, function: IrFunction) -> list[str]:
        """Return the callees of the calls in `function` that are not inlined."""
        is_inlined = self.get_function_plan(function).is_inlined
        return [call.callee for index, call in enumerate(function.summary.calls) if not is_inlined[index]]

    def get_function_plan(self, function: IrFunction) -> FunctionPlan:
        plan = self._plans.get(function.name)
        if plan is None:
            plan = FunctionPlan(function)
            self._plans[function.name] = plan
            self._plan_calls(function, plan)
        return plan

    def _plan_calls(self, function: IrFunction, plan: FunctionPlan) -> None:
        summary = function.summary
        remaining_calls: set[int] = set()
        for index, call in enumerate(summary.calls):
            callee = self._functions.get(call.callee)
            if call.frequency <= FREQUENCY_COLD or self.is_cold_function(call.callee):
                continue
            if callee is None or not callee.is_inlinable or not self._should_inline(function, call, callee):
                remaining_calls.add(index)
                continue
            callee_plan = self.get_function_plan(callee)
            plan.is_inlined[index] = True
            plan.cost += callee_plan.cost
            plan.needs_full_pipeline |= callee_plan.needs_full_pipeline
            if not callee_plan.is_leaf:
                remaining_calls.add(index)
        plan.is_leaf = len(remaining_calls) == 0
        plan.needs_full_pipeline |= any([remaining_calls.isdisjoint(loop) for loop in summary.loops])
        plan.is_complete = True

    def _should_inline(self, caller: IrFunction, call: CallSite, callee: IrFunction) -> bool:
        callee_plan = self.get_function_plan(callee)
        flags = callee.summary.flags
        if not callee_plan.is_complete:
            return False
        if flags & IS_ALWAYS_INLINED or callee_plan.cost <= (
            _MAX_HINTED_COST if flags & HAS_INLINE_HINT else _MAX_COST
        ):
            return True
        if call.frequency == FREQUENCY_LOOP or caller.summary.flags & HAS_TARGET_FEATURES:
            if callee_plan.cost <= _MAX_COST_IN_LOOP:
                return True
        elif callee_plan.needs_full_pipeline and caller.summary.cost > _MAX_WRAPPER_COST:
            return False
        return self._call_counts[callee.name] == 1 and callee_plan.cost <= _MAX_SINGLE_CALL_COST


def _find_unwinding_names(functions: dict[str, IrFunction]) -> set[str]:
    """Return the names of the `functions` that can reach a check, or a call that may unwind of any other function."""
    callers: dict[str, list[str]] = {}
    pending: list[str] = []
    for name, function in functions.items():
        if function.summary.flags & HAS_CHECKS:
            pending.append(name)
        for call in function.summary.calls:
            if call.may_unwind and call.frequency != FREQUENCY_CLEANUP:
                (callers.setdefault(call.callee, []) if call.callee in functions else pending).append(name)
    names: set[str] = set()
    while pending:
        name = pending.pop()
        if name not in names:
            names.add(name)
            pending.extend(callers.get(name, []))
    return names
