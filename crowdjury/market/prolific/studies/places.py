"""Keeping a study on Prolific at the number of places that the open work needs."""

from bisect import bisect_right

from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.client import NotSent, ProlificClient, Refused
from crowdjury.market.prolific.pay import books
from crowdjury.market.prolific.pay.books import Books
from crowdjury.market.prolific.studies import drafts, leftovers
from crowdjury.market.prolific.studies.observing import CLOSED, observe
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.store import Market
from crowdjury.market.tables import RequesterAccount

_OPENING_ACTIONS = {"UNPUBLISHED": "PUBLISH", "PAUSED": "START", "AWAITING REVIEW": "START"}


def close(market: Market, client: ProlificClient, current: Books) -> None:
    """Let nobody new in, unless the study is wanted, has work for them and can be paid for."""
    campaign = current.campaign
    no_work = campaign.open_places and (not current.people_needed or leftovers.better_price(current))
    unwanted = campaign.state != "recruiting" or no_work or current.spare(campaign.open_places) < 0
    if campaign.study_id is None:
        return
    if campaign.state == "finished" and campaign.status in ("ACTIVE", "PAUSED"):
        action = "STOP"
    elif campaign.status == "ACTIVE" and unwanted:
        action = "PAUSE"
    else:
        return
    _set_may_restart(market, campaign, True)
    try:
        client.move_study(campaign.study_id, action)
    except Refused:  # so if it is paused now, that was the researcher
        _set_may_restart(market, campaign, False)
        raise
    observe(market, client, campaign.id)


def open_up(market: Market, client: ProlificClient, stale: Books) -> None:
    """Open the places that the work needs, as far as the account covers them. The money is debited first."""
    campaign = stale.campaign
    if campaign.state != "recruiting" or campaign.status not in ("ACTIVE", *CLOSED) or not stale.people_needed:
        return
    with market.transaction() as tx:
        tx.need(RequesterAccount, campaign.requester_id, lock=True)
        same_work = campaigns.for_audience(tx, campaign.requester_id, campaign.audience)
        if any(other.open_places for other in same_work if other.id != campaign.id):
            return  # the study that this one replaces is still open
        current = books.read(tx, campaign.id)
        places = 0 if leftovers.better_price(current) else _places_to_open(current)
        if not places:
            return
        with tx.editing(current.campaign) as draft:
            draft.open_places = places
            draft.may_restart = campaign.status == "PAUSED"
        books.balance(tx, campaign.id)
    study_id = campaign.study_id or drafts.create(market, client, campaign, places)
    study = client.study(study_id)
    if study.status == campaign.status:  # else the researcher may have just closed it, and more places would undo that
        if study.places != current.taken + places:
            client.set_places(study_id, current.taken + places)
            study = client.study(study_id)
        if campaign.status != "ACTIVE" and study.status in _OPENING_ACTIONS:
            _start(market, client, campaign, study_id, study.status)
    observe(market, client, campaign.id)


def _start(market: Market, client: ProlificClient, campaign: Campaign, study_id: str, status: str) -> None:
    try:
        client.move_study(study_id, _OPENING_ACTIONS[status])
    except NotSent:
        raise
    except Refused:
        if status == "AWAITING REVIEW":  # stopped while it was full, which shows in no other way
            with market.transaction() as tx, tx.editing(campaign) as draft:
                draft.state = "stopped"
        raise


def _set_may_restart(market: Market, campaign: Campaign, value: bool) -> None:
    with market.transaction() as tx, tx.editing(tx.need(Campaign, campaign.id)) as draft:
        draft.may_restart = value


def _places_to_open(current: Books) -> int:
    """Return how many places should be free, or 0 to leave the study as it is."""
    status, unused = current.campaign.status, current.unused_places
    wanted = current.people_needed - sum(sitting.returning(current.now) for sitting in current.sittings)
    if not current.people_needed or (wanted <= unused and (status == "ACTIVE" or not unused)):
        return 0
    # A total cannot be lowered, and only a higher one reopens a completed study.
    fewest = unused + 1 if status in ("ACTIVE", "COMPLETED") or not unused else unused
    options = range(fewest, max(wanted, fewest) + 1)
    # More places leave less to spare, so this counts the options that leave the account at or above zero.
    affordable = bisect_right(options, 0, key=lambda places: -current.spare(places))
    if not affordable:
        raise current.out_of_funds(-current.spare(options[-1]), "the places that the open work needs")
    return options[affordable - 1]
