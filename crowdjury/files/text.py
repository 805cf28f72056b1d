"""A user's file as text, whatever encoding and line ends it was saved with."""

from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from crowdjury.errors import InputError
from crowdjury.files import limits

# Unicode, and what Excel's plain "CSV" is on a Western Windows. Short files do not tell other code pages from these.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def read_bytes(path: str | PathLike[str]) -> bytes:
    """Return a file's content, refusing a missing or oversized file before reading it."""
    file = Path(path)
    if file.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    try:
        if file.stat().st_size <= limits.FILE_BYTES:
            with file.open("rb") as stream:
                data = stream.read(limits.FILE_BYTES + 1)  # a pipe states no size
            if len(data) <= limits.FILE_BYTES:
                return data
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    raise InputError(f"{path} is over the limit of {limits.FILE_BYTES // 10**6} MB. Split it or drop unused columns.")


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Return the text in `data`, with "\\n" for every line end and no byte-order mark."""
    try:
        match = data.decode(encoding) if encoding else from_bytes(data, cp_isolation=_ENCODINGS).best()
    except LookupError as error:
        raise InputError(f"{encoding!r} is not a text encoding. Try --encoding utf-8 or --encoding cp1252.") from error
    except UnicodeError as error:
        raise InputError(f"{name} is not in {encoding}: {error}. Give another --encoding.") from error
    if match is None:
        raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8, or name its --encoding.")
    text = str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: holds a NUL character. Remove it, or name the file's --encoding.")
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
