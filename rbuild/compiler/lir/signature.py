"""Signatures: how the words of a call are passed, without naming a register or a stack offset.

Lowering has already applied the target's ABI classification. A back end passes each `Parameter` as the C compiler would
pass the C type named below, so the functions of different back ends can call each other. Each consumes `word_count`
consecutive entries of a CALL's `extra_operands`, or of `LirFunction.params`. Results are returned as C would return a
struct of their types.

A Rust function takes the words of each argument, and returns up to two words. A value in memory is passed as a pointer
to a copy that the callee may mutate, and is returned through a pointer that is an ordinary first parameter. A
`#[track_caller]` function takes the Location last.
"""

from __future__ import annotations

from typing import Final, final

# Classes of parameters.
CLASS_INTEGER: Final = 0  # `uint64_t`
CLASS_FLOAT: Final = 1  # `double`; an `f32` is in its low 32 bits
CLASS_VECTOR: Final = 2  # a 128-bit vector: two words, the low one first
CLASS_STACK: Final = 3  # an aggregate that is copied to the stack even if registers are free

# Calling conventions.
CONVENTION_C: Final = 0  # the target's default, which Rust functions use too
CONVENTION_MICROSOFT: Final = 1  # `extern "win64"` and `extern "efiapi"`


@final
class Parameter:
    """A parameter or a result of `size` bytes."""

    def __init__(self, word_class: int, size: int, align: int) -> None:
        self.word_class: Final = word_class
        self.size: Final = size
        self.align: Final = align
        self.word_count: Final = (size + 7) // 8


INTEGER_PARAMETER: Final = Parameter(CLASS_INTEGER, 8, 8)
FLOAT_PARAMETER: Final = Parameter(CLASS_FLOAT, 8, 8)
VECTOR_PARAMETER: Final = Parameter(CLASS_VECTOR, 16, 16)


@final
class Signature:
    """The signature of a function, or of one call: that of a variadic call lists all the arguments that it passes."""

    def __init__(self, params: list[Parameter], results: list[Parameter]) -> None:
        self.params: Final = params
        self.results: Final = results
        self.convention = CONVENTION_C
        self.is_variadic = False
        self.is_c_abi = False  # the other side of the call may be foreign code
        self.may_unwind = True
        self.has_indirect_result = False  # `params[0]` is C's hidden pointer to the result, and is also returned
        # On aarch64 that pointer is not returned, and is in a register of its own. If `result_member_size` is not 0, it is
        # not passed either: the result is returned as floats or vectors of that size, which the caller stores there.
        self.indirect_result_size = 0
        self.result_member_size = 0
        self.backend_cache: object = None  # what a back end derived from this signature; it checks the type


EMPTY_SIGNATURE: Final = Signature([], [])


def get_word_parameter(is_float: bool) -> Parameter:
    return FLOAT_PARAMETER if is_float else INTEGER_PARAMETER
