"""Plans the LLVM modules of a program: all of them for a full link, or one for a patch.

LLVM may inline an optimized function into any other, or rely on what it does. A patch that changes one therefore also
replaces its transitive optimized callers. Assembly only ever calls it through its symbol.
"""

from __future__ import annotations

import re
import zlib
from typing import Final, final

from rbuild.compiler.codegen.code import FRAGMENT_INLINABLE_IR, FRAGMENT_IR, AssemblyFragment
from rbuild.compiler.codegen.llvm.inlining import InliningPlan
from rbuild.compiler.codegen.llvm.ir_function import IrFunction
from rbuild.compiler.codegen.llvm.modules import IrModule, ProgramSettings
from rbuild.compiler.codegen.llvm.syntax import escape_name
from rbuild.compiler.driver.instance_codegen import IS_LLVM_IR
from rbuild.compiler.driver.results import CodegenResult, find_result_by_symbol
from rbuild.compiler.model.crate import CrateSpec

_MANGLED_SYMBOL: Final = re.compile(r"_ZN[\w$]+E")
_MAX_REINLINED_COST: Final = 50  # a patch calls a larger function that the executable exports
_MODULE_SIZE: Final = 300  # exported functions


def _is_optimized(fragment: AssemblyFragment) -> bool:
    return fragment.kind == FRAGMENT_IR or fragment.kind == FRAGMENT_INLINABLE_IR


