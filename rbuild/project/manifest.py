"""Reads a package from `Cargo.toml`, from `build.toml`, or from both: the two share one schema."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace

from rbuild.project.model import BIN, BUILD, BUILD_SCRIPT, DEV, EDITIONS, NORMAL, Dependency, Package, Rule
from rbuild.project.reader import ProjectReader, is_glob_pattern
from rbuild.project.table import TomlTable, format_suggestion, read_table
from rbuild.project.targets import find_targets
from rbuild.project.versions import is_requirement, parse_version

MANIFEST_NAMES = ("Cargo.toml", "build.toml")

_RBUILD_KEYS = ("rbuild", "rule")
_TOP_KEYS = """package workspace lib bin example test bench dependencies dev-dependencies build-dependencies target
    features patch replace profile lints badges hints cargo-features rbuild rule""".split()
_PACKAGE_KEYS = """name version authors edition rust-version description documentation readme homepage repository
    license license-file keywords categories workspace build links exclude include publish metadata default-run
    autolib autobins autoexamples autotests autobenches resolver""".split()
_DEPENDENCY_KEYS = """version path git branch tag rev registry registry-index package optional default-features
    features workspace public""".split()
_RULE_KEYS = ("name", "command", "inputs", "outputs", "env")
_DESCRIPTIVE_KEYS = ("description", "homepage", "repository", "license", "license-file", "rust-version", "readme")
_GIT_REFERENCE_KEYS = ("branch", "tag", "rev")
_README_NAMES = ("README.md", "README.txt", "README")
_STABILIZED_CARGO_FEATURES = """alternative-registries default-run edition edition2021 edition2024 named-profiles
    profile-overrides rename-dependency resolver rust-version strip workspace-inheritance""".split()
_LINT_LEVELS = ("allow", "warn", "deny", "forbid")


@dataclass(frozen=True)
class Manifest:
    directory: str
    table: TomlTable
    rbuild_table: TomlTable  # contains `[rbuild]` and `[[rule]]`


def read_manifest(reader: ProjectReader, directory: str, is_published: bool = False) -> Manifest | None:
    cargo_table = read_table(reader, os.path.join(directory, "Cargo.toml"))
    rbuild_table = None if is_published else read_table(reader, os.path.join(directory, "build.toml"))
    if cargo_table is None:
        return None if rbuild_table is None else Manifest(directory, rbuild_table, rbuild_table)
    return Manifest(directory, cargo_table, cargo_table if rbuild_table is None else rbuild_table)


def collect_manifest_warnings(manifest: Manifest) -> list[str]:
    table, rbuild_table = manifest.table, manifest.rbuild_table
    warnings = table.check_unknown_keys(_TOP_KEYS) + table.get_table("package").check_unknown_keys(_PACKAGE_KEYS)
    if rbuild_table is not table:
        problem = "is ignored: beside Cargo.toml, this file only adds [rbuild] and [[rule]]"
        warnings += [rbuild_table.format_message(key, problem) for key in rbuild_table if key not in _RBUILD_KEYS]
    for rule in rbuild_table.get_tables("rule"):
        warnings += rule.check_unknown_keys(_RULE_KEYS)
    for section, _, _ in _list_dependency_sections(table):
        for name in section:
            if isinstance(section.values[name], dict):
                warnings += section.get_table(name).check_unknown_keys(_DEPENDENCY_KEYS)
    return warnings


def read_package(
    reader: ProjectReader, manifest: Manifest, root: Manifest | None, source: str, is_member: bool
) -> Package:
    """Return the package that `manifest` defines. `root` is the manifest of the workspace that it inherits from."""
    table = manifest.table.get_table("package" if "project" not in manifest.table else "project")

    def get_defining_table(key: str) -> TomlTable:
        return _get_workspace_table(table, key, root, "package") if _is_inherited(table, key) else table

    for feature in manifest.table.get_strings("cargo-features"):
        if feature not in _STABILIZED_CARGO_FEATURES:
            manifest.table.reject_in_cargo_file(
                "cargo-features", f"enables `{feature}`; unstable features are not supported"
            )
    name = table.get_required("name", str)
    if not re.fullmatch(r"[^\W\d][\w-]*", name):
        raise table.make_error("name", f"must be letters, digits, `-` and `_`, and not start with a digit: `{name}`")
    version = get_defining_table("version").get("version", "0.0.0")
    parsed = parse_version(version)
    if parsed is None:
        raise get_defining_table("version").make_error("version", f"must be like 1.2.3, not `{version}`")
    edition = get_defining_table("edition").get_choice("edition", EDITIONS, "2015")
    package = Package(name, version, manifest.directory, manifest.table.file, source, edition)
    package.is_member = is_member
    package.rust_version = _read_rust_version(get_defining_table("rust-version"))
    package.links = table.get("links", "")
    package.include, package.exclude = (
        get_defining_table("include").get_strings("include"),
        get_defining_table("exclude").get_strings("exclude"),
    )
    package.default_run = table.get("default-run", "")
    package.targets = find_targets(reader, manifest.table, package, is_member)
    binary_names = [target.name for target in package.targets if target.kind == BIN]
    if is_member and package.default_run not in ("", *binary_names):
        table.reject_in_cargo_file(
            "default-run", f"names no program{format_suggestion(package.default_run, binary_names)}"
        )
    if package.links and package.find_target(BUILD_SCRIPT) is None:
        raise table.make_error("links", "needs a build script")
    package.dependencies = read_dependencies(manifest, root)
    package.features = _read_features(manifest.table.get_table("features"), package.dependencies)
    package.lint_flags = _read_lint_flags(manifest.table, root)
    package.rules = [_read_rule(reader, manifest.directory, rule) for rule in manifest.rbuild_table.get_tables("rule")]
    values = {
        "name": name,
        "version": version,
        "authors": ":".join(get_defining_table("authors").get_strings("authors")),
    }
    values |= zip(("version-major", "version-minor", "version-patch"), map(str, parsed.numbers))
    values["version-pre"] = parsed.pre
    for key in _DESCRIPTIVE_KEYS:
        values[key] = (
            "" if isinstance(get_defining_table(key).values.get(key), bool) else get_defining_table(key).get(key, "")
        )
    readme = get_defining_table("readme").values.get("readme")
    if readme is None:
        values["readme"] = next((name for name in _README_NAMES if reader.is_file(f"{manifest.directory}/{name}")), "")
    elif readme is True:
        values["readme"] = _README_NAMES[0]
    for key in ("readme", "license-file"):
        if root is not None and values[key] and _is_inherited(table, key):
            values[key] = os.path.relpath(os.path.join(root.directory, values[key]), manifest.directory)
    package.variables = {f"CARGO_PKG_{to_variable_name(key)}": value for key, value in values.items()}
    return package


def _read_rust_version(table: TomlTable) -> tuple[int, ...]:
    text = table.get_optional("rust-version", str)
    if text is not None and not re.fullmatch(r"\d{1,9}(\.\d{1,9}){0,2}", text):
        table.reject_in_cargo_file("rust-version", f"must be like 1.85 or 1.85.0, not `{text}`")
        return ()
    return tuple(map(int, text.split("."))) if text else ()


def to_variable_name(name: str) -> str:
    return name.upper().replace("-", "_")


def read_dependencies(manifest: Manifest, root: Manifest | None) -> list[Dependency]:
    dependencies = []
    for section, kind, condition in _list_dependency_sections(manifest.table):
        for name in section:
            if root is not None and _is_inherited(section, name):
                base = read_dependency(_get_workspace_table(section, name, root, "dependencies"), name, root.directory)
                member_table = section.get_table(name)
                dependency = replace(
                    base,
                    optional=member_table.get("optional", False),
                    default_features=base.default_features
                    or member_table.get(member_table.resolve_key("default-features"), False),
                    features=(*base.features, *member_table.get_strings("features")),
                )
            else:
                dependency = read_dependency(section, name, manifest.directory)
            if dependency.optional and kind == DEV:
                section.reject_in_cargo_file(name, "is a dev-dependency, which cannot be optional")
            dependencies.append(replace(dependency, kind=kind, condition=condition))
    return dependencies


def read_dependency(section: TomlTable, name: str, directory: str) -> Dependency:
    if isinstance(section.values[name], str):
        dependency = Dependency(name, name, requirement=section.values[name])
    elif _is_inherited(section, name):
        raise section.make_error(name, "inherits from a workspace, but the package is in none")
    else:
        table = section.get_table(name)
        _check_dependency_keys(table)
        path = table.get_optional("path", str)
        dependency = Dependency(
            name,
            table.get("package", name),
            requirement=table.get("version", ""),
            path="" if path is None else os.path.normpath(os.path.join(directory, path)),
            git=table.get("git", ""),
            git_reference=read_git_reference(table),
            registry=table.get("registry", ""),
            registry_index=table.get("registry-index", ""),
            optional=table.get("optional", False),
            default_features=table.get(table.resolve_key("default-features"), True),
            features=tuple(table.get_strings("features")),
            renamed="package" in table,
        )
    if dependency.requirement and not is_requirement(dependency.requirement):
        raise section.make_error(name, f"has an invalid version requirement `{dependency.requirement}`")
    if not (dependency.requirement or dependency.path or dependency.git):
        raise section.make_error(name, "needs a `version`, a `path` or a `git` address")
    return dependency


def read_git_reference(table: TomlTable) -> str:
    return "".join(f"{key}={table.get(key, '')}" for key in _GIT_REFERENCE_KEYS if key in table)


def _check_dependency_keys(table: TomlTable) -> None:
    for key in ("artifact", "base"):
        if key in table:
            table.reject_in_cargo_file(key, "is an unstable cargo feature, which is not supported")
    references = [key for key in _GIT_REFERENCE_KEYS if key in table]
    if references and "git" not in table:
        table.reject_in_cargo_file(references[0], "needs `git`")
    for keys in (references, [key for key in ("git", "path") if key in table]):
        if len(keys) > 1:
            table.reject_in_cargo_file(keys[1], f"cannot be used together with `{keys[0]}`")
    for feature in table.get_strings("features"):
        if "/" in feature or feature.startswith("dep:"):
            table.reject_in_cargo_file("features", f"must name features of the dependency itself, not `{feature}`")


def _list_dependency_sections(table: TomlTable) -> list[tuple[TomlTable, str, str]]:
    owners = [
        ("", table),
        *((condition, table.get_table("target", condition)) for condition in table.get_table("target")),
    ]
    kinds = (NORMAL, DEV, BUILD)
    return [
        (owner.get_table(owner.resolve_key(kind)), kind, condition) for condition, owner in owners for kind in kinds
    ]


def _is_inherited(table: TomlTable, key: str) -> bool:
    return isinstance(table.values.get(key), dict) and table.get_table(key).get("workspace", False)


def _get_workspace_table(table: TomlTable, key: str, root: Manifest | None, *section: str) -> TomlTable:
    """Return the workspace's table that defines the inherited `key`. Raise UsageError if there is none."""
    if root is None:
        raise table.make_error(key, "inherits from a workspace, but the package is in none")
    defining_table = root.table.get_table("workspace", *section)
    if key not in defining_table:
        raise table.make_error(
            key, f"inherits `{'.'.join(('workspace', *section, key))}`, which {root.table.file} lacks"
        )
    return defining_table


