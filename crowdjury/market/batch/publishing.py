"""Publishing a batch's rows once, however often it is asked for, and cancelling and reopening them."""

import json
from collections.abc import Callable, Sequence

from sqlalchemy import func, update
from sqlmodel import col, select

from crowdjury.batches import batched
from crowdjury.errors import InputError
from crowdjury.market.batch import planning
from crowdjury.market.batch.planning import BatchOrder, BatchPlan
from crowdjury.market.batch.template import Inputs, Template
from crowdjury.market.pay import accounts
from crowdjury.market.requester.endpoint import perform
from crowdjury.market.statements import locking
from crowdjury.market.store import Market, Tx, new_id
from crowdjury.market.tables import HIT, Batch, BatchRow
from crowdjury.market.work import deadlines, hit_types, hits
from crowdjury.money import Money, to_cents
from crowdjury.progress import Progress
from crowdjury.protocol import Json
from crowdjury.wording import counted

# What one transaction takes on, so that workers are never kept waiting for the database.
_ROWS_AT_ONCE = 200
_CHARACTERS_AT_ONCE = 4_000_000


def publish(
    market: Market,
    template: Template,
    rows: Sequence[Inputs],
    terms: Json,
    *,
    requester: str | None,
    reopen: bool,
    confirm: Callable[[str], None],
    progress: Progress,
) -> tuple[int, int]:
    """Make a HIT of each row that has none, with `terms` as CreateHIT takes them, and reopen the cancelled ones.

    With `reopen`, those whose time ran out are reopened too. Return the batch's number and how many HITs were opened.
    """
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, requester)
        order = BatchOrder(account.id, template, rows, terms)
        plan = planning.plan(tx, order)
        closed = [hit for row, hit in plan.published if _can_reopen(hit) and (row.cancelled or reopen)]
        cents = len(plan.new) * terms["MaxAssignments"] * to_cents(terms["Reward"])
        cents += sum(hit.available * hit_types.load(tx, hit.type_id).reward for hit in closed)
    if plan.new or closed:
        cost, available = Money(cents, account.currency), Money(account.available, account.currency)
        if cents > account.available:
            raise InputError(
                f"This batch needs {cost}, and {account.name} has {available}. Add funds with `market fund`."
            )
        if not market.settings.sandbox:
            confirm(_quote(order, plan, closed, cost))
    reopened = _reopen(market, closed, terms["LifetimeInSeconds"])
    number, added = _add_rows(market, order, plan, progress)
    return number, reopened + added


def find(tx: Tx, number: int | None) -> Batch:
    """Return a batch by its number, or the latest."""
    batches = {batch.seq: batch for batch in tx.rows(select(Batch).order_by(col(Batch.seq)))}
    if not batches:
        raise InputError("This market has no batch yet. Publish one with `crowdjury market batch`.")
    if number is not None and number not in batches:
        raise InputError(f"There is no batch {number}. These exist: {', '.join(map(str, batches))}.")
    return batches[number or max(batches)]


def cancel(market: Market, number: int) -> int:
    """Withdraw a batch's untaken assignments and return how many. Work in progress can still be submitted."""
    with market.transaction() as tx:
        in_batch = col(BatchRow.batch_id) == find(tx, number).id
        running = select(HIT).where(
            ~col(HIT.expired), HIT.status != "Disposed", col(HIT.id).in_(select(BatchRow.hit_id).where(in_batch))
        )
        withdrawn = tx.rows(locking(running.order_by(*hits.LOCK_ORDER)))
        for hit in withdrawn:
            hits.set_expiry(tx, hit, tx.now)
        tx.execute(update(BatchRow).where(in_batch).values(cancelled=True))
    return sum(hit.available for hit in withdrawn)


def _can_reopen(hit: HIT) -> bool:
    return hit.expired and hit.available > 0 and hit.status != "Disposed"


def _quote(order: BatchOrder, plan: BatchPlan, closed: Sequence[HIT], cost: Money) -> str:
    steps = []
    if plan.new:
        steps.append(f"publishes {counted(len(plan.new), 'new HIT')}")
    if closed:
        steps.append(f"reopens {counted(len(closed), 'HIT')}")
    assignments = len(plan.new) * order.terms["MaxAssignments"] + sum(hit.available for hit in closed)
    quote = f"This {' and '.join(steps)} ({counted(assignments, 'assignment')}) for {cost}."
    if plan.new and plan.published:
        quote += f" {counted(len(plan.published), 'row')} had been published before."
    if plan.left_open:
        quote += (
            f" The batch also has {counted(plan.left_open, 'open HIT')} that this file lacks. To withdraw such HITs, "
            "run `market cancel` first."
        )
    if len(plan.new) > 1 and not order.template.columns:
        quote += " The template has no ${name} field, so every HIT shows the same page."
    return quote


def _reopen(market: Market, closed: Sequence[HIT], lifetime: int) -> int:
    reopened = 0
    for ids in batched((hit.id for hit in closed), _ROWS_AT_ONCE):
        with market.transaction() as tx:
            for hit in filter(_can_reopen, hits.lock_all(tx, ids)):
                hits.set_expiry(tx, hit, tx.now + lifetime)
                reopened += 1
            tx.execute(update(BatchRow).where(col(BatchRow.hit_id).in_(ids)).values(cancelled=False))
    return reopened


def _add_rows(market: Market, order: BatchOrder, plan: BatchPlan, progress: Progress) -> tuple[int, int]:
    """Publish the plan's new rows. Return the batch's number and how many rows this call added."""
    added, size, waiting = 0, plan.size, plan.new
    while True:
        with market.transaction() as tx:
            if tx.get(Batch, plan.batch_id) is None:  # on PostgreSQL, even a refused INSERT would use up a number
                tx.add_if_new(Batch(id=plan.batch_id, requester_id=order.requester_id))
            batch = tx.need(Batch, plan.batch_id, lock=True)
            if size != tx.only(select(func.count()).where(BatchRow.batch_id == batch.id)):
                plan = planning.plan(tx, order)  # another command has added rows
                size, waiting = plan.size, plan.new
                continue
            count = _add_some(tx, order, batch, size, waiting[:_ROWS_AT_ONCE])
        added, size, waiting = added + count, size + count, waiting[count:]
        progress("Publishing", len(order.rows) - len(waiting), len(order.rows))
        if not waiting:
            return batch.seq, added


def _add_some(tx: Tx, order: BatchOrder, batch: Batch, size: int, rows: Sequence[Inputs]) -> int:
    """Publish as many of `rows` as one transaction should, and return how many."""
    annotation, characters, hit_type = f"BatchId:{batch.seq};", 0, None
    for count, row in enumerate(rows):
        if characters > _CHARACTERS_AT_ONCE:
            return count
        xml = order.template.question(row)
        characters += len(xml)
        if hit_type is None:  # the API checks the terms, which the other rows share
            page = {"Question": xml, "RequesterAnnotation": annotation, "OmitQuestion": True}
            first = perform(tx, order.requester_id, "CreateHIT", order.terms | page)["HIT"]
            hit_id, hit_type = first["HITId"], hit_types.owned(tx, order.requester_id, first["HITTypeId"])
        else:
            lifetime, wanted = order.terms["LifetimeInSeconds"], order.terms["MaxAssignments"]
            hit = hits.create(
                tx, new_id(), hit_type, xml, lifetime=lifetime, max_assignments=wanted, annotation=annotation
            )
            hit_id = hit.id
        tx.add(BatchRow(batch_id=batch.id, position=size + count, hit_id=hit_id, inputs=json.dumps(row)))
    return len(rows)
