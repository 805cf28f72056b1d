"""Where the market calls its recruiter. A market that does not recruit never loads the rest."""

from typing import TYPE_CHECKING

from crowdjury.clock import VirtualClock
from crowdjury.errors import ServiceError
from crowdjury.market.eligibility import Scope
from crowdjury.market.store import Market, Row, Tx

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

POLL_SECONDS = 5


def routes(market: Market) -> list["BaseRoute"]:
    from crowdjury.market.prolific.pages import ROUTES

    return list(ROUTES)


def scope(tx: Tx, worker: Row) -> Scope:
    from crowdjury.market.prolific.pages import confine

    return confine(tx, worker)


def tick(market: Market) -> None:
    if isinstance(market.clock, VirtualClock):  # whoever moves that clock also takes the steps
        return
    checked = _last_checked(market)
    if checked is not None and market.now() >= checked + POLL_SECONDS:
        from crowdjury.market.prolific.recruiter import step

        step(market)


def pause(market: Market) -> None:
    """Raise if Prolific may still send people, but only the first time: an outage must not make stopping impossible."""
    if market.settings.sandbox or _last_checked(market) is None:
        return
    from crowdjury.market.prolific.recruiter import campaigns, close

    first = any(campaign.state == "recruiting" for campaign in campaigns(market))
    try:
        close(market, "paused")
    except ServiceError as error:
        if first:
            raise ServiceError(f"{error} Then repeat this command, which will go ahead.") from None


def _last_checked(market: Market) -> int | None:
    with market.transaction(write=False) as tx:
        return tx.value("SELECT MIN(checked) FROM market_prolific_campaign")