@final
class ModulePlan:
    """Separates the optimized LLVM IR in `results` and `fragments` from the rest, which it treats as assembly."""

    def __init__(
        self, results: dict[str, CodegenResult], fragments: list[AssemblyFragment], top_crate: CrateSpec
    ) -> None:
        features = sorted([value for name, value in top_crate.cfg if name == "target_feature" and value is not None])
        self.overflow_checks: Final = top_crate.overflow_checks
        self.settings: Final = ProgramSettings(top_crate.overflow_checks, features)
        self.assembly_results: Final = {key: result for key, result in results.items() if not result.flags & IS_LLVM_IR}
        self.assembly_fragments: Final = [fragment for fragment in fragments if not _is_optimized(fragment)]
        self.exported_names: Final[set[str]] = set()
        self._functions: Final[dict[str, IrFunction]] = {}
        self._results: Final[dict[str, CodegenResult]] = {}  # by name; an overflow variant has none
        for result in results.values():
            if result.flags & IS_LLVM_IR:
                self._results[self._add_function(result.decode_fragment())] = result
        for fragment in fragments:
            if _is_optimized(fragment):
                self._add_function(fragment)
        self._inlining: Final = InliningPlan(self._functions)
        if len(self._functions) > 0:
            self._find_exported_names()

    def _add_function(self, fragment: AssemblyFragment) -> str:
        function = IrFunction(fragment)
        self._functions[function.name] = function
        return function.name

    def _find_exported_names(self) -> None:
        names = self.exported_names
        for result in self.assembly_results.values():
            names.update(result.list_referenced_symbols())
        for fragment in self.assembly_fragments:
            for text in [fragment.text, *fragment.shared_data.values()]:
                names.update(_MANGLED_SYMBOL.findall(text))
        for function in self._functions.values():
            names.update(function.addressed_names)
            names.update(self._inlining.list_called_names(function))
            if not function.is_inlinable:
                names.add(function.name)
        names.intersection_update(self._functions)

    def partition_modules(self, isolated_keys: set[str]) -> list[tuple[str, IrModule]]:
        """Return the modules, each with the identity of a crate. A crate's units are partitioned by hashes of their
        names, so that an edit changes few modules. Each of `isolated_keys` gets a module that the linker can drop.
        """
        # The key is the crate, and whether the functions need the full pipeline.
        names_by_crate: dict[tuple[str, bool], list[str]] = {}
        for name in sorted(self.exported_names):
            result = self._results.get(name)
            needs_full_pipeline = self._inlining.get_function_plan(self._functions[name]).needs_full_pipeline
            crate = "" if result is None else result.segment.owner_crate
            names_by_crate.setdefault((crate, needs_full_pipeline), []).append(name)
        modules: list[tuple[str, IrModule]] = []
        for (crate, _), names in names_by_crate.items():
            module_count = 1 << (len(names) // _MODULE_SIZE).bit_length()
            groups: dict[str, list[IrFunction]] = {}
            for name in names:
                result = self._results.get(name)
                if result is not None and result.key in isolated_keys:
                    group = name
                else:
                    group = str(zlib.crc32((name if result is None else result.unit).encode()) % module_count)
                groups.setdefault(group, []).append(self._functions[name])
            modules.extend([(crate, IrModule(functions, self._inlining)) for functions in groups.values()])
        return modules

    def render_module(self, module: IrModule) -> str:
        return module.render(self.exported_names, self.settings)

    def render_single_module(self) -> str:
        functions = [self._functions[name] for name in sorted(self.exported_names)]
        return self.render_module(IrModule(functions, self._inlining))


@final
class PatchPlanner:
    """Tracks the optimized functions of an executable that was linked from `plan`."""

    def __init__(self, plan: ModulePlan) -> None:
        self._settings: Final = plan.settings
        self._exported_names: Final = set(plan.exported_names)
        self._callers: Final[dict[str, set[str]]] = {}  # the optimized ones, of any version
        self._optimized_keys: Final[set[str]] = set()

    def record_result(self, result: CodegenResult) -> None:
        if result.flags & IS_LLVM_IR:
            self._optimized_keys.add(result.key)
            for key in result.list_referenced_keys():
                self._callers.setdefault(key, set()).add(result.key)
        else:
            self._exported_names.add(result.symbol)  # so an optimized function that replaces it is exported too

    def find_outdated_keys(self, changed: list[CodegenResult]) -> set[str]:
        """Return the keys of the optimized functions among `changed`, and of their transitive optimized callers."""
        outdated_keys: set[str] = set()
        pending = [result.key for result in changed if result.key in self._optimized_keys]
        while pending:
            key = pending.pop()
            if key not in outdated_keys:
                outdated_keys.add(key)
                pending.extend(self._callers.get(key, ()))
        return outdated_keys

    def plan_module(
        self, live: dict[str, CodegenResult], assembly_results: list[CodegenResult], outdated_keys: set[str]
    ) -> IrModule | None:
        """Return the module that replaces `outdated_keys` and defines what the patch needs and the executable lacks.
        `assembly_results` are the rest of the patch.
        """
        if len(self._optimized_keys) == 0:
            return None
        exported_names = self._exported_names
        outdated_names = sorted([live[key].symbol for key in outdated_keys if key in live])
        required_names = [name for result in assembly_results for name in result.list_referenced_symbols()]
        required_names = [name for name in required_names if name not in exported_names]
        functions = self._collect_functions(live, [*outdated_names, *required_names])
        inlining = InliningPlan(functions)
        definitions: list[IrFunction] = []
        for name in outdated_names:
            function = functions.get(escape_name(name))
            if function is not None and (name in exported_names or not function.is_inlinable):
                exported_names.add(function.name)
                definitions.append(function)
        pending = list(definitions)
        visited_names: set[str] = set()
        while True:
            for name in required_names:
                function = functions.get(escape_name(name))
                if function is not None and function.name not in exported_names:
                    exported_names.add(function.name)
                    definitions.append(function)
                    pending.append(function)
            if len(pending) == 0:
                return IrModule(definitions, inlining) if definitions else None
            caller = pending.pop()
            required_names = []
            if caller.name not in visited_names:
                visited_names.add(caller.name)
                required_names = [*caller.addressed_names, *inlining.list_called_names(caller)]
                pending.extend(inlining.list_inlined_callees(caller))

    def _collect_functions(self, live: dict[str, CodegenResult], root_names: list[str]) -> dict[str, IrFunction]:
        """Return the optimized functions among `root_names`, and those that they may inline or that the executable
        lacks, transitively.
        """
        functions: dict[str, IrFunction] = {}
        visited_names: set[str] = set()
        roots = set(root_names)
        pending = list(root_names)
        while pending:
            name = pending.pop()
            result = None if name in visited_names else find_result_by_symbol(live, name)
            visited_names.add(name)
            if result is None or not result.flags & IS_LLVM_IR:
                continue
            function = IrFunction(result.decode_fragment())
            is_small = function.is_inlinable and function.summary.cost <= _MAX_REINLINED_COST
            if name in roots or name not in self._exported_names or is_small:
                functions[function.name] = function
                pending.extend(function.callees)
                pending.extend([other for other in function.addressed_names if other not in self._exported_names])
        return functions

    def render_module(self, module: IrModule) -> str:
        return module.render(self._exported_names, self._settings)
