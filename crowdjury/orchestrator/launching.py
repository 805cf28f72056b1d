"""Starting or resuming a run: the checks that come before the first cent is promised."""

from crowdjury.clock import Clock
from crowdjury.errors import InputError, StudyError
from crowdjury.hits.changes.amendments import edits_between
from crowdjury.hits.study import Study
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import accept_amendments, refuse_changes, start_run
from crowdjury.orchestrator.growth.adding import Growth, grow
from crowdjury.orchestrator.mturk import pairing
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.mturk.collecting import stalled
from crowdjury.orchestrator.pay.paying import account_spending
from crowdjury.orchestrator.plan import Plan, check_pages
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store.database import Database, has_database, pinned_storage
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target, note_published, refuse_copy
from crowdjury.protocol import SITE_LANGUAGE


def open_for_launch(study: Study, target: Target) -> Database:
    """Open the study's database. It may move only while it holds nothing but rehearsals, which are left behind."""
    pinned = pinned_storage(study.folder)
    storage = study.settings.storage
    if target.origin == "live" and not has_database(study.folder, pinned or storage):
        refuse_copy(study.folder, None)
    database = Database(study.folder, storage)
    if pinned and pinned != storage and (pinned.database or storage.database):
        # Where the new place holds paid work, the database was moved with its contents.
        with Database(study.folder, pinned) as earlier:
            left_behind = _holds_paid_work(earlier) and not _holds_paid_work(database)
        if left_behind:
            raise StudyError(
                "[storage] in study.toml has changed, and the new place does not hold the study's runs, so it "
                "would be bought again. Undo the edit, or copy the database there first."
            )
        database.pin()
    if target.origin == "live":
        refuse_copy(study.folder, database.run_on(target.name))
    return database


def existing_run(database: Database, target: Target, clock: Clock) -> Store | None:
    if (run := database.run_on(target.name)) is None:
        return None
    if run.endpoint != target.endpoint:
        raise StudyError(f"The live run is on {run.endpoint or 'the embedded market'}, and cannot move to another.")
    return Store(database, run, clock)


def check_launch(study: Study, target: Target, plan: Plan, resumed: Store | None, *, restart: bool) -> None:
    """Refuse what the study file alone shows to be unsafe."""
    settings = study.settings
    if target.origin == "live" and restart:
        raise InputError("A live run holds paid work, so it cannot be restarted. Start a new study instead.")
    if target.origin == "live" and settings.workers.test is None:
        raise StudyError(
            f"A live study needs a qualification test. In {study.folder / 'study.toml'}, set workers.test to a file "
            "of questions (columns item, output, label), or to false to go without."
        )
    if resumed:
        refuse_changes(resumed, study)
    elif plan.cap.cents < plan.cost.cents and settings.collect.way == "fixed" and settings.collect.until == "all":
        raise StudyError(f"The study costs {plan.cost}, over its cap of {plan.cap}. Raise pay.cap or judge less.")


def quote_of(plan: Plan, target: Target, resumed: Store | None) -> str:
    where = target.endpoint or "this study's live market"
    money = "with real money" if target.origin == "live" else "where it may cost real money"
    lines = [f"Publishing to {where}, {money}.", str(plan), *(f"Warning: {warning}" for warning in plan.warnings)]
    if resumed:
        status = status_of(resumed)
        lines.append(f"This resumes a run that has spent {status.spent} under a cap of {status.cap}.")
    return "\n".join(lines)


def set_running(
    database: Database,
    study: Study,
    target: Target,
    requester: Requester,
    clock: Clock,
    cap: int,
    growth: Growth | None = None,
    *,
    was_on_offer: bool = False,
) -> Store:
    """Start the run, or take up the one that there is. A market that cannot be reached freezes nothing.

    If its work `was_on_offer` until now, the time since its last answer goes on counting toward a stall.
    """
    with database.turn(target.name):
        # Another command may have started the run meanwhile.
        if store := existing_run(database, target, clock):
            pairing.prove(store, requester)
            if growth or edits_between(store.design, study.design):
                steps.fetch(store, requester)  # the report says how many votes came before each amendment
                if target.endpoint:
                    check_pages(study, requester.features)
            elif was_on_offer and stalled(store):
                steps.fetch(store, requester)  # answers may have come since the last poll
        else:
            if target.endpoint:
                check_pages(study, requester.features)
            spent_before = account_spending(requester)[0]
            database.pin()
            store = start_run(database, study, target, clock, cap=cap, spent_before=spent_before)
        note_published(study.folder, store.run)
        if growth:
            grow(store, growth, max(cap, store.run.cap))
        accept_amendments(store, study, default_cap=cap)
        run = store.run
        run.state = "running"
        run.note = ""
        if not was_on_offer:
            run.active_at = clock.now()
        run.used_at = Clock().now()
        run.closed = False
        store.save_run()
        _request_language(store, requester)
    return store


def _request_language(store: Store, requester: Requester) -> None:
    """Ask for the worker site in the study's language. On a market with several requesters, the operator chooses."""
    if SITE_LANGUAGE not in requester.features.extensions:
        return
    catalogue = store.design.catalogue
    own = {} if catalogue.own is None else {"Catalogue": catalogue.own}
    try:
        requester.call("update_site_language", Language=catalogue.language, **own)
    except RefusedError as error:
        if not error.says("SharedMarket"):
            raise


def _holds_paid_work(database: Database) -> bool:
    return any(run.origin == "live" or run.endpoint for run in database.runs())
