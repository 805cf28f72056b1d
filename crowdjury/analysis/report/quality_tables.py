"""Moved to `crowdjury.analysis.report.tables.quality`."""

from crowdjury.analysis.report.tables.quality import *  # noqa: F403
