"""Ratings standardised within each worker, and the variance of their means by the delta method.

A worker's mean and SD are estimated from the same ratings. So an item that is hard for every system moves the z-scores
far less than it moves the ratings, and a variance that took the z-scores as data would be much too large.
"""

from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import UNBOUNDED, Bounds, Quantity, Sample
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.votes import Votes, number_rows


def standardised(votes: Votes) -> np.ndarray:
    """Return each rating's z-score within its worker and criterion: by the population SD, and 0 where that is 0."""
    criterion, _ = number_rows(votes.units, ["criterion"])
    group, _ = pd.factorize(criterion.astype(np.int64)[votes.unit] * len(votes.workers) + votes.worker)
    mean, sd = _moments(votes, group)
    return (votes.value - mean[group]) / sd[group] + 0  # adding 0 turns -0.0 into 0.0


@dataclass(frozen=True, eq=False)
class Standardisation:
    """Each worker's mean and SD, and how they depend on the ratings. `votes` are all the ratings on one criterion."""

    votes: Votes

    def mean_z_score(self, plain: Quantity, scale: Bounds) -> "MeanZScore":
        """Return a `plain` mean of z-scores with the right variance. `scale` has the ends of the rating scale."""
        (sample,), bounds = plain.terms, UNBOUNDED
        if isfinite(scale[1] - scale[0]):
            mean, sd = (moment[sample.worker] for moment in self._by_worker)
            low, high = (float(sample.weight @ ((end - mean) / sd)) / (sample.weight.sum() or 1) for end in scale)
            if low < high:
                bounds = low, high
        return MeanZScore(plain.systems, plain.terms, bounds, facts=plain.facts, standardisation=self)

    def included_in(self, sample: Sample) -> Sample:
        """Return `sample` joined by the ratings that move its mean through their worker's mean and SD.

        Those have no weight, so they count only toward its variance.
        """
        cells, workers = self.votes.cells, len(self.votes.workers)
        weight = np.bincount(sample.worker, sample.weight, workers)[cells.worker]
        total = np.bincount(sample.worker, sample.weight * sample.value, workers)[cells.worker]
        on_mean, on_sd = self._influences
        push, zeros = -(weight * on_mean + total * on_sd), np.zeros(len(weight))
        others = Sample(zeros, zeros, cells.item, cells.worker, cells.document, push)
        return Sample.joined([sample, others.where(weight > 0)])

    @cached_property
    def _by_worker(self) -> tuple[np.ndarray, np.ndarray]:
        return _moments(self.votes, self.votes.worker)

    @cached_property
    def _influences(self) -> tuple[np.ndarray, np.ndarray]:
        """The influence of each worker's ratings of an item on that worker's mean and SD, in units of that SD."""
        votes, cells, (mean, sd) = self.votes, self.votes.cells, self._by_worker
        z, once = (votes.value - mean[votes.worker]) / sd[votes.worker], _once(votes)
        size = np.maximum(np.bincount(votes.worker, once), 1)[cells.worker]
        return cells.total(once * z) / size, cells.total(once * (z**2 - 1) / 2) / size


@dataclass(frozen=True, eq=False, kw_only=True)
class MeanZScore(Quantity):
    """A system's mean z-score. Its `bounds` are the mean z-scores of the ends of the rating scale."""

    standardisation: Standardisation

    def reported(self, statistic: float) -> float:
        return statistic  # the bounds are estimates too, so an interval may pass them

    def _variance(self, claim: Claim) -> Variance:
        return Quantity(self.systems, (self.standardisation.included_in(self.terms[0]),)).variance(claim)


def _moments(votes: Votes, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's mean and population SD. An SD of 0 is given as infinite, which makes the z-scores 0."""
    weight = _once(votes)
    size = np.maximum(np.bincount(group, weight), 1)
    mean = np.bincount(group, weight * votes.value) / size
    sd = np.sqrt(np.bincount(group, weight * (votes.value - mean[group]) ** 2) / size)
    return mean, np.where(sd > 1e-9 * np.abs(mean), sd, np.inf)


def _once(votes: Votes) -> np.ndarray:
    """Return weights under which a text that several outputs share counts once, as it was rated."""
    return (votes.unit == votes.shown).astype(float)
