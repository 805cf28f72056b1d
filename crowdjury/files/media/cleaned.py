"""The result of cleaning a file, and the error for one that cannot be shown."""

from typing import NamedTuple

PADDING_BYTES = 1024
"""An input or a reference is padded by this much, so that an output with the same content has another size."""


class Cleaned(NamedTuple):
    """A file as workers get it. `format` is audio, image or video, and `suffix` a key of `MEDIA_TYPES`."""

    format: str
    suffix: str
    data: bytes
    seconds: float = 0


class UnplayableError(ValueError):
    """A file that a browser cannot show. The message continues a sentence that starts with the file's name."""
