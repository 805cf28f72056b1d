"""The worker model: which label each unit most probably has, given who said what.

It is a mixture of confusion matrices, fitted by variational Bayes, after EBCC (Li, Rubinstein and Cohn 2019). Units
of one true label come in *grades*, from obscure to plain, and a worker has a row of answer probabilities for each
label and grade. Workers who err together on obscure units thus don't count as independent witnesses, which is where
Dawid-Skene goes wrong.

It departs from EBCC in two ways. Grades differ in their priors rather than by a random start, so the result depends
on neither a seed nor the order of the rows. And the labels' prior is held at their shares under a plurality vote,
since a free one slides toward a single label when votes are few.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import digamma

from crowdjury.errors import InputError

# Before any vote, a worker is this many times likelier to give the true label than any one other, in each grade.
GRADES = np.array([2.0, 4.0, 8.0])
MOST_ROUNDS = 50
TOLERANCE = 1e-4  # the mean change in a unit's posterior at which to stop
MOST_CELLS = 25_000_000


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted worker model. An *answer* is a worker and a label that they gave at least once."""

    posterior: np.ndarray  # units x labels
    prior: np.ndarray
    votes: np.ndarray  # per worker
    answers: np.ndarray  # each as worker * labels + label
    counts: np.ndarray  # answers x true labels: the expected number of such votes

    @cached_property
    def confusion(self) -> np.ndarray:
        """The chance of each answer: workers x true label x label given."""
        labels = len(self.prior)
        counts = np.zeros((len(self.votes) * labels, labels))
        counts[self.answers] = self.counts
        counts = counts.reshape(-1, labels, labels).transpose(0, 2, 1) + _pseudo_counts(labels).mean(2)
        return counts / counts.sum(2, keepdims=True)

    @cached_property
    def accuracy(self) -> np.ndarray:
        """Each worker's chance of giving the true label."""
        return np.einsum("wkk,k->w", self.confusion, self.prior)

    @cached_property
    def information(self) -> np.ndarray:
        """The share of the doubt about a label that one vote removes: 0 for a worker who guesses or never varies."""
        given = np.einsum("wkl,k->wl", self.confusion, self.prior)[:, None]
        mutual = np.einsum("wkl,k->w", self.confusion * np.log(self.confusion / given), self.prior)
        return mutual / (-self.prior @ np.log(self.prior) or 1)


def fit(
    unit: np.ndarray,
    worker: np.ndarray,
    label: np.ndarray,
    n_labels: int,
    *,
    n_units: int | None = None,
    n_workers: int | None = None,
) -> Fit:
    """Fit the model to votes given as integer codes from 0. A unit with no vote gets the prior."""
    n_units = n_units or int(unit.max(initial=-1)) + 1
    n_workers = n_workers or int(worker.max(initial=-1)) + 1
    if (n_units + n_workers * n_labels) * n_labels > MOST_CELLS:
        raise InputError(
            f"{n_units:,} outputs, {n_workers:,} workers and {n_labels:,} labels are too many for the worker model, "
            "which would need several gigabytes. Use the plurality method, or split the votes."
        )
    answer, answers = pd.factorize(worker.astype(np.int64) * n_labels + label)
    who, what = np.divmod(answers, n_labels)
    incidence = sparse.csr_array((np.ones(len(unit)), (unit, answer)), shape=(n_units, len(answers)))
    by_worker = sparse.csr_array((np.ones(len(who)), (who, np.arange(len(who)))), shape=(n_workers, len(who)))

    tally = np.bincount(unit * n_labels + label, minlength=n_units * n_labels).reshape(n_units, n_labels)
    voted = tally.any(1)
    incidence, tally = incidence[voted], tally[voted]
    leaders = tally == tally.max(1, keepdims=True)
    prior = _normalised(_normalised(leaders).sum(0) + 1)

    # The columns run over true labels, and over grades within each.
    pseudo_counts = _pseudo_counts(n_labels).reshape(n_labels, -1)
    responsibility = np.repeat(_normalised(tally) / len(GRADES), len(GRADES), axis=1)
    for _ in range(MOST_ROUNDS):
        counts = incidence.T @ responsibility
        of_answer = digamma(counts + pseudo_counts[what]) - digamma(by_worker @ counts + pseudo_counts.sum(0))[who]
        grades = _normalised((np.ones(len(responsibility)) @ responsibility + 1).reshape(n_labels, -1))
        before, responsibility = (
            responsibility,
            _softmax(incidence @ of_answer + np.log(prior[:, None] * grades).ravel()),
        )
        if np.abs(responsibility - before).sum() <= TOLERANCE * len(responsibility):
            break

    posterior = np.tile(prior, (n_units, 1))
    posterior[voted] = responsibility.reshape(-1, n_labels, len(GRADES)).sum(2)
    return Fit(posterior, prior, np.bincount(worker, minlength=n_workers), answers, incidence.T @ posterior[voted])


def _pseudo_counts(labels: int) -> np.ndarray:
    """Return the prior as votes that each worker is supposed to have cast: label given x true label x grade."""
    return 1 + np.eye(labels)[:, :, None] * (GRADES - 1)


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum(-1, keepdims=True)


def _softmax(logs: np.ndarray) -> np.ndarray:
    # NumPy reduces along a short axis slowly, so the work is done on the transpose.
    columns = np.ascontiguousarray(logs.T)
    columns -= columns.max(0)
    np.exp(columns, out=columns)
    columns /= columns.sum(0)
    return np.ascontiguousarray(columns.T)
