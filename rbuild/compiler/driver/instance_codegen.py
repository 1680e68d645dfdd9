"""Generates code for instances as cached results.

The key of a codegen result is the instance's mangled symbol. It lists the instances it refers to through its segment's
*references*, which encode how to reconstruct each. Only the references of a valid result are decoded, so an instance
that an edit has invalidated is never requested.
"""

from __future__ import annotations

import re
from time import perf_counter
from typing import Any, Final, final

from rbuild.compiler.codegen.code import FRAGMENT_IR, FRAGMENT_UNOPTIMIZED_IR, AssemblyFragment
from rbuild.compiler.codegen.generate import generate_instance
from rbuild.compiler.driver.result_cache import find_valid_result, get_segment_writer
from rbuild.compiler.driver.results import (
    CODEGEN_RESULTS,
    write_codegen_result,
)
from rbuild.compiler.driver.segments import (
    CODEGEN,
)
from rbuild.compiler.driver.traced_task import TracedTask
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, MODULE, Def
from rbuild.compiler.model.diagnostic import WARNING, AlreadyReportedError, report_error
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.instance import FUNCTION, LAST_WITH_BODY, VTABLE, Instance
from rbuild.compiler.mono.symbols import format_instance, get_code_cache_key, get_symbol_name, is_exported
from rbuild.compiler.query.stages import EMIT, STORE, switch_stage
from rbuild.compiler.resolve.api import get_attribute, get_item_span
from rbuild.compiler.types.ty.kinds import Ty, is_region

SYSROOT_UNIT: Final = "sysroot"
MAX_TYPE_DEPTH: Final = 256

# The flags of a codegen result.
NOT_PATCHABLE: Final = 1
INCLUDES_FILES: Final = 2  # the assembler reads them
READS_OVERFLOW_SETTING: Final = 4
INHERITS_OVERFLOW_SETTING: Final = 8  # rustc would instantiate it in each crate that uses it
OVERFLOW_CHECKS_ON: Final = 16  # for what it instantiates
OVERFLOW_CHECKS_OFF: Final = 32
IS_LLVM_IR: Final = 64  # that is optimized
IS_UNOPTIMIZED_IR: Final = 128
_INCLUDE_DIRECTIVE: Final = re.compile(r"(?i)\.(?:incbin|include)\s")


@final
class ClaimTable:
    """Prevents workers from duplicating work. A lost race only wastes work, so there is no lock."""

    def __init__(self, slots: memoryview) -> None:
        self._slots: Final[Any] = slots  # 64-bit words in memory that the workers share
        self._slot_count: Final = len(slots)

    def try_claim(self, key: str) -> bool:
        key_hash = hash(key) & (1 << 61) - 1
        slot = key_hash % self._slot_count
        if self._slots[slot] == key_hash:
            return False
        self._slots[slot] = key_hash
        return True


def get_codegen_unit(target: Instance) -> str:
    """Return the codegen unit of `target`: the module of its item, or of the first non-sysroot type among its
    arguments.
    """
    item = target.item
    if item is None or item.crate.origin == SYSROOT:
        item = _find_non_sysroot_item(target.args)
    return SYSROOT_UNIT if item is None else get_enclosing_module(item).path


def get_enclosing_module(item: Def) -> Def:
    while item.kind != MODULE and item.parent is not None:
        item = item.parent
    return item


def _find_non_sysroot_item(types: tuple[Ty, ...]) -> Def | None:
    for ty in types:
        if ty.crate_bits >= _FIRST_NON_SYSROOT_BIT:
            item = ty.item
            return item if item is not None and item.crate.origin != SYSROOT else _find_non_sysroot_item(ty.args)
    return None


SYSROOT_CRATES: Final = ("core", "alloc", "std", "test", "proc_macro")
_FIRST_NON_SYSROOT_BIT: Final = 1 << len(SYSROOT_CRATES)


