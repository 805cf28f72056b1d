"""Skip marks for what a machine may lack."""

import pytest

from crowdjury.errors import MissingExtraError
from crowdjury.metrics.wordnet import location


def _has_wordnet():
    try:
        location()
    except MissingExtraError:
        return False
    return True


needs_wordnet = pytest.mark.skipif(
    not _has_wordnet(), reason="WordNet is absent; run `python -m nltk.downloader wordnet`, or .ci/wordnet on Debian"
)
