"""The x86 vector instructions without a target-neutral meaning, as LLVM intrinsics or as inline assembly."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.llvm.writer import IrWriter
from rbuild.compiler.codegen.target.x86_vectors import get_mnemonic, substitute_operands
from rbuild.compiler.lir.vector import VectorOperation

# LLVM can fold these, and choose their encoding. The lanes of the operands and of the result, then the intrinsics for
# 128 and for 256 bits.
_INTRINSICS: Final = {
    "pshufb": ("i8", "i8", "ssse3.pshuf.b.128", "avx2.pshuf.b"),
    "pmaddwd": ("i16", "i32", "sse2.pmadd.wd", "avx2.pmadd.wd"),
    "pmaddubsw": ("i8", "i16", "ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw"),
    "pmulhw": ("i16", "i16", "sse2.pmulh.w", "avx2.pmulh.w"),
    "pmulhuw": ("i16", "i16", "sse2.pmulhu.w", "avx2.pmulhu.w"),
    "psadbw": ("i8", "i64", "sse2.psad.bw", "avx2.psad.bw"),
    "packsswb": ("i16", "i8", "sse2.packsswb.128", "avx2.packsswb"),
    "packssdw": ("i32", "i16", "sse2.packssdw.128", "avx2.packssdw"),
    "packuswb": ("i16", "i8", "sse2.packuswb.128", "avx2.packuswb"),
    "packusdw": ("i32", "i16", "sse41.packusdw", "avx2.packusdw"),
    "cvtps2dq": ("f32", "i32", "sse2.cvtps2dq", "avx.cvt.ps2dq.256"),
    "cvttps2dq": ("f32", "i32", "sse2.cvttps2dq", "avx.cvtt.ps2dq.256"),
    "aesenc": ("i64", "i64", "aesni.aesenc", "aesni.aesenc.256"),
    "aesdec": ("i64", "i64", "aesni.aesdec", "aesni.aesdec.256"),
}


def get_machine_lanes(operation: VectorOperation) -> tuple[str, str]:
    """Return the lane types with which to pass the operands and the result of `operation`."""
    entry = _INTRINSICS.get(get_mnemonic(operation.instruction))
    return ("i64", "i64") if entry is None else (entry[0], entry[1])


def emit_machine_instruction(
    writer: IrWriter, operation: VectorOperation, result_type: str, operands: list[str]
) -> str:
    """Return the result of `operation` on the typed `operands`."""
    arguments = ", ".join(operands)
    entry = _INTRINSICS.get(get_mnemonic(operation.instruction))
    if entry is not None:
        name = entry[3] if operation.result_size == 32 else entry[2]
        return writer.emit_value(f"call {result_type} @llvm.x86.{name}({arguments})")
    templates = ["${3:?}", "${1:?}", "${1:?}" if len(operands) == 1 else "${2:?}"]
    text = substitute_operands(operation, templates).replace(":y}", ":t}")  # LLVM's modifier for a ymm register
    constraints = ["=x", "0", "x", "x" if "${3" in text else "{xmm0}"]  # a third operand may be implicit
    if operation.result_size <= 8:
        constraints[:2] = ["={ax}", "x"]
    elif operation.result_size != operation.operand_sizes[0]:  # a conversion, which only writes its first register
        text = text.replace("${1:", "${0:", 1)
        constraints[1] = "x"
    return writer.emit_value(
        f'call {result_type} asm inteldialect "{text}", "{",".join(constraints[: len(operands) + 1])},~{{flags}}"'
        f"({arguments}) nounwind willreturn memory(none)"
    )
