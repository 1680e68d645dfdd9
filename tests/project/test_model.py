"""The project model. Feature resolution is compared with cargo's on random workspaces."""

import json
import random
import re

import pytest

from rbuild.errors import UsageError
from rbuild.project.plan import BuildPlan, Project
from rbuild.project.platform import Platform
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.selection import Selection
from rbuild.project.source_cache import DEFAULT_INDEX
from rbuild.project.sources import CargoRequiredError
from rbuild.project.units import Unit
from rbuild.project.versions import satisfies_requirement

APP = "//- src/main.rs\n//- Cargo.toml\n#package app\n"


def load_plan(workspace, env=None, **options):
    return BuildPlan(
        Project(ProjectReader(read_file), Selection(str(workspace.path), **options), env or {}), lambda *_: None
    )


@pytest.mark.parametrize(
    ("requirement", "accepted", "rejected"),
    [
        ("1.2", "1.2.0 1.9.3", "1.1.9 2.0.0 1.3.0-rc.1"),
        ("0.2.3", "0.2.3 0.2.9", "0.2.2 0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("0", "0.0.1 0.9.0", "1.0.0"),
        ("~1.2.3", "1.2.5", "1.3.0"),
        ("1.*", "1.7.0", "2.0.0"),
        ("*", "0.1.0 3.0.0+x", "1.0.0-a"),
        (">1.2, <=1.4", "1.3.0 1.4.7", "1.2.9 1.5.0"),
        ("1.0.0-rc.2", "1.0.0-rc.10 1.1.0", "1.0.0-rc.1 1.1.0-rc.3"),
    ],
)
def test_version_requirements(requirement, accepted, rejected):
    assert [v for v in f"{accepted} {rejected}".split() if satisfies_requirement(v, requirement)] == accepted.split()


def test_cfg_conditions():
    conditions = ["cfg(all(unix, not(windows),))", 'cfg(any(target_os = "macos"))', "x86_64-unknown-linux-gnu"]
    assert [Platform().matches_condition(text) for text in conditions] == [True, False, True]
    with pytest.raises(UsageError):
        Platform().matches_condition("cfg(not(unix, windows))")


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("[dependencies\n", r"Cargo.toml:5:\d+: Expected"),
        ("links = 3\n", "Cargo.toml:5: `package.links` must be a string"),
        ('[dependencies]\n\na = "one"\n', "Cargo.toml:7: `dependencies.a` has an invalid version"),
        ("[dependencies]\na.workspace = true\n", "Cargo.toml:6: `dependencies.a` inherits from a workspace"),
        ('[dependencies]\na.path = "a"\n', "the dependency `a` is at .*/a, which has no Cargo.toml"),
        ('[features]\nf = ["g"]\n', "Cargo.toml:6: `features.f` includes `g`"),
        ("[profile.dev]\nopt-level = 7\n", "Cargo.toml:6: `profile.dev.opt-level` must be one of"),
        ('[[bin]]\nname = "../x"\n', "Cargo.toml:6: `bin.name` cannot be"),
        ('[[rule]]\ncommand = "true"\noutputs = ["../x"]\n', "Cargo.toml:7: `rule.outputs` must name"),
        ('rust-version = "^1.80"\n', "Cargo.toml:5: `package.rust-version` must be like"),
        ('[dependencies]\na = { version = "1", tag = "v1" }\n', "`dependencies.a.tag` needs `git`"),
        ('[dependencies]\na = { version = "1", registry = "own" }\n', "set `registries.own.index`"),
        ('[profile.dev.package.a]\npanic = "abort"\n', "`profile.dev.package.a.panic` cannot be overridden"),
        ('[rbuild]\nbackend = "llvm"\n', "Cargo.toml:6: `rbuild.backend` must be one of"),
    ],
)
def test_manifest_error_names_file_line_and_key(workspace, tail, message):
    with pytest.raises(UsageError, match=message):
        load_plan(workspace.write(APP + tail))


