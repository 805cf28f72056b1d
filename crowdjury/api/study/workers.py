"""Looking after the people in a run: evidence and overrules, fair pay, and withdrawal."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from crowdjury.api.study.collection.connection import Connection, reconnect
from crowdjury.api.study.collection.recruiting import Recruiter, books_of
from crowdjury.api.study.names import names_of, pseudonym_for
from crowdjury.confirmation import Confirm, require_agreement
from crowdjury.errors import InputError, ServiceError
from crowdjury.hits.study import Study, load_study
from crowdjury.market import people as market_people
from crowdjury.market.pay import accounts, payouts
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import accept_amendments, refuse_changes
from crowdjury.orchestrator.lab.reservations import erase_from_design, erase_from_study_file
from crowdjury.orchestrator.pay.wages import cost_of, earnings, top_up_bonuses
from crowdjury.orchestrator.quality import erasure, people
from crowdjury.orchestrator.record.frames import Frames
from crowdjury.orchestrator.stages import tallies_so_far
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Bonus, Worker
from crowdjury.orchestrator.targets import open_run
from crowdjury.progress import Progress, silent, unheard
from crowdjury.wording import counted

Folder = str | PathLike[str]
_SETTLING_SECONDS = 5


@dataclass(frozen=True)
class Review:
    """The evidence on a run's workers.

    `unreadable` lists the answers that gave no votes, raw. `pages` is one worker's work, when one was asked for.
    `workers` has a column `name`, for those invited by one. `notes` has a lab study's comments and flags, and is
    otherwise None.
    """

    run: str
    state: str
    workers: pd.DataFrame
    unreadable: pd.DataFrame
    pages: pd.DataFrame | None
    notes: pd.DataFrame | None = None


@dataclass(frozen=True)
class TopUp:
    """The bonuses that brought some workers up to the hourly target."""

    run: str
    workers: int
    total: Money
    target: Money


def review(
    folder: Folder,
    *,
    keep: Sequence[str] = (),
    exclude: Sequence[str] = (),
    reason: str = "",
    worker: str | None = None,
    worker_ids: bool = False,
    run: str | None = None,
    live: bool = False,
    endpoint: str | None = None,
    progress: Progress = silent,
) -> Review:
    """Poll, and return the evidence on each worker. `keep` and `exclude` overrule the rules, on the record.

    A worker is given by their name, their pseudonym or their id.
    """
    with open_run(Path(folder), run=run, live=live, endpoint=endpoint) as store:
        # A finished study's market may be long gone, so it is asked only if there is a reason.
        if keep or exclude or store.run.state != "done" or store.design.settings.is_lab:
            with reconnect(store, progress) as connection, connection.turn(store):
                if keep or exclude:
                    steps.fetch(store, connection.requester)  # they may be known by no other work yet
                    _overrule(store, keep, exclude, reason)
                steps.poll(store, connection.requester)
                steps.notice_if_done(store)
        return _review_of(store, worker, worker_ids=worker_ids)


def _review_of(store: Store, worker: str | None, *, worker_ids: bool) -> Review:
    tallies = tallies_so_far(store)
    shown = people.names(store, worker_ids=worker_ids)
    names = {shown[row]: name for row, name in names_of(store).items()}

    def with_names(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(name=[names.get(listed, "") for listed in table["worker"]])

    return Review(
        run=store.run.target,
        state=store.run.state,
        workers=with_names(people.roster(store, tallies, earnings(store, books_of(store)), worker_ids=worker_ids)),
        unreadable=people.unreadable(store),
        pages=people.work_of(store, pseudonym_for(store, worker)) if worker else None,
        notes=with_names(Frames(store, tallies, shown).notes()) if store.design.settings.is_lab else None,
    )


def _overrule(store: Store, keep: Sequence[str], exclude: Sequence[str], reason: str) -> None:
    kept, excluded = ({pseudonym_for(store, name): name for name in names} for names in (keep, exclude))
    if both := kept.keys() & excluded.keys():
        raise InputError(f"{kept[both.pop()]} cannot be both kept and excluded.")
    with store.transaction():
        for name in (*kept, *excluded):
            people.overrule(store, name, "keep" if name in kept else "exclude", reason)


def top_up(
    folder: Folder,
    *,
    confirm: Confirm = False,
    run: str | None = None,
    live: bool = False,
    endpoint: str | None = None,
    progress: Progress = silent,
) -> TopUp:
    """Bring each worker's measured wage up to `pay.hourly_target` by bonus. Repeating it pays nothing more."""
    with open_run(Path(folder), run=run, live=live, endpoint=endpoint) as store:
        if store.design.settings.is_lab:
            raise InputError("A lab study has nothing to top up.")
        if store.run.origin == "live" and not live:
            raise InputError("Topping up the live run spends real money. Add --live.")
        study = load_study(Path(folder))
        refuse_changes(store, study)
        with reconnect(store, progress) as connection:
            return _top_up(store, study, connection, confirm)


