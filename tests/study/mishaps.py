"""Runs a live study while either database is lost, swapped or rolled back, then audits it against what people did."""

import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing

import httpx
from filelock import FileLock

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.api import market as market_api
from crowdjury.hits.study import load_study
from crowdjury.market import embedded, people, server
from crowdjury.market.serving.direct import DirectSite
from crowdjury.market.store import open_market
from crowdjury.orchestrator.targets import open_run
from crowdjury.rehearsal.crowd import join
from crowdjury.rehearsal.knowledge import Knowledge, pages_in
from crowdjury.rehearsal.person import Person
from tests.study.lab import new_study, outputs

MISHAPS = [(what, which) for what in ("lose", "swap", "roll back") for which in ("study", "market")]
HARMS = ("wrong verdicts", "lost answers", "lost cents", "second purchases", "refusals without a remedy")
_REMEDY = re.compile(r"[Pp]ut (the newe\w+ \S+|that folder|its database|the newest study database) back")


class LiveStudy:
    """A thrifty study on its own live market, which is served in this process so that restarting it is quick.

    Three people answer the same way whenever they are asked, so the verdicts do not depend on the order of events.
    """

    def __init__(self, folder, seed):
        rules = {"workers__test": False, "quality__min_seconds_per_answer": 0, "collect__way": "thrifty"}
        self.folder = new_study(folder, outputs(5, each=2), simulate__seed=seed, **rules)
        self.paths = {
            "study": folder / ".crowdjury" / "study.db",
            "market": folder / ".crowdjury" / "live" / "market.db",
        }
        self.pages_done, self._serving, self._port = 0, ExitStack(), 0
        self.serve()
        self.publish()
        self.links = {name: people.invite(self.market, "US", name=name).link for name in "abc"}

    def serve(self):
        """Serve the market, unless its own guard refuses, as the commands would then."""
        if self._port and (not self.paths["market"].exists() or embedded.lost_work(self.paths["market"].parent)):
            return
        self.market = self._serving.enter_context(open_market(self.paths["market"], sandbox=False))
        self._serving.enter_context(FileLock(self.paths["market"].with_name("running.lock")))
        self._port = httpx.URL(self._serving.enter_context(server.running(self.market, port=self._port))).port

    def halt(self):
        self._serving.close()

    def publish(self):
        return crowdjury.publish(self.folder, live=True, confirm=True)

    def work(self, name, pages):
        store, study = open_run(self.folder, read_only=True), load_study(self.folder)
        person = Person(name, Knowledge(study.design, study.truth(), pages_in(store)), "US", (0, 0), accuracy=0.75)
        visitor = join(person, self.links[name], DirectSite(self.market))
        while visitor.pages < pages and visitor.accept(self.market.clock.now()):
            visitor.submit()
        store.database.engine.dispose()
        self.pages_done += visitor.pages

    def copy(self, which, destination):
        with closing(sqlite3.connect(self.paths[which])) as old, closing(sqlite3.connect(destination)) as new:
            old.backup(new)
        return destination

    def put(self, which, copy):
        """Put a copy in the place of a database, or with None, delete it."""
        self.halt()
        for suffix in ("", "-wal", "-shm"):
            self.paths[which].with_name(self.paths[which].name + suffix).unlink(missing_ok=True)
        if copy:
            shutil.copy(copy, self.paths[which])
        self.serve()

    def finish(self):
        for _ in range(10):
            for name in self.links:
                self.work(name, 100)
            crowdjury.poll(self.folder)
            if (status := self.publish()).state == "done":
                return status
        raise AssertionError(f"the study does not finish: {status}")

    def verdicts(self):
        return crowdjury.report(self.folder).verdicts.set_index(["item", "system", "output"])["label"].sort_index()


def mishaps(folder, *, studies, each, seed=0):
    """Return how `each` mishaps in each of `studies` studies ended, and the harm that the audits found."""
    draw, found = random.Random(seed), Counter()
    clean = LiveStudy(folder / "clean", seed)
    clean.finish()
    others = {which: clean.copy(which, folder / f"other-{which}.db") for which in clean.paths}
    clean.halt()
    for number in range(studies):
        study = LiveStudy(folder / f"study-{number}", seed)
        try:
            _live_through(
                study, [MISHAPS[(number * each + n) % len(MISHAPS)] for n in range(each)], others, draw, found
            )
            _audit(study, clean.verdicts(), found)
        finally:
            study.halt()
    return found


def _live_through(study, events, others, draw, found):
    commands = [study.publish, lambda: crowdjury.poll(study.folder), lambda: crowdjury.stop(study.folder)]
    copies = {"study": [], "market": []}
    draw.shuffle(events)
    for what, which in events:
        for _ in range(draw.randint(1, 3)):
            for name, earlier in copies.items():
                earlier.append(study.copy(name, study.folder / f"{name}-{len(earlier)}.db"))
            study.work(draw.choice("abc"), draw.randint(0, 2))
            draw.choice([*commands[:2], lambda: None])()
        newest = study.copy(which, study.folder / "newest.db")
        study.put(which, {"lose": None, "swap": others[which], "roll back": draw.choice(copies[which])}[what])
        try:
            draw.choice(commands)()
            study.publish()
            found[f"{what} {which}: went on"] += 1
        except CrowdjuryError as refusal:
            found[f"{what} {which}: refused"] += 1
            found["refusals without a remedy"] += not _REMEDY.search(str(refusal))
            study.put(which, newest)


def _audit(study, verdicts, found):
    status, record = study.finish(), crowdjury.record(study.folder)
    owed = market_api.payouts(study=study.folder, live=True)["owed"].sum()
    answers = record.responses
    found["wrong verdicts"] += int((study.verdicts() != verdicts).sum())
    found["lost answers"] += abs(study.pages_done - status.assignments)
    found["lost cents"] += abs(int(owed * 100) - status.spent.cents) + abs(status.unexplained.cents)
    found["second purchases"] += int(answers.duplicated(["unit", "worker"]).sum() + (~answers["counted"]).sum())
