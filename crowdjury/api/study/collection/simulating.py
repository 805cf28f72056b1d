"""Giving a simulated run its crowd."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from crowdjury.api.study.collection.launching import Launch
from crowdjury.api.study.team import rehearsal_team
from crowdjury.market.store import Market
from crowdjury.orchestrator.status import Status
from crowdjury.rehearsal.crowd import Pacing, invited
from crowdjury.rehearsal.knowledge import Knowledge, pages_in
from crowdjury.rehearsal.person import Person, people_for


@contextmanager
def simulated_wait(launched: Launch, market: Market) -> Iterator[Callable[[Status], None]]:
    """Yield what `run` does between polls in a rehearsal: let the crowd work for a while."""
    study, store, rounds = launched.study, launched.store, launched.plan.rounds
    knowledge = Knowledge(store.design, study.truth(), pages_in(store))
    people = people_for(knowledge)
    if study.settings.is_lab:
        names = rehearsal_team(study.settings).names
        people = [replace(person, name=name) for name, person in zip(names, itertools.cycle(people))]
    with _at_work(launched, market, people) as work:
        pacing = Pacing(rounds[-1].seconds / min(study.settings.simulate.workers, len(people)))

        def wait(status: Status) -> None:
            if not study.settings.simulate.truth:
                _mark_synthetic(launched)
            work(pacing.next_interval(status.assignments, status.awaited))
            if knowledge.made_up:
                _mark_synthetic(launched)

        yield wait


def _at_work(launched: Launch, market: Market, people: list[Person]) -> AbstractContextManager[Callable[[float], None]]:
    """Bring `people` in as the study's recruiter would, and give a function that lets them work for some seconds."""
    if launched.study.settings.live.recruiter == "prolific":
        from crowdjury.api.study.collection import prolific

        return prolific.rehearsed(launched.study, launched.plan.rounds, market, people)
    return nullcontext(invited(market, people).work)


def _mark_synthetic(launched: Launch) -> None:
    launched.store.run.synthetic = True
    launched.store.save_run()
