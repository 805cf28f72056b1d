"""How many items a question takes, with a fixed size or with early stopping. Scores here run from 0 to 1."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import comb, sqrt

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from crowdjury.analysis.inference import race
from crowdjury.analysis.inference.group_sequential import ALPHA
from crowdjury.analysis.inference.looks import nominal_levels
from crowdjury.analysis.intervals import Variance, mean_interval
from crowdjury.analysis.planning.outlook import Noise

POWER = 0.8
MOST_ITEMS = 10_000_000
_RUNS = 1000


def power(gap: float, spread: Variance, pairs: int) -> float:
    """Return the chance that a true `gap` is significant among `pairs` pairs, by a shifted t distribution."""
    return float(stdtr(spread.df, gap / sqrt(spread.total) - _critical(spread, ALPHA / pairs)))


def detectable(spread: Variance, pairs: int) -> float:
    """Return the gap that has a chance of `POWER` of being significant."""
    return (_critical(spread, ALPHA / pairs) + float(stdtrit(spread.df, POWER))) * sqrt(spread.total)


def width(spread: Variance) -> float:
    return 2 * mean_interval(0, spread)[1]


def fewest(enough: Callable[[int], bool], most: int = MOST_ITEMS) -> int | None:
    """Return the fewest items, from 2, that are `enough`, or None if no study of up to `most` is."""
    items = bisect_left(range(most + 1), True, lo=2, key=enough)
    return items if items <= most else None


def items_until_width(goal: float, noise: Noise, workers: int, looks: Sequence[int], surprise: float) -> int | None:
    """Return the first look at which typical items, and one that lies `surprise` away, give a width of `goal`."""
    return next((items for items in looks if width(noise.at(items, workers).plus(surprise / items)) <= goal), None)


def items_until_decided(
    gap: float, noise: Noise, workers: int, pairs: int, looks: tuple[int, ...]
) -> tuple[float, float]:
    """Simulate the closest pair. Return the mean items judged, and the chance of having a winner by the last look."""
    rng, steps = np.random.default_rng(0), np.diff(looks, prepend=0)
    luck = (rng.normal(size=(_RUNS, len(looks))) * np.sqrt(noise.item * steps)).cumsum(1) / looks
    seen = gap + luck + rng.normal(0, sqrt(noise.worker / workers), (_RUNS, 1))
    won = seen > _least_significant(noise, workers, pairs, looks)
    return float(np.take(looks, np.where(won.any(1), won.argmax(1), -1)).mean()), float(won.any(1).mean())


def cost_until_best(
    gap: float, noise: Noise, workers: int, systems: int, looks: tuple[int, ...], *, pairwise: bool
) -> tuple[float, float, float]:
    """Simulate a race in which the best leads by `gap`, and the others are spread evenly over as much again.

    Return the mean items judged, the mean share of the full study's units, and the chance that the best comes first.
    """
    rng, runs = np.random.default_rng(0), max(min(_RUNS, 20 * _RUNS // systems), 50)
    workers_taste = rng.normal(0, sqrt(noise.worker / workers / 2), (runs, systems))
    truth = np.r_[0, -gap * np.linspace(1, 2, systems - 1)] + workers_taste
    racing, total = np.ones((runs, systems), bool), np.zeros((runs, systems))
    going, precision, items, units = np.ones(runs, bool), np.zeros(runs), np.zeros(runs), np.zeros(runs)
    least = _least_significant(noise, workers, comb(systems, 2), looks)
    for look, step, significant in zip(looks, np.diff(looks, prepend=0), least, strict=True):
        count = racing.sum(1)
        rivals = np.minimum(count - 1, race.RIVALS)
        items += going * step
        units += going * step * (count * rivals / (systems * (systems - 1)) if pairwise else count / systems)
        # Each system's mean so far is `total` over `precision`, which is the inverse of its variance.
        gained = going * step * 2 / noise.item * ((rivals + 1) / 2 if pairwise else 1)
        total += gained[:, None] * truth + np.sqrt(gained)[:, None] * rng.normal(size=total.shape)
        precision += gained
        seen = np.where(racing, total / precision[:, None], -np.inf)
        behind = seen.max(1, keepdims=True) - seen
        second = np.sort(behind, axis=1)[:, 1]
        if look < looks[-1]:
            error = np.sqrt(2 / precision * (1 - look / looks[-1]))
            may_win = ndtr(-behind / error[:, None]) >= race.leaving_chance(look / looks[-1])
            racing &= may_win | (behind <= second[:, None])
        going &= second * np.sqrt(precision * noise.item / 2 / look) <= significant
    return float(items.mean()), float(units.mean() / looks[-1]), float((behind[:, 0] == 0).mean())


def chance_of_ranking_first(gap: float, spread: Variance, systems: int) -> float:
    """Return the chance that a fixed study puts the best first, with the systems spread as in `cost_until_best`."""
    own, weights = np.polynomial.hermite_e.hermegauss(40)
    leads = gap * np.linspace(1, 2, systems - 1) / sqrt(spread.total / 2)
    return float(weights @ ndtr(own[:, None] + leads).prod(1) / weights.sum())


def _least_significant(noise: Noise, workers: int, pairs: int, looks: tuple[int, ...]) -> np.ndarray:
    """Return the smallest difference that each look would take as shown."""
    spreads, levels = [noise.at(items, workers) for items in looks], nominal_levels(looks, ALPHA / pairs)
    return np.array([_critical(each, level) * sqrt(each.total) for each, level in zip(spreads, levels, strict=True)])


def _critical(spread: Variance, alpha: float) -> float:
    return float(stdtrit(spread.df, 1 - alpha / 2))
