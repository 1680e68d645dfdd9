"""The debug info entry of a function: its name, and the locations and scopes of its variables."""

from __future__ import annotations

from rbuild.compiler.codegen.code import END_LABEL, START_LABEL, AssemblyFragment
from rbuild.compiler.codegen.debuginfo.writer import DebugEntryWriter
from rbuild.compiler.codegen.dwarf import (
    ABBREV_LEXICAL_BLOCK,
    ABBREV_LOCAL_VARIABLE,
    ABBREV_NAMESPACE,
    ABBREV_PARAMETER,
    ABBREV_SUBPROGRAM,
    END_OF_CHILDREN,
)
from rbuild.compiler.codegen.lower.context import DebugVariable
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.lir.ir import StackSlot
from rbuild.compiler.mir.ir import LocalDecl
from rbuild.compiler.model.spans import get_call_site, get_first_token_index
from rbuild.compiler.mono.symbols import format_instance


class EmittedFunction:
    """The facts about a function's machine code that its debug info needs. A row is an entry of its line table."""

    def get_body_row_count(self) -> int:
        """Return the number of rows before the out-of-line paths of checks."""
        raise NotImplementedError

    def get_row_span(self, row: int) -> int:
        raise NotImplementedError

    def get_row_label(self, row: int) -> str:
        """Return a label at the start of `row`."""
        raise NotImplementedError

    def get_first_row(self, slot: StackSlot) -> int:
        """Return the row that follows the first use of `slot`, or -1 if it is unused."""
        raise NotImplementedError

    def get_frame_offset(self, slot: StackSlot) -> int:
        """Return the offset of `slot` from the canonical frame address, which is negative."""
        raise NotImplementedError


def describe_function(fragment: AssemblyFragment, lowered: LoweredFunction, emitted: EmittedFunction) -> str:
    writer = DebugEntryWriter(fragment)
    row_count = emitted.get_body_row_count()
    *parents, name = _split_path(format_instance(lowered.instance))
    for parent in parents:
        writer.write_named_entry(ABBREV_NAMESPACE, parent)
    writer.write_named_entry(ABBREV_SUBPROGRAM, name)
    writer.write_directives(f".quad {START_LABEL}\n.long {END_LABEL}-{START_LABEL}\n")
    writer.write_type_reference(lowered.return_type)
    writer.write_bytes(b"\x01\x9c")  # the frame base is DW_OP_call_frame_cfa
    body = lowered.body
    scoped: list[tuple[int, int, int]] = []
    for index, variable in enumerate(lowered.debug_variables):
        first_row = emitted.get_first_row(variable.slot)
        if first_row < 0:
            continue
        if variable.local <= body.param_count:
            _write_variable_entry(writer, ABBREV_PARAMETER, body.locals[variable.local].name, variable, emitted)
        else:
            while variable.is_indirect and first_row < row_count:  # an alias is initialized before its scope begins
                if _is_in_scope(emitted, first_row, body.locals[variable.local]):
                    break
                first_row += 1
            scoped.append((first_row, variable.local, index))
    open_scope_ends: list[int] = []
    open_scope_start = -1
    for first_row, local, index in sorted(scoped):
        local_decl = body.locals[local]
        end = row_count
        while end > first_row and not _is_in_scope(emitted, end - 1, local_decl):
            end -= 1
        if end <= first_row:
            continue
        while len(open_scope_ends) > 0 and open_scope_ends[-1] <= first_row:
            open_scope_ends.pop()
            writer.write_uleb128(END_OF_CHILDREN)
        if len(open_scope_ends) > 0:
            end = min(end, open_scope_ends[-1])
        if first_row != open_scope_start or end != open_scope_ends[-1]:
            start = emitted.get_row_label(first_row)
            writer.write_uleb128(ABBREV_LEXICAL_BLOCK)
            writer.write_directives(f".quad {start}\n.long {emitted.get_row_label(end)}-{start}\n")
            open_scope_ends.append(end)
            open_scope_start = first_row
        _write_variable_entry(writer, ABBREV_LOCAL_VARIABLE, local_decl.name, lowered.debug_variables[index], emitted)
    writer.write_bytes(bytes(len(open_scope_ends) + len(parents) + 1))
    return writer.render()


def _is_in_scope(emitted: EmittedFunction, row: int, local: LocalDecl) -> bool:
    """Return whether `row` of the line table is within the source scope of `local`, or that scope is unknown."""
    distance = get_first_token_index(get_call_site(emitted.get_row_span(row))) - get_first_token_index(
        get_call_site(local.span)
    )
    return local.scope_length <= 0 or 0 <= distance <= local.scope_length


def _write_variable_entry(
    writer: DebugEntryWriter, kind: int, name: str, variable: DebugVariable, emitted: EmittedFunction
) -> None:
    offset = emitted.get_frame_offset(variable.slot)
    location = [0x91]  # DW_OP_fbreg, then the offset as SLEB128
    while offset < -64:
        location.append(offset & 127 | 128)
        offset >>= 7
    location.append(offset & 127)
    if variable.is_indirect:
        location.append(6)  # DW_OP_deref
    writer.write_named_entry(kind, name)
    writer.write_type_reference(variable.layout.ty, True)
    writer.write_uleb128(len(location))
    writer.write_bytes(bytes(location))


def _split_path(path: str) -> list[str]:
    """Split `path` at each `::` outside angle brackets."""
    segments: list[str] = []
    depth = 0
    for piece in path.split("::"):
        if depth > 0:
            segments[-1] += "::" + piece
        else:
            segments.append(piece)
        depth += piece.count("<") - piece.count(">") + piece.count("->")
    return segments
