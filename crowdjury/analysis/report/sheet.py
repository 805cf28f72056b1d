"""A finished table, and its form for the terminal, Markdown and LaTeX."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from crowdjury.analysis.formatting import DASH, Column
from crowdjury.files.formats.aligned import aligned

# Characters that an ACL paper holds: in a column, across a page in small and in smallest type, and in a name's line.
_COLUMN_WIDTH, _SMALL_WIDTH, _PAGE_WIDTH, _NAME_WIDTH = 44, 88, 112, 44
_PAGE_ROWS = 48
_LATEX = {
    **{sign: "\\" + sign for sign in "%&$#_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # after \\ these would be read as its arguments
    **{sign: sign for sign in "ßøØæÆœŒłŁ£€°–—‘’“”…×±"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\`{}",
}


@dataclass(frozen=True)
class Sheet:
    """A table's cells as they are shown. The first `left` columns are text, and the rest figures."""

    key: str  # what kind of table it is, and its file's name
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    left: int = 1
    stamp: str = ""  # says that the votes are not live ones
    section: str = ""  # the heading that it stands under, if it is a scorer's own table

    @property
    def caption(self) -> str:
        return f"[{self.stamp}] {self.title}" if self.stamp else self.title

    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.rows, columns=list(self.header), dtype=object).replace(DASH, "")
        return frame.assign(Origin=self.stamp) if self.stamp else frame

    def text(self) -> str:
        body = aligned(self.header, self.rows, left=self.left)
        return "\n".join([wrapped(self.caption), *body, *map(wrapped, self.notes)])

    def markdown(self) -> str:
        rule = [":--" if n < self.left else "--:" for n in range(len(self.header))]
        rows = [[*map(markdown_text, row[: self.left]), *row[self.left :]] for row in self.rows]
        body = "\n".join(f"| {' | '.join(row)} |" for row in (map(markdown_text, self.header), rule, *rows))
        return "\n\n".join([f"**{markdown_text(self.caption)}**", body, *map(markdown_text, self.notes)])

    def latex(self) -> str:
        """Return floats that need the booktabs package and nothing else: one, or as many as fit it to ACL's pages."""
        widths = [max(map(_latex_width, column)) + 2 for column in zip(self.header, *self.rows, strict=True)]
        lines_a_row = math.ceil(max(widths[: self.left], default=1) / _NAME_WIDTH)
        step = max(1, _PAGE_ROWS // lines_a_row)
        title = re.sub(r"Table \d: ", "", self.caption, count=1)  # LaTeX numbers tables itself
        floats: list[str] = []
        for columns in self._column_groups(widths):
            for start in range(0, max(len(self.rows), 1), step):
                caption = f"{title}, continued." if floats else " ".join([f"{title}.", *self.notes])
                floats.append(self._float(columns, self.rows[start : start + step], widths, caption))
        return "\n\n".join(floats)

    def _column_groups(self, widths: Sequence[int]) -> list[list[int]]:
        """Share the figures out into groups that fit across a page. Each group repeats the columns of text."""
        room = _PAGE_WIDTH - sum(min(width, _NAME_WIDTH) for width in widths[: self.left])
        groups: list[list[int]] = [[]]
        for column in range(self.left, len(widths)):
            if groups[-1] and sum(widths[n] for n in groups[-1]) + widths[column] > room:
                groups.append([])
            groups[-1].append(column)
        return [[*range(self.left), *group] for group in groups]

    def _float(self, columns: list[int], rows: Sequence[Sequence[str]], widths: list[int], caption: str) -> str:
        def line(row: Sequence[str], left: int) -> str:
            cells = (latex_text(row[n]) if n < left else re.sub(r"-(?=\d)", "$-$", latex_text(row[n])) for n in columns)
            return "  " + " & ".join(cells) + r" \\"

        def alignment(column: int) -> str:
            if column >= self.left:
                return "r"
            return "l" if widths[column] <= _NAME_WIDTH else f"p{{{_NAME_WIDTH // 2}em}}"

        width = sum(widths[n] for n in columns)
        place = "table*" if width > _COLUMN_WIDTH else "table"
        kinds = "".join(map(alignment, columns))
        return "\n".join(
            [
                rf"\begin{{{place}}}[t]",
                r"\centering\small" if width <= _SMALL_WIDTH else r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
                rf"\begin{{tabular}}{{{kinds}}}",
                r"  \toprule",
                line(self.header, len(self.header)),
                r"  \midrule",
                *(line(row, self.left) for row in rows),
                r"  \bottomrule",
                r"\end{tabular}",
                rf"\caption{{{latex_text(caption)}}}",
                rf"\end{{{place}}}",
            ]
        )


def tabulate(
    key: str,
    title: str,
    frame: pd.DataFrame,
    columns: Mapping[str, Column],
    notes: Sequence[str],
    left: int,
    stamp: str,
) -> Sheet:
    """Make a sheet with a row for each row of `frame`."""
    rows = [[str(cell(row)) for cell in columns.values()] for row in frame.to_dict("records")]
    return Sheet(key, title, list(columns), rows, notes, left, stamp)


def titled(title: str, panel: str) -> str:
    """Add the name of a test set and criterion, if there is one, to a title."""
    return f"{title} ({panel})" if panel else title


def wrapped(text: str) -> str:
    return textwrap.fill(text, 110, break_long_words=False, break_on_hyphens=False)


def markdown_text(text: str) -> str:
    """Escape what Markdown would act on, and no more, so that the source can still be read."""
    return re.sub(r"[\\`*_<|~$]|&(?=#?\w+;)|\](?=[(:\[])|^[#>+-]", r"\\\g<0>", _one_line(text))


def latex_text(text: str) -> str:
    """Escape text for pdfLaTeX. A character that its standard fonts lack appears as its code point."""
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text)))))


def _latex_width(text: str) -> int:
    return len(text) + len("(U+0000)") * latex_text(text).count("(U+")


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    parts = unicodedata.normalize("NFD", character)
    if " " <= parts[0] <= "~" and ord(character) < 0x180 and "\N{COMBINING OGONEK}" not in parts:
        return character
    if "α" <= character <= "ω" and character not in "ος":
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    return f"(U+{ord(character):04X})"


def _one_line(text: str) -> str:
    return " ".join(text.split())