@final
class _CodegenTask(TracedTask):
    def __init__(self, target: Instance) -> None:
        super().__init__()
        self.target: Final = target
        self.fragment: AssemblyFragment | None = None
        self.flags = 0

    def describe_subject(self) -> str:
        return f"`{format_instance(self.target)[:300]}`"

    def get_span(self) -> int:
        item = self.target.item
        return NO_SPAN if item is None else get_item_span(item)

    def execute(self) -> None:
        target = self.target
        for arg in target.args:
            if arg.depth > MAX_TYPE_DEPTH:
                name = "" if target.item is None else target.item.name
                report_error("", f"reached the recursion limit while instantiating `{name}`", self.get_span())
                raise AlreadyReportedError
        switch_stage(EMIT)
        get_symbol_name(target)  # records a dependency: a user-chosen symbol can move to another item
        fragment = generate_instance(target)
        self.flags = _compute_flags(target, fragment)
        self.fragment = fragment


def generate_batch(instances: list[Instance], claims: ClaimTable | None, time_budget: float) -> int:
    """Generate `instances` and their transitive references for about `time_budget` seconds. Return how many of
    `instances` were processed.

    Non-generic functions of other units are left to the tasks of those units, which already have their types loaded.
    """
    deadline = perf_counter() + time_budget
    seen: set[Instance] = set()
    for index, root in enumerate(instances):
        unit = get_codegen_unit(root)
        pending = [root]
        while pending:
            target = pending.pop()
            if target in seen:
                continue
            seen.add(target)
            symbol = get_code_cache_key(target)
            if (claims is not None and not claims.try_claim(symbol)) or find_valid_result(
                CODEGEN_RESULTS, symbol
            ) is not None:
                continue
            fragment = _generate_and_cache(target, symbol)
            if fragment is None or perf_counter() > deadline:
                return index + 1
            for referenced in fragment.referenced_instances:
                if (
                    referenced.kind != FUNCTION
                    or len(referenced.args) > 0
                    or get_codegen_unit(referenced) in (unit, SYSROOT_UNIT)
                ):
                    pending.append(referenced)
    return len(instances)


def _generate_and_cache(target: Instance, symbol: str) -> AssemblyFragment | None:
    task = _CodegenTask(target)
    task.run()
    previous_stage = switch_stage(STORE)
    crate_mask = 0 if target.item is None else target.item.crate.bit
    for arg in target.args:
        crate_mask |= arg.crate_bits
    writer = get_segment_writer(crate_mask)
    fragment = None if task.failed else task.fragment
    if fragment is None:
        errors = [diagnostic for diagnostic in task.diagnostics if diagnostic.level != WARNING]
        writer.add_failure(CODEGEN, symbol, task.input_nodes, errors)
    else:
        write_codegen_result(writer, symbol, task.input_nodes, fragment, get_codegen_unit(target), task.flags)
    switch_stage(previous_stage)
    return fragment


def _compute_flags(target: Instance, fragment: AssemblyFragment) -> int:
    flags = READS_OVERFLOW_SETTING if fragment.reads_overflow_setting else 0
    if fragment.kind >= FRAGMENT_IR:
        flags |= IS_UNOPTIMIZED_IR if fragment.kind == FRAGMENT_UNOPTIMIZED_IR else IS_LLVM_IR
    if not fragment.is_patchable:
        assembly = "".join(fragment.outlined_routines.values()) if fragment.kind >= FRAGMENT_IR else fragment.text
        return flags | NOT_PATCHABLE | (INCLUDES_FILES if _INCLUDE_DIRECTIVE.search(assembly) else 0)
    if target.kind > LAST_WITH_BODY and target.kind != VTABLE:
        return flags
    item = target.item
    if target.kind != FUNCTION or item is None or item.kind != FN or not all(is_region(arg) for arg in target.args):
        return flags | INHERITS_OVERFLOW_SETTING
    if get_attribute(item, "inline") is not None and not is_exported(target):
        return flags | INHERITS_OVERFLOW_SETTING
    if item.crate.origin == SYSROOT:
        return flags
    return flags | (OVERFLOW_CHECKS_ON if item.crate.spec.overflow_checks else OVERFLOW_CHECKS_OFF)
