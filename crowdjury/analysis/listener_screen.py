"""Moved to `crowdjury.analysis.quality.listener_screen`."""

from crowdjury.analysis.quality.listener_screen import *  # noqa: F403
