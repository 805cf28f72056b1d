"""The frame in which the page of a HIT, a qualification test or a practice is shown.

Task HTML runs in a sandbox with no origin, so it has no cookie and cannot read our pages. It hands its answers to the
page around it, which submits them as the worker.
"""

import gzip
import re
import zlib
from urllib.parse import urlencode, urlsplit

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from crowdjury.language.catalogue import Catalogue
from crowdjury.market.questions import question
from crowdjury.market.serving.gateway import gateway_of
from crowdjury.market.site import files, submitting, viewing
from crowdjury.market.site.rendering import STATIC, STATIC_VERSION, html
from crowdjury.market.site.submitting import PREVIEW
from crowdjury.market.site.viewing import FramedPage, FrameKind
from crowdjury.market.site.web import Visit, catalogue_of_request
from crowdjury.market.store import Market
from crowdjury.market.work import hits

_LARGE_PAGE = 65_536  # characters; a smaller page is not worth a thread, or compressing
_SANDBOX = "sandbox allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox allow-downloads"
_FRAME_SCRIPT = STATIC["drafts.js"] + STATIC["frame.js"]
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
    """Return the URL of a HIT's frame, with MTurk's parameters."""
    query = _parameters(visit, hit_id, assignment_id)
    xml = hits.question(visit.tx, hit_id)
    if "ExternalURL" in xml and (url := question.read(xml).url):  # parsing a large page only to learn this is slow
        parts = urlsplit(url)
        return parts._replace(query=f"{parts.query}&{query}".lstrip("&")).geturl()
    return f"{viewing.frame_path(visit.market, 'task', hit_id, visit.signed_in)}?{query}"


def test_address(visit: Visit, type_id: str, request_id: str) -> str:
    """Return the URL of an HTML test's frame. To its page, the try is an assignment and the qualification a HIT."""
    path = viewing.frame_path(visit.market, "test", request_id, visit.signed_in)
    return f"{path}?{_parameters(visit, type_id, request_id)}"


def practice_address(visit: Visit, practice_id: str) -> str:
    """Return the URL of a practice's frame. To its page, the practice is both the assignment and the HIT."""
    path = viewing.frame_path(visit.market, "practice", practice_id, visit.signed_in)
    return f"{path}?{_parameters(visit, practice_id, practice_id)}"


def _parameters(visit: Visit, hit_id: str, assignment_id: str) -> str:
    parameters = {"assignmentId": assignment_id, "hitId": hit_id, "turkSubmitTo": visit.origin}
    if assignment_id != PREVIEW:
        parameters["workerId"] = visit.signed_in.id
    return urlencode(parameters)


async def task(request: Request) -> Response:
    return await _serve(request, "task")


async def framed_test(request: Request) -> Response:
    return await _serve(request, "test")


async def framed_practice(request: Request) -> Response:
    return await _serve(request, "practice")


async def _serve(request: Request, kind: FrameKind) -> Response:
    gateway = gateway_of(request)
    page = await gateway.run(lambda tx: viewing.admit(tx, request, kind), write=False)
    if len(page.xml) < _LARGE_PAGE:
        return _page(request, gateway.market, page)
    return await gateway.compute(lambda: _page(request, gateway.market, page))


def _page(request: Request, market: Market, page: FramedPage) -> Response:
    xml, origin, catalogue = page.xml, market.url, catalogue_of_request(request)
    setting = f"{origin} {catalogue.language} {catalogue.own}"
    headers = {
        "Content-Security-Policy": f"{_SANDBOX}; form-action 'self' {origin}; frame-ancestors 'self'",
        "Referrer-Policy": "no-referrer",
        # A reload need not fetch the page again, but must ask, since erasing a worker can change it.
        "Cache-Control": "private, no-cache",
        "ETag": f'W/"{STATIC_VERSION}-{zlib.crc32(xml.encode()):x}-{zlib.crc32(setting.encode()):x}"',
    }
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    asked = question.read(xml)
    source = html(catalogue, "question_form.html", parts=asked.parts) if asked.html is None else asked.html
    source = files.link_files(market, page, source)
    body = _adapt(source, origin, catalogue).encode()
    if len(xml) >= _LARGE_PAGE and "gzip" in request.headers.get("accept-encoding", ""):
        body = gzip.compress(body, compresslevel=1)
        headers["Content-Encoding"] = "gzip"
    return HTMLResponse(body, headers=headers)


def _adapt(source: str, origin: str, catalogue: Catalogue) -> str:
    """Return a page that was written for MTurk, with our scripts first and nothing left that goes to Amazon."""
    lowered = source.lower()
    if "mturk.com" in lowered:
        source = _MTURK_SUBMIT.sub(origin, source)
    if "mturk-public" in lowered or "crowd.aws" in lowered:
        source = _AMAZON_ASSET.sub(lambda asset: f"/static/legacy.{asset[1].lower()}", source)
    opening = _START.match(source)
    start = opening.end() if opening else 0
    scripts = f"<script {html(catalogue, 'frame_sentences.html')}>{_FRAME_SCRIPT}</script>"
    if "<crowd-" in lowered:
        scripts += _CROWD_SCRIPT
    return source[:start] + scripts + source[start:]


ROUTES = [
    *submitting.ROUTES,
    Route("/task/{id}/{ticket}", task),
    Route("/test/{id}/{ticket}", framed_test),
    Route("/practice/{id}/{ticket}", framed_practice),
]
