"""A bundle's tables as JSON Lines, which holds every value exactly."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.batches import batched

_ROWS_AT_ONCE = 20_000


def json_lines(frame: pd.DataFrame) -> Iterator[bytes]:
    """Yield a table's lines, many at a time. A missing value is null."""
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        columns = [_members(str(name), cells) for name, cells in frame.iloc[start : start + _ROWS_AT_ONCE].items()]
        text = "{" + "}\n{".join(map(", ".join, zip(*columns, strict=True))) + "}\n"
        for sign in "\x85\u2028\u2029":  # some readers end a line at these
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        yield text.encode(errors="backslashreplace")  # a lone surrogate becomes its JSON escape


def read_json_lines(path: Path, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Return the columns that `kinds` names, each with the NumPy kind that it had when it was written."""
    columns: dict[str, list[object]] = {name: [] for name in kinds}
    with path.open("rb") as lines:
        for part in batched(lines, _ROWS_AT_ONCE):
            rows = json.loads(b"[" + b",".join(part) + b"]")
            for name, values in columns.items():
                values += _shared_texts(list(map(itemgetter(name), rows)))
    return pd.DataFrame({name: _typed(columns.pop(name), kind, name) for name, kind in kinds.items()}, copy=False)


def _members(name: str, cells: pd.Series) -> list[str]:
    """Return each cell as a member of a JSON object."""
    encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
    key, values = f"{encode(name)}: ", cells.astype(object).where(cells.notna(), None).tolist()
    if cells.dtype == object:  # it may hold lists, and 1 beside True
        return [key + encode(value) for value in values]
    members = {value: key + encode(value) for value in set(values)}
    return [members[value] for value in values]


def _plain(value: datetime | np.generic) -> object:
    return value.isoformat() if isinstance(value, datetime) else value.item()


def _shared_texts(values: list[object]) -> list[object]:
    """Let equal texts share one object, since most columns repeat."""
    if not set(map(type, values)) <= {str, type(None)}:
        return values
    first: dict[object, object] = {}
    return list(map(first.setdefault, values, values))


def _typed(values: list[object], kind: str, name: str) -> pd.Series:
    series = pd.Series(values, dtype=object)
    if name == "value":  # any JSON value
        return series
    if kind == "M":
        return pd.to_datetime(series, format="ISO8601", utc=True)
    if kind == "f":
        return series.astype(float)
    if kind in "biu" and series.notna().all():
        return series.astype(bool if kind == "b" else int)
    return series.astype("str") if pd.api.types.infer_dtype(series) in ("string", "empty") else series
