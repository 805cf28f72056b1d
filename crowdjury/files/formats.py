"""Each kind of file as numbered rows of text cells, before anyone knows which row is the header."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crowdjury.errors import InputError
from crowdjury.files import cells, json_rows, limits, workbooks
from crowdjury.files.cells import Cells, Rows
from crowdjury.files.text import decode, read_bytes

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS + 1))
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "compressed",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
}


class QuoteError(InputError):
    """A quote in a delimited file does not close where its cell ends, or a cell has no end in sight."""


@dataclass(frozen=True)
class Reading:
    """One way to read a source: a delimiter of a text file, or a sheet of a workbook."""

    name: str
    rows: Callable[[], Rows]
    unit: str = "line"  # what the rows' numbers count
    keyed: bool = False  # the first row is the header for certain, and a cell that spells a list was one
    guarded: bool = False  # it may be our own CSV, with apostrophes before formulas
    utf8: bytes = b""
    delimiter: str = ""

    def cells(self) -> Cells:
        where = f"{self.name}, {self.unit}"
        try:
            if not self.delimiter or b'"' in self.utf8:
                return cells.of_rows(where, self.rows())
        except QuoteError:
            if self.delimiter != "\t":  # most programs write TSV without quoting, so there a quote may be just text
                raise
        return cells.of_unquoted(where, self.utf8, self.delimiter)


def readings(name: str, encoding: str | None) -> list[Reading]:
    """Return the ways to read a file, the likeliest first."""
    sheet = None
    if (picked := re.fullmatch(r"(.+\.xls[xm])#(.+)", name, re.IGNORECASE)) and not Path(name).exists():
        name, sheet = picked.groups()
    data = read_bytes(name)
    if data.startswith(b"PK\x03\x04"):
        return [Reading(title, rows, "row") for title, rows in workbooks.sheets(data, name, sheet).items()]
    for magic, kind in _FOREIGN.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as CSV, TSV, xlsx, JSON or JSON Lines.")
    text, suffix = decode(data, name, encoding), Path(name).suffix.lower()
    if text.strip() and (suffix in (".json", ".jsonl", ".ndjson") or (suffix != ".txt" and _JSON.match(text))):
        return [Reading(name, *json_rows.parse(text, name), keyed=True)]
    utf8, guarded = text.encode(errors="replace"), data.startswith(b"\xef\xbb\xbf")
    return [
        Reading(name, partial(_delimited_rows, utf8, name, delimiter), guarded=guarded, utf8=utf8, delimiter=delimiter)
        for delimiter in (",\t;|" if suffix == ".csv" else "\t,;|")
    ]


def _delimited_rows(utf8: bytes, name: str, delimiter: str) -> Rows:
    lines = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="\n")
    # Typed by hand, a file may have a space between a comma and an opening quote.
    spaced = delimiter == "," and re.match(rb"[^\n,]*(, [^\n,]*)+\n", utf8) is not None
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            limit = f"{limits.CELL_CHARACTERS:,} characters"
            raise QuoteError(f"{name}, line {line}: a cell is over {limit}. Shorten it or close its quote.") from error
        raise QuoteError(
            f"{name}, line {line}: a cell opens with a quote that does not close at the cell's end. "
            'Put the whole cell in quotes and double the quotes inside it: "say ""hi"" twice".'
        ) from error
