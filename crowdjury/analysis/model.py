"""The worker model."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Fit:
    posterior: np.ndarray
    prior: np.ndarray
    confusion: np.ndarray
    accuracy: np.ndarray
    information: np.ndarray
    votes: np.ndarray


def fit(
    unit: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    n_labels: int,
    *,
    n_units: int | None = None,
    n_workers: int | None = None,
) -> Fit:
    n_units = n_units or int(unit.max(initial=-1)) + 1
    n_workers = n_workers or int(worker.max(initial=-1)) + 1
    k = n_labels
    given = sparse.csr_array((np.ones(len(unit)), (unit, worker * k + label)), shape=(n_units, n_workers * k))
    posterior = np.bincount(unit * k + label, minlength=n_units * k).reshape(-1, k) + 1e-6
    posterior /= posterior.sum(1, keepdims=True)
    for _ in range(20):
        prior = (posterior.sum(0) + 1) / (n_units + k)
        counts = (given.T @ posterior).reshape(n_workers, k, k) + 1 + 3 * np.eye(k)
        confusion = counts / counts.sum(1, keepdims=True)
        log = given @ np.log(confusion).reshape(-1, k) + np.log(prior)
        posterior = np.exp(log - log.max(1, keepdims=True))
        posterior /= posterior.sum(1, keepdims=True)
    joint = confusion * prior
    information = (joint * np.log(confusion / joint.sum(2, keepdims=True))).sum((1, 2)) / -(prior @ np.log(prior))
    accuracy = np.einsum("wkk->w", joint)
    return Fit(
        posterior, prior, confusion.transpose(0, 2, 1), accuracy, information, np.bincount(worker, minlength=n_workers)
    )
