"""Unit tests of what a back end receives: signatures, data and memory orderings."""

import ctypes
import random

import pytest

from rbuild.compiler.codegen.code import build_assembly_file
from rbuild.compiler.codegen.data import make_literal_address
from rbuild.compiler.codegen.x86_64.backend import AssemblyBackend
from rbuild.compiler.codegen.x86_64.convention import get_calling_convention
from rbuild.compiler.codegen.x86_64.registers import FIRST_ON_STACK, RDI, RSI, XMM0
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.inline import inline_function
from rbuild.compiler.lir.pipeline import optimize_function
from rbuild.compiler.lir.signature import CLASS_STACK, INTEGER_PARAMETER, VECTOR_PARAMETER, Parameter, Signature
from rbuild.link.assemble import assemble_to_file
from rbuild.link.full import Linker
from rbuild.link.settings import LinkSettings


def test_stack_aggregates_are_aligned_and_use_no_registers():
    params = [
        INTEGER_PARAMETER,
        Parameter(CLASS_STACK, 3, 1),
        Parameter(CLASS_STACK, 16, 16),
        VECTOR_PARAMETER,
        INTEGER_PARAMETER,
    ]
    convention = get_calling_convention(Signature(params, []))
    assert convention.arguments == [RDI, FIRST_ON_STACK, FIRST_ON_STACK + 16, FIRST_ON_STACK + 24, XMM0, -XMM0, RSI]
    assert convention.stack_size == 32


@pytest.mark.parametrize("seed", range(2))
def test_loaded_data_equals_its_description(seed, tmp_path):
    rng = random.Random(seed)
    pointee = rng.randbytes(2000)
    content = bytes(8) + rng.randbytes(rng.randrange(100))
    data = ir.Data(content, len(content) + 50, 64, [(0, make_literal_address(pointee, 1, []))], ir.SECTION_WRITABLE)
    assemble_to_file(build_assembly_file([AssemblyBackend().emit_data("table", data)]), str(tmp_path / "data.o"))
    Linker(LinkSettings()).link_cdylib([str(tmp_path / "data.o")], str(tmp_path / "data.so"), ["table"])
    pointer = ctypes.c_void_p.in_dll(ctypes.CDLL(str(tmp_path / "data.so")), "table")
    assert ctypes.addressof(pointer) % 64 == 0
    assert ctypes.string_at(ctypes.addressof(pointer), data.size)[8:] == content[8:] + bytes(50)
    assert ctypes.string_at(pointer.value, len(pointee)) == pointee


def test_inlining_preserves_ordering():
    callee = LirBuilder()
    callee.function.params.append(callee.function.new_temp())
    callee.emit_store(callee.function.params[0], 0, 8, ir.ONE_WORD)
    callee.emit_store(callee.function.params[0], 8, 8, ir.ONE_WORD)
    callee.set_ordering(1, ir.ORDER_ATOMIC)
    callee.append_instr(ir.RETURN, 0, ir.NONE, ir.NONE)
    optimize_function(callee.function)
    caller = LirBuilder()
    inline_function(caller, callee.function, [caller.function.new_temp()], None)
    assert [instr.ordering for instr in caller.block.instrs] == [ir.ORDER_NONE, ir.ORDER_ATOMIC]
