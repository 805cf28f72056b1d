"""The study on Prolific: made once, and kept at the number of places that the open work needs."""

import json
from bisect import bisect_right
from html import escape
from typing import Any

from crowdjury.market.prolific import books, sittings, tables
from crowdjury.market.prolific.books import Books
from crowdjury.market.prolific.client import Client
from crowdjury.market.store import Market, Row

IDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
# Fixed screen-out pay exists only in some workspaces. A return and a bonus work in all of them.
RETURNS = {
    "declined": ("NO_CONSENT", "You did not consent."),
    "failed": ("OTHER", "You did not pass the qualification test."),
    "no_work": ("OTHER", "No work was left for you."),
    "left": ("OTHER", "You did not finish the study."),
}
PLEASE_RETURN = "Please return your submission. Any time that you spent working is then paid as a bonus."
_CLOSED = ("UNPUBLISHED", "PAUSED", "AWAITING REVIEW", "COMPLETED")


def observe(market: Market, client: Client, campaign_id: str, study_id: str) -> None:
    """Record the study and its submissions. A submission that is no longer under way ends its sitting."""
    # In this order, nobody who took a place before the study closed can be missing from the list.
    status, total = client.study(study_id)
    submissions = client.submissions(study_id)
    with market.transaction() as tx:
        campaign = sittings.campaign(tx, campaign_id)
        known = {sitting.row.id: sitting.row.status for sitting in sittings.of_campaign(tx, campaign)}
        for entry in submissions:
            if known.get(entry.id) != entry.status:
                person = sittings.person(market, entry.participant)
                tx.insert(tables.Sitting, id=entry.id, campaign_id=campaign_id, person=person, status=entry.status)
                tx.update(tables.Sitting, entry.id, status=entry.status, code=entry.code, refusal=None)
        for lapsed in known.keys() - {entry.id for entry in submissions}:  # a reservation that was never taken up
            tx.run("DELETE FROM market_prolific_sitting WHERE id = :id AND worker_id IS NULL", id=lapsed)
        everyone = sittings.of_campaign(tx, campaign)
        for sitting in everyone:
            if not sitting.working and sitting.row.status not in ("PROCESSING", "UNKNOWN"):
                sittings.end(tx, sitting, "interrupted")
        free = max(0, total - sum(sitting.holds_place for sitting in everyone))
        changes: dict[str, Any] = {"status": status, "places": total, "open_places": free * (status not in _CLOSED)}
        if status == "ACTIVE":
            changes["may_restart"] = False
        halted = status == "PAUSED" or (status == "COMPLETED" and free)
        if halted and campaign.state == "recruiting" and not campaign.may_restart:  # by hand, on Prolific's site
            changes["state"] = "paused"
        tx.update(tables.Campaign, campaign_id, **changes)


def close(market: Market, client: Client, current: Books) -> None:
    """Let nobody new in, unless the study is wanted, has work for them and can be paid for."""
    campaign = current.campaign
    unwanted = campaign.state != "recruiting" or (campaign.open_places and not current.people_needed)
    if campaign.state == "finished" and campaign.status in ("ACTIVE", "PAUSED"):
        action = "STOP"
    elif campaign.status == "ACTIVE" and (unwanted or current.spare(campaign.open_places) < 0):
        action = "PAUSE"
    else:
        return
    with market.transaction() as tx:
        tx.update(tables.Campaign, campaign.id, may_restart=True)
    client.move_study(campaign.study_id, action)
    observe(market, client, campaign.id, campaign.study_id)


def open_up(market: Market, client: Client, stale: Books) -> None:
    """Open the places that the work needs, as far as the account covers them. The money is debited first."""
    campaign = stale.campaign
    if campaign.state != "recruiting" or campaign.status not in ("ACTIVE", *_CLOSED) or not stale.people_needed:
        return
    with market.transaction() as tx:
        tx.one("SELECT 1 FROM market_requester WHERE id = :id FOR UPDATE", id=campaign.requester_id)
        current = books.read(tx, campaign.id)
        places = _places_to_open(current)
        if not places:
            return
        tx.update(tables.Campaign, campaign.id, open_places=places, may_restart=True)
        books.balance(tx, campaign.id)
    study_id, total = campaign.study_id or _draft(market, client, campaign, places), current.taken + places
    status, had = client.study(study_id)
    if total != had:
        client.set_places(study_id, total)
        status = client.study(study_id)[0]
    if action := {"UNPUBLISHED": "PUBLISH", "PAUSED": "START", "AWAITING REVIEW": "START"}.get(status):
        client.move_study(study_id, action)
    observe(market, client, campaign.id, study_id)


def _places_to_open(current: Books) -> int:
    """Return how many places should be free, or 0 to leave the study as it is."""
    campaign = current.campaign
    wanted = current.people_needed - sum(sitting.returning(current.now) for sitting in current.sittings)
    unused = 0 if campaign.status == "UNPUBLISHED" else max(0, campaign.places - current.taken)
    # A total cannot be lowered, and only a higher one reopens a completed study.
    fewest = unused + (campaign.status in ("ACTIVE", "COMPLETED") or not unused)
    if not current.people_needed or (wanted <= unused and (campaign.status == "ACTIVE" or not unused)):
        return 0
    options = range(fewest, max(wanted, fewest) + 1)
    affordable = bisect_right(options, 0, key=lambda places: -current.spare(places))
    if not affordable:
        raise current.out_of_funds(-current.spare(options[-1]), "the places that the open work needs")
    return options[affordable - 1]


def _draft(market: Market, client: Client, campaign: Row, places: int) -> str:
    """Prolific has no idempotency keys, so look for a draft whose reply was lost before making one."""
    study_id = client.find_study(campaign.project, campaign.id) or client.create_study(form(market, campaign, places))
    with market.transaction() as tx:
        tx.update(tables.Campaign, campaign.id, study_id=study_id)
    return study_id


def form(market: Market, campaign: Row, places: int) -> dict[str, Any]:
    """Return the study as Prolific takes it."""
    paragraphs = (
        campaign.description,
        "You will do a series of short tasks on our own site. It asks for consent first, and may give a short test.",
        "If you do not pass, or no work is left, we ask you to return your submission and pay your time as a bonus.",
    )
    endings: dict[str, tuple[str, dict[str, str]]] = {"done": ("COMPLETED", {"action": "MANUALLY_REVIEW"})}
    for outcome, (kind, why) in RETURNS.items():
        endings[outcome] = kind, {"action": "REQUEST_RETURN", "return_reason": f"{why} {PLEASE_RETURN}"}
    query = "&".join(f"{name}={{{{%{name}%}}}}" for name in IDS)
    return {
        "name": campaign.title,
        "internal_name": campaign.id,
        "description": "".join(f"<p>{escape(text)}</p>" for text in paragraphs),
        "project": campaign.project,
        "external_study_url": f"{campaign.public_url}/prolific/start?{query}",
        "prolific_id_option": "url_parameters",
        "total_available_places": places,
        "estimated_completion_time": campaign.minutes,
        "maximum_allowed_time": sittings.price_of(campaign).minutes_allowed,
        "reward": campaign.pay,
        "filters": json.loads(campaign.filters),
        "completion_codes": [
            {"code": sittings.code(market, campaign, outcome), "code_type": kind, "actions": [action]}
            for outcome, (kind, action) in endings.items()
        ],
    } | ({"is_external_study_url_secure": True} if campaign.signed else {})
