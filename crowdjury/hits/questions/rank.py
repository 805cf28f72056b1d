"""A ranking of three or more outputs."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import AnswerError, Value
from crowdjury.hits.questions.set_question import SetQuestion, numbers_in

TIES_HELP = "Whether a worker may give two outputs the same rank."
_MOST_ACCEPTED = 100  # answers to one question of a test, whose AnswerKey lists them all


class Rank(SetQuestion):
    """A rank for each of three or more outputs, with 1 for the best. A system's score is its mean rank."""

    scale = "ranking"
    answer_seconds = 20
    seconds_per_output = 5

    ties: bool = key(True, TIES_HELP)

    @property
    def descending(self) -> bool:
        return True

    @property
    def settings(self) -> dict[str, Value]:
        return super().settings | {"ties": self.ties}

    @property
    def guidance(self) -> str:
        if self.ties:
            return (
                "List the letters of all the outputs from best to worst, in groups of equally good ones, "
                'as in [["B"], ["A", "C"]].'
            )
        return 'List the letters of all the outputs from best to worst, as in ["B", "A", "C"].'

    def parse(self, posted: Sequence[str]) -> Value:
        """Ranks are kept as entered, so 1, 1, 2 and 1, 1, 3 are two ways to give one order."""
        ranks = self.posted_numbers(posted)
        if not all(1 <= rank <= self.count for rank in ranks):
            raise AnswerError(f"holds a rank outside 1 to {self.count}")
        if not self.ties and len(set(ranks)) < len(ranks):
            raise AnswerError("gives two outputs one rank, which the page does not allow")
        return list(ranks)

    def post_in_test(self, value: Value) -> list[str]:
        """A test's page closes the gaps between ranks, so that each order is posted in one way."""
        ranks = numbers_in(value)
        return self.post([sorted(set(ranks)).index(rank) + 1 for rank in ranks])

    def describe(self, value: Value) -> str:
        return self.order_text(numbers_in(value), " = ")

    def describe_known(self, right: Sequence[Value]) -> str:
        return self.order_text(numbers_in(right[0]), ", ")

    def known(self, label: str) -> tuple[Value, ...]:
        """A known answer is one ranking. Outputs that share a rank in it may be given in any order."""
        return (self._ranks(self.tiers_in(label)),)

    def is_right(self, value: Value, right: Sequence[Value]) -> bool:
        if value is None:
            return False
        both = zip(numbers_in(right[0]), numbers_in(value), strict=True)
        return all(a < b for (known_a, a), (known_b, b) in itertools.permutations(both, 2) if known_a < known_b)

    def accepted(self, right: Sequence[Value]) -> Sequence[Value]:
        orders = [list(itertools.islice(self._orders(tier), _MOST_ACCEPTED + 1)) for tier in _tiers(right[0])]
        if math.prod(map(len, orders)) > _MOST_ACCEPTED:
            raise AnswerError(
                f"more than {_MOST_ACCEPTED} rankings agree with {self.describe_known(right)}, which is too many for "
                "a test. Give more of the order, or fewer outputs"
            )
        return [self._ranks([tier for part in parts for tier in part]) for parts in itertools.product(*orders)]

    def chance(self, right: Sequence[Value]) -> float:
        sizes = Counter(numbers_in(right[0])).values()
        return math.prod(map(math.factorial, sizes)) / math.factorial(sum(sizes))

    def invent(self, merits: Sequence[float]) -> Value:
        order = sorted(range(len(merits)), key=lambda place: -merits[place])
        return self._ranks([[place] for place in order])

    def simulate(self, right: Sequence[Value], accuracy: float, draw: random.Random) -> Value:
        """A worker who errs swaps two neighbours in the true order."""
        tiers = [draw.sample(tier, len(tier)) for tier in _tiers(right[0])]
        if draw.random() >= accuracy and len(tiers) > 1:
            upper, lower = draw.choice(list(itertools.pairwise(tiers)))
            upper[-1], lower[0] = lower[0], upper[-1]
        return self._ranks([[place] for tier in tiers for place in tier])

    def answer_schema(self) -> dict[str, Any]:
        letters = {"type": "array", "items": {"type": "string", "enum": self.letters}}
        return {"type": "array", "items": letters} if self.ties else letters

    def read_reply(self, answer: Value) -> Value:
        if not isinstance(answer, list):
            raise AnswerError("is not of the type that was asked for")
        groups = [group if isinstance(group, list) else [group] for group in answer]
        tiers = [[self.place_of(letter) for letter in group] for group in groups if group]
        if sorted(place for tier in tiers for place in tier) != list(range(self.count)):
            raise AnswerError("does not name each output once")
        return self.parse(self.post(self._ranks(tiers)))

    def _orders(self, places: list[int]) -> Iterator[list[list[int]]]:
        """Yield every way to order these outputs, as tiers."""
        if not places:
            yield []
            return
        for size in range(1, len(places) + 1) if self.ties else (1,):
            for top in itertools.combinations(places, size):
                for rest in self._orders([place for place in places if place not in top]):
                    yield [list(top), *rest]

    @staticmethod
    def _ranks(tiers: Sequence[Sequence[int]]) -> Value:
        ranks = {place: rank for rank, tier in enumerate(tiers, 1) for place in tier}
        return [ranks[place] for place in sorted(ranks)]


def _tiers(value: Value) -> list[list[int]]:
    """Return the places of the outputs that have each rank, the best first."""
    ranks = numbers_in(value)
    return [[place for place, own in enumerate(ranks) if own == rank] for rank in sorted(set(ranks))]
