"""Parses the `cargo:` directives that a build script prints."""

from __future__ import annotations

import functools
from collections.abc import Mapping

from rbuild.errors import Failure
from rbuild.project.model import BENCH, BIN, EXAMPLE, LIB, TEST, Package
from rbuild.project.units import Unit

_KNOWN_DIRECTIVES = """rerun-if-changed rerun-if-env-changed rustc-link-lib rustc-link-search rustc-flags rustc-cfg rustc-check-cfg
    rustc-env rustc-link-arg rustc-link-arg-bin rustc-link-arg-bins rustc-link-arg-tests rustc-link-arg-examples
    rustc-link-arg-benches rustc-link-arg-cdylib rustc-cdylib-link-arg warning""".split()
_PLURALS = {BIN: "bins", TEST: "tests", EXAMPLE: "examples", BENCH: "benches"}


class Directives:
    def __init__(self, out_dir: str, text: str, objects: tuple[str, ...]) -> None:
        self.out_dir = out_dir
        self.objects = objects  # the linker inputs that the package's rules produced
        self.metadata: dict[str, str] = {}
        self._values: dict[str, list[str]] = {}
        self._linker_args: list[tuple[str, str]] = []  # in printed order, each with the targets that it is for
        for line in text.split("\n"):
            if line.strip().startswith("cargo:"):
                self._parse_line(line.strip())

    def get_values(self, name: str) -> list[str]:
        return self._values.get(name, [])

    @property
    def variables(self) -> dict[str, str]:
        pairs = (value.partition("=") for value in self.get_values("rustc-env"))
        return {"OUT_DIR": self.out_dir} | {name: value for name, _, value in pairs if name != "RUSTC_BOOTSTRAP"}

    def get_rustc_args(self, unit: Unit) -> list[str]:
        target = unit.target
        args = [f"--cfg={value}" for value in self.get_values("rustc-cfg")]
        args += [f"--check-cfg={value}" for value in self.get_values("rustc-check-cfg")]
        # As under cargo, a library that the script built is found before one of the system.
        search_paths = sorted(self.get_values("rustc-link-search"), key=lambda value: self.out_dir not in value)
        args += [f"-L{value}" for value in search_paths]
        if target.kind == LIB or unit.package.find_target(LIB) is None:
            args += [f"-l{value}" for value in self.get_values("rustc-link-lib")]
        selectors = {"rustc-link-arg", f"rustc-link-arg-{_PLURALS.get(target.kind)}"}
        if target.kind == BIN:
            selectors.add(f"rustc-link-arg-bin={target.name}")
        if "cdylib" in target.crate_types and not unit.test:
            selectors |= {"rustc-link-arg-cdylib", "rustc-cdylib-link-arg"}
        return args + [f"-Clink-arg={value}" for selector, value in self._linker_args if selector in selectors]

    def _parse_line(self, line: str) -> None:
        has_double_colon = line.startswith("cargo::")
        name, equals, value = line.removeprefix("cargo:").removeprefix(":").partition("=")
        is_pair = name in ("rustc-env", "rustc-link-arg-bin") or (has_double_colon and name == "metadata")
        if (
            not equals
            or (is_pair and "=" not in value)
            or (has_double_colon and name not in (*_KNOWN_DIRECTIVES, "metadata", "error"))
        ):
            raise Failure(f"a build script printed an invalid directive: `{line}`")
        if name == "rustc-flags":
            words = iter(value.split())
            for word in words:
                if word[:2] not in ("-l", "-L"):
                    raise Failure(f"`rustc-flags` takes only -l and -L: `{line}`")
                self._parse_line(
                    f"cargo:rustc-link-{'lib' if word[1] == 'l' else 'search'}={word[2:] or next(words, '')}"
                )
        elif name in _KNOWN_DIRECTIVES or (has_double_colon and name == "error"):
            self._values.setdefault(name, []).append(value)
            if name == "rustc-link-arg-bin":
                binary, _, arg = value.partition("=")
                self._linker_args.append((f"{name}={binary}", arg))
            elif "link-arg" in name:
                self._linker_args.append((name, value))
        else:
            name, _, value = value.partition("=") if has_double_colon else (name, "", value)
            self.metadata[name] = value


@functools.lru_cache(maxsize=1024)
def parse_directives(out_dir: str, text: str, objects: tuple[str, ...] = ()) -> Directives:
    """Parse the script output `text`. Equal arguments return the identical object, so results derived from it stay
    cached.
    """
    return Directives(out_dir, text, objects)


def check_directives(out_dir: str, text: str, package: Package, env: Mapping[str, str]) -> list[str]:
    """Return the errors that a script of `package` reported in `text`, and those that cargo would find in it."""
    directives = parse_directives(out_dir, text)
    errors = list(directives.get_values("error"))
    for kind, plural in _PLURALS.items():
        if directives.get_values(f"rustc-link-arg-{plural}") and package.find_target(kind) is None:
            errors.append(f"it printed `rustc-link-arg-{plural}`, but the package has no {kind} target")
    binaries = {target.name for target in package.targets if target.kind == BIN}
    for name in (value.partition("=")[0] for value in directives.get_values("rustc-link-arg-bin")):
        if name not in binaries:
            errors.append(f"it printed `rustc-link-arg-bin`, but the package has no bin target `{name}`")
    allowed = {"1", *(target.crate_name for target in package.targets if target.kind == LIB)}
    sets_bootstrap = any(value.startswith("RUSTC_BOOTSTRAP=") for value in directives.get_values("rustc-env"))
    if sets_bootstrap and allowed.isdisjoint(env.get("RUSTC_BOOTSTRAP", "").split(",")):
        errors.append("it cannot set RUSTC_BOOTSTRAP; set that variable in the environment instead")
    return errors
