"""The one reader of users' tables: any common format in, text columns under our names out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from os import PathLike
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import cells, limits
from crowdjury.files.formats import QuoteError, Reading, readings
from crowdjury.files.names import Wanted, plain
from crowdjury.files.values import to_list, to_numbers, to_text, to_yes_no

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_RIVAL = "\0rival"  # a column that would be the item if there were no `task`. No header can hold a NUL


class HeaderError(InputError):
    """A table has no header with the columns that are needed."""


@dataclass(frozen=True)
class Table:
    """Text cells, "" where empty. The index of `frame` is each row's line in the source."""

    name: str
    frame: pd.DataFrame
    headers: Mapping[str, str]  # each column's name as the source writes it
    unit: str  # what the index counts: line, row or record
    keyed: bool  # from JSON or a DataFrame, where a cell that spells a list was one
    width: int  # the header's cells, named or not
    short_rows: int

    def error(self, line: object, message: str) -> InputError:
        """Return an error that names the file and the line."""
        return InputError(f"{self.name}, {self.unit} {line}: {message}")

    def filled(self, *columns: str) -> None:
        """Refuse an empty cell in any of `columns`."""
        for column in columns:
            if (empty := self.frame[column].eq("")).any():
                raise self.error(empty.idxmax(), f"{self.headers[column]!r} is empty. Fill it in or remove the row.")

    def numbers(self, column: str, *, empty: bool = False) -> pd.Series:
        """Return a column as numbers, refusing a cell that is not one. With `empty`, an empty cell is NaN."""
        numbers = to_numbers(self.frame[column])
        unread = numbers.isna() & self.frame[column].ne("") if empty else numbers.isna()
        self._refuse(column, unread, "a number. Write it as 1234.5, with no thousands separator")
        return numbers

    def yes_no(self, column: str) -> pd.Series:
        """Return a column as booleans, refusing a cell that is neither."""
        answers = to_yes_no(self.frame[column])
        self._refuse(column, answers.isna(), "yes or no. Write yes/no, true/false or 1/0")
        return answers.astype(bool)

    def lists(self, column: str) -> pd.Series:
        """Return the texts of each cell: several where it is a list and the header a plural, or the source JSON."""
        written, plural = self.frame[column], self.headers[column].lower().endswith("s")
        found = [to_list(cell) if plural or self.keyed else None for cell in written.tolist()]
        for line, cell, texts in zip(written.index, written.tolist(), found, strict=True):
            if plural and texts is None and re.match(r"\[\s*['\"‘’“”]", cell):
                raise self.error(line, f"the list in {self.headers[column]!r} is broken. Write it as ['one', 'two'].")
        return pd.Series([[c] if t is None else t for c, t in zip(written.tolist(), found, strict=True)], written.index)

    def _refuse(self, column: str, unread: pd.Series, kind: str) -> None:
        if unread.any():
            line, cell = next(self.frame[column][unread].items())
            raise self.error(line, f"{cell[:60]!r} in {self.headers[column]!r} is not {kind}.")


def read_table(
    source: Source,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    names: Mapping[str, Sequence[str]] | None = None,
    columns: Mapping[str, str] | None = None,
    others: bool = False,
    strip: bool = True,
    coded: bool = False,
    headerless: Sequence[str] = (),
    encoding: str | None = None,
) -> Table:
    """Read CSV, TSV, xlsx, JSON, JSON Lines or a DataFrame. Nothing is converted: `NA` and `007` stay text.

    The `required` and `optional` columns are found under their usual names, those in `names`, or the headers that
    the user chose in `columns`. The rest keep their own names, and are returned with `others` or when no column is
    asked for. Rows above the header, empty rows, repeats of the header and unnamed columns are dropped.
    A file that lacks the header but has the columns in `headerless`, the last a count, is read as those.
    `coded` gives categorical columns, which are faster for large tables and leave a DataFrame's integers alone.
    """
    wanted = Wanted(required, optional, names or {}, columns)
    others = others or not (required or optional)
    if isinstance(source, pd.DataFrame):
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index(allow_duplicates=True)
        name, unit, keyed, header = "The DataFrame", "row", True, [to_text(cell).strip() for cell in source.columns]
        places = _places(name, header, wanted, others)
        frame, short = cells.of_frame(f"{name}, {unit}", source, places, strip=strip), 0
    else:
        ways = readings(str(source), encoding)
        reading, skip, header = _find_header(ways, wanted)
        if headerless and len(wanted.candidates(header)) < 2:
            reading, skip, header = _without_header(ways, headerless) or (reading, skip, header)
        name, unit, keyed = reading.name, reading.unit, reading.keyed
        places = _places(name, header, wanted, others)
        frame, short = reading.cells().below(skip, header, places, strip=strip, guarded=reading.guarded)
    if _RIVAL in places:
        _check_task(name, frame["item"], frame.pop(_RIVAL), header[places["item"]], header[places.pop(_RIVAL)], wanted)
    headers = {column: header[place] for column, place in sorted(places.items(), key=itemgetter(1))}
    return Table(name, frame if coded else frame.astype("str"), headers, unit, keyed, len(header), short)


def _top(reading: Reading) -> list[list[str]]:
    rows = []
    with suppress(QuoteError):  # with the wrong delimiter, sound quotes look broken
        for _, row in islice(reading.rows(), 1 if reading.keyed else limits.ROWS_ABOVE_HEADER + 1):
            rows.append([cell.strip() for cell in row])
    return rows


