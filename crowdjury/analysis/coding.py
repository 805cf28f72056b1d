"""Check a table of votes and turn it into `Votes`."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from crowdjury.analysis.votes import Votes, narrow, number_codes, number_rows
from crowdjury.errors import InputError

_CONTEXT = ("test_set", "criterion", "document", "item")
_OUTPUT = (*_CONTEXT, "system", "output", "systems", "outputs")  # the last two name a set
_PAIR = (*_CONTEXT, "system_a", "system_b", "output_a", "output_b")
_SIDES = _PAIR[len(_CONTEXT) :]
_DETAILS = ("input", "text_a", "text_b")

LabelReader = Callable[[pd.Index], tuple[np.ndarray, pd.Index]]
"""Given the distinct labels of a table, returns each one's code (-1 if it is not allowed) and the coded labels."""


def code(
    frame: pd.DataFrame,
    read_labels: LabelReader,
    *,
    allowed: str,
    pairs: bool = False,
    mirror: Sequence[int] = (),
    outputs: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
    by: Sequence[str] = (),
) -> Votes:
    """Code the votes in `frame`. Every row of `outputs` becomes a unit, whether or not it has a vote.

    `allowed` says what a label may be, for the error. Votes on `pairs` are turned the same way round, and `mirror`
    gives each label's code after such a turn. `items` may hold `document`, `input` and the columns named in `by`.
    """
    required = ["item", "worker", "label", "system_a", "system_b"] if pairs else ["item", "worker", "label"]
    for column in required:
        if column not in frame:
            raise InputError(f"The votes have no column {column!r}. Add it, or rename the column that holds it.")
    answer, answers = _codes(frame, "label")
    answer = answer.astype(np.min_scalar_type(len(answers)))
    label, labels = _labels(frame, answer, answers, read_labels, allowed)
    worker, workers = _codes(frame, "worker")
    place = _place(frame, pairs)

    if frame.empty and (outputs is None or "criterion" not in outputs):  # the criteria are known only from votes
        frame = frame.drop(columns="criterion", errors="ignore")
    keys = [column for column in (_PAIR if pairs else _OUTPUT) if column in frame]
    rows = frame[[*keys, "text"] if "text" in frame else keys]
    # The expected outputs are numbered with the votes, and come first. The votes' own codes begin at `start`.
    parts = [rows] if outputs is None or pairs else [_expected(outputs, rows), rows]
    start = sum(map(len, parts[:-1]))
    codes = {column: _joint_codes(parts, column) for column in keys if column not in _SIDES}
    # Each document may number its items from 1.
    item, item_firsts = number_codes([codes.pop(column) for column in ("item", "document") if column in codes])
    context = [item, *(codes.pop(column) for column in _CONTEXT if column in codes)]
    if pairs:
        unit, firsts, mirrored = _pairs(rows, context)
        if mirror:
            label = np.where(mirrored, np.array(mirror, label.dtype)[label], label)
        place = np.where(mirrored, 1 - place, place)
    else:
        unit, firsts = number_codes([*context, *codes.values()])
    unit = unit[start:]
    del codes  # as large as the votes

    units, item_rows = _take(parts, firsts), _take(parts, item_firsts)
    known = _of_items(items, item_rows["item"], [*_DETAILS, "document", *by])
    documents = item_rows["document"] if "document" in rows else known.get("document")
    details = _details(frame, unit, known.filter([*_DETAILS, *by]).iloc[item[firsts]], by)
    item = item[start:]
    return Votes(
        units=units,
        details=details,
        item_names=pd.Index(item_rows["item"]),
        workers=workers,
        labels=labels,
        answers=answers,
        unit=unit,
        shown=_shown(frame, unit, [each[start:] for each in context]),
        item=item,
        document=item if documents is None else _documents(documents)[item],
        worker=worker,
        label=label,
        answer=answer,
        nth=_nth(frame),
        excluded=frame["excluded"].to_numpy(bool) if "excluded" in frame else np.zeros(len(frame), bool),
        place=place,
    )


def _joint_codes(parts: Sequence[pd.DataFrame], column: str) -> np.ndarray:
    """Code a column of tables that follow one another, without joining the tables. Only a document may be missing."""
    coded = []
    for part in parts:
        if column == "document":
            codes, values = pd.factorize(part[column], use_na_sentinel=False)
        else:
            codes, values = _codes(part, column)
        coded.append((narrow(codes), values))
    if len(coded) == 1:
        return coded[0][0]
    everything = pd.Index(np.concatenate([values.to_numpy(object) for _, values in coded])).unique()
    return np.concatenate([narrow(everything.get_indexer(values))[codes] for codes, values in coded])


def _take(parts: Sequence[pd.DataFrame], rows: np.ndarray) -> pd.DataFrame:
    """Return these `rows`, in rising order, of tables that follow one another."""
    taken, start = [], 0
    for part in parts:
        own = rows[(rows >= start) & (rows < start + len(part))] - start
        if len(own) or not start:
            taken.append(part if len(own) == len(part) else part.iloc[own])
        start += len(part)
    return pd.concat(taken, ignore_index=True)


