"""Recruiting a study's workers through Prolific. It takes a market and plain values, and knows nothing of runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from crowdjury.language.catalogue import ENGLISH, Catalogue
from crowdjury.market.prolific import hooks, progress
from crowdjury.market.prolific.pay.payroll import Payroll, payroll
from crowdjury.market.prolific.progress import Holdup, Settlement
from crowdjury.market.prolific.studies import quoting
from crowdjury.market.prolific.studies.orders import Order, ProlificOptions
from crowdjury.market.prolific.work import pricing
from crowdjury.market.prolific.work.audience import audience_of
from crowdjury.market.prolific.work.pricing import Workload
from crowdjury.market.screening.requirements import Requirement
from crowdjury.market.store import Market

if TYPE_CHECKING:
    from crowdjury.rehearsal.person import Person


def order_for(
    titles: Sequence[str],
    rounds: Sequence[Workload],
    requirements: Sequence[Mapping[str, Any]],
    test_questions: int,
    *,
    practice_seconds: float = 0,
    catalogue: Catalogue = ENGLISH,
) -> Order:
    """Describe a whole study, done or not. `requirements` are its locale and approval ones, as MTurk's API has them."""
    audience = audience_of(tuple(Requirement.read(dict(requirement)) for requirement in requirements))
    title = " / ".join(titles)
    description = catalogue.gettext("The tasks: %(titles)s.", titles=title)
    return Order(title, description, audience, rounds, test_questions, whole=True, practice_seconds=practice_seconds)


def estimated_cost(
    rounds: Sequence[Workload], *, currency: str, minutes: int, test_questions: int, practice_seconds: float = 0
) -> int:
    """Return the cents that Prolific would charge at its highest fee and VAT, rewards included, without asking it."""
    return pricing.highest_cost(
        rounds, currency=currency, minutes=minutes, test_questions=test_questions, practice_seconds=practice_seconds
    )


def begin(market: Market, order: Order, options: ProlificOptions, ask: Callable[[str], object]) -> None:
    """Check and show the cost, and unless `ask` raises, have the market recruit for the HITs as they appear."""
    quote = quoting.quote(market, [order], options)
    ask(str(quote))
    quoting.start(market, quote)


@contextmanager
def rehearsed(
    market: Market, order: Order, options: ProlificOptions, people: Sequence["Person"]
) -> Iterator[Callable[[float], None]]:
    """Recruit from the rehearsal's own stand-in, and give a function that lets its people work for some seconds."""
    from crowdjury.market.serving.direct import DirectSite
    from crowdjury.rehearsal.prolific.crowd import Participants, standing_in

    with standing_in(market) as (state, url):
        begin(market, order, replace(options, workspace=None, project=None, api=url), lambda quote: None)
        yield Participants(market, state, people, DirectSite(market)).work


def watch_recruiting(market: Market) -> Holdup | None:
    """Return what holds recruiting up, if anything. It reads the market's database only."""
    return progress.holdup(market)


def settle_recruiting(market: Market, *, finished: bool, simulated: bool = False) -> Settlement:
    """Return whether people are still being paid. Once they are not, `finished` work has its Prolific study ended.

    For a `simulated` market, virtual time passes until they are paid.
    """
    if simulated:
        from crowdjury.rehearsal.prolific.crowd import settle

        return settle(market, finished=finished)
    return progress.settlement(market, finished=finished)


def stop_recruiting(market: Market) -> None:
    """Let nobody new in. It does nothing on a market that has play money or has never recruited."""
    hooks.pause(market)


def recruited_wages(market: Market, requester: str | None = None) -> Payroll | None:
    """Return what the report says about pay, or None if the market has never recruited."""
    return payroll(market, requester)
