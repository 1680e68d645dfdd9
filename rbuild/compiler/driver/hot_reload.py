"""Decides whether a running program can take a patch, and under which conditions on its stacks.

A running program contains every version of its code, and data that any of them created. So what is recorded here
only grows. Values on the heap cannot be enumerated, and a named type whose layout changes is assumed to have some. A
closure or a future can outlive the frames that use it only through a static, a vtable or a function pointer.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.lower.body_analysis import analyze_body
from rbuild.compiler.driver.instance_codegen import IS_LLVM_IR
from rbuild.compiler.driver.live_types import LiveTypes
from rbuild.compiler.driver.program import Program
from rbuild.compiler.driver.results import CodegenResult
from rbuild.compiler.driver.traced_task import TracedTask
from rbuild.compiler.mir.ir import RETURN
from rbuild.compiler.model.crate import CRATES, SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import CLOSURE, CONST, COROUTINE, FN, STATIC, Def, format_def_path
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.dispatch import get_instance_fn_flags, requires_caller_location
from rbuild.compiler.mono.instance import DEBUG_TYPE, FUNCTION, STATIC_DATA, Instance
from rbuild.compiler.mono.shims import get_instance_body
from rbuild.compiler.mono.symbols import format_instance, get_symbol_name
from rbuild.compiler.mono.type_names import format_type_name
from rbuild.compiler.types.lower.items import get_type_of
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty import kinds
from rbuild.compiler.types.ty.fold import get_stable_hash
from rbuild.compiler.types.ty.kinds import NO_ARGS, Ty

_ADDRESS_USE: Final = re.compile(r"(?<!call )(?<!jmp )(?<!bl )_ZN[\w$]+E")


@final
class PatchConditions:
    """What a patch requires of the running program. The values of the dictionaries are reasons for a restart."""

    def __init__(self) -> None:
        self.restart_reason = ""  # set if no state of the program allows the patch
        self.inactive: Final[dict[str, str]] = {}  # the symbols that must be on no stack when it is applied
        self.returning: Final[dict[str, str]] = {}  # those whose old code must return soon afterwards
        self.edited_count = 0  # of functions

    def require_restart(self, reason: str) -> None:
        self.restart_reason = self.restart_reason or reason


@final
class _LoadedInstance:
    """The latest version in the running program of an instance that depends on the workspace."""

    def __init__(self, target: Instance, result: CodegenResult) -> None:
        self.target: Final = target
        self.symbol: Final = get_symbol_name(target)
        self.code_hash: Final = result.code_hash
        item = target.item
        self.is_user_function: Final = target.kind == FUNCTION and item is not None and item.crate.origin == WORKSPACE
        self.signature = ""  # of a function, or the type of a static
        self.local_types: list[Ty] = []
        self.has_loops = False
        self.can_return = True

    @property
    def is_closure(self) -> bool:
        return self.is_user_function and self.target.owner.kind in (CLOSURE, COROUTINE)


@final
class RunningProgram(TracedTask):
    """The code of a process that started from `program`."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        workspace_bits = 0
        for crate in CRATES.values():
            workspace_bits |= crate.bit if crate.origin == WORKSPACE else 0
        self._workspace_bits: Final = workspace_bits
        self._program: Final = program
        self._types: Final = LiveTypes(workspace_bits)
        self._loaded: Final[dict[str, _LoadedInstance]] = {}
        self._closure_keys: Final[set[str]] = set()  # of the closures and futures in the previous build
        self._main_futures: Final[set[Def]] = set()  # that `main` creates itself, as under `#[tokio::main]`
        self._referrers: Final[dict[str, set[str]]] = {}
        self._address_taken: Final[set[str]] = set()  # symbols
        self._pending = list(program.live.values())
        self._updates: dict[str, _LoadedInstance] = {}
        self.run()
        self._commit_updates()

    def describe_subject(self) -> str:
        return "the types of the running program"

    def get_span(self) -> int:
        return NO_SPAN

    def execute(self) -> None:
        self._types.begin_build()
        self._updates = {}
        for result in self._pending:
            target = self._program.get_instance(result.key)
            if target.kind != DEBUG_TYPE and target.get_crate_bits() & self._workspace_bits != 0:
                loaded = _analyze_instance(target, result)
                self._updates[result.key] = loaded
                for ty in [*target.args, *loaded.local_types]:
                    self._types.record_type(ty)

    def _commit_updates(self) -> None:
        for key, loaded in self._updates.items():
            self._loaded[key] = loaded
            if loaded.is_closure:
                self._closure_keys.add(key)
            elif loaded.is_user_function and _is_main(loaded.target.owner):
                self._main_futures.clear()
                for ty in loaded.local_types:
                    if ty.kind == kinds.COROUTINE and ty.owner.parent is loaded.target.item:
                        self._main_futures.add(ty.owner)
            result = self._program.live[key]
            for referenced in result.list_referenced_keys():
                self._referrers.setdefault(referenced, set()).add(key)
            fragment = result.decode_fragment()
            for text in [fragment.text, *fragment.shared_data.values()]:
                self._address_taken.update(_ADDRESS_USE.findall(text))
        self._pending = []

    def check_patch(self, patched: list[CodegenResult]) -> PatchConditions:
        """Record the patch that replaced the results `patched` and added the program's `newly_live` ones."""
        live = self._program.live
        self._pending = [result for result in self._program.newly_live if live.get(result.key) is result]
        self.run()
        conditions = PatchConditions()
        if self.failed:
            conditions.require_restart("the layouts of its types could not be compared")
            return conditions
        previous = {key: self._loaded[key] for key in sorted(self._updates) if key in self._loaded}
        edited = {key for key, old in previous.items() if old.code_hash != self._updates[key].code_hash}
        for ty in sorted(self._types.changed, key=get_stable_hash):
            if ty.kind == kinds.ADT or ty.kind == kinds.DYN:
                conditions.require_restart(f"the layout of `{format_type_name(ty)}` changed")
        for ty in [*self._types.changed, *self._find_renumbered_closures(edited)]:
            self._check_closure(conditions, ty)
        for key, old in previous.items():
            if old.signature != self._updates[key].signature:
                self._check_signature(conditions, key)
        changed_data = {key for key in edited if previous[key].target.kind >= STATIC_DATA}
        for result in patched:
            loaded = self._loaded.get(result.key)
            if loaded is not None:
                is_edited = result.key in edited or loaded.target.kind == STATIC_DATA
                if is_edited or not changed_data.isdisjoint(result.list_referenced_keys()):
                    self._check_edit(conditions, result)
        self._commit_updates()
        return conditions

    def _find_renumbered_closures(self, edited: set[str]) -> list[Ty]:
        """Return the types of the `edited` closures that may now stand for a neighbour, since only an index names them."""
        removed = [key for key in self._closure_keys if key not in self._program.live]
        self._closure_keys.difference_update(removed)
        added = [new for key, new in self._updates.items() if new.is_closure and key not in self._closure_keys]
        parents = {loaded.target.owner.parent for loaded in [*added, *[self._loaded[key] for key in removed]]}
        types: list[Ty] = []
        for key in sorted(edited):
            loaded = self._loaded[key]
            if loaded.is_closure and loaded.target.owner.parent in parents:
                ty = loaded.local_types[1]  # the closure, a reference to it, or a pinned reference
                while ty.item is not loaded.target.owner:
                    ty = ty.args[-1]
                types.append(ty)
        return types

    def _check_closure(self, conditions: PatchConditions, ty: Ty) -> None:
        if conditions.restart_reason:
            return
        noun = "a closure" if ty.kind == kinds.CLOSURE else "a future"
        reason = f"the state of {noun} in `{format_def_path(ty.owner.path)}` changed, and a value of it may exist"
        containers = self._types.find_containers(ty)
        holders: list[str] = []
        for key, loaded in self._loaded.items():
            is_argument = not containers.isdisjoint(loaded.target.args)
            if is_argument or not containers.isdisjoint(loaded.local_types):
                holders.append(key)
                if loaded.target.kind >= STATIC_DATA or (is_argument and loaded.symbol in self._address_taken):
                    conditions.require_restart(reason)
                elif loaded.is_closure and loaded.target.owner is ty.item and loaded.symbol in self._address_taken:
                    conditions.require_restart(reason)
        self._require_inactive(conditions, holders, reason)

    def _check_signature(self, conditions: PatchConditions, key: str) -> None:
        loaded = self._loaded[key]
        name = format_instance(loaded.target)
        if loaded.target.kind == STATIC_DATA:
            conditions.require_restart(f"the type of the static `{name}` changed")
            return
        reason = f"the signature of `{name}` changed, and old code may still call it"
        callers = sorted(self._referrers.get(key, set()))
        if self._is_called_indirectly(loaded) or not all([self._loaded[caller].is_user_function for caller in callers]):
            conditions.require_restart(reason)
        self._require_inactive(conditions, callers, reason)

    def _is_called_indirectly(self, loaded: _LoadedInstance) -> bool:
        return loaded.symbol in self._address_taken or (loaded.target in self._program.roots.instances.values())

    def _require_inactive(self, conditions: PatchConditions, keys: list[str], reason: str) -> None:
        """Require that the old code of `keys` never runs again. That which the program dropped is not redirected."""
        pending = list(keys)
        seen = set(keys)
        while pending:
            key = pending.pop()
            loaded = self._loaded[key]
            conditions.inactive[loaded.symbol] = reason
            if key not in self._program.live:
                if self._is_called_indirectly(loaded):
                    conditions.require_restart(reason)
                callers = self._referrers.get(key, set()) - seen
                seen.update(callers)
                pending.extend(callers)

    def _check_edit(self, conditions: PatchConditions, result: CodegenResult) -> None:
        loaded = self._loaded[result.key]
        item = loaded.target.item
        static = _find_enclosing_static(item)
        if static is not None:
            conditions.require_restart(f"the initializer of the static `{format_def_path(static.path)}` changed")
        if item is None or not loaded.is_user_function:
            return
        conditions.edited_count += 1
        name = format_instance(loaded.target)
        if result.flags & IS_LLVM_IR:
            conditions.require_restart(f"`{name}` is optimized, so running code may contain copies of it")
        elif _is_main(item) or item in self._main_futures:
            conditions.require_restart("`main` changed, and it is never called again")
        elif not loaded.can_return:
            conditions.inactive[loaded.symbol] = f"`{name}` changed, and it never returns"
        elif loaded.has_loops or not self._is_called_in_loop(result.key):
            conditions.returning[loaded.symbol] = f"`{name}` changed, and it has not returned"

    def _is_called_in_loop(self, key: str) -> bool:
        callers = [self._loaded[caller] for caller in self._referrers.get(key, set())]
        return len(callers) > 0 and all([caller.has_loops for caller in callers])


