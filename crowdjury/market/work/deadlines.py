"""Deadlines: expiring HITs, and abandoning or approving assignments when their time comes."""

from sqlalchemy import bindparam
from sqlmodel import col, select

from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import HIT, StoredAssignment
from crowdjury.market.work import assignments, hits

_PER_TRANSACTION = 250
_IS_DUE = col(StoredAssignment.due).is_not(None) & (col(StoredAssignment.due) <= bindparam("now"))
_WITH_DUE_WORK = select(StoredAssignment.hit_id).where(_IS_DUE).limit(_PER_TRANSACTION)
_EXPIRING = select(HIT.id).where(~col(HIT.expired), HIT.expires <= bindparam("now")).limit(_PER_TRANSACTION)


def sweep(market: Market) -> None:
    """Bring the market up to its clock. Every request does this first; it is free within the same second."""
    now = market.now()
    if now == market.swept or market.read_only:
        return
    with market.sweeping:
        while now != market.swept:
            with market.transaction(write=False) as tx:
                due = tx.rows(_WITH_DUE_WORK, now=now) + tx.rows(_EXPIRING, now=now)
            if due:
                with market.transaction() as tx:
                    _catch_up(tx, due)
            else:
                market.swept = now


def _catch_up(tx: Tx, hit_ids: list[str]) -> None:
    for hit in hits.lock_all(tx, hit_ids):
        hits.set_expiry(tx, hit, hit.expires)
    for assignment_id in tx.rows(
        select(StoredAssignment.id).where(col(StoredAssignment.hit_id).in_(hit_ids), _IS_DUE), now=tx.now
    ):
        hit, assignment = assignments.locked(tx, assignment_id)
        if assignment.status == "Accepted":
            assignments.release(tx, hit, assignment, "Abandoned")
        else:
            assignments.approve(tx, hit, assignment, at=assignment.due)
