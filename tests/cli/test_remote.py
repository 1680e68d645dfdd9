"""The remote cache, against nginx on loopback."""

import os
import shutil
import socket
import subprocess
import time

import pytest

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log; events {{}}
http {{
    log_format brief "$request_method $status $http_authorization";
    access_log access.log brief;
    client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body; uwsgi_temp_path body; scgi_temp_path body;
    server {{
        listen 127.0.0.1:{port};
        root data; dav_methods PUT; create_full_put_path on; client_max_body_size 1G;
    }}
}}
"""
APP = '//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() {{ println!("{0}"); }}\n'


class Nginx:
    def __init__(self, directory, port):
        self.directory = directory
        self.url = f"http://127.0.0.1:{port}/team"

    def take_log(self):
        lines = (self.directory / "access.log").read_text().splitlines()
        (self.directory / "access.log").write_text("")
        return lines


@pytest.fixture
def nginx(tmp_path):
    if NGINX is None:
        pytest.skip("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    directory = tmp_path / "nginx"
    (directory / "data").mkdir(parents=True)
    (directory / "nginx.conf").write_text(CONFIG.format(port=port))
    with subprocess.Popen([NGINX, "-p", directory, "-e", "error.log", "-c", "nginx.conf"]) as server:
        while not (directory / "nginx.pid").exists():
            assert server.poll() is None
            time.sleep(0.01)
        yield Nginx(directory, port)
        server.terminate()


def test_remote_cache_hits_are_verified(project, nginx, tmp_path):
    files = APP.format(tmp_path.name)
    user = {"RBUILD_REMOTE_CACHE": nginx.url, "RBUILD_REMOTE_CACHE_TOKEN": "secret"}
    project.write(files).build(env=user | {"RBUILD_REMOTE_CACHE_WRITE": "1"})
    assert all(line.endswith("Bearer secret") for line in nginx.take_log())

    other = project.create_sibling("other").write(f'{files}//- build.toml\n[rbuild]\nremote-cache = "{nginx.url}"')
    other.env |= {"RBUILD_CACHE_DIR": str(tmp_path / "empty"), "RBUILD_REMOTE_CACHE_TOKEN": "secret"}
    assert other.build("--no-server")["units_compiled"] == 0
    assert other.run("target/rbuild/debug/app").stdout == f"{tmp_path.name}\n"
    assert nginx.take_log() == ["GET 200 -"] * 5

    largest = max((nginx.directory / "data/team/cas").iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(b"#!/bin/sh\necho forged\n")
    other.env["RBUILD_CACHE_DIR"] = project.env["RBUILD_CACHE_DIR"]
    completed = other.run("rbuild run")
    assert completed.stdout == f"{tmp_path.name}\n" and "it sent a corrupt file" in completed.stderr
    assert not any(line.startswith("PUT") for line in nginx.take_log())


def test_unresponsive_cache_warns_once(project, tmp_path):
    project.write(APP.format(tmp_path.name) + "//- src/bin/second.rs\nfn main() {}")
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        url = f"http://me:secret@127.0.0.1:{unresponsive_server.getsockname()[1]}"
        errors = project.run("rbuild build", env={"RBUILD_REMOTE_CACHE": url}).stderr
    assert errors.count("without the remote cache") == 1 and "secret" not in errors