def _shown(frame: pd.DataFrame, unit: np.ndarray, context: list[np.ndarray]) -> np.ndarray:
    """Return, for each vote, the first of the units that it is credited to. 0.1.0 called a unit's id its `entry`."""
    if not (named := [column for column in ("unit", "entry") if column in frame]):
        return unit
    shared, first_votes = number_codes([number_rows(frame, named)[0], *context])
    shown = unit[first_votes][shared]
    return unit if np.array_equal(shown, unit) else shown


def _codes(frame: pd.DataFrame, column: str) -> tuple[np.ndarray, pd.Index]:
    codes, values = pd.factorize(frame[column])
    if codes.min(initial=0) < 0:
        raise InputError(f"Row {frame.index[codes.argmin()]} of the votes has no {column}. Fill it in or drop the row.")
    if isinstance(values, pd.CategoricalIndex):
        values = values.astype(values.categories.dtype)
    return narrow(codes), values


def _labels(
    frame: pd.DataFrame, codes: np.ndarray, found: pd.Index, read_labels: LabelReader, allowed: str
) -> tuple[np.ndarray, pd.Index]:
    recode, labels = read_labels(found)
    label = recode.astype(np.int8 if len(labels) < 128 else np.int32)[codes]
    if label.min(initial=0) < 0:
        row = label.argmin()
        raise InputError(
            f"Row {frame.index[row]} of the votes has the label {found.tolist()[codes[row]]!r}, but {allowed}. "
            "Correct it or choose another scale."
        )
    return label, labels


def _nth(frame: pd.DataFrame) -> np.ndarray:
    if "nth" not in frame:
        return np.zeros(len(frame), np.int8)
    return frame["nth"].to_numpy(int).clip(0, np.iinfo(np.int16).max).astype(np.int16)


def _place(frame: pd.DataFrame, pairs: bool) -> np.ndarray:
    if "systems" in frame and "place" in frame:
        return frame["place"].to_numpy(np.float32, na_value=np.nan)
    if pairs and "left" in frame:
        return frame["left"].map({"a": 0.0, "b": 1.0}).to_numpy(np.float32, na_value=np.nan)
    if pairs or "position" not in frame:
        return np.full(len(frame), np.nan, np.float32)
    position = pd.to_numeric(frame["position"], errors="coerce").astype(float)
    top, bottom = position.min(), position.max()
    if "page_size" in frame:
        top, bottom = 1, frame["page_size"]
    return ((position - top) / (bottom - top)).to_numpy(np.float32, na_value=np.nan)


def _expected(outputs: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the outputs under the columns of `rows`, once for each test set and criterion that they don't name."""
    expected = outputs[[column for column in (*_OUTPUT, "text") if column in outputs and column in (*rows, "text")]]
    unnamed = [column for column in ("test_set", "criterion") if column in rows and column not in outputs]
    return rows[unnamed].drop_duplicates().merge(expected, how="cross") if unnamed else expected


def _pairs(rows: pd.DataFrame, context: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the pairs, whichever way round they stand. Also mark the votes that mirror their pair's first vote."""
    sides, values = both_sides(rows, "system")
    if "output_a" in rows and "output_b" in rows:
        sides = sides + len(values) * both_sides(rows, "output")[0]
    a, b = sides.T
    unit, firsts = number_codes([*context, np.minimum(a, b), np.maximum(a, b)])
    return unit, firsts, a != a[firsts][unit]


def both_sides(rows: pd.DataFrame, column: str) -> tuple[np.ndarray, pd.Index]:
    """Code a column's `_a` and `_b` forms alike. Return a pair of codes for each row, and the values."""
    (a, of_a), (b, of_b) = _codes(rows, f"{column}_a"), _codes(rows, f"{column}_b")
    values = of_a.union(of_b, sort=False)
    return np.column_stack([values.get_indexer(of_a)[a], values.get_indexer(of_b)[b]]), values


def _of_items(items: pd.DataFrame | None, names: pd.Series, columns: Sequence[str]) -> pd.DataFrame:
    """Return those of `columns` that `items` has, with a row for each of `names`."""
    if items is None:
        return pd.DataFrame(index=range(len(names)))
    wanted = [column for column in dict.fromkeys(columns) if column in items and column != "item"]
    return items.drop_duplicates("item").set_index("item")[wanted].reindex(names).reset_index(drop=True)


def _documents(documents: pd.Series) -> np.ndarray:
    """Code each item's document. An item without one gets a code of its own."""
    codes, names = pd.factorize(documents)
    unnamed = (codes < 0) | np.isin(codes, np.flatnonzero(names == ""))
    return narrow(np.where(unnamed, len(names) + np.arange(len(codes)), codes))


def _details(frame: pd.DataFrame, unit: np.ndarray, of_items: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Take each unit's details from its item, or else from its first vote."""
    details = of_items.reset_index(drop=True)
    if own := [column for column in dict.fromkeys([*_DETAILS, *by]) if column in frame and column not in details]:
        first = np.full(len(details), -1)
        first[unit[::-1]] = np.arange(len(unit))[::-1]
        details = details.assign(**{column: frame[column].array.take(first, allow_fill=True) for column in own})
    return details
