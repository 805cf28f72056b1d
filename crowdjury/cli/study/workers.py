"""The commands about people: `review`, `top-up` and `erase`."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json, Yes
from crowdjury.cli.study.options import Endpoint, Folder, Live, Run, WorkerIds
from crowdjury.money import from_cents, hourly_wage
from crowdjury.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from crowdjury.api.study.workers import Review

app = typer.Typer()
_RAW_SHOWN = 400
_TEXT_SHOWN = 180  # characters of an input or an output; --json has them whole
_WIDTH = 100


@app.command()
def review(
    folder: Folder,
    worker: Annotated[str | None, typer.Option(help="Show every answer of this worker, by name or pseudonym.")] = None,
    keep: Annotated[list[str] | None, typer.Option(help="Count this worker's votes despite the rules.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave this worker's votes out.")] = None,
    reason: Annotated[str, typer.Option(help="Why you overrule; the report shows it.")] = "",
    worker_ids: WorkerIds = False,
    run: Run = None,
    live: Live = False,
    endpoint: Endpoint = None,
    json: Json = False,
) -> None:
    """Show the evidence on each worker, and overrule the rules."""
    from crowdjury.api.study import workers

    with console.progress() as progress:
        found = workers.review(
            folder,
            keep=keep or (),
            exclude=exclude or (),
            reason=reason,
            worker=worker,
            worker_ids=worker_ids,
            run=run,
            live=live,
            endpoint=endpoint,
            progress=progress,
        )
    if json:
        console.say_json(vars(found))
        return
    console.say(f"Run {found.run}: {found.state}.")
    if found.pages is None:
        _show_workers(found)
        _show_remarks(found)
    else:
        _show_answers(found.pages)


def _show_answers(answers: "pd.DataFrame") -> None:
    """Print one worker's answers by page, each under the start of its input and its output."""
    for (page, seconds), on_page in answers.groupby(["page", "seconds"]):
        console.say(f"\nPage {page}, {seconds:.0f} s")
        for item, on_item in on_page.groupby("item", sort=False):
            _say_wrapped(_start_of(str(item)), "  ")
            for text, on_text in on_item.groupby("text", sort=False):
                _say_wrapped(_start_of(str(text)), "    ")
                for row in on_text.itertuples():
                    expected = f" (a check, which expects {row.check})" if row.check else ""
                    _say_wrapped(f"{row.criterion or 'answer'}: {row.answer}{expected}", "      ")


def _start_of(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _TEXT_SHOWN else f"{line[:_TEXT_SHOWN]} [...]"


def _say_wrapped(text: str, indent: str) -> None:
    for line in text.splitlines():
        console.say(textwrap.fill(line, _WIDTH, initial_indent=indent, subsequent_indent=indent))


def _show_workers(found: "Review") -> None:
    is_paid = found.notes is None
    header = ["Worker", "Votes", "Evidence", "Pages", "s/page", "Checks right"]
    if is_paid:
        header.append("Pay/hour")
    rows = []
    for worker in found.workers.sort_values(["excluded", "pages"], ascending=False).itertuples():
        standing = "excluded" if worker.excluded else "counts"
        row = [
            f"{worker.name} ({worker.worker})" if worker.name else worker.worker,
            f"{standing} (overruled)" if worker.overruled else standing,
            "; ".join(filter(None, (worker.reason, worker.flags))),
            worker.pages,
            f"{worker.seconds / worker.pages:.0f}",
            f"{worker.checks - worker.checks_failed}/{worker.checks}",
        ]
        if is_paid:
            row.append(from_cents(hourly_wage(worker.paid, worker.seconds)) if worker.seconds else "")
        rows.append(row)
    console.say_table(header, rows, left=3)


def _show_remarks(found: "Review") -> None:
    """Show a lab's comments and flags, and the answers that could not be read."""
    if found.notes is not None:
        for note in found.notes.itertuples():
            console.say(
                f"\n{note.name} {'flagged' if note.flagged else 'commented on'} the page about {note.item[:60]!r}."
            )
            _say_wrapped(note.comment, "  | ")
    for answer in found.unreadable.itertuples():
        console.say(f"\nUnreadable answer {answer.assignment} by {answer.worker}: {answer.problem}")
        console.say(f"  {answer.raw[-_RAW_SHOWN:]}")


@app.command()
def top_up(
    folder: Folder, run: Run = None, live: Live = False, endpoint: Endpoint = None, yes: Yes = False, json: Json = False
) -> None:
    """Bring workers up to the hourly target by bonus."""
    from crowdjury.api.study import workers

    with console.progress() as progress:
        ask = console.asking(yes=yes)
        paid = workers.top_up(folder, confirm=ask, run=run, live=live, endpoint=endpoint, progress=progress)
    if json:
        console.say_json(vars(paid))
    elif paid.workers:
        people = counted(paid.workers, "worker")
        console.say(f"Run {paid.run}: paid {paid.total} to bring {people} up to {paid.target} an hour.")
    else:
        console.say(f"Run {paid.run}: no approved work needs bringing up to {paid.target} an hour.")


@app.command()
def erase(
    folder: Folder,
    worker: Annotated[str, typer.Argument(help="Their name, pseudonym or worker id.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    json: Json = False,
) -> None:
    """Erase a worker who withdraws. The accounts stay whole."""
    from crowdjury.api.study import workers

    console.confirm(f"Erase the id, answers and texts of {worker} for good?", yes=yes)
    runs = workers.erase(folder, worker, confirm=console.asking(yes=yes))
    if json:
        console.say_json({"runs": runs})
        return
    console.say(
        f"Erased from the {listed(runs)} run. Write any report or export again; "
        "a remote market and backups keep their own copies."
    )
