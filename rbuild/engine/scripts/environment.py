"""The variables that cargo gives a build script."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Mapping

from rbuild.engine.planner import get_package_variables
from rbuild.project.manifest import to_variable_name
from rbuild.project.platform import HOST_TRIPLE
from rbuild.project.units import BuildScriptStep

# The script's own values replace these, or it has none.
_NOT_INHERITED = ("RUSTFLAGS", "RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER")


def create_script_environment(
    base: Mapping[str, str], variables: Mapping[str, str], library_directories: list[str]
) -> dict[str, str]:
    """Return `base` with `variables`, and with `library_directories` first in the dynamic library search path."""
    env = {name: value for name, value in base.items() if name not in _NOT_INHERITED} | dict(variables)
    env["LD_LIBRARY_PATH"] = ":".join(filter(None, [*library_directories, env.get("LD_LIBRARY_PATH")]))
    return env


@functools.lru_cache(maxsize=1024)
def get_script_variables(step: BuildScriptStep) -> dict[str, str]:
    package, platform, profile = step.package, step.platform, step.profile
    cfg: dict[str, list[str]] = defaultdict(list)
    for name, value in {*platform.cfg, ("panic", profile.panic)}:
        cfg[name] += [] if value is None else [value]
    cfg["feature"] = list(step.features)
    if profile.debug_assertions:
        cfg["debug_assertions"] = []
    variables = get_package_variables(package) | {
        "TARGET": platform.triple,
        "HOST": HOST_TRIPLE,
        "OPT_LEVEL": profile.opt_level,
        "DEBUG": "false" if profile.debug == "0" else "true",
        "PROFILE": "release" if profile.release else "debug",
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(platform.rustflags),
    }
    variables |= {to_variable_name(f"CARGO_CFG_{name}"): ",".join(sorted(cfg[name])) for name in sorted(cfg)}
    variables |= {to_variable_name(f"CARGO_FEATURE_{feature}"): "1" for feature in step.features}
    optional = {"CARGO_MANIFEST_LINKS": package.links, "RUSTC_LINKER": platform.linker}
    return variables | {name: value for name, value in optional.items() if value}
