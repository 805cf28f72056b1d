import shutil
from contextlib import contextmanager

import pytest

from crowdjury.clock import VirtualClock
from crowdjury.market import server
from crowdjury.market.store import open_market
from crowdjury.rehearsal.prolific.server import serving
from crowdjury.rehearsal.prolific.state import StandIn
from tests.prolific.scene import TOKEN, Scene
from tests.prolific.watched import Watched


@pytest.fixture(autouse=True)
def api(monkeypatch):
    """The stand-in. Every test here has one, so that none can call Prolific itself."""
    watched = Watched(StandIn(VirtualClock(), token=TOKEN))
    with serving(watched) as watched.url:
        monkeypatch.setenv("PROLIFIC_API_URL", watched.url)
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        yield watched


@contextmanager
def _staged(location, api):
    with open_market(location, clock=api.state.clock, durable=False) as market, server.running(market) as url:
        yield Scene(market, url, api)


@pytest.fixture(scope="session")
def empty_market(tmp_path_factory):
    """A market's file, which is quicker to copy than to create."""
    path = tmp_path_factory.mktemp("empty") / "market.db"
    open_market(path).close()
    return path


@pytest.fixture
def scene(tmp_path, api, empty_market):
    """A market with a requester who has $100."""
    with _staged(shutil.copy(empty_market, tmp_path), api) as staged:
        yield staged


@pytest.fixture
def scene_on_each_database(database, api):
    with _staged(database, api) as staged:
        yield staged
