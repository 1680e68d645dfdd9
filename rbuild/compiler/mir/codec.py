"""Serialization of final MIR as one flat list that `marshal` can store."""

from __future__ import annotations

from typing import Final, cast, final

from rbuild.compiler.mir.ir import (
    ASM,
    C_AGGREGATE,
    C_BORROW,
    C_BYTES,
    C_SCALAR,
    C_ZERO_SIZED,
    NO_INTS,
    NO_PROJECTION,
    Asm,
    AsmOperand,
    BasicBlock,
    Body,
    Const,
    LocalDecl,
    Operand,
    Place,
    ProjectionElem,
    Statement,
    make_bytes_const,
    make_compound_const,
)
from rbuild.compiler.types.ty.codec import TypeDecoder, TypeEncoder

# An operand starts with one tag: -1 for none, -2 - kind for a constant, else a local with two flag bits.
_NO_OPERAND: Final = -1
_MOVES: Final = 1
_HAS_PROJECTION: Final = 2


def encode_mir(body: Body, encoder: TypeEncoder) -> list[object]:
    writer = _MirWriter(encoder)
    writer.write_body(body)
    return writer.output


def decode_mir(data: list[object], decoder: TypeDecoder) -> Body:
    return _MirReader(data, decoder).read_body()


@final
class _MirWriter:
    def __init__(self, encoder: TypeEncoder) -> None:
        self.encoder: Final = encoder
        self.output: Final[list[object]] = []

    def write_body(self, body: Body) -> None:
        output, encoder = self.output, self.encoder
        output.append(encoder.encode_def(body.item))
        output.append(encoder.encode_span(body.span))
        output.append(body.param_count)
        output.append(len(body.locals))
        for local in body.locals:
            output.append(encoder.encode_type(local.ty))
            output.append(local.name)
            if local.name:
                output.append(encoder.encode_span(local.span))
                output.append(local.scope_length)
        output.append(len(body.blocks))
        for block in body.blocks:
            self.write_block(block)
        output.append(len(body.promoted))
        for promoted in body.promoted:
            self.write_body(promoted)
        output.append(len(body.saved_types))
        for ty in body.saved_types:
            output.append(encoder.encode_type(ty))
        self.write_ints(body.saved_scopes)
        output.append(body.state_signature)
        self.write_ints([encoder.encode_span(span) for span in body.saved_spans])
        output.append(0 if body.drop_body is None else 1)
        if body.drop_body is not None:
            self.write_body(body.drop_body)

    def write_block(self, block: BasicBlock) -> None:
        output = self.output
        output.append(block.terminator << 1 | (1 if block.is_cleanup else 0))
        output.append(self.encoder.encode_span(block.span))
        self.write_operand(block.operand)
        self.write_ints(block.values)
        self.write_ints(block.targets)
        output.append(len(block.statements))
        for statement in block.statements:
            output.append(statement.op << 8 | statement.overflow_check << 5 | statement.kind)
            output.append(statement.unwind)
            output.append(self.encoder.encode_span(statement.span))
            self.write_operand(statement.dest)
            output.append(len(statement.operands))
            for operand in statement.operands:
                self.write_operand(operand)
            asm = statement.detail
            if isinstance(asm, Asm):
                output.append(asm.template)
                output.append(
                    [
                        (
                            asm_operand.kind,
                            asm_operand.register,
                            asm_operand.is_explicit,
                            asm_operand.input_index,
                            asm_operand.output_index,
                        )
                        for asm_operand in asm.operands
                    ]
                )
                output.append(asm.options)
                output.append(asm.clobber_abis)

    def write_ints(self, values: list[int]) -> None:
        self.output.append(len(values))
        self.output.extend(values)

    def write_operand(self, operand: Operand | None) -> None:
        output = self.output
        if isinstance(operand, Place):
            projection = operand.projection
            output.append(
                operand.local << 2 | (_MOVES if operand.is_move else 0) | (_HAS_PROJECTION if projection else 0)
            )
            if projection:
                output.append(len(projection))
                for elem in projection:
                    output.append(elem.extra << 3 | elem.kind)
                    output.append(elem.index)
                    output.append(self.encoder.encode_type(elem.ty))
        elif isinstance(operand, Const):
            self.write_const(operand)
        else:
            output.append(_NO_OPERAND)

    def write_const(self, const: Const) -> None:
        output, kind = self.output, const.kind
        output.append(-2 - kind)
        output.append(self.encoder.encode_type(const.ty))
        if kind == C_BYTES:
            output.append(const.data)
        elif kind != C_ZERO_SIZED:
            output.append(const.value)
            if kind == C_AGGREGATE or kind == C_BORROW:
                output.append(len(const.parts))
                for part in const.parts:
                    self.write_const(part)
            elif kind != C_SCALAR:
                output.append(-1 if const.item is None else self.encoder.encode_def(const.item))
                self.write_ints([self.encoder.encode_type(arg) for arg in const.args])


