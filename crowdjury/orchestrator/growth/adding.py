"""Growing a run: the units that the study's additions call for, their price, and storing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import StudyError
from crowdjury.hits.comparisons.designs import with_added_comparisons
from crowdjury.hits.design import WRITE
from crowdjury.hits.items import Item, Output, seeded
from crowdjury.hits.pages.layout import Layout
from crowdjury.hits.study import Study
from crowdjury.hits.units import Credit, Unit, units_of
from crowdjury.money import Money, hourly_wage, to_cents
from crowdjury.orchestrator.growth.rejudging import (
    EarlierOutput,
    documents_to_rejudge,
    earlier_outputs,
    items_to_rejudge,
    outputs_to_rejudge,
)
from crowdjury.orchestrator.pay.budget import room
from crowdjury.orchestrator.pay.fees import CAP_MARGIN
from crowdjury.orchestrator.plan import Round, round_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, StoredItem, StoredUnit
from crowdjury.orchestrator.store.units import (
    digest,
    item_ranks,
    load_units,
    store_items,
    store_pages,
    stored_comparisons,
)
from crowdjury.wording import counted, listed


@dataclass(frozen=True)
class Growth:
    """What a run lacks of its study. `round` sizes the pages, and is None if there is nothing to buy."""

    number: int  # of the study's additions, that the run has afterwards
    systems: list[str]  # with new outputs for earlier items
    changed: Mapping[int, Item]  # those earlier items, by rank
    new_items: Sequence[Item]
    pages: Sequence[Sequence[Unit]]
    shared: Mapping[int, tuple[Credit, ...]]  # by row id, the units whose text a new output repeats
    round: Round | None

    @property
    def rejudged(self) -> int:
        return sum(bool(unit.repeat) for page in self.pages for unit in page)

    @property
    def description(self) -> str:
        """What is added, such as "gamma on 40 items, with 12 earlier outputs judged again"."""
        parts = []
        if self.systems:
            parts.append(f"{listed(self.systems)} on {counted(len(self.changed), 'item')}")
        if self.new_items:
            parts.append(counted(len(self.new_items), "new item"))
        again = f", with {counted(self.rejudged, 'earlier output')} judged again" if self.rejudged else ""
        return " and ".join(parts) + again


@dataclass(frozen=True)
class Quote:
    """What a growth costs before refills, and the run's cap with it."""

    cost: Money
    cap: Money
    text: str


def plan_growth(store: Store, study: Study) -> Growth | None:
    """Return what the run lacks, or None. A run that cannot grow so raises `StudyError`. Nothing is changed."""
    pending = study.additions[store.run.additions :]
    if not pending:
        return None
    _refuse(store, adds_items=any(addition.items for addition in pending))
    ranks = item_ranks(store)
    added = {cell for addition in pending for cell in addition.outputs}
    newcomers = {
        item.name: {system for system in item.by_system() if (item.name, system) in added} for item in study.items
    }
    changed = {ranks[item.name]: item for item in study.items if item.name in ranks and newcomers[item.name]}
    new_items = [item for item in study.items if item.name not in ranks]
    items = dict(sorted(changed.items())) | dict(enumerate(new_items, len(ranks)))

    earlier = earlier_outputs(store)
    units, shared = _new_units(store, study, items, newcomers, earlier, first_new=len(ranks))
    pages = _pages(store, study, units, earlier)
    sized = None
    if pages:
        sized = round_of(store.design, store.stage, pages, _usual_size(store), first_hit=store.count(Hit))
    systems = sorted({system for item in changed.values() for system in newcomers[item.name]})
    return Growth(len(study.additions), systems, changed, new_items, pages, shared, sized)


