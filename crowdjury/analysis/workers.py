"""Moved to `crowdjury.analysis.quality.workers`."""

from crowdjury.analysis.quality.workers import *  # noqa: F403
