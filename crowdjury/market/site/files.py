"""Serving the files that a framed page names, with range requests (RFC 9110, section 14).

Each mention of a file has an address of its own, below its page's. No address or header holds a file's id, name or
date, so two mentions of one file cannot be matched by them.
"""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import partial
from typing import get_args

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from crowdjury.market.questions import question
from crowdjury.market.serving.gateway import Gateway, gateway_of
from crowdjury.market.site import viewing
from crowdjury.market.site.viewing import FramedPage, FrameKind
from crowdjury.market.site.web import not_found
from crowdjury.market.store import Market, Tx
from crowdjury.market.work import files
from crowdjury.protocol.files import PART_BYTES, files_named, media_type, with_addresses

_ONE_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})", re.IGNORECASE)
_HEADERS = {
    "Accept-Ranges": "bytes",
    "Access-Control-Allow-Origin": "*",  # the frame has no origin, and its scripts may fetch a clip to decode it
    "Cache-Control": "private, no-store",
    "Content-Security-Policy": "sandbox",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class _File:
    requester_id: str
    id: str
    size: int

    def part(self, tx: Tx, number: int) -> bytes:
        return files.read_part(tx, self.requester_id, self.id, number) or b""


def link_files(market: Market, page: FramedPage, html: str) -> str:
    """Return a page's HTML with an address in place of each mention of a file."""
    return with_addresses(html, lambda number, file_id: f"{page.path}/{number}/{_seal(market, page, number, file_id)}")


def _seal(market: Market, page: FramedPage, number: int, file_id: str) -> str:
    """Tie an address to its file, so that after a page is replaced, an old copy of it cannot play another file."""
    return market.seal(f"file {page.path} {number} {file_id}")[:16]


async def _serve(request: Request, kind: FrameKind) -> Response:
    gateway = gateway_of(request)
    file = await gateway.run(lambda tx: _find(tx, request, kind), write=False)
    wanted = _wanted_range(request, file.size)
    headers, status = dict(_HEADERS), 206
    if wanted is None:
        wanted, status = range(file.size), 200
    elif not wanted:
        return Response(status_code=416, headers=headers | {"Content-Range": f"bytes */{file.size}"})
    else:
        headers["Content-Range"] = f"bytes {wanted.start}-{wanted.stop - 1}/{file.size}"
    headers["Content-Length"] = str(len(wanted))
    if request.method == "HEAD":
        return Response(None, status, headers, media_type(file.id))
    return StreamingResponse(_read(gateway, file, wanted), status, headers, media_type(file.id))


def _find(tx: Tx, request: Request, kind: FrameKind) -> _File:
    page = viewing.admit(tx, request, kind)
    for number, file_id in enumerate(files_named(question.read(page.xml).html or "")):
        if str(number) == request.path_params["number"]:
            size = files.size_of(tx, page.requester_id, file_id)
            if size and request.path_params["seal"] == _seal(tx.market, page, number, file_id):
                return _File(page.requester_id, file_id, size)
    raise not_found()


def _wanted_range(request: Request, size: int) -> range | None:
    """Return the bytes asked for, which are none if they lie outside the file; or None to send the whole.

    A server may ignore Range, and this does so for a malformed one or several. No If-Range can match, as files have
    no ETag or date.
    """
    asked = _ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if asked is None or "if-range" in request.headers:
        return None
    first, last = asked.groups()
    if not first:
        return range(max(0, size - int(last)), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None


async def _read(gateway: Gateway, file: _File, wanted: range) -> AsyncIterator[bytes]:
    """Yield one part at a time, so that neither memory nor the database waits on a slow connection."""
    for number in range(wanted.start // PART_BYTES, (wanted.stop - 1) // PART_BYTES + 1):
        data = await gateway.run(partial(file.part, number=number), write=False)
        offset = number * PART_BYTES
        yield data[max(0, wanted.start - offset) : wanted.stop - offset]


def _route(kind: FrameKind) -> Route:
    async def file(request: Request) -> Response:
        return await _serve(request, kind)

    return Route(f"/{kind}/{{id}}/{{ticket}}/{{number}}/{{seal}}", file)


ROUTES = [_route(kind) for kind in get_args(FrameKind)]
