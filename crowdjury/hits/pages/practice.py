"""Practice: units that a worker tries before the study, and is then told the expected answer to, and why."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crowdjury.errors import StudyError
from crowdjury.hits.content import reading_seconds
from crowdjury.hits.design import Design
from crowdjury.hits.items import Item
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.pages.pay import page_seconds
from crowdjury.hits.units import Unit


@dataclass(frozen=True)
class PracticeRow:
    """One unit, with the expected answer to each question that is asked about it, in the form's order."""

    unit: Unit
    answers: tuple[GoldAnswer, ...]


def practice_rows(practice: Sequence[GoldAnswer]) -> list[PracticeRow]:
    """Return a row for each unit, in the order of the user's file."""
    by_unit: dict[str, list[GoldAnswer]] = {}
    for gold in practice:
        by_unit.setdefault(gold.unit.id, []).append(gold)
    return [
        PracticeRow(answers[0].unit, tuple(sorted(answers, key=lambda gold: gold.question)))
        for answers in by_unit.values()
    ]


def count_practice_pages(design: Design) -> int:
    """Neighbouring rows of one item share a page."""
    return len(list(itertools.groupby(row.unit.item.name for row in practice_rows(design.practice))))


def practice_seconds(design: Design) -> float:
    """Return the time to answer the practice pages and read their explanations."""
    if not design.practice:
        return 0
    answering = page_seconds(design.judging, [row.unit for row in practice_rows(design.practice)])
    return answering + sum(reading_seconds(gold.why) for gold in design.practice)


def refuse_giveaways(design: Design, items: Iterable[Item]) -> None:
    """Raise if practice tells workers the answer to something that they are later scored on, or that is judged."""
    told = {(gold.unit.item.input, frozenset(gold.unit.outputs)) for gold in design.practice}
    if not told:
        return
    later = [("a test question or a check", gold.unit.item, gold.unit.outputs) for gold in design.test + design.checks]
    inputs = {shown for shown, _ in told}
    later += [("judged in the study", i, tuple(o.content for o in i.outputs)) for i in items if i.input in inputs]
    for (role, item, outputs), (shown, practised) in itertools.product(later, told):
        if item.input == shown and practised <= set(outputs):
            raise StudyError(
                f"{design.settings.page.practice} gives away an answer on {item.name[:60]!r}, which is also {role}. "
                "Use other items or outputs for practice."
            )
