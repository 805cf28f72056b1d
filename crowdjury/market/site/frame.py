"""The task frame: a requester's page goes in, and a worker's answers come out.

Task HTML runs in a sandbox with no origin, so it has no cookie and cannot read our pages. It hands its answers to the
page around it, which submits them as the worker.
"""

import re
from urllib.parse import urlencode, urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from crowdjury.market import assignments, hits
from crowdjury.market.gateway import gateway_of
from crowdjury.market.questions import answers, question
from crowdjury.market.questions.form import RESERVED_FIELDS
from crowdjury.market.refusals import Denied
from crowdjury.market.site import web
from crowdjury.market.site.web import STATIC, Visit, not_found, page

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
SUBMIT_PATH = "/mturk/externalSubmit"
_SANDBOX = "sandbox allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox allow-downloads"
_FRAME_SCRIPT = f"<script>{(STATIC['drafts.js'] + STATIC['frame.js'])}</script>"
_CROWD_SCRIPT = f"<script>{STATIC['crowd.js']}</script>"
_START = re.compile(r"\s*(<!doctype[^>]*>\s*)?(<html\b[^>]*>\s*)?(<head\b[^>]*>)?", re.IGNORECASE)
_MTURK_SUBMIT = re.compile(r"(?:https?:)?//\w{1,20}\.mturk\.com(?=/mturk/externalSubmit)", re.IGNORECASE)
# Amazon's helper scripts and styles. legacy.js, crowd.js and legacy.css stand in for them.
_AMAZON_ASSET = re.compile(
    r"(?:https?:)?//(?:s3\.amazonaws\.com/mturk-public|mturk-public\.s3\.amazonaws\.com|assets\.crowd\.aws)"
    r"/[\w./-]{1,200}\.(js|css)\b",
    re.IGNORECASE,
)


def address(visit: Visit, hit_id: str, assignment_id: str = PREVIEW) -> str:
    """Return the frame's URL, with MTurk's parameters."""
    parameters = {"assignmentId": assignment_id, "hitId": hit_id, "turkSubmitTo": visit.origin}
    if assignment_id != PREVIEW:
        parameters["workerId"] = visit.worker.id
    query = urlencode(parameters)
    if url := question.read(hits.question(visit.tx, hit_id)).url:
        parts = urlsplit(url)
        return parts._replace(query=f"{parts.query}&{query}".lstrip("&")).geturl()
    return f"/task/{hit_id}/{visit.market.seal(f'task {hit_id}')}?{query}"


async def task(request: Request) -> Response:
    """Serve a HIT's page. A sandboxed frame may send no cookie, so its sealed address is what admits it."""
    gateway, hit_id = gateway_of(request), request.path_params["hit"]
    web.check_seal(request, f"task {hit_id}")
    gateway.count("worker", hit_id)
    asked = question.read(await gateway.run(lambda tx: hits.question(tx, hit_id), write=False))
    source = web.html("question_form.html", parts=asked.parts) if asked.html is None else asked.html
    headers = {
        "Content-Security-Policy": f"{_SANDBOX}; form-action 'self' {gateway.market.url}; frame-ancestors 'self'",
        "Referrer-Policy": "no-referrer",
    }
    return HTMLResponse(adapt(source, gateway.market.url), headers=headers)


def adapt(source: str, origin: str) -> str:
    """Return a page that was written for MTurk, with our scripts first and nothing left that goes to Amazon."""
    lowered = source.lower()
    if "mturk.com" in lowered:
        source = _MTURK_SUBMIT.sub(origin, source)
    if "mturk-public" in lowered or "crowd.aws" in lowered:
        source = _AMAZON_ASSET.sub(lambda asset: f"/static/legacy.{asset[1].lower()}", source)
    start = _START.match(source).end()  # type: ignore[union-attr]  # every part is optional
    return source[:start] + _FRAME_SCRIPT + _CROWD_SCRIPT * ("<crowd-" in lowered) + source[start:]


def submit(visit: Visit) -> Response:
    """Store a worker's answers. A repeat succeeds and changes nothing, so that a lost reply can be retried."""
    if visit.request.method != "POST" or web.cross_site(visit.request, visit.market):
        return _relay(visit)
    if visit.worker is None:
        raise Denied(401, "You are not signed in", "Open your invitation link in another tab, then submit again.")
    if (assignment_id := visit.field("assignmentId")) in ("", PREVIEW):
        raise Denied(400, "Not submitted", "The form has no assignmentId. Accept the HIT before you submit it.")
    hit, assignment = assignments.find(visit.tx, assignment_id)
    if assignment is None or assignment.worker_id != visit.worker.id:
        raise not_found("You have no such assignment.")
    if assignment.status in ("Returned", "Abandoned"):
        raise Denied(409, "Not submitted", "This HIT was returned or its time ran out, so it went back to the pool.")
    if assignment.status == "Accepted":
        fields = {name: values for name, values in visit.fields.items() if name not in RESERVED_FIELDS}
        parts = question.read(hits.question(visit.tx, hit.id)).parts
        given = answers.to_form(parts, fields) if parts else answers.to_page(fields)
        if not given:
            raise Denied(400, "Not submitted", "The form sent no answers. It needs a field besides assignmentId.")
        assignments.submit(visit.tx, hit, assignment, answers.write(given))
    return visit.show("submitted.html")


def _relay(visit: Visit) -> Response:
    """Answer a task's own post with a page that passes the answers on, as only the worker's page may submit."""
    response = visit.show("relay.html", fields=visit.fields)
    # Any task may frame it. Its button shows only outside a frame, where nobody can be tricked into pressing it.
    response.headers["Content-Security-Policy"] = "default-src 'self'; form-action 'self'; base-uri 'none'"
    return response


ROUTES = [
    page(SUBMIT_PATH, submit, method="POST", public=True, any_site=True),
    Route("/task/{hit}/{seal}", task),
    page(SUBMIT_PATH, submit, public=True),
    # For pages that add a slash of their own after turkSubmitTo.
    page(f"/{SUBMIT_PATH}", submit, method="POST", public=True, any_site=True),
]