def quote_growth(store: Store, study: Study, growth: Growth, fees: int) -> Quote:
    """Price a growth with these cents of fees. A cap that the study file sets is never raised for it."""
    settings = study.settings
    sized = growth.round
    before = store.money(store.run.cap)
    lines = [f"Adding {growth.description}."]
    if shared := sum(map(len, growth.shared.values())):
        lines.append(f"Not bought again: {counted(shared, 'output')} with the same text as an earlier one.")
    if settings.is_lab:
        return Quote(store.money(0), before, "\n".join([*lines, f"That is {counted(len(growth.pages), 'more page')}."]))
    cost = store.money((sized.rewards + fees) if sized else 0)
    if settings.pay.cap is None:
        cap = store.money(before.cents + round(cost.cents * CAP_MARGIN))
    else:
        cap, committed = store.money(to_cents(settings.pay.cap)), store.money(before.cents - room(store))
        enough = store.money(committed.cents + cost.cents)
        if cap.cents < enough.cents:
            raise StudyError(
                f"Adding {growth.description} costs {cost}, and {committed} of the cap of {cap} is spent or promised. "
                f"Nothing was changed. Raise pay.cap in study.toml to at least {enough.amount}."
            )
    if sized:
        wage = store.money(hourly_wage(sized.rewards / sized.assignments, sized.seconds))
        lines.append(
            f"{counted(sized.hits, 'HIT')}, {counted(sized.assignments, 'assignment')}. Cost: {cost}. Expected pay: "
            f"{wage} an hour (target {store.money(to_cents(settings.pay.hourly_target))})."
        )
    lines.append(f"The cap stays at {cap}." if cap == before else f"The cap goes from {before} to {cap}.")
    return Quote(cost, cap, "\n".join(lines))


def grow(store: Store, growth: Growth, cap: int) -> None:
    """Store the growth, its amendment and the new cap, all or nothing. The next publish orders the pages."""
    run, stage = store.run, store.stage
    if run.additions >= growth.number:  # another command has done it
        return
    last_page = sa.select(sa.func.max(col(StoredUnit.first_page))).where(col(StoredUnit.run_id) == run.id)
    with store.transaction():
        store.amend(f"Added {growth.description}.")
        rows = [row for row in store.rows(StoredItem) if row.rank in growth.changed]
        for row in rows:
            item = growth.changed[row.rank]
            row.digest = digest(item)
            row.outputs_left_out = None if row.outputs_left_out is None else item.outputs_left_out
        store.save(rows)
        store_items(store, growth.new_items, first_rank=store.count(StoredItem))
        ((last,),) = store.select(last_page)
        store_pages(store, stage, growth.pages, first_page=(last or 0) + 1, addition=growth.number)
        _credit_shared(store, growth.shared)
        run.additions, run.cap = growth.number, cap
        if run.state == "done" and growth.pages:
            run.state, run.note = "paused", "The study has grown, and resuming the run buys what is new."
        store.save_run()


def _refuse(store: Store, *, adds_items: bool) -> None:
    settings, why = store.design.settings, None
    if settings.collect.until != "all":
        why = f'with until = "{settings.collect.until}" its looks and intervals rest on the systems and items it had'
    elif settings.collect.way == "adaptive":
        why = 'with way = "adaptive" the new votes would change earlier verdicts'
    elif adds_items and settings.collect.sample:
        why = "with collect.sample new items would change which ones were drawn"
    elif adds_items and settings.preset.writing:
        why = "its items are fixed once people write for them"
    elif settings.preset.writing and settings.page.holds == "item":
        why = 'with page.holds = "item" its pages would show written texts again, which their writers may withdraw'
    elif store.run.stage == WRITE:
        why = "systems can be added only once judging has begun"
    if why:
        remedy = "Start a new study"
        if store.run.origin != "live":
            remedy = "Put the outputs in the study's own files and rehearse afresh with --restart"
        raise StudyError(f"The {store.run.target} run cannot take this addition: {why}. Nothing was changed. {remedy}.")


