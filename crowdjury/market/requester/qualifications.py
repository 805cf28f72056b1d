"""Operations on qualification types, requests for them, and the qualifications that workers hold."""

from sqlalchemy import func, update
from sqlmodel import col, select

from crowdjury.market import people
from crowdjury.market.questions import answer_key
from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.market.requester.call import Call, present
from crowdjury.market.screening import qualifications
from crowdjury.market.screening.requirements import SYSTEM_TYPES
from crowdjury.market.statements import locking
from crowdjury.market.store import new_id
from crowdjury.market.tables import (
    HeldQualification,
    QualificationRequest,
    QualificationType,
    StoredHITType,
    TypeRequirement,
)
from crowdjury.protocol import Json

_COLUMNS = {
    "Name": "name",
    "Description": "description",
    "Keywords": "keywords",
    "QualificationTypeStatus": "status",
    "Test": "test",
    "AnswerKey": "answer_key",
    "TestDurationInSeconds": "test_duration",
    "RetryDelayInSeconds": "retry_delay",
    "AutoGranted": "auto_granted",
    "AutoGrantedValue": "auto_granted_value",
}
_PENDING = (
    select(QualificationRequest.seq, QualificationRequest.id)
    .join(QualificationType)
    .where(QualificationRequest.status == "Pending")
)
_SEARCHED = (
    col(QualificationType.name)
    + " "
    + QualificationType.description
    + " "
    + func.coalesce(QualificationType.keywords, "")
)


def own_type(call: Call, type_id: str | None = None) -> QualificationType:
    """Return one of the caller's qualification types: by default, the one that the call names."""
    type_id = type_id or call.given.get("QualificationTypeId", "")
    if type_id in SYSTEM_TYPES:
        raise Refusal("NotAuthorized", f"QualificationType {type_id} is the market's own. It can only be required.")
    kind = call.tx.get(QualificationType, type_id)
    if kind is None or kind.requester_id != call.requester_id or kind.deleted:
        raise Refusal("QualificationTypeDoesNotExist", f"QualificationType {type_id} does not exist.")
    return kind


def create_qualification_type(call: Call) -> Json:
    new = QualificationType(id=new_id(), requester_id=call.requester_id, created=call.tx.now, **_read(call))
    kind = call.tx.add_if_new(new)
    if kind is None:
        raise Refusal(
            "QualificationTypeAlreadyExists",
            "You have already created a QualificationType with this name. "
            "A QualificationType's name must be unique among all of the QualificationTypes created by the same user.",
        )
    return {"QualificationType": _show_type(call, _checked(kind))}


def update_qualification_type(call: Call) -> Json:
    """Only the columns that the call names are written, and a test is checked only when it is sent."""
    changes = _read(call)
    with call.tx.editing(own_type(call)) as kind:
        kind.sqlmodel_update(changes)
    return {"QualificationType": _show_type(call, _checked(kind))}


def get_qualification_type(call: Call) -> Json:
    type_id = call.given["QualificationTypeId"]
    if name := SYSTEM_TYPES.get(type_id):
        shown = {"Name": name, "Description": name, "QualificationTypeStatus": "Active", "IsRequestable": False}
        return {"QualificationType": {"QualificationTypeId": type_id, **shown}}
    return {"QualificationType": _show_type(call, own_type(call))}


def list_qualification_types(call: Call) -> Json:
    """Only the caller's types are ever listed, and workers can ask for any of them."""
    query = select(QualificationType.seq, QualificationType.id).where(
        QualificationType.requester_id == call.requester_id,
        ~col(QualificationType.deleted),
        _SEARCHED.icontains(call.given.get("Query", ""), autoescape=True),
    )
    return call.page("QualificationTypes", query, lambda id: _show_type(call, call.tx.need(QualificationType, id)))


def delete_qualification_type(call: Call) -> None:
    """Qualifications that workers hold stay, as open HITs may need them."""
    type_id = own_type(call).id
    requiring = select(TypeRequirement.type_id).filter_by(qualification_type_id=type_id)
    call.tx.update(QualificationType, type_id, deleted=True)
    call.tx.execute(update(QualificationRequest).filter_by(type_id=type_id, status="Pending").values(status="Rejected"))
    call.tx.execute(update(StoredHITType).where(col(StoredHITType.id).in_(requiring)).values(deleted=True))


def list_qualification_requests(call: Call) -> Json:
    query = _PENDING.where(QualificationType.requester_id == call.requester_id)
    if "QualificationTypeId" in call.given:
        query = query.where(QualificationType.id == own_type(call).id)
    return call.page(
        "QualificationRequests", query, lambda id: _show_request(call, call.tx.need(QualificationRequest, id))
    )


def accept_qualification_request(call: Call) -> None:
    request, name = _decide(call, "Granted")
    qualifications.grant(call.tx, request.type_id, request.worker_id, call.given.get("IntegerValue", 1))
    people.tell(call.tx, request.worker_id, f"Qualification granted: {name}", "")


