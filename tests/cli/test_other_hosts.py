"""On a host without a native back end, rbuild builds with rustc and makes no call that only Linux has."""

import json

import pytest

# Makes this Linux look like FreeBSD to Python. rustc still builds for Linux, since it is given no `--target`.
SIMULATION = """
//- simulation/sitecustomize.py
import _socket, os, select, sys
sys.platform = "freebsd14"
for module, names in [
    (os, "eventfd memfd_create pidfd_open O_TMPFILE O_PATH sched_getaffinity posix_fallocate"),
    (_socket, "SO_PEERCRED MSG_CMSG_CLOEXEC"),
    (select, "POLLRDHUP epoll"),
]:
    for name in names.split():
        delattr(module, name)
def reject_linux_path(event, arguments):
    if event == "open" and str(arguments[0]).startswith(("/proc/", "/sys/")):
        raise AssertionError(arguments[0])
sys.addaudithook(reject_linux_path)
//- Cargo.toml
#package app
[target.'cfg(target_os = "freebsd")'.dependencies]
library = { path = "library" }
//- build.rs
fn main() { println!("cargo:rustc-env=HOST={}", std::env::var("HOST").unwrap()) }
//- src/main.rs
fn main() { print!("{} {}", env!("HOST"), library::VALUE) }
//- library/Cargo.toml
#package library
//- library/src/lib.rs
pub const VALUE: u8 = 1;
"""


@pytest.mark.rustc
def test_build_on_simulated_freebsd(workspace):
    workspace.write(SIMULATION)
    workspace.env["PYTHONPATH"] += f":{workspace / 'simulation'}"
    assert workspace.run("rbuild run -q").stdout.endswith("-unknown-freebsd 1")
    workspace.run("rm -r target")
    summary = json.loads(workspace.run("rbuild build --message-format json").stdout.splitlines()[-1])
    assert (summary["backend"], summary["units_compiled"]) == ("rustc", 0)
    assert "needs rustc" in workspace.run("rbuild build --backend native", 3).stderr
    assert "needs Linux" in workspace.run("rbuild watch run", 2).stderr
