"""Reaching a target's market: embedded, simulated in this process, or remote."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from filelock import FileLock

from crowdjury.api.targets import Target
from crowdjury.clock import Clock, VirtualClock
from crowdjury.hits.settings import Settings
from crowdjury.market import accounts, embedded
from crowdjury.market.store import Market, open_market
from crowdjury.orchestrator.client import Requester, make_client
from crowdjury.orchestrator.qualifications import check_account
from crowdjury.orchestrator.store import Database, Store
from crowdjury.progress import Progress


@dataclass(frozen=True)
class Connection:
    """`market` is there only when it is the study's own."""

    requester: Requester
    clock: Clock
    market: Market | None = None


def market_folder(database: Database, target: str) -> Path:
    return database.folder / target


@contextmanager
def connect(database: Database, target: Target, settings: Settings, progress: Progress) -> Iterator[Connection]:
    if target.endpoint:
        yield Connection(Requester(make_client(target.endpoint), progress=progress), Clock())
    elif target.origin == "simulated":
        with _simulated(database, settings.live.currency, progress) as connection:
            yield connection
    else:
        live = target.origin == "live"
        served = embedded.ensure(
            market_folder(database, target.name),
            sandbox=not live,
            public_url=settings.live.public_url if live else None,
            currency=settings.live.currency,
        )
        client = make_client(served.endpoint, (served.access_key_id, served.secret_access_key))
        with open_market(served.database) as market:
            yield Connection(Requester(client, progress=progress), Clock(), market)


@contextmanager
def reconnect(store: Store, progress: Progress) -> Iterator[Connection]:
    """Connect to an existing run's market, and put the store on that market's clock."""
    target = Target(store.run.target, store.run.origin, store.run.endpoint)  # type: ignore[arg-type]
    with connect(store.database, target, store.design.settings, progress) as connection:
        store.clock = connection.clock
        if target.endpoint:
            check_account(store, connection.requester)
        yield connection


def discard_market(database: Database, target: str) -> None:
    """Delete a rehearsal's embedded market."""
    if (folder := market_folder(database, target)).exists():
        embedded.stop(folder)
        shutil.rmtree(folder)


@contextmanager
def _simulated(database: Database, currency: str, progress: Progress) -> Iterator[Connection]:
    from crowdjury.market import server

    folder = market_folder(database, "simulated")
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(FileLock(database.folder / "simulation.lock"))  # two virtual clocks would disagree
        # A killed rehearsal's market may be ahead of its last poll, so take up well after it.
        times = [
            run.checked_at + timedelta(days=1)
            for run in database.runs()
            if run.target == "simulated" and run.checked_at
        ]
        clock = VirtualClock(*times)
        market = stack.enter_context(open_market(embedded.database(folder), clock=clock, sandbox=True))
        key = accounts.current_key(market, embedded.REQUESTER, currency)
        client = make_client(stack.enter_context(server.running(market)), (key.access_key_id, key.secret_access_key))
        # One call at a time keeps the order of HITs, and so the whole rehearsal, the same for a seed.
        yield Connection(Requester(client, threads=1, progress=progress), clock, market)
