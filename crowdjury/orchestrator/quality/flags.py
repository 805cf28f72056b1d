"""Flags on a worker's work. They draw the researcher's eye, and exclude nobody."""

from collections import Counter
from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.orchestrator.quality.rules import Evidence
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import UNREADABLE, Assignment, StoredItem
from crowdjury.orchestrator.store.tally import UNANSWERED, Tally

_ONE_ANSWER_PAGES = 5


def flags(store: Store, tallies: Sequence[Tally], evidence: Mapping[int, Evidence]) -> dict[int, list[str]]:
    """Return the flags of each worker in `evidence`, such as "2 pasted"."""
    counts = {worker: Counter(fast=own.fast_pages) for worker, own in evidence.items()}
    for work in store.rows(Assignment, UNREADABLE):
        counts[work.worker]["empty" if work.problem.endswith("is empty") else "unreadable"] += 1
    unvaried: set[int] = set()
    for counted in tallies:
        if counted.stage.system:
            for worker in _copiers(store, counted):
                counts[worker]["copied"] += 1
        else:
            unvaried |= _unvaried(counted)
    pasted = sa.select(col(Assignment.worker)).where(col(Assignment.run_id) == store.run.id, col(Assignment.pasted))
    for (worker,) in store.select(pasted):
        counts[worker]["pasted"] += 1
    found = {worker: [f"{count} {name}" for name, count in own.items() if count] for worker, own in counts.items()}
    for worker in unvaried:
        found[worker].append("one answer throughout")
    return found


def _unvaried(counted: Tally) -> set[int]:
    """Return the workers who have given the same answer on several pages, and no other."""
    responses = counted.responses
    given = responses.loc[responses["answer"] != UNANSWERED, ["worker", "assignment", "answer"]]
    variety = given.groupby("worker").nunique()
    return set(variety.index[(variety["assignment"] >= _ONE_ANSWER_PAGES) & (variety["answer"] == 1)])


def _copiers(store: Store, counted: Tally) -> list[int]:
    """Return the writer of each text that repeats its input or another text."""
    query = sa.select(col(StoredItem.rank), col(StoredItem.input)).where(col(StoredItem.run_id) == store.run.id)
    inputs = {rank: _normalised(content[0]) for rank, content in store.select(query)}
    votes = counted.votes(excluded=True)
    texts = votes["label"].map(_normalised)
    copied = texts.duplicated(keep=False) | (texts == votes["unit"].map(counted.units["item"]).map(inputs))
    return votes.loc[copied, "worker"].tolist()


def _normalised(text: str) -> str:
    return " ".join(text.casefold().split())
