"""The market as one web application."""

import logging
import time
from collections.abc import Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crowdjury import __version__
from crowdjury.market.prolific import hooks
from crowdjury.market.refusals import Denied
from crowdjury.market.requester import endpoint
from crowdjury.market.serving.gateway import Gateway, gateway_of
from crowdjury.market.site import files, frame, practice, web
from crowdjury.market.site.pages import account, lab, operator, qualifying, work
from crowdjury.market.site.rendering import STATIC
from crowdjury.market.tables import MarketSettings

log = logging.getLogger("crowdjury.market")


def create_app(gateway: Gateway) -> ASGIApp:
    paid = [*frame.ROUTES, *work.ROUTES, *qualifying.ROUTES, *account.ROUTES, *hooks.routes(gateway.market)]
    paid_site, lab_site = _site(gateway, paid), _site(gateway, lab.ROUTES)

    async def site(scope: Scope, receive: Receive, send: Send) -> None:
        await (lab_site if gateway.market.settings.lab else paid_site)(scope, receive, send)

    return _logged(site)


def _site(gateway: Gateway, pages: Sequence[BaseRoute]) -> Starlette:
    routes = [
        Route("/", endpoint.answer, methods=["POST"]),
        *pages,
        *files.ROUTES,
        *practice.ROUTES,
        *operator.ROUTES,
        Route("/static/{name}", static),
        Route("/health", health),
    ]
    handlers: dict[Any, Any] = {Denied: web.problem, 404: _no_page}
    app = Starlette(routes=routes, exception_handlers=handlers)
    app.router.redirect_slashes = False
    app.state.gateway = gateway
    return app


async def static(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in STATIC:
        raise web.not_found()
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return Response(STATIC[name], headers={"Cache-Control": "max-age=86400"}, media_type=kind)


async def health(request: Request) -> Response:
    """Answer 200 if the database does, and otherwise 503."""
    gateway = gateway_of(request)
    try:
        await gateway.run(lambda tx: tx.need(MarketSettings, tx.market.settings.id), write=False)
    except Exception as error:
        log.error("The database does not answer: %s", error)
        return JSONResponse({"status": "no database"}, 503)
    return JSONResponse({"status": "ok", "version": __version__, "market": gateway.market.identity})


async def _no_page(request: Request, _error: Exception) -> Response:
    return await web.problem(request, web.not_found())


def _logged(app: ASGIApp) -> ASGIApp:
    """Log each request by its operation or route. Addresses, paths and queries hold secrets and personal data."""

    async def logged(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def send_and_log(message: Message) -> None:
            await send(message)
            if message["type"] == "http.response.start":
                what = scope.get("state", {}).get("action") or getattr(scope.get("endpoint"), "__name__", "no route")
                milliseconds = 1000 * (time.perf_counter() - started)
                log.info("%s %s %d %.0f ms", scope["method"], what, message["status"], milliseconds)

        await app(scope, receive, send_and_log if log.isEnabledFor(logging.INFO) else send)

    return logged
