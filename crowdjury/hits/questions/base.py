"""The interface of a kind of question."""

import random
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import JsonValue, model_validator

from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.units import Subject, Unit
from crowdjury.language.catalogue import Catalogue

Value = JsonValue
"""A typed answer, such as True, 4, "tie" or ["fluency", "style"]."""

_OPTIONAL_SHARE, _CONDITIONAL_SHARE = 0.25, 0.5  # of the time that a question takes when it is always answered


class AnswerError(ValueError):
    """What was posted, or written in a file of known answers, is no answer to the question."""


@dataclass(frozen=True)
class Option:
    """One answer that a closed question offers."""

    value: str  # as the page posts it
    label: str
    description: str = ""
    key: str = ""  # its keyboard shortcut


class Question(TomlTable):
    """One thing asked. A kind of question is a subclass, whose fields are its keys in `[[questions]]`.

    The template `<kind>.html` shows it, with `<kind>.js` and `<kind>.css` where they exist, and the scorer that
    `scale` names gives its scores.
    """

    scale: ClassVar[str]
    subjects: ClassVar[tuple[Subject, ...]] = ("output", "pair", "set", "item", "page")  # the first is the default
    answer_seconds: ClassVar[float]  # for one answer about a short text
    reads_unit: ClassVar[bool] = False  # whether its answers can be read only with the unit in hand
    shows_output: ClassVar[bool] = False  # whether its template shows the output, in place of the row
    shared_assets: ClassVar[tuple[str, ...]] = ()  # scripts and styles of several kinds, which load before its own
    template_folder: ClassVar[Path | None] = None  # for a kind that is defined outside the package

    kind: str = key("", "The kind of question.")
    name: str = key("", "Its name in the tables. A form's only question needs none.", max_length=60)
    prompt: str = key("", "What workers are asked.", max_length=2000)
    about: Subject = key("output", "What it is asked about: each output, pair, set of three or more, item or page.")
    optional: bool = key(False, "Whether workers may leave it out.")
    when: dict[str, Any] = key({}, 'Ask only after a given answer to an earlier question, as { acceptable = "no" }.')
    seconds: float | None = key(None, "How long one answer takes, reading apart. Default: by its kind.", 10, gt=0)
    decides: bool = key(True, "Set to false if a study that stops early need not wait for this question.")

    @model_validator(mode="after")
    def _about_what_it_can_be(self) -> Self:
        if self.about not in self.subjects:
            raise ValueError(f"A {self.kind} question is about {' or '.join(self.subjects)}, not {self.about}.")
        return self

    @property
    def options(self) -> tuple[Option, ...]:
        """The answers on offer. An open question has none."""
        return ()

    @property
    def labels(self) -> dict[str, str]:
        """What the report says of each option, by its value."""
        return {option.value: option.description for option in self.options}

    @property
    def rating_range(self) -> tuple[float, float] | None:
        return None

    @property
    def descending(self) -> bool:
        """Whether a lower score is the better one."""
        return False

    @property
    def settings(self) -> dict[str, Value]:
        """What its scorer needs to know besides the answers, such as weights."""
        return {}

    @property
    def guidance(self) -> str:
        """What a language model must be told about answering, beyond the prompt and the options."""
        return ""

    def on(self, unit: Unit) -> Self:
        """Return the question as it is asked about one unit. A kind that overrides this sets `reads_unit`.

        A ranking then knows how many outputs there are, and spans their text. Raise `AnswerError` if the question
        cannot be asked about the unit.
        """
        return self

    @abstractmethod
    def parse(self, posted: Sequence[str]) -> Value:
        """Return the answer in a form field's values, of which at least one is not blank. Raise `AnswerError`."""

    @abstractmethod
    def post(self, value: Value) -> list[str]:
        """Return the form field's values for an answer: the reverse of `parse`."""

    def label(self, value: Value) -> str | float:
        """Return an answer as the question's scorer takes it."""
        return value if isinstance(value, str | int | float) else "|".join(self.post(value))

    def mirrored(self, value: Value) -> Value:
        """Return the same answer about a pair whose outputs have changed places."""
        return value

    def reordered(self, value: Value, order: Sequence[int]) -> Value:
        """Return the same answer about a set whose output number `order[n]` has moved to place n."""
        return value

    def is_right(self, value: Value, right: Sequence[Value]) -> bool:
        """Whether an answer agrees with a known one."""
        return value in right

    def accepted(self, right: Sequence[Value]) -> Sequence[Value]:
        """Return every answer that passes a test's question. Raise `AnswerError` if there are too many to list."""
        return right

    def post_in_test(self, value: Value) -> list[str]:
        """Return what a test posts for an answer, which the market's AnswerKey compares exactly."""
        return self.post(value)

    def describe(self, value: Value) -> str:
        """Return an answer in words."""
        labels = {option.value: option.label for option in self.options}
        return ", ".join(labels.get(posted, posted) for posted in self.post(value))

    def describe_known(self, right: Sequence[Value]) -> str:
        """Return a known answer in words, for a practice page."""
        return " / ".join(map(self.describe, right))

    def expected_answer(self, right: Sequence[Value], catalogue: Catalogue) -> str:
        """Return `describe_known` in the workers' language."""
        return catalogue.wording(self.describe_known(right))

    def known(self, label: str) -> tuple[Value, ...]:
        """Return the answers that a label in a file of known answers accepts. Raise `AnswerError`."""
        raise AnswerError(f"a {self.kind} question has no one right answer")

    def triggers(self, label: str) -> tuple[str, ...]:
        """Return the posted values that `label` stands for in another question's `when`."""
        return tuple(posted for value in self.known(label) for posted in self.post(value))

    def chance(self, right: Sequence[Value]) -> float:
        """Return how often a guess is among `right`."""
        return len(right) / len(self.options)

    def expected_seconds(self, usual: float | None = None) -> float:
        """Return the time to allow for it, on average. `usual` is the study's own figure for one answer."""
        seconds = self.seconds or usual or self.answer_seconds
        if self.optional:
            seconds *= _OPTIONAL_SHARE
        if self.when:
            seconds *= _CONDITIONAL_SHARE
        return seconds

    @abstractmethod
    def invent(self, merits: Sequence[float]) -> Value:
        """Make up a true answer for a rehearsal. Each output shown, or else the item, has a merit from 0 to 1."""

    @abstractmethod
    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        """Return the answer of a simulated worker who is this accurate."""

    def guess(self, draw: random.Random) -> Value:
        """Return the answer of a simulated worker who does not look."""
        return self.invent([draw.random(), draw.random()])

    @abstractmethod
    def answer_schema(self) -> dict[str, Any]:
        """Return the JSON Schema of an answer, for putting the question to a language model."""

    def read_reply(self, answer: Value) -> Value:
        """Return the answer in a language model's JSON, which should follow `answer_schema`. Raise `AnswerError`."""
        parts = answer if isinstance(answer, list) else [answer]
        if not all(isinstance(part, str | int) and not isinstance(part, bool) for part in parts):
            raise AnswerError("is not of the type that was asked for")
        return self.parse([str(part) for part in parts])


