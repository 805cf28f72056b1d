from contextlib import contextmanager

import pytest

from crowdjury.clock import VirtualClock
from crowdjury.market import server
from crowdjury.market.store import open_market
from tests.market.stage import Stage


@contextmanager
def _staged(location):
    with open_market(location, clock=VirtualClock(), sandbox=True) as market, server.running(market) as url:
        yield Stage(market, url)


@pytest.fixture
def stage(database):
    """A sandbox market on each database, with a virtual clock and a requester who has $100."""
    with _staged(database) as staged:
        yield staged


@pytest.fixture
def site(tmp_path):
    """The same on SQLite alone, for what does not depend on the database."""
    with _staged(tmp_path / "market.db") as staged:
        yield staged
