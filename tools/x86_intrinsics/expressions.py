"""Generates the body of an intrinsic that is plain Rust: masks, casts, constructors, reductions and unmasked memory."""

import re

from tools.x86_intrinsics.signatures import Signature

# By stem. `{0}` and `{1}` are the parameters.
_UNMASKED = {
    r"setzero\w*|undefined\w*": "zero_extend(())",
    r"cast\w+|zext\w+|cvts[sd]_f\d\d|cvtsi\d+_si\d+": "zero_extend({0})",
    r"(stream_)?loadu?_\w+": "unsafe {{ read({0}.cast()) }}",
    r"(storeu?|stream)_\w+": "unsafe {{ write({0}.cast(), {1}) }}",
    r"mullox_epi64": "multiply_lanes({0}, !0, {0}, {1})",
    r"cvtmask\d+_u\d+|cvtu\d+_mask\d+|int2mask|mask2int|kmov": "{0} as _",
    r"kadd_mask\d+": "{0}.wrapping_add({1})",
    r"kand(_mask\d+)?": "{0} & {1}",
    r"kandn(_mask\d+)?": "!{0} & {1}",
    r"kor(_mask\d+)?": "{0} | {1}",
    r"kxor(_mask\d+)?": "{0} ^ {1}",
    r"kxnor(_mask\d+)?": "!({0} ^ {1})",
    r"knot(_mask\d+)?": "!{0}",
    r"kshiftli_mask\d+": "{0}.unbounded_shl(COUNT)",
    r"kshiftri_mask\d+": "{0}.unbounded_shr(COUNT)",
    r"kunpackb": "{0} << 8 | {1} & 0xff",
    r"kunpackw": "{0} << 16 | {1} & 0xffff",
    r"kunpackd": "{0} << 32 | {1} & 0xffff_ffff",
    r"kortestz\w*": "({0} | {1} == 0) as _",
    r"kortestc\w*": "(!({0} | {1}) == 0) as _",
    r"ktestz\w*": "({0} & {1} == 0) as _",
    r"ktestc\w*": "(!{0} & {1} == 0) as _",
    r"kortest_\w+": "unsafe {{ *{2} = (!({0} | {1}) == 0) as u8 }}; ({0} | {1} == 0) as u8",
    r"ktest_\w+": "unsafe {{ *{2} = (!{0} & {1} == 0) as u8 }}; ({0} & {1} == 0) as u8",
}
# The value of an inactive lane and the operation, for integers and then for floats. `T` is the element type.
_REDUCTIONS = {
    "add": (("0", "T::wrapping_add"), ("0.0", "|x, y| x + y")),
    "mul": (("1", "T::wrapping_mul"), ("1.0", "|x, y| x * y")),
    "min": (("T::MAX", "|x, y| if x < y { x } else { y }"),) * 2,
    "max": (("T::MIN", "|x, y| if x > y { x } else { y }"),) * 2,
    "and": (("!0", "|x, y| x & y"),),
    "or": (("0", "|x, y| x | y"),),
}


def generate_expression_body(signature: Signature) -> str | None:
    """Return the body of `signature`, or None if it needs an instruction."""
    names = [parameter.name for parameter in signature.parameters]
    operation = signature.stem.partition("_")[0]
    if reduction := re.fullmatch(r"reduce_([a-z]+)_\w+", signature.stem):
        return _generate_reduction(signature, reduction[1])
    if signature.masking:
        return "multiply_lanes(src, k, a, b)" if operation == "mullox" else None
    if re.fullmatch(r"setr?4?|set1", operation):
        lanes = f"[{', '.join(names if operation.startswith('setr') else reversed(names))}]"
        repeat_count = 512 // (int(signature.parameters[0].type_name[1:]) * len(names))
        return f"cast({lanes})" if repeat_count == 1 else f"cast([{lanes}; {repeat_count}])"
    for pattern, template in _UNMASKED.items():
        if re.fullmatch(pattern, signature.stem):
            return template.format(*names)
    return None


def _generate_reduction(signature: Signature, operation: str) -> str:
    element = signature.result
    identity, combine = (text.replace("T:", f"{element}:") for text in _REDUCTIONS[operation][element[0] == "f"])
    lane_count = int(signature.parameters[-1].type_name[3:6]) // int(element[1:])
    mask = "k as u64" if signature.masking else "!0"
    return f"reduce_lanes::<{element}, {lane_count}>(cast(a), {mask}, {identity}, {combine})"
