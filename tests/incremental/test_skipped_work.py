"""A build skips the crates, packages and scripts that an edit cannot affect, and no others."""

import shutil

import pytest

from rbuild.engine.cache.files import FileCache, InputDigests
from rbuild.engine.observer import BuildObserver
from rbuild.engine.session import ProjectSession
from rbuild.project.selection import Selection
from rbuild.store.local import Store

DIAMOND = """
//- Cargo.toml
#package app
[dependencies]
left.path = "left"
right.path = "right"
//- src/main.rs
fn main() { print!("{} {} {}", left::get(), right::get(), 1); }
//- left/Cargo.toml
#package left
[dependencies]
base.path = "../base"
//- left/src/lib.rs
pub fn get() -> u8 { base::VALUE }
//- right/Cargo.toml
#package right
//- right/src/lib.rs
pub fn get() -> String { format!("{}{}", include_str!("text").trim(), option_env!("SUFFIX").unwrap_or("")) }
//- right/src/text
one
//- base/Cargo.toml
#package base
//- base/src/lib.rs
pub const VALUE: u8 = 5;
"""


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_only_edited_crates_and_dependents_are_updated(workspace):
    def build(options=""):
        return workspace.build(options)["crates_updated"], workspace.run("target/rbuild/debug/app").stdout

    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write(DIAMOND)
    assert build()[1] == "5 one 1"
    assert build() == (0, "5 one 1")
    replace_text(workspace / "src/main.rs", "1)", "2)")
    assert build() == (1, "5 one 2")
    replace_text(workspace / "right/src/text", "one", "two")  # only a body reads it
    assert build() == (2, "5 two 2")
    workspace.env["UNREAD"] = "1"
    replace_text(workspace / "base/src/lib.rs", "5", "6")
    assert build() == (3, "6 two 2")
    workspace.env["SUFFIX"] = "!"
    assert build() == (2, "6 two! 2")
    replace_text(workspace / "base/src/lib.rs", "6", "7")
    workspace.run("rbuild check --manifest-path Cargo.toml -p base")
    assert build() == (2, "7 two! 2")
    replace_text(workspace / "base/src/lib.rs", "pub const", "pub constant")
    replace_text(workspace / "left/src/lib.rs", "VALUE", "VALUE + 1")
    workspace.run("rbuild build", status=1)
    replace_text(workspace / "base/src/lib.rs", "pub constant", "pub const")
    assert build()[1] == "8 two! 2"


def test_manifest_edit_replaces_only_dependent_compilations(workspace):
    def load_compilations():
        session.files.refresh()
        planner = session.load_plan(Selection(str(workspace.path)), workspace.env, BuildObserver()).planner
        compilations = {}
        for unit in planner.plan.nodes:
            externs = tuple((name, compilations[other.package.name]) for name, other in unit.externs)
            compilations[unit.package.name] = planner.get_compilation(unit, externs, None)
        return compilations

    def list_replaced():
        previous = dict(latest)
        latest.update(load_compilations())
        return sorted(name for name in latest if latest[name] is not previous[name])

    session = ProjectSession(Store(str(workspace.write(DIAMOND).path.with_name("cache"))))
    latest = load_compilations()
    replace_text(workspace / "left/Cargo.toml", "0.1.0", "0.2.0")
    assert list_replaced() == ["app", "left"]
    replace_text(workspace / "base/Cargo.toml", "[package]", "# a comment\n[package]")
    assert list_replaced() == []
    (workspace / "right/README.md").write_text("")
    assert list_replaced() == ["app", "right"]
    assert latest["right"].variables["CARGO_PKG_README"] == "README.md"
    replace_text(workspace / "Cargo.toml", "[dependencies]", '[profile.dev]\nlto = "fat"\n[dependencies]')
    assert list_replaced() == ["app", "base", "left", "right"]


def test_downloaded_files_are_checked_with_their_manifest(tmp_path):
    manifest, source = tmp_path / "downloads/Cargo.toml", tmp_path / "downloads/lib.rs"
    manifest.parent.mkdir()
    files = FileCache()
    files.set_download_prefixes((f"{tmp_path}/downloads/",))
    source.write_text("one")
    files.read_file(str(manifest))
    inputs = InputDigests(files.get_source_digests([str(source)]), files)
    source.write_text("two")
    files.refresh()
    assert (files.read_file(str(manifest)), inputs.find_changes(files)) == (None, [])
    manifest.write_text("")
    files.refresh()
    assert (files.read_file(str(manifest)), inputs.find_changes(files)) == (b"", [str(source)])


@pytest.mark.rustc
def test_downloaded_package_is_read_again_after_clean_or_removal(workspace, tmp_path):
    library = workspace.create_sibling("library")
    library.write("//- Cargo.toml\n#package library\n//- src/lib.rs\npub const N: u8 = 5;")
    library.run("sh -c 'git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm a'")
    workspace.env |= {"CARGO_HOME": str(tmp_path / "cargo"), "RBUILD_BACKEND": "native"}
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        library.git = "{library.path.as_uri()}"
        //- src/main.rs
        fn main() {{ print!("{{}}", library::N); }}
    """)
    assert workspace.run("rbuild run").stdout == "5"
    replace_text(next(tmp_path.glob("cargo/git/checkouts/*/*/src/lib.rs")), "5", "6")
    workspace.run("rbuild clean -p library")
    assert workspace.run("rbuild run").stdout == "6"
    shutil.rmtree(tmp_path / "cargo/git/checkouts")
    assert workspace.run("rbuild run").stdout == "5"
