"""Choosing units from a run's index: by a search, or as the queue of split votes to settle."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from crowdjury.hits.design import Design
from crowdjury.hits.questions import Question, Value
from crowdjury.hits.units import Unit
from crowdjury.orchestrator.overview.index import GivenAnswer, PageRemark, UnitIndex
from crowdjury.orchestrator.quality.adjudication import adjudicable, standing_adjudications
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.units import load_units

Only = Literal["all", "disputed", "flagged", "commented"]
Queue = Literal["undecided", "split", "settled"]
Asked = tuple[int, int]  # a unit's row id and a question's number


@dataclass(frozen=True)
class Search:
    """Which units to show. Each field that is given narrows them."""

    words: str = ""
    system: str = ""
    only: Only = "all"
    worker: int | None = None


class QuestionAnswers(NamedTuple):
    """The answers to one question on a unit."""

    number: int
    question: Question  # as it is asked about this unit
    prompt: str
    answers: Sequence[GivenAnswer]
    settled: Value  # the researcher's answer, or None

    @property
    def votes(self) -> list[Value]:
        return [answer.value for answer in self.answers if not answer.left_out]

    @property
    def tally(self) -> list[tuple[str, int]]:
        """Each option's votes, the most first. An open question has none."""
        return Counter(map(self.question.describe, self.votes)).most_common() if self.question.options else []


class UnitAnswers(NamedTuple):
    """A unit with all that was said about it."""

    row: int
    uid: str
    unit: Unit
    questions: Sequence[QuestionAnswers]
    remarks: Sequence[PageRemark]


@dataclass(frozen=True, eq=False)
class Overview:
    """A run's index, with how far the votes on each unit differ.

    `disagreement` has an element for each of the index's units: that of its most disputed question.
    `split` has the `unit`, `question` and `undecided` of the split votes that can be settled. Those that still wait
    for a vote cannot, and `waiting` counts them.
    """

    index: UnitIndex
    disagreement: np.ndarray
    split: pd.DataFrame
    waiting: int
    adjudicable: Sequence[int]

    def find(self, search: Search) -> np.ndarray:
        """Return the row ids of the units that match, in publishing order or else the most disputed first."""
        index, units = self.index, self.index.units
        found = index.containing(search.words)
        if search.system:
            found &= units.index.isin(index.by_system.get(search.system, ()))
        if search.worker is not None:
            found &= index.answered_by(search.worker)
        if search.only == "disputed":
            found &= self.disagreement > 0
            return units.index.to_numpy()[found][np.argsort(-self.disagreement[found], kind="stable")]
        if search.only != "all":
            found &= units[search.only].to_numpy()
        return units.index.to_numpy()[found]

    def queues(self, settled: Collection[Asked]) -> dict[Queue, list[Asked]]:
        """Sort the split votes by whether they have no verdict, have one, or are `settled`, the latest first."""
        asked = list(zip(self.split["unit"].tolist(), self.split["question"].tolist(), strict=True))
        queues: dict[Queue, list[Asked]] = {"undecided": [], "split": []}
        for each, undecided in zip(asked, self.split["undecided"].tolist(), strict=True):
            if each not in settled:
                queues["undecided" if undecided else "split"].append(each)
        still_split = set(asked) if settled else set()
        return queues | {"settled": [each for each in reversed(list(settled)) if each in still_split]}

    def show(self, store: Store, design: Design, ids: Sequence[int]) -> list[UnitAnswers]:
        """Return these units with all that was said about them."""
        units, settled, shown = load_units(store, ids), standing_adjudications(store), []
        for row in ids:
            listed = self.index.units.loc[row]
            stage, answers = design.stage(listed["stage"]), self.index.answers(row)
            questions = [
                _answers(
                    number, question.on(units[row]), stage.brief.question, answers[number], settled.get((row, number))
                )
                for number, question in enumerate(stage.form.questions)
                if number in answers
            ]
            remarks = self.index.remarks.get(row, ())
            shown.append(UnitAnswers(row, listed["uid"], units[row], questions, remarks))
        return shown


def overview_of(index: UnitIndex, disputes: pd.DataFrame, store: Store) -> Overview:
    """Join an index with the run's `disputes`, as `analysis.disputes` gives them."""
    units, questions = index.units, adjudicable(store)
    judged = units.loc[units["stage"] == store.design.judging.name, ["uid", "on_order"]].reset_index()
    disputes = disputes.astype({"unit": object}).merge(judged, left_on="unit", right_on="uid")
    disputes = disputes.assign(unit=disputes["id"]).sort_values(["unit", "question"])
    worst = disputes.groupby("unit")["disagreement"].max().reindex(units.index, fill_value=0.0)
    disputes = disputes[disputes["question"].isin(questions)]
    collecting = store.run.state not in ("done", "stopped")
    waiting = (disputes["on_order"] | (disputes["status"] == "incomplete")) & collecting
    split = disputes.loc[~waiting, ["unit", "question"]].assign(undecided=(disputes["status"] != "decided")[~waiting])
    return Overview(index, worst.to_numpy(float), split, int(waiting.sum()), questions)


def _answers(
    number: int, question: Question, usual_prompt: str, given: Sequence[GivenAnswer], settled: Value
) -> QuestionAnswers:
    asked = QuestionAnswers(number, question, question.prompt or usual_prompt or question.name, given, None)
    # The report leaves out an adjudication once the votes agree.
    is_split = any(vote != asked.votes[0] for vote in asked.votes)
    return asked._replace(settled=settled) if is_split else asked
