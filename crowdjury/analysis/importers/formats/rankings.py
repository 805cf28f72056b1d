"""Tables with a ranking, or a best and a worst, on each row. Each is read into a row for each of its systems."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.formats.imported import Format, Imported, first_filled, headers, kind_of
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.errors import InputError
from crowdjury.files.names import Wanted, plain
from crowdjury.files.values import to_literal, to_numbers, to_text, to_yes_no
from crowdjury.wording import listed

SET_COLUMNS = ("systems", "outputs", "shown")  # the JSON lists that name a set in our own tables
# The columns that these formats add. No header of the user's can end in a space.
ANSWER, _TUPLE = "row ", "tuple "
_MOST_UNLISTED = 9  # systems that can be supposed to have been in every set

_NUMBERED_SYSTEM = re.compile(r"(?:system|sys|model|item|option|term|choice|alternative)(\d{1,2}|[a-i])(?:id|name)?")
_NUMBERED_RANK = re.compile(r"(?:system|sys|model|item|option)?(\d{1,2}|[a-i])rank|rank(\d{1,2}|[a-i])")
_NAMED_RANK = re.compile(r"rank[ _.:-]+(.+)|(.+?)[ _.:-]+rank", re.IGNORECASE)
_END = re.compile(r"(best|most|worst|least)(?:item|system|model|option|term|choice)?")
_ORDER_HEADERS = ("ranking", "rank", "order")
_WMT_FIELDS = {"item": "srcIndex", "worker": "judgeId"}


def _numbered(rows: pd.DataFrame, pattern: re.Pattern[str]) -> dict[str, str]:
    """Return the headers that fit a pattern, by the number or letter in each."""
    matches = ((pattern.fullmatch(plain(header)), header) for header in headers(rows))
    return {match[match.lastindex or 0]: header for match, header in matches if match}


def _ends(rows: pd.DataFrame) -> dict[int, str]:
    """Return the header of the best under 1, and that of the worst under -1."""
    return {1 if end in ("best", "most") else -1: header for end, header in _numbered(rows, _END).items()}


def _named_ranks(rows: pd.DataFrame) -> dict[str, str]:
    matches = ((_NAMED_RANK.fullmatch(header), header) for header in headers(rows))
    return {match[1] or match[2]: header for match, header in matches if match}


def _order_header(rows: pd.DataFrame) -> str | None:
    for header in headers(rows):
        if plain(header) in _ORDER_HEADERS and re.match(r"\[\s*[\"'\[]|[^\[].*[>=]", first_filled(rows[header])):
            return header
    return None


class _Lists(NamedTuple):
    """A list for each row, and the headers that it was read from."""

    cells: Sequence[Sequence[str]]
    headers: Sequence[str]

    @classmethod
    def of_columns(cls, rows: pd.DataFrame, columns: Sequence[str]) -> "_Lists":
        return cls(rows[list(columns)].to_numpy().tolist(), columns)

    def title(self, field: str) -> str:
        """Name the one column that takes the place of those headers."""
        return f"{field}s in {listed(self.headers, 2)} "


def _imported(rows: pd.DataFrame, systems: _Lists, labels: _Lists, scale: str, notes: Sequence[str] = ()) -> Imported:
    """Return a row for each system of each row's set, with its label."""
    rest = rows.drop(columns=list({*systems.headers, *labels.headers}))
    columns = {key: header for key, header in _WMT_FIELDS.items() if header in rest}
    if {"srclang", "trglang"} <= set(rest):
        rest, columns["test_set"] = rest.assign(languages=rest["srclang"] + "-" + rest["trglang"]), "languages"
    fallbacks = {"item": _TUPLE}
    if "worker" not in columns and not Wanted(["worker"]).candidates(headers(rest)):
        fallbacks["worker"] = ANSWER
        notes = [*notes, "The file names no workers, so each answer counts as another's. Intervals may be too narrow."]
    tuples = [", ".join(sorted(filter(None, own))) for own in systems.cells]
    rest = rest.assign(**{ANSWER: np.arange(1, len(rest) + 1).astype(str), _TUPLE: tuples})

    system, label = systems.title("name"), labels.title("answer")
    long = rest.iloc[np.repeat(np.arange(len(rest)), [len(own) for own in systems.cells])]
    long = long.assign(**{system: list(chain(*systems.cells)), label: list(chain(*labels.cells))})
    long = long[(long[system] != "") & (long[label] != "")]
    if (twice := long.duplicated([ANSWER, system]).to_numpy()).any():
        raise InputError(f"{first_place(long, twice)}: the set names one system twice. Mend that row.")
    columns |= {"system": system, "label": label}
    return Imported(long, columns, fallbacks, exact="srcIndex" in rest, scale=scale, notes=tuple(notes))


