"""Publishing a study and seeing it through. Each operation can be killed and called again."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path

from crowdjury.api.connection import Connection, reconnect
from crowdjury.api.launching import Confirm, Launch, launch
from crowdjury.api.recruiting import settle_recruiting, stop_recruiting, watch_recruiting
from crowdjury.api.targets import open_run
from crowdjury.errors import StudyError
from crowdjury.market import people
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.collecting import stalled
from crowdjury.orchestrator.paying import reconcile
from crowdjury.orchestrator.status import Status, status_of
from crowdjury.orchestrator.store import Store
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
    with launch(
        Path(folder), live=live, endpoint=endpoint, confirm=confirm, restart=restart, progress=progress
    ) as launched:
        with launched.store.turn():
            steps.publish(launched.store, launched.connection.requester)
        _say_how_to_join(launched, tell)
        return status_of(launched.store)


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
    with reconnect(store, progress) as connection, store.turn():
        steps.poll(store, connection.requester)
        steps.notice_if_done(store)
        _unsettled(store, connection, tell)
        return status_of(store)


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
    where = {"live": live, "endpoint": endpoint, "simulate": simulate}
    with (
        launch(Path(folder), confirm=confirm, restart=restart, progress=progress, **where) as launched,
        _waiting(launched) as wait,
    ):
        store, connection, explained = launched.store, launched.connection, None
        _say_how_to_join(launched, tell)
        while True:
            with store.turn():
                steps.poll(store, connection.requester)
                if store.run.state == "running":
                    steps.publish(store, connection.requester)
                if store.run.state == "running":
                    watch_recruiting(store, connection, tell)
                status = status_of(store)
                progress("Answers", status.assignments, status.assignments + status.awaited)
                if status.state != "running" and not status.in_progress and not _unsettled(store, connection, tell):
                    return status_of(store)
                if status.state == "running" and explained != store.run.active_at and stalled(store):
                    why = steps.explain_stall(store, connection.requester)
                    if give_up or simulate:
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
    """
    store = open_run(Path(folder), run=run, live=live, endpoint=endpoint)
    with reconnect(store, progress) as connection:
        with store.turn():
            stop_recruiting(store, connection)
            steps.stop(store, connection.requester)
        while wait and (status_of(store).in_progress or _unsettled(store, connection, tell)):
            connection.clock.sleep(_SLOWEST_POLL)
            with store.turn():
                steps.poll(store, connection.requester)
        return status_of(store)


def _unsettled(store: Store, connection: Connection, tell: Tell) -> bool:
    """Whether a recruiter has yet to pay someone."""
    waiting = settle_recruiting(store, connection, tell)
    if store.design.settings.live.recruiter != "invite":  # settling may have moved money since the poll
        reconcile(store, connection.requester)
    return waiting


def _waiting(launched: Launch) -> AbstractContextManager[Callable[[Status], None]]:
    store, market = launched.store, launched.connection.market
    if market and store.run.origin == "simulated":
        from crowdjury.api.simulating import simulated_wait

        return simulated_wait(launched, market)

    def sleep(_status: Status) -> None:
        quiet = (store.clock.now() - store.run.active_at).total_seconds()
        store.clock.sleep(min(max(quiet / 10, _QUICKEST_POLL), _SLOWEST_POLL))

    return nullcontext(sleep)


def _say_how_to_join(launched: Launch, tell: Tell) -> None:
    market, settings, origin = launched.connection.market, launched.study.settings, launched.store.run.origin
    country = (settings.workers.countries or ["US"])[0]
    if market and origin == "sandbox":
        # A newcomer would not pass a floor on approved HITs, so then the link comes with a history.
        history = (settings.workers.min_approved_hits, 0)
        if history[0]:
            invite = people.invite(market, country, history=history)
        else:
            shared = (invite for invite in people.invites(market) if invite.name == "sandbox")
            invite = next(shared, None) or people.invite_group(market, country, name="sandbox")
        tell(f"Try it as a worker, one browser profile to a person: {invite.link}")
    elif market and origin == "live" and settings.live.recruiter == "invite":
        tell(f"Invite workers with: crowdjury market invite {launched.study.folder} --live --country {country}")
