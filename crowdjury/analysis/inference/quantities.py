"""Estimated quantities: each system's score and each pair's difference, traced back to the votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, isfinite, nan

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import FEW, Claim
from crowdjury.analysis.intervals import LEVEL, Variance, mean_interval, share_interval
from crowdjury.analysis.votes import Name, Votes

Bounds = tuple[float, float]
UNBOUNDED = (-inf, inf)
_NEAR_AN_END = 0.25  # of the scale
# By the rule of three, a sample can miss three items' worth of exceptions. Each is taken to lie half the scale away.
_UNSEEN = 3 * 0.5
_MOST_UNSEEN = 0.06  # of the scale, which is that allowance at 25 items
_LEAST_SHARED = 0.25  # of the items of the system that has fewer, for a comparison on shared items
_SAME_RATERS = 0.05  # the largest share of a system's votes that may come from other raters than its rival's


@dataclass(frozen=True, eq=False)
class Sample:
    """The votes behind one score, which is the weighted mean of `value`, in the units that are reported.

    An element is a vote, or all of one worker's votes on one item.

    Where `value` is a verdict, `push` is how far a vote pulls against the others on its output, in the same
    weighted terms. It sums to 0 over the output, so it moves only the workers' part of the variance.

    `shift` is how far the worker model moved the score from a plain count. The model may be wrong about that, and
    is fitted to these same votes, so the shift is added to the standard error as a further source of doubt.

    `error` is how far wrong verdicts may have put the score from the truth. The interval is longer on that side.
    """

    value: np.ndarray
    weight: np.ndarray
    item: np.ndarray
    worker: np.ndarray
    document: np.ndarray
    push: np.ndarray
    shift: float = 0.0
    error: float = 0.0

    @classmethod
    def of(cls, votes: Votes, value: np.ndarray, weight: np.ndarray) -> "Sample":
        return cls(value, weight, votes.item, votes.worker, votes.document, np.zeros(len(votes)))

    @classmethod
    def joined(cls, samples: Sequence["Sample"]) -> "Sample":
        columns = zip(*(each._arrays for each in samples), strict=True)
        value, weight, item, worker, document, push = map(np.concatenate, columns)
        return cls(value, weight, item, worker, document, push)

    def where(self, keep: np.ndarray) -> "Sample":
        if keep.all():
            return self
        value, weight, item, worker, document, push = (array[keep] for array in self._arrays)
        return Sample(value, weight, item, worker, document, push, self.shift, self.error)

    @cached_property
    def mean(self) -> float:
        return float(self.value @ self.weight / self.weight.sum()) if self.weight.any() else nan

    @cached_property
    def influence(self) -> np.ndarray:
        return (self.weight * (self.value - self.mean) + self.push) / (self.weight.sum() or 1)

    @cached_property
    def items(self) -> np.ndarray:
        """The codes of the items that count toward the mean."""
        return pd.unique(self.item[self.weight > 0])

    @cached_property
    def rater_shares(self) -> np.ndarray:
        """Each worker's share of the mean, by code."""
        return np.bincount(self.worker, self.weight) / (self.weight.sum() or 1)

    @cached_property
    def variance(self) -> Variance:
        """The variance over new documents and new raters."""
        return Claim().variance(self.influence, self.weight, self)

    def by_item(self) -> pd.Series:
        """Return the mean on each item, by the item's code."""
        total, size = np.bincount(self.item, self.weight * self.value), np.bincount(self.item, self.weight)
        items = np.flatnonzero(size)
        return pd.Series(total[items] / size[items], items)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.value, self.weight, self.item, self.worker, self.document, self.push


def rater_distance(a: Sample, b: Sample) -> float:
    """Return the share of one sample's weight that would have to change raters for both to have the same."""
    size = min(len(a.rater_shares), len(b.rater_shares))
    return 1 - float(np.minimum(a.rater_shares[:size], b.rater_shares[:size]).sum())


def same_raters(a: Sample, b: Sample) -> bool:
    """Say whether raters' leniency cancels, or nearly, in the difference of the two means."""
    return rater_distance(a, b) <= _SAME_RATERS


