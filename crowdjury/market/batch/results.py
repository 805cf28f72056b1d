"""A batch's results file in MTurk's columns, and reviewing work by marking that file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
from sqlalchemy import case, func
from sqlmodel import col, select

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.files.tables import Source, Table, read_table
from crowdjury.files.writing import write_table
from crowdjury.market.batch import publishing
from crowdjury.market.questions import answers, documents
from crowdjury.market.requester.endpoint import perform
from crowdjury.market.statements import total
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import HIT, BatchRow, StoredAssignment
from crowdjury.market.work import deadlines, hit_types
from crowdjury.money import Money
from crowdjury.progress import Progress

_COLUMNS = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,RequesterAnnotation,"
    "AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,NumberOfSimilarHITs,LifetimeInSeconds,"
    "AssignmentId,WorkerId,AssignmentStatus,AcceptTime,SubmitTime,AutoApprovalTime,ApprovalTime,RejectionTime,"
    "RequesterFeedback,WorkTimeInSeconds,LifetimeApprovalRate,Last30DaysApprovalRate,Last7DaysApprovalRate"
)
_MARKS = {"assignment": ("AssignmentId",), "approve": ("Approve",), "reject": ("Reject",)}
_RATE_DAYS = {"LifetimeApprovalRate": 1_000_000, "Last30DaysApprovalRate": 30, "Last7DaysApprovalRate": 7}


@dataclass(frozen=True)
class BatchCounts:
    """A batch's HITs and assignments. `to_come` counts those that are still open or in progress."""

    hits: int
    assignments: int
    submitted: int
    to_come: int


@dataclass(frozen=True)
class BatchResults:
    """`to_come` counts the assignments that are still open or in progress."""

    batch: int
    hits: int
    assignments: int
    submitted: int
    to_come: int
    table: pd.DataFrame


def counts(market: Market, number: int | None) -> BatchCounts:
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        return _count(tx, publishing.find(tx, number).id)


def wait(market: Market, number: int | None, progress: Progress) -> None:
    """Return once no more of the batch's work can come."""
    while (tally := counts(market, number)).to_come:
        progress("Submitted", tally.submitted, tally.assignments)
        market.clock.sleep(1)


def read(market: Market, number: int | None) -> BatchResults:
    """Return the batch's submitted work so far: one row an assignment, all as text."""
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        batch = publishing.find(tx, number)
        rates = _approval_rates(tx, batch.requester_id)
        in_batch = BatchRow.batch_id == batch.id
        submitted = (
            select(StoredAssignment, HIT, BatchRow.inputs)
            .select_from(BatchRow)
            .join(HIT)
            .join(StoredAssignment)
            .where(in_batch, col(StoredAssignment.submitted).is_not(None))
            .order_by(col(BatchRow.position), col(StoredAssignment.seq))
        )
        rows = [_row(tx, work, hit, inputs) | rates[work.worker_id] for work, hit, inputs in tx.rows(submitted)]
        first = json.loads(tx.only(select(BatchRow.inputs).where(in_batch, BatchRow.position == 0)))
        tally = _count(tx, batch.id)
    present = dict.fromkeys([*(f"Input.{name}" for name in first), *(name for row in rows for name in row)])
    given = [name for name in present if name.startswith("Input.")]
    answered = sorted(name for name in present if name.startswith("Answer."))
    columns = [*_COLUMNS.split(","), *given, *answered, "Approve", "Reject"]
    table = pd.DataFrame(rows, columns=columns, dtype=object).fillna("").astype(str)
    return BatchResults(batch.seq, tally.hits, tally.assignments, tally.submitted, tally.to_come, table)


def write(found: BatchResults, path: Path | None) -> Path:
    """Write the results, by default under the name that MTurk gave the file. Marks made in that file are kept."""
    path, table = path or Path(f"Batch_{found.batch}_batch_results.csv"), found.table
    if path.is_file() and path.stat().st_size:
        try:
            table = _keep_marks(table, read_table(path, tuple(_MARKS), names=_MARKS, others=True))
        except InputError as error:
            raise InputError(f"{path} is kept as it is, so name another file with --out. {error}") from None
    return write_table(path, table)


