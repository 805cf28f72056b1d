"""Votes as integer arrays: the form on which every statistic works."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

Name = dict[str, Any]  # a table's row, or the columns that name one, such as {"test_set": "novel", "system": "t5"}

PANEL = ("test_set", "criterion", "group")  # systems are compared within these; a group is one value of an item column
_UNNAMED = {"test_set": "", "system": "all"}
_PER_VOTE = ("unit", "shown", "item", "document", "worker", "label", "answer", "nth", "excluded", "place")


@dataclass(frozen=True, eq=False)
class Votes:
    """Votes on *units*: outputs, or pairs or sets of them, on one criterion. Each array has an element per vote.

    Codes are narrow integers, to keep millions of votes small, so widen them before multiplying.
    """

    units: pd.DataFrame  # the columns that name each unit, and its `text` where known
    details: pd.DataFrame  # for each unit, what else the votes say of it: its input, a pair's texts, item columns
    item_names: pd.Index
    workers: pd.Index
    labels: pd.Index
    answers: pd.Index  # the labels exactly as they were given, before a scorer read them
    unit: np.ndarray
    shown: np.ndarray  # the first of the units that have this text, and so share this vote
    item: np.ndarray
    document: np.ndarray  # an item with no document is its own
    worker: np.ndarray
    label: np.ndarray
    answer: np.ndarray
    nth: np.ndarray  # its order among its unit's valid votes, from 1; 0 if unknown
    excluded: np.ndarray
    # From 0 at the top of a page to 1 at the bottom, or NaN if unknown. In a pair, the place of "a"; in a set, the
    # share of its pairs that the output shown earlier won.
    place: np.ndarray

    def __len__(self) -> int:
        return len(self.unit)

    def where(self, keep: np.ndarray) -> "Votes":
        """Return some of the votes, by mask or by index. Units, workers and labels keep their codes."""
        if keep.dtype == bool and keep.all():
            return self
        arrays = {name: getattr(self, name) for name in _PER_VOTE}
        by_identity = {id(array): array for array in arrays.values()}  # fields that share an array go on sharing it
        kept = {identity: array[keep] for identity, array in by_identity.items()}
        return replace(self, **{name: kept[id(array)] for name, array in arrays.items()})

    def split(self, *columns: str) -> Iterator[tuple[Name, np.ndarray, "Votes"]]:
        """Yield the name, units and votes of each group that `columns` define, in order of first appearance."""
        group, firsts = number_rows(self.units, columns)
        of_units, of_votes = members(group, len(firsts)), members(group[self.unit], len(firsts))
        for first, units, votes in zip(firsts, of_units, of_votes, strict=True):
            name = {column: _UNNAMED[column] for column in columns if column in _UNNAMED}
            name |= {column: self.units[column].iat[first] for column in columns if column in self.units}
            yield name, units, self if len(firsts) == 1 else self.where(votes)

    def per_unit(self, values: np.ndarray | None = None) -> np.ndarray:
        """Return each unit's sum of `values`, or its number of votes."""
        return np.bincount(self.unit, values, minlength=len(self.units))

    def unit_mean(self, values: np.ndarray) -> np.ndarray:
        """Return, for each vote, the mean of `values` over its unit."""
        return self.per_unit(values)[self.unit] / self.cast

    @cached_property
    def once(self) -> "Votes":
        """The votes as they were cast: one for a text, however many outputs share it."""
        return self.where(self.unit == self.shown)

    @cached_property
    def without_repeats(self) -> "Votes":
        """Each worker's first vote on each unit."""
        pairs = self.unit.astype(np.int64) * len(self.workers) + self.worker
        ordered = np.sort(pairs)  # far quicker than hashing, and most tables have no repeats
        if (ordered[1:] != ordered[:-1]).all():
            return self
        return self.where(~pd.Index(pairs).duplicated())

    @cached_property
    def value(self) -> np.ndarray:
        """Each label as a number, where the labels are numbers."""
        return self.labels.to_numpy(float)[self.label]

    @cached_property
    def cast(self) -> np.ndarray:
        """For each vote, how many its unit has."""
        return self.per_unit().astype(np.int32)[self.unit]

    @cached_property
    def alike(self) -> np.ndarray:
        """For each vote, how many on its unit have its label, itself included."""
        return self.tally()

    def tally(self, weight: np.ndarray | None = None) -> np.ndarray:
        """Return, for each vote, the sum of `weight` over those on its unit that have its label, or their number."""
        pair = self.unit.astype(np.int64)
        pair *= len(self.labels)
        pair += self.label
        if len(self.units) * len(self.labels) > 8 * len(self):  # most pairs never occur
            pair, _ = pd.factorize(pair)
        totals = np.bincount(pair, weight)
        return (narrow(totals) if weight is None else totals)[pair]

    @cached_property
    def cells(self) -> "Cells":
        # A worker's votes on an item mostly stand together, so numbering the runs of them takes far less memory.
        changed = np.ones(len(self), bool)
        changed[1:] = (self.item[1:] != self.item[:-1]) | (self.worker[1:] != self.worker[:-1])
        starts = np.flatnonzero(changed)
        of_run, first_runs = number_codes([self.item[starts], self.worker[starts]])
        of_vote, firsts = np.repeat(of_run, np.diff(starts, append=len(self))), starts[first_runs]
        return Cells(of_vote, self.item[firsts], self.document[firsts], self.worker[firsts])

    def with_values(self, values: np.ndarray) -> "Votes":
        """Return the same votes with these numbers for labels."""
        label, labels = pd.factorize(values, sort=True)
        return replace(self, label=label, labels=pd.Index(labels))


