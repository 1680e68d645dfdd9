"""Converts compilations to the compiler's `CrateSpec`s."""

from __future__ import annotations

from collections.abc import Iterable

from rbuild.compiler.light_api import HIGH_DURABILITY, WORKSPACE, CrateSpec
from rbuild.engine.compilation import Compilation

_SPECS: dict[str, tuple[Compilation, CrateSpec]] = {}  # by identity
_BASE_ENVIRONMENT: dict[str, str] = {}  # of `_SPECS`


def get_crate_specs(crates: Iterable[Compilation], env: dict[str, str]) -> tuple[CrateSpec, ...]:
    """Return the specs of `crates`. While a compilation and `env` are unchanged, its spec is the identical object."""
    if env != _BASE_ENVIRONMENT:
        _SPECS.clear()
        _BASE_ENVIRONMENT.clear()
        _BASE_ENVIRONMENT.update(env)
    specs = []
    for crate in crates:
        entry = _SPECS.get(crate.identity)
        if entry is None or entry[0] is not crate:
            entry = _SPECS[crate.identity] = (crate, _create_spec(crate, env))
        specs.append(entry[1])
    return tuple(specs)


def _create_spec(crate: Compilation, env: dict[str, str]) -> CrateSpec:
    flags = crate.flags
    types = ["lib" if name == "rlib" else name for name in flags.crate_types]
    return CrateSpec(
        crate.identity,
        flags.crate_name,
        crate.base_directory,
        flags.inputs[0],
        edition=int(flags.get_last("--edition", "2015")),
        root_alias=crate.root_alias,
        origin=HIGH_DURABILITY if crate.is_immutable else WORKSPACE,
        crate_type="proc-macro" if flags.is_proc_macro else "lib" if "lib" in types else types[0],
        test=flags.test,
        cfg=flags.cfg,
        externs=tuple((name, other.identity) for name, other in crate.externs),
        overflow_checks=flags.is_enabled("overflow-checks", flags.debug_assertions),
        panic_aborts=flags.codegen.get("panic") == "abort",
        debug_info=flags.is_enabled("debuginfo", False),
        architecture=flags.architecture,
        opt_level=flags.get_llvm_level(crate.is_immutable),
        lint_levels=tuple(flags.lints),
        cap_lints=(flags.get_all("--cap-lints") or ["forbid"])[0],
        check_cfg=tuple(flags.get_all("--check-cfg")),
        env=crate.get_environment(env),
    )
