"""An assignment's life cycle. Each step takes the HIT, locked, and the assignment as read after that."""

from crowdjury.market import hit_types, hits, ledger, tables
from crowdjury.market.refusals import Refusal
from crowdjury.market.store import Row, Tx, new_id

DONE = ("Submitted", "Approved", "Rejected")
OVERRIDE_SECONDS = 30 * 86_400


def find(tx: Tx, assignment_id: str, *, lock: bool = True) -> tuple[Row, Row]:
    """Return an assignment's HIT and the assignment, or two Nones."""
    sql = "SELECT * FROM market_hit WHERE id = (SELECT hit_id FROM market_assignment WHERE id = :id)"
    hit = tx.one(sql + " FOR UPDATE" * lock, id=assignment_id)
    return hit, tx.one("SELECT * FROM market_assignment WHERE id = :id", id=assignment_id)


def accept(tx: Tx, hit: Row, worker_id: str) -> Row:
    """Give a worker one of a HIT's assignments. Return None if it has none left or they have had one."""
    if not hit.is_open or hit.expires <= tx.now:
        return None
    terms = hit_types.load(tx, hit.type_id)
    deadline = tx.now + terms.duration
    assignment = tx.insert(
        tables.Assignment,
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
    if assignment:
        hits.change(tx, hit, available=hit.available - 1, pending=hit.pending + 1, assigned=terms.reward)
    return assignment


def release(tx: Tx, hit: Row, assignment: Row, status: str) -> None:
    """Put unfinished work back in the pool, as Returned or Abandoned."""
    if assignment.status == "Accepted":
        tx.update(tables.Assignment, assignment.id, status=status, due=None)
        counts = {"available": hit.available + 1, "pending": hit.pending - 1}
        try:
            hits.change(tx, hit, assigned=-assignment.reward, **counts)
        except Refusal:  # the HIT has moved to a dearer type that the requester cannot afford
            hits.change(tx, hit, assigned=-assignment.reward, expires=tx.now, **counts)


def in_hand(tx: Tx, worker_id: str) -> list[Row]:
    """Return what a worker has accepted and not finished."""
    sql = "SELECT * FROM market_assignment WHERE worker_id = :worker AND status = 'Accepted' ORDER BY seq"
    return tx.all(sql, worker=worker_id)


def release_all(tx: Tx, worker_id: str) -> None:
    for assignment in in_hand(tx, worker_id):
        release(tx, *find(tx, assignment.id), "Returned")


def submit(tx: Tx, hit: Row, assignment: Row, answer: str) -> None:
    delay = hit_types.load(tx, assignment.type_id).approval_delay
    tx.update(tables.Assignment, assignment.id, status="Submitted", answer=answer, submitted=tx.now, due=tx.now + delay)
    hits.change(tx, hit, pending=hit.pending - 1)
    if delay == 0:
        approve(tx, *find(tx, assignment.id))


def approve(
    tx: Tx, hit: Row, assignment: Row, feedback: str | None = None, *, override: bool = False, at: int | None = None
) -> None:
    """Pay for submitted work, or with `override` for rejected work."""
    overriding = override and assignment.status == "Rejected"
    if not overriding:
        _count_as_decided(tx, hit, assignment)
    elif tx.now > assignment.submitted + OVERRIDE_SECONDS:
        raise Refusal("InvalidAssignmentState", "A rejection can be overridden for 30 days after submission only.")
    ledger.pay(tx, "reward", assignment, assignment.reward, from_hold=not overriding)
    decision = {"status": "Approved", "approved": at or tx.now, "rejected": None, "feedback": feedback}
    tx.update(tables.Assignment, assignment.id, due=None, **decision)
    _add_to_history(tx, assignment, approved=1, rejected=-overriding)


def reject(tx: Tx, hit: Row, assignment: Row, feedback: str) -> None:
    """Refuse to pay. The HIT does not get the assignment back."""
    _count_as_decided(tx, hit, assignment)
    ledger.hold(tx, assignment.requester_id, -assignment.reward)
    tx.update(tables.Assignment, assignment.id, status="Rejected", rejected=tx.now, feedback=feedback, due=None)
    _add_to_history(tx, assignment, approved=0, rejected=1)


def _count_as_decided(tx: Tx, hit: Row, assignment: Row) -> None:
    if assignment.status != "Submitted":
        raise Refusal("InvalidAssignmentState", "This operation can be called with a status of: Submitted")
    tx.update(tables.HIT, hit.id, completed=hit.completed + 1)


def _add_to_history(tx: Tx, assignment: Row, **counts: int) -> None:
    sql = "UPDATE market_worker SET approved = approved + :approved, rejected = rejected + :rejected WHERE id = :id"
    tx.run(sql, id=assignment.worker_id, **counts)