@dataclass(frozen=True, eq=False)
class Quantity:
    """A system's score or two systems' difference: the mean of the first of `terms`, less that of any second.

    A `share` is a proportion stretched over `bounds`, and gets Wilson's interval. `facts` are the further columns
    of its row, such as `n`. A difference is `paired` if both terms have the same items. A score with a `pool` takes
    its variance over new raters from there.
    """

    systems: tuple[str, ...]
    terms: tuple[Sample, ...]
    bounds: Bounds = UNBOUNDED
    share: bool = False
    paired: bool = True
    facts: Name = field(default_factory=dict)
    pool: "VariancePool | None" = None
    _variances: dict[Claim, Variance] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def statistic(self) -> float:
        """The figure that `variance` is of. It is the `value`, unless a model works on another scale."""
        return self.terms[0].mean - sum(term.mean for term in self.terms[1:])

    @property
    def value(self) -> float:
        return self.reported(self.statistic)

    def reported(self, statistic: float) -> float:
        """Return a statistic, or a limit of its interval, in the units of the tables and within the bounds."""
        return min(max(statistic, self.bounds[0]), self.bounds[1])

    def by_item(self) -> pd.Series:
        """Return the quantity on each item that has it, by the item's code."""
        first, *others = (term.by_item() for term in self.terms)
        return (first - others[0]).dropna() if others else first

    def variance(self, claim: Claim) -> Variance:
        if claim not in self._variances:
            if self.pool and claim.new_raters:
                self._variances[claim] = self.pool.variances(claim)[self.systems]
            else:
                self._variances[claim] = self._variance(claim)
        return self._variances[claim]

    def interval(self, claim: Claim, level: float = LEVEL) -> Bounds:
        """Return the interval of this quantity alone, for a sample whose size was fixed beforehand.

        Near an end of its scale a mean's votes are skewed, and Student's interval is too short on the inner side. There
        it is lengthened to hold Wilson's, and to allow for rare outlying items that the sample may have missed.
        """
        spread = self.variance(claim)
        if self.share:
            return self.limits(*self._wilson(spread, level))
        low, high = mean_interval(self.statistic, spread, level)
        if self._near_an_end:
            wilson = self._wilson(spread, level)
            low, high = self._with_unseen_items(min(low, wilson[0]), max(high, wilson[1]), spread)
        return self.limits(low, high)

    def limits(self, low: float, high: float) -> Bounds:
        """Return an interval for the statistic as it is reported, lengthened by any error of the verdicts."""
        error = self.terms[0].error - sum(term.error for term in self.terms[1:]) if self.terms else 0.0
        if len(self.systems) > 1 and error * self.statistic < 0:  # wrong verdicts hide differences, and make none
            error = 0.0
        return self.reported(low + min(error, 0)), self.reported(high + max(error, 0))

    @property
    def _near_an_end(self) -> bool:
        bottom, top = self.bounds
        distance = min(self.value - bottom, top - self.value)
        return len(self.systems) == 1 and distance < _NEAR_AN_END * (top - bottom) < inf

    def _with_unseen_items(self, low: float, high: float, spread: Variance) -> Bounds:
        """Lengthen an interval toward the middle of the scale, as far as rare outlying items could move the mean."""
        bottom, top = self.bounds
        reach = (top - bottom) * min(_UNSEEN / max(spread.items, 1), _MOST_UNSEEN)
        if top - self.value < self.value - bottom:
            return min(low, self.value - reach), high
        return low, max(high, self.value + reach)

    def _wilson(self, spread: Variance, level: float) -> Bounds:
        bottom, span = self.bounds[0], self.bounds[1] - self.bounds[0]
        share = min(max((self.value - bottom) / span, 0.0), 1.0)
        low, high = share_interval(share, spread.scaled(1 / span), level)
        return bottom + span * low, bottom + span * high

    def _variance(self, claim: Claim) -> Variance:
        first = self.terms[0]
        if len(self.terms) == 1:
            spread = claim.variance(first.influence, first.weight, first)
        else:
            spread = _of_difference(first, self.terms[1], claim)
        return spread if self.share else self._with_minimum(spread)  # Wilson's interval always has width

    def _with_minimum(self, spread: Variance) -> Variance:
        span = self.bounds[1] - self.bounds[0]
        if len(self.systems) > 1:  # had one item gone the other way, the t test would be close to a sign test
            span = 2 * abs(self.statistic) if abs(self.statistic) > 1e-9 else span / 2
        return spread.with_minimum_variance(span if isfinite(span) else 1.0)


