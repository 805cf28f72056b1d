"""Wiring a study to Prolific. The orchestrator never learns of it, and a study without it loads none of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pandas as pd

from crowdjury.api.connection import Connection, market_folder
from crowdjury.errors import StudyError
from crowdjury.hits.qualification import filters
from crowdjury.hits.study import Study
from crowdjury.market import embedded
from crowdjury.market.prolific import hooks, pricing
from crowdjury.market.prolific.audience import audience_of
from crowdjury.market.requirements import Requirement
from crowdjury.market.store import Market, open_market
from crowdjury.orchestrator.estimate import Round
from crowdjury.orchestrator.store import Store

if TYPE_CHECKING:
    from crowdjury.api.launching import Launch
    from crowdjury.api.planning import Plan
    from crowdjury.market.prolific.standing import Standing
    from crowdjury.rehearsal.person import Person

_REHEARSAL_SECONDS = 60
_last_told: WeakKeyDictionary[Market, str] = WeakKeyDictionary()


def estimated_cost(study: Study, rounds: Sequence[Round]) -> int:
    """Return what Prolific would charge at its highest fee and VAT, rewards included, without asking it."""
    work, least = _work(rounds), pricing.minimum_hourly(study.settings.live.currency)
    minutes, questions = study.settings.prolific.sitting_minutes, len(study.design.test)
    price = pricing.price(work, minutes=minutes, test_questions=questions, minimum_hourly=least)
    return pricing.with_fees(price.places(work) * price.pay, pricing.HIGHEST_MARKUP)


def begin(
    study: Study, plan: "Plan", connection: Connection, ask: Callable[[str], None], api: str | None = None
) -> None:
    """Check and show the cost, and unless `ask` raises, have the market recruit for the HITs as they appear."""
    from crowdjury.market.prolific import quoting

    settings, chosen, rounds, market = study.settings, study.settings.prolific, plan.rounds, connection.market
    if market is None:
        raise StudyError("On a remote market the operator recruits, with `crowdjury market recruit prolific`.")
    titles = [settings.wording(work.writing).title for work in rounds]
    description = f"The tasks: {'. Or: '.join(titles)}."
    audience = audience_of(tuple(map(Requirement.read, filters(settings.workers, None))))
    order = quoting.Order(" / ".join(titles), description, audience, _work(rounds), len(study.design.test), whole=True)
    # The stand-in has a workspace and a project of its own.
    where = (None, None) if api else (chosen.workspace, chosen.project)
    quote = quoting.quote(market, [order], quoting.Options(chosen.sitting_minutes, *where, chosen.signed_urls, api=api))
    ask(str(quote))
    quoting.start(market, quote)
    market.configure(consent=settings.page.consent)


@contextmanager
def rehearsed(launched: "Launch", market: Market, people: Sequence["Person"]) -> Iterator[Callable[[float], None]]:
    """Recruit from the stand-in, and give a function that lets its participants work for some seconds."""
    import httpx

    from crowdjury.rehearsal.prolific_crowd import Participants, standing_in

    with standing_in(market, launched.plan.currency) as (state, url), httpx.HTTPTransport() as transport:
        begin(launched.study, launched.plan, launched.connection, lambda quote: None, url)
        yield Participants(market, state, people, transport).work


def watch_recruiting(store: Store, connection: Connection, tell: Callable[[str], None]) -> None:
    """While a run goes on, say once what holds recruiting up. Out of funds with nobody at work, the run pauses."""
    if not (market := _recruiting_market(store, connection)):
        return
    now = _standing(market)
    paused = ["Recruiting on Prolific is paused; run the study again to resume."] * (
        any(study.state == "paused" for study in now.studies)
    )
    problem = " ".join(now.problems + paused)
    if now.out_of_funds:
        store.change_run(state="paused", note=problem)
        stop_recruiting(store, connection)
        raise StudyError(f"The study is paused, and nothing is lost. {problem}")
    if problem:
        _tell_once(market, tell, problem)


def settle_recruiting(store: Store, connection: Connection, tell: Callable[[str], None]) -> bool:
    """Return whether people are still being paid. Once not, end a finished study on Prolific and list what is left."""
    if not (market := _recruiting_market(store, connection)):
        return False
    if store.run.origin != "simulated":
        return _settle(store, market, tell)
    from crowdjury.market.prolific import recruiter
    from crowdjury.rehearsal.prolific_crowd import standing_in

    with standing_in(market, store.design.settings.live.currency):
        recruiter.step(market)
        while _settle(store, market, tell):
            market.clock.sleep(_REHEARSAL_SECONDS)
            recruiter.step(market)
    return False


def stop_recruiting(store: Store, connection: Connection) -> None:
    if store.run.origin == "live" and (market := _recruiting_market(store, connection)):
        hooks.pause(market)


def recruited_wages(store: Store) -> pd.DataFrame | None:
    """Return `paid_cents`, `owed_cents` and the `seconds` sat by `worker`, for a run that recruited on Prolific."""
    database = embedded.database(market_folder(store.database, store.run.target))
    if store.design.settings.live.recruiter != "prolific" or store.run.endpoint or not database.exists():
        return None
    with open_market(database) as market:
        rows = [(s.worker, s.paid.cents, s.owed.cents, s.seconds) for s in _standing(market).sittings if s.worker]
    sittings = pd.DataFrame(rows, columns=["worker", "paid_cents", "owed_cents", "seconds"])
    return sittings.groupby("worker", as_index=False).sum()


def _settle(store: Store, market: Market, tell: Callable[[str], None]) -> bool:
    from crowdjury.market.prolific import recruiter

    if _standing(market).out_of_funds:
        recruiter.step(market)  # the cap may have been raised a moment ago
    now = _standing(market)
    if now.out_of_funds:
        raise StudyError(f"{len(now.waiting):,} people are still to be paid. {' '.join(now.problems)}")
    if now.waiting:
        if store.run.origin == "live":
            _tell_once(market, tell, " ".join(["Some sittings on Prolific are still open or unpaid.", *now.problems]))
        return True
    if store.run.state == "done" and not all(study.state == "finished" and study.reconciled for study in now.studies):
        recruiter.close(market, "finished")
        now = _standing(market)
    for sitting in now.unresolved:
        tell(f"Prolific submission {sitting.submission} is owed {sitting.owed} and needs you. {sitting.note}")
    if now.unresolved:
        tell("Decide each with: crowdjury market recruit settle SUBMISSION DIR --live --pay (or --paid)")
    return bool(now.waiting)


def _tell_once(market: Market, tell: Callable[[str], None], message: str) -> None:
    if _last_told.get(market) != message:
        _last_told[market] = message
        tell(message)


def _recruiting_market(store: Store, connection: Connection) -> Market | None:
    recruits = store.design.settings.live.recruiter == "prolific" and store.run.origin != "sandbox"
    return connection.market if recruits else None


def _standing(market: Market) -> "Standing":
    from crowdjury.market.prolific.standing import standing

    return standing(market)


def _work(rounds: Sequence[Round]) -> list[pricing.Round]:
    return [pricing.Round(r.hits, math.ceil(r.assignments / r.hits), r.reward, r.seconds) for r in rounds]
