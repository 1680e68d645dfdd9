"""The current target, and the signatures of functions on it, for both callers and callees."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.target.aapcs64 import AARCH64_LINUX
from rbuild.compiler.codegen.target.spec import CSignature, Target
from rbuild.compiler.codegen.target.system_v import X86_64_LINUX
from rbuild.compiler.lir.ir import WordPart
from rbuild.compiler.lir.signature import Signature, get_word_parameter
from rbuild.compiler.model.architecture import AARCH64, get_architecture
from rbuild.compiler.mono.layout import Layout
from rbuild.compiler.query.database import register_table
from rbuild.compiler.types.ty.kinds import ABIS, FN_ABI_SHIFT, FN_VARIADIC

_RUST_SIGNATURES: Final[dict[int, Signature]] = register_table("Rust signatures", {})


def get_target() -> Target:
    return AARCH64_LINUX if get_architecture() == AARCH64 else X86_64_LINUX


def is_c_abi(flags: int) -> bool:
    """Return whether the function pointer `flags` specify an ABI other than Rust's."""
    return flags >> FN_ABI_SHIFT != 0


def abi_may_unwind(flags: int) -> bool:
    return flags >> FN_ABI_SHIFT == 0 or ABIS[flags >> FN_ABI_SHIFT].endswith("-unwind")


def classify_c_signature(arguments: list[Layout], result: Layout, flags: int) -> CSignature:
    abi = ABIS[flags >> FN_ABI_SHIFT]
    classified = get_target().classify_c_signature(arguments, result, abi, flags & FN_VARIADIC != 0)
    classified.signature.is_c_abi = True
    classified.signature.may_unwind = abi_may_unwind(flags)
    return classified


def get_rust_signature(word_count: int, float_mask: int, results: list[WordPart]) -> Signature:
    """Return the signature with `word_count` argument words, of which those whose bit is set in `float_mask` are floats."""
    key = (float_mask | 1 << word_count) << 4
    for index in range(len(results)):
        key |= (2 if results[index].is_float else 1) << 2 * index
    signature = _RUST_SIGNATURES.get(key)
    if signature is None:
        signature = Signature(
            [get_word_parameter(float_mask >> index & 1 != 0) for index in range(word_count)],
            [get_word_parameter(result.is_float) for result in results],
        )
        _RUST_SIGNATURES[key] = signature
    return signature
