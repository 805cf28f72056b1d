"""Colleagues at work on a lab study, over HTTP."""

import re

from lxml import html

import crowdjury
from crowdjury.market import embedded
from crowdjury.orchestrator.store.tables import Hit
from crowdjury.orchestrator.store.units import load_units
from crowdjury.orchestrator.targets import open_run
from tests.market.in_process import serve_in_thread
from tests.market.stage import Worker
from tests.study.lab import outputs

MARKET_WORDS = re.compile(
    r"\bHITs?\b|(?i:\b(?:pay\w*|paid|earn\w*|wages?|rewards?|m?turk|mechanical|assignments?)\b)|\$\s?\d"
)


def new_lab(folder, items=6, frame=None, task="accept", **settings):
    frame = outputs(items, each=1).drop(columns="label") if frame is None else frame
    crowdjury.init(folder, frame, lab=True, task=task, settings={k.replace("__", "."): v for k, v in settings.items()})
    return folder


def market_of(folder):
    return folder / ".crowdjury" / "live"


def open_lab(folder, *names, **options):
    """Start a lab study on a market in this process, which is quicker than one of its own. Return the links."""
    if not embedded.is_running(market_of(folder)):
        serve_in_thread(market_of(folder))
    return crowdjury.lab(folder, *names, **options).links


def stop_serving(folder):
    assert embedded.stop(market_of(folder))


def pages_by_id(folder):
    """Return the units of each page, by its id at the market."""
    store = open_run(folder, read_only=True)
    hits = store.rows(Hit)
    units = load_units(store, (unit for hit in hits for unit in hit.units))
    store.database.engine.dispose()
    return {hit.hit_id: [units[unit] for unit in hit.units] for hit in hits}


class Colleague(Worker):
    def pages(self):
        """Return the ids of their pages."""
        return html.fromstring(self.get("/").text).xpath("//button[@name='hit']/@value")

    def answer(self, hit_id, value, rows=2):
        work = self.accept(hit=hit_id)
        assert self.submit(work, **{f"r{row}f0": value for row in range(rows)}).status_code == 200
        return work

    def answer_all(self, value, rows=2):
        while work := self.accept():
            assert self.submit(work, **{f"r{row}f0": value for row in range(rows)}).status_code == 200