@pytest.mark.parametrize(
    ("configuration", "message"),
    [
        ('include = ["absent.toml"]', r"config.toml:1: `include` names .*absent.toml, which does not exist"),
        ('include = [{ path = "absent.toml", optional = true }, "config.toml"]', "forms a cycle"),
        ('paths = ["absent"]', "contains no package"),
        ('env.CARGO_HOME = "home"', "`env.CARGO_HOME` cannot be set"),
        ("target.'cfg(unix)'.runner = 'a'\ntarget.'cfg(true)'.runner = 'b'", "match and set `runner`"),
    ],
)
def test_invalid_configuration(workspace, configuration, message):
    with pytest.raises(UsageError, match=message):
        load_plan(workspace.write(f"{APP}//- .cargo/config.toml\n{configuration}"))


def test_unknown_key_suggestion(workspace):
    [warning] = load_plan(workspace.write(APP + "[dependancies]\n")).project.reader.warnings
    assert warning.endswith("Cargo.toml:5: `dependancies` is not a known key; did you mean `dependencies`?")


def test_target_discovery_and_selection(workspace):
    workspace.write(
        APP + '[features]\nx = []\n[[bin]]\nname = "gated"\nrequired-features = ["x"]\n'
        "//- src/lib.rs\n//- src/bin/gated.rs\n//- src/bin/deep/main.rs\n//- tests/t.rs\n//- examples/e.rs\n"
    )

    def list_roots(**options):
        return " ".join(f"{unit.target.name}{'+' * unit.test}" for unit in load_plan(workspace, **options).roots)

    assert list_roots() == "app app deep"
    assert list_roots(features=("x",), target_kinds=("bin",)) == "app deep gated"
    assert list_roots(command="test") == "app+ app+ deep+ t+ e app deep"
    with pytest.raises(UsageError, match="needs `--features x`"):
        list_roots(named_targets=(("bin", "gated"),))


def test_inheritance_profiles_and_configuration(workspace):
    workspace.write("""
        //- Cargo.toml
        [workspace]
        members = ["crates/*"]
        package.edition = "2018"
        dependencies.base = { path = "base", features = ["a"] }
        lints.rust.unsafe_code = "forbid"
        [profile.fast]
        inherits = "release"
        panic = "abort"
        package.base.opt-level = 1
        //- .cargo/config.toml
        build.rustflags = ["--cfg", "special"]
        //- crates/app/Cargo.toml
        package = { name = "app", edition.workspace = true }
        lints.workspace = true
        target.'cfg(special)'.dependencies.base = { workspace = true, features = ["b"] }
        //- crates/app/src/main.rs
        //- base/build.toml
        #package base
        [features]
        a = []
        b = []
        //- base/src/lib.rs
    """)
    [app] = load_plan(workspace, {"CARGO_PROFILE_FAST_DEBUG": "1"}, packages=("app",), profile="fast").roots
    [(_, base)] = app.externs
    assert (app.target.edition, app.package.lint_flags, base.features) == ("2018", ["--forbid=unsafe_code"], ("a", "b"))
    assert (app.profile.opt_level, app.profile.debug, base.profile.opt_level, base.profile.panic) == (
        "3",
        "1",
        "1",
        "abort",
    )
    assert load_plan(workspace, {"RUSTFLAGS": ""}, packages=("app",)).roots[0].externs == ()