def read_marks(marked: Source, encoding: str | None) -> Table:
    return read_table(marked, tuple(_MARKS), names=_MARKS, encoding=encoding)


def _keep_marks(table: pd.DataFrame, marked: Table) -> pd.DataFrame:
    """Return `table` with what was added to an earlier results file: Approve, Reject and columns of the user's own."""
    written = marked.frame.rename(columns={"approve": "Approve", "reject": "Reject"})
    ours = {"assignment", *_COLUMNS.split(",")}
    added = written[[name for name in written if name not in ours and not name.startswith(("Input.", "Answer."))]]
    assignments = written.assignment[added.ne("").any(axis="columns")]
    if (misplaced := assignments.duplicated() | ~assignments.isin(table.AssignmentId)).any():
        raise marked.error(misplaced.idxmax(), "this marked row is repeated, or is not of this batch.")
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
            work = tx.get(StoredAssignment, assignment_id)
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


def _count(tx: Tx, batch_id: str) -> BatchCounts:
    query = select(
        func.count(),
        total(HIT.max_assignments),
        total(HIT.max_assignments - HIT.available - HIT.pending),
        total(col(HIT.pending) + case((col(HIT.is_open), HIT.available), else_=0)),
    )
    return BatchCounts(*tx.only(query.select_from(BatchRow).join(HIT).where(BatchRow.batch_id == batch_id)))


def _row(tx: Tx, work: StoredAssignment, hit: HIT, inputs: str) -> dict[str, object]:
    terms = hit_types.load(tx, work.type_id)
    submitted = work.submitted or work.accepted
    row: dict[str, object] = {
        "HITId": hit.id,
        "HITTypeId": terms.id,
        "Title": terms.title,
        "Description": terms.description,
        "Keywords": terms.keywords,
        "Reward": Money(work.reward, terms.currency),
        "CreationTime": _time(hit.created),
        "MaxAssignments": hit.max_assignments,
        "RequesterAnnotation": hit.annotation,
        "AssignmentDurationInSeconds": terms.duration,
        "AutoApprovalDelayInSeconds": terms.approval_delay,
        "Expiration": _time(hit.expires),
        "AssignmentId": work.id,
        "WorkerId": work.worker_id,
        "AssignmentStatus": work.status,
        "AcceptTime": _time(work.accepted),
        "SubmitTime": _time(submitted),
        "AutoApprovalTime": _time(submitted + terms.approval_delay),
        "ApprovalTime": _time(work.approved),
        "RejectionTime": _time(work.rejected),
        "RequesterFeedback": work.feedback,
        "WorkTimeInSeconds": submitted - work.accepted,
    }
    row |= {f"Input.{name}": value for name, value in json.loads(inputs).items()}
    posted = answers.read_page(work.answer) if work.answer else {}  # an erased worker's is empty
    for name, text in posted.items():
        for column, cell in _answer_cells(name, text):
            # Two fields can flatten to one column, as "a.b" and the choice "b" of "a" do.
            row[column] = f"{row[column]}|{cell}" if column in row else cell
    return row


def _answer_cells(name: str, text: str) -> list[tuple[str, str]]:
    if name == "taskAnswers":
        with suppress(ValueError, RecursionError):
            match json.loads(text):
                case [dict() as values]:
                    return list(_flatten("Answer", values))
    return [(f"Answer.{name}", text)]


def _flatten(name: str, value: object) -> Iterator[tuple[str, str]]:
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
        query = (
            select(
                StoredAssignment.worker_id,
                func.count(col(StoredAssignment.approved)),
                func.count(col(StoredAssignment.rejected)),
            )
            .where(
                StoredAssignment.requester_id == requester_id, col(StoredAssignment.submitted) >= tx.now - days * 86_400
            )
            .group_by(StoredAssignment.worker_id)
        )
        for worker_id, approved, rejected in tx.rows(query):
            if decided := approved + rejected:
                rates[worker_id][column] = f"{round(100 * approved / decided)}% ({approved}/{decided})"
    return rates


def _time(seconds: int | None) -> str:
    if seconds is None:
        return ""
    return datetime.fromtimestamp(seconds, ZoneInfo("America/Los_Angeles")).strftime("%a %b %d %H:%M:%S %Z %Y")
