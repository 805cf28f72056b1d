"""Columns as checked, trimmed text."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.values import NOT_TEXT, to_text
from crowdjury.files.writing import unguard


def cleaned(cells: pd.Series, *, strip: bool, guarded: bool, coded: bool) -> ExtensionArray:
    """Return a column as categories, or as text if it is text and not to be `coded`. A DataFrame's integers stay."""
    if cells.dtype == object and not coded:
        return _texts(cells.to_numpy(), strip, guarded)
    # Votes repeat a few texts very often, so each distinct one is cleaned once.
    if isinstance(cells.array, pd.Categorical):
        codes, distinct = cells.array.codes, cells.array.categories
    else:
        codes, distinct = pd.factorize(cells)
    complete = codes.min(initial=0) == 0
    if distinct.dtype.kind in "iu" and complete:
        return pd.Categorical.from_codes(codes, distinct, validate=False)
    written = np.asarray(distinct, object).tolist()
    if not complete:
        written.append("")  # a missing cell has the code -1, which points at the last text
    texts = pd.Index(_texts(written if distinct.dtype == "str" else map(to_text, written), strip, guarded))
    if not (complete and texts.is_unique):  # " a" and "a" have become one
        merged, texts = pd.factorize(texts)
        codes = merged[codes]
    return pd.Categorical.from_codes(codes, texts, validate=False)


def _texts(cells: Iterable[str], strip: bool, guarded: bool) -> ExtensionArray:
    if guarded:
        cells = map(unguard, cells)
    if strip:
        cells = map(str.strip, cells)
    return pd.array(np.fromiter(cells, object), dtype="str", copy=False)


def check(cells: pd.Series, where: str) -> None:
    """Refuse a cell that is too long, or is not text."""
    texts = (cells if cells.dtype == object else cells.dropna().drop_duplicates().astype("str")).tolist()
    joined, longest = "".join(texts), max(texts, key=len, default="")
    if len(longest) > limits.CELL_CHARACTERS:
        limit = f"{limits.CELL_CHARACTERS:,} characters"
        raise InputError(f"{where} {cells.eq(longest).idxmax()}: a cell is over the limit of {limit}. Shorten it.")
    if "\0" in joined or (not joined.isascii() and NOT_TEXT.search(joined)):
        line = next(line for line, cell in cells.items() if NOT_TEXT.search(str(cell)))
        raise InputError(f"{where} {line}: a cell holds a NUL or half of a Unicode character. Remove it.")


def without_row(frame: pd.DataFrame, row: Mapping[str, str], *, stripped: bool) -> pd.DataFrame:
    """Drop the rows that are `row`, but for spaces and a byte-order mark."""
    alike = frame
    coded = {column for column, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    for column in sorted(row, key=lambda column: column not in coded):  # coded columns are quick to compare
        cells = alike[column] if stripped else alike[column].astype("str").str.strip()
        alike = alike[cells.isin([row[column], "\ufeff" + row[column]])]
        if alike.empty:
            return frame
    return frame.drop(index=alike.index)
