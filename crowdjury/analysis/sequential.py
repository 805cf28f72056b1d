"""Intervals that stay valid however often one looks, for studies that stop once they know enough.

The method is testing by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by
betting"). A gambler who bets that items score above m cannot expect to gain if their mean is at most m, so by Ville's
inequality the chance that their wealth ever grows 1/alpha-fold is at most alpha. Every m at which it has is ruled out.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from crowdjury.analysis.intervals import LEVEL
from crowdjury.analysis.record import Record
from crowdjury.analysis.results import Results, evaluate_run
from crowdjury.analysis.scores import Sample

ALPHA = 1 - LEVEL

# The gambler splits their money between fixed stakes. Large stakes find a wide gap within a few items, and small
# ones narrow a long study's intervals. Unlike a stake that adapts, a split ignores the order of the items.
_RANKS = np.arange(14)
_STAKES = 0.95 * 0.6**_RANKS
_SHARES = 1 / ((_RANKS + 1) * (_RANKS + 2))
_SHARES /= _SHARES.sum()
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Sequential:
    """The tables of a study that was free to stop, in the shape of `Results.systems` and `Results.comparisons`."""

    systems: pd.DataFrame
    comparisons: pd.DataFrame  # without p-values
    items: int  # how many count: the finished ones at the head of the publishing order
    scope: str


def sequential(record: Record) -> Sequential:
    """Return the intervals that the study looked at. Items weigh alike, and one that is unfinished ends the count."""
    items = _finished(record)
    counted = record.votes[record.votes["item"].isin(items)]
    results = evaluate_run(replace(record, votes=counted, stopped_early=True))
    bottom, top = limits(record.scale, record.rating_range)
    span = top - bottom if record.scale == "rating" else 100  # a choice differs in percent of comparisons won
    systems = results.systems.drop(columns=results.systems.filter(regex="_(low|high)$").columns)
    samples, pairs = list(results.samples.values()), []
    names = [column for column in ("test_set", "criterion") if column in systems]
    for name, rows in systems.groupby(names, sort=False):
        scores = item_scores(results, (samples[row] for row in rows.index))
        found = np.array([(_mean(column), *interval(column)) for column in scores.T])
        systems.loc[rows.index, ["score", "low", "high"]] = bottom + (top - bottom) * found
        for (a, b), gap, (low, high) in zip(
            combinations(rows["system"], 2), _gaps(scores), differences(scores), strict=True
        ):
            ends = span * (2 * _mean(gap) - 1), span * low, span * high
            pairs.append((a, b, *name, *ends, low > 0 or high < 0, int((~np.isnan(gap)).sum())))
    columns = ["system_a", "system_b", *names, "difference", "low", "high", "significant", "items"]
    scope = (
        f"Each 95% interval is a confidence sequence, valid whenever the study stops. It is for the mean score of "
        f"new items drawn like these {len(items):,}, judged by these same workers. A study that stops on a clear lead "
        "tends to overstate it, so trust the intervals more than the scores."
    )
    return Sequential(systems, pd.DataFrame(pairs, columns=columns), len(items), scope)


def limits(scale: str, rating_range: tuple[float, float] | None) -> tuple[float, float]:
    """Return the lowest and highest score that a system can have."""
    return rating_range if scale == "rating" and rating_range else (-100 if scale == "choice" else 0, 100)


def item_scores(results: Results, samples: Iterable[Sample]) -> np.ndarray:
    """Return a row for each item and a column for each sample: the score from 0 to 1, or NaN where there is none."""
    items = int(results.coded.item.max(initial=-1)) + 1
    with np.errstate(invalid="ignore"):
        means = [np.bincount(s.item, s.weight * s.value, items) / np.bincount(s.item, s.weight, items) for s in samples]
    bottom, top = limits(results.scale, results.rating_range) if results.scale == "rating" else (0, 1)
    return np.clip((np.column_stack(means) - bottom) / (top - bottom), 0, 1)


def interval(values: np.ndarray, alpha: float = ALPHA, counts: np.ndarray | None = None) -> tuple[float, float]:
    """Bound the mean of independent values in [0, 1], at every sample size at once. NaNs are skipped."""
    if counts is None:
        values, counts = _tally(values)
    return _lower(values, counts, alpha / 2), 1 - _lower(1 - values, counts, alpha / 2)


def differences(scores: np.ndarray) -> list[tuple[float, float]]:
    """Bound the difference of each pair of columns of item scores, with a Bonferroni correction for their number."""
    gaps = _gaps(scores)
    return [(2 * low - 1, 2 * high - 1) for low, high in (interval(gap, ALPHA / len(gaps)) for gap in gaps)]


def ranking_settled(scores: np.ndarray) -> bool:
    """Say whether every interval of `differences` excludes zero, without the work of finding their ends."""
    gaps = _gaps(scores)
    return all(decided(*_tally(gap), pairs=len(gaps)) for gap in gaps)


def decided(gaps: np.ndarray, counts: np.ndarray, pairs: int) -> np.ndarray:
    """Say whether one of `pairs` pairs has a winner, for each row of `counts`. A gap of 0.5 is a draw."""
    return np.maximum(_log_wealth(gaps, counts, 0.5), _log_wealth(1 - gaps, counts, 0.5)) > np.log(2 * pairs / ALPHA)


def widest(scores: np.ndarray) -> float:
    """Return the width of the widest system's interval."""
    return max(high - low for low, high in map(interval, scores.T))


def _finished(record: Record) -> pd.Series:
    """Return the items before the first one on which a further vote could change a score."""
    verdicts = evaluate_run(record).verdicts
    done = verdicts["votes"] >= record.votes_per_output
    if record.scale == "binary":
        done |= verdicts["status"] == "decided"
    order = record.outputs.sort_values("rank")["item"].drop_duplicates()
    finished = done.groupby(verdicts["item"]).all().reindex(order, fill_value=False)
    return order[np.logical_and.accumulate(finished.to_numpy(bool))]


def _mean(values: np.ndarray) -> float:
    return pd.Series(values).mean()  # NaN, without a warning, where there are none


def _gaps(scores: np.ndarray) -> list[np.ndarray]:
    return [(1 + a - b) / 2 for a, b in combinations(scores.T, 2)]


def _tally(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(values[~np.isnan(values)], return_counts=True)


def _log_wealth(values: np.ndarray, counts: np.ndarray, mean: float) -> np.ndarray:
    return np.logaddexp.reduce(np.log(_SHARES) + counts @ np.log1p(np.outer(values / mean - 1, _STAKES)), axis=-1)


def _lower(values: np.ndarray, counts: np.ndarray, alpha: float) -> float:
    def surplus(mean: float) -> float:  # falls as the mean rises, and is negative at 1
        return float(_log_wealth(values, counts, mean) + np.log(alpha))

    return brentq(surplus, _TINY, 1, xtol=_TINY) if surplus(_TINY) > 0 else 0.0
