"""The market's tables. Times are whole seconds since the epoch, as in the API, and money is in cents.

`seq` gives rows their order; `id` is what the outside world calls them.
"""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

Id = Annotated[str, Field(unique=True)]
Big = Annotated[int, Field(sa_type=sa.BigInteger)]
Time = Annotated[int | None, Field(sa_type=sa.BigInteger)]
RequesterId = Annotated[str, Field(foreign_key="market_requester.id")]
WorkerId = Annotated[str, Field(foreign_key="market_worker.id")]


def sequence() -> Any:
    """Declare a primary key that the database counts up, so that every row read has one."""
    return Field(default=None, primary_key=True)


def _index(
    name: str, *columns: str, where: str | sa.ColumnElement[bool] | None = None, unique: bool = False
) -> sa.Index:
    only = sa.text(where) if isinstance(where, str) else where
    return sa.Index(f"market_{name}", *columns, unique=unique, sqlite_where=only, postgresql_where=only)


@cache
def _defaults(table: type[SQLModel]) -> dict[str, object]:
    return {name: field.default for name, field in table.model_fields.items() if not field.is_required()}


class MarketTable(SQLModel):
    """The base of the market's tables. Their rows are plain records, which no ORM session tracks."""

    metadata = sa.MetaData()

    if not TYPE_CHECKING:  # so that mypy goes on checking the columns that are given

        def __init__(self, **columns):
            vars(self).update(_defaults(type(self)), **columns)  # SQLModel's own takes longer than the INSERT

    def __setattr__(self, name: str, value: object) -> None:
        """Set a column without the slow change tracking that only an ORM session needs."""
        if name in self.__pydantic_fields__:
            vars(self)[name] = value
        else:
            super().__setattr__(name, value)


class MarketSettings(MarketTable, table=True):
    """One row, which every process of the market shares."""

    __tablename__ = "market_settings"
    id: str = Field(primary_key=True)
    secret: str
    sandbox: bool
    url: str | None = None  # where the market was last served
    public_url: str | None = None
    test_tries: int = 2
    consent: str | None = None
    stops: int = 0  # a serving process ends when this changes
    reach: str = "local"  # or network or share: who can reach a market that is served in the background
    lab: bool = False  # the worker site is a lab site
    closed: bool = False  # a lab site takes no answers
    language: str | None = None  # the operator's choice for the worker site
    catalogue: str | None = None  # the text of the operator's own .po file
    requested_languages: str = "{}"  # JSON: the requester's languages, latest last, each with its .po text or null


class RequesterAccount(MarketTable, table=True):
    __tablename__ = "market_requester"
    id: str = Field(primary_key=True)
    name: str = Field(unique=True)
    currency: str
    funded: Big = 0
    available: Big = 0
    held: Big = 0


class AccessKey(MarketTable, table=True):
    __tablename__ = "market_key"
    id: str = Field(primary_key=True)
    requester_id: RequesterId
    secret: str  # SigV4 needs the secret itself, so it cannot be hashed
    created: Big
    revoked: Time = None


class RequestToken(MarketTable, table=True):
    __tablename__ = "market_request_token"
    requester_id: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    token: str = Field(primary_key=True)
    result: str
    expires: Time = None


class GroupInvite(MarketTable, table=True):
    __tablename__ = "market_invite"
    seq: int = sequence()
    token: str = Field(unique=True)
    name: str
    country: str
    places: int
    joined: int = 0
    created: Big


class WorkerAccount(MarketTable, table=True):
    __tablename__ = "market_worker"
    seq: int = sequence()
    id: Id
    token: str | None = Field(unique=True)  # their personal link and their cookie; none once revoked
    name: str
    country: str  # "US" or "US-PA"
    recruiter: str | None = None
    created: Big
    consented: Time = None
    erased: Time = None
    adult_content: bool = False
    approved: int = 0
    rejected: int = 0


class StoredHITType(MarketTable, table=True):
    __tablename__ = "market_hit_type"
    seq: int = sequence()
    id: Id
    requester_id: RequesterId
    group_id: str  # shared by the types that look the same to a worker
    title: str
    description: str
    keywords: str
    reward: Big
    duration: int
    approval_delay: int
    requirements: str  # JSON, as the API shows it
    deleted: bool = False


