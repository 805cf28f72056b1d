"""The orchestrator's tables. A row holds an intent beside its result, so any command can be killed and run again."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa
from sqlmodel import Field, SQLModel, col

from crowdjury.database import Schema, UTCDateTime

Origin = Literal["live", "sandbox", "simulated"]
Review = Literal["Submitted", "Approved", "Rejected"]
StoppingRule = Literal["group-sequential", "betting"]
Rule = Literal["checks", "speed", "guessing", "screen"]
StoredContent = list[str]  # as `Content.stored` gives it


def _json(default: Any = None) -> Any:
    return Field(default=default, sa_type=sa.JSON(none_as_null=True))  # type: ignore[call-overload]


def _time() -> Any:
    return Field(default=None, sa_type=UTCDateTime)


def _cents(default: int | None = 0) -> Any:
    return Field(default=default, sa_type=sa.BigInteger)


def _word(default: str | None = None) -> Any:
    return Field(default=default, sa_type=sa.String)


class Row(SQLModel):
    metadata = sa.MetaData()
    id: int = Field(default=None, primary_key=True)


class Run(Row, table=True):
    """A study on one target. Its design holds the stages and their questions."""

    __tablename__ = "study_run"
    uid: str = Field(unique=True)
    salt: str  # keys the pseudonyms, and never leaves the database
    study: str
    target: str
    endpoint: str | None = None  # None for an embedded market, whose requester account pays for nothing else
    origin: Origin = _word()
    design: dict[str, Any] = _json()
    stage: str
    state: Literal["running", "paused", "stopped", "done"] = _word("running")
    note: str = ""  # why it paused, or why it could end early
    synthetic: bool = False  # a simulated crowd worked without true labels
    amazon: bool = False
    excludes_guessers: bool = False  # these two rules are fixed at launch, whatever a later release prefers
    stopping_rule: StoppingRule = _word("group-sequential")
    cap: int = _cents()
    spent_before: int | None = _cents(None)  # by the requester account, before this run
    charged: int | None = _cents(None)  # what the account had lost since, at `checked_at`
    recruiting: int = _cents()  # what a recruiter has charged, by the market's own statement
    checkpoint: str = ""  # the mark that the market is known to hold
    next_checkpoint: str = ""  # the mark that it may hold instead
    closed: bool = False  # a lab study takes no more answers or changes
    history_read: str = ""  # how far a lab study has read its market's list of answers
    tests_passed: int | None = None
    tests_failed: int | None = None
    tests_passed_on_retry: int | None = None  # None where the market does not tell tries apart
    items_left_out: int | None = None  # by `collect.sample`; None where 0.1.0 started the run
    additions: int = 0  # how many of the study's additions it holds
    practice_sent: bool = False  # the market has its practice pages
    practised: int | None = None  # how many people have done them all
    started_at: datetime = _time()
    active_at: datetime = _time()  # the last answer or new order
    checked_at: datetime | None = _time()
    used_at: datetime = _time()  # the last publish, in real time even for a simulated run

    @property
    def own_account(self) -> bool:
        return self.endpoint is None


class OfRun(Row):
    run_id: int = Field(foreign_key="study_run.id")


class StoredDocument(OfRun, table=True):
    __tablename__ = "study_document"
    __table_args__ = (sa.UniqueConstraint("run_id", "name"),)
    name: str
    segments: list[StoredContent] = _json()


class StoredItem(OfRun, table=True):
    __tablename__ = "study_item"
    __table_args__ = (sa.UniqueConstraint("run_id", "rank"),)
    rank: int  # its place in the publishing order
    name: str
    input: StoredContent = _json()
    reference: StoredContent | None = _json()
    document: str | None = None
    segment: int = 0
    columns: dict[str, str] = _json()
    waiting: list[tuple[str, int, StoredContent]] = _json()  # outputs that only a later stage shows
    authors: list[int] = _json()  # workers who wrote for it; an author's output is numbered by their place here
    digest: str
    outputs_left_out: int | None = None  # by sampling; None where 0.1.0 stored the item


class StoredUnit(OfRun, table=True):
    """A unit of one stage. A check has no item, and its content is in the design."""

    __tablename__ = "study_unit"
    __table_args__ = (sa.UniqueConstraint("run_id", "stage", "uid"), sa.Index("ix_study_unit_item", "run_id", "item"))
    stage: str
    uid: str  # the unit's stable id
    role: Literal["real", "check"] = _word()
    about: Literal["output", "pair", "set", "item"] = _word()
    item: int | None = None  # its item's rank
    first_page: int | None = None  # which of the stage's full pages it belongs to
    outputs: list[StoredContent] = _json()
    credits: list[list[tuple[str, int]]] = _json()
    erased: bool = False  # its text was erased with its writer
    addition: int = 0  # the one that it came with, or 0 if the run began with it
    repeats: str | None = None  # the uid of the earlier unit that it has judged again; it then credits no output


class Qualification(OfRun, table=True):
    """The test, the run's list of barred workers, or a set of people to keep off some HITs."""

    __tablename__ = "study_qualification"
    __table_args__ = (sa.UniqueConstraint("run_id", "key"),)
    key: str
    members: list[int] = _json()
    type_id: str | None = None  # set once it exists and all its members hold it
    outdated: bool = False  # the market has a test whose wording has since been corrected
    limit: int | None = None  # the assignments after which the market takes a worker to hold it


