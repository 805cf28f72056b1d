"""Gold answers: the known answers of practice pages, test questions, hidden checks and a rehearsal's true labels."""

import string
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from crowdjury.errors import StudyError
from crowdjury.hits.content import Content, content_of
from crowdjury.hits.form import Form
from crowdjury.hits.items import Document, Item, seeded
from crowdjury.hits.questions import AnswerError, Question, Value
from crowdjury.hits.settings import Settings
from crowdjury.hits.units import SMALLEST_SET, Role, Subject, Unit

if TYPE_CHECKING:
    from crowdjury.hits.media.folder import MediaFolder

_Row = Mapping[Hashable, str]
_LETTERED = tuple(f"output_{letter}" for letter in string.ascii_lowercase)
_NEEDED_COLUMNS: dict[Subject, tuple[str, ...]] = {
    "item": (),
    "output": ("output",),
    "pair": _LETTERED[:2],
    "set": _LETTERED[:SMALLEST_SET],
}
_OTHER_NAMES = {
    "label": ("answer", "gold", "correct", "truth", "expected"),
    "criterion": ("question_name",),
    "why": ("explanation", "reason", "feedback"),
}


@dataclass(frozen=True, slots=True)
class GoldAnswer:
    """The answers that are `right` for the form's question number `question` on one unit, and in practice, `why`."""

    unit: Unit
    question: int
    right: tuple[Value, ...]
    why: str = ""

    @property
    def asked(self) -> tuple[str, tuple[str, ...], int]:
        """What a worker is shown and asked, whatever the item is called."""
        return self.unit.item.input.source, tuple(output.source for output in self.unit.outputs), self.question

    def question_in(self, form: Form) -> Question:
        return form.questions[self.question].on(self.unit)

    def to_json(self) -> dict[str, Any]:
        item = self.unit.item
        return {
            "item": item.name,
            "input": item.input.stored,
            "reference": item.reference and item.reference.stored,
            "document": item.document and [item.document.name, [segment.stored for segment in item.document.segments]],
            "segment": item.segment,
            "outputs": [output.stored for output in self.unit.outputs],
            "question": self.question,
            "right": list(self.right),
            "why": self.why,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], role: Role) -> Self:
        item = Item(stored["item"], content_of(*stored["input"]), segment=stored["segment"])
        if stored["reference"]:
            item = replace(item, reference=content_of(*stored["reference"]))
        if stored["document"]:
            name, segments = stored["document"]
            item = replace(item, document=Document(name, tuple(content_of(*segment) for segment in segments)))
        outputs = tuple(content_of(*output) for output in stored["outputs"])
        return cls(Unit(item, outputs, role=role), stored["question"], tuple(stored["right"]), stored.get("why", ""))


def read_gold(
    path: Path, settings: Settings, items: Mapping[str, Item], role: Role, media: "MediaFolder"
) -> tuple[GoldAnswer, ...]:
    """Read `item`, `output` (or `output_a`, `output_b`, ...) and `label`, with `criterion` where the form has several.

    A row whose item is one of the study's `items` is shown as that item is. Other rows may make up a `document`.

    The rows come back in a seeded order, and the outputs of a pair or a set too, so that neither gives an answer away.
    Practice stays in the file's order, to which its column `why` may refer.
    """
    from crowdjury.files.tables import read_table  # pandas is slow to import, and `status` needs none

    form = settings.form
    shown = sorted({column for subject in form.subjects for column in _NEEDED_COLUMNS[subject]})
    needed, optional = (shown, []) if len(form.subjects) == 1 else ([], shown)
    optional += ["input", "criterion", "reference", "document", "input_format", "output_format", "prefill"]
    if "set" in form.subjects:
        optional += _LETTERED[SMALLEST_SET:]
    filled = ["item", "label", "why"] if role == "practice" else ["item", "label"]
    table = read_table(path, ["item", *needed, *filled[1:]], optional, names=_OTHER_NAMES)
    table.filled(*filled)
    if table.frame.empty:
        raise table.error(1, "there are no rows under the header. Add some, or remove the file from study.toml.")
    rows = table.frame.to_dict("records")
    own_inputs = [row.get("input") or ("" if row["item"] in items else row["item"]) for row in rows]
    media.read_files(table.frame.assign(input=own_inputs), str(path))
    own_documents = _own_documents(rows, settings, items, media, role)
    found: dict[tuple[str, tuple[str, ...], int], GoldAnswer] = {}
    for line, row in zip(table.frame.index, rows, strict=True):
        try:
            item = _study_item(row, items)
            if item is None:
                item = _own_item(row, settings, media, own_documents)
                if role == "check":
                    _refuse_if_conspicuous(item, items.values(), settings)
            gold = _gold(row, item, form, settings, role, media)
        except AnswerError as error:
            raise table.error(line, f"{error}.") from None
        if found.setdefault(gold.asked, gold).right != gold.right:
            raise table.error(line, "an earlier row gives the same text another label. Keep one of them.")
    if role == "check" and settings.page.holds == "document":
        _refuse_partial_documents(path, found.values())
    if role == "practice":
        return tuple(found.values())
    answers = [found[asked] for asked in sorted(found)]
    seeded(settings.seed, "known").shuffle(answers)
    return tuple(answers)


