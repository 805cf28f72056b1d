"""The state of a market at a glance, for its operator."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import sqlalchemy as sa
from sqlmodel import col, select

from crowdjury.market.pay import payouts
from crowdjury.market.pay.accounts import Balance
from crowdjury.market.people import Invite, group_invites
from crowdjury.market.statements import total
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import HIT, RequesterAccount, StoredAssignment, StoredHITType, WorkerAccount
from crowdjury.money import Money

_GROUP = (
    col(RequesterAccount.name),
    col(StoredHITType.title),
    col(StoredHITType.reward),
    col(RequesterAccount.currency),
)
_SUBMITTED = HIT.max_assignments - HIT.available - HIT.pending
_WORK = (
    sa.select(
        *_GROUP,
        sa.func.count().label("hits"),
        total(HIT.max_assignments).label("assignments"),
        total(sa.case((col(HIT.is_open), HIT.available), else_=0)).label("open"),
        total(HIT.pending).label("in_progress"),
        total(_SUBMITTED).label("submitted"),
        total(_SUBMITTED - HIT.completed).label("to_review"),
    )
    .select_from(HIT)
    .join(StoredHITType)
    .join(RequesterAccount, col(RequesterAccount.id) == HIT.requester_id)
    .group_by(HIT.group_id, *_GROUP)
    .order_by(sa.func.max(HIT.seq).desc())
)
_SUBMITTED_BY_WORKER = select(sa.func.count(col(StoredAssignment.submitted))).where(
    StoredAssignment.worker_id == WorkerAccount.id
)
_PEOPLE = select(WorkerAccount, _SUBMITTED_BY_WORKER.scalar_subquery()).order_by(col(WorkerAccount.seq))


@dataclass(frozen=True)
class Work:
    """One group of HITs. All counts but `hits` are of assignments."""

    requester: str
    title: str
    reward: Money
    hits: int
    assignments: int
    open: int
    in_progress: int
    submitted: int
    to_review: int

    @property
    def cancelled(self) -> int:
        """Assignments that nobody took before their HIT was cancelled or expired."""
        return self.assignments - self.open - self.in_progress - self.submitted


@dataclass(frozen=True)
class WorkerSummary:
    worker_id: str
    name: str
    country: str
    state: str  # invited, joined, revoked or erased; or the recruiter who brought them
    submitted: int
    approved: int
    rejected: int
    owed: tuple[Money, ...]


@dataclass(frozen=True)
class MarketOverview:
    url: str
    operator_page: str
    sandbox: bool
    work: list[Work]
    people: list[WorkerSummary]
    accounts: list[Balance]
    owed: tuple[Money, ...]  # by the operator, in each currency
    groups: list[Invite]


def read(tx: Tx) -> MarketOverview:
    work = tx.records(_work, _WORK)
    owed = defaultdict(list)
    in_all: Counter[str] = Counter()
    for earnings in payouts.earnings(tx):
        in_all[earnings.currency] += earnings.owed.cents
        owed[earnings.worker_id].append(earnings.owed)
    people = [
        WorkerSummary(w.id, w.name, w.country, _state(w), submitted, w.approved, w.rejected, tuple(owed[w.id]))
        for w, submitted in tx.rows(_PEOPLE)
    ]
    accounts = [Balance.of(account) for account in tx.rows(select(RequesterAccount).order_by(RequesterAccount.name))]
    market = tx.market
    totals = tuple(Money(cents, currency) for currency, cents in sorted(in_all.items()) if cents)
    sandbox = bool(market.settings.sandbox)
    return MarketOverview(market.url, operator_page(market), sandbox, work, people, accounts, totals, group_invites(tx))


def operator_page(market: Market) -> str:
    return f"{market.url}/operator/{market.seal('operator')}"


def _work(name: str, title: str, reward: int, currency: str, **counts: int) -> Work:
    return Work(name, title, Money(reward, currency), **counts)


def _state(worker: WorkerAccount) -> str:
    if worker.erased:
        return "erased"
    if not worker.token:
        return "revoked"
    return worker.recruiter or ("joined" if worker.consented else "invited")
