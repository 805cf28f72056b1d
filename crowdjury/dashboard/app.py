"""The dashboard's routes. They are all in one folder, so that every link can be relative."""

from collections.abc import Callable
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from crowdjury.api.dashboard.watch import Watch
from crowdjury.dashboard import actions, pages
from crowdjury.dashboard.rendering import render
from crowdjury.errors import CrowdjuryError

_PAGES = {
    "/": pages.progress,
    "/people": pages.people,
    "/person": pages.person,
    "/outputs": pages.outputs,
    "/adjudication": pages.adjudication,
    "/results": pages.results,
    "/report.html": pages.report_page,
    "/report.zip": pages.report_archive,
    "/export.zip": pages.export_archive,
    "/dashboard.css": pages.styles,
    "/dashboard.js": pages.script,
    "/task.js": pages.task_script,
    "/file-{file_id}": pages.media,
}
_ACTIONS = {
    "/keep": actions.keep,
    "/exclude": actions.exclude,
    "/drop": actions.drop,
    "/invite": actions.invite,
    "/settle": actions.settle,
}


def create_app(watch: Watch) -> Starlette:
    """Return the pages without their guard."""
    routes = [Route(path, partial(page, watch)) for path, page in _PAGES.items()]
    routes += [Route(path, partial(_act, action, watch), methods=["POST"]) for path, action in _ACTIONS.items()]
    explain = partial(_explain, watch)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys((CrowdjuryError, HTTPException, OSError), explain))
    app.router.redirect_slashes = False  # such a redirect would lose the secret
    return app


async def _act(action: Callable[[Watch, FormData], str], watch: Watch, request: Request) -> Response:
    async with request.form(max_files=0) as form:
        return RedirectResponse(await run_in_threadpool(action, watch, form), 303)


def _explain(watch: Watch, _request: Request, error: Exception) -> Response:
    code, why = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    return render("error", watch.latest(wait=False), code, why=why)
