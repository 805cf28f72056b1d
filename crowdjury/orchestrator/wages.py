"""What people earned per hour, and what would bring them up to the study's target."""

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import StudyError
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator.budget import amazon_fee, room
from crowdjury.orchestrator.store import Store, table
from crowdjury.orchestrator.tables import Assignment, Bonus, Hit, Worker

_IDLE = 5  # a page counts for at most this many times the usual time for its pay; the rest was a break


def earnings(store: Store, recruited: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return `pages`, `seconds`, `rejected_seconds`, `paid`, `coming` (cents on the way) and `last` by worker.

    Time runs from accepting a page to submitting it, and pages held at once share their time. `last` is the
    worker's latest approved assignment, or 0. A recruiter's own figures (`worker`, `paid_cents`, `owed_cents`,
    `seconds`) replace ours, since it pays by the sitting.
    """
    assignment, hit, bonus = table(Assignment).c, table(Hit).c, table(Bonus).c
    query = sa.select(*assignment["id", "worker", "accepted_at", "submitted_at", "status"], hit.reward, hit.writing)
    query = query.where(assignment.hit == hit.id, assignment.run_id == store.run.id).order_by(assignment.submitted_at)
    rows = [(*row[:2], row[2].timestamp(), row[3].timestamp(), *row[4:]) for row in store.query(query)]
    work = pd.DataFrame(rows, columns=["id", "worker", "start", "end", "status", "reward", "writing"])
    work = work.astype({"id": int, "worker": int, "start": float, "end": float, "reward": int})
    seconds = work["end"] - np.fmax(work["start"], work.groupby("worker")["end"].shift())
    size = work["reward"].clip(lower=1)
    usual = (seconds / size).groupby(work["writing"]).transform("median") * size
    seconds = seconds.clip(upper=_IDLE * usual)
    approved = work["status"] == "Approved"
    people = (
        work.assign(
            pages=1,
            seconds=seconds,
            rejected_seconds=seconds * (work["status"] == "Rejected"),
            paid=work["reward"] * approved,
            coming=work["reward"] * (work["status"] == "Submitted"),
            last=work["id"] * approved,
        )
        .groupby("worker")
        .agg(
            {"pages": "sum", "seconds": "sum", "rejected_seconds": "sum", "paid": "sum", "coming": "sum", "last": "max"}
        )
    )
    ids = {worker.worker_id: worker.id for worker in store.rows(Worker, only="id worker_id")}
    theirs = set()
    for row in () if recruited is None else recruited.itertuples():
        if (worker := ids.get(row.worker)) in people.index:
            people.loc[worker, ["seconds", "paid", "coming"]] = row.seconds, row.paid_cents, row.owed_cents
            theirs.add(worker)
    bonuses = sa.select(assignment.worker, bonus.amount, bonus.paid).where(bonus.assignment == assignment.id)
    for worker, amount, paid in store.query(bonuses.where(bonus.run_id == store.run.id)):
        if not (paid and worker in theirs):
            people.loc[worker, "paid" if paid else "coming"] += amount
    return people


def shortfalls(store: Store, people: pd.DataFrame) -> pd.Series:
    """The cents that each worker lacks for the target, rejected work apart. A bonus needs approved work and an id."""
    target = to_cents(store.design.settings.pay.hourly_target)
    reachable = [worker.id for worker in store.rows(Worker, col(Worker.worker_id).is_not(None), only="id")]
    people = people[(people["last"] > 0) & people.index.isin(reachable)]
    lacking = (
        np.ceil((people["seconds"] - people["rejected_seconds"]) * target / 3600).astype(int)
        - people["paid"]
        - people["coming"]
    )
    return lacking[lacking > 0]


def bonus_intents(store: Store, people: pd.DataFrame) -> list[dict[str, int]]:
    """Return the Bonus rows of a top-up, which must fit under the cap."""
    rows = [
        {
            "assignment": int(people.loc[worker, "last"]),
            "amount": int(amount),
            "fee": amazon_fee(int(amount)) if store.run.amazon else 0,
        }
        for worker, amount in shortfalls(store, people).items()
    ]
    cost, left, currency = sum(r["amount"] + r["fee"] for r in rows), room(store), store.design.settings.live.currency
    if rows and cost > left:
        raise StudyError(
            f"The top-up costs {Money(cost, currency)}, but the cap leaves {Money(left, currency)}. Nothing was paid. "
            f"Raise pay.cap in study.toml to at least {Money(store.run.cap + cost - left, currency).amount}."
        )
    return rows
