"""The x86-64 features that `-C target-cpu` and `-C target-feature` enable, as `cfg(target_feature)` names them."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from rbuild.system import read_processor_flags

# The names that `is_x86_feature_detected!` can find.
HOST_FEATURES = (
    "adx aes avx avx2 avx512bf16 avx512bitalg avx512bw avx512cd avx512dq avx512f avx512fp16 avx512ifma avx512vbmi "
    "avx512vbmi2 avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq avxifma avxneconvert avxvnni avxvnniint16 "
    "avxvnniint8 bmi1 bmi2 cmpxchg16b ermsb f16c fma fxsr gfni kl lzcnt movbe pclmulqdq popcnt rdrand rdseed sha "
    "sha512 sm3 sm4 sse sse2 sse3 sse4.1 sse4.2 sse4a ssse3 tbm vaes vpclmulqdq widekl xsave xsavec xsaveopt xsaves"
).split()
BASELINE_FEATURES = frozenset(["fxsr", "sse", "sse2"])
_STABLE_FEATURES = frozenset(HOST_FEATURES) - {"ermsb"}
# Each feature, and those that directly imply it.
_DEPENDENTS = {
    "sse3": "ssse3 sse4a",
    "ssse3": "sse4.1",
    "sse4.1": "sse4.2",
    "sse4.2": "avx",
    "avx": "avx2 f16c fma sm3 vpclmulqdq",
    "avx2": "avx512f avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4 vaes",
    "f16c": "avx512f",
    "fma": "avx512f",
    "avx512f": "avx512bw avx512cd avx512dq avx512ifma avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq",
    "avx512bw": "avx512bf16 avx512bitalg avx512fp16 avx512vbmi avx512vbmi2",
    "aes": "vaes",
    "pclmulqdq": "vpclmulqdq",
    "kl": "widekl",
    "xsave": "xsavec xsaveopt xsaves",
}
# Each processor has the features of the processors that it names too.
CPU_FEATURES = {
    "x86-64": "",
    "x86-64-v2": "cmpxchg16b popcnt sse4.2",
    "x86-64-v3": "x86-64-v2 avx2 bmi1 bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "x86-64-v3 avx512bw avx512cd avx512dq avx512vl",
    "core2": "cmpxchg16b ssse3",
    "nehalem": "x86-64-v2",
    "westmere": "x86-64-v2 pclmulqdq",
    "sandybridge": "westmere avx xsaveopt",
    "ivybridge": "sandybridge f16c rdrand",
    "haswell": "x86-64-v3 pclmulqdq rdrand xsaveopt",
    "broadwell": "haswell adx rdseed",
    "skylake": "broadwell aes xsavec xsaves",
    "skylake-avx512": "skylake x86-64-v4",
    "cascadelake": "skylake-avx512 avx512vnni",
    "icelake-client": "cascadelake avx512bitalg avx512ifma avx512vbmi avx512vbmi2 avx512vpopcntdq gfni sha vaes vpclmulqdq",
    "icelake-server": "icelake-client",
    "tigerlake": "icelake-client avx512vp2intersect",
    "alderlake": "skylake avxvnni gfni sha vaes vpclmulqdq widekl",
    "raptorlake": "alderlake",
    "sapphirerapids": "icelake-client avx512bf16 avx512fp16 avxvnni",
    "znver1": "skylake sha sse4a",
    "znver2": "znver1",
    "znver3": "znver1 vaes vpclmulqdq",
    "znver4": "icelake-client avx512bf16 sse4a",
    "znver5": "znver4 avx512vp2intersect avxvnni",
}
# Where /proc/cpuinfo differs by more than underscores.
_KERNEL_NAMES = {
    "pni": "sse3",
    "sse4_1": "sse4.1",
    "sse4_2": "sse4.2",
    "sha_ni": "sha",
    "abm": "lzcnt",
    "cx16": "cmpxchg16b",
}


def compute_target_features(triple: str, cpu: str, switches: str) -> frozenset[str] | None:
    """Return the features beyond the baseline for `target-cpu=cpu` and `target-feature=switches`, either of which may
    be empty. Return None if the native back end does not support them.
    """
    if triple != "x86_64-unknown-linux-gnu":
        return None if cpu or switches else frozenset()
    if cpu not in ("", "native", *CPU_FEATURES):
        return None
    features = set(_read_host_features() if cpu == "native" else _list_cpu_features(cpu))
    for switch in filter(None, switches.split(",")):
        name = switch[1:]
        if switch[0] == "+" and name in _STABLE_FEATURES:
            features |= _list_implied_features(name)
        elif switch[0] == "-" and name in _STABLE_FEATURES - BASELINE_FEATURES:
            features = {feature for feature in features if name not in _list_implied_features(feature)}
        elif switch != "-crt-static":
            return None
    return frozenset(features) - BASELINE_FEATURES


def find_target_features(triple: str, rustflags: Iterable[str]) -> frozenset[str] | None:
    """Like `compute_target_features`, for the options among `rustflags`."""
    text = " ".join(rustflags)
    cpus = re.findall(r"target[-_]cpu=(\S*)", text)
    return compute_target_features(triple, "".join(cpus[-1:]), ",".join(re.findall(r"target[-_]feature=(\S*)", text)))


def _list_implied_features(feature: str) -> set[str]:
    """Return `feature` and those that it implies."""
    bases = [base for base, dependents in _DEPENDENTS.items() if feature in dependents.split()]
    return {feature}.union(*map(_list_implied_features, bases))


def _list_cpu_features(cpu: str) -> set[str]:
    features: set[str] = set()
    for name in CPU_FEATURES.get(cpu, "").split():
        features |= _list_cpu_features(name) if name in CPU_FEATURES else _list_implied_features(name)
    return features


@functools.cache
def _read_host_features() -> frozenset[str]:
    flags = read_processor_flags()
    return _STABLE_FEATURES.intersection(_KERNEL_NAMES.get(flag, flag.replace("_", "")) for flag in flags)
