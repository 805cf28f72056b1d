"""The interim looks of a study that may stop early, and the part of its error rate that each one gets.

The limits are Lan and DeMets's (1983): the 5% is spent over the looks by a function of the share of items judged, and
the level of each look follows by numerical integration (Armitage, McPherson and Rowe 1969).
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

# Few rankings can be settled on less than the first wave. Later ones overshoot the moment to stop by a sixteenth
# on average, and a study of 100,000 items still takes fewer than 80.
_FIRST_WAVE, _LEAST_WAVE, _GROWTH = 12, 3, 8
_FEWEST_ITEMS = 5  # at a look; fewer say too little about the variance
_LEAST_STEP = 1.03  # from one look to the next, which bounds their number however small the waves
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(160)


def waves(items: int, wave: int | None = None) -> Iterator[int]:
    """Yield the number of items that are out after each wave: `wave` more each time, or else a growing number."""
    out = wave or _FIRST_WAVE
    while out < items:
        yield out
        out += wave or max(_LEAST_WAVE, out // _GROWTH)
    yield items


def planned_looks(items: int, wave: int | None = None) -> tuple[int, ...]:
    """Return the numbers of items at which the study looks: after each wave that adds enough, and at the end."""
    looks: list[int] = []
    for out in waves(items, wave):
        spaced = not looks or out >= _LEAST_STEP * looks[-1]
        if out == items or (out >= _FEWEST_ITEMS and spaced and _LEAST_STEP * out <= items):
            looks.append(out)
    return tuple(looks)


def spent(fraction: np.ndarray) -> np.ndarray:
    """Return the share of the error rate that is spent once this fraction of the items is judged.

    Half goes early, where a wide gap saves the most. Half is kept for the end, so that a narrow gap is found nearly
    as often as by a study that never looked.
    """
    return (np.sqrt(fraction) + fraction**16) / 2


@lru_cache(maxsize=64)
def nominal_levels(looks: tuple[int, ...], alpha: float) -> tuple[float, ...]:
    """Return a two-sided level for each look, such that the chance of ever rejecting a true value is `alpha`."""
    points, mass, before = np.zeros(1), np.ones(1), 0  # the z statistic of the studies that have not yet rejected
    levels = []
    for items, allowed in zip(looks, alpha * np.diff(spent(np.array(looks) / looks[-1]), prepend=0), strict=True):
        centres, sd = np.sqrt(before / items) * points, np.sqrt(1 - before / items)
        low, limit = -ndtri(alpha / 2), -ndtri(allowed / 2)
        for _ in range(30):  # bisect for the limit that this look's share of the error rate allows
            middle = (low + limit) / 2
            if 2 * mass @ ndtr((centres - middle) / sd) > allowed:
                low = middle
            else:
                limit = middle
        levels.append(float(2 * ndtr(-limit)))
        points, before = limit * _NODES, items
        density = np.exp(-0.5 * ((points[:, None] - centres) / sd) ** 2) @ mass / (sd * np.sqrt(2 * np.pi))
        mass = limit * _WEIGHTS * density
    return tuple(levels)


def level_at(items: int, looks: tuple[int, ...], alpha: float) -> float:
    """Return the level after this many items. A study that a user stops between two looks gets the stricter."""
    levels = nominal_levels(looks, alpha)
    after = min(int(np.searchsorted(looks, items)), len(looks) - 1)
    return levels[after] if looks[after] <= items else min(levels[max(after - 1, 0) : after + 1])
