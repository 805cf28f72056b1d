"""Moved to `crowdjury.analysis.results.ranks`."""

from crowdjury.analysis.results.ranks import *  # noqa: F403