class TypeRequirement(MarketTable, table=True):
    __tablename__ = "market_requirement"
    qualification_type_id: str = Field(primary_key=True)
    type_id: str = Field(primary_key=True, foreign_key="market_hit_type.id")


class HIT(MarketTable, table=True):
    __tablename__ = "market_hit"
    __table_args__ = (
        _index(
            "hit_open", "group_id", "type_seq", "seq", "type_id", where=sa.column("is_open", sa.Boolean) == sa.true()
        ),
        _index("hit_due", "expires", where=~sa.column("expired", sa.Boolean)),
        _index("hit_of_requester", "requester_id", "seq"),
        _index("hit_of_type", "type_id", "seq"),
    )
    seq: int = sequence()
    id: Id
    requester_id: RequesterId
    type_id: str = Field(foreign_key="market_hit_type.id")
    type_seq: int
    group_id: str
    annotation: str | None
    created: Big
    expires: Big
    expired: bool = False
    max_assignments: int
    available: int
    pending: int = 0
    completed: int = 0
    held: Big  # for the available assignments; an accepted one holds its own reward
    is_open: bool = True
    status: str = "Assignable"


class StoredQuestion(MarketTable, table=True):
    """A HIT's page. It is kept apart from the HIT, whose row is rewritten at every step."""

    __tablename__ = "market_question"
    id: str = Field(primary_key=True, foreign_key="market_hit.id")
    xml: str


class StoredFile(MarketTable, table=True):
    """A file whose parts are all stored, and match its id."""

    __tablename__ = "market_file"
    requester_id: str = Field(primary_key=True, foreign_key="market_requester.id")
    file_id: str = Field(primary_key=True)
    size: Big


class FilePart(MarketTable, table=True):
    __tablename__ = "market_file_part"
    requester_id: str = Field(primary_key=True, foreign_key="market_requester.id")
    file_id: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    data: bytes


class StoredAssignment(MarketTable, table=True):
    __tablename__ = "market_assignment"
    __table_args__ = (
        _index("assignment_once", "hit_id", "worker_id", where="status NOT IN ('Returned', 'Abandoned')", unique=True),
        _index("assignment_of_hit", "hit_id", "worker_id", "status"),
        _index("assignment_of_worker", "worker_id", "status"),
        _index("assignment_due", "due", where="due IS NOT NULL"),
    )
    seq: int = sequence()
    id: Id
    hit_id: str = Field(foreign_key="market_hit.id")
    worker_id: WorkerId
    requester_id: str
    type_id: str  # the terms that the worker accepted, even if the HIT later changes type
    reward: Big
    status: str = "Accepted"  # then Returned, Abandoned or Submitted; then Approved or Rejected
    accepted: Big
    deadline: Big
    submitted: Time = None
    approved: Time = None
    rejected: Time = None
    due: Time = None  # when it is abandoned or approved, unless someone acts first
    answer: str | None = None
    feedback: str | None = None


class Assignee(MarketTable, table=True):
    """On a lab site, a worker whom a HIT is for."""

    __tablename__ = "market_assignee"
    __table_args__ = (_index("assignee_of_worker", "worker_id"),)
    hit_id: str = Field(primary_key=True, foreign_key="market_hit.id")
    worker_id: str = Field(primary_key=True, foreign_key="market_worker.id")


class HistoryEntry(MarketTable, table=True):
    """On a lab site, something that a worker sent about an assignment. Rows are only added, and blanked by erasure."""

    __tablename__ = "market_history"
    __table_args__ = (_index("history_of_worker", "worker_id", "kind"), _index("history_of_work", "assignment_id"))
    seq: int = sequence()
    requester_id: str
    hit_id: str
    worker_id: str
    assignment_id: str = Field(foreign_key="market_assignment.id")
    kind: str  # Submission, Revision or Note
    created: Big
    answer: str = ""
    fields: str = ""  # the answer as it was posted, in JSON, for filling the form in again
    comment: str = ""
    flagged: bool = False


