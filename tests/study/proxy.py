"""A loopback proxy between boto3 and a market, which counts calls and injects faults."""

import http.client
import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

THROTTLED = (400, {"__type": "ThrottlingException", "message": "Rate exceeded"})
BROKEN = (500, {"__type": "ServiceFault", "Message": "Something broke"})
REFUSED = (403, {"__type": "AccessDeniedException", "message": "The test ends this command here"})


class Proxy(ThreadingHTTPServer):
    """`rule(operation, parameters)` names the fault for a call, or None.

    Before the market sees the call: throttle, error, refuse, kill, and stale (an earlier reply, or an empty list).
    After it has taken effect: drop_after, error_after, refuse_after, kill_after. A rule may also return
    a (status, body) to send in the market's place.
    """

    request_queue_size = 256

    def __init__(self, market_url, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.market, self.latency = urlsplit(market_url), latency
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.rule = lambda operation, parameters: None
        self.kill = lambda: None
        self.calls, self.faults, self.earlier = Counter(), Counter(), {}
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fail(self, operation, *faults):
        """Give the next calls of `operation` these faults, in order."""
        queue, before = list(faults), self.rule
        self.rule = lambda name, parameters: queue.pop(0) if name == operation and queue else before(name, parameters)

    def handle_error(self, request, client_address):
        """A killed client is no news."""

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def setup(self):
        super().setup()
        self.upstream = http.client.HTTPConnection(self.server.market.hostname, self.server.market.port, timeout=60)

    def finish(self):
        self.upstream.close()
        with suppress(OSError):
            super().finish()

    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        operation = self.headers["X-Amz-Target"].rpartition(".")[2]
        with proxy.lock:
            fault = proxy.rule(operation, json.loads(body))
            proxy.calls[operation] += 1
            proxy.faults.update([fault] if isinstance(fault, str) else [])
        time.sleep(proxy.latency)
        if isinstance(fault, tuple):
            return self.reply(*fault)
        if fault == "stale":
            return self.reply(200, proxy.earlier.get((operation, body), {"NumResults": 0}))
        if fault is None or fault.endswith("_after"):
            status, answer = self.forward(body)
            if fault is None:
                if operation.startswith("List") and not proxy.latency:
                    proxy.earlier[operation, body] = answer
                return self.reply(status, answer)
        if canned := {"throttle": THROTTLED, "error": BROKEN, "refuse": REFUSED}.get(fault.removesuffix("_after")):
            return self.reply(*canned)
        if fault.startswith("kill"):
            proxy.kill()
        self.close_connection = True
        return None

    def forward(self, body):
        try:
            self.upstream.request("POST", "/", body, dict(self.headers))
            response = self.upstream.getresponse()
        except ConnectionError:  # the market had closed an idle connection
            self.upstream.close()
            self.upstream.request("POST", "/", body, dict(self.headers))
            response = self.upstream.getresponse()
        return response.status, response.read()

    def reply(self, status, answer):
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
