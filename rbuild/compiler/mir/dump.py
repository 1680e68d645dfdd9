"""Formatting of MIR as text, for `--emit mir` and for tests."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir import ir
from rbuild.compiler.mir.ir import BasicBlock, Body, Const, Operand, Place, Statement
from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import BOOL, FN_DEF, Ty

OPERATORS: Final = "+ - * / % & | ^ << >> == != < <= > >= - !".split()
_STATEMENT_NAMES: Final = "use binary unary cast aggregate repeat call bounds_check asm borrow len discriminant drop dead mention ascribe".split()
_TERMINATOR_NAMES: Final = "unreachable goto if switch switch_variant return resume asm_goto false_edge yield".split()
_CAST_NAMES: Final = "numeric pointer unsize reify transmute".split()
_BORROW_PREFIXES: Final = ["&", "&mut ", "&raw const ", "&raw mut ", "&two_phase ", "&unique ", "&fake ", "&view "]
_CHECK_SUFFIXES: Final = ["", " checked", " inherited"]


def dump_mir(body: Body) -> str:
    printer = _MirPrinter(body.item)
    printer.write_body(body, _format_def_path(body.item))
    return "\n".join(printer.lines) + "\n"


def _format_def_path(item: Def) -> str:
    segment = item.name or "{" + item.disambiguator[:6] + "}"
    return segment if item.parent is None else _format_def_path(item.parent) + "::" + segment


@final
class _MirPrinter:
    def __init__(self, owner: Def) -> None:
        self.owner: Final = owner
        self.lines: Final[list[str]] = []

    def format_type(self, ty: Ty) -> str:
        return format_type(ty, self.owner)

    def write_body(self, body: Body, title: str) -> None:
        lines = self.lines
        lines.append(f"fn {title}({', '.join([f'_{index + 1}' for index in range(body.param_count)])}) {{")
        for index, local in enumerate(body.locals):
            lines.append(
                f"    let _{index}: {self.format_type(local.ty)}" + (f"  // {local.name}" if local.name else "")
            )
        for ty in body.saved_types:
            lines.append(f"    saves {self.format_type(ty)}")
        for index, block in enumerate(body.blocks):
            lines.append(f"  bb{index}{' (cleanup)' if block.is_cleanup else ''}:")
            for statement in block.statements:
                unwind = f" unwind {statement.unwind}" if statement.unwind >= 0 else ""
                dest = "" if statement.dest is None else self.format_place(statement.dest) + " = "
                lines.append(
                    f"    {dest}{self.format_statement(statement)}{_CHECK_SUFFIXES[statement.overflow_check]}{unwind}"
                )
            lines.append("    " + self.format_terminator(block))
        lines.append("}")
        for index, promoted in enumerate(body.promoted):
            self.write_body(promoted, f"{title}::promoted[{index}]")
        if body.drop_body is not None:
            self.write_body(body.drop_body, f"{title}::drop")

    def format_statement(self, statement: Statement) -> str:
        kind = statement.kind
        parts = [self.format_operand(operand) for operand in statement.operands]
        if kind == ir.USE:
            return parts[0]
        if kind == ir.BINARY:
            return f"{parts[0]} {OPERATORS[statement.op]} {parts[1]}"
        if kind == ir.UNARY:
            return OPERATORS[statement.op] + parts[0]
        if kind == ir.CAST:
            return f"{parts[0]} as {_CAST_NAMES[statement.op]}"
        if kind == ir.BORROW:
            return _BORROW_PREFIXES[statement.op] + parts[0]
        if kind == ir.CALL:
            return f"{parts[0]}({', '.join(parts[1:])})"
        variant = f"#{statement.op}" if statement.op else ""
        return f"{_STATEMENT_NAMES[kind]}{variant}({', '.join(parts)})"

    def format_terminator(self, block: BasicBlock) -> str:
        words = [_TERMINATOR_NAMES[block.terminator]]
        if block.operand is not None:
            words.append(self.format_operand(block.operand))
        if block.values:
            words.append(str(block.values))
        return " ".join(words + [f"bb{target}" for target in block.targets])

    def format_operand(self, operand: Operand) -> str:
        if isinstance(operand, Place):
            return ("move " if operand.is_move else "") + self.format_place(operand)
        assert isinstance(operand, Const)
        return self.format_const(operand)

    def format_place(self, place: Place) -> str:
        text = f"_{place.local}"
        for elem in place.projection:
            if elem.kind == ir.DEREF:
                text = f"(*{text})"
            elif elem.kind == ir.FIELD:
                text += f"#{elem.extra}.{elem.index}" if elem.extra else f".{elem.index}"
            elif elem.kind == ir.INDEX:
                text += f"[_{elem.index}]"
            elif elem.kind == ir.ELEMENT:
                text += f"[{elem.index}]"
            else:
                text += f"[{elem.index}..-{elem.extra}]"
        return text

    def format_const(self, const: Const) -> str:
        kind, item = const.kind, const.item
        if kind == ir.C_SCALAR:
            return (
                str(const.value != 0).lower()
                if const.ty.kind == BOOL
                else f"{const.value}_{self.format_type(const.ty)}"
            )
        if kind == ir.C_ZERO_SIZED:
            return (
                self.format_item(const.ty.owner, const.ty.args)
                if const.ty.kind == FN_DEF
                else self.format_type(const.ty)
            )
        if kind == ir.C_BYTES:
            return repr(const.data)[1:]
        if kind == ir.C_PROMOTED:
            return f"promoted[{const.value}]"
        if item is not None:
            return ("&" if kind == ir.C_STATIC else "const ") + self.format_item(item, const.args)
        if kind == ir.C_FUNCTION:
            return "&" + self.format_item(const.args[0].owner, const.args[0].args)
        if kind == ir.C_PARAM:
            return "const " + self.format_type(const.args[0])
        parts = ", ".join([self.format_const(part) for part in const.parts])
        return "&" + parts if kind == ir.C_BORROW else f"{self.format_type(const.ty)}#{const.value}({parts})"

    def format_item(self, item: Def, args: tuple[Ty, ...]) -> str:
        return _format_def_path(item) + (f"<{', '.join([self.format_type(arg) for arg in args])}>" if args else "")
