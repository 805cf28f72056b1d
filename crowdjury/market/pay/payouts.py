"""Payouts: what the operator owes invited workers, and has recorded as paid. The market moves no money itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlmodel import col, select

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.market import people
from crowdjury.market.pay import ledger
from crowdjury.market.pay.receipts import Receipt
from crowdjury.market.statements import total
from crowdjury.market.store import Tx
from crowdjury.market.tables import Entry, RequesterAccount, StoredAssignment, WorkerAccount
from crowdjury.money import Money, to_cents

if TYPE_CHECKING:
    from crowdjury.files.tables import Source

COLUMNS = ("worker_id", "name", "currency", "earned", "paid", "owed")
_EARNED = col(Entry.kind).in_(("reward", "bonus"))
_WHOSE = (col(WorkerAccount.id), col(WorkerAccount.name), col(Entry.currency))
_EARNINGS = (
    sa.select(
        *_WHOSE,
        total(sa.case((_EARNED, Entry.cents), else_=0)).label("earned"),
        total(sa.case((_EARNED, 0), else_=Entry.cents)).label("paid"),
    )
    .join_from(Entry, WorkerAccount, col(WorkerAccount.id) == Entry.worker_id)
    .group_by(col(WorkerAccount.seq), *_WHOSE)
    .order_by(col(WorkerAccount.seq), Entry.currency)
)


@dataclass(frozen=True)
class WorkerBalance:
    worker_id: str
    name: str
    currency: str
    earned: Money
    paid: Money
    owed: Money


def earnings(tx: Tx, worker_id: str | None = None) -> list[WorkerBalance]:
    """Return one worker's earnings in each currency, or those of everyone whom no recruiter pays."""
    whose = col(WorkerAccount.id) == worker_id if worker_id else col(WorkerAccount.recruiter).is_(None)
    return tx.records(_earnings, _EARNINGS.where(whose))


def owed_to(tx: Tx, worker_id: str) -> list[Money]:
    """Return what a worker has earned and not been paid, in each currency. Work awaiting review is not earned yet."""
    return [debt.owed for debt in earnings(tx, worker_id) if debt.owed.cents]


def awaiting_review(tx: Tx, worker_id: str) -> list[Money]:
    """Return the rewards of a worker's submitted work that is not yet approved or rejected, in each currency."""
    query = (
        select(total(StoredAssignment.reward), RequesterAccount.currency)
        .join_from(StoredAssignment, RequesterAccount, col(RequesterAccount.id) == StoredAssignment.requester_id)
        .where(StoredAssignment.worker_id == worker_id, StoredAssignment.status == "Submitted")
        .group_by(RequesterAccount.currency)
    )
    return [Money(cents, currency) for cents, currency in tx.rows(query) if cents]


def describe_debt(tx: Tx, worker_id: str) -> str | None:
    """Say what a worker is owed or will be, as a warning before erasing them. Return None if there is nothing."""
    worker = people.find(tx, worker_id)
    debts = []
    if owed := owed_to(tx, worker_id):
        debts.append(f"is still owed {' and '.join(map(str, owed))}")
    if waiting := awaiting_review(tx, worker_id):
        debts.append(f"has {' and '.join(map(str, waiting))} of work awaiting review")
    if not debts:
        return None
    return f"{worker.name or worker.id} {' and '.join(debts)}. Erasing removes the name by which you would pay them."


def earnings_with_lost(tx: Tx, lost: Iterable[Receipt]) -> list[WorkerBalance]:
    """Return everyone's `earnings` as they will be once these receipts are booked."""
    sums = {(each.worker_id, each.currency): each for each in earnings(tx)}
    for receipt in lost:
        worker = tx.get(WorkerAccount, receipt.worker_id)
        if worker and worker.recruiter:
            continue
        earned, paid = (0, receipt.cents) if receipt.kind == "payout" else (receipt.cents, 0)
        if before := sums.get(key := (receipt.worker_id, receipt.currency)):
            earned, paid = earned + before.earned.cents, paid + before.paid.cents
        sums[key] = _earnings(receipt.worker_id, worker.name if worker else "", receipt.currency, earned, paid)
    return list(sums.values())


def spare_other_files(path: Path) -> None:
    """Refuse to write the list over anything but an earlier list, to which nobody has added a column."""
    from crowdjury.files.tables import read_table

    if not path.is_file() or not path.stat().st_size:
        return
    try:
        is_list = tuple(read_table(path).frame.columns) == COLUMNS
    except InputError:
        is_list = False
    if not is_list:
        raise InputError(
            f"{path} holds more than a list of payouts, so it is kept as it is. Name another file with --out."
        )


def _earnings(id: str, name: str, currency: str, earned: int, paid: int) -> WorkerBalance:
    return WorkerBalance(
        id, name, currency, Money(earned, currency), Money(paid, currency), Money(earned - paid, currency)
    )


def record(
    tx: Tx, worker_id: str, cents: int, *, currency: str | None, note: str, paid_before: int | None = None
) -> Money:
    """Record that the operator has paid a worker no more than they are owed.

    `paid_before` is the total that the payer had seen, which keeps one payment from being recorded twice.
    """
    tx.get(WorkerAccount, worker_id, lock=True)
    if recruiter := people.find(tx, worker_id).recruiter:
        raise InputError(f"Worker {worker_id} is paid through {recruiter.title()}, not by you.")
    debts = [debt for debt in earnings(tx, worker_id) if debt.owed.cents and currency in (None, debt.currency)]
    owed = " and ".join(str(debt.owed) for debt in debts) or "nothing"
    if len(debts) > 1:
        raise InputError(f"Worker {worker_id} is owed {owed}. Say which you paid with --currency.")
    if not debts or not 0 < cents <= debts[0].owed.cents or paid_before not in (None, debts[0].paid.cents):
        raise InputError(
            f"Worker {worker_id} is now owed {owed}. Is this payment recorded already? Nothing was changed."
        )
    amount = Money(cents, debts[0].currency)
    ledger.pay_out(tx, worker_id, amount, note)
    return amount


def record_sheet(tx: Tx, sheet: "Source", note: str) -> list[Money]:
    """Record as paid what a list of payouts said was owed when it was written."""
    from crowdjury.files.tables import read_table  # pandas, which the server does without

    columns = ["worker", "currency", "paid", "owed"]
    table, payments = read_table(sheet, columns), []
    for line, worker_id, currency, paid, owed in table.frame[columns].itertuples():
        try:
            before, cents = (to_cents(amount.replace(",", ".")) for amount in (paid, owed))
            if cents:
                payments.append(record(tx, worker_id, cents, currency=currency, note=note, paid_before=before))
        except CrowdjuryError as error:
            raise table.error(line, str(error)) from None
    return payments
