"""Any number of categories."""

import json
import random
import re
from collections.abc import Sequence
from typing import Any

from crowdjury.hits.questions.base import AnswerError, Option, Question, Value
from crowdjury.hits.questions.category import CategoryTable, categories_key, category_options
from crowdjury.language import default_wording

NONE = default_wording("(none of these)")  # what the page posts when no category applies
_MADE_UP_SHARE = 0.3  # of the categories that apply


class Categories(Question):
    """Every category that applies, which may be none. A system gets a percent for each category."""

    scale = "multiple"
    answer_seconds = 7

    categories: CategoryTable = categories_key()

    @property
    def options(self) -> tuple[Option, ...]:
        return category_options(self.categories)

    def parse(self, posted: Sequence[str]) -> Value:
        """The page offers "None of these", which posts `NONE`. MTurk joins a field's values with a bar."""
        ticked = set()
        for value in posted:
            ticked.update([value] if value in self.categories else value.split("|"))
        if unknown := ticked - {*self.categories, NONE}:
            raise AnswerError(f"holds {min(unknown)[:40]!r}, which the page does not offer")
        return [name for name in self.categories if name in ticked]

    def post(self, value: Value) -> list[str]:
        return [str(name) for name in value] if isinstance(value, list) and value else [NONE]

    def label(self, value: Value) -> str:
        return json.dumps(value, ensure_ascii=False)

    def known(self, label: str) -> tuple[Value, ...]:
        """A label lists all the categories that apply, with commas, semicolons or bars between them, or is "none"."""
        names = [label] if label in self.categories else re.split(r"\s*[,;|]\s*", label)
        if label.casefold() == "none" and label not in self.categories:
            return ([],)
        if unknown := [name for name in names if name not in self.categories]:
            raise AnswerError(f"{unknown[0][:40]!r} must be none, or among {', '.join(self.categories)}")
        return (self.parse(names),)

    def chance(self, right: Sequence[Value]) -> float:
        """Someone who guesses ticks about one box, which is far likelier to be right than a random set."""
        return 1 / (len(self.categories) + 1)

    def invent(self, merits: Sequence[float]) -> Value:
        draw = random.Random(merits[0])
        return [name for name in self.categories if draw.random() < _MADE_UP_SHARE]

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        ticked = set(self.post(right[0]))
        if draw.random() >= accuracy:
            ticked ^= {draw.choice(list(self.categories))}
        return self.parse(list(ticked))

    def answer_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string", "enum": list(self.categories)}}
