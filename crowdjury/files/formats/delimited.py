"""CSV and TSV. pandas parses a regular file; the csv module, which is strict about quotes, parses any other."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd

from crowdjury.files import limits
from crowdjury.files.formats.grids import Grid, QuoteError, Rows
from crowdjury.files.remarks import remark

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
_LONGEST_SHORT_CELL = 100  # bytes
_MIXERS = np.random.default_rng(0).integers(2**64, size=16, dtype=np.uint64) | 1  # to hash a cell, 8 bytes at a time
# Quotes stand only around a whole cell, and are doubled inside it. Without the empty alternatives, Python 3.11.2
# matches these possessive groups wrongly.
_SOUND_QUOTES = rb'(?:[^"]*+(?<![^,\n])"[^"]*+"(?:[,\n]|(?:"[^"]*+"|)*+(?![^,\n]))|)*+[^"]*+'
_SPACED_HEADER = re.compile(rb"[^\n,]*+(, [^\n,]*+)++\n")  # typed with a space after each comma, as the rows then are


@dataclass(frozen=True)
class Delimited(Grid):
    """A text file as it splits by one separator."""

    utf8: bytes
    separator: str

    @classmethod
    def of(cls, name: str, utf8: bytes, separator: str) -> "Delimited":
        return cls(name, "line", partial(_rows, name, utf8, separator), utf8, separator)

    def body(self, skip: int, width: int) -> pd.DataFrame:
        if self.separator == "\t":
            return self._tsv_body(skip, width)
        frame = self._quoted_body(skip, width)
        if width > 2 and (line := self._swallowing_line(frame.index, width)):
            remark(f"{self.name}, line {line}: a quoted cell takes in lines that look like rows. Check its quotes.")
        return frame

    def _quoted_body(self, skip: int, width: int) -> pd.DataFrame:
        short_and_wide = (
            width > 30 and self._lines < 5000
        )  # such as a results file, where pandas' cost per column tells
        frame = None if short_and_wide else self._parse_with_pandas(skip, width)
        return super().body(skip, width) if frame is None else frame

    def _parse_with_pandas(self, skip: int, width: int) -> pd.DataFrame | None:
        """Return the rows, or None where one is too long or the quoting irregular, which pandas would pass over."""
        sample = list(islice(self.rows(), skip, skip + 200))
        if not sample or _SPACED_HEADER.match(self.utf8):
            return None
        first_line, mark = sample[0][0], self.separator.encode()
        start = sum(map(len, islice(io.BytesIO(self.utf8), first_line - 1)))
        data = mark.join([b"x"] * width) + b"\n" + memoryview(self.utf8)[start:]  # a first row fixes the width
        lines = self._lines - first_line + 2
        if lines * width > limits.CELLS or not self._has_sound_quotes:
            return None
        read = partial(pd.read_csv, sep=self.separator, header=None, na_filter=False, skip_blank_lines=False)
        # Short cells are read as bytes of a fixed width, which spares making a Python string for each.
        longest = [max(len("".join(row[n : n + 1]).encode()) for _, row in sample) for n in range(width)]
        types = {
            n: f"S{(size + 11) // 8 * 8}" if size <= _LONGEST_SHORT_CELL else "O" for n, size in enumerate(longest)
        }
        if sum(longest) * lines > 4 * len(data):  # the first rows are far fuller than the rest
            return None
        try:  # with low_memory, pandas 3.0 cuts short a long row that begins one of its chunks
            frame = read(io.BytesIO(data), dtype=types, low_memory=False)
        except pd.errors.ParserError:
            return None
        columns = {n: frame[n].iloc[1:] if types[n] == "O" else _decoded(frame[n].to_numpy()[1:]) for n in frame}
        if cut := [n for n, column in columns.items() if column is None]:
            columns |= dict(read(io.BytesIO(data), dtype=object, usecols=cut).iloc[1:].items())
        body = pd.DataFrame(columns, index=frame.index[1:], copy=False)
        heights = np.ones(len(body), int)
        if len(frame) < lines:  # some cells hold line breaks
            heights += sum(body[n].str.count("\n").to_numpy(int) for n in body)
        return body.set_axis(first_line + heights.cumsum() - heights)

    @cached_property
    def _lines(self) -> int:
        return self.utf8.count(b"\n") + (not self.utf8.endswith(b"\n"))

    @cached_property
    def _has_sound_quotes(self) -> bool:
        pattern = _SOUND_QUOTES.replace(b",", self.separator.encode())
        return b'"' not in self.utf8 or bool(re.fullmatch(pattern, self.utf8))

    def _tsv_body(self, skip: int, width: int) -> pd.DataFrame:
        """Read TSV. Most programs write it without quoting, so quotes are text unless they plainly are quoting."""
        unquoted = Grid(self.name, self.unit, partial(_rows, self.name, self.utf8, "\t", quoting=False))
        rows = islice(unquoted.rows(), skip, None)
        if not self._has_sound_quotes and all(len(row) in (0, width) for _, row in rows):
            return unquoted.body(skip, width)
        try:
            frame = self._quoted_body(skip, width)
        except QuoteError:
            return unquoted.body(skip, width)
        if width > 1 and (line := self._swallowing_line(frame.index, width)):
            remark(f"{self.name}, line {line}: read a quote as text, since each line after it is a whole row.")
            return unquoted.body(skip, width)
        return frame

    def _swallowing_line(self, starts: pd.Index, width: int) -> int | None:
        """Return the first record of several lines, if each line of each such record looks like a whole row."""
        bounds = np.append(starts, self._lines + 1)
        if not (long := np.flatnonzero(np.diff(bounds) > 1)).size:
            return None
        lines, mark = self.utf8.split(b"\n"), self.separator.encode()
        spanned = (line for n in long for line in lines[bounds[n] - 1 : bounds[n + 1] - 1])
        whole = all(line.count(mark) == width - 1 and not line.startswith(mark) for line in spanned)
        return int(starts[long[0]]) if whole else None


def _rows(name: str, utf8: bytes, separator: str, *, quoting: bool = True) -> Rows:
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(utf8), encoding="utf-8", newline="\n"),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=separator == "," and bool(_SPACED_HEADER.match(utf8)),
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            limit = f"{limits.CELL_CHARACTERS:,} characters"
            raise QuoteError(f"{name}, line {line}: a cell is over {limit}. Shorten it or close its quote.") from error
        raise QuoteError(
            f"{name}, line {line}: a cell opens with a quote that does not close at the cell's end. "
            'Put the whole cell in quotes and double the quotes inside it: "say ""hi"" twice".'
        ) from error


def _decoded(cells: np.ndarray) -> pd.Categorical | None:
    """Return fixed-width bytes as text, decoding each distinct cell once, or None if one may have been cut short."""
    cells = np.ascontiguousarray(cells)
    if cells.dtype.kind != "S" or cells.view(np.uint8)[cells.itemsize - 1 :: cells.itemsize].any():
        return None
    words = cells.view(np.uint64).reshape(len(cells), -1)
    codes, distinct = pd.factorize(words @ _MIXERS[: words.shape[1]])
    places = np.empty(len(distinct), np.intp)
    places[codes] = np.arange(len(codes))
    examples = cells[places]
    if not np.array_equal(examples.view(np.uint64).reshape(len(distinct), -1).take(codes, axis=0), words):
        return None  # two texts have one hash
    texts = b"\0".join(examples.tolist()).decode().split("\0")
    return pd.Categorical.from_codes(codes, pd.Index(texts, dtype="str"), validate=False)