def test_replacement_applies_to_one_version(workspace):
    source = f"registry+{DEFAULT_INDEX}"
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        dep = "0.1"
        [replace]
        "dep:0.1.0".path = "mine"
        "dep@0.2.0".path = "unused"
        //- Cargo.lock
        package = [
            {{ name = "app", version = "0.1.0", dependencies = ["dep 0.1.0 ({source})"] }},
            {{ name = "dep", version = "0.1.0" }},
            {{ name = "dep", version = "0.1.0", source = "{source}", replace = "dep 0.1.0" }},
        ]
        //- src/main.rs
        //- mine/Cargo.toml
        #package dep
        //- mine/src/lib.rs
    """)
    assert [unit.package.directory for _, unit in load_plan(workspace).roots[0].externs] == [str(workspace / "mine")]
    (workspace / "mine/Cargo.toml").write_text('package = { name = "dep", version = "0.1.1" }')
    with pytest.raises(UsageError, match=r"replaces version 0\.1\.0, but is 0\.1\.1"):
        load_plan(workspace)


def test_locked_versions_vendored_sources_and_patches(workspace):
    source = f'source = "registry+{DEFAULT_INDEX}"'
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        old = {{ package = "dep", version = "1" }}
        dep = "2"
        fixed = "0.1"
        [patch.crates-io]
        fixed.path = "fixed"
        //- Cargo.lock
        package = [
            {{ name = "app", version = "0.1.0", dependencies = ["dep 1.0.0", "dep 2.0.0", "fixed"] }},
            {{ name = "dep", version = "1.0.0", {source} }},
            {{ name = "dep", version = "2.0.0", {source} }},
        ]
        //- .cargo/config.toml
        source.crates-io.replace-with = "here"
        source.here.directory = "vendor"
        //- vendor/dep-1.0.0/Cargo.toml
        package = {{ name = "dep", version = "1.0.0" }}
        [lib]
        //- vendor/dep-1.0.0/.cargo-checksum.json
        {{}}
        //- vendor/dep/.cargo-checksum.json
        {{}}
        //- vendor/dep/Cargo.toml
        package = {{ name = "dep", version = "2.0.0" }}
        [lib]
        //- fixed/Cargo.toml
        #package fixed
        [lib]
        //- src/main.rs
    """)
    actual = {
        name: (unit.package.version, bool(unit.package.source)) for name, unit in load_plan(workspace).roots[0].externs
    }
    assert actual == {"old": ("1.0.0", True), "dep": ("2.0.0", True), "fixed": ("0.1.0", False)}
    (workspace / "Cargo.toml").write_text((workspace / "Cargo.toml").read_text().replace('"2"', '"2.1"'))
    with pytest.raises(CargoRequiredError, match="does not resolve `dep`"):
        load_plan(workspace)


def generate_workspace(rng):
    files = ""
    for n in range(6):
        manifest = f"#package p{n}\n" + (f'resolver = "{rng.choice("12")}"\n' if n == 0 else "")
        manifest += "[lib]\nproc-macro = true\n" if n and rng.random() < 0.2 else ""
        values = ["b", "c"]
        for other in rng.sample(range(n + 1, 6), min(5 - n, 3)):
            kind = rng.choice(["dependencies"] * 3 + ["dev-dependencies", "build-dependencies"])
            optional = kind != "dev-dependencies" and rng.random() < 0.5
            manifest += f"[{rng.choice([''] * 3 + ['target.wasm32-wasip1.'])}{kind}.p{other}]\npath = '../p{other}'\n"
            manifest += f"optional = {str(optional).lower()}\ndefault-features = {rng.choice(['true', 'false'])}\n"
            manifest += f"features = {rng.sample('abc', rng.randrange(2))}\n"
            values += [f"p{other}/{rng.choice('abc')}"] * (kind != "dev-dependencies")
            values += [f"p{other}?/{rng.choice('abc')}", f"dep:p{other}"] * optional
        manifest += "[features]\nc = []\n"
        for name, choices in (("default", ["a", *values]), ("a", values), ("b", values[1:])):
            manifest += f"{name} = {rng.sample(choices, min(len(choices), rng.randrange(4)))}\n"
        files += f"//- ../p{n}/Cargo.toml\n{manifest}//- ../p{n}/src/lib.rs\n//- ../p{n}/build.rs\n"
    return files


@pytest.mark.rustc
@pytest.mark.parametrize("seed", range(12))
def test_units_and_features_agree_with_cargo(workspace, seed):
    root = workspace.write(generate_workspace(random.Random(seed))).create_sibling("p0")
    command = ("build", "test")[seed % 2]
    requested = root.run(
        f"cargo {command} --lib --offline --unit-graph -Zunstable-options", env={"RUSTC_BOOTSTRAP": "1"}
    )
    expected = {
        (re.search(r"/(p\d)#", unit["pkg_id"])[1], unit["target"]["name"], *unit["features"])
        for unit in json.loads(requested.stdout)["units"]
    }
    units = [node for node in load_plan(root, command=command, target_kinds=("lib",)).nodes if isinstance(node, Unit)]
    assert {(unit.package.name, unit.target.name, *unit.features) for unit in units} == expected
