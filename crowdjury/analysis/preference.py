"""Scores from choices between two outputs: wins, best-worst and Bradley-Terry."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import nan

import numpy as np
import pandas as pd
from scipy.special import expit

from crowdjury.analysis.comparisons import corrected
from crowdjury.analysis.intervals import mean_interval, share_interval, variance
from crowdjury.analysis.scores import Sample, Scored, sizes
from crowdjury.analysis.votes import Name, Votes

_FOR_A = np.array([1.0, 0.0, 0.5])  # what "a", "b" and "tie" earn the first system


def standings(votes: Votes) -> Iterator[Scored]:
    """Yield each system's record. Its best-worst score is wins less losses, in percent of its comparisons."""
    for name, systems, own, a, b in _contests(votes):
        strengths = _bradley_terry(own, a, b, len(systems))
        for code, (system, strength) in enumerate(zip(systems, strengths, strict=True)):
            played = (a == code) | (b == code)
            its = own.where(played)
            sample = _earnings(its, a[played] == code)
            wins, losses, ties = (int((sample.value == earned).sum()) for earned in _FOR_A)
            shares = sample.mean, *share_interval(sample.mean, sample.variance)
            score = dict(zip(("score", "low", "high"), (200 * share - 100 for share in shares), strict=True))
            record = {"wins": wins, "losses": losses, "ties": ties, "win_rate": 100 * wins / len(its) if its else nan}
            fitted = dict(zip(("strength", "strength_low", "strength_high"), strength, strict=True))
            yield {"system": system, **name, **score, "n": len(its), **sizes(its), **record, **fitted}, sample


def head_to_head(votes: Votes, ranked: list[Name]) -> Iterator[Name]:
    """Compare every two systems that met, the higher in `ranked` first: wins less losses, in percent."""
    for name, systems, own, a, b in _contests(votes):
        order = [systems.get_loc(row["system"]) for row in ranked if name.items() <= row.items()]
        meetings = pd.Series(a).groupby(np.minimum(a, b) * len(systems) + np.maximum(a, b)).indices
        differences = []
        for first, second in combinations(order, 2):
            met = meetings.get(min(first, second) * len(systems) + max(first, second))
            if met is not None:
                sample = _earnings(own.where(met), a[met] == first)
                net = replace(sample, value=2 * sample.value - 1)
                pair = {"system_a": systems[first], "system_b": systems[second], **name}
                differences.append((pair, net.mean, net.variance))
        yield from corrected(differences, span=1, unit=100)


def _contests(votes: Votes) -> Iterator[tuple[Name, pd.Index, Votes, np.ndarray, np.ndarray]]:
    """Yield each test set's name and systems, its votes between different systems, and those systems' codes."""
    for name, units, own in votes.split("test_set", "criterion"):
        sides = np.zeros((len(votes.units), 2), int)
        codes, systems = pd.factorize(votes.units[["system_a", "system_b"]].to_numpy()[units].ravel())
        sides[units] = codes.reshape(-1, 2)
        rivals = own.where(sides[own.unit, 0] != sides[own.unit, 1])
        yield name, pd.Index(systems), rivals, sides[rivals.unit, 0], sides[rivals.unit, 1]


def _earnings(votes: Votes, is_a: np.ndarray) -> Sample:
    earned = _FOR_A[votes.label]
    return Sample.of(votes, np.where(is_a, earned, 1 - earned), np.ones(len(votes)))


def _bradley_terry(votes: Votes, a: np.ndarray, b: np.ndarray, size: int) -> list[tuple[float, float, float]]:
    """Return each system's log strength (Bradley and Terry 1952) with its interval. A tie is half a win for each.

    Strengths have mean 0. They are NaN unless a chain of comparisons links all the systems.
    """
    from scipy.sparse.csgraph import connected_components

    earned = _FOR_A[votes.label]
    cells = size * size
    wins = (np.bincount(a * size + b, earned, cells) + np.bincount(b * size + a, 1 - earned, cells)).reshape(size, size)
    if size < 2 or connected_components(wins, connection="weak")[0] > 1:
        return [(nan, nan, nan)] * size
    # An unbeaten system has no finite strength, so each pair that met is then given one more tie.
    unbeaten = connected_components(wins, connection="strong")[0] > 1
    wins = wins + 0.5 * unbeaten * (wins + wins.T > 0)
    games = wins + wins.T

    strength = np.zeros(size)
    for _ in range(100):
        chance = expit(strength[:, None] - strength)
        curvature = games * chance * (1 - chance)
        covariance = np.linalg.pinv(np.diag(curvature.sum(1)) - curvature, rtol=1e-12, hermitian=True)
        step = covariance @ (wins - games * chance).sum(1)
        strength += step / max(1, np.abs(step).max())  # a whole Newton step can overshoot
        if np.abs(step).max() < 1e-10:
            break

    surprise = earned - chance[a, b]
    strengths = []
    for code, row in enumerate(covariance):
        leverage = row[a] - row[b]
        influence, weight = leverage * surprise, np.abs(leverage)
        influence -= weight * influence.sum() / weight.sum()
        spread = variance(influence, weight, votes.item, votes.worker)
        # Votes that all agree show no spread, so the model's own variance is the least that is claimed.
        spread = replace(spread, item=float(np.maximum(spread.item, row[code])))
        strengths.append((float(strength[code]), *mean_interval(float(strength[code]), spread)))
    return strengths
