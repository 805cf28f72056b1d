"""The commands that take a study through: `publish`, `poll`, `run`, `stop` and `status`."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json, Yes
from crowdjury.cli.study import lab
from crowdjury.cli.study.options import Endpoint, Folder, Live, Run
from crowdjury.wording import counted

if TYPE_CHECKING:
    from crowdjury.orchestrator.status import Status

app = typer.Typer()
Restart = Annotated[bool, typer.Option("--restart", help="Throw this rehearsal away and begin again.")]


@app.command()
def publish(
    folder: Folder,
    live: Live = False,
    endpoint: Endpoint = None,
    yes: Yes = False,
    restart: Restart = False,
    json: Json = False,
) -> None:
    """Publish what the study needs, by default to the sandbox."""
    from crowdjury.api.study.collection import running

    with console.progress() as progress:
        ask = console.asking(yes=yes)
        done = running.publish(
            folder, live=live, endpoint=endpoint, confirm=ask, restart=restart, progress=progress, tell=console.note
        )
    _show(done, json)


@app.command()
def poll(folder: Folder, run: Run = None, live: Live = False, endpoint: Endpoint = None, json: Json = False) -> None:
    """Collect new answers, apply the rules and pay."""
    from crowdjury.api.study.collection import running

    with console.progress() as progress:
        done = running.poll(folder, run=run, live=live, endpoint=endpoint, progress=progress, tell=console.note)
    _show(done, json)


@app.command()
def run(
    folder: Folder,
    simulate: Annotated[bool, typer.Option("--simulate", help="Rehearse with a simulated crowd.")] = False,
    live: Live = False,
    endpoint: Endpoint = None,
    yes: Yes = False,
    restart: Restart = False,
    give_up: Annotated[
        bool, typer.Option("--give-up", help="End, rather than wait, if nobody takes the work.")
    ] = False,
    json: Json = False,
) -> None:
    """Publish, poll, pay and refill until the study is done."""
    from crowdjury.api.study.collection import running

    with console.progress() as progress:
        done = running.run(
            folder,
            simulate=simulate,
            live=live,
            endpoint=endpoint,
            confirm=console.asking(yes=yes),
            restart=restart,
            give_up=give_up,
            progress=progress,
            tell=console.note,
        )
    _show(done, json)
    console.note(f"Next: crowdjury report {shlex.quote(str(folder))}")


@app.command()
def stop(
    folder: Folder,
    run: Run = None,
    live: Live = False,
    endpoint: Endpoint = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the pages in progress are in and paid.")] = False,
    json: Json = False,
) -> None:
    """Withdraw open work until the study is run again. A lab study is closed."""
    from crowdjury.api.study.collection import running

    with console.progress() as progress:
        done = running.stop(
            folder, run=run, live=live, endpoint=endpoint, wait=wait, progress=progress, tell=console.note
        )
    _show(done, json)


@app.command()
def status(folder: Folder, run: Run = None, live: Live = False, endpoint: Endpoint = None, json: Json = False) -> None:
    """Show progress and money, and whether people can work now."""
    from crowdjury.api.study.status import status

    _show(status(folder, run=run, live=live, endpoint=endpoint), json)


def _show(status: "Status", json: bool) -> None:
    if json:
        console.say_json(vars(status))
    elif status.lab:
        lab.show_status(status)
    else:
        console.say("\n".join([*_state(status), *_counts(status), *_money(status), *_advice(status)]))


def _state(status: "Status") -> Iterator[str]:
    label = {"live": "", "sandbox": " (SANDBOX: not live votes)", "simulated": " (SIMULATED: play money)"}
    state = f"Run {status.run}{label[status.origin]}: {status.state}."
    if status.state == "done":
        yield state
    else:
        yield f"{state} {'People can work now.' if status.can_work else 'Nobody can start a page now.'}"
    if status.note:
        yield status.note


def _counts(status: "Status") -> Iterator[str]:
    if status.checked_at is None:
        yield "No answers have been fetched yet, so these counts may be behind."
    elif status.origin != "simulated":
        yield f"Counts as of the last poll, {_ago(status.checked_at)}."
    counts = [counted(status.hits, "HIT"), counted(status.assignments, "assignment"), counted(status.votes, "vote")]
    if status.written:
        counts.append(counted(status.written, "written answer"))
    yield f"{', '.join(counts)}."
    if status.awaited:
        yield f"{counted(status.awaited, 'assignment')} to come, {status.in_progress:,} of them in progress."
    if status.workers:
        yield f"{counted(status.workers, 'worker')}, {status.excluded:,} excluded."
    if status.unreadable:
        yield f"Answers that could not be read, and are replaced: {status.unreadable:,}. `review` shows them."
    if status.synthetic:
        yield "No true labels were given for some outputs, so their verdicts are synthetic."


def _money(status: "Status") -> Iterator[str]:
    spent = str(status.spent)
    if status.spent != status.rewards:
        spent += f" ({status.rewards} rewards, {status.bonuses} bonuses, {status.fees} fees and overhead)"
    yield f"Spent {spent}, promised {status.promised}, cap {status.cap}."
    if status.reconciled:
        yield "At that poll, the market's account agreed to the cent."
    elif status.unexplained and status.unexplained.cents:
        yield f"The market's account differs by {status.unexplained}, which is not this run's and is not booked."


def _advice(status: "Status") -> Iterator[str]:
    if status.state == "stopped" and status.in_progress:
        yield "Pages in progress are paid by the next `poll`."
    if status.next_command:
        yield f"To {'collect, pay and refill' if status.state == 'running' else 'go on'}: {status.next_command}"


def _ago(moment: datetime) -> str:
    minutes = (datetime.now(UTC) - moment).total_seconds() / 60
    for unit, size in (("days", 24 * 60), ("hours", 60), ("minutes", 1)):
        if minutes >= 2 * size:
            return f"{minutes / size:.0f} {unit} ago"
    return "just now"
