"""The tables that a scorer brings of its own, such as errors by category."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from crowdjury.analysis.report.evaluation import Evaluation, panels, stacked
from crowdjury.analysis.report.sheet import Sheet, tabulate, titled

KEY = "scale"


def frames(evaluation: Evaluation, *, only_shown: bool = False) -> dict[str, pd.DataFrame]:
    """Return the rows of each table by its name, for all questions together."""
    found: dict[str, list[pd.DataFrame]] = {}
    for results in evaluation.questions:
        for table in results.tables:
            if table.columns or not only_shown:
                found.setdefault(table.name, []).append(evaluation.with_pseudonyms(table.rows))
    return {name: stacked(parts) for name, parts in found.items()}


def sheets(evaluation: Evaluation, *, only_printed: bool = False) -> Iterator[Sheet]:
    for results in evaluation.questions:
        for table in results.tables:
            if not table.columns or (only_printed and not table.printed):
                continue
            for name, rows in panels(evaluation.with_pseudonyms(table.rows)):
                title = titled(table.title, name)
                sheet = tabulate(KEY, title, rows, table.columns, table.notes, table.left, evaluation.stamp)
                yield replace(sheet, section=table.section or table.title)
