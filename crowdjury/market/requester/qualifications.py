"""Operations on qualification types, requests for them, and the qualifications that workers hold."""

from typing import Any

from crowdjury.market import people, qualifications, tables
from crowdjury.market.questions import answer_key, documents, form
from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.market.requester.call import Call, Json, present
from crowdjury.market.requirements import SYSTEM_TYPES
from crowdjury.market.store import Row, new_id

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
    "SELECT x.*, t.name FROM market_qualification_request x JOIN market_qualification_type t ON t.id = x.type_id"
    " WHERE t.requester_id = :requester AND x.status = 'Pending'"
)
_SEARCHED = "lower(name || ' ' || description || ' ' || COALESCE(keywords, ''))"


def own_type(call: Call, type_id: str | None = None) -> Row:
    """Return one of the caller's qualification types: by default, the one that the call names."""
    type_id = type_id or call.given.get("QualificationTypeId")
    sql = "SELECT * FROM market_qualification_type WHERE id = :id AND requester_id = :requester AND NOT deleted"
    kind = call.tx.one(sql, id=type_id, requester=call.requester_id)
    if type_id in SYSTEM_TYPES:
        raise Refusal("NotAuthorized", f"QualificationType {type_id} is the market's own. It can only be required.")
    if kind is None:
        raise Refusal("QualificationTypeDoesNotExist", f"QualificationType {type_id} does not exist.")
    return kind


def create_qualification_type(call: Call) -> Json:
    identity = {"id": new_id(), "requester_id": call.requester_id, "created": call.tx.now}
    kind = call.tx.insert(tables.QualificationType, **identity, **_read(call.given))
    if kind is None:
        raise Refusal(
            "QualificationTypeAlreadyExists",
            "You have already created a QualificationType with this name. "
            "A QualificationType's name must be unique among all of the QualificationTypes created by the same user.",
        )
    return {"QualificationType": _show_type(_checked(kind))}


def update_qualification_type(call: Call) -> Json:
    if changes := _read(call.given):
        call.tx.update(tables.QualificationType, own_type(call).id, **changes)
    return {"QualificationType": _show_type(_checked(own_type(call)))}


def get_qualification_type(call: Call) -> Json:
    type_id = call.given["QualificationTypeId"]
    if name := SYSTEM_TYPES.get(type_id):
        shown = {"Name": name, "Description": name, "QualificationTypeStatus": "Active", "IsRequestable": False}
        return {"QualificationType": {"QualificationTypeId": type_id, **shown}}
    return {"QualificationType": _show_type(own_type(call))}


def list_qualification_types(call: Call) -> Json:
    """Only the caller's types are ever listed, and workers can ask for any of them."""
    position = "strpos" if call.tx.market.dialect == "postgresql" else "instr"
    sql = "SELECT * FROM market_qualification_type x WHERE requester_id = :requester AND NOT deleted"
    sql += f" AND {position}({_SEARCHED}, lower(:query)) > 0"
    return call.page("QualificationTypes", sql, _show_type, query=call.given.get("Query", ""))


def delete_qualification_type(call: Call) -> None:
    """Qualifications that workers hold stay, as open HITs may need them."""
    type_id = own_type(call).id
    for sql in (
        "UPDATE market_qualification_type SET deleted = TRUE WHERE id = :id",
        "UPDATE market_qualification_request SET status = 'Rejected' WHERE type_id = :id AND status = 'Pending'",
        "UPDATE market_hit_type SET deleted = TRUE"
        " WHERE id IN (SELECT type_id FROM market_requirement WHERE qualification_type_id = :id)",
    ):
        call.tx.run(sql, id=type_id)


def list_qualification_requests(call: Call) -> Json:
    type_id = own_type(call).id if "QualificationTypeId" in call.given else None
    sql = _PENDING + " AND x.type_id = :type" * bool(type_id)
    return call.page("QualificationRequests", sql, _show_request, type=type_id)


def accept_qualification_request(call: Call) -> None:
    request = _decide(call, "Granted")
    qualifications.grant(call.tx, request.type_id, request.worker_id, call.given.get("IntegerValue", 1))
    people.tell(call.tx, request.worker_id, f"Qualification granted: {request.name}", "")


