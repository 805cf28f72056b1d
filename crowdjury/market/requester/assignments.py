"""Operations on submitted work and its pay."""

from crowdjury.market import assignments, hit_types, ledger
from crowdjury.market.assignments import DONE
from crowdjury.market.refusals import Invalid, Refusal, unsupported
from crowdjury.market.requester import limits
from crowdjury.market.requester.call import Call, Json, present
from crowdjury.market.requester.hits import need_state, own_hit, show_hit
from crowdjury.market.store import Row, Tx
from crowdjury.money import from_cents


def get_assignment(call: Call) -> Json:
    hit, assignment = _own(call, lock=False)
    return {"Assignment": _show(call.tx, assignment), "HIT": show_hit(call.tx, hit)}


def list_assignments_for_hit(call: Call) -> Json:
    return call.page(
        "Assignments",
        "SELECT * FROM market_assignment x WHERE hit_id = :hit AND status IN :statuses",
        lambda assignment: _show(call.tx, assignment),
        hit=own_hit(call).id,
        statuses=call.given.get("AssignmentStatuses") or list(DONE),
    )


def approve_assignment(call: Call) -> None:
    hit, assignment = _own(call)
    if override := call.given.get("OverrideRejection", False):
        need_state(hit)
    assignments.approve(call.tx, hit, assignment, call.given.get("RequesterFeedback"), override=override)


def reject_assignment(call: Call) -> None:
    if not call.given["RequesterFeedback"].strip():
        raise Invalid("RequesterFeedback must tell the worker why their work is rejected.")
    assignments.reject(call.tx, *_own(call), call.given["RequesterFeedback"])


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
    column, owner = ("hit_id", own_hit(call)) if "HITId" in call.given else ("id", _own(call, lock=False)[1])
    return call.page(
        "BonusPayments",
        "SELECT x.* FROM market_entry x JOIN market_assignment a ON a.id = x.assignment_id"
        f" WHERE a.{column} = :id AND x.kind = 'bonus'",
        lambda bonus: {
            "WorkerId": bonus.worker_id,
            "BonusAmount": from_cents(bonus.cents),
            "AssignmentId": bonus.assignment_id,
            "Reason": bonus.note,
            "GrantTime": bonus.created,
        },
        id=owner.id,
    )


def get_account_balance(call: Call) -> Json:
    account = call.tx.one("SELECT available, held FROM market_requester WHERE id = :id", id=call.requester_id)
    return {"AvailableBalance": from_cents(account.available), "OnHoldBalance": from_cents(account.held)}


def get_file_upload_url(call: Call) -> None:
    raise unsupported("Uploading files", "Collect them on your own server, with an ExternalQuestion.")


def _own(call: Call, *, lock: bool = True) -> tuple[Row, Row]:
    """Return the named assignment after its HIT. For the requester, it exists only once it is submitted."""
    assignment_id = call.given["AssignmentId"]
    hit, assignment = assignments.find(call.tx, assignment_id, lock=lock)
    if hit is None or hit.requester_id != call.requester_id or assignment.status not in DONE:
        raise Refusal("AssignmentDoesNotExist", f"Assignment {assignment_id} does not exist.")
    return hit, assignment


def _show(tx: Tx, assignment: Row) -> Json:
    return present(
        AssignmentId=assignment.id,
        WorkerId=assignment.worker_id,
        HITId=assignment.hit_id,
        AssignmentStatus=assignment.status,
        AutoApprovalTime=assignment.submitted + hit_types.load(tx, assignment.type_id).approval_delay,
        AcceptTime=assignment.accepted,
        SubmitTime=assignment.submitted,
        ApprovalTime=assignment.approved,
        RejectionTime=assignment.rejected,
        Deadline=assignment.deadline,
        Answer=assignment.answer,
        RequesterFeedback=assignment.feedback,
    )
