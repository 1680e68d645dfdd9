"""The null and alignment checks that debug assertions insert before each dereference of a raw pointer."""

from __future__ import annotations

from rbuild.compiler.mir.ir import (
    BORROW,
    BORROW_RAW_CONST,
    BORROW_RAW_MUT,
    CHECK,
    CHECK_POINTER_ACCESS,
    CHECK_POINTER_BORROW,
    DEREF,
    IF,
    LEN,
    Body,
    Operand,
    Place,
    Statement,
    make_scalar_const,
)
from rbuild.compiler.types.ty.kinds import PTR, mk_ptr


def add_pointer_checks(body: Body) -> None:
    for block in body.blocks:
        statements: list[Statement] = []
        for statement in block.statements:
            borrow_kind = statement.op if statement.kind == BORROW else -1
            if statement.kind != LEN:
                for operand in [*statement.operands, statement.dest]:
                    _emit_pointer_checks(
                        body, operand, -1 if operand is statement.dest else borrow_kind, statement.span, statements
                    )
            statements.append(statement)
        if block.terminator == IF:
            _emit_pointer_checks(body, block.operand, -1, block.span, statements)
        block.statements = statements


def _emit_pointer_checks(
    body: Body, place: Operand | None, borrow_kind: int, span: int, statements: list[Statement]
) -> None:
    """Append the checks for `place` to `statements`. `borrow_kind` is how it is borrowed, or -1 if it is read or
    written.
    """
    if not isinstance(place, Place):
        return
    derefs = [index for index, elem in enumerate(place.projection) if elem.kind == DEREF]
    for index in derefs:
        ty = place.projection[index - 1].ty if index > 0 else body.locals[place.local].ty
        is_borrowed = borrow_kind >= 0 and index == derefs[-1]
        if ty.kind != PTR or (is_borrowed and borrow_kind in (BORROW_RAW_CONST, BORROW_RAW_MUT)):
            continue
        op, checked_ty = (CHECK_POINTER_BORROW, mk_ptr(place.ty)) if is_borrowed else (CHECK_POINTER_ACCESS, ty)
        pointer = Place(place.local, place.projection[:index], ty)
        statements.append(
            Statement(
                CHECK,
                op,
                None,
                [pointer, make_scalar_const(checked_ty, 0)],
                span if is_borrowed else place.span or span,
            )
        )
