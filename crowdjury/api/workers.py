"""Looking after the people in a run: evidence and overrules, fair pay, and withdrawal."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from crowdjury.api.connection import reconnect
from crowdjury.api.launching import Confirm, require
from crowdjury.api.recruiting import recruited_wages, settle_recruiting
from crowdjury.api.targets import open_run
from crowdjury.errors import InputError, ServiceError
from crowdjury.hits.study import load_study
from crowdjury.market import accounts
from crowdjury.market import people as market_people
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator import people, steps
from crowdjury.orchestrator.freeze import accept_amendments, refuse_changes
from crowdjury.orchestrator.paying import reconcile
from crowdjury.orchestrator.publishing import expire
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Bonus
from crowdjury.orchestrator.wages import bonus_intents, earnings
from crowdjury.progress import Progress, silent, unheard

Folder = str | PathLike[str]


@dataclass(frozen=True)
class Review:
    """`unreadable` lists answers that gave no votes, raw; `pages` is one worker's work, when one was asked for."""

    run: str
    state: str
    workers: pd.DataFrame
    unreadable: pd.DataFrame
    pages: pd.DataFrame | None


@dataclass(frozen=True)
class TopUp:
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
    """Poll, and return the evidence on each worker. `keep` and `exclude` overrule the rules, on the record."""
    if both := set(keep) & set(exclude):
        raise InputError(f"{both.pop()} cannot be both kept and excluded.")
    store = open_run(Path(folder), run=run, live=live, endpoint=endpoint)
    if keep or exclude or store.run.state != "done":  # a finished study's market may be long gone
        with reconnect(store, progress) as connection, store.turn():
            with store.transaction():
                for name in (*keep, *exclude):
                    people.overrule(store, name, "keep" if name in keep else "exclude", reason)
            steps.poll(store, connection.requester)
            steps.notice_if_done(store)
    roster = people.roster(store, earnings(store, recruited_wages(store)), worker_ids=worker_ids)
    pages = people.work_of(store, worker) if worker else None
    return Review(store.run.target, store.run.state, roster, people.unreadable(store), pages)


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
    store = open_run(Path(folder), run=run, live=live, endpoint=endpoint)
    if store.run.origin == "live" and not live:
        raise InputError("Topping up the live run spends real money. Add --live.")
    study = load_study(Path(folder))
    refuse_changes(store, study)
    with reconnect(store, progress) as connection:
        with store.turn():
            accept_amendments(store, study)
            if connection.market:
                accounts.fund_to(connection.market, store.run.cap)
            steps.poll(store, connection.requester)
            quoted = _top_up_of(store, bonuses := _bonuses(store))
        if bonuses:
            quote = f"Bonuses of {quoted.total} bring {quoted.workers:,} workers up to {quoted.target} an hour."
            prolific = study.settings.live.recruiter == "prolific"
            require(confirm, quote + " Prolific adds its fee and VAT, within the cap." * prolific)
        with store.turn():
            # Another command may have paid while the question stood, and no more than was agreed is paid now.
            if _top_up_of(store, bonuses := _bonuses(store)).total.cents > quoted.total.cents:
                raise InputError("More work arrived since the quote, so nothing was paid. Run the command again.")
            store.add(Bonus, bonuses)
            steps.poll(store, connection.requester)
        while store.run.state == "done" and settle_recruiting(store, connection, unheard):
            connection.clock.sleep(5)
        with store.turn():
            reconcile(store, connection.requester)
        return _top_up_of(store, bonuses)


def erase(folder: Folder, worker: str, *, progress: Progress = silent) -> list[str]:
    """Erase a worker, named by pseudonym or id, from every run and its embedded market. Return those runs.

    What they were paid stays in the accounts. Files already written by `report` or `export` are not touched.
    """
    first, erased = open_run(Path(folder)), []
    for run in first.database.runs():
        store = Store(first.database, run, first.clock)
        if (found := people.find_worker(store, worker)) is None:
            continue
        erased.append(run.target)
        if found.worker_id is None:
            continue
        try:
            _erase_at_market(store, found, progress)
        except ServiceError:
            if not (run.endpoint and run.state == "done"):  # all is paid, and a remote market may be gone for good
                raise
        with store.turn():
            people.erase(store, found)
    if not erased:
        raise InputError(f"No run of {folder} has a worker {worker!r}. `crowdjury review --worker-ids` lists them.")
    return erased


def _erase_at_market(store: Store, worker: Any, progress: Progress) -> None:
    with reconnect(store, progress) as connection, store.turn():
        steps.poll(store, connection.requester)  # pays them what is due while their id is known
        showing = people.withdraw(store, connection.requester, worker)
        expire(store, connection.requester)
        if connection.market:
            market_people.erase(connection.market, worker.worker_id, hits=showing)


def _bonuses(store: Store) -> list[dict[str, int]]:
    return bonus_intents(store, earnings(store, recruited_wages(store)))


def _top_up_of(store: Store, bonuses: list[dict[str, int]]) -> TopUp:
    settings = store.design.settings
    total, target = sum(bonus["amount"] + bonus["fee"] for bonus in bonuses), to_cents(settings.pay.hourly_target)
    return TopUp(store.run.target, len(bonuses), *(Money(cents, settings.live.currency) for cents in (total, target)))
