"""The assignment of a signature's words to x86-64 registers and stack offsets."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.x86_64.registers import (
    FIRST_ON_STACK,
    FLOAT_ARGUMENT_COUNT,
    INTEGER_ARGUMENTS,
    INTEGER_RESULTS,
    MICROSOFT_ARGUMENTS,
    XMM0,
)
from rbuild.compiler.lir.signature import (
    CLASS_FLOAT,
    CLASS_INTEGER,
    CLASS_VECTOR,
    CONVENTION_MICROSOFT,
    Parameter,
    Signature,
)


@final
class CallingConvention:
    """The location of each argument and result word of a call. A negated vector register denotes its upper half."""

    def __init__(self, is_variadic: bool, is_microsoft: bool) -> None:
        self.arguments: Final[list[int]] = []
        self.results: Final[list[int]] = []
        self.integer_register_count = 0
        self.float_register_count = 0
        self.stack_size = 8 * len(MICROSOFT_ARGUMENTS) if is_microsoft else 0  # the callee's shadow space
        self.is_variadic: Final = is_variadic
        self.is_microsoft: Final = is_microsoft  # its callee also preserves RSI, RDI and XMM6 to XMM15


def get_calling_convention(signature: Signature) -> CallingConvention:
    cached = signature.backend_cache
    if isinstance(cached, CallingConvention):
        return cached
    convention = CallingConvention(signature.is_variadic, signature.convention == CONVENTION_MICROSOFT)
    for param in signature.params:
        if not _assign_registers(convention, param):
            convention.stack_size = (convention.stack_size + param.align - 1) & -param.align
            for _ in range(param.word_count):
                convention.arguments.append(FIRST_ON_STACK + convention.stack_size)
                convention.stack_size += 8
    float_count = 0
    for index, result in enumerate(signature.results):
        if result.word_class == CLASS_INTEGER:
            convention.results.append(INTEGER_RESULTS[index - float_count])
        else:
            _append_vector_register(convention.results, XMM0 + float_count, result)
            float_count += 1
    signature.backend_cache = convention
    return convention


def _assign_registers(convention: CallingConvention, param: Parameter) -> bool:
    """Assign the next free register to `param`. Return False if it goes on the stack."""
    word_class = param.word_class
    if convention.is_microsoft:
        index = len(convention.arguments)
        if index >= len(MICROSOFT_ARGUMENTS):
            return False
        convention.arguments.append(XMM0 + index if word_class == CLASS_FLOAT else MICROSOFT_ARGUMENTS[index])
    elif word_class == CLASS_INTEGER and convention.integer_register_count < len(INTEGER_ARGUMENTS):
        convention.arguments.append(INTEGER_ARGUMENTS[convention.integer_register_count])
        convention.integer_register_count += 1
    elif word_class in (CLASS_FLOAT, CLASS_VECTOR) and convention.float_register_count < FLOAT_ARGUMENT_COUNT:
        _append_vector_register(convention.arguments, XMM0 + convention.float_register_count, param)
        convention.float_register_count += 1
    else:
        return False
    return True


def _append_vector_register(locations: list[int], register: int, param: Parameter) -> None:
    locations.append(register)
    if param.word_class == CLASS_VECTOR:
        locations.append(-register)
