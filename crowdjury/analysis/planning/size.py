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
    writing_cents: float = 0.0  # the whole writing stage, where there is one
    currency: str

    def votes(self, items: float, each: float) -> int:
        """Return the votes bought for this many items, with `each` people on the average unit."""
        return round(self.votes_per_round * each * items / self.items)

    def cost(self, items: float, each: float, written: float | None = None) -> Money:
        """Return what those votes cost. Texts are `written` for all the items, unless a smaller number is given."""
        writing = self.writing_cents * (written or self.items)
        return Money(round((self.cents_per_round * each * items + writing) / self.items), self.currency)
