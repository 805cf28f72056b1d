"""How `report`, `demo` and `analyze` print their results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crowdjury.cli.console import note, say, say_json

if TYPE_CHECKING:
    from crowdjury.analysis.report.build import Report

Method = Annotated[
    Literal["majority", "plurality", "model"] | None,
    typer.Option(help="How votes become verdicts. Default: majority, or the model for votes collected adaptively."),
]
Claim = Annotated[
    Literal["auto", "these-raters", "new-raters"] | None,
    typer.Option(
        help="Whom the intervals and tests speak for. Default: these raters if fewer than ten, else new ones."
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Also show the scores by this item column, such as domain. Repeat for more."),
]
Format = Annotated[Literal["text", "markdown", "latex", "csv"], typer.Option(help="How to print the tables.")]


def show_report(report: "Report", *, format: str = "text", json: bool = False, files: Sequence[Path] = ()) -> None:
    """Print the main tables, and say where the `files` are."""
    if json:
        say_json({**report.summary(), "files": list(files)})
        return
    say(getattr(report, format)())
    for remark in _left_out(report, format):
        note(remark)
    if len(files) > 2:
        note(f"\nWrote {files[0]} and {len(files) - 1} more files beside it.")
    elif files:
        note(f"\nWrote {' and '.join(map(str, files))}.")


def _left_out(report: "Report", format: str) -> Sequence[str]:
    """Return what the printed format has no place for."""
    if format == "text":
        return ()
    if format == "csv":
        return (*report.findings, *report.hints, *report.notes)
    return report.hints
