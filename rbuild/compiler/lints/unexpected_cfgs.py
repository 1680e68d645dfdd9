"""The `unexpected_cfgs` lint: compares `cfg` predicates with the well-known ones and those of `--check-cfg`."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.query.database import register_cache
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_VALUE, ATTR_WORD, Attr

_WELL_KNOWN_NAMES: Final = """
    clippy contract_checks debug_assertions doc doctest fmt_debug miri overflow_checks proc_macro relocation_model
    rustfmt sanitize sanitizer_cfi_generalize_pointers sanitizer_cfi_normalize_integers target_feature
    target_has_atomic_equal_alignment target_has_atomic_load_store target_thread_local ub_checks unix windows"""
_WELL_KNOWN_VALUES: Final = {
    "panic": """abort immediate-abort unwind""",
    "target_arch": """
        aarch64 amdgpu arm arm64ec avr bpf csky hexagon loongarch32 loongarch64 m68k mips mips32r6 mips64 mips64r6
        msp430 nvptx64 powerpc powerpc64 riscv32 riscv64 s390x sparc sparc64 wasm32 wasm64 x86 x86_64 xtensa""",
    "target_endian": """big little""",
    "target_env": """
        gnu macabi mlibc msvc musl newlib nto70 nto71 nto71_iosock nto80 ohos p1 p2 p3 relibc sgx sim uclibc v5""",
    "target_family": """unix wasm windows""",
    "target_os": """
        aix amdhsa android cuda cygwin dragonfly emscripten espidf freebsd fuchsia haiku helenos hermit horizon hurd
        illumos ios l4re linux lynxos178 macos managarm motor netbsd none nto nuttx openbsd psp psx qurt redox rtems
        solaris solid_asp3 teeos trusty tvos uefi unknown vexos visionos vita vxworks wasi watchos windows xous zkvm""",
    "target_pointer_width": """16 32 64""",
    "target_vendor": """
        amd apple espressif fortanix ibm kmc mti nintendo nvidia openwrt pc risc0 sony sun unikraft unknown uwp vex
        win7 wrs""",
    "target_abi": """
        abi64 abiv2 abiv2hf eabi eabihf elfv1 elfv2 fortanix ilp32 ilp32e llvm macabi sim softfloat spe uwp vec-
        extabi x32""",
    "target_has_atomic": """128 16 32 64 8 ptr""",
}
_ANY: Final = "\0any"  # stands for every name or value
_NO_VALUE: Final = "\0none"
_VALUES_ARGUMENT: Final = re.compile(r"\bvalues\s*\((.*)\)", re.DOTALL)
_STRING: Final = re.compile(r'"([^"]*)"')
_EXPECTED_BY_OPTIONS: Final[dict[str, dict[str, set[str]]]] = register_cache("expected cfgs", {})


def find_unexpected_cfgs(predicate: Attr, options: tuple[str, ...]) -> list[tuple[str, int]]:
    """Return a message and a span for each part of `predicate` that the `--check-cfg` `options` do not declare."""
    if not options:
        return []
    if predicate.form == ATTR_LIST:
        return [unexpected for operand in predicate.args for unexpected in find_unexpected_cfgs(operand, options)]
    if (predicate.form != ATTR_WORD and predicate.form != ATTR_VALUE) or not predicate.is_well_formed:
        return []
    expected = _get_expected_cfgs(options)
    values = expected.get(predicate.name)
    if values is None:
        return [] if _ANY in expected else [(f"unexpected `cfg` condition name: `{predicate.name}`", predicate.span)]
    if _ANY in values or (predicate.value if predicate.form == ATTR_VALUE else _NO_VALUE) in values:
        return []
    value = f"`{predicate.value}`" if predicate.form == ATTR_VALUE else "(none)"
    return [(f"unexpected `cfg` condition value: {value}", predicate.span)]


def _get_expected_cfgs(options: tuple[str, ...]) -> dict[str, set[str]]:
    key = "\n".join(options)
    expected = _EXPECTED_BY_OPTIONS.get(key)
    if expected is None:
        expected = {name: {_ANY} for name in _WELL_KNOWN_NAMES.split()}
        expected.update({name: {"", _NO_VALUE, *values.split()} for name, values in _WELL_KNOWN_VALUES.items()})
        for option in options:
            _add_expected_cfgs(option.strip().removeprefix("cfg").strip()[1:-1], expected)
        _EXPECTED_BY_OPTIONS[key] = expected
    return expected


def _add_expected_cfgs(arguments: str, expected: dict[str, set[str]]) -> None:
    """Add the `arguments` of one `cfg(NAME, .., values(..))` to `expected`."""
    match = _VALUES_ARGUMENT.search(arguments)
    values = {_NO_VALUE}
    if match is not None:
        arguments = arguments[: match.start()]
        values = set(_STRING.findall(match[1]))
        keywords = _STRING.sub("", match[1])
        values.update([value for keyword, value in (("any", _ANY), ("none", _NO_VALUE)) if keyword in keywords])
    for argument in arguments.split(","):
        name = argument.strip().removeprefix("r#")
        expected.setdefault(_ANY if name.startswith("any(") else name, set()).update(values)
