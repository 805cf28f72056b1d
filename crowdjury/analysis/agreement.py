"""Moved to `crowdjury.analysis.quality.agreement`."""

from crowdjury.analysis.quality.agreement import *  # noqa: F403
