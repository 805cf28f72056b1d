"""How many items and votes a question takes. Scores here run from 0 to 1, whatever their scale."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb, sqrt

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from crowdjury.analysis import sequential
from crowdjury.analysis.comparisons import difference
from crowdjury.analysis.intervals import LEVEL, Variance, mean_interval
from crowdjury.analysis.results import Results
from crowdjury.errors import InputError

POWER = 0.8
MOST_ITEMS = 10_000_000
WORKERS = 30
CORRELATION = 0.25  # between the outputs of one item
DISAGREEMENT = 0.25  # how often two workers differ on an output
_LENIENCY = 0.5  # SD among workers, in logits
_RATING_SPREAD = 0.4  # a mean rating's variance, as a share of a yes-or-no verdict's at the same level
_LEAST_PILOT, _TRUSTED_PILOT = 5, 100  # items
_RUNS, _POINTS = 1000, 64


@dataclass(frozen=True)
class Noise:
    """The variance that one item, and one worker, would bring to an estimate if they were the only one."""

    item: float
    worker: float

    def at(self, items: int, workers: int) -> Variance:
        return Variance(self.item / items, self.worker / workers, items, workers)


@dataclass(frozen=True)
class Outlook:
    """What a study's votes are expected to be like."""

    score: float  # of the system whose interval is widest
    noise: Noise  # of that score
    gap_noise: Noise  # of the difference between two systems
    gap: float | None = None  # between the two closest systems, where a pilot shows it
    disagreement: float = DISAGREEMENT


def assumed(scale: str, score: float, gap: float, per_item: float, systems: int) -> Outlook:
    """Expect the best system to have `score`, and the next `gap` less.

    `per_item` counts a system's outputs on an item, or for a choice its votes.
    """

    def noise(level: float, count: float = per_item) -> Noise:
        each = level * (1 - level) * (_RATING_SPREAD if scale == "rating" else 1)
        return Noise(each * (1 + (count - 1) * CORRELATION) / count, _leniency(level) ** 2)

    if scale == "choice":  # one system's win is another's loss, and no worker can be lenient to both
        return Outlook(0.5, Noise(noise(0.5).item, 0), Noise(4 * noise(0.5, per_item / (systems - 1)).item, 0))
    levels = (score, max(score - gap, 0)) if systems > 1 else (score, score)
    first, second = map(noise, levels)
    widest = min(levels, key=lambda level: abs(level - 0.5))
    leniency = (sqrt(first.worker) - sqrt(second.worker)) ** 2  # mostly cancels, since each worker judges both
    return Outlook(widest, noise(widest), Noise(first.item + second.item, leniency))


def measured(pilot: Results) -> Outlook:
    """Expect what a pilot showed: its noisiest system, its closest gap, and the noise of its noisiest neighbours."""
    group = pilot.systems.filter(["test_set", "criterion"])
    samples = [
        s for s, first in zip(pilot.samples.values(), group.eq(group[:1].values).all(axis=1), strict=True) if first
    ]
    if not samples or any(s.variance.items < _LEAST_PILOT or not s.variance.item > 0 for s in samples):
        raise InputError(
            f"A pilot needs at least {_LEAST_PILOT} judged items for each system, with scores that differ between "
            "items. Collect more votes, or plan from assumptions."
        )
    bottom, top = sequential.limits(pilot.scale, pilot.rating_range) if pilot.scale == "rating" else (0, 1)
    span = top - bottom

    def noise(spread: Variance, usual: float = 0) -> Noise:
        # A small pilot cannot tell workers' habits from chance, so it shares the say with the usual assumption.
        trust = spread.items / (spread.items + _TRUSTED_PILOT)
        worker = trust * spread.worker * spread.workers / span**2 + (1 - trust) * usual
        return Noise(spread.item * spread.items / span**2, worker)

    widest = max(samples, key=lambda sample: sample.variance.total)
    score = (widest.mean - bottom) / span
    own = noise(widest.variance, 0 if pilot.scale == "choice" else _leniency(score) ** 2)
    gaps = [gap for gap in map(difference, samples, samples[1:]) if gap[1].item > 0]
    gap_noise = max((noise(spread) for _, spread in gaps), key=lambda n: n.item, default=Noise(2 * own.item, 0))
    closest = min((abs(gap) / span for gap, _ in gaps), default=None)
    agreed = pilot.agreement["observed"].dropna().tolist() if pilot.scale == "binary" else []
    disagreement = 1 - agreed[0] if agreed else DISAGREEMENT
    return Outlook(score, own, gap_noise, closest, disagreement)


