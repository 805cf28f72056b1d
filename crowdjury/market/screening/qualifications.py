"""Qualifications from the worker's side: asking for one, taking its test, and being granted it."""

import json
from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa
from sqlmodel import col, select

from crowdjury.market.questions import answer_key, answers, question
from crowdjury.market.screening.requirements import Requirement
from crowdjury.market.statements import insert
from crowdjury.market.store import Tx, new_id
from crowdjury.market.tables import (
    HIT,
    HeldQualification,
    QualificationRequest,
    QualificationType,
    StoredHITType,
    TypeRequirement,
)

# A test may take megabytes, so these two leave it out.
_SUMMARY = sa.select(
    col(QualificationType.id),
    col(QualificationType.requester_id),
    col(QualificationType.name),
    col(QualificationType.description),
    sa.and_(col(QualificationType.status) == "Active", ~col(QualificationType.deleted)).label("active"),
    col(QualificationType.test).is_not(None).label("has_test"),
    col(QualificationType.answer_key),
    col(QualificationType.test_duration),
    col(QualificationType.retry_delay),
).where(col(QualificationType.id) == sa.bindparam("type"))
_LAST_TRY = (
    sa.select(
        col(QualificationRequest.id),
        col(QualificationRequest.attempt),
        col(QualificationRequest.status),
        col(QualificationRequest.started),
        col(QualificationRequest.deadline),
        col(QualificationRequest.submitted),
        col(QualificationRequest.score),
    )
    .filter_by(worker_id=sa.bindparam("worker"), type_id=sa.bindparam("type"))
    .order_by(col(QualificationRequest.attempt).desc())
    .limit(1)
)
_VALUE = select(HeldQualification.value).filter_by(
    worker_id=sa.bindparam("worker"), type_id=sa.bindparam("type"), status="Granted"
)
_UNFINISHED = sa.exists().where(
    col(HIT.type_id) == StoredHITType.id, sa.or_(col(HIT.is_open), col(HIT.pending) > 0), ~col(HIT.expired)
)
_REQUIRED_BY = (
    select(StoredHITType.requirements, _UNFINISHED.label("unfinished"))
    .join(TypeRequirement)
    .where(TypeRequirement.qualification_type_id == sa.bindparam("type"), ~col(StoredHITType.deleted))
)


@dataclass(frozen=True)
class TypeSummary:
    """A qualification type without its test."""

    id: str
    requester_id: str
    name: str
    description: str
    active: bool
    has_test: bool
    answer_key: str | None
    test_duration: int | None
    retry_delay: int | None


@dataclass(frozen=True)
class Attempt:
    """A qualification request without its test and answers."""

    id: str
    attempt: int
    status: str
    started: int
    deadline: int | None
    submitted: int | None
    score: int | None


@dataclass(frozen=True)
class Standing:
    """Where a worker stands with a qualification type."""

    type: TypeSummary
    last_try: Attempt | None  # None before the first
    value: int | None
    tries_left: int
    wait: int  # seconds until the next try
    in_progress: bool

    @property
    def pending(self) -> bool:
        return self.last_try is not None and self.last_try.status == "Pending"

    @property
    def can_try(self) -> bool:
        if not self.type.active or self.pending:
            return False
        return self.in_progress or (self.tries_left > 0 and self.wait == 0)


@dataclass(frozen=True)
class PassMark:
    """What some HIT types require of one qualification, and whether any has HITs that are open or being worked on."""

    requirements: tuple[Requirement, ...]
    has_work: bool

    def met_by(self, value: int | None) -> bool:
        return all(requirement.holds(value) for requirement in self.requirements)


