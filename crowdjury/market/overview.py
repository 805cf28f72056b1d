"""The state of a market at a glance, for its operator."""

from collections import defaultdict
from dataclasses import dataclass

from crowdjury.market import payouts
from crowdjury.market.accounts import Balance
from crowdjury.market.store import Market, Tx
from crowdjury.money import Money

_WORK = """
    SELECT r.name, t.title, t.reward, r.currency, COUNT(*) AS hits, SUM(h.max_assignments) AS wanted,
        SUM(CASE WHEN h.is_open THEN h.available ELSE 0 END) AS available, SUM(h.pending) AS pending,
        SUM(h.max_assignments - h.available - h.pending) AS submitted, SUM(h.completed) AS completed
    FROM market_hit h JOIN market_hit_type t ON t.id = h.type_id JOIN market_requester r ON r.id = h.requester_id
    GROUP BY h.group_id, r.name, t.title, t.reward, r.currency ORDER BY MAX(h.seq) DESC
"""
_PEOPLE = """
    SELECT w.*, (SELECT COUNT(submitted) FROM market_assignment a WHERE a.worker_id = w.id) AS submitted
    FROM market_worker w ORDER BY w.seq
"""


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


@dataclass(frozen=True)
class Person:
    worker_id: str
    name: str
    country: str
    state: str  # invited, joined, revoked or erased; or the recruiter who brought them
    submitted: int
    approved: int
    rejected: int
    owed: tuple[Money, ...]


@dataclass(frozen=True)
class Overview:
    url: str
    operator_page: str
    sandbox: bool
    work: list[Work]
    people: list[Person]
    accounts: list[Balance]


def read(tx: Tx) -> Overview:
    work = [
        Work(
            row.name,
            row.title,
            Money(row.reward, row.currency),
            *(row.hits, row.wanted, row.available, row.pending, row.submitted, row.submitted - row.completed),
        )
        for row in tx.all(_WORK)
    ]
    owed = defaultdict(list)
    for earnings in payouts.earnings(tx):
        owed[earnings.worker_id].append(earnings.owed)
    people = []
    for w in tx.all(_PEOPLE):
        states = {"erased": w.erased, "revoked": not w.token, w.recruiter: w.recruiter, "joined": w.consented}
        state = next((name for name, holds in states.items() if holds), "invited")
        people.append(Person(w.id, w.name, w.country, state, w.submitted, w.approved, w.rejected, tuple(owed[w.id])))
    accounts = [Balance.of(account) for account in tx.all("SELECT * FROM market_requester ORDER BY name")]
    market = tx.market
    return Overview(market.url, operator_page(market), bool(market.settings.sandbox), work, people, accounts)


def operator_page(market: Market) -> str:
    return f"{market.url}/operator/{market.seal('operator')}"
