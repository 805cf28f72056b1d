"""Fetching submitted work, and storing it raw before anything reads it."""

import hmac
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.mturk.client import Requester
from crowdjury.orchestrator.mturk.pairing import market_is_older, study_is_older
from crowdjury.orchestrator.mturk.publishing import listed_hits
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import ERASED_WORK, PUBLISHED, UNFILLED, Assignment, Hit, Worker
from crowdjury.protocol import Json

WATCHED = (PUBLISHED, *UNFILLED)  # the HITs on which work may still arrive


class _Counters(NamedTuple):
    """A HIT's state as the market lists it."""

    submitted: int
    pending: int
    expires_at: datetime
    over: bool  # by the market's own clock, which may differ from ours


def pseudonym(store: Store, worker_id: str) -> str:
    """Return a name that is the same throughout a run and says nothing outside it."""
    return "w-" + hmac.digest(store.run.salt.encode(), worker_id.encode(), "sha256").hex()[:10]


def stalled(store: Store) -> bool:
    """Whether open work has gone untaken for long, with nothing under way that would change that."""
    if store.clock.now() - store.run.active_at < timedelta(minutes=store.design.settings.collect.stall_minutes):
        return False
    under_way = (col(Hit.pending) > 0) | col(Hit.mixed) | (col(Hit.state) != "open")
    return store.count(Hit, *WATCHED) > 0 and not store.count(Hit, *WATCHED, under_way)


def collect(store: Store, requester: Requester) -> bool:
    """Store every new assignment, and return whether there were any. The HIT list's counters say where to look."""
    hits = store.rows(Hit, *WATCHED)
    seen = _list_counters(store, requester, hits)

    def fetch(hit: Hit) -> list[Json]:
        enough = seen[hit.id].submitted
        return list(requester.listing("list_assignments_for_hit", "Assignments", enough=enough, HITId=hit.hit_id))

    def fetch_many(group: Sequence[Hit]) -> list[list[Json]]:
        found: dict[str | None, list[Json]] = {hit.hit_id: [] for hit in group}
        for work in requester.listing("list_assignments_for_hits", "Assignments", HITIds=list(found)):
            found[work["HITId"]].append(work)
        return list(found.values())

    news = [hit for hit in hits if hit.id in seen and seen[hit.id].submitted > hit.taken]
    for done in requester.each("Collecting answers", news, fetch, in_bulk=fetch_many):
        store_raw(store, done)
    _store_counters(store, hits, seen)
    return bool(news)


def _store_counters(store: Store, hits: Sequence[Hit], seen: dict[int, _Counters]) -> None:
    """Record each unfilled HIT's work in progress and expiry, and close a withdrawn one once no more can arrive."""
    now, changed = store.clock.now(), []
    for hit in hits:
        if (counters := seen.get(hit.id)) is None or hit.taken == hit.ordered:
            continue
        if counters.pending < hit.pending:
            store.run.active_at = now  # an abandoned page has only now come back on offer
        over = counters.over and not counters.pending and hit.taken >= counters.submitted
        state = "closed" if over and hit.state == "withdrawn" else hit.state
        if (state, counters.pending, counters.expires_at) != (hit.state, hit.pending, hit.expires_at):
            hit.state, hit.pending, hit.expires_at = state, counters.pending, counters.expires_at
            changed.append(hit)
    store.save([*changed, store.run])


def _list_counters(store: Store, requester: Requester, hits: Sequence[Hit]) -> dict[int, _Counters]:
    """Return the market's counters for those of `hits` that it lists, once each is known to be the very same page."""
    wanted, seen = {hit.hit_id: hit for hit in hits}, {}
    for listed in listed_hits(store, requester) if wanted else ():
        if hit := wanted.get(listed["HITId"]):
            if listed.get("RequesterAnnotation") != hit.key or listed["MaxAssignments"] > hit.ordered:
                raise study_is_older(store)
            counters = seen[hit.id] = _counters(store, listed)
            # A list may lag, so only the HIT itself can show that work which we hold is gone.
            if counters.submitted < hit.taken and _counters(store, requester.hit(hit.hit_id)).submitted < hit.taken:
                raise market_is_older(store)
            if len(seen) == len(wanted):
                break
    return seen


def _counters(store: Store, listed: Json) -> _Counters:
    # Submitted work that nobody has reviewed is in none of MTurk's three counters.
    pending = listed["NumberOfAssignmentsPending"]
    submitted = listed["MaxAssignments"] - listed["NumberOfAssignmentsAvailable"] - pending
    over, expires_at = listed["HITStatus"] in ("Reviewable", "Reviewing"), listed["Expiration"]
    if over and listed["NumberOfAssignmentsAvailable"]:  # it has expired, even if the market's clock is ahead of ours
        expires_at = min(expires_at, store.clock.now())
    return _Counters(submitted, pending, expires_at, over)


def store_raw(store: Store, fetched: Sequence[tuple[Hit, list[Json]]]) -> None:
    in_batch = col(Assignment.hit).in_([hit.id for hit, _ in fetched])
    stored = {found for (found,) in store.select(sa.select(col(Assignment.assignment_id)).where(in_batch))}
    new = {a["AssignmentId"]: (hit, a) for hit, found in fetched for a in found if a["AssignmentId"] not in stored}
    if not new:
        return
    with store.transaction():
        workers = workers_of(store, [sent["WorkerId"] for _, sent in new.values()])
        rows = []
        for assignment_id, (hit, sent) in new.items():
            hit.taken += 1
            rows.append(
                {
                    "assignment_id": assignment_id,
                    "hit": hit.id,
                    "worker": workers[sent["WorkerId"]].id,
                    "accepted_at": sent["AcceptTime"],
                    "submitted_at": sent["SubmitTime"],
                    "raw": sent.get("Answer", ""),
                    "status": sent["AssignmentStatus"],
                }
            )
        # Someone may have withdrawn while their page was on its way.
        withdrawn = {worker.id for worker in workers.values() if worker.worker_id is None}
        store.insert_many(Assignment, [row for row in rows if row["worker"] not in withdrawn])
        store.insert_many(Assignment, [row | ERASED_WORK for row in rows if row["worker"] in withdrawn])
        store.run.active_at = store.clock.now()
        store.save([*(hit for hit, _ in fetched), store.run])


def workers_of(store: Store, worker_ids: Sequence[str]) -> dict[str, Worker]:
    """Return the row of each of these workers, adding those who are new."""
    names = {worker_id: pseudonym(store, worker_id) for worker_id in dict.fromkeys(worker_ids)}
    known = {worker.pseudonym: worker for worker in store.rows(Worker, col(Worker.pseudonym).in_(names.values()))}
    new = [
        Worker(run_id=store.run.id, pseudonym=name, worker_id=id_) for id_, name in names.items() if name not in known
    ]
    store.save(new)
    known |= {worker.pseudonym: worker for worker in new}
    return {worker_id: known[name] for worker_id, name in names.items()}
