"""The operations of VECTOR instructions.

Vectors stay in memory. A VECTOR instruction reads its operands from the addresses in `extra_operands`, and then writes
its result to the address `a`. The addresses may be unaligned and may overlap.

| `name` | Each lane of the result |
| --- | --- |
| `add sub mul div sqrt abs and or xor` | As for scalars; integers wrap |
| `and_not` | `!a & b` |
| `add_saturating sub_saturating` | The nearest value in the lane's range |
| `min max` | `a` if it is less, or greater, than `b`, and otherwise `b` |
| `eq ne lt le gt not_lt not_le ordered unordered` | All ones if the condition holds, and otherwise zero |
| `shl shr` | `a` shifted by `immediate`, which may exceed the lane's width; `shr` follows the lane's signedness |
| `shuffle` | Lane `indices[i]` of the concatenated operands, or zero for ZERO_LANE |
| `sign_mask` | The result is one integer, whose bit `i` is the highest bit of lane `i` |
"""

from __future__ import annotations

from typing import Final, final

ZERO_LANE: Final = -1


@final
class VectorOperation:
    """An operation with a target-neutral `name`, a machine `instruction`, or both. Sizes are in bytes."""

    def __init__(self, instruction: str, immediate: int, operand_sizes: list[int], result_size: int) -> None:
        self.instruction: Final = instruction
        self.immediate: Final = immediate
        self.operand_sizes: Final = operand_sizes
        self.result_size: Final = result_size
        self.name = ""
        self.lane = ""  # the Rust name of the lanes' type, if there is a `name`
        self.indices: list[int] = []
        self.is_scalar = False  # only the first lane is computed, and the others are those of the first operand


def get_lane_size(lane: str) -> int:
    return int(lane[1:]) // 8
