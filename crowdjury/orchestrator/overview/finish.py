"""When the pages that are on order will be done, at the pace so far."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.status import Status
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Worker
from crowdjury.wording import listed

_RECENT_PAGES, _FEWEST_PAGES = 200, 3


@dataclass(frozen=True)
class ExpectedFinish:
    """`basis` says how the time `at` was found, or why there is none."""

    at: datetime | None
    basis: str


def expected_finish(store: Store, status: Status) -> ExpectedFinish:
    """Extend the pace of the latest pages, breaks included. A lab is done when its slowest member is."""
    if status.state == "done":
        return ExpectedFinish(None, "All the work is in.")
    if not status.can_work:
        return ExpectedFinish(None, "No estimate while nobody can work.")
    if not status.awaited:
        return ExpectedFinish(None, "No page is on order.")
    further = (
        store.design.after(store.stage) or store.stage.collect.way != "fixed" or store.stage.collect.until != "all"
    )
    caveat = " It covers the pages now on order, and more may follow." if further else ""
    if status.lab:
        return _slowest_colleague(store, status, caveat)
    if (at := _extended(store, status.awaited, status.checked_at or store.clock.now())) is None:
        return ExpectedFinish(None, "Too few pages are in to tell.")
    if at <= store.clock.now():
        return ExpectedFinish(None, "The last poll is too long ago to tell.")
    return ExpectedFinish(at, f"At the pace of the latest {min(status.assignments, _RECENT_PAGES):,} pages.{caveat}")


def _slowest_colleague(store: Store, status: Status, caveat: str) -> ExpectedFinish:
    rows, now = {worker.pseudonym: worker.id for worker in store.rows(Worker)}, store.clock.now()
    ends = {
        person.name: _extended(store, person.pages - person.done, now, rows[person.pseudonym])
        for person in status.team
        if person.done < person.pages
    }
    known = {name: end for name, end in ends.items() if end}
    if unknown := [name for name in ends if name not in known]:
        return ExpectedFinish(None, f"Too few pages are in from {listed(unknown)} to tell.")
    if not known:
        return ExpectedFinish(None, "Nobody has a page waiting.")
    last = max(known, key=known.__getitem__)
    return ExpectedFinish(known[last], f"At the pace so far of {last}, who would finish last.{caveat}")


def _extended(store: Store, left: int, now: datetime, worker: int | None = None) -> datetime | None:
    """Return when `left` more pages would be in, or None if too few are in to have a pace."""
    query = sa.select(col(Assignment.accepted_at)).where(col(Assignment.run_id) == store.run.id)
    if worker is not None:
        query = query.where(col(Assignment.worker) == worker)
    begun = [moment for (moment,) in store.select(query.order_by(col(Assignment.id).desc()).limit(_RECENT_PAGES))]
    if len(begun) < _FEWEST_PAGES or min(begun) >= now:
        return None
    return now + (now - min(begun)) * left / len(begun)
