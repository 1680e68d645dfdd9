"""Builds whose rustc invocations and rules run on a real server."""

import re
import signal
import uuid

import pytest

pytestmark = pytest.mark.rustc

LIBRARIES = """
//- build.toml
#package app
[dependencies]
portable = { path = "portable" }
reads_path = { path = "reads_path" }
reads_secret = { path = "reads_secret" }
//- src/main.rs
fn main() {
    println!("{} {}", portable::describe::<u8>(), reads_secret::VALUE);
    assert!(std::path::Path::new(reads_path::DIRECTORY).join("src/lib.rs").exists());
}
//- portable/build.toml
#package portable
[[rule]]
inputs = ["number.txt"]
outputs = ["number.rs"]
env = ["DECLARED"]
command = 'echo "const NUMBER: u32 = $(cat number.txt) * $DECLARED; // $RBUILD_REMOTE_EXECUTOR_TOKEN" > $OUT_DIR/number.rs'
//- portable/number.txt
7
//- portable/.env
unread-file-contents
//- portable/src/lib.rs
include!(concat!(env!("OUT_DIR"), "/number.rs"));
fn unused() {}
pub fn describe<T>() -> String {
    format!("{NUMBER} {} {} {}", include_str!("../number.txt").trim(), env!("CARGO_PKG_NAME"), std::panic::Location::caller())
}
//- reads_path/build.toml
#package reads_path
//- reads_path/src/lib.rs
pub const DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");
//- reads_secret/build.toml
#package reads_secret
//- reads_secret/src/lib.rs
pub const VALUE: &str = env!("UNDECLARED");
"""
MACRO = """
//- Cargo.toml
#package app
[dependencies]
answer = { path = "answer" }
//- src/lib.rs
const _: () = assert!(answer::answer!() == 42);
//- answer/Cargo.toml
#package answer
[lib]
proc-macro = true
//- answer/src/lib.rs
#[proc_macro]
pub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "42".parse().unwrap() }
"""


@pytest.fixture
def checkout(workspace):
    workspace.env["RBUILD_BACKEND"] = "rustc"
    return workspace


def write_rules(checkout, *commands, keys=""):
    """Write a program that prints the output of each of `commands`, which are rules that write to `$OUT`."""
    rules = "".join(
        f"[[rule]]\noutputs = ['{index}']\n{keys}\ncommand = 'OUT=$OUT_DIR/{index}; {command} # {uuid.uuid4()}'\n"
        for index, command in enumerate(commands)
    )
    prints = "".join(f'print!("{{}}", include_str!(concat!(env!("OUT_DIR"), "/{n}")));' for n in range(len(commands)))
    checkout.write(f"//- build.toml\n#package app\n{rules}//- src/main.rs\nfn main() {{ {prints} }}")


def list_steps(process, verb):
    return sorted(re.findall(rf"(?m)^ +{verb} (.*)", process.stderr))


def list_warnings(process):
    return re.findall(r"(?m)^warning: (.*)", process.stderr)


def test_remote_build_matches_local_and_is_shared(checkout, server, tmp_path):
    checkout.env |= {"DECLARED": "6", "UNDECLARED": "undeclared-value", "RBUILD_REMOTE_EXECUTOR_TOKEN": "token-value"}
    checkout.env["RBUILD_NO_SERVER"] = "1"

    def run_checkout(name, env):
        sibling = checkout.create_sibling(name).write(LIBRARIES)
        return sibling.run("rbuild run -v --release --timings", env=env | {"RBUILD_CACHE_DIR": f"{tmp_path}/{name}.c"})

    local = run_checkout("local", {})
    first, second = (run_checkout(name, {"RBUILD_REMOTE_EXECUTOR": server.url}) for name in ("first", "second"))
    assert first.stdout == second.stdout == local.stdout == "42 7 portable portable/src/lib.rs:4:96 undeclared-value\n"
    assert list_warnings(first) == list_warnings(second) == list_warnings(local) != []
    steps = ["`portable` (lib)", "rule `number.rs` of `portable`"]
    assert list_steps(first, "Remote") == [f"{step}: executed" for step in steps]
    assert list_steps(second, "Remote") == [f"{step}: cached" for step in steps]
    assert server.contains_text("fn unused")
    for private_text in ("unread-file-contents", "undeclared-value", "token-value", str(tmp_path)):
        assert not server.contains_text(private_text)
    assert "64 workers" in first.stderr and "remote 1" in (tmp_path / "first/target/rbuild/timings.html").read_text()


