"""Scores and differences as dots with their intervals: laid out once, for the page and for a paper's SVG and PDF."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from crowdjury.analysis.formatting import estimate
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.evaluation import panels
from crowdjury.analysis.results import Results

_INK, _MUTED, _WARNING = "#1f5f8b", "#7a828a", "#b3261e"
_MOST_PANELS, _MOST_ROWS, _MOST_PAIRS, _LINE = 12, 60, 15, 36
_STYLE = {
    # STIX matches a paper's Times, and is embedded in a third of the time that DejaVu takes.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 10,
    "text.parse_math": False,  # a system's name is not a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "crowdjury",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": _MUTED,
}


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


def files(plot: Plot) -> dict[str, bytes]:
    """Return the plot as "svg" and "pdf", at the width of an ACL page. Long names are wrapped, never cut."""
    labels = [[_label(dot) for dot in panel.dots] for panel in plot.panels]
    heights = [
        np.array([0.22 + 0.14 * label.count("\n") + (0.08 if "\n" in label else 0) for label in own]) for own in labels
    ]
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG leaves such letters to the reader's fonts
        # Margins are set from the names' length: a layout engine would draw everything twice more.
        left = 0.3 + 0.078 * max(cell_len(line) for own in labels for label in own for line in label.split("\n"))
        header = 0.2 if plot.stamp else 0
        width, height = max(6.3, left + 3.1), sum(own.sum() + 0.9 for own in heights) + header
        figure, top = Figure(figsize=(width, height)), height - header
        for panel, names, rows in zip(plot.panels, labels, heights, strict=True):
            top -= 0.9 + rows.sum()
            box = (left / width, (top + 0.55) / height, (width - left - 0.25) / width, rows.sum() / height)
            _draw_panel(figure.add_axes(box), panel, names, rows)
            figure.text(0.01, (top + 0.62 + rows.sum()) / height, _printable(panel.title), weight="bold")
        if plot.stamp:
            figure.text(0.01, 1 - 0.05 / height, plot.stamp, color=_WARNING, weight="bold", va="top")
        written = {}
        for kind, dated in (("svg", "Date"), ("pdf", "CreationDate")):
            metadata = {dated: None, "Title": f"{plot.stamp} Human evaluation".strip()}
            figure.savefig(stream := io.BytesIO(), format=kind, metadata=metadata)
            written[kind] = stream.getvalue()
        return written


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
    if len(dots[0].names) > 1:
        ends.append(0)
    low, high = (min(ends), max(ends)) if np.ptp(ends) > 1e-9 else (ends[0] - 1, ends[0] + 1)
    ticks = np.round(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high), 9) + 0.0  # never -0
    first, last = np.flatnonzero(ticks <= low + 1e-9)[-1], np.flatnonzero(ticks >= high - 1e-9)[0]
    return replace(panel, ticks=tuple(ticks[first : last + 1].tolist()))


def _printable(text: str) -> str:
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


def _label(dot: Dot) -> str:
    names = [_printable(name) for name in dot.names]
    if cell_len(whole := "  −  ".join(names)) <= _LINE:
        return whole
    return "\n− ".join(textwrap.fill(name, _LINE) for name in names)


def _draw_panel(axes: Axes, panel: Panel, labels: list[str], heights: np.ndarray) -> None:
    places, filled = heights.cumsum() - heights / 2, np.array([dot.filled for dot in panel.dots])
    colours = np.where(filled, _INK, _MUTED).tolist()
    value, low, high = np.array([(dot.value, dot.low, dot.high) for dot in panel.dots]).T
    axes.hlines(places, low, high, colors=colours, linewidth=1.6)
    axes.scatter(value, places, s=26, c=np.where(filled, _INK, "white"), edgecolors=colours, zorder=3, clip_on=False)
    if len(panel.dots[0].names) > 1:
        axes.axvline(0, color="black", linewidth=0.8, clip_on=False)
    axes.set_yticks(places, labels)
    axes.set_xticks(panel.ticks)
    axes.set(xlim=(panel.ticks[0], panel.ticks[-1]), ylim=(heights.sum(), 0))
    axes.set_xlabel(panel.axis, loc="right" if len(panel.axis) > 45 else "center")
    axes.tick_params(axis="y", length=0, pad=7)
    axes.grid(axis="x", color="#e3e6e9")
    axes.set_axisbelow(True)
