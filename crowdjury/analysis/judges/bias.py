"""Whether a judge leans further than people do toward the output shown first, or toward the longer one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.intervals import mean_interval, p_value
from crowdjury.analysis.scorers import Scorer
from crowdjury.analysis.scorers.sets.answers import concordance
from crowdjury.analysis.scorers.sets.scorer import SetScorer
from crowdjury.analysis.votes import Name, Votes, distinct


def biases(people: Votes, judge: Votes, scorer: Scorer, lengths: np.ndarray, claim: Claim) -> Iterator[Name]:
    """Yield a row for each `bias` that the answers can show: its `measure`, `effect`, interval and `p`.

    `people` are votes on units that the judge answered. `lengths` has, for each of people's units, the characters of
    its outputs, or NaN. An output that is judged alone has no position.
    """
    if scorer.mirror:
        codes = np.arange(len(scorer.mirror))
        for_a = 50.0 * np.sign(np.array(scorer.mirror) - codes)  # a tie is its own mirror image
        gap = _unit_means(judge, for_a[judge.label])[people.unit] - for_a[people.label]
        yield from _position(people, judge, for_a, claim)
        longer = np.nan_to_num(np.sign(lengths[:, 0] - lengths[:, -1]))[people.unit]
        measure = "points more than people for the longer output"
        yield from _mean("length", measure, longer * gap, people, longer != 0, claim)
    elif isinstance(scorer, SetScorer):
        yield from _in_sets(people, judge.where(judge.unit < len(lengths)), scorer, lengths, claim)
    elif scorer.numeric:
        gap = _unit_means(judge, judge.value)[people.unit] - people.value
        doublings = np.log2(np.maximum(lengths[:, 0], 1))[people.unit]
        yield from _length_slope(gap, doublings, people, scorer, claim)


def inconsistent(judge: Votes, scorer: Scorer) -> tuple[int, int]:
    """Count the comparisons whose answer changed with the order of their outputs, and those asked in both orders."""
    if isinstance(scorer, SetScorer):
        both = judge.per_unit(np.isfinite(judge.place)) > 1
    else:
        both = (judge.per_unit(judge.place == 0) > 0) & (judge.per_unit(judge.place == 1) > 0)
    return int(np.count_nonzero(both & (judge.per_unit(judge.alike < judge.cast) > 0))), int(both.sum())


def _position(people: Votes, judge: Votes, for_a: np.ndarray, claim: Claim) -> Iterator[Name]:
    """Measure how much more often the judge prefers the output shown first than people prefer that output."""
    a_first = 1 - 2 * judge.place
    for_first = _unit_means(judge, a_first * for_a[judge.label])[people.unit]
    deserved = _unit_means(judge, a_first)[people.unit] * for_a[people.label]
    measure = "points more than people for the output shown first"
    yield from _mean("position", measure, for_first - deserved, people, np.ones(len(people), bool), claim)


def _in_sets(people: Votes, judge: Votes, scorer: SetScorer, lengths: np.ndarray, claim: Claim) -> Iterator[Name]:
    """Measure both biases on the pairs within each set. A set asked in both orders favours neither by merit."""
    earlier = _unit_means(judge, 100.0 * judge.place - 50)[people.unit]
    measure = "points above 50% for the earlier of two outputs"
    yield from _mean("position", measure, earlier, people, np.isfinite(earlier), claim)
    of_judge, of_people = (100 * concordance(scorer.merit(each), lengths[each.unit]) for each in (judge, people))
    gap = _unit_means(judge, of_judge)[people.unit] - of_people
    measure = "points more than people for the longer of two outputs"
    yield from _mean("length", measure, gap, people, np.isfinite(gap), claim)


def _mean(bias: str, measure: str, values: np.ndarray, people: Votes, keep: np.ndarray, claim: Claim) -> Iterator[Name]:
    """Yield the row of a bias that is the mean of `values` over the votes to `keep`, if there are any."""
    if keep.any():
        values, votes = values[keep], people.where(keep)
        weight = 1 / votes.cast
        mean = float(np.average(values, weights=weight))
        yield _row(bias, measure, mean, weight * (values - mean) / weight.sum(), weight, votes, claim, 100)


def _length_slope(
    gap: np.ndarray, doublings: np.ndarray, people: Votes, scorer: Scorer, claim: Claim
) -> Iterator[Name]:
    """Regress the judge's excess score on length, within items that have several outputs: long items may be harder."""
    if not (known := np.isfinite(doublings)).any():
        return
    gap, doublings, votes = gap[known], doublings[known], people.where(known)
    weight, within = 1 / votes.cast, distinct(votes.unit) >= 1.5 * distinct(votes.item)
    group = pd.factorize(votes.item)[0] if within else np.zeros(len(votes), int)
    gap, doublings = _centred(gap, group, weight), _centred(doublings, group, weight)
    if (squares := weight @ doublings**2) < 1e-9:
        return
    # A share's labels are 0 and 1, and its score is in percent.
    values, bounds = votes.labels.to_numpy(float), scorer.bounds(scorer.question)
    factor = 100 if bounds == (0, 100) and set(values) <= {0, 1} and not scorer.question.rating_range else 1
    slope = float(weight @ (doublings * gap) / squares)
    influence = factor * weight * doublings * (gap - slope * doublings) / squares
    measure = "points more than people for an output twice as long"
    yield _row("length", measure, factor * slope, influence, weight, votes, claim, factor * np.ptp(values))


def _row(
    bias: str,
    measure: str,
    effect: float,
    influence: np.ndarray,
    weight: np.ndarray,
    votes: Votes,
    claim: Claim,
    span: float,
) -> Name:
    spread = claim.variance(influence, weight, votes).with_minimum_variance(span)
    low, high = mean_interval(effect, spread)
    figures = {"effect": effect, "low": low, "high": high, "p": p_value(effect, spread)}
    return {"bias": bias, "measure": measure, **figures, "units": distinct(votes.unit)}


def _centred(values: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return values - (np.bincount(group, weight * values) / np.bincount(group, weight))[group]


def _unit_means(votes: Votes, values: np.ndarray) -> np.ndarray:
    return votes.per_unit(values) / np.maximum(votes.per_unit(), 1)
