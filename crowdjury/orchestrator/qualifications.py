"""Making the market enforce who may take a HIT."""

import time
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import ServiceError
from crowdjury.hits.qualification import filters, qualification_test
from crowdjury.orchestrator.client import RefusedError, Requester
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Qualification, Worker

TEST, BARRED = "test", "barred"
_TEST_SECONDS = 3600
_LIST_LAG_SECONDS = 120


def type_ids(store: Store) -> dict[str, str]:
    return {row.key: row.type_id for row in store.rows(Qualification, only="key type_id")}


def requirements(store: Store, types: dict[str, str], *keep_off: str | None) -> list[dict[str, Any]]:
    """The study's filters, and one requirement for each of the named sets of people to keep off."""
    absent = {"Comparator": "DoesNotExist", "ActionsGuarded": "DiscoverPreviewAndAccept"}
    sets = [{"QualificationTypeId": types[key], **absent} for key in keep_off if key]
    return filters(store.design.settings.workers, types.get(TEST)) + sets


def check_account(store: Store, requester: Requester) -> None:
    """Refuse another requester's key. To it the run's HITs would look deleted, and be bought again."""
    if type_id := next((row.type_id for row in store.rows(Qualification, Qualification.key == BARRED)), None):
        try:
            requester.call("list_hits_for_qualification_type", QualificationTypeId=type_id, MaxResults=1)
        except RefusedError as error:
            raise ServiceError(
                f"This key does not reach the account that the {store.run.target} run was published from, so nothing "
                f"was done. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to a key of that requester. {error}"
            ) from error


def create_qualifications(store: Store, requester: Requester) -> None:
    """Create every qualification that is still only an intent, and grant it to its members."""
    if not store.total(Qualification, 1, Qualification.key == BARRED):
        keys = (BARRED, TEST) if store.design.test else (BARRED,)
        store.add(Qualification, ({"key": key, "members": []} for key in keys))
    if not (missing := store.rows(Qualification, col(Qualification.type_id).is_(None))):
        return
    worker_ids = dict(map(tuple, store.rows(Worker, only="id worker_id")))

    def create(row: Any) -> str:
        type_id = _create_type(requester, _definition(store, row.key))
        for member in filter(None, map(worker_ids.get, row.members)):  # an erased worker is barred from everything
            _grant(requester, type_id, member)
        return type_id

    for done in requester.each("Setting up qualifications", missing, create):
        store.change(Qualification, {row.id: {"type_id": type_id} for row, type_id in done})


def enforce_bars(store: Store, requester: Requester) -> None:
    """Keep excluded and benched workers off every HIT of the run, and let back those who no longer are."""
    unwanted = sa.or_(col(Worker.excluded), col(Worker.benched))
    workers = store.rows(Worker, col(Worker.worker_id).is_not(None), unwanted != col(Worker.barred))
    type_id = type_ids(store)[BARRED] if workers else ""

    def enforce(worker: Any) -> None:
        if not worker.barred:
            return _grant(requester, type_id, worker.worker_id)
        try:
            requester.call(
                "disassociate_qualification_from_worker", QualificationTypeId=type_id, WorkerId=worker.worker_id
            )
        except RefusedError as error:
            if not error.says("InvalidQualificationState", "status of: Granted"):  # an earlier try revoked it
                raise
        return None

    for done in requester.each("Barring workers", workers, enforce):
        store.change(Worker, {worker.id: {"barred": not worker.barred} for worker, _ in done})


def count_tests(store: Store, requester: Requester) -> None:
    """Record how many people passed and failed the test, by their latest score."""
    if type_id := type_ids(store).get(TEST):
        holders = requester.listing(
            "list_workers_with_qualification_type", "Qualifications", QualificationTypeId=type_id
        )
        passed = [h.get("IntegerValue", 0) >= store.design.settings.workers.pass_percent for h in holders]
        store.change_run(tests_passed=passed.count(True), tests_failed=passed.count(False))


def _definition(store: Store, key: str) -> dict[str, Any]:
    if key != TEST:
        return {"Name": f"Rotation {store.run.uid} {key}", "Description": "Shares a study's work out among people."}
    settings = store.design.settings
    test, answer_key = qualification_test(settings, store.design.test)
    return {
        "Name": f"{settings.page.title}: test {store.run.uid[:8]}",
        "Description": f"{len(store.design.test)} questions like those in the HITs. "
        f"Get {settings.workers.pass_percent}% right to take part.",
        "Test": test,
        "AnswerKey": answer_key,
        "TestDurationInSeconds": _TEST_SECONDS,
        # Our market limits the tries itself. Amazon's would allow any number, so there one has to do.
        **({} if store.run.amazon else {"RetryDelayInSeconds": 0}),
    }


def _create_type(requester: Requester, definition: dict[str, Any]) -> str:
    """This call has no request token, but a requester's names are unique, so a repeat is found by name."""
    try:
        reply = requester.call("create_qualification_type", QualificationTypeStatus="Active", **definition)
        return reply["QualificationType"]["QualificationTypeId"]
    except RefusedError as error:
        if not error.says("QualificationTypeAlreadyExists", "already created a QualificationType"):
            raise
    search = {"Query": definition["Name"], "MustBeRequestable": False, "MustBeOwnedByCaller": True}
    started = time.monotonic()
    while (waited := time.monotonic() - started) < _LIST_LAG_SECONDS:
        for found in requester.listing("list_qualification_types", "QualificationTypes", **search):
            if found["Name"] == definition["Name"]:
                return found["QualificationTypeId"]
        time.sleep(min(0.1 + waited, 5))
    raise ServiceError(f"The market has the qualification {definition['Name']!r} but does not list it yet. Try again.")


def _grant(requester: Requester, type_id: str, worker_id: str) -> None:
    grant = {"QualificationTypeId": type_id, "WorkerId": worker_id, "IntegerValue": 1, "SendNotification": False}
    requester.call("associate_qualification_with_worker", **grant)
