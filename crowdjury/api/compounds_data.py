"""The data of Coil and Shwartz 2023, and their Tables 1 and 2."""

from crowdjury.compounds.data.tables import examples, fetch, stats

__all__ = ["examples", "fetch", "stats"]
