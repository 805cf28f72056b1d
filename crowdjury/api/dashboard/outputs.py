"""A run's outputs with their answers, a page at a time, and settling their split votes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crowdjury.analysis.contributions import Mark
from crowdjury.analysis.report.examples import Piece, pieces
from crowdjury.api.dashboard.snapshot import Snapshot, reading
from crowdjury.hits.content import Content
from crowdjury.hits.questions import Question, Value
from crowdjury.hits.units import Unit
from crowdjury.orchestrator.overview.browsing import QuestionAnswers, Queue, UnitAnswers
from crowdjury.orchestrator.quality import adjudication
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.units import load_units
from crowdjury.orchestrator.targets import open_run


class Case(NamedTuple):
    """One split vote to settle. Its unit has lost its credits, so that no page can name a system."""

    uid: str
    unit: Unit
    asked: QuestionAnswers
    comments: Sequence[str]
    page_outputs: Mapping[int, Content]  # on a page of a whole document, the same system's outputs by segment


class QueuePage(NamedTuple):
    """The size of each queue, and the case at `place` in one of them, if it has any."""

    sizes: Mapping[Queue, int]
    queue: Queue
    place: int
    case: Case | None


class CheckOutcome(NamedTuple):
    """A worker's answer to a hidden check and the right one, in words."""

    unit: Unit
    given: str
    right: str
    passed: bool


class MarkedText(NamedTuple):
    """An answer that marks spans: the marks in order, and the texts cut at them. `input` may be empty."""

    marks: Sequence[Mark]
    input: Sequence[Piece]
    output: Sequence[Piece]


def units_shown(folder: Path, snapshot: Snapshot, ids: Sequence[int]) -> list[UnitAnswers]:
    with reading(folder, snapshot) as store:
        return snapshot.overview.show(store, snapshot.design, ids)


def marked_text(snapshot: Snapshot, unit: Unit, question: Question, value: Value) -> MarkedText | None:
    """Return an answer as marks on the unit's text, or None if it marks nothing."""
    scorer = snapshot.tables.scorers.get(question.name)
    marks = scorer.marks(question.label(value)) if scorer else ()
    if not marks:
        return None
    marks = sorted(marks, key=lambda mark: (not mark.in_input, mark.start, mark.end))
    in_input = [(number, mark) for number, mark in enumerate(marks, 1) if mark.in_input]
    in_output = [(number, mark) for number, mark in enumerate(marks, 1) if not mark.in_input]
    marked_input = pieces(unit.item.input.source, in_input) if in_input else []
    return MarkedText(marks, marked_input, pieces(unit.outputs[0].source, in_output))


def checks_of(folder: Path, snapshot: Snapshot, worker: int) -> list[CheckOutcome]:
    """Return a worker's hidden checks, those that they missed first."""
    answers = snapshot.overview.index.checks_of(worker)
    with reading(folder, snapshot) as store:
        units = load_units(store, (answer.unit for answer in answers))
    outcomes = []
    for row, question, given, right in answers:
        asked = question.on(units[row])
        passed = asked.is_right(given, right)
        outcomes.append(CheckOutcome(units[row], asked.describe(given), asked.describe_known(right), passed))
    return sorted(outcomes, key=lambda outcome: outcome.passed)


def queue_page(folder: Path, snapshot: Snapshot, queue: Queue | None = None, place: int = 0) -> QueuePage:
    """Return a case from a queue, by default the first that has any.

    The adjudications are read afresh, so a case that was just settled is gone.
    """
    with reading(folder, snapshot) as store:
        queues = snapshot.overview.queues(adjudication.standing_adjudications(store))
        sizes = {name: len(cases) for name, cases in queues.items()}
        if queue is None:
            queue = "split" if sizes["split"] and not sizes["undecided"] else "undecided"
        if not sizes[queue]:
            return QueuePage(sizes, queue, 0, None)
        place %= sizes[queue]
        return QueuePage(sizes, queue, place, _case(store, snapshot, *queues[queue][place]))


def adjudicate(folder: Path, run: str, unit_id: str, question: int, posted: Sequence[str] | None) -> None:
    """Settle a question on a unit with these values of its form field, or with None take the answer back."""
    store = open_run(folder, run=run)
    try:
        adjudication.adjudicate(store, unit_id, question, posted)
    finally:
        store.database.engine.dispose()


def _case(store: Store, snapshot: Snapshot, row: int, number: int) -> Case:
    (shown,) = snapshot.overview.show(store, snapshot.design, [row])
    asked = next(asked for asked in shown.questions if asked.number == number)
    comments = [
        str(answer.value) for each in shown.questions if each.question.scale == "text" for answer in each.answers
    ]
    comments += [remark.text for remark in shown.remarks if remark.text]
    page_outputs = {}
    if shown.unit.in_document:
        page = load_units(store, snapshot.overview.index.page_of(row)).values()
        page_outputs = {unit.item.segment: unit.outputs[0] for unit in page if unit.in_document}
    return Case(shown.uid, replace(shown.unit, credits=()), asked, comments, page_outputs)
