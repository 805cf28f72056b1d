"""Who may reach the dashboard: only a request to this machine whose path begins with the secret.

The secret is in the path and never in a cookie, since a browser would send a cookie to every port of the host, where
the market serves workers' pages. Links between the pages are relative, so no page holds it either.
"""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_THIS_MACHINE = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for one that SSH forwards
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; media-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # This sends no path. Under no-referrer, a browser would also blank the Origin of our own forms.
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Passes on the requests that may reach `app`, with the secret taken out of their path."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        given, slash, rest = scope["path"].removeprefix("/").partition("/")
        headers = Headers(scope=scope)
        answer: ASGIApp | Response = self._app
        if not _THIS_MACHINE.fullmatch(host := headers.get("host", "")) or not self._is_secret(given):
            answer = PlainTextResponse(
                "Open the link that `crowdjury dashboard` printed. It is new at each start.", 404
            )
        elif scope["method"] not in ("GET", "HEAD") and headers.get("origin", f"http://{host}") != f"http://{host}":
            answer = PlainTextResponse("Only the dashboard's own pages can change the study.", 403)
        elif not slash:
            answer = RedirectResponse(f"{given}/")
        await answer({**scope, "path": f"/{rest}", "raw_path": None}, receive, send_with_headers)

    def _is_secret(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._secret.encode())
