"""Each kind of file as numbered rows of text cells, before anyone knows which row is the header."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.text import decode, read_bytes
from crowdjury.files.values import each_distinct

Rows = Iterator[tuple[int, Sequence[str]]]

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
    literal_rows: Callable[[], Rows] | None = None  # the same with quotes as plain text, where the format allows it


def readings(source: Any, encoding: str | None) -> list[Reading]:
    """Return the ways to read a path or DataFrame, the likeliest first."""
    if isinstance(source, pd.DataFrame):
        return [Reading("The DataFrame", partial(_frame_rows, source), "row", keyed=True)]
    name, sheet = str(source), None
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
        records, unit = _json_records(text, name)
        return [Reading(name, partial(_record_rows, records, name), unit, keyed=True)]
    rows, guarded = partial(_delimited_rows, text.encode(errors="replace"), name), data.startswith(b"\xef\xbb\xbf")
    return [
        Reading(
            name,
            partial(rows, delimiter),
            guarded=guarded,
            literal_rows=partial(rows, delimiter, csv.QUOTE_NONE) if delimiter == "\t" else None,
        )
        for delimiter in (",\t;|" if suffix == ".csv" else "\t,;|")
    ]


def _delimited_rows(utf8: bytes, name: str, delimiter: str, quoting: Any = csv.QUOTE_MINIMAL) -> Rows:
    lines = io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="\n")
    # Typed by hand, a file may have a space between a comma and an opening quote.
    spaced = re.match(rb"[^\n,]*(, [^\n,]*)+\n", utf8) is not None
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=spaced)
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


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else str(value)


def _frame_rows(frame: pd.DataFrame) -> Rows:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    yield 0, [_text(name) for name in frame.columns]
    columns = (
        map(_text, cells) if cells.dtype == object else each_distinct(cells, _text, object).tolist()
        for _, cells in frame.items()
    )
    yield from enumerate(zip(*columns, strict=True), 1)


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
                yield number, [_text(value) for value in row]
        except Exception as error:
            raise damaged from error

    sheets = [s for s in book.worksheets if (s.title == chosen if chosen else s.sheet_state == "visible")]
    if not sheets:
        raise InputError(f"{name} has no sheet {chosen!r}. Its sheets: {', '.join(book.sheetnames)}.")
    several = len(book.worksheets) > 1
    return [Reading(f"{name}#{sheet.title}" if several else name, partial(rows, sheet), "row") for sheet in sheets]


def _json_records(text: str, name: str) -> tuple[list[tuple[int, Any]], str]:
    # Numbers stay as they were written, so that an id such as 1.10 is not rounded.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    values, place, line, start = [], 0, 1, re.compile(r"\S")
    try:
        while found := start.search(text, place):
            line += text.count("\n", place, found.start())
            value, place = decoder.raw_decode(text, found.start())
            values.append((line, value))
            line += text.count("\n", found.start(), place)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Mend it there.") from error
    except RecursionError as error:
        raise _too_deep(name) from error
    if len(values) > 1:
        return values, "line"
    return list(enumerate(_unwrap(values[0][1]), 1)), "record"


def _unwrap(document: Any) -> Iterable[Any]:
    """Return the records of a JSON document, in the shapes that people and pandas write."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if values and all(isinstance(value, dict) and all(key.isdigit() for key in value) for value in values):
        return ({name: column.get(key) for name, column in document.items()} for key in values[0])
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [list(document), *map(list, zip(*values, strict=True))]
    return [document]


def _record_rows(records: list[tuple[int, Any]], name: str) -> Rows:
    if all(isinstance(record, list) for _, record in records):
        for number, record in records:
            yield number, list(_flat(dict(enumerate(record)), name).values())
        return
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{name}: entry {number} is not an object. Write each row as {{"item": ..., ...}}.')
    flat = [_flat(record, name) for _, record in records]
    header = list(dict.fromkeys(chain.from_iterable(flat)))
    yield 0, header
    for (number, _), record in zip(records, flat, strict=True):
        yield number, [record.get(key, "") for key in header]


def _flat(record: dict[Any, Any], name: str, depth: int = 1) -> dict[str, str]:
    """Return a record's values as text, those of inner objects under dotted keys."""
    if depth > limits.NESTING:
        raise _too_deep(name)
    flat = {}
    for key, value in record.items():
        if isinstance(value, str):
            flat[key] = value
        elif isinstance(value, dict):
            flat.update({f"{key}.{inner}": text for inner, text in _flat(value, name, depth + 1).items()})
        else:
            if isinstance(value, list):
                _flat(dict(enumerate(value)), name, depth + 1)  # only to check the depth
            flat[key] = _text(value)
    return flat


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {limits.NESTING} levels deep. Write one flat object per row.")
