"""What a template is told of a page: only what workers may see, so never a system, an item's id or a unit's role."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from crowdjury.hits.content import Content, Image, PlainText, Video
from crowdjury.hits.form import Form, field_name
from crowdjury.hits.items import Document
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import AnswerError, Option, Question, Value
from crowdjury.hits.units import Subject, Unit
from crowdjury.language.catalogue import Catalogue

_SHORT_TEXT = 200  # characters that fit on a line or two beside their buttons
_LONG_INPUT = 400  # characters past which an input needs a column of its own


@dataclass(frozen=True)
class Feedback:
    """What practice says once a question is answered. `accepted` has the posted values of each right answer."""

    known: tuple[Value, ...]
    accepted: list[list[str]]
    answer: str
    why: str


@dataclass(frozen=True)
class AskedQuestion:
    """A question in one place on the page. It is shown only while the field `after` holds one of `when`."""

    question: Question
    name: str
    optional: bool
    after: str = ""
    when: tuple[str, ...] = ()
    feedback: Feedback | None = None


@dataclass(frozen=True)
class PageRow:
    """One unit. `repeats` has, for each output of a pair or a set, the row that also shows it alone, or None."""

    number: int
    subject: Subject
    outputs: tuple[Content, ...]
    questions: tuple[AskedQuestion, ...]
    repeats: tuple[int | None, ...]

    @property
    def shown_by_question(self) -> bool:
        """Whether a question shows the output, so that the row need not."""
        return any(asked.question.shows_output and not asked.after for asked in self.questions)

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(map(_text_shown, self.outputs))


@dataclass(frozen=True)
class PlaceInDocument:
    """Where a segment stands on a page of whole documents.

    `before` and `after` are the neighbouring inputs that the page does not ask about, and shows as context.
    """

    first: bool
    last: bool
    total: int
    before: tuple[Content, ...]
    after: tuple[Content, ...]


@dataclass(frozen=True)
class PageGroup:
    """An item and its rows. `document` is a place in the page's list of documents."""

    input: Content
    reference: Content | None
    document: int | None
    segment: int
    rows: tuple[PageRow, ...]
    place: PlaceInDocument | None = None

    @property
    def prompt(self) -> str:
        return _text_shown(self.input)

    @cached_property
    def rows_about(self) -> Counter[Subject]:
        return Counter(row.subject for row in self.rows)

    @cached_property
    def contents(self) -> list[Content]:
        given = [self.input] if self.reference is None else [self.input, self.reference]
        return [*given, *(output for row in self.rows for output in row.outputs)]

    @cached_property
    def layout(self) -> Literal["compact", "above", "aside"]:
        """Short texts make a list under a heading. Otherwise the input is above the outputs, or beside them if long."""
        given = self.prompt + (_text_shown(self.reference) if self.reference else "")
        if self.place or self.document is not None or len(given) > _LONG_INPUT or given.count("\n") > 3:
            return "aside"
        if isinstance(self.input, Image | Video) or isinstance(self.reference, Image | Video):
            return "aside"
        if any(row.shown_by_question for row in self.rows):
            return "above"
        return "compact" if all(map(_is_short, self.contents)) else "above"


@dataclass(frozen=True)
class TemplateField:
    """A question as a user's own page receives it in `fields`."""

    kind: str
    about: Subject
    name: str
    prompt: str
    options: tuple[Option, ...]
    widget: str
    ends: tuple[str, str]  # what the first and the last option mean
    longest: int  # of a text, in characters


def page_groups(units: Sequence[Unit], questions: Sequence[tuple[AskedQuestion, ...]]) -> list[PageGroup]:
    """Group neighbouring units of one item. `questions` has those of each unit."""
    groups, documents = [], page_documents(units)
    for _, neighbours in itertools.groupby(enumerate(units), key=lambda row: (row[1].item.name, row[1].item.input)):
        numbered = list(neighbours)
        alone = {unit.outputs[0]: number for number, unit in numbered if unit.subject == "output"}
        rows = []
        for number, unit in numbered:
            repeats = tuple(alone.get(output) for output in unit.outputs)
            rows.append(PageRow(number, unit.subject, unit.outputs, questions[number], repeats))
        item = numbered[0][1].item
        document = documents.index(item.document) if item.document in documents else None
        groups.append(PageGroup(item.input, item.reference, document, item.segment, tuple(rows)))
    return groups


def placed_in_documents(groups: Sequence[PageGroup], documents: Sequence[Document]) -> list[PageGroup]:
    """Give each group its place. The groups of one document are next to each other and in order."""
    placed = []
    for index, neighbours in itertools.groupby(groups, key=lambda group: group.document):
        if index is None:
            placed += [replace(group, place=PlaceInDocument(True, True, 1, (), ())) for group in neighbours]
            continue
        segments, shown, start = documents[index].segments, list(neighbours), 0
        for group in shown:
            first, last = group is shown[0], group is shown[-1]
            after = segments[group.segment + 1 :] if last else ()
            place = PlaceInDocument(first, last, len(segments), segments[start : group.segment], after)
            placed.append(replace(group, place=place))
            start = group.segment + 1
    return placed


def page_documents(units: Sequence[Unit]) -> list[Document]:
    """Return the documents that have more to show than the item's own segment."""
    documents = (unit.item.document for unit in units)
    return list(dict.fromkeys(document for document in documents if document and len(document.segments) > 1))


def asked_questions(form: Form, unit: Unit | None, row: int | None) -> tuple[AskedQuestion, ...]:
    """Return the form's questions about the unit on one row, or with None, about the page."""
    asked = []
    for number, question in form.about(unit.subject if unit else "page"):
        condition = form.conditions.get(number)
        after, when = (field_name(row, condition.after), condition.posted) if condition else ("", ())
        shown = question.on(unit) if unit else question
        asked.append(AskedQuestion(shown, field_name(row, number), question.optional, after, when))
    return tuple(asked)


def test_question(form: Form, unit: Unit, row: int, number: int) -> AskedQuestion:
    return AskedQuestion(form.questions[number].on(unit), field_name(row, number), optional=False)


def practice_question(form: Form, gold: GoldAnswer, row: int, catalogue: Catalogue) -> AskedQuestion:
    asked = test_question(form, gold.unit, row, gold.question)
    question = asked.question
    try:
        accepted = question.accepted(gold.right)
    except AnswerError:  # there are too many to list, so the kind's script judges
        accepted = gold.right
    posted = [question.post(value) for value in accepted]
    return replace(
        asked, feedback=Feedback(gold.right, posted, question.expected_answer(gold.right, catalogue), gold.why)
    )


def template_field(question: Question, catalogue: Catalogue) -> TemplateField:
    translated = catalogue.wording
    options = tuple(
        replace(option, label=translated(option.label), description=translated(option.description))
        for option in question.options
    )
    usual = {"choice": "pick", "text": "text"}.get(question.kind, "buttons")
    return TemplateField(
        kind=question.kind,
        about=question.about,
        name=question.name,
        prompt=translated(question.prompt),
        options=options,
        widget="slider" if getattr(question, "slider", False) else usual,
        ends=(options[0].description, options[-1].description) if options else ("", ""),
        longest=getattr(question, "max_length", 0),
    )


def _text_shown(content: Content) -> str:
    """A file has no text for workers, since its path may name a system."""
    return "" if content.file else content.text


def _is_short(content: Content) -> bool:
    return isinstance(content, PlainText) and len(content.source) <= _SHORT_TEXT and content.source.count("\n") < 3