@dataclass(frozen=True, eq=False)
class VariancePool:
    """The variance between raters, estimated from all systems together, as an analysis of variance pools its groups.

    One system's few raters, of whom one may have done most of it, cannot show how much raters differ. So raters are
    taken to account for the same share of every system's `vote_variances`, and so are documents where they are few.
    """

    scores: Sequence[Quantity]
    vote_variances: Sequence[float]
    raters: float  # the effective number over all systems, which sets the degrees of freedom
    _found: dict[Claim, dict[tuple[str, ...], Variance]] = field(default_factory=dict, init=False, repr=False)

    def variances(self, claim: Claim) -> dict[tuple[str, ...], Variance]:
        """Return each score's variance, by its `systems`."""
        if claim not in self._found:
            self._found[claim] = self._pooled(claim)
        return self._found[claim]

    def _pooled(self, claim: Claim) -> dict[tuple[str, ...], Variance]:
        found = {score.systems: score.variance(claim) for score in self.scores}
        usable = [
            (systems, own, scale)
            for (systems, own), scale in zip(found.items(), self.vote_variances, strict=True)
            if scale > 1e-12 and isfinite(own.total)
        ]
        rater_df = [own.workers - 1 for _, own, _ in usable]
        if sum(rater_df) < 1e-9:
            return found
        of_raters = np.average([own.worker * own.workers / scale for _, own, scale in usable], weights=rater_df)
        of_noise = np.average([own.noise * own.workers / scale for _, own, scale in usable], weights=rater_df)
        of_items = np.mean([own.item * own.items / scale for _, own, scale in usable])
        few_items = all(own.items < FEW for _, own, _ in usable)
        for systems, own, scale in usable:
            item = float(of_items * scale / own.items) if few_items else own.item
            worker, noise = (float(share * scale / own.workers) for share in (of_raters, of_noise))
            found[systems] = Variance(item, worker, own.items, self.raters, noise)
        return found


def _of_difference(a: Sample, b: Sample, claim: Claim) -> Variance:
    """Return the variance of the difference. Terms that share no item, or no rater, add theirs, as in Welch's test."""
    if not (len(a.items) and len(b.items)):
        return Variance(nan, 0.0, 0, 1)
    both = Sample.joined([a, b])
    weight = np.concatenate([a.weight / a.weight.sum(), b.weight / b.weight.sum()])
    spread = claim.variance(np.concatenate([a.influence, -b.influence]), weight, both)
    other_items = not np.isin(claim.clusters(a), claim.clusters(b)).any()
    other_raters = claim.new_raters and rater_distance(a, b) > 1 - 1e-9
    if other_items or other_raters:
        of_a, of_b = (claim.variance(term.influence, term.weight, term) for term in (a, b))
        if other_items:
            item, items = of_a.item + of_b.item, of_a.items + of_b.items - 1
            if item > 0:
                items = 1 + item**2 / (of_a.item**2 / (of_a.items - 1) + of_b.item**2 / (of_b.items - 1))
            spread = replace(spread, item=item, items=items)
        if other_raters:
            workers = min(of_a.workers, of_b.workers)
            # One rater's leniency cannot be told from the quality of the only system that they saw.
            worker = of_a.worker + of_b.worker if workers > 1 else nan
            spread = replace(spread, worker=worker, workers=workers, noise=of_a.noise + of_b.noise)
    return spread.plus(a.shift - b.shift)


@dataclass(frozen=True, eq=False)
class Family:
    """The systems of one test set, question and label, which are compared with each other.

    `companions` are other scores of the same systems by column name, such as "z", and `rank_by` names the one that
    orders them where the plain score would mislead. `also_compared` are companions whose differences are shown too.
    """

    name: Name
    scores: Sequence[Quantity]
    bounds: Bounds = UNBOUNDED
    lower_is_better: bool = False
    ranked: bool = True  # false where no end of the scale is known to be the good one
    paired: bool = True  # false where the answers decide which items a system has
    companions: Mapping[str, Sequence[Quantity]] = field(default_factory=dict)
    also_compared: Mapping[str, "Family"] = field(default_factory=dict)
    rank_by: str = ""
    rank_if_reversed: str = ""  # a companion to rank by only if a test shows the plain scores' order to be wrong

    @property
    def difference_bounds(self) -> Bounds:
        span = self.bounds[1] - self.bounds[0]
        return -span, span

    def contrast(self, a: int, b: int) -> Quantity | None:
        """Return score `a` less score `b`, on their shared items if they have enough. None if nothing links them."""
        (first,), (second,) = self.scores[a].terms, self.scores[b].terms
        shared = first.items[np.isin(first.items, second.items)]
        fewer = min(len(first.items), len(second.items))
        paired = self.paired and len(shared) >= max(min(fewer, 2), _LEAST_SHARED * fewer)
        if paired:
            first, second = (term.where(np.isin(term.item, shared)) for term in (first, second))
        items = len(shared) if paired else len(first.items) + len(second.items) - len(shared)
        facts = {"items": items, "basis": "paired" if paired else "unpaired"}
        return Quantity(self.names(a, b), (first, second), self.difference_bounds, paired=paired, facts=facts)

    def best_contrast(self, a: int, b: int) -> Quantity | None:
        """Return the same difference as `contrast`, from a model of all the votes where that is the sounder way."""
        return self.contrast(a, b)

    def names(self, a: int, b: int) -> tuple[str, ...]:
        return self.scores[a].systems + self.scores[b].systems
