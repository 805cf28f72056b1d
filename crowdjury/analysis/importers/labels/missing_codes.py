"""Numbers that lie off a scale, such as the -99 that a survey tool writes for no answer."""

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.labels.written import Labels
from crowdjury.analysis.importers.unused import first_place
from crowdjury.errors import InputError
from crowdjury.files.values import to_numbers

_NEGATIVE_CODES = (-7, -8, -9, -66, -77, -88, -98, -99, -999, -9999)
_HIGH_CODES = (99, 999)
_USUAL_SCALES = ((10, 9), (100, 400))  # how far each reaches from 0, and how far beyond its votes a code must lie


def check_within(labels: Labels, votes: pd.DataFrame, ends: tuple[float, float]) -> None:
    """Refuse a number outside a scale whose `ends` are known."""
    numbers = to_numbers(labels.texts, small=True).to_numpy()
    if (off := (numbers < ends[0]) | (numbers > ends[1])).any():
        raise _off_scale(labels, votes, off, ends, rating=True)


def check_for_codes(labels: Labels, votes: pd.DataFrame, *, rating: bool) -> None:
    """Refuse a number that looks like a code for no answer, among ratings or else among numbered categories."""
    numbers = to_numbers(labels.texts, small=True).to_numpy()
    values = np.unique(numbers[~np.isnan(numbers)])
    if rating:
        codes = (
            _outliers(values, numbers, np.bincount(labels.codes)) or _negative_codes(values) or _rating_codes(values)
        )
    else:
        codes = _negative_codes(values) or _category_codes(values)
    if codes:
        rest = np.setdiff1d(values, codes)
        raise _off_scale(labels, votes, np.isin(numbers, codes), (rest.min(), rest.max()), rating=rating)


def without_usual_codes(numbers: pd.Series) -> pd.Series:
    """Return the distinct numbers, less those that survey tools write for no answer."""
    return numbers[~numbers.isin([*_NEGATIVE_CODES, *_HIGH_CODES])].dropna().drop_duplicates()


def _outliers(values: np.ndarray, numbers: np.ndarray, counts: np.ndarray) -> list[float]:
    """Return up to three values that lie far outside a usual scale that holds most of the votes."""
    for reach, gap in _USUAL_SCALES:
        inside, outside = values[abs(values) <= reach], values[abs(values) > reach]
        holds_most = len(inside) > 1 and counts[np.isin(numbers, inside)].sum() > counts.sum() / 2
        if holds_most and 0 < len(outside) <= 3 and (abs(outside - outside.clip(inside[0], inside[-1])) > gap).all():
            return outside.tolist()
    return []


def _negative_codes(values: np.ndarray) -> list[float]:
    negative = values[values < 0]
    if len(negative) <= 2 and len(values) - len(negative) > 1 and np.isin(negative, _NEGATIVE_CODES).all():
        return negative.tolist()
    return []


def _rating_codes(values: np.ndarray) -> list[float]:
    """Return -1 below a scale that reaches 3, or 9 above whole ratings of at most 5."""
    if len(values) > 2 and values[0] == -1 and values[1] >= 0 and values[-1] >= 3:
        return [-1]
    if len(values) > 3 and values[-1] == 9 and values[0] >= 0 and values[-2] <= 5 and (values % 1 == 0).all():
        return [9]
    return []


def _category_codes(values: np.ndarray) -> list[float]:
    """Return 99 or 999 above categories that are numbered up to 10."""
    if len(values) > 2 and values[-1] in _HIGH_CODES and values[-2] <= 10:
        return [values[-1]]
    return []


def _off_scale(
    labels: Labels, votes: pd.DataFrame, off: np.ndarray, ends: tuple[float, float], *, rating: bool
) -> InputError:
    marked = off[labels.codes]
    value = labels.texts[labels.codes[marked.argmax()]]
    remedy = "give the scale's ends with --range LOW HIGH" if rating else "pass --scale categorical"
    return InputError(
        f"{first_place(votes, marked)}: {value} lies far off the scale of the other votes, {ends[0]:g} to {ends[1]:g}. "
        f"If it means no answer, pass --missing={value}. If it is a real vote, {remedy}."
    )
