"""From files of any layout to one row per answer, with text as it was written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.fields import find_fields, is_bookkeeping, option, usual
from crowdjury.analysis.importers.formats import known, mturk, surveys, wmt
from crowdjury.analysis.importers.formats.imported import Format, Imported, headers, kind_of
from crowdjury.analysis.importers.mapping import FIELDS, Answers, constant, header_for, read_mapping, slots, spread
from crowdjury.analysis.importers.options import Options, RowFilter
from crowdjury.analysis.importers.unused import FILE, Unused
from crowdjury.errors import InputError
from crowdjury.files.names import Wanted, plain
from crowdjury.files.outputs import name_systems, source_names, split_headers
from crowdjury.files.tables import Source, Table, read_table
from crowdjury.files.values import each_distinct
from crowdjury.wording import listed

FILE_NAME = "{file}"  # stands for a column that holds the name of each row's file
SYSTEM_PART = "system part: "  # begins the key of each further column that helps to name a system
LOWER_IS_BETTER = ("rank", "ranks", "ranking", "penalty", "errors")  # headers that say so
_REJECTED = ("Rejected", "rejected", "REJECTED")
_WORKERS_APART = (
    ". With a column for each worker, such as rater1, pass --column 'label=rater{worker}'; "
    "with a file for each, --column 'worker={file}'"
)


@dataclass(frozen=True)
class AnswerTable:
    """A row for each answer in some files, and how it was found there.

    `answers` is indexed by line, and its column `row` is each answer's place in `imported.rows`.
    """

    name: str
    format: Format
    imported: Imported
    answers: pd.DataFrame
    families: Sequence[Answers]
    spare: Sequence[str]  # the columns that nothing was read from
    hints: tuple[str, ...]


def read(source: Source, chosen: Sequence[str], encoding: str | None, *, strip: bool = True) -> Table:
    """Read every column under its own header. The usual names, and the `chosen` ones, serve to find that header."""
    names = [*chosen, *FIELDS]
    return read_table(
        source, (), names, as_written=True, coded=True, strip=strip, headerless=wmt.appraise_header, encoding=encoding
    )


def lay_out(sources: Sequence[Source], options: Options, unused: Unused, tables: Sequence[Table] = ()) -> AnswerTable:
    """Join files of one format, keep the rows that count, and give each answer a row. `tables` saves reading them."""
    families, parts = read_mapping(options.mapping, options.columns), split_headers(options.system)
    if criteria := split_headers(options.criteria):
        families = [each for family in families for each in _with_criteria(family, criteria)]
    chosen = [*parts, *(header for family in families for header in family.columns.values())]
    tables = tables or [read(source, chosen, options.encoding) for source in sources]
    name = listed([table.name for table in tables], 3)
    format, rows, files = _joined(tables, sources)
    if format is surveys.GOOGLE_FORMS and "item" in families[0].columns:  # then a row is not a respondent
        format = known.TABLE
    rows = rows.drop(columns=[header_for(rows, header, "--ignore", name) for header in options.ignore])
    imported = format.read(rows.astype("str") if format.takes_text else rows, name, unused)
    rows = imported.rows
    if FILE_NAME in chosen:
        rows = rows.assign(**{FILE_NAME: rows[FILE].astype("str").map(files)})
    overruled = {plain(each.column) for each in options.where}
    for row_filter in (*(each for each in imported.where if plain(each.column) not in overruled), *options.where):
        rows = _filtered(rows, row_filter, name, unused)

    families, hints = _completed(rows, _with_format_answers(families, imported, name), parts, imported, name)
    if status := families[0].columns.get("status"):
        rows = unused.drop(rows, rows[status].isin(_REJECTED), "rejected work")
    answers, used = spread(rows, families, name, imported.not_votes)
    _check_fields(answers, rows, name)
    answers = _with_system_names(answers)
    for column in options.by:
        if column not in answers:
            answers[column] = rows[header_for(rows, column, "--by", name)].array.take(answers["row"].to_numpy())
    answers = _with_outputs(answers, rows["HITId"].to_numpy() if format is mturk.RESULTS else None)
    spare = [] if imported.exact else [header for header in headers(rows) if header not in used]
    return AnswerTable(name, format, replace(imported, rows=rows), answers, families, spare, (*imported.hints, *hints))


def _check_fields(answers: pd.DataFrame, rows: pd.DataFrame, name: str) -> None:
    needed = ["item", "worker"]
    if "system_a" in answers or "system_b" in answers:
        needed += ["system_a", "system_b"]
    for key in needed:
        if key not in answers:
            raise _missing(name, key, rows, _WORKERS_APART if key == "worker" else "")


def _with_system_names(answers: pd.DataFrame) -> pd.DataFrame:
    """Join the parts of each system's name, where several columns hold it."""
    if not (parts := [column for column in answers if column.startswith(SYSTEM_PART)]):
        return answers
    texts = answers[["system", *parts]].astype("str").rename(columns=lambda name: name.removeprefix(SYSTEM_PART))
    return answers.assign(system=name_systems(texts, list(texts)).where(texts["system"] != "", ""))


