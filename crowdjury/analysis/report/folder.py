"""A report as files."""

from collections import Counter
from os import PathLike
from pathlib import Path

from crowdjury.analysis.report import page, plots, prose
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.quality_tables import anonymous
from crowdjury.files.writing import write_bytes, write_csv, write_text


def write_report(report: Report, folder: str | PathLike[str]) -> list[Path]:
    """Write report.html, and beside it the tables, plots and prose for a paper. Return the files, that one first."""
    folder, drawn = Path(folder), plots.draw(report)
    paths = [
        write_text(folder / "report.html", page.render(report, drawn)),
        write_text(folder / "tables.md", report.markdown() + "\n"),
        write_text(folder / "tables.tex", report.latex() + "\n"),
        write_text(folder / "methods.md", prose.markdown(report)),
    ]
    seen: Counter[str] = Counter()
    for sheet in report.scores:
        seen[sheet.key] += 1
        suffix = f"-{seen[sheet.key]}" if seen[sheet.key] > 1 else ""
        paths.append(write_csv(folder / f"{sheet.key}{suffix}.csv", sheet.frame()))
    paths += [
        write_csv(folder / f"{name}.csv", getattr(report, name)) for name in ("systems", "comparisons", "agreement")
    ]
    paths.append(write_csv(folder / "worker_quality.csv", anonymous(report.workers)))
    if report.unused is not None:
        paths.append(write_csv(folder / "unused.csv", report.unused))
    for plot in drawn:
        paths += [write_bytes(folder / f"{plot.name}.{kind}", content) for kind, content in plot.files.items()]
    return paths
