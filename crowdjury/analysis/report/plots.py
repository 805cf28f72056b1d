"""Scores and differences as dots with their intervals: laid out once, for the page and for a paper's figures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from crowdjury.analysis.formatting import estimate
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.evaluation import panels
from crowdjury.analysis.results import Results

_MOST_PANELS, _MOST_ROWS, _MOST_PAIRS = 12, 60, 15


@dataclass(frozen=True)
class Dot:
    """One row of a plot. `low` and `high` are NaN where it has no interval."""

    names: tuple[str, ...]  # a system, or the two of a difference
    value: float
    low: float
    high: float

    @property
    def filled(self) -> bool:
        """A score is always filled, and a difference where its interval excludes 0."""
        return len(self.names) == 1 or self.low > 0 or self.high < 0

    @property
    def has_interval(self) -> bool:
        return not isnan(self.low)

    @property
    def text(self) -> str:
        return estimate(self.value, self.low, self.high, 2, 2)


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    dots: tuple[Dot, ...]
    ticks: tuple[float, ...] = ()  # the first and last are the ends of the axis

    @property
    def has_long_names(self) -> bool:
        """Whether a phone has too little room for the names beside the dots."""
        return any(sum(map(cell_len, dot.names)) > 24 for dot in self.dots)

    @property
    def shows_differences(self) -> bool:
        return len(self.dots[0].names) > 1

    @property
    def tick_labels(self) -> list[str]:
        return [f"{tick:g}".replace("-", "−") for tick in self.ticks]

    def percent(self, value: float) -> float:
        """Return how far along the axis a value stands."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    panels: tuple[Panel, ...]
    stamp: str


def draw(report: Report) -> list[Plot]:
    """Lay out the plot of scores and, where systems were compared, of differences."""
    questions = [results for evaluation in report.evaluations for results in evaluation.scored]
    kinds = (
        ("scores", _scores, "Each system's score, with its 95% interval."),
        (
            "differences",
            _differences,
            "Differences, with 95% intervals that allow for the number of pairs. "
            "A dot is filled where its interval excludes 0.",
        ),
    )
    plots = []
    for name, make, caption in kinds:
        if found := [panel for results in questions for panel in make(results) if panel.dots]:
            if len(found) > _MOST_PANELS or any(len(panel.dots) > _MOST_ROWS for panel in found):
                caption += " Only the first are drawn; the tables have them all."
            shown = [replace(panel, dots=panel.dots[:_MOST_ROWS]) for panel in found[:_MOST_PANELS]]
            plots.append(Plot(name, caption, tuple(_with_ticks(panel, shown) for panel in shown), report.stamp))
    return plots


def _scores(results: Results) -> Iterator[Panel]:
    for title, rows in _by_label(results.systems):
        headline = results.scorer.headline(rows)
        figures = rows[["system", headline.column, f"{headline.prefix}low", f"{headline.prefix}high"]]
        dots = (Dot((str(name),), *ends) for name, *ends in figures.dropna(subset=headline.column).itertuples(False))
        yield Panel(title, _axis(headline.name.replace("each label", "the label"), results), tuple(dots))


def _differences(results: Results) -> Iterator[Panel]:
    for title, rows in _by_label(results.comparisons.dropna(subset="difference")):
        if len(rows) > _MOST_PAIRS:
            rows = rows[rows["system_a"] == rows["system_a"].iloc[0]]
            title = f"{title}: pairs with {rows['system_a'].iloc[0]}" if title else "Pairs with the leader"
        figures = rows[["system_a", "system_b", "difference", "low", "high"]].itertuples(False)
        dots = (Dot((str(a), str(b)), *ends) for a, b, *ends in figures)
        yield Panel(title, _axis(results.scorer.difference_name, results), tuple(dots))


def _axis(name: str, results: Results) -> str:
    return name[0].upper() + name[1:] + (" (lower is better)" if results.question.lower_is_better else "")


def _by_label(frame: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    if "label" not in frame:
        return list(panels(frame))
    return [
        (f"{name}, label {label}".removeprefix(", "), own)
        for name, rows in panels(frame)
        for label, own in rows.groupby("label", sort=False)
    ]


def _with_ticks(panel: Panel, all_panels: list[Panel]) -> Panel:
    """Give panels of one measure the same axis. That of a difference holds 0."""
    dots = [dot for other in all_panels if other.axis == panel.axis for dot in other.dots]
    ends = [end for dot in dots for end in (dot.value, dot.low, dot.high) if np.isfinite(end)]
    if panel.shows_differences:
        ends.append(0)
    low, high = (min(ends), max(ends)) if np.ptp(ends) > 1e-9 else (ends[0] - 1, ends[0] + 1)
    ticks = np.round(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high), 9) + 0.0  # never -0
    first, last = np.flatnonzero(ticks <= low + 1e-9)[-1], np.flatnonzero(ticks >= high - 1e-9)[0]
    return replace(panel, ticks=tuple(ticks[first : last + 1].tolist()))
