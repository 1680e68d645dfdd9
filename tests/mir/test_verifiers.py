"""The verifiers accept well-formed IR, and name the invariant that malformed IR violates."""

import pytest

from rbuild.compiler.lir import ir as lir
from rbuild.compiler.lir.verify import verify_function
from rbuild.compiler.mir import ir as mir
from rbuild.compiler.mir.verify import verify_body
from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.query.verification import InvalidIr
from rbuild.compiler.types.ty.kinds import TY_BOOL


@pytest.fixture
def body(make_crate):
    body = mir.Body(Def(make_crate("").crate, None, FN, "example", "", "example"), 0)
    result = body.new_local(TY_BOOL)
    body.new_block()
    body.new_block()
    body.blocks[0].statements.append(mir.Statement(mir.USE, 0, result, [mir.TRUE], 0))
    body.blocks[0].set_goto(1)
    body.blocks[1].terminator = mir.RETURN
    verify_body(body)
    return body


def test_mir_jump_to_entry_block(body):
    body.blocks[1].set_goto(0)
    with pytest.raises(InvalidIr, match="block 1 .* is the entry block"):
        verify_body(body)


def test_mir_unreachable_block(body):
    body.new_block()
    with pytest.raises(InvalidIr, match="block 2 .* is unreachable"):
        verify_body(body)


def test_mir_undeclared_local(body):
    body.locals.append(mir.LocalDecl(TY_BOOL))
    body.blocks[0].statements[0].operands = [body.get_local_place(1)]
    body.locals.pop()
    with pytest.raises(InvalidIr, match="local 1 is not declared"):
        verify_body(body)


def test_mir_unwind_edge_to_ordinary_block(body):
    body.blocks[0].statements[0].unwind = 1
    with pytest.raises(InvalidIr, match="not a cleanup block"):
        verify_body(body)


def test_mir_statement_of_built_form(body):
    body.blocks[0].statements.append(mir.Statement(mir.STORAGE_DEAD, 0, None, [body.get_local_place(0)], 0))
    with pytest.raises(InvalidIr, match="built form only"):
        verify_body(body)


@pytest.fixture
def function():
    function = lir.LirFunction()
    total, doubled = function.new_temp(), function.new_temp()
    function.blocks[0].instrs = [
        lir.Instr(lir.ADD, 8, total, lir.make_immediate(1), lir.make_immediate(2), 0, 0),
        lir.Instr(lir.ADD, 8, doubled, total, total, 0, 0),
        lir.Instr(lir.RETURN, 0, lir.NONE, lir.NONE, lir.NONE, 0, 0),
    ]
    verify_function(function)
    return function


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ([1, 0, 2], "before its definition"),
        ([0, 0, 2], "defines a temporary again"),
        ([0, 1], "only terminator"),
        ([0, 2, 2], "only terminator"),
    ],
)
def test_lir_instructions_out_of_order(function, order, message):
    block = function.blocks[0]
    block.instrs = [block.instrs[index] for index in order]
    with pytest.raises(InvalidIr, match=message):
        verify_function(function)
