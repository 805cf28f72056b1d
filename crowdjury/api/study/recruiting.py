"""Wiring a study to Prolific. The orchestrator sees only the recruiter's books."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from crowdjury.api import recruitment
from crowdjury.api.study.connection import Connection
from crowdjury.errors import StudyError
from crowdjury.hits.pages.practice import practice_seconds
from crowdjury.hits.pages.qualification import filters
from crowdjury.hits.settings import Settings
from crowdjury.hits.study import Study
from crowdjury.market import embedded
from crowdjury.market.site import languages
from crowdjury.market.store import Market, open_market
from crowdjury.orchestrator.pay.budget import Participant, Recruitment
from crowdjury.orchestrator.pay.paying import reconcile
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target
from crowdjury.progress import Tell

if TYPE_CHECKING:
    from crowdjury.orchestrator.plan import Round
    from crowdjury.rehearsal.person import Person


def uses_prolific(settings: Settings, target: Target) -> bool:
    return settings.live.recruiter == "prolific" and target.origin != "sandbox" and not target.endpoint


def estimated_cost(study: Study, rounds: Sequence["Round"]) -> int:
    """Return what Prolific would charge at its highest fee and VAT, rewards included, without asking it."""
    settings = study.settings
    return recruitment.estimated_cost(
        _workloads(rounds),
        currency=settings.live.currency,
        minutes=settings.prolific.sitting_minutes,
        test_questions=len(study.design.test),
        practice_seconds=practice_seconds(study.design),
    )


def begin(study: Study, rounds: Sequence["Round"], market: Market, ask: Callable[[str], None]) -> None:
    _set_wording(study, market)
    recruitment.begin(market, *_order(study, rounds), ask)


def rehearsed(
    study: Study, rounds: Sequence["Round"], market: Market, people: Sequence["Person"]
) -> AbstractContextManager[Callable[[float], None]]:
    _set_wording(study, market)
    return recruitment.rehearsed(market, *_order(study, rounds), people)


class Recruiter:
    """What a run does about its recruiter at each step, which is nothing unless it has one. It says each thing once."""

    def __init__(self, store: Store, connection: Connection, tell: Tell) -> None:
        self._store, self._requester, self._tell, self._told = store, connection.requester, tell, ""
        self._market = connection.market if uses_prolific(store.design.settings, Target.of(store.run)) else None

    def watch(self) -> None:
        """Say what holds recruiting up. Out of funds with nobody at work, the run pauses."""
        if not self._market or not (holdup := recruitment.watch_recruiting(self._market)):
            return
        if holdup.out_of_funds:
            self._store.run.state, self._store.run.note = "paused", holdup.message
            self._store.save_run()
            self.stop()
            raise StudyError(f"The study is paused, and nothing is lost. {holdup.message}")
        self._say(holdup.message)

    def settle(self) -> bool:
        """Return whether people are still being paid. Once they are not, end a finished study on Prolific."""
        if not self._market:
            return False
        run = self._store.run
        result = recruitment.settle_recruiting(
            self._market, finished=run.state == "done", simulated=run.origin == "simulated"
        )
        reconcile(self._store, self._requester)  # settling may have moved money since the poll
        if result.out_of_funds:
            raise StudyError(" ".join(result.messages))
        self._say("\n".join(result.messages))
        return result.waiting

    def stop(self) -> None:
        if self._market:
            recruitment.stop_recruiting(self._market)

    def _say(self, message: str) -> None:
        if message and message != self._told:
            self._told = message
            self._tell(message)


def books_of(store: Store) -> Recruitment | None:
    """Return the recruiter's books as they stand now, for a run that has one."""
    database = embedded.database(store.database.market_folder(store.run.target))
    if not uses_prolific(store.design.settings, Target.of(store.run)):
        return None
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


def _order(study: Study, rounds: Sequence["Round"]) -> tuple[recruitment.Order, recruitment.ProlificOptions]:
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


def _workloads(rounds: Sequence["Round"]) -> list[recruitment.Workload]:
    """Where each person's share is capped, more people do fewer pages each, and every one of them costs a sitting."""
    workloads = []
    for r in rounds:
        people = max(math.ceil(r.assignments / r.hits), r.capped_people)
        pages = math.ceil(r.assignments / people) if people == r.capped_people else r.hits
        workloads.append(recruitment.Workload(pages, people, math.ceil(r.rewards / r.assignments), r.seconds))
    return workloads
