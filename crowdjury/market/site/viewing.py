"""Who may see a framed page, and so its files.

A sandboxed frame sends no cookie. So its address holds a ticket, which names one worker and is sealed for one page
and for their personal link. Each request is checked against what that worker may see at that moment.
"""

import hmac
import re
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import bindparam
from sqlmodel import col, select
from starlette.requests import Request

from crowdjury.market.prolific.tables import StoredSitting
from crowdjury.market.screening import eligibility
from crowdjury.market.screening.eligibility import Scope
from crowdjury.market.screening.requirements import SYSTEM_TYPES
from crowdjury.market.serving.gateway import gateway_of
from crowdjury.market.site.web import not_found
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import (
    HIT,
    MarketSettings,
    Practice,
    QualificationRequest,
    QualificationType,
    StoredAssignment,
    WorkerAccount,
)
from crowdjury.market.work import assignments, hit_types, hits

FrameKind = Literal["task", "test", "practice"]

_TICKET = re.compile(r"([0-9]{1,9})-[0-9a-f]+")
_WORKER = select(WorkerAccount).where(WorkerAccount.seq == bindparam("seq"), col(WorkerAccount.token).is_not(None))
_STATUS_OF_WORK = select(StoredAssignment.status).where(
    StoredAssignment.hit_id == bindparam("hit"), StoredAssignment.worker_id == bindparam("worker")
)
_OPEN_SITTING = select(StoredSitting.id).where(
    StoredSitting.worker_id == bindparam("worker"), col(StoredSitting.outcome).is_(None)
)


@dataclass(frozen=True)
class FramedPage:
    """A HIT's question, a test or a practice. `path` is its address for this worker, without a query."""

    path: str
    requester_id: str
    xml: str


def frame_path(market: Market, kind: FrameKind, page_id: str, worker: WorkerAccount) -> str:
    """Return where one worker sees a HIT, a try at a test or a practice. It works while their personal link does."""
    return f"/{kind}/{page_id}/{worker.seq}-{market.seal(f'{kind} {page_id} {worker.token}')}"


def admit(tx: Tx, request: Request, kind: FrameKind) -> FramedPage:
    """Return the page that a request's `id` and `ticket` name, or refuse the request."""
    page_id, ticket = request.path_params["id"], request.path_params["ticket"]
    path = f"/{kind}/{page_id}/{ticket}"
    named = _TICKET.fullmatch(ticket)
    worker = tx.first(_WORKER, seq=int(named[1])) if named else None
    if worker is None or not hmac.compare_digest(path.encode(), frame_path(tx.market, kind, page_id, worker).encode()):
        gateway_of(request).count_stranger(request)
        raise not_found()
    gateway_of(request).count("worker", f"frames of {worker.id}")
    if kind == "test":
        return _test_in_progress(tx, path, page_id)
    if kind == "practice":
        owner = _owner(tx, page_id)
        if not eligibility.profile(tx, worker, Scope()).works_for(owner):
            raise not_found()
        return FramedPage(path, owner, tx.need(Practice, page_id).xml)
    hit = tx.need(HIT, page_id)
    if not _may_see(tx, worker, hit):
        raise not_found("This page is no longer open to you.")
    return FramedPage(path, hit.requester_id, hits.question(tx, hit.id))


def _test_in_progress(tx: Tx, path: str, request_id: str) -> FramedPage:
    attempt = tx.need(QualificationRequest, request_id)
    if attempt.status != "Started" or (attempt.deadline or 0) <= tx.now or attempt.test is None:
        raise not_found("This test is over.")
    return FramedPage(path, _owner(tx, attempt.type_id), attempt.test)


def _owner(tx: Tx, type_id: str) -> str:
    return tx.only(select(QualificationType.requester_id).where(QualificationType.id == type_id))


def _may_see(tx: Tx, worker: WorkerAccount, hit: HIT) -> bool:
    statuses = set(tx.rows(_STATUS_OF_WORK, hit=hit.id, worker=worker.id)).difference(assignments.GIVEN_UP)
    if tx.market.settings.lab:  # where a page can be answered again
        return bool(statuses) and hit.expires > tx.now and not tx.need(MarketSettings, tx.market.settings.id).closed
    if statuses:
        return "Accepted" in statuses
    return hit.expires > tx.now and _may_preview(tx, worker, hit)


def _may_preview(tx: Tx, worker: WorkerAccount, hit: HIT) -> bool:
    scope = Scope()
    if worker.recruiter:
        if tx.first(_OPEN_SITTING, worker=worker.id) is None:
            return False
        scope = Scope(vouched=frozenset(SYSTEM_TYPES))  # their sitting admitted the HIT when the ticket was given
    return eligibility.profile(tx, worker, scope).may_preview(hit_types.load(tx, hit.type_id))
