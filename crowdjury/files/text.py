"""A user's file as text, whatever encoding and line ends it was saved with."""

import re
from itertools import islice
from os import PathLike
from pathlib import Path

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.remarks import remark

JSON_VALUE_START = re.compile(r"[^\s,]")  # in a list of values, or in JSON Lines
# These are spelt in ASCII bytes, so plain text that holds "~{" or an escape could pass for them.
_SEVEN_BIT = ("utf-7", "hz", "iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "iso2022_kr")
_UTF8_ACCENT_OR_QUOTE = re.compile(rb"(?<![\x80-\xff])(?:[\xc2\xc3]|\xe2\x80)[\x80-\xbf](?![\x80-\xff])")
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f](?:[A-Za-z]|[^\x00-\x7f]){0,15}")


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
    """Return the text in `data`, with "\\n" for every line end and no byte-order mark.

    Detection can be wrong on anything but Unicode, so a remark then shows a few decoded words.
    """
    used = encoding or _detected(data)
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"{used!r} is not a text encoding. Try --encoding utf-8 or --encoding cp1252.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        remedy = "Retype the stray character, or name the file's encoding, as in --encoding cp1252."
        raise InputError(f"{name}, line {line}: is not in {used}. {remedy}") from error
    if not encoding and not used.lower().startswith("utf") and not text.isascii():
        words = list(dict.fromkeys(word[0] for word in islice(_WORD_BEYOND_ASCII.finditer(text), 50)))
        remark(
            f"Read {name} as {used}, which gives {', '.join(map(repr, words[:4]))}. "
            "If that looks wrong, name its encoding with --encoding, or save it as UTF-8."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{name}, line {line}: holds a NUL character. Remove it, or try --encoding utf-16-le.")
    return text


def _detected(data: bytes) -> str:
    import chardet  # slow to import, and most commands read no user's file

    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=10_000 if data.isascii() else len(data) + 1,  # a file's one accent may come last
        prefer_superset=False,
        exclude_encodings=_SEVEN_BIT,
    )
    encoding = found["encoding"] or "utf-8"  # chardet names none for text with control characters
    return "utf-8" if not encoding.lower().startswith("utf") and _is_partly_utf8(data, encoding) else encoding


def _is_partly_utf8(data: bytes, code_page: str) -> bool:
    """Whether `data` holds more UTF-8 than chance would give. A code page would garble all of that."""
    if data.isascii():
        return False
    sound = data.decode(errors="ignore")
    characters, stray_bytes = len(sound) - len(sound.encode("ascii", "ignore")), len(data) - len(sound.encode())
    one_byte_each = len(data.decode(code_page, "replace")) == len(data)
    return characters >= stray_bytes or (one_byte_each and bool(_UTF8_ACCENT_OR_QUOTE.search(data)))


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """Return a file's text, with "\\n" for every line end and no byte-order mark."""
    return decode(read_bytes(path), str(path), encoding)


def read_lines(path: str | PathLike[str], encoding: str | None = None, *, strip: bool = True) -> list[str]:
    """Return one text per line. Blank lines count, as "", since they keep files aligned."""
    # Not splitlines(), which also breaks at characters that outputs hold, such as U+2028.
    lines = [line.strip() if strip or line.isspace() else line for line in read_text(path, encoding).split("\n")]
    for number, line in enumerate(lines, 1):
        if len(line) > limits.CELL_CHARACTERS:
            raise InputError(f"{path}, line {number}: over {limits.CELL_CHARACTERS:,} characters. Shorten it.")
    return lines if lines[-1] else lines[:-1]
