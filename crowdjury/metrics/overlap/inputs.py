"""The outputs whose overlap is measured, each with its test set and the verdict on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.outputs import Columns, Sources, listed_sources, read_outputs
from crowdjury.files.tables import HeaderError, Source, Table, read_table, source_name
from crowdjury.files.values import to_yes_no
from crowdjury.metrics.texts import require_text

_REHEARSALS = ("sandbox", "simulated")


@dataclass(frozen=True)
class LabelledOutputs:
    """`outputs` has `item`, `system`, `test_set`, `text` and `label`: 1, 0, or NaN without a verdict."""

    outputs: pd.DataFrame
    warning: str  # what every result must say when its verdicts come from a rehearsal
    notes: tuple[str, ...]


def read_labelled(
    files: Sources, verdicts: Sources | None, system: Sequence[str], columns: Columns, encoding: str | None
) -> LabelledOutputs:
    """Read files of outputs, which may hold their own verdicts, and lay the files of `verdicts` over them."""
    notes: list[str] = []
    sources = listed_sources(files)
    frames = [_outputs(source, system, columns, encoding, notes) for source in sources]
    if len(frames) > 1:
        frames = _as_test_sets(frames, sources)
    outputs = pd.concat(frames, ignore_index=True)
    for source in () if verdicts is None else listed_sources(verdicts):
        outputs = _with_verdicts(outputs, source, encoding, notes)
    unjudged = int(outputs["label"].isna().sum())
    if 0 < unjudged < len(outputs):
        notes.append(f"Outputs without a verdict count only under 'all': {unjudged:,} of {len(outputs):,}.")
    rehearsals = " and ".join(origin for origin in _REHEARSALS if outputs["origin"].eq(origin).any())
    warning = f"The verdicts come from a {rehearsals} run. They are not results." if rehearsals else ""
    return LabelledOutputs(outputs, warning, tuple(notes))


def _outputs(
    source: Source, system: Sequence[str], columns: Columns, encoding: str | None, notes: list[str]
) -> pd.DataFrame:
    def read(chosen: Columns) -> pd.DataFrame:
        optional = ("test_set", "label", "origin", "worker")
        return read_outputs(source, system=system, optional=optional, columns=chosen, encoding=encoding)

    frame = read(columns)
    _refuse_votes(frame, source_name(source))
    if _numbered(frame["output"]):  # as in a file of verdicts, which keeps the words in `text`
        try:
            frame = read({**(columns or {}), "output": "text"})
        except HeaderError as error:
            raise InputError(
                f"{source_name(source)} numbers its outputs but lacks their text. "
                "Give the file that holds the text first, and this one with --verdicts."
            ) from error
    require_text(frame["output"], "outputs")
    frame = frame.reindex(columns=["item", "system", "test_set", "output", "label", "origin"], fill_value="")
    label = to_yes_no(frame["label"])
    if (label.isna() & frame["label"].ne("")).any():
        notes.append(f"The labels in {source_name(source)} are not all yes or no, so they are not used as verdicts.")
        label[:] = np.nan
    return frame.rename(columns={"output": "text"}).assign(label=label)


def _as_test_sets(frames: list[pd.DataFrame], sources: Sequence[Source]) -> list[pd.DataFrame]:
    """Make each file that names no test set one of its own, unless the files are systems that share their items."""
    shared_items = set.intersection(*(set(frame["item"]) for frame in frames))
    systems_differ = sum(frame["system"].nunique() for frame in frames) == pd.concat(frames)["system"].nunique()
    if shared_items and systems_differ:
        return frames
    names = [Path(source_name(source)).stem for source in sources]
    if len(set(names)) < len(names):
        names = [f"{source_name(source)} ({number})" for number, source in enumerate(sources, 1)]
    return [f.assign(test_set=f["test_set"].replace("", name)) for f, name in zip(frames, names, strict=True)]


def _with_verdicts(outputs: pd.DataFrame, source: Source, encoding: str | None, notes: list[str]) -> pd.DataFrame:
    optional = ("system", "test_set", "text", "output", "origin", "worker")
    table = read_table(source, ("item", "label"), optional, encoding=encoding)
    given = table.frame
    _refuse_votes(given, table.name)
    label = replace(table, frame=given[given["label"] != ""]).yes_no("label").astype(float).reindex(given.index)
    place = _verdict_rows(outputs, table, notes)
    if len(place) < len(given):
        notes.append(f"Verdicts in {table.name} that match no output: {len(given) - len(place):,} of {len(given):,}.")
    outputs = outputs.copy()
    outputs.loc[place.index, "label"] = label.to_numpy()[place]
    if "origin" in given:
        outputs.loc[place.index, "origin"] = given["origin"].to_numpy()[place]
    if "test_set" in given:
        of_item = outputs["item"].map(given.drop_duplicates("item").set_index("item")["test_set"]).fillna("")
        outputs["test_set"] = outputs["test_set"].mask(outputs["test_set"] == "", of_item)
    return outputs


def _verdict_rows(outputs: pd.DataFrame, verdicts: Table, notes: list[str]) -> pd.Series:
    """Return the row of its verdict for each output that has one."""
    given = verdicts.frame
    if "text" not in given and "output" in given and not _numbered(given["output"]):
        given = given.rename(columns={"output": "text"})
    keys = [key for key in ("item", "system", "test_set", "text") if key in given]
    # A file's name may stand in for a test set or a system. Only the text can vouch for a system of another name.
    for key in ("test_set", "system") if "text" in keys else ("test_set",):
        if key in keys and not given[key].isin(outputs[key]).any():
            keys.remove(key)
    if "text" not in keys:
        # Without a number, each item may have one output; with one, it may have several but from one system.
        apart = outputs.groupby(keys)["system"].agg("nunique" if "output" in given else "size")
        if (apart > 1).any():
            raise InputError(f"{verdicts.name} does not say which output each verdict is for. Add a `text` column.")
    if "text" not in keys and "output" in given:
        numbers = given["output"].astype(float)
        first = min(numbers.min(), 1.0)
        outputs, given = outputs.assign(output=outputs.groupby(keys).cumcount() + first), given.assign(output=numbers)
        keys.append("output")
        notes.append(f"{verdicts.name} has no text, so each item's outputs are numbered in order from {first:.0f}.")

    # Each verdict serves once, so that a text written twice but judged once is not weighted twice.
    left, right = (side[keys].assign(nth=side.groupby(keys).cumcount()) for side in (outputs, given))
    place = left.merge(right.assign(place=range(len(right))), how="left")["place"].dropna().astype(int)
    if place.empty:
        raise InputError(f"No verdict in {verdicts.name} has an output's {', '.join(keys)}. Check the two files.")
    return place


def _refuse_votes(frame: pd.DataFrame, name: str) -> None:
    if "worker" in frame and "label" in frame:
        raise InputError(f"{name} holds votes, not verdicts. Make them with: crowdjury analyze FILE --verdicts OUT.csv")


def _numbered(outputs: pd.Series) -> bool:
    return bool(outputs.str.fullmatch("[0-9]+").all())
