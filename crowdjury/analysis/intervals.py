"""Intervals for an estimate whose votes share items and share workers."""

from dataclasses import dataclass, replace
from math import inf, isnan, nan, sqrt

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Variance:
    """The variance of an estimate, as the sum of a part from sampling items and a part from sampling workers.

    `workers` is an effective number: it is lower than the head count when a few did most of the work.
    `noise` is the item noise that had to be taken off the differences between workers to find their part.
    """

    item: float
    worker: float
    items: float
    workers: float
    noise: float = 0.0

    @property
    def total(self) -> float:
        return self.item + self.worker

    @property
    def df(self) -> float:
        """Degrees of freedom: a harmonic mean of the two parts', by the less certain one's share of the error.

        Satterthwaite's rule gives that share far less weight, and is too bold when three workers, or three items,
        happen to be alike. Where workers split the items among them, noise can hide their part altogether, so it has
        a say too.
        """
        item_df, worker_df = max(self.items - 1, 1), max(self.workers - 1, 1)
        if not self.total > 0:
            return item_df
        if item_df < worker_df:
            of_workers = 1 - sqrt(self.item / self.total)
        else:
            of_workers = max(sqrt(self.worker / self.total), min(self.noise / self.total, 1) ** 2)
        return 1 / ((1 - of_workers) / item_df + of_workers / worker_df)

    def plus(self, error: float) -> "Variance":
        """Add an independent standard error."""
        return replace(self, item=self.item + error**2)

    def scaled(self, factor: float) -> "Variance":
        """Return the variance of the estimate times `factor`."""
        square = factor**2
        return replace(self, item=self.item * square, worker=self.worker * square, noise=self.noise * square)

    def with_minimum_variance(self, span: float) -> "Variance":
        """Replace a variance of 0 with the one that a single item, differing by `span`, would give."""
        return replace(self, item=(span / self.items) ** 2) if self.total <= 1e-18 * span**2 else self


def variance(influence: np.ndarray, weight: np.ndarray, item: np.ndarray, worker: np.ndarray | None) -> Variance:
    """Return the two-way clustered variance (Cameron, Gelbach and Miller 2011) of an estimate.

    Each vote has an `influence` on the estimate (these sum to 0), a `weight` in it, and integer codes for its item
    and worker. The item part is NaN with one item. The worker part is 0 with one worker, or where `worker` is None
    because the workers are taken as given.
    """
    item = _compact(item)
    items = int(np.count_nonzero(np.bincount(item, weight)))
    if items < 2:
        return Variance(nan, 0.0, items, 1)
    by_item = np.bincount(item, influence)
    squares = float(by_item @ by_item)
    correction = items / (items - 1)
    if worker is None:
        return Variance(correction * squares, 0.0, items, 1)

    worker = _compact(worker)
    share = np.bincount(worker, weight) / weight.sum()
    concentration = float(share @ share)
    if np.count_nonzero(share) < 2:
        return Variance(correction * squares, 0.0, items, 1)

    # A worker's total holds that worker's habit and also item noise, which the item part has counted already.
    # Measuring the noise about each item's own total keeps this unbiased when a few workers see every item.
    cell_item, cell_worker, by_cell = _cell_totals(item, worker, influence)
    own = by_cell * (by_cell - 2 * share[cell_worker] * by_item[cell_item])
    noise = np.bincount(cell_worker, own, len(share)) + share**2 * squares
    # As in an unbalanced analysis of variance, all workers inform one spread of habits.
    pooling = np.divide(correction * concentration / (1 - concentration), share, np.zeros(len(share)), where=share > 0)
    apparent, hidden = float(pooling @ np.bincount(worker, influence) ** 2), float(pooling @ noise)
    return Variance(correction * squares, max(apparent - hidden, 0.0), items, 1 / concentration, hidden)


def mean_interval(estimate: float, variance: Variance, level: float = LEVEL) -> tuple[float, float]:
    """Return a t interval, or NaNs where the variance is unknown."""
    reach = _critical(variance, level) * sqrt(variance.total)
    return estimate - reach, estimate + reach


def share_interval(share: float, variance: Variance, level: float = LEVEL) -> tuple[float, float]:
    """Return Wilson's interval for a share from 0 to 1, at its effective sample size (Korn and Graubard 1998).

    A share of 0 or 1 shows nothing of the clustering, so each item then counts as one observation.
    """
    if share > 0.5:
        low, high = share_interval(1 - share, variance, level)
        return 1 - high, 1 - low
    if isnan(variance.total):
        return nan, nan
    size = share * (1 - share) / variance.total if share > 1e-12 and variance.total > 1e-18 else variance.items

    def wilson(observed: float, level: float, side: int) -> float:
        pull = _critical(variance, level) ** 2 / size
        return (observed + pull / 2 + side * sqrt(pull * (observed * (1 - observed) + pull / 4))) / (1 + pull)

    if share == 0.5:  # neither end is the nearer
        return wilson(share, level, -1), wilson(share, level, 1)
    # Even a share of 0 cannot rule out the values nearest to 0, so the test of those has all its error to spend
    # on the other side, as in Sterne's (1954) interval.
    low = min(max(wilson(0, level, 1), wilson(share, level, -1)), wilson(share, 2 * level - 1, -1))
    return max(min(low, share), 0.0), wilson(share, level, 1)


def p_value(estimate: float, variance: Variance) -> float:
    """Return the two-sided p-value against 0 that goes with `mean_interval`."""
    if variance.total == 0:
        return 1.0 if estimate == 0 else 0.0
    return float(2 * stdtr(variance.df, -abs(estimate) / sqrt(variance.total)))


def clustered_mean(
    values: ArrayLike, items: ArrayLike, *, bounds: tuple[float, float] | None = None
) -> tuple[float, float, float]:
    """Return the mean of `values` and its 95% interval over items, cut to `bounds`. One item gives NaN limits."""
    value = np.asarray(values, dtype=float)
    item, _ = pd.factorize(np.asarray(items))
    mean = float(value.mean())
    spread = variance((value - mean) / len(value), np.ones(len(value)), item, None)
    low, high = np.clip(mean_interval(mean, spread), *(bounds or (-inf, inf)))
    return mean, float(low), float(high)


def _critical(variance: Variance, level: float) -> float:
    return float(stdtrit(variance.df, (1 + level) / 2))


def _cell_totals(item: np.ndarray, worker: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the item, the worker and the total of `values` for each pair of the two."""
    workers = int(worker.max()) + 1
    cell = item.astype(np.int64) * workers + worker
    if cell.max() < len(cell):  # most pairs occur, so counting is quicker than hashing
        cells = np.arange(cell.max() + 1)
    else:
        cell, cells = pd.factorize(cell)
    return cells // workers, cells % workers, np.bincount(cell, values)


def _compact(codes: np.ndarray) -> np.ndarray:
    """Renumber codes that are few for their range, so that the work grows with the votes and not with the study."""
    return pd.factorize(codes)[0] if codes.max(initial=0) > 3 * len(codes) + 1000 else codes
