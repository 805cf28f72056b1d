"""A run's progress and money, and whether people can work on it now."""

import socket
from dataclasses import replace
from os import PathLike
from pathlib import Path
from urllib.parse import urlsplit

from crowdjury.api.study.collection.collecting import up_to_date
from crowdjury.api.study.own_market import check_own_market
from crowdjury.orchestrator.mturk.pairing import OutOfStepError
from crowdjury.orchestrator.status import Status, run_command, status_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import open_run

_PATIENCE_SECONDS = 3


def status(
    folder: str | PathLike[str], *, run: str | None = None, live: bool = False, endpoint: str | None = None
) -> Status:
    """Return the counts and the accounts as of the last poll, and whether people can work now.

    It changes nothing, except that a lab study's new answers are fetched.
    """
    with up_to_date(Path(folder), run=run, live=live, endpoint=endpoint) as store:
        if not _out_of_step(store):
            return checked_status(store)
    # A command that is at work may have moved on between the reading of the study and that of its market.
    with open_run(Path(folder), run=store.run.target, read_only=True) as store:
        if why := _out_of_step(store):
            return replace(status_of(store).halted(why, ""), reconciled=False)
        return checked_status(store)


def _out_of_step(store: Store) -> str | None:
    """Say how the study and its own market disagree, if they do."""
    try:
        check_own_market(store)
    except OutOfStepError as error:
        return str(error)
    return None


def checked_status(store: Store) -> Status:
    """Return the status of a run, halted if its market cannot be reached."""
    found = current_status(store)
    if found.can_work and (why := _unreachable(store)):
        return found.halted(why, run_command(store))
    return found


def current_status(store: Store) -> Status:
    """Return the status of a run whose market is at hand."""
    if store.design.settings.live.recruiter != "prolific":
        return status_of(store)
    from crowdjury.api.study.collection.recruiting import books_of

    return status_of(store, books_of(store))


def _unreachable(store: Store) -> str | None:
    from crowdjury.market import embedded

    run = store.run
    if run.origin == "simulated":
        return "A simulated crowd works only while its command runs."
    if run.endpoint is None:
        if embedded.answering_at(store.database.market_folder(run.target)):
            return None
        return "Its pages are not being served." if store.design.settings.is_lab else "Its market is not running."
    if run.amazon:
        return "Amazon closed Mechanical Turk on 2026-09-30."
    address = urlsplit(run.endpoint)
    try:
        port = address.port or (443 if address.scheme == "https" else 80)
        socket.create_connection((address.hostname, port), timeout=_PATIENCE_SECONDS).close()
    except OSError:
        return f"The market at {run.endpoint} does not answer from here."
    return None
