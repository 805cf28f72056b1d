"""Starting or resuming a run on its market."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from crowdjury.api.study.collection.connection import (
    AS_BEFORE,
    Connection,
    Serving,
    connect,
    discard_market,
    reconnect,
    refuse_orphaned_market,
)
from crowdjury.api.study.collection.recruiting import uses_prolific
from crowdjury.api.study.own_market import check_own_market
from crowdjury.api.study.planning import priced, priced_growth
from crowdjury.api.study.status import checked_status
from crowdjury.api.study.team import Change, rehearsal_team
from crowdjury.clock import Clock
from crowdjury.confirmation import Confirm, require_agreement
from crowdjury.hits.study import Study
from crowdjury.market.pay import accounts
from crowdjury.market.store import Market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import costs_more
from crowdjury.orchestrator.growth.adding import Growth, plan_growth
from crowdjury.orchestrator.launching import check_launch, existing_run, open_for_launch, quote_of, set_running
from crowdjury.orchestrator.plan import Plan
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target
from crowdjury.progress import Progress


@dataclass(frozen=True)
class Launch:
    """A run that is under way. The database holds its items, so `study` has only a rehearsal's, without outputs."""

    study: Study
    plan: Plan
    store: Store
    connection: Connection


@contextmanager
def launch(
    study: Study,
    target: Target,
    *,
    confirm: Confirm,
    restart: bool,
    progress: Progress,
    change: Change | None = None,
    serving: Serving = AS_BEFORE,
) -> Iterator[Launch]:
    """Yield the study's run on `target`, running. `change` is to a lab study's colleagues."""
    plan = priced(study, target)
    with open_for_launch(study, target) as database:
        resumed = None if restart else existing_run(database, target, Clock())
        check_launch(study, target, plan, resumed, restart=restart)
        if study.settings.is_lab:
            change = change or (Change() if target.origin == "live" else rehearsal_team(study.settings))
            change.check(resumed)
        if resumed:
            plan, growth, quote = _resuming(resumed, study, target, plan)
        else:
            refuse_orphaned_market(database, target)
            growth = None
            quote = quote_of(plan, target, None)
        recruits = target.origin == "live" and uses_prolific(study.settings, target)
        if spends_money(study, target) and not recruits:  # a recruiter adds its own quote first
            require_agreement(confirm, quote)
        if restart:
            _discard(database, target, progress)
        was_on_offer = resumed is not None and checked_status(resumed).can_work  # connecting may start its market
        with connect(database, target, study.settings, progress, serving) as connection:
            if connection.market:
                accounts.fund_to(connection.market, plan.cap.cents)
                if recruits:
                    _recruit(study, plan, connection.market, resumed, confirm, quote)
            store = set_running(
                database,
                study,
                target,
                connection.requester,
                connection.clock,
                plan.cap.cents,
                growth,
                was_on_offer=was_on_offer,
            )
            if change:
                change.apply(store, connection)
            kept = study.items if target.origin == "simulated" else ()
            study = replace(study, items=tuple(replace(item, outputs=()) for item in kept))
            yield Launch(study, plan, store, connection)


def spends_money(study: Study, target: Target) -> bool:
    """Whether a run may spend real money, and so needs the user's agreement."""
    return (target.origin == "live" or target.endpoint is not None) and not study.settings.is_lab


def _resuming(store: Store, study: Study, target: Target, plan: Plan) -> tuple[Plan, Growth | None, str]:
    """Return the plan with the cap that the run is to have, what the run lacks of the study, and the quote."""
    growth = plan_growth(store, study)
    added = priced_growth(store, study, growth) if growth else None
    with store.turn():
        check_own_market(store)
    if study.settings.pay.cap is None:
        cap = added.cap.cents if added else store.run.cap
        if costs_more(store, study):
            cap = max(cap, plan.cap.cents)
        plan = replace(plan, cap=store.money(cap))
    quote = quote_of(plan, target, store)
    return plan, growth, f"{quote}\n{added.text}" if added else quote


def _recruit(study: Study, plan: Plan, market: Market, resumed: Store | None, confirm: Confirm, quote: str) -> None:
    from crowdjury.api.study.collection import prolific

    try:
        prolific.begin(study, plan.rounds, market, lambda theirs: require_agreement(confirm, f"{quote}\n{theirs}"))
    except BaseException:
        if resumed:  # the recruiter is at work, and must not spend a cap that was declined
            accounts.fund_to(market, resumed.run.cap)
        raise


def _discard(database: Database, target: Target, progress: Progress) -> None:
    store = existing_run(database, target, Clock())
    if store and target.endpoint:
        with reconnect(store, progress) as connection, connection.turn(store):
            steps.stop(store, connection.requester)
    if store:
        store.delete()
    if not target.endpoint:
        discard_market(database, target.name)
