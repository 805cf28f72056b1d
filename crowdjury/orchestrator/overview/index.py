"""Every unit of a run with its answers and comments, indexed so that it can be searched and filtered quickly."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.content import content_of
from crowdjury.hits.questions import Question, Value
from crowdjury.orchestrator.lab.remarks import standing_notes
from crowdjury.orchestrator.stages import tallies_so_far
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import UNFILLED, Hit, StoredItem, StoredUnit
from crowdjury.orchestrator.store.tally import PAGE, UNANSWERED, Tally

_ANSWER = ["worker", "question", "answer", "nth", "excluded", "swapped", "shown"]


class GivenAnswer(NamedTuple):
    """One worker's answer to one question on a unit."""

    worker: int
    value: Value
    left_out: str  # why it is no vote: "excluded" or "surplus", or "" if it is one
    order_seen: tuple[int, ...]  # the outputs' stored places as this worker saw them, or () if they did not move


class PageRemark(NamedTuple):
    """A comment or flag on a page that showed the unit, or the answer to a question about that page."""

    worker: int
    text: str
    flagged: bool = False
    prompt: str = ""


class CheckAnswer(NamedTuple):
    """What a worker answered on a hidden check, and the answers that are right."""

    unit: int
    question: Question
    given: Value
    right: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class UnitIndex:
    """A run's units and answers, in memory.

    `units` is indexed by the row id of each real unit, in publishing order. It has `uid`, `stage`, `item` (a rank),
    `first_page`, `text` (its outputs and comments, in lower case), `commented`, `flagged` and `on_order`.
    """

    units: pd.DataFrame
    item_texts: Sequence[str]
    by_system: Mapping[str, np.ndarray]  # the ids of each system's units
    remarks: Mapping[int, Sequence[PageRemark]]
    tallies: Mapping[str, Tally]
    answered: Mapping[str, pd.DataFrame]  # each stage's responses, sorted by unit
    checks: Mapping[tuple[int, int], tuple[Value, ...]]  # the right answers, by unit and question

    def containing(self, words: str) -> np.ndarray:
        """Mark the units that have every one of the words in their item, outputs or comments, in any case."""
        found, texts = np.ones(len(self.units), bool), self.units["text"].to_numpy()
        for word in dict.fromkeys(words.casefold().split()):
            left = np.flatnonzero(found)
            in_item = np.array([word in text for text in self.item_texts], bool)[self.units["item"].to_numpy()[left]]
            found[left] = in_item | np.array([word in text for text in texts[left]], bool)
        return found

    def answered_by(self, worker: int) -> np.ndarray:
        """Mark the units that a worker answered."""
        theirs = [given.loc[given["worker"] == worker, "unit"] for given in self.answered.values()]
        return self.units.index.isin(np.concatenate(theirs))

    def answers(self, unit: int) -> dict[int, list[GivenAnswer]]:
        """Return the answers on a unit in order of submission, by the question's number."""
        stage = str(self.units.at[unit, "stage"])
        given, values, found = self.answered[stage], self.tallies[stage].values, defaultdict(list)
        start, end = given["unit"].to_numpy().searchsorted(np.array([unit, unit + 1], given["unit"].dtype))
        rows = zip(*(given[name].array[start:end].tolist() for name in _ANSWER), strict=True)
        for worker, number, answer, nth, excluded, swapped, shown in rows:
            why_not = "excluded" if excluded else "surplus"
            found[number].append(GivenAnswer(worker, values[answer], "" if nth else why_not, _order(swapped, shown)))
        return dict(found)

    def page_of(self, unit: int) -> list[int]:
        """Return the units that were first published on one page with this one, in order and with it."""
        own = self.units.loc[unit]
        same_page = self.units[self.units["first_page"] == own["first_page"]]
        return same_page.index[same_page["stage"] == own["stage"]].tolist()

    def checks_of(self, worker: int) -> list[CheckAnswer]:
        """Return a worker's first answer to each hidden check, which is the one that the rules weigh."""
        found: dict[tuple[int, int], CheckAnswer] = {}
        for counted in self.tallies.values():
            given = counted.responses
            theirs = given[(given["worker"] == worker) & ~given["real"] & (given["answer"] != UNANSWERED)]
            for unit, number, answer in theirs[["unit", "question", "answer"]].to_numpy().tolist():
                if right := self.checks.get((unit, number)):
                    question = counted.stage.form.questions[number]
                    found.setdefault((unit, number), CheckAnswer(unit, question, counted.values[answer], right))
        return list(found.values())


