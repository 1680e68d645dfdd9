"""Keeps the `HotLog` of an executable up to date as it is linked and patched."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.api import Program, RunningProgram
from rbuild.engine.cache.files import read_stamp
from rbuild.engine.hot_log import HotLog
from rbuild.engine.native.patching import ExecutablePatcher
from rbuild.link.image import PatchError


@final
class HotRecorder:
    def __init__(self, log: HotLog, output: str, program: Program, patcher: ExecutablePatcher) -> None:
        self._log: Final = log
        self._output: Final = output
        self._patcher: Final = patcher
        self._running: Final = RunningProgram(program)
        log.stamp = read_stamp(output)

    def record_patch(self) -> None:
        conditions = self._running.check_patch(self._patcher.last_patched)
        stamp = read_stamp(self._output)
        if stamp != self._log.stamp or conditions.restart_reason:
            self._log.stamp = stamp
            self._log.patches.append(
                {
                    "restart_reason": conditions.restart_reason,
                    "inactive": conditions.inactive,
                    "returning": conditions.returning,
                    "edited_count": conditions.edited_count,
                }
            )


def start_recording(
    log: HotLog, output: str, program: Program, patcher: ExecutablePatcher | None, link_cause: str
) -> HotRecorder | None:
    """Give the newly linked `output` its spare capacity, which the running program needs from the start."""
    log.reset("its settings do not allow patching", False)
    if patcher is None:
        return None
    try:
        patcher.enable_hot_patches(program)
    except (PatchError, OSError) as error:
        log.reset(str(error), False)
        return None
    recorder = HotRecorder(log, output, program, patcher)
    log.reset(link_cause, True)
    return recorder