class _Merit(NamedTuple):
    """How like the wanted header a row is. The fields are compared in order."""

    complete: bool
    known_names: int
    several_cells: bool
    regular: bool  # the rows below have as many cells
    filled: int


def _find_header(ways: list[Reading], wanted: Wanted) -> tuple[Reading, int, list[str]]:
    """Return the reading whose top holds the best header, how many rows end with that header, and its cells."""
    found = [(*best, reading) for reading in ways if (best := _best_row(_top(reading), wanted))]
    if not found:
        broken = bool(ways[0].utf8.strip(b', \t\n;|"'))
        cause = "has an unclosed quote or an overlong cell in its first row" if broken else "is empty"
        raise HeaderError(f"{ways[0].name} {cause}. Give a table with a header row.")
    merit, skip, header, reading = max(found, key=itemgetter(0))
    sheets = dict.fromkeys(way.name for other, _, _, way in found if other[:2] == merit[:2] and other.several_cells)
    if len(sheets) > 1 and (merit.complete or not (wanted.required or wanted.optional)):
        raise InputError(f"Several sheets could be the table. Name one in place of the file: {', '.join(sheets)}.")
    return reading, skip, header


def _best_row(top: list[list[str]], wanted: Wanted) -> tuple[_Merit, int, list[str]] | None:
    sizes = [sum(map(bool, row)) for row in top]
    if not any(sizes):
        return None
    # Where no name is known, the header is the first row that is about as full as the rows below it.
    usual = np.median([size for size in sizes if size])
    full = next(n for n, size in enumerate(sizes) if size > usual / 2 and size >= min(usual, 2))
    ranks = []
    for n, row in enumerate(top):
        names = wanted.candidates(row[: limits.COLUMNS])
        # Further down, one known word is chance, unless a title and a gap come just before it.
        known = len(names) if n <= full or len(names) > 1 or sizes[:n] == [1, 0] else 0
        ranks.append((known > 0 and set(wanted.required) <= set(names), known, n == full))
    n = ranks.index(max(ranks))
    regular = sum(len(row) == len(top[n]) for row in top[n:]) > 0.9 * len(top[n:])
    # R's write.table numbers the rows, and leaves no place for those numbers in the header.
    below = [row for row in top[n + 1 :] if row]
    numbered = all(len(row) == len(top[n]) + 1 and row[0] == str(k) for k, row in enumerate(below, 1))
    header = ["", *top[n]] if numbered and len(below) > 2 and any(row[-1] for row in below) else top[n]
    return _Merit(ranks[n][0], ranks[n][1], sizes[n] > 1, regular, sizes[n]), n + 1, header


def _without_header(ways: list[Reading], names: Sequence[str]) -> tuple[Reading, int, list[str]] | None:
    """Return where rows of `names` begin, if most rows at the top have that many cells and end in a count."""
    for reading in ways:
        top = [list(filter(None, row)) for row in _top(reading)]
        fits = [len(row) == len(names) and re.fullmatch(r"\d[\d.,eE+]*", row[-1]) is not None for row in top]
        if sum(fits) > sum(map(bool, top)) / 2:
            return reading, next(n for n, row in enumerate(top) if len(row) == len(names)), list(names)
    return None


def _places(name: str, header: list[str], wanted: Wanted, others: bool) -> dict[str, int]:
    if len(header) > limits.COLUMNS:
        raise InputError(f"{name} is over the limit of {limits.COLUMNS:,} columns. Drop the unused ones.")
    found = wanted.candidates(header)
    asked = [column for column in wanted.chosen or () if column in wanted.optional]
    for column in (*wanted.required, *asked):
        if column not in found:
            listed = ", ".join(cell[:40] for cell in header[:25] if cell) + (", ..." if len(header) > 25 else "")
            sought = (wanted.chosen or {}).get(column, column)
            raise HeaderError(f"{name} has no {sought!r} column; its header is: {listed}. {wanted.remedy(column)}")
    for column, claims in found.items():
        if len(claims) > 1:
            rivals = " and ".join(repr(header[n]) for n in claims[:3])
            raise InputError(f"{name}: {rivals} could each be the {column} column. {wanted.remedy(column)}")
    places = {column: claims[0] for column, claims in found.items()}
    taken, named = set(places.values()), Counter(header)
    for n, cell in enumerate(header if others else ()):
        if cell and n not in taken and not re.fullmatch(r"Unnamed: \d+", cell):
            if named[cell] > 1:
                raise InputError(f"{name} has two columns named {cell!r}. Rename or remove one.")
            places.setdefault(cell, n)
    if "item" in places and "item" not in (wanted.chosen or ()) and plain(header[places["item"]]) == "task":
        rest = ["" if n == places["item"] else cell for n, cell in enumerate(header)]
        if rivals_by_name := Wanted(["item", "input"]).candidates(rest):
            places[_RIVAL] = next(iter(rivals_by_name.values()))[0]
    return places


def _check_task(name: str, task: pd.Series, rival: pd.Series, header: str, other: str, wanted: Wanted) -> None:
    """Refuse to take `task` for the item where it may be a kind of task, such as "QA", that holds many items."""
    if task.nunique() < rival.nunique() and (task.nunique() == 1 or not rival.is_unique):
        raise InputError(f"{name}: {header!r} and {other!r} could each be the item column. {wanted.remedy('item')}")
