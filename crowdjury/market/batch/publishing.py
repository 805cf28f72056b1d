"""Publishing a batch once, however often it is asked for, and cancelling it."""

import json
import re
from collections.abc import Callable
from hashlib import sha256

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.files.tables import Table
from crowdjury.market import accounts, deadlines, hits, tables
from crowdjury.market.batch.template import Template
from crowdjury.market.questions import question
from crowdjury.market.requester.call import Json
from crowdjury.market.requester.endpoint import perform
from crowdjury.market.store import Market, Row, Tx
from crowdjury.money import Money, to_cents
from crowdjury.progress import Progress

_ROWS_AT_ONCE = 200  # so that workers are never kept waiting for the database
_PUBLISHED = "SELECT COUNT(*) FROM market_batch_row WHERE batch_id = :id"


def publish(
    market: Market,
    template: Template,
    inputs: Table,
    terms: Json,
    *,
    requester: str | None,
    confirm: Callable[[str], None],
    progress: Progress,
) -> tuple[int, int]:
    """Make a HIT of each row, with `terms` as CreateHIT takes them. Return the batch's number and its new HITs.

    The same template, rows and terms are the same batch, so an interrupted one is finished and none is paid for twice.
    """
    rows = inputs.frame.to_dict("records")
    digest = sha256(json.dumps(terms, sort_keys=True).encode())
    for line, row in zip(inputs.frame.index, rows, strict=True):
        try:
            question.check(xml := template.question(row))
        except CrowdjuryError as error:
            raise inputs.error(line, str(error)) from None
        digest.update(json.dumps([xml, row]).encode())

    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        account = accounts.find(tx, requester)
        batch_id = f"{account.id}:{digest.hexdigest()}"
        new = len(rows) - tx.value(_PUBLISHED, id=batch_id)
    cost = Money(new * terms["MaxAssignments"] * to_cents(terms["Reward"]), account.currency)
    if new and cost.cents > account.available:
        available = Money(account.available, account.currency)
        raise InputError(f"This batch needs {cost}, and {account.name} has {available}. Add funds with `market fund`.")
    if new and not market.settings.sandbox:
        tagged = sorted(name for name in template.escaped if any(re.search(r"<\w+[^<>]*>", row[name]) for row in rows))
        notes = "".join(
            f" The tags in {name!r} will be shown as text, unless you pass --html {name}." for name in tagged
        )
        confirm(f"This publishes {new:,} new HITs ({new * terms['MaxAssignments']:,} assignments) for {cost}.{notes}")

    while True:
        with market.transaction() as tx:
            sql = "SELECT * FROM market_batch WHERE id = :id FOR UPDATE"
            batch = tx.one(sql, id=batch_id) or tx.insert(tables.Batch, id=batch_id, requester_id=account.id)
            batch = batch or tx.one(sql, id=batch_id)  # another command has just made it
            done = tx.value(_PUBLISHED, id=batch_id)
            for position, row in enumerate(rows[done : done + _ROWS_AT_ONCE], done):
                page = {"Question": template.question(row), "RequesterAnnotation": f"BatchId:{batch.seq};"}
                hit_id = perform(tx, account.id, "CreateHIT", terms | page)["HIT"]["HITId"]
                tx.insert(tables.BatchRow, batch_id=batch_id, position=position, hit_id=hit_id, inputs=json.dumps(row))
        progress("Publishing", min(done + _ROWS_AT_ONCE, len(rows)), len(rows))
        if done + _ROWS_AT_ONCE >= len(rows):
            return batch.seq, new


def find(tx: Tx, number: int | None) -> Row:
    """Return a batch by its number, or the latest."""
    batches = {batch.seq: batch for batch in tx.all("SELECT * FROM market_batch ORDER BY seq")}
    if not batches:
        raise InputError("This market has no batch yet. Publish one with `crowdjury market batch`.")
    if number is not None and number not in batches:
        raise InputError(f"There is no batch {number}. These exist: {', '.join(map(str, batches))}.")
    return batches[number or max(batches)]


def cancel(market: Market, number: int) -> int:
    """Withdraw a batch's untaken assignments and return how many. Work in progress can still be submitted."""
    with market.transaction() as tx:
        withdrawn = tx.all(
            "SELECT * FROM market_hit WHERE NOT expired AND status != 'Disposed'"
            " AND id IN (SELECT hit_id FROM market_batch_row WHERE batch_id = :batch)"
            " ORDER BY group_id, type_seq, seq FOR UPDATE",
            batch=find(tx, number).id,
        )
        for hit in withdrawn:
            hits.change(tx, hit, expires=tx.now)
    return sum(hit.available for hit in withdrawn)
