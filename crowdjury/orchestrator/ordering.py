"""Turning demand into intents: new pages, more assignments on old ones, and withdrawals. Nothing is sent here."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from crowdjury.hits.entries import Entry
from crowdjury.hits.pages import Layout, split_evenly
from crowdjury.money import to_cents
from crowdjury.orchestrator.budget import amazon_fee, room
from crowdjury.orchestrator.demand import Demand, entry_rows
from crowdjury.orchestrator.packing import Need, Packed, pack
from crowdjury.orchestrator.rounds import renderer_of
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Hit, Qualification, Worker
from crowdjury.templates.render import PageTooLargeError

_MOST_AFTER_EXTENSION = 9  # MTurk never lets a HIT that began with fewer than ten assignments reach ten
_WAIT_FOR_FULL_PAGE = timedelta(minutes=5)
_CHUNK = 2000


@dataclass
class _Purse:
    """What may still be promised, and what had to be left unordered."""

    left: int
    short: int = 0

    def pays(self, cents: int) -> bool:
        if self.short or cents > self.left:
            self.short += cents
            return False
        self.left -= cents
        return True


def place_orders(store: Store, demand: Demand) -> int:
    """Commit every intent that `demand` calls for and the cap allows. Return the cents that did not fit."""
    need = np.maximum(demand.missing - demand.outstanding, 0)
    purse = _Purse(before := room(store))
    with store.transaction():
        store.change(Worker, {worker: {"benched": True} for worker in demand.bench})
        withdraw_hits(store, [hit for hit in demand.hits if not demand.missing[entry_rows(hit)].any()])
        _extend(store, demand, need, purse)
        _add_pages(store, demand, [*_follow_ups(store, demand, need), *_first_pages(store, demand, need)], purse)
        if purse.left != before:
            store.change_run(active_at=store.clock.now())
    return purse.short


def withdraw_hits(store: Store, hits: Sequence[Any]) -> None:
    """Give up the assignments on `hits` that nobody has taken."""
    unfilled = (hit for hit in hits if hit.state == "open" and hit.taken < hit.ordered)
    store.change(Hit, {hit.id: {"state": "withdrawn" if hit.sent else "closed"} for hit in unfilled})


def _extend(store: Store, demand: Demand, need: np.ndarray, purse: _Purse) -> None:
    """Add assignments to a first page that needs them for every entry: the market keeps its voters off it."""
    changes = {}
    for index in np.unique(demand.latest[(need > 0) & (demand.latest >= 0)]):
        hit, rows = demand.hits[index], entry_rows(demand.hits[index])
        # While one extension is in doubt, a second could not be told from it.
        if hit.follow_up or hit.state != "open" or not hit.listed or hit.confirmed != hit.ordered:
            continue
        more = int(need[rows].min())
        if hit.ordered <= _MOST_AFTER_EXTENSION:
            more = min(more, _MOST_AFTER_EXTENSION - hit.ordered)
        if more and (demand.latest[rows] == index).all():
            if purse.pays(more * (hit.reward + hit.fee)):
                changes[hit.id] = {"ordered": hit.ordered + more}
            need[rows] = 0  # the rest waits for these votes, since two open pages could reach the same person
    store.change(Hit, changes)


def _first_pages(store: Store, demand: Demand, need: np.ndarray) -> Iterator[Packed]:
    catalogue, most = demand.catalogue, store.design.settings.page.max_outputs
    fresh = np.flatnonzero((need > 0) & (demand.latest < 0))
    ranks, starts = np.unique(catalogue.rank_of[fresh], return_index=True)
    for rank, entries in zip(ranks, np.split(fresh, starts[1:]), strict=False):
        for part in split_evenly(entries.tolist(), most):
            yield Packed(int(need[part].min()), frozenset(catalogue.items[rank].authors), list(part))


def _follow_ups(store: Store, demand: Demand, need: np.ndarray) -> list[Packed]:
    """Only an entry with no open assignment is repacked, so that everyone who has seen it is known."""
    ready = np.flatnonzero((need > 0) & (demand.latest >= 0) & (demand.outstanding == 0)).tolist()
    needs = []
    for entry, people in demand.seen_by(ready).items():
        last = demand.hits[demand.latest[entry]]
        needs.append(Need(entry, int(need[entry]), people, alone=last.mixed and last.taken < last.ordered))
    size = -(-len(demand.latest) // _full_pages(store, demand))
    pages = pack(needs, size=size, active=demand.active)
    waiting = demand.outstanding.any() and store.clock.now() - store.run.active_at < _WAIT_FOR_FULL_PAGE
    return [page for page in pages if len(page.entries) == size or not waiting]


def _full_pages(store: Store, demand: Demand) -> int:
    most = store.design.settings.page.max_outputs
    return sum(-(-item.size // most) if most else 1 for item in demand.catalogue.items)


def _add_pages(store: Store, demand: Demand, pages: Sequence[Packed], purse: _Purse) -> None:
    settings, writing = store.design.settings, store.run.writing
    full_reward = to_cents(settings.write.reward if writing else settings.pay.reward)
    layout, full_pages = Layout(store.design, writing=writing), _full_pages(store, demand)
    renderer = renderer_of(store.design, writing=writing)
    number = store.total(Hit, 1)
    sets = {row.key for row in store.rows(Qualification, only="key")}

    def fitted(entries: dict[int, Entry], checked: bool) -> Iterator[dict[int, Entry]]:
        """A study's first pages were measured before it began; a later one that is too large is halved."""
        rows = layout.page(entries, number)
        try:
            if not checked:
                renderer.question(list(rows.values()))
            yield rows
        except PageTooLargeError:
            if len(entries) == 1:
                yield entries  # it fits without checks, as it did on its first page
                return
            for half in split_evenly(list(entries.items()), -(-len(entries) // 2)):
                yield from fitted(dict(half), checked)

    for start in range(0, len(pages), _CHUNK):
        chunk, hits = pages[start : start + _CHUNK], []
        known = demand.catalogue.entries(entry for page in chunk for entry in page.entries)
        for page in chunk:
            follow_up = bool(demand.latest[page.entries[0]] >= 0)
            checked = not follow_up and not store.design.checks and (writing or settings.task != "write")
            for rows in fitted({entry: known[entry] for entry in page.entries}, checked):
                judged = [entry for row, entry in rows.items() if row >= 0]
                reward = -(-full_reward * full_pages * len(judged) // len(demand.latest)) if follow_up else full_reward
                fee = amazon_fee(reward, page.votes) if store.run.amazon else 0
                if not purse.pays(page.votes * (reward + fee)):
                    continue
                hits.append(
                    {
                        "number": number,
                        "writing": writing,
                        "rows": list(rows),
                        "credits": sum(len(entry.credits) // max(len(entry.texts), 1) for entry in judged),
                        "reward": reward,
                        "fee": fee,
                        "keep_off": _keep_off(store, page.keep_off, sets),
                        "follow_up": follow_up,
                        "mixed": page.mixed,
                        "ordered": page.votes,
                    }
                )
                number += 1
        store.add(Hit, hits)


def _keep_off(store: Store, people: frozenset[int], existing: set[str]) -> str | None:
    """Return the key of the qualification that marks exactly `people`, recording it if it is new."""
    if not people:
        return None
    key = hashlib.sha256(repr(sorted(people)).encode()).hexdigest()[:16]
    if key not in existing:
        store.add(Qualification, [{"key": key, "members": sorted(people)}])
        existing.add(key)
    return key
