"""A judge's agreement with people, beside their agreement with each other on the same units.

Kappa is 1 - observed / chance distance: Cohen's for labels, and quadratic-weighted for ratings. People's own figure is
Krippendorff's alpha, which is the same ratio for two of them.
"""

from math import nan

import numpy as np

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.intervals import share_interval
from crowdjury.analysis.judges.distances import Distances
from crowdjury.analysis.votes import Name, Votes, distinct


def agreement(found: Distances, claim: Claim) -> Name:
    """Return `kappa` and `alike` (the percent of identical answers), and the same under `people_`, with intervals."""
    votes, weight = found.people.where(found.vote), found.weight
    by_chance = found.answer_by_chance + found.vote_by_chance
    row = _named("kappa", _kappa(found.apart, by_chance, weight, votes, claim))
    row |= _named("alike", _percent(found.identical, weight, votes, claim))

    kappa = alike = (nan, nan, nan)
    if (shared := found.people.cast > 1).any():
        people, each = found.people.where(shared), np.ones(np.count_nonzero(shared))
        # A vote is not compared with itself.
        by_chance = 2 * found.people_by_chance[shared] * len(found.people) / (len(found.people) - 1)
        kappa = _kappa(found.to_others[shared], by_chance, each, people, claim)
        alike = _percent((people.alike - 1) / (people.cast - 1), each, people, claim)
    return row | _named("people_kappa", kappa) | _named("people_alike", alike) | {"units": distinct(votes.unit)}


def _kappa(
    apart: np.ndarray, by_chance: np.ndarray, weight: np.ndarray, votes: Votes, claim: Claim
) -> tuple[float, float, float]:
    """Return kappa and its limits. `by_chance` adds both sides' mean distances from any answer of the other side."""
    observed, expected = np.average(apart, weights=weight), np.average(by_chance, weights=weight) / 2
    if expected < 1e-12:
        return nan, nan, nan
    ratio = observed / expected
    influence = weight * (apart - ratio * (by_chance - expected)) / weight.sum()
    least, most = share_interval(min(observed, 1), claim.variance(influence, weight, votes))
    return 1 - ratio, min(max(1 - most / expected, -1), 1 - ratio), 1 - least / expected


def _percent(share: np.ndarray, weight: np.ndarray, votes: Votes, claim: Claim) -> tuple[float, float, float]:
    mean = float(np.average(share, weights=weight))
    low, high = share_interval(mean, claim.variance(weight * (share - mean) / weight.sum(), weight, votes))
    return 100 * mean, 100 * low, 100 * high


def _named(name: str, figures: tuple[float, float, float]) -> Name:
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, figures), strict=True))
