"""Crates: the specification that the build passes to the compiler, and the compiler's interface for reading files."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Final, final

from mypy_extensions import mypyc_attr

from rbuild.compiler.query.database import CrateScoped, Eviction, register_table
from rbuild.compiler.query.engine import InputKind, InputNode
from rbuild.compiler.query.fingerprint import TEST_VARIANT, fingerprint_text

SYSROOT: Final = 0  # fixed by the compiler's version: reading it records no dependency
HIGH_DURABILITY: Final = 1  # known to be valid and rarely edited: one input covers the whole crate
WORKSPACE: Final = 2  # fully checked, with fine-grained inputs


@dataclass(frozen=True)
class CrateSpec:
    """All properties of a crate except its source text.

    `identity` covers every field except `directory` and `env`. That of a workspace crate may also omit `cfg`, `externs`,
    `test` and `crate_type`, which queries read through `model.configuration`.
    """

    identity: str  # an identifier: the name, `_`, and a hash
    name: str
    directory: str  # absolute; the base of relative paths, never part of a key
    root_file: str  # as printed by `file!()` and diagnostics
    edition: int = 2021
    root_alias: str = ""  # of a doc test: the file that its spans name, and that `include!` is relative to
    origin: int = WORKSPACE
    crate_type: str = "lib"  # bin, lib, staticlib, cdylib or proc-macro
    test: bool = False
    cfg: frozenset[tuple[str, str | None]] = frozenset()  # including the target's values
    externs: tuple[tuple[str, str], ...] = ()  # (name in source, identity), without the sysroot
    overflow_checks: bool = True
    panic_aborts: bool = False
    debug_info: bool = True
    architecture: str = "x86_64"  # its `target_arch`
    opt_level: str = ""  # empty unless LLVM optimizes the crate
    lint_levels: tuple[tuple[str, str], ...] = ()  # (lint, allow | warn | deny | forbid); the last one wins
    cap_lints: str = "forbid"
    check_cfg: tuple[str, ...] = ()  # the values of `--check-cfg`
    env: dict[str, str] = field(default_factory=dict, compare=False)  # the variables visible to `env!`


def get_env_var(spec: CrateSpec, name: str) -> str | None:
    return lookup_env_var(spec.directory, spec.env, name) if name.startswith("=") else spec.env.get(name)


def lookup_env_var(directory: str, env: dict[str, str], name: str) -> str | None:
    """Return the variable `name`. Two reserved, otherwise invalid names denote a macro's working directory and its
    whole environment.
    """
    if name == "=environment":
        return fingerprint_text(repr(sorted(env.items())))
    return directory if name == "=directory" else env.get(name)


@mypyc_attr(allow_interpreted_subclasses=True)
class FileLoader:
    """The compiler's only access to the file system. Within one build, a path always yields the same bytes."""

    def read_file(self, path: str) -> bytes | None:
        """Return the contents of the file at the absolute `path`, or None if it does not exist."""
        raise NotImplementedError

    def invalidate(self, path: str) -> None:
        """Discard the cached contents of `path`, which a procedural macro has modified."""


