"""The Bradley-Terry (1952) model: one system beats another with odds exp(difference of their strengths)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from crowdjury.analysis.inference.quantities import Quantity
from crowdjury.analysis.inference.regression import Regression
from crowdjury.analysis.votes import Votes


class Games(NamedTuple):
    """In each, system `a` met system `b` in a `vote`, and `earned` 1 for a win, 0 for a loss or 0.5 for a tie."""

    vote: np.ndarray
    a: np.ndarray
    b: np.ndarray
    earned: np.ndarray


def fit_strengths(a: np.ndarray, b: np.ndarray, earned: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the log strengths of `size` systems, with mean 0, and their covariance if games were independent.

    The arguments are as in `Games`. The result is None unless a chain of comparisons links all the systems.
    """
    from scipy.sparse.csgraph import connected_components

    cells = size * size
    wins = (np.bincount(a * size + b, earned, cells) + np.bincount(b * size + a, 1 - earned, cells)).reshape(size, size)
    if size < 2 or connected_components(wins, connection="weak")[0] > 1:
        return None
    if connected_components(wins, connection="strong")[0] > 1:
        # An unbeaten system has no finite strength, so each pair that met is given one more tie.
        wins = wins + 0.5 * (wins + wins.T > 0)
    games = wins + wins.T

    strength = np.zeros(size)
    for _ in range(100):
        chance = expit(strength[:, None] - strength)
        covariance = laplacian_inverse(games * chance * (1 - chance))
        step = covariance @ (wins - games * chance).sum(1)
        strength += step / max(1, np.abs(step).max())  # a whole Newton step can overshoot
        if np.abs(step).max() < 1e-10:
            break
    return strength, covariance


def regression(games: Games, votes: Votes, scores: Sequence[Quantity]) -> Regression | None:
    """Return the strengths of the systems that have these plain `scores`, or None unless the games link them all."""
    vote, a, b, earned = games
    if (fitted := fit_strengths(a, b, earned, len(scores))) is None:
        return None
    strength, covariance = fitted
    surprise = earned - expit(strength[a] - strength[b])
    entries = np.r_[surprise, -surprise], (np.r_[vote, vote], np.r_[a, b])
    residuals = sparse.csr_array(entries, (len(votes), len(scores)))
    # Votes that all agree show no spread, so the model's own variance is the least that is claimed. Ties lower that.
    decisive = np.mean(earned != 0.5) or 1
    return Regression(strength, residuals, covariance, votes, scores, least=decisive * covariance)


def against_all_rivals(strengths: Regression, losing: float, winning: float) -> Regression:
    """Return the score that each strength predicts against all the other systems equally, by the delta method.

    Scores run in a straight line from `losing`, for a system that loses every game, to `winning`.
    """
    rivals = len(strengths.effect) - 1
    chance = expit(strengths.effect[:, None] - strengths.effect)
    slopes = (winning - losing) * chance * (1 - chance) / rivals
    jacobian = np.diag(slopes.sum(1)) - slopes
    return replace(
        strengths,
        effect=losing + (winning - losing) * (chance.sum(1) - 0.5) / rivals,
        loadings=strengths.loadings @ jacobian.T,
        least=None if strengths.least is None else jacobian @ strengths.least @ jacobian.T,
    )


def laplacian_inverse(links: np.ndarray) -> np.ndarray:
    """Return the pseudo-inverse of the Laplacian of a connected graph with these weights on its edges."""
    return np.linalg.inv(np.diag(links.sum(1)) - links + 1 / len(links)) - 1 / len(links)
