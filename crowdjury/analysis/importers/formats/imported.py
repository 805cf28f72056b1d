"""What the importer of a known format returns, and what importers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from crowdjury.analysis.importers.mapping import Answers
from crowdjury.analysis.importers.options import RowFilter
from crowdjury.analysis.importers.unused import FILE, Unused
from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.formats.grids import check_size
from crowdjury.files.values import to_literal, to_numbers, to_text, to_yes_no
from crowdjury.wording import listed

_LONGEST_LABEL = 80


@dataclass(frozen=True)
class Imported:
    """Rows of text, indexed by line, and what their format says of them. The user's options overrule each part."""

    rows: pd.DataFrame
    columns: Mapping[str, str] = field(default_factory=dict)  # the header of each field that the format fixes
    fallbacks: Mapping[str, str] = field(default_factory=dict)  # headers for fields that the user's own data lacks
    answers: Sequence[Answers] = ()  # the votes, where they are not one column
    not_votes: Sequence[str] = ()  # columns that a pattern such as `Q{item}` passes over
    question: str | None = None  # what to ask the user where the file does not say which columns are votes
    exact: bool = False  # no field is looked for among the other columns, and they do not tell repeats apart
    where: Sequence[RowFilter] = ()  # each holds unless the user gives one for its column
    scale: str | None = None
    sets: bool = False  # a list in a cell is a set of ticked options
    rating_range: tuple[float, float] | None = None
    spans: str | None = None  # the header of the error spans that go with each rating, as `hits.error_spans` has them
    repeats: str | None = None
    notes: tuple[str, ...] = ()  # for the readers of the results
    hints: tuple[str, ...] = ()  # for whoever runs the analysis
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Format:
    """A tool's export. `recognises` tells it from other tables cheaply. `read` takes its rows and its name."""

    title: str
    recognises: Callable[[pd.DataFrame], bool]
    read: Callable[[pd.DataFrame, str, Unused], Imported]
    takes_text: bool = True  # else columns may stay categorical, which is faster


def headers(rows: pd.DataFrame) -> list[str]:
    """Return the columns that the file itself has."""
    return [header for header in rows.columns.tolist() if header != FILE]


def pair_texts(rows: pd.DataFrame) -> dict[str, str]:
    """Return the headers that hold the two texts of a choice, as `text_a` and `text_b`, if there are such."""
    for stem in ("text", "response"):
        if {f"{stem}_a", f"{stem}_b"} <= set(rows):
            return {"text_a": f"{stem}_a", "text_b": f"{stem}_b"}
    return {}


def first_filled(cells: pd.Series) -> str:
    """Return a column's first cell that is neither empty nor an empty list."""
    distinct = cells.cat.categories if cells.dtype == "category" else cells
    return next((str(cell) for cell in distinct if cell not in ("", "[]")), "")


def parsed_list(cell: str, header: str, place: str) -> list[object]:
    value = to_literal(cell) if cell else []
    if not isinstance(value, list):
        raise InputError(f"{place}: {header!r} is not a list. Mend that cell or empty it.")
    return value


def expanded(rows: pd.DataFrame, entries: Iterable[tuple[int, Mapping[str, object]]], name: str) -> pd.DataFrame:
    """Return a row for each entry: the row at its place in `rows`, with the entry's cells added as text."""
    places, records, keys = [], [], set[str]()
    for place, cells in entries:
        places.append(place)
        records.append({key: to_text(value).strip() for key, value in cells.items()})
        keys.update(cells)
        if len(keys) > limits.COLUMNS:
            raise InputError(f"{name} has over {limits.COLUMNS:,} different keys. Split the file.")
    if not records:
        raise InputError(f"{name} has no answers: its lists are empty, or do not hold what the format has there.")
    check_size(name, len(records) * (len(keys) + len(rows.columns)))
    own = rows.iloc[places]
    added = pd.DataFrame(records, index=own.index, dtype="str").fillna("")
    return pd.concat([own.drop(columns=list(added), errors="ignore"), added], axis=1)


def kind_of(cells: pd.Series) -> str | None:
    """Return "yes/no" or "numbers" if a column holds nothing else."""
    texts = pd.Series(cells.unique(), dtype="str")[lambda texts: texts != ""]
    if to_yes_no(texts).notna().all():
        return "yes/no"
    return "numbers" if to_numbers(texts).notna().all() else None


def is_numeric(cells: pd.Series) -> bool:
    filled = cells[cells != ""]
    return len(filled) > 0 and bool(to_numbers(filled, small=True).notna().mean() > 0.5)


def is_closed(cells: pd.Series) -> bool:
    """Whether a column holds the answers to a closed question: numbers, or short texts that recur."""
    filled = cells[cells != ""]
    if filled.empty or is_numeric(filled):
        return not filled.empty
    if filled.str.startswith('["').all():
        return True
    if filled.str.len().max() > _LONGEST_LABEL or filled.str.match(r"\[?\{").any():
        return False
    return filled.nunique() <= len(filled) / 2 or (filled.nunique() <= 11 and not filled.str.contains(" ").any())


def with_questions(imported: Imported, questions: Sequence[str]) -> Imported:
    """Take the closed ones of the columns `questions` for the votes, each a criterion if there are several."""
    closed = [header for header in questions if is_closed(imported.rows[header])]
    others = [repr(header) for header in questions if header not in closed and imported.rows[header].ne("").any()]
    hints = (f"Not read, since they hold free text, spans or rankings: {listed(others, 8)}.",) if others else ()
    answers = [Answers({"label": h}, names={"criterion": h} if len(closed) > 1 else {}) for h in closed]
    question = "No column holds ratings or choices. If one does, name it with --column label=HEADER."
    return replace(imported, answers=answers, question=None if closed else question, hints=(*imported.hints, *hints))
