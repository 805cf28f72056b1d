"""Filling a requester-site template's `${name}` fields."""

import ast
import html
import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches

from crowdjury.errors import InputError
from crowdjury.market.questions.documents import legible
from crowdjury.market.questions.question import wrap_html

_FIELD = re.compile(r"\$\{([^${}\n]+)\}")
_SCRIPT = re.compile(r"<script\b[^<>]*>(.*?)(?:</script|\Z)", re.IGNORECASE | re.DOTALL)
_SCRIPT_TEXT = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|(["'])(?:\\.|(?!\1)[^\\\n])*\1|`(?:\\.|[^\\`])*`""", re.DOTALL)
_TAG = re.compile(r"""<[a-z](?:"[^"]*"|'[^']*'|[^"'<>])*+>""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([^\s"'=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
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
        attributes = [pair for tag in _TAG.finditer(source) for pair in _ATTRIBUTE.finditer(source, *tag.span())]
        handlers = [range(*pair.span(pair.lastindex or 0)) for pair in attributes if pair[1].lower().startswith("on")]
        unquoted = [range(*pair.span(4)) for pair in attributes if pair[4]]
        quoted = [range(*t.span()) for s in scripts + handlers for t in _SCRIPT_TEXT.finditer(source, s.start, s.stop)]
        self._source = source
        self._fields: dict[int, list[Callable[[str], str]]] = {}  # the escapes that each place needs, in order
        self.escaped: set[str] = set()  # the columns whose markup is shown rather than obeyed
        for field in _FIELD.finditer(source):
            column, at = field[1], field.start()
            in_script = any(at in script for script in scripts)
            for_script = _in_string if any(at in text for text in quoted) else _as_value
            for_html = _in_bare_attribute if any(at in value for value in unquoted) else html.escape
            if column in raw:
                self._fields[at] = []
            elif column in columns and in_script:
                self._fields[at] = [for_script]
            elif column in columns and any(at in handler for handler in handlers):
                self._fields[at] = [for_script, for_html]
            elif column in columns:
                self._fields[at] = [for_html]
                self.escaped.add(column)
            elif not in_script:  # in a script, it may be JavaScript's own ${...}
                close = "".join(f" Did you mean {guess!r}?" for guess in get_close_matches(column, columns, 1))
                line = source.count("\n", 0, at) + 1
                raise InputError(f"{name}, line {line}: the input file has no column {column!r}.{close}")
        if not self._fields:
            raise InputError(f"{name} uses none of the input's columns. Write one as ${{{next(iter(columns))}}}.")
        self._has_form = bool(re.search(r"<(crowd-)?form\b", _COMMENT.sub("", source), re.IGNORECASE))

    def question(self, row: Mapping[str, str]) -> str:
        """Return one row's HTMLQuestion."""

        def fill(field: re.Match[str]) -> str:
            if field.start() not in self._fields:
                return field[0]
            value = row[field[1]]
            for escape in self._fields[field.start()]:
                value = escape(value)
            return value

        page = legible(_FIELD.sub(fill, self._source))
        page = page if self._has_form else _FORM.format(page)
        return wrap_html(page if page.lstrip().lower().startswith("<!doctype") else _HEAD + page)


def _in_bare_attribute(value: str) -> str:
    return re.sub("[ \t\n\r]", lambda space: f"&#{ord(space[0])};", html.escape(value))


def _in_string(value: str) -> str:
    return re.sub("[\0-\x1f\"'`$\\\\<\u2028\u2029]", lambda special: f"\\u{ord(special[0]):04x}", value)


def _as_value(value: str) -> str:
    """Return JSON as it is, a list or dict as Python prints it as JSON, and anything else as a string."""
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        data = value
        if value.startswith(("[", "{")):
            with suppress(SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
                data = json.loads(json.dumps(ast.literal_eval(value)))
        value = json.dumps(data, ensure_ascii=False)
    return value.replace("<", "\\u003c")
