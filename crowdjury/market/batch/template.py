"""Filling a requester-site template's `${name}` fields."""

import html.entities
import re
from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from crowdjury.errors import InputError
from crowdjury.market.batch import escaping
from crowdjury.market.questions.documents import legible
from crowdjury.protocol.questions import wrap_html

Inputs = Mapping[str, str]
"""One row of the input file."""

_FIELD = re.compile(r"\$\{([^${}\n]+)\}")
_TAG = re.compile(r"</?[A-Za-z][\w:-]*+(?:[\s/][^<>]*+)?>|<!--")
_ENTITY = re.compile(r"&(?:#\d+|#[xX][0-9a-fA-F]+|[A-Za-z]\w*);")
_FORM_TAG = re.compile(r"<(?:crowd-)?form\b", re.IGNORECASE)
_HEAD = (
    '<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<script src="/static/template.js"></script>'
)
# The requester site put a form and its button around a template. template.js removes a button that is not needed.
_BUTTON = (
    '<p data-crowdjury-submit style="text-align: center"><input type="submit" id="submitButton" value="Submit"></p>'
)
_FORM = (
    '<form id="mturk_form" name="mturk_form" method="post" action="/mturk/externalSubmit" data-crowdjury-form>'
    '<input type="hidden" id="assignmentId" name="assignmentId">{}</form>'
    "<script>turkSetAssignmentID()</script>"
)


@dataclass(frozen=True)
class _Field:
    column: str
    place: escaping.Place


def find_markup(value: str) -> str | None:
    """Return the first thing in a value that a browser would read as a tag or a character reference."""
    if tag := _TAG.search(value):
        return tag[0]
    references = (entity[0] for entity in _ENTITY.finditer(value))
    return next((name for name in references if name[1] == "#" or name[1:] in html.entities.html5), None)


class Template:
    """A value stays text wherever it lands, in HTML or in a script, unless its column is one of `markup`."""

    def __init__(self, source: str, name: str, columns: Collection[str], markup: Collection[str] = ()) -> None:
        self.source = legible(source)
        self._markup = frozenset(markup)
        self._parts: list[str | _Field] = []
        layout = escaping.scan(_FIELD.sub(lambda field: escaping.FIELD_MARK * len(field[0]), self.source))
        starts = [region.start for region in layout.regions]
        # Without quotes, an empty value would take in the next attribute, and a space would cut a value short.
        edits: list[tuple[int, int, str | _Field]] = [(at, at, '"') for span in layout.unquoted for at in span]
        for field in _FIELD.finditer(self.source):
            index = bisect_right(starts, field.start()) - 1
            inside = index >= 0 and field.start() < layout.regions[index].end
            place = layout.regions[index].place if inside else escaping.PAGE_TEXT
            if field[1] in columns:
                edits.append((*field.span(), _Field(field[1], place)))
            elif not place.may_be_code:
                raise _no_such_column(field, name, columns)
        position = 0
        for start, end, part in sorted(edits, key=lambda edit: edit[:2]):
            self._parts += [self.source[position:start], part]
            position = end
        self._parts.append(self.source[position:])
        self._has_form = bool(layout.tags & {"form", "crowd-form"})
        self.columns = list(dict.fromkeys(part.column for part in self._parts if isinstance(part, _Field)))

    def question(self, row: Inputs) -> str:
        """Return one row's HTMLQuestion."""
        page = "".join(part if isinstance(part, str) else self._fill(part, row) for part in self._parts) + _BUTTON
        if not self._has_form and not any(_FORM_TAG.search(row[column]) for column in self._markup):
            page = _FORM.format(page)
        return wrap_html(_HEAD + page)

    def made(self, page: str) -> bool:
        """Whether a page holds this template's own text, in order, whatever values were put between."""
        position = 0
        for text in _FIELD.split(re.sub(r"\r\n?", "\n", self.source))[::2]:
            if (position := page.find(text, position)) < 0:
                return False
            position += len(text)
        return True

    def shows_as_text(self, markup: str, xml: str) -> bool:
        """Whether a question made from this template shows a value's `markup` as it is written."""
        written = html.escape(markup)
        return xml.count(written) > self.source.count(written)

    def _fill(self, field: _Field, row: Inputs) -> str:
        escape = field.place.markup if field.column in self._markup else field.place.text
        try:
            return escape(legible(row[field.column]))
        except ValueError as error:
            raise InputError(f"{field.column!r} {error}. To paste it in as it is, name it with --html.") from None


def _no_such_column(field: re.Match[str], name: str, columns: Collection[str]) -> InputError:
    line = field.string.count("\n", 0, field.start()) + 1
    if not columns:
        return InputError(f"{name}, line {line}: {field[0]} needs an input file with the column {field[1]!r}.")
    close = "".join(f" Did you mean {guess!r}?" for guess in get_close_matches(field[1], columns, 1))
    return InputError(f"{name}, line {line}: the input file has no column {field[1]!r}.{close}")
