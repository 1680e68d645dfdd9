"""The gRPC client, against a real server."""

import contextlib
import random
import sys
import uuid

import pytest

from rbuild.errors import UsageError
from rbuild.store.grpc_cache import GrpcCache
from rbuild.store.reapi.client import HelperClient
from rbuild.store.reapi.endpoint import parse_endpoint
from rbuild.store.reapi.requests import ExecutionRequest, RemoteError

VARIABLE = "RBUILD_REMOTE_EXECUTOR"


def execute_script(url, script, inputs=None, outputs=("out",), env=None, timeout_seconds=60):
    argv, salt = ["/usr/bin/env", "sh", "-ec", script], uuid.uuid4().hex
    request = ExecutionRequest(
        argv, {"PATH": "/usr/bin"}, "work", inputs or {}, [], list(outputs), {}, timeout_seconds, salt
    )
    with contextlib.closing(HelperClient(parse_endpoint(url, VARIABLE, env or {}))) as client:
        return client.submit_request(request).result(120)


def test_random_tree_round_trips_within_batch_limit(proxy, tmp_path):
    rng = random.Random(23)
    sizes = [0, 1, 1 << 20, (2 << 20) + 1, *(rng.randrange(60_000) for _ in range(20))]
    contents = {f"{rng.choice(['', 'a/', 'a/é b/'])}{index}": rng.randbytes(size) for index, size in enumerate(sizes)}
    for index, data in enumerate(contents.values()):
        (tmp_path / str(index)).write_bytes(data)
    inputs = {f"in/{name}": str(tmp_path / str(index)) for index, name in enumerate(contents)}
    outputs = [f"out/{name}" for name in contents]
    reply = execute_script(proxy.url, "cp -r in/. out; echo 1; echo 2 >&2", inputs, outputs)
    assert (reply.exit_code, reply.stdout, reply.stderr) == (0, b"1\n", b"2\n")
    assert {path.removeprefix("out/"): file.data for path, file in reply.outputs.items()} == contents
    assert reply.stats.request_count == len(proxy.list_calls())
    assert max(len(call["request"]) for call in proxy.list_calls("BatchUpdateBlobs")) <= 50_000
    assert proxy.list_calls("Write") and proxy.list_calls("Read")
    assert all("team" in call["request"][:10] for call in proxy.list_calls())
    assert "grpc" not in sys.modules


@pytest.mark.parametrize("fault", ["unavailable", "evicted", "restarted"])
def test_transient_fault_is_retried(proxy, fault):
    proxy.inject_fault(fault)
    assert execute_script(proxy.url, "echo genuine > out").outputs["out"].data == b"genuine\n"
    assert len(proxy.list_calls("Execute")) == 2


def test_corrupt_download_is_rejected(proxy):
    proxy.inject_fault("corrupt")
    with pytest.raises(RemoteError, match="corrupt file"):
        execute_script(proxy.url, "echo genuine > out")


def test_timeout_cancels_operation(proxy):
    proxy.inject_fault("stalled")
    with pytest.raises(RemoteError, match="timed out after 1 s"):
        execute_script(proxy.url, "true", timeout_seconds=1)
    assert "stalled-operation" in proxy.list_calls("CancelOperation")[0]["request"]


def test_tls_verifies_server_and_sends_token(proxy):
    certificate, key = str(proxy.directory / "certificate.pem"), str(proxy.directory / "key.pem")
    env = {f"{VARIABLE}_TOKEN": "secret", "RBUILD_REMOTE_TLS_CERTIFICATE": certificate, "RBUILD_REMOTE_TLS_KEY": key}
    with pytest.raises(RemoteError, match="UNAVAILABLE"):
        execute_script(proxy.tls_url, "true", env=env)
    assert proxy.list_calls() == []
    env["RBUILD_REMOTE_TLS_CA"] = certificate
    assert execute_script(proxy.tls_url, "exit 3", env=env).exit_code == 3
    assert {call["authorization"] for call in proxy.list_calls()} == {"Bearer secret"}
    proxy.inject_fault("denied")
    with pytest.raises(RemoteError, match=r"PERMISSION_DENIED \(\[2JBearer TOKEN\)"):
        execute_script(proxy.tls_url, "true", env=env)


def test_cache_sends_token_only_to_user_configured_server(proxy):
    env = {"RBUILD_REMOTE_CACHE_TOKEN": "secret", "RBUILD_REMOTE_CACHE_WRITE": "1"}
    key, files, warnings = uuid.uuid4().hex, {"result": b"{}", "out/empty": b"", "out/large": bytes(100_000)}, []
    with contextlib.closing(GrpcCache(proxy.url, env | {"RBUILD_REMOTE_CACHE": proxy.url}, warnings.append)) as cache:
        assert cache.get(key) is None
        cache.put(key, files)
    assert {call["authorization"] for call in proxy.list_calls()} == {"Bearer secret"}
    proxy.inject_fault("")
    with contextlib.closing(GrpcCache(proxy.url, env, warnings.append)) as cache:
        assert (cache.get(key), cache.writable, warnings) == (files, False, [])
    assert {call["authorization"] for call in proxy.list_calls()} == {None}


@pytest.mark.parametrize(
    ("url", "env", "expected"),
    [
        ("http://127.0.0.1:1", {}, "must look like"),
        ("grpc://user:secret@127.0.0.1:1", {}, "must look like"),
        ("grpc://127.0.0.1:port", {}, "must look like"),
        ("grpc://host.invalid:1", {f"{VARIABLE}_TOKEN": "secret"}, "unencrypted"),
        ("grpcs://127.0.0.1", {f"{VARIABLE}_TOKEN": "secret\nx"}, "printable"),
        ("grpcs://127.0.0.1", {"RBUILD_REMOTE_TLS_CA": "missing.pem"}, "cannot read missing.pem"),
    ],
)
def test_invalid_endpoint_is_rejected(url, env, expected):
    with pytest.raises(UsageError, match=expected) as error:
        parse_endpoint(url, VARIABLE, env)
    assert "secret" not in error.value.message