def _new_units(
    store: Store,
    study: Study,
    items: Mapping[int, Item],
    newcomers: Mapping[str, set[str]],
    earlier: Sequence[EarlierOutput],
    *,
    first_new: int,
) -> tuple[dict[int, list[Unit]], dict[int, tuple[Credit, ...]]]:
    """Return the units to buy by their item's rank, and the new credits of the stored ones that have the same text."""
    settings = store.design.settings
    rows = {output.uid: output.row for output in earlier}
    subjects = settings.form.subjects
    whole_documents = store.stage.holds == "document"
    comparisons = subjects & {"pair", "set"}
    if comparisons:
        written = _written(store)
        whole = [replace(item, outputs=(*item.outputs, *written.get(rank, ()))) for rank, item in items.items()]
        joining = [newcomers[item.name] for item in whole]
        first = study.as_of(0).items
        paired = with_added_comparisons(whole, joining, settings, first_items=first, earlier=stored_comparisons(store))
        items = dict(zip(items, paired, strict=True))
    units: dict[int, list[Unit]] = {}
    shared = {}
    for rank, item in items.items():
        units[rank] = units_of(item, comparisons if rank < first_new else subjects - {"output"}, settings.seed)
        own = replace(item, outputs=tuple(output for output in item.outputs if output.system in newcomers[item.name]))
        for unit in units_of(own, subjects & {"output"}, settings.seed, whole_documents=whole_documents):
            if unit.id in rows:
                shared[rows[unit.id]] = unit.credits[0]
            else:
                units[rank].append(unit)
    return units, shared


def _pages(
    store: Store, study: Study, units: Mapping[int, list[Unit]], earlier: Sequence[EarlierOutput]
) -> list[Sequence[Unit]]:
    """Lay the new units out, with the earlier outputs that are judged again among them."""
    layout = Layout(store.design, store.stage)
    holds = store.stage.holds
    seed = study.settings.seed
    if holds == "document":
        pages = list(layout.paginate(unit for own in units.values() for unit in own))
        pages += documents_to_rejudge(store, study, pages, earlier)
        seeded(seed, "added").shuffle(pages)
        return pages
    if holds == "item":
        ranks = {rank for rank, own in units.items() if any(unit.subject == "output" for unit in own)}
        again = items_to_rejudge(store, study, ranks, earlier)
    else:
        again = outputs_to_rejudge(store, study, units, earlier)
    for rank, unit in again:
        units[rank].append(unit)
    for rank, own in units.items():
        seeded(seed, "added", rank).shuffle(own)
    return [page for own in units.values() for page in layout.split(own)]


def _written(store: Store) -> dict[int, set[Output]]:
    """Return what people wrote in the run's first stage, by the item's rank."""
    if (system := store.design.stages[0].system) is None:
        return {}
    rows = store.rows(StoredUnit, StoredUnit.role == "real", ~col(StoredUnit.erased))
    units = load_units(store, (row.id for row in rows))
    written = dict[int, set[Output]]()
    for row in rows:
        for content, credits in zip(units[row.id].outputs, units[row.id].credits, strict=True):
            theirs = (Output(system, credit.number, content) for credit in credits if credit.system == system)
            written.setdefault(row.item or 0, set()).update(theirs)
    return written


def _usual_size(store: Store) -> float:
    """Return the units on the average page that the stage began with, which is what a set reward pays for."""
    query = sa.select(sa.func.count(), sa.func.count(col(StoredUnit.first_page).distinct())).where(
        col(StoredUnit.run_id) == store.run.id,
        col(StoredUnit.stage) == store.run.stage,
        col(StoredUnit.role) == "real",
        col(StoredUnit.addition) == 0,
        ~col(StoredUnit.erased),
    )
    ((units, pages),) = store.select(query)
    return units / pages if pages else 1


def _credit_shared(store: Store, shared: Mapping[int, tuple[Credit, ...]]) -> None:
    if not shared:
        return
    for batch in store.batches(StoredUnit, StoredUnit.about == "output"):
        units = [unit for unit in batch if unit.id in shared]
        for unit in units:
            unit.credits = [[*unit.credits[0], *shared[unit.id]]]
        store.save(units)
    hits = store.rows(Hit, Hit.stage == store.run.stage)
    for hit in hits:
        hit.credits += sum(len(shared.get(unit, ())) for unit in hit.units)
    store.save(hits)
