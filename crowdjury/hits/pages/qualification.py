"""Who may work: the qualification test as MTurk's XML, and the filters as its requirements."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lxml import etree
from lxml.builder import ElementMaker

from crowdjury.errors import StudyError
from crowdjury.hits.design import Stage
from crowdjury.hits.form import Form
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import Option, Question, SingleOptionQuestion, Value
from crowdjury.hits.settings import Workers
from crowdjury.language.catalogue import Catalogue

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
_LOCALE, _PERCENT_APPROVED, _NUMBER_APPROVED = "00000000000000000071", "000000000000000000L0", "00000000000000000040"
_MOST_POINTS = 11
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


def answer_key(form: Form, test: Sequence[GoldAnswer], fields: Sequence[str]) -> str:
    """Return the AnswerKey for a test whose questions post `fields`. It scores in percent."""
    key, scored = _maker("AnswerKey"), []
    for field, gold in zip(fields, test, strict=True):
        question = gold.question_in(form)
        posts = map(question.post_in_test, question.accepted(gold.right))
        right = (key.AnswerOption(*map(key.SelectionIdentifier, posted), key.AnswerScore("1")) for posted in posts)
        scored.append(key.Question(key.QuestionIdentifier(field), *right))
    percent = key.QualificationValueMapping(key.PercentageMapping(key.MaximumSummedScore(str(len(test)))))
    return _serialise(key.AnswerKey(*scored, percent))


def plain_test(stage: Stage, test: Sequence[GoldAnswer]) -> tuple[str, str]:
    """Return the QuestionForm and its AnswerKey, for a market that cannot show a test as a page of the task."""
    xml, brief, gettext = _maker("QuestionForm"), stage.brief, stage.brief.catalogue.gettext
    overview = [
        *brief.instructions.split("\n\n"),
        *(gettext("Example: %(item)s → “%(output)s”. %(answer)s. %(why)s", **e.model_dump()) for e in brief.examples),
        " ".join((brief.consent, gettext("By submitting this test you agree to take part."))),
    ]
    fields = [f"q{number}" for number in range(1, len(test) + 1)]
    offered = [_as_offered(stage.form, gold) for gold in test]
    asked = (_plain_question(xml, stage, gold, field) for field, gold in zip(fields, offered, strict=True))
    document = xml.QuestionForm(xml.Overview(xml.Title(brief.title), *map(xml.Text, overview)), *asked)
    return _serialise(document), answer_key(stage.form, offered, fields)


def _as_offered(form: Form, gold: GoldAnswer) -> GoldAnswer:
    """Keep those of a test question's right answers that a QuestionForm can offer. Raise if there are none."""
    question = form.questions[gold.question]
    options = _offered(question)
    if not options or question.about == "set":
        raise StudyError(
            f"This market cannot show a {question.kind} question about the {question.about} in a test. Use "
            "crowdjury's own market, or set workers.test = false."
        )
    right = offered_answers(question, gold.right)
    if not right:
        raise StudyError(
            f"On this market the test offers only {', '.join(option.value for option in options)}, and none is "
            f"right for {gold.unit.item.input.text[:60]!r}. Widen its label, or leave that question out."
        )
    return replace(gold, right=right)


def _plain_question(xml: ElementMaker, stage: Stage, gold: GoldAnswer, field: str) -> etree._Element:
    question, catalogue = stage.form.questions[gold.question], stage.brief.catalogue
    texts = [catalogue.quoted(output.text) for output in gold.unit.outputs]
    if question.about == "pair":
        texts = [
            catalogue.gettext("The first: %(text)s", text=texts[0]),
            catalogue.gettext("The second: %(text)s", text=texts[1]),
        ]
    content = [gold.unit.item.input.text, stage.brief.question, *texts, catalogue.wording(question.prompt)]
    selections = (
        xml.Selection(xml.SelectionIdentifier(option.value), xml.Text(_label(option, catalogue)))
        for option in _offered(question)
    )
    style = "radiobutton" if isinstance(question, SingleOptionQuestion) else "checkbox"
    return xml.Question(
        xml.QuestionIdentifier(field),
        xml.IsRequired("true"),
        xml.QuestionContent(*map(xml.Text, filter(None, content))),
        xml.AnswerSpecification(xml.SelectionAnswer(xml.StyleSuggestion(style), xml.Selections(*selections))),
    )


def offered_answers(question: Question, answers: Sequence[Value]) -> tuple[Value, ...]:
    """Return those of `answers` that a QuestionForm lets a worker give."""
    values = {option.value for option in _offered(question)}
    return tuple(answer for answer in answers if values.issuperset(question.post(answer)))


def _offered(question: Question) -> Sequence[Option]:
    """A QuestionForm has no slider, so a long scale offers evenly spaced points."""
    options = question.options
    if question.rating_range is None or len(options) <= _MOST_POINTS:
        return options
    return [options[round(step * (len(options) - 1) / (_MOST_POINTS - 1))] for step in range(_MOST_POINTS)]


def _label(option: Option, catalogue: Catalogue) -> str:
    label = catalogue.wording(option.label)
    return f"{label} ({catalogue.wording(option.description)})" if option.description else label


def _maker(root: str) -> ElementMaker:
    namespace = f"{SCHEMAS}2005-10-01/{root}.xsd"

    def add_text(element: etree._Element, text: str) -> None:
        element.text = _NOT_XML.sub(" ", text)

    return ElementMaker(namespace=namespace, nsmap={None: namespace}, typemap={str: add_text})


def _serialise(root: etree._Element) -> str:
    return etree.tostring(root).decode()  # ASCII with character references, since MTurk refuses four-byte characters