@final
class _MirReader:
    def __init__(self, data: list[object], decoder: TypeDecoder) -> None:
        self.data: Final = data
        self.decoder: Final = decoder
        self.position = 0
        self.locals: list[LocalDecl] = []

    def read_value(self) -> object:
        self.position += 1
        return self.data[self.position - 1]

    def read_int(self) -> int:
        position = self.position
        self.position = position + 1
        return self.data[position]  # type: ignore[return-value]

    def read_ints(self) -> list[int]:
        count = self.read_int()
        return [self.read_int() for _ in range(count)] if count else NO_INTS

    def read_body(self) -> Body:
        decoder = self.decoder
        body = Body(decoder.decode_def(self.read_int()), decoder.decode_span(self.read_int()))
        body.param_count = self.read_int()
        for _ in range(self.read_int()):
            local = LocalDecl(decoder.decode_type(self.read_int()), cast(str, self.read_value()))
            if local.name:
                local.span = decoder.decode_span(self.read_int())
                local.scope_length = self.read_int()
            body.locals.append(local)
        self.locals = body.locals
        body.blocks = [self.read_block() for _ in range(self.read_int())]
        body.promoted = [self.read_body() for _ in range(self.read_int())]
        body.saved_types = [decoder.decode_type(self.read_int()) for _ in range(self.read_int())]
        body.saved_scopes = self.read_ints()
        body.state_signature = cast(str, self.read_value())
        body.saved_spans = [decoder.decode_span(span) for span in self.read_ints()]
        if self.read_int():
            body.drop_body = self.read_body()
        return body

    def read_block(self) -> BasicBlock:
        header = self.read_int()
        block = BasicBlock(header & 1 != 0)
        block.terminator = header >> 1
        block.span = self.decoder.decode_span(self.read_int())
        block.operand = self.read_operand(self.read_int())
        block.values = self.read_ints()
        block.targets = self.read_ints()
        block.statements = [self.read_statement() for _ in range(self.read_int())]
        return block

    def read_statement(self) -> Statement:
        header = self.read_int()
        unwind = self.read_int()
        span = self.decoder.decode_span(self.read_int())
        tag = self.read_int()
        dest = None if tag == _NO_OPERAND else self.read_place(tag)
        operands: list[Operand] = []
        for _ in range(self.read_int()):
            tag = self.read_int()
            operands.append(self.read_place(tag) if tag >= 0 else self.read_const(tag))
        statement = Statement(header & 31, header >> 8, dest, operands, span)
        statement.overflow_check = header >> 5 & 7
        statement.unwind = unwind
        if statement.kind == ASM:
            template = cast("list[tuple[str, int, str]]", self.read_value())
            rows = cast("list[tuple[int, str, bool, int, int]]", self.read_value())
            options = cast("list[str]", self.read_value())
            asm_operands = [AsmOperand(row[0], row[1], row[2], row[3], row[4]) for row in rows]
            statement.detail = Asm(template, asm_operands, options, cast("list[str]", self.read_value()))
        return statement

    def read_operand(self, tag: int) -> Operand | None:
        if tag >= 0:
            return self.read_place(tag)
        return None if tag == _NO_OPERAND else self.read_const(tag)

    def read_place(self, tag: int) -> Place:
        local = tag >> 2
        if tag & _HAS_PROJECTION == 0:
            return Place(local, NO_PROJECTION, self.locals[local].ty, tag & _MOVES != 0)
        projection: list[ProjectionElem] = []
        for _ in range(self.read_int()):
            header = self.read_int()
            index = self.read_int()
            projection.append(ProjectionElem(header & 7, self.decoder.decode_type(self.read_int()), index, header >> 3))
        return Place(local, tuple(projection), projection[-1].ty, tag & _MOVES != 0)

    def read_const(self, tag: int) -> Const:
        kind = -2 - tag
        ty = self.decoder.decode_type(self.read_int())
        if kind == C_ZERO_SIZED:
            return Const(kind, ty)
        if kind == C_BYTES:
            return make_bytes_const(ty, cast(bytes, self.read_value()))
        value = self.read_int()
        if kind == C_SCALAR:
            return Const(kind, ty, value)
        if kind == C_AGGREGATE or kind == C_BORROW:
            return make_compound_const(
                kind, ty, tuple([self.read_const(self.read_int()) for _ in range(self.read_int())]), value
            )
        item = self.read_int()
        args = tuple([self.decoder.decode_type(arg) for arg in self.read_ints()])
        return Const(kind, ty, value, None if item < 0 else self.decoder.decode_def(item), args)
