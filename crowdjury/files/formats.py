"""Each kind of file as numbered rows of text cells, before anyone knows which row is the header."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from crowdjury.errors import InputError
from crowdjury.files import cells, json_rows, limits
from crowdjury.files.cells import Cells, Rows
from crowdjury.files.text import decode, read_bytes
from crowdjury.files.values import to_text

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS + 1))
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"\x1f\x8b": "compressed",
    b"PAR1": "Parquet",
    b"%PDF": "a PDF",
}


class QuoteError(InputError):
    """A quote in a delimited file does not close where its cell ends."""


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
        return _sheets(data, name, sheet)
    for magic, kind in _FOREIGN.items():
        if data.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as CSV, TSV, xlsx, JSON or JSON Lines.")
    text, suffix = decode(data, name, encoding), Path(name).suffix.lower()
    if text.strip() and (suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text)):
        records, unit = json_rows.parse(text, name)
        return [Reading(name, partial(json_rows.rows, records, name), unit, keyed=True)]
    utf8, guarded = text.encode(errors="replace"), data.startswith(b"\xef\xbb\xbf")
    return [
        Reading(name, partial(_delimited_rows, utf8, name, delimiter), guarded=guarded, utf8=utf8, delimiter=delimiter)
        for delimiter in (",\t;|" if suffix == ".csv" else "\t,;|")
    ]


def _delimited_rows(utf8: bytes, name: str, delimiter: str) -> Rows:
    lines = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="\n")
    # Typed by hand, a file may have a space between a comma and an opening quote.
    spaced = re.match(rb"[^\n,]*(, [^\n,]*)+\n", utf8) is not None
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            limit = f"{limits.CELL_CHARACTERS:,} characters"
            raise InputError(f"{name}, line {line}: a cell is over {limit}. Shorten it or close its quote.") from error
        raise QuoteError(
            f"{name}, line {line}: a cell opens with a quote that does not close at the cell's end. "
            'Put the whole cell in quotes and double the quotes inside it: "say ""hi"" twice".'
        ) from error


def _sheets(data: bytes, name: str, chosen: str | None) -> list[Reading]:
    from openpyxl import load_workbook

    damaged = InputError(f"{name} is not a readable xlsx workbook. Save it again as xlsx or CSV.")
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = None if unpacked > limits.FILE_BYTES else load_workbook(io.BytesIO(data), True, data_only=True)
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise damaged from error
    if book is None:
        raise InputError(f"{name} unpacks to more than {limits.FILE_BYTES // 10**6} MB. Save it as CSV.")

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # some programs state a wrong size
        try:
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                yield number, [to_text(value) for value in row]
        except Exception as error:
            raise damaged from error

    sheets = [s for s in book.worksheets if (s.title == chosen if chosen else s.sheet_state == "visible")]
    if not sheets:
        raise InputError(f"{name} has no sheet {chosen!r}. Its sheets: {', '.join(book.sheetnames)}.")
    several = len(book.worksheets) > 1
    return [Reading(f"{name}#{sheet.title}" if several else name, partial(rows, sheet), "row") for sheet in sheets]
