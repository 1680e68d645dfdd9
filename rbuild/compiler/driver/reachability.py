"""Summarizes the code that each test of a program can reach, for `rbuild test --affected`.

Calls, function pointers, vtables, statics and destructors are all references between codegen results. The reference
graph is reduced to its strongly connected components, and each gets a fingerprint that covers its successors'.

Source positions are left out of a fingerprint unless the code can read a `Location`, so moving code affects few tests.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.code import INLINE_ASM_MARKER
from rbuild.compiler.codegen.directives import is_writable_data
from rbuild.compiler.driver.program import Program
from rbuild.compiler.driver.results import CodegenResult
from rbuild.compiler.expand.generated_items import TEST_STATIC_PREFIX, decode_test_name
from rbuild.compiler.model.code_effects import (
    FOREIGN_PREFIX,
    IMPORT_PREFIX,
    READS_ARGUMENTS,
    READS_ENVIRONMENT,
    SETS_PANIC_HOOK,
    STATIC_PREFIX,
    USES_SYSTEM_INSTRUCTION,
    WHOLE_PROGRAM,
)
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.mono.symbols import get_symbol_name
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.fingerprint import fingerprint_text

_SYSROOT_EFFECTS: Final = {
    "_ZN3std2rt9ARGUMENTS": READS_ARGUMENTS,
    "_ZN3std3env7vars_os": READS_ENVIRONMENT,
    "_ZN3std5panic12replace_hook": SETS_PANIC_HOOK,
}
_READ_POSITION: Final = "_ZN4core5panic8Location13read_position"
_PANIC_RUNTIME: Final = "_ZN3std9panicking"  # it only prints the position
_SYSTEM_INSTRUCTION: Final = re.compile(r"(?i)\b(?:syscall|sysenter|int|svc|rdtscp?|rdrand|rdseed|mrs)\s")
_EFFECTS_BY_CODE: Final[dict[str, list[str]]] = register_cache("effects of code", {})


def summarize_tests(program: Program) -> dict[str, tuple[str, list[str]]]:
    """Return the fingerprint and the effects of the code that each test reaches, by name, and of WHOLE_PROGRAM."""
    graph = _ReferenceGraph(program)
    entries = {WHOLE_PROGRAM: [graph.indices[key] for key in program.roots.instances]}
    # Constructors, the global allocator and the runtime take part in every test.
    common = [
        graph.indices[key]
        for key, target in program.roots.instances.items()
        if get_symbol_name(target) in program.roots.used or get_symbol_name(target).startswith("__rbuild_")
    ]
    for key, index in graph.indices.items():
        item = program.get_instance(key).item if TEST_STATIC_PREFIX in key else None
        if item is not None and item.name.startswith(TEST_STATIC_PREFIX):
            entries.setdefault(decode_test_name(item.name), list(common)).append(index)
    components = _find_components(graph.successors)
    masks = graph.propagate_effects(components)
    fingerprints = graph.compute_fingerprints(components, False)
    position_readers = graph.find_position_readers()
    positional_fingerprints: list[str] = []
    runtime = fingerprint_text(program.roots.fragments[0].text)
    summaries: dict[str, tuple[str, list[str]]] = {}
    for name, indices in entries.items():
        mask = 0
        for index in indices:
            mask |= masks[index]
        effects = [effect for effect, bit in graph.effect_bits.items() if mask & bit]
        selected = fingerprints
        if not position_readers.isdisjoint(indices):
            positional_fingerprints = positional_fingerprints or graph.compute_fingerprints(components, True)
            selected = positional_fingerprints
        summaries[name] = (fingerprint_text(runtime + "".join(sorted([selected[i] for i in indices]))), sorted(effects))
    return summaries


@final
class _ReferenceGraph:
    def __init__(self, program: Program) -> None:
        self.results: Final = list(program.live.values())
        self.indices: Final = {result.key: index for index, result in enumerate(self.results)}
        self.successors: Final[list[list[int]]] = []
        self.effect_bits: Final[dict[str, int]] = {}
        self._own_masks: Final[list[int]] = []
        roots = program.roots
        definitions = {get_symbol_name(target): key for key, target in roots.instances.items()}
        for result in self.results:
            successors = [self.indices[key] for key in result.list_referenced_keys()]
            effects = list(_list_own_effects(program, result))
            for symbol in result.external_symbols:
                index = self.indices.get(definitions.get(symbol, symbol), -1)
                if index >= 0:
                    successors.append(index)
                elif not symbol.startswith("__rbuild_"):
                    effects.append((IMPORT_PREFIX if _is_in_sysroot(program, result) else FOREIGN_PREFIX) + symbol)
            mask = 0
            for effect in effects:
                mask |= self.effect_bits.setdefault(effect, 1 << len(self.effect_bits))
            self.successors.append(successors)
            self._own_masks.append(mask)

    def propagate_effects(self, components: list[list[int]]) -> list[int]:
        """Return the mask of the effects that each node reaches."""
        masks = [0] * len(self.results)
        for component in components:
            mask = 0
            for index in component:
                mask |= self._own_masks[index]
                for successor in self.successors[index]:
                    mask |= masks[successor]
            for index in component:
                masks[index] = mask
        return masks

    def find_position_readers(self) -> set[int]:
        """Return the nodes that reach a read of a `Location` other than through the panic runtime."""
        predecessors: list[list[int]] = [[] for _ in self.results]
        for index, successors in enumerate(self.successors):
            if not self.results[index].key.startswith(_PANIC_RUNTIME):
                for successor in successors:
                    predecessors[successor].append(index)
        pending = [index for key, index in self.indices.items() if key.startswith(_READ_POSITION)]
        readers = set(pending)
        while pending:
            for index in predecessors[pending.pop()]:
                if index not in readers:
                    readers.add(index)
                    pending.append(index)
        return readers

    def compute_fingerprints(self, components: list[list[int]], includes_positions: bool) -> list[str]:
        fingerprints = [""] * len(self.results)
        for component in components:
            parts: set[str] = set()
            for index in component:
                result = self.results[index]
                spans = result.decode_spans() if includes_positions else []
                parts.add(f"{result.code_hash}{result.flags}{[get_source_position(span) for span in spans]}")
                for successor in self.successors[index]:
                    parts.add(fingerprints[successor])
            fingerprint = fingerprint_text("".join(sorted(parts)))
            for index in component:
                fingerprints[index] = fingerprint
        return fingerprints


def _list_own_effects(program: Program, result: CodegenResult) -> list[str]:
    effects = _EFFECTS_BY_CODE.get(result.code_hash)
    if effects is None:
        effects = []
        fragment = result.decode_fragment()
        if is_writable_data(fragment) and not _is_in_sysroot(program, result):
            effects.append(STATIC_PREFIX + result.key)
        elif INLINE_ASM_MARKER in fragment.text and _SYSTEM_INSTRUCTION.search(fragment.text):
            effects.append(USES_SYSTEM_INSTRUCTION)
        effect = _SYSROOT_EFFECTS.get(result.key[:-20])
        if effect is not None:
            effects.append(effect)
        _EFFECTS_BY_CODE[result.code_hash] = effects
    return effects


def _is_in_sysroot(program: Program, result: CodegenResult) -> bool:
    item = program.get_instance(result.key).item
    return item is not None and item.crate.origin == SYSROOT


def _find_components(successors: list[list[int]]) -> list[list[int]]:
    """Return the strongly connected components, each after all that it reaches. This is Tarjan's algorithm."""
    count = len(successors)
    numbers = [0] * count  # in preorder from 1, and above `count` once the node is in a component
    low_links = [0] * count
    next_edges = [0] * count
    components: list[list[int]] = []
    unassigned: list[int] = []
    visit_count = 0
    for root in range(count):
        path = [root] if numbers[root] == 0 else []
        while path:
            node = path[-1]
            if numbers[node] == 0:
                visit_count += 1
                numbers[node] = low_links[node] = visit_count
                unassigned.append(node)
            if next_edges[node] < len(successors[node]):
                successor = successors[node][next_edges[node]]
                next_edges[node] += 1
                if numbers[successor] == 0:
                    path.append(successor)
                else:
                    low_links[node] = min(low_links[node], numbers[successor])
                continue
            path.pop()
            if low_links[node] < numbers[node]:
                low_links[path[-1]] = min(low_links[path[-1]], low_links[node])
                continue
            component: list[int] = []
            while numbers[node] <= count:
                component.append(unassigned.pop())
                numbers[component[-1]] = count + 1
            components.append(component)
    return components
