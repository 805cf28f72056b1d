"""A user's file as text, whatever encoding and line ends it was saved with."""

import re
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from crowdjury.errors import InputError
from crowdjury.files import limits

# The first of these that fits is taken: a byte-order mark's, UTF-8, or Excel's plain "CSV" on a Western Windows.
# Letter statistics are left out, since on short or unusual text they turn good UTF-8 into another code page.
_FIRST_THAT_FITS: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "preemptive_behaviour": False,
    "threshold": inf,
    "steps": 1,
    "chunk_size": 1,
}
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3\xe2][\x80-\x91\xa1-\xba]")  # another script, or UTF-8 mixed in


def read_bytes(path: str | PathLike[str]) -> bytes:
    """Return a file's content, refusing a missing or oversized file before reading it."""
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    try:
        if file.stat().st_size <= limits.FILE_BYTES:
            with file.open("rb") as stream:
                data = stream.read(-1 if file.is_file() else limits.FILE_BYTES + 1)  # a pipe states no size
            if len(data) <= limits.FILE_BYTES:
                return data
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    raise InputError(f"{path} is over the limit of {limits.FILE_BYTES // 10**6} MB. Split it or drop unused columns.")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Return the text in `data`, with "\\n" for every line end and no byte-order mark."""
    try:
        match = data.decode(encoding) if encoding else from_bytes(data, **_FIRST_THAT_FITS).best()
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a text encoding. Try --encoding utf-8 or --encoding cp1252.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is not in {encoding}: {error}. Give another --encoding.") from error
    if match is None or (getattr(match, "encoding", None) == "cp1252" and _NOT_WESTERN.search(data)):
        raise InputError(f"{name} is not in UTF-8. Save it as UTF-8, or name its encoding, as in --encoding cp1251.")
    text = str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: holds a NUL character. Remove it, or try --encoding utf-16-le.")
    return text


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """Return a file's text, with "\\n" for every line end and no byte-order mark."""
    return decode(read_bytes(path), str(path), encoding)


def read_lines(path: str | PathLike[str], encoding: str | None = None) -> list[str]:
    """Return one stripped text per line. Blank lines count, since they keep files aligned."""
    # Not splitlines(), which also breaks at characters that outputs hold, such as U+2028.
    lines = [line.strip() for line in read_text(path, encoding).split("\n")]
    for number, line in enumerate(lines, 1):
        if len(line) > limits.CELL_CHARACTERS:
            raise InputError(f"{path}, line {number}: over {limits.CELL_CHARACTERS:,} characters. Shorten it.")
    return lines if lines[-1] else lines[:-1]
