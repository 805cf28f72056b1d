"""Moved to `crowdjury.analysis.quality.position`."""

from crowdjury.analysis.quality.position import *  # noqa: F403
