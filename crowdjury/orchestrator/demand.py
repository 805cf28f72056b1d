"""How many more votes each entry needs: what the policy wants, less what is in hand or on order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from crowdjury.orchestrator.collecting import stalled
from crowdjury.orchestrator.items import Catalogue, entries_in, stored_items
from crowdjury.orchestrator.policies.decide import decide
from crowdjury.orchestrator.rounds import policy_of
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Hit, Worker
from crowdjury.orchestrator.tally import tally


@dataclass(frozen=True)
class Demand:
    """The arrays are indexed by entry. `latest` is an index into `hits`, or -1 before the entry's first page."""

    catalogue: Catalogue
    hits: Sequence[Any]
    votes: pd.DataFrame
    missing: np.ndarray
    outstanding: np.ndarray
    latest: np.ndarray
    active: frozenset[int]
    bench: frozenset[int]
    settled: str | None

    def seen_by(self, entries: Sequence[int]) -> dict[int, frozenset[int]]:
        """The people still at work who have answered each entry, or who wrote for its item."""
        items, rank_of = self.catalogue.items, self.catalogue.rank_of
        people = {entry: set(items[rank_of[entry]].authors) for entry in entries}
        answered = self.votes.loc[self.votes["entry"].isin(people), ["entry", "worker"]]
        for entry, worker in answered.to_numpy().tolist():
            people[entry].add(worker)
        return {entry: frozenset(workers) for entry, workers in people.items()}


def entry_rows(hit: Any) -> list[int]:
    return [row for row in hit.rows if row >= 0]


def assess(store: Store) -> Demand:
    writing = store.run.writing
    catalogue, votes = Catalogue(store, writing=writing), tally(store, writing=writing).votes
    hits = store.rows(Hit, Hit.writing == writing)
    count = len(catalogue.rank_of)
    outstanding, latest = np.zeros(count, dtype=int), np.full(count, -1)
    for index, hit in enumerate(hits):
        rows = entry_rows(hit)
        latest[rows] = index
        if hit.state != "closed" and hit.ordered > hit.taken:
            outstanding[rows] += hit.ordered - hit.taken
    valid = votes.loc[votes["nth"] > 0, ["entry", "worker", "label"]]
    in_hand = np.bincount(valid["entry"], minlength=count)
    workers = store.rows(Worker, only="id excluded benched")
    barred = frozenset(worker.id for worker in workers if worker.excluded or worker.benched)
    policy = policy_of(store.design.settings, writing=writing)
    plain = policy.way == "fixed" and policy.until == "all"
    credits = pd.DataFrame({"entry": [], "system": []}) if plain else _credits(store)
    entries = pd.DataFrame({"item": catalogue.rank_of, "ordered": in_hand + outstanding})
    if policy.way == "adaptive":  # votes beyond the usual number are not worth waiting for when nobody comes
        stuck = stalled(store)
        left = [hit.taken < hit.ordered and not hit.mixed and (stuck or hit.state != "open") for hit in hits]
        entries["full"] = (in_hand >= policy.votes) & np.array([*left, False])[latest]
    decision = decide(policy, entries, credits, valid, barred)
    missing = np.zeros(count, dtype=int) if decision.stopped else np.maximum(decision.wanted - in_hand, 0)
    if not writing and store.design.settings.task == "write":
        missing[_erased(store)] = 0
    active = frozenset(worker.id for worker in workers) - barred - frozenset(decision.bar)
    bench = frozenset(map(int, decision.bar))
    return Demand(catalogue, hits, votes, missing, outstanding, latest, active, bench, decision.stopped)


def _credits(store: Store) -> pd.DataFrame:
    entries = (pair for item in stored_items(store, writing=False) for pair in entries_in(item).items())
    if store.design.settings.kind().texts == 2:
        pairs = [(number, entry.credits[0][0], entry.credits[1][0]) for number, entry in entries]
        return pd.DataFrame(pairs, columns=["entry", "system_a", "system_b"])
    rows = [(number, system) for number, entry in entries for system, _ in entry.credits]
    return pd.DataFrame(rows, columns=["entry", "system"])


def _erased(store: Store) -> list[int]:
    items = stored_items(store, writing=False)
    return [number for item in items for number, entry in entries_in(item).items() if not entry.credits]
