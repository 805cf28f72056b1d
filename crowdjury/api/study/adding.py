"""Adding systems or items to a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from crowdjury.api.study.collection.connection import reconnect
from crowdjury.api.study.collection.launching import spends_money
from crowdjury.api.study.planning import priced, priced_growth
from crowdjury.confirmation import Confirm, require_agreement
from crowdjury.files.tables import Source
from crowdjury.hits.changes.adding import read_addition, write_addition
from crowdjury.hits.changes.additions import Tables
from crowdjury.hits.creating.sources import ReadOptions
from crowdjury.hits.study import Study
from crowdjury.market.pay import accounts
from crowdjury.money import Money
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.freeze import refuse_changes
from crowdjury.orchestrator.growth.adding import Growth, grow, plan_growth
from crowdjury.orchestrator.plan import check_pages
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target, is_published, open_run, target_of
from crowdjury.progress import Progress, silent


@dataclass(frozen=True)
class Added:
    """What `add` did. `run` names the run that grew, and `cost` is what resuming it buys, before any refill."""

    summary: str
    systems: list[str]  # that were not in the study before
    items: int  # likewise
    cost: Money
    run: str | None = None
    cap: Money | None = None
    hits: int = 0
    rejudged: int = 0
    lab: bool = False  # the run is a lab's, which `lab` resumes

    def __str__(self) -> str:
        return self.summary


def add(
    folder: str | PathLike[str],
    *sources: Source,
    system: Sequence[str] = (),
    inputs: Source | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reasoning: bool = False,
    run: str | None = None,
    confirm: Confirm = False,
    progress: Progress = silent,
) -> Added:
    """Add the systems and items in `sources`, which are read as `init` reads them. `run` or `publish` then buys them.

    The live run grows if there is one, and else the latest; any other does when it is next resumed. A run that
    spends real money needs `confirm`. What the study has already is passed over, so this can be called again.
    """
    folder = Path(folder)
    study, tables = read_addition(folder, sources, ReadOptions(system, inputs, columns, encoding, reasoning))
    if not (run or is_published(folder)):
        return _add_to_folder(study, tables, target_of(study.settings, live=True))
    with open_run(folder, run=run) as store:
        refuse_changes(store, study)
        if (growth := plan_growth(store, study)) is None:
            return _add_to_folder(study, tables, Target.of(store.run))
        return _add_to_run(store, study, tables, growth, confirm, progress)


def _add_to_folder(study: Study, tables: Tables, target: Target) -> Added:
    """Write an addition that no run has to take in."""
    plan = priced(study, target)
    free = Money(0, plan.currency)
    if not tables:
        return Added("The study has all of this already.", [], 0, free)
    write_addition(study, tables)
    summary = f"Added. Nothing has been published, and the whole study is now:\n{plan}"
    return Added(summary, *_new_systems_and_items(study, len(study.additions) - 1), free)


def _add_to_run(
    store: Store, study: Study, tables: Tables, growth: Growth, confirm: Confirm, progress: Progress
) -> Added:
    target = Target.of(store.run)
    priced(study, target)  # checks the pages
    systems, items = _new_systems_and_items(study, store.run.additions)
    quote = priced_growth(store, study, growth)
    summary = quote.text
    if spends_money(study, target):
        require_agreement(confirm, quote.text)
        summary = f"Added {growth.description}, for {quote.cost}."
    with reconnect(store, progress) as connection, connection.turn(store):
        if target.endpoint:
            check_pages(study, connection.requester.features)
        steps.fetch(store, connection.requester)  # the report says how many votes came before the addition
        if tables:
            write_addition(study, tables)
        grow(store, growth, quote.cap.cents)
        if connection.market:
            accounts.fund_to(connection.market, store.run.cap)
    pages, lab = len(growth.pages), study.settings.is_lab and store.run.origin == "live"
    return Added(summary, systems, items, quote.cost, target.name, quote.cap, pages, growth.rejudged, lab)


def _new_systems_and_items(study: Study, additions: int) -> tuple[list[str], int]:
    """Return what the study has gained since it had this many additions."""
    before = study.as_of(additions)
    items = len(study.items) + len(study.unseen) - len(before.items) - len(before.unseen)
    return sorted(set(study.systems) - set(before.systems)), items
