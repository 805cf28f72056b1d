"""What the operator owes invited workers, and the record of what was paid. The market moves no money itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.market import ledger, people
from crowdjury.market.store import Tx
from crowdjury.money import Money, to_cents

if TYPE_CHECKING:
    from crowdjury.files.tables import Source

_EARNINGS = """
    SELECT w.id, w.name, e.currency, SUM(CASE WHEN kind IN ('reward', 'bonus') THEN cents ELSE -cents END) AS owed,
        SUM(CASE WHEN kind IN ('reward', 'bonus') THEN cents ELSE 0 END) AS earned
    FROM market_entry e JOIN market_worker w ON w.id = e.worker_id
    WHERE {} GROUP BY w.seq, w.id, w.name, e.currency ORDER BY w.seq, e.currency
"""


@dataclass(frozen=True)
class Earnings:
    worker_id: str
    name: str
    currency: str
    earned: Money
    paid: Money
    owed: Money


def earnings(tx: Tx, worker_id: str | None = None) -> list[Earnings]:
    """Return one worker's earnings in each currency, or those of everyone whom no recruiter pays."""
    rows = tx.all(_EARNINGS.format("w.id = :worker" if worker_id else "w.recruiter IS NULL"), worker=worker_id)
    return [
        Earnings(
            row.id,
            row.name,
            row.currency,
            *(Money(int(cents), row.currency) for cents in (row.earned, row.earned - row.owed, row.owed)),
        )
        for row in rows
    ]


def record(
    tx: Tx, worker_id: str, cents: int, *, currency: str | None, note: str, paid_before: int | None = None
) -> Money:
    """Record that the operator has paid a worker no more than they are owed.

    `paid_before` is the total that the payer had seen, which keeps one payment from being recorded twice.
    """
    tx.one("SELECT 1 FROM market_worker WHERE id = :id FOR UPDATE", id=worker_id)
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
    ledger.record(tx, "payout", cents, debts[0].currency, worker_id=worker_id, note=note)
    return Money(cents, debts[0].currency)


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
