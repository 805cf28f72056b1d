"""QuestionForm: questions that the market itself lays out, for a HIT or a qualification test."""

from dataclasses import dataclass, replace
from functools import partial

import nh3
from markupsafe import Markup

from crowdjury.market.questions import documents
from crowdjury.market.questions.documents import Element, integer, malformed
from crowdjury.market.refusals import unsupported

RESERVED_FIELDS = frozenset({"assignmentId", "hitId", "turkSubmitTo", "workerId"})
_CONTENT = "(Title | Text | List | FormattedContent | Binary | EmbeddedBinary)+"
_FREE_TEXT = "Constraints? DefaultText? NumberOfLinesSuggestion?"
_GRAMMAR = {
    "QuestionForm": "(Overview | Question)+",
    "Overview": _CONTENT,
    "Question": "QuestionIdentifier DisplayName? IsRequired? QuestionContent AnswerSpecification",
    "QuestionContent": _CONTENT,
    "List": "ListItem+",
    "Binary": "MimeType DataURL AltText",
    "MimeType": "Type SubType?",
    "EmbeddedBinary": "EmbeddedMimeType DataURL AltText Width Height ApplicationParameter*",
    "EmbeddedMimeType": "Type SubType",
    "ApplicationParameter": "Name Value",
    "AnswerSpecification": "FreeTextAnswer | SelectionAnswer",
    "FreeTextAnswer": _FREE_TEXT,
    "Constraints": "IsNumeric? Length? AnswerFormatRegex*",
    "SelectionAnswer": "MinSelectionCount? MaxSelectionCount? StyleSuggestion? Selections",
    "Selections": "Selection+ OtherSelection?",
    "Selection": "SelectionIdentifier (Text | Binary | FormattedContent)",
    "OtherSelection": _FREE_TEXT,
}
_STYLES = ("radiobutton", "checkbox", "list", "dropdown", "combobox", "multichooser")
_FORMATTING_ATTRIBUTES = (
    "abbr align alt axis bgcolor border cellpadding cellspacing char charoff clear color colspan compact coords "
    "datetime dir face frame headers height hreflang hspace lang noshade nowrap rowspan rules scope shape size span "
    "start summary title type valign value vspace width"
)
# What FormattedContentXHTMLSubset.xsd allows beyond nh3's defaults. An id could take the place of one of the page's.
_clean_formatted = partial(
    nh3.clean,
    tags=nh3.ALLOWED_TAGS | {"big", "font", "tfoot"},
    attributes={
        "*": set(_FORMATTING_ATTRIBUTES.split()),
        "a": {"href"},
        "area": {"href"},
        "img": {"src", "usemap"},
        "map": {"name"},
    },
    # A link that opened in place would take the worker away from their answers.
    set_tag_attribute_values={"a": {"target": "_blank"}, "area": {"target": "_blank"}},
)
_MEDIA = {
    "image": Markup('<img src="{url}" alt="{text}">'),
    "audio": Markup('<audio controls src="{url}" aria-label="{text}"></audio>'),
    "video": Markup('<video controls src="{url}" aria-label="{text}"></video>'),
}


@dataclass(frozen=True)
class TextBox:
    """A free-text answer. As on MTurk, only the browser checks its `rules`."""

    default: str
    lines: int
    rules: dict[str, object]


@dataclass(frozen=True)
class FormPart:
    """A question, or without an identifier an overview. With `choices`, `box` is for another answer."""

    content: Markup
    identifier: str | None = None
    required: bool = False
    box: TextBox | None = None
    choices: tuple[tuple[str, Markup], ...] = ()
    fewest: int = 1
    most: int = 1
    dropdown: bool = False

    @property
    def box_field(self) -> str:
        return f"{self.identifier}:other" if self.choices else str(self.identifier)


def read(xml: str) -> tuple[FormPart, ...]:
    return parts(documents.parse(xml, "QuestionForm"))


def parts(root: Element) -> tuple[FormPart, ...]:
    for element in root.iter("FileUploadAnswer", "Application"):
        raise unsupported(element.tag, "Use an HTMLQuestion or ExternalQuestion.")
    documents.check_children(root, _GRAMMAR)
    taken = set(RESERVED_FIELDS)
    for identifier in root.iter("QuestionIdentifier"):
        if not (name := (identifier.text or "").strip()) or name in taken:
            raise malformed(f"{name!r} is empty, reserved or used twice.", identifier)
        taken.add(name)
    if root.find("Question") is None:
        raise malformed("it needs at least one Question.", root)
    return tuple(FormPart(_content(child)) if child.tag == "Overview" else _question(child) for child in root)


def _question(element: Element) -> FormPart:
    required = element.findtext("IsRequired", "false").strip()
    if required not in ("true", "false", "1", "0"):
        raise malformed("IsRequired must be true or false.", element)
    identifier = element.findtext("QuestionIdentifier", "").strip()
    content, specification = list(element)[-2:]
    part, answer = FormPart(_content(content), identifier, required in ("true", "1")), specification[0]
    if answer.tag == "FreeTextAnswer":
        return replace(part, box=_box(answer))
    return _with_selections(part, answer)


def _with_selections(part: FormPart, answer: Element) -> FormPart:
    style = answer.findtext("StyleSuggestion", "radiobutton").strip()
    if style not in _STYLES:
        raise malformed(f"StyleSuggestion must be one of {', '.join(_STYLES)}.", answer)
    choices = tuple(((choice[0].text or "").strip(), _html(choice[1], "span")) for choice in answer.iter("Selection"))
    other = answer.find("Selections/OtherSelection")
    fewest = integer(answer, "MinSelectionCount", 1, least=0)
    several = style in ("checkbox", "multichooser")
    most = integer(answer, "MaxSelectionCount", len(choices) + 1 if several else max(fewest, 1), least=1)
    dropdown = most == 1 and style in ("dropdown", "combobox") and answer.find(".//Binary") is None
    box = None if other is None else _box(other)
    return replace(part, box=box, choices=choices, fewest=fewest, most=most, dropdown=dropdown)


def _box(element: Element) -> TextBox:
    rules: dict[str, object] = {"formats": [dict(rule.attrib) for rule in element.iter("AnswerFormatRegex")]}
    for number in element.iter("IsNumeric"):
        rules["number"] = [integer(number, "@minValue", None), integer(number, "@maxValue", None)]
    for length in element.iter("Length"):
        rules["length"] = [integer(length, "@minLength", None, least=0), integer(length, "@maxLength", None, least=1)]
    lines = integer(element, "NumberOfLinesSuggestion", 1 if "number" in rules else 3, least=1)
    return TextBox(element.findtext("DefaultText", ""), lines, rules)


def _content(element: Element) -> Markup:
    return Markup().join(_html(child, "p") for child in element)


def _html(element: Element, text_tag: str) -> Markup:
    text = element.text or ""
    match element.tag:
        case "Title":
            return Markup('<h2 dir="auto">{}</h2>').format(text)
        case "Text":
            return Markup('<{0} class="text" dir="auto">{1}</{0}>').format(text_tag, text.strip())
        case "List":
            items = Markup().join(Markup('<li dir="auto">{}</li>').format(item.text or "") for item in element)
            return Markup("<ul>{}</ul>").format(items)
        case "FormattedContent":  # tests are shown in the site's own page, so this must not be able to run
            return Markup(_clean_formatted(text))
    media = _MEDIA.get(element[0].findtext("Type", "").strip(), Markup('<a href="{url}" target="_blank">{text}</a>'))
    return media.format(url=documents.web_address(element, "DataURL"), text=element.findtext("AltText"))
