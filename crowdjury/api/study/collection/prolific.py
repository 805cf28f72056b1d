"""Putting a study to Prolific, in the terms of the market's recruiter. It is slow to import."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from crowdjury.api import recruitment
from crowdjury.errors import StudyError
from crowdjury.hits.pages.practice import practice_seconds
from crowdjury.hits.pages.qualification import filters
from crowdjury.hits.study import Study
from crowdjury.market import embedded
from crowdjury.market.site import languages
from crowdjury.market.store import Market, open_market
from crowdjury.orchestrator.pay.budget import Participant, Recruitment
from crowdjury.orchestrator.plan import Round

if TYPE_CHECKING:
    from crowdjury.rehearsal.person import Person


def estimated_cost(study: Study, rounds: Sequence[Round]) -> int:
    """Return what Prolific would charge at its highest fee and VAT, rewards included, without asking it."""
    settings = study.settings
    return recruitment.estimated_cost(
        _workloads(rounds),
        currency=settings.live.currency,
        minutes=settings.prolific.sitting_minutes,
        test_questions=len(study.design.test),
        practice_seconds=practice_seconds(study.design),
    )


def begin(study: Study, rounds: Sequence[Round], market: Market, ask: Callable[[str], None]) -> None:
    _set_wording(study, market)
    recruitment.begin(market, *_order(study, rounds), ask)


def rehearsed(
    study: Study, rounds: Sequence[Round], market: Market, people: Sequence["Person"]
) -> AbstractContextManager[Callable[[float], None]]:
    _set_wording(study, market)
    return recruitment.rehearsed(market, *_order(study, rounds), people)


def books_in(market_folder: Path) -> Recruitment | None:
    """Return the recruiter's books as they stand now, or None if it has not begun."""
    database = embedded.database(market_folder)
    if not database.exists():
        raise StudyError(f"What Prolific's participants were paid is in {database}, which is missing. Put it back.")
    with open_market(database, read_only=True) as market:
        if (payroll := recruitment.recruited_wages(market)) is None:
            return None
    return Recruitment(
        stand_in=payroll.stand_in,
        sittings=tuple((price.pay.cents, price.minutes, price.sittings) for price in payroll.prices),
        people=tuple(Participant(p.worker, p.hits, p.seconds, p.paid.cents, p.owed.cents) for p in payroll.people),
        paid=payroll.paid.cents,
        owed=payroll.owed.cents,
        fees=payroll.fees.cents,
    )


def _set_wording(study: Study, market: Market) -> None:
    """Give the market the study's consent text and language, in which it also describes the study on Prolific."""
    design = study.design
    market.configure(consent=design.judging.brief.consent)
    with market.transaction() as tx:
        languages.request(tx, design.catalogue.language, design.own_catalogue)


def _order(study: Study, rounds: Sequence[Round]) -> tuple[recruitment.Order, recruitment.ProlificOptions]:
    settings, chosen = study.settings, study.settings.prolific
    titles = [stage.brief.title for stage in study.design.stages]
    order = recruitment.order_for(
        titles,
        _workloads(rounds),
        filters(settings.workers, None),
        len(study.design.test),
        practice_seconds=practice_seconds(study.design),
        catalogue=study.design.catalogue,
    )
    return order, recruitment.ProlificOptions(
        chosen.sitting_minutes, chosen.workspace, chosen.project, chosen.signed_urls
    )


def _workloads(rounds: Sequence[Round]) -> list[recruitment.Workload]:
    """Where each person's share is capped, more people do fewer pages each, and every one of them costs a sitting."""
    workloads = []
    for stage in rounds:
        people = max(math.ceil(stage.assignments / stage.hits), stage.capped_people)
        pages = math.ceil(stage.assignments / people) if people == stage.capped_people else stage.hits
        workloads.append(
            recruitment.Workload(pages, people, math.ceil(stage.rewards / stage.assignments), stage.seconds)
        )
    return workloads