def standing(tx: Tx, worker_id: str, type_id: str) -> Standing | None:
    """Return None for a system type. As on MTurk, a type without a retry delay allows a single try."""
    kind = next(iter(tx.records(TypeSummary, _SUMMARY, type=type_id)), None)
    if kind is None:
        return None
    last = next(iter(tx.records(Attempt, _LAST_TRY, worker=worker_id, type=type_id)), None)
    value = tx.first(_VALUE, worker=worker_id, type=type_id)
    tries = 1 if kind.retry_delay is None else tx.market.settings.test_tries
    if last is None:
        return Standing(kind, None, value, tries, 0, False)
    wait = max(0, (last.submitted or last.deadline or 0) + (kind.retry_delay or 0) - tx.now)
    in_progress = last.status == "Started" and tx.now < (last.deadline or 0)
    return Standing(kind, last, value, max(0, tries - last.attempt), wait, in_progress)


def pass_marks(tx: Tx, type_id: str) -> list[PassMark]:
    """Return each different demand that HIT types make of a qualification, other than not to have it."""
    has_work: dict[tuple[Requirement, ...], bool] = defaultdict(bool)
    for listed, unfinished in tx.rows(_REQUIRED_BY, type=type_id):
        own = [given for given in json.loads(listed) if given["QualificationTypeId"] == type_id]
        if all(given["Comparator"] != "DoesNotExist" for given in own):
            has_work[tuple(map(Requirement.read, own))] |= bool(unfinished)
    return [PassMark(*mark) for mark in has_work.items()]


def start(tx: Tx, worker_id: str, current: Standing) -> None:
    """Use a try, if there is one: start the test, or ask for a qualification that has none."""
    if current.in_progress or not current.can_try:
        return
    kind = tx.need(QualificationType, current.type.id)
    attempt = current.last_try.attempt + 1 if current.last_try else 1
    request = QualificationRequest(
        id=new_id(), type_id=kind.id, worker_id=worker_id, attempt=attempt, status="Started", started=tx.now
    )
    if kind.test:  # copied, so that a test edited meanwhile cannot change under the worker
        request.test, request.answer_key = kind.test, kind.answer_key
        request.deadline = tx.now + (kind.test_duration or 0)
    else:
        request.status, request.submitted = "Granted" if kind.auto_granted else "Pending", tx.now
    if tx.add_if_new(request) and kind.auto_granted:
        grant(tx, kind.id, worker_id, 1 if kind.auto_granted_value is None else kind.auto_granted_value)


def read_answers(request: QualificationRequest, fields: answers.Fields) -> list[answers.Answer]:
    """Return the answers to a try's test. In an HTML test, what was posted under a field's name is its selections."""
    parts = question.read(request.test).parts if request.test else ()
    if parts is None:
        return [answers.Answer(name, selections=tuple(filter(None, values))) for name, values in fields.items()]
    return answers.to_form(parts, fields)


def hand_in(tx: Tx, request: QualificationRequest, given: list[answers.Answer]) -> None:
    """Grade a locked try that is in progress by its key, or leave it for the requester if it has none.

    As on MTurk the new score replaces the last, unless that would take away a pass.
    """
    score = answer_key.read(request.answer_key).score(given) if request.answer_key else None
    with tx.editing(request) as done:
        done.status = "Pending" if score is None else "Granted"
        done.answer, done.submitted, done.score = answers.write(given), tx.now, score
    if score is None:
        return
    held = tx.first(_VALUE, worker=request.worker_id, type=request.type_id)
    if held is None or not _loses_a_pass(pass_marks(tx, request.type_id), held, score):
        grant(tx, request.type_id, request.worker_id, score)


def _loses_a_pass(marks: list[PassMark], held: int, new: int) -> bool:
    if not marks:  # no HIT has said yet what a pass is
        return new < held
    return any(mark.met_by(held) and not mark.met_by(new) for mark in marks)


def grant(tx: Tx, type_id: str, worker_id: str, value: int) -> None:
    granted = {"value": value, "status": "Granted", "granted": tx.now}
    new = insert(HeldQualification, tx.dialect).values(type_id=type_id, worker_id=worker_id, **granted)
    tx.execute(new.on_conflict_do_update(index_elements=["worker_id", "type_id"], set_=granted))
