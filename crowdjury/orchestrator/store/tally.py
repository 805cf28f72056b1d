"""A stage's units and responses as DataFrames, and which votes count. Computed each time, and never stored."""

import json
from array import array
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.design import Stage
from crowdjury.hits.questions import Value
from crowdjury.hits.units import SUBJECTS
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import READABLE, REJECTED, Assignment, Hit, Response, StoredUnit, Worker

PAGE = -1  # in place of a unit's id, for a question about the page
UNANSWERED = -1  # in place of an answer's code


@dataclass(frozen=True)
class Tally:
    """A stage's units and responses.

    `units` is indexed by the id of each real unit that has not been erased, and has `item`, `about`, `first_page` and
    `addition`.

    `responses` has a row for each question on each unit of each readable assignment, in order of submission:
    `assignment`, `page` (its HIT's number), `worker`, `unit`, `question`, `answer` (an index into `values`),
    `position`, `page_size`, `swapped`, `shown` (as stored, for a set), `excluded`, `real` (false for a check or an
    erased unit), `first` (true for one question on the unit) and `nth`: the worker's place among the unit's valid
    votes, or 0 if theirs does not count.
    """

    stage: Stage
    units: pd.DataFrame
    responses: pd.DataFrame
    values: list[Value]

    @cached_property
    def seen(self) -> pd.DataFrame:
        """A row for each worker who has answered each real unit: `unit`, `worker`, `nth`."""
        responses = self.responses
        return responses.loc[
            responses["first"] & responses["real"] & (responses["unit"] != PAGE), ["unit", "worker", "nth"]
        ]

    def votes(self, *, excluded: bool = False, page: bool = False) -> pd.DataFrame:
        """Return the answered responses that count, with their `criterion` and `label` as `Record.votes` has them.

        `excluded` adds those of excluded workers, and `page` those about a page.
        """
        responses, questions = self.responses, self.stage.form.questions
        wanted = responses["nth"] > 0
        if excluded:
            wanted |= responses["excluded"] & responses["real"]
        if not page:
            wanted &= responses["unit"] != PAGE
        votes = responses[wanted & (responses["answer"] != UNANSWERED)]
        # Each distinct answer to each question is labelled once.
        codes, distinct = pd.factorize(
            votes["answer"].to_numpy(np.int64) * len(questions) + votes["question"].to_numpy()
        )
        labels = []
        for code in distinct.tolist():
            answer, question = divmod(code, len(questions))
            labels.append(questions[question].label(self.values[answer]))
        names = pd.Categorical.from_codes(votes["question"], pd.Index([question.name for question in questions]))
        return votes.assign(criterion=names, label=pd.Series(labels).array.take(codes))


def tally(store: Store, stage: Stage) -> Tally:
    """Read a stage's units and responses, and number the votes that count."""
    units = _units(store, stage)
    work = _work(store, stage)
    responses, values = _responses(store, stage)
    place = work.index.get_indexer(responses["assignment"])
    order = np.argsort(place, kind="stable")[np.count_nonzero(place < 0) :]  # without those that came meanwhile
    responses = responses.iloc[order].reset_index(drop=True)
    for column in work:
        responses[column] = work[column].to_numpy()[place[order]]

    first = ~responses.duplicated(["assignment", "position"]).to_numpy()
    answers = responses[first]
    about_page = answers["unit"] == PAGE
    # Questions about a page are compared among those who did that page.
    subject = answers["unit"].where(~about_page, PAGE - answers["page"])
    # A qualification that was slow to take effect could let someone meet a unit twice; their first vote stands.
    repeated = pd.DataFrame({"subject": subject, "worker": answers["worker"]}).duplicated()
    real = (answers["unit"].isin(units.index) | about_page) & ~repeated
    valid = real & ~answers["excluded"]
    nth = valid.groupby(subject).cumsum().where(valid, 0)
    # A worker who is let back in may find their place refilled. In a lab, pages differ in how many people do them.
    if stage.collect.way != "adaptive" and not store.design.settings.is_lab:
        nth = nth.where((nth <= stage.collect.votes) | about_page, 0)
    of_answer = np.cumsum(first) - 1
    responses = responses.assign(
        first=first, real=real.to_numpy(bool)[of_answer], nth=nth.to_numpy(np.int32)[of_answer]
    )
    return Tally(stage, units, responses, values)


def _units(store: Store, stage: Stage) -> pd.DataFrame:
    query = sa.select(
        col(StoredUnit.id),
        sa.func.coalesce(StoredUnit.item, 0),
        sa.func.coalesce(StoredUnit.first_page, 0),
        sa.case({subject: code for code, subject in enumerate(SUBJECTS)}, value=col(StoredUnit.about)),
        col(StoredUnit.addition),
    ).where(
        col(StoredUnit.run_id) == store.run.id,
        col(StoredUnit.stage) == stage.name,
        col(StoredUnit.role) == "real",
        ~col(StoredUnit.erased),
    )
    numbers = np.fromiter(chain.from_iterable(store.select(query)), np.intc).reshape(-1, 5)
    units = pd.DataFrame(numbers, columns=["unit", "item", "first_page", "about", "addition"]).set_index("unit")
    return units.assign(about=pd.Categorical.from_codes(units["about"], pd.Index(SUBJECTS))).sort_index()


def _work(store: Store, stage: Stage) -> pd.DataFrame:
    """Return the stage's readable assignments by id, in order of submission."""
    excluded = col(Worker.excluded) | REJECTED
    size = sa.func.json_array_length(Hit.units, type_=sa.Integer)
    query = (
        sa.select(col(Assignment.id), col(Hit.number), col(Assignment.worker), size, excluded)
        .where(col(Assignment.hit) == Hit.id, col(Assignment.worker) == Worker.id)
        .where(col(Assignment.run_id) == store.run.id, col(Hit.stage) == stage.name, READABLE)
        .order_by(col(Assignment.submitted_at), col(Hit.number), col(Assignment.id))
    )
    work = pd.DataFrame(store.select(query), columns=["id", "page", "worker", "page_size", "excluded"])
    return work.astype("int32").astype({"excluded": bool}).set_index("id")


def _responses(store: Store, stage: Stage) -> tuple[pd.DataFrame, list[Value]]:
    """Return the stored responses, and their distinct values. There may be millions, so they are kept as integers."""
    query = (
        sa.select(
            col(Response.assignment),
            col(Response.unit),
            col(Response.question),
            col(Response.position),
            col(Response.swapped),
            col(Response.value),
            col(Response.shown),
        )
        .where(col(Response.assignment) == Assignment.id, col(Assignment.hit) == Hit.id)
        .where(col(Response.run_id) == store.run.id, col(Hit.stage) == stage.name)
        .order_by(col(Response.id))
    )
    numbers = array("i")
    values: dict[str, int] = {}
    orders: dict[str, int] = {}
    for assignment, unit, question, position, swapped, value, shown in store.select(query):
        answer = UNANSWERED if value is None else values.setdefault(value, len(values))
        order = -1 if shown is None else orders.setdefault(shown, len(orders))
        numbers.extend((assignment, PAGE if unit is None else unit, question, position, swapped, answer, order))
    names = ["assignment", "unit", "question", "position", "swapped", "answer", "shown"]
    responses = pd.DataFrame(np.frombuffer(numbers, np.intc).reshape(-1, len(names)), columns=names)
    responses = responses.assign(
        swapped=responses["swapped"].astype(bool),
        shown=pd.Categorical.from_codes(responses["shown"], pd.Index(orders, dtype=str)),
    )
    return responses, [json.loads(value) for value in values]
