"""Publishing a study and seeing it through. Each operation can be killed and called again."""

import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path

from crowdjury.api.study.collection.connection import reconnect
from crowdjury.api.study.collection.launching import Launch, launch
from crowdjury.api.study.collection.recruiting import Recruiter
from crowdjury.api.study.lab import links_of
from crowdjury.api.study.status import current_status
from crowdjury.confirmation import Confirm
from crowdjury.errors import StudyError
from crowdjury.hits.study import load_study
from crowdjury.market import embedded, people
from crowdjury.market.store import Market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.mturk.collecting import stalled
from crowdjury.orchestrator.stalls import explain_stall
from crowdjury.orchestrator.status import Status, status_of
from crowdjury.orchestrator.targets import open_run, target_of
from crowdjury.progress import Progress, Tell, silent, unheard

_QUICKEST_POLL, _SLOWEST_POLL = 1.0, 10.0


def publish(
    folder: str | PathLike[str],
    *,
    live: bool = False,
    endpoint: str | None = None,
    confirm: Confirm = False,
    restart: bool = False,
    progress: Progress = silent,
    tell: Tell = unheard,
) -> Status:
    """Publish whatever the study still needs: its first pages, refills or its next round.

    The sandbox needs no `confirm`; any other market does. `restart` throws a rehearsal away and begins again.
    """
    with _launch(Path(folder), live, endpoint, False, confirm, restart, progress) as launched:
        with launched.connection.turn(launched.store):
            steps.publish(launched.store, launched.connection.requester)
        _say_how_to_join(launched, tell)
        return current_status(launched.store)


def poll(
    folder: str | PathLike[str],
    *,
    run: str | None = None,
    live: bool = False,
    endpoint: str | None = None,
    progress: Progress = silent,
    tell: Tell = unheard,
) -> Status:
    """Collect new answers, apply the quality rules and pay. It orders nothing new."""
    store = open_run(Path(folder), run=run, live=live, endpoint=endpoint)
    with store, reconnect(store, progress) as connection, connection.turn(store):
        steps.poll(store, connection.requester)
        steps.notice_if_done(store)
        Recruiter(store, connection, tell).settle()
        return current_status(store)


def run(
    folder: str | PathLike[str],
    *,
    simulate: bool = False,
    live: bool = False,
    endpoint: str | None = None,
    confirm: Confirm = False,
    restart: bool = False,
    give_up: bool = False,
    progress: Progress = silent,
    tell: Tell = unheard,
) -> Status:
    """Publish, poll, pay and refill until the study is done or stopped.

    When nobody takes the open work, `tell` hears why. With `give_up`, or a simulated crowd, that is an error.
    """
    with _launch(Path(folder), live, endpoint, simulate, confirm, restart, progress) as launched:
        _say_how_to_join(launched, tell)
        with _waiting(launched) as wait:
            return _see_through(launched, wait, give_up=give_up or simulate, progress=progress, tell=tell)


def _see_through(
    launched: Launch, wait: Callable[[Status], None], *, give_up: bool, progress: Progress, tell: Tell
) -> Status:
    store, connection = launched.store, launched.connection
    recruiter = Recruiter(store, connection, tell)
    explained = None  # when the stall began that the user was last told of
    while True:
        with connection.turn(store):
            steps.poll(store, connection.requester)
            if store.run.state == "running":
                steps.publish(store, connection.requester)
            if store.run.state == "running":
                recruiter.watch()
            status = status_of(store)
            progress("Answers", status.assignments, status.assignments + status.awaited)
            if store.run.state != "running" and not status.in_progress and not recruiter.settle():
                return current_status(store)
            if store.run.state == "running" and explained != store.run.active_at and stalled(store):
                why = explain_stall(store, connection.requester)
                if give_up:
                    raise StudyError(why)
                tell(f"{why} Still waiting; Ctrl+C is safe.")
                explained = store.run.active_at
        wait(status)


def stop(
    folder: str | PathLike[str],
    *,
    run: str | None = None,
    live: bool = False,
    endpoint: str | None = None,
    wait: bool = False,
    progress: Progress = silent,
    tell: Tell = unheard,
) -> Status:
    """Withdraw open work, then collect and pay what has come in; `publish` or `run` resumes.

    People at work on a page can still submit it. With `wait` this returns once they have; otherwise poll later.
    A lab study is closed: its answers can no longer be changed, and its pages are no longer served.
    """
    with open_run(Path(folder), run=run, live=live, endpoint=endpoint) as store:
        with reconnect(store, progress) as connection:
            recruiter = Recruiter(store, connection, tell)
            with connection.turn(store):
                recruiter.stop()
                steps.stop(store, connection.requester)
            while wait and (status_of(store).in_progress or recruiter.settle()):
                connection.clock.sleep(_SLOWEST_POLL)
                with connection.turn(store):
                    steps.poll(store, connection.requester)
        if store.design.settings.is_lab:
            embedded.stop(store.database.market_folder(store.run.target))
        return current_status(store)


def _launch(
    folder: Path, live: bool, endpoint: str | None, simulate: bool, confirm: Confirm, restart: bool, progress: Progress
) -> AbstractContextManager[Launch]:
    """Only `launch` keeps the study, so that a large one's outputs are not held for the whole run."""
    study = load_study(folder)
    target = target_of(study.settings, live=live, endpoint=endpoint, simulate=simulate)
    return launch(study, target, confirm=confirm, restart=restart, progress=progress)


def _waiting(launched: Launch) -> AbstractContextManager[Callable[[Status], None]]:
    store, market = launched.store, launched.connection.market
    if market and store.run.origin == "simulated":
        from crowdjury.api.study.collection.simulating import simulated_wait

        return simulated_wait(launched, market)

    def sleep(_status: Status) -> None:
        quiet = (store.clock.now() - store.run.active_at).total_seconds()
        store.clock.sleep(min(max(quiet / 10, _QUICKEST_POLL), _SLOWEST_POLL))

    return nullcontext(sleep)


def _say_how_to_join(launched: Launch, tell: Tell) -> None:
    market, settings, origin = launched.connection.market, launched.study.settings, launched.store.run.origin
    if market is None or origin == "simulated":
        return
    country = (settings.workers.countries or ["US"])[0]
    if settings.is_lab:
        for name, link in links_of(launched.store, market).items():
            tell(f"{name}: {link}")
    elif origin == "sandbox":
        link = _sandbox_link(market, country, settings.workers.min_approved_hits)
        tell(f"Try it as a worker, one browser profile to a person: {link}")
    elif settings.live.recruiter == "invite":
        folder = shlex.quote(str(launched.study.folder))
        tell(f"Invite workers with: crowdjury market invite {folder} --live --country {country}")


def _sandbox_link(market: Market, country: str, approved_hits: int) -> str:
    """A newcomer would not pass a floor on approved HITs, so then the link is one person's, with such a history."""
    if approved_hits:
        return people.invite(market, country, history=(approved_hits, 0)).link
    shared = (invite for invite in people.invites(market) if invite.name == "sandbox")
    return (next(shared, None) or people.invite_group(market, country, name="sandbox")).link
