"""Keeping every campaign in step with Prolific. A step can be killed anywhere: the next one reads Prolific afresh."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from filelock import FileLock

from crowdjury.errors import CrowdjuryError, ServiceError
from crowdjury.market import deadlines
from crowdjury.market.prolific import books, payments, places, tables
from crowdjury.market.prolific.books import Books
from crowdjury.market.prolific.client import connect
from crowdjury.market.store import Market, Row

log = logging.getLogger("crowdjury.market")
_LOCK = 0x70726F6C  # any number that all our processes agree on


def campaigns(market: Market) -> list[Row]:
    with market.transaction(write=False) as tx:
        return list(tx.all("SELECT * FROM market_prolific_campaign ORDER BY created, id"))


def step(market: Market) -> None:
    """Do all that is due. What goes wrong is kept as the campaign's problem, and tried again next time."""
    deadlines.sweep(market)
    with exclusive(market):
        for campaign in campaigns(market):
            problem = " ".join(_advance(market, campaign.id)) or None
            if problem and problem != campaign.problem:
                log.warning("Recruiting on Prolific: %s", problem)
            with market.transaction() as tx:
                books.balance(tx, campaign.id)
                tx.update(tables.Campaign, campaign.id, problem=problem, checked=tx.now)


def close(market: Market, state: str) -> None:
    """Have every campaign paused or finished, and return only once Prolific lets nobody new in."""
    with exclusive(market), market.transaction() as tx:
        tx.run("UPDATE market_prolific_campaign SET state = :state WHERE state != 'finished'", state=state)
    step(market)
    for campaign in campaigns(market):
        if campaign.open_places or campaign.status == "ACTIVE":
            raise ServiceError(
                f"The study on Prolific is still open. {campaign.problem or 'It is busy.'} "
                "A market that is running keeps trying to close it. To be sure, pause it on Prolific's site."
            )


def settle(market: Market, submission_id: str, *, paid: bool) -> None:
    """Take the operator's word on a submission, after looking at Prolific once more."""
    step(market)
    with exclusive(market):
        payments.decide(market, submission_id, paid=paid)
    step(market)


@contextmanager
def exclusive(market: Market) -> Iterator[None]:
    """Let one thread of one process deal with Prolific at a time. Both kinds of lock die with their process."""
    if market.dialect == "sqlite":
        with FileLock(f"{market.engine.url.database}.prolific.lock"):
            yield
    else:
        with market.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            yield


def _advance(market: Market, campaign_id: str) -> list[str]:
    def read() -> Books:
        with market.transaction(write=False) as tx:
            return books.read(tx, campaign_id)

    current = read()
    campaign, problems = current.campaign, list(current.refusals[:1])
    if _idle(current):
        return problems
    try:
        client = connect(campaign.api, market.clock, sandbox=market.settings.sandbox)
        if campaign.study_id:
            places.observe(market, client, campaign_id, campaign.study_id)
        else:  # what was set aside for a draft that was never made
            with market.transaction() as tx:
                tx.update(tables.Campaign, campaign_id, open_places=0)
    except CrowdjuryError as error:
        return [str(error)]
    # People who are owed money come before new ones, and a fault in one part holds up no other.
    for part in (places.close, payments.read_back, payments.pay, payments.reconcile, places.open_up):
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
