"""The instances that programs lack and that no task has been given yet, by codegen unit."""

from __future__ import annotations

from itertools import islice
from typing import Final, final

from rbuild.compiler.api import Instance, Program, get_codegen_unit


@final
class InstanceQueue:
    """The queue of one round of tasks. Each update costs only as much as the instances that it finds."""

    def __init__(self, programs: list[Program]) -> None:
        self._programs: Final = programs
        self._scanned: Final[list[set[str]]] = [set() for _ in programs]
        self._queued: Final[set[str]] = set()  # now or earlier
        self._by_unit: Final[dict[str, dict[str, Instance]]] = {}

    def add_missing_instances(self) -> None:
        """Add the instances that have become missing since the last call, which are last in `Program.missing`."""
        for program, scanned in zip(self._programs, self._scanned):
            symbols: list[str] = []
            for symbol in reversed(program.missing):
                if symbol in scanned:
                    break
                symbols.append(symbol)
            scanned.update(symbols)
            for symbol in reversed(symbols):
                if symbol not in self._queued:
                    self._queued.add(symbol)
                    self.add_instance(symbol, program.get_instance(symbol))

    def add_instance(self, symbol: str, target: Instance) -> None:
        self._by_unit.setdefault(get_codegen_unit(target), {})[symbol] = target

    def take_batch(self, max_size: int, job_count: int) -> tuple[str, dict[str, Instance]]:
        """Remove and return the oldest unit and up to `max_size` of its instances, or no instances if none is missing.

        The only unit is divided among `job_count` batches.
        """
        batch: dict[str, Instance] = {}
        unit = ""
        while self._by_unit and not batch:
            unit = next(iter(self._by_unit))
            targets = self._by_unit[unit]
            size = max_size if len(self._by_unit) > 1 else min(max_size, -(-len(targets) // job_count))
            for symbol in list(islice(targets, size)):
                target = targets.pop(symbol)
                if any(symbol in program.missing and not program.failed for program in self._programs):
                    batch[symbol] = target
            if not targets:
                del self._by_unit[unit]
        return unit, batch