def power(gap: float, spread: Variance, pairs: int) -> float:
    """Return the chance that a true `gap` is significant among `pairs` pairs, by a shifted t distribution."""
    return float(stdtr(spread.df, gap / sqrt(spread.total) - _critical(spread, pairs)))


def detectable(spread: Variance, pairs: int) -> float:
    """Return the gap that has a chance of `POWER` of being significant."""
    return (_critical(spread, pairs) + float(stdtrit(spread.df, POWER))) * sqrt(spread.total)


def width(spread: Variance) -> float:
    return 2 * mean_interval(0, spread)[1]


def fewest(enough: Callable[[int], bool]) -> int | None:
    """Return the fewest items, from 2, that are `enough`, or None if no study of up to `MOST_ITEMS` is."""
    items = bisect_left(range(MOST_ITEMS + 1), True, lo=2, key=enough)
    return items if items <= MOST_ITEMS else None


def thrifty_votes(quorum: int, disagreement: float) -> float:
    """Return the mean number of votes until one label has a majority of `quorum`."""
    slip = (1 - sqrt(max(1 - 2 * disagreement, 0))) / 2  # two workers differ when just one of them slips
    return sum(
        comb(cast, slips) * slip**slips * (1 - slip) ** (cast - slips)
        for cast in range(quorum)
        for slips in range(cast + 1)
        if max(slips, cast - slips) <= quorum // 2
    )


def items_until_decided(gap: float, noise: Noise, pairs: int, looks: Sequence[int]) -> tuple[float, float]:
    """Simulate the closest pair. Return the mean items judged, and the chance of having a winner by the last look."""
    gaps = _typical((1 + gap) / 2, noise.item / 4)
    waves = np.diff(looks, prepend=0)
    counts = np.random.default_rng(0).multinomial(waves, np.full(_POINTS, 1 / _POINTS), (_RUNS, len(waves)))
    won = sequential.decided(gaps, counts.cumsum(1), pairs)
    return float(np.take(looks, np.where(won.any(1), won.argmax(1), -1)).mean()), float(won.any(1).mean())


def items_until_width(goal: float, outlook: Outlook, looks: Sequence[int]) -> int | None:
    """Return the first look at which typical items give a confidence sequence no wider than `goal`."""
    scores = _typical(outlook.score, outlook.noise.item)
    ends = (sequential.interval(scores, counts=np.full(_POINTS, items / _POINTS)) for items in looks)
    return next((items for items, (low, high) in zip(looks, ends, strict=True) if high - low <= goal), None)


def _leniency(score: float) -> float:
    """Return the SD among workers of the score that each would give."""
    return _LENIENCY * score * (1 - score)


def _critical(spread: Variance, pairs: int) -> float:
    return float(stdtrit(spread.df, 1 - (1 - LEVEL) / 2 / pairs))


def _typical(mean: float, variance: float) -> np.ndarray:
    """Return equally likely values from the beta distribution with this mean and variance."""
    mean = min(max(mean, 1e-3), 1 - 1e-3)
    size = max(mean * (1 - mean) / variance - 1, 1e-2)
    return betaincinv(size * mean, size * (1 - mean), (np.arange(_POINTS) + 0.5) / _POINTS)