def reject_qualification_request(call: Call) -> None:
    request = _decide(call, "Rejected")
    people.tell(call.tx, request.worker_id, f"Qualification refused: {request.name}", call.given.get("Reason", ""))


def associate_qualification_with_worker(call: Call) -> None:
    kind, worker = own_type(call), people.find(call.tx, call.given["WorkerId"])
    qualifications.grant(call.tx, kind.id, worker.id, call.given.get("IntegerValue", 1))
    if call.given.get("SendNotification", True):
        people.tell(call.tx, worker.id, f"Qualification granted: {kind.name}", kind.description)


def disassociate_qualification_from_worker(call: Call) -> None:
    held = _held(call)
    call.tx.run("UPDATE market_qualification SET status = 'Revoked' WHERE seq = :seq", seq=held.seq)
    if reason := call.given.get("Reason"):
        people.tell(call.tx, held.worker_id, f"Qualification revoked: {own_type(call).name}", reason)


def get_qualification_score(call: Call) -> Json:
    return {"Qualification": _show_qualification(_held(call))}


def list_workers_with_qualification_type(call: Call) -> Json:
    sql = "SELECT * FROM market_qualification x WHERE type_id = :type AND status = :status"
    status = call.given.get("Status", "Granted")
    return call.page("Qualifications", sql, _show_qualification, type=own_type(call).id, status=status)


def _read(given: Json) -> dict[str, Any]:
    """Return the columns that a call sets. A test, its duration and its key are replaced together."""
    values = {column: given[name] for name, column in _COLUMNS.items() if name in given}
    if "Test" in given:
        if "TestDurationInSeconds" not in given:
            raise Invalid("A Test needs TestDurationInSeconds.")
        documents.check_size(given["Test"], "Test")
        test = form.read(given["Test"])
        if (key := values.setdefault("answer_key", None)) is not None:
            documents.check_size(key, "AnswerKey")
            answer_key.read(key).check_against(test)
    elif "AnswerKey" in given:
        raise Invalid("An AnswerKey must be sent with its Test.")
    return values


def _checked(kind: Row) -> Row:
    if kind.test and kind.auto_granted:
        raise Invalid("A qualification type with a Test cannot be AutoGranted.")
    return kind


def _decide(call: Call, status: str) -> Row:
    request_id = call.given["QualificationRequestId"]
    request = call.tx.one(f"{_PENDING} AND x.id = :id FOR UPDATE", id=request_id, requester=call.requester_id)
    if request is None:
        message = f"QualificationRequest {request_id[:64]} does not exist, or has been decided."
        raise Refusal("QualificationRequestDoesNotExist", message)
    call.tx.update(tables.QualificationRequest, request.id, status=status)
    return request


def _held(call: Call) -> Row:
    sql = "SELECT * FROM market_qualification WHERE type_id = :type AND worker_id = :worker"
    held = call.tx.one(sql, type=own_type(call).id, worker=call.given["WorkerId"])
    if held is None:
        raise Refusal("QualificationDoesNotExist", "You requested a Qualification that does not exist.")
    if held.status != "Granted":
        raise Refusal("InvalidQualificationState", "This operation can be called with a status of: Granted")
    return held


def _show_type(kind: Row) -> Json:
    shown = present(**{name: getattr(kind, column) for name, column in _COLUMNS.items()})
    identity = {"QualificationTypeId": kind.id, "CreationTime": kind.created}
    return identity | shown | {"IsRequestable": True, "AutoGranted": bool(kind.auto_granted)}


def _show_request(request: Row) -> Json:
    return present(
        QualificationRequestId=request.id,
        QualificationTypeId=request.type_id,
        WorkerId=request.worker_id,
        Test=request.test,
        Answer=request.answer,
        SubmitTime=request.submitted,
    )


def _show_qualification(held: Row) -> Json:
    return {
        "QualificationTypeId": held.type_id,
        "WorkerId": held.worker_id,
        "GrantTime": held.granted,
        "IntegerValue": held.value,
        "Status": held.status,
    }
