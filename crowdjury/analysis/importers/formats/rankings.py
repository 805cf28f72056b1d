"""Tables with a ranking, or a best and a worst, on each row. Each is read into a row for each of its systems."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.formats.imported import Format, Imported, expanded, first_filled, headers
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.errors import InputError
from crowdjury.files.names import Wanted, plain
from crowdjury.files.values import to_literal, to_numbers, to_text, to_yes_no
from crowdjury.wording import listed

SET_COLUMNS = ("systems", "outputs", "shown")  # the JSON lists that name a set in our own tables
# The columns that these formats add. No header of the user's can end in a space.
ANSWER, _SYSTEM, _LABEL, _TUPLE = "row ", "system ", "label ", "tuple "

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


def _imported(
    rows: pd.DataFrame,
    answers: Iterator[tuple[int, Mapping[str, object]]],
    read: Sequence[str],
    name: str,
    scale: str,
    notes: Sequence[str] = (),
) -> Imported:
    """Return a row for each system of `answers`, which has each row's place and its label for each system."""
    entries = [
        (place, {_SYSTEM: system, _LABEL: label, ANSWER: place + 1, _TUPLE: ", ".join(sorted(labels))})
        for place, labels in answers
        for system, label in labels.items()
    ]
    rest = rows.drop(columns=list(read))
    columns = {key: header for key, header in _WMT_FIELDS.items() if header in rest}
    if {"srclang", "trglang"} <= set(rest):
        rest, columns["test_set"] = rest.assign(languages=rest["srclang"] + "-" + rest["trglang"]), "languages"
    fallbacks = {"item": _TUPLE}
    if "worker" not in columns and not Wanted(["worker"]).candidates(headers(rest)):
        fallbacks["worker"] = ANSWER
        notes = [*notes, "The file names no workers, so each answer counts as another's. Intervals may be too narrow."]
    exact = "srcIndex" in rest
    columns |= {"system": _SYSTEM, "label": _LABEL}
    return Imported(expanded(rest, entries, name), columns, fallbacks, exact=exact, scale=scale, notes=tuple(notes))


def _labelled(rows: pd.DataFrame, place: int, systems: Sequence[str], labels: Sequence[object]) -> dict[str, object]:
    named = [(system, label) for system, label in zip(systems, labels, strict=True) if system]
    if len(dict(named)) < len(named):
        where = first_place(rows, np.arange(len(rows)) == place)
        raise InputError(f"{where}: the set names one system twice. Mend that row.")
    return dict(named)


def _read_best_worst(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    ends, lineup = _ends(rows), _numbered(rows, _NUMBERED_SYSTEM)
    if not lineup and all(to_yes_no(rows[header][rows[header] != ""]).notna().all() for header in ends.values()):
        label = sum(sign * to_yes_no(rows[header]).fillna(0).astype(int) for sign, header in ends.items())
        rows = rows.drop(columns=list(ends.values())).assign(**{_LABEL: pd.Series(label).astype("str")})
        return Imported(rows, {"label": _LABEL}, scale="best_worst")
    best, worst = rows[ends[1]], rows[ends[-1]]
    rows = unused.drop(rows, (best == "") | (worst == ""), "no best or no worst")
    rows = unused.drop(rows, rows[ends[1]] == rows[ends[-1]], "the best and the worst are the same")
    sets, read, notes = _lineups(rows, lineup, ends)
    chosen = _chosen_places(rows, sets, ends, list(lineup))

    def answers() -> Iterator[tuple[int, Mapping[str, object]]]:
        for place, (systems, (top, bottom)) in enumerate(zip(sets, chosen, strict=True)):
            marks = [{top: 1, bottom: -1}.get(seat, 0) for seat in range(len(systems))]
            yield place, _labelled(rows, place, systems, marks)

    return _imported(rows, answers(), [*read, *ends.values()], name, "best_worst", notes)


def _lineups(
    rows: pd.DataFrame, lineup: Mapping[str, str], ends: Mapping[int, str]
) -> tuple[list[list[str]], list[str], list[str]]:
    """Return each row's systems, the headers that gave them, and a note if there were none."""
    if len(lineup) > 1:
        return rows[list(lineup.values())].to_numpy().tolist(), list(lineup.values()), []
    for header in headers(rows):
        if plain(header) in ("systems", "models", "options", "items"):
            return [_listed_names(cell) for cell in rows[header].tolist()], [header], []
    everyone = sorted({*rows[ends[1]], *rows[ends[-1]]})
    note = f"The file does not say what each set held, so every set is taken to have held {listed(everyone)}."
    return [everyone] * len(rows), [], [note]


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
    cells = zip(rows[list(systems.values())].to_numpy().tolist(), rows[rank_headers].to_numpy().tolist(), strict=True)
    answers = ((place, _labelled(rows, place, *row)) for place, row in enumerate(cells))
    return _imported(rows, answers, [*systems.values(), *rank_headers], name, "ranking")


def _has_named_ranks(rows: pd.DataFrame) -> bool:
    """Say whether each system has a column of ranks. Beside a column that names the system, those are criteria."""
    return len(_named_ranks(rows)) > 2 and not Wanted(["system"]).candidates(headers(rows))


def _read_named_ranks(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    ranks = _named_ranks(rows)
    cells = enumerate(rows[list(ranks.values())].to_numpy().tolist())
    answers = ((place, {system: r for system, r in zip(ranks, row, strict=True) if r}) for place, row in cells)
    return _imported(rows, answers, list(ranks.values()), name, "ranking")


def _read_orders(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    header = str(_order_header(rows))
    rows = unused.drop(rows, rows[header] == "", "nothing was ranked")

    def answers() -> Iterator[tuple[int, Mapping[str, object]]]:
        for place, cell in enumerate(rows[header].tolist()):
            ranked = [(system, rank) for rank, tier in enumerate(_tiers(cell), 1) for system in tier]
            yield place, _labelled(rows, place, [system for system, _ in ranked], [rank for _, rank in ranked])

    return _imported(rows, answers(), [header], name, "ranking")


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
