"""Fetching submitted work, and storing it raw before anything reads it."""

import hmac
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlmodel import col

from crowdjury.orchestrator.client import Requester
from crowdjury.orchestrator.publishing import listed_hits
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import UNFILLED, Assignment, Hit, Worker

ERASED = {"raw": "", "parsed": True, "problem": "erased", "answers": None, "shown": None, "swapped": None}


class _Sighting(NamedTuple):
    submitted: int
    pending: int
    expires_at: datetime


def pseudonym(store: Store, worker_id: str) -> str:
    """A name that is the same throughout a run and says nothing outside it."""
    return "w-" + hmac.digest(store.run.salt.encode(), worker_id.encode(), "sha256").hex()[:10]


def watched(store: Store) -> Sequence[Any]:
    """The HITs on which work may still arrive."""
    return store.rows(
        Hit, col(Hit.hit_id).is_not(None), *UNFILLED, only="id hit_id taken pending mixed state expires_at"
    )


def stalled(store: Store) -> bool:
    """Whether open work has gone untaken for long, with nothing under way that would change that."""
    patience = timedelta(minutes=store.design.settings.collect.stall_minutes)
    hits = watched(store) if store.clock.now() - store.run.active_at >= patience else ()
    return bool(hits) and not any(hit.pending or hit.mixed or hit.state != "open" for hit in hits)


def collect(store: Store, requester: Requester) -> bool:
    """Store every new assignment, and return whether there were any. The HIT list's counters say where to look."""
    hits = watched(store)
    seen = _look(store, requester, {hit.hit_id for hit in hits})

    def fetch(hit: Any) -> list[dict[str, Any]]:
        found = requester.listing(
            "list_assignments_for_hit", "Assignments", enough=seen[hit.hit_id].submitted, HITId=hit.hit_id
        )
        return list(found)

    news = [hit for hit in hits if hit.hit_id in seen and seen[hit.hit_id].submitted > hit.taken]
    for done in requester.each("Collecting answers", news, fetch):
        _store_raw(store, done)
    now, changes = store.clock.now(), {}
    for hit in watched(store):
        if sighting := seen.get(hit.hit_id):
            over = sighting.expires_at <= now and not sighting.pending and hit.taken >= sighting.submitted
            state = "closed" if over and hit.state == "withdrawn" else hit.state
            if (state, sighting.pending, sighting.expires_at) != (hit.state, hit.pending, hit.expires_at):
                changes[hit.id] = {"state": state, "pending": sighting.pending, "expires_at": sighting.expires_at}
    store.change(Hit, changes)
    if any(hit.hit_id in seen and seen[hit.hit_id].pending < hit.pending for hit in hits):
        store.change_run(active_at=now)  # an abandoned page has only now come back on offer
    return bool(news)


def _look(store: Store, requester: Requester, wanted: set[str]) -> dict[str, _Sighting]:
    seen: dict[str, _Sighting] = {}
    for hit in listed_hits(store, requester) if wanted else ():
        if hit["HITId"] in wanted:
            # Submitted work that nobody has reviewed is in none of MTurk's three counters.
            pending = hit["NumberOfAssignmentsPending"]
            submitted = hit["MaxAssignments"] - hit["NumberOfAssignmentsAvailable"] - pending
            seen[hit["HITId"]] = _Sighting(submitted, pending, hit["Expiration"])
            if len(seen) == len(wanted):
                break
    return seen


def _store_raw(store: Store, fetched: Sequence[tuple[Any, list[dict[str, Any]]]]) -> None:
    in_batch = col(Assignment.hit).in_([hit.id for hit, _ in fetched])
    stored = {row.assignment_id for row in store.rows(Assignment, in_batch, only="assignment_id")}
    new = {a["AssignmentId"]: (hit, a) for hit, found in fetched for a in found if a["AssignmentId"] not in stored}
    if not new:
        return
    names = {a["WorkerId"]: pseudonym(store, a["WorkerId"]) for _, a in new.values()}
    ours = col(Worker.pseudonym).in_(names.values())
    taken = {hit.id: hit.taken for hit, _ in fetched}
    with store.transaction():
        known = {worker.pseudonym for worker in store.rows(Worker, ours, only="pseudonym")}
        store.add(Worker, ({"pseudonym": name, "worker_id": id_} for id_, name in names.items() if name not in known))
        workers = {worker.pseudonym: worker for worker in store.rows(Worker, ours, only="id pseudonym worker_id")}
        rows = []
        for assignment_id, (hit, assignment) in new.items():
            worker = workers[names[assignment["WorkerId"]]]
            taken[hit.id] += 1
            rows.append(
                {
                    **ERASED,
                    **(
                        {"raw": assignment.get("Answer", ""), "parsed": False, "problem": ""}
                        if worker.worker_id
                        else {}
                    ),
                    "assignment_id": assignment_id,
                    "hit": hit.id,
                    "worker": worker.id,
                    "accepted_at": assignment["AcceptTime"],
                    "submitted_at": assignment["SubmitTime"],
                    "status": assignment["AssignmentStatus"],
                }
            )
        store.add(Assignment, rows)
        store.change(Hit, {hit: {"taken": count} for hit, count in taken.items()})
        store.change_run(active_at=store.clock.now())
