"""Target platforms, and the evaluation of `cfg(...)` conditions in manifests."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rbuild.errors import UsageError
from rbuild.system import get_host_triple

Cfg = tuple[str, str | None]

HOST_TRIPLE = get_host_triple()
_LINUX_CFG: frozenset[Cfg] = frozenset(
    [
        ("unix", None),
        ("target_abi", ""),
        ("target_endian", "little"),
        ("target_env", "gnu"),
        ("target_family", "unix"),
        ("target_os", "linux"),
        ("target_pointer_width", "64"),
        ("target_vendor", "unknown"),
        *(("target_has_atomic", width) for width in ("8", "16", "32", "64", "ptr")),
    ]
)
_TARGET_CFGS: dict[str, frozenset[Cfg]] = {
    "x86_64-unknown-linux-gnu": _LINUX_CFG.union(
        [("target_arch", "x86_64")], [("target_feature", feature) for feature in ("fxsr", "sse", "sse2")]
    ),
    "aarch64-unknown-linux-gnu": _LINUX_CFG.union(
        [("target_arch", "aarch64"), ("target_feature", "neon"), ("target_has_atomic", "128")]
    ),
}
# The targets of the native back end, which runs only on one of them. On another host, rustc is asked for the options.
NATIVE_CFGS = _TARGET_CFGS if HOST_TRIPLE in _TARGET_CFGS else {}
HOST_CFG = NATIVE_CFGS.get(HOST_TRIPLE, frozenset())


@dataclass(frozen=True)
class Platform:
    triple: str = HOST_TRIPLE
    cfg: frozenset[Cfg] = HOST_CFG
    is_explicit: bool = False  # named with `--target`
    rustflags: tuple[str, ...] = ()
    linker: str = ""
    runner: tuple[str, ...] = ()
    script_overrides: tuple[tuple[str, str], ...] = ()  # a `links` value, and the output that replaces its script
    # Cargo evaluates conditions with rustc's defaults under `rustflags`, regardless of the profile.
    profile_cfg: frozenset[Cfg] = frozenset([("debug_assertions", None), ("panic", "unwind")])

    def matches_condition(self, condition: str) -> bool:
        """Return whether this platform satisfies `condition`, which is empty, a triple or `cfg(...)`."""
        if not condition.startswith("cfg("):
            return condition in ("", self.triple)
        tokens = re.findall(r'"[^"]*"|\w+|\S', condition)[::-1]
        try:
            result = self._evaluate_predicate(tokens)
            if not tokens:
                return result
        except (IndexError, ValueError):
            pass
        raise UsageError(f"`{condition}` is not a valid cfg expression")

    def _has_cfg(self, entry: Cfg) -> bool:
        return entry in self.cfg or entry in self.profile_cfg

    def _evaluate_predicate(self, tokens: list[str]) -> bool:
        name = tokens.pop()
        if not name.isidentifier():
            raise ValueError(name)
        if tokens[-1] == "=":
            tokens.pop()
            return self._has_cfg((name, tokens.pop().strip('"')))
        if tokens[-1] != "(":
            return name == "true" or self._has_cfg((name, None))
        tokens.pop()
        values = []
        while tokens[-1] != ")":
            values.append(self._evaluate_predicate(tokens))
            if tokens[-1] != ")" and tokens.pop() != ",":
                raise ValueError(name)
        tokens.pop()
        if name in ("all", "any"):
            return all(values) if name == "all" else any(values)
        if name not in ("cfg", "not") or len(values) != 1:
            raise ValueError(name)
        return values[0] == (name == "cfg")


def get_profile_cfg(rustflags: Iterable[str]) -> frozenset[Cfg]:
    """Return the `debug_assertions` and `panic` entries that `rustc --print=cfg` gives on the host."""
    text = re.sub(r"(?<!\S)-O(?!\S)", "-Copt-level=3", " ".join(rustflags))
    pairs = re.findall(r"(?<!\S)(?:-C ?|--codegen[ =])([\w-]+)=?(\S*)", text)
    options = {name.replace("_", "-"): value for name, value in pairs}
    default = "on" if options.get("opt-level", "0") == "0" else "off"
    has_assertions = options.get("debug-assertions", default) not in ("n", "no", "off", "false")
    cfg: frozenset[Cfg] = frozenset([("panic", options.get("panic", "unwind"))])
    return cfg | {("debug_assertions", None)} if has_assertions else cfg


def parse_cfg(text: str) -> Cfg:
    """Parse `text`, the argument of `--cfg`, into a name and an optional value."""
    cfg_match = re.fullmatch(r'\s*(?:r#)?([^\W\d]\w*)\s*(?:=\s*"((?:[^"\\]|\\.)*)"\s*)?', text)
    if cfg_match is None:
        raise UsageError(f'invalid `--cfg` argument `{text}`: expected `key` or `key="value"`')
    return cfg_match[1], None if cfg_match[2] is None else re.sub(r'\\(["\\])', r"\1", cfg_match[2])


def format_cfg(cfg: Iterable[Cfg]) -> list[str]:
    return sorted(name if value is None else f'{name}="{value}"' for name, value in cfg)
