"""A report as files."""

import re
from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path

from crowdjury.analysis.report import page, plots
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.edits import write_sparing_edits
from crowdjury.analysis.report.figures import figure_files
from crowdjury.analysis.report.prose import document
from crowdjury.analysis.report.tables import scores
from crowdjury.analysis.report.tables.quality import anonymous
from crowdjury.files.text import read_bytes
from crowdjury.files.writing import csv_bytes
from crowdjury.progress import Tell, unheard

_PAGE, _WORKERS = "report.html", "worker_quality.csv"
_LISTED = re.compile(rb'<meta name="crowdjury-files" content="([ -~]*?)"')


def write_report(report: Report, folder: str | PathLike[str], *, tell: Tell = unheard) -> list[Path]:
    """Write report.html, and beside it the tables, plots and prose for a paper. Return the files, that one first.

    They take the place of an earlier report's files, but for any that the user has edited: `tell` hears of each, and
    its new version goes beside it. Any other file in `folder` is left alone.
    """
    folder, drawn = Path(folder), plots.draw(report)
    files: dict[str, str | bytes] = {
        "tables.md": report.markdown() + "\n",
        "tables.tex": report.latex() + "\n",
        "methods.md": document.markdown(report),
    }
    seen: Counter[str] = Counter()
    side_by_side = (replace(sheet, stamp=report.stamp) for sheet in scores.across(report.evaluations, always=True))
    for sheet in (*(sheet for sheet in report.scores if sheet.key != "table4"), *side_by_side):
        seen[sheet.key] += 1
        suffix = f"-{seen[sheet.key]}" if seen[sheet.key] > 1 else ""
        files[f"{sheet.key}{suffix}.csv"] = csv_bytes(sheet.frame())
    files |= {f"{name}.csv": csv_bytes(getattr(report, name)) for name in ("systems", "comparisons", "agreement")}
    files[_WORKERS] = csv_bytes(anonymous(report.workers))
    for name in ("elo", "head_to_head", "drift", "comments", "fields"):
        if len(table := getattr(report, name)):
            files[f"{name}.csv"] = csv_bytes(table)
    files |= {f"{name}.csv": csv_bytes(table) for name, table in report.scale_frames().items()}
    if report.unused is not None:
        files["unused.csv"] = csv_bytes(report.unused)
    files |= {f"{plot.name}.{kind}": content for plot in drawn for kind, content in figure_files(plot).items()}
    names = [_PAGE, *files]
    files = {_PAGE: page.render(report, drawn, names), **files}
    encoded = {name: data.encode(errors="replace") if isinstance(data, str) else data for name, data in files.items()}
    return write_sparing_edits(folder, encoded, _earlier(folder, names), tell)


def _earlier(folder: Path, names: list[str]) -> list[str]:
    """Return the files of an earlier report: those that its page lists or, if that is gone, the usual `names`."""
    if (folder / _PAGE).is_file() and (listed := _LISTED.search(read_bytes(folder / _PAGE))):
        return listed[1].decode().split()
    return names if (folder / _WORKERS).is_file() else []
