"""Erasing a worker who withdraws: their id, their answers, and the texts of theirs that others judge."""

import secrets
from collections.abc import Iterator

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.database import scrub
from crowdjury.hits.content import PlainText
from crowdjury.hits.units import Credit
from crowdjury.orchestrator.orders.ordering import withdraw_hits
from crowdjury.orchestrator.quality.people import reopen
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import (
    ERASED_WORK,
    Assignment,
    Hit,
    Note,
    Response,
    Revision,
    StoredItem,
    StoredUnit,
    Worker,
)


def withdraw(store: Store, worker: Worker) -> list[str]:
    """Bench a worker, and give up the HITs that show a text which only they wrote. Return those HITs' ids."""
    theirs = {unit.id for unit in _units_without(store, worker) if unit.erased}
    hits = [hit for hit in store.rows(Hit, Hit.stage == store.run.stage) if theirs.intersection(hit.units)]
    worker.benched = True
    with store.transaction():
        if store.design.settings.is_lab:  # its finished pages stay on offer too, for changes
            for hit in hits:
                hit.state = "withdrawn" if hit.sent else "closed"
        store.save([worker, *hits])
        withdraw_hits(store, hits)
    return [hit.hit_id for hit in hits if hit.hit_id]


def texts_written_by(store: Store, author: Worker) -> set[str]:
    """Return the texts of this worker's that others judge."""
    return {
        output[0]
        for unit, theirs in _units_crediting(store, author)
        for output, credits in zip(unit.outputs, unit.credits, strict=True)
        if theirs in map(tuple, credits)
    }


def erase(store: Store, worker: Worker) -> None:
    """Forget a worker's id, answers and texts. What they were paid stays, so the accounts still add up."""
    with store.transaction() as connection:
        done = store.rows(Assignment, Assignment.worker == worker.id)
        for work in done:
            work.sqlmodel_update(ERASED_WORK)
        theirs = sa.select(col(Assignment.id)).where(col(Assignment.worker) == worker.id)
        connection.execute(sa.delete(Response).where(col(Response.assignment).in_(theirs)))
        # These rows stay, empty, since the checkpoint counts them.
        store.update(Revision, col(Revision.assignment).in_(theirs), raw="", parsed=True)
        store.update(Note, col(Note.worker) == worker.id, comment="", flagged=False)
        worker.worker_id, worker.name, worker.excluded = None, "", True
        store.save([worker, *done, *_units_without(store, worker)])
        reopen(store, f"{worker.pseudonym} withdrew, and their {len(done):,} pages were erased.")
    scrub(store.database.engine)


def _units_without(store: Store, author: Worker) -> list[StoredUnit]:
    """Return the units that credit this author, changed, but not saved, so that they no longer do.

    A text that someone else gave too stays. Otherwise it goes, with the id that was made from it.
    """
    changed = []
    for unit, theirs in _units_crediting(store, author):
        unit.credits = [[credit for credit in side if tuple(credit) != theirs] for side in unit.credits]
        unit.outputs = [
            output if side else PlainText("").stored for output, side in zip(unit.outputs, unit.credits, strict=True)
        ]
        if not all(unit.credits):
            unit.erased = True
            unit.uid = secrets.token_hex(8)
        changed.append(unit)
    return changed


def _units_crediting(store: Store, author: Worker) -> Iterator[tuple[StoredUnit, Credit]]:
    """Yield each unit that holds a text of this author's, with their credit in it."""
    system = store.design.stages[0].system
    if system is None:
        return
    for item in store.rows(StoredItem):
        if author.id not in item.authors:
            continue
        theirs = Credit(system, item.authors.index(author.id) + 1)
        for unit in store.rows(StoredUnit, StoredUnit.item == item.rank):
            if any(theirs in map(tuple, side) for side in unit.credits):
                yield unit, theirs
