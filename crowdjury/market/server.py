"""Serving a market: in a thread of this process, or until someone stops it."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import uvicorn

from crowdjury.database import DiskFullError
from crowdjury.errors import ServiceError
from crowdjury.market.pay import rollback
from crowdjury.market.prolific import hooks
from crowdjury.market.serving.app import create_app
from crowdjury.market.serving.gateway import Gateway
from crowdjury.market.store import Market, SettingChanges
from crowdjury.market.work import deadlines

log = logging.getLogger("crowdjury.market")
LOOPBACK = "127.0.0.1"
LOG_BYTES = 5 * 2**20
OLD_LOGS = 3


class _PromptServer(uvicorn.Server):
    """A server that ends as soon as it is told to and is idle. uvicorn's own takes up to 0.2 seconds more."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.told_to_end: Future[None] = Future()

    async def main_loop(self) -> None:
        ticking = asyncio.create_task(super().main_loop())
        await asyncio.wrap_future(self.told_to_end)
        ticking.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        closing = asyncio.create_task(super().shutdown(sockets))
        await asyncio.wait([closing], timeout=0.002)  # it closes the port and idle connections first
        if self.server_state.connections or self.server_state.tasks:
            await closing
        closing.cancel()


def _config(gateway: Gateway) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(gateway),
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,  # longer than a client's pause between polls, so it never sends as one is being closed
        timeout_graceful_shutdown=10,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
    )


@contextmanager
def running(
    market: Market,
    *,
    host: str = LOOPBACK,
    port: int = 0,
    rate_limits: bool = False,
    announce: bool = True,
    settings: SettingChanges | None = None,
) -> Iterator[str]:
    """Serve the market during the block, by default on a free loopback port, and give its URL.

    `settings` are stored only once the port is ours, so that a second start cannot upset a running market.
    Without `announce` nothing is stored, and workers' links go on leading where they did.
    """
    rollback.refuse_if_rolled_back(market)
    listener = _listen(host, port)
    url = _local_url(host, listener.getsockname()[1])
    if announce:
        market.configure(**(settings or SettingChanges()) | SettingChanges(url=url))
    gateway = Gateway(market, rate_limits=rate_limits)
    server = _PromptServer(_config(gateway))
    done = threading.Event()
    threads = [
        threading.Thread(target=server.run, args=([listener],), name="market-http", daemon=True),
        threading.Thread(target=_tick, args=(market, done), name="market-tick", daemon=True),
    ]
    for thread in threads:
        thread.start()
    try:
        yield url
    finally:
        server.told_to_end.set_result(None)
        done.set()
        for thread in threads:
            thread.join()
        gateway.close()
        listener.close()


def start_logging(file: Path | None = None) -> None:
    """Log one line a request, and any failure, to stderr or a rotated file. For a process that only serves."""
    logging.raiseExceptions = False  # a full disk would otherwise bring a traceback for every line
    logging.basicConfig(handlers=[log_handler(file)])
    log.setLevel(logging.INFO)


def log_handler(file: Path | None) -> logging.Handler:
    formatter = logging.Formatter("%(asctime)sZ %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S")
    formatter.converter = time.gmtime
    handler: logging.Handler = logging.StreamHandler()
    if file:
        handler = RotatingFileHandler(file, maxBytes=LOG_BYTES, backupCount=OLD_LOGS, encoding="utf-8")
    handler.setFormatter(formatter)
    return handler


def wait_for_stop(market: Market, *, wanted: Callable[[], bool] = lambda: True) -> None:
    """Return on `Market.request_stop` from any process, on Ctrl+C, or once the market is no longer `wanted`."""
    stops = market.settings.stops
    with suppress(KeyboardInterrupt):
        while market.settings.stops == stops and wanted():
            time.sleep(0.1)
            with _logging_errors("Reading the settings"):
                market.refresh()


@contextmanager
def _logging_errors(what: str) -> Iterator[None]:
    try:
        yield
    except DiskFullError as error:
        log.error("%s", error)
        time.sleep(1)
    except Exception:
        log.exception("%s failed and will be tried again", what)
        time.sleep(1)


def _tick(market: Market, done: threading.Event) -> None:
    while not done.wait(1):
        with _logging_errors("Keeping deadlines or recruiting"):
            deadlines.sweep(market)
            hooks.tick(market)


def _local_url(host: str, port: int) -> str:
    """Return where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise ServiceError(f"Cannot listen on {host} port {port}: {error}. Choose another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
