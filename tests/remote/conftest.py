"""A real Remote Execution API server on loopback, BuildBox's, and a proxy in front of it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

MOUNTS = ("/usr:/usr", "/usr/bin:/bin", "/usr/lib:/lib", "/usr/lib64:/lib64")


def wait_until(is_done):
    deadline = time.monotonic() + 40
    while not is_done():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


class Server:
    wait_until = staticmethod(wait_until)

    def __init__(self, directory):
        programs = [shutil.which(name) for name in ("buildbox-casd", "buildbox-run", "bwrap")]
        if not all(programs):
            pytest.skip("BuildBox or bubblewrap is not installed; see .ci/run")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"grpc://127.0.0.1:{self.port}/team"
        self.directory = directory
        argv = [programs[0], f"--bind=127.0.0.1:{self.port}", f"--buildbox-run={programs[1]}", "--jobs=8"]
        argv += [f"--runner-arg=--bind-mount={mount}" for mount in MOUNTS]
        argv += ["--runner-arg=--staging-mode=copy-or-link", "--local-server-instance=team", directory]
        self.process = subprocess.Popen(argv, start_new_session=True)
        wait_until(self.is_listening)

    def is_listening(self):
        assert self.process.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def contains_text(self, text):
        """Return whether `text` is in any stored blob that is too small to be part of the toolchain."""
        files = (path for path in (self.directory / "cas").rglob("*") if path.is_file())
        return any(text.encode() in path.read_bytes() for path in files if path.stat().st_size < 100_000)

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


class Proxy:
    def __init__(self, directory, port, tls_port):
        self.directory = directory
        self.url = f"grpc://127.0.0.1:{port}/team"
        self.tls_url = f"grpcs://127.0.0.1:{tls_port}/team"

    def inject_fault(self, fault):
        (self.directory / "fault").write_text(fault)
        (self.directory / "calls.jsonl").write_text("")

    def list_calls(self, method=None):
        calls = map(json.loads, (self.directory / "calls.jsonl").read_text().split("\n")[:-1])
        return [call for call in calls if method in (None, call["method"])]


@contextlib.contextmanager
def run_server(directory):
    server = Server(directory)
    yield server
    server.kill()
    shutil.rmtree(directory, ignore_errors=True)  # it may hold a toolchain


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with run_server(tmp_path_factory.mktemp("buildbox")) as server:
        yield server


@pytest.fixture
def private_server(tmp_path):
    with run_server(tmp_path / "buildbox") as server:
        yield server


@pytest.fixture(scope="session")
def shared_proxy(server, tmp_path_factory):
    directory = tmp_path_factory.mktemp("proxy")
    command = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"""
    subprocess.run(command.split(), cwd=directory, check=True, capture_output=True)
    argv = [sys.executable, Path(__file__).with_name("proxy.py"), f"127.0.0.1:{server.port}", directory]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Proxy(directory, *process.stdout.readline().split())


@pytest.fixture
def proxy(shared_proxy):
    shared_proxy.inject_fault("")
    return shared_proxy
