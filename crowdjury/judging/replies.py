"""Reading a model's reply as answers to the form. What cannot be read is never guessed."""

import json
import re
from dataclasses import dataclass

from crowdjury.hits.form import Form
from crowdjury.hits.questions import AnswerError, Question, Value
from crowdjury.hits.units import Unit
from crowdjury.judging.prompts import reply_key
from crowdjury.judging.requests import compares
from crowdjury.models.requests import without_reasoning


@dataclass(frozen=True)
class Reading:
    """The answers by their question's number, and for each that is lacking, why."""

    answers: dict[int, Value]
    faults: dict[int, str]


def read_reply(text: str, form: Form, unit: Unit, *, swapped: bool) -> Reading:
    """Return the answers as they apply to the unit's outputs in their stored order.

    Where they were `swapped`, only comparisons count: any other answer, such as "A is clearer", changes its meaning.
    """
    given = _only_object(text)
    answers: dict[int, Value] = {}
    faults: dict[int, str] = {}
    for number, question in form.about(unit.subject):
        answers[number] = None
        if not form.asks(number, answers) or (swapped and not compares(question)):
            continue
        if given is None:
            faults[number] = "the reply is not one JSON object"
        elif (answer := given.get(reply_key(form, number))) is None or (isinstance(answer, str) and not answer.strip()):
            if not question.optional:
                faults[number] = "the answer is missing"
        else:
            try:
                value = question.on(unit).read_reply(answer)
                answers[number] = _reversed(question, value, unit) if swapped else value
            except AnswerError as error:
                faults[number] = f"the answer {error}"
    return Reading({number: value for number, value in answers.items() if value is not None}, faults)


def _reversed(question: Question, value: Value, unit: Unit) -> Value:
    if unit.subject == "pair":
        return question.mirrored(value)
    return question.reordered(value, range(len(unit.outputs))[::-1])


def _only_object(text: str) -> dict[str, Value] | None:
    """Return a reply that is one JSON object, bare or in a code fence. One amid prose might be a quotation."""
    text = without_reasoning(text).strip()
    if fenced := re.fullmatch(r"```(?:json)?(.*)```", text, flags=re.DOTALL | re.IGNORECASE):
        text = fenced[1]
    try:
        found = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _without_repeats(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return found


def _number(text: str) -> float:
    """JSON Schema counts 4.0 as an integer."""
    number = float(text)
    return int(number) if number.is_integer() else number
