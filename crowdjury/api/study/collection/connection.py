"""Reaching a target's market: embedded, simulated in this process, or remote."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from crowdjury.api.study.own_market import check_own_market
from crowdjury.clock import Clock, VirtualClock
from crowdjury.errors import StudyError
from crowdjury.files.state_folder import make_state_folder
from crowdjury.hits.settings import Settings
from crowdjury.market import embedded
from crowdjury.market.pay import accounts
from crowdjury.market.serving.reach import Reach
from crowdjury.market.store import Market, open_market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.mturk import pairing
from crowdjury.orchestrator.mturk.client import Requester, make_client
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target
from crowdjury.progress import Progress

if TYPE_CHECKING:
    from crowdjury.market.serving.direct import DirectSite


@dataclass(frozen=True)
class Connection:
    """A client of a run's market. `market` is set only for the study's own, and `site` only for a simulated one."""

    requester: Requester
    clock: Clock
    market: Market | None = None
    site: "DirectSite | None" = None

    @property
    def own_market(self) -> Market:
        if self.market is None:
            raise StudyError("This needs the study's own market, and the run is on another.")
        return self.market

    def turn(self, store: Store) -> AbstractContextManager[None]:
        return steps.turn(store, self.requester)


@dataclass(frozen=True)
class Serving:
    """How the study's own market is served. None leaves each as it was."""

    reach: Reach | None = None
    port: int | None = None


AS_BEFORE = Serving()


@contextmanager
def connect(
    database: Database, target: Target, settings: Settings, progress: Progress, serving: Serving = AS_BEFORE
) -> Iterator[Connection]:
    if target.endpoint:
        yield Connection(Requester(make_client(target.endpoint), progress=progress), Clock())
        return
    make_state_folder(database.study_folder)
    if target.origin == "simulated":
        with _simulated(database, settings.live.currency, progress) as connection:
            yield connection
        return
    live = target.origin == "live"
    served = embedded.ensure(
        database.market_folder(target.name),
        sandbox=not live,
        public_url=settings.live.public_url if live else None,
        currency=settings.live.currency,
        port=serving.port,
        reach=serving.reach,
    )
    client = make_client(served.endpoint, (served.access_key_id, served.secret_access_key))
    with open_market(served.database) as market:
        yield Connection(Requester(client, progress=progress), Clock(), market)


@contextmanager
def reconnect(store: Store, progress: Progress) -> Iterator[Connection]:
    """Connect to an existing run's market, and put the store on that market's clock."""
    with store.turn():
        check_own_market(store)
    settings, folder = store.design.settings, store.database.market_folder(store.run.target)
    if settings.is_lab and store.run.origin != "simulated" and not embedded.answering_at(folder):
        opening = _served_privately(folder, progress)  # looking at a lab must not open it to its network again
    else:
        opening = connect(store.database, Target.of(store.run), settings, progress)
    with opening as connection:
        store.clock = connection.clock
        yield connection


def refuse_orphaned_market(database: Database, target: Target) -> None:
    """Refuse to start a live run on a market that has HITs: their run's database has been lost or replaced."""
    path = embedded.database(database.market_folder(target.name))
    if target.origin == "live" and not target.endpoint and path.exists():
        with open_market(path, read_only=True) as market:
            if embedded.has_hits(market):
                raise pairing.run_is_missing(database)


def discard_market(database: Database, target: str) -> None:
    """Delete a rehearsal's embedded market."""
    if (folder := database.market_folder(target)).exists():
        embedded.stop(folder)
        shutil.rmtree(folder)


@contextmanager
def _served_privately(folder: Path, progress: Progress) -> Iterator[Connection]:
    """Serve a market that is not running on a loopback port of its own, for as long as this command needs it."""
    from crowdjury.market import server

    with open_market(embedded.database(folder)) as market, server.running(market, announce=False) as url:
        key = accounts.current_key(market, embedded.REQUESTER)
        client = make_client(url, (key.access_key_id, key.secret_access_key))
        yield Connection(Requester(client, progress=progress), Clock(), market)


@contextmanager
def _simulated(database: Database, currency: str, progress: Progress) -> Iterator[Connection]:
    from crowdjury.market import server
    from crowdjury.market.serving.direct import DirectSite, answer_directly

    folder = database.market_folder("simulated")
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(FileLock(database.folder / "simulation.lock"))  # two virtual clocks would disagree
        run = database.run_on("simulated")
        # A killed rehearsal's market may be ahead of its last poll, so take up well after it.
        clock = VirtualClock(run.checked_at + timedelta(days=1) if run and run.checked_at else None)
        market = stack.enter_context(open_market(embedded.database(folder), clock=clock, sandbox=True, durable=False))
        key = accounts.current_key(market, embedded.REQUESTER, currency)
        client = make_client(stack.enter_context(server.running(market)), (key.access_key_id, key.secret_access_key))
        site = DirectSite(market)
        answer_directly(client, site)
        # One call at a time keeps the order of HITs, and so the whole rehearsal, the same for a seed.
        yield Connection(Requester(client, threads=1, progress=progress), clock, market, site)
