"""How far workers agree beyond chance, and where they agree least.

Each coefficient is 1 - observed / expected distance between two workers' votes. The nominal distance is 0 or 1. The
interval distance is the squared difference of two ratings as a share of their range, and the ordinal distance is the
same for their mid-ranks. A row whose coefficient cannot be given has a `missing` reason in place of a value.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from math import nan

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import FEW, Claim
from crowdjury.analysis.intervals import Variance, share_interval
from crowdjury.analysis.votes import PANEL, Name, Votes, distinct

_MOST_POINTS = 11  # on a finer scale, two ratings are hardly ever the very same
_LEAST_IN_COMMON = 5  # units, for two workers' kappa to enter the mean
_ALL_THE_SAME = "every vote is the same, which leaves no disagreement to expect by chance"


@dataclass(frozen=True)
class _Ratio:
    """An observed and an expected distance. `spread` is the variance of the first at a constant second."""

    observed: float
    expected: float
    spread: Variance

    def row(self, statistic: str, distance: str) -> Name:
        name = {"statistic": statistic, "distance": distance}
        if self.expected < 1e-12:
            unknown = {"value": nan, "low": nan, "high": nan}
            return name | unknown | {"observed": 1 - self.observed, "missing": _ALL_THE_SAME}
        least, most = share_interval(self.observed, self.spread)
        value = 1 - self.observed / self.expected
        low, high = min(max(1 - most / self.expected, -1), value), 1 - least / self.expected
        return name | {"value": value, "low": low, "high": high, "observed": 1 - self.observed}


def nominal(votes: Votes, claim: Claim) -> Iterator[Name]:
    """Yield Fleiss' kappa (1971), Krippendorff's alpha (2004), Gwet's AC1 (2008) and Cohen's kappa (1960)."""
    return by_panel(votes, claim, _of_labels)


def numeric(votes: Votes, claim: Claim) -> Iterator[Name]:
    """Yield the coefficients for ratings: those of `nominal`, their weighted forms, ordinal alpha and the ICC."""
    return by_panel(votes, claim, _of_ratings)


def nominal_distances(votes: Votes) -> np.ndarray:
    """Return the share of the other votes on its unit from which each vote differs."""
    return (votes.cast - votes.alike) / (votes.cast - 1)


def squared_distances(votes: Votes) -> np.ndarray:
    """Return each rating's mean squared distance from the others on its unit, as a share of the range."""
    point = _points(votes)[votes.label]
    squares = (point - votes.unit_mean(point)) ** 2
    return (squares + votes.unit_mean(squares)) * votes.cast / (votes.cast - 1)


def disputed(
    votes: Votes, distances: Callable[[Votes], np.ndarray], label_text: Callable[[object], str], most: int = 20
) -> pd.DataFrame:
    """Return the `tally` and `disagreement` of the units whose votes lie furthest apart, indexed by unit."""
    votes = votes.where(votes.cast > 1)
    disagreement = (votes.per_unit(distances(votes)) / np.maximum(votes.per_unit(), 1)).round(9)
    split = np.flatnonzero(disagreement)
    # Two votes that differ are a smaller dispute than five against five, though every pair of them disagrees.
    cast = votes.per_unit()[split]
    worst = split[np.lexsort((-cast, -(disagreement[split] * (cast - 1) / cast).round(9)))[:most]]
    tallies = []
    for unit in worst:
        counts = pd.Series(votes.labels[votes.label[votes.unit == unit]]).value_counts()
        tallies.append(", ".join(f"{label_text(label)}: {count}" for label, count in counts.items()))
    return pd.DataFrame({"tally": tallies, "disagreement": disagreement[worst]}, index=worst)


def coefficient(
    votes: Votes, claim: Claim, statistic: str, distance_name: str, distance: np.ndarray, chance: np.ndarray
) -> Name:
    """Return the row of a coefficient from each vote's mean `distance` from the others on its unit, from 0 to 1.

    `chance` is each vote's mean distance from the votes on any unit.
    """
    return _pooled(votes, claim, 1.0, distance, chance).row(statistic, distance_name)


def by_panel(votes: Votes, claim: Claim, coefficients: Callable[[Votes, Claim], Iterator[Name]]) -> Iterator[Name]:
    """Yield the `coefficients` of each test set and criterion, on the units that have two votes or more."""
    for name, _, own in votes.where(votes.cast > 1).split(*PANEL):
        if own:
            size = {"units": distinct(own.unit), "votes": len(own)}
            yield from (name | row | size for row in coefficients(own, claim))