@final
class Crate(CrateScoped):
    """A crate, interned by identity in each process. Its items are stored by `resolve`."""

    def __init__(self, spec: CrateSpec, bit: int) -> None:
        self.spec = spec  # replaced by each `declare_crate`
        self.identity: Final = spec.identity
        self.name: Final = spec.name
        self.edition: Final = spec.edition
        self.origin: Final = spec.origin
        self.bit: Final = bit
        self.externs: dict[str, Crate] = {}
        self.visible_crates = 0  # bit set of this crate, its transitive dependencies and the sysroot
        self.has_fixed_dependencies = False  # neither it nor a transitive dependency is in the workspace
        self.graph_serial = 0  # increases when its or a dependency's settings change; exceeds each dependency's
        self.content_fingerprint = ""  # high durability only: covers all inputs of its metadata, transitively
        self._crate_input: InputNode | None = None

    def get_crate_bits(self) -> int:
        return self.bit

    def resolve_externs(self) -> None:
        """Derive the dependency graph from `spec`."""
        self.externs = {name: CRATES[identity] for name, identity in self.spec.externs}
        self.visible_crates = self.bit
        self.has_fixed_dependencies = self.origin != WORKSPACE
        for other in CRATE_LIST:
            if other.origin == SYSROOT:
                self.visible_crates |= other.bit
        for other in self.externs.values():
            self.visible_crates |= other.visible_crates
            self.has_fixed_dependencies = self.has_fixed_dependencies and other.has_fixed_dependencies
        _COUNTERS.graph_serial += 1
        self.graph_serial = _COUNTERS.graph_serial

    def get_input(self, kind: InputKind, key: str) -> InputNode | None:
        """Return the input to pass to `record_dependency` when reading `key` of `kind` from this crate."""
        if self.origin == WORKSPACE:
            return kind.get_node(key)
        if self.origin == HIGH_DURABILITY and self._crate_input is None:
            self._crate_input = WHOLE_CRATE_INPUT.get_node(self.identity)
        return self._crate_input


@final
class _WholeCrateInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        crate = CRATES.get(key)
        return "" if crate is None else crate.content_fingerprint

    def describe(self, key: str) -> str:
        return f"the crate `{key.rpartition('_')[0]}`"


@final
class _Counters:
    """Bits are never reused, so a bit set in a surviving cache key cannot come to mean another crate."""

    def __init__(self) -> None:
        self.next_bit = 1
        self.graph_serial = 0
        self.test_variant_bits = 0


_COUNTERS: Final = _Counters()
CRATES: Final[dict[str, Crate]] = register_table("crates", {})
CRATE_LIST: Final[list[Crate]] = register_table("crate list", [])  # ordered by `graph_serial`
WHOLE_CRATE_INPUT: Final = _WholeCrateInput("crate")


def declare_crate(spec: CrateSpec) -> Crate:
    """Return the interned crate for `spec`. The sysroot must be declared first, and dependencies before their
    dependents.
    """
    crate = CRATES.get(spec.identity)
    if crate is None:
        crate = Crate(spec, _COUNTERS.next_bit)
        _COUNTERS.next_bit <<= 1
        _COUNTERS.test_variant_bits |= crate.bit if spec.identity.endswith(TEST_VARIANT) else 0
        CRATES[spec.identity] = crate
    elif crate.has_fixed_dependencies or not _is_reconfigured(crate, spec):
        crate.spec = spec
        return crate
    else:
        CRATE_LIST.remove(crate)
    crate.spec = spec
    crate.resolve_externs()
    CRATE_LIST.append(crate)
    return crate


def _is_reconfigured(crate: Crate, spec: CrateSpec) -> bool:
    """Return whether `spec` changes the settings of `crate`, or a dependency's have changed since it was declared."""
    return spec != crate.spec or any(other.graph_serial > crate.graph_serial for other in crate.externs.values())


def includes_test_variant(crate_bits: int) -> bool:
    return crate_bits & _COUNTERS.test_variant_bits != 0


def plan_eviction(crates: list[Crate]) -> Eviction:
    """Return the argument of `evict_crate` that evicts `crates` and their transitive dependents."""
    crate_bits = 0
    for crate in crates:
        if crate.origin == SYSROOT:
            raise ValueError(f"the sysroot crate `{crate.name}` cannot be evicted")
        if CRATES.get(crate.identity) is not crate:
            raise ValueError(f"the crate `{crate.name}` was already evicted")
        crate_bits |= crate.bit
    evicted: list[Crate] = []
    while len(dependents := [other for other in CRATE_LIST if other.visible_crates & crate_bits]) > len(evicted):
        evicted = dependents  # repeated, since a crate that the last build did not declare may have an outdated graph
        crate_bits = sum([other.bit for other in evicted])
    return Eviction(crate_bits, [other.identity for other in evicted])
