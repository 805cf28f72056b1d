"""A batch's results file in MTurk's columns, and reviewing work by marking that file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from crowdjury.errors import CrowdjuryError
from crowdjury.files.tables import Table
from crowdjury.market import deadlines, hit_types
from crowdjury.market.batch import publishing
from crowdjury.market.questions import answers, documents
from crowdjury.market.requester.endpoint import perform
from crowdjury.market.store import Market, Row, Tx
from crowdjury.money import Money

_COLUMNS = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,RequesterAnnotation,"
    "AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,NumberOfSimilarHITs,LifetimeInSeconds,"
    "AssignmentId,WorkerId,AssignmentStatus,AcceptTime,SubmitTime,AutoApprovalTime,ApprovalTime,RejectionTime,"
    "RequesterFeedback,WorkTimeInSeconds,LifetimeApprovalRate,Last30DaysApprovalRate,Last7DaysApprovalRate"
)
_RATE_DAYS = {"LifetimeApprovalRate": 1_000_000, "Last30DaysApprovalRate": 30, "Last7DaysApprovalRate": 7}
_IN_BATCH = "market_batch_row b JOIN market_hit h ON h.id = b.hit_id"
_WORK = f"""
    SELECT a.*, b.inputs, h.created, h.expires, h.max_assignments, h.annotation
    FROM {_IN_BATCH} JOIN market_assignment a ON a.hit_id = h.id
    WHERE b.batch_id = :batch AND a.submitted IS NOT NULL ORDER BY b.position, a.seq
"""
_COUNTS = f"""
    SELECT COUNT(*) AS hits, SUM(h.max_assignments) AS wanted,
        SUM(h.max_assignments - h.available - h.pending) AS submitted,
        SUM(h.pending + CASE WHEN h.is_open THEN h.available ELSE 0 END) AS to_come
    FROM {_IN_BATCH} WHERE b.batch_id = :batch
"""
_RATES = """
    SELECT worker_id, COUNT(approved) AS approved, COUNT(approved) + COUNT(rejected) AS decided
    FROM market_assignment WHERE requester_id = :requester AND submitted >= :since GROUP BY worker_id
"""


@dataclass(frozen=True)
class Results:
    """`to_come` counts the assignments that are still open or in progress."""

    batch: int
    hits: int
    assignments: int
    submitted: int
    to_come: int
    table: pd.DataFrame


def counts(market: Market, number: int | None) -> Row:
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        return tx.one(_COUNTS, batch=publishing.find(tx, number).id)


def read(market: Market, number: int | None) -> Results:
    """Return the batch's submitted work so far: one row an assignment, all as text."""
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        batch = publishing.find(tx, number)
        rates = _approval_rates(tx, batch.requester_id)
        rows = [_row(tx, work) | rates[work.worker_id] for work in tx.all(_WORK, batch=batch.id)]
        inputs = json.loads(tx.value("SELECT inputs FROM market_batch_row WHERE batch_id = :id LIMIT 1", id=batch.id))
        tally = tx.one(_COUNTS, batch=batch.id)
    answered = sorted({name for row in rows for name in row if name.startswith("Answer.")})
    columns = [*_COLUMNS.split(","), *(f"Input.{name}" for name in inputs), *answered, "Approve", "Reject"]
    table = pd.DataFrame(rows, columns=columns, dtype=object).fillna("").astype(str)
    return Results(batch.seq, tally.hits, tally.wanted, tally.submitted, tally.to_come, table)


def keep_marks(table: pd.DataFrame, marked: Table) -> pd.DataFrame:
    """Return `table` with what was added to an earlier results file: Approve, Reject and columns of the user's own."""
    written = marked.frame.rename(columns={"approve": "Approve", "reject": "Reject"})
    ours = {"assignment", *_COLUMNS.split(",")}
    added = written[[name for name in written if name not in ours and not name.startswith(("Input.", "Answer."))]]
    assignments = written.assignment[added.ne("").any(axis="columns")]
    if (homeless := assignments.duplicated() | ~assignments.isin(table.AssignmentId)).any():
        raise marked.error(homeless.idxmax(), "this marked row is repeated, or is not of this batch.")
    by_assignment = added.loc[assignments.index].set_axis(assignments).reindex(table.AssignmentId, fill_value="")
    return table.drop(columns=list(added), errors="ignore").join(by_assignment.set_axis(table.index))


