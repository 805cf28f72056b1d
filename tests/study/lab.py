"""A real market on a virtual clock, a proxy in front of it, and people to work on it."""

import dataclasses
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import boto3
import pandas as pd
from sqlmodel import select

import crowdjury
from crowdjury.clock import VirtualClock
from crowdjury.hits.study import load_study
from crowdjury.market import embedded, people, server
from crowdjury.market.pay import accounts
from crowdjury.market.serving.direct import DirectSite
from crowdjury.market.store import open_market
from crowdjury.market.tables import HIT
from crowdjury.orchestrator.store.tables import Hit
from crowdjury.orchestrator.store.units import load_units
from crowdjury.orchestrator.targets import open_run
from crowdjury.rehearsal.crowd import Crowd, join
from crowdjury.rehearsal.knowledge import Knowledge, Page, pages_in
from crowdjury.rehearsal.person import Person
from tests.study.proxy import Proxy

TEST = Path(crowdjury.__file__).parent / "rehearsal" / "example" / "test.csv"


def outputs(items=4, systems=("alpha", "beta"), each=5):
    """Distinct texts that do not name their system. System n has n unacceptable outputs for every item."""
    rows = [
        (f"item {item}", system, f"text {item}.{place * each + n}", "no" if n < place else "yes")
        for item in range(items)
        for place, system in enumerate(systems)
        for n in range(each)
    ]
    return pd.DataFrame(rows, columns=["item", "system", "output", "label"])


def checks(items, each=2):
    rows = [(f"item {i}", f"check {i}.{n}", "yes" if (i + n) % 2 else "no") for i in range(items) for n in range(each)]
    return pd.DataFrame(rows, columns=["item", "output", "label"])


def new_study(folder, frame=None, task="accept", **settings):
    """Keys are written as `pay__cap`; a DataFrame as a value becomes a file. Labels in `frame` are the truth."""
    frame = outputs() if frame is None else frame
    if "label" in frame:
        settings.setdefault("simulate__truth", frame)
    folder.mkdir(parents=True, exist_ok=True)
    for key, value in settings.items():
        if isinstance(value, pd.DataFrame):
            settings[key] = folder / f"{key}.csv"
            value.to_csv(settings[key], index=False)
    crowdjury.init(folder, frame, task=task, settings={key.replace("__", "."): v for key, v in settings.items()})
    return folder


def edit(folder, old, new):
    text = (folder / "study.toml").read_text(encoding="utf-8")
    assert old in text
    (folder / "study.toml").write_text(text.replace(old, new, 1), encoding="utf-8")


class Lab:
    def __init__(self, market, url, proxy):
        self.market, self.clock, self.url, self.proxy = market, market.clock, url, proxy
        self._site = DirectSite(market)
        self._studies, self._pages, self._knowledge = {}, {}, {}
        key = accounts.create_key(market, "tester")
        self.env = {"AWS_ACCESS_KEY_ID": key.access_key_id, "AWS_SECRET_ACCESS_KEY": key.secret_access_key}

    @cached_property
    def client(self):
        keys = {name.lower(): value for name, value in self.env.items()}
        return boto3.client("mturk", "us-east-1", endpoint_url=self.url, **keys)

    def fund(self, cents):
        accounts.fund(self.market, cents)

    def spent(self):
        return accounts.balance(self.market).spent

    def publish(self, folder):
        self._studies[folder] = None
        return crowdjury.publish(folder, endpoint=self.proxy.url, confirm=True)

    def hire(self, folder, name, person=Person, **traits):
        """Invite someone who knows the study's truth, and have them take its test."""
        self._studies[folder] = None
        hired = person(name, self._knowledge_of(folder), "US", (500, 0))
        hired = dataclasses.replace(hired, **traits)
        link = people.invite(self.market, hired.country, name=name, history=hired.history).link
        visitor = join(hired, link, self._site)
        visitor.take_tests()
        return visitor

    def _knowledge_of(self, folder):
        version = (folder, (folder / "study.toml").read_bytes())
        if version not in self._knowledge:
            study = load_study(folder)
            self._knowledge[version] = Knowledge(study.design, study.truth(), self.page)
        return self._knowledge[version]

    def page(self, hit_id):
        """Find a HIT's units by its annotation, which a study knows even if it was killed before it learned the id."""
        with self.market.transaction(write=False) as tx:
            key = tx.first(select(HIT.annotation).filter_by(id=hit_id))
        for folder in self._studies if key not in self._pages else ():
            self._pages |= pages_of(folder)
        return self._pages[key]

    def work(self, *visitors, seconds=3600):
        Crowd(visitors, self.clock).work(seconds)

    def finish(self, folder, *visitors):
        for _ in range(20):
            self.work(*visitors, seconds=600)
            status = crowdjury.poll(folder)
            if status.state != "done":
                status = self.publish(folder)
            if status.state == "done":
                return status
        raise AssertionError(f"the study does not finish: {status}")

    def listed(self, operation, key, **parameters):
        pages = self.client.get_paginator(operation).paginate(**parameters, PaginationConfig={"PageSize": 100})
        return [row for page in pages for row in page[key]]

    def hits(self):
        return self.listed("list_hits", "HITs")

    def assignments(self):
        listings = (self.listed("list_assignments_for_hit", "Assignments", HITId=hit["HITId"]) for hit in self.hits())
        return [assignment for listing in listings for assignment in listing]

    def bonuses(self):
        listings = (self.listed("list_bonus_payments", "BonusPayments", HITId=hit["HITId"]) for hit in self.hits())
        return [bonus for listing in listings for bonus in listing]


def pages_of(folder, **which):
    with open_run(folder, read_only=True, **which) as store:
        hits = store.rows(Hit)
        units = load_units(store, (unit for hit in hits for unit in hit.units))
    return {hit.key: Page(store.design.stage(hit.stage), [units[unit] for unit in hit.units]) for hit in hits}


@contextmanager
def open_lab(folder, start=None):
    with ExitStack() as stack:
        market = stack.enter_context(
            open_market(folder / "market.db", clock=VirtualClock(start), sandbox=True, durable=False)
        )
        url = stack.enter_context(server.running(market))
        yield Lab(market, url, stack.enter_context(Proxy(url)))


def work_live(folder, *names, pages=None, **traits):
    """Have people do up to `pages` pages each on the study's own live market, and return their worker ids."""
    study, store, ids = load_study(folder), open_run(folder, live=True, read_only=True), []
    knowledge = Knowledge(study.design, study.truth(), pages_in(store))
    with open_market(embedded.database(folder / ".crowdjury" / "live")) as market:
        for name in names:
            invite = people.invite(market, "US", name=name)
            visitor = join(Person(name, knowledge, "US", (0, 0), **traits), invite.link, DirectSite(market))
            visitor.take_tests()
            while visitor.pages != pages and visitor.accept(market.clock.now()):
                visitor.submit()
            ids.append(invite.worker_id)
    store.database.engine.dispose()
    return ids


def votes_per_output(folder):
    """The distinct numbers of valid votes that outputs have, each from different people."""
    record = crowdjury.record(folder)
    valid = record.votes[~record.votes["excluded"]]
    assert not valid.duplicated(["item", "system", "output", "worker"]).any()
    counts = valid.groupby(["item", "system", "output"]).size()
    return set(counts) | ({0} if len(counts) < len(record.outputs) else set())


def scores(*folders):
    return {row.system: round(row.score, 2) for row in crowdjury.report(*folders).systems.itertuples()}