def _top_up(store: Store, study: Study, connection: Connection, confirm: Confirm) -> TopUp:
    with connection.turn(store):
        accept_amendments(store, study)
        if connection.market:
            accounts.fund_to(connection.market, store.run.cap)
        steps.poll(store, connection.requester)
        quoted = _top_up_of(store, _bonuses(store))
    if quoted.workers:
        quote = f"Bonuses of {quoted.total} bring {counted(quoted.workers, 'worker')} up to {quoted.target} an hour."
        if study.settings.live.recruiter == "prolific":
            quote += " Prolific adds its fee and VAT, within the cap."
        require_agreement(confirm, quote)
    with connection.turn(store):
        # Another command may have paid while the question stood, and no more than was agreed is paid now.
        bonuses = _bonuses(store)
        if cost_of(bonuses) > quoted.total.cents:
            raise InputError("More work arrived since the quote, so nothing was paid. Run the command again.")
        store.save(bonuses)
        steps.poll(store, connection.requester)
    while store.run.state == "done" and Recruiter(store, connection, unheard).settle():
        connection.clock.sleep(_SETTLING_SECONDS)
    return _top_up_of(store, bonuses)


def erase(folder: Folder, worker: str, *, confirm: Confirm = False, progress: Progress = silent) -> list[str]:
    """Erase a worker, given by name, pseudonym or id, from every run and its embedded market. Return those runs.

    Someone who is still owed real money is erased only with `confirm`. What they were paid stays in the accounts.
    Files already written by `report` or `export` are not touched.
    """
    with open_run(Path(folder)) as latest:
        stores = [Store(latest.database, run, latest.clock) for run in latest.database.runs()]
        found = _in_every_run(stores, worker)
        if not found:
            raise InputError(f"No run of {folder} has a worker {worker!r}. `crowdjury review --worker-ids` lists them.")
        # The name goes first, since a command that is killed and run again must still be able to look it up.
        for name in {row.name for row in found.values() if row.name}:
            erase_from_study_file(Path(folder), name)
            for store in stores:
                with store.turn():
                    erase_from_design(store, name)
        for store, row in found.items():
            if row.worker_id is not None:
                _erase_from_run(store, row, confirm, progress)
    return [store.run.target for store in found]


def _in_every_run(stores: Sequence[Store], worker: str) -> dict[Store, Worker]:
    """Find a worker in each run that has them. A colleague has one name in all, but a pseudonym in only one."""

    def called(given: str) -> dict[Store, Worker]:
        return {store: row for store in stores if (row := people.find_worker(store, pseudonym_for(store, given)))}

    found = called(worker)
    for name in {row.name for row in found.values() if row.name}:
        found |= called(name)
    return found


def _erase_from_run(store: Store, worker: Worker, confirm: Confirm, progress: Progress) -> None:
    try:
        with reconnect(store, progress) as connection:
            _erase(store, connection, worker, confirm)
    except ServiceError:
        if not (store.run.endpoint and store.run.state == "done"):  # all is paid, and its market may be gone for good
            raise
        with store.turn():
            _erase_from_study(store, worker)


def _erase(store: Store, connection: Connection, worker: Worker, confirm: Confirm) -> None:
    market = connection.market
    worker_id = str(worker.worker_id)
    with connection.turn(store):
        steps.poll(store, connection.requester)  # approves what is due while their id is known
    if market and store.run.origin == "live":
        with market.transaction(write=False) as tx:
            debt = payouts.describe_debt(tx, worker_id)
        if debt:
            require_agreement(confirm, debt)
    with connection.turn(store):
        (worker,) = store.rows(Worker, Worker.id == worker.id)
        showing = steps.withdraw(store, connection.requester, worker)
        if market:
            market_people.erase(market, worker_id, hits=showing)
        _erase_from_study(store, worker)


def _erase_from_study(store: Store, worker: Worker) -> None:
    """Erase a worker from a run. Judges' replies go first, while the run still says which texts were theirs."""
    from crowdjury.judging.store import forget_outputs  # it imports the analysis, which is slow

    forget_outputs(store.database.study_folder, erasure.texts_written_by(store, worker))
    erasure.erase(store, worker)


def _bonuses(store: Store) -> list[Bonus]:
    return top_up_bonuses(store, earnings(store, books_of(store)))


def _top_up_of(store: Store, bonuses: list[Bonus]) -> TopUp:
    target = to_cents(store.design.settings.pay.hourly_target)
    return TopUp(store.run.target, len(bonuses), store.money(cost_of(bonuses)), store.money(target))
