"""QuestionFormAnswers: what a worker posted, as the API returns it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from crowdjury.market.questions import documents
from crowdjury.market.questions.form import FormPart

Fields = dict[str, list[str]]
"""A posted form: each field's values, in order."""


@dataclass(frozen=True)
class Answer:
    """Free text if `selections` is None; otherwise selections, with `text` as the other answer."""

    identifier: str
    text: str = ""
    selections: tuple[str, ...] | None = None


def to_page(fields: Fields) -> list[Answer]:
    """Return the answers to an HTML page. MTurk joined a repeated field's values with a bar."""
    return [Answer(name, "|".join(values)) for name, values in fields.items()]


def to_form(parts: Iterable[FormPart], fields: Fields) -> list[Answer]:
    """Return one answer for each question of a QuestionForm, dropping selections that it does not offer."""
    answers = []
    for part in parts:
        if part.identifier:
            text = "|".join(fields.get(part.box_field, ())) if part.box else ""
            chosen = tuple(value for value, _ in part.choices if value in fields.get(part.identifier, ()))
            answers.append(Answer(part.identifier, text, chosen if part.choices else None))
    return answers


def write(answers: Sequence[Answer]) -> str:
    """Return ASCII XML, as MTurk did. A character that XML cannot hold becomes U+FFFD."""
    body = []
    for answer in answers:
        if answer.selections is None:
            given = _element("FreeText", answer.text)
        else:
            given = "".join(_element("SelectionIdentifier", value) for value in answer.selections)
            given += _element("OtherSelectionText", answer.text) if answer.text else ""
        body.append(f"<Answer>{_element('QuestionIdentifier', answer.identifier)}{given}</Answer>")
    root = f'<QuestionFormAnswers xmlns="{documents.namespace("QuestionFormAnswers")}">'
    xml = documents.legible(f'<?xml version="1.0" encoding="ASCII"?>{root}{"".join(body)}</QuestionFormAnswers>')
    return xml.encode("ascii", "xmlcharrefreplace").decode()


def read_page(xml: str) -> dict[str, str]:
    """Return the text of each field in the answers to an HTML page."""
    root = documents.parse(xml, "QuestionFormAnswers")
    return {answer.findtext("QuestionIdentifier", ""): answer.findtext("FreeText", "") for answer in root}


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>".replace("\r", "&#13;")  # a parser would read a bare CR as LF
