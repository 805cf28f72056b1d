"""Reading what a worker submitted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree

from crowdjury.hits.form import Form, field_name
from crowdjury.hits.questions import AnswerError, Value
from crowdjury.hits.units import Subject, Unit

# In the field `order`: a row's number, then "s" if its pair changed places, or a set's outputs as they were shown.
_ROW_SHOWN = re.compile(r"(?P<row>\d{1,6})(?:(?P<swapped>s)|:(?P<outputs>\d{1,3}(?:-\d{1,3})+))?")


class UnreadableError(ValueError):
    """A submission that gives no votes. It is kept, shown to the researcher and replaced."""


class PostedAnswer(NamedTuple):
    """`row` is None for a question about the page, and `value` is None for one that was skipped or not asked."""

    row: int | None
    question: int
    value: Value


@dataclass(frozen=True)
class Submission:
    """`order` lists the rows as the worker saw them, and `swapped` those whose two outputs changed places.

    `shown` has, for each row whose set was shuffled, the stored places of its outputs in the order that they were
    seen. `extra` has whatever else was posted, such as the fields of a custom template.
    """

    answers: list[PostedAnswer]
    order: list[int]
    swapped: list[int]
    shown: dict[int, tuple[int, ...]]
    pasted: bool
    extra: dict[str, list[str]]


def parse_submission(xml: str, form: Form, rows: Sequence[Unit | Subject]) -> Submission:
    """Read a QuestionFormAnswers document from a page with these units. Without an order it has the stored one.

    Unless `form.reads_units`, the subject of each unit will do in its place.
    """
    posted = posted_fields(xml)
    answers = [answer for row, unit in enumerate(rows) for answer in _answers(posted, form, row, unit)]
    answers += _answers(posted, form, None, "page")
    order, swapped, shown = _read_order("".join(posted.pop("order", [])), rows)
    pasted = "1" in posted.pop("pasted", [])
    extra = {name: values for name, values in posted.items() if any(values)}
    return Submission(answers, order, swapped, shown, pasted, extra)


def _read_order(field: str, rows: Sequence[Unit | Subject]) -> tuple[list[int], list[int], dict[int, tuple[int, ...]]]:
    fault = UnreadableError("the order shown does not match the page")
    order, swapped, shown = [], [], {}
    for entry in filter(None, field.split(",")):
        if not (match := _ROW_SHOWN.fullmatch(entry)):
            raise fault
        order.append(row := int(match["row"]))
        if match["swapped"]:
            swapped.append(row)
        if match["outputs"]:
            shown[row] = tuple(map(int, match["outputs"].split("-")))
    stored = list(range(len(rows)))
    if order and sorted(order) != stored:
        raise fault
    for row, places in shown.items():
        unit = rows[row]
        if sorted(places) != list(range(len(unit.outputs) if isinstance(unit, Unit) else len(places))):
            raise fault
    return order or stored, swapped, shown


def posted_fields(xml: str) -> dict[str, list[str]]:
    """Return every value of every field, selections included."""
    try:
        parser = etree.XMLParser(resolve_entities=False, encoding="utf-8")
        root = etree.fromstring(xml.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"the answer is not well-formed XML ({error.msg})") from None
    posted: dict[str, list[str]] = {}
    for answer in root.iterfind("{*}Answer"):
        given = answer.iterchildren("{*}FreeText", "{*}SelectionIdentifier", "{*}OtherSelectionText")
        posted.setdefault(answer.findtext("{*}QuestionIdentifier") or "", []).extend(v.text or "" for v in given)
    return posted


def _answers(posted: dict[str, list[str]], form: Form, row: int | None, unit: Unit | Subject) -> Iterator[PostedAnswer]:
    """Take one row's fields out of `posted`. That of a question which was not to be asked stays, as an extra."""
    given: dict[int, Value] = {}
    for number, question in form.about(unit.subject if isinstance(unit, Unit) else unit):
        name, value = field_name(row, number), None
        if form.asks(number, given):
            values = posted.pop(name, [])
            if any(text.strip() for text in values):
                try:
                    value = (question.on(unit) if isinstance(unit, Unit) else question).parse(values)
                except AnswerError as error:
                    raise UnreadableError(f"field {name} {error}") from None
            elif not question.optional:
                raise UnreadableError(f"field {name} is {'empty' if values else 'missing'}")
        given[number] = value
        yield PostedAnswer(row, number, value)
