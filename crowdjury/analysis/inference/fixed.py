"""Inference for a study whose size did not depend on its results."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from crowdjury import __version__
from crowdjury.analysis.inference.claims import Claim, Sizes
from crowdjury.analysis.inference.interface import Estimate, Inference
from crowdjury.analysis.inference.quantities import UNBOUNDED, Bounds, Family, Quantity, same_raters
from crowdjury.analysis.intervals import LEVEL, Variance


@dataclass(frozen=True)
class Fixed(Inference):
    """Cluster-robust t and Wilson intervals under one claim, and Holm's correction for the number of pairs."""

    claim: Claim
    clusters: str = "item+worker"  # names the claim in the signature

    @property
    def fixed_sample(self) -> bool:
        return True

    @property
    def uses_models(self) -> bool:
        return True

    @property
    def signature(self) -> str:
        return f"interval:95%,{self.clusters}|pairs:holm"

    def scores(self, family: Family) -> list[Estimate]:
        return [Estimate(score.value, *score.interval(self.claim)) for score in family.scores]

    def contrasts(self, family: Family, quantities: Sequence[Quantity]) -> list[Estimate]:
        variances = [quantity.variance(self.claim_for(quantity)) for quantity in quantities]
        values = [quantity.statistic for quantity in quantities]
        found = simultaneous(values, variances, alpha_share=self.alpha_share(quantities))
        return [
            Estimate(quantity.value, *quantity.limits(each.low, each.high), each.p, each.p_adjusted)
            for quantity, each in zip(quantities, found, strict=True)
        ]

    def scope(self, sizes: Sizes) -> str:
        if not sizes.votes:
            return "There are no votes yet, so there are no intervals."
        missed = "mistakes that all such workers share" if self.claim.new_raters else "other raters' opinions"
        return (
            "Each 95% interval is for the score that the same procedure would give on average, over "
            f"{self.claim.population(sizes)}. It does not cover {missed}, or other training runs or prompts."
        )

    def description(self, sizes: Sizes) -> str:
        sampled = "documents" if self.claim.new_documents and sizes.documents else "items"
        if self.claim.new_raters and sizes.raters > 1:
            treated = f"treat both {sampled} and workers as random samples"
        else:
            treated = f"treat {sampled} as a random sample"
        given = self.claim.given(sizes)
        return f"The 95% intervals (crowdjury {__version__}) {treated}{f', and hold for {given}' if given else ''}."

    def alpha_share(self, quantities: Sequence[Quantity]) -> np.ndarray:
        """Return the share of its error rate that each test may spend: all of it, since there is only one look."""
        return np.ones(len(quantities))

    def claim_for(self, quantity: Quantity) -> Claim:
        """Return the claim for a difference. If its systems had different raters, their leniency is part of it."""
        if self.claim.new_raters or len(quantity.terms) < 2 or same_raters(*quantity.terms):
            return self.claim
        return replace(self.claim, new_raters=True)


def simultaneous(
    values: Sequence[float],
    variances: Sequence[Variance],
    bounds: Bounds = UNBOUNDED,
    alpha_share: float | np.ndarray = 1.0,
) -> list[Estimate]:
    """Test one family of differences against 0 by Holm's (1979) method, and give intervals that agree with the tests.

    The intervals are Bonferroni's. Where only Holm's more powerful test shows a difference, the limit nearer to 0 is
    taken at the level of the step that showed it. A difference whose variance is NaN is not tested. Each test
    spends only `alpha_share` of its error rate, and its p-value is raised to match.
    """
    value, df = np.array(values, float), np.array([spread.df for spread in variances], float)
    error = np.sqrt([spread.total for spread in variances])
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stdtr(df, -np.where((value == 0) & (error == 0), 0, np.abs(value) / error))
    share = np.broadcast_to(alpha_share, value.shape)
    p = np.minimum(p / share, 1)
    tested = ~np.isnan(p)
    alpha, pairs = 1 - LEVEL, max(int(tested.sum()), 1)
    adjusted = p.copy()
    if pairs > 1:  # one pair needs no correction, and statsmodels is slow to import
        adjusted[tested] = _holm(p[tested])
    reach = stdtrit(df, 1 - alpha * share / 2 / pairs) * error
    inward = reach.copy()
    if (late := (adjusted < alpha) & (reach >= np.abs(value))).any():
        remaining = pairs - np.searchsorted(np.sort(p[tested]), p[late])
        inward[late] = stdtrit(df[late], 1 - alpha * share[late] / 2 / remaining) * error[late]
    low = np.clip(value - np.where(value > 0, inward, reach), *bounds)
    high = np.clip(value + np.where(value < 0, inward, reach), *bounds)
    return [Estimate(*row) for row in np.column_stack([value, low, high, p, adjusted]).tolist()]


def _holm(p: np.ndarray) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests

    # statsmodels runs a full garbage collection in every call, which takes far longer than the rest of a small
    # analysis. Frozen objects are skipped by it.
    gc.freeze()
    try:
        return np.asarray(multipletests(p, method="holm")[1])
    finally:
        gc.unfreeze()