def _joined(tables: Sequence[Table], sources: Sequence[Source]) -> tuple[Format, pd.DataFrame, dict[str, str]]:
    """Return the format, all rows with their file in the column FILE, and each file's short name."""
    first, format = tables[0], known.recognise(tables[0].frame)
    short = source_names(sources)
    files = [Path(table.name).name for table in tables]
    if len(set(files)) < len(files):
        files = [f"{file} ({name})" for file, name in zip(files, short, strict=True)]
    frames = [first.frame]
    for table in tables[1:]:
        if (other := known.recognise(table.frame)) is not format:
            raise InputError(f"{first.name} is {format.title}, but {table.name} {other.title}. Analyse them apart.")
        frames.append(_renamed_like(table, first) if format is known.TABLE else table.frame)
    frames = [frame.assign(**{FILE: constant(file, len(frame))}) for frame, file in zip(frames, files, strict=True)]
    rows = frames[0] if len(frames) == 1 else pd.concat([frame.astype("str") for frame in frames]).fillna("")
    return format, rows, dict(zip(files, short, strict=True))


def _renamed_like(table: Table, first: Table) -> pd.DataFrame:
    """Give a table's fields the headers that they have in the `first` one."""
    ours, theirs = (
        {key: each.frame.columns[at[0]] for key, at in Wanted(FIELDS).candidates(list(each.frame)).items()}
        for each in (table, first)
    )
    if odd := (set(ours) ^ set(theirs)) - {"input"}:
        raise InputError(f"Only one of {first.name} and {table.name} has {min(odd)!r}. Analyse them apart.")
    return table.frame.rename(
        columns={ours[key]: theirs[key] for key in theirs if theirs[key] not in table.frame and key in ours}
    )


def _filtered(rows: pd.DataFrame, condition: RowFilter, name: str, unused: Unused) -> pd.DataFrame:
    column = condition.column
    if column not in rows and column in FIELDS:
        column = next(iter(usual(headers(rows), column)), column)
    cells = each_distinct(rows[header_for(rows, column, "--where", name)], str, "str")
    present = cells.unique().tolist()
    if absent := [value for value in condition.values if value not in present]:
        values = listed([repr(value[:30]) for value in present], 8)
        raise InputError(f"No row of {name} has {absent[0]!r} in {column!r}. It holds {values}.")
    return unused.drop(rows, cells.isin(condition.values) == condition.negated, f"only {condition} counts")


def _with_format_answers(families: list[Answers], imported: Imported, name: str) -> list[Answers]:
    """Take the votes from where the format has them, unless the user said where they are."""
    if "label" in imported.columns or any("label" in family.columns for family in families):
        return families
    if imported.question:
        raise InputError(f"{name}: {imported.question} `crowdjury inspect` lists its columns.")
    user = families[0]
    own = [Answers({**each.columns, **user.columns}, names={**each.names, **user.names}) for each in imported.answers]
    return own or families


def _completed(
    rows: pd.DataFrame, families: list[Answers], parts: Sequence[str], imported: Imported, name: str
) -> tuple[list[Answers], list[str]]:
    """Add the fields that the user did not place: first those that the format fixes, then those with usual names."""
    hints = []
    placed = {"system"} if parts else set()
    for family in families:
        placed.update(family.names, family.columns, slots(family.columns.get("label", "")))
    chosen = {
        plain(header)
        for header in (*parts, *(h for family in families for h in family.columns.values()))
        if not slots(header) or header in rows
    }
    found = {key: header for key, header in imported.columns.items() if key not in placed}
    if not imported.exact:
        asked = {answers.columns["label"] for answers in imported.answers}
        taken = {*imported.columns.values(), *asked, FILE_NAME}
        free = [header for header in headers(rows) if plain(header) not in chosen and header not in taken]
        found |= find_fields(rows, free, {**found, **families[0].columns}, {*placed, *found}, name)
        spare = [header for header in free if header not in found.values()]
        if "label" in found and "label" not in imported.columns and (other := usual(spare, "label")):
            hints.append(f"To use {other[0]!r} for the votes, pass --column {option(f'label={other[0]}')}.")
    found = {key: header for key, header in imported.fallbacks.items() if key not in placed} | found
    shots = found.pop("shots", None)
    if shots and "system" in found and plain(found["system"]) != "system" and rows[shots].nunique() > 1:
        parts = [found["system"], shots]  # one model run with different shots is several systems
    # The later parts of a system's name go by their own titles, which the name shows.
    titles = ["system", *(SYSTEM_PART + part.removeprefix("Input.").partition("{")[0] for part in parts[1:])]
    found |= dict(zip(titles, parts, strict=False))
    families = [replace(family, columns=found | dict(family.columns)) for family in families]
    if any("label" not in family.columns for family in families):
        families = _unnamed_labels(rows, families, name)
    return families, hints


