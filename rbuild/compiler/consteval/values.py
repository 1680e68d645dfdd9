"""The results of evaluation, in the form that code generation emits."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mono.instance import Instance


@final
class ConstWord:
    """One scalar: unsigned `bits`, or the address of `target` plus `bits`."""

    def __init__(self, bits: int, target: Instance | None) -> None:
        self.bits: Final = bits
        self.target: Final = target


@final
class ConstData:
    """The contents of a static, a vtable or a constant's memory."""

    def __init__(self, content: bytes, align: int, relocations: list[tuple[int, ConstWord]], is_writable: bool) -> None:
        self.content: Final = content  # zero where it is uninitialized or relocated
        self.align: Final = align
        self.relocations: Final = relocations  # (offset, the address stored there), by ascending offset
        self.is_writable: Final = is_writable
