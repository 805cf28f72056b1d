"""The pages on which a worker asks for a qualification or takes its test."""

from dataclasses import dataclass

from starlette.responses import Response

from crowdjury.market.questions import question
from crowdjury.market.screening import qualifications
from crowdjury.market.screening.eligibility import Scope
from crowdjury.market.screening.qualifications import Standing
from crowdjury.market.site import frame, practice
from crowdjury.market.site.profiles import profile_of
from crowdjury.market.site.submitting import submit_test
from crowdjury.market.site.web import Visit, not_found, page, redirect
from crowdjury.market.store import Tx
from crowdjury.market.tables import QualificationRequest


@dataclass(frozen=True)
class TestResult:
    """What a worker's score is good for. All are false while no HIT type asks for the qualification."""

    passed: bool
    failed: bool
    more_to_gain: bool


def test_page(visit: Visit) -> Response:
    tx = visit.tx
    standing, scope = _standing(visit)
    if standing.in_progress and standing.last_try:
        return _test(visit, tx.need(QualificationRequest, standing.last_try.id), scope)
    return visit.show(
        "qualification.html",
        standing=standing,
        result=_result(tx, standing),
        scope=scope,
        seconds_allowed=scope.time_allowed(standing.type.test_duration or 0, tx.now),
    )


def _test(visit: Visit, request: QualificationRequest, scope: Scope) -> Response:
    parts, now = question.read(request.test or "").parts, visit.tx.now
    return visit.show(
        "test_framed.html" if parts is None else "test.html",
        parts=parts,
        source=frame.test_address(visit, request.type_id, request.id),
        submit_as=request.id,
        draft_key=request.id,
        scope=scope,
        seconds_left=scope.time_allowed((request.deadline or 0) - now, now),
    )


def _result(tx: Tx, standing: Standing) -> TestResult:
    marks = qualifications.pass_marks(tx, standing.type.id)
    # Between two rounds of a study no HIT may be left, and a pass is still a pass.
    current = [mark for mark in marks if mark.has_work] or marks
    met = [mark.met_by(standing.value) for mark in current]
    return TestResult(passed=any(met), failed=bool(met) and not any(met), more_to_gain=not all(met))


def start_test(visit: Visit) -> Response:
    standing, _ = _standing(visit)
    practice.before_test(visit, standing.type.id)
    qualifications.start(visit.tx, visit.signed_in.id, standing)
    return redirect(f"/tests/{standing.type.id}")


def hand_in_test(visit: Visit) -> Response:
    """Take the answers of a test's own form, for a browser that runs no scripts."""
    # A recruiter may not turn the worker away here, or the answers would be lost.
    standing = qualifications.standing(visit.tx, visit.signed_in.id, visit.field("id"))
    if standing is None:
        raise not_found()
    if standing.last_try and standing.type.has_test:
        submit_test(visit, visit.tx.need(QualificationRequest, standing.last_try.id, lock=True))
    return redirect(f"/tests/{standing.type.id}")


def _standing(visit: Visit) -> tuple[Standing, Scope]:
    profile = profile_of(visit)
    standing = qualifications.standing(visit.tx, profile.worker_id, visit.field("id"))
    if standing is None or not profile.works_for(standing.type.requester_id):
        raise not_found()
    return standing, profile.scope


ROUTES = [
    page("/tests/{id}", test_page),
    page("/tests/{id}", hand_in_test, method="POST"),
    page("/tests/{id}/start", start_test, method="POST"),
]
