"""Builds the sources of the make example with doit. Try `doit`, `doit -n 2` and `doit clean`."""

from rbuild.rules import rust_binary, rust_library, rust_project, rust_test


def task_tool():
    return rust_binary("tool", "../make/tool.rs", externs={"shapes": "libshapes.rlib"})


def task_others():
    yield rust_library("shapes", "../make/shapes.rs")
    yield rust_test("shapes-test", "../make/shapes.rs")
    yield rust_project("greeter", "../make/pkg")
