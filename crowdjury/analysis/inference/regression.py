"""Scores and differences from a regression on all of a family's votes, with cluster-robust (sandwich) variances."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from crowdjury.analysis.inference.claims import Claim, Clustered
from crowdjury.analysis.inference.quantities import UNBOUNDED, Bounds, Quantity
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.votes import number_codes

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Regression:
    """An `effect` for each system. The votes' influences on the effects are `residuals @ loadings`.

    `plain` holds the systems' plain scores, whose numbers of items and raters set the degrees of freedom.
    `least` is a covariance that the item part may not fall below.
    """

    effect: np.ndarray
    residuals: sparse.csr_array  # votes x regressors: each vote's regressors times its weighted residual
    loadings: np.ndarray  # regressors x systems
    votes: Clustered
    plain: Sequence[Quantity]
    least: np.ndarray | None = None
    _covariances: dict[Claim, list[list[list[float]]]] = field(default_factory=dict, init=False, repr=False)

    def effects(self, bounds: Bounds = UNBOUNDED) -> list[Quantity]:
        """Return each system's effect."""
        return [
            Effect(score.systems, (), bounds, regression=self, positions=(n,)) for n, score in enumerate(self.plain)
        ]

    def variance(self, claim: Claim, a: int, b: int | None = None) -> Variance:
        """Return the variance of effect `a`, or of `a` less `b` (Cameron, Gelbach and Miller 2011)."""
        if claim not in self._covariances:
            self._covariances[claim] = [matrix.tolist() for matrix in self._clustered(claim)]
        by_item, by_worker, by_both, least = (
            matrix[a][a] if b is None else matrix[a][a] + matrix[b][b] - 2 * matrix[a][b]
            for matrix in self._covariances[claim]
        )
        first, second = self.plain[a].variance(claim), self.plain[a if b is None else b].variance(claim)
        items, workers = min(first.items, second.items), min(first.workers, second.workers)
        if items < 2:
            return Variance(np.nan, 0.0, items, 1)
        item = max(by_item * items / (items - 1), least)
        if workers < 1 + 1e-9:
            return Variance(item, 0.0, items, 1)
        return Variance(item, max(by_worker * workers / (workers - 1) - by_both, 0.0), items, workers, by_both)

    def _clustered(self, claim: Claim) -> list[np.ndarray]:
        clusters, worker = claim.clusters(self.votes), self.votes.worker
        by_item = self._sum_of_squares(clusters)
        by_worker = by_both = zero = np.zeros_like(by_item)
        if claim.new_raters:
            by_worker = self._sum_of_squares(worker)
            by_both = self._sum_of_squares(number_codes([clusters, worker])[0])
        return [by_item, by_worker, by_both, zero if self.least is None else self.least]

    def _sum_of_squares(self, cluster: np.ndarray) -> np.ndarray:
        """Add up the influences within each cluster, and return the sum of those totals' outer products."""
        residuals, (regressors, systems) = self.residuals, self.loadings.shape
        rows = np.repeat(cluster, np.diff(residuals.indptr))
        totals = sparse.csr_array((residuals.data, (rows, residuals.indices)), (cluster.max() + 1, regressors))
        if regressors == systems and totals.nnz < totals.shape[0] * systems / 10:
            return self.loadings.T @ (totals.T @ totals).toarray() @ self.loadings
        squares, step = np.zeros((systems, systems)), max(_CELLS_AT_ONCE // systems, 1)
        for start in range(0, totals.shape[0], step):
            influence = totals[start : start + step] @ self.loadings
            squares += influence.T @ influence
        return squares


@dataclass(frozen=True, eq=False, kw_only=True)
class Effect(Quantity):
    """One system's effect in a regression, or one's less another's. It has no terms."""

    regression: Regression
    positions: tuple[int] | tuple[int, int]

    @cached_property
    def statistic(self) -> float:
        effect, positions = self.regression.effect, self.positions
        return float(effect[positions[0]] - (effect[positions[-1]] if len(positions) > 1 else 0))

    def _variance(self, claim: Claim) -> Variance:
        return self._with_minimum(self.regression.variance(claim, *self.positions))
