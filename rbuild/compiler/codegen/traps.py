"""The runtime's symbols, which every back end may reference and one defines.

A failed check calls a TRAP_ routine, which panics. Each has the C signature `(word, word, location)`, and may be called
with an unaligned stack. TRAP_BOUNDS takes the check's `a` and `b`, TRAP_MISALIGNED takes `extra_operands[1]` and `b`,
and the others ignore the two words. TRAP_MISALIGNED and TRAP_NULL abort, and the others unwind.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mono.instance import Instance

CATCH_UNWIND: Final = "__rbuild_catch_unwind"  # (function, argument): calls it, and returns the exception or 0
PANIC_ABORTS_FLAG: Final = "__rbuild_panic_aborts"  # a read-only byte, 0 or 1
OVERFLOW_CHECKS_FLAG: Final = "__rbuild_overflow_checks"  # a read-only byte, 0 or 1, which TRAP_INHERITED tests

TRAP_BOUNDS: Final = "__rbuild_bounds"  # also takes the index and the length
TRAP_MISALIGNED: Final = "__rbuild_misaligned"  # also takes the alignment and the address
TRAP_NULL: Final = "__rbuild_null"
TRAP_ADD: Final = "__rbuild_add"
TRAP_SUBTRACT: Final = "__rbuild_sub"
TRAP_MULTIPLY: Final = "__rbuild_mul"
TRAP_DIVIDE: Final = "__rbuild_div"
TRAP_REMAINDER: Final = "__rbuild_rem"
TRAP_DIVIDE_BY_ZERO: Final = "__rbuild_div0"
TRAP_REMAINDER_BY_ZERO: Final = "__rbuild_rem0"
TRAP_NEGATE: Final = "__rbuild_neg"
TRAP_SHIFT_LEFT: Final = "__rbuild_shl"
TRAP_SHIFT_RIGHT: Final = "__rbuild_shr"

TRAP_MESSAGES: Final = {
    TRAP_ADD: "attempt to add with overflow",
    TRAP_SUBTRACT: "attempt to subtract with overflow",
    TRAP_MULTIPLY: "attempt to multiply with overflow",
    TRAP_DIVIDE: "attempt to divide with overflow",
    TRAP_REMAINDER: "attempt to calculate the remainder with overflow",
    TRAP_DIVIDE_BY_ZERO: "attempt to divide by zero",
    TRAP_REMAINDER_BY_ZERO: "attempt to calculate the remainder with a divisor of zero",
    TRAP_NEGATE: "attempt to negate with overflow",
    TRAP_SHIFT_LEFT: "attempt to shift left with overflow",
    TRAP_SHIFT_RIGHT: "attempt to shift right with overflow",
}

NULL_POINTER_MESSAGE: Final = "null pointer dereference occurred"


@final
class RuntimeSpec:
    """The values of the runtime's flags, and the functions of `core::panicking` that its traps call."""

    def __init__(
        self,
        panic_aborts: bool,
        overflow_checks: bool,
        panic_str: Instance,
        panic_bounds_check: Instance,
        panic_misaligned: Instance,
        panic_nounwind: Instance,
    ) -> None:
        self.panic_aborts: Final = panic_aborts
        self.overflow_checks: Final = overflow_checks
        self.panic_str: Final = panic_str  # takes one of TRAP_MESSAGES
        self.panic_bounds_check: Final = panic_bounds_check
        self.panic_misaligned: Final = panic_misaligned
        self.panic_nounwind: Final = panic_nounwind  # takes NULL_POINTER_MESSAGE
