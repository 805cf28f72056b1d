"""What a run has spent, and what it has promised."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import col

from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Bonus, Hit


@dataclass(frozen=True)
class Spending:
    """In cents. `promised` could still be paid: open assignments, work to approve and bonuses to send."""

    rewards: int
    bonuses: int
    fees: int
    promised: int

    @property
    def spent(self) -> int:
        return self.rewards + self.bonuses + self.fees


class Participant(NamedTuple):
    """Someone whom a recruiter sent, in cents. `worker` is their id at the market, if they reached it."""

    worker: str | None
    pages: int
    seconds: int
    paid: int
    owed: int


@dataclass(frozen=True)
class Recruitment:
    """A recruiter's own books, in cents. `paid` includes rewards and bonuses, and `fees` is the recruiter's share."""

    stand_in: bool  # the participants and the money were not real
    sittings: tuple[tuple[int, int, int], ...]  # each price that was offered: its pay, its minutes, how many took it
    people: tuple[Participant, ...]
    paid: int
    owed: int
    fees: int


def spending(store: Store) -> Spending:
    price = Hit.reward + Hit.fee
    joined = Assignment.hit == Hit.id
    approved = Assignment.status == "Approved"
    paid = col(Bonus.paid)
    to_approve = (col(Assignment.status) == "Submitted") | (col(Assignment.decision) == "Approved")
    recruiting = store.run.recruiting
    return Spending(
        rewards=store.total(Assignment, Hit.reward, joined, approved),
        bonuses=store.total(Bonus, Bonus.amount, paid),
        fees=store.total(Assignment, Hit.fee, joined, approved) + store.total(Bonus, Bonus.fee, paid) + recruiting,
        promised=store.total(Hit, (Hit.ordered - Hit.taken) * price, Hit.state != "closed")
        + store.total(Assignment, price, joined, Assignment.status != "Approved", to_approve)
        + store.total(Bonus, Bonus.amount + Bonus.fee, ~paid),
    )


def room(store: Store) -> int:
    """The cents that may still be promised under the cap."""
    money = spending(store)
    return store.run.cap - money.spent - money.promised
