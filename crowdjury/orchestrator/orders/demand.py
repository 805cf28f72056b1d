"""How many more votes each unit needs: what the policy wants, less what is in hand or on order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.measures import policy_of
from crowdjury.orchestrator.mturk.collecting import stalled
from crowdjury.orchestrator.policies.buying import Decision, decide
from crowdjury.orchestrator.stages import credits_of, votes_by_place
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, StoredItem, Worker
from crowdjury.orchestrator.store.tally import Tally, tally


@dataclass(frozen=True)
class Demand:
    """The votes that a stage still needs. A unit is named by its place in `counted.units`, which the arrays follow."""

    counted: Tally
    hits: Sequence[Hit]
    places: Sequence[np.ndarray]  # each HIT's units, without checks and erased ones
    authors: dict[int, frozenset[int]]  # by the item's rank
    missing: np.ndarray  # votes that the policy wants and that are not in hand
    outstanding: np.ndarray  # votes that are on order
    latest: np.ndarray  # the unit's last HIT as an index into `hits`, or -1 before its first
    active: frozenset[int]  # workers who may get more work
    bench: frozenset[int]  # workers who from now on may not
    stopped: str | None  # why the study may end early

    @property
    def usual_size(self) -> float:
        """The units on the average page that the stage began with."""
        pages = self.counted.units.loc[self.counted.units["addition"] == 0, "first_page"]
        return len(pages) / pages.nunique() if len(pages) else 1

    def seen_by(self, places: Sequence[int]) -> dict[int, frozenset[int]]:
        """Return the people who have answered each unit, or who wrote for its item."""
        units = self.counted.units.iloc[list(places)]
        seen = self.counted.seen
        people = {unit: set(self.authors.get(rank, ())) for unit, rank in units["item"].items()}
        for unit, worker in seen.loc[seen["unit"].isin(units.index), ["unit", "worker"]].to_numpy().tolist():
            people[unit].add(worker)
        return {place: frozenset(people[unit]) for place, unit in zip(places, units.index, strict=True)}


def assess(store: Store) -> Demand:
    """Count the votes in hand and on order, and ask the stage's policy how many it wants."""
    stage = store.stage
    counted = tally(store, stage)
    hits = store.rows(Hit, Hit.stage == stage.name)
    places = _places(counted, hits)
    units = counted.units
    outstanding = np.zeros(len(units), dtype=int)
    latest = np.full(len(units), -1)
    for index, (hit, rows) in enumerate(zip(hits, places, strict=True)):
        latest[rows] = index
        if hit.state != "closed" and hit.ordered > hit.taken:
            outstanding[rows] += hit.ordered - hit.taken
    seen = counted.seen
    held = np.bincount(units.index.get_indexer(seen.loc[seen["nth"] > 0, "unit"]), minlength=len(units))
    # Votes beyond the usual number are not worth waiting for when nobody comes.
    full = (held >= stage.collect.votes) & np.isin(latest, _untaken(store, hits))

    workers = store.rows(Worker)
    barred = frozenset(worker.id for worker in workers if worker.excluded or worker.benched)
    state = units[["item", "about"]].assign(held=held, ordered=held + outstanding, full=full).reset_index(drop=True)
    authors = _authors(store)
    decision = _decision(store, counted, state, barred, authors)
    missing = np.zeros(len(units), dtype=int) if decision.stopped else np.maximum(decision.wanted - held, 0)
    if stage.holds != "outputs":  # a page is bought whole, for as long as any of its units needs a vote
        missing = pd.Series(missing).groupby(units["first_page"].to_numpy()).transform("max").to_numpy()
    bench = frozenset(map(int, decision.bar))
    active = frozenset(worker.id for worker in workers) - barred - bench
    return Demand(counted, hits, places, authors, missing, outstanding, latest, active, bench, decision.stopped)


def _decision(
    store: Store, counted: Tally, state: pd.DataFrame, barred: frozenset[int], authors: dict[int, frozenset[int]]
) -> Decision:
    """Ask the policy, reading for it only what it looks at."""
    collect = counted.stage.collect
    credits, votes = pd.DataFrame(), pd.DataFrame()
    if collect.way != "fixed" or collect.until != "all":
        votes = votes_by_place(counted)
    if collect.until != "all":
        credits = credits_of(store, counted)
        if documents := _documents(store):
            state = state.assign(document=state["item"].map(documents))
    policy = policy_of(store.design, counted.stage, store.run.stopping_rule)
    return decide(policy, state, credits, votes, barred, authors)


def _untaken(store: Store, hits: Sequence[Hit]) -> list[int]:
    """Return the indices of the HITs whose last assignments found no takers, though anyone could have had them."""
    has_stalled = stalled(store)
    return [
        index
        for index, hit in enumerate(hits)
        if hit.taken < hit.ordered and not (hit.mixed or hit.outdated) and (has_stalled or hit.state != "open")
    ]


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
