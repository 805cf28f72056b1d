"""The researcher's view of the workers: the evidence, and overruling the rules."""

import json
from collections.abc import Sequence
from typing import Literal

import pandas as pd
from sqlmodel import col

from crowdjury.errors import InputError, StudyError
from crowdjury.hits.questions import Value
from crowdjury.orchestrator.mturk.collecting import pseudonym
from crowdjury.orchestrator.pay.budget import room
from crowdjury.orchestrator.pay.wages import Earnings
from crowdjury.orchestrator.quality.flags import flags
from crowdjury.orchestrator.quality.rules import pages_done, weigh
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import READABLE, REJECTED, UNREADABLE, Assignment, Hit, Response, Worker
from crowdjury.orchestrator.store.tally import Tally
from crowdjury.orchestrator.store.units import load_units

_COLUMNS = ["worker", "pages", "seconds", "paid", "checks", "checks_failed", "excluded", "reason", "flags", "overruled"]


def names(store: Store, *, worker_ids: bool = False) -> dict[int, str]:
    """Return each worker's pseudonym or, on request, their id at the market."""
    if worker_ids:
        return {worker.id: worker.worker_id or worker.pseudonym for worker in store.rows(Worker)}
    return {worker.id: worker.pseudonym for worker in store.rows(Worker)}


def roster(
    store: Store, tallies: Sequence[Tally], earned: dict[int, Earnings], *, worker_ids: bool = False
) -> pd.DataFrame:
    """Return a row for each worker, as `Record.workers` describes."""
    workers = [worker for worker in store.rows(Worker) if earned[worker.id].pages]  # a colleague may not have begun
    pages = pages_done(store, tallies)
    evidence = {worker.id: weigh(store.design, pages.get(worker.id, ())) for worker in workers}
    named = names(store, worker_ids=worker_ids)
    flagged = flags(store, tallies, evidence)
    rows = []
    for worker in workers:
        own = earned[worker.id]
        checks = list(evidence[worker.id].checks.values())
        if worker.benched:
            flagged[worker.id].append("dropped out" if store.design.settings.is_lab else "benched")
        counts = (own.pages, float(own.seconds), own.paid, len(checks), checks.count(False))
        standing = (worker.excluded, _reason(worker), ", ".join(flagged[worker.id]), bool(worker.overrule))
        rows.append((named[worker.id], *counts, *standing))
    return pd.DataFrame(rows, columns=_COLUMNS)


def find_worker(store: Store, name: str) -> Worker | None:
    """Find a worker by their pseudonym or their id at the market."""
    return next(iter(store.rows(Worker, col(Worker.pseudonym).in_((name, pseudonym(store, name))))), None)


def overrule(store: Store, name: str, verdict: Literal["keep", "exclude"], reason: str) -> None:
    """Keep or exclude a worker whatever the rules say. Keeping also pays for work that was rejected."""
    worker = _known_worker(store, name)
    if worker.overrule == verdict:
        return
    worker.overrule = verdict
    worker.excluded = verdict == "exclude"
    with store.transaction():
        rejected = store.rows(Assignment, Assignment.worker == worker.id, REJECTED) if verdict == "keep" else []
        for work in rejected:
            work.decision = "Approved"
        store.save([worker, *rejected])
        if rejected and room(store) < 0:
            raise StudyError(f"Paying for {name}'s rejected work would pass the cap. Raise pay.cap in study.toml.")
        did = "kept" if verdict == "keep" else "excluded"
        rule = f"who had failed a rule ({worker.failed})" if worker.failed else "who had failed no rule"
        because = f": {reason}" if reason else ""
        reopen(store, f"The researcher {did} {worker.pseudonym}, {rule}{because}.")


def reopen(store: Store, amendment: str) -> None:
    """Record a change to whose votes count. A finished run may then have votes to replace."""
    store.amend(amendment)
    if store.run.state == "done":
        store.run.state, store.run.note = "paused", "Some votes no longer count, and resuming the run replaces them."
        store.save_run()


def unreadable(store: Store) -> pd.DataFrame:
    """Return the answers that gave no votes, as they came."""
    named = names(store)
    rows = store.rows(Assignment, UNREADABLE)
    listed = [(row.assignment_id, named[row.worker], row.problem, row.raw) for row in rows]
    return pd.DataFrame(listed, columns=["assignment", "worker", "problem", "raw"])


def work_of(store: Store, name: str) -> pd.DataFrame:
    """Return every answer of one worker, with the right one beside each check."""
    done = store.rows(Assignment, Assignment.worker == _known_worker(store, name).id, READABLE)
    gold = {(check.unit.id, check.question): check.right for check in store.design.checks}
    rows = []
    for page, work in enumerate(sorted(done, key=lambda work: work.submitted_at), 1):
        (hit,) = store.rows(Hit, Hit.id == work.hit)
        units = load_units(store, hit.units)
        form = store.design.stage(hit.stage).form
        seconds = (work.submitted_at - work.accepted_at).total_seconds()
        for response in store.rows(Response, Response.assignment == work.id):
            if response.value is None:
                continue
            question = form.questions[response.question]
            item = ""
            text = ""
            right = list[Value]()
            if response.unit is not None:
                unit = units[response.unit]
                question = question.on(unit)
                item = unit.item.input.text
                text = " | ".join(output.text for output in unit.outputs)
                right += gold.get((unit.id, response.question), ())
            answer = question.describe(json.loads(response.value))
            rows.append((page, seconds, item, text, question.name, answer, "/".join(map(question.describe, right))))
    return pd.DataFrame(rows, columns=["page", "seconds", "item", "text", "criterion", "answer", "check"])


def _reason(worker: Worker) -> str:
    if worker.worker_id is None:
        return "withdrew"
    return worker.failed or ("by review" if worker.excluded else "")


def _known_worker(store: Store, name: str) -> Worker:
    worker = find_worker(store, name)
    if worker is None or worker.worker_id is None:
        raise InputError(f"The {store.run.target} run has no worker {name!r}. `crowdjury review` lists them.")
    return worker
