"""The run's qualifications: its test, and the sets of workers who are kept off some or all of its HITs."""

import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import ServiceError
from crowdjury.hits.pages.pay import minutes_allowed, page_seconds
from crowdjury.hits.pages.qualification import filters
from crowdjury.orchestrator.gold_pages import test_documents
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.mturk.uploading import upload_files
from crowdjury.orchestrator.store.qualification_keys import BARRED, ROTATION, TEST, type_ids
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import PUBLISHED, Assignment, Hit, Qualification, Worker
from crowdjury.protocol import HTML_TESTS, TEST_TRIES, Json

_LEAST_TEST_MINUTES = 60
_LIST_LAG_SECONDS = 120


def requirements(store: Store, types: dict[str, str], keep_off: Sequence[str]) -> list[Json]:
    """Return the study's filters, and one requirement for each of the named sets of people to keep off."""
    absent = {"Comparator": "DoesNotExist", "ActionsGuarded": "DiscoverPreviewAndAccept"}
    sets = [{"QualificationTypeId": types[key], **absent} for key in keep_off]
    return filters(store.design.settings.workers, types.get(TEST)) + sets


def create_qualifications(store: Store, requester: Requester) -> bool:
    """Create every qualification that is still only an intent, and grant it to its members. Say if there were any."""
    if not store.count(Qualification, Qualification.key == BARRED):
        keys = (BARRED, TEST) if store.design.test else (BARRED,)
        store.save(Qualification(run_id=store.run.id, key=key, members=[]) for key in keys)
    if not (missing := store.rows(Qualification, col(Qualification.type_id).is_(None))):
        return False
    worker_ids = {worker.id: worker.worker_id for worker in store.rows(Worker)}

    def create(row: Qualification) -> str:
        type_id = _create_type(requester, _definition(store, requester, row.key))
        for member in filter(None, map(worker_ids.get, row.members)):  # an erased worker is barred from everything
            _grant(requester, type_id, member)
        return type_id

    for done in requester.each("Setting up qualifications", missing, create):
        for row, type_id in done:
            row.type_id = type_id
        store.save(row for row, _ in done)
    return True


def update_test(store: Store, requester: Requester) -> None:
    """Give the test the corrected wording. Those who have passed it keep their score."""
    for row in store.rows(Qualification, col(Qualification.outdated), col(Qualification.type_id).is_not(None)):
        definition = _definition(store, requester, row.key)
        test = {name: definition[name] for name in ("Test", "AnswerKey", "TestDurationInSeconds")}
        requester.call("update_qualification_type", QualificationTypeId=row.type_id, **test)
        row.outdated = False
        store.save([row])


def enforce_bars(store: Store, requester: Requester) -> None:
    """Keep excluded and benched workers off every HIT of the run, and let back those who no longer are."""
    unwanted = col(Worker.excluded) | col(Worker.benched)
    workers = store.rows(Worker, col(Worker.worker_id).is_not(None), unwanted != col(Worker.barred))
    type_id = type_ids(store)[BARRED] if workers else ""

    def enforce(worker: Worker) -> None:
        if not worker.barred:
            _grant(requester, type_id, str(worker.worker_id))
            return
        try:
            requester.call(
                "disassociate_qualification_from_worker", QualificationTypeId=type_id, WorkerId=worker.worker_id
            )
        except RefusedError as error:
            if not error.says("InvalidQualificationState", "status of: Granted"):  # an earlier try revoked it
                raise

    for done in requester.each("Barring workers", workers, enforce):
        for worker, _ in done:
            worker.barred = not worker.barred
        store.save(worker for worker, _ in done)


def limit_shares(store: Store, requester: Requester) -> None:
    """Have the market stop each worker at their share of the stage's pages, as far as those have been ordered."""
    workers = store.design.settings.workers
    if workers.max_share is None and not store.count(Qualification, col(Qualification.limit) > 0):
        return
    (barred,), in_stage = store.rows(Qualification, Qualification.key == BARRED), Hit.stage == store.run.stage
    ordered = store.total(Hit, sa.case((col(Hit.state) == "closed", Hit.taken), else_=Hit.ordered), in_stage)
    lost = store.count(
        Assignment, Assignment.hit == Hit.id, in_stage, Assignment.worker == Worker.id, col(Worker.excluded)
    )
    limit = workers.most_pages(ordered - lost)
    if limit == barred.limit and store.count(Hit, in_stage, PUBLISHED):
        return
    earlier = sa.select(sa.func.max(col(Assignment.accepted_at))).where(
        col(Assignment.run_id) == store.run.id, col(Assignment.hit) == Hit.id, col(Hit.stage) != store.run.stage
    )
    ((after,),) = store.select(earlier)
    terms = {name: value for name, value in (("MaxAssignments", limit), ("AcceptedAfter", after)) if value}
    requester.call("limit_assignments_per_worker", QualificationTypeId=barred.type_id, **terms)
    barred.limit = limit
    store.save([barred])


def count_tests(store: Store, requester: Requester) -> None:
    """Record how many people passed and failed the test, by the score that they hold, and how many needed a retry."""
    if not (type_id := type_ids(store).get(TEST)):
        return
    run, mark = store.run, store.design.settings.workers.pass_percent
    with_tries = {"IncludeTries": True} if TEST_TRIES in requester.features.extensions else {}
    operation = "list_workers_with_qualification_type"
    holders = list(requester.listing(operation, "Qualifications", QualificationTypeId=type_id, **with_tries))
    passed = [holder for holder in holders if holder.get("IntegerValue", 0) >= mark]
    run.tests_passed, run.tests_failed = len(passed), len(holders) - len(passed)
    if with_tries:
        first_tries = [holder["Tries"][0] for holder in passed if holder["Tries"]]
        run.tests_passed_on_retry = sum(first.get("IntegerValue", 0) < mark for first in first_tries)
    elif run.amazon:  # where the test allows only one try
        run.tests_passed_on_retry = 0
    store.save_run()


def _definition(store: Store, requester: Requester, key: str) -> Json:
    design, catalogue = store.design, store.design.catalogue
    if key != TEST:
        name = catalogue.gettext("Rotation %(id)s", id=f"{store.run.uid} {key}")
        return {"Name": name, "Description": ROTATION}
    test, answers = test_documents(design, as_page=HTML_TESTS in requester.features.extensions)
    upload_files(store, requester, [test])
    minutes = minutes_allowed(design.judging, page_seconds(design.judging, [gold.unit for gold in design.test]))
    definition: Json = {
        "Name": catalogue.gettext("%(title)s: test %(id)s", title=design.judging.brief.title, id=store.run.uid[:8]),
        "Description": catalogue.ngettext(
            "%(num)s question like those in the task.", "%(num)s questions like those in the task.", len(design.test)
        ),
        "Test": test,
        "AnswerKey": answers,
        "TestDurationInSeconds": 60 * max(minutes, _LEAST_TEST_MINUTES),
    }
    if not store.run.amazon:  # our market limits the retries, and Amazon's would allow any number
        definition["RetryDelayInSeconds"] = 0
    return definition


def _create_type(requester: Requester, definition: Json) -> str:
    """Create a qualification type and return its id. The call has no request token, so a repeat is found by name."""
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
