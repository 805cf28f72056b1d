"""A column of labels as they were written."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdjury.files.values import to_numbers, to_text

MOST_POINTS = 11  # of a scale whose numbers may also be categories
STRAY_SHARE = 0.05  # this many unreadable labels are taken for slips, and more for another kind of answer
SEPARATORS = re.compile(r"\s*[,;|]\s*")  # between ticked options
_NO_ANSWER = ("na", "n/a", "#n/a", "nan", "null", "-")
_NO_NUMBER = ("none", ".", "<na>")  # no answer among numbers, but a category among words


@dataclass(frozen=True)
class Labels:
    """The distinct labels as text, and which of them each vote has."""

    texts: pd.Series
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series, relabel: Mapping[str, str]) -> "Labels":
        codes, values = pd.factorize(cells)
        texts = [to_text(value) for value in values.tolist()]
        return cls(pd.Series([relabel.get(text, text) for text in texts], dtype="str"), codes)

    @property
    def skipped(self) -> pd.Series:
        """Which texts are a program's or a person's way of giving no answer."""
        lower = self.texts.str.lower()
        among_numbers = lower.isin([*_NO_ANSWER, *_NO_NUMBER])
        numbers = to_numbers(self.texts[~among_numbers], small=True)
        return among_numbers if len(numbers) and numbers.notna().all() else lower.isin(_NO_ANSWER)

    @property
    def are_numbers(self) -> bool:
        return self.share(to_numbers(self.texts, small=True).isna()) <= STRAY_SHARE

    @property
    def are_spans(self) -> bool:
        """Whether the labels are JSON lists of error spans, some of which may be empty."""
        marked = self.texts[self.texts != "[]"]
        return len(marked) > 0 and bool(marked.str.match(r'(?s)\[\s*\{.*"severity"').mean() > 0.5)

    @property
    def is_free_text(self) -> bool:
        return len(self.texts) > max(MOST_POINTS, len(self.codes) / 10) and self.texts.str.contains(" ").mean() > 0.5

    def share(self, of_texts: pd.Series) -> float:
        """Return the share of the answers given whose text is marked in `of_texts`."""
        counts = np.bincount(self.codes, minlength=len(self.texts)) * ~self.skipped
        return float(counts @ of_texts / max(counts.sum(), 1))


def are_among(cells: pd.Series, codes: Sequence[str]) -> np.ndarray:
    """Mark the cells that are one of `codes`, as text in any case or as a number."""
    if not codes:
        return np.zeros(len(cells), bool)
    written, wanted = Labels.of(cells, {}), pd.Series(list(codes), dtype="str")
    as_text = written.texts.str.casefold().isin(wanted.str.casefold())
    return (as_text | to_numbers(written.texts).isin(to_numbers(wanted).dropna())).to_numpy()[written.codes]
