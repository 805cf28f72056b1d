"""Planning a batch: finding the rows that are already published, so that none is paid for twice."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from sqlmodel import col, select

from crowdjury.market.batch.template import Inputs, Template, find_markup
from crowdjury.market.questions import question
from crowdjury.market.screening.requirements import Requirement
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT, Batch, BatchRow
from crowdjury.market.work import hit_types, hits
from crowdjury.money import to_cents
from crowdjury.protocol import Json


@dataclass(frozen=True)
class BatchOrder:
    """A request for a HIT for each row, with `terms` as CreateHIT takes them."""

    requester_id: str
    template: Template
    rows: Sequence[Inputs]
    terms: Json

    @cached_property
    def series(self) -> str:
        """The start of the id of every batch with this template and these terms, however long it stays open."""
        terms = {name: value for name, value in self.terms.items() if name != "LifetimeInSeconds"}
        digest = sha256(json.dumps([self.template.source, terms], sort_keys=True).encode())
        return f"{self.requester_id}:{digest.hexdigest()}:"


@dataclass(frozen=True)
class BatchPlan:
    """An order's rows, split into new and published. `size` counts the batch's rows, and is 0 if it is new.

    `left_open` counts its open HITs whose rows the order lacks, as it does after a row was edited.
    """

    batch_id: str
    size: int
    new: list[Inputs]
    published: list[tuple[BatchRow, HIT]]
    left_open: int


def plan(tx: Tx, order: BatchOrder) -> BatchPlan:
    """Pair each row with a HIT of the same template and terms, if there is one. A row given twice needs two.

    The rest are added to the latest batch that holds any of the rows, or else make a new batch.
    """
    batches = tx.rows(select(Batch).where(Batch.requester_id == order.requester_id).order_by(col(Batch.seq).desc()))
    batches = [batch for batch in batches if _is_in_series(tx, batch, order)]
    new, published = list(order.rows), []
    target = None
    for batch in batches:
        stored = tx.rows(
            select(BatchRow, HIT).join(HIT).where(BatchRow.batch_id == batch.id).order_by(col(BatchRow.position))
        )
        new, found = _pair(tx, order.template, new, stored)
        published += found
        if found and target is None:
            target = batch.id, len(stored), _count_open(stored) - _count_open(found)
    # Two commands that start the same batch at once choose the same id.
    fresh = order.series + sha256(json.dumps([order.rows[0], len(batches)]).encode()).hexdigest()[:16]
    batch_id, size, left_open = target or (fresh, 0, 0)
    return BatchPlan(batch_id, size, new, published, left_open)


def _count_open(stored: list[tuple[BatchRow, HIT]]) -> int:
    return sum(hit.is_open for _, hit in stored)


def _pair(
    tx: Tx, template: Template, rows: list[Inputs], stored: list[tuple[BatchRow, HIT]]
) -> tuple[list[Inputs], list[tuple[BatchRow, HIT]]]:
    """Return the rows that `stored` lacks, and the stored rows that were found."""
    if not rows:
        return [], []
    inputs = [json.loads(row.inputs) for row, _ in stored]
    columns = [name for name in rows[0] if all(name in values for values in inputs)]  # a column may be added later
    waiting: dict[tuple[str, ...], deque[tuple[BatchRow, HIT]]] = defaultdict(deque)
    for values, pair in zip(inputs, stored, strict=True):
        waiting[tuple(values[name] for name in columns)].append(pair)
    missing, found = [], []
    for row in rows:
        candidates = waiting[tuple(row[name] for name in columns)]
        if match := next((pair for pair in candidates if _shows_the_same(tx, template, row, pair[1])), None):
            candidates.remove(match)
            found.append(match)
        else:
            missing.append(row)
    return missing, found


def _shows_the_same(tx: Tx, template: Template, row: Inputs, hit: HIT) -> bool:
    """Whether a HIT shows the row's markup as it would be shown now. If not, it asks workers something else."""
    marked = [markup for column in template.columns if (markup := find_markup(row[column]))]
    if not marked:
        return True
    before, now = hits.question(tx, hit.id), template.question(row)
    return all(template.shows_as_text(markup, before) == template.shows_as_text(markup, now) for markup in marked)


def _is_in_series(tx: Tx, batch: Batch, order: BatchOrder) -> bool:
    if batch.id.count(":") > 1:
        return batch.id.startswith(order.series)
    # Release 0.1.0 made the id from the filled pages, so its batches are known by their first HIT.
    hit = tx.only(select(HIT).join(BatchRow).where(BatchRow.batch_id == batch.id, BatchRow.position == 0))
    before, terms = hit_types.load(tx, hit.type_id), order.terms
    return (
        (before.title, before.description) == (terms["Title"], terms["Description"])
        and (before.reward, hit.max_assignments) == (to_cents(terms["Reward"]), terms["MaxAssignments"])
        and [(asked.type_id, asked.locales) for asked in before.requirements]
        == [(asked.type_id, asked.locales) for asked in map(Requirement.read, terms["QualificationRequirements"])]
        and order.template.made(question.read(hits.question(tx, hit.id)).html or "")
    )
