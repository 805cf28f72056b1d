"""How each worker's votes compare with those of the others who are not excluded. Results are per worker."""

import numpy as np

from crowdjury.analysis.votes import Votes, narrow


def mean(votes: Votes, values: np.ndarray) -> np.ndarray:
    """Return each worker's mean of `values`, or NaN where they have no vote."""
    size = np.bincount(votes.worker, minlength=len(votes.workers))
    return np.bincount(votes.worker, values, len(size)) / np.where(size > 0, size, np.nan)


def percent_alike(votes: Votes) -> np.ndarray:
    """Return the percent of other votes on the same units that match the worker's."""
    counts, others = _others(votes)
    compared = others > 0
    matching = narrow(votes.tally(counts)) - counts
    return 100 * mean(votes.where(compared), matching[compared] / others[compared])


def leniency(votes: Votes) -> np.ndarray:
    """Return the worker's mean less the others' on the same units."""
    compared, theirs = _mean_of_others(votes)
    return mean(compared, compared.value - theirs)


def correlation(votes: Votes) -> np.ndarray:
    """Return the correlation of the worker's ratings with the others' mean."""
    votes, theirs = _mean_of_others(votes)
    x, y = (values - mean(votes, values)[votes.worker] for values in (votes.value, theirs))
    scale = np.sqrt(mean(votes, x * x) * mean(votes, y * y))
    return mean(votes, x * y) / np.where(scale > 1e-12, scale, np.nan)


def modelled(votes: Votes) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Fit the worker model to each criterion. Return each unit's posterior, and each worker's mean skill."""
    from crowdjury.analysis.quality.worker_model import fit

    posterior = np.zeros((len(votes.units), len(votes.labels)))
    skill, size = np.zeros((2, len(votes.workers))), np.zeros(len(votes.workers))
    for _, units, own in votes.split("criterion"):
        unit = np.searchsorted(units, own.unit) if len(units) < len(votes.units) else own.unit
        fitted = fit(unit, own.worker, own.label, len(votes.labels), n_units=len(units), n_workers=len(votes.workers))
        posterior[units] = fitted.posterior
        skill += fitted.votes * np.array([100 * fitted.accuracy, fitted.information])
        size += fitted.votes
    accuracy, information = skill / np.where(size > 0, size, np.nan)
    return posterior, {"accuracy": accuracy, "information": information}


def _others(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Mark the votes that count, and return for each vote the number of others on its unit that do."""
    counts = ~votes.excluded
    return counts, narrow(votes.per_unit(counts))[votes.unit] - counts


def _mean_of_others(votes: Votes) -> tuple[Votes, np.ndarray]:
    """Return the votes that have others on their unit, and those others' mean."""
    counts, others = _others(votes)
    compared, own = others > 0, np.where(counts, votes.value, 0)
    theirs = votes.per_unit(own).astype(float)[votes.unit]
    theirs -= own
    theirs /= np.maximum(others, 1)
    return votes.where(compared), theirs[compared]
