"""A study reduced to what its power and its price depend on."""

from collections.abc import Mapping
from dataclasses import dataclass

from crowdjury.money import Money


@dataclass(frozen=True, kw_only=True)
class StudySize:
    """Sizes and costs before any refill. Costs are in cents and include fees."""

    items: int  # that people judge
    all_items: int  # with those outside the sample
    systems: int
    units: Mapping[str, int]  # by what they are about: "output", "pair", "set" or "item"
    votes_per_round: int  # when one person answers every question on every unit
    cents_per_round: float  # for that
    input_cents_per_round: float = 0.0  # for reading each page's input once more
    units_per_page: float = 1.0
    writing_cents: float = 0.0  # the whole writing stage, where there is one
    currency: str

    def votes(self, items: float, each: float) -> int:
        """Return the votes bought for this many items, with `each` people on the average unit."""
        return round(self.votes_per_round * each * items / self.items)

    def cost(self, items: float, each: float, written: float | None = None, *, rereadings: float = 0) -> Money:
        """Return what those votes cost. Texts are `written` for all the items, unless a smaller number is given.

        `rereadings` is as `extra_readings` returns it.
        """
        judging = self.cents_per_round * each + self.input_cents_per_round * rereadings
        writing = self.writing_cents * (written or self.items)
        return Money(round((judging * items + writing) / self.items), self.currency)


def extra_readings(further_votes: float, rounds: int, units_per_page: float) -> float:
    """Return how many more times a page's input is read than it would be if further votes came on full pages.

    The average unit gets `further_votes` over so many `rounds`. In each, the input is read if any unit needs a vote.
    """
    if further_votes <= 0 or rounds < 1:
        return 0.0
    chance = min(further_votes / rounds, 1)
    return max(rounds * (1 - (1 - chance) ** units_per_page) - further_votes, 0)
