"""Qualifications from the worker's side: asking for one, taking its test, and being granted it."""

from dataclasses import dataclass

from crowdjury.market import tables
from crowdjury.market.questions import answer_key, answers, form
from crowdjury.market.store import Row, Tx, new_id


@dataclass(frozen=True)
class Standing:
    """Where a worker stands with a qualification type."""

    type: Row
    last_try: Row  # None before the first
    value: int | None
    tries_left: int
    wait: int  # seconds until the next try
    in_progress: bool

    @property
    def pending(self) -> bool:
        return self.last_try is not None and self.last_try.status == "Pending"

    @property
    def can_try(self) -> bool:
        if self.type.deleted or self.type.status != "Active" or self.pending:
            return False
        return self.in_progress or (self.tries_left > 0 and self.wait == 0)


def standing(tx: Tx, worker_id: str, type_id: str) -> Standing | None:
    """Return None for a system type. As on MTurk, a type without a retry delay allows a single try."""
    kind = tx.one("SELECT * FROM market_qualification_type WHERE id = :id", id=type_id)
    if kind is None:
        return None
    whose = "WHERE worker_id = :worker AND type_id = :type"
    ids = {"worker": worker_id, "type": type_id}
    last = tx.one(f"SELECT * FROM market_qualification_request {whose} ORDER BY attempt DESC LIMIT 1", **ids)
    value = tx.value(f"SELECT value FROM market_qualification {whose} AND status = 'Granted'", **ids)
    tries = 1 if kind.retry_delay is None else tx.market.settings.test_tries
    if last is None:
        return Standing(kind, None, value, tries, 0, False)
    wait = max(0, (last.submitted or last.deadline) + (kind.retry_delay or 0) - tx.now)
    in_progress = last.status == "Started" and tx.now < last.deadline
    return Standing(kind, last, value, max(0, tries - last.attempt), wait, in_progress)


def start(tx: Tx, worker_id: str, current: Standing) -> None:
    """Use a try, if there is one: start the test, or ask for a qualification that has none."""
    if current.in_progress or not current.can_try:
        return
    kind = current.type
    if kind.test:  # copied, so that a test edited meanwhile cannot change under the worker
        state = {"status": "Started", "test": kind.test, "answer_key": kind.answer_key}
        state["deadline"] = tx.now + kind.test_duration
    else:
        state = {"status": "Granted" if kind.auto_granted else "Pending", "submitted": tx.now}
    attempt = current.last_try.attempt + 1 if current.last_try else 1
    ids = {"id": new_id(), "type_id": kind.id, "worker_id": worker_id}
    if tx.insert(tables.QualificationRequest, attempt=attempt, started=tx.now, **ids, **state) and kind.auto_granted:
        grant(tx, kind.id, worker_id, 1 if kind.auto_granted_value is None else kind.auto_granted_value)


def hand_in(tx: Tx, current: Standing, fields: answers.Fields) -> None:
    """Grade a test in progress by its key, or leave it for the requester if it has none."""
    request = current.last_try
    given = answers.to_form(form.read(request.test), fields)
    status = "Granted" if request.answer_key else "Pending"
    first = tx.run(
        "UPDATE market_qualification_request SET status = :status, answer = :answer, submitted = :now"
        " WHERE id = :id AND status = 'Started'",
        id=request.id,
        status=status,
        answer=answers.write(given),
        now=tx.now,
    )
    if first and request.answer_key:
        grant(tx, request.type_id, request.worker_id, answer_key.read(request.answer_key).score(given))


def grant(tx: Tx, type_id: str, worker_id: str, value: int) -> None:
    tx.run(
        "INSERT INTO market_qualification (type_id, worker_id, value, status, granted)"
        " VALUES (:type, :worker, :value, 'Granted', :now) ON CONFLICT (worker_id, type_id)"
        " DO UPDATE SET value = :value, status = 'Granted', granted = :now",
        type=type_id,
        worker=worker_id,
        value=value,
        now=tx.now,
    )
