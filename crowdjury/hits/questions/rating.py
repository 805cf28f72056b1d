"""A rating on a scale of whole numbers."""

import random
import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic import model_validator

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Option, SingleOptionQuestion, Value

_MOST_BUTTONS = 11
_RANGE = re.compile(r"(-?\d{1,4})(?:[.,]0+)?(?:\s*(?:-|–|\.\.|to)\s*(-?\d{1,4}))?")


class Rating(SingleOptionQuestion):
    """A rating. A scale of more than 11 points is shown as a slider. A system's score is its mean."""

    scale = "rating"
    answer_seconds = 6

    low: int = key(1, "The lowest rating.", ge=-1000)
    high: int = key(5, "The highest rating.", le=1000)
    points: dict[int, str] = key({}, 'What any or all of the points mean, as { 1 = "very poor", 5 = "excellent" }.')
    bands: list[str] = key([], 'Names for equal parts of a slider, from its low end, as ["bad", "fair", "good"].')
    lower_is_better: bool = key(False, "Set to true for a rank or a penalty.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high.")
        if outside := [point for point in self.points if not self.low <= point <= self.high]:
            raise ValueError(f"points describes {outside[0]}, but the scale runs from {self.low} to {self.high}.")
        if self.bands and not self.slider:
            raise ValueError(f"bands are for a slider, which has over {_MOST_BUTTONS} points. Use points instead.")
        return self

    @property
    def slider(self) -> bool:
        return self.high - self.low >= _MOST_BUTTONS

    @property
    def options(self) -> tuple[Option, ...]:
        return tuple(
            Option(str(n), str(n), self.points.get(n, ""), "" if self.slider else str(n))
            for n in range(self.low, self.high + 1)
        )

    @property
    def labels(self) -> dict[str, str]:
        return {str(point): meaning for point, meaning in sorted(self.points.items())}

    @property
    def rating_range(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def descending(self) -> bool:
        return self.lower_is_better

    def value_of(self, option: Option) -> Value:
        return int(option.value)

    def known(self, label: str) -> tuple[Value, ...]:
        """A label is a rating, or a range such as 4..5."""
        if span := _RANGE.fullmatch(label):
            right = tuple(range(max(int(span[1]), self.low), min(int(span[2] or span[1]), self.high) + 1))
            if 0 < len(right) < len(self.values):
                return right
        raise AnswerError(f"the label {label[:40]!r} must be one of {self.low} to {self.high}, or part of that range")

    def describe_known(self, right: Sequence[Value]) -> str:
        return str(right[0]) if len(right) == 1 else f"{right[0]} … {right[-1]}"

    def invent(self, merits: Sequence[float]) -> Value:
        steps = int(merits[0] ** 0.5 * len(self.values))
        return self.high - steps if self.lower_is_better else self.low + steps

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        """A rating misses by a little, not at random."""
        middle = sum(float(str(rating)) for rating in right) / len(right)
        meant = draw.gauss(middle, (1 - accuracy) * (self.high - self.low))
        return min(max(round(meant), self.low), self.high)

    def answer_schema(self) -> dict[str, Any]:
        return {"type": "integer", "minimum": self.low, "maximum": self.high}
