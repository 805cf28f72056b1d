"""Moved to `crowdjury.analysis.report.tables.scores`."""

from crowdjury.analysis.report.tables.scores import *  # noqa: F403
