"""When Cargo.lock and the sources are accepted, updated or rejected."""

import json
import os

import pytest
from project.random_workspaces import publish_package

from rbuild.engine.observer import BuildObserver
from rbuild.engine.session import ProjectSession
from rbuild.errors import UsageError
from rbuild.project.selection import Selection
from rbuild.store.local import Store

APP = "//- src/main.rs\nfn main() {}\n//- Cargo.toml\n#package app\n"
NO_CARGO = {"PATH": os.devnull}


def load_packages(workspace, env=None, **options):
    """Return the packages of the plan by name, from a new session."""
    session = ProjectSession(Store(str(workspace.path.with_name("cache"))))
    loaded = session.load_plan(Selection(str(workspace.path), **options), workspace.env | (env or {}), BuildObserver())
    return {node.package.name: node for node in loaded.planner.plan.nodes}


def append_text(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture
def registry_project(workspace, tmp_path):
    """Depends on `common` 1.0.0, and on Windows also on `windows-only`, which enables a feature of `common`."""
    common = {"package": {"name": "common", "version": "1.0.0"}, "features": {"extra": []}}
    windows_only = {
        "package": {"name": "windows-only", "version": "1.0.0"},
        "dependencies": {"common": {"version": "1", "features": ["extra"]}},
    }
    for manifest in (common, windows_only):
        publish_package(tmp_path / "registry", manifest)
    workspace.env["CARGO_HOME"] = str(tmp_path / "cargo-home")
    return workspace.write(
        APP + 'resolver = "1"\n[dependencies]\ncommon = "1"\n[target."cfg(windows)".dependencies]\nwindows-only = "1"\n'
        '//- .cargo/config.toml\nsource.crates-io.replace-with = "local"\nsource.local.local-registry = "../registry"\n'
    )


@pytest.mark.rustc
def test_path_packages_are_locked_without_cargo(workspace):
    with pytest.raises(UsageError, match="is missing, and `--locked`"):
        load_packages(workspace.write(APP), NO_CARGO, locked=True)
    load_packages(workspace, NO_CARGO)
    workspace.write(
        APP + '[dependencies]\nhelper.path = "helper"\n//- helper/Cargo.toml\n#package helper\n//- helper/src/lib.rs'
    )
    with pytest.raises(UsageError, match="is outdated for `app`"):
        load_packages(workspace, NO_CARGO, locked=True)
    load_packages(workspace, NO_CARGO)
    assert set(load_packages(workspace, NO_CARGO, locked=True)) == {"app", "helper"}
    lock_contents = (workspace / "Cargo.lock").read_text()
    (workspace / "Cargo.lock").unlink()
    workspace.run("cargo generate-lockfile --offline")
    assert (workspace / "Cargo.lock").read_text() == lock_contents


@pytest.mark.rustc
def test_version_bump_and_other_platforms_need_no_cargo(registry_project, tmp_path):
    assert load_packages(registry_project)["common"].features == ("extra",)
    assert not list(tmp_path.glob("cargo-home/registry/src/*/windows-only-*"))
    manifest = registry_project / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("0.1.0", "0.2.0"))
    with pytest.raises(UsageError, match="--locked"):
        load_packages(registry_project, locked=True)
    assert load_packages(registry_project, NO_CARGO)["common"].features == ("extra",)
    registry_project.run("cargo fetch --locked")


@pytest.mark.rustc
def test_git_patch_added_and_removed(registry_project):
    patch = registry_project.create_sibling("patch").write("""
        //- Cargo.toml
        package = { name = "common", version = "1.0.0" }
        features.extra = []
        //- src/lib.rs
    """)
    patch.run("sh -c 'git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm a'")
    assert load_packages(registry_project)["common"].package.source.startswith("registry+")
    override = (f'patch.crates-io.common.git="{patch.path.as_uri()}"',)
    with pytest.raises(UsageError, match="needs cargo"):
        load_packages(registry_project, NO_CARGO, config=override)
    assert load_packages(registry_project, config=override)["common"].package.source.startswith("git+")
    assert load_packages(registry_project)["common"].package.source.startswith("registry+")


@pytest.mark.rustc
def test_vendored_packages_must_match_their_checksums(registry_project):
    configuration = registry_project.run("cargo vendor --respect-source-config").stdout
    (registry_project / ".cargo/config.toml").write_text(configuration)
    source, checksums = (registry_project / f"vendor/common/{name}" for name in ("src/lib.rs", ".cargo-checksum.json"))
    append_text(source, "// modified")
    with pytest.raises(UsageError, match=r"src/lib\.rs does not match its checksum"):
        load_packages(registry_project, NO_CARGO)
    source.write_text("")
    assert load_packages(registry_project, NO_CARGO)["common"].package.directory == str(checksums.parent)
    checksums.write_text(json.dumps(json.loads(checksums.read_text()) | {"package": "0" * 64}))
    with pytest.raises(UsageError, match=r"but Cargo\.lock has"):
        load_packages(registry_project, NO_CARGO)
    registry_project.run("cargo fetch", status=101)