def add_implicit_features(features: dict[str, list[str]], dependencies: list[Dependency]) -> None:
    mentioned = {value for values in features.values() for value in values}
    for name in sorted(dependency.name for dependency in dependencies if dependency.optional):
        if f"dep:{name}" not in mentioned:
            features.setdefault(name, [f"dep:{name}"])


def _read_features(table: TomlTable, dependencies: list[Dependency]) -> dict[str, list[str]]:
    features = {name: table.get_strings(name) for name in table}
    for name in features:
        if not re.fullmatch(r"\w[\w+.-]*", name):
            table.reject_in_cargo_file(name, "is not a valid feature name: use letters, digits, `_`, `-`, `+` and `.`")
    add_implicit_features(features, dependencies)
    optional = {dependency.name for dependency in dependencies if dependency.optional}
    known = {*features, *(f"dep:{name}" for name in optional)}
    names = {dependency.name for dependency in dependencies}
    for name, values in features.items():
        for value in values:
            if value.partition("/")[0].removesuffix("?") not in (names if "/" in value else known):
                raise table.make_error(name, f"includes `{value}`, which is neither a feature nor a dependency")
    return features


def _read_lint_flags(manifest: TomlTable, root: Manifest | None) -> list[str]:
    defining_table = _get_workspace_table(manifest, "lints", root) if _is_inherited(manifest, "lints") else manifest
    if defining_table is not manifest and len(manifest.get_table("lints").values) > 1:
        manifest.reject_in_cargo_file("lints", "cannot both inherit from the workspace and set lints")
    levels, expected_cfg = [], []
    for tool in (tool for tool in defining_table.get_table("lints") if tool not in ("workspace", "cargo")):
        lints, prefix = defining_table.get_table("lints", tool), "" if tool == "rust" else f"{tool}::"
        for name, value in lints.values.items():
            if isinstance(value, str):
                priority, level = 0, lints.get_choice(name, _LINT_LEVELS, "warn")
            else:
                detail = lints.get_table(name)
                priority, level = detail.get("priority", 0), detail.get_choice("level", _LINT_LEVELS, "warn")
                expected_cfg += [f"--check-cfg={text}" for text in detail.get_strings("check-cfg")]
            levels.append((-priority, name, f"--{level}={prefix}{name}"))
    # As in cargo: by ascending priority, then by descending name.
    return [flag for _, _, flag in sorted(levels, reverse=True)] + expected_cfg


def _read_rule(reader: ProjectReader, directory: str, table: TomlTable) -> Rule:
    outputs = table.get_strings("outputs")
    if not outputs or any(os.path.isabs(name) or ".." in name.split("/") for name in outputs):
        raise table.make_error("outputs", "must name at least one file, each relative to $OUT_DIR")
    script = table.values.get("command")
    command = ["sh", "-ec", script] if isinstance(script, str) else table.get_strings("command")
    if not command:
        raise table.make_error("command", "is missing")
    inputs = [
        path
        for pattern in table.get_strings("inputs")
        for path in reader.expand_glob(directory, pattern)
        if not is_glob_pattern(pattern) or reader.is_file(path)
    ]
    return Rule(
        table.get("name", outputs[0]), tuple(command), tuple(inputs), tuple(outputs), (*table.get_strings("env"),)
    )
