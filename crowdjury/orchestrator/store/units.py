"""Storing a run's items and units, and reading them back."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.batches import batched
from crowdjury.hits.comparisons.designs import with_comparisons
from crowdjury.hits.content import content_of
from crowdjury.hits.design import Stage
from crowdjury.hits.items import Document, Item, Output
from crowdjury.hits.pages.layout import Layout
from crowdjury.hits.units import Credit, Unit
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import StoredDocument, StoredItem, StoredUnit

_CHUNK = 2000


def digest(item: Item) -> str:
    """Return a hash of all that workers are shown of an item, so that an edit to the user's files is noticed."""
    held: list[object] = [item.input.source, [(o.system, o.number, o.content.source) for o in item.outputs]]
    formats = [content.format for content in (item.input, *(output.content for output in item.outputs))]
    if set(formats) != {"text"} or item.reference or item.document:
        held += [formats, item.reference and item.reference.source, item.document and item.document.name, item.segment]
    if prefills := [output.content.prefill for output in item.outputs if output.content.prefill]:
        held.append(prefills)
    return hashlib.sha256(repr(tuple(held)).encode()).hexdigest()[:24]


def store_items(store: Store, items: Sequence[Item], *, first_rank: int = 0) -> None:
    """Store the items in their publishing order. Their outputs wait with them only if a later stage shows them."""
    documents = {item.document.name: item.document for item in items if item.document}
    store.insert_many(
        StoredDocument,
        [
            {"name": name, "segments": [segment.stored for segment in document.segments]}
            for name, document in documents.items()
        ],
    )
    later = store.design.after(store.stage) is not None
    for chunk in batched(enumerate(items, first_rank), _CHUNK):
        rows = [
            {
                "rank": rank,
                "name": item.name,
                "input": item.input.stored,
                "reference": item.reference and item.reference.stored,
                "document": item.document and item.document.name,
                "segment": item.segment,
                "columns": dict(item.columns),
                "waiting": [(o.system, o.number, o.content.stored) for o in item.outputs] if later else [],
                "authors": [],
                "digest": digest(item),
                "outputs_left_out": item.outputs_left_out,
            }
            for rank, item in chunk
        ]
        store.insert_many(StoredItem, rows)


def store_units(store: Store, stage: Stage, items: Sequence[Item]) -> None:
    """Store a stage's checks, and the units of the run's items, which are in publishing order."""
    layout = Layout(store.design, stage)
    checks = {check.unit.id: check.unit for check in stage.checks}
    store.insert_many(StoredUnit, [_unit_row(stage, check, None, None) for check in checks.values()])
    if stage.system is None:
        items = with_comparisons(items, store.design.settings)
    store_pages(store, stage, layout.full_pages(items))


def store_pages(
    store: Store, stage: Stage, pages: Iterable[Sequence[Unit]], *, first_page: int = 0, addition: int = 0
) -> None:
    """Store the units of these full pages, each with its page's number. Their items must be stored already."""
    ranks = item_ranks(store)
    for chunk in batched(enumerate(pages, first_page), _CHUNK):
        rows = [_unit_row(stage, unit, ranks[unit.item.name], number) for number, page in chunk for unit in page]
        store.insert_many(StoredUnit, [row | {"addition": addition} for row in rows])


def item_ranks(store: Store) -> dict[str, int]:
    """Return each stored item's place in the publishing order, by its name."""
    query = sa.select(col(StoredItem.name), col(StoredItem.rank)).where(col(StoredItem.run_id) == store.run.id)
    return dict(store.select(query))


def stored_comparisons(store: Store) -> dict[str, list[tuple[str, ...]]]:
    """Return the systems of each pair and set that the run has, by their item's name."""
    query = sa.select(col(StoredItem.name), col(StoredUnit.credits)).where(
        col(StoredItem.run_id) == store.run.id,
        col(StoredUnit.run_id) == store.run.id,
        col(StoredUnit.item) == StoredItem.rank,
        col(StoredUnit.about).in_(("pair", "set")),
        ~col(StoredUnit.erased),
    )
    found: dict[str, dict[tuple[str, ...], None]] = {}
    for name, credits in store.select(query.order_by(col(StoredUnit.id))):
        found.setdefault(name, {})[tuple(sorted(side[0][0] for side in credits))] = None
    return {name: list(compared) for name, compared in found.items()}


def load_items(store: Store, rows: Sequence[StoredItem]) -> dict[int, Item]:
    """Return the items in `rows` by rank, each with the outputs that wait for a later stage."""
    names = {row.document for row in rows if row.document}
    stored = store.rows(StoredDocument, col(StoredDocument.name).in_(names)) if names else []
    documents = {
        row.name: Document(row.name, tuple(content_of(*segment) for segment in row.segments)) for row in stored
    }
    return {
        row.rank: Item(
            row.name,
            content_of(*row.input),
            tuple(Output(system, number, content_of(*content)) for system, number, content in row.waiting),
            content_of(*row.reference) if row.reference else None,
            documents.get(row.document or ""),
            row.segment,
            row.columns,
        )
        for row in rows
    }


def load_units(store: Store, ids: Iterable[int]) -> dict[int, Unit]:
    """Return the units with these row ids, checks included."""
    checks = {check.unit.id: check.unit for check in store.design.checks}
    by_document = store.design.judging.holds == "document"
    query = sa.select(
        col(StoredUnit.id),
        col(StoredUnit.uid),
        col(StoredUnit.item),
        col(StoredUnit.outputs),
        col(StoredUnit.credits),
        sa.case((col(StoredUnit.repeats).is_(None), 0), else_=col(StoredUnit.addition)),
    )
    units = {}
    for chunk in batched(sorted(set(ids)), _CHUNK):
        rows = list(store.select(query.where(col(StoredUnit.id).in_(chunk))))
        ranks = {rank for _, _, rank, *_ in rows if rank is not None}
        loaded = load_items(store, store.rows(StoredItem, col(StoredItem.rank).in_(ranks)))
        items = {rank: replace(item, outputs=()) for rank, item in loaded.items()}
        for row_id, uid, rank, outputs, credits, repeat in rows:
            if rank is None:
                units[row_id] = checks[uid]
                continue
            units[row_id] = Unit(
                items[rank],
                tuple(content_of(*output) for output in outputs),
                tuple(tuple(Credit(*credit) for credit in side) for side in credits),
                repeat=repeat,
                in_document=by_document and len(outputs) == 1 and items[rank].document is not None,
            )
    return units


def _unit_row(stage: Stage, unit: Unit, rank: int | None, first_page: int | None) -> dict[str, object]:
    stored = replace(unit, credits=((),)) if unit.repeat else unit  # an output that is judged again credits no system
    return {
        "stage": stage.name,
        "uid": stored.id,
        "role": unit.role,
        "about": unit.subject,
        "item": rank,
        "first_page": first_page,
        "outputs": [output.stored for output in unit.outputs],
        "credits": stored.credits,
        "repeats": replace(unit, repeat=0).id if unit.repeat else None,
    }
