"""AnswerKey: how a qualification test is scored."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction

from crowdjury.market.questions import documents
from crowdjury.market.questions.answers import Answer
from crowdjury.market.questions.documents import Element, integer, malformed
from crowdjury.market.questions.form import FormPart

_GRAMMAR = {
    "AnswerKey": "Question+ QualificationValueMapping?",
    "Question": "QuestionIdentifier AnswerOption+ DefaultScore?",
    "AnswerOption": "SelectionIdentifier+ AnswerScore",
    "QualificationValueMapping": "PercentageMapping | ScaleMapping | RangeMapping",
    "PercentageMapping": "MaximumSummedScore",
    "ScaleMapping": "SummedScoreMultiplier",
    "RangeMapping": "SummedScoreRange+ OutOfRangeQualificationValue",
    "SummedScoreRange": "InclusiveLowerBound InclusiveUpperBound QualificationValue",
}


@dataclass(frozen=True)
class AnswerKey:
    options: dict[str, dict[frozenset[str], int]]
    defaults: dict[str, int]
    mapping: Callable[[int], Fraction | int]

    def score(self, answers: Iterable[Answer]) -> int:
        """An option scores only if exactly its selections were chosen. Halves round up."""
        chosen = {answer.identifier: self._selections(answer) for answer in answers}
        total = sum(
            scores.get(chosen.get(question, frozenset()), self.defaults[question])
            for question, scores in self.options.items()
        )
        return max(-(2**31), min(math.floor(self.mapping(total) + Fraction(1, 2)), 2**31 - 1))

    def _selections(self, answer: Answer) -> frozenset[str]:
        """A field of an HTML page has no selections, so its value is one, or its values if it was repeated."""
        if answer.selections is not None:
            return frozenset(answer.selections)
        whole = frozenset([answer.text.strip()])
        if whole in self.options.get(answer.identifier, ()):
            return whole
        return frozenset(filter(None, map(str.strip, answer.text.split("|"))))

    def check_against(self, test: Iterable[FormPart]) -> None:
        """Refuse a key that names a question or a selection that the test lacks, as nobody could score it."""
        offered = {part.identifier: {value for value, _ in part.choices} for part in test}
        for question, scores in self.options.items():
            if missing := frozenset().union(*scores) - offered.get(question, set()):
                raise malformed(
                    f"The AnswerKey scores {min(missing)!r} for {question!r}, which the Test does not offer."
                )


def read(xml: str) -> AnswerKey:
    root = documents.parse(xml, "AnswerKey")
    documents.check_children(root, _GRAMMAR)
    questions = {question.findtext("QuestionIdentifier", "").strip(): question for question in root.iter("Question")}
    options = {name: dict(map(_option, question.iter("AnswerOption"))) for name, question in questions.items()}
    defaults = {name: integer(question, "DefaultScore", 0) for name, question in questions.items()}
    return AnswerKey(options, defaults, _mapping(root.find("QualificationValueMapping/*")))


def _option(option: Element) -> tuple[frozenset[str], int]:
    chosen = frozenset((selection.text or "").strip() for selection in option.iter("SelectionIdentifier"))
    return chosen, integer(option, "AnswerScore", 0)


def _mapping(element: Element | None) -> Callable[[int], Fraction | int]:
    if element is None:
        return int
    if element.tag == "RangeMapping":
        ranges = [[integer(bounds, child.tag, 0) for child in bounds] for bounds in element.iter("SummedScoreRange")]
        otherwise = integer(element, "OutOfRangeQualificationValue", 0)
        return lambda total: next((value for low, high, value in ranges if low <= total <= high), otherwise)
    if element.tag == "PercentageMapping":
        factor = Fraction(100, integer(element, "MaximumSummedScore", 1, least=1))
    else:
        try:
            factor = Fraction(str(float(element.findtext("SummedScoreMultiplier", ""))))
        except ValueError:
            raise malformed("SummedScoreMultiplier must be a number.", element) from None
    return lambda total: total * factor