class SingleOptionQuestion(Question):
    """A question that is answered by picking one of its options."""

    def value_of(self, option: Option) -> Value:
        return option.value

    @cached_property
    def values(self) -> dict[str, Value]:
        """The typed answer for each posted value."""
        return {option.value: self.value_of(option) for option in self.options}

    def parse(self, posted: Sequence[str]) -> Value:
        if len(posted) != 1:
            raise AnswerError(f"has {len(posted)} values")
        if posted[0] not in self.values:
            raise AnswerError(f"holds {posted[0][:40]!r}, which the page does not offer")
        return self.values[posted[0]]

    def post(self, value: Value) -> list[str]:
        return [posted for posted, typed in self.values.items() if typed == value]

    def known(self, label: str) -> tuple[Value, ...]:
        if label in self.values:
            return (self.values[label],)
        for option in self.options:
            if label.casefold() in (option.value.casefold(), option.label.casefold()):
                return (self.value_of(option),)
        raise AnswerError(f"the label {label[:40]!r} must be one of {', '.join(self.values)}")

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        wrong = [value for value in self.values.values() if value not in right]
        return draw.choice(right if draw.random() < accuracy or not wrong else wrong)

    def guess(self, draw: random.Random) -> Value:
        return draw.choice(list(self.values.values()))

    def answer_schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self.values)}
