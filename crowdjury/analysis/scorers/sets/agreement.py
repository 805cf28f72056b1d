"""How far workers agree about sets. Each matrix has a row for each vote and a column for each output."""

from math import nan

import numpy as np

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.intervals import share_interval
from crowdjury.analysis.quality import agreement
from crowdjury.analysis.scorers.sets.answers import preferences
from crowdjury.analysis.votes import Name, Votes, distinct

PAIRWISE_KAPPA, KENDALLS_W, SPLIT_HALF = "Pairwise kappa", "Kendall's W", "Split-half reliability"
_SPLITS = 100  # as in Kiritchenko and Mohammad (2017)
_FEWEST_CORRELATED = 10  # systems


def pairs_alike(votes: Votes, merit: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare each vote with the others on its unit that `counts` marks, on every pair of outputs.

    Return how many of those comparisons agree, and how many there are.
    """
    alike, compared = np.zeros((2, len(votes)))
    for preference in preferences(merit):
        given = ~np.isnan(preference)
        unit, own = votes.unit[given].astype(np.int64), counts[given]
        outcome = 3 * unit + preference[given].astype(int) + 1
        alike[given] += np.bincount(outcome, own)[outcome] - own
        compared[given] += np.bincount(unit, own)[unit] - own
    return alike, compared


def pair_distances(votes: Votes, merit: np.ndarray) -> np.ndarray:
    """Return the share of pairs of outputs on which each vote differs from another on its unit, on average."""
    alike, compared = pairs_alike(votes, merit, np.ones(len(votes), bool))
    return (compared - alike) / np.maximum(compared, 1)


def pairwise_kappa(votes: Votes, claim: Claim, merit: np.ndarray) -> Name:
    """Return kappa over the pairs within the sets, each of which is won, lost or tied, as in WMT's ranking tasks.

    By chance, a pair is tied as often as pairs were, and else won or lost alike.
    """
    tied, pairs = np.zeros((2, len(votes)))
    for preference in preferences(merit):
        tied += preference == 0
        pairs += ~np.isnan(preference)
    own = tied / pairs
    chance = 1 - own * own.mean() - (1 - own) * (1 - own.mean()) / 2
    return agreement.coefficient(votes, claim, PAIRWISE_KAPPA, "pairs", pair_distances(votes, merit), chance)


def kendalls_w(votes: Votes, claim: Claim, midranks: np.ndarray) -> Name:
    """Return the mean over the sets of Kendall's coefficient of concordance, corrected for ties."""
    centred = np.nan_to_num(midranks - np.nanmean(midranks, axis=1, keepdims=True))
    between = np.sum([votes.per_unit(column) ** 2 for column in centred.T], axis=0)
    total = votes.per_unit(votes.cast * (centred**2).sum(1))
    ordered = votes.where(total[votes.unit] > 0)
    if not ordered:
        return {"statistic": KENDALLS_W, "missing": "every ranking ties all its outputs"}
    own, weight = between[ordered.unit] / total[ordered.unit], 1 / ordered.cast / distinct(ordered.unit)
    value = min(float(own @ weight), 1.0)
    low, high = share_interval(value, claim.variance(weight * (own - value), weight, ordered))
    return {"statistic": KENDALLS_W, "distance": "ranks", "value": value, "low": low, "high": high, "observed": nan}


def split_half(votes: Votes, system: np.ndarray, value: np.ndarray) -> Name:
    """Return the mean Spearman correlation between the systems' scores in two random halves of each set's votes."""
    from scipy.stats import rankdata  # slow to import

    vote, place = np.nonzero(system >= 0)
    system, value = np.unique(system[vote, place], return_inverse=True)[1], value[vote, place]
    if (systems := system.max() + 1) < _FEWEST_CORRELATED:
        reason = f"it is a correlation over systems, and there are fewer than {_FEWEST_CORRELATED}"
        return {"statistic": SPLIT_HALF, "missing": reason}
    draw, correlations = np.random.default_rng(0), []
    for _ in range(_SPLITS):
        half = np.empty(len(votes), int)
        half[np.argsort(votes.unit + draw.random(len(votes)))] = np.arange(len(votes)) % 2
        cell = half[vote] * systems + system
        ranks = rankdata((np.bincount(cell, value) / np.bincount(cell)).reshape(2, systems), axis=1)
        if np.ptp(ranks, axis=1).all():
            correlations.append(np.corrcoef(ranks)[0, 1])
    if not correlations:
        return {"statistic": SPLIT_HALF, "missing": "all the systems have the same score"}
    figures = {"value": float(np.mean(correlations)), "low": nan, "high": nan, "observed": nan}
    return {"statistic": SPLIT_HALF, "distance": "ranks", **figures}
