"""The orchestrator's tables. A row holds an intent beside its result, so any command can be killed and run again."""

from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel, col

from crowdjury.database import Schema, UTCDateTime

SCHEMA = Schema("study", Path(__file__).parent / "migrations")


def _json() -> Any:
    return Field(default=None, sa_type=sa.JSON(none_as_null=True))  # type: ignore[call-overload]


def _time() -> Any:
    return Field(default=None, sa_type=UTCDateTime)


def _cents(default: int | None = 0) -> Any:
    return Field(default=default, sa_type=sa.BigInteger)


class Row(SQLModel):
    metadata = sa.MetaData()
    id: int = Field(default=None, primary_key=True)


class Run(Row, table=True):
    """A study on one target."""

    __tablename__ = "study_run"
    uid: str = Field(unique=True)
    salt: str  # keys the pseudonyms, and never leaves the database
    study: str
    target: str
    endpoint: str | None = None  # None for an embedded market, whose requester account pays for nothing else
    origin: str  # live, sandbox or simulated
    design: dict[str, Any] = _json()
    state: str = "running"  # or paused, stopped, done
    note: str = ""  # why it paused, or why it could end early
    writing: bool = False  # true during a write study's first round
    synthetic: bool = False  # a simulated crowd worked without true labels
    amazon: bool = False
    cap: int = _cents()
    funded: int = _cents()
    charged: int | None = _cents(None)  # what the account had lost at `checked_at`
    charged_besides: int = _cents()  # the part of it that our own rows do not explain, such as a recruiter's fees
    tests_passed: int | None = None
    tests_failed: int | None = None
    started_at: datetime = _time()
    active_at: datetime = _time()  # the last answer or new order
    checked_at: datetime | None = _time()
    used_at: datetime = _time()  # the last publish, in real time even for a simulated run

    @property
    def own_account(self) -> bool:
        return self.endpoint is None


class OfRun(Row):
    run_id: int = Field(foreign_key="study_run.id")


class StoredItem(OfRun, table=True):
    """An item in one round. Its `size` entries are numbered from `first`, through the items in `rank` order."""

    __tablename__ = "study_item"
    __table_args__ = (sa.UniqueConstraint("run_id", "writing", "rank"),)
    writing: bool
    rank: int
    name: str
    prompt: str
    first: int
    size: int
    entries: list[Any] = _json()  # [texts, credits] each
    outputs: list[Any] = _json()  # in the writing round, the sampled outputs that wait to be judged
    authors: list[int] = _json()  # workers who wrote for it; an author's output is numbered by their place here
    digest: str


class Qualification(OfRun, table=True):
    """The test, the run's list of barred workers, or a set of people to keep off some HITs."""

    __tablename__ = "study_qualification"
    __table_args__ = (sa.UniqueConstraint("run_id", "key"),)
    key: str
    members: list[int] = _json()
    type_id: str | None = None  # set once it exists and all its members hold it


class Hit(OfRun, table=True):
    __tablename__ = "study_hit"
    __table_args__ = (sa.UniqueConstraint("run_id", "number"),)
    number: int
    writing: bool
    rows: list[int] = _json()  # entry numbers in the stored order; check n is -1 - n
    credits: int  # the votes that one assignment yields
    reward: int = _cents()
    fee: int = _cents()
    keep_off: str | None = None  # a Qualification's key
    follow_up: bool = False
    mixed: bool = False  # it keeps off more people than any one of its entries needs
    ordered: int  # assignments that we mean it to have
    confirmed: int = 0  # assignments that the market is known to have
    taken: int = 0  # assignments stored here
    pending: int = 0  # people at work on it at the last poll
    sent: bool = False  # a creation may have reached the market
    hit_id: str | None = None
    expires_at: datetime | None = _time()
    state: str = "open"  # withdrawn: to be expired for good; closed: nothing more can arrive
    listed: bool = True  # polls still page through it


class Worker(OfRun, table=True):
    __tablename__ = "study_worker"
    __table_args__ = (sa.UniqueConstraint("run_id", "pseudonym"),)
    pseudonym: str
    worker_id: str | None = None  # None once erased
    failed: str = ""  # the rule that they broke
    overrule: str = ""  # keep or exclude
    excluded: bool = False  # follows from the three above
    benched: bool = False  # gets no more work, though their votes count
    barred: bool = False  # the market is known to keep them off the run's HITs


class Assignment(OfRun, table=True):
    __tablename__ = "study_assignment"
    __table_args__ = (sa.UniqueConstraint("run_id", "assignment_id"),)
    assignment_id: str
    hit: int = Field(foreign_key="study_hit.id", index=True)
    worker: int = Field(foreign_key="study_worker.id", index=True)
    accepted_at: datetime = _time()
    submitted_at: datetime = _time()
    raw: str  # as the market sent it; emptied only when its worker is erased
    status: str  # Submitted, Approved or Rejected, as the market is known to have it
    decision: str | None = None  # the status that we mean it to have
    parsed: bool = False
    problem: str = ""  # why it gives no votes
    answers: list[Any] | None = _json()
    shown: list[int] | None = _json()
    swapped: list[int] | None = _json()
    pasted: bool = False


class Bonus(OfRun, table=True):
    __tablename__ = "study_bonus"
    assignment: int = Field(foreign_key="study_assignment.id")
    amount: int = _cents()
    fee: int = _cents()
    paid: bool = False


class Amendment(OfRun, table=True):
    __tablename__ = "study_amendment"
    at: datetime = _time()
    text: str


# Conditions that several queries share.
UNFILLED = (Hit.state != "closed", Hit.taken < Hit.ordered)
REJECTED = sa.func.coalesce(Assignment.decision, Assignment.status) == "Rejected"  # or about to be
UNREADABLE = col(Assignment.problem).not_in(("", "erased"))
