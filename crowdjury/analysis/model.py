"""Moved to `crowdjury.analysis.quality.worker_model`."""

from crowdjury.analysis.quality.worker_model import *  # noqa: F403
