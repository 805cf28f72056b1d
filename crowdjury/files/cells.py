"""A table's cells as numbers of distinct texts. Votes repeat a few texts very often, so each is cleaned once."""

import csv
import io
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.values import to_text
from crowdjury.files.writing import unguard

Rows = Iterator[tuple[int, Sequence[str]]]
"""Each row with its number in the source."""

_PYTHON_TEXT = pd.StringDtype("python", np.nan)  # hashed faster as the array of objects that it is
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Cells:
    """Rows of any length, end to end. `where` names the source and what `lines` counts, as in "a.csv, line"."""

    where: str
    texts: list[str]
    codes: np.ndarray
    ends: np.ndarray
    lines: np.ndarray

    def below(
        self, skip: int, header: Sequence[str], places: Mapping[str, int], *, strip: bool, guarded: bool
    ) -> tuple[pd.DataFrame, int]:
        """Return the filled rows after the first `skip` as categorical columns, and how many of them are short."""
        starts, ends, lines = np.append(0, self.ends)[skip:-1], self.ends[skip:], self.lines[skip:]
        check_size(self.where, len(ends) * len(places), self.lines[-1])
        if fault := _fault(self.texts):
            row = np.searchsorted(self.ends, (self.codes == fault[0]).argmax(), "right")
            raise InputError(f"{self.where} {self.lines[row]}: {fault[1]}")
        texts = list(map(unguard, self.texts)) if guarded else self.texts
        stripped = np.array([text.strip() for text in texts], dtype=object)
        filled = np.cumsum(np.append(False, (stripped != "")[self.codes]), dtype=np.int32)  # before each cell
        beyond = filled[ends] > filled[np.minimum(starts + len(header), ends)]
        if beyond.any():
            raise InputError(
                f"{self.where} {lines[beyond.argmax()]}: more cells than the header's {len(header)}. "
                "Put quotes around text that holds the separator, or give the extra column a name."
            )
        keep = filled[ends] > filled[starts]
        if len(places) > 1:  # files joined end to end repeat their header
            again = np.flatnonzero(ends - starts > max(places.values()))
            for place in places.values():
                again = again[(stripped == header[place])[self.codes[starts[again] + place]]] if len(again) else again
            keep[again] = False
        starts, ends = starts[keep], ends[keep]
        values = np.append(stripped if strip else np.array(texts, dtype=object), "")
        codes = np.append(self.codes, np.int32(len(texts)))  # a short row's missing cells all point at this last one
        columns = {}
        for name, place in places.items():
            own, used = pd.factorize(codes[np.where(starts + place < ends, starts + place, -1)])
            columns[name] = _categorical(own, values[used])
        return pd.DataFrame(columns, index=lines[keep]), int((ends - starts < len(header)).sum())


def of_rows(where: str, rows: Rows) -> Cells:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    number, codes, ends, lines = numbers.__getitem__, array("i"), array("i"), array("i")
    for line, row in rows:
        codes.extend(map(number, row or ("",)))
        ends.append(len(codes))
        lines.append(line)
        if len(codes) > limits.CELLS:
            check_size(where, len(codes), line)
    return Cells(where, list(numbers), np.asarray(codes), np.asarray(ends), np.asarray(lines))


def of_unquoted(where: str, utf8: bytes, delimiter: str) -> Cells:
    """Split text in which quotes mean nothing. With one cell to a line, pandas does it several times faster."""
    utf8, mark = utf8.removesuffix(b"\n") + b"\n", delimiter.encode()
    check_size(where, utf8.count(mark) + utf8.count(b"\n"), utf8.count(b"\n"))
    breaks = np.frombuffer(utf8.translate(None, bytes(set(range(256)) - {*mark, *b"\n"})), np.uint8)
    ends = np.flatnonzero(breaks == ord("\n")) + 1
    column = io.BytesIO(b"cell\n" + utf8.replace(mark, b"\n"))
    options = {"quoting": csv.QUOTE_NONE, "na_filter": False, "skip_blank_lines": False, "dtype": object}
    codes, texts = pd.factorize(pd.read_csv(column, sep=delimiter, **options)["cell"].to_numpy())
    return Cells(where, texts.tolist(), codes.astype(np.int32), ends, np.arange(1, len(ends) + 1))


def of_frame(where: str, frame: pd.DataFrame, places: Mapping[str, int], *, strip: bool) -> pd.DataFrame:
    """Return a DataFrame's filled rows as categorical columns, numbered from 1. Whole numbers stay numbers."""
    columns, filled = {}, np.zeros(len(frame), bool)
    for name, place in places.items():
        cells = frame.iloc[:, place]
        if cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) != "string":
            cells = cells.map(to_text)  # lists cannot be hashed, and True would be taken for 1
        codes, values = pd.factorize(np.asarray(cells) if cells.dtype == _PYTHON_TEXT else cells)
        if values.dtype.kind in "iu" and codes.min(initial=0) == 0:
            columns[name], filled[:] = pd.Categorical.from_codes(codes, values, validate=False), True
            continue
        texts = values.tolist() if pd.api.types.is_string_dtype(values) else list(map(to_text, values.tolist()))
        if fault := _fault(texts):
            raise InputError(f"{where} {(codes == fault[0]).argmax() + 1}: {fault[1]}")
        missing = [""] * int(codes.min(initial=0) < 0)  # a code of -1 points at it
        columns[name] = _categorical(codes, [*(map(str.strip, texts) if strip else texts), *missing])
        filled |= columns[name] != ""
    found = pd.DataFrame(columns, index=pd.RangeIndex(1, len(frame) + 1))
    return found if filled.all() else found[filled]


def _categorical(codes: np.ndarray, texts: Sequence[str] | np.ndarray) -> pd.Categorical:
    categories = pd.Index(texts, dtype="str")
    if not categories.is_unique or "" in categories:  # cleaning made two texts one, or a code is -1
        merged, categories = pd.factorize(categories)
        codes = merged[codes]
    return pd.Categorical.from_codes(codes, categories, validate=False)


def _fault(texts: list[str]) -> tuple[int, str] | None:
    """Return the place of a text that cannot be taken, and why."""
    if max(map(len, texts), default=0) > limits.CELL_CHARACTERS:
        longest = max(range(len(texts)), key=lambda n: len(texts[n]))
        return longest, f"a cell is over the limit of {limits.CELL_CHARACTERS:,} characters. Shorten it."
    joined = "".join(texts)
    if "\0" in joined or (not joined.isascii() and _NOT_TEXT.search(joined)):
        broken = next(n for n, text in enumerate(texts) if _NOT_TEXT.search(text))
        return broken, "a cell holds a NUL or half of a Unicode character. Remove it."
    return None


def check_size(where: str, cells: int, line: int) -> None:
    """Refuse a table that has reached this many cells by `line`."""
    if cells > limits.CELLS:
        raise InputError(f"{where} {line}: over the limit of {limits.CELLS:,} cells. Drop unused rows or columns.")
