import pytest

from crowdjury.market import embedded
from tests.study.lab import open_lab


@pytest.fixture
def poor_lab(tmp_path, monkeypatch):
    """A market whose requester has no money yet."""
    with open_lab(tmp_path) as lab:
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        yield lab


@pytest.fixture
def lab(poor_lab):
    poor_lab.fund(100_000)
    return poor_lab


@pytest.fixture
def folder(tmp_path):
    """Where a study goes. Any market that it starts is stopped afterwards."""
    yield tmp_path / "study"
    for market in tmp_path.glob("*/.crowdjury/*/"):
        embedded.stop(market)
