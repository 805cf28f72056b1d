"""Escaping a value for the place where its `${name}` field stands in a template: text, attribute, style or script."""

import ast
import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

FIELD_MARK = "\x01"
"""Stands for each character of a field while a page is scanned. Like a letter, it ends no tag, string or name."""

# A data block, such as <script type="text/plain">, has no escapes. These noncharacters stand in for what would end or
# alter it, and site/static/template.js puts the originals back.
_DATA_BLOCK_STAND_INS = {"<": "\ufdd0", "\r": "\ufdd1"}

_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
_COMMENT_OR_TAG = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))
    |<(?P<name>[a-zA-Z][^\s/>]*)(?P<attributes>(?:[^=>]+|=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))*)>?""",
    re.DOTALL | re.VERBOSE,
)
_ELEMENTS_WITHOUT_TAGS = ("script", "style", "textarea", "title")
_JAVASCRIPT_OR_JSON = re.compile(r"^$|script|json|module|importmap|babel|jsx")
_HTML_FRAGMENT = re.compile(r"html|template|tmpl|handlebars|mustache")
_LIST_ATTRIBUTES = ("categories", "exclusion-category")  # of Amazon's classifiers, written as JavaScript
_QUOTE_ENTITY = re.compile("&(?:quot|apos|#0*3[49]|#x2[27]);")

_JAVASCRIPT_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|<!--[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<string>"(?:\\\r\n|\\.|[^"\\\n])*"?|'(?:\\\r\n|\\.|[^'\\\n])*'?)
    |[\w$\x01]+|\+\+|--|\.\.\.|\S""",
    re.DOTALL | re.VERBOSE,
)
_TEMPLATE_LITERAL_TEXT = re.compile(r"(?:\\.|\$(?!\{)|[^\\`$])*(?P<end>`|\$\{|)", re.DOTALL)
_REGEX_LITERAL = re.compile(r"/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n\[])+/")
_BEFORE_REGEX = re.compile(r"[^\w$\x01)\]\"'`]|return|typeof|case|in|of|else|do|void|yield|await")
_BEFORE_CONDITION = ("if", "while", "for")

Escape = Callable[[str], str]


def _unchanged(value: str) -> str:
    return value


@dataclass(frozen=True)
class Place:
    """How to write a value at one place: as text, or as markup, which is only kept from ending the place early."""

    text: Escape
    markup: Escape = _unchanged
    may_be_code: bool = False  # `${name}` may be JavaScript's own syntax here, or part of a comment

    def within(self, outer: "Place") -> "Place":
        return Place(
            lambda value: outer.text(self.text(value)), lambda value: outer.markup(self.markup(value)), self.may_be_code
        )


@dataclass(frozen=True)
class Region:
    start: int
    end: int
    place: Place


@dataclass(frozen=True)
class ScannedPage:
    """A scanned page. A field that is in none of `regions`, which are in order, is in `PAGE_TEXT`."""

    regions: list[Region]
    tags: set[str]
    unquoted: list[tuple[int, int]]  # the attribute values that hold a field and have no quotes


def scan(page: str) -> ScannedPage:
    """Split a page, whose fields are written over with `FIELD_MARK`, as a browser's HTML tokenizer would."""
    layout, position = ScannedPage([], set(), []), 0
    while tag := _COMMENT_OR_TAG.search(page, position):
        position = tag.end()
        if tag["name"] is None:
            layout.regions.append(Region(*tag.span(), Place(_in_html, may_be_code=True)))
            continue
        name = tag["name"].lower()
        layout.tags.add(name)
        if FIELD_MARK in tag[0]:
            _scan_tag(page, tag, layout)
        if name in ("textarea", "pre"):
            layout.regions.append(Region(position, position + 1, Place(_first_in_textarea)))
        if name in _ELEMENTS_WITHOUT_TAGS:
            closing = re.compile(rf"</{name}[\s/>]", re.IGNORECASE).search(page, position)
            start, position = position, closing.start() if closing else len(page)
            if name == "style":
                layout.regions.append(Region(start, position, Place(_in_style)))
            elif name == "script":
                layout.regions.extend(_scan_script(page, start, position, tag["attributes"]))
    return layout


def _scan_tag(page: str, tag: re.Match[str], layout: ScannedPage) -> None:
    layout.regions.append(Region(*tag.span("name"), Place(_in_name)))
    for attribute in _ATTRIBUTE.finditer(page, *tag.span("attributes")):
        layout.regions.append(Region(*attribute.span(1), Place(_in_name)))
        if attribute.lastindex is None or attribute.lastindex == 1:
            continue
        name, value = attribute[1].lower(), attribute[attribute.lastindex]
        start, end = attribute.span(attribute.lastindex)
        if FIELD_MARK not in value:
            continue
        if attribute[4] is not None:
            layout.unquoted.append((start, end))
        place = _attribute_place("'" if attribute[3] is not None else '"')
        is_list = name in _LIST_ATTRIBUTES and tag["name"].lower().startswith("crowd-")
        if name.startswith("on") or is_list or value.lower().startswith("javascript:"):
            code = _QUOTE_ENTITY.sub(lambda entity: html.unescape(entity[0]).ljust(len(entity[0])), value)
            for region in _scan_javascript(code, start):
                layout.regions.append(Region(region.start, region.end, region.place.within(place)))
        else:
            layout.regions.append(Region(start, end, PAGE_TEXT.within(place) if name == "srcdoc" else place))