class Hit(OfRun, table=True):
    __tablename__ = "study_hit"
    __table_args__ = (sa.UniqueConstraint("run_id", "number"),)
    number: int
    key: str  # its request token and annotation, which no page with other units can have
    stage: str
    units: list[int] = _json()  # its rows in the stored order, as ids of StoredUnit
    credits: int  # the votes that one assignment yields
    reward: int = _cents()
    fee: int = _cents()
    minutes: int  # allowed
    playing_seconds: float = 0  # the length of its clips
    keep_off: str | None = None  # a Qualification's key
    follow_up: bool = False
    mixed: bool = False  # it keeps off more people than any one of its units needs
    ordered: int  # assignments that we mean it to have
    confirmed: int = 0  # assignments that the market is known to have
    taken: int = 0  # assignments stored here
    pending: int = 0  # people at work on it at the last poll
    sent: bool = False  # a creation may have reached the market
    hit_id: str | None = Field(default=None, index=True)
    expires_at: datetime | None = _time()
    # A withdrawn HIT is to be expired for good, and on a closed one nothing more can arrive.
    state: Literal["open", "withdrawn", "closed"] = _word("open")
    listed: bool = True  # polls still page through it
    outdated: bool = False  # it was published before an amendment changed its page or its terms
    people: list[int] | None = _json()  # in a lab study, the workers whose page it is
    assigned: int = 0  # how often `people` has been set
    assigned_confirmed: int = 0  # the last of those that the market is known to have


class Worker(OfRun, table=True):
    __tablename__ = "study_worker"
    __table_args__ = (sa.UniqueConstraint("run_id", "pseudonym"),)
    pseudonym: str
    worker_id: str | None = None  # None once erased
    name: str = ""  # of a colleague in a lab study; it goes into no report or export
    rule: Rule | Literal[""] = _word("")  # that they broke
    failed: str = ""  # how they broke it, in words
    overrule: Literal["", "keep", "exclude"] = _word("")
    excluded: bool = False  # follows from the above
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
    status: Review = _word()  # as the market is known to have it
    decision: Review | None = _word()  # the status that we mean it to have
    parsed: bool = False
    problem: str = ""  # why it gives no responses
    weighed: bool = False  # the rules have been applied with it in hand
    pasted: bool = False
    extra: dict[str, list[str]] | None = _json()  # posted fields that answer no question


class Revision(OfRun, table=True):
    """A further raw answer to an assignment. The responses are those of the latest that can be read."""

    __tablename__ = "study_revision"
    assignment: int = Field(foreign_key="study_assignment.id", index=True)
    at: datetime = _time()
    raw: str
    parsed: bool = False


class Note(OfRun, table=True):
    """A worker's comment on a page, or their flag. Their latest note on the page stands."""

    __tablename__ = "study_note"
    hit: int = Field(foreign_key="study_hit.id")
    worker: int = Field(foreign_key="study_worker.id")
    at: datetime = _time()
    comment: str
    flagged: bool


class Response(OfRun, table=True):
    """One worker's answer to one question on one unit, as parsed from an assignment."""

    __tablename__ = "study_response"
    assignment: int = Field(foreign_key="study_assignment.id", index=True)
    unit: int | None = None  # a StoredUnit's id, or None for a question about the page
    question: int  # its number in the stage's form
    value: str | None = None  # as JSON; None where the question was skipped or not asked
    position: int  # of the unit on that worker's page, from 1; 0 for the page itself
    swapped: bool = False  # the worker saw a pair's outputs the other way round
    shown: str | None = None  # as JSON: the stored places of a set's outputs, in the order that the worker saw them


class Adjudication(OfRun, table=True):
    """The researcher's answer where votes are split. The latest row for a unit and question stands."""

    __tablename__ = "study_adjudication"
    unit: int  # a StoredUnit's id
    question: int  # its number in the judging stage's form
    value: str | None = None  # as JSON; None takes the earlier answer back
    at: datetime = _time()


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
    last_assignment: int | None = None  # the latest that was stored before it; None where 0.1.0 recorded it
    last_hit: int = 0  # the latest that it replaced, on which work in progress still came in under the old terms


SCHEMA = Schema("study", Path(__file__).parent / "migrations", Row.metadata)
ERASED = "erased"
ERASED_WORK = {"raw": "", "parsed": True, "problem": ERASED, "extra": None}  # what is left of such an assignment

# Conditions that several queries share.
UNFILLED = (col(Hit.state) != "closed", col(Hit.taken) < Hit.ordered)
PUBLISHED = col(Hit.hit_id).is_not(None)
REJECTED = sa.func.coalesce(Assignment.decision, Assignment.status) == "Rejected"  # or about to be
READABLE = col(Assignment.parsed) & (col(Assignment.problem) == "")
UNREADABLE = col(Assignment.problem).not_in(("", ERASED))
