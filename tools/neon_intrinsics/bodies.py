"""The body of an intrinsic, from tables that are keyed by its name without `v`, `q` and its type suffixes.

In a template, the parameters are `a` to `d` and the constants `N` and `M`. `$T` is the lane type of the result, `$S` that
of the first vector parameter, and `$L` that parameter's lane count. `$a` is lane `i` of `a`, or `a` if it is a scalar.
`$A` is the type of `a`, `$R` that of the result, and `$K` the number of vectors in a tuple.
"""

import re
from string import Template

from tools.x86_intrinsics.signatures import Signature

_VECTOR = re.compile(r"(int|uint|poly|float)(\d+)x(\d+)(?:x(\d))?_t")
_LANE_PREFIXES = {"int": "i", "uint": "u", "poly": "u", "float": "f"}


def _parse_table(text: str) -> dict[str, str]:
    rows = [line.strip().split(": ", 1) for line in text.strip().splitlines()]
    return {key: template for keys, template in rows for key in keys.split()}


# The compiler's vector operations: a name, an immediate, and two operands.
_ANY_OPERATIONS = _parse_table("""
    ceq: eq 0, a, b
    cge: le 0, b, a
    cgt: gt 0, a, b
    cle: le 0, a, b
    clt: lt 0, a, b
    ceqz: eq 0, a, $A([0 as $S; $L])
    cgez: le 0, $A([0 as $S; $L]), a
    cgtz: gt 0, a, $A([0 as $S; $L])
    clez: le 0, a, $A([0 as $S; $L])
    cltz: lt 0, a, $A([0 as $S; $L])
""")
_NUMBER_OPERATIONS = _parse_table("""
    add: add 0, a, b
    sub: sub 0, a, b
    mul: mul 0, a, b
    div: div 0, a, b
    abs: abs 0, a, ()
    sqrt: sqrt 0, a, ()
""")
_INTEGER_OPERATIONS = _parse_table("""
    and: and 0, a, b
    orr: or 0, a, b
    eor: xor 0, a, b
    bic: and_not 0, b, a
    qadd: add_saturating 0, a, b
    qsub: sub_saturating 0, a, b
    min: min 0, a, b
    max: max 0, a, b
    shl_n: shl N, a, ()
    shr_n: shr N, a, ()
""")
# Lane `i` of the result.
_ANY_LANES = _parse_table("""
    dup_n mov_n: a
    dup_lane: a.0[N as usize]
    set_lane: if i == N as usize { a } else { $b }
    get_low: $a
    get_high: a.0[i + $L / 2]
    combine: if i < $L { $a } else { b.0[i - $L] }
    ext: select_lane(&a.0, &b.0, i + N as usize)
    rev16: a.0[i ^ (2 / size_of::<$T>() - 1)]
    rev32: a.0[i ^ (4 / size_of::<$T>() - 1)]
    rev64: a.0[i ^ (8 / size_of::<$T>() - 1)]
    zip1: select_lane(&a.0, &b.0, i % 2 * $L + i / 2)
    zip2: select_lane(&a.0, &b.0, i % 2 * $L + i / 2 + $L / 2)
    uzp1: select_lane(&a.0, &b.0, 2 * i)
    uzp2: select_lane(&a.0, &b.0, 2 * i + 1)
    trn1: select_lane(&a.0, &b.0, i % 2 * $L + (i & !1))
    trn2: select_lane(&a.0, &b.0, i % 2 * $L + (i | 1))
    tbl1 qtbl1: if ($b as u8 as usize) < $L { a.0[$b as u8 as usize] } else { 0 }
    ld1_dup: unsafe { a.read_unaligned() }
    ld1_lane: if i == N as usize { unsafe { a.read_unaligned() } } else { $b }
""")
_INTEGER_LANES = _parse_table("""
    addl addw: ($a as $T).wrapping_add($b as $T)
    subl subw: ($a as $T).wrapping_sub($b as $T)
    mul_n mull mull_n: ($a as $T).wrapping_mul($b as $T)
    mla mla_n mlal mlal_n: $a.wrapping_add(($b as $T).wrapping_mul($c as $T))
    mls mls_n mlsl mlsl_n: $a.wrapping_sub(($b as $T).wrapping_mul($c as $T))
    qdmulh qdmulh_n: (($a as i64 * $b as i64) >> ($T::BITS - 1)).min($T::MAX as i64) as $T
    qrdmulh qrdmulh_n: (($a as i64 * $b as i64 + (1 << ($T::BITS - 2))) >> ($T::BITS - 1)).min($T::MAX as i64) as $T
    qdmull qdmull_n: ($a as $T * $b as $T).saturating_mul(2)
    hadd: (($a as i64 + $b as i64) >> 1) as $T
    rhadd: (($a as i64 + $b as i64 + 1) >> 1) as $T
    abd abdl: $a.abs_diff($b) as $T
    neg: $a.wrapping_neg()
    orn: $a | !$b
    mvn: !$a
    bsl: $a as $T & $b | !$a as $T & $c
    tst: to_mask($a & $b != 0) as $T
    cnt: $a.count_ones() as $T
    clz: $a.leading_zeros() as $T
    shl: if $b as i8 >= 0 { $a.unbounded_shl($b as i8 as u32) } else { $a.unbounded_shr(($b as i8).unsigned_abs() as u32) }
    shll_n: ($a as $T) << N
    shrn_n: $a.unbounded_shr(N as u32) as $T
    rshr_n rshrn_n: (($a as i128 + (1 << N >> 1)) >> N) as $T
    sra_n: $a.wrapping_add($b.unbounded_shr(N as u32))
    sli_n: $b << N | $a & !(!0 << N)
    movl movn: $a as $T
    movl_high: a.0[i + $L / 2] as $T
    qmovn qmovun: $a.clamp($T::MIN as $S, $T::MAX as $S) as $T
    padd: select_lane(&a.0, &b.0, 2 * i).wrapping_add(select_lane(&a.0, &b.0, 2 * i + 1))
    pmin: select_lane(&a.0, &b.0, 2 * i).min(select_lane(&a.0, &b.0, 2 * i + 1))
    pmax: select_lane(&a.0, &b.0, 2 * i).max(select_lane(&a.0, &b.0, 2 * i + 1))
    paddl: a.0[2 * i] as $T + a.0[2 * i + 1] as $T
    padal: $a.wrapping_add(b.0[2 * i] as $T + b.0[2 * i + 1] as $T)
    cvt: $a as $T
""")
_FLOAT_LANES = _parse_table("""
    mul_n: $a * $b
    mla mla_n: $a + $b * $c
    mls mls_n: $a - $b * $c
    neg: -$a
    cvt: $a as $T
""")
# The whole result.
_ANY_RESULTS = _parse_table("""
    get_lane: a.0[N as usize]
    create reinterpret: unsafe { crate::mem::transmute(a) }
    ld1 ld1_x2 ld1_x3 ld1_x4: unsafe { (a as *const $R).read_unaligned() }
    st1 st1_x2 st1_x3 st1_x4: unsafe { (a as *mut $B).write_unaligned(b) }
    st1_lane: unsafe { a.write_unaligned(b.0[N as usize]) }
    ld2 ld3 ld4: unsafe { load_interleaved(a, $K) }
    st2 st3 st4: unsafe { store_interleaved(a, b, $K) }
""")
_INTEGER_RESULTS = _parse_table("""
    addv addlv: fold_lanes(a.0, 0, |sum: $R, lane| sum.wrapping_add(lane as $R))
    minv: fold_lanes(a.0, $R::MAX, $R::min)
    maxv: fold_lanes(a.0, $R::MIN, $R::max)
""")
# By full name: an instruction whose operands are the result, which starts as `a`, and the other parameters.
_INSTRUCTIONS = _parse_table("""
    __crc32b: crc32b {0:w}, {0:w}, {1:w}
    __crc32h: crc32h {0:w}, {0:w}, {1:w}
    __crc32w: crc32w {0:w}, {0:w}, {1:w}
    __crc32d: crc32x {0:w}, {0:w}, {1:x}
    __crc32cb: crc32cb {0:w}, {0:w}, {1:w}
    __crc32ch: crc32ch {0:w}, {0:w}, {1:w}
    __crc32cw: crc32cw {0:w}, {0:w}, {1:w}
    __crc32cd: crc32cx {0:w}, {0:w}, {1:x}
    vaeseq_u8: aese {0}.16b, {1}.16b
    vaesdq_u8: aesd {0}.16b, {1}.16b
    vaesmcq_u8: aesmc {0}.16b, {0}.16b
    vaesimcq_u8: aesimc {0}.16b, {0}.16b
    vsha256hq_u32: sha256h {0:q}, {1:q}, {2}.4s
    vsha256h2q_u32: sha256h2 {0:q}, {1:q}, {2}.4s
    vsha256su0q_u32: sha256su0 {0}.4s, {1}.4s
    vsha256su1q_u32: sha256su1 {0}.4s, {1}.4s, {2}.4s
""")


