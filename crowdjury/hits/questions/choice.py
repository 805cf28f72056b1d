"""A choice between two outputs."""

from collections.abc import Sequence

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import Option, SingleOptionQuestion, Value
from crowdjury.language import default_wording

_OTHER = {"a": "b", "b": "a"}


class Choice(SingleOptionQuestion):
    """The better of two outputs. [pairwise] says which systems meet on each item."""

    scale = "choice"
    subjects = ("pair",)
    answer_seconds = 8

    ties: bool = key(True, "Whether a worker may call two outputs equally good.")

    @property
    def options(self) -> tuple[Option, ...]:
        """The values name a pair's outputs in their stored order, on whichever side a worker sees them."""
        sides = (
            Option("a", default_wording("The first"), key="1"),
            Option("b", default_wording("The second"), key="2"),
        )
        return (*sides, Option("tie", default_wording("They are equally good"), key="3")) if self.ties else sides

    def mirrored(self, value: Value) -> Value:
        return _OTHER.get(str(value), value)

    def invent(self, merits: Sequence[float]) -> Value:
        return "a" if merits[0] > merits[1] else "b"
