"""A run's progress and money, from the database alone."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import col

from crowdjury.money import Money
from crowdjury.orchestrator.budget import spending
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import REJECTED, UNFILLED, UNREADABLE, Assignment, Hit, Worker


@dataclass(frozen=True)
class Status:
    """`votes` counts a vote once for each output that it is credited to, and leaves out excluded workers'."""

    run: str
    origin: str
    state: str
    note: str
    hits: int
    assignments: int
    awaited: int
    in_progress: int
    unreadable: int
    votes: int
    written: int
    workers: int
    excluded: int
    currency: str
    spent: Money
    rewards: Money
    bonuses: Money
    fees: Money
    promised: Money
    cap: Money
    market_charged: Money | None  # what the requester account had lost at `checked_at`
    reconciled: bool | None
    checked_at: datetime | None
    synthetic: bool


def status_of(store: Store) -> Status:
    run, spent, currency = store.run, spending(store), store.run.design["settings"]["live"]["currency"]
    counted = (
        *(Assignment.hit == Hit.id, Assignment.worker == Worker.id, ~col(Worker.excluded)),
        *(col(Assignment.answers).is_not(None), ~REJECTED),
    )
    return Status(
        run=run.target,
        origin=run.origin,
        state=run.state,
        note=run.note,
        hits=store.total(Hit, 1, col(Hit.hit_id).is_not(None)),
        assignments=store.total(Assignment, 1),
        awaited=store.total(Hit, Hit.ordered - Hit.taken, *UNFILLED),
        in_progress=store.total(Hit, Hit.pending, *UNFILLED),
        unreadable=store.total(Assignment, 1, UNREADABLE),
        votes=store.total(Assignment, Hit.credits, *counted),
        written=store.total(Assignment, 1, *counted, col(Hit.writing)),
        workers=store.total(Worker, 1),
        excluded=store.total(Worker, 1, col(Worker.excluded)),
        currency=currency,
        spent=Money(spent.spent, currency),
        rewards=Money(spent.rewards, currency),
        bonuses=Money(spent.bonuses, currency),
        fees=Money(spent.fees, currency),
        promised=Money(spent.promised, currency),
        cap=Money(run.cap, currency),
        market_charged=None if run.charged is None else Money(run.charged, currency),
        reconciled=None if run.charged is None else run.charged == spent.spent,
        checked_at=run.checked_at,
        synthetic=run.synthetic,
    )
