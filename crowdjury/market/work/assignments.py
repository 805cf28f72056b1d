"""An assignment's life cycle. Each step takes the HIT, locked, and the assignment as read after that."""

from sqlalchemy import bindparam, update
from sqlmodel import col, select

from crowdjury.market.pay import ledger
from crowdjury.market.refusals import Refusal
from crowdjury.market.statements import locking
from crowdjury.market.store import Tx, new_id
from crowdjury.market.tables import HIT, StoredAssignment, WorkerAccount
from crowdjury.market.work import hit_types, hits

DONE = ("Submitted", "Approved", "Rejected")
GIVEN_UP = ("Returned", "Abandoned")
OVERRIDE_SECONDS = 30 * 86_400

_HIT_OF = select(HIT).where(
    HIT.id == select(StoredAssignment.hit_id).where(StoredAssignment.id == bindparam("id")).scalar_subquery()
)
_LOCKED_HIT_OF = locking(_HIT_OF)
_IN_HAND = (
    select(StoredAssignment)
    .where(StoredAssignment.worker_id == bindparam("worker"), StoredAssignment.status == "Accepted")
    .order_by(col(StoredAssignment.seq))
)
_NOT_GIVEN_UP = select(StoredAssignment).where(
    StoredAssignment.hit_id == bindparam("hit"),
    StoredAssignment.worker_id == bindparam("worker"),
    col(StoredAssignment.status).not_in(GIVEN_UP),
)
_ADD_TO_HISTORY = (
    update(WorkerAccount)
    .where(col(WorkerAccount.id) == bindparam("worker"))
    .values(
        approved=WorkerAccount.approved + bindparam("approvals"),
        rejected=WorkerAccount.rejected + bindparam("rejections"),
    )
)


def lookup(tx: Tx, assignment_id: str, *, lock: bool = True) -> tuple[HIT, StoredAssignment] | None:
    """Return an assignment's HIT and the assignment, or None if there is no such assignment."""
    hit = tx.first(_LOCKED_HIT_OF if lock else _HIT_OF, id=assignment_id)
    return None if hit is None else (hit, tx.need(StoredAssignment, assignment_id))


def locked(tx: Tx, assignment_id: str) -> tuple[HIT, StoredAssignment]:
    """Lock the HIT of an assignment that is known to exist, and return both."""
    return tx.only(_LOCKED_HIT_OF, id=assignment_id), tx.need(StoredAssignment, assignment_id)


def accept(tx: Tx, hit: HIT, worker_id: str) -> StoredAssignment | None:
    """Give a worker one of a HIT's assignments. Return None if it has none left or they have had one."""
    if not hit.is_open or hit.expires <= tx.now:
        return None
    terms = hit_types.load(tx, hit.type_id)
    deadline = tx.now + terms.duration
    assignment = tx.add_if_new(
        StoredAssignment(
            id=new_id(),  # never reused, so an id names one worker's work for good
            hit_id=hit.id,
            worker_id=worker_id,
            requester_id=hit.requester_id,
            type_id=terms.id,
            reward=terms.reward,
            accepted=tx.now,
            deadline=deadline,
            due=deadline,
        )
    )
    if assignment:
        _take_place(tx, hit, assignment)
    return assignment


def latest(tx: Tx, assignment: StoredAssignment) -> StoredAssignment:
    """Return the assignment that stands for this one: itself, unless the worker gave it up and took the HIT again."""
    if assignment.status not in GIVEN_UP:
        return assignment
    return tx.first(_NOT_GIVEN_UP, hit=assignment.hit_id, worker=assignment.worker_id) or assignment


def resume(tx: Tx, hit: HIT, assignment: StoredAssignment) -> tuple[HIT, StoredAssignment]:
    """Give an abandoned assignment a place again, on its own terms, so that late work can be submitted at once.

    The HIT must be open, and the assignment must be the worker's `latest`.
    """
    _take_place(tx, hit, assignment)
    with tx.editing(assignment) as resumed:
        resumed.status, resumed.due = "Accepted", assignment.deadline
    return locked(tx, assignment.id)


