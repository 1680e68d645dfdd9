"""Random LIR functions are optimized, emitted and assembled, and must agree with a model in Python."""

import ctypes
import operator
import os
import random

import pytest

from rbuild.compiler.codegen.code import FRAGMENT_FUNCTION, AssemblyFragment, build_assembly_file
from rbuild.compiler.codegen.target.abi import get_rust_signature
from rbuild.compiler.codegen.x86_64.emit import FunctionEmitter
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.inline import inline_function
from rbuild.compiler.lir.ir import make_immediate, to_signed, to_unsigned
from rbuild.compiler.lir.pipeline import optimize_function
from rbuild.link.assemble import assemble_to_file
from rbuild.link.full import Linker
from rbuild.link.settings import LinkSettings

PARAM_COUNT = 8
VARIABLE_COUNT = 14
RESULT = [ir.WordPart(0, 8, False)]
BINARY = {
    ir.ADD: lambda a, b, size: a + b,
    ir.SUBTRACT: lambda a, b, size: a - b,
    ir.MULTIPLY: lambda a, b, size: a * b,
    ir.AND: lambda a, b, size: a & b,
    ir.XOR: lambda a, b, size: a ^ b,
    ir.DIVIDE: lambda a, b, size: a // b,
    ir.REMAINDER: lambda a, b, size: a % b,
    ir.SHIFT_LEFT: lambda a, b, size: a << b % (size * 8),
    ir.SIGNED_SHIFT_RIGHT: lambda a, b, size: to_signed(a, size) >> b % (size * 8),
}
CONDITIONS = [operator.eq, operator.ne, *[operator.lt, operator.ge, operator.gt, operator.le] * 2]


