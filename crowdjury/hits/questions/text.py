"""Free text."""

import random
from collections.abc import Sequence
from typing import Any

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Question, Value

_OPENINGS = ("It seems to be", "I take it to be", "Perhaps it is", "It could be", "Most likely it is")
_ENDINGS = ("what it says", "about something else", "one of a kind", "part of a larger whole", "a matter of taste")


class Text(Question):
    """Free text, kept exactly as typed. It is listed in the report, and not scored."""

    scale = "text"
    answer_seconds = 28

    max_length: int = key(2000, "The longest answer, in characters.", ge=1, le=20_000)

    def parse(self, posted: Sequence[str]) -> Value:
        if len(posted) != 1:
            raise AnswerError(f"has {len(posted)} values")
        text = posted[0].replace("\r\n", "\n")  # a browser posts each line break as these two characters
        if len(text) > self.max_length:
            raise AnswerError(f"is over {self.max_length} characters")
        return text

    def post(self, value: Value) -> list[str]:
        return [str(value)]

    def expected_seconds(self, usual: float | None = None) -> float:
        """The study's figure for one answer is for a click, and writing takes longer."""
        return super().expected_seconds()

    def invent(self, merits: Sequence[float]) -> Value:
        return self.guess(random.Random(merits[0]))

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        return self.guess(draw)

    def guess(self, draw: random.Random) -> Value:
        text = f"{draw.choice(_OPENINGS)} {draw.choice(_ENDINGS)} (simulated {draw.randrange(1000)})"
        return text[-self.max_length :]

    def answer_schema(self) -> dict[str, Any]:
        return {"type": "string", "maxLength": self.max_length}
