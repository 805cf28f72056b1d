"""Receiving a worker's answers to a HIT or a test.

Stored answers never change. Sending the same ones again succeeds, so that a lost reply can be retried, and sending
others is refused, so that nobody is told that a correction was saved.
"""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crowdjury.language import translatable
from crowdjury.market.questions import answers, question
from crowdjury.market.questions.answers import Fields
from crowdjury.market.refusals import Denied, Refusal
from crowdjury.market.screening import qualifications
from crowdjury.market.site import web
from crowdjury.market.site.profiles import profile_of
from crowdjury.market.site.rendering import HEADERS, STATIC, render
from crowdjury.market.site.web import Redirect, Visit, not_found, page
from crowdjury.market.tables import HIT, Practice, QualificationRequest, StoredAssignment
from crowdjury.market.work import assignments, hit_types, hits, practice

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
SUBMIT_PATH = "/mturk/externalSubmit"
_ALREADY_SUBMITTED = translatable(
    "You had already submitted other answers to this, perhaps in another tab. Those are saved and are final, so these"
    " changes were not saved."
)
_CLOSED = translatable("The time for this HIT ran out and it has since closed, so your answers were not saved.")


def submit(visit: Visit) -> Response:
    if visit.request.method != "POST" or web.cross_site(visit.request, visit.market):
        return relay(visit)
    worker = visit.signed_in
    if (posted_id := visit.field("assignmentId")) in ("", PREVIEW):
        raise Denied(400, "Not submitted", "The form has no assignmentId. Accept the HIT before you submit it.")
    if found := own_assignment(visit, posted_id):
        _submit_hit(visit, *found)
    elif (request := visit.tx.get(QualificationRequest, posted_id, lock=True)) and request.worker_id == worker.id:
        submit_test(visit, request)
    elif not finish_practice(visit):
        raise not_found("This is not the work of the person who is signed in.")
    return visit.show("submitted.html")


def finish_practice(visit: Visit) -> bool:
    """If the posted id is a practice's, record that the worker has done it, and return True. No answers are kept."""
    found = visit.tx.get(Practice, visit.field("assignmentId"))
    if found:
        practice.finish(visit.tx, found.id, visit.signed_in.id)
    return found is not None


def own_assignment(visit: Visit, assignment_id: str) -> tuple[HIT, StoredAssignment] | None:
    """Return a HIT, locked, and the worker's latest assignment of it; or None if the id is not one of theirs."""
    found = assignments.lookup(visit.tx, assignment_id)
    if found is None or found[1].worker_id != visit.signed_in.id:
        return None
    return found[0], assignments.latest(visit.tx, found[1])


def why_too_late(visit: Visit, hit: HIT) -> str | None:
    """Return why work on a HIT whose time ran out cannot be accepted, or None while its place is free."""
    if hit.expires <= visit.tx.now:
        return _CLOSED
    if not hit.is_open:
        return translatable(
            "The time for this HIT ran out and someone else has taken it, so your answers were not saved."
        )
    try:
        if profile_of(visit).may_accept(hit_types.load(visit.tx, hit.type_id)):
            return None
    except Redirect:  # their recruiter's sitting is over
        pass
    return translatable(
        "The time for this HIT ran out and it is no longer open to you, so your answers were not saved."
    )


def _submit_hit(visit: Visit, hit: HIT, assignment: StoredAssignment) -> None:
    tx = visit.tx
    if assignment.status == "Returned":
        raise _conflict("This HIT has been returned, so your answers were not saved.")
    if assignment.status == "Abandoned":
        if reason := why_too_late(visit, hit):
            raise _conflict(reason)
        try:
            hit, assignment = assignments.resume(tx, hit, assignment)
        except Refusal:  # the requester can no longer afford the reward that it had
            raise _conflict(_CLOSED) from None
    answer = answer_of(visit, hit.id)
    if assignment.status == "Accepted":
        assignments.submit(tx, hit, assignment, answer)
    elif answer != assignment.answer:
        raise _conflict(_ALREADY_SUBMITTED)


def answer_of(visit: Visit, hit_id: str) -> str:
    """Return what was posted, as the API's answer to that HIT."""
    if visit.fields.keys() == {"assignmentId"}:
        raise Denied(400, "Not submitted", "The form sent no answers. It needs a field besides assignmentId.")
    xml, fields = hits.question(visit.tx, hit_id), entered(visit, hit_id)
    parts = question.read(xml).parts if "QuestionForm" in xml else None  # parsing a large page is slow
    return answers.write(answers.to_form(parts, fields) if parts else answers.to_page(fields))


def submit_test(visit: Visit, request: QualificationRequest) -> None:
    """Hand in a locked try. Its time limit is part of the test, so late answers are refused."""
    given = qualifications.read_answers(request, entered(visit, request.type_id))
    if request.status != "Started":
        if answers.write(given) != request.answer:
            raise _conflict(_ALREADY_SUBMITTED)
    elif visit.tx.now >= (request.deadline or 0):
        raise _conflict("The time for the test ran out before your answers arrived, so they were not counted.")
    else:
        qualifications.hand_in(visit.tx, request, given)


def entered(visit: Visit, hit_id: str) -> Fields:
    """Return the posted fields, less those that only repeat the frame's address. A typed worker id is an answer."""
    echoes = {"hitId": {"", hit_id}, "turkSubmitTo": {"", visit.origin}}
    return {
        name: values
        for name, values in visit.fields.items()
        if name != "assignmentId" and not (name in echoes and echoes[name].issuperset(values))
    }


def _conflict(message: str) -> Denied:
    return Denied(409, "Not submitted", message)


def receipt(visit: Visit) -> Response:
    """Answer 204 if the worker's answers under this id are stored, and otherwise 404."""
    if found := own_assignment(visit, visit.field("id")):
        stored = found[1].submitted is not None
    elif request := visit.tx.get(QualificationRequest, visit.field("id"), lock=True):
        stored = request.worker_id == visit.signed_in.id and request.submitted is not None
    else:
        stored = practice.has_finished(visit.tx, visit.field("id"), visit.signed_in.id)
    return Response(status_code=204 if stored else 404, headers=HEADERS)


async def reachable(_request: Request) -> Response:
    return Response(status_code=204, headers=HEADERS)


def relay(visit: Visit) -> Response:
    """Answer a task's own post with a page that passes the answers on, as only the worker's page may submit."""
    response = render(visit.catalogue, "relay.html", fields=visit.fields)
    # Any task may frame it. Its button shows only outside a frame, where nobody can be tricked into pressing it.
    response.headers["Content-Security-Policy"] = "default-src 'self'; form-action 'self'; base-uri 'none'"
    return response


async def relay_worker(_request: Request) -> Response:
    """A service worker can only act on paths below its own, so this script cannot be under /static."""
    return Response(STATIC["relay-worker.js"], media_type="text/javascript")


ROUTES = [
    page(SUBMIT_PATH, submit, method="POST", public=True, any_site=True),
    Route("/reachable", reachable),
    page(SUBMIT_PATH, submit, public=True),
    # For pages that add a slash of their own after turkSubmitTo.
    page(f"/{SUBMIT_PATH}", submit, method="POST", public=True, any_site=True),
    page("/receipts/{id}", receipt),
    Route("/relay-worker.js", relay_worker),
]
