"""The scores of systems that met in sets, and their differences.

Both a mean rank and a best-worst score are a straight-line function of a system's wins less its losses against the
others in its sets. So a Bradley-Terry fit to those pairs says what the score would have been against all the other
systems equally. That *adjusted* score is the plain one wherever every pair met equally often.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity, Sample
from crowdjury.analysis.inference.regression import Effect, Regression
from crowdjury.analysis.scorers import bradley_terry
from crowdjury.analysis.scorers.base import sizes
from crowdjury.analysis.votes import Name, Votes, members

MOST_MODELLED = 200  # systems; the fit takes time with the cube of their number


@dataclass(frozen=True, eq=False, kw_only=True)
class SetFamily(Family):
    """`appearances` has, for each system, the vote behind each value of its sample."""

    appearances: Sequence[np.ndarray]
    adjusted: Regression | None  # where some sets lack some systems

    def contrast(self, a: int, b: int) -> Quantity | None:
        """Return the difference of the two scores in the sets that held both systems."""
        first, second = self._where_both(a, b), self._where_both(b, a)
        if not len(first.value):
            return None
        facts = {"items": len(first.items), "basis": "paired"}
        return Quantity(self.names(a, b), (first, second), self.difference_bounds, facts=facts)

    def best_contrast(self, a: int, b: int) -> Quantity | None:
        if self.adjusted is None:
            return self.contrast(a, b)
        facts = {"items": len(self._where_both(a, b).items), "basis": "Bradley-Terry"}
        names, bounds = self.names(a, b), self.difference_bounds
        return Effect(names, (), bounds, facts=facts, regression=self.adjusted, positions=(a, b))

    def _where_both(self, own: int, other: int) -> Sample:
        return self.scores[own].terms[0].where(np.isin(self.appearances[own], self.appearances[other]))


@dataclass(frozen=True, eq=False)
class SetVotes:
    """The votes on one test set and criterion. Each matrix has a row for each vote and a column for each output."""

    votes: Votes
    names: pd.Index
    system: np.ndarray  # a place in `names`, or -1 past the end of a smaller set
    merit: np.ndarray  # more for the output that was preferred
    value: np.ndarray  # what the output's system scored

    @property
    def complete(self) -> bool:
        """Whether every set held every system."""
        return bool(np.count_nonzero(self.system >= 0) == len(self.votes) * len(self.names))

    def family(self, name: Name, bounds: Bounds, extremes: tuple[float, float], *, lower_is_better: bool) -> SetFamily:
        """Score each system. `extremes` are the scores of one that loses to every rival, and of one that beats all."""
        vote, place = np.nonzero(self.system >= 0)
        by_system = members(self.system[vote, place], len(self.names))
        scores = [
            self._score(each, vote[own], place[own], bounds) for each, own in zip(self.names, by_system, strict=True)
        ]
        companions, adjusted = {}, None
        if len(scores) <= MOST_MODELLED and (strengths := self._strengths(scores)):
            companions["strength"] = strengths.effects()
            if not self.complete:
                adjusted = bradley_terry.against_all_rivals(strengths, *extremes)
                companions["adjusted"] = adjusted.effects(bounds)
        return SetFamily(
            name,
            scores,
            bounds,
            lower_is_better,
            companions=companions,
            rank_by="adjusted" if adjusted else "",
            appearances=[vote[own] for own in by_system],
            adjusted=adjusted,
        )

    def _score(self, system: str, vote: np.ndarray, place: np.ndarray, bounds: Bounds) -> Quantity:
        sample = Sample.of(self.votes.where(vote), self.value[vote, place], np.ones(len(vote)))
        return Quantity((system,), (sample,), bounds, share=True, facts={"n": len(vote), **sizes(sample)})

    def _strengths(self, scores: Sequence[Quantity]) -> Regression | None:
        """Fit Bradley-Terry to every pair within each answer (rank breaking). Two that it does not order are tied."""
        first, second = np.array(list(combinations(range(self.system.shape[1]), 2))).T
        vote, pair = np.nonzero(self.system[:, second] >= 0)
        first, second = first[pair], second[pair]
        earned = 0.5 + np.sign(self.merit[vote, first] - self.merit[vote, second]) / 2
        games = bradley_terry.Games(vote, self.system[vote, first], self.system[vote, second], earned)
        return bradley_terry.regression(games, self.votes, scores)
