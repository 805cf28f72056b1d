"""Recruiting through Prolific for any open HITs of a market."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from crowdjury.clock import Clock
from crowdjury.errors import InputError
from crowdjury.market.prolific import quoting, recruiter, standing
from crowdjury.market.store import Market


@dataclass(frozen=True)
class Recruiting:
    """The studies on Prolific, and their sittings. A sitting whose `step` is "operator" needs `settle`."""

    studies: pd.DataFrame
    sittings: pd.DataFrame


def recruit(
    market: Market,
    *,
    confirm: bool | Callable[[str], bool] = False,
    minutes: int = 10,
    seconds: float | None = None,
    workspace: str | None = None,
    project: str | None = None,
    signed_urls: bool = False,
    requester: str | None = None,
) -> Recruiting:
    """Open sittings of `minutes` for a requester's HITs, which take `seconds` each. The served market does the rest.

    `confirm` is True, or a function that is shown the checked cost and says whether to go on. Calling this again
    resumes; it never makes a second study for the same work.
    """
    if not 1 <= minutes <= 240 or not (seconds is None or 0 < seconds <= 14_400):
        raise InputError("A sitting lasts from 1 to 240 minutes, and a HIT more than 0 and up to 14,400 seconds.")
    options = quoting.Options(minutes, workspace, project, signed_urls, requester)
    quote = quoting.quote(market, quoting.open_orders(market, requester, seconds), options)
    if not (confirm(str(quote)) if callable(confirm) else confirm):
        raise InputError(f"{quote}\nThis was not confirmed, so nothing was spent. Pass confirm=True to agree.")
    quoting.start(market, quote)
    recruiter.step(market)
    return status(market)


def status(market: Market) -> Recruiting:
    """Return what the market last read from Prolific. It makes no call."""
    now = standing.standing(market)
    return Recruiting(_frame(standing.Study, now.studies), _frame(standing.Attendance, now.sittings))


def pause(market: Market, *, end: bool = False) -> Recruiting:
    """Let nobody new in; people at work finish and are paid. `end` also frees the money for unused places."""
    recruiter.close(market, "finished" if end else "paused")
    return status(market)


def settle(market: Market, submission: str, *, paid: bool) -> Recruiting:
    """Decide a sitting that was left to the operator: the person has been `paid`, or else is to be paid now."""
    recruiter.settle(market, submission, paid=paid)
    return status(market)


@contextmanager
def stand_in(port: int = 0, currency: str = "USD") -> Iterator[str]:
    """Serve a stand-in for Prolific on loopback during the block, and give the URL for PROLIFIC_API_URL."""
    from crowdjury.market.prolific.pricing import minimum_hourly
    from crowdjury.rehearsal.prolific_api import Api
    from crowdjury.rehearsal.prolific_server import serving
    from crowdjury.rehearsal.prolific_state import StandIn

    minimum_hourly(currency)
    with serving(Api(StandIn(Clock(), currency, delay=3)), port) as url:
        yield url


def _frame(kind: Any, rows: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, rows), columns=[column.name for column in fields(kind)], dtype=object)
