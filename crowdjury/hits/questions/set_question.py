"""The base of `rank` and `best_worst`, whose answer is a list with a number for each output, in stored order."""

import json
import random
import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import ClassVar, Self

from pydantic import PrivateAttr

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Question, Value
from crowdjury.hits.units import SMALLEST_SET, Unit

LARGEST_SET = 9  # so that one digit names a rank or an output
SIZE_HELP = "The most outputs in a set. With more systems, each set is a balanced subset of them."
SETS_HELP = "Sets on each item, where they are subsets. Default: enough to show each output about once."


class SetQuestion(Question):
    """A question that compares three or more outputs at once."""

    subjects = ("set",)
    reads_unit = True
    shared_assets = ("set_buttons",)
    seconds_per_output: ClassVar[float]

    size: int = key(5, SIZE_HELP, ge=SMALLEST_SET, le=LARGEST_SET)
    sets: float | None = key(None, SETS_HELP, 2, ge=1, le=1000)

    _shown: int | None = PrivateAttr(None)

    @property
    def count(self) -> int:
        """The number of outputs in the set that it is asked about, or else the most that there may be."""
        return self._shown or self.size

    @property
    def letters(self) -> list[str]:
        return list(ascii_uppercase[: self.count])

    @property
    def settings(self) -> dict[str, Value]:
        return {"size": self.size}

    def on(self, unit: Unit) -> Self:
        if len(unit.outputs) > LARGEST_SET:
            raise AnswerError(f"a set has at most {LARGEST_SET} outputs, and this has {len(unit.outputs)}")
        asked = self.model_copy()
        asked._shown = len(unit.outputs)
        return asked

    def post(self, value: Value) -> list[str]:
        return [",".join(map(str, numbers_in(value)))]

    def label(self, value: Value) -> str:
        return json.dumps(value)

    def reordered(self, value: Value, order: Sequence[int]) -> Value:
        numbers = numbers_in(value)
        return [numbers[place] for place in order]

    def triggers(self, label: str) -> tuple[str, ...]:
        raise AnswerError(f"no question can follow on a {self.kind} question, whose outputs are shuffled")

    def expected_seconds(self, usual: float | None = None) -> float:
        """The study's figure for one answer is for a single click, and here each output takes time."""
        return super().expected_seconds(self.seconds_per_output * self.count)

    def guess(self, draw: random.Random) -> Value:
        return self.invent([draw.random() for _ in range(self.count)])

    def posted_numbers(self, posted: Sequence[str]) -> list[int]:
        """Return the number that the form field holds for each output."""
        if len(posted) != 1:
            raise AnswerError(f"has {len(posted)} values")
        parts = posted[0].split(",")
        if len(parts) != self.count or not all(re.fullmatch(r"-?[0-9]", part) for part in parts):
            raise AnswerError(f"holds {posted[0][:40]!r}, and not a number for each of {self.count} outputs")
        return [int(part) for part in parts]

    def place_of(self, letter: object) -> int:
        """Return the place of the output that a letter names."""
        if (name := str(letter).strip().upper()) not in self.letters:
            raise AnswerError(f"names {name[:20]!r}, and the outputs are {', '.join(self.letters)}")
        return self.letters.index(name)

    def tiers_in(self, label: str) -> list[list[int]]:
        """Read an order such as "b > a, c" as the outputs' places, the best first. "b" alone says that b is best."""
        try:
            tiers = [[self.place_of(letter) for letter in re.split("[,=]", tier)] for tier in label.split(">")]
        except AnswerError as error:
            raise AnswerError(f'the label {label[:40]!r} {error}. Write an order such as "b > a, c"') from None
        if len(tiers) == 1:
            tiers.append([place for place in range(self.count) if place not in tiers[0]])
        if sorted(place for tier in tiers for place in tier) != list(range(self.count)):
            raise AnswerError(f"the label {label[:40]!r} must name each of {', '.join(self.letters)} once")
        if not tiers[-1]:
            raise AnswerError(f"the label {label[:40]!r} puts no output above another, so any answer would pass")
        return tiers

    def order_text(self, ranks: Sequence[int], among_equals: str) -> str:
        """Write ranks as "B > A = C", with this sign among equals."""
        tiers = (
            [letter for letter, own in zip(self.letters, ranks, strict=False) if own == rank]
            for rank in sorted(set(ranks))
        )
        return " > ".join(among_equals.join(tier) for tier in tiers)


def numbers_in(value: Value) -> list[int]:
    """Return an answer as the list of numbers that it is."""
    if not isinstance(value, list):
        raise AnswerError("is not a list")
    return [int(str(number)) for number in value]