def _scan_script(page: str, start: int, end: int, attributes: str) -> Iterator[Region]:
    types = (pair[2] or pair[3] or pair[4] for pair in _ATTRIBUTE.finditer(attributes) if pair[1].lower() == "type")
    kind = (next(types, None) or "").strip().lower()
    if _JAVASCRIPT_OR_JSON.search(kind):
        yield from _scan_javascript(page[start:end], start)
    elif _HTML_FRAGMENT.search(kind):
        yield Region(start, end, Place(_in_html, _in_data_block, may_be_code=True))
    else:
        yield Region(start, end, Place(_in_data_block, _in_data_block, may_be_code=True))


def _scan_javascript(code: str, offset: int) -> Iterator[Region]:
    """Yield the tokens that hold a field. Whether a slash starts a regex is judged by the token before it."""
    position, previous = 0, ";"
    brackets: list[str] = []  # those still open: "{", "${" or, for a parenthesis, the token before it
    last_field = code.rfind(FIELD_MARK)
    while position <= last_field and (token := _JAVASCRIPT_TOKEN.search(code, position)):
        start, position, text = token.start(), token.end(), token[0]
        place = Place(_as_value, may_be_code=True)
        if token["comment"]:
            place, text = Place(_in_string, may_be_code=True), previous
        elif token["string"]:
            place = _string_place(text[0], in_list=previous in ("[", "("))
        elif text == "`" or (text == "}" and brackets[-1:] == ["${"]):
            if text == "}":
                brackets.pop()
            literal = _TEMPLATE_LITERAL_TEXT.match(code, position)
            place, position, text = _string_place("`"), literal.end(), "`"  # type: ignore[union-attr]  # may be empty
            if code.endswith("${", start, position):
                brackets.append("${")
                text = "{"
        elif text == "/" and _BEFORE_REGEX.fullmatch(previous) and (regex := _REGEX_LITERAL.match(code, start)):
            place, position, text = Place(_in_regex, may_be_code=True), regex.end(), regex[0]
        elif text in ("{", "("):
            brackets.append("{" if text == "{" else f"({previous}")
        elif text in ("}", ")"):
            if brackets and brackets.pop()[1:] in _BEFORE_CONDITION:
                text = ";"
        elif previous == "." or text.strip(FIELD_MARK):
            place = Place(_in_name, may_be_code=True)
        elif previous == "[":
            place = Place(_as_list_members, may_be_code=True)
        previous = text
        if FIELD_MARK in code[start:position]:
            yield Region(offset + start, offset + position, place)


def _attribute_place(quote: str) -> Place:
    return Place(_in_html, lambda markup: markup.replace(quote, html.escape(quote)))


def _string_place(quote: str, *, in_list: bool = False) -> Place:
    # Markup keeps its own backslash escapes, since it was written to be pasted in.
    breaks_string = re.compile(rf"\\.|\\\Z|[{quote}\n\r]|<(?=/script|!--)", re.IGNORECASE | re.DOTALL)

    def markup(value: str) -> str:
        if in_list and re.search(rf"{quote}\s*,\s*{quote}", value):  # ['${words}'], with a','b as the value
            return value
        return breaks_string.sub(lambda found: found[0] if len(found[0]) == 2 else _unicode_escape(found), value)

    return Place(_in_string, markup, may_be_code=True)


def _in_html(value: str) -> str:
    return html.escape(value).replace("\r", "&#13;")  # a parser would read a bare CR as LF


PAGE_TEXT = Place(_in_html)


def _first_in_textarea(value: str) -> str:
    """Browsers drop a line break that comes right after <textarea> or <pre>."""
    return f"\n{_in_html(value)}" if value.startswith("\n") else _in_html(value)


def _in_name(value: str) -> str:
    if not re.fullmatch(r"[\w-]*", value):
        raise ValueError("stands where the name of a tag, attribute or variable belongs, so it must be one word")
    return value


def _in_style(value: str) -> str:
    return re.sub(r"""[<"'\\{};\n\r]""", lambda special: f"\\{ord(special[0]):x} ", value)


def _in_data_block(value: str) -> str:
    return re.sub(r"(?i)<(?=/script|!--)|<\Z|\r", lambda special: _DATA_BLOCK_STAND_INS[special[0]], value)


def _unicode_escape(special: re.Match[str]) -> str:
    return f"\\u{ord(special[0]):04x}"


def _in_string(value: str) -> str:
    return re.sub("[\0-\x1f\"'`$\\\\<%*\u2028\u2029]", _unicode_escape, value)


def _in_regex(value: str) -> str:
    return re.sub(r"(?a)[^\w\x80-\U0010ffff]|[\u2028\u2029]", _unicode_escape, value) or "(?:)"


def _as_value(value: str) -> str:
    """Return JSON as it is, a list, dict or quoted string as Python prints it as JSON, and the rest as a string."""
    try:
        json.loads(value)
    except (ValueError, RecursionError):
        value = _python_as_json(value) or json.dumps(value, ensure_ascii=False)
    return re.sub("[<%]", _unicode_escape, value)


def _as_list_members(value: str) -> str:
    """Read `'a', 'b'` or `1, 2` between a template's own square brackets as several members."""
    members = _python_as_json(f"[{value}]") if "," in value else None
    return _as_value(members)[1:-1] if members else _as_value(value)


def _python_as_json(value: str) -> str | None:
    if value.startswith(("[", "{", "'")):
        with suppress(SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
            return json.dumps(ast.literal_eval(value), ensure_ascii=False)
    return None