def _analyze_instance(target: Instance, result: CodegenResult) -> _LoadedInstance:
    loaded = _LoadedInstance(target, result)
    if target.kind == STATIC_DATA:
        loaded.local_types = [monomorphize(get_type_of(target.owner), NO_ARGS)]
        loaded.signature = get_stable_hash(loaded.local_types[0])
    elif loaded.is_user_function and (loaded.is_closure or target.owner.kind == FN):
        body, args = get_instance_body(target)
        loaded.local_types = [monomorphize(local.ty, args) for local in body.locals]
        loaded.has_loops = analyze_body(body, False).has_loops
        loaded.can_return = any([block.terminator == RETURN for block in body.blocks])
        if not loaded.is_closure:  # the signature of a closure is part of its type
            hashes = [get_stable_hash(ty) for ty in loaded.local_types[: body.param_count + 1]]
            loaded.signature = f"{hashes}{get_instance_fn_flags(target)}{requires_caller_location(target)}"
    return loaded


def _find_enclosing_static(item: Def | None) -> Def | None:
    """Return the static or the key of a `thread_local!` whose initializer contains `item`."""
    while item is not None:
        if item.kind == STATIC:
            return item
        if item.kind == CONST:
            type_item = get_type_of(item).item
            if type_item is not None and type_item.name == "LocalKey" and type_item.crate.origin == SYSROOT:
                return item
        item = item.parent
    return None


def _is_main(item: Def) -> bool:
    parent = item.parent
    return item.name == "main" and parent is not None and parent.parent is None
