"""A finished run of any study, written straight into its database: far quicker than rehearsing it."""

import json
import random
from datetime import timedelta

from crowdjury.clock import Clock
from crowdjury.hits.study import load_study
from crowdjury.orchestrator.freeze import start_run
from crowdjury.orchestrator.store.tables import Assignment, Hit, Response, StoredUnit, Worker
from crowdjury.orchestrator.store.units import load_units
from crowdjury.orchestrator.targets import Target, open_study

_ACCURACY = 0.9


def store_run(folder, workers):
    """Store a run called "sandbox" in which every page has all its votes. Return its store and its pages."""
    study, draw = load_study(folder), random.Random(0)
    store = start_run(open_study(folder), study, Target("sandbox", "sandbox"), Clock(), cap=10**9, spent_before=0)
    votes, pages = study.design.judging.collect.votes, {}
    for batch in store.batches(StoredUnit, size=20_000):
        for unit in batch:
            pages.setdefault(unit.first_page, []).append(unit.id)
    terms = {"stage": store.run.stage, "reward": 10, "fee": 0, "minutes": 20, "ordered": votes, "taken": votes}
    flags = {"follow_up": False, "mixed": False, "sent": True, "listed": False, "state": "open"}
    hits = [
        {"id": n, "number": n, "key": f"k{n}", "hit_id": f"H{n}", "units": units, "credits": len(units)} | terms | flags
        for n, units in enumerate(pages.values(), 1)
    ]
    crowd = range(1, workers + 1)
    with store.transaction():
        store.insert_many(Hit, hits)
        store.insert_many(Worker, [{"id": n, "pseudonym": f"W{n}", "worker_id": f"A{n}"} for n in crowd])
    store_answers(store, [(hit, worker) for hit in hits for worker in draw.sample(crowd, votes)], draw)
    return store, hits


def store_answers(store, work, draw):
    """Store the answers of each (page, worker), as the form's own simulated workers give them."""
    form, now = store.design.judging.form, store.clock.now()
    asked = {}
    for row, unit in load_units(store, (row for hit, _ in work for row in hit["units"])).items():
        merits = [random.Random(f"{row} {place}").random() for place in range(len(unit.outputs))]
        questions = [(number, question.on(unit)) for number, question in form.about(unit.subject)]
        asked[row] = [(number, question, [question.invent(merits)]) for number, question in questions]
    assignments, responses = [], []
    for number, (hit, worker) in enumerate(work, store.count(Assignment) + 1):
        begun = now - timedelta(seconds=draw.uniform(600, 86_400))
        times = {"accepted_at": begun, "submitted_at": begun + timedelta(seconds=draw.uniform(200, 600))}
        read = {"raw": "", "status": "Approved", "parsed": True, "weighed": True}
        names = {"id": number, "assignment_id": f"S{number}", "hit": hit["id"], "worker": worker}
        assignments.append(names | times | read)
        for position, row in enumerate(hit["units"], 1):
            for place, question, right in asked[row]:
                value = json.dumps(question.simulate(right, _ACCURACY, draw))
                responses.append(
                    {"assignment": number, "unit": row, "question": place, "value": value, "position": position}
                )
    with store.transaction():
        store.insert_many(Assignment, assignments)
        store.insert_many(Response, responses)
