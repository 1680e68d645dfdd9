"""The partition of a program's LLVM IR fragments into modules, and the text of each module.

A function is *exported*, as a global symbol of one module, unless the inlining plan inlines every use of it. Each module
also has a local copy of every function that is inlined into it. The first line of a module is a comment that tells
`link.llvm` the pipeline and the processor features.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.code import FRAGMENT_UNOPTIMIZED_IR, AssemblyFragment
from rbuild.compiler.codegen.llvm.attributes import format_target_features
from rbuild.compiler.codegen.llvm.inlining import InliningPlan
from rbuild.compiler.codegen.llvm.ir_function import SYMBOL_USE, IrFunction
from rbuild.compiler.codegen.llvm.summary import FREQUENCY_COLD
from rbuild.compiler.codegen.llvm.syntax import (
    CALL_SITE_MARKER,
    LINE_MARKER,
    LOCATION_MARKER,
    OVERFLOW_SETTING_MARKER,
    SUBPROGRAM_MARKER,
    TARGET_FEATURES_PREFIX,
    define_location,
    escape_bytes,
)
from rbuild.compiler.model.architecture import AARCH64, X86_64, get_architecture
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.fingerprint import fingerprint_text

_DATA_LAYOUTS: Final = {
    X86_64: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    AARCH64: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32",
}
_MEMCMP_DECLARATION: Final = 'declare i32 @"memcmp"(ptr, ptr, i64)\n'


@final
class ProgramSettings:
    """The settings of the top crate that apply to all of a program's modules."""

    def __init__(self, overflow_checks: bool, target_features: list[str]) -> None:
        self.overflow_checks: Final = overflow_checks
        self.target_features: Final = format_target_features(target_features)


@final
class IrModule:
    """The functions `definitions`, and those that `plan` inlines into them."""

    def __init__(self, definitions: list[IrFunction], plan: InliningPlan) -> None:
        self.definitions: Final = definitions
        self.functions: Final = {function.name: function for function in definitions}
        self._plan: Final = plan
        self._uses_full_pipeline: Final = any(
            [plan.get_function_plan(function).needs_full_pipeline for function in definitions]
        )
        pending = list(definitions)
        while pending:
            for callee in plan.list_inlined_callees(pending.pop()):
                if callee.name not in self.functions:
                    self.functions[callee.name] = callee
                    pending.append(callee)

    def list_imported_names(self) -> list[str]:
        """Return the names that must be defined globally, in this module or elsewhere."""
        names: list[str] = []
        for function in self.functions.values():
            names.extend(function.addressed_names)
            names.extend([name for name in function.callees if name not in self.functions])
        return names

    def render(self, exported_names: set[str], settings: ProgramSettings) -> str:
        """Return the module's text, with spans resolved to current positions."""
        defined_names = {function.name for function in self.definitions}
        # A patch finds functions by name, so a local copy, whose convention LLVM may change, gets a name of its own.
        local_names = {
            name: f"{name[:-17]}{fingerprint_text('local ' + name)[:16]}E"
            for name in self.functions
            if name not in exported_names
        }
        shared_data: dict[str, str] = {}
        metadata = _DebugMetadata()
        definitions: list[str] = []
        for name in sorted(self.functions):
            function = self.functions[name]
            linkage = "internal" if name in local_names else "" if name in defined_names else "available_externally"
            shared_data.update(function.fragment.shared_data)
            text = _resolve_spans(function.fragment, self._resolve_call_sites(function), shared_data, metadata)
            definitions.append(f"define {linkage} dso_local {text}")

        def rename_symbol(match: re.Match[str]) -> str:
            return f'@"{local_names.get(match[1], match[1])}"{match[2]}'

        code = SYMBOL_USE.sub(rename_symbol, "".join(definitions))
        code = code.replace(OVERFLOW_SETTING_MARKER, "1" if settings.overflow_checks else "0")
        if settings.target_features:
            code = code.replace(TARGET_FEATURES_PREFIX, f"{TARGET_FEATURES_PREFIX}{settings.target_features},")
        pipeline = "full" if self._uses_full_pipeline else "light"
        output = [f"; {pipeline} {settings.target_features}\n", _format_target(), code]
        # A declaration has no type, since each call states its own.
        for name in sorted({*self.list_imported_names(), *shared_data}.difference(self.functions)):
            declaration = shared_data.get(name, "external dso_local global [0 x i8]")
            output.append(_MEMCMP_DECLARATION if name == "memcmp" else f'@"{name}" = {declaration}\n')
        return "".join(output) + metadata.render()

    def _resolve_call_sites(self, function: IrFunction) -> str:
        """Return the definition of `function` with the attributes that the plan gives each call."""
        pieces = function.definition.split(CALL_SITE_MARKER)
        is_inlined = self._plan.get_function_plan(function).is_inlined
        for index, call in enumerate(function.summary.calls):
            if call.frequency <= FREQUENCY_COLD:
                pieces[index] += " noinline"
            elif self._plan.is_cold_function(call.callee):
                pieces[index] += " noinline cold"
            elif not self._uses_full_pipeline:
                pieces[index] += " alwaysinline" if is_inlined[index] else " noinline"
            if not self._plan.may_unwind(call):
                pieces[index] += " nounwind"
        return "".join(pieces)


