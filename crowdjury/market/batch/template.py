"""Filling a requester-site template's `${name}` fields."""

import html
import json
import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches

from crowdjury.errors import InputError
from crowdjury.market.questions.question import wrap_html

_FIELD = re.compile(r"\$\{([^${}\n]+)\}")
_SCRIPT = re.compile(r"<script\b[^<>]*>(.*?)(?:</script|\Z)", re.IGNORECASE | re.DOTALL)
_SCRIPT_TEXT = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(["'])(?:\\.|(?!\1)[^\\\n])*\1|`(?:\\.|[^\\`])*`""", re.DOTALL)
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_HEAD = '<!DOCTYPE html><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
# The requester site put the form and its button around a template that had none.
_FORM = (
    '<form id="mturk_form" name="mturk_form" method="post" action="/mturk/externalSubmit">'
    '<input type="hidden" id="assignmentId" name="assignmentId">{}'
    '<p style="text-align: center"><input type="submit" id="submitButton" value="Submit"></p></form>'
    "<script>turkSetAssignmentID()</script>"
)


class Template:
    """A value stays text wherever it lands, in HTML or in a script, unless its column is one of `raw`."""

    def __init__(self, source: str, name: str, columns: Collection[str], raw: Collection[str] = ()) -> None:
        if unknown := set(raw) - set(columns):
            raise InputError(f"--html names {unknown.pop()!r}, but the columns are {', '.join(columns)}.")
        scripts = [range(*script.span(1)) for script in _SCRIPT.finditer(source)]
        quoted = [range(*text.span()) for s in scripts for text in _SCRIPT_TEXT.finditer(source, s.start, s.stop)]
        self._source = source
        self._fields: dict[int, Callable[[str], str]] = {}
        self.escaped: set[str] = set()  # the columns whose markup is shown rather than obeyed
        for field in _FIELD.finditer(source):
            column, at = field[1], field.start()
            in_script = any(at in script for script in scripts)
            if column in raw:
                self._fields[at] = str
            elif column in columns and in_script:
                self._fields[at] = _in_string if any(at in text for text in quoted) else _as_value
            elif column in columns:
                self._fields[at] = html.escape
                self.escaped.add(column)
            elif not in_script:  # in a script, it may be JavaScript's own ${...}
                close = "".join(f" Did you mean {guess!r}?" for guess in get_close_matches(column, columns, 1))
                line = source.count("\n", 0, at) + 1
                raise InputError(f"{name}, line {line}: the input file has no column {column!r}.{close}")
        if not self._fields:
            raise InputError(f"{name} uses none of the input's columns. Write one as ${{{next(iter(columns))}}}.")
        self._has_form = bool(re.search(r"<(crowd-)?form\b", source, re.IGNORECASE))

    def question(self, row: Mapping[str, str]) -> str:
        """Return one row's HTMLQuestion."""

        def fill(field: re.Match[str]) -> str:
            write = self._fields.get(field.start())
            return write(row[field[1]]) if write else field[0]

        page = _CONTROL.sub("\ufffd", _FIELD.sub(fill, self._source))
        page = page if self._has_form else _FORM.format(page)
        return wrap_html(page if page.lstrip().lower().startswith("<!doctype") else _HEAD + page)


def _in_string(value: str) -> str:
    return re.sub("[\0-\x1f\"'`$\\\\<\u2028\u2029]", lambda special: f"\\u{ord(special[0]):04x}", value)


def _as_value(value: str) -> str:
    """Return JSON as it is, and anything else as a string."""
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        return f'"{_in_string(value)}"'
    return value.replace("<", "\\u003c")
