"""Fetching a lab study's new answers whenever someone looks at it, since nobody polls one."""

from contextlib import suppress
from pathlib import Path

from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import open_run
from crowdjury.progress import silent


def up_to_date(folder: Path, *, run: str | None = None, live: bool = False, endpoint: str | None = None) -> Store:
    """Return a run for reading, with all that its colleagues have sent. Nothing is written if there is nothing new.

    A paid run is returned as of its last poll, as is one that is out of step with its market, which `status` reports.
    """
    store = open_run(folder, run=run, live=live, endpoint=endpoint, read_only=True)
    if not store.design.settings.is_lab or store.run.origin == "simulated":
        return store
    from crowdjury.api.study.collection.connection import reconnect  # the market is slow to import
    from crowdjury.market import embedded
    from crowdjury.orchestrator.lab import steps
    from crowdjury.orchestrator.mturk.pairing import OutOfStepError

    target = store.run.target
    news = embedded.has_history_after(store.database.market_folder(target), store.run.history_read)
    if not (news or steps.is_unfinished(store)):
        return store
    store.database.close()
    writable = open_run(folder, run=target)
    with writable, suppress(OutOfStepError), reconnect(writable, silent) as connection, connection.turn(writable):
        steps.advance(writable, connection.requester)
    return open_run(folder, run=target, read_only=True)
