"""crowdjury's retries and pacing against botocore's own, on a loopback endpoint that throttles or fails.

python -m benchmarks.market_retries [--calls 300]
"""

import argparse
import json
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from crowdjury.errors import ServiceError
from crowdjury.orchestrator.mturk.client import Requester, make_client

THREADS = 32
LATENCY = 0.02
PATIENCE = 120  # seconds after which a side's remaining calls count as failed
Reply = tuple[int, dict[str, str]]
OK: Reply = (200, {})
THROTTLED: Reply = (400, {"__type": "ThrottlingException", "message": "Rate exceeded"})
BROKEN: Reply = (500, {"__type": "ServiceFault", "Message": "Something broke"})


def rate_limit(per_second: int = 20) -> Callable[[], Reply]:
    served: deque[float] = deque()

    def reply() -> Reply:
        while served and served[0] < time.monotonic() - 1:
            served.popleft()
        if len(served) >= per_second:
            return THROTTLED
        served.append(time.monotonic())
        return OK

    return reply


def stray_faults(share: float = 0.3) -> Callable[[], Reply]:
    draw = random.Random(0)
    return lambda: draw.choice([THROTTLED, BROKEN]) if draw.random() < share else OK


def outage(seconds: float = 3) -> Callable[[], Reply]:
    over = time.monotonic() + seconds
    return lambda: BROKEN if time.monotonic() < over else OK


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        with self.server.lock:
            status, content = self.server.reply()
            self.server.requests += 1
        time.sleep(LATENCY)
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments: object) -> None:
        pass


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 2 * THREADS
    reply: Callable[[], Reply]

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.lock, self.requests = f"http://127.0.0.1:{self.server_port}", threading.Lock(), 0


@contextmanager
def serving() -> Iterator[Endpoint]:
    with Endpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        yield endpoint
        endpoint.shutdown()


def caller(side: str, url: str) -> Callable[[], object]:
    if side == "crowdjury":
        requester = Requester(make_client(url, ("KEY", "secret")))
        return lambda: requester.call("get_account_balance")
    config = Config(retries={"mode": side, "total_max_attempts": 20}, max_pool_connections=THREADS, proxies={})
    keys = {"aws_access_key_id": "KEY", "aws_secret_access_key": "secret"}
    return boto3.client("mturk", "us-east-1", endpoint_url=url, config=config, **keys).get_account_balance


def race(side: str, trouble: Callable[[], Callable[[], Reply]], calls: int) -> str:
    with serving() as endpoint, ThreadPoolExecutor(THREADS) as pool:
        call = caller(side, endpoint.url)
        endpoint.reply, started = trouble(), time.monotonic()

        def succeeds(_number: int) -> bool:
            if time.monotonic() - started > PATIENCE:
                return False
            try:
                call()
            except (ClientError, ServiceError):
                return False
            return True

        done = sum(pool.map(succeeds, range(calls)))
        return f"{done} of {calls} done in {time.monotonic() - started:.1f} s, with {endpoint.requests} requests"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=300)
    calls = parser.parse_args().calls
    for trouble in (rate_limit, stray_faults, outage):
        for side in ("crowdjury", "adaptive", "standard", "legacy"):
            print(f"{trouble.__name__}, {side}: {race(side, trouble, calls)}", flush=True)