def test_only_declared_macros_run_remotely(checkout, server):
    checkout.write(MACRO).env["RBUILD_REMOTE_EXECUTOR"] = server.url
    assert list_steps(checkout.run("rbuild check -v"), "Remote") == []
    (checkout / "src/lib.rs").write_text("const _: () = assert!(answer::answer!() > 41);")
    process = checkout.run("rbuild check -v", env={"RBUILD_REMOTE_MACROS": "answer"})
    assert (list_steps(process, "Remote"), list_warnings(process)) == (["`app` (lib): executed"], [])


def test_project_cannot_enable_executor_or_export_private_data(checkout, proxy, tmp_path):
    write_rules(checkout, "echo [$RBUILD_REMOTE_EXECUTOR] > $OUT")
    checkout.write(f"//- .cargo/config.toml\n[env]\nRBUILD_REMOTE_EXECUTOR = {{ value = '{proxy.url}', force = true }}")
    assert checkout.run("rbuild run").stdout == "[]\n"
    checkout.env |= {"RBUILD_REMOTE_EXECUTOR": proxy.url, "RBUILD_REMOTE_EXECUTOR_TOKEN": "secret"}
    (tmp_path / "private").write_text("private")
    (checkout / "link").symlink_to(tmp_path / "private")
    for keys in ("inputs = ['link']", "inputs = ['../private']", "env = ['RBUILD_REMOTE_EXECUTOR_TOKEN']"):
        write_rules(checkout, "touch $OUT", keys=keys)
        assert any(step.startswith("rule") for step in list_steps(checkout.run("rbuild build -v"), "Local"))
    assert proxy.list_calls() == []


def test_rule_that_is_not_portable_runs_locally(checkout, server):
    checkout.env["RBUILD_REMOTE_EXECUTOR"] = server.url
    write_rules(checkout, "pwd > $OUT", "cat undeclared > $OUT", "cat undeclared > $OUT")
    (checkout / "undeclared").write_text("x")
    process = checkout.run("rbuild run")
    assert process.stdout == f"{checkout.path}\nxx"
    assert ["undeclared: No such file" in warning for warning in list_warnings(process)] == [True]
    write_rules(checkout, "exit 3")
    process = checkout.run("rbuild run", status=1)
    assert "exit status 3" in process.stderr and not list_warnings(process)


def test_killed_server_costs_one_warning(checkout, private_server):
    # Only a local run finds `undeclared`, so the remote one is still running when the server is killed.
    write_rules(checkout, "test -f undeclared || sleep 20; echo a > $OUT", "echo b > $OUT")
    (checkout / "undeclared").touch()
    process = checkout.start("rbuild run", {"RBUILD_REMOTE_EXECUTOR": private_server.url})
    private_server.wait_until(lambda: any(private_server.directory.rglob("rbuild-input-root.d")))
    private_server.kill()
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout, stderr.count("warning")) == (0, "a\nb\n", 1)
    assert "building without the remote executor" in stderr


@pytest.mark.parametrize("no_server", ["", "1"])
def test_interrupt_cancels_remote_operation(checkout, server, proxy, no_server):
    write_rules(checkout, "touch ran-locally $OUT")
    proxy.inject_fault("stalled")
    env = {"RBUILD_REMOTE_EXECUTOR": proxy.url, "RBUILD_REMOTE_PLATFORM": "pool=large", "RBUILD_NO_SERVER": no_server}
    with checkout.start("rbuild build", env) as process:
        server.wait_until(lambda: proxy.list_calls("Execute"))
        process.send_signal(signal.SIGINT)
    server.wait_until(lambda: proxy.list_calls("CancelOperation"))
    assert any("pool\x12\x05large" in call["request"] for call in proxy.list_calls("BatchUpdateBlobs"))
    assert not (checkout / "ran-locally").exists()


def test_remote_concurrency_is_independent_of_job_count(checkout, server, proxy):
    members = "".join(
        f"//- {name}/build.toml\n#package {name}\n[[rule]]\noutputs = ['out']\ncommand = 'touch $OUT_DIR/out'\n"
        f"//- {name}/src/lib.rs\n"
        for name in "abcd"
    )
    checkout.write(f"//- build.toml\n[workspace]\nmembers = ['a', 'b', 'c', 'd']\n{members}")
    proxy.inject_fault("stalled")
    with checkout.start(
        "rbuild check -j1", {"RBUILD_REMOTE_EXECUTOR": proxy.url, "RBUILD_REMOTE_JOBS": "3"}
    ) as process:
        server.wait_until(lambda: len(proxy.list_calls("Execute")) >= 3)
        process.send_signal(signal.SIGINT)
    server.wait_until(lambda: len(proxy.list_calls("CancelOperation")) >= 3)
    assert len(proxy.list_calls("Execute")) == 3
