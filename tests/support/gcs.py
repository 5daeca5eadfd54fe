"""Cloud Storage on loopback: fake-gcs-server, behind a proxy that pages listings and can fail.

The proxy also keeps the service's rules for storage classes and times, which the emulator lacks.
"""

import http.client
import socket
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import outside
from tests.support.gcs_rules import Rules


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy, path = self.server, self.path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = proxy.fault(self.command, path, body)
        if self.command == "GET" and path.partition("?")[0].endswith("/o"):
            path += "&maxResults=3"
            proxy.seen["pages"] += "pageToken" in path
        status, headers, reply = fault or 0, {}, b"{}"
        if not fault or fault == "lost reply":
            upstream = http.client.HTTPConnection("127.0.0.1", proxy.upstream)
            with proxy.one_at_a_time:  # The emulator checks a precondition, and only then writes.
                if answer := proxy.rules.answer(path, body):
                    status, reply = answer
                else:
                    upstream.request(self.command, path, body, dict(self.headers))
                    response = upstream.getresponse()
                    status, headers = response.status, dict(response.headers)
                    reply = proxy.rules.amend(path, body, response.read())
            upstream.close()
        if fault == "lost reply":
            status, headers, reply = 503, {}, b"{}"
        proxy.seen[status] += 1
        self.send_response_only(status)
        headers.pop("Transfer-Encoding", None)
        for name, value in (headers | {"Content-Length": len(reply)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = relay


class Proxy(ThreadingHTTPServer):
    """`fault(method, path, body)` gives a status to answer with, "lost reply", or None."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}"
        self.one_at_a_time, self.rules = threading.Lock(), Rules()
        self.reset()

    def reset(self):
        self.seen, self.fault = Counter(), lambda *_: None


@contextmanager
def emulator():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with Proxy(port) as proxy:
        flags = f"-scheme http -host 127.0.0.1 -port {port} -backend memory -log-level error"
        line = [outside.program("fake-gcs-server"), *flags.split(), "-external-url", proxy.url]
        with subprocess.Popen(line, stderr=subprocess.DEVNULL) as server:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            try:
                _wait(port, server)
                yield proxy
            finally:
                server.kill()
                proxy.shutdown()


def _wait(port, server):
    while True:
        assert server.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