def render_unoptimized_module(fragments: list[AssemblyFragment], overflow_checks: bool) -> str:
    """Return the text of a module that exports the unoptimized IR among `fragments`, or "" if there is none."""
    functions = [IrFunction(fragment) for fragment in fragments if fragment.kind == FRAGMENT_UNOPTIMIZED_IR]
    module = IrModule(functions, InliningPlan({}))
    return module.render(set(module.functions), ProgramSettings(overflow_checks, [])) if functions else ""


@final
class _DebugMetadata:
    """Line tables. Node 0 is the compilation unit, and the subprograms follow it."""

    def __init__(self) -> None:
        self._subprograms: Final[list[str]] = []
        self._first_file = ""

    def add_subprogram(self, name: str, path: str, line: int) -> str:
        node = f"!{len(self._subprograms) + 3}"
        file = _format_file(path)
        self._first_file = self._first_file or file
        self._subprograms.append(
            f'{node} = distinct !DISubprogram(name: "{escape_bytes(name.encode())}", file: {file}, line: {line}, '
            f"scopeLine: {line}, type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition | "
            "DISPFlagOptimized, unit: !0)\n"
        )
        return node

    def render(self) -> str:
        if len(self._subprograms) == 0:
            return ""
        return (
            "!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!1, !2}\n"
            f'!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: {self._first_file}, producer: "rbuild", '
            "isOptimized: true, emissionKind: FullDebug, nameTableKind: None)\n"
            '!1 = !{i32 2, !"Dwarf Version", i32 4}\n!2 = !{i32 2, !"Debug Info Version", i32 3}\n'
        ) + "".join(self._subprograms)


def _format_target() -> str:
    architecture = get_architecture()
    return f'target datalayout = "{_DATA_LAYOUTS[architecture]}"\ntarget triple = "{architecture}-unknown-linux-gnu"\n'


def _format_file(path: str) -> str:
    return f'!DIFile(filename: "{escape_bytes(path.encode())}", directory: ".")'


def _resolve_spans(
    fragment: AssemblyFragment, definition: str, shared_data: dict[str, str], metadata: _DebugMetadata
) -> str:
    if len(fragment.spans) == 0:
        return definition
    positions = [get_source_position(span) for span in fragment.spans]
    count = fragment.location_count
    locations = [define_location(path, line, column, shared_data) for path, line, column in positions[:count]]
    text = _replace_markers(definition, LOCATION_MARKER, locations)
    if len(positions) == count:
        return text
    function_path, function_line, _ = positions[count]
    subprogram = metadata.add_subprogram(fragment.debug_info, function_path, function_line)
    attachments: list[str] = []
    for path, line, _ in positions[count:]:
        scope = subprogram
        if path != function_path:
            scope = f"!DILexicalBlockFile(scope: {subprogram}, file: {_format_file(path)}, discriminator: 0)"
        attachments.append(f", !dbg !DILocation(line: {line}, scope: {scope})")
    return _replace_markers(text, LINE_MARKER, attachments).replace(SUBPROGRAM_MARKER, f" !dbg {subprogram}")


def _replace_markers(text: str, marker: str, replacements: list[str]) -> str:
    pieces = text.split(marker)
    for index in range(1, len(pieces), 2):
        pieces[index] = replacements[int(pieces[index])]
    return "".join(pieces)
