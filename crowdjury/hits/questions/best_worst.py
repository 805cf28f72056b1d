"""Best-worst scaling (Louviere; Kiritchenko and Mohammad 2017)."""

import itertools
import random
from collections.abc import Sequence
from typing import Any

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Value
from crowdjury.hits.questions.set_question import LARGEST_SET, SIZE_HELP, SetQuestion, numbers_in
from crowdjury.hits.units import SMALLEST_SET

BEST, WORST = 1, -1  # in an answer; every other output has 0


class BestWorst(SetQuestion):
    """The best and the worst of three or more outputs. A system's score is its percent best less its percent worst."""

    scale = "best_worst"
    answer_seconds = 12
    seconds_per_output = 3

    size: int = key(4, SIZE_HELP, ge=SMALLEST_SET, le=LARGEST_SET)

    @property
    def guidance(self) -> str:
        return "Give the letter of the best output and that of the worst. They must differ."

    def parse(self, posted: Sequence[str]) -> Value:
        numbers = self.posted_numbers(posted)
        if sorted(number for number in numbers if number) != [WORST, BEST]:
            raise AnswerError("does not mark one output as the best and another as the worst")
        return list(numbers)

    def describe(self, value: Value) -> str:
        best, worst = (self.letters[numbers_in(value).index(end)] for end in (BEST, WORST))
        return f"best {best}, worst {worst}"

    def describe_known(self, right: Sequence[Value]) -> str:
        by_output = zip(*map(numbers_in, right), strict=True)
        return self.order_text([-(max(numbers) + min(numbers)) for numbers in by_output], ", ")

    def known(self, label: str) -> tuple[Value, ...]:
        """A label is an order, such as "b > a, c > d". Any of its first outputs is best, and any of its last worst."""
        tiers = self.tiers_in(label)
        return tuple(self._answer(best, worst) for best, worst in itertools.product(tiers[0], tiers[-1]))

    def chance(self, right: Sequence[Value]) -> float:
        count = len(numbers_in(right[0]))
        return len(right) / (count * (count - 1))

    def invent(self, merits: Sequence[float]) -> Value:
        order = sorted(range(len(merits)), key=merits.__getitem__)
        return self._answer(order[-1], order[0])

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        if draw.random() < accuracy:
            return draw.choice(right)
        answers = (self._answer(*ends) for ends in itertools.permutations(range(self.count), 2))
        return draw.choice([answer for answer in answers if answer not in right])

    def answer_schema(self) -> dict[str, Any]:
        letter = {"type": "string", "enum": self.letters}
        ends = {"best": letter, "worst": letter}
        return {"type": "object", "properties": ends, "required": list(ends), "additionalProperties": False}

    def read_reply(self, answer: Value) -> Value:
        if not isinstance(answer, dict) or not {"best", "worst"} <= set(answer):
            raise AnswerError("is not of the type that was asked for")
        best, worst = self.place_of(answer["best"]), self.place_of(answer["worst"])
        if best == worst:
            raise AnswerError("names one output as both the best and the worst")
        return self._answer(best, worst)

    def _answer(self, best: int, worst: int) -> Value:
        return [{best: BEST, worst: WORST}.get(place, 0) for place in range(self.count)]