def _take_place(tx: Tx, hit: HIT, assignment: StoredAssignment) -> None:
    with hits.changing(tx, hit, assigned=assignment.reward) as changed:
        changed.available -= 1
        changed.pending += 1


def release(tx: Tx, hit: HIT, assignment: StoredAssignment, status: str) -> None:
    """Put unfinished work back in the pool, as Returned or Abandoned."""
    if assignment.status != "Accepted":
        return
    with tx.editing(assignment) as released:
        released.status, released.due = status, None
    try:
        _put_back(tx, hit, assignment, expires=hit.expires)
    except Refusal:  # the HIT has moved to a dearer type that the requester cannot afford
        _put_back(tx, hit, assignment, expires=tx.now)


def _put_back(tx: Tx, hit: HIT, assignment: StoredAssignment, *, expires: int) -> None:
    with hits.changing(tx, hit, assigned=-assignment.reward) as changed:
        changed.available += 1
        changed.pending -= 1
        changed.expires = expires


def in_hand(tx: Tx, worker_id: str) -> list[StoredAssignment]:
    """Return what a worker has accepted and not finished."""
    return tx.rows(_IN_HAND, worker=worker_id)


def release_all(tx: Tx, worker_id: str) -> None:
    for assignment in in_hand(tx, worker_id):
        release(tx, *locked(tx, assignment.id), "Returned")


def submit(tx: Tx, hit: HIT, assignment: StoredAssignment, answer: str) -> None:
    delay = hit_types.load(tx, assignment.type_id).approval_delay
    with tx.editing(assignment) as submitted:
        submitted.status, submitted.answer = "Submitted", answer
        submitted.submitted, submitted.due = tx.now, tx.now + delay
    ledger.promise(tx, assignment)
    with hits.changing(tx, hit) as changed:
        changed.pending -= 1
    if delay == 0:
        approve(tx, *locked(tx, assignment.id))


def approve(
    tx: Tx,
    hit: HIT,
    assignment: StoredAssignment,
    feedback: str | None = None,
    *,
    override: bool = False,
    at: int | None = None,
) -> None:
    """Pay for submitted work, or with `override` for rejected work."""
    overriding = override and assignment.status == "Rejected"
    if not overriding:
        _count_as_decided(tx, hit, assignment)
    elif tx.now > (assignment.submitted or 0) + OVERRIDE_SECONDS:
        raise Refusal("InvalidAssignmentState", "A rejection can be overridden for 30 days after submission only.")
    ledger.pay(tx, "reward", assignment, assignment.reward, from_hold=not overriding)
    with tx.editing(assignment) as approved:
        approved.status, approved.feedback = "Approved", feedback
        approved.approved, approved.rejected, approved.due = at or tx.now, None, None
    tx.execute(_ADD_TO_HISTORY, worker=assignment.worker_id, approvals=1, rejections=-1 if overriding else 0)


def reject(tx: Tx, hit: HIT, assignment: StoredAssignment, feedback: str | None) -> None:
    """Refuse to pay. The HIT does not get the assignment back."""
    _count_as_decided(tx, hit, assignment)
    ledger.hold(tx, assignment.requester_id, -assignment.reward)
    with tx.editing(assignment) as rejected:
        rejected.status, rejected.feedback = "Rejected", feedback
        rejected.rejected, rejected.due = tx.now, None
    tx.execute(_ADD_TO_HISTORY, worker=assignment.worker_id, approvals=0, rejections=1)


def _count_as_decided(tx: Tx, hit: HIT, assignment: StoredAssignment) -> None:
    if assignment.status != "Submitted":
        raise Refusal("InvalidAssignmentState", "This operation can be called with a status of: Submitted")
    tx.update(HIT, hit.id, completed=hit.completed + 1)
