"""The one reader of users' tables: any common format in, text columns under our names out."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import cleaning, limits
from crowdjury.files.formats import json_tables, workbooks
from crowdjury.files.formats.delimited import Delimited
from crowdjury.files.formats.grids import Grid, QuoteError
from crowdjury.files.headers import Header, HeaderError, Headerless, find_header
from crowdjury.files.names import Wanted
from crowdjury.files.text import decode, read_bytes
from crowdjury.files.values import to_list, to_numbers, to_text, to_yes_no
from crowdjury.files.writing import unguard

__all__ = ["HeaderError", "Source", "Table", "read_table"]

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_SPLIT_BY_SPACES = re.compile(r"([\w.]+ ){3,}[\w.]* ?\n([^\s,;|]+ ){3,}[\d.e-]+ ?\n")  # as R and WMT's scripts write
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "compressed",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
}


@dataclass(frozen=True)
class Table:
    """Text cells, "" where empty. The index of `frame` is each row's line in the source."""

    name: str
    frame: pd.DataFrame
    headers: Mapping[str, str]  # each column's name as the source writes it
    unit: str  # what the index counts: line, row or record
    width: int  # the header's cells, named or not
    list_cells: Mapping[str, pd.Index]  # by column, the lines where JSON or a DataFrame held a list
    header: Header | None  # where the table begins in a text file or workbook

    def short_rows(self) -> int:
        """Count the filled rows that have fewer cells than the header, by parsing the file again."""
        rows = islice(self.header.grid.rows(), self.header.skip, None) if self.header else ()
        with suppress(QuoteError):  # a TSV in which quotes are text
            return sum(len(row) < self.width and any(row) for _, row in rows)
        return 0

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
        """Return the texts of each cell: several where it is a list, or spells one under a plural header."""
        written, plural = self.frame[column], self.headers[column].lower().endswith("s")
        listed = written.index.isin(self.list_cells.get(column, ()))
        cells = zip(written.tolist(), listed, strict=True)
        found = [to_list(cell.strip()) if plural or is_list else None for cell, is_list in cells]
        for line, cell, texts in zip(written.index, written.tolist(), found, strict=True):
            if plural and texts is None and re.match(r"\[\s*['\"‘’“”]", cell):
                raise self.error(line, f"the list in {self.headers[column]!r} is broken. Write it as ['one', 'two'].")
        return pd.Series([[c] if t is None else t for c, t in zip(written.tolist(), found, strict=True)], written.index)

    def _refuse(self, column: str, unread: pd.Series, kind: str) -> None:
        if unread.any():
            line, cell = next(self.frame[column][unread].items())
            raise self.error(line, f"{cell[:60]!r} in {self.headers[column]!r} is not {kind}.")


def source_name(source: Source) -> str:
    """Name a file or a DataFrame for a message."""
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def read_table(
    source: Source,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    names: Mapping[str, Sequence[str]] | None = None,
    columns: Mapping[str, str] | None = None,
    others: bool = False,
    as_written: bool = False,
    strip: bool = True,
    coded: bool = False,
    headerless: Headerless | None = None,
    encoding: str | None = None,
) -> Table:
    """Read CSV, TSV, xlsx, JSON, JSON Lines or a DataFrame. Nothing is converted: `NA` and `007` stay text.

    The `required` and `optional` columns are found under their usual names, those in `names`, or the headers that
    the user chose in `columns`. The rest keep their own names, and are returned with `others` or when no column is
    asked for. Rows above the header, empty rows, repeats of the header and unnamed columns are dropped.
    With `as_written` the names serve only to find the header: every column keeps its own, and a second "x" is "x #2".
    `headerless` names the columns of a known format that has no header. Without `strip`, cells keep their spaces.
    `coded` gives categorical columns, which are faster for large tables and leave a DataFrame's integers alone.
    """
    wanted = Wanted(required, optional, names or {}, columns)
    others = others or not (required or optional)
    name, unit, content, guarded = _open(source, encoding)
    if isinstance(content, pd.DataFrame):
        found, header = None, [to_text(cell).strip() for cell in content.columns]
    else:
        found = find_header(content, wanted, headerless)
        name, header = found.grid.name, [unguard(cell) for cell in found.cells] if guarded else found.cells
    places = _as_written(name, header) if as_written else _places(name, header, wanted, others)
    body: pd.DataFrame = found.grid.body(found.skip, len(header)) if found else content
    cells, list_cells = {}, {}
    for column, place in places.items():
        values = body.iloc[:, place]
        if not found and values.dtype == object and pd.api.types.infer_dtype(values, skipna=False) != "string":
            list_cells[column] = values.index[[isinstance(value, list | tuple | np.ndarray) for value in values]]
            values = values.map(to_text)  # lists cannot be hashed, and True would be taken for 1
        if values.dtype == object or not found:  # a text file's other columns hold only short cells
            cleaning.check(values, f"{name}, {unit}")
        cells[column] = cleaning.cleaned(values, strip=strip, guarded=guarded, coded=coded)
    headers = {column: header[place] for column, place in sorted(places.items(), key=itemgetter(1))}
    frame = pd.DataFrame(cells, index=body.index, copy=False)
    frame = cleaning.without_row(frame, dict.fromkeys(headers, ""), stripped=strip)
    if found and len(headers) > 1:  # files that were joined end to end repeat their header
        frame = cleaning.without_row(frame, headers, stripped=strip)
    return Table(name, frame if coded else frame.astype("str"), headers, unit, len(header), list_cells, found)


