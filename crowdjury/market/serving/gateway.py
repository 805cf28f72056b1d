"""The gateway, which limits each request's size and rate and runs its work in a transaction."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request

from crowdjury.database import DiskFullError
from crowdjury.market.refusals import Denied
from crowdjury.market.store import Market, Tx
from crowdjury.market.work import deadlines

log = logging.getLogger("crowdjury.market")
MAX_BODY_BYTES = 8 * 2**20
# Requests a second. Behind a tunnel everyone has one address, so only those who are not signed in count by address.
RATES = {"requester": 1000, "worker": 200, "stranger": 50}
BURST_SECONDS = 10
_MAX_BUCKETS = 100_000
_DISK_FULL = "The market's disk is full, so this was not saved. Tell whoever runs the market, and then try again."

T = TypeVar("T")


@dataclass(frozen=True)
class _Job:
    work: Callable[[Tx], object]
    write: bool
    outcome: Future[Any]


def _in_savepoint(tx: Tx, job: _Job) -> object:
    """Return a job's result or its error, so that one job's failure undoes no other's work."""
    try:
        with tx.savepoint():
            return job.work(tx)
    except DiskFullError:
        raise
    except Exception as error:
        return error


class Gateway:
    def __init__(self, market: Market, *, rate_limits: bool) -> None:
        self.market = market
        self._rate_limits = rate_limits
        self._buckets: dict[tuple[str, str], float] = {}  # when each caller's allowance is whole again
        self._counting = threading.Lock()
        self._waiting: deque[_Job] = deque()
        # SQLite has one writer, so one thread does all that is waiting and then waits for the disk once.
        threads, self._per_commit = (1, 64) if market.dialect == "sqlite" else (8, 1)
        self._threads = ThreadPoolExecutor(threads, "market")

    async def run(self, work: Callable[[Tx], T], *, write: bool) -> T:
        """Do a request's work wholly or not at all, and return once that has been committed."""
        job = _Job(work, write, Future())
        self._waiting.append(job)
        self._threads.submit(self._run_waiting)
        return await asyncio.wrap_future(job.outcome)

    async def compute(self, work: Callable[[], T]) -> T:
        """Do slow work that needs no database, while other requests go on."""
        return await run_in_threadpool(work)

    def _take_waiting(self) -> list[_Job]:
        jobs: list[_Job] = []
        with suppress(IndexError):  # other threads take from the queue too
            while len(jobs) < self._per_commit:
                job = self._waiting.popleft()
                if job.outcome.set_running_or_notify_cancel():
                    jobs.append(job)
        return jobs

    def _run_waiting(self) -> None:
        jobs = self._take_waiting()
        if not jobs:
            return
        try:
            deadlines.sweep(self.market)
            with self.market.transaction(write=any(job.write for job in jobs)) as tx:
                results = [_in_savepoint(tx, job) for job in jobs] if len(jobs) > 1 else [jobs[0].work(tx)]
        except DiskFullError as error:
            log.error("%s", error)
            results = [Denied(507, "InsufficientStorage", _DISK_FULL) for _ in jobs]
        except Exception as error:
            results = [error] * len(jobs)
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Exception):
                job.outcome.set_exception(result)
            else:
                job.outcome.set_result(result)

    def count(self, kind: str, caller: str) -> None:
        """Count a request, and refuse it if the caller is past the rate for their kind."""
        if not self._rate_limits:
            return
        with self._counting:
            now = time.monotonic()
            whole_at = max(self._buckets.pop((kind, caller), now), now)
            allowed = whole_at - now < BURST_SECONDS
            self._buckets[kind, caller] = whole_at + 1 / RATES[kind] if allowed else whole_at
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


def stated_length(request: Request) -> int:
    return int(request.headers.get("content-length", 0))  # the server has refused any that is not a number


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    too_large = Denied(413, "RequestEntityTooLarge", f"A request may hold at most {limit:,} bytes.")
    if stated_length(request) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise Denied(400, "IncompleteBody", "The connection dropped before the request was complete.") from None
    return bytes(body)
