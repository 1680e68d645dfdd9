"""A gRPC proxy in front of the real server, which logs calls, terminates TLS and injects one fault.

It runs as a script, since a test process that forks must not load grpc.
"""

import collections
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from rbuild.store.reapi.messages import decode_message, encode_message

BATCH_LIMIT = 50_000


class Proxy(grpc.GenericRpcHandler):
    """The file `fault`, beside the log, names the fault to inject."""

    def __init__(self, upstream, log_path):
        self.channel = grpc.insecure_channel(upstream)
        self.log_path = log_path
        self.call_counts = collections.Counter()

    def service(self, details):
        return grpc.stream_stream_rpc_method_handler(lambda requests, context: self.serve(details, requests, context))

    def serve(self, details, requests, context):
        method, requests = details.method.rpartition("/")[2], list(requests)
        fault = self.log_path.with_name("fault").read_text()
        self.call_counts[fault, method] += 1
        is_first = self.call_counts[fault, method] == 1
        authorization = dict(details.invocation_metadata).get("authorization")
        with self.log_path.open("a") as log:
            record = {"method": method, "authorization": authorization, "request": requests[0].decode("latin-1")}
            log.write(json.dumps(record) + "\n")
        if fault == "unavailable" and is_first:
            context.abort(grpc.StatusCode.UNAVAILABLE, "")
        if fault == "denied":
            context.abort(grpc.StatusCode.PERMISSION_DENIED, f"\x1b[2J{authorization}")
        if fault == "evicted" and method == "FindMissingBlobs" and is_first:
            yield b""
            return
        if fault == "evicted" and method == "Execute" and is_first:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "")
        if fault == "stalled" and method == "Execute":
            is_finished = threading.Event()
            context.add_callback(is_finished.set)
            yield encode_message("Operation", name="stalled-operation")
            is_finished.wait()
            return
        if fault == "restarted" and method == "Execute" and is_first:
            yield encode_message("Operation", name="lost-operation")
            return
        if fault == "restarted" and method == "WaitExecution":
            context.abort(grpc.StatusCode.NOT_FOUND, "")
        try:
            for response in self.channel.stream_stream(details.method)(iter(requests)):
                if method == "GetCapabilities":
                    message = decode_message("ServerCapabilities", response)
                    message.cache_capabilities.max_batch_total_size_bytes = BATCH_LIMIT
                    response = message.SerializeToString()
                yield response.replace(b"genuine", b"altered") if fault == "corrupt" else response
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())


def serve_forever(upstream, directory):
    proxy = Proxy(upstream, directory / "calls.jsonl")
    server = grpc.server(ThreadPoolExecutor(16), [proxy], options=[("grpc.so_reuseport", 0)])
    key, certificate = (directory / "key.pem").read_bytes(), (directory / "certificate.pem").read_bytes()
    credentials = grpc.ssl_server_credentials([(key, certificate)], certificate, require_client_auth=True)
    ports = server.add_insecure_port("127.0.0.1:0"), server.add_secure_port("127.0.0.1:0", credentials)
    server.start()
    print(*ports, flush=True)
    sys.stdin.read()
    server.stop(0)


if __name__ == "__main__":
    serve_forever(sys.argv[1], Path(sys.argv[2]))