def _open(source: Source, encoding: str | None) -> tuple[str, str, pd.DataFrame | list[Grid], bool]:
    """Return a source's name, what its rows are numbered by, its content, and whether it may be our guarded CSV."""
    if isinstance(source, pd.DataFrame):
        if any(name is not None and name not in source.columns for name in source.index.names):
            source = source.reset_index(allow_duplicates=True)
        return "The DataFrame", "row", source.set_axis(pd.RangeIndex(1, len(source) + 1)), False
    name, part = str(source), None
    if (picked := re.fullmatch(r"(.+\.(?:xls[xm]|json))#(.+)", name, re.IGNORECASE)) and not Path(name).exists():
        name, part = picked.groups()
    data, suffix = read_bytes(name), Path(name).suffix.lower()
    if data.startswith(b"PK\x03\x04"):
        return name, "row", workbooks.sheets(data, name, part), False
    for magic, kind in _FOREIGN.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as CSV, TSV, xlsx, JSON or JSON Lines.")
    text, lines = decode(data, name, encoding), suffix in (".jsonl", ".ndjson")
    if text and not text.isspace() and (lines or suffix == ".json" or (suffix != ".txt" and _JSON.match(text))):
        records, unit = json_tables.parse(text, name, lines=lines, key=part)
        return name, unit, records, False
    utf8 = data if text.isascii() and len(text) == len(data) and b"\r" not in data else text.encode(errors="replace")
    separators = ",\t;|" if suffix == ".csv" else "\t,;|"
    if suffix == ".csv" and _SPLIT_BY_SPACES.match(text[:5000]):
        separators += " "
    grids: list[Grid] = [Delimited.of(name, utf8, separator) for separator in separators]
    return name, "line", grids, data.startswith(b"\xef\xbb\xbf")


def _as_written(name: str, header: list[str]) -> dict[str, int]:
    """Return the place of each named column, by its own name."""
    if len(header) > limits.COLUMNS:
        raise InputError(f"{name} is over the limit of {limits.COLUMNS:,} columns. Drop the unused ones.")
    places, seen = {}, Counter[str]()
    for place, cell in enumerate(header):
        if cell and not re.fullmatch(r"Unnamed: \d+", cell):
            seen[cell] += 1
            places[cell if seen[cell] == 1 else f"{cell} #{seen[cell]}"] = place
    return places


def _places(name: str, header: list[str], wanted: Wanted, others: bool) -> dict[str, int]:
    """Return the place of each wanted column by our name for it, and with `others` of the rest by their own."""
    written = _as_written(name, header)
    found = wanted.candidates(header)
    asked = [column for column in wanted.chosen or () if column in wanted.optional]
    for column in (*wanted.required, *asked):
        if column not in found:
            listed = ", ".join(cell[:40] for cell in header[:25] if cell) + (", ..." if len(header) > 25 else "")
            if len(header) == 1:
                listed += f" (a header further down must lie in the first {limits.ROWS_ABOVE_HEADER:,} rows)"
            sought = (wanted.chosen or {}).get(column, column)
            raise HeaderError(f"{name} has no {sought!r} column; its header is: {listed}. {wanted.remedy(column)}")
    for column, claims in found.items():
        if len(claims) > 1:
            rivals = " and ".join(repr(header[n]) for n in claims[:3])
            raise InputError(f"{name}: {rivals} could each be the {column} column. {wanted.remedy(column)}")
    places = {column: claims[0] for column, claims in found.items()}
    if not others:
        return places
    taken = set(places.values())
    for cell, place in written.items():
        if place not in taken:
            if cell != header[place]:
                raise InputError(f"{name} has two columns named {header[place]!r}. Rename or remove one.")
            places.setdefault(cell, place)
    return places
