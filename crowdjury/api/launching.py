"""Starting or resuming a run: every check that comes before the first cent is promised."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crowdjury.api.connection import Connection, connect, discard_market, reconnect
from crowdjury.api.planning import Plan, plan_of, uses_prolific
from crowdjury.api.recruiting import begin
from crowdjury.api.targets import Target, target_of
from crowdjury.clock import Clock
from crowdjury.errors import InputError, StudyError
from crowdjury.hits.study import Study, load_study
from crowdjury.market import accounts
from crowdjury.money import Money
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import accept_amendments, refuse_changes, start_run
from crowdjury.orchestrator.paying import account_total
from crowdjury.orchestrator.qualifications import check_account
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store import Database, Store, pinned_storage
from crowdjury.progress import Progress

Confirm = bool | Callable[[str], bool]
"""Agreement to spend: True, or a function that is shown the cost and says whether to go on."""


@dataclass(frozen=True)
class Launch:
    study: Study
    plan: Plan
    store: Store
    connection: Connection


def require(confirm: Confirm, quote: str) -> None:
    if not (confirm(quote) if callable(confirm) else confirm):
        raise InputError(f"{quote}\nThis was not confirmed, so nothing was spent. Pass confirm=True to agree.")


@contextmanager
def launch(folder: Path, *, confirm: Confirm, restart: bool, progress: Progress, **where: Any) -> Iterator[Launch]:
    """Yield the study's run, running, on the target that `where` names to `target_of`."""
    study = load_study(folder)
    target = target_of(study.settings, **where)
    settings, plan = study.settings, plan_of(study, target)
    if target.origin == "live" and settings.workers.test is None:
        raise StudyError(
            f"A live study needs a qualification test. In {study.folder / 'study.toml'}, set workers.test to a file "
            "of questions (columns item, output, label), or to false to go without."
        )
    if restart and target.origin == "live":
        raise InputError("A live run holds paid work, so it cannot be restarted. Start a new study instead.")
    database = _database(study)
    if store := None if restart else _existing(database, target, Clock()):
        refuse_changes(store, study)
        if settings.pay.cap is None:
            plan = replace(plan, cap=Money(store.run.cap, plan.currency))
    elif plan.cap.cents < plan.cost.cents and settings.collect.way == "fixed" and settings.collect.until == "all":
        raise StudyError(f"The study costs {plan.cost}, over its cap of {plan.cap}. Raise pay.cap or judge less.")
    if (target.origin == "live" or target.endpoint) and not uses_prolific(study, target):
        require(confirm, quote_of(plan, target, store))
    if restart:
        _discard(database, target, progress)
    with connect(database, target, settings, progress) as connection:
        cap = plan.cap.cents
        if connection.market:
            accounts.fund_to(connection.market, cap)
        if target.origin == "live" and uses_prolific(study, target):
            try:
                begin(
                    study, plan, connection, lambda quote: require(confirm, f"{quote_of(plan, target, store)}\n{quote}")
                )
            except BaseException:
                if store and connection.market:  # the recruiter is at work, and must not spend a cap that was declined
                    accounts.fund_to(connection.market, store.run.cap)
                raise
        with database.turn(target.name):
            # Another command may have started the run meanwhile. A market that cannot be reached freezes nothing.
            if not (store := _existing(database, target, connection.clock)):
                funded = cap if connection.market else account_total(connection.requester)
                place = {"target": target.name, "origin": target.origin, "endpoint": target.endpoint}
                database.pin()
                store = start_run(
                    database, study, connection.clock, **place, amazon=target.amazon, cap=cap, funded=funded
                )
            elif target.endpoint:
                check_account(store, connection.requester)
            accept_amendments(store, study)
            store.change_run(state="running", note="", active_at=connection.clock.now(), used_at=Clock().now())
        # From here on the database holds the outputs, and a large study should not hold them twice.
        study = replace(study, items=tuple(replace(item, outputs=()) for item in study.items))
        yield Launch(study, plan, store, connection)


def quote_of(plan: Plan, target: Target, store: Store | None) -> str:
    where = target.endpoint or "this study's live market"
    money = "with real money" if target.origin == "live" else "where it may cost real money"
    lines = [f"Publishing to {where}, {money}.", str(plan), *(f"Warning: {warning}" for warning in plan.warnings)]
    if store:
        status = status_of(store)
        lines.append(f"This resumes a run that has spent {status.spent} under a cap of {status.cap}.")
    return "\n".join(lines)


def _existing(database: Database, target: Target, clock: Clock) -> Store | None:
    run = next((run for run in database.runs() if run.target == target.name), None)
    if run and run.endpoint != target.endpoint:
        raise StudyError(f"The live run is on {run.endpoint or 'the embedded market'}, and cannot move to another.")
    return Store(database, run, clock) if run else None


def _database(study: Study) -> Database:
    """Open the study's database. It may move only while it holds nothing but rehearsals, which are then left behind."""
    pinned, storage = pinned_storage(study.folder), study.settings.storage
    database = Database(study.folder, storage)
    if pinned and pinned != storage and (pinned.database or storage.database):
        if not _holds_paid_work(database):  # else the database was moved with its contents
            if _holds_paid_work(Database(study.folder, pinned)):
                raise StudyError(
                    "[storage] in study.toml has changed, and the new place does not hold the study's runs, so it "
                    "would be bought again. Undo the edit, or copy the database there first."
                )
            for rehearsal in ("sandbox", "simulated"):
                discard_market(database, rehearsal)
        database.pin()
    return database


def _holds_paid_work(database: Database) -> bool:
    return any(run.origin == "live" or run.endpoint for run in database.runs())


def _discard(database: Database, target: Target, progress: Progress) -> None:
    store = _existing(database, target, Clock())
    if store and target.endpoint:
        with reconnect(store, progress) as connection, store.turn():
            steps.stop(store, connection.requester)
    if store:
        store.delete()
    if not target.endpoint:
        discard_market(database, target.name)