def review(market: Market, marked: Table) -> dict[str, int]:
    """Approve the rows with a mark under Approve, and reject those with a reason under Reject: all, or none.

    Work that already stands as marked is left alone.
    """
    changed = {"approved": 0, "rejected": 0}
    deadlines.sweep(market)
    with market.transaction() as tx:
        for line, assignment_id, approve, reason in marked.frame[["assignment", "approve", "reject"]].itertuples():
            if not (approve or reason):
                continue
            if approve and (reason or approve.lower() != "x"):
                raise marked.error(line, "put either an X under Approve or a reason under Reject.")
            work = tx.one("SELECT requester_id, status FROM market_assignment WHERE id = :id", id=assignment_id)
            if work is None:
                raise marked.error(line, f"this market has no assignment {assignment_id!r}.")
            outcome = "approved" if approve else "rejected"
            if work.status.lower() != outcome:
                operation = "ApproveAssignment" if approve else "RejectAssignment"
                details = {"OverrideRejection": True} if approve else {"RequesterFeedback": reason}
                try:
                    perform(tx, work.requester_id, operation, {"AssignmentId": assignment_id, **details})
                except CrowdjuryError as error:
                    raise marked.error(line, f"this {work.status.lower()} work cannot be {outcome}. {error}") from None
                changed[outcome] += 1
    return changed


def _row(tx: Tx, work: Row) -> dict[str, Any]:
    terms = hit_types.load(tx, work.type_id)
    values = (
        *(work.hit_id, terms.id, terms.title, terms.description, terms.keywords, Money(work.reward, terms.currency)),
        *(_time(work.created), work.max_assignments, work.annotation, terms.duration, terms.approval_delay),
        *(_time(work.expires), "", "", work.id, work.worker_id, work.status, _time(work.accepted)),
        *map(_time, (work.submitted, work.submitted + terms.approval_delay, work.approved, work.rejected)),
        *(work.feedback, work.submitted - work.accepted),
    )
    row = dict(zip(_COLUMNS.split(","), values, strict=False))
    row |= {f"Input.{name}": value for name, value in json.loads(work.inputs).items()}
    for name, text in answers.read_page(work.answer).items() if work.answer else ():  # an erased worker's is empty
        row |= _answer_cells(name, text)
    return row


def _answer_cells(name: str, text: str) -> dict[str, str]:
    if name == "taskAnswers":
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case [dict() as values]:
                    return dict(_flatten("Answer", values))
    return {f"Answer.{name}": text}


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(f"{name}.{key}", inner)
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield documents.legible(name), documents.legible(text)  # JSON can spell a NUL, which would spoil the file


def _approval_rates(tx: Tx, requester_id: str) -> dict[str, dict[str, str]]:
    """Return each worker's record with this requester, as "67% (2/3)"."""
    rates: dict[str, dict[str, str]] = defaultdict(lambda: dict.fromkeys(_RATE_DAYS, "0% (0/0)"))
    for column, days in _RATE_DAYS.items():
        for worker_id, approved, decided in tx.all(_RATES, requester=requester_id, since=tx.now - days * 86_400):
            rates[worker_id][column] = f"{round(100 * approved / (decided or 1))}% ({approved}/{decided})"
    return rates


def _time(seconds: int | None) -> str:
    if seconds is None:
        return ""
    return datetime.fromtimestamp(seconds, ZoneInfo("America/Los_Angeles")).strftime("%a %b %d %H:%M:%S %Z %Y")