def reject_qualification_request(call: Call) -> None:
    request, name = _decide(call, "Rejected")
    people.tell(call.tx, request.worker_id, f"Qualification refused: {name}", call.given.get("Reason", ""))


def associate_qualification_with_worker(call: Call) -> None:
    kind, worker = own_type(call), people.find(call.tx, call.given["WorkerId"])
    qualifications.grant(call.tx, kind.id, worker.id, call.given.get("IntegerValue", 1))
    if call.given.get("SendNotification", True):
        people.tell(call.tx, worker.id, f"Qualification granted: {kind.name}", kind.description)


def disassociate_qualification_from_worker(call: Call) -> None:
    held = _held(call)
    call.tx.execute(update(HeldQualification).filter_by(seq=held.seq).values(status="Revoked"))
    if reason := call.given.get("Reason"):
        people.tell(call.tx, held.worker_id, f"Qualification revoked: {own_type(call).name}", reason)


def get_qualification_score(call: Call) -> Json:
    return {"Qualification": _show_qualification(_held(call))}


def list_workers_with_qualification_type(call: Call) -> Json:
    status = call.given.get("Status", "Granted")
    query = select(HeldQualification.seq, HeldQualification).filter_by(type_id=own_type(call).id, status=status)
    if call.given.get("IncludeTries"):
        return call.page("Qualifications", query, lambda held: _show_qualification(held) | _show_tries(call, held))
    return call.page("Qualifications", query, _show_qualification)


def _read(call: Call) -> Json:
    """Return the columns that a call sets. A test, its duration and its key are replaced together."""
    # An empty Test or AnswerKey is none.
    given = {name: value for name, value in call.given.items() if value or name not in ("Test", "AnswerKey")}
    values = {column: given[name] for name, column in _COLUMNS.items() if name in given}
    if "Test" in given:
        if "TestDurationInSeconds" not in given:
            raise Invalid("A Test needs TestDurationInSeconds.")
        test = call.checked_page("Test")
        if test.url:
            raise Invalid("A Test must be a QuestionForm or an HTMLQuestion.")
        if (xml := values.setdefault("answer_key", None)) is not None:
            key = answer_key.read(xml)
            if test.parts is not None:  # a page's scripts can add fields, so its markup does not say which it posts
                key.check_against(test.parts)
    elif "AnswerKey" in given:
        raise Invalid("An AnswerKey must be sent with its Test.")
    return values


def _checked(kind: QualificationType) -> QualificationType:
    if kind.test and kind.auto_granted:
        raise Invalid("A qualification type with a Test cannot be AutoGranted.")
    return kind


def _decide(call: Call, status: str) -> tuple[QualificationRequest, str]:
    """Close a pending request, and return it with its type's name."""
    request_id = call.given["QualificationRequestId"]
    theirs = _PENDING.where(QualificationType.requester_id == call.requester_id, QualificationRequest.id == request_id)
    if call.tx.first(locking(theirs)) is None:
        message = f"QualificationRequest {request_id[:64]} does not exist, or has been decided."
        raise Refusal("QualificationRequestDoesNotExist", message)
    with call.tx.editing(call.tx.need(QualificationRequest, request_id)) as request:
        request.status = status
    return request, call.tx.only(select(QualificationType.name).filter_by(id=request.type_id))


def _held(call: Call) -> HeldQualification:
    held = call.tx.first(
        select(HeldQualification).filter_by(type_id=own_type(call).id, worker_id=call.given["WorkerId"])
    )
    if held is None:
        raise Refusal("QualificationDoesNotExist", "You requested a Qualification that does not exist.")
    if held.status != "Granted":
        raise Refusal("InvalidQualificationState", "This operation can be called with a status of: Granted")
    return held


def _show_type(call: Call, kind: QualificationType) -> Json:
    omitted = ("Test", "AnswerKey") if call.given.get("OmitTest") else ()
    shown = present(**{name: getattr(kind, column) for name, column in _COLUMNS.items() if name not in omitted})
    identity = {"QualificationTypeId": kind.id, "CreationTime": kind.created}
    return identity | shown | {"IsRequestable": True}


def _show_request(call: Call, request: QualificationRequest) -> Json:
    return present(
        QualificationRequestId=request.id,
        QualificationTypeId=request.type_id,
        WorkerId=request.worker_id,
        Test=None if call.given.get("OmitTest") else request.test,
        Answer=request.answer,
        SubmitTime=request.submitted,
    )


def _show_qualification(held: HeldQualification) -> Json:
    return {
        "QualificationTypeId": held.type_id,
        "WorkerId": held.worker_id,
        "GrantTime": held.granted,
        "IntegerValue": held.value,
        "Status": held.status,
    }


def _show_tries(call: Call, held: HeldQualification) -> Json:
    tries = select(QualificationRequest.attempt, QualificationRequest.score).order_by(col(QualificationRequest.attempt))
    scores = call.tx.rows(tries.filter_by(worker_id=held.worker_id, type_id=held.type_id))
    return {"Tries": [present(IntegerValue=score) for _, score in scores]}
