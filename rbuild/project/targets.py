"""The targets of a package: those declared in its manifest, and those discovered by cargo's conventions."""

from __future__ import annotations

import os
import re

from rbuild.project.model import BENCH, BIN, BUILD_SCRIPT, EDITIONS, EXAMPLE, LIB, TEST, Package, Target
from rbuild.project.reader import ProjectReader
from rbuild.project.table import TomlTable

_TARGET_DIRECTORIES = {BIN: "src/bin", EXAMPLE: "examples", TEST: "tests", BENCH: "benches"}
_AUTO_KEYS = {BIN: "autobins", EXAMPLE: "autoexamples", TEST: "autotests", BENCH: "autobenches"}
_CRATE_TYPES = ("bin", "lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro")
_TARGET_KEYS = "name path test doctest bench doc plugin proc-macro harness edition crate-type required-features doc-scrape-examples"


def find_targets(reader: ProjectReader, manifest: TomlTable, package: Package, is_member: bool) -> list[Target]:
    """Return the targets of `package`. Unless `is_member` is set, these are only the library and the build script."""
    targets = [*_find_library(reader, manifest, package), *_find_build_script(reader, manifest, package)]
    if is_member:
        for kind in _TARGET_DIRECTORIES:
            targets += _find_targets_of_kind(reader, manifest, package, kind)
        for table in [
            manifest.get_table(LIB),
            *(table for kind in _TARGET_DIRECTORIES for table in manifest.get_tables(kind)),
        ]:
            reader.warnings += table.check_unknown_keys(_TARGET_KEYS.split())
    if not any(target.kind != BUILD_SCRIPT for target in targets) and is_member:
        raise manifest.make_error("package", "has no targets: add src/main.rs, src/lib.rs, [lib] or [[bin]]")
    return targets


def _find_library(reader: ProjectReader, manifest: TomlTable, package: Package) -> list[Target]:
    table = manifest.get_table(LIB)
    default_path = os.path.join(package.directory, "src/lib.rs")
    if LIB not in manifest and not (
        manifest.get_table("package").get("autolib", True) and reader.is_file(default_path)
    ):
        return []
    name = table.get("name", package.name.replace("-", "_"))
    if "path" not in table and package.edition == "2015" and not reader.is_file(default_path):
        default_path = os.path.join(package.directory, f"src/{name}.rs")
    return [_create_target(table, package, LIB, name, default_path)]


def _find_build_script(reader: ProjectReader, manifest: TomlTable, package: Package) -> list[Target]:
    table = manifest.get_table("package")
    setting = table.values.get("build")
    path = os.path.join(package.directory, "build.rs" if setting in (None, True, False) else table.get("build", ""))
    if setting is False or (setting is None and not reader.is_file(path)):
        return []
    stem = re.sub(r"\W", "-", os.path.splitext(os.path.basename(path))[0])
    return [Target(BUILD_SCRIPT, f"build-script-{stem}", os.path.normpath(path), package.edition)]


def _find_targets_of_kind(reader: ProjectReader, manifest: TomlTable, package: Package, kind: str) -> list[Target]:
    discovered = _discover_target_paths(reader, package, kind)
    targets: dict[str, Target] = {}
    declared = manifest.get_tables(kind)
    for table in declared:
        name = table.get_required("name", str)
        if name in targets:
            raise table.make_error("name", f"names a second {kind} `{name}`")
        default_path = discovered.get(name) or (
            discovered.get(package.name) if kind == BIN and package.edition == "2015" else None
        )
        targets[name] = _create_target(
            table, package, kind, name, default_path or f"{package.directory}/{_TARGET_DIRECTORIES[kind]}/{name}.rs"
        )
    if manifest.get_table("package").get(_AUTO_KEYS[kind], package.edition != "2015" or not declared):
        used_paths = {target.path for target in targets.values()}
        for name, path in discovered.items():
            if name not in targets and path not in used_paths:
                targets[name] = _create_target(TomlTable({}, manifest.file), package, kind, name, path)
    return sorted(targets.values(), key=lambda target: target.name)


def _discover_target_paths(reader: ProjectReader, package: Package, kind: str) -> dict[str, str]:
    discovered = {}
    if kind == BIN and reader.is_file(main := os.path.join(package.directory, "src/main.rs")):
        discovered[package.name] = main
    directory = os.path.join(package.directory, _TARGET_DIRECTORIES[kind])
    for name in reader.list_directory(directory):
        if name.endswith(".rs"):
            discovered[name.removesuffix(".rs")] = f"{directory}/{name}"
        elif reader.is_file(main := f"{directory}/{name}/main.rs"):
            discovered[name] = main
    return discovered


def _create_target(table: TomlTable, package: Package, kind: str, name: str, default_path: str) -> Target:
    if name in ("", ".", "..") or "/" in name or (kind == BIN and name in ("deps", "build", "examples", "incremental")):
        raise table.make_error("name", f"cannot be `{name}`")
    crate_types = tuple(table.get_strings(table.resolve_key("crate-type"))) or (("lib",) if kind == LIB else ("bin",))
    if table.get(table.resolve_key("proc-macro"), False):
        crate_types = ("proc-macro",)
    if not set(crate_types) <= set(_CRATE_TYPES):
        raise table.make_error("crate-type", f"must contain only {', '.join(_CRATE_TYPES)}")
    return Target(
        kind,
        name,
        os.path.normpath(os.path.join(package.directory, table.get("path", default_path))),
        table.get_choice("edition", EDITIONS, package.edition),
        crate_types,
        test=table.get("test", kind in (LIB, BIN, TEST)),
        doctest=kind == LIB and table.get("doctest", True),
        harness=table.get("harness", True),
        required_features=tuple(table.get_strings("required-features")),
        bench=table.get("bench", kind in (LIB, BIN, BENCH)),
        doc=table.get("doc", kind in (LIB, BIN)),
    )
