"""The `market` commands that stand in for MTurk's requester site."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Encoding, Json, Yes
from crowdjury.cli.market.options import Database, Requester
from crowdjury.wording import counted

app = typer.Typer()
Out = Annotated[Path | None, typer.Option(help="The results file. Default: Batch_N_batch_results.csv.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait until no more work can come.")]


@app.command()
def batch(
    template: Annotated[Path, typer.Argument(help="HTML with ${name} fields.")],
    db: Database,
    reward: Annotated[str, typer.Option(help="The pay for one assignment, such as 0.10.")],
    inputs: Annotated[
        Path | None,
        typer.Argument(help="A table with a column for each field and a row for each HIT. A survey needs none."),
    ] = None,
    title: Annotated[str | None, typer.Option(help="Default: the template's file name.")] = None,
    description: str | None = None,
    keywords: str = "",
    assignments: Annotated[int, typer.Option(min=1, help="Workers for each HIT.")] = 1,
    minutes: Annotated[int, typer.Option(min=1, max=525_600, help="The time allowed for one assignment.")] = 60,
    days: Annotated[int, typer.Option(min=1, max=365, help="How long the HITs stay open.")] = 7,
    approve_after_days: Annotated[int, typer.Option(min=0, max=30, help="When unreviewed work is approved.")] = 3,
    country: Annotated[list[str] | None, typer.Option(help="Admit only this country. Repeatable.")] = None,
    min_approval: Annotated[int | None, typer.Option(min=0, max=100, help="The lowest approval rate.")] = None,
    min_approved_hits: Annotated[int | None, typer.Option(min=0, help="The fewest approved HITs.")] = None,
    qualification: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=SCORE", help="Admit only those with at least this score. Repeatable."),
    ] = None,
    html: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN|all", help="These values are HTML, as on MTurk. Repeatable.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN|all", help="Show these values as written, tags too. Repeatable.")
    ] = None,
    reopen: Annotated[bool, typer.Option("--reopen", help="Also reopen the rows whose time ran out.")] = False,
    requester: Requester = None,
    out: Out = None,
    wait: Wait = False,
    encoding: Encoding = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Publish a template with a table of inputs, and write the results. Run again, it opens new and cancelled rows."""
    from crowdjury.api import market

    with console.progress() as progress:
        number, new = market.batch(
            template,
            inputs,
            db=db,
            reward=reward,
            title=title,
            description=description,
            keywords=keywords,
            assignments=assignments,
            minutes=minutes,
            days=days,
            approve_after_days=approve_after_days,
            countries=country or (),
            min_approval=min_approval,
            min_approved_hits=min_approved_hits,
            qualifications=qualification or (),
            html=html or (),
            text=text or (),
            reopen=reopen,
            requester=requester,
            encoding=encoding,
            confirm=console.asking(yes=yes),
            progress=progress,
        )
    if new:
        console.note(f"Published {counted(new, 'HIT')} in batch {number}.")
    else:
        console.note(f"Batch {number} was already published.")
    results(db, number, out, wait, json)


@app.command()
def results(
    db: Database,
    number: Annotated[int | None, typer.Argument(metavar="[BATCH]", help="Default: the latest.")] = None,
    out: Out = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Write a batch's results in MTurk's columns."""
    from crowdjury.api import market

    with console.progress() as progress:
        found, path = market.write_results(number, out, db=db, wait=wait, progress=progress)
    if json:
        return console.say_json({name: n for name, n in vars(found).items() if name != "table"} | {"file": path})
    counts = f"{found.submitted:,} of {found.assignments:,} assignments submitted, {found.to_come:,} to come"
    return console.say(f"Batch {found.batch}: {counts}. Wrote {path}")


@app.command()
def review(
    file: Annotated[Path, typer.Argument(help="A results file with an X under Approve or a reason under Reject.")],
    db: Database,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Approve and reject a batch's work as its results file is marked."""
    from crowdjury.api import market

    changed = market.review_batch(file, db=db, encoding=encoding)
    if json:
        return console.say_json(changed)
    return console.say(f"Approved {changed['approved']:,}, rejected {changed['rejected']:,}.")


@app.command()
def cancel(number: Annotated[int, typer.Argument(metavar="BATCH")], db: Database, json: Json = False) -> None:
    """Withdraw a batch's open work. What is in progress can still be submitted. `batch` reopens it."""
    from crowdjury.api import market

    withdrawn = market.cancel_batch(number, db=db)
    return (
        console.say_json({"withdrawn": withdrawn})
        if json
        else console.say(f"Withdrew {counted(withdrawn, 'assignment')}.")
    )
