"""The check that what is to be scored is text, and not the paths of clips or images."""

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.media.paths import format_of

_SAMPLE = 200


def require_text(cells: pd.Series, what: str) -> None:
    """Refuse outputs or references most of which name media files. A single text may well end in ".png"."""
    sample = cells.head(_SAMPLE).tolist()
    paths = [cell for cell in sample if format_of(cell)]
    if 2 * len(paths) > len(sample):
        raise InputError(
            f"The {what} are {format_of(paths[0])} files, such as {paths[0][:60]!r}, and these metrics compare text. "
            "Have people judge them instead: see `crowdjury init`."
        )
