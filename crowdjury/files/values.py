"""Numbers, yes/no answers and lists, as people write them in a cell."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from crowdjury.files.yes_no import yes_or_no

NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # JSON can spell these, as when a token limit cuts an emoji in two
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def each_distinct(cells: pd.Series, convert: Callable[[Any], Any], dtype: type | str = float) -> pd.Series:
    """Convert every cell, calling `convert` once per distinct value."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    converted = pd.array([convert(value) for value in distinct.tolist()], dtype=dtype)
    return pd.Series(converted.take(codes), index=cells.index, dtype=dtype)


def one_spelling(names: pd.Series) -> pd.Series:
    """Give names that look the same their first spelling: accents may be composed or not, and spaces no-break."""
    distinct = _distinct(names)
    if pd.api.types.infer_dtype(distinct) != "string" or "".join(distinct.tolist()).isascii():
        return names
    first: dict[str, str] = {}
    spelt = {name: first.setdefault(unicodedata.normalize("NFC", name).replace("\xa0", " "), name) for name in distinct}
    return names if len(first) == len(distinct) else names.map(spelt).astype("str")


def printable(names: pd.Series, *, keep: str = "") -> pd.Series:
    """Spell out the control characters in names, as in `\\x1b`, but for those in `keep`."""
    distinct = _distinct(names)
    if pd.api.types.infer_dtype(distinct) != "string" or "".join(distinct.tolist()).isprintable():
        return names
    spelt = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in keep}
    return each_distinct(names, lambda name: name.translate(spelt), "str")


def _distinct(cells: pd.Series) -> np.ndarray:
    return np.asarray(cells.cat.categories if cells.dtype == "category" else cells.unique())


def to_text(value: object) -> str:
    """Return a typed cell as a text file would hold it: 3.0 as "3", a list as JSON, a missing value as ""."""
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


def to_yes_no(cells: pd.Series) -> pd.Series:
    """Return 1.0 for `Yes`, `TRUE`, `1` and the like, 0.0 for their opposites, and NaN for anything else."""
    return each_distinct(cells, lambda cell: np.nan if (answer := yes_or_no(cell)) is None else float(answer))


def to_numbers(cells: pd.Series, *, small: bool = False) -> pd.Series:
    """Return the numbers, written with a decimal point or comma, and NaN for anything else.

    `1,234` is also NaN, unless another cell shows that the commas are decimal, or the numbers are `small` ones.
    """
    commas = [cell.strip() for cell in cells.unique().tolist() if "," in cell]
    decimal = small or any(_NUMBER.fullmatch(cell) and not _THOUSANDS_OR_DECIMALS.fullmatch(cell) for cell in commas)

    def number(cell: str) -> float:
        cell = unicodedata.normalize("NFKC", cell).strip().replace("−", "-")
        readable = len(cell) < 100 and _NUMBER.fullmatch(cell)
        if not readable or (not decimal and _THOUSANDS_OR_DECIMALS.fullmatch(cell)):
            return np.nan
        return float(cell.replace(",", "."))

    return each_distinct(cells, number).where(lambda numbers: numbers.abs() < 1e100)  # its square is finite too


def to_literal(cell: str) -> object:
    """Return the value that a cell spells in JSON or as a Python literal, or None. Nothing is executed."""
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of a stray backslash
                return parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def to_list(cell: str) -> list[str] | None:
    """Return the texts in a cell such as `['a', 'b']`, or None if it holds something else."""
    value = to_literal(cell) if cell.startswith("[") else None
    if isinstance(value, list) and all(isinstance(text, str) for text in value):
        return value
    return None
