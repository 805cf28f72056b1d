"""Turning demand into intents: new pages, more assignments on old ones, and withdrawals. Nothing is sent here."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.batches import batched
from crowdjury.hits.pages.layout import Layout, split_evenly
from crowdjury.hits.pages.pay import minutes_allowed, page_reward, page_seconds, playing_seconds
from crowdjury.hits.units import Unit
from crowdjury.orchestrator.orders.demand import Demand, assess
from crowdjury.orchestrator.orders.packing import Need, Packed, pack
from crowdjury.orchestrator.pay.budget import room
from crowdjury.orchestrator.pay.fees import amazon_fee
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, Qualification, StoredUnit, Worker
from crowdjury.orchestrator.store.units import load_units
from crowdjury.templates.page import Renderer
from crowdjury.templates.size import fits

_MOST_AFTER_EXTENSION = 9  # MTurk never lets a HIT that began with fewer than ten assignments reach ten
_WAIT_FOR_FULL_PAGE = timedelta(minutes=5)
_CHUNK = 1000


@dataclass
class _Budget:
    """The cents that may still be promised, and those that had to be left unordered."""

    left: int
    short: int = 0

    def pays(self, cents: int) -> bool:
        """Promise these cents if they fit. Once one order has not, none does, so that the publishing order holds."""
        if self.short or cents > self.left:
            self.short += cents
            return False
        self.left -= cents
        return True


def place_orders(store: Store, demand: Demand, *, most_bytes: int) -> int:
    """Commit every intent that `demand` calls for and the cap allows. Return the cents that did not fit.

    `most_bytes` is the market's limit on a page.
    """
    need = np.maximum(demand.missing - demand.outstanding, 0)
    before = room(store)
    budget = _Budget(before)
    with store.transaction():
        for worker in store.rows(Worker, col(Worker.id).in_(demand.bench)):
            worker.benched = True
            store.save([worker])
        pages = zip(demand.hits, demand.places, strict=True)
        withdraw_hits(store, (hit for hit, rows in pages if hit.taken < hit.ordered and not demand.missing[rows].any()))
        _extend(store, demand, need, budget)
        new = _replacements(store, demand, need)
        if store.stage.holds == "outputs":
            new += _follow_ups(store, demand, need)
        new += _first_pages(demand, need, np.flatnonzero((need > 0) & (demand.latest < 0)))
        if new:
            _HitMaker(store, demand, budget, most_bytes).add(new)
        if budget.left != before:
            store.run.active_at = store.clock.now()
            store.save_run()
    return budget.short


def order_lab_pages(store: Store, *, most_bytes: int) -> None:
    """Commit a HIT for each full page of a lab's stage that has no open one. Who does it is settled afterwards."""
    stage = store.run.stage
    real = (col(StoredUnit.run_id) == store.run.id, col(StoredUnit.stage) == stage, col(StoredUnit.role) == "real")
    unplaced = {unit for (unit,) in store.select(sa.select(col(StoredUnit.id)).where(*real, ~col(StoredUnit.erased)))}
    open_pages = (col(Hit.run_id) == store.run.id, col(Hit.stage) == stage, col(Hit.state) == "open")
    for (units,) in store.select(sa.select(col(Hit.units)).where(*open_pages)):
        unplaced.difference_update(units)
    if unplaced:
        demand = assess(store)
        places = np.flatnonzero(demand.counted.units.index.isin(unplaced))
        pages = list(_first_pages(demand, np.ones_like(demand.missing), places))
        _HitMaker(store, demand, _Budget(0), most_bytes).add(pages)


def withdraw_hits(store: Store, hits: Iterable[Hit]) -> None:
    """Give up the assignments on `hits` that nobody has taken."""
    unfilled = [hit for hit in hits if hit.state == "open" and hit.taken < hit.ordered]
    for hit in unfilled:
        hit.state = "withdrawn" if hit.sent else "closed"
    store.save(unfilled)


def _extend(store: Store, demand: Demand, need: np.ndarray, budget: _Budget) -> None:
    """Add assignments to a first page that needs them for every unit: the market keeps its voters off it."""
    extended = []
    for index in np.unique(demand.latest[(need > 0) & (demand.latest >= 0)]):
        hit = demand.hits[index]
        rows = demand.places[index]
        # While one extension is in doubt, a second could not be told from it.
        if hit.follow_up or hit.outdated or hit.state != "open" or not hit.listed or hit.confirmed != hit.ordered:
            continue
        more = int(need[rows].min())
        if hit.ordered <= _MOST_AFTER_EXTENSION:
            more = min(more, _MOST_AFTER_EXTENSION - hit.ordered)
        if more and (demand.latest[rows] == index).all():
            if budget.pays(more * (hit.reward + hit.fee)):
                hit.ordered += more
                extended.append(hit)
            need[rows] = 0  # the rest waits for these votes, since two open pages could reach the same person
    store.save(extended)


def _first_pages(demand: Demand, need: np.ndarray, places: np.ndarray) -> Iterator[Packed]:
    """Group the units at these places by the full page that each belongs to, and keep its items' writers off it."""
    units = demand.counted.units
    ranks = units["item"].to_numpy()
    for members in pd.Series(places).groupby(units["first_page"].to_numpy()[places]).indices.values():
        page = places[members]
        writers = frozenset[int]().union(*(demand.authors.get(rank, ()) for rank in ranks[page].tolist()))
        yield Packed(int(need[page].min()), writers, page.tolist(), whole=True)


