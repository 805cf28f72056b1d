"""Campaigns, each of which is one study on Prolific, and the lock under which they are changed."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from filelock import FileLock
from sqlmodel import col, select

from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.prolific.work.pricing import Price
from crowdjury.market.store import Market, Tx, new_id

_LOCK = 0x70726F6C  # any number that all our processes agree on
_ALL = select(Campaign).order_by(col(Campaign.created), col(Campaign.id))


def every(tx: Tx) -> list[Campaign]:
    """Return the market's campaigns, oldest first."""
    return tx.rows(_ALL)


def of_market(market: Market) -> list[Campaign]:
    with market.transaction(write=False) as tx:
        return every(tx)


def for_audience(tx: Tx, requester_id: str, audience: str) -> list[Campaign]:
    """Return the campaigns that have recruited for the same work. All but the last are finished."""
    same = [
        campaign for campaign in every(tx) if (campaign.requester_id, campaign.audience) == (requester_id, audience)
    ]
    return sorted(same, key=lambda campaign: campaign.state != "finished")


def new_name() -> str:
    return f"crowdjury-{new_id(12)}"


def price_of(campaign: Campaign) -> Price:
    return Price(campaign.pay, campaign.minutes, campaign.worth, campaign.minimum_hourly)


def agreed_price(tx: Tx, campaign: Campaign) -> Price:
    """Return the price that was quoted. A campaign for leftover work has shorter sittings than that."""
    return price_of(tx.need(Campaign, campaign.first_id) if campaign.first_id else campaign)


def completion_code(market: Market, campaign: Campaign, outcome: str) -> str:
    return market.seal(f"prolific code {campaign.id} {outcome}")[:10].upper()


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