def _gold(row: _Row, item: Item, form: Form, settings: Settings, role: Role, media: "MediaFolder") -> GoldAnswer:
    number = _question_number(form, row.get("criterion", ""))
    question, output_format = form.questions[number], row.get("output_format", "")
    cells = _output_cells(row, question)
    outputs = tuple(media.content(cell, output_format, row.get("prefill", ""), output=True) for cell in cells)
    unit = Unit(item, outputs, role=role)
    try:
        right = question.on(unit).known(row["label"])
    except AnswerError as error:
        others = [other.name for other in form.questions if other is not question and other.about != "page"]
        if others and not row.get("criterion"):
            raise AnswerError(f"{error}. If it is for {' or '.join(others)}, say so in a column criterion") from None
        raise
    gold = GoldAnswer(unit, number, right, row.get("why", ""))
    if role == "test":
        question.on(unit).accepted(gold.right)  # refuses a label that more answers pass than an AnswerKey can list
    return gold if role == "practice" else _shuffled(gold, question, settings.seed)


def _output_cells(row: _Row, question: Question) -> list[str]:
    needed = _NEEDED_COLUMNS[question.about]
    if lacking := [column for column in needed if column not in row]:
        raise AnswerError(f"{question.name!r} is about the {question.about}, so the file needs a column {lacking[0]}")
    cells = [row[column] for column in needed]
    if question.about == "set":
        cells += [row.get(column, "") for column in _LETTERED[SMALLEST_SET:]]
        while len(cells) > SMALLEST_SET and not cells[-1]:
            cells.pop()
    return cells


def _shuffled(gold: GoldAnswer, question: Question, seed: int) -> GoldAnswer:
    outputs = gold.unit.outputs
    draw = seeded(seed, *(output.source for output in outputs))
    if gold.unit.subject == "pair" and draw.random() < 0.5:
        outputs, right = outputs[::-1], [question.mirrored(value) for value in gold.right]
    elif gold.unit.subject == "set":
        order = draw.sample(range(len(outputs)), len(outputs))
        outputs = tuple(outputs[place] for place in order)
        right = [question.on(gold.unit).reordered(value, order) for value in gold.right]
    else:
        return gold
    return replace(gold, unit=replace(gold.unit, outputs=outputs), right=tuple(right))


def _study_item(row: _Row, items: Mapping[str, Item]) -> Item | None:
    """Return the study's item that a row names, unless the row has another input."""
    item, written = items.get(row["item"]), row.get("input")
    if item is None or (written and written != item.input.cell):
        return None
    return replace(item, outputs=())


def _own_input(row: _Row, media: "MediaFolder") -> Content:
    return media.input(row.get("input") or row["item"], row.get("input_format", ""))


def _own_item(row: _Row, settings: Settings, media: "MediaFolder", documents: Mapping[str, Document]) -> Item:
    item = Item(row.get("input") or row["item"], _own_input(row, media))
    if settings.page.show_reference and row.get("reference"):
        item = replace(item, reference=media.content(row["reference"]))
    if document := documents.get(row.get("document", "")):
        item = replace(item, document=document, segment=document.segments.index(item.input))
    return item


def _own_documents(
    rows: Sequence[_Row], settings: Settings, items: Mapping[str, Item], media: "MediaFolder", role: Role
) -> dict[str, Document]:
    """Return the documents that the file's own items make up, in its order, by their names in the file."""
    segments: dict[str, list[Content]] = {}
    for row in rows:
        if settings.page.uses_documents and row.get("document") and _study_item(row, items) is None:
            segments.setdefault(row["document"], []).append(_own_input(row, media))
    return {name: Document(f"{name} ({role})", tuple(dict.fromkeys(inputs))) for name, inputs in segments.items()}


def _refuse_partial_documents(path: Path, checks: Iterable[GoldAnswer]) -> None:
    segments: dict[Document, set[int]] = {}
    for check in checks:
        if document := check.unit.item.document:
            segments.setdefault(document, set()).add(check.unit.item.segment)
    for document, covered in segments.items():
        if len(covered) < len(document.segments):
            raise StudyError(
                f"{path} has checks for {len(covered)} of the {len(document.segments)} segments of {document.name!r}. "
                "Pages show whole documents, so part of one would stand out. Add the rest, or use a shorter document."
            )


def _refuse_if_conspicuous(item: Item, real: Collection[Item], settings: Settings) -> None:
    """A check on an item of its own must not be the only kind of row that lacks a reference or a document."""
    if settings.page.holds == "item":
        raise AnswerError("a page holds one item, so a check on any other would stand out. Use the study's items")
    if item.reference is None and all(other.reference for other in real):
        raise AnswerError("this check would stand out for having no reference. Give it one, or use one of the items")
    if item.document is None and all(other.document and len(other.document.segments) > 1 for other in real):
        raise AnswerError("this check would stand out for being in no document. Name one in a column document")


def _question_number(form: Form, name: str) -> int:
    """A row that names no question is for the first one that has options and is asked of everyone."""
    asked = {question.name: number for number, question in enumerate(form.questions) if question.about != "page"}
    if not name or len(form.questions) == 1:
        closed = (n for n in asked.values() if form.questions[n].options and not form.questions[n].when)
        return next(closed, min(asked.values()))
    if name not in asked:
        raise AnswerError(f"the study has no criterion {name!r}. It has {', '.join(asked)}")
    return asked[name]
