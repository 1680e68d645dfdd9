"""Any value in a manifest or configuration file results in a build plan or a clear error."""

import os
import random
import re

import pytest

from rbuild.engine.planner import CompilationPlanner
from rbuild.errors import UsageError
from rbuild.project.plan import BuildPlan, Project
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.selection import Selection
from rbuild.project.sources import CargoRequiredError

PROJECT = """
//- Cargo.toml
package.name = "app"
package.version.workspace = true
package.edition = "2021"
package.build = false
package.authors = ["a"]
package.readme = "README"
package.default-run = "app"
workspace.members = ["dep"]
workspace.exclude = ["other"]
workspace.package.version = "1.0.0"
workspace.dependencies.dep = { path = "dep", features = ["x"] }
lib.crate-type = ["lib"]
bin = [{ name = "app", path = "main.rs", required-features = ["f"] }]
dependencies.dep.workspace = true
target.'cfg(unix)'.dev-dependencies.vendored = { version = "1", package = "v" }
features.f = ["dep/x"]
features.default = ["f"]
profile.dev.package.dep.opt-level = 1
profile.dev.build-override.debug = true
profile.test.inherits = "dev"
lints.rust.unused = { level = "deny", priority = 1, check-cfg = ["cfg(a)"] }
patch.crates-io.p = { path = "dep" }
rule = [{ name = "r", inputs = ["*.toml"], outputs = ["o"], command = ["true"], env = ["CC"] }]
rbuild.backend = "auto"
//- Cargo.lock
package = [{ name = "app", version = "1.0.0", dependencies = ["v"] }, { name = "v", version = "1.0.0", source = "registry+https://github.com/rust-lang/crates.io-index" }]
//- .cargo/config.toml
build.rustflags = ["--cfg", "a"]
build.target-dir = "out"
build.incremental = true
env.A = { value = "a", relative = true }
target.'cfg(a)'.runner = "run it"
source.crates-io.replace-with = "here"
source.here.directory = "vendor"
//- rust-toolchain.toml
[toolchain]
channel = "stable"
//- vendor/v/.cargo-checksum.json
{"files": {}}
//- vendor/v/Cargo.toml
package = { name = "v", version = "1.0.0" }
lib.path = "lib.rs"
//- dep/Cargo.toml
package = { name = "dep", workspace = ".." }
lib.path = "lib.rs"
features.x = []
"""
VALUES = ["1", "-1.5", "true", '""', '"."', '".."', '"é *["', '"a\\u0000"', "[]", "[1]", '[""]', "[{}]", "[[]]", "{}"]
VALUES += ["{ workspace = true }", "1979-05-27", '["--cfg"]', '["dep?/"]', '"dep"', '"app"', '"test"', '["/"]']


def load_requirements(workspace):
    project = Project(ProjectReader(read_file), Selection(str(workspace.path), "test"), {})
    planner = CompilationPlanner(BuildPlan(project, lambda *_: None))
    return [(planner.get_requirements(root), planner.get_artifact_path(root)) for root in planner.plan.roots]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RBUILD_TEST_SEEDS", 3))))
def test_arbitrary_values_never_crash(workspace, seed):
    rng, rejected_count = random.Random(seed), 0
    assert load_requirements(workspace.write(PROJECT))
    values = list(re.finditer(r'(?<== )("[^"]*"|\[[^\[\]]*\]|\{[^{}]*\}|\w+)|(?<=\.)[\w.-]+ = .*', PROJECT))
    values += re.finditer(r'(?<== )"[^"]*"', PROJECT)
    for _ in range(100):
        old, new = rng.choice(values), rng.choice(VALUES)
        new = f"{re.match(r'[^. ]+', old[0])[0]} = {new}" if PROJECT[old.start() - 1] == "." else new
        try:
            load_requirements(workspace.write(PROJECT[: old.start()] + new + PROJECT[old.end() :]))
        except (UsageError, CargoRequiredError) as error:
            assert len(str(error)) > 20
            rejected_count += 1
    assert 20 < rejected_count < 100
