"""The pages on which a worker asks for a qualification or takes its test."""

from starlette.responses import Response

from crowdjury.market import hit_types, qualifications
from crowdjury.market.qualifications import Standing
from crowdjury.market.questions import form
from crowdjury.market.site.web import Visit, not_found, page, redirect
from crowdjury.market.site.work import profile_of


def test_page(visit: Visit) -> Response:
    standing = _standing(visit)
    if standing.in_progress:
        attempt = standing.last_try
        details = {"parts": form.read(attempt.test), "seconds_left": attempt.deadline - visit.tx.now}
        return visit.show("test.html", name=standing.type.name, attempt_id=attempt.id, **details)
    sql = """
        SELECT t.id FROM market_requirement r JOIN market_hit_type t ON t.id = r.type_id
        WHERE r.qualification_type_id = :type AND EXISTS (SELECT 1 FROM market_hit WHERE type_id = t.id AND is_open)
        LIMIT 50
    """
    bars = [
        requirement.holds(standing.value)
        for row in visit.tx.all(sql, type=standing.type.id)
        for requirement in hit_types.load(visit.tx, row.id).requirements
        if requirement.type_id == standing.type.id
    ]
    return visit.show("qualification.html", standing=standing, passed=any(bars), failed=bars and not any(bars))


def start_test(visit: Visit) -> Response:
    standing = _standing(visit)
    qualifications.start(visit.tx, visit.worker.id, standing)
    return redirect(f"/tests/{standing.type.id}")


def hand_in_test(visit: Visit) -> Response:
    # A recruiter may not turn the worker away here, or the answers would be lost.
    standing = qualifications.standing(visit.tx, visit.worker.id, visit.field("id"))
    if standing is None:
        raise not_found()
    if standing.in_progress:
        qualifications.hand_in(visit.tx, standing, visit.fields)
    return redirect(f"/tests/{standing.type.id}")


def _standing(visit: Visit) -> Standing:
    profile = profile_of(visit)
    standing = qualifications.standing(visit.tx, visit.worker.id, visit.field("id"))
    if standing is None or not profile.works_for(standing.type.requester_id):
        raise not_found()
    return standing


ROUTES = [
    page("/tests/{id}", test_page),
    page("/tests/{id}", hand_in_test, method="POST"),
    page("/tests/{id}/start", start_test, method="POST"),
]
