"""The description of a target, which is all that lowering knows about the machine."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.ir import WordPart
from rbuild.compiler.lir.signature import Signature
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.mono.layout import Layout

PADDING_PART: Final = WordPart(0, 0, False)  # a word of an argument that only takes up a register or a stack slot


@final
class CSignature:
    """A classified C signature: the words of each argument and of the result, in the order of `signature`."""

    def __init__(self, signature: Signature, arguments: list[list[WordPart]], result: list[WordPart]) -> None:
        self.signature: Final = signature
        self.arguments: Final = arguments
        self.result: Final = result
        self.has_indirect_result: Final = signature.has_indirect_result
        self.indirect_arguments: Final[list[int]] = []  # the indices of those passed as a pointer to a copy


class Target:
    """A platform. Layout and the low-level IR assume that it is little-endian and has 64-bit pointers."""

    def __init__(self, page_size: int, min_c_argument_size: int) -> None:
        self.page_size: Final = page_size  # a larger frame must be probed
        self.min_c_argument_size: Final = min_c_argument_size  # a smaller integer is extended by its sender

    def classify_c_signature(self, arguments: list[Layout], result: Layout, abi: str, is_variadic: bool) -> CSignature:
        """Classify the `arguments` and the `result` of an `extern` function whose ABI string is `abi`."""
        raise NotImplementedError


def is_vector_type(layout: Layout) -> bool:
    """Return whether `layout` is one vector, such as `__m128` or `uint8x16_t`, and not a tuple such as `uint8x16x2_t`."""
    item = layout.ty.item
    if item is None or item.crate.origin != SYSROOT:
        return False
    return item.name.startswith("__m") or (item.name.endswith("_t") and item.name.count("x") == 1 and layout.size > 0)
