"""The x86-64 Linux target, and the classification of C arguments by the System V ABI."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.target.spec import CSignature, Target, is_vector_type
from rbuild.compiler.lir.ir import WordPart
from rbuild.compiler.lir.signature import (
    CLASS_STACK,
    CONVENTION_MICROSOFT,
    INTEGER_PARAMETER,
    VECTOR_PARAMETER,
    Parameter,
    Signature,
    get_word_parameter,
)
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.mono.layout import NO_TAG, Layout
from rbuild.compiler.types.ty.kinds import FLOAT

_INTEGER_REGISTER_COUNT: Final = 6
_VECTOR_REGISTER_COUNT: Final = 8
_CLASS_NONE: Final = 0
_VECTOR_UPPER: Final = 1
_CLASS_SSE: Final = 2
_CLASS_INTEGER: Final = 3


@final
class SystemVTarget(Target):
    def classify_c_signature(self, arguments: list[Layout], result: Layout, abi: str, is_variadic: bool) -> CSignature:
        signature = Signature([], [])
        signature.is_variadic = is_variadic
        if abi.startswith(("win64", "efiapi")):
            signature.convention = CONVENTION_MICROSOFT
            if is_variadic or any(
                [(layout.size > 0 and len(layout.variants) > 0) or layout.size > 8 for layout in [result, *arguments]]
            ):
                raise UnsupportedError('an extern "win64" function with a non-scalar argument or result')
        result_parts = _classify_eightbytes(result)
        if result_parts is None:
            result_parts = [WordPart(0, 8, False)]
            signature.has_indirect_result = True
            signature.params.append(INTEGER_PARAMETER)
        signature.results.extend(_list_register_parameters(result, result_parts))
        return CSignature(signature, [_append_argument(signature, layout) for layout in arguments], result_parts)


X86_64_LINUX: Final = SystemVTarget(page_size=4096, min_c_argument_size=4)


def _list_register_parameters(layout: Layout, parts: list[WordPart]) -> list[Parameter]:
    if _is_single_vector_register(layout):
        return [VECTOR_PARAMETER]
    return [get_word_parameter(part.is_float) for part in parts]


def _append_argument(signature: Signature, layout: Layout) -> list[WordPart]:
    """Append the parameters for an argument of `layout` to `signature`, and return its words."""
    parts = _classify_eightbytes(layout)
    params = _list_register_parameters(layout, [] if parts is None else parts)
    if parts is not None and (
        signature.convention == CONVENTION_MICROSOFT or _fits_registers(signature.params + params)
    ):
        signature.params.extend(params)
        return parts
    signature.params.append(Parameter(CLASS_STACK, layout.size, layout.align))
    return [WordPart(offset, 8, False) for offset in range(0, layout.size, 8)]


def _fits_registers(params: list[Parameter]) -> bool:
    integer_count = params.count(INTEGER_PARAMETER)
    vector_count = len([param for param in params if param.word_class != CLASS_STACK]) - integer_count
    return integer_count <= _INTEGER_REGISTER_COUNT and vector_count <= _VECTOR_REGISTER_COUNT


def _classify_eightbytes(layout: Layout) -> list[WordPart] | None:
    """Return the eightbytes of `layout`, or None if its class is MEMORY."""
    classes = [_CLASS_NONE, _CLASS_NONE]
    if layout.size > 16 or not _classify_layout(layout, 0, classes):
        return None
    return [
        WordPart(8 * index, 8, classes[index] != _CLASS_INTEGER) for index in range(2) if classes[index] != _CLASS_NONE
    ]


def _is_single_vector_register(layout: Layout) -> bool:
    """Return whether the eightbytes of `layout` have the classes SSE and SSEUP. A wider vector would need an AVX
    register.
    """
    if layout.size != 16 and layout.size != 32:
        return False
    classes = [_CLASS_NONE] * (layout.size // 8)
    if not _classify_layout(layout, 0, classes) or classes != [_CLASS_SSE] + [_VECTOR_UPPER] * (len(classes) - 1):
        return False
    if layout.size > 16:
        raise UnsupportedError('a 256-bit vector passed by value to or from an `extern "C"` function')
    return True


def _classify_layout(layout: Layout, offset: int, classes: list[int]) -> bool:
    if layout.size == 0:
        return True
    if offset % layout.align != 0:
        return False
    if is_vector_type(layout):
        _merge_class(classes, offset, 8, _CLASS_SSE)
        _merge_class(classes, offset + 8, layout.size - 8, _VECTOR_UPPER)
        return True
    element = layout.element
    if element is not None:
        return all([_classify_layout(element, offset + index * element.size, classes) for index in range(layout.count)])
    if len(layout.variants) == 0:
        _merge_class(classes, offset, layout.size, _CLASS_SSE if layout.ty.kind == FLOAT else _CLASS_INTEGER)
    if layout.tag_kind != NO_TAG:
        _merge_class(classes, offset + layout.tag_offset, layout.tag_size, _CLASS_INTEGER)
    for fields in layout.variants:
        for index in range(len(fields.layouts)):
            if not _classify_layout(fields.layouts[index], offset + fields.offsets[index], classes):
                return False
    return True


def _merge_class(classes: list[int], offset: int, size: int, kind: int) -> None:
    for index in range(offset // 8, (offset + size + 7) // 8):
        classes[index] = max(classes[index], kind)
