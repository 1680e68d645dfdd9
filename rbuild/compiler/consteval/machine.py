"""The MIR interpreter.

A local holds a bare int or pointer until its address is taken, and an `Allocation` from then on. A value that is an
`Allocation` is always a fresh copy, so assigning it to an empty local moves it.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.consteval.access import (
    GlobalProvider,
    Memory,
    MemPlace,
    dereference,
    get_vtable_type,
    write_variant,
)
from rbuild.compiler.consteval.arithmetic import (
    bits_to_int,
    evaluate_binary,
    evaluate_numeric_cast,
    evaluate_unary,
    truncate_to_type,
)
from rbuild.compiler.consteval.intrinsics import evaluate_intrinsic, transmute_value
from rbuild.compiler.consteval.memory import (
    Allocation,
    EvalError,
    Pointer,
    allocate_constant_bytes,
    make_instance_pointer,
    make_wide_pointer,
    offset_address,
    to_allocation,
    to_bits,
    to_scalar,
)
from rbuild.compiler.consteval.panics import allocate_caller_location, raise_if_panic
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    BINARY,
    BORROW,
    C_AGGREGATE,
    C_BORROW,
    C_BYTES,
    C_FUNCTION,
    C_ITEM,
    C_PARAM,
    C_PROMOTED,
    C_SCALAR,
    C_STATIC,
    CALL,
    CAST,
    CAST_NUMERIC,
    CAST_POINTER,
    CAST_REIFY,
    CAST_UNSIZE,
    CHECK,
    CHECK_BOUNDS,
    DEREF,
    DISCRIMINANT,
    DROP,
    ELEMENT,
    FIELD,
    GOTO,
    IF,
    INDEX,
    LEN,
    REPEAT,
    RETURN,
    SWITCH,
    SWITCH_VARIANT,
    UNARY,
    UNCHECKED,
    USE,
    BasicBlock,
    Body,
    Const,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.model.defs import STATIC, UNION, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.mono.dispatch import (
    get_static_instance,
    requires_caller_location,
    resolve_call,
    resolve_drop_glue,
    resolve_function_pointer,
)
from rbuild.compiler.mono.instance import FOREIGN, FUNCTION, INTRINSIC, LAST_WITH_BODY, Instance
from rbuild.compiler.mono.layout import REPR_SCALAR, REPR_SCALAR_PAIR, Layout
from rbuild.compiler.mono.shims import get_instance_body
from rbuild.compiler.mono.type_layout import get_coerced_tails, get_layout
from rbuild.compiler.mono.vtables import get_vtable_instance
from rbuild.compiler.resolve.lint_levels import is_lint_allowed
from rbuild.compiler.types.lower.items import get_type_of
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.kinds import ADT, CONST, DYN, FN_DEF, INT, NO_ARGS, TY_UNIT, Ty

MAX_STEPS: Final = 2_000_000  # calls and loop iterations, as in rustc
MAX_FRAMES: Final = 256


@final
class _InstantiatedBody:
    """A body with its generic arguments, and a cache of its layouts."""

    def __init__(self, body: Body, args: tuple[Ty, ...], tracks_caller: bool) -> None:
        self.body: Final = body
        self.args: Final = args
        self.tracks_caller: Final = tracks_caller
        self.layouts: Final[dict[Ty, Layout]] = {}

    def get_layout(self, ty: Ty) -> Layout:
        layout = self.layouts.get(ty)
        if layout is None:
            layout = get_layout(monomorphize(ty, self.args))
            self.layouts[ty] = layout
        return layout

    def monomorphize_all(self, types: tuple[Ty, ...]) -> tuple[Ty, ...]:
        return tuple([monomorphize(ty, self.args) for ty in types])


@final
class Interpreter:
    def __init__(self, global_provider: GlobalProvider, root_item: Def) -> None:
        self.root_item: Final = root_item
        self.memory: Final = Memory(global_provider, root_item.kind == STATIC)
        self.functions: Final[dict[Instance, _InstantiatedBody]] = {}
        self.steps_left = MAX_STEPS
        self.depth = 0

    def evaluate_body(self, body: Body, args: tuple[Ty, ...]) -> tuple[Allocation, Layout]:
        """Run `body`, which has no parameters, and return its result and layout. Its locals are not deallocated."""
        function = _InstantiatedBody(body, args, False)
        layout = function.get_layout(body.locals[0].ty)
        return to_allocation(_Frame(self, function, [], 0).run(), layout.size, layout.align), layout

    def count_step(self) -> None:
        self.steps_left -= 1
        if self.steps_left == 0 and not is_lint_allowed("long_running_const_eval", self.root_item):
            raise EvalError("constant evaluation is taking a long time, and may be an infinite loop")

    def call_function(self, callee: Instance, arguments: list[object], call_site: int) -> object:
        function = self.functions.get(callee)
        if function is None:
            if callee.kind == FUNCTION:
                raise_if_panic(self.memory, callee.owner, arguments)
            if callee.kind == FOREIGN:
                raise EvalError(f"extern function `{callee.owner.name}` cannot be called in constants")
            if callee.kind > LAST_WITH_BODY:
                raise EvalError(f"calling non-const function `{callee.owner.name}`")
            body, args = get_instance_body(callee)
            function = _InstantiatedBody(body, args, requires_caller_location(callee))
            self.functions[callee] = function
        self.count_step()
        if self.depth == MAX_FRAMES:
            raise EvalError("reached the configured maximum number of stack frames")
        self.depth += 1
        frame = _Frame(self, function, arguments, call_site)
        result = frame.run()
        for local_value in frame.local_values:
            if isinstance(local_value, Allocation):
                local_value.is_live = False
        self.depth -= 1
        return result


@final
class _Frame:
    def __init__(
        self, interpreter: Interpreter, function: _InstantiatedBody, arguments: list[object], call_site: int
    ) -> None:
        self.interpreter: Final = interpreter
        self.memory: Final = interpreter.memory
        self.function: Final = function
        self.call_site: Final = call_site
        self.span = function.body.span
        local_values: list[object] = [None] * len(function.body.locals)
        for index in range(len(arguments)):
            local_values[index + 1] = arguments[index]
        self.local_values: Final = local_values

    def run(self) -> object:
        body = self.function.body
        current = 0
        try:
            while True:
                block = body.blocks[current]
                for statement in block.statements:
                    self.span = statement.span
                    self._execute_statement(statement)
                if block.terminator == RETURN:
                    return self._take_result()
                successor = block.targets[0] if block.terminator == GOTO else self._select_successor(block)
                if successor <= current:
                    self.interpreter.count_step()
                current = successor
        except EvalError as eval_error:
            eval_error.span = self.span  # the outermost frame's span is reported
            raise

    def _take_result(self) -> object:
        result = self.local_values[0]
        if result is None:
            return self._read_operand(self.function.body.get_local_place(0))
        self.local_values[0] = None
        return result

    def _select_successor(self, block: BasicBlock) -> int:
        operand = block.operand
        if operand is None:
            raise EvalError("entering unreachable code")
        if block.terminator == IF:
            condition = to_bits(self._read_operand(operand))
            if condition > 1:
                raise EvalError(f"interpreting an invalid 8-bit value as a bool: {condition:#04x}")
            return block.targets[1 - condition]
        if block.terminator == SWITCH:
            value = bits_to_int(to_bits(self._read_operand(operand)), self.function.get_layout(operand.ty).ty)
        else:
            assert block.terminator == SWITCH_VARIANT
            mem_place = self._evaluate_place(operand)
            value = self.memory.read_variant_at(mem_place.address, mem_place.layout)
        return block.targets[block.values.index(value) if value in block.values else -1]

    def _execute_statement(self, statement: Statement) -> None:
        kind = statement.kind
        operands = statement.operands
        dest = statement.dest
        if dest is not None:
            self._write_place(dest, self._evaluate_rvalue(statement, dest))
        elif kind == CHECK:
            if statement.op != CHECK_BOUNDS:
                return  # the access itself is checked
            index = to_bits(self._read_operand(operands[0]))
            length = to_bits(self._read_operand(operands[1]))
            if index >= length:
                raise EvalError(f"index out of bounds: the length is {length} but the index is {index}")
        elif kind == DROP:
            if len(operands) == 1 or to_bits(self._read_operand(operands[1])) != 0:
                self._drop_in_place(self._evaluate_place(operands[0]))
        elif kind == CALL:
            self._evaluate_call(statement, get_layout(TY_UNIT))
        else:
            raise EvalError("inline assembly is not supported at compile-time")

    def _evaluate_rvalue(self, statement: Statement, dest: Place) -> object:
        kind = statement.kind
        operands = statement.operands
        function = self.function
        if kind == USE:
            return self._read_operand(operands[0])
        if kind == BINARY:
            left = to_bits(self._read_operand(operands[0]))
            right = to_bits(self._read_operand(operands[1]))
            left_ty = function.get_layout(operands[0].ty).ty
            right_ty = left_ty if operands[1].ty is operands[0].ty else function.get_layout(operands[1].ty).ty
            return evaluate_binary(statement.op, left, right, left_ty, right_ty, statement.overflow_check != UNCHECKED)
        if kind == BORROW:
            return self._evaluate_place(operands[0]).to_reference()
        if kind == LEN:
            return self._evaluate_place(operands[0]).get_length()
        layout = function.get_layout(dest.ty)
        if kind == CALL:
            return self._evaluate_call(statement, layout)
        if kind == CAST:
            return self._evaluate_cast(statement.op, operands[0], layout)
        if kind == UNARY:
            return evaluate_unary(
                statement.op, to_bits(self._read_operand(operands[0])), layout.ty, statement.overflow_check != UNCHECKED
            )
        if kind == DISCRIMINANT:
            mem_place = self._evaluate_place(operands[0])
            discriminants = mem_place.layout.discriminants
            if len(discriminants) == 0:
                return 0
            return truncate_to_type(
                discriminants[self.memory.read_variant_at(mem_place.address, mem_place.layout)], layout.ty
            )
        result = Allocation(layout.size, layout.align)
        if kind == AGGREGATE:
            self._write_aggregate(result, 0, layout, statement.op, operands)
        else:
            assert kind == REPEAT
            value = self._read_operand(operands[0])
            if layout.size != 0:
                result.store_value(0, layout.size // layout.count, value)
                result.repeat_prefix(layout.size // layout.count)
        return result

    def _write_aggregate(
        self, target: Allocation, start: int, layout: Layout, variant: int, parts: list[Operand]
    ) -> None:
        element = layout.element
        if element is not None:
            for index in range(len(parts)):
                self._write_aggregate_field(target, start + index * element.size, element, parts[index])
        elif layout.ty.kind == ADT and layout.ty.owner.kind == UNION:
            self._write_aggregate_field(target, start, layout.get_field_layout(variant), parts[0])
        else:
            fields = layout.variants[variant]
            for index in range(len(parts)):
                self._write_aggregate_field(target, start + fields.offsets[index], fields.layouts[index], parts[index])
            write_variant(target, start, layout, variant)

    def _write_aggregate_field(self, target: Allocation, offset: int, layout: Layout, part: Operand) -> None:
        """Write `part` at `offset` in `target`. Nested constant aggregates are written in place, without a copy per
        level.
        """
        if isinstance(part, Const) and part.kind == C_AGGREGATE:
            self._write_aggregate(target, offset, layout, part.value, list(part.parts))
            return
        value = self._read_operand(part)
        if layout.size != 0:
            target.store_value(offset, layout.size, value)

    def _evaluate_cast(self, op: int, operand: Operand, target: Layout) -> object:
        source = self.function.get_layout(operand.ty)
        if op == CAST_REIFY:
            return make_instance_pointer(resolve_function_pointer(source.ty))
        value = self._read_operand(operand)
        if op == CAST_NUMERIC:
            return evaluate_numeric_cast(to_bits(value), source.ty, target.ty)
        if op == CAST_UNSIZE:
            return _unsize_value(value, source, target)
        if op != CAST_POINTER:
            return transmute_value(value, source, target)
        if target.ty.kind != INT and source.size == target.size:
            return value
        if source.repr_kind == REPR_SCALAR_PAIR:
            value = to_allocation(value, 16, 8).load_scalar(0, 8)
            if target.ty.kind != INT:
                return value
        return truncate_to_type(bits_to_int(to_bits(value), source.ty), target.ty)

    def _evaluate_call(self, statement: Statement, result: Layout) -> object:
        operands = statement.operands
        callee_ty = self.function.get_layout(operands[0].ty).ty
        if callee_ty.kind != FN_DEF:
            raise EvalError("function pointer calls are not allowed in constants")
        callee = resolve_call(callee_ty)
        arguments = [self._read_operand(operands[index]) for index in range(1, len(operands))]
        call_site = self.call_site if self.function.tracks_caller else statement.span
        if callee.kind != INTRINSIC:
            return self.interpreter.call_function(callee, arguments, call_site)
        name = callee.owner.name
        if name == "caller_location":
            return allocate_caller_location(call_site)
        if name == "drop_in_place":
            self._drop_in_place(dereference(arguments[0], get_layout(callee.args[0])))
            return 0
        return evaluate_intrinsic(self.memory, name, callee.args, arguments, result)

    def _drop_in_place(self, mem_place: MemPlace) -> None:
        glue = resolve_drop_glue(mem_place.layout.ty)
        if glue is not None:
            self.interpreter.call_function(glue, [mem_place.to_reference()], self.span)

    def _read_operand(self, operand: Operand) -> object:
        if isinstance(operand, Const):
            return self._evaluate_const_operand(operand)
        assert isinstance(operand, Place)
        if len(operand.projection) == 0:
            local_value = self.local_values[operand.local]
            if local_value is not None and not isinstance(local_value, Allocation):
                return local_value
        mem_place = self._evaluate_place(operand)
        if mem_place.is_misaligned:
            raise EvalError("accessing memory through a pointer that is not aligned for its type")
        return self.memory.read_value(mem_place.address, mem_place.layout)

    def _write_place(self, place: Place, value: object) -> None:
        if len(place.projection) == 0 and not isinstance(self.local_values[place.local], Allocation):
            self.local_values[place.local] = value
            return
        mem_place = self._evaluate_place(place)
        if mem_place.is_misaligned:
            raise EvalError("accessing memory through a pointer that is not aligned for its type")
        self.memory.write_value(mem_place.address, mem_place.layout, value)

    def _evaluate_place(self, place: Operand) -> MemPlace:
        function = self.function
        if not isinstance(place, Place):
            layout = function.get_layout(place.ty)
            return MemPlace(Pointer(to_allocation(self._read_operand(place), layout.size, layout.align), 0), layout)
        projection = place.projection
        local_value = self.local_values[place.local]
        layout = function.get_layout(function.body.locals[place.local].ty)
        first = 0
        if len(projection) > 0 and projection[0].kind == DEREF and local_value is not None:
            mem_place = dereference(local_value, function.get_layout(projection[0].ty))
            first = 1
        else:
            memory = (
                Allocation(layout.size, layout.align)
                if local_value is None
                else to_allocation(local_value, layout.size, layout.align)
            )
            self.local_values[place.local] = memory
            mem_place = MemPlace(Pointer(memory, 0), layout)
        for position in range(first, len(projection)):
            elem = projection[position]
            if elem.kind == DEREF:
                mem_place = dereference(
                    self.memory.read_value(mem_place.address, mem_place.layout), function.get_layout(elem.ty)
                )
                continue
            if elem.kind == FIELD:
                inner = mem_place.project_field(elem.index, elem.extra)
                inner.is_misaligned = mem_place.is_misaligned
                mem_place = inner
                continue
            element = mem_place.layout.element
            assert element is not None
            index = elem.index
            if elem.kind == INDEX:
                index = to_bits(self.local_values[index])
            elif elem.kind == ELEMENT:
                index = index + mem_place.get_length() if index < 0 else index
            else:
                mem_place.metadata = mem_place.get_length() - index - elem.extra
            mem_place.address = offset_address(mem_place.address, index * element.size)
            mem_place.layout = function.get_layout(elem.ty)
        return mem_place

    def _evaluate_const_operand(self, const: Const) -> object:
        kind = const.kind
        if kind == C_SCALAR and const.value >= 0:
            return const.value
        function = self.function
        layout = function.get_layout(const.ty)
        if kind == C_SCALAR:
            return const.value & ((1 << layout.size * 8) - 1)
        if kind == C_BYTES:
            pointer = Pointer(allocate_constant_bytes(const.data), 0)
            return pointer if layout.repr_kind == REPR_SCALAR else make_wide_pointer(pointer, len(const.data))
        if kind == C_PARAM:
            value = monomorphize(const.args[0], function.args)
            if value.kind != CONST:
                raise AlreadyReportedError
            return value.value & ((1 << layout.size * 8) - 1)
        if kind == C_FUNCTION:
            return make_instance_pointer(resolve_function_pointer(monomorphize(const.args[0], function.args)))
        if kind == C_AGGREGATE:
            result = Allocation(layout.size, layout.align)
            self._write_aggregate(result, 0, layout, const.value, list(const.parts))
            return result
        if kind == C_BORROW:
            mem_place = self._evaluate_place(const.parts[0])
            return (
                mem_place.address
                if layout.repr_kind == REPR_SCALAR
                else make_wide_pointer(mem_place.address, mem_place.layout.count)
            )
        item = const.item
        if item is None:
            return 0
        if kind == C_STATIC:
            target = get_layout(monomorphize(get_type_of(item), NO_ARGS))
            return make_instance_pointer(get_static_instance(item), target.align)
        if kind == C_PROMOTED:
            return Pointer(
                self.memory.global_provider.get_constant(item, function.monomorphize_all(const.args), const.value), 0
            )
        if kind == C_ITEM:
            evaluated = self.memory.global_provider.get_constant(item, function.monomorphize_all(const.args), -1)
            return self.memory.read_value(Pointer(evaluated, 0), layout)
        return 0


def _unsize_value(value: object, source: Layout, target: Layout) -> object:
    if target.size > 16:  # a struct that holds more than the pointer
        source_memory, target_memory = (
            to_allocation(value, source.size, source.align),
            Allocation(target.size, target.align),
        )
        for index, field in enumerate(target.variants[0].layouts):
            source_field = source.get_field_layout(index)
            part: object = source_memory.load_copy(
                source.get_field_offset(index), source_field.size, source_field.align
            )
            is_unchanged = source_field.ty is field.ty or field.size == 0
            target_memory.store_value(
                target.get_field_offset(index),
                field.size,
                part if is_unchanged else _unsize_value(part, source_field, field),
            )
        return target_memory
    sized, unsized = get_coerced_tails(source.ty, target.ty)
    if source.repr_kind == REPR_SCALAR:
        metadata = (
            make_instance_pointer(get_vtable_instance(sized, unsized), 8)
            if unsized.kind == DYN
            else get_layout(sized).count
        )
        return make_wide_pointer(to_scalar(value), metadata)
    if unsized.kind != DYN:
        return value
    pair = to_allocation(value, 16, 8)
    return make_wide_pointer(
        pair.load_scalar(0, 8),
        make_instance_pointer(get_vtable_instance(get_vtable_type(pair.load_scalar(8, 8)), unsized), 8),
    )
