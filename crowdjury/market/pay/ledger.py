"""Every movement of money. For each requester, funded = available + held + spent."""

from typing import Literal

from sqlalchemy import bindparam, update
from sqlmodel import col

from crowdjury.market.pay.receipts import Receipt
from crowdjury.market.refusals import Refusal
from crowdjury.market.store import Tx, new_id
from crowdjury.market.tables import Entry, RequesterAccount, StoredAssignment
from crowdjury.market.work import hit_types
from crowdjury.money import Money

_MOVE = (
    update(RequesterAccount)
    .where(col(RequesterAccount.id) == bindparam("requester"))
    .values(
        available=RequesterAccount.available + bindparam("more_available"),
        held=RequesterAccount.held + bindparam("more_held"),
        funded=RequesterAccount.funded + bindparam("more_funded"),
    )
)
_MOVE_IF_AFFORDED = _MOVE.where(col(RequesterAccount.available) + bindparam("more_available") >= 0)


def move(tx: Tx, requester_id: str, *, available: int = 0, held: int = 0, funded: int = 0, force: bool = False) -> None:
    """Change a requester's balance. Only `force` can take more than is available."""
    statement = _MOVE if force or available >= 0 else _MOVE_IF_AFFORDED
    if not tx.execute(statement, requester=requester_id, more_available=available, more_held=held, more_funded=funded):
        account = tx.need(RequesterAccount, requester_id)
        raise Refusal(
            "InsufficientFunds",
            "This Requester has insufficient funds in their account to complete this transaction. It needs "
            f"{Money(-available, account.currency)} and has {Money(account.available, account.currency)}. "
            "The operator can add more with `crowdjury market fund`.",
        )


def hold(tx: Tx, requester_id: str, cents: int) -> None:
    """Set money aside for work, or release it if `cents` is negative."""
    if cents:
        move(tx, requester_id, available=-cents, held=cents)


def pay(
    tx: Tx,
    kind: Literal["reward", "bonus"],
    assignment: StoredAssignment,
    cents: int,
    *,
    from_hold: bool = False,
    note: str = "",
) -> None:
    """Credit a reward or a bonus to the assignment's worker."""
    if from_hold:
        move(tx, assignment.requester_id, held=-cents)
    else:
        move(tx, assignment.requester_id, available=-cents)
    entry = Entry(
        kind=kind,
        cents=cents,
        currency=hit_types.load(tx, assignment.type_id).currency,
        requester_id=assignment.requester_id,
        worker_id=assignment.worker_id,
        assignment_id=assignment.id,
        note=note,
        created=tx.now,
    )
    if kind == "bonus":
        entry.key = new_id()
        tx.receipts.append(
            Receipt(kind, entry.key, assignment.worker_id, assignment.requester_id, cents, entry.currency)
        )
    tx.add(entry)


def promise(tx: Tx, assignment: StoredAssignment) -> None:
    """Issue the receipt for work that has just been submitted. No money moves until it is decided."""
    currency = hit_types.load(tx, assignment.type_id).currency
    tx.receipts.append(
        Receipt("reward", assignment.id, assignment.worker_id, assignment.requester_id, assignment.reward, currency)
    )


def fund(tx: Tx, account: RequesterAccount, cents: int) -> None:
    """Let a requester spend `cents` more, or less if it is negative."""
    move(tx, account.id, available=cents, funded=cents)
    tx.add(Entry(kind="funding", cents=cents, currency=account.currency, requester_id=account.id, created=tx.now))


def charge(tx: Tx, requester_id: str, cents: int, note: str, key: str, *, force: bool = False) -> bool:
    """Debit a recruiter's fee (or refund one, if negative) once for `key`. Return whether this call did it.

    `force` is for a debt that is already real, and may overdraw the account.
    """
    currency = tx.need(RequesterAccount, requester_id, lock=True).currency
    entry = Entry(
        key=key, kind="fee", cents=cents, currency=currency, requester_id=requester_id, note=note, created=tx.now
    )
    if tx.add_if_new(entry) is None:
        return False
    move(tx, requester_id, available=-cents, force=force)
    return True


def settle(tx: Tx, worker_id: str, cents: int, currency: str, note: str, key: str) -> bool:
    """Record once for `key` that a recruiter has paid some of a worker's earnings."""
    entry = Entry(
        key=key, kind="settlement", cents=cents, currency=currency, worker_id=worker_id, note=note, created=tx.now
    )
    return tx.add_if_new(entry) is not None


def pay_out(tx: Tx, worker_id: str, amount: Money, note: str) -> None:
    """Record that the operator has paid some of a worker's earnings."""
    receipt = Receipt("payout", new_id(), worker_id, None, amount.cents, amount.currency)
    tx.add(_entry_for(tx, receipt, note))
    tx.receipts.append(receipt)


def book_lost(tx: Tx, receipt: Receipt, account: RequesterAccount | None) -> None:
    """Book once what the database lost. The debt is real, so it may overdraw the requester's `account`."""
    if tx.add_if_new(_entry_for(tx, receipt, "Booked from a receipt, after the market lost its record.")) and account:
        move(tx, account.id, available=-receipt.cents, force=True)


def _entry_for(tx: Tx, receipt: Receipt, note: str) -> Entry:
    return Entry(
        key=receipt.id,
        kind=receipt.kind,
        cents=receipt.cents,
        currency=receipt.currency,
        requester_id=receipt.requester_id,
        worker_id=receipt.worker_id,
        note=note,
        created=tx.now,
    )
