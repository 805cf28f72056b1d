"""What the operator owes invited workers, and the record of what was paid. The market moves no money itself."""

from dataclasses import dataclass

from crowdjury.errors import InputError
from crowdjury.market import deadlines, ledger, people
from crowdjury.market.store import Market, Tx
from crowdjury.money import Money

_EARNINGS = f"""
    SELECT w.id, w.name, e.currency, SUM({ledger.OWED}) AS owed,
        SUM(CASE WHEN kind IN ('reward', 'bonus') THEN cents ELSE 0 END) AS earned
    FROM market_entry e JOIN market_worker w ON w.id = e.worker_id
    WHERE {{}} GROUP BY w.seq, w.id, w.name, e.currency ORDER BY w.seq, e.currency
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


def payouts(market: Market) -> list[Earnings]:
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        return earnings(tx)


def record_payout(market: Market, worker_id: str, cents: int, *, currency: str | None = None, note: str = "") -> None:
    """Record that the operator has paid a worker. It cannot be more than they are owed."""
    deadlines.sweep(market)
    with market.transaction() as tx:
        tx.one("SELECT 1 FROM market_worker WHERE id = :id FOR UPDATE", id=worker_id)
        if recruiter := people.find(tx, worker_id).recruiter:
            raise InputError(f"Worker {worker_id} is paid through {recruiter.title()}, not by you.")
        debts = [e.owed for e in earnings(tx, worker_id) if e.owed.cents and currency in (None, e.currency)]
        if len(debts) > 1:
            raise InputError(f"Worker {worker_id} is owed {' and '.join(map(str, debts))}. Say which with --currency.")
        if not debts or not 0 < cents <= debts[0].cents:
            owed = debts[0] if debts else "nothing"
            raise InputError(f"Worker {worker_id} is owed {owed}, so that payment was not recorded. Was it already?")
        ledger.record(tx, "payout", cents, debts[0].currency, worker_id=worker_id, note=note)
