"""What a market offers beyond MTurk's API. Checking a study against this needs no client."""

from dataclasses import dataclass

from crowdjury.protocol import MTURK_MAX_QUESTION_BYTES

NO_FILES = "This market cannot store the study's images, audio or video. Use crowdjury's own."


@dataclass(frozen=True)
class Features:
    """A market's extensions, and its limit on the size of a page. The defaults are MTurk's."""

    extensions: frozenset[str] = frozenset()
    most_bytes: int = MTURK_MAX_QUESTION_BYTES