def _replacements(store: Store, demand: Demand, need: np.ndarray) -> list[Packed]:
    """Order a full page again as it was, for those who have not seen it, and take that off `need`.

    That is done for an outdated page, and for any page that must stay whole.
    """
    always = store.stage.holds != "outputs"
    ready = (need > 0) & (demand.outstanding == 0)
    pages = [
        rows
        for index, (hit, rows) in enumerate(zip(demand.hits, demand.places, strict=True))
        if (always or hit.outdated) and not hit.follow_up and len(rows)
        if (ready[rows] & (demand.latest[rows] == index)).all()
    ]
    if not pages:
        return []
    seen = demand.seen_by(np.concatenate(pages).tolist())
    replacements = []
    for rows in pages:
        people = frozenset[int]().union(*(seen[place] for place in rows.tolist()))
        replacements.append(Packed(int(need[rows].min()), people, rows.tolist(), whole=True))
        need[rows] = 0
    return replacements


def _follow_ups(store: Store, demand: Demand, need: np.ndarray) -> list[Packed]:
    """Pack the units that need more votes into new pages.

    A unit waits until it has no open assignment, so that everyone who has seen it is known.
    """
    ready = np.flatnonzero((need > 0) & (demand.latest >= 0) & (demand.outstanding == 0)).tolist()
    if not ready:
        return []
    needs = []
    for place, people in demand.seen_by(ready).items():
        last = demand.hits[demand.latest[place]]
        needs.append(Need(place, int(need[place]), people, alone=last.mixed and last.taken < last.ordered))
    size = math.ceil(demand.usual_size)
    pages = pack(needs, size=size, active=demand.active)
    waiting = demand.outstanding.any() and store.clock.now() - store.run.active_at < _WAIT_FOR_FULL_PAGE
    return [page for page in pages if len(page.units) == size or not waiting]


class _HitMaker:
    """Turns packed units into HITs, each with its checks, its reward and its key."""

    def __init__(self, store: Store, demand: Demand, budget: _Budget, most_bytes: int) -> None:
        self._store = store
        self._demand = demand
        self._budget = budget
        self._most_bytes = most_bytes
        self._stage = store.stage
        self._layout = Layout(store.design, self._stage)
        self._renderer = Renderer(self._stage.form, self._stage.brief)
        self._number = store.count(Hit)
        self._sets = {row.key for row in store.rows(Qualification)}
        checks = store.rows(StoredUnit, StoredUnit.stage == self._stage.name, StoredUnit.role == "check")
        self._check_ids = {check.uid: check.id for check in checks}
        units, self._usual_size = demand.counted.units, demand.usual_size
        # The page of an added system holds only a part of its item's work, and is paid as such a part.
        sizes = units.groupby("first_page")["item"].transform("size")
        self._full_size = np.where(units["addition"] > 0, self._usual_size, sizes)

    def add(self, pages: Sequence[Packed]) -> None:
        unit_ids = self._demand.counted.units.index.to_numpy()
        for chunk in batched(pages, _CHUNK):
            units = load_units(self._store, unit_ids[[place for page in chunk for place in page.units]].tolist())
            row_ids = self._check_ids | {unit.id: row_id for row_id, unit in units.items()}
            hits = [
                hit
                for page in chunk
                for hit in self._hits(page, [units[row_id] for row_id in unit_ids[page.units].tolist()], row_ids)
            ]
            self._store.save(hits)

    def _hits(self, page: Packed, units: Sequence[Unit], row_ids: dict[str, int]) -> Iterator[Hit]:
        """Yield the HITs for one packed page, as far as the budget pays for them."""
        full_size = self._full_size[page.units[0]] if page.whole else self._usual_size
        parts = [units] if page.whole else self._layout.split(units)
        for part in parts:
            for rows in self._fitted(part):
                hit = self._hit(page, rows, row_ids, full_size)
                if self._budget.pays(hit.ordered * (hit.reward + hit.fee)):
                    hit.keep_off = self._keep_off(page.keep_off)
                    self._number += 1
                    yield hit

    def _hit(self, page: Packed, rows: Sequence[Unit], row_ids: dict[str, int], full_size: float) -> Hit:
        run = self._store.run
        ids = [row.id for row in rows]
        real = [row for row in rows if row.role == "real"]
        seconds = page_seconds(self._stage, rows)
        reward = page_reward(self._stage, seconds, len(real) / full_size)
        return Hit(
            run_id=run.id,
            number=self._number,
            key=f"{run.uid}:hit:{self._number}:{hashlib.sha256(repr(ids).encode()).hexdigest()[:12]}",
            stage=self._stage.name,
            units=[row_ids[unit] for unit in ids],
            credits=0 if self._stage.system else sum(row.times_counted for row in real),
            reward=reward,
            fee=amazon_fee(reward, page.votes) if run.amazon else 0,
            minutes=minutes_allowed(self._stage, seconds),
            playing_seconds=playing_seconds(rows),
            follow_up=not page.whole,
            mixed=page.mixed,
            ordered=page.votes,
        )

    def _fitted(self, units: Sequence[Unit]) -> Iterator[list[Unit]]:
        """Add checks, and halve a page that is then too large. One that cannot be halved fits without them."""
        rows = self._layout.with_checks(units, self._number)
        if fits(self._renderer, rows, self._most_bytes):
            yield rows
        elif len(units) == 1 or self._stage.holds != "outputs":
            yield list(units)
        else:
            for half in split_evenly(units, 2):
                yield from self._fitted(half)

    def _keep_off(self, people: frozenset[int]) -> str | None:
        """Return the key of the qualification that marks exactly `people`, recording it if it is new."""
        if not people:
            return None
        key = hashlib.sha256(repr(sorted(people)).encode()).hexdigest()[:16]
        if key not in self._sets:
            self._store.save([Qualification(run_id=self._store.run.id, key=key, members=sorted(people))])
            self._sets.add(key)
        return key
