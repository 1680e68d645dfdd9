"""The aarch64 Linux target, and the classification of C arguments by AAPCS64.

An argument is never split between registers and the stack, and a 16-aligned one starts at an even register or stack
slot. Unused padding parameters express both rules, so a back end passes each word as it would pass a scalar.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.target.spec import PADDING_PART, CSignature, Target, is_vector_type
from rbuild.compiler.lir.ir import WordPart
from rbuild.compiler.lir.signature import (
    FLOAT_PARAMETER,
    INTEGER_PARAMETER,
    VECTOR_PARAMETER,
    Parameter,
    Signature,
    get_word_parameter,
)
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.mono.layout import NO_TAG, Layout
from rbuild.compiler.types.ty.kinds import FLOAT

_REGISTER_COUNT: Final = 8  # of each class
_MAX_MEMBER_COUNT: Final = 4  # of a homogeneous aggregate
_MAX_DIRECT_SIZE: Final = 16  # of any other aggregate that is passed by value


@final
class Aapcs64Target(Target):
    def classify_c_signature(self, arguments: list[Layout], result: Layout, abi: str, is_variadic: bool) -> CSignature:
        if abi.startswith(("win64", "sysv64")):
            raise UnsupportedError(f'an extern "{abi}" function on aarch64')
        signature = Signature([], [])
        signature.is_variadic = is_variadic
        result_parts = _classify_result(signature, result)
        allocator = _ArgumentAllocator(signature.params)
        classified = CSignature(signature, [allocator.append_argument(layout) for layout in arguments], result_parts)
        classified.indirect_arguments.extend([index for index, layout in enumerate(arguments) if _is_indirect(layout)])
        return classified


AARCH64_LINUX: Final = Aapcs64Target(page_size=4096, min_c_argument_size=4)


def _classify_result(signature: Signature, layout: Layout) -> list[WordPart]:
    member_size = _get_member_size(layout)
    parts = _list_member_parts(layout, member_size) if member_size > 0 else _list_word_parts(layout, False)
    if len(parts) > 2:
        signature.has_indirect_result = True
        signature.indirect_result_size = layout.size
        signature.result_member_size = member_size
        signature.params.append(INTEGER_PARAMETER)
        return []
    signature.results.extend(
        [VECTOR_PARAMETER] if member_size == 16 else [get_word_parameter(part.is_float) for part in parts]
    )
    return parts


@final
class _ArgumentAllocator:
    """Appends the parameters of each argument to `params`, and counts the registers and stack slots that they take."""

    def __init__(self, params: list[Parameter]) -> None:
        self._params: Final = params
        self._register_counts: Final = {False: 0, True: 0}  # by whether they are vector registers
        self._stack_word_count = 0

    def append_argument(self, layout: Layout) -> list[WordPart]:
        member_size = _get_member_size(layout)
        is_float = member_size > 0
        is_indirect = _is_indirect(layout)
        is_aligned = not is_indirect and _get_natural_align(layout) >= 16
        words = [WordPart(0, 8, False)] if is_indirect else _list_word_parts(layout, is_float)
        if len(words) == 0:
            return words
        parts: list[WordPart] = []
        if is_aligned and not is_float and self._register_counts[False] % 2 != 0:
            self._append_padding(parts, False)
        register_count = layout.size // member_size if is_float else len(words)
        if self._register_counts[is_float] + register_count <= _REGISTER_COUNT:
            self._register_counts[is_float] += register_count
            parameter = VECTOR_PARAMETER if member_size == 16 else get_word_parameter(is_float)
            self._params.extend([parameter] * register_count)
            return parts + (_list_member_parts(layout, member_size) if is_float else words)
        while self._register_counts[is_float] < _REGISTER_COUNT or (is_aligned and self._stack_word_count % 2 != 0):
            self._append_padding(parts, is_float)
        self._stack_word_count += len(words)
        self._params.extend([get_word_parameter(is_float)] * len(words))
        return parts + words

    def _append_padding(self, parts: list[WordPart], is_float: bool) -> None:
        if self._register_counts[is_float] < _REGISTER_COUNT:
            self._register_counts[is_float] += 1
        else:
            self._stack_word_count += 1
        self._params.append(FLOAT_PARAMETER if is_float else INTEGER_PARAMETER)
        parts.append(PADDING_PART)


def _is_indirect(layout: Layout) -> bool:
    return layout.size > _MAX_DIRECT_SIZE and _get_member_size(layout) == 0


def _list_word_parts(layout: Layout, is_float: bool) -> list[WordPart]:
    return [WordPart(offset, 8, is_float) for offset in range(0, min(layout.size, 64), 8)]


def _list_member_parts(layout: Layout, member_size: int) -> list[WordPart]:
    size = min(member_size, 8)
    return [WordPart(offset, size, True) for offset in range(0, layout.size, size)]


def _get_natural_align(layout: Layout) -> int:
    """Return the alignment of `layout` without the effect of its own `repr(align)`."""
    aligns = [field.align for fields in layout.variants for field in fields.layouts]
    if len(aligns) == 0 or layout.tag_kind != NO_TAG or is_vector_type(layout):
        return layout.align
    return min(max(aligns), layout.align)


def _get_member_size(layout: Layout) -> int:
    """Return the size of each member if `layout` is a float, a vector or a homogeneous aggregate of them, or else 0."""
    members: dict[int, tuple[int, bool]] = {}
    if layout.size > 16 * _MAX_MEMBER_COUNT or not _collect_members(layout, 0, members):
        return 0
    member_types = set(members.values())
    if len(member_types) != 1 or len(members) > _MAX_MEMBER_COUNT:
        return 0
    member_size, _ = member_types.pop()
    return member_size if member_size * len(members) == layout.size else 0


def _collect_members(layout: Layout, offset: int, members: dict[int, tuple[int, bool]]) -> bool:
    """Add the size of each float and vector of `layout`, and whether it is a vector, to `members` by offset. Return
    whether `layout` contains nothing else.
    """
    if layout.size == 0:
        return True
    if layout.ty.kind == FLOAT or is_vector_type(layout):
        member_type = (layout.size, layout.ty.kind != FLOAT)
        return members.setdefault(offset, member_type) == member_type
    element = layout.element
    if element is not None:
        return all([_collect_members(element, offset + index * element.size, members) for index in range(layout.count)])
    if len(layout.variants) == 0 or layout.tag_kind != NO_TAG:
        return False
    return all(
        [
            _collect_members(field, offset + field_offset, members)
            for fields in layout.variants
            for field, field_offset in zip(fields.layouts, fields.offsets)
        ]
    )
