"""The remote cache's client, against a server that drops keep-alive connections."""

import http.server
import threading

from rbuild.store.http_cache import HttpCache


class DroppingHandler(http.server.BaseHTTPRequestHandler):
    """Announces keep-alive, then closes the connection after each response."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_body(self.server.bodies[self.path])

    def do_PUT(self):
        self.server.bodies[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_body(b"")

    def send_body(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = True


def test_reconnects_after_idle_connection_is_closed():
    with http.server.HTTPServer(("127.0.0.1", 0), DroppingHandler) as server:
        server.bodies = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        warnings, files = [], {"small": b"data", "large": bytes(3 << 20)}
        cache = HttpCache(f"http://127.0.0.1:{server.server_port}", {}, warnings.append)
        cache.put("key", files)
        downloaded = cache.get("key")
        cache.close()
        server.shutdown()
    assert (warnings, downloaded) == ([], files)
