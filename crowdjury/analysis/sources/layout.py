"""From files of any layout to one row per answer, with text as it was written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.analysis.report.sheet import listed
from crowdjury.analysis.sources import mturk
from crowdjury.analysis.sources.mapping import FIELDS, Answers, spread
from crowdjury.analysis.sources.unused import Unused
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.outputs import name_systems, usual_system_columns
from crowdjury.files.tables import Source, Table, read_table
from crowdjury.files.values import to_numbers, to_yes_no

_EXPORTED = ("origin", "synthetic", "entry", "left", "page_size")  # columns of our own votes.csv


@dataclass(frozen=True)
class Laid:
    """`answers` is indexed by line. `header` is what the source calls the labels."""

    name: str
    answers: pd.DataFrame
    header: str
    notes: tuple[str, ...]
    facts: Mapping[str, str]


def read(source: Source, families: Sequence[Answers], parts: Sequence[str], encoding: str | None) -> Table:
    """Read every column, and find the fields that the user has not placed."""
    placed = {key for family in families for key in (*family.names, *family.columns)}
    sought = [
        name
        for name in (*FIELDS, "input", "shots", "status")
        if name not in placed and not (parts and name == "system")
    ]
    # The user's headers go first, so that no field takes one of them under another of its names.
    hints = [*(header for family in families for header in family.columns.values()), *parts]
    sought = [name for name in sought if plain(name) not in map(plain, hints)]
    optional = [*dict.fromkeys(hints), *sought]
    return read_table(source, (), optional, columns={}, others=True, coded=True, encoding=encoding)


def lay_out(tables: Sequence[Table], families: Sequence[Answers], parts: Sequence[str], unused: Unused) -> Laid:
    """Join tables of one layout and spread their answers. `parts` are the columns that together name a system."""
    first, name = tables[0], listed([table.name for table in tables], 3)
    batch = mturk.is_results(first.headers.values())
    rows = _joined(tables, batch)
    chosen = {plain(header) for header in (*parts, *(h for family in families for h in family.columns.values()))}
    found = {key: header for key, header in first.headers.items() if key in FIELDS and plain(header) not in chosen}
    notes, facts = [], {}
    if batch:
        rows = mturk.usable(rows, unused)
        facts = mturk.pay(rows)
        found = {"item": "HITId", "worker": "WorkerId" if "WorkerId" in rows else "AssignmentId"}
        if "WorkerId" not in rows and "worker" not in families[0].columns:
            notes.append("There is no WorkerId, so each assignment counts as a worker. Intervals may be too narrow.")
    else:
        if "status" in first.headers:
            rows = unused.drop(rows, rows[first.headers["status"]].isin(["Rejected", "rejected"]), "rejected work")
        if "item" not in found and "input" in first.headers:
            found["item"] = first.headers["input"]
        if "origin" in rows and "nth" in rows:
            found |= {column: column for column in _EXPORTED if column in rows and column not in found.values()}
        if not parts and usual_system_columns(first) == ["system", "shots"]:
            parts = [first.headers["system"], first.headers["shots"]]
    named_by = {"system": parts[0], **{f"part {n}": part for n, part in enumerate(parts[1:])}} if parts else {}
    families = [replace(family, columns={**found, **named_by, **family.columns}) for family in families]
    if "label" not in families[0].columns:
        families = _unnamed_labels(rows, families[0], name, batch)
        notes.append(f"Read as answers: {listed([family.columns['label'] for family in families])}.")
    if lacking := next((family for family in families if "label" not in family.columns), None):
        raise InputError(f"A family of answers has no label, only {listed(list(lacking.columns))}. Name its column.")
    answers = spread(rows, families, name)
    for key in ("item", "worker", *("system_a", "system_b") * ("system_a" in answers or "system_b" in answers)):
        if key not in answers:
            raise InputError(
                f"{name} has no {key!r} column; its header is: {listed(list(rows.columns[:-1]), 25)}. "
                f"Name the column you mean {key!r}, or pass --column {key}=HEADER."
            )
    if len(parts) > 1:
        titles = [part.removeprefix("Input.").partition("{")[0] for part in parts]
        texts = answers[list(named_by)].astype("str")
        answers["system"] = name_systems(texts.set_axis(["", *titles[1:]], axis=1), ["", *titles[1:]]).where(
            texts["system"] != "", ""
        )
    answers = _with_outputs(answers, rows["HITId"] if batch else None, notes)
    return Laid(name, answers, families[0].columns["label"], tuple(notes), facts)


def _joined(tables: Sequence[Table], batch: bool) -> pd.DataFrame:
    frames = []
    for table in tables:
        frame = table.frame.rename(columns={**table.headers, **({} if batch else tables[0].headers)})
        frame = mturk.assignments(frame, table.name) if batch else frame
        file = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [Path(table.name).name])
        frames.append(frame.drop(columns="file", errors="ignore").assign(file=file))
        if not batch and (odd := (set(table.headers) ^ set(tables[0].headers)) & set(FIELDS)):
            raise InputError(f"Only one of {tables[0].name} and {table.name} has {min(odd)!r}. Analyse them apart.")
    return frames[0] if len(frames) == 1 else pd.concat([frame.astype("str") for frame in frames]).fillna("")


def _unnamed_labels(rows: pd.DataFrame, family: Answers, name: str, batch: bool) -> list[Answers]:
    """With no label column, take a batch's only answer, or a table's other columns if they are all of one kind."""
    rest = [header for header in rows.columns[:-1] if header not in family.columns.values()]
    rest = [header for header in rest if header.startswith("Answer.")] if batch else rest
    distinct = [pd.Series(rows[header].unique(), dtype="str")[lambda texts: texts != ""] for header in rest]
    kinds = {"yes/no" if to_yes_no(texts).notna().all() else to_numbers(texts).notna().all() for texts in distinct}
    if kinds in ({"yes/no"}, {True}) and (len(rest) == 1 or not (batch or "criterion" in family.columns)):
        return (
            with_criteria(family, rest)
            if len(rest) > 1
            else [replace(family, columns={**family.columns, "label": rest[0]})]
        )
    if batch:
        raise InputError(
            f"{name} is an MTurk results file. Say which answers are the votes, as in --column 'label=Answer.q{{n}}' "
            "--column 'system=Input.model{n}', or with --map FILE. `crowdjury inspect` lists its columns."
        )
    raise InputError(
        f"{name} has no 'label' column; its header is: {listed(list(rows.columns[:-1]), 25)}. Name the column you "
        "mean 'label', or pass --column label=HEADER, or --criteria A,B where each criterion has a column."
    )


def with_criteria(family: Answers, headers: Sequence[str]) -> list[Answers]:
    """Return a family for each column that holds one criterion."""
    return [
        Answers(
            {**family.columns, "label": header}, names={**family.names, "criterion": header.removeprefix("Answer.")}
        )
        for header in headers
    ]


def _with_outputs(answers: pd.DataFrame, hits: pd.Series | None, notes: list[str]) -> pd.DataFrame:
    """Tell apart the outputs that share an item and a system, so that votes on different ones are never pooled."""
    if "system_a" in answers:
        return answers
    if "output" not in answers and "text" in answers:
        answers = answers.assign(output=answers["text"])
    if hits is not None and not {"system", "output"} & set(answers):
        return answers.assign(output=(hits.to_numpy()[answers["row"]] + " " + answers["slot"].astype(str)).str.strip())
    if answers["slot"].nunique() > 1:
        keys = [key for key in ("row", "worker", "item", "system", "criterion", "output") if key in answers]
        if (nth := answers.groupby(keys).cumcount() + 1).max() > 1:
            again = (
                answers["output"].astype(str) + (" #" + nth.astype(str)).where(nth > 1, "")
                if "output" in answers
                else None
            )
            answers = answers.assign(output=answers["slot"] if again is None else again)
    if hits is not None and "text" not in answers:
        keys = [key for key in ("item", "system", "output") if key in answers]
        spans = answers.assign(hit=hits.to_numpy()[answers["row"]]).groupby(keys)["hit"].nunique()
        if pooled := int((spans > 1).sum()):
            notes.append(f"{pooled:,} outputs are in several HITs and were pooled. If their texts differ, map `text`.")
    return answers
