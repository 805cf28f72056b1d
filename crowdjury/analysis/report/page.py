"""The report as one HTML file that needs nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from crowdjury import __version__
from crowdjury.analysis.report import examples
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.plots import Plot
from crowdjury.analysis.report.prose import checklists, sentences
from crowdjury.analysis.report.prose.phrases import BLANK
from crowdjury.analysis.report.sheet import Sheet
from crowdjury.analysis.report.tables import scales

# Each section's anchor and heading, and the kinds of sheet that it holds.
_SECTIONS = (
    ("leaderboard", "Leaderboard", ("elo", "head-to-head")),
    ("drift", "Drift", ("drift",)),
    ("differences", "Differences", ("differences",)),
    ("agreement", "Agreement", ("agreement", "position", "exclusions")),
    ("metrics", "Metrics", ("metrics",)),
    (
        "judges",
        "Automatic judges",
        ("judges", "judge-agreement", "judge-ranking", "judge-bias", "judge-systems", "judge-settings"),
    ),
    ("workers", "Workers", ("cost", "workers")),
    ("disputed", "Disputed outputs", ("disputed",)),
    ("comments", "Comments", ("comments", "fields")),
)


@dataclass(frozen=True)
class Section:
    anchor: str
    heading: str
    sheets: Sequence[Sheet]


def render(report: Report, plots: Sequence[Plot], files: Sequence[str]) -> str:
    evaluations = report.evaluations
    template = _templates().get_template("report.html")
    return template.render(
        report=report,
        title=" · ".join(dict.fromkeys(evaluation.title for evaluation in evaluations)),
        scale_sections=_scale_sections(report.details),
        sections=_sections(report.details),
        marked_examples=[example for each in evaluations for example in examples.marked_examples(each)],
        media_examples=[example for each in evaluations for example in examples.media_examples(each)],
        plots={plot.name: plot for plot in plots},
        files=files,
        sentences=sentences,
        checklists=checklists,
        version=__version__,
    )


@cache
def _templates() -> Environment:
    loader = PackageLoader("crowdjury.analysis.report", "")
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(blanks=_marked_blanks, ends=_quiet_interval)
    return pages


def _sections(sheets: Sequence[Sheet]) -> list[Section]:
    sections = []
    for anchor, heading, keys in _SECTIONS:
        if own := [sheet for sheet in sheets if sheet.key in keys]:
            has_cost = any(sheet.key == "cost" for sheet in own)
            sections.append(Section(anchor, f"{heading} and cost" if has_cost else heading, own))
    return sections


def _scale_sections(sheets: Sequence[Sheet]) -> list[Section]:
    """Return the sections that scorers bring of their own."""
    by_heading: dict[str, list[Sheet]] = {}
    for sheet in sheets:
        if sheet.key == scales.KEY:
            by_heading.setdefault(sheet.section, []).append(sheet)
    return [Section(f"scale-{n}", heading, own) for n, (heading, own) in enumerate(by_heading.items(), 1)]


def _marked_blanks(text: str) -> Markup:
    return Markup(re.sub(rf"\[{BLANK}: [^\]]*\]", r"<mark>\g<0></mark>", str(escape(text))))


def _quiet_interval(cell: str) -> Markup:
    value, space, ends = cell.partition(" [")
    return Markup('{} <span class="ends">[{}</span>').format(value, ends) if space else escape(cell)