def _with_criteria(family: Answers, criteria: Sequence[str]) -> list[Answers]:
    """Return a family for each column that holds one criterion."""
    named = {header: {**family.names, "criterion": header.removeprefix("Answer.")} for header in criteria}
    return [Answers({**family.columns, "label": header}, names=names) for header, names in named.items()]


def _unnamed_labels(rows: pd.DataFrame, families: Sequence[Answers], name: str) -> list[Answers]:
    """With no label column, take the other columns if they are all numbers or all yes and no, but for bookkeeping."""
    family, *more = families
    if more:
        raise InputError("One of the mapping's [[answers]] has no label. Name the column that holds its votes.")
    rest = [header for header in headers(rows) if header not in family.columns.values() and not is_bookkeeping(header)]
    if not rest and "status" in family.columns:  # then "Rejected" is a vote, not a review of one
        columns = dict(family.columns)
        family, rest = replace(family, columns=columns), [columns.pop("status")]
    kinds = {header: kind_of(rows[header]) for header in rest}
    if len(ranks := [header for header in rest if plain(header) in LOWER_IS_BETTER]) == 1:
        rest = [header for header in rest if kinds[header]] if kinds[ranks[0]] else rest
    if len({kinds[header] for header in rest}) == 1 and kinds[rest[0]]:
        if len(rest) == 1:
            return [replace(family, columns={**family.columns, "label": rest[0]})]
        if "criterion" not in family.columns:
            return _with_criteria(family, rest)
    raise _missing(name, "label", rows, ", or --criteria A,B where each criterion has a column")


def _missing(name: str, key: str, rows: pd.DataFrame, also: str) -> InputError:
    return InputError(
        f"{name} has no {key!r} column; its header is: {listed(headers(rows), 25)}. "
        f"Name the column you mean {key!r}, or pass --column {key}=HEADER{also}."
    )


def _with_outputs(answers: pd.DataFrame, hits: np.ndarray | None) -> pd.DataFrame:
    """Tell apart the outputs that share an item and a system, so that votes on different ones are never pooled."""
    if "output" not in answers and "text" in answers:
        answers = answers.assign(output=answers["text"])
    sides = ("output_a", "output_b") if "system_a" in answers else ("output",)
    if "output" in answers:  # in a pair, it names both outputs at once
        answers = answers.assign(**{side: answers["output"] for side in sides if side not in answers})
    unnamed = [side for side in sides if side not in answers]
    if unnamed and hits is not None:
        place = (hits[answers["row"]] + " " + answers["slot"].astype(str)).str.strip()
        answers = answers.assign(**dict.fromkeys(unnamed, place))
    elif "system_a" not in answers and answers["slot"].nunique() > 1:
        answers = _with_slots_apart(answers)
    if "turn" in answers and answers["turn"].nunique() > 1:
        turn = each_distinct(answers["turn"], lambda turn: f"turn {turn}", "str")
        for side in sides:
            answers = answers.assign(**{side: turn + ": " + answers[side].astype("str") if side in answers else turn})
    return answers


def _with_slots_apart(answers: pd.DataFrame) -> pd.DataFrame:
    """Make each occurrence an output of its own, where a system gave the same text twice on one page."""
    keys = [key for key in ("row", "worker", "item", "system", "criterion", "output") if key in answers]
    nth = answers.groupby(keys).cumcount() + 1
    if nth.max() == 1:
        return answers
    if "output" not in answers:
        return answers.assign(output=answers["slot"])
    return answers.assign(output=answers["output"].astype(str) + (" #" + nth.astype(str)).where(nth > 1, ""))
