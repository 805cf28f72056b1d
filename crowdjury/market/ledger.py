"""Every movement of money. For each requester, funded = available + held + spent."""

from typing import Any

from crowdjury.market import tables
from crowdjury.market.refusals import Refusal
from crowdjury.market.store import Row, Tx
from crowdjury.money import Money


def move(tx: Tx, requester_id: str, *, available: int = 0, held: int = 0, funded: int = 0, force: bool = False) -> str:
    """Change a requester's balance and return their currency. Only `force` can take more than is available."""
    currency = tx.value(
        "UPDATE market_requester SET available = available + :available, held = held + :held, funded = funded + :funded"
        " WHERE id = :id AND (:safe OR available + :available >= 0) RETURNING currency",
        id=requester_id,
        available=available,
        held=held,
        funded=funded,
        safe=force or available >= 0,
    )
    if currency is None:
        account = tx.one("SELECT available, currency FROM market_requester WHERE id = :id", id=requester_id)
        raise Refusal(
            "InsufficientFunds",
            "This Requester has insufficient funds in their account to complete this transaction. It needs "
            f"{Money(-available, account.currency)} and has {Money(account.available, account.currency)}. "
            "The operator can add more with `crowdjury market fund`.",
        )
    return currency


def hold(tx: Tx, requester_id: str, cents: int) -> None:
    """Set money aside for work, or release it if `cents` is negative."""
    if cents:
        move(tx, requester_id, available=-cents, held=cents)


def record(tx: Tx, kind: str, cents: int, currency: str, **details: Any) -> bool:
    """Add an entry, unless its `key` has been used."""
    return tx.insert(tables.Entry, kind=kind, cents=cents, currency=currency, created=tx.now, **details) is not None


def pay(tx: Tx, kind: str, assignment: Row, cents: int, *, from_hold: bool = False, note: str = "") -> None:
    """Credit a reward or a bonus to the assignment's worker."""
    held = -cents if from_hold else 0
    currency = move(tx, assignment.requester_id, held=held, available=-cents - held)
    parties = {"requester_id": assignment.requester_id, "worker_id": assignment.worker_id}
    record(tx, kind, cents, currency, assignment_id=assignment.id, note=note, **parties)


def charge(tx: Tx, requester_id: str, cents: int, note: str, key: str, *, force: bool = False) -> bool:
    """Debit a recruiter's fee (or refund one, if negative) once for `key`. Return whether this call did it.

    `force` is for a debt that is already real, and may overdraw the account.
    """
    currency = tx.value("SELECT currency FROM market_requester WHERE id = :id FOR UPDATE", id=requester_id)
    fresh = record(tx, "fee", cents, currency, requester_id=requester_id, note=note, key=key)
    if fresh:
        move(tx, requester_id, available=-cents, force=force)
    return fresh


def settle(tx: Tx, worker_id: str, cents: int, currency: str, note: str, key: str) -> bool:
    """Record once for `key` that a recruiter has paid some of a worker's earnings."""
    return record(tx, "settlement", cents, currency, worker_id=worker_id, note=note, key=key)
