"""How long a page takes, what it pays, and the time allowed for it."""

import math
from collections.abc import Sequence

from crowdjury.hits.design import Stage
from crowdjury.hits.items import Item
from crowdjury.hits.units import Subject, Unit
from crowdjury.money import pay_for, to_cents

_READING_IN_AN_ANSWER = 2.0  # seconds: the time for an answer already allows for reading a short sentence
_ALLOWED_TIMES_THE_WORK, _LEAST_MINUTES, _MOST_MINUTES = 4, 20, 10_080


def page_seconds(stage: Stage, units: Sequence[Unit]) -> float:
    """Return the time to read and answer a page. An output that has a row of its own is not read again in a pair."""
    items = {unit.item.name: unit.item for unit in units}
    singles = {unit.outputs[0] for unit in units if len(unit.outputs) == 1}
    reading = sum(map(context_seconds, items.values())) + sum(output.seconds for output in singles)
    reading += sum(output.seconds for unit in units for output in unit.outputs if output not in singles)
    answering = _answering_seconds_on(stage, units) + answering_seconds(stage, "page")
    return answering + max(reading - _READING_IN_AN_ANSWER * len(units), 0)


def context_seconds(item: Item) -> float:
    """Return the time to read what is shown once for all of an item's units."""
    return item.input.seconds + (item.reference.seconds if item.reference else 0)


def answering_seconds(stage: Stage, subject: Subject) -> float:
    return sum(question.expected_seconds(stage.pay.seconds_per_answer) for _, question in stage.form.about(subject))


def _answering_seconds_on(stage: Stage, units: Sequence[Unit]) -> float:
    if not stage.form.reads_units:
        each = {subject: answering_seconds(stage, subject) for subject in stage.form.subjects}
        return sum(each[unit.subject] for unit in units)
    questions = (question.on(unit) for unit in units for _, question in stage.form.about(unit.subject))
    return sum(question.expected_seconds(stage.pay.seconds_per_answer) for question in questions)


def page_reward(stage: Stage, seconds: float, share: float = 1) -> int:
    """Return the cents for a page that holds `share` of a full page's units.

    A reward that the user set is for a full page. Otherwise the page's time is paid at the hourly target.
    """
    if stage.pay.reward is not None:
        return math.ceil(round(to_cents(stage.pay.reward) * share, 6))
    cents = max(pay_for(seconds, to_cents(stage.pay.hourly_target)), math.ceil(round(stage.least_reward * share, 6)))
    # Pages of one reward are listed together, so a few round amounts keep the workers' list short.
    step = next(step for below, step in ((30, 1), (150, 5), (500, 10), (math.inf, 25)) if cents <= below)
    return math.ceil(cents / step) * step


def minutes_allowed(stage: Stage, seconds: float) -> int:
    tens = math.ceil(_ALLOWED_TIMES_THE_WORK * seconds / 600)
    return stage.pay.minutes_allowed or min(max(10 * tens, _LEAST_MINUTES), _MOST_MINUTES)
