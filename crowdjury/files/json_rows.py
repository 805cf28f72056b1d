"""JSON and JSON Lines as rows, in the shapes that people and pandas write."""

import json
import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.cells import Rows, check_size
from crowdjury.files.values import to_text


def parse(text: str, name: str) -> tuple[Callable[[], Rows], str]:
    """Return what yields the header and each record, and what their numbers count. Inner keys are dotted."""
    # Numbers stay as they were written, so that an id such as 1.10 is not rounded.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
    values, place, line, start = [], 0, 1, re.compile(r"[^\s,]")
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
    if len(values) == 1:
        return _rows(list(enumerate(_unwrap(values[0][1]), 1)), name), "record"
    return _rows(values, name), "line"


def _rows(records: list[tuple[int, Any]], name: str) -> Callable[[], Rows]:
    if all(isinstance(record, list) for _, record in records):
        return lambda: ((n, list(_flat(dict(enumerate(row)), name).values())) for n, (_, row) in enumerate(records))
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{name}: entry {number} is not an object. Write each row as {{"item": ..., ...}}.')
    flat = [(number, _flat(record, name)) for number, record in records]
    header = list(dict.fromkeys(key for _, record in flat for key in record))
    check_size(f"{name}, record", len(header) * len(flat), len(flat))
    return lambda: chain([(0, header)], ((n, [record.get(key, "") for key in header]) for n, record in flat))


def _unwrap(document: Any) -> Iterable[Any]:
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
    if values and all(key.isdigit() and isinstance(value, dict) for key, value in document.items()):
        return values
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [list(document), *map(list, zip(*values, strict=True))]
    return [document]


def _flat(record: dict[Any, Any], name: str, depth: int = 1) -> dict[str, str]:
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
            flat[key] = to_text(value)
    return flat


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {limits.NESTING} levels deep. Write one flat object per row.")
