"""What a scorer adds to a report beyond scores and agreement: its own tables, and marked spans for examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from crowdjury.analysis.formatting import Column


@dataclass(frozen=True, eq=False, kw_only=True)
class ScorerTable:
    """A table of a scorer's own. Its `rows` go to `<name>.csv` in the report and in the export.

    With `columns` it is also laid out, once for each `test_set` and `criterion` in `rows`, and then stands in the
    library's `Report.tables` and in `--json`. A `worker` column gets the report's pseudonyms.
    """

    name: str
    rows: pd.DataFrame
    title: str = ""
    columns: Mapping[str, Column] = field(default_factory=dict)  # by heading
    notes: Sequence[str] = ()
    left: int = 1  # how many of the columns hold text; the rest hold figures
    section: str = ""  # the heading under which the HTML report shows it; by default its title
    printed: bool = True  # it is among the main tables: in the terminal, in tables.md and in tables.tex


@dataclass(frozen=True)
class Mark:
    """A span that a worker marked, in code points from 0. An empty span stands where text is missing."""

    start: int
    end: int
    label: str = ""  # such as "major, accuracy/omission"
    weight: float = 1.0
    severe: bool = False
    in_input: bool = False  # it lies in the item's input, and not in the output
