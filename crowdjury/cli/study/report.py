"""The commands that give results: `demo`, `report` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json
from crowdjury.cli.results import By, Claim, Format, Method, show_report
from crowdjury.cli.study.judge import Epsilon, Judges
from crowdjury.cli.study.options import Folder, Run, WorkerIds

app = typer.Typer()


@app.command()
def demo(folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("crowdjury-demo"), json: Json = False) -> None:
    """Run both of the paper's studies with a simulated crowd."""
    from crowdjury.analysis.report.folder import write_report
    from crowdjury.api.study.demo import demo

    with console.progress() as progress:
        result = demo(folder, progress=progress)
    show_report(result, json=json, files=write_report(result, folder / "report", tell=console.note))


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="One or more studies.")],
    method: Method = None,
    claim: Claim = None,
    by: By = None,
    judges: Judges = None,
    epsilon: Epsilon = None,
    format: Format = "text",
    out: Annotated[Path | None, typer.Option(help="Where the files go. Default: the first DIR's report/.")] = None,
    run: Run = None,
    worker_ids: WorkerIds = False,
    json: Json = False,
) -> None:
    """Print the tables and write the HTML report."""
    from crowdjury.analysis.report.folder import write_report
    from crowdjury.api.study import results

    with console.progress() as progress:
        result = results.report(
            *folders,
            run=run,
            method=method,
            judges=judges or (),
            epsilon=epsilon,
            claim=claim,
            by=by or (),
            worker_ids=worker_ids,
            progress=progress,
        )
    show_report(
        result, format=format, json=json, files=write_report(result, out or folders[0] / "report", tell=console.note)
    )


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path | None, typer.Option(help="Where the files go. Default: DIR/export.")] = None,
    run: Run = None,
    worker_ids: WorkerIds = False,
    json: Json = False,
) -> None:
    """Write the votes, verdicts and written texts, under pseudonyms."""
    from crowdjury.api.study import results

    files = results.export(folder, out, run=run, worker_ids=worker_ids)
    if json:
        return console.say_json({"files": files})
    return console.say("\n".join(f"Wrote {path}" for path in files))
