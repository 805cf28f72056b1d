"""Figure 2: how often the corpus holds the n-grams of correct and of incorrect outputs."""

import io
import math
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from crowdjury.files.writing import write_bytes
from crowdjury.metrics.overlap.ngrams import BANDS, SIZES

MOST_PANELS = 12

# One hue that darkens with the count, so that the figure also reads in greyscale.
_COLOURS = {"often": "#17497a", "rarely": "#7db0d9", "never": "#e4e7eb"}
# Names are never mathematics, and journals refuse Type 3 fonts.
_STYLE = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42, "font.size": 9}
_LABELLED_FROM = 5  # percent: a thinner band has no room for its number


def write_figure(bands: pd.DataFrame, warning: str, folder: Path) -> list[Path]:
    """Write `figure2.png` and `figure2.pdf`."""
    paths = []
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = draw(bands, warning)
        for kind in ("png", "pdf"):
            image = io.BytesIO()
            figure.savefig(image, format=kind, dpi=200)
            paths.append(write_bytes(folder / f"figure2.{kind}", image.getvalue()))
            figure.set_layout_engine("none")  # laying out takes longer than drawing, and once is enough
    return paths


def draw(bands: pd.DataFrame, warning: str) -> Figure:
    """Draw a panel for each system and test set. Past `MOST_PANELS`, the systems of a test set share one."""
    if bands.groupby(["system", "test_set"]).ngroups > MOST_PANELS:
        bands = _pooled(bands)
    panels = list(bands.groupby(["system", "test_set"], sort=False))
    across = 3 if bands["test_set"].nunique() == 3 else min(len(panels), 2)
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(0.6 + 4.6 * across, 0.7 + 2.9 * down), layout="constrained")
    for place, (names, rows) in enumerate(panels):
        axes = figure.add_subplot(down, across, place + 1)
        title = ": ".join(str(name) for name in dict.fromkeys(names) if name)
        axes.set_title(textwrap.fill(title, 55, max_lines=2))
        _panel(axes, rows)
        if place % across == 0:
            axes.set_ylabel("% of n-grams")
    patches = [Patch(color=_COLOURS[band], label=label) for band, label in BANDS.items()]
    figure.legend(handles=patches, title="Occurs in the corpus", ncols=3, loc="outside lower center", frameon=False)
    if warning:
        figure.suptitle(warning, color="#b3261e", fontsize=9, fontweight="bold", wrap=True)
    return figure


def _pooled(bands: pd.DataFrame) -> pd.DataFrame:
    weighted = bands.assign(**{band: bands[band] * bands["ngrams"] for band in BANDS})
    sums = weighted.groupby(["test_set", "verdict", "n"], sort=False, as_index=False)[["ngrams", *BANDS]].sum()
    systems = sums["test_set"].map(bands.groupby("test_set")["system"].nunique())
    return sums.assign(system=systems.map("{} systems pooled".format), **{b: sums[b] / sums["ngrams"] for b in BANDS})


def _panel(axes: Axes, rows: pd.DataFrame) -> None:
    verdicts = ["all"] if rows["verdict"].eq("all").all() else ["correct", "incorrect"]
    bars = pd.MultiIndex.from_product([SIZES, verdicts])
    cells = rows.set_index(["n", "verdict"])[["ngrams", *BANDS]].reindex(bars, fill_value=0)
    places = np.array([size * (len(verdicts) + 0.4) + side for size in SIZES for side in range(len(verdicts))])
    bottom = np.zeros(len(places))
    for band, colour in _COLOURS.items():
        heights = cells[band].to_numpy()
        drawn = axes.bar(places, heights, 0.92, bottom, color=colour)
        labels = [f"{height:.0f}" if height >= _LABELLED_FROM else "" for height in heights]
        axes.bar_label(drawn, labels, label_type="center", color="white" if band == "often" else "black", fontsize=8)
        bottom += heights
    ticks = [f"{verdict}\n({count:,})" for (_, verdict), count in zip(bars, cells["ngrams"], strict=True)]
    axes.set_xticks(places, ticks, fontsize=8)
    axes.set_xticks(places.reshape(len(SIZES), -1).mean(axis=1), [f"{n}-grams" for n in SIZES], minor=True)
    axes.xaxis.remove_overlapping_locs = False
    axes.tick_params(axis="x", which="both", length=0)
    axes.tick_params(axis="x", which="minor", pad=26)
    axes.set_ylim(0, 100)
    axes.spines[["top", "right"]].set_visible(False)
