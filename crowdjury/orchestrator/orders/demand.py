"""How many more votes each unit needs: what the policy wants, less what is in hand or on order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.measures import policy_of
from crowdjury.orchestrator.mturk.collecting import stalled
from crowdjury.orchestrator.policies.buying import decide
from crowdjury.orchestrator.stages import credits_of, votes_by_place
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, StoredItem, Worker
from crowdjury.orchestrator.store.tally import Tally, tally


@dataclass(frozen=True)
class Demand:
    """The arrays have an element for each row of `counted.units`, and a unit is named here by its place among them.

    `latest` is an index into `hits`, or -1 before the unit's first page. `places` has each HIT's units, without
    checks and erased ones.
    """

    counted: Tally
    hits: Sequence[Hit]
    places: Sequence[np.ndarray]
    authors: dict[int, frozenset[int]]  # by the item's rank
    missing: np.ndarray
    outstanding: np.ndarray
    latest: np.ndarray
    active: frozenset[int]
    bench: frozenset[int]
    settled: str | None

    @property
    def usual_size(self) -> float:
        """The units on the average page that the stage began with."""
        pages = self.counted.units.query("addition == 0")["first_page"]
        return len(pages) / pages.nunique() if len(pages) else 1

    def seen_by(self, places: Sequence[int]) -> dict[int, frozenset[int]]:
        """Return the people who have answered each unit, or who wrote for its item."""
        units, seen = self.counted.units.iloc[list(places)], self.counted.seen
        people = {unit: set(self.authors.get(rank, ())) for unit, rank in units["item"].items()}
        for unit, worker in seen.loc[seen["unit"].isin(units.index), ["unit", "worker"]].to_numpy().tolist():
            people[unit].add(worker)
        return {place: frozenset(people[unit]) for place, unit in zip(places, units.index, strict=True)}


def assess(store: Store) -> Demand:
    stage = store.stage
    counted, hits = tally(store, stage), store.rows(Hit, Hit.stage == stage.name)
    units, places = counted.units, _places(counted, hits)
    outstanding, latest = np.zeros(len(units), dtype=int), np.full(len(units), -1)
    for index, (hit, rows) in enumerate(zip(hits, places, strict=True)):
        latest[rows] = index
        if hit.state != "closed" and hit.ordered > hit.taken:
            outstanding[rows] += hit.ordered - hit.taken
    held = np.bincount(units.index.get_indexer(counted.seen.query("nth > 0")["unit"]), minlength=len(units))
    # Votes beyond the usual number are not worth waiting for when nobody comes.
    stuck = stalled(store)
    left = [
        hit.taken < hit.ordered and not (hit.mixed or hit.outdated) and (stuck or hit.state != "open") for hit in hits
    ]
    full = (held >= stage.collect.votes) & np.array([*left, False])[latest]

    workers = store.rows(Worker)
    barred = frozenset(worker.id for worker in workers if worker.excluded or worker.benched)
    state = units[["item", "about"]].assign(held=held, ordered=held + outstanding, full=full).reset_index(drop=True)
    credits = pd.DataFrame()
    if stage.collect.until != "all":
        credits = credits_of(store, counted)
        if documents := _documents(store):
            state["document"] = state["item"].map(documents)
    decision = decide(
        policy_of(store.design, stage, store.run.stopping_rule), state, credits, votes_by_place(counted), barred
    )
    missing = np.zeros(len(units), dtype=int) if decision.stopped else np.maximum(decision.wanted - held, 0)
    if stage.holds != "outputs":  # a page is bought whole, for as long as any of its units needs a vote
        missing = pd.Series(missing).groupby(units["first_page"].to_numpy()).transform("max").to_numpy()
    bench = frozenset(map(int, decision.bar))
    active = frozenset(worker.id for worker in workers) - barred - bench
    return Demand(counted, hits, places, _authors(store), missing, outstanding, latest, active, bench, decision.stopped)


def _places(counted: Tally, hits: Sequence[Hit]) -> list[np.ndarray]:
    found = counted.units.index.get_indexer(np.array([unit for hit in hits for unit in hit.units], dtype=np.int32))
    ends = np.cumsum([len(hit.units) for hit in hits], dtype=int)
    return [rows[rows >= 0] for rows in np.split(found, ends)[:-1]]


def _documents(store: Store) -> dict[int, str]:
    """Return each item's document by its rank, or nothing if the study has none. An item outside any is its own."""
    query = sa.select(col(StoredItem.rank), col(StoredItem.name), col(StoredItem.columns))
    items = list(store.select(query.where(col(StoredItem.run_id) == store.run.id)))
    if not any("document" in columns for _, _, columns in items):
        return {}
    return {rank: columns.get("document") or name for rank, name, columns in items}


def _authors(store: Store) -> dict[int, frozenset[int]]:
    if store.stage is store.design.stages[0]:
        return {}
    query = sa.select(col(StoredItem.rank), col(StoredItem.authors)).where(col(StoredItem.run_id) == store.run.id)
    return {rank: frozenset(authors) for rank, authors in store.select(query)}
