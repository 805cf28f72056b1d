"""Parsing MTurk's XML safely, and checking that its elements come in the order that the schemas ask for."""

import re
from collections.abc import Mapping
from functools import cache
from typing import overload
from urllib.parse import urlsplit

from lxml import etree

from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.protocol import MAX_QUESTION_BYTES

_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
_VERSIONS = {
    "HTMLQuestion": ("2011-11-11",),
    "ExternalQuestion": ("2006-07-14",),
    "QuestionForm": ("2005-10-01", "2017-11-06"),
    "AnswerKey": ("2005-10-01",),
    "QuestionFormAnswers": ("2005-10-01",),
}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")

Element = etree._Element


def namespace(root: str) -> str:
    return f"{_SCHEMAS}/{_VERSIONS[root][0]}/{root}.xsd"


def legible(text: str) -> str:
    """Replace each character that XML cannot hold by U+FFFD."""
    return _NOT_XML.sub("\ufffd", text)


def malformed(problem: str, element: Element | None = None) -> Refusal:
    where = "" if element is None else f"Line {element.sourceline}, <{element.tag}>: "
    return Refusal("XMLParseError", f"There was an error parsing the XML. {where}{problem}")


def check_size(xml: str, parameter: str) -> None:
    if (size := len(xml.encode())) > MAX_QUESTION_BYTES:
        raise Invalid(f"{parameter} is {size:,} bytes, and the limit is {MAX_QUESTION_BYTES:,}.")


def parse(xml: str, *roots: str) -> Element:
    """Return the root, which must be one of `roots` in its own namespace. Tags come without the namespace."""
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        root: Element = etree.fromstring(xml.strip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise malformed(error.msg) from None
    if root.getroottree().docinfo.doctype:  # type: ignore[attr-defined]  # missing from lxml-stubs
        raise malformed("A DOCTYPE is not allowed. An HTML page's own DOCTYPE goes inside the CDATA section.")
    name = etree.QName(root)
    if name.localname not in roots:
        raise malformed(f"The root element is {name.localname}, but must be {' or '.join(roots)}.")
    if name.namespace not in (f"{_SCHEMAS}/{date}/{name.localname}.xsd" for date in _VERSIONS[name.localname]):
        raise malformed(f'{name.localname} must have xmlns="{namespace(name.localname)}".')
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{name.namespace}}}")
    return root


def check_children(root: Element, grammar: Mapping[str, str]) -> None:
    """Refuse a document unless each element's children match its rule, such as "A B? (C | D)+"; without one, none."""
    for element in root.iter():
        rule = grammar.get(element.tag, "")
        if not _pattern(rule).fullmatch("".join(f"<{child.tag}>" for child in element)):
            found = " ".join(child.tag for child in list(element)[:12]) or "nothing"
            raise malformed(f"it holds {found}, but must hold {rule or 'text only'}.", element)


@cache
def _pattern(rule: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\w+", r"(?:<\g<0>>)", rule).replace(" ", ""))


@overload
def integer(element: Element, name: str, default: int, *, least: int = ...) -> int: ...
@overload
def integer(element: Element, name: str, default: None, *, least: int = ...) -> int | None: ...
def integer(element: Element, name: str, default: int | None, *, least: int = -(2**31)) -> int | None:
    """Return the whole number in the child or `@attribute` called `name`, or `default` if there is none."""
    text = element.get(name[1:]) if name.startswith("@") else element.findtext(name)
    if text is None:
        return default
    if not re.fullmatch(r"\s*[+-]?[0-9]{1,10}\s*", text) or not least <= int(text) < 2**31:
        floor = f" of at least {least}" if least >= 0 else ""
        raise malformed(f"{name} must be a whole number{floor}, not {text[:40]!r}.", element)
    return int(text)


def web_address(element: Element, name: str) -> str:
    url = element.findtext(name, "").strip()
    try:
        valid = urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname
    except ValueError:
        valid = False
    if not valid:
        raise malformed(f"{name} must be an http or https URL.", element)
    return url
