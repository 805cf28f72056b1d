"""The race for the best system: which systems stay in a study that seeks only that.

At each planned look, a system leaves once it is unlikely to finish ahead of the leader had every item been judged
(stochastic curtailment by predictive probability: Spiegelhalter, Freedman and Blackburn 1986). Leaving claims nothing:
what the report says of any two systems rests on its group-sequential intervals, which hold whenever a system left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import atanh, isfinite
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr

from crowdjury.analysis.inference.quantities import Family
from crowdjury.analysis.scorers.bradley_terry import fit_strengths
from crowdjury.analysis.scorers.choice import ChoiceFamily

STAYED = np.iinfo(np.int64).max
RIVALS = 4  # that a system meets on one item, while more are in the race
_POOLED_ITEMS = 10  # the weight of the other systems' variance beside a system's own


def leaving_chance(fraction: float) -> float:
    """Return the chance of overtaking below which a system leaves. Early looks are many, and so are the strictest."""
    return 0.02 * fraction**0.7


@dataclass(frozen=True, eq=False)
class RaceStanding:
    """Each system's `value`, higher for the better, and its `gap` behind the leader, with that gap's `error`."""

    value: np.ndarray
    gap: np.ndarray
    error: np.ndarray
    df: np.ndarray


class Contest(Protocol):
    """The answers to one question, by item and system."""

    def standing(self, items: int, left: np.ndarray, top: int, margin: float) -> RaceStanding:
        """Compare the systems with the one in place `top` on the first `items`. The margin is added to each gap."""


@dataclass(frozen=True, eq=False)
class ItemScores:
    """A row for each item in the publishing order and a column for each system. NaN marks a missing score."""

    scores: np.ndarray
    span: float

    def standing(self, items: int, left: np.ndarray, top: int, margin: float) -> RaceStanding:
        scores = np.where(left == STAYED, self.scores[:items], np.nan)
        # Some items are easier, and a system may lack some. Rounding keeps equal systems in the order of their names.
        value = _mean(scores - _mean(scores.T)[:, None]).round(9)
        gaps = scores[:, [_in_place(value, top)]] - scores
        gap, shared = _mean(gaps), np.count_nonzero(~np.isnan(gaps), axis=0)
        squares = np.nansum((gaps - gap) ** 2, axis=0)
        freedom = np.maximum(shared - 1, 0)
        pooled = squares.sum() / max(freedom.sum() - freedom.max(), 1)
        variance = (squares + _POOLED_ITEMS * pooled) / (freedom + _POOLED_ITEMS)
        # Where all items agree so far, suppose that one had differed by half the scale.
        count = np.where(shared > 1, shared, np.nan)
        error = np.maximum(np.sqrt(variance / count), self.span / 2 / count)
        return RaceStanding(value, gap + margin, error, freedom + _POOLED_ITEMS)


@dataclass(frozen=True, eq=False)
class Matches:
    """A row for each vote between systems `a` and `b`, in which `a` `earned` 1, 0 or a half. Sorted by `item`."""

    item: np.ndarray
    a: np.ndarray
    b: np.ndarray
    earned: np.ndarray

    def standing(self, items: int, left: np.ndarray, top: int, margin: float) -> RaceStanding:
        size, end = len(left), np.searchsorted(self.item, items)
        item, a, b, earned = (column[:end] for column in (self.item, self.a, self.b, self.earned))
        value, gap, error = np.full((3, size), np.nan)
        present = np.flatnonzero(np.bincount(a, minlength=size) + np.bincount(b, minlength=size))
        a, b = np.searchsorted(present, a), np.searchsorted(present, b)
        if fitted := fit_strengths(a, b, earned, len(present)):
            strength, covariance = fitted
            surprise, cells = earned - expit(strength[a] - strength[b]), items * len(present)
            totals = np.bincount(item * len(present) + a, surprise, cells)
            totals -= np.bincount(item * len(present) + b, surprise, cells)
            influence = totals.reshape(items, -1) @ covariance
            value[present] = np.where(left[present] == STAYED, strength, np.nan)
            leader = _in_place(value[present], top)
            by_item = ((influence[:, [leader]] - influence) ** 2).sum(0) * items / max(items - 1, 1)
            by_model = covariance[leader, leader] + covariance.diagonal() - 2 * covariance[leader]
            gap[present] = strength[leader] - strength + 2 * atanh(margin / 100)
            error[present] = np.sqrt(np.maximum(by_item, (np.mean(earned != 0.5) or 1) * by_model.clip(1e-12)))
        return RaceStanding(value, gap, error, np.full(size, items - 1 + _POOLED_ITEMS))


def contest_of(family: Family, places: np.ndarray, systems: pd.Index) -> Contest:
    """Lay out a family's votes by `systems`. `places` gives each item code's place in the publishing order."""
    columns = systems.get_indexer([score.systems[0] for score in family.scores])
    sign = -1 if family.lower_is_better else 1
    if isinstance(family, ChoiceFamily):
        samples = [score.terms[0] for score in family.scores]
        item = places[np.concatenate([sample.item for sample in samples])]
        a, b = np.repeat(columns, list(map(len, family.rivals))), columns[np.concatenate(family.rivals)]
        earned = 0.5 + sign * np.concatenate([sample.value for sample in samples]) / 200
        once = np.flatnonzero(a < b)  # each vote is in the samples of both its systems
        once = once[np.argsort(item[once], kind="stable")]
        return Matches(item[once], a[once], b[once], earned[once])
    scores = np.full((places.max() + 1, len(systems)), np.nan)
    for column, score in zip(columns, family.scores, strict=True):
        means = score.by_item()
        scores[places[means.index], column] = sign * means.to_numpy()
    span = family.bounds[1] - family.bounds[0]
    return ItemScores(scores, span if isfinite(span) else 0.0)


def after_look(
    contests: Sequence[Contest], left: np.ndarray, items: int, of: int, *, top: int = 1, margin: float = 0.0
) -> np.ndarray:
    """Return `left`, with `items` entered for each system that leaves at this look. `of` is the study's size.

    A system stays while it may take a top place on any question. The nearest rival always stays, so that the study
    ends only on a difference that the report can show.
    """
    racing = left == STAYED
    if racing.sum() <= top + 1 or items >= of:
        return left
    stays = np.zeros(len(left), bool)
    for contest in contests:
        standing = contest.standing(items, left, top, margin)
        with np.errstate(divide="ignore", invalid="ignore"):
            chance = stdtr(standing.df, -standing.gap / (standing.error * np.sqrt(1 - items / of)))
        stays |= ~(chance < leaving_chance(items / of))
        stays[np.argsort(-standing.value, kind="stable")[: top + 1]] = True
    return np.where(racing & ~stays, items, left)


def leaving_points(
    contests: Sequence[Contest], systems: int, looks: Sequence[int], finished: int, *, top: int = 1, margin: float = 0.0
) -> np.ndarray:
    """Return the number of items after which each system left, or `STAYED`, by the looks up to `finished` items."""
    left = np.full(systems, STAYED)
    for items in looks:
        if items <= finished and contests:
            left = after_look(contests, left, items, looks[-1], top=top, margin=margin)
    return left


def scheduled(item: np.ndarray, a: np.ndarray, b: np.ndarray, racing: np.ndarray) -> np.ndarray:
    """Mark the pairs to judge, among those on offer, while the systems marked in `racing` are in the race.

    Each meets about `RIVALS` others on an item, in rotation, so that the cost grows with the systems and not with their
    square. One that has no such rival on an item, as when all meet a baseline, meets those who have left.
    """
    count, size = int(racing.sum()), len(racing)
    both = racing[a] & racing[b]
    seats = (item.max(initial=0) + 1) * size
    matched = (np.bincount(item * size + a, both, seats) + np.bincount(item * size + b, both, seats)) > 0
    offered = both | (racing[a] & ~matched[item * size + a]) | (racing[b] & ~matched[item * size + b])

    # Seat the systems in a circle. On each item, the pairs at the next few distances around it come first.
    seat = np.cumsum(racing) - 1
    apart = np.abs(seat[a] - seat[b])
    turn = (np.minimum(apart, count - apart) - 1 - item * (RIVALS // 2)) % max(count // 2, 1)
    pair = np.minimum(a, b) * size + np.maximum(a, b)
    within_turn = (seat[a] + seat[b] + item) % max(count, 1)
    order = pd.Series(((turn * size + within_turn) * size**2 + pair)[offered])
    place = order.groupby(item[offered]).rank(method="dense").to_numpy()
    offered[offered] = place <= count * RIVALS // 2
    return offered


def _mean(values: np.ndarray) -> np.ndarray:
    """Return each column's mean without its NaNs, and NaN without a warning where it has nothing else."""
    known = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(known > 0, known, np.nan)


def _in_place(value: np.ndarray, place: int) -> int:
    return int(np.argsort(-value, kind="stable")[min(place, len(value)) - 1])