def _read_best_worst(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    ends, lineup = _ends(rows), _numbered(rows, _NUMBERED_SYSTEM)
    best, worst = ends[1], ends[-1]
    if Wanted(["system"]).candidates(headers(rows)) and not lineup and _are_yes_no(rows, [best, worst]):
        marks = (to_yes_no(rows[best]) == 1).astype(int) - (to_yes_no(rows[worst]) == 1).astype(int)
        label = f"{best} less {worst} "
        rows = rows.drop(columns=[best, worst]).assign(**{label: marks.astype("str")})
        return Imported(rows, {"label": label}, scale="best_worst")
    rows = unused.drop(rows, (rows[best] == "") | (rows[worst] == ""), "no best or no worst")
    rows = unused.drop(rows, rows[best] == rows[worst], "the best and the worst are the same")
    sets, notes = _lineups(rows, lineup, ends)
    marks_by_row = []
    for systems, (top, bottom) in zip(sets.cells, _chosen_places(rows, sets.cells, ends, list(lineup)), strict=True):
        marks_by_row.append(["0"] * len(systems))
        marks_by_row[-1][top], marks_by_row[-1][bottom] = "1", "-1"
    return _imported(rows, sets, _Lists(marks_by_row, [best, worst]), "best_worst", notes)


def _are_yes_no(rows: pd.DataFrame, columns: Sequence[str]) -> bool:
    return all(kind_of(rows[column]) == "yes/no" for column in columns)


def _lineups(rows: pd.DataFrame, lineup: Mapping[str, str], ends: Mapping[int, str]) -> tuple[_Lists, list[str]]:
    """Return each row's systems, and a note if the file does not give them."""
    if len(lineup) > 1:
        return _Lists.of_columns(rows, list(lineup.values())), []
    for header in headers(rows):
        if plain(header) in ("systems", "models", "options", "items"):
            return _Lists([_listed_names(cell) for cell in rows[header].tolist()], [header]), []
    everyone = sorted({*rows[ends[1]], *rows[ends[-1]]})
    if len(everyone) > _MOST_UNLISTED:
        raise InputError(
            f"The best and the worst name {len(everyone):,} systems, and no column says which were in each set. "
            "Add the columns system_1, system_2 and so on."
        )
    note = f"The file does not say what each set held, so every set is taken to have held {listed(everyone, 9)}."
    return _Lists([everyone] * len(rows), list(ends.values())), [note]


def _listed_names(cell: str) -> list[str]:
    names = to_literal(cell) if cell.startswith("[") else None
    return [to_text(name).strip() for name in (names if isinstance(names, list) else re.split("[,;|]", cell))]


def _chosen_places(
    rows: pd.DataFrame, sets: Sequence[Sequence[str]], ends: Mapping[int, str], keys: Sequence[str]
) -> list[tuple[int, int]]:
    """Return where each row's best and worst stand in its set. All are given by name, or all by their column's key."""
    cells = list(zip(rows[ends[1]].tolist(), rows[ends[-1]].tolist(), strict=True))
    by_name = np.array(
        [best in systems and worst in systems for systems, (best, worst) in zip(sets, cells, strict=True)]
    )
    if by_name.all():
        return [(own.index(best), own.index(worst)) for own, (best, worst) in zip(sets, cells, strict=True)]
    if all(cell.casefold() in keys for pair in cells for cell in pair):
        return [(keys.index(best.casefold()), keys.index(worst.casefold())) for best, worst in cells]
    best, worst = cells[int(by_name.argmin())]
    raise InputError(
        f"{first_place(rows, ~by_name)}: the best and the worst, {best[:30]!r} and {worst[:30]!r}, are not both in "
        "that row's set. Write them as the set does, or mend that row."
    )


def _has_numbered_ranks(rows: pd.DataFrame) -> bool:
    systems, ranks = _numbered(rows, _NUMBERED_SYSTEM), _numbered(rows, _NUMBERED_RANK)
    return len(systems) > 1 and systems.keys() == ranks.keys()


def _read_numbered_ranks(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    systems, ranks = _numbered(rows, _NUMBERED_SYSTEM), _numbered(rows, _NUMBERED_RANK)
    rank_headers = [ranks[key] for key in systems]
    rows = rows.assign(**{header: rows[header].mask(to_numbers(rows[header]) < 0, "") for header in rank_headers})
    rows = unused.drop(rows, (rows[rank_headers] == "").all(axis=1), "nothing was ranked")  # WMT writes -1
    return _imported(
        rows, _Lists.of_columns(rows, list(systems.values())), _Lists.of_columns(rows, rank_headers), "ranking"
    )


def _has_named_ranks(rows: pd.DataFrame) -> bool:
    """Say whether each system has a column of ranks. Beside a column that names the system, those are criteria."""
    return len(_named_ranks(rows)) > 2 and not Wanted(["system"]).candidates(headers(rows))


def _read_named_ranks(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    ranks = _named_ranks(rows)
    given = _Lists.of_columns(rows, list(ranks.values()))
    return _imported(rows, _Lists([list(ranks)] * len(rows), given.headers), given, "ranking")


def _read_orders(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    header = str(_order_header(rows))
    rows = unused.drop(rows, rows[header] == "", "nothing was ranked")
    orders = [_tiers(cell) for cell in rows[header].tolist()]
    systems = [list(chain(*tiers)) for tiers in orders]
    ranks = [[str(rank) for rank, tier in enumerate(tiers, 1) for _ in tier] for tiers in orders]
    return _imported(rows, _Lists(systems, [header]), _Lists(ranks, [header]), "ranking")


def _tiers(cell: str) -> list[list[str]]:
    """Read "b > a = c", or a list such as ["b", ["a", "c"]], as groups of equal systems with the best first."""
    listed_tiers = to_literal(cell) if cell.startswith("[") else None
    if not isinstance(listed_tiers, list):
        listed_tiers = [tier.split("=") for tier in cell.split(">")]
    return [[to_text(name).strip() for name in (tier if isinstance(tier, list) else [tier])] for tier in listed_tiers]


def _has_lists(rows: pd.DataFrame) -> bool:
    return {"systems", "label"} <= set(rows) and all(
        first_filled(rows[c]).startswith("[") for c in ("systems", "label")
    )


def _read_lists(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    return Imported(rows, {column: column for column in (*SET_COLUMNS, "label") if column in rows})


FORMATS = (
    Format("answers about sets of systems", _has_lists, _read_lists, takes_text=False),
    Format("best-worst annotations", lambda rows: len(_ends(rows)) == 2, _read_best_worst),
    Format("rankings with numbered systems and ranks", _has_numbered_ranks, _read_numbered_ranks),
    Format("rankings with a column for each system", _has_named_ranks, _read_named_ranks),
    Format("rankings written from best to worst", lambda rows: _order_header(rows) is not None, _read_orders),
)