class Entry(MarketTable, table=True):
    """The ledger. Amounts are only ever added."""

    __tablename__ = "market_entry"
    __table_args__ = (
        _index("entry_of_worker", "worker_id"),
        _index("entry_of_assignment", "assignment_id"),
        _index("entry_of_kind", "kind", "requester_id"),
    )
    seq: int = sequence()
    key: str | None = Field(default=None, unique=True)
    kind: str  # funding, reward, bonus, fee, payout or settlement
    cents: Big
    currency: str
    requester_id: str | None = None
    worker_id: str | None = None
    assignment_id: str | None = None
    note: str = ""
    created: Big


class QualificationType(MarketTable, table=True):
    __tablename__ = "market_qualification_type"
    __table_args__ = (
        _index("qualification_name", "requester_id", "name", where="NOT deleted", unique=True),
        _index("qualification_limit", "assignment_limit"),
    )
    seq: int = sequence()
    id: Id
    requester_id: RequesterId
    name: str
    description: str
    keywords: str | None = None
    status: str
    test: str | None = None
    answer_key: str | None = None
    test_duration: Time = None
    retry_delay: Time = None
    auto_granted: bool = False
    auto_granted_value: int | None = None
    assignment_limit: int | None = None  # a worker is taken to hold it after this many assignments that name it
    limit_after: Big = 0  # only those accepted later count
    created: Big
    deleted: bool = False


class HeldQualification(MarketTable, table=True):
    __tablename__ = "market_qualification"
    __table_args__ = (
        _index("qualification_once", "worker_id", "type_id", unique=True),
        _index("qualification_of_type", "type_id", "seq"),
    )
    seq: int = sequence()
    type_id: str = Field(foreign_key="market_qualification_type.id")
    worker_id: WorkerId
    value: int
    status: str
    granted: Big


class QualificationRequest(MarketTable, table=True):
    """One try at a qualification."""

    __tablename__ = "market_qualification_request"
    __table_args__ = (_index("request_once", "worker_id", "type_id", "attempt", unique=True),)
    seq: int = sequence()
    id: Id
    type_id: str = Field(foreign_key="market_qualification_type.id")
    worker_id: WorkerId
    attempt: int
    status: str  # Started, Pending, Granted or Rejected
    test: str | None = None
    answer_key: str | None = None
    answer: str | None = None
    score: int | None = None  # what this try scored by the answer key
    started: Big
    deadline: Time = None
    submitted: Time = None


class Practice(MarketTable, table=True):
    """The page that workers go through once, before any work whose requirements name the qualification type `id`."""

    __tablename__ = "market_practice"
    id: str = Field(primary_key=True, foreign_key="market_qualification_type.id")
    xml: str


class PracticeDone(MarketTable, table=True):
    __tablename__ = "market_practice_done"
    practice_id: str = Field(primary_key=True, foreign_key="market_practice.id")
    worker_id: str = Field(primary_key=True, foreign_key="market_worker.id")
    finished: Big


class Block(MarketTable, table=True):
    __tablename__ = "market_block"
    __table_args__ = (_index("block_once", "worker_id", "requester_id", unique=True),)
    seq: int = sequence()
    requester_id: RequesterId
    worker_id: WorkerId
    reason: str


class Message(MarketTable, table=True):
    __tablename__ = "market_message"
    __table_args__ = (_index("message_of_worker", "worker_id"),)
    seq: int = sequence()
    worker_id: WorkerId
    subject: str
    body: str
    created: Big
    seen: bool = False


class Batch(MarketTable, table=True):
    """A template filled from a file. Its id is a digest of both and of the terms, and `seq` is its number."""

    __tablename__ = "market_batch"
    seq: int = sequence()
    id: Id
    requester_id: RequesterId


class BatchRow(MarketTable, table=True):
    __tablename__ = "market_batch_row"
    batch_id: str = Field(primary_key=True, foreign_key="market_batch.id")
    position: int = Field(primary_key=True)
    hit_id: str = Field(foreign_key="market_hit.id")
    inputs: str  # JSON
    cancelled: bool = False
