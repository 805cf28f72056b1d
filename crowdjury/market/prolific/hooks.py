"""Where the market calls its recruiter. Prolific's client is loaded only once it is needed."""

from typing import TYPE_CHECKING

from sqlalchemy import func
from sqlmodel import select

from crowdjury.clock import VirtualClock
from crowdjury.errors import ServiceError
from crowdjury.language.catalogue import Catalogue
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.screening.eligibility import Scope
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import WorkerAccount

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

POLL_SECONDS = 5
_LAST_CHECKED = select(func.min(Campaign.checked))


def routes(market: Market) -> list["BaseRoute"]:
    from crowdjury.market.prolific.site.pages import ROUTES

    return list(ROUTES)


def scope(tx: Tx, worker: WorkerAccount, catalogue: Catalogue) -> Scope:
    from crowdjury.market.prolific.site.pages import confine

    return confine(tx, worker, catalogue)


def tick(market: Market) -> None:
    """Take a recruiting step, if one is due."""
    if isinstance(market.clock, VirtualClock):  # whoever moves that clock also takes the steps
        return
    checked = _last_checked(market)
    if checked is not None and market.now() >= checked + POLL_SECONDS:
        from crowdjury.market.prolific.recruiter import step

        step(market)


def pause(market: Market) -> None:
    """Pause recruiting. A failure is raised only the first time, so that an outage cannot make stopping impossible."""
    if market.settings.sandbox or _last_checked(market) is None:
        return
    from crowdjury.market.prolific import campaigns, recruiter

    first = any(campaign.state == "recruiting" for campaign in campaigns.of_market(market))
    try:
        recruiter.close(market, "paused")
    except ServiceError as error:
        if first:
            raise ServiceError(f"{error} Then repeat this command, which will go ahead.") from None


def _last_checked(market: Market) -> int | None:
    with market.transaction(write=False) as tx:
        return tx.only(_LAST_CHECKED)
