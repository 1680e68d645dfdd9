"""The roots of a program: `main`, exported symbols, and the runtime."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.generate import generate_entry_point, generate_runtime
from rbuild.compiler.driver.linked_crates import select_linked_crates
from rbuild.compiler.driver.traced_task import TracedTask
from rbuild.compiler.model.crate import SYSROOT, Crate
from rbuild.compiler.model.defs import GLOBAL_ASM, STATIC, Def, get_root_def
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.dispatch import resolve_call
from rbuild.compiler.mono.instance import FUNCTION, STATIC_DATA, Instance, get_c_copy, intern_instance
from rbuild.compiler.mono.symbols import get_code_cache_key, get_symbol_name, is_exported
from rbuild.compiler.query.stages import REACHABILITY, switch_stage
from rbuild.compiler.resolve.api import (
    find_main_function,
    get_attribute,
    get_exported_items,
    get_item_span,
    get_lang_item,
)
from rbuild.compiler.types.lower.items import get_fn_sig, get_generics
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.kinds import ERASED, FN_DEF, NO_ARGS, mk_ty


@final
class ProgramRoots:
    def __init__(self) -> None:
        self.instances: Final[dict[str, Instance]] = {}  # by cache key
        self.symbols: Final[set[str]] = set()  # defined by the program
        self.fragments: Final[list[AssemblyFragment]] = []  # code without an instance: the runtime and the C `main`
        self.exports: Final[list[str]] = []
        self.used: Final[list[str]] = []  # the symbols of `#[used]` statics
        self.optional: Final[set[str]] = set()  # the keys of those that an executable needs only if it references them
        self.default_instances: Final[dict[str, Instance]] = {}  # sysroot fallbacks for undefined symbols
        self.diagnostics: list[Diagnostic] = []

    def is_same_as(self, other: ProgramRoots) -> bool:
        is_same_code = [fragment.text for fragment in self.fragments] == [fragment.text for fragment in other.fragments]
        is_same_linkage = self.symbols == other.symbols and self.optional == other.optional and self.used == other.used
        return self.instances == other.instances and is_same_linkage and is_same_code


def collect_roots(crate: Crate, has_main: bool, emits_c: bool = False) -> ProgramRoots:
    task = _CollectRootsTask(crate, has_main, emits_c)
    task.run()
    task.roots.diagnostics = task.diagnostics if task.failed else []
    return task.roots


@final
class _CollectRootsTask(TracedTask):
    def __init__(self, crate: Crate, has_main: bool, emits_c: bool) -> None:
        super().__init__()
        self.crate: Final = crate
        self.has_main: Final = has_main
        self.emits_c: Final = emits_c
        self.roots: Final = ProgramRoots()

    def describe_subject(self) -> str:
        return f"the entry points of `{self.crate.name}`"

    def get_span(self) -> int:
        return NO_SPAN

    def execute(self) -> None:
        switch_stage(REACHABILITY)
        roots = self.roots
        spec = self.crate.spec
        for crate in select_linked_crates(self.crate, lambda crate: len(get_exported_items(crate)) > 0):
            for item in get_exported_items(crate):
                if not get_generics(item).requires_monomorphization:
                    self._add_exported_item(item, crate.origin == SYSROOT)
        roots.fragments.append(generate_runtime(spec.panic_aborts, spec.overflow_checks, self.emits_c))
        has_entry_point = self.has_main and get_attribute(get_root_def(self.crate), "no_main") is None
        main = find_main_function(self.crate) if has_entry_point else None
        if main is not None:
            return_type = monomorphize(get_fn_sig(main).args[-1], NO_ARGS)
            entry = mk_ty(FN_DEF, get_lang_item("std::rt::entry"), (mk_ty(FN_DEF, main, NO_ARGS), return_type))
            roots.fragments.append(generate_entry_point(resolve_call(entry), self.emits_c))
        for fragment in roots.fragments:
            for referenced in fragment.referenced_instances:
                roots.instances[get_code_cache_key(referenced)] = referenced

    def _add_exported_item(self, item: Def, is_default: bool) -> None:
        args = (ERASED,) * get_generics(item).count
        target = intern_instance(STATIC_DATA if item.kind == STATIC else FUNCTION, item, args)
        if self.emits_c:
            target = get_c_copy(target)
        symbol = get_symbol_name(target)
        if is_default and get_attribute(item, "used") is None:
            self.roots.default_instances[symbol] = target
        elif symbol in self.roots.symbols:
            report_error("", f"symbol `{symbol}` is already defined", get_item_span(item))
        else:
            self.roots.instances[get_code_cache_key(target)] = target
            self.roots.symbols.add(symbol)
            self.roots.default_instances.pop(symbol, None)
            is_public = is_exported(target) and not symbol.startswith("__rbuild_")
            if is_public:
                self.roots.exports.append(symbol)
            if get_attribute(item, "used") is not None:
                self.roots.used.append(symbol)
            elif is_public or item.kind == GLOBAL_ASM:
                self.roots.optional.add(get_code_cache_key(target))


def is_main_missing(crate: Crate) -> bool:
    """Return whether `crate` has neither a `main` function nor `#![no_main]`."""
    return find_main_function(crate) is None and get_attribute(get_root_def(crate), "no_main") is None
