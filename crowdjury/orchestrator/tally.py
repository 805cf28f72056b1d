"""Which votes count. Computed from the stored answers each time, and never stored."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from crowdjury.orchestrator.store import Store, table
from crowdjury.orchestrator.tables import Assignment, Hit, Worker


@dataclass(frozen=True)
class Tally:
    """`votes` has a row for each entry answered, in order of arrival, checks left out.

    Its columns are `entry`, `worker`, `label` (of the first field; 0 for a text), `answer` (an index into
    `answers`), `row` (in the page's stored order), `excluded`, and `nth`: the vote's place among the entry's
    valid votes, or 0 for a vote that does not count.
    """

    answers: Sequence[Any]
    votes: pd.DataFrame

    @property
    def valid(self) -> pd.DataFrame:
        return self.votes[self.votes["nth"] > 0]


def readable_answers(store: Store, *where: Any, also: str = "") -> Sequence[Any]:
    """Return parsed assignments in order of submission, each with its page's `rows`."""
    assignment, hit, worker = table(Assignment).c, table(Hit).c, table(Worker).c
    rejected = sa.func.coalesce(assignment.decision, assignment.status) == "Rejected"
    return store.query(
        sa.select(assignment.worker, assignment.answers, hit.rows, (worker.excluded | rejected).label("excluded"))
        .add_columns(hit.writing, *(assignment[name] for name in also.split()))
        .where(assignment.hit == hit.id, assignment.worker == worker.id, assignment.run_id == store.run.id)
        .where(assignment.answers.is_not(None), *where)
        .order_by(assignment.submitted_at, hit.number, assignment.id)
    )


def tally(store: Store, *, writing: bool, also: str = "") -> Tally:
    settings = store.design.settings
    answers = readable_answers(store, Hit.writing == writing, also=also)
    step = len(settings.kind(writing).fields(settings))
    sizes = np.array([len(answer.rows) for answer in answers], dtype=np.int32)
    index = np.repeat(np.arange(len(answers), dtype=np.int32), sizes)
    labels = ((0,) if writing else answer.answers[::step] for answer in answers)
    votes = pd.DataFrame(
        {
            "entry": np.fromiter(itertools.chain.from_iterable(answer.rows for answer in answers), np.int32),
            "worker": np.array([answer.worker for answer in answers], dtype=np.int32)[index],
            "label": np.fromiter(itertools.chain.from_iterable(labels), float),
            "answer": index,
            "row": (np.arange(len(index)) - (np.cumsum(sizes) - sizes)[index]).astype(np.int32),
            "excluded": np.array([answer.excluded for answer in answers], dtype=bool)[index],
        }
    )
    # A qualification that was slow to take effect could let someone meet an entry twice; their first vote stands.
    votes = votes[(votes["entry"] >= 0) & ~votes.duplicated(["entry", "worker"])]
    nth = (~votes["excluded"]).groupby(votes["entry"]).cumsum() * ~votes["excluded"]
    if writing or settings.collect.way != "adaptive":  # a worker who is let back in may find their place refilled
        nth = nth.where(nth <= (settings.write.writers if writing else settings.collect.votes), 0)
    return Tally(answers, votes.assign(nth=nth))
