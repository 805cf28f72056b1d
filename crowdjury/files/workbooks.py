"""The sheets of an xlsx workbook as rows."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.cells import Rows
from crowdjury.files.values import to_text

_LAST_ROW = 2**20
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,7}):\1([0-9]{1,7})"')  # down one column; across is a title


def sheets(data: bytes, name: str, chosen: str | None) -> dict[str, Callable[[], Rows]]:
    """Return what yields the rows of the `chosen` sheet, or of each visible one, under the name that errors give it."""
    from openpyxl import load_workbook  # slow to import

    with _reading(name):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > limits.FILE_BYTES:
            raise InputError(f"{name} unpacks to over the limit of {limits.FILE_BYTES // 10**6} MB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            calculates = any(b"</f>" in archive.read(part) for part in archive.namelist() if "worksheets/" in part)
            formulas = load_workbook(io.BytesIO(data), read_only=True) if calculates else None
    titles = [s.title for s in book.worksheets if (s.title == chosen if chosen else s.sheet_state == "visible")]
    if not titles:
        raise InputError(f"{name} has no sheet {chosen!r}. Its sheets: {', '.join(book.sheetnames)}.")
    return {
        f"{name}#{title}" if len(book.worksheets) > 1 else name: partial(_rows, name, title, book, formulas)
        for title in titles
    }


def _rows(name: str, title: str, book: Any, formulas: Any) -> Rows:
    with _reading(name):
        sheet = book[title]
        sheet.reset_dimensions()  # some programs state a wrong size
        rows = _results(sheet, formulas[title]) if formulas else sheet.iter_rows(values_only=True)
        merged = _merged(sheet)
        held: dict[int, tuple[int, str]] = {}  # by place: a merged cell's last row and its text
        for number, row in enumerate(rows, 1):
            if number > _LAST_ROW:
                raise InputError(f"{name} has rows past {_LAST_ROW:,}, a sheet's last. Save it again as xlsx or CSV.")
            cells = [to_text(value) for value in row]
            held = {place: span for place, span in held.items() if span[0] >= number}
            for place, (_, text) in held.items() if any(cells) else ():
                cells += [""] * (place + 1 - len(cells))
                cells[place] = text
            held |= {place: (last, cells[place]) for place, last in merged.get(number, ()) if place < len(cells)}
            yield number, cells


def _merged(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Return the place and last row of each cell that spans several rows, by its first row, which holds its value."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # openpyxl lists merged cells only when it loads a whole workbook, slowly
        spans = _MERGED.findall(source.read())
    merged: dict[int, list[tuple[int, int]]] = {}
    for column, first, last in spans:
        merged.setdefault(int(first), []).append((column_index_from_string(column.decode()) - 1, int(last)))
    return merged


def _results(sheet: Any, formulas: Any) -> Iterator[Iterable[Any]]:
    """Yield what formulas came to. One with no result is text that began with "=" when a script saved it."""
    formulas.reset_dimensions()
    for cells, written in zip(sheet.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        yield (
            text if c.value is None and c.data_type == "n" else c.value for c, text in zip(cells, written, strict=True)
        )


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"{name} is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
