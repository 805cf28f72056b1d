"""Files that a page shows: their ids, their limits, and how a page names them.

A page names a file in a whole attribute, as in `<audio src="market-file:ID">`. Escaped text holds no double quote, so
it cannot name one. The market replaces each mention with an address of its own, so a worker never receives the id.
"""

import itertools
import re
from collections.abc import Callable

MAX_FILE_BYTES = 256 * 2**20
PART_BYTES = 2**20
"""A file is uploaded and stored in parts of this size. Only its last part is smaller."""
IDS_PER_CALL = 1000

# No type that can hold a script, such as SVG.
MEDIA_TYPES = {
    "avif": "image/avif",
    "gif": "image/gif",
    "jpg": "image/jpeg",
    "png": "image/png",
    "webp": "image/webp",
    "flac": "audio/flac",
    "m4a": "audio/mp4",
    "mp3": "audio/mpeg",
    "ogg": "audio/ogg",
    "wav": "audio/wav",
    "mp4": "video/mp4",
    "webm": "video/webm",
}
FILE_ID = re.compile(rf"[0-9a-f]{{64}}\.(?:{'|'.join(MEDIA_TYPES)})")
"""A file's id: the SHA-256 of its bytes in hexadecimal, a dot, and a key of `MEDIA_TYPES`."""

_MENTION = re.compile(rf'="market-file:({FILE_ID.pattern})"')


def file_link(file_id: str) -> str:
    """Return the value by which a page's attribute, written in double quotes, names a file."""
    return f"market-file:{file_id}"


def files_named(page: str) -> list[str]:
    """Return the id in each of a page's mentions of a file, in order and with repeats."""
    return _MENTION.findall(page)


def with_addresses(page: str, address: Callable[[int, str], str]) -> str:
    """Return the page with each mention replaced by `address(number, file_id)`. Mentions are numbered from 0."""
    numbers = itertools.count()
    return _MENTION.sub(lambda mention: f'="{address(next(numbers), mention[1])}"', page)


def media_type(file_id: str) -> str:
    return MEDIA_TYPES[file_id.rpartition(".")[2]]


def count_parts(size: int) -> int:
    return -(-size // PART_BYTES)
