"""A run's progress and money, and whether people can work on it now."""

import shlex
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.money import Money
from crowdjury.orchestrator.lab.progress import Colleague, colleagues
from crowdjury.orchestrator.lab.remarks import standing_notes
from crowdjury.orchestrator.pay.budget import Recruitment, spending
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import (
    PUBLISHED,
    UNFILLED,
    UNREADABLE,
    Assignment,
    Hit,
    Origin,
    Worker,
)
from crowdjury.orchestrator.store.vote_count import VALID_WORK, count_votes


@dataclass(frozen=True)
class Status:
    """A run's progress and money, as of `checked_at`, the last poll.

    `state` is running, paused, stopped or done; or halted, where it is meant to run and nobody can work, for the reason
    in `note`. `votes` is the report's figure: the valid answers to scored questions, once for each output credited.
    """

    run: str
    origin: Origin
    state: str
    note: str
    can_work: bool
    next_command: str  # what moves the run on, if anything must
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
    market_charged: Money | None  # what the requester account had spent at `checked_at`
    unexplained: Money | None  # the part of that which is none of this run's, and is booked nowhere
    reconciled: bool | None
    checked_at: datetime | None
    synthetic: bool
    lab: bool = False
    team: tuple[Colleague, ...] = ()  # these three are a lab study's
    closed: bool = False
    remarks: int = 0  # comments and flags

    def halted(self, why: str, command: str) -> "Status":
        return replace(self, state="halted", note=why, can_work=False, next_command=command)


def status_of(store: Store, recruitment: Recruitment | None = None) -> Status:
    """Return what the database shows, which takes the market to be up. A recruiter's books are newer than it."""
    run = store.run
    spent = spending(store)
    money = store.money
    writing = [stage.name for stage in store.design.stages if stage.system]
    unexplained = None if run.charged is None else run.charged - spent.spent
    if recruitment:  # what the account holds beyond these books is set aside for open places
        pay = recruitment.paid + recruitment.owed
        promised = spent.promised + max(spent.spent - pay - recruitment.fees, 0)
        spent = replace(spent, rewards=pay - spent.bonuses, fees=recruitment.fees, promised=promised)
    status = Status(
        run=run.target,
        origin="sandbox" if recruitment and recruitment.stand_in and run.origin == "live" else run.origin,
        state=run.state,
        note=run.note,
        can_work=run.state == "running",
        next_command="" if run.state == "done" else run_command(store),
        hits=store.count(Hit, PUBLISHED),
        assignments=store.count(Assignment),
        awaited=store.total(Hit, Hit.ordered - Hit.taken, *UNFILLED),
        in_progress=store.total(Hit, Hit.pending, *UNFILLED),
        unreadable=store.count(Assignment, UNREADABLE),
        votes=count_votes(store),
        written=store.count(Assignment, *VALID_WORK, col(Hit.stage).in_(writing)),
        workers=store.count(Worker, col(Worker.id).in_(sa.select(col(Assignment.worker)))),
        excluded=store.count(Worker, col(Worker.excluded)),
        currency=money(0).currency,
        spent=money(spent.spent),
        rewards=money(spent.rewards),
        bonuses=money(spent.bonuses),
        fees=money(spent.fees),
        promised=money(spent.promised),
        cap=money(run.cap),
        market_charged=None if run.charged is None else money(run.charged),
        unexplained=None if unexplained is None else money(unexplained),
        reconciled=None if unexplained is None else unexplained == 0,
        checked_at=run.checked_at,
        synthetic=run.synthetic,
    )
    if store.design.settings.is_lab:
        return _lab_status(store, status)
    on_offer = store.count(Hit, PUBLISHED, *UNFILLED, col(Hit.expires_at) > store.clock.now())
    if run.state == "paused" and on_offer:
        return replace(status, can_work=True)
    if run.state != "running" or on_offer:
        return status
    expired = store.count(Hit, PUBLISHED, *UNFILLED, Hit.state == "open")
    return status.halted("Every open HIT has expired." if expired else "No page is on offer.", run_command(store))


def _lab_status(store: Store, status: Status) -> Status:
    """People can work on a lab study until it is closed, if only to change an answer."""
    is_open = not store.run.closed and not (status.origin == "simulated" and status.state == "done")
    if status.state == "done":
        command = f"crowdjury stop {shlex.quote(str(store.database.study_folder))}" if is_open else ""
    elif is_open and not status.note:
        command = ""
    else:
        command = status.next_command
    return replace(
        status,
        lab=True,
        team=colleagues(store),
        closed=not is_open,
        remarks=len(standing_notes(store)),
        can_work=is_open,
        next_command=command,
    )


def run_command(store: Store) -> str:
    """Return the command that resumes the run."""
    target = store.run.target
    if store.design.settings.is_lab and target == "live":
        return f"crowdjury lab {shlex.quote(str(store.database.study_folder))}"
    option = {"live": " --live", "sandbox": "", "simulated": " --simulate"}.get(
        target, f" --endpoint {shlex.quote(target)}"
    )
    return f"crowdjury run {shlex.quote(str(store.database.study_folder))}{option}"
