"""Practice: a page that each worker goes through once, before their first HIT or test of a task.

It belongs to a qualification type, and comes before every HIT whose requirements name that type.
"""

from sqlalchemy import bindparam, exists, func
from sqlmodel import col, select

from crowdjury.market.store import Tx
from crowdjury.market.tables import Practice, PracticeDone, TypeRequirement
from crowdjury.market.work import hit_types
from crowdjury.market.work.hit_types import HITType

_DONE = exists().where(col(PracticeDone.practice_id) == Practice.id, col(PracticeDone.worker_id) == bindparam("worker"))
_DUE = (
    select(Practice.id, TypeRequirement.type_id)
    .join(TypeRequirement, col(TypeRequirement.qualification_type_id) == Practice.id)
    .where(~_DONE)
)


def set_page(tx: Tx, practice_id: str, xml: str) -> None:
    """Store or replace the page. Those who have finished it are not asked again."""
    if not tx.add_if_new(Practice(id=practice_id, xml=xml)):
        tx.update(Practice, practice_id, xml=xml)


def due(tx: Tx, worker_id: str) -> list[tuple[str, HITType]]:
    """Return the id of each practice that a worker has not finished, with each HIT type that it comes before."""
    return [(practice_id, hit_types.load(tx, type_id)) for practice_id, type_id in tx.rows(_DUE, worker=worker_id)]


def finish(tx: Tx, practice_id: str, worker_id: str) -> None:
    tx.add_if_new(PracticeDone(practice_id=practice_id, worker_id=worker_id, finished=tx.now))


def has_finished(tx: Tx, practice_id: str, worker_id: str) -> bool:
    return bool(tx.rows(select(PracticeDone.finished).filter_by(practice_id=practice_id, worker_id=worker_id)))


def count_finished(tx: Tx, practice_id: str) -> int:
    return tx.only(select(func.count()).where(PracticeDone.practice_id == practice_id))
