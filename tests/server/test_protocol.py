import marshal

from rbuild.server.protocol import ClientRequest

REQUEST = ClientRequest(["build"], "/project", {"A": "1"}, 0o22, 7, is_watching=True, crash_reason="signal")


def test_request_round_trips():
    assert vars(ClientRequest.from_bytes(marshal.dumps(REQUEST.to_message()))) == vars(REQUEST)


def test_request_has_the_keys_that_earlier_servers_decode():
    assert REQUEST.to_message() == {
        "argv": ["build"],
        "folder": "/project",
        "env": {"A": "1"},
        "umask": 0o22,
        "pid": 7,
        "watching": True,
        "crash": "signal",
    }
