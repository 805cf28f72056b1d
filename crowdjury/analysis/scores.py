"""Each system's score on labels and ratings, with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan

import numpy as np
import pandas as pd

from crowdjury.analysis.intervals import Variance, mean_interval, share_interval, variance
from crowdjury.analysis.verdicts import DECIDED, INCOMPLETE, UNJUDGED, Verdicts, status_column
from crowdjury.analysis.votes import Name, Votes, distinct, number_rows

SYSTEM = ("system", "test_set", "criterion")


@dataclass(frozen=True, eq=False)
class Sample:
    """The votes behind one score, which is the weighted mean of `value`.

    Where `value` is a verdict, `push` is how far a vote pulls against the others on its output, in the same
    weighted terms. It sums to 0 over the output, so it moves only the workers' part of the variance.

    `shift` is how far the worker model moved the score from a plain count. The model may be wrong about that, and
    is fitted to these same votes, so the shift is added to the standard error as a further source of doubt.
    """

    value: np.ndarray
    weight: np.ndarray
    item: np.ndarray
    worker: np.ndarray
    push: np.ndarray
    shift: float = 0.0

    @classmethod
    def of(cls, votes: Votes, value: np.ndarray, weight: np.ndarray) -> "Sample":
        return cls(value, weight, votes.item, votes.worker, np.zeros(len(votes)))

    def where(self, keep: np.ndarray) -> "Sample":
        if keep.all():
            return self
        arrays = self.value, self.weight, self.item, self.worker, self.push
        value, weight, item, worker, push = (array[keep] for array in arrays)
        return Sample(value, weight, item, worker, push, self.shift)

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.value, weights=self.weight)) if self.weight.any() else nan

    @cached_property
    def influence(self) -> np.ndarray:
        return (self.weight * (self.value - self.mean) + self.push) / (self.weight.sum() or 1)

    @cached_property
    def variance(self) -> Variance:
        return variance(self.influence, self.weight, self.item, self.worker)


Scored = tuple[Name, Sample]  # a row of the table of systems, and the votes behind it


def shares(votes: Votes, verdicts: Verdicts, *, thrifty: bool) -> Iterator[Scored]:
    """Yield the percent of each system's decided outputs that got each label."""
    # Thrifty voting never hears a lone dissenter who would have come last, and so sees two thirds of the dissent.
    unheard = 1.5 if thrifty else 1.0
    for name, units, own in votes.split(*SYSTEM):
        labels = verdicts.label[units]
        decided = int((labels >= 0).sum())
        undecided = len(units) - decided
        for label, code in votes.indicators():
            count = int((labels == code).sum())
            sample = _linearised(own, verdicts, code, unheard)
            share = low = high = nan
            if decided:
                share = count / decided
                low, high = share_interval(share, cautious(sample.variance, share, decided).plus(sample.shift))
            row = {"score": 100 * share, "low": 100 * low, "high": 100 * high, "n": decided, **sizes(own)}
            reach = {"floor": 100 * count / len(units), "ceiling": 100 * (count + undecided) / len(units)}
            yield {**name, **label, **row, "count": count, "undecided": undecided, **reach}, sample


def cautious(spread: Variance, share: float, outputs: int) -> Variance:
    """Keep the item variance of a share from being too small by luck.

    Outputs of one item are taken to be no less alike than others. And a few exceptions say little about how
    exceptions cluster, so they are joined by a quarter of one that spoils its whole item.
    """
    binomial = share * (1 - share)
    exceptions = binomial * outputs
    item = np.maximum(spread.item, binomial / outputs)
    return replace(spread, item=float((exceptions * item + 0.25 * binomial / spread.items) / (exceptions + 0.25)))


def means(votes: Votes, value: np.ndarray, bounds: tuple[float, float] | None = None) -> Iterator[Scored]:
    """Yield each system's mean and sample SD over outputs, after averaging the ratings of each output."""
    rated = replace(votes, label=np.arange(len(votes)), labels=pd.Index(value))  # the same votes, with these values
    reach = span(bounds or value)
    for name, units, own in rated.split(*SYSTEM):
        sample = Sample.of(own, own.value, 1 / own.cast)
        low, high = np.clip(mean_interval(sample.mean, sample.variance.doubting(reach)), *(bounds or (-inf, inf)))
        n = distinct(own.unit)
        squares = sample.weight @ (own.unit_mean(own.value) - sample.mean) ** 2
        row = {"score": sample.mean, "low": low, "high": high, "n": n, **sizes(own), "undecided": len(units) - n}
        yield {**name, **row, "sd": np.sqrt(squares / (n - 1)) if n > 1 else nan}, sample


def z_scores(votes: Votes) -> np.ndarray:
    """Standardise each rating within its worker and criterion: population SD, and 0 where they never vary."""
    criterion, _ = number_rows(votes.units, ["criterion"])
    group, _ = pd.factorize(criterion[votes.unit] * len(votes.workers) + votes.worker)
    weight = (votes.unit == votes.entry).astype(float)  # a text that two outputs share was rated once
    size = np.maximum(np.bincount(group, weight), 1)
    centred = votes.value - (np.bincount(group, weight * votes.value) / size)[group]
    sd = np.sqrt(np.bincount(group, weight * centred**2) / size)[group]
    return np.divide(centred, sd, out=np.zeros(len(votes)), where=sd > 1e-9 * np.abs(votes.value))


def mean_ratings(votes: Votes, quorum: int | None) -> pd.DataFrame:
    """Return each output's mean rating and z-score, in the shape of a table of verdicts."""
    cast = votes.per_unit()
    status = np.select([cast == 0, cast < (quorum or 0)], [UNJUDGED, INCOMPLETE], DECIDED)
    size = np.where(cast > 0, cast, nan)
    label, z = votes.per_unit(votes.value) / size, votes.per_unit(z_scores(votes)) / size
    return votes.units.assign(label=label, z=z, status=status_column(status), votes=cast)


def span(values: np.ndarray | tuple[float, float]) -> float:
    return float(np.ptp(values)) if len(values) else 0.0


def sizes(votes: Votes) -> Name:
    return {"items": distinct(votes.item), "workers": distinct(votes.worker)}


def _linearised(votes: Votes, verdicts: Verdicts, code: int, unheard: float) -> Sample:
    """Trace the share of verdicts with one label back to the votes.

    A more lenient crowd moves the verdicts by more or less than it moves the votes. That gain is the slope of the
    verdict on the output's share of votes, exactly so when outputs' chances of the label follow a beta distribution.
    """
    each, verdict = 1 / votes.cast, verdicts.label[votes.unit]
    sample = Sample.of(votes, (verdict == code).astype(float), each * (verdict >= 0))
    if not sample.weight.any():
        return sample
    if verdicts.plain is not None:
        plain = verdicts.plain[votes.unit]
        overruled = (sample.value - (plain == code)) * (plain >= 0)
        sample = replace(sample, shift=float(np.average(overruled, weights=sample.weight)))
    vote = (votes.label == code).astype(float)
    share = votes.unit_mean(vote)
    centred = share - np.average(share, weights=each)
    spread = each @ centred**2
    gain = (sample.weight * (sample.value - sample.mean)) @ centred / spread if spread > 1e-12 else 0.0
    return replace(sample, push=unheard * gain * each * (vote - share))
