"""A lab site's pages: each person's own list of pages, going back to one, and commenting on it."""

from starlette.responses import Response
from starlette.routing import Route

from crowdjury.language import formats
from crowdjury.market import people
from crowdjury.market.refusals import Denied
from crowdjury.market.site import frame, practice, submitting, web
from crowdjury.market.site.pages import joining
from crowdjury.market.site.submitting import SUBMIT_PATH, own_assignment
from crowdjury.market.site.web import Visit, not_found, page, redirect
from crowdjury.market.tables import HIT, MarketSettings, StoredAssignment
from crowdjury.market.work import assignments, hit_types, hits, lab
from crowdjury.market.work.lab import OwnPage

LONGEST_COMMENT = 2000


def home(visit: Visit) -> Response:
    tx, pages = visit.tx, lab.pages_of(visit.tx, visit.signed_in.id)
    return visit.show(
        "lab_home.html",
        title=hit_types.load(tx, tx.need(HIT, pages[-1].hit_id).type_id).title if pages else None,
        pages=pages,
        done=sum(own.done for own in pages),
        closed=_is_closed(visit),
        notice=visit.field("notice"),
        link=people.link(visit.market, visit.signed_in.token),
    )


def open_page(visit: Visit) -> Response:
    """Open the page named by `hit`, or else the first unanswered one that follows the page named by `after`."""
    tx, worker_id = visit.tx, visit.signed_in.id
    wanted = _chosen(lab.pages_of(tx, worker_id), visit.field("hit"), visit.field("after"))
    if wanted is None or _is_closed(visit):
        return redirect("/?notice=saved" if visit.field("after") else "/")
    practice.before_work(visit)
    if wanted.assignment_id:
        return redirect(f"/assignments/{wanted.assignment_id}")
    hit = hits.lock(tx, wanted.hit_id)
    assignment = assignments.accept(tx, hit, worker_id) if hit else None
    return redirect(f"/assignments/{assignment.id}" if assignment else "/")


def show_page(visit: Visit) -> Response:
    tx = visit.tx
    hit, assignment = _own(visit, visit.field("id"))
    pages = lab.pages_of(tx, visit.signed_in.id)
    own = next((own for own in pages if own.hit_id == hit.id), None)
    if _is_closed(visit, hit) or own is None or assignment.status in assignments.GIVEN_UP:
        return redirect("/")
    others, latest = [other for other in pages if not other.expired], lab.latest_answer(tx, assignment)
    return visit.show(
        "lab_page.html",
        submit_as=assignment.id,
        # A draft belongs to the answers that it began from, so an old one never covers answers sent from elsewhere.
        draft_key=f"{hit.id}.{latest.seq if latest else 0}",
        saved=latest.fields if latest else None,
        source=frame.address(visit, hit.id, assignment.id),
        title=hit_types.load(tx, hit.type_id).title,
        own=own,
        total=len(pages),
        previous=next((other for other in reversed(others) if other.number < own.number), None),
        following=next((other for other in others if other.number > own.number), None),
        longest_comment=LONGEST_COMMENT,
    )


def submit(visit: Visit) -> Response:
    if web.cross_site(visit.request, visit.market):
        return submitting.relay(visit)
    if submitting.finish_practice(visit):
        return visit.show("submitted.html")
    hit, assignment = _own(visit, visit.field("assignmentId"))
    _refuse_if_closed(visit, hit)
    if assignment.status in assignments.GIVEN_UP:
        raise Denied(409, "Not saved", "This page is no longer open, so your answers were not saved. Open it again.")
    lab.answer(visit.tx, hit, assignment, submitting.answer_of(visit, hit.id), submitting.entered(visit, hit.id))
    return visit.show("submitted.html")


def save_note(visit: Visit) -> Response:
    hit, assignment = _own(visit, visit.field("id"))
    _refuse_if_closed(visit, hit)
    comment = visit.field("comment").replace("\r\n", "\n").strip()
    if len(comment) > LONGEST_COMMENT:
        limit = formats.number(visit.catalogue, LONGEST_COMMENT)
        too_long = visit.catalogue.gettext(
            "A comment may hold %(limit)s characters, so this was not saved.", limit=limit
        )
        raise Denied(400, "Not saved", too_long)
    lab.note(visit.tx, assignment, comment, flagged=visit.field("flagged") == "yes")
    return redirect(f"/assignments/{assignment.id}")


def _chosen(pages: list[OwnPage], hit_id: str, after: str) -> OwnPage | None:
    if hit_id:
        return next((own for own in pages if own.hit_id == hit_id), None)
    start = next((own.number for own in pages if own.hit_id == after), 0)
    return next((own for own in pages[start:] + pages[:start] if not own.done), None)


def _own(visit: Visit, assignment_id: str) -> tuple[HIT, StoredAssignment]:
    found = own_assignment(visit, assignment_id)
    if found is None:
        raise not_found("This is not a page of the person who is signed in.")
    return found


def _is_closed(visit: Visit, hit: HIT | None = None) -> bool:
    closed = visit.tx.need(MarketSettings, visit.market.settings.id).closed
    return closed or (hit is not None and hit.expires <= visit.tx.now)


def _refuse_if_closed(visit: Visit, hit: HIT) -> None:
    if _is_closed(visit, hit):
        raise Denied(409, "Not saved", "This page has been closed, so this was not saved.")


# These stand in for the pages about open work, tests and earnings.
ROUTES: list[Route] = [
    page("/", home),
    page("/accept", open_page, method="POST"),
    page("/assignments/{id}", show_page),
    page("/assignments/{id}/note", save_note, method="POST"),
    page(SUBMIT_PATH, submit, method="POST", public=True, any_site=True),
    page(f"/{SUBMIT_PATH}", submit, method="POST", public=True, any_site=True),
    *frame.ROUTES,
    *joining.ROUTES,
]
