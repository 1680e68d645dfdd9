"""The data model of a manifest, with inheritance applied and targets discovered."""

from __future__ import annotations

from dataclasses import dataclass, field

from rbuild.project.package_spec import format_package_id, format_path_source

EDITIONS = ("2015", "2018", "2021", "2024")
NORMAL, DEV, BUILD = "dependencies", "dev-dependencies", "build-dependencies"
LIB, BIN, EXAMPLE, TEST, BENCH, BUILD_SCRIPT = "lib", "bin", "example", "test", "bench", "custom-build"


@dataclass(frozen=True)
class Dependency:
    name: str  # the key in the manifest, which features use
    package: str
    kind: str = NORMAL
    condition: str = ""  # a triple or `cfg(...)`
    requirement: str = ""
    path: str = ""  # absolute
    git: str = ""
    git_reference: str = ""  # as in a lock file: `branch=main`
    registry: str = ""
    registry_index: str = ""  # a URL, which published manifests have instead of `registry`
    optional: bool = False
    default_features: bool = True
    features: tuple[str, ...] = ()
    renamed: bool = False


@dataclass(frozen=True)
class Target:
    kind: str
    name: str
    path: str  # absolute
    edition: str
    crate_types: tuple[str, ...] = ("bin",)
    test: bool = False
    doctest: bool = False
    harness: bool = True
    required_features: tuple[str, ...] = ()
    bench: bool = False
    doc: bool = False

    @property
    def crate_name(self) -> str:
        return self.name.replace("-", "_")

    @property
    def is_proc_macro(self) -> bool:
        return "proc-macro" in self.crate_types

    @property
    def is_linkable(self) -> bool:
        """Whether another crate can depend on it."""
        return not {"lib", "rlib", "dylib", "proc-macro"}.isdisjoint(self.crate_types)


@dataclass(frozen=True)
class Rule:
    """A `[[rule]]` of `build.toml`."""

    name: str
    command: tuple[str, ...]
    inputs: tuple[str, ...]  # absolute
    outputs: tuple[str, ...]  # relative to OUT_DIR
    variables: tuple[str, ...]  # the environment variables that the outputs depend on


@dataclass(eq=False)
class Package:
    name: str
    version: str
    directory: str
    manifest: str
    source: str  # as in a lock file; empty for a path
    edition: str
    targets: list[Target] = field(default_factory=list)
    dependencies: list[Dependency] = field(default_factory=list)
    features: dict[str, list[str]] = field(
        default_factory=dict
    )  # including the implicit features of optional dependencies
    links: str = ""
    is_member: bool = False
    rust_version: tuple[int, ...] = ()
    default_run: str = ""
    lint_flags: list[str] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # CARGO_PKG_*
    include: list[str] = field(default_factory=list)  # gitignore patterns
    exclude: list[str] = field(default_factory=list)

    def find_target(self, kind: str) -> Target | None:
        return next((target for target in self.targets if target.kind == kind), None)

    @property
    def is_proc_macro(self) -> bool:
        return any(target.kind == LIB and target.is_proc_macro for target in self.targets)

    @property
    def source_url(self) -> str:
        return self.source.partition("#")[0] or format_path_source(self.directory)

    @property
    def id(self) -> str:
        """The package ID specification, in cargo's format."""
        return format_package_id(self.name, self.version, self.source_url)

    def __str__(self) -> str:
        return f"{self.name} v{self.version}" + ("" if self.source else f" ({self.directory})")
