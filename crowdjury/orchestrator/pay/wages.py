"""What people earned per hour, and what would bring them up to the study's target."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import StudyError
from crowdjury.money import pay_for, to_cents
from crowdjury.orchestrator.pay.budget import Recruitment, room
from crowdjury.orchestrator.pay.fees import amazon_fee
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Bonus, Hit, Worker

_IDLE = 5  # a page counts for at most this many times the usual time for its pay; the rest was a break


@dataclass
class Earnings:
    """One worker's time and pay. `coming` is on its way, and `last` is their latest approved assignment, if any."""

    pages: int = 0
    seconds: float = 0
    rejected_seconds: float = 0
    paid: int = 0
    coming: int = 0
    last: int | None = None


def earnings(store: Store, recruitment: Recruitment | None = None) -> dict[int, Earnings]:
    """Return each worker's earnings, by their row's id.

    Time runs from accepting a page to submitting it, and pages held at once share their time. A recruiter's own
    figures replace ours, since it pays by the sitting.
    """
    workers = store.rows(Worker)
    earned = {worker.id: Earnings() for worker in workers}
    for page in _timed_pages(store).itertuples():
        own = earned[page.worker]
        own.pages += 1
        own.seconds += page.seconds
        if page.status == "Approved":
            own.paid = own.paid + page.reward
            own.last = max(own.last or 0, page.id)
        elif page.status == "Submitted":
            own.coming += page.reward
        else:
            own.rejected_seconds += page.seconds
    sittings = {person.worker: person for person in recruitment.people} if recruitment else {}
    recruited = {
        worker.id: sittings[worker.worker_id] for worker in workers if worker.worker_id and worker.worker_id in sittings
    }
    for worker, person in recruited.items():
        earned[worker].seconds, earned[worker].paid, earned[worker].coming = person.seconds, person.paid, person.owed
    bonuses = sa.select(col(Assignment.worker), col(Bonus.amount), col(Bonus.paid))
    for worker, amount, paid in store.select(
        bonuses.where(col(Bonus.assignment) == Assignment.id, col(Bonus.run_id) == store.run.id)
    ):
        if not paid:
            earned[worker].coming += amount
        elif worker not in recruited:
            earned[worker].paid += amount
    return earned


def top_up_bonuses(store: Store, earned: dict[int, Earnings]) -> list[Bonus]:
    """Return the bonuses that bring everyone up to the target, rejected work apart. They must fit under the cap."""
    target = to_cents(store.design.settings.pay.hourly_target)
    bonuses = []
    for worker in store.rows(Worker, col(Worker.worker_id).is_not(None)):
        own = earned[worker.id]
        lacking = pay_for(own.seconds - own.rejected_seconds, target) - own.paid - own.coming
        if own.last and lacking > 0:  # a bonus needs approved work to go with
            fee = amazon_fee(lacking) if store.run.amazon else 0
            bonuses.append(Bonus(run_id=store.run.id, assignment=own.last, amount=lacking, fee=fee))
    cost = cost_of(bonuses)
    left = room(store)
    if bonuses and cost > left:
        raise StudyError(
            f"The top-up costs {store.money(cost)}, but the cap leaves {store.money(left)}. Nothing was paid. "
            f"Raise pay.cap in study.toml to at least {store.money(store.run.cap + cost - left).amount}."
        )
    return bonuses


def cost_of(bonuses: list[Bonus]) -> int:
    return sum(bonus.amount + bonus.fee for bonus in bonuses)


def _timed_pages(store: Store) -> pd.DataFrame:
    columns = (Assignment.id, Assignment.worker, Assignment.status, Hit.reward, Hit.stage)
    query = sa.select(*map(col, columns), col(Assignment.accepted_at), col(Assignment.submitted_at))
    query = query.where(col(Assignment.hit) == Hit.id, col(Assignment.run_id) == store.run.id)
    rows = store.select(query.order_by(col(Assignment.submitted_at)))
    timed = [(*row, start.timestamp(), end.timestamp()) for *row, start, end in rows]
    work = pd.DataFrame(timed, columns=["id", "worker", "status", "reward", "stage", "start", "end"])
    work = work.astype({"id": int, "worker": int, "reward": int, "start": float, "end": float})
    seconds = work["end"] - np.fmax(work["start"], work.groupby("worker")["end"].shift())
    size = work["reward"].clip(lower=1)
    usual = (seconds / size).groupby(work["stage"]).transform("median") * size
    return work.assign(seconds=seconds.clip(upper=_IDLE * usual))
