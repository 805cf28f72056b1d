"""One question of a study as a plan sees it: the range of its scores, and how often a system is judged."""

from dataclasses import dataclass
from math import comb

from crowdjury.analysis.inference.quantities import Bounds
from crowdjury.analysis.planning.size import StudySize
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers import Scorer, scorer_for
from crowdjury.analysis.scorers.sets.scorer import SetScorer

_MOST_COMPARED_DIRECTLY = 10  # systems


@dataclass(frozen=True)
class PlannedQuestion:
    """`per_item` counts a system's outputs or sets on an item, or for a choice the pairs in which two systems meet."""

    scorer: type[Scorer]
    bounds: Bounds
    systems: int
    per_item: float
    vote_variance: float = 0.0  # in a set, of what one vote gives an output, on a scale from 0 to 1

    @classmethod
    def of(cls, question: Measure, size: StudySize) -> "PlannedQuestion":
        scorer, systems = scorer_for(question.scale), max(size.systems, 1)
        units, bounds = max(size.units.get(question.about, 0), 1) / size.items, scorer.bounds(question) or (0, 1)
        if issubclass(scorer, SetScorer):
            shown = min(scorer.set_size(question), systems)
            return cls(
                scorer, scorer.bounds_among(shown), systems, units * shown / systems, scorer.vote_variance(shown)
            )
        if scorer.pairwise:
            return cls(scorer, bounds, systems, units / max(comb(systems, 2), 1))
        if question.about != "output":  # it has one score
            systems = 1
        return cls(scorer, bounds, systems, max(units / systems, 1))  # systems that share a text each have it

    @property
    def span(self) -> float:
        return self.bounds[1] - self.bounds[0]

    @property
    def gap_span(self) -> float:
        """The factor from a difference on the scale of 0 to 1 to one in the score's own units."""
        return self.span / 2 if self.scorer.pairwise else self.span

    @property
    def counts_verdicts(self) -> bool:
        """Whether a score is a share of majority verdicts, and not a mean of the votes themselves."""
        return (self.scorer.takes_method() or self.scorer.per_label) and not self.scorer.comparative

    @property
    def indirect(self) -> float:
        """The information on a pair from all the choices, as a multiple of that in their direct comparisons.

        Systems that meet seldom are compared through Bradley-Terry, to which each other rival adds half a pair.
        """
        if self.scorer.pairwise and (self.systems > _MOST_COMPARED_DIRECTLY or self.per_item < 1):
            return self.systems / 2
        return 1
