"""Noticing that an older copy of a market's database was put back, and keeping the pay for what it lacks."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from crowdjury.errors import InputError
from crowdjury.market.pay import ledger, receipts
from crowdjury.market.pay.receipts import Receipt
from crowdjury.market.store import Market
from crowdjury.market.tables import Entry, RequesterAccount, StoredAssignment, WorkerAccount
from crowdjury.market.work import assignments
from crowdjury.wording import counted

_NAMED = 5


@dataclass(frozen=True)
class Claims:
    """A requester's own record of work, which still stands if the receipts were lost with the database.

    `rewards` are (assignment id, worker id, cents). `where` is how a command names the market so as to include them.
    """

    requester: str
    rewards: Sequence[tuple[str, str, int]]
    where: str


def lost_receipts(market: Market, claims: Claims | None = None) -> list[Receipt]:
    """Return the receipts for which the database has nothing. This writes nothing."""
    # A receipt follows its commit, so the database, read second, has every one that is not lost.
    issued = receipts.read(market.path, market.id) if market.path else []
    if claims:
        issued = [*_as_receipts(market, claims), *issued]
    if not issued:
        return []
    with market.transaction(write=False) as tx:
        submitted = tx.rows(select(StoredAssignment.id).where(col(StoredAssignment.submitted).is_not(None)))
        booked = tx.rows(select(Entry.key).where(col(Entry.key).is_not(None)))
    known = {*submitted, *booked}
    return list({receipt.id: receipt for receipt in issued if receipt.id not in known}.values())


def describe(market: Market, claims: Claims | None = None) -> str | None:
    """Say what the database has lost and what to do, or return None if it has lost nothing."""
    lost = lost_receipts(market, claims)
    if not lost:
        return None
    pages = Counter(receipt.worker_id for receipt in lost if receipt.kind == "reward")
    with market.transaction(write=False) as tx:
        names = dict(tx.rows(select(WorkerAccount.id, WorkerAccount.name)))
    losses = [f"{counted(n, 'page')} by {names.get(worker) or worker}" for worker, n in pages.most_common(_NAMED)]
    if others := pages.most_common()[_NAMED:]:
        losses.append(f"{counted(sum(n for _, n in others), 'page')} by {len(others):,} more")
    kinds = Counter(receipt.kind for receipt in lost)
    if kinds["bonus"]:
        losses.append(counted(kinds["bonus"], "bonus", "bonuses"))
    if kinds["payout"]:
        losses.append(counted(kinds["payout"], "recorded payout"))
    where = claims.where if claims else f"--db {shlex.quote(str(market.path))}"
    problem = (
        f"{market.path} is an older copy of this market. It lacks {', '.join(losses)}. Put the newer file back. "
        f"If that is gone, `crowdjury market accept-loss {where}` books the missing pay, and restores nothing else."
    )
    if claims and len(lost) > len(lost_receipts(market)):
        problem += " Its receipts are old too, so later bonuses and payouts are unknown: check what you have paid."
    return problem


def refuse_if_rolled_back(market: Market, claims: Claims | None = None) -> None:
    if problem := describe(market, claims):
        raise InputError(problem)


def accept_loss(market: Market, claims: Claims | None = None) -> list[Receipt]:
    """Book every lost receipt, once, and return them. Lost work is paid as if approved; its answers stay lost."""
    lost = lost_receipts(market, claims)
    with market.transaction() as tx:
        for receipt in lost:
            # Someone who joined after the copy was made comes back as an id without a name or a link.
            tx.add_if_new(WorkerAccount(id=receipt.worker_id, token=None, name="", country="", created=tx.now))
            if unfinished := assignments.lookup(tx, receipt.id):  # or sending it again would be paid again
                assignments.release(tx, *unfinished, "Returned")
            account = tx.get(RequesterAccount, receipt.requester_id) if receipt.requester_id else None
            ledger.book_lost(tx, receipt, account)
    return lost


def _as_receipts(market: Market, claims: Claims) -> Iterable[Receipt]:
    with market.transaction(write=False) as tx:
        account = tx.first(select(RequesterAccount).where(RequesterAccount.name == claims.requester))
    if account is None:
        return []
    return [Receipt("reward", id, worker, account.id, cents, account.currency) for id, worker, cents in claims.rewards]
