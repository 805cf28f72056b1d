"""Operations on submitted work and its pay."""

from functools import cache

from sqlalchemy import bindparam
from sqlmodel import col, select
from sqlmodel.sql.expression import Select

from crowdjury.market.pay import ledger
from crowdjury.market.refusals import Invalid, Refusal, unsupported
from crowdjury.market.requester import limits
from crowdjury.market.requester.call import Call, present
from crowdjury.market.requester.hits import need_state, own_hit, show_hit
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT, Entry, StoredAssignment
from crowdjury.market.work import assignments, hit_types, hits
from crowdjury.market.work.assignments import DONE
from crowdjury.money import from_cents
from crowdjury.protocol import Json


def get_assignment(call: Call) -> Json:
    hit, assignment = _own(call, lock=False)
    return {"Assignment": _show(call.tx, assignment), "HIT": show_hit(call, hit)}


def list_assignments_for_hit(call: Call) -> Json:
    query = _of_hit(frozenset(call.given.get("AssignmentStatuses") or DONE))
    return call.page(
        "Assignments", query, lambda id: _show(call.tx, call.tx.need(StoredAssignment, id)), hit=own_hit(call).id
    )


@cache
def _of_hit(statuses: frozenset[str]) -> Select[int, str]:
    in_state = col(StoredAssignment.status).in_(statuses)
    return select(StoredAssignment.seq, StoredAssignment.id).where(
        StoredAssignment.hit_id == bindparam("hit"), in_state
    )


def list_assignments_for_hits(call: Call) -> Json:
    hit_ids = [own_hit(call, hit_id).id for hit_id in call.given["HITIds"]]
    submitted = (col(StoredAssignment.hit_id).in_(hit_ids), col(StoredAssignment.status).in_(DONE))
    query = select(StoredAssignment.seq, StoredAssignment.id).where(*submitted)
    return call.page("Assignments", query, lambda id: _show(call.tx, call.tx.need(StoredAssignment, id)))


def approve_assignments(call: Call) -> None:
    named = [_own(call, assignment_id, lock=False)[1] for assignment_id in call.given["AssignmentIds"]]
    hits.lock_all(call.tx, [work.hit_id for work in named])
    for work in sorted(named, key=lambda work: work.worker_id):  # so that two requesters lock workers in one order
        assignments.approve(call.tx, *assignments.locked(call.tx, work.id))


def approve_assignment(call: Call) -> None:
    hit, assignment = _own(call)
    if override := call.given.get("OverrideRejection", False):
        need_state(hit)
    assignments.approve(call.tx, hit, assignment, _feedback(call), override=override)


def reject_assignment(call: Call) -> None:
    assignments.reject(call.tx, *_own(call), _feedback(call))


def send_bonus(call: Call) -> None:
    given = call.given
    cents = limits.cents(given, "BonusAmount", least=1)
    call.once("bonus")
    _, assignment = _own(call, lock=False)
    if assignment.worker_id != given["WorkerId"]:
        raise Refusal("InvalidParameterValue", f"Assignment {assignment.id} is not the work of {given['WorkerId']}.")
    ledger.pay(call.tx, "bonus", assignment, cents, note=given["Reason"])


def list_bonus_payments(call: Call) -> Json:
    if ("HITId" in call.given) == ("AssignmentId" in call.given):
        raise Invalid("Give either HITId or AssignmentId.")
    if "HITId" in call.given:
        whose = StoredAssignment.hit_id == own_hit(call).id
    else:
        whose = StoredAssignment.id == _own(call, lock=False)[1].id
    return call.page(
        "BonusPayments",
        select(Entry.seq, Entry).where(
            col(Entry.assignment_id).in_(select(StoredAssignment.id).where(whose)), Entry.kind == "bonus"
        ),
        lambda bonus: {
            "WorkerId": bonus.worker_id,
            "BonusAmount": from_cents(bonus.cents),
            "AssignmentId": bonus.assignment_id,
            "Reason": bonus.note,
            "GrantTime": bonus.created,
        },
    )


def get_file_upload_url(call: Call) -> None:
    raise unsupported("Uploading files", "Collect them on your own server, with an ExternalQuestion.")


def _feedback(call: Call) -> str | None:
    feedback: str = call.given.get("RequesterFeedback", "")
    return feedback if feedback.strip() else None


def _own(call: Call, assignment_id: str | None = None, *, lock: bool = True) -> tuple[HIT, StoredAssignment]:
    """Return an assignment, by default the call's, after its HIT. For the requester, it exists once it is submitted."""
    assignment_id = assignment_id or call.given["AssignmentId"]
    if found := assignments.lookup(call.tx, assignment_id, lock=lock):
        hit, assignment = found
        if hit.requester_id == call.requester_id and assignment.status in DONE:
            return found
    raise Refusal("AssignmentDoesNotExist", f"Assignment {assignment_id} does not exist.")


def _show(tx: Tx, assignment: StoredAssignment) -> Json:
    return present(
        AssignmentId=assignment.id,
        WorkerId=assignment.worker_id,
        HITId=assignment.hit_id,
        AssignmentStatus=assignment.status,
        AutoApprovalTime=(assignment.submitted or 0) + hit_types.load(tx, assignment.type_id).approval_delay,
        AcceptTime=assignment.accepted,
        SubmitTime=assignment.submitted,
        ApprovalTime=assignment.approved,
        RejectionTime=assignment.rejected,
        Deadline=assignment.deadline,
        Answer=assignment.answer,
        RequesterFeedback=assignment.feedback,
    )
