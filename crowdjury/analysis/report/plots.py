"""Scores and differences as dots with their intervals, sized for a paper."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.evaluation import Evaluation, panels
from crowdjury.analysis.report.score_tables import measure

_INK, _MUTED, _WARNING = "#1f5f8b", "#7a828a", "#b3261e"
_MOST_PANELS, _MOST_ROWS, _MOST_PAIRS, _LONGEST_NAME = 12, 60, 15, 34
_STYLE = {
    "font.size": 9,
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
class Plot:
    name: str
    caption: str
    files: dict[str, bytes]  # by format: svg and pdf


@dataclass(frozen=True)
class _Panel:
    title: str
    axis: str
    rows: pd.DataFrame  # name, value, low, high, filled


def draw(report: Report) -> list[Plot]:
    """Return the plot of scores and, where systems were compared, of differences."""
    scores = [panel for evaluation in report.evaluations for panel in _scores(evaluation)]
    differences = [panel for evaluation in report.evaluations for panel in _differences(evaluation)]
    captions = {
        "scores": "Each system's score, with its 95% interval.",
        "differences": "Differences on shared items, with 95% intervals that allow for the number of pairs. "
        "A filled dot marks a significant one.",
    }
    plots = []
    for name, found in {"scores": scores, "differences": differences}.items():
        if found:
            cut = len(found) > _MOST_PANELS or any(len(panel.rows) > _MOST_ROWS for panel in found)
            caption = captions[name] + " Only the first are drawn; the tables have them all." * cut
            plots.append(Plot(name, caption, _files(found[:_MOST_PANELS], report.stamp, zero=name == "differences")))
    return plots


def _scores(evaluation: Evaluation) -> list[_Panel]:
    axis = measure(evaluation).replace("each label", "the label")
    return [
        _Panel(title, axis, rows.assign(name=rows["system"].map(_short), value=rows["score"], filled=True))
        for title, rows in _by_label(evaluation.systems.dropna(subset="score"))
    ]


def _differences(evaluation: Evaluation) -> list[_Panel]:
    found, standings = [], dict(_by_label(evaluation.systems))
    axis = {"rating": "difference in mean rating", "choice": "net preference, in percent of votes"}
    for title, rows in _by_label(evaluation.comparisons.dropna(subset="difference")):
        pairs = list(zip(rows["system_a"], rows["system_b"], strict=True))
        rows = rows.assign(
            name=[f"{_short(a)}  −  {_short(b)}" for a, b in pairs],
            value=rows["difference"],
            filled=rows["significant"],
        )
        if len(rows) > _MOST_PAIRS:
            best = standings[title].sort_values("score", ascending=False, kind="stable")["system"].iloc[0]
            rows = rows[[best in pair for pair in pairs]]
            title = f"{title}: pairs with the leader".removeprefix(": ")
        found.append(_Panel(title, axis.get(evaluation.results.scale, "difference in percentage points"), rows))
    return [panel for panel in found if len(panel.rows)]


def _by_label(frame: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    if "label" not in frame:
        return list(panels(frame))
    return [
        (f"{name}, label {label}".removeprefix(", "), own)
        for name, rows in panels(frame)
        for label, own in rows.groupby("label", sort=False)
    ]


def _short(name: object) -> str:
    text = " ".join("".join(sign if sign.isprintable() else " " for sign in str(name)).split())
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def _files(found: list[_Panel], stamp: str, *, zero: bool) -> dict[str, bytes]:
    heights = [0.22 * min(len(panel.rows), _MOST_ROWS) + 0.15 for panel in found]
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG leaves such letters to the reader's fonts
        # Margins are set from the names' length: a layout engine would draw everything twice more.
        left = 0.3 + 0.068 * max(panel.rows["name"].head(_MOST_ROWS).str.len().max() for panel in found)
        width, height = max(6.3, left + 3.5), sum(heights) + 0.85 * len(found) + 0.2 * bool(stamp)
        figure, top = Figure(figsize=(width, height)), height - 0.2 * bool(stamp)
        shared: dict[str, Axes] = {}
        for panel, own in zip(found, heights, strict=True):
            top -= 0.85 + own
            box = (left / width, (top + 0.52) / height, (width - left - 0.25) / width, own / height)
            shared[panel.axis] = axes = figure.add_axes(box, sharex=shared.get(panel.axis))
            _dots(axes, panel, zero)
        if stamp:
            figure.text(0.01, 1 - 0.05 / height, stamp, color=_WARNING, weight="bold", va="top")
        files = {}
        for kind, dated in (("svg", "Date"), ("pdf", "CreationDate")):
            figure.savefig(
                stream := io.BytesIO(),
                format=kind,
                metadata={dated: None, "Title": f"{stamp} Human evaluation".strip()},
            )
            files[kind] = stream.getvalue()
        return files


def _dots(axes: Axes, panel: _Panel, zero: bool) -> None:
    rows = panel.rows.head(_MOST_ROWS)
    places, filled = np.arange(len(rows)), rows["filled"].to_numpy(bool)
    colours = np.where(filled, _INK, _MUTED).tolist()
    axes.hlines(places, rows["low"], rows["high"], colors=colours, linewidth=1.6)
    axes.scatter(rows["value"], places, s=26, c=np.where(filled, _INK, "white"), edgecolors=colours, zorder=3)
    if zero:
        axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(places, rows["name"])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel(panel.axis.capitalize())
    axes.set_title(" ".join(panel.title.split()), loc="left", fontsize=9, weight="bold", y=1)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#e3e6e9")
    axes.set_axisbelow(True)
