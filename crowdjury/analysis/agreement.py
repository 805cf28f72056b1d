"""How far workers agree beyond chance, and where they agree least.

Each coefficient is 1 - observed / expected distance between two votes. The distance is 0 or 1 between labels, and
the squared difference between ratings, as a share of their range.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from crowdjury.analysis.intervals import share_interval, variance
from crowdjury.analysis.votes import Name, Votes, distinct


def coefficients(votes: Votes) -> Iterator[Name]:
    """Yield Fleiss' kappa (1971), Krippendorff's alpha (2004) and Gwet's AC1 (2008) over units with two votes."""
    for name, _, own in votes.where(votes.cast > 1).split("test_set", "criterion"):
        if not own:
            continue
        distance, by_unit, by_vote = _to_others(own), 1 / own.cast, np.ones(len(own))
        statistics = {
            "Fleiss' kappa": (by_unit, _to_all(own, by_unit)),
            "Krippendorff's alpha": (by_vote, _to_all(own, by_vote) * len(own) / (len(own) - 1)),
            "Gwet's AC2" if votes.scale == "rating" else "Gwet's AC1": (by_unit, _by_guessing(own, by_unit)),
        }
        for statistic, (weight, chance) in statistics.items():
            estimate = _coefficient(own, weight / weight.sum(), distance, chance)
            yield {**name, "statistic": statistic, **estimate, "units": distinct(own.unit), "votes": len(own)}


def disputed(votes: Votes, verdicts: pd.DataFrame, most: int = 20) -> pd.DataFrame:
    """Return the verdicts whose votes lie furthest apart, with a tally of those votes."""
    votes = votes.where(votes.cast > 1)
    disagreement = votes.per_unit(_to_others(votes) / votes.cast).round(9)
    split = np.flatnonzero(disagreement)
    # Two votes that differ are a smaller dispute than five against five, though every pair of them disagrees.
    cast = votes.per_unit()[split]
    worst = split[np.lexsort((-cast, -(disagreement[split] * (cast - 1) / cast).round(9)))[:most]]
    tallies = []
    for unit in worst:
        counts = pd.Series(votes.labels[votes.label[votes.unit == unit]]).value_counts()
        shown = "{:g}: {}" if votes.scale == "rating" else "{}: {}"
        tallies.append(", ".join(shown.format(label, count) for label, count in counts.items()))
    return verdicts.iloc[worst].assign(tally=tallies, disagreement=disagreement[worst]).reset_index(drop=True)


def _coefficient(votes: Votes, weight: np.ndarray, distance: np.ndarray, chance: np.ndarray) -> Name:
    observed, expected = min(float(weight @ distance), 1.0), float(weight @ chance)
    if expected < 1e-12:  # every vote is the same
        return {"value": nan, "low": nan, "high": nan, "observed": 1 - observed}

    # Both distances are means over pairs of votes. An item brings whole pairs to the observed one, and a worker
    # one side of each, which partly cancels among few workers.
    within, between = weight * (distance - observed), 2 * observed / expected * weight * (chance - expected)
    spread = variance(within - between, weight, votes.item, votes.worker)
    workers = distinct(votes.worker)
    sides = 2 * (workers - 1) / (workers - 2) if workers > 2 else 0
    of_workers = variance(sides * within - between, weight, votes.item, votes.worker).worker if sides else 0.0
    least, most = share_interval(observed, replace(spread, worker=of_workers))
    value = 1 - observed / expected
    low = min(max(1 - most / expected, -1), value)
    return {"value": value, "low": low, "high": 1 - least / expected, "observed": 1 - observed}


def _points(votes: Votes) -> np.ndarray:
    """Return where each rating stands between the lowest and the highest."""
    used = votes.value if votes else np.zeros(1)
    return (votes.labels.to_numpy(float) - used.min()) / (np.ptp(used) or 1)


def _to_others(votes: Votes) -> np.ndarray:
    """Return each vote's mean distance from the others on its unit."""
    if votes.scale != "rating":
        return (votes.cast - votes.alike) / (votes.cast - 1)
    point = _points(votes)[votes.label]
    squares = (point - votes.unit_mean(point)) ** 2
    return (squares + votes.unit_mean(squares)) * votes.cast / (votes.cast - 1)


def _to_all(votes: Votes, weight: np.ndarray) -> np.ndarray:
    """Return each vote's mean distance from any vote."""
    if votes.scale != "rating":
        return _unlike(votes, weight)
    point = _points(votes)[votes.label]
    squares = (point - np.average(point, weights=weight)) ** 2
    return squares + np.average(squares, weights=weight)


def _by_guessing(votes: Votes, weight: np.ndarray) -> np.ndarray:
    """Return each vote's part in Gwet's expected distance, for which only hard units are guessed at."""
    used = np.bincount(votes.label, minlength=len(votes.labels)) > 0
    kinds = max(int(used.sum()), 2)
    closeness = kinds**2 * (1 - 2 * _points(votes)[used].var()) if votes.scale == "rating" else kinds
    return 1 - closeness / (kinds * (kinds - 1)) * _unlike(votes, weight)


def _unlike(votes: Votes, weight: np.ndarray) -> np.ndarray:
    return 1 - (np.bincount(votes.label, weight) / weight.sum())[votes.label]
