"""The pages on which a worker finds, previews, accepts and returns work."""

from sqlalchemy import bindparam, func
from sqlmodel import col, select
from starlette.responses import Response

from crowdjury.market import people
from crowdjury.market.site import frame, obstacles, practice
from crowdjury.market.site.profiles import profile_of
from crowdjury.market.site.submitting import own_assignment, why_too_late
from crowdjury.market.site.web import Visit, not_found, page, redirect
from crowdjury.market.tables import Message
from crowdjury.market.work import assignments, hit_types, offers

_UNREAD = select(func.count()).where(Message.worker_id == bindparam("worker"), ~col(Message.seen))


def home(visit: Visit) -> Response:
    tx, profile = visit.tx, profile_of(visit)
    return visit.show(
        "home.html",
        in_hand=[(held, hit_types.load(tx, held.type_id)) for held in assignments.in_hand(tx, profile.worker_id)],
        offers=[
            (offer, obstacles.explain(tx, profile, offer.unmet, visit.catalogue))
            for offer in offers.open_work(tx, profile)
        ],
        done=offers.done_by_group(tx, profile.worker_id),
        notice=visit.field("notice"),
        link=None if visit.signed_in.recruiter else people.link(visit.market, visit.signed_in.token),
        unread=tx.only(_UNREAD, worker=profile.worker_id),
        scope=profile.scope,
        now=tx.now,
    )


def preview(visit: Visit) -> Response:
    profile = profile_of(visit)
    hit = offers.sample(visit.tx, profile, visit.field("groupId"))
    if hit is None:
        return redirect("/?notice=none")
    terms = hit_types.load(visit.tx, hit.type_id)
    return visit.show(
        "preview.html",
        terms=terms,
        hit_id=hit.id,
        source=frame.address(visit, hit.id),
        may_accept=profile.may_accept(terms),
        scope=profile.scope,
    )


def accept(visit: Visit) -> Response:
    practice.before_work(visit)
    onward = bool(visit.field("onward"))  # straight after a submit
    group_id, hit_id = visit.field("group") or None, visit.field("hit") or None
    if onward and group_id:
        assignment = offers.take_next(visit.tx, profile_of(visit), group_id)
    else:
        assignment = offers.take(visit.tx, profile_of(visit), group_id, hit_id=hit_id, again=not onward)
    if assignment is None:
        return redirect("/?notice=finished" if onward else "/?notice=none")
    return redirect(f"/assignments/{assignment.id}")


def assignment_page(visit: Visit) -> Response:
    """Show a HIT that can still be submitted, which one whose time ran out can be while its place is free."""
    tx, found = visit.tx, own_assignment(visit, visit.field("id"))
    if found is None:
        raise not_found()
    hit, assignment = found
    if assignment.status in assignments.DONE:
        return redirect("/?notice=submitted")
    if assignment.status == "Returned":
        return redirect("/?notice=returned")
    if assignment.status == "Abandoned" and why_too_late(visit, hit):
        return redirect("/?notice=late")
    profile, terms = profile_of(visit), hit_types.load(tx, assignment.type_id)
    return visit.show(
        "assignment.html",
        submit_as=assignment.id,
        draft_key=hit.id,  # so that the draft is still there if the HIT is taken again
        scope=profile.scope,
        terms=terms,
        progress=offers.progress(tx, profile, terms, besides=hit.id),
        source=frame.address(visit, hit.id, assignment.id),
        seconds_left=profile.scope.time_allowed(assignment.deadline - tx.now, tx.now),
    )


def give_back(visit: Visit) -> Response:
    found = own_assignment(visit, visit.field("id"))
    if found is None:
        raise not_found()
    hit, assignment = found
    assignments.release(visit.tx, hit, assignment, "Returned")
    return redirect("/?notice=submitted" if assignment.status in assignments.DONE else "/?notice=returned")


ROUTES = [
    page("/accept", accept, method="POST"),
    page("/assignments/{id}", assignment_page),
    page("/", home),
    page("/preview/{groupId}", preview),
    # The links that scripts written for MTurk print.
    page("/mturk/preview", preview),
    page("/projects/{groupId}/tasks", preview),
    page("/assignments/{id}/return", give_back, method="POST"),
]
