"""A plot as SVG and PDF, at the width of an ACL page.

Everything is drawn in inches on one canvas. Matplotlib's axes, with their ticks, take several times as long.
"""

import io
import textwrap
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from rich.cells import cell_len

from crowdjury.analysis.report.plots import Dot, Panel, Plot

_INK, _MUTED, _GRID, _WARNING = "#1f5f8b", "#7a828a", "#e3e6e9", "#b3261e"
_LINE_LENGTH = 36  # characters
# In inches: the page, the narrowest axis, the room above and below each panel's rows, and the stamp's line.
_PAGE_WIDTH, _LEAST_AXIS, _ABOVE, _BELOW, _STAMP_HEIGHT = 6.3, 2.85, 0.35, 0.55, 0.2
_CHARACTER_WIDTH, _RIGHT_MARGIN = 0.075, 0.25
_STYLE = {
    # STIX matches a paper's Times, and is embedded in a third of the time that DejaVu takes.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 10,
    "text.parse_math": False,  # a system's name is not a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "crowdjury",
}


def figure_files(plot: Plot) -> dict[str, bytes]:
    """Return the plot as "svg" and "pdf". Long names are wrapped, never cut."""
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG leaves such letters to the reader's fonts
        figure, files = _figure(plot), {}
        for kind, date_key in (("svg", "Date"), ("pdf", "CreationDate")):
            stream = io.BytesIO()
            metadata = {date_key: None, "Title": f"{plot.stamp} Human evaluation".strip()}
            figure.savefig(stream, format=kind, metadata=metadata)
            files[kind] = stream.getvalue()
        return files


def _figure(plot: Plot) -> Figure:
    labels = [_label(dot) for panel in plot.panels for dot in panel.dots]
    left = 0.3 + _CHARACTER_WIDTH * max(cell_len(line) for label in labels for line in label.split("\n"))
    width = max(_PAGE_WIDTH, left + _LEAST_AXIS + _RIGHT_MARGIN)
    top = sum(map(_row_height, labels)) + (_ABOVE + _BELOW) * len(plot.panels)
    figure = Figure(figsize=(width, top + _STAMP_HEIGHT if plot.stamp else top))
    if plot.stamp:
        _text(figure, 0.06, top, plot.stamp, color=_WARNING, weight="bold")
    for panel in plot.panels:
        top = _draw_panel(figure, panel, left, width - _RIGHT_MARGIN, top - _ABOVE) - _BELOW
    return figure


def _draw_panel(figure: Figure, panel: Panel, left: float, right: float, top: float) -> float:
    """Draw a panel's rows downward from `top`, and return where they end."""

    def across(values: float | Sequence[float]) -> np.ndarray:
        return np.interp(np.asarray(values), (panel.ticks[0], panel.ticks[-1]), (left, right))

    labels = [_label(dot) for dot in panel.dots]
    heights = np.array([_row_height(label) for label in labels])
    rows, bottom = top - heights.cumsum() + heights / 2, top - heights.sum()
    _text(figure, 0.06, top + 0.07, _printable(panel.title), weight="bold")
    for label, row in zip(labels, rows, strict=True):
        _text(figure, left - 0.1, row, label, ha="right", va="center")

    _lines(figure, [[(x, bottom), (x, top)] for x in across(panel.ticks)], _GRID)
    _lines(figure, [[(left, bottom), (right, bottom)]], _MUTED)
    if panel.shows_differences:
        _lines(figure, [[(across(0), bottom), (across(0), top)]], "black")
    for x, label in zip(across(panel.ticks), panel.tick_labels, strict=True):
        _text(figure, x, bottom - 0.18, label, ha="center")
    if _CHARACTER_WIDTH * len(panel.axis) > right - left:
        _text(figure, right, bottom - 0.4, panel.axis, ha="right")
    else:
        _text(figure, (left + right) / 2, bottom - 0.4, panel.axis, ha="center")

    for filled, colour, face in ((True, _INK, _INK), (False, _MUTED, "white")):
        own = [(dot, row) for dot, row in zip(panel.dots, rows, strict=True) if dot.filled == filled]
        intervals = [[(across(dot.low), row), (across(dot.high), row)] for dot, row in own if dot.has_interval]
        _lines(figure, intervals, colour, width=1.6)
        places = [across(dot.value) for dot, _ in own], [row for _, row in own]
        dots = Line2D(*places, linestyle="", marker="o", markersize=5, color=colour, markerfacecolor=face, zorder=3)
        figure.add_artist(dots).set_transform(figure.dpi_scale_trans)
    return bottom


def _text(figure: Figure, x: float, y: float, text: str, **style: str) -> None:
    figure.text(x, y, text, fontdict=style, transform=figure.dpi_scale_trans)


def _lines(figure: Figure, segments: list, colour: str, width: float = 0.8) -> None:
    figure.add_artist(LineCollection(segments, colors=colour, linewidths=width, transform=figure.dpi_scale_trans))


def _row_height(label: str) -> float:
    further_lines = label.count("\n")
    return 0.3 + 0.16 * further_lines if further_lines else 0.22


def _printable(text: str) -> str:
    return " ".join("".join(sign if sign.isprintable() else " " for sign in text).split())


def _label(dot: Dot) -> str:
    names = [_printable(name) for name in dot.names]
    if cell_len(whole := "  −  ".join(names)) <= _LINE_LENGTH:
        return whole
    return "\n− ".join(textwrap.fill(name, _LINE_LENGTH) for name in names)
