"""Systems compared with each rater's leniency taken out, where raters saw different systems.

This is least squares with fixed effects for system, rater and item, and cluster-robust standard errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import nan

import numpy as np
import pandas as pd
from scipy import sparse

from crowdjury.analysis.formatting import Column, interval, number
from crowdjury.analysis.inference.claims import FEW, Claim
from crowdjury.analysis.inference.quantities import Family, Quantity, Sample, VariancePool, same_raters
from crowdjury.analysis.inference.regression import Effect, Regression
from crowdjury.analysis.scorers.base import Headline
from crowdjury.analysis.votes import distinct

_LEAST_EFFICIENCY = 0.05  # of the information on systems, that must be left once leniency is taken out
_MOST_CELLS = 50_000_000  # votes x systems


@dataclass(frozen=True, eq=False, kw_only=True)
class AdjustedFamily(Family):
    regression: Regression

    def best_contrast(self, a: int, b: int) -> Quantity:
        (first,), (second,) = self.scores[a].terms, self.scores[b].terms
        items = len(first.items) + len(second.items) - int(np.isin(first.items, second.items).sum())
        shared = len(first.items) + len(second.items) - items
        facts = {"items": shared or items, "basis": "leniency removed" if shared else "unpaired, leniency removed"}
        bounds = self.difference_bounds
        return Effect(self.names(a, b), (), bounds, facts=facts, regression=self.regression, positions=(a, b))


def with_leniency_removed(family: Family) -> Family:
    """Return the family compared by adjusted scores, if its raters differ and the votes can separate them.

    Otherwise it is returned as it is, and any difference in leniency counts toward the variance of the comparisons.
    """
    samples = [score.terms[0] for score in family.scores]
    if not family.paired or len(samples) < 2 or not all(len(sample.items) for sample in samples):
        return family
    if all(same_raters(samples[0], other) for other in samples[1:]):
        return family
    samples = [sample.where(sample.weight > 0) for sample in samples]
    votes = Sample.joined(samples)
    if len(votes.value) * len(samples) > _MOST_CELLS:
        return family
    system = np.repeat(np.arange(len(samples)), [len(sample.value) for sample in samples])
    # Systems that share no items cannot be separated from their items' effects, so those are then left out.
    regression = _fit(votes, system, [votes.worker, votes.item], family) or _fit(votes, system, [votes.worker], family)
    if regression is None or (distinct(votes.worker) >= FEW and _costs_precision(family, regression)):
        return family
    adjusted = regression.effects(family.bounds)
    if distinct(votes.worker) < FEW:
        adjusted = _pooled(adjusted, samples, votes)
        family = replace(family, scores=_pooled(family.scores, samples, votes))
    family = replace(family, companions={"adjusted": adjusted, **family.companions}, rank_if_reversed="adjusted")
    return AdjustedFamily(**vars(family), regression=regression)


def headline(rows: pd.DataFrame, raw: Headline) -> Headline:
    """Lead with the adjusted score where it has overturned the order of the raw ones."""
    return _adjusted(raw) if _leads(rows) else raw


def tested_figure(rows: pd.DataFrame, raw: Headline) -> Headline:
    """Return the figure that the tests and ranks go by: the adjusted score, wherever it has an interval."""
    if _is_adjusted(rows) and "adjusted_low" in rows:
        return _adjusted(raw)
    return headline(rows, raw)


def columns(rows: pd.DataFrame, raw: Headline, digits: int) -> dict[str, Column]:
    """Return the raw or the adjusted score, if it neither leads the table nor is the one that is tested."""
    if headline(rows, raw) != raw:
        return {raw.heading: number("score", digits), f"{raw.heading}: 95% CI": interval(digits=digits)}
    if _is_adjusted(rows) and tested_figure(rows, raw) == raw:
        return {"Adjusted": number("adjusted", digits)}
    return {}


def notes(rows: pd.DataFrame) -> list[str]:
    """Explain the column Adjusted, where a table has it."""
    if not _is_adjusted(rows):
        return []
    note = "Raters saw different systems, so Adjusted is the score with each rater's leniency taken out."
    if _leads(rows):
        return [f"{note} Rows, tests and ranks go by it."]
    if "adjusted_low" in rows:
        order = "Rows are in the order of the plain scores, which no test contradicts."
        return [f"{note} Tests and ranks go by it. {order}"]
    return [note]


def _is_adjusted(rows: pd.DataFrame) -> bool:
    return "adjusted" in rows and bool(rows["adjusted"].notna().any())


def _leads(rows: pd.DataFrame) -> bool:
    return "ranked_by" in rows and bool((rows["ranked_by"] == "adjusted").any())


def _adjusted(raw: Headline) -> Headline:
    return Headline("adjusted", "Adjusted", f"{raw.name}, with raters' leniency taken out")


def _pooled(scores: Sequence[Quantity], samples: Sequence[Sample], votes: Sample) -> list[Quantity]:
    """Return the scores with one estimate of how much raters differ. `samples` are each one's part of the `votes`."""
    variances = [float(np.average((each.value - each.mean) ** 2, weights=each.weight)) for each in samples]
    pool = VariancePool(scores, variances, raters=1 / float(votes.rater_shares @ votes.rater_shares))
    return [replace(score, pool=pool) for score in scores]