def generate_body(signature: Signature) -> str:
    """Return the body of `signature` without its braces, or "" if it has no implementation."""
    if signature.name in _INSTRUCTIONS:
        return _format_instruction(signature)
    vectors = [match for parameter in signature.parameters if (match := _VECTOR.fullmatch(parameter.type_name))]
    result = _VECTOR.fullmatch(signature.result)
    source = vectors[0] if vectors else result
    if source is None or any(match[1] + match[2] == "float16" for match in [*vectors, result or source]):
        return ""
    values = {"S": _get_lane_type(source), "L": source[3], "K": source[4], "R": signature.result}
    for parameter in signature.parameters:
        values[parameter.name] = parameter.name + (".0[i]" if _VECTOR.fullmatch(parameter.type_name) else "")
        values[parameter.name.upper()] = parameter.type_name
    is_integer = source[1] in ("int", "uint") and not re.search(r"_p\d|^vbsl.*_f", signature.name)
    if template := _find_template(signature.name, _ANY_RESULTS | (_INTEGER_RESULTS if is_integer else {})):
        return Template(template).substitute(values)
    operations = _ANY_OPERATIONS | (_NUMBER_OPERATIONS if is_integer or source[1] == "float" else {})
    if template := _find_template(signature.name, operations | (_INTEGER_OPERATIONS if is_integer else {})):
        name, _, operands = Template(template).substitute(values).partition(" ")
        return f'unsafe {{ vector_op("{name}.{values["S"]}", {operands}, ()) }}'
    arithmetic = _INTEGER_LANES if is_integer else _FLOAT_LANES if source[1] == "float" else {}
    template = _find_template(signature.name, _ANY_LANES | arithmetic)
    if not template or result is None:
        return ""
    return f"{signature.result}(map_lanes(|i| {Template(template).substitute(values, T=_get_lane_type(result))}))"


def _get_lane_type(vector: re.Match[str]) -> str:
    return _LANE_PREFIXES[vector[1]] + vector[2]


def _find_template(name: str, table: dict[str, str]) -> str:
    key = re.sub(r"_[usfp]\d+", "", name.removeprefix("v")).replace("_laneq", "_lane")
    return table.get(key) or table.get(re.sub(r"^([a-z\d]+)q(?=_|$)", r"\1", key), "")


def _format_instruction(signature: Signature) -> str:
    register_class = "vreg" if signature.name.startswith("v") else "reg"
    operands = "".join(f", in({register_class}) {parameter.name}" for parameter in signature.parameters[1:])
    call = f'asm!("{_INSTRUCTIONS[signature.name]}", inout({register_class}) a => result{operands})'
    return f"let result; unsafe {{ {call} }}; result"