def _of_labels(votes: Votes, claim: Claim) -> Iterator[Name]:
    distance, by_unit = nominal_distances(votes), 1 / votes.cast
    unlike = _unlike(votes, by_unit)
    yield _pooled(votes, claim, by_unit, distance, unlike[votes.label]).row("Fleiss' kappa", "nominal")
    chance = _unlike(votes, None) * len(votes) / (len(votes) - 1)
    yield _pooled(votes, claim, 1.0, distance, chance[votes.label]).row("Krippendorff's alpha", "nominal")
    chance = 1 - unlike / (max(distinct(votes.label), 2) - 1)
    yield _pooled(votes, claim, by_unit, distance, chance[votes.label]).row("Gwet's AC1", "nominal")
    yield _cohen(votes, claim, 1 - np.eye(len(votes.labels)), "Cohen's kappa", "nominal")


def _of_ratings(votes: Votes, claim: Claim) -> Iterator[Name]:
    distance, by_unit = squared_distances(votes), 1 / votes.cast
    counts, points = np.bincount(votes.label, minlength=len(votes.labels)), _points(votes)
    unlike = _unlike(votes, by_unit)[votes.label]
    kinds = max(distinct(votes.label), 2)
    too_fine = {"missing": f"only identical ratings would count as agreeing, and these have {kinds:,} values"}
    if kinds <= _MOST_POINTS:
        yield _pooled(votes, claim, by_unit, nominal_distances(votes), unlike).row("Fleiss' kappa", "nominal")
    else:
        yield {"statistic": "Fleiss' kappa", **too_fine}
    alpha = _alpha(votes, claim)
    yield alpha.row("Krippendorff's alpha", "interval")
    chance = 1 - kinds * (1 - 2 * points[counts > 0].var()) / (kinds - 1) * unlike
    yield _pooled(votes, claim, by_unit, distance, chance).row("Gwet's AC2", "interval")
    ranked = replace(votes, labels=pd.Index(counts.cumsum() - counts / 2))
    yield _alpha(ranked, claim).row("Krippendorff's alpha (ordinal)", "ordinal")
    weighted = _pooled(votes, claim, by_unit, distance, _squared_from_all(votes, by_unit))
    yield weighted.row("Quadratic-weighted kappa", "interval")
    if kinds <= _MOST_POINTS:
        used = votes.with_values(votes.value)
        yield _cohen(used, claim, 1 - np.eye(len(used.labels)), "Cohen's kappa", "nominal")
        if distinct(votes.worker) == 2:
            apart = np.subtract.outer(_points(used), _points(used)) ** 2
            yield _cohen(used, claim, apart, "Cohen's kappa (quadratic weights)", "interval")
    else:
        yield {"statistic": "Cohen's kappa", **too_fine}
    yield from _intraclass(votes, alpha)


def _alpha(votes: Votes, claim: Claim) -> _Ratio:
    chance = _squared_from_all(votes, None) * len(votes) / (len(votes) - 1)
    return _pooled(votes, claim, 1.0, squared_distances(votes), chance)


def _pooled(votes: Votes, claim: Claim, weight: np.ndarray | float, distance: np.ndarray, chance: np.ndarray) -> _Ratio:
    """Compare each vote's `distance` from the others on its unit with the distance that it would have by `chance`.

    Alpha gives every vote the same `weight`, and kappa every unit.
    """
    cells, weight = votes.cells, np.broadcast_to(weight, len(votes))
    size = cells.total(weight) / weight.sum()
    distance, chance = (cells.total(weight * values) / weight.sum() for values in (distance, chance))
    observed, expected = min(float(distance.sum()), 1.0), float(chance.sum())
    # Both distances are means over pairs of votes. An item brings whole pairs to the observed one, and a worker
    # one side of each, which partly cancels among few workers.
    within, between = distance - size * observed, 2 * observed / (expected or 1) * (chance - size * expected)
    spread, workers, of_workers = claim.variance(within - between, size, cells), distinct(cells.worker), 0.0
    if claim.new_raters and workers > 2:
        of_workers = claim.variance(2 * (workers - 1) / (workers - 2) * within - between, size, cells).worker
    return _Ratio(observed, expected, replace(spread, worker=of_workers))


