"""The LLVM attributes of a function and of its parameters, which state what Rust's rules guarantee."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.llvm.summary import (
    HAS_INLINE_HINT,
    HAS_TARGET_FEATURES,
    IS_ALWAYS_INLINED,
    IS_COLD,
    NEEDS_FULL_PIPELINE,
)
from rbuild.compiler.codegen.llvm.syntax import TARGET_FEATURES_PREFIX
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.target_features import list_target_features
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CLOSURE, FN
from rbuild.compiler.mono.instance import DROP_GLUE, FUNCTION, Instance
from rbuild.compiler.mono.layout import METADATA_VTABLE, REPR_UNSIZED
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.types.lang_items import UNPIN
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.solver import is_freeze, predicate_holds
from rbuild.compiler.types.ty.kinds import REF, Ty, get_pointee

INLINE_HINT: Final = "inlinehint"
INLINE_ALWAYS: Final = "alwaysinline"
INLINE_NEVER: Final = "noinline"
_LLVM_FEATURE_NAMES: Final = {
    "bmi1": "bmi", "cmpxchg16b": "cx16", "pclmulqdq": "pclmul", "rdrand": "rdrnd",
    "dpb": "ccpp", "dpb2": "ccdp", "fcma": "complxnum", "fhm": "fp16fml", "fp16": "fullfp16", "frintts": "fptoint",
    "paca": "pauth", "pacg": "pauth", "pmuv3": "perfmon", "rcpc2": "rcpc-immo",
}  # fmt: skip
_SIZE_ATTRIBUTES: Final = {"s": " optsize", "z": " optsize minsize"}


def get_inline_attribute(instance: Instance) -> str:
    if instance.kind != FUNCTION:
        return "" if instance.kind == DROP_GLUE else INLINE_HINT
    item = instance.owner
    hint = get_attribute(item, "inline") if item.kind == FN else None
    if hint is None:
        return INLINE_HINT if item.kind == CLOSURE else ""
    argument = hint.args[0].name if len(hint.args) > 0 else ""
    return INLINE_NEVER if argument == "never" else INLINE_ALWAYS if argument == "always" else INLINE_HINT


def format_function_attributes(instance: Instance, has_explicit_symbol: bool) -> str:
    attributes = f'uwtable "probe-stack"="inline-asm" {get_inline_attribute(instance)}'
    attributes += _get_size_attributes(instance) + (" cold" if _is_cold(instance) else "")
    features = list_target_features(instance)
    if len(features) > 0:
        attributes += f' {TARGET_FEATURES_PREFIX}{format_target_features(features)}"'
    # Otherwise a loop in a program's own `memset` would become a call of `memset`.
    return attributes + ' "no-builtins"' if has_explicit_symbol else attributes


def compute_summary_flags(instance: Instance) -> int:
    hint = get_inline_attribute(instance)
    flags = IS_ALWAYS_INLINED if hint == INLINE_ALWAYS else HAS_INLINE_HINT if hint == INLINE_HINT else 0
    if len(list_target_features(instance)) > 0:
        flags |= HAS_TARGET_FEATURES | NEEDS_FULL_PIPELINE
    if _get_size_attributes(instance):
        flags |= NEEDS_FULL_PIPELINE
    return flags | IS_COLD if _is_cold(instance) else flags


def _get_size_attributes(instance: Instance) -> str:
    return _SIZE_ATTRIBUTES.get(instance.owner.crate.spec.opt_level, "") if instance.kind == FUNCTION else ""


def _is_cold(instance: Instance) -> bool:
    return instance.kind == FUNCTION and instance.owner.kind == FN and get_attribute(instance.owner, "cold") is not None


def format_target_features(features: list[str]) -> str:
    """Return LLVM's feature string for the Rust names `features`."""
    return ",".join(["+" + _LLVM_FEATURE_NAMES.get(name, name) for name in features])


def compute_param_attributes(lowered: LoweredFunction) -> dict[int, str]:
    """Return the attributes of the parameters of `lowered`, by the index of their first word."""
    instance = lowered.instance
    # The sysroot's unsafe code has not been audited against the aliasing rules.
    is_audited = instance.kind == FUNCTION and instance.owner.crate.origin != SYSROOT
    follows_aliasing_rules = is_audited and instance.owner.kind in (FN, CLOSURE)
    attributes: dict[int, str] = {}
    for index, layout in lowered.param_layouts.items():
        if layout.ty.kind == REF:
            is_unaliased = follows_aliasing_rules and _is_unaliased_reference(layout.ty)
            attributes[index] = _format_unaliased_attributes(layout.ty) if is_unaliased else "nonnull "
    return attributes


def _format_unaliased_attributes(reference: Ty) -> str:
    layout = get_layout(get_pointee(reference))
    has_size = layout.repr_kind != REPR_UNSIZED and layout.size > 0
    return f"nonnull noalias dereferenceable({layout.size}) " if has_size else "nonnull noalias "


def _is_unaliased_reference(reference: Ty) -> bool:
    """Return whether no other pointer can write to the pointee of `reference` during a call."""
    pointee = get_pointee(reference)
    layout = get_layout(pointee)
    if layout.repr_kind == REPR_UNSIZED and layout.metadata == METADATA_VTABLE:
        return False
    if reference.value == 0:
        return is_freeze(MONO_ENV, pointee)
    return predicate_holds(MONO_ENV, UNPIN.make_trait_ref(pointee))
