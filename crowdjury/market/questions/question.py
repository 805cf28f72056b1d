"""A HIT's question, of any of the three kinds."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from crowdjury.market.questions import documents, form
from crowdjury.market.refusals import Invalid, unsupported

_GRAMMAR = {"HTMLQuestion": "HTMLContent FrameHeight", "ExternalQuestion": "ExternalURL FrameHeight"}
# The Crowd HTML Elements that site/static/crowd.js provides.
_CROWD_PROVIDED = re.compile(
    "alert|button|card|checkbox|(image-)?classifier(-multi-select)?|form|input|instructions|radio-(button|group)"
    "|slider|tabs?|text-area|toggle-button"
)
_CROWD_TAG_OR_COMMENT = re.compile(r"<crowd-([a-z-]+)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class ParsedQuestion:
    """An HTMLQuestion's page, an ExternalQuestion's address or a QuestionForm's parts. Exactly one is set."""

    html: str | None = None
    url: str | None = None
    parts: tuple[form.FormPart, ...] | None = None


def read(xml: str) -> ParsedQuestion:
    root = documents.parse(xml, *_GRAMMAR, "QuestionForm")
    if root.tag == "QuestionForm":
        return ParsedQuestion(parts=form.parts(root))
    documents.check_children(root, _GRAMMAR)
    documents.integer(root, "FrameHeight", 0, least=0)
    if root.tag == "HTMLQuestion":
        return ParsedQuestion(html=root.findtext("HTMLContent"))
    return ParsedQuestion(url=documents.web_address(root, "ExternalURL"))


def check(xml: str, parameter: str = "Question") -> ParsedQuestion:
    """Read a question, and refuse one that workers could not answer here."""
    documents.check_size(xml, parameter)
    question = read(xml)
    if question.url:
        address = urlsplit(question.url)
        if address.scheme != "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise Invalid("ExternalURL must be https, unless it is on localhost.")
    _check_elements(question.html or "")
    return question


def check_wrapped(xml: str) -> None:
    """Do `check` on the result of `wrap_html`, which is well formed if its page is `legible`, without parsing it."""
    documents.check_size(xml, "Question")
    _check_elements(xml)


def _check_elements(html: str) -> None:
    for name in _CROWD_TAG_OR_COMMENT.findall(html):
        if name and not _CROWD_PROVIDED.fullmatch(name.lower()):
            raise unsupported(f"The element <crowd-{name[:40]}>", "Replace it with plain HTML.")
