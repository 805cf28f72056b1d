"""How long a page takes, what it pays, and the time allowed for it."""

import math
from collections.abc import Sequence

from crowdjury.hits.content import Content
from crowdjury.hits.design import Stage
from crowdjury.hits.items import Item
from crowdjury.hits.units import Subject, Unit
from crowdjury.money import pay_for, to_cents

_READING_IN_AN_ANSWER = 2.0  # seconds: the time for an answer already allows for reading a short sentence
_REWARD_STEPS = ((30, 1), (150, 5), (500, 10), (math.inf, 25))  # up to so many cents, a reward is a multiple of this
_ALLOWED_TIMES_THE_WORK, _LEAST_MINUTES, _MOST_MINUTES = 4, 20, 10_080


def page_seconds(stage: Stage, units: Sequence[Unit]) -> float:
    """Return the time to read and answer a page. An output that has a row of its own is not read again in a pair.

    A clip is played wherever it is shown, and the time for an answer does not allow for that.
    """
    items = {unit.item.name: unit.item for unit in units}
    singles = {unit.outputs[0] for unit in units if len(unit.outputs) == 1}
    shown = [*(content for item in items.values() for content in _context(item)), *singles]
    shown += [output for unit in units for output in unit.outputs if output not in singles]
    reading = sum(content.seconds for content in shown if not content.playing_seconds)
    answering = _answering_seconds_on(stage, units) + answering_seconds(stage, "page")
    return answering + playing_seconds(units) + max(reading - _READING_IN_AN_ANSWER * len(units), 0)


def playing_seconds(units: Sequence[Unit]) -> float:
    """Return the length of a page's clips, all of which must be played, one at a time, before it can be submitted."""
    items = {unit.item.name: unit.item for unit in units}
    given = sum(content.playing_seconds for item in items.values() for content in _context(item))
    return given + sum(output.playing_seconds for unit in units for output in unit.outputs)


def context_seconds(item: Item) -> float:
    """Return the time to read what is shown once for all of an item's units."""
    return sum(content.seconds for content in _context(item))


def rereading_seconds(item: Item) -> float:
    """Return the time that a follow-up page needs for an item's input, beyond what one answer's time allows for."""
    return max(context_seconds(item) - _READING_IN_AN_ANSWER, 0)


def _context(item: Item) -> list[Content]:
    return [item.input, item.reference] if item.reference else [item.input]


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
    step = next(step for most, step in _REWARD_STEPS if cents <= most)
    return math.ceil(cents / step) * step


def minutes_allowed(stage: Stage, seconds: float) -> int:
    tens = math.ceil(_ALLOWED_TIMES_THE_WORK * seconds / 600)
    return stage.pay.minutes_allowed or min(max(10 * tens, _LEAST_MINUTES), _MOST_MINUTES)
