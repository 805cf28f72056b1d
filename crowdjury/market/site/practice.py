"""The practice page, and the detour to it that a worker makes before their first HIT or test."""

from collections.abc import Callable
from urllib.parse import urlencode

from starlette.responses import Response

from crowdjury.market.site import frame
from crowdjury.market.site.profiles import profile_of
from crowdjury.market.site.web import Redirect, Visit, not_found, page
from crowdjury.market.tables import Practice, QualificationType
from crowdjury.market.work import practice
from crowdjury.market.work.hit_types import HITType


def before_work(visit: Visit) -> None:
    """Raise a `Redirect` if a practice comes before the group that the worker is about to start on."""
    group_id = visit.field("group")
    _detour(visit, lambda terms: group_id in ("", terms.group_id), group=group_id, hit=visit.field("hit"))


def before_test(visit: Visit, type_id: str) -> None:
    """Raise a `Redirect` if a practice comes before any work that requires this qualification."""
    _detour(visit, lambda terms: any(each.type_id == type_id for each in terms.requirements), test=type_id)


def _detour(visit: Visit, is_wanted: Callable[[HITType], bool], **onward: str) -> None:
    if not (due := practice.due(visit.tx, visit.signed_in.id)):
        return
    profile = profile_of(visit)
    for practice_id, terms in due:
        if is_wanted(terms) and profile.admitted(terms):
            raise Redirect(f"/practice/{practice_id}?{urlencode(onward)}")


def practice_page(visit: Visit) -> Response:
    """Show the practice. Its form `next` then does what the worker had set out to."""
    tx, profile = visit.tx, profile_of(visit)
    found = tx.get(Practice, visit.field("id"))
    if found is None or not profile.works_for(tx.need(QualificationType, found.id).requester_id):
        raise not_found()
    test = tx.get(QualificationType, visit.field("test"))
    return visit.show(
        "practice.html",
        submit_as=found.id,
        draft_key=f"{found.id}.{profile.worker_id}",
        source=frame.practice_address(visit, found.id),
        action=f"/tests/{test.id}/start" if test else "/accept",
        group=visit.field("group"),
        hit=visit.field("hit"),
        scope=profile.scope,
    )


ROUTES = [page("/practice/{id}", practice_page)]
