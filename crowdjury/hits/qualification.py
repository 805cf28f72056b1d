"""Who may work: the qualification test as MTurk's XML, and the filters as its requirements."""

import re
from collections.abc import Sequence
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

from crowdjury.errors import StudyError
from crowdjury.hits.entries import Known
from crowdjury.hits.kinds import Field, Option
from crowdjury.hits.settings import Settings, Workers

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
MAX_XML_BYTES = 65_535
_LOCALE, _PERCENT_APPROVED, _NUMBER_APPROVED = "00000000000000000071", "000000000000000000L0", "00000000000000000040"
_MOST_OPTIONS = 11
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def filters(workers: Workers, test_type: str | None) -> list[dict[str, Any]]:
    """Return the study's filters as QualificationRequirements."""
    floors = (
        (_PERCENT_APPROVED, workers.min_approval),
        (_NUMBER_APPROVED, workers.min_approved_hits),
        (test_type, workers.pass_percent),
    )
    places = [{"Country": country} for country in dict.fromkeys(workers.countries)]
    locale = [{"QualificationTypeId": _LOCALE, "Comparator": "In", "LocaleValues": places}] if places else []
    return locale + [
        {"QualificationTypeId": type_id, "Comparator": "GreaterThanOrEqualTo", "IntegerValues": [floor]}
        for type_id, floor in floors
        if type_id and floor
    ]


def qualification_test(settings: Settings, questions: Sequence[Known]) -> tuple[str, str]:
    """Return the QuestionForm and the AnswerKey, which scores in percent."""
    form, key = _maker("QuestionForm"), _maker("AnswerKey")
    page, fields = settings.page, settings.kind().fields(settings)
    overview = [
        *page.instructions.split("\n\n"),
        *(f"Example: {e.item} → “{e.output}”. {e.answer}. {e.why}" for e in page.examples),
        f"{page.consent} By submitting this test you agree to take part.",
    ]
    asked, scored = [], []
    for number, known in enumerate(questions, 1):
        field, texts = fields[known.field], known.entry.texts
        options = _offered(field, known)
        shown = texts if field.widget == "pick" else ()
        labels = [*shown, *(_label(field, option) for option in options[len(shown) :])]
        content = [page.question, *(() if shown else (f"“{text}”" for text in texts)), field.prompt]
        selections = (
            form.Selection(form.SelectionIdentifier(option.value), form.Text(label))
            for option, label in zip(options, labels, strict=True)
        )
        asked.append(
            form.Question(
                form.QuestionIdentifier(f"q{number}"),
                form.IsRequired("true"),
                form.QuestionContent(form.Title(known.entry.prompt), *map(form.Text, filter(None, content))),
                form.AnswerSpecification(
                    form.SelectionAnswer(form.StyleSuggestion("radiobutton"), form.Selections(*selections))
                ),
            )
        )
        right = (option.value for option in options if option.number in known.right)
        scores = (key.AnswerOption(key.SelectionIdentifier(value), key.AnswerScore("1")) for value in right)
        scored.append(key.Question(key.QuestionIdentifier(f"q{number}"), *scores))
    percent = key.QualificationValueMapping(key.PercentageMapping(key.MaximumSummedScore(str(len(questions)))))
    test = form.QuestionForm(form.Overview(form.Title(page.title), *map(form.Text, overview)), *asked)
    return _serialise(test), _serialise(key.AnswerKey(*scored, percent))


def _offered(field: Field, known: Known) -> Sequence[Option]:
    """A QuestionForm has no slider, so a long scale offers evenly spaced points."""
    if len(field.options) <= _MOST_OPTIONS:
        return field.options
    last = len(field.options) - 1
    options = [field.options[round(step * last / (_MOST_OPTIONS - 1))] for step in range(_MOST_OPTIONS)]
    if not any(option.number in known.right for option in options):
        offered = ", ".join(option.value for option in options)
        raise StudyError(f"The test offers {offered}, and none is right for {known.entry.texts[0]!r}. Widen its range.")
    return options


def _label(field: Field, option: Option) -> str:
    end = {field.options[0]: field.ends[0], field.options[-1]: field.ends[1]}.get(option)
    return f"{option.label} ({end})" if end else option.label


def _maker(root: str) -> ElementMaker:
    namespace = f"{SCHEMAS}2005-10-01/{root}.xsd"

    def add_text(element: etree._Element, text: str) -> None:
        element.text = _NOT_XML.sub(" ", text)

    return ElementMaker(namespace=namespace, nsmap={None: namespace}, typemap={str: add_text})


def _serialise(root: etree._Element) -> str:
    xml = etree.tostring(root)  # ASCII with character references, since MTurk refuses four-byte characters
    if len(xml) > MAX_XML_BYTES:
        raise StudyError(
            f"The test takes {len(xml):,} bytes, over the limit of {MAX_XML_BYTES:,}. Ask fewer questions."
        )
    return xml.decode()
