"""Rows of cells from any kind of file, before it is known which row is the header."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits

Rows = Iterator[tuple[int, list[str]]]
"""Each row with its line, or other number, in the source."""


class QuoteError(InputError):
    """A quote does not close where its cell ends, or a cell has no end in sight."""


@dataclass(frozen=True)
class Grid:
    """A sheet of a workbook, or a text file split by one separator."""

    name: str
    unit: str  # what the rows' numbers count: line or row
    rows: Callable[[], Rows]

    @cached_property
    def top(self) -> list[list[str]]:
        """The trimmed rows among which the header is looked for."""
        rows = []
        with suppress(QuoteError):  # with the wrong separator, sound quotes look broken
            for _, row in islice(self.rows(), limits.ROWS_ABOVE_HEADER + 1):
                rows.append([cell.strip() for cell in row])
        return rows

    def body(self, skip: int, width: int) -> pd.DataFrame:
        """Return the rows after the first `skip` as `width` numbered columns, indexed by line."""
        lines, cells = [], list[str]()
        for line, row in islice(self.rows(), skip, None):
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.name}, {self.unit} {line}: more cells than the header's {width}. "
                        "Put quotes around text that holds the separator, or give the extra column a name."
                    )
                row = row[:width] + [""] * (width - len(row))
            lines.append(line)
            cells += row
            if len(cells) > limits.CELLS:
                check_size(self.name, len(cells))
        rows = np.fromiter(cells, object, len(cells)).reshape(-1, width)
        return pd.DataFrame(rows, index=np.array(lines, int), dtype=object, copy=False)


def check_size(name: str, cells: int) -> None:
    if cells > limits.CELLS:
        raise InputError(f"{name} is over the limit of {limits.CELLS:,} cells. Drop unused rows or columns.")