class RandomFunction:
    """Each `emit_` method emits code, and returns its model: a Python function of the variables."""

    def __init__(self, rng, callees):
        self.rng = rng
        self.callees = callees
        self.builder = builder = LirBuilder()
        params = [builder.function.new_temp() for _ in range(PARAM_COUNT)]
        builder.function.params.extend(params)
        builder.function.signature = get_rust_signature(PARAM_COUNT, 0, RESULT)
        self.variables = [builder.allocate_temporary(8, 8) for _ in range(VARIABLE_COUNT)]
        for index, variable in enumerate(self.variables):
            builder.emit_store(variable, 0, 8, params[index % PARAM_COUNT])
        self.body = self.emit_statements(2)
        value, self.result = self.emit_expression(3)
        builder.append_instr(ir.RETURN, 0, ir.NONE, ir.NONE).extra_operands = [value]
        optimize_function(builder.function)

    def __call__(self, *arguments):
        variables = [arguments[index % PARAM_COUNT] for index in range(VARIABLE_COUNT)]
        self.body(variables)
        return self.result(variables)

    def emit_expression(self, depth):
        rng, builder = self.rng, self.builder
        kind = rng.choice(
            ["variable", "variable", "constant"] + ["binary"] * 4 * depth + ["select", "flag", "call"] * (depth > 0)
        )
        if kind == "variable":  # some are marked as floats, to move through the vector registers
            index = rng.randrange(VARIABLE_COUNT)
            return builder.emit_load(self.variables[index], 0, 8, rng.random() < 0.1), lambda variables: variables[
                index
            ]
        if kind == "constant":
            number = to_unsigned(rng.choice([0, 1, -1, 7, 10, 64, rng.getrandbits(32), rng.getrandbits(64)]), 8)
            return make_immediate(number), lambda variables: number
        if kind == "call" and self.callees:
            return self.emit_call()
        (x, left), (y, right) = self.emit_expression(depth - 1), self.emit_expression(depth - 1)
        if kind == "select":
            flag, evaluate_condition = self.emit_comparison(depth - 1)
            return builder.emit_select(
                flag, x, y
            ), lambda variables: left(variables) if evaluate_condition(variables) else right(variables)
        if kind == "flag":
            op, size = rng.choice([ir.ADD, ir.SUBTRACT, ir.MULTIPLY]), rng.choice([1, 2, 4, 8])
            interpret = rng.choice([to_signed, to_unsigned])
            wrapped, flag = builder.emit_overflowing(op, size, interpret is to_signed, x, y)

            def evaluate_overflowing(variables):
                exact = BINARY[op](interpret(left(variables), size), interpret(right(variables), size), size)
                return to_unsigned(exact, size) ^ (exact != interpret(exact, size))

            return builder.emit_binary(
                ir.XOR, 8, builder.emit_extend(size, wrapped, False), builder.emit_extend(1, flag, False)
            ), evaluate_overflowing
        op = rng.choice(list(BINARY))
        size = rng.choice([4, 8] if op >= ir.DIVIDE else [1, 2, 4, 8])
        bit = 2 if op in (ir.DIVIDE, ir.REMAINDER) else 0
        interpret = rng.choice([to_signed, to_unsigned])
        value = builder.emit_extend(
            size,
            builder.emit_binary(op, size, x, builder.emit_binary(ir.OR, 8, y, make_immediate(bit))),
            interpret is to_signed,
        )
        return value, lambda variables: to_unsigned(
            interpret(
                BINARY[op](to_unsigned(left(variables), size), to_unsigned(right(variables) | bit, size), size), size
            ),
            8,
        )

    def emit_call(self):
        index = self.rng.randrange(min(len(self.callees), 3))
        callee = self.callees[index]
        arguments = [self.emit_expression(0) for _ in range(PARAM_COUNT)]
        values = [value for value, _ in arguments]
        if self.rng.random() < 0.5:
            value = inline_function(self.builder, callee.builder.function, values, None)[0]
        else:
            target = ir.make_symbol_address(ir.Symbol(ir.DEFINED, f"f{index}"))
            value = self.builder.define_result(
                self.builder.emit_call(target, values, get_rust_signature(PARAM_COUNT, 0, RESULT), None)
            )
        return value, lambda variables: callee(*[argument(variables) for _, argument in arguments])

    def emit_comparison(self, depth):
        (x, left), (y, right) = self.emit_expression(depth), self.emit_expression(0)
        condition, size = self.rng.randrange(len(CONDITIONS)), self.rng.choice([1, 2, 4, 8])
        interpret = to_signed if condition >= ir.LESS else to_unsigned
        return self.builder.emit_compare(condition, size, x, y), lambda variables: CONDITIONS[condition](
            interpret(left(variables), size), interpret(right(variables), size)
        )

    def emit_statements(self, depth):
        kinds = [self.emit_assignment] * 3 + [self.emit_branch, self.emit_switch, self.emit_loop] * (depth > 0)
        steps = [self.rng.choice(kinds)(depth) for _ in range(self.rng.randint(1, 4))]
        return lambda variables: [step(variables) for step in steps]

    def emit_assignment(self, depth):
        index = self.rng.randrange(VARIABLE_COUNT)
        value, compute = self.emit_expression(self.rng.choice([0, 0, 1, 2]))
        self.builder.emit_store(self.variables[index], 0, 8, value)
        return lambda variables: variables.__setitem__(index, compute(variables))

    def emit_arms(self, blocks, depth):
        after = self.builder.new_block()
        arms = []
        for block in blocks:
            self.builder.block = block
            arms.append(self.emit_statements(depth - 1))
            self.builder.emit_jump(after)
        self.builder.block = after
        return arms

    def emit_branch(self, depth):
        flag, evaluate_condition = self.emit_comparison(self.rng.randrange(2))
        blocks = [self.builder.new_block(), self.builder.new_block()]
        self.builder.emit_branch(ir.NOT_EQUAL, 1, flag, ir.ZERO_WORD, *blocks)
        arms = self.emit_arms(blocks, depth)
        return lambda variables: arms[not evaluate_condition(variables)](variables)

    def emit_switch(self, depth):
        value, compute = self.emit_expression(0)
        cases = self.rng.sample([*range(12), 64, 255], self.rng.choice([2, 5]))
        blocks = [self.builder.new_block() for _ in range(len(cases) + 1)]
        self.builder.emit_switch(1, value, cases, list(blocks))
        arms = self.emit_arms(blocks, 1)
        return lambda variables: arms[[*cases, compute(variables) & 255].index(compute(variables) & 255)](variables)

    def emit_loop(self, depth):
        builder = self.builder
        counter = builder.allocate_temporary(8, 8)
        builder.emit_store(counter, 0, 8, make_immediate(0))
        head, body, after = (
            ir.LirBlock(builder.block.loop_depth + 1, False),
            ir.LirBlock(builder.block.loop_depth + 1, False),
            builder.new_block(),
        )
        builder.function.has_loops = True
        builder.emit_jump(head)
        builder.block = head
        builder.emit_branch(ir.BELOW, 8, builder.emit_load(counter, 0, 8), make_immediate(3), body, after)
        builder.block = body
        step = self.emit_statements(depth - 1)
        builder.emit_store(counter, 0, 8, builder.emit_offset(builder.emit_load(counter, 0, 8), 1))
        builder.emit_jump(head)
        builder.block = after
        return lambda variables: [step(variables) for _ in range(3)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RBUILD_TEST_SEEDS", "6"))))
def test_random_functions(seed, tmp_path):
    rng = random.Random(seed)
    generated_functions = []
    for _ in range(12):
        generated_functions.append(
            RandomFunction(rng, list(generated_functions) if len(generated_functions) != 1 else [])
        )
    fragments = [AssemblyFragment(f"f{index}", FRAGMENT_FUNCTION, "") for index in range(len(generated_functions))]
    for fragment, generated in zip(fragments, generated_functions):
        emitter = FunctionEmitter(fragment, generated.builder.function, 0)
        emitter.run()
        emitter.finish_fragment()
    assemble_to_file(build_assembly_file(fragments), str(tmp_path / "f.o"))
    Linker(LinkSettings()).link_cdylib(
        [str(tmp_path / "f.o")], str(tmp_path / "f.so"), [fragment.symbol for fragment in fragments]
    )
    library = ctypes.CDLL(str(tmp_path / "f.so"))
    for fragment, generated in zip(fragments, generated_functions):
        function = ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * PARAM_COUNT)((fragment.symbol, library))
        for _ in range(8):
            arguments = [rng.getrandbits(rng.choice([3, 32, 64])) for _ in range(PARAM_COUNT)]
            assert function(*arguments) == generated(*arguments), fragment.symbol
