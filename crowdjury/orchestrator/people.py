"""The researcher's view of the workers: the evidence, overruling the rules, and erasing someone who withdraws."""

from itertools import product
from typing import Any, Literal

import pandas as pd
from sqlmodel import col

from crowdjury.errors import InputError, StudyError
from crowdjury.orchestrator.budget import room
from crowdjury.orchestrator.client import Requester
from crowdjury.orchestrator.collecting import ERASED, pseudonym
from crowdjury.orchestrator.items import Catalogue, entries_in, stored_items
from crowdjury.orchestrator.ordering import withdraw_hits
from crowdjury.orchestrator.qualifications import enforce_bars
from crowdjury.orchestrator.quality import examine
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import REJECTED, UNREADABLE, Assignment, Hit, StoredItem, Worker
from crowdjury.orchestrator.tally import readable_answers

_COLUMNS = ["worker", "pages", "seconds", "paid", "checks", "checks_failed", "excluded", "reason", "flags", "overruled"]


def names(store: Store, *, worker_ids: bool = False) -> dict[int, str]:
    """Each worker's pseudonym or, on request, their id at the market."""
    return {w.id: (worker_ids and w.worker_id) or w.pseudonym for w in store.rows(Worker)}


def roster(store: Store, earned: pd.DataFrame, *, worker_ids: bool = False) -> pd.DataFrame:
    """Return a row for each worker, as `Record.workers` describes."""
    examined = examine(store, {item.rank: item.prompt for item in stored_items(store, writing=True)})
    named, rows = names(store, worker_ids=worker_ids), []
    for worker in store.rows(Worker):
        evidence, flags = examined[worker.id]
        pages, seconds, paid = earned.loc[worker.id, ["pages", "seconds", "paid"]]
        reason = "withdrew" if worker.worker_id is None else worker.failed or ("by review" if worker.excluded else "")
        checks = list(evidence.checks.values())
        flagged = ", ".join([*flags, *(["benched"] if worker.benched else [])])
        counts = (int(pages), float(seconds), int(paid), len(checks), checks.count(False))
        rows.append((named[worker.id], *counts, worker.excluded, reason, flagged, bool(worker.overrule)))
    return pd.DataFrame(rows, columns=_COLUMNS)


def find_worker(store: Store, name: str) -> Any | None:
    found = store.rows(Worker, col(Worker.pseudonym).in_((name, pseudonym(store, name))))
    return found[0] if found else None


def overrule(store: Store, name: str, verdict: Literal["keep", "exclude"], reason: str) -> None:
    """Keep or exclude a worker whatever the rules say. Keeping also pays for work that was rejected."""
    worker = _known_worker(store, name)
    if worker.overrule == verdict:
        return
    with store.transaction():
        store.change(Worker, {worker.id: {"overrule": verdict, "excluded": verdict == "exclude"}})
        if verdict == "keep":
            work = store.rows(Assignment, Assignment.worker == worker.id, REJECTED, only="id")
            store.change(Assignment, {row.id: {"decision": "Approved"} for row in work})
            if work and room(store) < 0:
                raise StudyError(f"Paying for {name}'s rejected work would pass the cap. Raise pay.cap in study.toml.")
        did = "kept" if verdict == "keep" else "excluded"
        rule = f"who had failed a rule ({worker.failed})" if worker.failed else "who had failed no rule"
        _reopen(store, f"The researcher {did} {worker.pseudonym}, {rule}{': ' + reason if reason else ''}.")


def unreadable(store: Store) -> pd.DataFrame:
    """The answers that gave no votes, as they came."""
    named, rows = names(store), store.rows(Assignment, UNREADABLE)
    listed = [(row.assignment_id, named[row.worker], row.problem, row.raw) for row in rows]
    return pd.DataFrame(listed, columns=["assignment", "worker", "problem", "raw"])


def work_of(store: Store, name: str) -> pd.DataFrame:
    """Every answer of one worker, with the right one beside each check."""
    settings, rows = store.design.settings, []
    catalogues = {writing: Catalogue(store, writing=writing) for writing in (False, True)}
    answers = readable_answers(
        store, Assignment.worker == _known_worker(store, name).id, also="accepted_at submitted_at"
    )
    for page, answer in enumerate(answers, 1):
        fields, entries = (
            settings.kind(answer.writing).fields(settings),
            catalogues[answer.writing].entries(answer.rows),
        )
        seconds = (answer.submitted_at - answer.accepted_at).total_seconds()
        for (row, (place, field)), value in zip(product(answer.rows, enumerate(fields)), answer.answers, strict=True):
            values = {option.number: option.value for option in field.options}
            check = store.design.checks[-1 - row] if row < 0 else None
            right = "/".join(values[number] for number in check.right) if check and check.field == place else ""
            shown = (entries[row].prompt, " | ".join(entries[row].texts), field.name)
            rows.append((page, seconds, *shown, values.get(value, value), right))
    return pd.DataFrame(rows, columns=["page", "seconds", "item", "text", "criterion", "answer", "check"])


def withdraw(store: Store, requester: Requester, worker: Any) -> list[str]:
    """Bar a worker while their id is still known, and withdraw the HITs that show their text. Return those HITs."""
    theirs = {number for item in _written_for(store, worker.id) for number in _without(store, item, worker.id)[1]}
    hits = [hit for hit in store.rows(Hit, ~col(Hit.writing)) if theirs.intersection(hit.rows)]
    with store.transaction():
        store.change(Worker, {worker.id: {"benched": True}})
        withdraw_hits(store, hits)
    enforce_bars(store, requester)
    return [hit.hit_id for hit in hits if hit.hit_id]


def erase(store: Store, worker: Any) -> None:
    """Forget a worker's id, answers and texts. What they were paid stays, so the accounts still add up."""
    with store.transaction():
        work = store.rows(Assignment, Assignment.worker == worker.id, only="id")
        store.change(Assignment, {row.id: ERASED for row in work})
        store.change(Worker, {worker.id: {"worker_id": None, "excluded": True}})
        for item in _written_for(store, worker.id):
            store.change(StoredItem, {item.id: {"entries": _without(store, item, worker.id)[0]}})
        _reopen(store, f"{worker.pseudonym} withdrew, and their {len(work):,} pages were erased.")
    if store.database.engine.dialect.name == "sqlite":  # old pages linger in the write-ahead log
        with store.database.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _known_worker(store: Store, name: str) -> Any:
    worker = find_worker(store, name)
    if worker is None or worker.worker_id is None:
        raise InputError(f"The {store.run.target} run has no worker {name!r}. `crowdjury review` lists them.")
    return worker


def _reopen(store: Store, amendment: str) -> None:
    store.amend(amendment)
    if store.run.state == "done":
        store.change_run(state="paused", note="Some votes no longer count, and resuming the run replaces them.")


def _written_for(store: Store, worker: int) -> list[Any]:
    return [item for item in stored_items(store, writing=False) if worker in item.authors]


def _without(store: Store, item: Any, author: int) -> tuple[list[Any], list[int]]:
    """Return an item's entries less one author's output, and the numbers of those that this leaves blank."""
    theirs = (store.design.settings.write.system, item.authors.index(author) + 1)
    credits = {n: [credit for credit in entry.credits if credit != theirs] for n, entry in entries_in(item).items()}
    entries = [(texts if kept else [""], kept) for (texts, _), kept in zip(item.entries, credits.values(), strict=True)]
    return entries, [number for number, kept in credits.items() if not kept]