def _cohen(votes: Votes, claim: Claim, apart: np.ndarray, statistic: str, distance: str) -> Name:
    """Return Cohen's kappa for two workers, or its mean over the pairs of a few (Light 1971), for these workers.

    `apart` holds the distance between every two labels.
    """
    workers = np.flatnonzero(np.bincount(votes.worker))
    if len(workers) >= FEW:
        return {"statistic": statistic, "missing": f"it is for two workers, or a few, and there are {len(workers):,}"}
    vote_of = np.full((len(workers), len(votes.units)), -1)  # by worker and unit
    vote_of[np.searchsorted(workers, votes.worker), votes.unit] = np.arange(len(votes))
    ratios, chances, influence = [], [], np.zeros(len(votes))
    for first, second in combinations(vote_of, 2):
        both = (first >= 0) & (second >= 0)
        if both.sum() < (1 if len(workers) == 2 else _LEAST_IN_COMMON):
            continue
        x, y = votes.label[first[both]], votes.label[second[both]]
        of_x, of_y = (np.bincount(labels, minlength=len(apart)) / len(labels) for labels in (x, y))
        if (expected := of_x @ apart @ of_y) > 1e-12:
            ratio = apart[x, y].mean() / expected
            chance = (apart @ of_y)[x] + (of_x @ apart)[y] - expected
            influence[first[both]] += (apart[x, y] - ratio * chance) / expected / len(x)
            ratios.append(ratio)
            chances.append(expected)
    if not ratios:
        few = f"no two workers have {_LEAST_IN_COMMON} outputs in common on which their votes vary"
        return {"statistic": statistic, "missing": _ALL_THE_SAME if distinct(votes.label) == 1 else few}
    expected = float(np.mean(chances))
    spread = replace(claim, new_raters=False).variance(influence * expected / len(ratios), np.ones(len(votes)), votes)
    name = statistic if len(workers) == 2 else f"Mean pairwise {statistic}"
    return _Ratio(min(float(np.mean(ratios)) * expected, 1), expected, spread).row(name, distance)


def _intraclass(votes: Votes, alpha: _Ratio) -> Iterator[Name]:
    """Yield the intraclass correlation of one rating and of a unit's mean (Shrout and Fleiss 1979).

    It is the two-way form, ICC(2), where every worker rated every unit, and else the one-way form, ICC(1). Either
    estimates what interval alpha does, so it takes alpha's variance, which allows for units that share an item.
    """
    units, raters, value = distinct(votes.unit), distinct(votes.worker), votes.value - votes.value.mean()
    if units < 2 or alpha.expected < 1e-12:
        yield {"statistic": "ICC", "missing": "only one output has two ratings" if units < 2 else _ALL_THE_SAME}
        return
    unit_mean = votes.unit_mean(value)
    between, within = unit_mean @ unit_mean / (units - 1), np.sum((value - unit_mean) ** 2) / (len(votes) - units)
    size = (len(votes) - votes.cast.sum() / len(votes)) / (units - 1)  # ratings of a unit, as in an unbalanced ANOVA
    form, error = 1, within
    if len(votes) == units * raters:
        of_raters = np.sum(np.bincount(votes.worker, value) ** 2) / units
        form, error = 2, (within * (len(votes) - units) - of_raters) / ((units - 1) * (raters - 1))
    signal = (between - error) / size
    if signal + within < 1e-12 * within:
        yield {"statistic": "ICC", "missing": "the ratings vary neither between outputs nor between workers"}
        return
    observed = min(alpha.expected * within / (signal + within), 1)
    single = _Ratio(observed, alpha.expected, alpha.spread).row(f"ICC({form},1)", "interval")
    single["value"] = signal / (signal + within)
    single["low"] = min(single["low"], single["value"])
    yield single

    def of_mean(r: float) -> float:
        """Apply Spearman and Brown's formula, cut off at -1 on the way to its pole."""
        return -1.0 if r < -1 / (2 * size - 1) else size * r / (1 + (size - 1) * r)

    yield single | {"statistic": f"ICC({form},k)"} | {key: of_mean(single[key]) for key in ("value", "low", "high")}


def _points(votes: Votes) -> np.ndarray:
    """Return where each label stands between the lowest rating given and the highest."""
    used = votes.value if votes else np.zeros(1)
    return (votes.labels.to_numpy(float) - used.min()) / (np.ptp(used) or 1)


def _squared_from_all(votes: Votes, weight: np.ndarray | None) -> np.ndarray:
    """Return each rating's mean squared distance from any rating."""
    point = _points(votes)[votes.label]
    squares = (point - np.average(point, weights=weight)) ** 2
    return squares + np.average(squares, weights=weight)


def _unlike(votes: Votes, weight: np.ndarray | None) -> np.ndarray:
    """Return the share of all votes that do not have each label."""
    totals = np.bincount(votes.label, weight)
    return 1 - totals / totals.sum()
