"""Repeated confidence intervals (Jennison and Turnbull 1989) for a study that may stop early.

They are the report's own intervals at the stricter level of the look that the study has reached, and hold at all its
planned looks at once. So they are valid whichever look it stops at, and whichever look a system leaves at.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb, isfinite, nan

import numpy as np

from crowdjury.analysis.inference.claims import Sizes
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.inference.interface import Estimate
from crowdjury.analysis.inference.looks import level_at
from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity
from crowdjury.analysis.intervals import LEVEL, mean_interval
from crowdjury.analysis.scorers.choice import ChoiceFamily

ALPHA = 1 - LEVEL
SURPRISE = 0.5  # of the scale: how far from the others one more item is supposed to lie


@dataclass(frozen=True, kw_only=True)
class GroupSequential(Fixed):
    """Inference after `items` items. `left_after` has the items after which each system that left a race did so."""

    until: str
    looks: tuple[int, ...]
    items: int
    comparative: bool  # its votes compare outputs, so that a model of them allows for the rivals met
    pairwise: bool
    left_after: Mapping[str, int] = field(default_factory=dict)
    history: str = ""  # how the study was set to stop, and how it ended

    @property
    def fixed_sample(self) -> bool:
        return False

    @property
    def uses_models(self) -> bool:
        return self.comparative

    @property
    def signature(self) -> str:
        looks = "stop-at-width" if self.until == "width" else f"looks={len(self.looks)}"
        return f"interval:95%,{self.clusters},{looks}|pairs:holm"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [f"{self.history} The intervals allow for stopping early."]
        if self.left_after:
            notes.append(
                "A system left once it was unlikely to win, and is listed below those that stayed longer. "
                + ("Its votes end there." if self.pairwise else "Its score is for the items up to then.")
            )
        if self.until == "best" and self.pairwise:
            notes.append(
                "Where not every pair was judged on every item, best-worst is what the Bradley-Terry strengths "
                "predict against all the other systems."
            )
        return tuple(notes)

    @property
    def caveat(self) -> str:
        return "intervals allow for stopping early"

    @property
    def columns(self) -> Mapping[str, str]:
        return {"Left after": "left_after"} if self.left_after else {}

    @property
    def dropped(self) -> Collection[str]:
        return self.left_after.keys()

    def scores(self, family: Family) -> list[Estimate]:
        scores = family.scores
        if self.until == "best" and isinstance(family, ChoiceFamily):
            scores = family.against_all_rivals()  # those who stay meet ever stronger rivals
        estimates = []
        for score in scores:
            extra = {"left_after": self.left_after.get(score.systems[0], nan)} if self.until == "best" else {}
            estimates.append(Estimate(score.value, *self._interval(score), extra=extra))
        return estimates

    def alpha_share(self, quantities: Sequence[Quantity]) -> np.ndarray:
        """Return the part of its error rate that each test may use at its look.

        It is worked out for the first and strictest of Holm's steps. The later steps could use slightly more.
        """
        return np.array([self._share(quantity, len(quantities)) for quantity in quantities])

    def lead(self, family: Family, a: int, b: int) -> float:
        """Return the least by which system `a` is better than `b`, by the intervals for all pairs, or NaN."""
        quantity = family.best_contrast(a, b) if self.uses_models else family.contrast(a, b)
        if quantity is None:
            return nan
        pairs = comb(len(family.scores), 2)
        low, high = quantity.interval(self.claim_for(quantity), 1 - ALPHA / pairs * self._share(quantity, pairs))
        return -high if family.lower_is_better else low

    def order(self, family: Family, estimates: Sequence[Estimate]) -> list[int]:
        stayed_for = [self.left_after.get(score.systems[0], self.looks[-1] + 1) for score in family.scores]
        return sorted(super().order(family, estimates), key=lambda position: -stayed_for[position])

    def scope(self, sizes: Sizes) -> str:
        if not sizes.votes or self.until == "width":
            return super().scope(sizes)
        return (
            f"{super().scope(sizes)} A study that stops on a clear lead tends to overstate it, so trust the intervals "
            "more than the scores."
        )

    def description(self, sizes: Sizes) -> str:
        if self.until == "width":
            method = "They allow for one more outlying item, since stopping on a width favours samples that lack one."
        else:
            method = (
                f"They are repeated confidence intervals, which hold at all {len(self.looks)} planned looks at once "
                "by Lan-DeMets alpha spending."
            )
        return f"{self.history} {super().description(sizes)} {method}"

    def _interval(self, score: Quantity) -> Bounds:
        """Return a score's interval. A mean's allows for one more outlying item, as a share's does already.

        Where most ratings are near the top, the first few items often hold no low one, and look far too sure.
        """
        level, span = 1 - ALPHA * self._share(score, 1), score.bounds[1] - score.bounds[0]
        if score.share or not score.terms or not isfinite(span):
            return score.interval(self.claim, level)
        spread = score.variance(self.claim)
        low, high = mean_interval(score.value, spread.plus(SURPRISE * span / max(spread.items, 1)), level)
        return score.reported(low), score.reported(high)

    def _share(self, quantity: Quantity, tests: int) -> float:
        if self.until == "width":  # a width says little about where an interval lies (Chow and Robbins 1965)
            return 1.0
        items = min(self.left_after.get(system, self.items) for system in quantity.systems)
        return level_at(items, self.looks, ALPHA / tests) / (ALPHA / tests)
