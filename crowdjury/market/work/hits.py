"""A HIT's life cycle. Its status and the money held for it follow from its counts, here and nowhere else."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import bindparam
from sqlmodel import col, select

from crowdjury.market.pay import ledger
from crowdjury.market.statements import locking
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT, StoredHITType, StoredQuestion
from crowdjury.market.work import hit_types

LOCK_ORDER = (col(HIT.group_id), col(HIT.type_seq), col(HIT.seq))  # that in which workers lock HITs
_QUESTION = select(StoredQuestion.xml).where(StoredQuestion.id == bindparam("id"))


def create(
    tx: Tx,
    hit_id: str,
    hit_type: StoredHITType,
    question: str,
    *,
    lifetime: int,
    max_assignments: int,
    annotation: str | None,
) -> HIT:
    """Publish a HIT and hold its rewards."""
    held = hit_type.reward * max_assignments
    ledger.hold(tx, hit_type.requester_id, held)
    hit = tx.add(
        HIT(
            id=hit_id,
            requester_id=hit_type.requester_id,
            type_id=hit_type.id,
            type_seq=hit_type.seq,
            group_id=hit_type.group_id,
            annotation=annotation,
            created=tx.now,
            expires=tx.now + lifetime,
            max_assignments=max_assignments,
            available=max_assignments,
            held=held,
        )
    )
    tx.add(StoredQuestion(id=hit_id, xml=question))
    return hit


def lock(tx: Tx, hit_id: str) -> HIT | None:
    """Return a HIT. Until the transaction ends, nobody else can change it or its assignments."""
    return tx.get(HIT, hit_id, lock=True)


def lock_all(tx: Tx, hit_ids: Sequence[str]) -> list[HIT]:
    """Lock several HITs before any money moves."""
    return tx.rows(locking(select(HIT).where(col(HIT.id).in_(hit_ids)).order_by(*LOCK_ORDER)))


def question(tx: Tx, hit_id: str) -> str:
    return tx.only(_QUESTION, id=hit_id)


@contextmanager
def changing(tx: Tx, hit: HIT, *, assigned: int = 0) -> Iterator[HIT]:
    """Give a copy of a locked HIT to change, and then store it with the status and hold that follow.

    `assigned` is how many more cents its assignments now hold for themselves. An expired HIT holds nothing for
    assignments that nobody took, so reopening it needs the funds again.
    """
    with tx.editing(hit) as new:
        yield new
        new.expired = new.expires <= tx.now
        new.is_open = new.available > 0 and not new.expired
        new.held = hit_types.load(tx, new.type_id).reward * new.available if new.is_open else 0
        if new.is_open or new.pending:
            new.status = "Assignable" if new.is_open else "Unassignable"
        elif new.status in ("Assignable", "Unassignable"):
            new.status = "Reviewable"
        ledger.hold(tx, hit.requester_id, new.held - hit.held + assigned)


def set_expiry(tx: Tx, hit: HIT, expires: int) -> None:
    """Close a locked HIT to new workers at that time, or reopen it until then."""
    with changing(tx, hit) as changed:
        changed.expires = expires
