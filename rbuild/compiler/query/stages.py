"""Time spent per stage. Python's profilers cannot see compiled code, so the stages time themselves."""

from time import perf_counter
from typing import Final, final

SCHEDULE: Final = 0  # creating and dispatching tasks, and forking workers
PLAN: Final = 1  # from manifests to compilations
FRESHNESS: Final = 2  # checking the inputs of cached targets
BUILD_SCRIPTS: Final = 3
LOAD: Final = 4
LEX: Final = 5
PARSE: Final = 6
EXPAND: Final = 7
RESOLVE: Final = 8
VALIDATE: Final = 9  # finding cached results whose traces hold
INFER: Final = 10
CHECKS: Final = 11
MIR: Final = 12
BORROW_CHECK: Final = 13
LINTS: Final = 14  # of whole modules and crates
REACHABILITY: Final = 15
OPTIMIZE: Final = 16
CONST_EVAL: Final = 17
EMIT: Final = 18
STORE: Final = 19
ASSEMBLE: Final = 20
LINK: Final = 21
REPORT: Final = 22
RUSTC: Final = 23
WAIT: Final = 24
STAGE_NAMES: Final = (
    "schedule,plan,freshness,build scripts,load,lex,parse,expand,resolve,validate,infer,checks,MIR,borrow check,"
    "crate lints,reachability,optimize,constants,emit,store,assemble,link,report,rustc,wait for workers"
).split(",")


@final
class _StageTimer:
    def __init__(self) -> None:
        self.stage = SCHEDULE
        self.start_time = perf_counter()
        self.seconds = [0.0] * len(STAGE_NAMES)


_TIMER: Final = _StageTimer()


def switch_stage(stage: int) -> int:
    """Attribute time to `stage` from now on, and return the previous stage."""
    now = perf_counter()
    previous_stage = _TIMER.stage
    _TIMER.seconds[previous_stage] += now - _TIMER.start_time
    _TIMER.start_time = now
    _TIMER.stage = stage
    return previous_stage


def take_stage_durations() -> list[float]:
    """Return the seconds spent in each stage since the last call, and reset the counters."""
    switch_stage(SCHEDULE)
    seconds = _TIMER.seconds
    _TIMER.seconds = [0.0] * len(STAGE_NAMES)
    return seconds