def _costs_precision(family: Family, regression: Regression) -> bool:
    """Say whether the plain differences, with the raters' leniency in their variance, are the more precise.

    They are where each of a crowd's raters saw hardly more than one system, as on pages of whole documents.
    """
    plain = adjusted = 0.0
    for a, b in pairwise(range(len(family.scores))):
        contrast = family.contrast(a, b)
        plain += contrast.variance(Claim()).total if contrast else nan
        adjusted += regression.variance(Claim(), a, b).total
    return adjusted > plain


def _fit(votes: Sample, system: np.ndarray, factors: Sequence[np.ndarray], family: Family) -> Regression | None:
    """Regress the votes on their system and `factors`, by way of the Frisch-Waugh-Lovell theorem."""
    value, weight = votes.value + votes.push / votes.weight, votes.weight
    systems, blocks = _dummies(system), [_dummies(pd.factorize(factor)[0]) for factor in factors]
    (count, size), nuisance = systems.shape, sparse.hstack(blocks, format="csr")
    spare = count - nuisance.shape[1] - size + len(blocks)
    if spare < 1:
        return None
    weighted = (nuisance * weight[:, None]).T.tocsr()
    crossed = (weighted @ systems).toarray()
    explained = _solve((weighted @ nuisance).tocsr(), np.column_stack([crossed, weighted @ value]))
    of_systems, of_value = explained[:, :size], explained[:, size]

    totals = np.bincount(system, weight)
    information = np.diag(totals) - crossed.T @ of_systems
    information = (information + information.T) / 2
    if np.linalg.eigvalsh(information / np.sqrt(np.outer(totals, totals)))[1] < _LEAST_EFFICIENCY:
        return None
    inverse = np.linalg.inv(information + np.outer(totals, totals) / totals.sum()) - 1 / totals.sum()
    effect = inverse @ (np.bincount(system, weight * value) - crossed.T @ of_value)  # its weighted mean is 0
    residual = value - effect[system] - nuisance @ (of_value - of_systems @ effect)
    # Each fitted rater and system shrinks the residuals. Undo that as the jackknife (HC3) would, at the mean
    # leverage. An item's effect needs no such allowance, since items are the clusters.
    residual *= (spare + blocks[0].shape[1] + size - 2) / spare

    overall = sparse.csr_array(votes.influence[:, None])  # an adjusted score is the overall mean plus an effect
    residuals = sparse.hstack([sparse.hstack([systems, nuisance]) * (weight * residual)[:, None], overall], "csr")
    loadings = np.vstack([inverse, -of_systems @ inverse, np.ones(size)])
    return Regression(votes.mean + effect, residuals, loadings, votes, family.scores)


def _dummies(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def _solve(matrix: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Solve normal equations for each column of `targets`. They are singular, and any solution serves."""
    from scipy.sparse.linalg import cg

    scaling = sparse.diags_array(1 / matrix.diagonal())
    return np.column_stack([cg(matrix, target, rtol=1e-10, M=scaling)[0] for target in targets.T])
