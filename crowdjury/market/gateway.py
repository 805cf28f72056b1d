"""What every request passes through: the limits on its size and rate, and the way to the database."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from crowdjury.market import deadlines
from crowdjury.market.refusals import Denied
from crowdjury.market.store import Market, Tx

MAX_BODY_BYTES = 2 * 2**20
# Requests a second. Behind a tunnel everyone has one address, so only those who are not signed in count by address.
RATES = {"requester": 1000, "worker": 200, "stranger": 50}
BURST_SECONDS = 10
_MAX_BUCKETS = 100_000

T = TypeVar("T")


class Gateway:
    def __init__(self, market: Market, *, rate_limits: bool) -> None:
        self.market = market
        self._rate_limits = rate_limits
        self._buckets: dict[tuple[str, str], float] = {}  # when each caller's allowance is whole again
        self._counting = threading.Lock()
        # SQLite has one writer, so more threads would only fight over the interpreter.
        self._threads = ThreadPoolExecutor(1 if market.dialect == "sqlite" else 8, "market")

    async def run(self, work: Callable[[Tx], T], *, write: bool) -> T:
        """Do a request's work in one transaction, and return once that has been committed."""

        def transact() -> T:
            deadlines.sweep(self.market)
            with self.market.transaction(write=write) as tx:
                return work(tx)

        return await asyncio.get_running_loop().run_in_executor(self._threads, transact)

    def count(self, kind: str, caller: str) -> None:
        """Count a request, and refuse it if the caller is past the rate for their kind."""
        if not self._rate_limits:
            return
        with self._counting:
            now = time.monotonic()
            whole_at = max(self._buckets.pop((kind, caller), now), now)
            allowed = whole_at - now < BURST_SECONDS
            self._buckets[kind, caller] = whole_at + allowed / RATES[kind]
            if len(self._buckets) > _MAX_BUCKETS:
                del self._buckets[next(iter(self._buckets))]
        if not allowed:
            raise Denied(429, "ThrottlingException", "Rate exceeded")

    def count_stranger(self, request: Request) -> None:
        self.count("stranger", request.client.host if request.client else "")

    def close(self) -> None:
        self._threads.shutdown()


def gateway_of(request: Request) -> Gateway:
    return request.app.state.gateway


async def read_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise Denied(413, "RequestEntityTooLarge", f"A request may hold at most {MAX_BODY_BYTES:,} bytes.")
    except ClientDisconnect:
        raise Denied(400, "IncompleteBody", "The connection dropped before the request was complete.") from None
    return bytes(body)
