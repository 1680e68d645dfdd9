"""Tracked reads of the parts of a workspace crate's `CrateSpec` that its identity does not cover.

A query must read `cfg`, `check_cfg`, `test`, `crate_type` and `externs` through this module. Code that builds a crate's metadata may
read the last three directly, since `resolve.incremental.reconfigure` handles their changes.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.architecture import get_architecture
from rbuild.compiler.model.crate import CRATE_LIST, CRATES, SYSROOT, WORKSPACE, Crate
from rbuild.compiler.query.engine import InputKind, record_dependency
from rbuild.compiler.query.fingerprint import fingerprint_text

_ALL_OPTIONS: Final = "options"
_TEST: Final = "test"
_CRATE_TYPE: Final = "type"
_DEPENDENCIES: Final = "dependencies"
_EXPECTED_OPTIONS: Final = "expected"
_OPTION_PREFIX: Final = "cfg "
_EXTERN_PREFIX: Final = "extern "
_DESCRIPTIONS: Final = {
    _ALL_OPTIONS: "the configuration options",
    _EXPECTED_OPTIONS: "the `--check-cfg` flags",
    _TEST: "the `--test` flag",
    _CRATE_TYPE: "the crate type",
    _DEPENDENCIES: "the dependencies",
}


def is_cfg_enabled(crate: Crate, name: str, value: str | None) -> bool:
    if crate.origin == WORKSPACE:
        _record_setting(crate, _OPTION_PREFIX + (name if value is None else f"{name}={value}"))
    elif crate.origin == SYSROOT and name == "target_arch":
        return value == get_architecture()
    return (name, value) in crate.spec.cfg


def record_cfg_dependency(crate: Crate) -> None:
    """Record that the running query depends on every configuration option of `crate`."""
    _record_setting(crate, _ALL_OPTIONS)


def get_check_cfg(crate: Crate) -> tuple[str, ...]:
    _record_setting(crate, _EXPECTED_OPTIONS)
    return crate.spec.check_cfg


def is_test_crate(crate: Crate) -> bool:
    _record_setting(crate, _TEST)
    return crate.spec.test


def get_crate_type(crate: Crate) -> str:
    _record_setting(crate, _CRATE_TYPE)
    return crate.spec.crate_type


def get_externs(crate: Crate) -> dict[str, Crate]:
    """Return the direct dependencies of `crate` by name, and record a dependency on its whole dependency graph."""
    _record_setting(crate, _DEPENDENCIES)
    return crate.externs


def find_extern(crate: Crate, name: str) -> Crate | None:
    """Return the direct dependency `name` of `crate`, and record a dependency on that name only."""
    _record_setting(crate, _EXTERN_PREFIX + name)
    return crate.externs.get(name)


def _record_setting(crate: Crate, setting: str) -> None:
    if crate.origin == WORKSPACE:
        record_dependency(CONFIGURATION_INPUT.get_node(f"{crate.identity}|{setting}"))


@final
class _ConfigurationInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        identity, _, setting = key.partition("|")
        crate = CRATES.get(identity)
        if crate is None:
            return ""
        spec = crate.spec
        if setting == _TEST:
            return str(spec.test)
        if setting == _CRATE_TYPE:
            return spec.crate_type
        if setting == _EXPECTED_OPTIONS:
            return fingerprint_text(repr(spec.check_cfg))
        if setting == _ALL_OPTIONS:
            return fingerprint_text(" ".join(sorted([repr(option) for option in spec.cfg])))
        if setting == _DEPENDENCIES:
            visible = [other for other in CRATE_LIST if other.bit & crate.visible_crates]
            return fingerprint_text(" ".join(sorted([f"{other.identity} {other.spec.externs}" for other in visible])))
        if setting.startswith(_EXTERN_PREFIX):
            dependency = crate.externs.get(setting.removeprefix(_EXTERN_PREFIX))
            return "" if dependency is None else fingerprint_text(dependency.identity)
        name, separator, value = setting.removeprefix(_OPTION_PREFIX).partition("=")
        return str((name, value if separator else None) in spec.cfg)

    def describe(self, key: str) -> str:
        identity, _, setting = key.partition("|")
        subject = _DESCRIPTIONS.get(setting) or f"the configuration option `{setting.removeprefix(_OPTION_PREFIX)}`"
        if setting.startswith(_EXTERN_PREFIX):
            subject = f"the dependency `{setting.removeprefix(_EXTERN_PREFIX)}`"
        return f"{subject} of `{identity.rpartition('_')[0]}`"


CONFIGURATION_INPUT: Final = _ConfigurationInput("configuration")
