"""The calls that only a lab study makes: its site, who has which page, and the history of answers."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.mturk.client import Requester
from crowdjury.orchestrator.mturk.collecting import store_raw, workers_of
from crowdjury.orchestrator.mturk.pairing import study_is_older
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import PUBLISHED, Assignment, Hit, Note, Revision, Worker
from crowdjury.protocol import Json


def set_up(store: Store, requester: Requester) -> None:
    requester.call("update_lab_site", Closed=store.run.closed, ConsentText=store.design.judging.brief.consent)


def send_assignees(store: Store, requester: Requester) -> None:
    worker_ids = {worker.id: worker.worker_id for worker in store.rows(Worker)}

    def assign(hit: Hit) -> None:
        people = [worker_id for person in hit.people or () if (worker_id := worker_ids[person])]
        requester.call("assign_hit", HITId=hit.hit_id, Assignees=people)

    hits = store.rows(Hit, PUBLISHED, Hit.assigned_confirmed != Hit.assigned)
    for done in requester.each("Giving out pages", hits, assign):
        for hit, _ in done:
            hit.assigned_confirmed = hit.assigned
        store.save(hit for hit, _ in done)


def collect(store: Store, requester: Requester) -> None:
    """Store every new submission, revision and note, raw. Each batch is committed with the place reached."""
    while True:
        after = {"NextToken": store.run.history_read} if store.run.history_read else {}
        reply = requester.call("list_answer_history", MaxResults=100, **after)
        if not reply["Entries"]:
            return
        with store.transaction():
            _store_entries(store, reply["Entries"])
            store.run.history_read = reply["NextToken"]
            store.save_run()


def _store_entries(store: Store, entries: Sequence[Json]) -> None:
    hits = {hit.hit_id: hit for hit in store.rows(Hit, col(Hit.hit_id).in_({entry["HITId"] for entry in entries}))}
    if any(entry["HITId"] not in hits for entry in entries):
        raise study_is_older(store)
    submissions = [entry | {"AssignmentStatus": "Approved"} for entry in entries if entry["Kind"] == "Submission"]
    store_raw(store, [(hits[entry["HITId"]], [entry]) for entry in submissions])
    for hit in hits.values():  # someone may have finished a page that had been moved away from them
        hit.ordered = max(hit.ordered, hit.taken)
    workers = workers_of(store, [entry["WorkerId"] for entry in entries])
    named = col(Assignment.assignment_id).in_({entry["AssignmentId"] for entry in entries})
    query = sa.select(col(Assignment.assignment_id), col(Assignment.id)).where(col(Assignment.run_id) == store.run.id)
    assignments, rows = dict(store.select(query.where(named))), list[Note | Revision]()
    for entry in entries:
        worker, when = workers[entry["WorkerId"]], {"run_id": store.run.id, "at": entry["SubmitTime"]}
        if worker.worker_id is None:  # they have been erased
            continue
        if entry["Kind"] == "Revision":
            rows.append(Revision(assignment=assignments[entry["AssignmentId"]], raw=entry["Answer"], **when))
        elif entry["Kind"] == "Note":
            said = {"comment": entry["Comment"], "flagged": entry["Flagged"]}
            rows.append(Note(hit=hits[entry["HITId"]].id, worker=worker.id, **said, **when))
    store.save([*rows, *hits.values()])
