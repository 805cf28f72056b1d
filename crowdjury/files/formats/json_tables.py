"""JSON and JSON Lines as tables, in the shapes that people and pandas write."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.formats.grids import check_size
from crowdjury.files.text import JSON_VALUE_START
from crowdjury.files.values import to_text

# Numbers stay as they were written, so that an id such as 1.10 is not rounded.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def parse(text: str, name: str, *, lines: bool, key: str | None = None) -> tuple[pd.DataFrame, str]:
    """Return the records with inner keys as dotted columns, and what the index counts: line or record.

    `lines` says that the file is JSON Lines, where a lone object is a row. `key` picks one list of an object.
    """
    try:
        numbers, records = _values(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Mend it there.") from error
    except RecursionError as error:
        raise _too_deep(name) from error
    unit = "line"
    if len(records) == 1 and not (lines and isinstance(records[0], dict)):
        records, unit = _unwrapped(records[0], name, key), "record"
        numbers = list(range(1, len(records) + 1))
    if records and all(isinstance(record, list) for record in records):
        records, numbers = _as_objects(records, name), numbers[1:]
    if set(map(type, records)) - {dict}:
        number = next(n for n, record in zip(numbers, records, strict=True) if not isinstance(record, dict))
        raise InputError(f'{name}: entry {number} is not an object. Write each row as {{"item": ..., ...}}.')
    columns: dict[str, list[Any]] = {}
    for column, cells in _columns(records, name):
        columns[column] = cells
        check_size(name, len(columns) * len(records))
    arrays = {column: np.fromiter(cells, object, len(records)) for column, cells in columns.items()}
    return pd.DataFrame(arrays, index=np.array(numbers, int), dtype=object, copy=False), unit


def _as_objects(lists: Sequence[list[object]], name: str) -> list[dict[str, object]]:
    """Return rows that are lists of cells as objects, whose keys are in the first list."""
    header, rows = list(map(to_text, lists[0])), lists[1:]
    if any(len(row) > len(header) for row in rows):
        raise InputError(f"{name}: a row has more cells than the header's {len(header)}. Name every column.")
    if len(set(header)) < len(header):
        raise InputError(f"{name} has two columns of one name. Rename or remove one.")
    return [dict(zip(header, row, strict=False)) for row in rows]


def _values(text: str) -> tuple[list[int], list[Any]]:
    """Return the line of each top-level value, and the values."""
    body = text.rstrip("\n")
    count = body.count("\n") + 1
    if count > 1 and body.startswith("{") and body.count("}\n{") == count - 1:
        # With an object on every line, one call is several times faster.
        with suppress(json.JSONDecodeError):
            if len(values := _DECODER.decode("[" + body.replace("\n", ",") + "]")) == count:
                return list(range(1, count + 1)), values
    lines, values, place, line, counted = [], [], 0, 1, 0
    while found := JSON_VALUE_START.search(text, place):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        value, place = _DECODER.raw_decode(text, start)
        lines.append(line)
        values.append(value)
    return lines, values


def _unwrapped(document: object, name: str, key: str | None) -> list[Any]:
    """Return the rows of one JSON document: objects, or else lists of cells with the header first."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):  # pandas' "split"
        return [document["columns"], *document["data"]]
    tables = [k for k, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if key in tables or (key is None and len(tables) == 1):
        return document[key or tables[0]]
    if key or tables:
        choices = ", ".join(f"{name}#{table}" for table in tables[:10]) or "it has none"
        raise InputError(f"{name} is one JSON object. Name the list that holds its rows: {choices}.")
    values = list(document.values())
    if values and all(isinstance(value, dict) and all(map(str.isdigit, value)) for value in values):  # by column
        rows = dict.fromkeys(chain.from_iterable(values))
        check_size(name, len(rows) * len(values))
        return [list(document), *([column.get(row) for column in values] for row in rows)]
    if values and all(key.isdigit() and isinstance(value, dict) for key, value in document.items()):  # by row
        return values
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [list(document), *map(list, zip(*values, strict=True))]  # a list for each column
    if len(document) > limits.COLUMNS or any(len(to_text(value)) > limits.CELL_CHARACTERS for value in values):
        raise InputError(f'{name} is one large JSON object, not a table. Write a list of rows: [{{"item": ...}}, ...].')
    return [document]


def _columns(records: Sequence[dict[str, Any]], name: str, depth: int = 1) -> Iterator[tuple[str, list[Any]]]:
    if depth > limits.NESTING:
        raise _too_deep(name)
    keys = dict.fromkeys(chain.from_iterable(records))
    check_size(name, len(keys) * len(records))
    for key in keys:
        cells = [record.get(key) for record in records]
        kinds = set(map(type, cells))
        if list in kinds:
            _check_depth(cells, name, depth)
        if dict not in kinds:
            yield key, cells
            continue
        if kinds - {dict, type(None)}:
            yield key, [None if isinstance(cell, dict) else cell for cell in cells]
        inner = [cell if isinstance(cell, dict) else {} for cell in cells]
        yield from ((f"{key}.{column}", values) for column, values in _columns(inner, name, depth + 1))


def _check_depth(level: list[Any], name: str, depth: int) -> None:
    for _ in range(depth, limits.NESTING + 1):
        nested = (
            value.values() if isinstance(value, dict) else value for value in level if type(value) in (list, dict)
        )
        if not (level := list(chain.from_iterable(nested))):
            return
    raise _too_deep(name)


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {limits.NESTING} levels deep. Write one flat object per row.")
