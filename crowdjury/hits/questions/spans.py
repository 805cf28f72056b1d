"""Error spans marked in an output, as in ESA (Kocmi et al. 2024) and MQM (Freitag et al. 2021)."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, NonNegativeFloat, PrivateAttr, model_validator

from crowdjury.hits.content import Markdown, PlainText, reading_seconds
from crowdjury.hits.error_spans import Span, SpanError, read_spans, spans_json, spans_text, weight_key, weight_of
from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Question, Value
from crowdjury.hits.questions.category import described_names
from crowdjury.hits.units import Unit
from crowdjury.language import default_wording
from crowdjury.language.catalogue import ENGLISH, Catalogue

SEVERITIES = {
    default_wording("minor"): default_wording(
        "The meaning is kept, but style, grammar or word choice could be better."
    ),
    default_wording("major"): default_wording("The meaning is changed, or the text is hard to understand."),
}
KEY_HELP = {
    "severities": "The severities, from the mildest: a list of names, or a table of names and what they mean.",
    "categories": 'The categories, if errors have any, as a list or a table. "A/B" is B in the group A.',
    "weights": 'The penalty for each severity, and for any "category" or "severity/category". With {} there is none.',
    "missing": "Where missing text is marked: token (after the output), input, or off.",
    "input_categories": "The categories that are marked in the input, and only there. With [] all are offered in both.",
    "max_spans": "The most errors that can be marked in one output.",
}
_WORD = re.compile(r"\w{1,12}")
_SPARE_CHARACTERS = 30  # that an answer to a check may always mark beside the known errors
_TEST_STEP = 5  # characters; spans.js has the same figure
_LONGEST_IN_TEST = 300

Names = Annotated[dict[str, str], BeforeValidator(described_names)]
Weights = dict[str, NonNegativeFloat]
MissingText = Literal["token", "input", "off"]


class Spans(Question):
    """Errors marked in an output, each with a severity and perhaps a category. A system's score is its mean penalty."""

    subjects = ("output",)
    answer_seconds = 4
    reads_unit = True
    shows_output = True

    severities: Names = key(SEVERITIES, KEY_HELP["severities"], min_length=1, max_length=9)
    categories: Names = key({}, KEY_HELP["categories"], max_length=200)
    weights: Weights = key({"minor": 1.0, "major": 5.0}, KEY_HELP["weights"])
    missing: MissingText = key("token", KEY_HELP["missing"])
    input_categories: list[str] = key([], KEY_HELP["input_categories"])
    max_spans: int = key(50, KEY_HELP["max_spans"], ge=1, le=200)

    _output: str = PrivateAttr("")
    _input: str = PrivateAttr("")
    _prefill: tuple[Span, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if unknown := [name for name in self.input_categories if name not in self.categories]:
            raise ValueError(f"input_categories has {unknown[0]!r}, which is not among the categories.")
        if self.input_categories and (self.missing != "input" or not self.categories_on(in_input=False)):
            raise ValueError('input_categories needs missing = "input", and must leave a category for the output.')
        if not self.weights:
            return self
        if lacking := [name for name in self.severities if weight_of(name, "", self.weights) is None]:
            raise ValueError(f"weights has no penalty for the severity {lacking[0]!r}. Add one, or set weights = {{}}.")
        paths = [weight_key(name) for name in self.categories]
        groups = {(), *(path[:length] for path in paths for length in range(1, len(path) + 1))}
        usable = groups | {weight_key(severity) + group for severity in self.severities for group in groups}
        if idle := [name for name in self.weights if weight_key(name) not in usable and name not in SEVERITIES]:
            raise ValueError(f"weights has {idle[0]!r}, which is no severity, category or severity/category.")
        return self

    @property
    def scale(self) -> str:  # type: ignore[override]
        return "spans" if self.weights else "unscored_spans"

    @property
    def descending(self) -> bool:
        return True

    @property
    def labels(self) -> dict[str, str]:
        return self.categories or self.severities

    @property
    def settings(self) -> dict[str, Value]:
        return {"severities": [*self.severities], "weights": {**self.weights}, "missing": self.missing}

    def on(self, unit: Unit) -> Self:
        (output,) = unit.outputs
        if not isinstance(output, PlainText | Markdown):
            raise AnswerError(f"spans can be marked only in text, and this output is {output.format}")
        if self.missing == "input" and not isinstance(unit.item.input, PlainText | Markdown):
            raise AnswerError(f'missing = "input" needs an input of text, and this one is {unit.item.input.format}')
        asked = self.model_copy()
        asked._output, asked._input, asked._prefill = output.source, unit.item.input.source, ()
        if output.prefill:
            try:
                asked._prefill = tuple(asked._checked(read_spans(output.prefill)))
            except SpanError as error:
                raise AnswerError(f"the column prefill {error}") from None
        return asked

    # What the template shows

    @property
    def output_text(self) -> str:
        return self._output

    @property
    def input_text(self) -> str:
        return self._input

    @property
    def prefill(self) -> list[Value]:
        return spans_json(self._prefill)

    def categories_on(self, *, in_input: bool) -> list[str]:
        """Return the categories that a span in the input, or else in the output, can have."""
        if not self.input_categories:
            return list(self.categories)
        return [name for name in self.categories if (name in self.input_categories) == in_input]

    def category_groups(self, *, in_input: bool) -> list[tuple[str, dict[str, str]]]:
        """Return those categories by group, each with its name within the group. Lone ones are in the group ""."""
        groups: dict[str, dict[str, str]] = {}
        for name in self.categories_on(in_input=in_input):
            group, _, short = name.rpartition("/")
            groups.setdefault(group, {})[name] = short
        return list(groups.items())

    # Answers

    def parse(self, posted: Sequence[str]) -> Value:
        """The page posts a JSON list, which is empty for "no errors"."""
        if len(posted) != 1:
            raise AnswerError(f"has {len(posted)} values")
        try:
            spans = self._checked(read_spans(posted[0]))
        except SpanError as error:
            raise AnswerError(str(error)) from None
        return spans_json(replace(span, prefilled=span in self._prefill) for span in spans)

    def post(self, value: Value) -> list[str]:
        return [json.dumps(value)]

    def label(self, value: Value) -> str:
        """Each span carries its weight, so that a table of votes can be scored without the study."""
        spans = read_spans(value)
        return spans_text(replace(span, weight=weight_of(span.severity, span.category, self.weights)) for span in spans)

    def describe(self, value: Value, catalogue: Catalogue = ENGLISH) -> str:
        described = []
        for span in read_spans(value):
            place = "[…]" if span.missing else catalogue.quoted(span.text)
            category = "/".join(map(catalogue.wording, span.category.split("/")))
            kind = ", ".join(filter(None, [catalogue.wording(span.severity), category]))
            described.append(f"{place} ({kind})" if kind else place)
        return "; ".join(described) or catalogue.gettext("No errors")

    def expected_answer(self, right: Sequence[Value], catalogue: Catalogue) -> str:
        return " / ".join(self.describe(value, catalogue) for value in right)

    def expected_seconds(self, usual: float | None = None) -> float:
        """Return the time beyond reading: half that of reading the output, or all of it with categories."""
        looking = reading_seconds(self._output) * (1 if self.categories else 0.5)
        return super().expected_seconds(self.answer_seconds + looking)

    def _checked(self, spans: Sequence[Span], *, partial: bool = False) -> list[Span]:
        """Return spans with their places and this question's names. A `partial` span may lack those names."""
        if len(spans) > self.max_spans:
            raise SpanError(f"has {len(spans)} spans, and max_spans is {self.max_spans}")
        checked = []
        for span in spans:
            if span.missing and (self.missing != "token" or span.in_input):
                raise SpanError('marks the token for missing text, which needs missing = "token"')
            if span.in_input and self.missing != "input":
                raise SpanError('marks the input, which needs missing = "input"')
            severity = _named("severity", span.severity, list(self.severities), partial)
            category = _named("category", span.category, self.categories_on(in_input=span.in_input), partial)
            placed = span.located(self._input if span.in_input else self._output)
            checked.append(replace(placed, severity=severity, category=category, prefilled=False, weight=None))
        return list(dict.fromkeys(checked))

    # Known answers

    def known(self, label: str) -> tuple[Value, ...]:
        """A label is "none", a JSON list of spans, or the wrong words, with bars between errors and "missing"."""
        try:
            if label.startswith("[{") or label == "[]":
                spans = read_spans(label)
            elif label.casefold() == "none":
                spans = []
            else:
                spans = [self._quoted(words.strip()) for words in label.split("|")]
            return (spans_json(self._checked(spans, partial=True)),)
        except SpanError as error:
            raise AnswerError(f"the label {error}") from None

    def _quoted(self, words: str) -> Span:
        if not words:
            raise SpanError("has nothing between two bars")
        if words.casefold() == "missing" and self.missing == "token" and words not in self._output:
            return Span(missing=True)
        in_input = self.missing == "input" and words not in self._output
        text = self._input if in_input else self._output
        if len(re.findall(rf"(?<!\w){re.escape(words)}(?!\w)", text) or re.findall(re.escape(words), text)) > 1:
            raise SpanError(f"has {words[:40]!r}, which occurs more than once. Quote more of it")
        return Span(text=words, in_input=in_input)

    def triggers(self, label: str) -> tuple[str, ...]:
        if label.casefold() != "none":
            raise AnswerError('a question can follow on spans only where the answer is "none"')
        return super().triggers(label)

    def is_right(self, value: Value, right: Sequence[Value]) -> bool:
        """An answer must touch each known error, and not by marking most of the rest. Severity may differ.

        Where no error is known, it must mark none of the gravest severity.
        """
        marked, known = read_spans(value), read_spans(right[0])
        if not known:
            return all(span.severity != list(self.severities)[-1] for span in marked)
        found = all(any(_overlap(error, span) for span in marked) for error in known)
        wrong = _characters(known)
        return found and len(_characters(marked) - wrong) <= max(
            _SPARE_CHARACTERS, (len(self._output) - len(wrong)) / 2
        )

    def chance(self, right: Sequence[Value]) -> float:
        """Someone who does not look often marks nothing, and seldom the right words."""
        return 0.25 if right[0] else 0.75

    def post_in_test(self, value: Value) -> list[str]:
        """A market compares a test's answers exactly, so the page posts only where the gravest marks are centred."""
        spans, ranks = read_spans(value), ["", *self.severities]
        if not spans:
            return ["none"]
        gravest = max(ranks.index(span.severity) for span in spans)
        spans = [span for span in spans if ranks.index(span.severity) == gravest]
        in_output = [span for span in spans if not span.missing and not span.in_input]
        if not in_output:
            return ["missing"]
        middle = (min(span.start for span in in_output) + max(span.end for span in in_output)) // 2
        return [str(middle // _TEST_STEP)]

    def accepted(self, right: Sequence[Value]) -> Sequence[Value]:
        """Return an answer for each place that `post_in_test` may give for the one known error."""
        known = read_spans(right[0])
        if len(known) > 1 or any(len(span.text) > _LONGEST_IN_TEST for span in known):
            raise AnswerError(f"a test question can have only one error, of at most {_LONGEST_IN_TEST} characters")
        if not known or known[0].missing or known[0].in_input:
            return right
        steps = range(max(known[0].start // _TEST_STEP - 1, 0), known[0].end // _TEST_STEP + 2)
        return [spans_json([Span(step * _TEST_STEP, step * _TEST_STEP + 1)]) for step in steps]

    # Simulated workers

    def invent(self, merits: Sequence[float]) -> Value:
        draw = random.Random(merits[0])
        return self._answer([self._any_span(draw) for _ in range(int((1 - merits[0]) ** 2 * 4))], draw)

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        """A worker overlooks some errors, misjudges others, and marks one that is none."""
        spans: list[Span | None] = []
        for span in read_spans(right[0]):
            if draw.random() < accuracy:
                spans.append(span if draw.random() < accuracy else replace(span, severity="", category=""))
        if draw.random() >= accuracy:
            spans.append(self._any_span(draw))
        return self._answer(spans, draw)

    def _any_span(self, draw: random.Random) -> Span | None:
        in_input = self.missing == "input" and draw.random() < 0.1
        words = list(_WORD.finditer(self._input if in_input else self._output))
        if self.missing == "token" and (not words or draw.random() < 0.1):
            return Span(missing=True)
        if not words:
            return None
        first = draw.randrange(len(words))
        last = min(first + draw.randrange(3), len(words) - 1)
        return Span(words[first].start(), words[last].end(), in_input=in_input)

    def _answer(self, spans: Sequence[Span | None], draw: random.Random) -> Value:
        """Return an answer with these spans, drawing the severities and categories that they lack."""
        complete = []
        for span in filter(None, spans[: self.max_spans]):
            severity = span.severity or draw.choice(list(self.severities))
            category = span.category or draw.choice(self.categories_on(in_input=span.in_input) or [""])
            complete.append(replace(span, severity=severity, category=category))
        return spans_json(self._checked(complete))

    # Language models

    @property
    def guidance(self) -> str:
        lines = ["List the errors, or none. As `text`, copy the wrong words exactly, with enough to occur only once."]
        if self.missing == "token":
            lines.append("If the output leaves something out, list an error whose `text` is empty.")
        if self.missing == "input":
            lines.append("If the output leaves something out, copy those words of the input, and set `in_input`.")
        if self.input_categories:
            lines.append(f"These categories are for the input, and only for it: {', '.join(self.input_categories)}.")
        meanings = (*self.severities.items(), *self.categories.items())
        return "\n".join([*lines, *(f"- {name}: {meaning}" for name, meaning in meanings if meaning)])

    def answer_schema(self) -> dict[str, Any]:
        """A model quotes each error, since it cannot count characters."""
        fields: dict[str, object] = {"text": {"type": "string"}}
        if self.missing == "input":
            fields["in_input"] = {"type": "boolean"}
        fields["severity"] = {"type": "string", "enum": list(self.severities)}
        if self.categories:
            fields["category"] = {"type": "string", "enum": list(self.categories)}
        span = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        return {"type": "array", "items": span, "maxItems": self.max_spans}

    def read_reply(self, answer: Value) -> Value:
        if isinstance(answer, list):
            answer = [{**e, "missing": True} if isinstance(e, dict) and e.get("text") == "" else e for e in answer]
        try:
            return spans_json(self._checked(read_spans(answer)))
        except SpanError as error:
            raise AnswerError(str(error)) from None


def _named(field: str, given: str, offered: Sequence[str], may_lack: bool) -> str:
    """Return the offered name that `given` stands for, in any case. A lone name need not be given."""
    if given in offered or (not given and (may_lack or not offered)):
        return given
    if not given and len(offered) == 1:
        return offered[0]
    for name in offered:
        if name.casefold() == given.casefold():
            return name
    allowed = f"one of {', '.join(offered)}" if offered else "left out"
    raise SpanError(f"has a span with the {field} {given[:40]!r}, which must be {allowed}")


def _overlap(one: Span, other: Span) -> bool:
    if one.missing or other.missing:
        return one.missing and other.missing
    return one.in_input == other.in_input and one.start < other.end and other.start < one.end


def _characters(spans: Sequence[Span]) -> set[int]:
    return {place for span in spans if not span.in_input for place in range(span.start, span.end)}
