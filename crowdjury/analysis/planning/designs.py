"""The designs by which a study could answer a question, what each should cost, and which is cheapest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import comb

from crowdjury.analysis.inference.group_sequential import SURPRISE
from crowdjury.analysis.inference.looks import planned_looks
from crowdjury.analysis.planning import power
from crowdjury.analysis.planning.outlook import DISAGREEMENT, Outlook, thrifty_votes
from crowdjury.analysis.planning.scale import PlannedQuestion
from crowdjury.analysis.planning.size import StudySize, extra_readings
from crowdjury.money import Money

SURE = 0.99  # no forecast claims a higher chance
_FIRST = 0.95  # coming first is far easier than a significant lead, so more is asked of it
_LEAST_SAMPLE = 10  # items; an interval from fewer rests on too rough a variance to advise
_FEWER_VOTES = 9  # the most that is tried in place of a study's own number


@dataclass(frozen=True, kw_only=True)
class CostedDesign:
    """Values for the [collect] table, with the `items` and `cost` that they should take on average."""

    votes: int
    way: str = "fixed"
    until: str = "all"
    sample: int | None = None
    items: float
    each: float  # votes on the average unit of those items
    cost: Money
    chance: float = 1.0  # of answering the question


@dataclass(frozen=True)
class Planner:
    """Costs the designs of one study. Gaps and widths are shares of the scale, with the study's own number of votes."""

    size: StudySize
    outlook: Outlook
    workers: int
    wave: int | None
    question: PlannedQuestion
    thrifty_share: float  # of the units, those on which votes can be cut short

    @property
    def pairs(self) -> int:
        return comb(self.size.systems, 2)

    def fixed(self, items: int, votes: int) -> CostedDesign:
        sample = items if items < self.size.all_items else None
        return CostedDesign(
            votes=votes, sample=sample, items=items, each=votes, cost=self.size.cost(items, votes, items)
        )

    def thrifty(self, design: CostedDesign) -> CostedDesign:
        """Return the same design with thrifty votes, where those save anything."""
        if not self.thrifty_share or design.votes < 3:
            return design
        bought, majority = thrifty_votes(design.votes, self.outlook.disagreement or DISAGREEMENT), design.votes // 2 + 1
        each = design.each * (1 - self.thrifty_share * (1 - bought / design.votes))
        rereadings = extra_readings(bought - majority, design.votes - majority, self.size.units_per_page)
        rereadings *= self.thrifty_share * design.each / design.votes
        cost = self.size.cost(design.items, each, design.sample, rereadings=rereadings)
        return replace(design, way="thrifty", each=each, cost=cost)

    def until_decided(self, gap: float, votes: int) -> CostedDesign:
        outlook, kept = self.outlook.with_votes(votes)
        items, chance = power.items_until_decided(gap * kept, outlook.gap_noise, self.workers, self.pairs, self.looks)
        return self._sequential("decided", votes, items, votes, chance)

    def until_best(self, gap: float, votes: int) -> CostedDesign:
        outlook, kept = self.outlook.with_votes(votes)
        direct = outlook.gap_noise.divided_by(1 / self.question.indirect)
        items, share, chance = power.cost_until_best(
            gap * kept, direct, self.workers, self.size.systems, self.looks, pairwise=self.question.scorer.pairwise
        )
        return self._sequential("best", votes, items, votes * share * self.size.items / items, chance)

    def until_width(self, width: float, votes: int) -> CostedDesign:
        noise = self.outlook.with_votes(votes)[0].noise
        items = power.items_until_width(width, noise, self.workers, self.looks, SURPRISE)
        return self._sequential("width", votes, items or self.size.items, votes, 1.0 if items else 0.0)

    def fixed_for_gap(self, gap: float, chance: float) -> list[CostedDesign]:
        """Return, for each number of votes, the smallest fixed design that finds `gap` with at least this chance."""
        return self._smallest(
            lambda outlook, kept, items: power.power(gap * kept, outlook.gap_noise.at(items, self.workers), self.pairs),
            chance,
        )

    def fixed_for_best(self, gap: float, chance: float) -> list[CostedDesign]:
        """Do as `fixed_for_gap`, for the chance of ranking the best system first."""
        systems = self.size.systems

        def first(outlook: Outlook, kept: float, items: int) -> float:
            meetings = items * systems / 2 / self.question.indirect if self.question.scorer.pairwise else items
            return power.chance_of_ranking_first(gap * kept, outlook.gap_noise.at(meetings, self.workers), systems)

        return self._smallest(first, chance)

    def fixed_for_width(self, width: float) -> list[CostedDesign]:
        """Do as `fixed_for_gap`, for a width. A share of verdicts keeps its votes, since fewer would shift it."""
        found = self._smallest(lambda outlook, _, items: power.width(outlook.noise.at(items, self.workers)) <= width, 1)
        return [each for each in found if self.outlook.disagreement is None or each.votes == self.outlook.votes]

    def for_gap(self, gap: float) -> list[CostedDesign]:
        """Return the designs, fixed or not, that find `gap` four times in five."""
        sequential = (self.until_decided(gap, votes) for votes in self._vote_counts())
        found = [*self.fixed_for_gap(gap, power.POWER), *(each for each in sequential if each.chance >= power.POWER)]
        return [self.thrifty(design) for design in found]

    def for_best(self, gap: float) -> list[CostedDesign]:
        """Return the designs that rank first a system which leads by `gap`, 19 times in 20."""
        races = (self.until_best(gap, votes) for votes in self._vote_counts())
        found = [*self.fixed_for_best(gap, _FIRST), *(each for each in races if each.chance >= _FIRST)]
        return [self.thrifty(design) for design in found]

    @property
    def looks(self) -> tuple[int, ...]:
        return planned_looks(self.size.items, self.wave)

    def _sequential(self, until: str, votes: int, items: float, each: float, chance: float) -> CostedDesign:
        sample = self.size.items if self.size.items < self.size.all_items else None
        cost = self.size.cost(items, each)
        return CostedDesign(
            votes=votes, until=until, sample=sample, items=items, each=each, cost=cost, chance=min(chance, SURE)
        )

    def _vote_counts(self) -> Iterator[int]:
        """Yield the study's own number of votes and those below it. A majority takes an odd number."""
        own = self.outlook.votes
        yield from range(1, min(own, _FEWER_VOTES + 1), 1 if self.outlook.disagreement is None else 2)
        yield own

    def _smallest(self, chance_of: Callable[[Outlook, float, int], float], chance: float) -> list[CostedDesign]:
        """Size a fixed design for each number of votes. `chance_of` takes the outlook, the gap left and the items."""
        designs = []
        for votes in self._vote_counts():
            chance_at = partial(chance_of, *self.outlook.with_votes(votes))
            if items := self._fewest_items(chance_at, chance):
                designs.append(replace(self.fixed(items, votes), chance=min(chance_at(items), SURE)))
        return designs

    def _fewest_items(self, chance_at: Callable[[int], float], chance: float) -> int | None:
        items = power.fewest(lambda items: chance_at(items) >= chance, self.size.all_items)
        return None if items is None else max(items, min(_LEAST_SAMPLE, self.size.all_items))


def cheapest(designs: list[CostedDesign]) -> CostedDesign | None:
    return min(designs, key=lambda design: design.cost.cents, default=None)