@dataclass(frozen=True, eq=False)
class Cells:
    """The votes of one worker on one item. A variance needs only their totals, which are far fewer than the votes."""

    of_vote: np.ndarray
    item: np.ndarray
    document: np.ndarray
    worker: np.ndarray

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """Return each cell's sum of `values`, or its number of votes."""
        return np.bincount(self.of_vote, values, len(self.item)).astype(float, copy=False)


def narrow(codes: np.ndarray) -> np.ndarray:
    """Return codes as 32-bit integers."""
    return codes.astype(np.int32, copy=False)


def number_rows(frame: pd.DataFrame, columns: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of those `columns` that exist. Return each row's number and each number's first row."""
    codes = [pd.factorize(frame[column], use_na_sentinel=False)[0] for column in columns if column in frame]
    return number_codes(codes or [np.zeros(len(frame), np.intp)])


def number_codes(codes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct rows of columns of codes, as `number_rows` does.

    A lone column must be numbered in order of appearance.
    """
    number = codes[0]
    varying = [code for code in codes[1:] if code.any()]
    if len(codes) > 1:
        number = number.astype(np.int64)
        for code in varying:
            size = int(code.max()) + 1
            if (int(number.max()) + 1) * size >= 2**63:
                number, _ = pd.factorize(number)
            number *= size
            number += code
        number = _in_order_of_appearance(number)
    number = narrow(number)
    highest_so_far = np.maximum.accumulate(number)  # it rises exactly where a number first appears
    return number, np.flatnonzero(np.diff(highest_so_far, prepend=np.int32(-1)))


def _in_order_of_appearance(codes: np.ndarray) -> np.ndarray:
    """Renumber codes from 0. Where they are dense, a table of them takes far less time and memory than hashing."""
    if not 0 < codes.max(initial=0) < 2 * len(codes):
        return pd.factorize(codes)[0]
    first_row = np.full(codes.max() + 1, len(codes), np.int32)
    np.minimum.at(first_row, codes, np.arange(len(codes), dtype=np.int32))
    used = codes[np.sort(first_row[first_row < len(codes)])]
    numbers = np.zeros_like(first_row)
    numbers[used] = np.arange(len(used))
    return numbers[codes]


def members(group: np.ndarray, groups: int) -> list[np.ndarray]:
    """Return the positions at which each group's number occurs."""
    if groups < 2:
        return [np.arange(len(group)) for _ in range(groups)]
    order = np.argsort(group.astype(np.min_scalar_type(groups)), kind="stable")  # small integers sort in linear time
    return np.split(narrow(order), np.bincount(group, minlength=groups).cumsum()[:-1])


def distinct(codes: np.ndarray) -> int:
    """Count the different codes."""
    if codes.max(initial=0) > 50 * len(codes):
        return len(pd.unique(codes))
    return int(np.count_nonzero(np.bincount(codes)))
