"""A `build.toml` of format version 1 keeps opening, also with values that cargo rejects in a `Cargo.toml`."""

import pytest

MANIFEST = """
cargo-features = ["unknown"]
[package]
name = "app"
version = "0.1.0"
rust-version = "1.80-beta"
default-run = "missing"
[features]
"with space" = []
[dev-dependencies]
helper = { path = "helper", optional = true, branch = "main" }
[profile.dev]
inherits = "release"
codegen-units = 0
build-override.panic = "abort"
"""


@pytest.mark.parametrize(("name", "status"), [("build.toml", 0), ("Cargo.toml", 2)])
def test_values_that_cargo_rejects(workspace, name, status):
    workspace.write("//- src/main.rs\nfn main() {}\n//- helper/build.toml\n#package helper\n//- helper/src/lib.rs\n")
    workspace.write(f"//- {name}\n{MANIFEST}").run("rbuild check --backend native", status=status)
