"""Every key of `study.toml`. The descriptions here become the file's comments and the reference page."""

from crowdjury.hits.settings.run_tables import Collect, Pay, Storage, Workers
from crowdjury.hits.settings.task_tables import Inputs, Wording
from crowdjury.hits.settings.top_level import FILE_KEYS, Settings

__all__ = ["FILE_KEYS", "Collect", "Inputs", "Pay", "Settings", "Storage", "Wording", "Workers"]
