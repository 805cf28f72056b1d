"""Each system's true share of each label, allowing for the workers' mistakes.

Verdicts that rest on one or two votes are wrong often enough to pull every score toward the middle. This latent-class
model (Dawid and Skene 1979) has a prevalence for each system, and so estimates the shares without deciding any
output. It stays valid when further votes were bought because of what the earlier ones said.
"""

import numpy as np

from crowdjury.analysis.votes import Votes

_MOST_ROUNDS, _SETTLED = 100, 1e-5
_PRIOR_VOTES = 4  # draw a worker's accuracy toward the crowd's, and their confusion matrix toward that


def label_probabilities(votes: Votes, system: np.ndarray) -> np.ndarray:
    """Return each unit's probability of each label, by expectation maximisation. `system` has a code for each unit."""
    cast, kinds, workers = votes.once, len(votes.labels), len(votes.workers)
    shown = np.arange(len(votes.units))
    shown[votes.unit] = votes.shown
    judged = (votes.per_unit() > 0)[:, None]
    tally = _totals(cast.unit, np.eye(kinds)[cast.label], len(shown))[shown]
    posterior = tally / np.maximum(tally.sum(1, keepdims=True), 1)
    answer = cast.worker.astype(np.int64) * kinds + cast.label
    size = np.bincount(cast.worker, minlength=workers)
    for _ in range(_MOST_ROUNDS):
        prevalence = _totals(system, posterior * judged, system.max() + 1) + 0.5
        counts = _totals(answer, posterior[cast.unit], workers * kinds).reshape(workers, kinds, kinds)  # given x true
        right = np.einsum("wkk->w", counts)
        crowd_accuracy = (right.sum() + 1) / (len(cast) + 2)
        accuracy = ((right + _PRIOR_VOTES * crowd_accuracy) / (size + _PRIOR_VOTES))[:, None, None]
        counts += _PRIOR_VOTES * np.where(np.eye(kinds), accuracy, (1 - accuracy) / max(kinds - 1, 1))
        chance = np.log(counts / counts.sum(1, keepdims=True)).reshape(-1, kinds)
        logs = _totals(cast.unit, chance[answer], len(shown))[shown] + np.log(prevalence)[system]
        before, posterior = posterior, np.exp(logs - logs.max(1, keepdims=True))
        posterior /= posterior.sum(1, keepdims=True)
        if np.abs(posterior - before).mean() < _SETTLED:
            break
    return posterior


def _totals(group: np.ndarray, rows: np.ndarray, groups: int) -> np.ndarray:
    return np.column_stack([np.bincount(group, column, groups) for column in rows.T])
