"""Where a table begins: its sheet or separator, and the row of its header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high
from typing import TypeAlias

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.formats.grids import Grid
from crowdjury.files.names import Wanted

Headerless: TypeAlias = Callable[[Sequence[str]], Sequence[str] | None]
"""Given a row of a known format that has no header, returns the names of its columns; for any other row, None."""


class HeaderError(InputError):
    """A table has no header with the columns that are needed."""


@dataclass(frozen=True)
class Header:
    grid: Grid
    skip: int  # how many rows come before the data
    cells: list[str]


def find_header(grids: Sequence[Grid], wanted: Wanted, headerless: Headerless | None) -> Header:
    """Take a row that names the wanted columns, else a known format without a header, else a table's first row.

    Of a text file's separators the first that serves is taken. Of a workbook's sheets only one may serve.
    """
    is_text = grids[0].unit == "line"
    for rule in (_naming_row, lambda grid, _: _known_format(grid, headerless), _first_row_naming):
        found = (header for grid in grids if (header := rule(grid, wanted)))
        if first := next(found, None):
            return first if is_text else _only([first, *found])
    filled = [grid for grid in grids if any(map(any, grid.top))]
    if not filled:
        raise _no_header(grids[0])
    tables = [header for grid in filled if _filled((header := _header(grid, _first_row(grid))).cells) > 1]
    if is_text:
        tables = sorted((h for h in tables if _is_regular(h, grids[0])), key=lambda header: header.skip)[:1]
    return _only(tables or [_header(filled[0], list(map(any, filled[0].top)).index(True))])


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _has_names(row: list[str], wanted: Wanted, at_least: int) -> bool:
    if len(row) == 1 and set(row[0]) & set(",;|\t"):  # unsplit, "item;id" would pass for `item_id`
        return False
    names = wanted.candidates(row[: limits.COLUMNS])
    return len(names) >= at_least and set(names) >= set(wanted.required)


def _naming_row(grid: Grid, wanted: Wanted) -> Header | None:
    """Find a row that names every required column, and at least two wanted ones."""
    for n, (above, row) in enumerate(pairwise([[], *grid.top])):
        among_data = len(above) == len(row) and _filled(above) >= _filled(row)
        if (wanted.required or not among_data) and _has_names(row, wanted, 2):
            return _header(grid, n)
    return None


def _first_row_naming(grid: Grid, wanted: Wanted) -> Header | None:
    """Find a row that names one wanted column. That may be chance, so it counts only at the top of a table."""
    after_title = 2 if list(map(_filled, grid.top[:2])) == [1, 0] else 0
    rows = grid.top[: max(_first_row(grid), after_title) + 1]
    return next((_header(grid, n) for n, row in enumerate(rows) if _has_names(row, wanted, 1)), None)


def _known_format(grid: Grid, headerless: Headerless | None) -> Header | None:
    named = [(n, names) for n, row in enumerate(grid.top) if headerless and (names := headerless(row))]
    if len(named) <= sum(map(any, grid.top)) / 2:
        return None
    return Header(grid, min(named[0][0], _first_row(grid)), list(named[0][1]))


def _first_row(grid: Grid) -> int:
    """Return the first row that is about as full as the others. Those above it are titles."""
    counts = list(map(_filled, grid.top))
    usual = median_high([count for count in counts if count] or [0])
    return next((n for n, count in enumerate(counts) if count > usual / 2 and count >= min(usual, 2)), 0)


def _is_regular(header: Header, default: Grid) -> bool:
    """Whether a separator makes a table. Free text may hold any separator, but not regularly."""
    rows, n = header.grid.top, header.skip - 1
    overflowing = sum(any(row[len(header.cells) :]) for row in rows[n:])
    # A lone cell just above may be the header of one column of free text.
    one_column = n > 0 and len(rows[n - 1]) == 1 and all(len(row) < 2 for row in default.top)
    return overflowing <= len(rows) / 10 and not one_column


def _no_header(grid: Grid) -> HeaderError:
    try:
        if any("".join(row).strip() for _, row in grid.rows()):
            return HeaderError(f"{grid.name} has no header in its first {limits.ROWS_ABOVE_HEADER:,} rows. Move it up.")
    except InputError as error:  # the first row's quotes are broken
        return HeaderError(str(error))
    return HeaderError(f"{grid.name} is empty. Give a table with a header row.")


def _header(grid: Grid, n: int) -> Header:
    # R's write.table numbers the rows, and leaves no place for those numbers in the header.
    cells, below = grid.top[n], [row for row in grid.top[n + 1 :] if row]
    numbered = all(len(row) == len(cells) + 1 and row[0] == str(k) for k, row in enumerate(below, 1))
    if numbered and len(below) > 2 and any(row[-1] for row in below):
        return Header(grid, n + 1, ["", *cells])
    return Header(grid, n + 1, cells)


def _only(headers: Sequence[Header]) -> Header:
    if len(headers) > 1:
        sheets = ", ".join(header.grid.name for header in headers)
        raise InputError(f"Several sheets could be the table. Name one in place of the file: {sheets}.")
    return headers[0]
