"""The target-neutral meaning of the SSE and AVX instructions that have one.

An instruction is text in Intel syntax. The operands are in vector registers 1, 2 and 0, and a lone operand is in both
1 and 2. `{0}` is the immediate. The result is vector register 1, or `rax` if it is an integer.
"""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.lir.vector import ZERO_LANE, VectorOperation, get_lane_size

_BLOCK_SIZE: Final = 16  # most shuffles apply to each half of a 256-bit vector separately
_ELEMENT_BITS: Final = {"b": 8, "w": 16, "d": 32, "q": 64}
# By mnemonic without the element's letter: the operation and the lane's signedness.
_INTEGER_OPERATIONS: Final = {
    "padd": ("add", "i"),
    "psub": ("sub", "i"),
    "pmull": ("mul", "i"),
    "pabs": ("abs", "i"),
    "padds": ("add_saturating", "i"),
    "paddus": ("add_saturating", "u"),
    "psubs": ("sub_saturating", "i"),
    "psubus": ("sub_saturating", "u"),
    "pmins": ("min", "i"),
    "pminu": ("min", "u"),
    "pmaxs": ("max", "i"),
    "pmaxu": ("max", "u"),
    "pcmpeq": ("eq", "i"),
    "pcmpgt": ("gt", "i"),
    "pmovmsk": ("sign_mask", "i"),
}
_SHIFTS: Final = {"psll": ("shl", "u"), "psrl": ("shr", "u"), "psra": ("shr", "i")}
_BITWISE_OPERATIONS: Final = {"and": "and", "andn": "and_not", "or": "or", "xor": "xor"}
_FLOAT_OPERATIONS: Final = {
    **{name: name for name in "add sub mul div sqrt min max".split()},
    "cmpeq": "eq",
    "cmpneq": "ne",
    "cmplt": "lt",
    "cmple": "le",
    "cmpnlt": "not_lt",
    "cmpnle": "not_le",
    "cmpord": "ordered",
    "cmpunord": "unordered",
    "movmsk": "sign_mask",
}
_SHUFFLE_LANES: Final = {
    mnemonic: lane
    for lane, mnemonics in [
        ("i8", "punpcklbw punpckhbw palignr pslldq psrldq pbroadcastb"),
        ("i16", "punpcklwd punpckhwd pshuflw pshufhw pblendw pbroadcastw"),
        ("i32", "punpckldq punpckhdq pshufd pblendd pbroadcastd"),
        ("i64", "punpcklqdq punpckhqdq permq perm2i128 pbroadcastq"),
        ("f32", "unpcklps unpckhps shufps blendps movss movhlps movlhps movshdup movsldup permilps broadcastss"),
        ("f64", "unpcklpd unpckhpd shufpd blendpd movsd movddup permpd perm2f128 broadcastsd"),
    ]
    for mnemonic in mnemonics.split()
}
_FIXED_SHUFFLES: Final = {  # within a block; a negative index `~i` is lane `i` of the second operand
    "movss": [~0, 1, 2, 3],
    "movsd": [~0, 1],
    "movhlps": [~2, ~3, 2, 3],
    "movlhps": [0, 1, ~0, ~1],
    "movshdup": [1, 1, 3, 3],
    "movsldup": [0, 0, 2, 2],
    "movddup": [0, 0],
}
_REGISTER: Final = re.compile(r"\b([xy])mm([012])\b")


def get_mnemonic(instruction: str) -> str:
    """Return the mnemonic of `instruction` without the `v` of its VEX form."""
    return instruction.partition(" ")[0].removeprefix("v")


def substitute_operands(operation: VectorOperation, register_templates: list[str]) -> str:
    """Return the instruction of `operation` with its immediate, and with `register_templates[n]` for vector register
    `n`. In a template, `?` stands for the letter of the register's width.
    """
    text = operation.instruction.replace("{0}", str(operation.immediate))
    return _REGISTER.sub(lambda match: register_templates[int(match[2])].replace("?", match[1]), text)


def assign_neutral_name(operation: VectorOperation) -> None:
    """Set the `name` of `operation` and the fields that it uses, if its instruction has a target-neutral meaning."""
    if ";" in operation.instruction:
        return
    mnemonic = get_mnemonic(operation.instruction)
    has_immediate = "{0}" in operation.instruction
    integer_entry = (_SHIFTS if has_immediate else _INTEGER_OPERATIONS).get(mnemonic[:-1])
    bitwise_name = _BITWISE_OPERATIONS.get(mnemonic[1:] if mnemonic[0] == "p" else mnemonic[:-2])
    if integer_entry is not None:
        operation.name = integer_entry[0]
        operation.lane = f"{integer_entry[1]}{_ELEMENT_BITS[mnemonic[-1]]}"
    elif bitwise_name is not None:
        operation.name = bitwise_name
        operation.lane = "i32" if mnemonic.endswith("ps") else "i64"
    elif mnemonic[:-2] in _FLOAT_OPERATIONS:
        operation.name = _FLOAT_OPERATIONS[mnemonic[:-2]]
        operation.lane = "f32" if mnemonic[-1] == "s" else "f64"
        operation.is_scalar = mnemonic[-2] == "s"
    elif mnemonic in _SHUFFLE_LANES and (has_immediate or mnemonic != "permilps"):
        operation.name = "shuffle"
        operation.lane = _SHUFFLE_LANES[mnemonic]
        lane_size = get_lane_size(operation.lane)
        lane_count = operation.result_size // lane_size
        operation.indices = [
            _compute_source_lane(mnemonic, operation.immediate, index, _BLOCK_SIZE // lane_size, lane_count)
            for index in range(lane_count)
        ]


def _compute_source_lane(mnemonic: str, immediate: int, index: int, block_length: int, lane_count: int) -> int:
    """Return the lane of the concatenated operands that the shuffle `mnemonic` moves to lane `index`."""
    position = index % block_length
    first = index - position  # where this block starts in the first operand
    second = first + lane_count
    selected = immediate >> 2 * (index % 4) & 3
    if mnemonic in _FIXED_SHUFFLES:
        source = _FIXED_SHUFFLES[mnemonic][position]
        return first + source if source >= 0 else second + ~source
    if "unpck" in mnemonic:
        return (second if position % 2 else first) + position // 2 + (block_length // 2 if "ckh" in mnemonic else 0)
    if "blend" in mnemonic:
        return index + lane_count * (immediate >> index % 8 & 1)
    if "broadcast" in mnemonic:
        return 0
    if mnemonic == "shufps":
        return (first if position < 2 else second) + selected
    if mnemonic == "shufpd":
        return (second if position else first) + (immediate >> index & 1)
    if mnemonic in ("pshufd", "permilps"):
        return first + selected
    if mnemonic in ("pshuflw", "pshufhw"):
        return index - index % 4 + selected if (position >= 4) == (mnemonic == "pshufhw") else index
    if mnemonic in ("permq", "permpd"):
        return selected
    if mnemonic.startswith("perm2"):
        control = immediate >> 4 * (index // 2)
        return ZERO_LANE if control & 8 else (control & 3) * 2 + position
    source = position - immediate if mnemonic == "pslldq" else position + immediate
    if mnemonic == "palignr":  # the second operand is the lower half
        if source < block_length:
            return second + source
        source -= block_length
    return first + source if 0 <= source < block_length else ZERO_LANE
