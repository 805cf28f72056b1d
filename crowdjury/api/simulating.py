"""Giving a simulated run its crowd."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx

from crowdjury.api.launching import Launch
from crowdjury.api.recruiting import rehearsed
from crowdjury.market import people as invitations
from crowdjury.market.store import Market
from crowdjury.orchestrator.status import Status
from crowdjury.rehearsal.crowd import Crowd, join
from crowdjury.rehearsal.person import Knowledge, Person, people_for

_FIRST_INTERVAL = 30.0


@contextmanager
def simulated_wait(launched: Launch, market: Market) -> Iterator[Callable[[Status], None]]:
    """Yield what `run` does between polls in a rehearsal: let the crowd work for a while."""
    study, store = launched.study, launched.store
    known = (*study.known(study.settings.simulate.truth), *study.design.checks)
    knowledge = Knowledge(study.settings, study.design.test, known)
    if not study.settings.simulate.truth:
        store.change_run(synthetic=True)
    seconds_per_page, longest = launched.plan.rounds[-1].seconds / study.settings.simulate.workers, _FIRST_INTERVAL

    with _crowd(launched, market, people_for(knowledge)) as work:

        def wait(status: Status) -> None:
            # A poll costs time in step with the study's size, so a large one is polled ever less often.
            nonlocal longest
            work(max(_FIRST_INTERVAL, min(longest, round(status.awaited * seconds_per_page / 4))))
            longest = round(longest * 1.3)
            if knowledge.made_up and not store.run.synthetic:
                store.change_run(synthetic=True)

        yield wait


@contextmanager
def _crowd(launched: Launch, market: Market, people: list[Person]) -> Iterator[Callable[[float], None]]:
    if launched.study.settings.live.recruiter == "prolific":
        with rehearsed(launched, market, people) as work:
            yield work
        return
    links = {invite.name: invite.link for invite in invitations.invites(market)}
    with httpx.HTTPTransport() as transport:
        visitors = []
        for person in people:
            link = links.get(person.name)
            link = link or invitations.invite(market, person.country, name=person.name, history=person.history).link
            visitors.append(join(person, link, transport))
        yield Crowd(visitors, launched.connection.clock).work
