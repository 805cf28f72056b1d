"""How each worker's votes compare with the others'."""

import numpy as np
import pandas as pd

from crowdjury.analysis.votes import Votes


def quality(cast: Votes, usable: Votes) -> pd.DataFrame:
    """Return a row for each worker in `cast`, comparing their `usable` votes with those of workers not excluded."""
    frame = pd.DataFrame({"worker": cast.workers, "votes": np.bincount(cast.worker, minlength=len(cast.workers))})
    frame["excluded"] = _mean(cast, cast.excluded) > 0

    counts = (~usable.excluded).astype(float)
    others = usable.per_unit(counts)[usable.unit] - counts
    compared = others > 0
    votes = usable.where(compared)
    if cast.scale != "rating":
        frame["agreement"] = 100 * _mean(votes, (usable.tally(counts) - counts)[compared] / others[compared])
    if cast.scale in ("binary", "rating"):
        own = counts * usable.value
        theirs = (usable.per_unit(own)[usable.unit] - own)[compared] / others[compared]
        if cast.scale == "rating":
            frame["agreement"] = _correlation(votes, votes.value, theirs)
        unit = 100 if cast.scale == "binary" else 1
        frame["mean"], frame["leniency"] = unit * _mean(cast, cast.value), unit * _mean(votes, votes.value - theirs)
    return frame


def _mean(votes: Votes, values: np.ndarray) -> np.ndarray:
    size = np.bincount(votes.worker, minlength=len(votes.workers))
    return np.bincount(votes.worker, values, len(size)) / np.where(size > 0, size, np.nan)


def _correlation(votes: Votes, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    x, y = x - _mean(votes, x)[votes.worker], y - _mean(votes, y)[votes.worker]
    scale = np.sqrt(_mean(votes, x * x) * _mean(votes, y * y))
    return _mean(votes, x * y) / np.where(scale > 1e-12, scale, np.nan)


def modelled(votes: Votes) -> tuple[np.ndarray, pd.DataFrame]:
    """Fit the worker model to each criterion. Return each unit's posterior, and each worker's mean skill."""
    from crowdjury.analysis.model import fit

    posterior = np.zeros((len(votes.units), len(votes.labels)))
    skill, size = np.zeros((2, len(votes.workers))), np.zeros(len(votes.workers))
    for _, units, own in votes.split("criterion"):
        unit = np.searchsorted(units, own.unit) if len(units) < len(votes.units) else own.unit
        fitted = fit(unit, own.worker, own.label, len(votes.labels), n_units=len(units), n_workers=len(votes.workers))
        posterior[units] = fitted.posterior
        skill += fitted.votes * np.array([100 * fitted.accuracy, fitted.information])
        size += fitted.votes
    accuracy, information = skill / np.where(size > 0, size, np.nan)
    return posterior, pd.DataFrame({"accuracy": accuracy, "information": information})
