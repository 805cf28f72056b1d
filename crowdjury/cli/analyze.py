"""The `analyze` and `inspect` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from crowdjury.cli.console import Encoding, Json, note, say, say_json
from crowdjury.cli.results import By, Claim, Format, Method, show_report
from crowdjury.cli.study.judge import Epsilon, Judges

app = typer.Typer()


def _many(metavar: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=f"{help} May be repeated.")


@app.command()
def analyze(
    files: Annotated[list[Path], typer.Argument(help="Tables of item, worker, label; a tool's export; or bundles.")],
    method: Method = None,
    verdicts: Annotated[
        Path | None, typer.Option(help="Write each output's verdict to this .csv, .xlsx or .jsonl.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Write the HTML report, tables and plots to this folder.")] = None,
    scale: Annotated[
        Literal["binary", "categorical", "rating", "choice", "multiple", "ranking", "best_worst", "spans"] | None,
        typer.Option(help="What the labels are. Default: judged from the file."),
    ] = None,
    column: Annotated[list[str] | None, _many("FIELD=HEADER", "A field's column; {n} stands for any number.")] = None,
    mapping: Annotated[Path | None, typer.Option("--map", help="A TOML file that says which answer is whose.")] = None,
    system: Annotated[list[str] | None, _many("HEADER", "A column that helps to name the system.")] = None,
    criteria: Annotated[str, typer.Option(metavar="A,B", help="Columns that each hold one criterion's votes.")] = "",
    ignore: Annotated[list[str] | None, _many("COLUMN", "A column not to read.")] = None,
    where: Annotated[list[str] | None, _many("COLUMN=VALUE", "Count only these rows; != leaves them out.")] = None,
    missing: Annotated[list[str] | None, _many("CODE", "A label that means no answer, such as -99.")] = None,
    rating_range: Annotated[
        tuple[float, float] | None, typer.Option("--range", metavar="LOW HIGH", help="The ends of the rating scale.")
    ] = None,
    lower_is_better: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better",
            help="Which way the scale runs. Default: higher, except for ranks and penalties.",
        ),
    ] = None,
    by: By = None,
    claim: Claim = "auto",
    relabel: Annotated[list[str] | None, _many("OLD=NEW", "Read one label as another.")] = None,
    clip: Annotated[tuple[float, float] | None, typer.Option(metavar="LOW HIGH", help="Bound the labels.")] = None,
    tie_label: Annotated[str | None, typer.Option(help="The verdict where there is no majority.")] = None,
    quorum: Annotated[int | None, typer.Option(help="The votes that each output should have.")] = None,
    repeats: Annotated[
        Literal["first", "last", "all"] | None,
        typer.Option(help="Which of a worker's votes on one output count. Default: the first, if the rows are alike."),
    ] = None,
    drop_system: Annotated[list[str] | None, _many("NAME", "Leave out a system, such as a control.")] = None,
    trap: Annotated[str | None, typer.Option(metavar="SYSTEM", help="Exclude whoever chose this system.")] = None,
    exclude_worker: Annotated[list[str] | None, _many("ID", "Leave out a worker's votes.")] = None,
    hidden_reference: Annotated[
        str | None, typer.Option(metavar="SYSTEM", help="Screen MUSHRA's listeners by their ratings of this system.")
    ] = None,
    weight: Annotated[
        list[str] | None, _many("ERROR=N", "The penalty for a severity, a category, or severity/category.")
    ] = None,
    judges: Judges = None,
    epsilon: Epsilon = None,
    random_sample: Annotated[
        bool,
        typer.Option(
            "--random-sample", help="People's items are a random sample of the judges': narrow the intervals."
        ),
    ] = False,
    worker_ids: Annotated[bool, typer.Option("--worker-ids", help="Show workers' ids in the written report.")] = False,
    encoding: Encoding = None,
    format: Format = "text",
    json: Json = False,
) -> None:
    """Score systems from votes collected anywhere, with intervals and agreement."""
    from crowdjury.api.analyze import analyze
    from crowdjury.files.names import parse_columns

    report = analyze(
        files,
        method=method,
        scale=scale,
        columns=parse_columns(column),
        mapping=mapping,
        system=system or (),
        criteria=criteria,
        ignore=ignore or (),
        where=where or (),
        missing=missing or (),
        rating_range=rating_range,
        lower_is_better=lower_is_better,
        by=by or (),
        claim=claim or "auto",
        relabel=parse_columns(relabel, "--relabel"),
        clip=clip,
        tie_label=tie_label,
        quorum=quorum,
        repeats=repeats,
        drop_systems=drop_system or (),
        trap=trap,
        exclude_workers=exclude_worker or (),
        hidden_reference=hidden_reference,
        weights=parse_columns(weight, "--weight"),
        encoding=encoding,
        worker_ids=worker_ids,
        judges=judges or (),
        epsilon=epsilon,
        random_sample=random_sample,
        verdicts=verdicts,
        out=out,
        tell=note,
    )
    show_report(report, format=format, json=json, files=list(filter(None, [out and out / "report.html", verdicts])))


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A table of votes, or a tool's export.")],
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Name the format of a file of votes, show what it holds, and propose the command that analyses it."""
    from crowdjury.api.analyze import inspect

    found = inspect(file, encoding=encoding)
    if json:
        say_json(vars(found))
    else:
        say(found.text())
