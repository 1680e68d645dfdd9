"""The set of instances in a program, retained across builds.

Invariant: every result in `live` is valid, and each symbol that one of them references is live or missing. An edit
removes only the results that it invalidated and follows their new references, so unreachable results remain until the
program is traversed from the roots again.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.driver.result_cache import find_valid_result
from rbuild.compiler.driver.results import (
    CODEGEN_RESULTS,
    CodegenResult,
)
from rbuild.compiler.driver.roots import ProgramRoots
from rbuild.compiler.driver.segments import PackSegment
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.symbols import get_code_cache_key


@final
class _SymbolUse:
    """The reference count of a symbol, and one location from which its instance can be decoded."""

    def __init__(self, segment: PackSegment | None, index: int, target: Instance | None) -> None:
        self.reference_count = 0
        self.segment: Final = segment
        self.index: Final = index
        self.target: Final = target


@final
class Program:
    def __init__(self, roots: ProgramRoots) -> None:
        self.roots: Final = roots
        self.live: Final[dict[str, CodegenResult]] = {}
        self.failed: Final[dict[str, CodegenResult]] = {}
        self.missing: Final[dict[str, None]] = {}
        self.newly_live: list[CodegenResult] = []  # since the consumer last cleared this list
        self.foreign_symbols: Final[dict[str, int]] = {}  # resolved by native libraries, with their use counts
        self.is_garbage_free = True  # whether everything live is reachable
        self._symbol_uses: Final[dict[str, _SymbolUse]] = {}
        self._worklist: Final[list[str]] = []
        for symbol, target in roots.instances.items():
            self._require_instance(symbol, target)
        for fragment in roots.fragments:
            self._require_external_symbols(fragment.external_symbols)

    def remove_result(self, cached_result: CodegenResult) -> None:
        """Remove `cached_result`, which has been invalidated."""
        symbol = cached_result.key
        if self.failed.get(symbol) is cached_result:
            del self.failed[symbol]
        elif self.live.get(symbol) is cached_result:
            del self.live[symbol]
            references = cached_result.segment.reference_keys
            for index in cached_result.reference_indices:
                self._symbol_uses[references[index]].reference_count -= 1
            for extern in cached_result.external_symbols:
                self.foreign_symbols[extern] -= 1
        else:
            return
        self.is_garbage_free = False
        self._worklist.append(symbol)

    def requeue_missing(self) -> None:
        """Requeue the symbols that a failed build left missing, which may have a valid result by now."""
        self._worklist.extend(self.missing)

    def add_result(self, cached_result: CodegenResult) -> None:
        """Queue the symbol of the newly generated `cached_result` if it was missing."""
        if cached_result.key in self.missing:
            self._worklist.append(cached_result.key)

    def collect_reachable(self) -> None:
        """Follow references through valid results. Symbols without one are added to `missing`."""
        worklist = self._worklist
        if not self.is_garbage_free:
            for symbol in [symbol for symbol in self.missing if self._symbol_uses[symbol].reference_count == 0]:
                del self.missing[symbol]
        while worklist:
            symbol = worklist.pop()
            if symbol in self.live or self._symbol_uses[symbol].reference_count == 0:
                continue
            cached_result = find_valid_result(CODEGEN_RESULTS, symbol)
            if cached_result is None:
                self.missing[symbol] = None
                continue
            self.missing.pop(symbol, None)
            if cached_result.failed:
                self.failed[symbol] = cached_result
            else:
                self._mark_live(cached_result)

    def _mark_live(self, cached_result: CodegenResult) -> None:
        self.live[cached_result.key] = cached_result
        self.newly_live.append(cached_result)
        segment = cached_result.segment
        references = segment.reference_keys
        for index in cached_result.reference_indices:
            symbol = references[index]
            symbol_use = self._symbol_uses.get(symbol)
            if symbol_use is None or symbol_use.reference_count == 0:
                symbol_use = _SymbolUse(segment, index, None)
                self._symbol_uses[symbol] = symbol_use
                self._worklist.append(symbol)
            symbol_use.reference_count += 1
        self._require_external_symbols(cached_result.external_symbols)

    def _require_external_symbols(self, external_symbols: list[str]) -> None:
        for symbol in external_symbols:
            is_new = symbol not in self.foreign_symbols
            self.foreign_symbols[symbol] = 1 if is_new else self.foreign_symbols[symbol] + 1
            if is_new and symbol not in self.roots.instances:
                default = self.roots.default_instances.get(symbol)
                if default is not None:
                    self._require_instance(get_code_cache_key(default), default)

    def _require_instance(self, symbol: str, target: Instance) -> None:
        symbol_use = self._symbol_uses.setdefault(symbol, _SymbolUse(None, 0, target))
        symbol_use.reference_count += 1
        self._worklist.append(symbol)

    def find_reachable(self, keys: list[str]) -> set[str]:
        """Return the keys of the live results that are reachable from `keys`."""
        reached: set[str] = set()
        pending = list(keys)
        while pending:
            key = pending.pop()
            if key not in reached and key in self.live:
                reached.add(key)
                pending.extend(self.live[key].list_referenced_keys())
        return reached

    def get_instance(self, symbol: str) -> Instance:
        symbol_use = self._symbol_uses[symbol]
        segment = symbol_use.segment
        if segment is None:
            assert symbol_use.target is not None
            return symbol_use.target
        return segment.decode_reference(symbol_use.index)
