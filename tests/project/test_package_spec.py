"""Package ID specifications, against cargo."""

import json
import random

import pytest

from rbuild.project.package_spec import format_package_id, format_path_source, matches_spec

GIT_SOURCE = "git+https://example.org/team/tools?branch=dev"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("tools", True),
        ("tools@1.14", True),
        ("tools:1.14.3", True),
        ("tools@1.1", False),
        ("https://example.org/team/tools", True),
        ("https://example.org/team/tools#1.14.3", True),
        ("https://example.org/other/tools#1.14.3", False),
        (f"{GIT_SOURCE}#tools@1", True),
        ("git+https://example.org/team/tools?tag=v1#tools", False),
        ("tool", False),
    ],
)
def test_matches_spec(spec, expected):
    assert matches_spec(spec, "tools", "1.14.3", GIT_SOURCE) is expected


@pytest.mark.rustc
def test_package_ids_equal_cargo_metadata(workspace):
    generator = random.Random(1)
    directories = {
        f"p{index}": f"p{index}" + "".join(generator.choices(" é#%+@&'{^|~,=", k=index)) for index in range(12)
    }
    workspace.write(f"//- Cargo.toml\n[workspace]\nmembers = {json.dumps(list(directories.values()))}")
    for name, directory in directories.items():
        workspace.write(f"//- {directory}/Cargo.toml\n#package {name}\n//- {directory}/src/lib.rs\n")
    packages = json.loads(workspace.run("cargo metadata --no-deps --format-version 1").stdout)["packages"]
    assert len(packages) == len(directories)
    for package in packages:
        identity = (package["name"], "0.1.0", format_path_source(str(workspace / directories[package["name"]])))
        assert format_package_id(*identity) == package["id"]
        assert matches_spec(package["id"], *identity)
