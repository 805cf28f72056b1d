"""The work of a lab site: HITs that are assigned to named workers, who may revise their answers and leave notes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete
from sqlmodel import col, select

from crowdjury.market.questions.answers import Fields
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT, Assignee, HistoryEntry, RequesterAccount, StoredAssignment
from crowdjury.market.work import assignments, hits

_HELD = col(StoredAssignment.status).not_in(assignments.GIVEN_UP)
_ASSIGNED = select(Assignee.hit_id).where(Assignee.worker_id == bindparam("worker"))
_OPENED = select(StoredAssignment.hit_id, StoredAssignment.id, StoredAssignment.submitted).where(
    StoredAssignment.worker_id == bindparam("worker"), _HELD
)
_THEIR_HITS = (
    select(HIT.id, HIT.expires)
    .where(col(HIT.id).in_(_ASSIGNED) | col(HIT.id).in_(_OPENED.with_only_columns(col(StoredAssignment.hit_id))))
    .order_by(col(HIT.seq))
)
_THEIR_NOTES = (
    select(HistoryEntry)
    .where(HistoryEntry.worker_id == bindparam("worker"), HistoryEntry.kind == "Note")
    .order_by(col(HistoryEntry.seq))
)
_LATEST_ANSWER = (
    select(HistoryEntry)
    .where(HistoryEntry.assignment_id == bindparam("assignment"), HistoryEntry.kind != "Note")
    .order_by(col(HistoryEntry.seq).desc())
    .limit(1)
)


@dataclass(frozen=True)
class OwnPage:
    """A HIT in one worker's list. `assignment_id` is None until they open it."""

    number: int
    hit_id: str
    assignment_id: str | None
    done: bool
    expired: bool
    comment: str
    flagged: bool


def assign(tx: Tx, hit: HIT, worker_ids: Sequence[str]) -> None:
    """Give a locked HIT to exactly these workers. Anyone else who has opened it may still submit it."""
    tx.execute(delete(Assignee).where(col(Assignee.hit_id) == hit.id))
    for worker_id in set(worker_ids):
        tx.add(Assignee(hit_id=hit.id, worker_id=worker_id))
    holders = set(tx.rows(select(StoredAssignment.worker_id).where(StoredAssignment.hit_id == hit.id, _HELD)))
    with hits.changing(tx, hit) as changed:
        changed.available = len(set(worker_ids) - holders)
        changed.max_assignments = changed.available + len(holders)


def pages_of(tx: Tx, worker_id: str) -> list[OwnPage]:
    """Return the HITs that a worker has answered, and the unexpired ones that are assigned to them, oldest first."""
    assigned = set(tx.rows(_ASSIGNED, worker=worker_id))
    opened = {hit_id: (held, submitted is not None) for hit_id, held, submitted in tx.rows(_OPENED, worker=worker_id)}
    notes = {note.hit_id: (note.comment, note.flagged) for note in tx.rows(_THEIR_NOTES, worker=worker_id)}
    pages: list[OwnPage] = []
    for hit_id, expires in tx.rows(_THEIR_HITS, worker=worker_id):
        (held, done), expired = opened.get(hit_id, (None, False)), expires <= tx.now
        if done or (hit_id in assigned and not expired):
            pages.append(OwnPage(len(pages) + 1, hit_id, held, done, expired, *notes.get(hit_id, ("", False))))
    return pages


def latest_answer(tx: Tx, assignment: StoredAssignment) -> HistoryEntry | None:
    return tx.first(_LATEST_ANSWER, assignment=assignment.id)


def answer(tx: Tx, hit: HIT, assignment: StoredAssignment, xml: str, fields: Fields) -> None:
    """Store a submission, or a revision of one. The assignment itself keeps the first answer for good."""
    if assignment.status == "Accepted":
        assignments.submit(tx, hit, assignment, xml)
        kind = "Submission"
    elif (latest := latest_answer(tx, assignment)) and latest.answer == xml:
        return
    else:
        kind = "Revision"
    _append(tx, assignment, kind, xml=xml, fields=json.dumps(fields))


def note(tx: Tx, assignment: StoredAssignment, comment: str, *, flagged: bool) -> None:
    """Store a worker's comment and flag on a HIT, unless that is what stands already."""
    earlier = tx.rows(_THEIR_NOTES.where(HistoryEntry.hit_id == assignment.hit_id), worker=assignment.worker_id)
    if (comment, flagged) != ((earlier[-1].comment, earlier[-1].flagged) if earlier else ("", False)):
        _append(tx, assignment, "Note", comment=comment, flagged=flagged)


def _append(
    tx: Tx,
    assignment: StoredAssignment,
    kind: str,
    *,
    xml: str = "",
    fields: str = "",
    comment: str = "",
    flagged: bool = False,
) -> None:
    # Entries must be committed in the order of their numbers, or a reader could page past one.
    tx.need(RequesterAccount, assignment.requester_id, lock=True)
    entry = HistoryEntry(
        requester_id=assignment.requester_id,
        hit_id=assignment.hit_id,
        worker_id=assignment.worker_id,
        assignment_id=assignment.id,
        kind=kind,
        created=tx.now,
        answer=xml,
        fields=fields,
        comment=comment,
        flagged=flagged,
    )
    tx.add(entry)
