"""Reading what a worker submitted."""

from collections.abc import Sequence
from dataclasses import dataclass

from lxml import etree

from crowdjury.hits.kinds import Field


class UnreadableError(ValueError):
    """An answer that gives no votes. It is kept, shown to the researcher and replaced."""


@dataclass(frozen=True)
class Answers:
    """`values` has one value for each row and field, in the page's stored order.

    `order` lists the rows as the worker saw them, and `swapped` those whose two texts changed places.
    """

    values: list[float | str]
    order: list[int]
    swapped: list[int]
    pasted: bool


def field_name(row: int, field: int) -> str:
    return f"r{row}f{field}"


def parse_answers(xml: str, rows: int, fields: Sequence[Field]) -> Answers:
    """Read a QuestionFormAnswers document from a page of `rows` rows. A reply without an order has the stored one."""
    posted = posted_fields(xml)
    values = [_value(posted, field_name(row, n), field) for row in range(rows) for n, field in enumerate(fields)]
    stored = [str(row) for row in range(rows)]
    shown = [mark for mark in "".join(posted.get("order", [])).split(",") if mark] or stored
    if sorted(mark.removesuffix("s") for mark in shown) != sorted(stored):
        raise UnreadableError("the order shown does not match the page")
    order = [int(mark.removesuffix("s")) for mark in shown]
    swapped = [row for row, mark in zip(order, shown, strict=True) if mark.endswith("s")]
    return Answers(values, order, swapped, pasted=posted.get("pasted") == ["1"])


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


def _value(posted: dict[str, list[str]], name: str, field: Field) -> float | str:
    given = posted.get(name, [])
    if len(given) != 1:
        raise UnreadableError(f"field {name} has {len(given) or 'no'} values")
    if field.widget == "text":
        if 0 < len(text := " ".join(given[0].split())) <= field.longest:
            return text
        raise UnreadableError(f"the written answer is {f'over {field.longest} characters' if text else 'empty'}")
    for option in field.options:
        if option.value == given[0]:
            return option.number
    raise UnreadableError(f"field {name} holds {given[0][:40]!r}, which the page does not offer")
