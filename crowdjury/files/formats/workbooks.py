"""The sheets of an xlsx workbook as rows."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.formats.grids import Grid, Rows, check_size
from crowdjury.files.values import to_text

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z0-9:]+)""")
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # how xlsx holds what XML cannot
_MOST_MERGED_CELLS = 5_000_000


def sheets(data: bytes, name: str, chosen: str | None) -> list[Grid]:
    """Return the `chosen` sheet, or each visible one."""
    from openpyxl import load_workbook  # slow to import

    # The warnings are about styles and extensions, which we do not read.
    with _reading(name), warnings.catch_warnings(action="ignore"):
        calculates, merges = _features(data, name)
        # openpyxl knows of merged cells only when it loads a whole workbook, which is slower.
        book = load_workbook(io.BytesIO(data), read_only=not merges, data_only=True)
        formulas = load_workbook(io.BytesIO(data), read_only=not merges) if calculates else None
    titles = [s.title for s in book.worksheets if (s.title == chosen if chosen else s.sheet_state == "visible")]
    if not titles:
        raise InputError(f"{name} has no sheet {chosen!r}. Its sheets: {', '.join(book.sheetnames)}.")
    return [
        Grid(
            f"{name}#{title}" if len(book.worksheets) > 1 else name,
            "row",
            partial(_rows, name, book[title], formulas[title] if formulas else None),
        )
        for title in titles
    ]


def _features(data: bytes, name: str) -> tuple[bool, bool]:
    """Return whether a workbook has formulas, and whether it has cells that are merged down a column."""
    from openpyxl.utils import range_boundaries

    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
        raise InputError(f"{name} unpacks to over the limit of {limits.FILE_BYTES // 10**6} MB. Save it as CSV.")
    parts = [archive.read(part) for part in archive.namelist() if "worksheets/" in part]
    spans = [range_boundaries(span.decode()) for part in parts for span in _MERGED.findall(part)]
    merges = any(left == right for left, _, right, _ in spans)
    if merges and sum((right - left + 1) * (low - top + 1) for left, top, right, low in spans) > _MOST_MERGED_CELLS:
        raise InputError(f"{name} has over {_MOST_MERGED_CELLS:,} merged cells. Unmerge them, or save it as CSV.")
    return any(b"</f>" in part for part in parts), merges


def _rows(name: str, sheet: "Worksheet", formulas: "Worksheet | None") -> Rows:
    """Yield the rows, in which a cell that is merged down a column counts in each. One merged across is a title."""
    with _reading(name):
        first_rows = {}  # of the merged cells, by row and place
        if hasattr(sheet, "merged_cells"):
            check_size(name, sheet.max_row * sheet.max_column)
            down = (span for span in sheet.merged_cells.ranges if span.min_col == span.max_col)
            first_rows = {(row, column - 1): span.min_row for span in down for row, column in span.cells}
        for number, values in enumerate(_values(sheet, formulas), 1):
            if number > limits.SHEET_ROWS:
                raise InputError(f"{name} has rows past {limits.SHEET_ROWS:,}. Save it again as xlsx or CSV.")
            cells = list(map(_text, values))
            if first_rows and any(cells):
                for place in range(len(cells)):
                    if (first := first_rows.get((number, place), number)) < number:
                        cells[place] = _text(sheet.cell(first, place + 1).value)
            yield number, cells


def _text(value: object) -> str:
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), to_text(value))


def _values(sheet: "Worksheet", formulas: "Worksheet | None") -> Iterator[list[object]]:
    """Yield what formulas came to. One with no result is text that began with "=" when a script saved it."""
    for each in (sheet, formulas):
        if each is not None and hasattr(each, "reset_dimensions"):
            each.reset_dimensions()  # some programs state a wrong size
    if formulas is None:
        yield from sheet.iter_rows(values_only=True)
        return
    for cells, written in zip(sheet.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        pairs = zip(cells, written, strict=True)
        yield [text if cell.value is None and cell.data_type == "n" else cell.value for cell, text in pairs]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{name} is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
