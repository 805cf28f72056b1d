"""Moved to `crowdjury.analysis.results.drift`."""

from crowdjury.analysis.results.drift import *  # noqa: F403
