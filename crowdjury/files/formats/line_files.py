"""Text files that are aligned by line, as WMT keeps a source, each system's output and the documents."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.remarks import remark
from crowdjury.files.text import read_lines
from crowdjury.wording import counted

DOCUMENTS_SUFFIX = ".docs"


def is_aligned_folder(path: str | PathLike[str]) -> bool:
    """Whether a path is a folder that holds .txt files."""
    return Path(path).is_dir() and any(file.suffix == ".txt" for file in aligned_files(path))


def aligned_files(folder: str | PathLike[str]) -> list[Path]:
    """Return a folder's .txt and .docs files, in the order of their names."""
    files = (path for path in Path(folder).iterdir() if path.is_file() and not path.name.startswith("."))
    return sorted(path for path in files if path.suffix in (".txt", DOCUMENTS_SUFFIX))


def read_aligned(paths: Iterable[str], encoding: str | None, *, expected: int = 0) -> dict[str, list[str]]:
    """Return each file's lines, up to the last line that is filled in any of them. Their numbers must agree.

    Empty lines at the end are kept where they make up the `expected` number.
    """
    files = {path: read_lines(path, encoding, strip=False) for path in paths}
    lengths = {name: max((n for n, line in enumerate(lines, 1) if line), default=0) for name, lines in files.items()}
    if empty := [name for name, length in lengths.items() if not length]:
        raise InputError(f"{empty[0]} is empty. Put one text on each line.")
    longest = max(lengths.values(), default=0)
    if any(len(lines) < longest for lines in files.values()):
        sizes = ", ".join(f"{name} has {len(lines):,}" for name, lines in files.items())
        raise InputError(f"Aligned files need the same number of lines, but {sizes}. Keep a line for every item.")
    kept = max(longest, min([expected, *map(len, files.values())]))
    return {name: lines[:kept] for name, lines in files.items()}


def check_line_for_each(items: Sequence[str], name: str, lines: int) -> None:
    """Refuse a file of so many lines unless it has one for each of these items, which its line numbers must name."""
    numbers = {str(n) for n in range(1, len(items) + 1)}
    if unnumbered := [item for item in items if item not in numbers]:
        raise InputError(
            f"{name} has no header, so its lines are taken for the items 1, 2 and so on, but the study has items such "
            f"as {unnumbered[0][:60]!r}. Give a table with the columns item and output."
        )
    if lines == len(items):
        return
    remedy = "Keep a line for every item, even where the output is empty."
    if lines > len(items):
        remedy = "Keep each output on one line. To add items, name the inputs of all the lines with --inputs FILE."
    if lines == len(items) + 1:
        remedy += " If the first line is WMT's canary, name the .docs file too."
    raise InputError(f"{name} has {counted(lines, 'line')}, but the study has {counted(len(items), 'item')}. {remedy}")


def without_canary(files: dict[str, list[str]], documents: str) -> dict[str, list[str]]:
    """Drop the first line of each file if the file `documents` says that it is WMT's canary, which is no segment."""
    if files[documents][0].split()[:1] != ["canary"]:
        return files
    remark(f"Left out the first line of each file, which {documents} marks as the canary.")
    return {name: lines[1:] for name, lines in files.items()}


def numbered(lines: Sequence[str], column: str) -> pd.DataFrame:
    """Return the lines as `column`, with their numbers from 1 as `item`."""
    return pd.DataFrame({"item": [str(n) for n in range(1, len(lines) + 1)], column: lines}, dtype="str")


def document_columns(lines: Sequence[str], name: str) -> pd.DataFrame:
    """Return `item`, `document` and perhaps `domain` from a .docs file, whose lines are "DOMAIN DOCUMENT"."""
    cells = [line.strip().split("\t" if "\t" in line else None, 1) for line in lines]
    width = len(cells[0]) if cells else 1
    for number, row in enumerate(cells, 1):
        if not row or len(row) != width:
            raise InputError(f"{name}, line {number}: write a domain and a document on every line, or only a document.")
    frame = numbered([row[-1] for row in cells], "document")
    return frame.assign(domain=[row[0] for row in cells]) if width == 2 else frame
