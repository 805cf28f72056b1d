import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

NOUNS = ["apple", "brick", "cedar", "honey", "lemon", "maple", "olive", "onion", "paper", "pearl", "steel", "stone"]


@pytest.fixture
def data(shared):
    return shared / "data" / "compounds"


@pytest.fixture
def examples():
    """Twelve compounds with two paraphrases each."""
    rows = [(f"{noun} box", f"box {link} {noun}") for noun in NOUNS for link in ("made of", "that holds")]
    return pd.DataFrame(rows, columns=["nc", "paraphrase"])


@pytest.fixture
def serve(monkeypatch):
    """Start a loopback server that answers with `reply(request) -> (status, bytes or JSON)`; return its address."""
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    servers = []

    def start(reply):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, content = reply(self)
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if isinstance(content, bytes) else "application/json")
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
