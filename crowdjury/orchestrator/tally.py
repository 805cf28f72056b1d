"""Which votes count. Computed from the stored answers each time, and never stored."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from crowdjury.orchestrator.store import Store, table
from crowdjury.orchestrator.tables import REJECTED, Assignment, Hit, Worker


@dataclass(frozen=True)
class Tally:
    """`votes` has a row for each entry answered, in order of arrival, checks left out.

    Its columns are `entry`, `worker`, `label` (of the first field; 0 for a text), `position` on the worker's page,
    `page_size`, `swapped`, `excluded`, and `nth`: the vote's place among the entry's valid votes, or 0 for a vote
    that does not count. Its index finds all of a vote's fields in `values`, or its text in `texts`.
    """

    votes: pd.DataFrame
    values: np.ndarray
    texts: list[str]


def readable_answers(store: Store, *where: Any, also: str) -> Iterator[Any]:
    """Yield parsed assignments in order of submission, with their page's `rows` and the space-separated `also`."""
    assignment, hit, worker = table(Assignment).c, table(Hit).c, table(Worker).c
    return store.stream(
        sa.select(assignment.worker, assignment.answers, hit.rows, (worker.excluded | REJECTED).label("excluded"))
        .add_columns(hit.writing, *(assignment[name] for name in also.split()))
        .where(assignment.hit == hit.id, assignment.worker == worker.id, assignment.run_id == store.run.id)
        .where(assignment.answers.is_not(None), *where)
        .order_by(assignment.submitted_at, hit.number, assignment.id)
    )


def tally(store: Store, *, writing: bool) -> Tally:
    settings = store.design.settings
    entries, shown, swapped, pages, values = array("i"), array("i"), array("i"), array("i"), array("f")
    texts: list[str] = []
    for answer in readable_answers(store, Hit.writing == writing, also="shown swapped"):
        swapped.extend(len(entries) + row for row in answer.swapped)
        entries.extend(answer.rows)
        shown.extend(answer.shown)
        pages.extend((answer.worker, answer.excluded, len(answer.rows)))
        values.extend([0] if writing else answer.answers)
        texts += answer.answers if writing else []
    worker, excluded, sizes = np.array(pages).reshape(-1, 3).T
    starts, place = np.repeat(np.cumsum(sizes) - sizes, sizes), np.arange(len(entries))
    position = np.empty(len(entries), dtype=np.int32)
    position[starts + shown] = place - starts + 1
    by_field = np.array(values).reshape(-1, len(settings.kind(writing).fields(settings)))
    votes = pd.DataFrame(
        {
            "entry": np.array(entries),
            "worker": np.repeat(worker, sizes),
            "label": by_field[:, 0].astype(float),
            "position": position,
            "page_size": np.repeat(sizes, sizes),
            "swapped": np.isin(place, swapped),
            "excluded": np.repeat(excluded.astype(bool), sizes),
        },
        copy=False,
    )
    # A qualification that was slow to take effect could let someone meet an entry twice; their first vote stands.
    votes = votes[(votes["entry"] >= 0) & ~votes.duplicated(["entry", "worker"])]
    nth = (~votes["excluded"]).groupby(votes["entry"]).cumsum() * ~votes["excluded"]
    if writing or settings.collect.way != "adaptive":  # a worker who is let back in may find their place refilled
        nth = nth.where(nth <= (settings.write.writers if writing else settings.collect.votes), 0)
    return Tally(votes.assign(nth=nth.astype(np.int32)), by_field, texts)
