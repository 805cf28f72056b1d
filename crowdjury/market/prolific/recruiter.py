"""Keeping every campaign in step with Prolific. A step can be killed anywhere: the next one reads Prolific afresh."""

import logging
from typing import Literal

from sqlalchemy import update
from sqlmodel import col

from crowdjury.errors import CrowdjuryError, ServiceError
from crowdjury.market.prolific import campaigns
from crowdjury.market.prolific.client import connect
from crowdjury.market.prolific.pay import books, payments, sittings
from crowdjury.market.prolific.pay.books import Books
from crowdjury.market.prolific.pay.payments import Decision
from crowdjury.market.prolific.studies import leftovers, places
from crowdjury.market.prolific.studies.observing import observe
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.store import Market
from crowdjury.market.work import deadlines

log = logging.getLogger("crowdjury.market")
_LANDING_PAUSES = (0.5, 1.5, 4, 8, 16)
# People who are owed money come before new ones.
_PARTS = (leftovers.replace_study, places.close, payments.read_back, payments.pay, payments.reconcile, places.open_up)


def step(market: Market) -> None:
    """Do all that is due. What goes wrong is kept as the campaign's problem, and tried again next time."""
    deadlines.sweep(market)
    with campaigns.exclusive(market):
        done: set[str] = set()
        # A campaign may add its own successor, which can open only after it has closed and freed its money.
        while due := [campaign for campaign in campaigns.of_market(market) if campaign.id not in done]:
            for campaign in sorted(due, key=lambda campaign: campaign.state != "finished"):
                done.add(campaign.id)
                problem = " ".join(_advance(market, campaign.id)) or None
                if problem and problem != campaign.problem:
                    log.warning("Recruiting on Prolific: %s", problem)
                with market.transaction() as tx:
                    books.balance(tx, campaign.id)
                    tx.update(Campaign, campaign.id, problem=problem, checked=tx.now)


def close(market: Market, state: Literal["paused", "finished"]) -> None:
    """Have every campaign paused or finished, and return only once Prolific lets nobody new in."""
    affected = col(Campaign.state) == "recruiting" if state == "paused" else col(Campaign.state) != "finished"
    with campaigns.exclusive(market), market.transaction() as tx:
        tx.execute(update(Campaign).where(affected).values(state=state))
    step(market)
    for campaign in campaigns.of_market(market):
        if campaign.open_places or campaign.status == "ACTIVE":
            raise ServiceError(
                f"The study on Prolific is still open. {campaign.problem or 'It is busy.'} "
                "A market that is running keeps trying to close it. To be sure, pause it on Prolific's site."
            )


def settle(market: Market, submission_id: str, decision: Decision) -> None:
    """Carry out the operator's decision on a submission, and wait half a minute at most for Prolific to show it."""
    step(market)
    with campaigns.exclusive(market):
        payments.decide(market, submission_id, decision)
    step(market)
    for pause in _LANDING_PAUSES:
        with market.transaction(write=False) as tx:
            if sittings.find(tx, submission_id).next_step(tx.now)[0] != "wait":
                return
        market.clock.sleep(pause)
        step(market)


def _advance(market: Market, campaign_id: str) -> list[str]:
    def read() -> Books:
        with market.transaction(write=False) as tx:
            return books.read(tx, campaign_id)

    current = read()
    problems = list(current.refusals[:1])
    if _idle(current):
        return problems
    try:
        client = connect(market, current.campaign.api)
        observe(market, client, campaign_id)
    except CrowdjuryError as error:
        return [str(error)]
    for part in _PARTS:  # a fault in one holds up no other
        try:
            part(market, client, read())
        except ServiceError as error:
            problems.append(str(error))
    return problems


def _idle(current: Books) -> bool:
    """Whether Prolific need not be asked."""
    campaign = current.campaign
    return not (
        campaign.open_places
        or campaign.status == "ACTIVE"
        or (campaign.state, campaign.status) == ("finished", "PAUSED")
        or (campaign.state == "recruiting" and current.work)
        or campaign.reconciled_pay != current.paid_by_prolific
        or any(sitting.next_step(current.now)[0] != "settled" for sitting in current.sittings)
    )
