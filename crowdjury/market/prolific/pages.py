"""A participant's way through the worker site: arriving, keeping to their sitting, and leaving with a code."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from crowdjury.errors import InputError
from crowdjury.market import assignments, eligibility, offers, qualifications
from crowdjury.market.eligibility import Scope
from crowdjury.market.gateway import gateway_of
from crowdjury.market.hit_types import HITType
from crowdjury.market.prolific import sittings, tables
from crowdjury.market.prolific.audience import VOUCHED, audience_of
from crowdjury.market.prolific.sittings import Outcome, Sitting
from crowdjury.market.site.web import Redirect, Visit, check_seal, not_found, page, redirect, sign_in
from crowdjury.market.store import Row, Tx
from crowdjury.money import Money

_FINISH, _LEAVE = "/prolific/finish", "/prolific/leave"


def confine(tx: Tx, worker: Row) -> Scope:
    """Return what a participant may work on, or end their sitting and send them to its last page."""
    sitting = sittings.latest(tx, worker.id)
    if sitting.row.outcome:
        raise Redirect(_FINISH)
    campaign = sittings.campaign(tx, sitting.row.campaign_id)
    # A slow worker is let go with full pay before that pay falls below Prolific's hourly minimum.
    overtime = sitting.row.hits and tx.now - sitting.row.arrived >= sitting.price.last_call

    def admits(terms: HITType) -> bool:
        try:
            return (
                not overtime
                and sitting.fits(terms.reward)
                and audience_of(terms.requirements).name == campaign.audience
            )
        except InputError:
            return False

    pay = Money(campaign.pay, _currency(tx, campaign))
    done = f"{sitting.row.hits} of {sitting.size} tasks done." if sitting.row.taken else "It ends by itself."
    note = f"Prolific pays {pay} for this {campaign.minutes}-minute sitting, task rewards included. {done}"
    scope = Scope(campaign.requester_id, admits, VOUCHED, note, _LEAVE)
    if worker.consented:
        tx.update(tables.Sitting, sitting.row.id, seen=tx.now)
        if outcome := _ending(tx, worker, sitting, scope):
            sittings.end(tx, sitting, outcome)
            raise Redirect(_FINISH)
    return scope


def _ending(tx: Tx, worker: Row, sitting: Sitting, scope: Scope) -> Outcome | None:
    if assignments.in_hand(tx, worker.id):
        return None
    outcome: Outcome = "no_work"
    for offer in offers.open_work(tx, eligibility.profile(tx, worker, scope)):
        if offer.hits:
            return None
        if all(requirement.comparator != "DoesNotExist" for requirement in offer.unmet):
            tests = [qualifications.standing(tx, worker.id, requirement.type_id) for requirement in offer.unmet]
            if all(test and test.can_try for test in tests):
                return None
            if any(test and test.last_try and not test.can_try for test in tests):
                outcome = "failed"
    return "done" if sitting.row.hits else outcome  # running out of work is not their doing


async def arrive(request: Request) -> Response:
    from crowdjury.market.prolific.arrivals import admit

    gateway = gateway_of(request)
    gateway.count_stranger(request)
    worker = await run_in_threadpool(admit, gateway.market, request.query_params, request.cookies.values())
    response = redirect(_FINISH)  # which sends on to the work whoever has not finished
    sign_in(request, gateway.market, response, worker)
    return response


def leave(visit: Visit) -> Response:
    sitting = _own_sitting(visit)
    if sitting.row.outcome is None and visit.worker.consented and visit.request.method != "POST":
        return visit.show("prolific_leave.html")
    sittings.end(visit.tx, sitting, "left" if visit.worker.consented else "declined")
    return redirect(_FINISH)


def finish(visit: Visit) -> Response:
    from crowdjury.market.prolific.client import completion_url

    sitting = _own_sitting(visit)
    if sitting.row.outcome is None:
        return redirect("/")
    campaign = sittings.campaign(visit.tx, sitting.row.campaign_id)
    code = sittings.code(visit.market, campaign, sitting.row.outcome)
    return visit.show(
        "prolific_finish.html",
        sitting=sitting.row,
        pay=Money(sitting.earned, _currency(visit.tx, campaign)),
        code=code if sitting.row.status in sittings.UNDER_WAY else None,
        link=completion_url(campaign.api, code),
    )


async def ready(request: Request) -> Response:
    """Tell someone who can read this market's database that they have reached it, and whether it has a token."""
    from crowdjury.market.prolific.client import has_token

    check_seal(request, "prolific ready")
    return JSONResponse({"market": gateway_of(request).market.seal("prolific reached"), "token": has_token()})


def _own_sitting(visit: Visit) -> Sitting:
    if visit.worker is None or visit.worker.recruiter != "prolific":
        raise not_found("Please go back to Prolific and open the study from there.")
    return sittings.latest(visit.tx, visit.worker.id)


def _currency(tx: Tx, campaign: Row) -> str:
    return tx.value("SELECT currency FROM market_requester WHERE id = :id", id=campaign.requester_id)


ROUTES = [
    Route("/prolific/start", arrive),
    Route("/prolific/ready/{seal}", ready),
    page(_LEAVE, leave, public=True),
    page(_LEAVE, leave, method="POST", public=True),
    page(_FINISH, finish, public=True),
]