def index_of(store: Store) -> UnitIndex:
    with store.snapshot():
        tallies = {counted.stage.name: counted for counted in tallies_so_far(store)}
        units, by_system = _units(store, list(tallies))
        remarks = _remarks(store, list(tallies.values()))
        unfilled = sa.select(col(Hit.units)).where(col(Hit.run_id) == store.run.id, *UNFILLED)
        on_order = [unit for (shown,) in store.select(unfilled) for unit in shown]
        check_ids = {row.uid: row.id for row in store.rows(StoredUnit, StoredUnit.role == "check")}
        item_texts = _item_texts(store)
    answered = {name: _answered(counted) for name, counted in tallies.items()}
    comments = _comments(tallies.values(), remarks)
    searched = [f"{text}\n{comments.get(unit, '')}" for unit, text in zip(units.index, units["text"], strict=True)]
    units = units.assign(
        text=pd.Series(searched, units.index, object),
        commented=units.index.isin(comments.keys()),
        flagged=units.index.isin([unit for unit, own in remarks.items() if any(each.flagged for each in own)]),
        on_order=units.index.isin(on_order),
    )
    stored_checks = (check for check in store.design.checks if check.unit.id in check_ids)
    checks = {(check_ids[check.unit.id], check.question): check.right for check in stored_checks}
    return UnitIndex(units, item_texts, by_system, remarks, tallies, answered, checks)


def _answered(counted: Tally) -> pd.DataFrame:
    given = counted.responses[counted.responses["answer"] != UNANSWERED]
    return given[["unit", *_ANSWER]].sort_values("unit", kind="stable")


def _comments(tallies: Iterable[Tally], remarks: Mapping[int, Sequence[PageRemark]]) -> dict[int, str]:
    """Return all that was written about each unit, in lower case: answers to text questions, and remarks."""
    written = defaultdict(list)
    for counted in tallies:
        given = counted.responses
        numbers = [number for number, question in enumerate(counted.stage.form.questions) if question.scale == "text"]
        texts = given[given["question"].isin(numbers) & (given["answer"] != UNANSWERED)]
        for unit, answer in texts[["unit", "answer"]].to_numpy().tolist():
            written[unit].append(str(counted.values[answer]))
    for unit, own in remarks.items():
        written[unit] += [remark.text for remark in own if remark.text]
    return {unit: "\n".join(texts).casefold() for unit, texts in written.items() if texts}


def _order(swapped: bool, shown: object) -> tuple[int, ...]:
    if swapped:
        return (1, 0)
    order = json.loads(shown) if isinstance(shown, str) else []
    return () if order == sorted(order) else tuple(order)


def _units(store: Store, stages: list[str]) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    query = sa.select(
        col(StoredUnit.id),
        col(StoredUnit.uid),
        col(StoredUnit.stage),
        col(StoredUnit.item),
        sa.func.coalesce(col(StoredUnit.first_page), -1),
        col(StoredUnit.outputs),
        col(StoredUnit.credits),
    ).where(col(StoredUnit.run_id) == store.run.id, ~col(StoredUnit.erased))
    query = query.where(col(StoredUnit.role) == "real", col(StoredUnit.stage).in_(stages))
    rows, by_system = [], defaultdict(list)
    for unit, uid, stage, rank, page, outputs, credits in store.select(query.order_by(col(StoredUnit.id))):
        text = "\n".join([content_of(*output).text for output in outputs]).casefold()
        rows.append((unit, uid, sys.intern(stage), rank, page, text))
        for side in credits:
            for system, _ in side:
                by_system[system].append(unit)
    units = pd.DataFrame(rows, columns=["id", "uid", "stage", "item", "first_page", "text"], dtype=object)
    units = units.astype({"id": int, "item": int, "first_page": int}).set_index("id")
    return units, {system: np.array(by_system[system]) for system in sorted(by_system)}


def _item_texts(store: Store) -> list[str]:
    query = sa.select(col(StoredItem.name), col(StoredItem.document), col(StoredItem.input))
    rows = store.select(query.where(col(StoredItem.run_id) == store.run.id).order_by(col(StoredItem.rank)))
    return [f"{name}\n{document or ''}\n{content_of(*shown).text}".casefold() for name, document, shown in rows]


def _remarks(store: Store, tallies: Sequence[Tally]) -> dict[int, list[PageRemark]]:
    """Return what was said about each page, under every unit that the page showed."""
    notes, by_page = standing_notes(store), defaultdict(list)
    for counted in tallies:
        given = counted.responses
        about_page = given[(given["unit"] == PAGE) & (given["answer"] != UNANSWERED)]
        for page, worker, number, answer in about_page[["page", "worker", "question", "answer"]].to_numpy().tolist():
            question = counted.stage.form.questions[number]
            text = question.describe(counted.values[answer])
            by_page[page].append(PageRemark(worker, text, prompt=question.prompt or question.name))
    if not (notes or by_page):
        return {}
    by_hit: dict[int, list[PageRemark]] = defaultdict(list)
    remarks: dict[int, list[PageRemark]] = defaultdict(list)
    for note in notes:
        by_hit[note.hit].append(PageRemark(note.worker, note.comment, note.flagged))
    pages = sa.select(col(Hit.id), col(Hit.number), col(Hit.units)).where(col(Hit.run_id) == store.run.id)
    for hit, page, shown in store.select(pages.order_by(col(Hit.id))):
        if said := [*by_hit.get(hit, ()), *by_page.get(page, ())]:
            for unit in shown:
                remarks[unit] += said
    return dict(remarks)
