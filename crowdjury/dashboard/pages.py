"""The pages. None of them changes the study."""

from pathlib import Path
from typing import get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response

from crowdjury.api.dashboard import downloads
from crowdjury.api.dashboard.outputs import checks_of, queue_page, units_shown
from crowdjury.api.dashboard.people import Member
from crowdjury.api.dashboard.snapshot import Snapshot
from crowdjury.api.dashboard.watch import Watch
from crowdjury.dashboard.rendering import Paging, render, whole_number
from crowdjury.hits.media.served import served_path
from crowdjury.orchestrator.overview.browsing import Only, Queue, Search
from crowdjury.protocol.files import FILE_ID, media_type
from crowdjury.templates.fragments import assets_for

_STATIC = Path(__file__).parent / "static"
_PEOPLE_ON_A_PAGE, _UNITS_ON_A_PAGE, _CHECKS_ON_A_PAGE = 100, 20, 20


def progress(watch: Watch, _request: Request) -> Response:
    return render("progress", watch.latest())


def people(watch: Watch, request: Request) -> Response:
    latest, name = watch.latest(), request.query_params.get("name", "").strip()
    wanted = name.casefold()
    members = [m for m in latest.snapshot.members if wanted in m.name.casefold() or wanted in m.pseudonym.casefold()]
    paging = Paging(request.query_params, len(members), _PEOPLE_ON_A_PAGE)
    return render("people", latest, members=members[paging.rows], paging=paging, name=name)


def person(watch: Watch, request: Request) -> Response:
    latest = watch.latest()
    member = _member(latest.snapshot, request.query_params.get("person", ""))
    checks = checks_of(watch.folder, latest.snapshot, member.row or 0)
    paging = Paging(request.query_params, len(checks), _CHECKS_ON_A_PAGE)
    return render("person", latest, member=member, checks=checks[paging.rows], paging=paging)


def outputs(watch: Watch, request: Request) -> Response:
    latest, query = watch.latest(), request.query_params
    member = _member(latest.snapshot, query["person"]) if query.get("person") else None
    only: Only = next((name for name in get_args(Only) if name == query.get("only")), "all")
    search = Search(query.get("words", ""), query.get("system", ""), only, member.row if member else None)
    found = latest.snapshot.overview.find(search)
    paging = Paging(query, len(found), _UNITS_ON_A_PAGE)
    shown = units_shown(watch.folder, latest.snapshot, found[paging.rows].tolist())
    return render("outputs", latest, units=shown, paging=paging, search=search, member=member)


def adjudication(watch: Watch, request: Request) -> Response:
    latest, query = watch.latest(wait=False), request.query_params  # the adjudications themselves are read afresh
    queue: Queue | None = next((name for name in get_args(Queue) if name == query.get("queue")), None)
    found = queue_page(watch.folder, latest.snapshot, queue, whole_number(query.get("place"), 0))
    return render("adjudication", latest, shown=found)


def results(watch: Watch, request: Request) -> Response:
    latest = watch.latest()
    hidden = latest.snapshot.scores_would_mislead and "anyway" not in request.query_params
    return render("results_hidden" if hidden else "results", latest)


def report_page(watch: Watch, _request: Request) -> Response:
    return HTMLResponse(downloads.report_page(watch.folder, watch.run).encode(errors="replace"))


def report_archive(watch: Watch, _request: Request) -> Response:
    return _archive("report", downloads.report_archive(watch.folder, watch.run))


def export_archive(watch: Watch, _request: Request) -> Response:
    return _archive("export", downloads.export_archive(watch.folder, watch.run))


def styles(watch: Watch, _request: Request) -> Response:
    workers_styles = assets_for(watch.latest(wait=False).snapshot.design.judging.form, ".css")
    return Response(workers_styles + (_STATIC / "dashboard.css").read_text(encoding="utf-8"), media_type="text/css")


def script(_watch: Watch, _request: Request) -> Response:
    return Response((_STATIC / "dashboard.js").read_bytes(), media_type="text/javascript")


def task_script(watch: Watch, _request: Request) -> Response:
    """Serve the workers' script, which runs a question's controls when the researcher answers it."""
    return Response(
        assets_for(watch.latest(wait=False).snapshot.design.judging.form, ".js"), media_type="text/javascript"
    )


def media(watch: Watch, request: Request) -> Response:
    """Serve the copy of a clip or picture that workers get, whose name and tags say nothing of its system."""
    file_id = request.path_params["file_id"]
    if not FILE_ID.fullmatch(file_id) or not (path := served_path(watch.folder, file_id)).is_file():
        raise HTTPException(404, "This study has no such file.")
    return FileResponse(path, media_type=media_type(file_id))


def _member(snapshot: Snapshot, pseudonym: str) -> Member:
    for member in snapshot.members:
        if pseudonym and member.pseudonym == pseudonym:
            return member
    raise HTTPException(404, "This run has no such person.")


def _archive(name: str, content: bytes) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{name}.zip"'}
    return Response(content, headers=disposition, media_type="application/zip")
