"""Eligibility: which HIT types a worker may discover, preview and accept."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import bindparam, func
from sqlmodel import col, select

from crowdjury.market.screening.requirements import ADULT, LOCALE, NUMBER_APPROVED, PERCENT_APPROVED, Requirement
from crowdjury.market.store import Tx
from crowdjury.market.tables import (
    Block,
    HeldQualification,
    QualificationType,
    StoredAssignment,
    TypeRequirement,
    WorkerAccount,
)
from crowdjury.market.work.hit_types import HITType

NEWCOMER_ASSIGNMENTS = 100  # below this many, MTurk read a worker's approval rate as 100
_GRANTED = select(HeldQualification.type_id, HeldQualification.value).where(
    HeldQualification.worker_id == bindparam("worker"), HeldQualification.status == "Granted"
)
_TAKEN_UNDER_LIMIT = (
    select(func.count())
    .select_from(StoredAssignment)
    .join(TypeRequirement, col(TypeRequirement.type_id) == StoredAssignment.type_id)
    .where(
        TypeRequirement.qualification_type_id == QualificationType.id,
        StoredAssignment.worker_id == bindparam("worker"),
        StoredAssignment.accepted > QualificationType.limit_after,
        col(StoredAssignment.status).not_in(("Returned", "Abandoned")),
    )
    .scalar_subquery()
)
_AT_LIMIT = select(QualificationType.id).where(
    col(QualificationType.assignment_limit) > 0, col(QualificationType.assignment_limit) <= _TAKEN_UNDER_LIMIT
)
_BLOCKED_BY = select(Block.requester_id).where(Block.worker_id == bindparam("worker"))


@dataclass(frozen=True)
class Scope:
    """A recruiter's limits on its worker. `vouched` has the system qualifications that it has checked itself."""

    requester_id: str | None = None
    admits: Callable[[HITType], bool] = lambda terms: True
    vouched: frozenset[str] = frozenset()
    note: str = ""
    leave_url: str | None = None
    deadline: int | None = None  # when the recruiter times them out

    def time_allowed(self, seconds: int, now: int) -> int:
        """Return how much of a time limit the worker really has."""
        return max(0, seconds if self.deadline is None else min(seconds, self.deadline - now))


@dataclass(frozen=True)
class Profile:
    """A worker's qualifications, blocks and scope, against which requirements are checked."""

    worker_id: str
    values: dict[str, int | str | None]  # by qualification type
    blocked_by: frozenset[str]
    scope: Scope

    def works_for(self, requester_id: str) -> bool:
        return requester_id not in self.blocked_by and self.scope.requester_id in (None, requester_id)

    def admitted(self, terms: HITType) -> bool:
        """Whether the work is on offer to this worker at all, qualified or not."""
        return self.works_for(terms.requester_id) and self.scope.admits(terms)

    def unmet(self, terms: HITType) -> tuple[Requirement, ...]:
        return tuple(
            requirement
            for requirement in terms.requirements
            if requirement.type_id not in self.scope.vouched
            and not requirement.holds(self.values.get(requirement.type_id))
        )

    def may_accept(self, terms: HITType) -> bool:
        return self.admitted(terms) and not self.unmet(terms)

    def may_preview(self, terms: HITType) -> bool:
        return self.admitted(terms) and all(requirement.guards == "Accept" for requirement in self.unmet(terms))


def approval_rate(worker: WorkerAccount) -> int:
    """Return the percentage that requirements compare: truncated, so 98.9 fails a bar of 99."""
    decided = worker.approved + worker.rejected
    return 100 if decided < NEWCOMER_ASSIGNMENTS else 100 * worker.approved // decided


def system_values(worker: WorkerAccount) -> dict[str, int | str | None]:
    return {
        LOCALE: worker.country or None,
        PERCENT_APPROVED: approval_rate(worker),
        NUMBER_APPROVED: worker.approved,
        ADULT: int(worker.adult_content),
    }


def profile(tx: Tx, worker: WorkerAccount, scope: Scope) -> Profile:
    at_limit = dict.fromkeys(tx.rows(_AT_LIMIT, worker=worker.id), 1)
    values = at_limit | dict(tx.rows(_GRANTED, worker=worker.id)) | system_values(worker)
    return Profile(worker.id, values, frozenset(tx.rows(_BLOCKED_BY, worker=worker.id)), scope)
