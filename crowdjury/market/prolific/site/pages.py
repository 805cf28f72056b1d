"""A participant's way through the worker site: arriving, keeping to their sitting, and leaving with a code."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from crowdjury.errors import InputError
from crowdjury.language import formats
from crowdjury.language.catalogue import Catalogue
from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.addresses import completion_url, has_token
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.pay.sittings import Outcome, Sitting
from crowdjury.market.prolific.tables import Campaign, StoredSitting
from crowdjury.market.prolific.work.audience import VOUCHED, audience_of
from crowdjury.market.screening import eligibility, qualifications
from crowdjury.market.screening.eligibility import Scope
from crowdjury.market.serving.gateway import gateway_of
from crowdjury.market.site.web import Redirect, Visit, check_seal, not_found, page, redirect, sign_in
from crowdjury.market.store import Tx
from crowdjury.market.tables import RequesterAccount, WorkerAccount
from crowdjury.market.work import assignments, offers
from crowdjury.market.work.hit_types import HITType

_FINISH, _LEAVE = "/prolific/finish", "/prolific/leave"


def confine(tx: Tx, worker: WorkerAccount, catalogue: Catalogue) -> Scope:
    """Return what a participant may work on, or end their sitting and send them to its last page."""
    sitting = sittings.latest(tx, worker.id)
    if worker.consented and _may_reconsider(sitting):
        sitting = sittings.resume(tx, sitting)
    if sitting.row.outcome:
        raise Redirect(_FINISH)
    campaign = tx.need(Campaign, sitting.row.campaign_id)
    # A slow worker is let go with full pay before that pay falls below Prolific's hourly minimum.
    overtime = sitting.tally.hits and tx.now - (sitting.row.arrived or tx.now) >= sitting.price.last_call

    def admits(terms: HITType) -> bool:
        try:
            return (
                not overtime
                and sitting.fits(terms.reward)
                and audience_of(terms.requirements).name == campaign.audience
            )
        except InputError:
            return False

    note = _note(tx, campaign, sitting, catalogue)
    scope = Scope(campaign.requester_id, admits, VOUCHED, note, _LEAVE, deadline=sitting.deadline)
    if worker.consented:
        tx.update(StoredSitting, sitting.row.id, seen=tx.now)
        if outcome := _ending(tx, worker, sitting, scope):
            sittings.end(tx, sitting, outcome)
            raise Redirect(_FINISH)
    return scope


def _note(tx: Tx, campaign: Campaign, sitting: Sitting, catalogue: Catalogue) -> str:
    """Say what the sitting pays, and how far it has got."""
    terms = catalogue.ngettext(
        "Prolific pays %(pay)s for this %(num)s-minute sitting, task rewards included.",
        "Prolific pays %(pay)s for this %(num)s-minute sitting, task rewards included.",
        campaign.minutes,
        pay=formats.money(catalogue, campaign.pay, _currency(tx, campaign)),
    )
    if not sitting.tally.taken:
        return " ".join((terms, catalogue.gettext("It ends by itself.")))
    done = catalogue.ngettext(
        "%(done)s of %(num)s task done.", "%(done)s of %(num)s tasks done.", sitting.size, done=sitting.tally.hits
    )
    return f"{terms} {done}"


def _may_reconsider(sitting: Sitting) -> bool:
    """Whether someone who declined can still consent: they can until they hand their place back."""
    return sitting.row.outcome == "declined" and sitting.row.status in sittings.UNDER_WAY


def _ending(tx: Tx, worker: WorkerAccount, sitting: Sitting, scope: Scope) -> Outcome | None:
    """Return how the sitting ends, or None while the participant has work or a test that could lead to some."""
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
    return "done" if sitting.tally.hits else outcome  # running out of work is not their doing


async def arrive(request: Request) -> Response:
    from crowdjury.market.prolific.site.arrivals import admit  # which loads httpx and the cryptography package

    gateway = gateway_of(request)
    gateway.count_stranger(request)
    worker = await gateway.compute(lambda: admit(gateway.market, request.query_params, request.cookies.values()))
    response = redirect(_FINISH)  # which sends on to the work whoever has not finished
    sign_in(request, gateway.market, response, worker)
    return response


def leave(visit: Visit) -> Response:
    worker = _participant(visit)
    sitting = sittings.latest(visit.tx, worker.id)
    if sitting.row.outcome is None and worker.consented and visit.request.method != "POST":
        return visit.show("prolific_leave.html")
    sittings.end(visit.tx, sitting, "left" if worker.consented else "declined")
    return redirect(_FINISH)


def finish(visit: Visit) -> Response:
    sitting = sittings.latest(visit.tx, _participant(visit).id)
    if sitting.row.outcome is None:
        return redirect("/")
    campaign = visit.tx.need(Campaign, sitting.row.campaign_id)
    code = campaigns.completion_code(visit.market, campaign, sitting.row.outcome)
    return visit.show(
        "prolific_finish.html",
        sitting=sitting.row,
        hits=sitting.tally.hits,
        may_reconsider=_may_reconsider(sitting),
        pay=sitting.earned,
        currency=_currency(visit.tx, campaign),
        code=code if sitting.row.status in sittings.UNDER_WAY else None,
        link=completion_url(campaign.api, code),
    )


async def ready(request: Request) -> Response:
    """Tell someone who can read this market's database that they have reached it, and whether it has a token."""
    check_seal(request, "prolific ready")
    return JSONResponse({"market": gateway_of(request).market.seal("prolific reached"), "token": has_token()})


def _participant(visit: Visit) -> WorkerAccount:
    if visit.worker is None or visit.worker.recruiter != "prolific":
        raise not_found("Please go back to Prolific and open the study from there.")
    return visit.worker


def _currency(tx: Tx, campaign: Campaign) -> str:
    return tx.need(RequesterAccount, campaign.requester_id).currency


ROUTES = [
    Route("/prolific/start", arrive),
    Route("/prolific/ready/{seal}", ready),
    page(_LEAVE, leave, public=True),
    page(_LEAVE, leave, method="POST", public=True),
    page(_FINISH, finish, public=True),
]
