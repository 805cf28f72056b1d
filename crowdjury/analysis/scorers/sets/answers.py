"""Answers about sets as arrays. In a table of votes, `systems`, `outputs`, `shown` and `label` are JSON lists."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice
from math import isfinite

import numpy as np
import pandas as pd

from crowdjury.errors import InputError

LARGEST_SET = 100


def parsed_numbers(label: object) -> list[float] | None:
    """Return a label's number for each output, or None if it is no such list."""
    numbers = parsed_list(label)
    if not 2 <= len(numbers) <= LARGEST_SET:
        return None
    return numbers if all(type(number) in (int, float) and isfinite(number) for number in numbers) else None


def parsed_list(cell: object) -> list:
    """Return the JSON list in a cell, or an empty one."""
    try:
        found = json.loads(str(cell))
    except (ValueError, RecursionError):
        return []
    return found if isinstance(found, list) else []


def padded(rows: Sequence[Sequence[float]]) -> np.ndarray:
    """Return rows of unequal length as a matrix, in which NaN fills the shorter ones."""
    lengths = np.fromiter(map(len, rows), int, len(rows))
    matrix = np.full((len(rows), lengths.max(initial=2)), np.nan)
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = [number for row in rows for number in row]
    return matrix


def preferences(merit: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each two columns, 1 in the rows where the first is greater, -1 where it is less, 0 or NaN."""
    for first, second in combinations(merit.T, 2):
        yield np.sign(first - second)


def concordance(merit: np.ndarray, trait: np.ndarray) -> np.ndarray:
    """Return each row's share of pairs in which the output with more of `trait` has more merit. Ties count half."""
    total, pairs = np.zeros((2, len(merit)))
    for preferred, greater in zip(preferences(merit), preferences(trait), strict=False):
        total += np.nan_to_num(preferred * greater)
        pairs += np.abs(np.nan_to_num(greater)) * ~np.isnan(preferred)
    return 0.5 + total / np.where(pairs > 0, 2 * pairs, np.nan)


def in_name_order(votes: pd.DataFrame, merit_sign: int) -> pd.DataFrame:
    """Return the votes with each set's systems in the order of their names, so that equal sets are written alike.

    `shown` gives way to `place`: the share of the set's pairs that the output shown earlier won. `merit_sign` is 1
    where the preferred output has the greater number, and else -1.
    """
    if "systems" not in votes:
        if len(votes):
            raise InputError("The votes have no column 'systems'. Give each set's systems there, as a JSON list.")
        return votes.assign(systems="")
    read = cache(parsed_list)

    @cache
    def sorting(systems: object) -> tuple[tuple[int, ...], str]:
        names = [str(name) for name in read(systems)]
        if len(set(names)) < max(len(names), 2):
            raise InputError(f"{str(systems)[:80]!r} is no set. Give a JSON list of two or more different systems.")
        return tuple(sorted(range(len(names)), key=names.__getitem__)), json.dumps(sorted(names), ensure_ascii=False)

    @cache
    def reordered(cell: object, order: tuple[int, ...]) -> str:
        if len(entries := read(cell)) != len(order):
            raise InputError(f"{str(cell)[:80]!r} is not a list with an entry for each of its {len(order)} systems.")
        return json.dumps([entries[place] for place in order], ensure_ascii=False)

    sorted_sets = [sorting(systems) for systems in votes["systems"].tolist()]
    columns: dict[str, object] = {"systems": pd.Categorical([names for _, names in sorted_sets])}
    for column in votes.columns.intersection(["label", "outputs"]):
        cells = zip(votes[column].tolist(), sorted_sets, strict=True)
        columns[column] = pd.Categorical([reordered(cell, order) for cell, (order, _) in cells])
    if "shown" in votes:
        columns["place"] = _won_by_earlier(votes, merit_sign)
    return votes.assign(**columns)


def _won_by_earlier(votes: pd.DataFrame, merit_sign: int) -> np.ndarray:
    label, labels = pd.factorize(votes["label"])
    shown, orders = pd.factorize(votes["shown"], use_na_sentinel=False)
    merit = merit_sign * padded([parsed_numbers(each) or () for each in labels])
    earliness = np.full((len(orders), merit.shape[1]), np.nan)
    for row, order in zip(earliness, map(parsed_numbers, orders), strict=True):
        if order and len(order) <= len(row):
            row[: len(order)] = -np.argsort(order)
    return concordance(merit[label], earliness[shown])


@dataclass(frozen=True, eq=False)
class Lineups:
    """A row for each unit with its systems' codes, in which -1 fills the smaller sets."""

    codes: np.ndarray
    names: pd.Index

    @classmethod
    def of(cls, units: pd.DataFrame) -> "Lineups":
        which, distinct = pd.factorize(units["systems"])
        lists = [parsed_list(systems) for systems in distinct]
        codes, names = pd.factorize(pd.Index([name for systems in lists for name in systems], dtype=object))
        remaining = iter(codes.tolist())
        matrix = padded([list(islice(remaining, len(systems))) for systems in lists])
        return cls(np.nan_to_num(matrix, nan=-1).astype(np.int32)[which], names)
