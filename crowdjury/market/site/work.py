"""The pages on which a worker finds, previews, accepts and returns work."""

from dataclasses import dataclass

from starlette.responses import Response

from crowdjury.market import assignments, eligibility, hit_types, offers, qualifications
from crowdjury.market.eligibility import Profile, Scope
from crowdjury.market.prolific import hooks
from crowdjury.market.qualifications import Standing
from crowdjury.market.requirements import ADULT, SYSTEM_TYPES, Requirement
from crowdjury.market.site import frame
from crowdjury.market.site.web import Visit, not_found, page, redirect

_NOTICES = {
    "none": "There is no more of that work for you right now.",
    "saved": "Your answers are saved. Thank you!",
    "finished": "Your answers are saved, and there is no more of that work for you right now. Thank you!",
    "returned": "You returned the HIT. That does not count against you.",
    "late": "The time for that HIT ran out, so it has gone back to the pool.",
}
_COMPARATORS = {
    "LessThan": "under",
    "LessThanOrEqualTo": "at most",
    "GreaterThan": "over",
    "GreaterThanOrEqualTo": "at least",
    "EqualTo": "",
    "NotEqualTo": "not",
    "In": "",
    "NotIn": "not",
    "Exists": "needed",
}


@dataclass(frozen=True)
class Obstacle:
    """A requirement that a worker does not meet, in their words, and what they can do about it."""

    text: str
    standing: Standing | None = None
    adult: bool = False


def scope_of(visit: Visit) -> Scope:
    return hooks.scope(visit.tx, visit.worker) if visit.worker.recruiter else Scope()


def profile_of(visit: Visit) -> Profile:
    return eligibility.profile(visit.tx, visit.worker, scope_of(visit))


def home(visit: Visit) -> Response:
    tx, profile = visit.tx, profile_of(visit)
    unread = "SELECT COUNT(*) FROM market_message WHERE worker_id = :worker AND NOT seen"
    return visit.show(
        "home.html",
        in_hand=[(held, hit_types.load(tx, held.type_id)) for held in assignments.in_hand(tx, profile.worker_id)],
        offers=[(offer, _obstacles(visit, profile, offer.unmet)) for offer in offers.open_work(tx, profile)],
        notice=_NOTICES.get(visit.field("notice")),
        unread=tx.value(unread, worker=profile.worker_id),
        scope=profile.scope,
        now=tx.now,
    )


def preview(visit: Visit) -> Response:
    profile = profile_of(visit)
    hit = offers.sample(visit.tx, profile, visit.field("groupId"))
    if hit is None:
        return redirect("/?notice=none")
    terms = hit_types.load(visit.tx, hit.type_id)
    source = frame.address(visit, hit.id)
    return visit.show("preview.html", terms=terms, hit=hit, source=source, may_accept=profile.may_accept(terms))


def accept(visit: Visit) -> Response:
    onward = bool(visit.field("onward"))  # straight after a submit
    group_id, hit_id = visit.field("group") or None, visit.field("hit") or None
    assignment = offers.take(visit.tx, profile_of(visit), group_id, hit_id=hit_id, again=not onward)
    if assignment is None:
        return redirect(f"/?notice={'finished' if onward else 'none'}")
    return redirect(f"/assignments/{assignment.id}")


def assignment_page(visit: Visit) -> Response:
    sql = "SELECT * FROM market_assignment WHERE id = :id AND worker_id = :worker"
    assignment = visit.tx.one(sql, id=visit.field("id"), worker=visit.worker.id)
    if assignment is None:
        raise not_found()
    if assignment.status != "Accepted":
        return redirect(f"/?notice={ {'Returned': 'returned', 'Abandoned': 'late'}.get(assignment.status, 'saved') }")
    return visit.show(
        "assignment.html",
        assignment=assignment,
        scope=scope_of(visit),
        terms=hit_types.load(visit.tx, assignment.type_id),
        source=frame.address(visit, assignment.hit_id, assignment.id),
        seconds_left=assignment.deadline - visit.tx.now,
    )


def give_back(visit: Visit) -> Response:
    hit, assignment = assignments.find(visit.tx, visit.field("id"))
    if assignment is None or assignment.worker_id != visit.worker.id:
        raise not_found()
    assignments.release(visit.tx, hit, assignment, "Returned")
    return redirect("/?notice=returned" if assignment.status == "Accepted" else "/")


def _obstacles(visit: Visit, profile: Profile, unmet: tuple[Requirement, ...]) -> list[Obstacle]:
    if any(requirement.comparator == "DoesNotExist" for requirement in unmet):
        return [Obstacle("The requester has set these aside for other people.")]
    # Nobody should sit a test for work that something else would still keep them from.
    hopeless = any(requirement.type_id in SYSTEM_TYPES.keys() - {ADULT} for requirement in unmet)
    obstacles = []
    for requirement in unmet:
        standing = qualifications.standing(visit.tx, profile.worker_id, requirement.type_id)
        name = standing.type.name if standing else SYSTEM_TYPES[requirement.type_id]
        values = " or ".join(map(str, requirement.locales or requirement.integers))
        own = profile.values.get(requirement.type_id)
        text = f"{name}: {_COMPARATORS[requirement.comparator]} {values}" + f" (yours: {own})" * (own is not None)
        adult = requirement.type_id == ADULT and own == 0
        obstacles.append(Obstacle("Adults only" if adult else text, None if hopeless else standing, adult))
    return obstacles


ROUTES = [
    page("/accept", accept, method="POST"),
    page("/assignments/{id}", assignment_page),
    page("/", home),
    page("/preview/{groupId}", preview),
    page("/mturk/preview", preview),  # the link that MTurk's sample scripts print
    page("/assignments/{id}/return", give_back, method="POST"),
]
