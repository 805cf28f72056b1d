"""The commands that take a study through: `publish`, `poll`, `run`, `stop` and `status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json, Yes
from crowdjury.cli.study_options import Endpoint, Folder, Live, Run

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
    from crowdjury.api import running

    with console.progress() as progress:
        ask = console.asking(yes=yes)
        done = running.publish(
            folder, live=live, endpoint=endpoint, confirm=ask, restart=restart, progress=progress, tell=console.note
        )
    _show(done, folder, json)


@app.command()
def poll(folder: Folder, run: Run = None, live: Live = False, endpoint: Endpoint = None, json: Json = False) -> None:
    """Collect new answers, apply the rules and pay."""
    from crowdjury.api import running

    with console.progress() as progress:
        done = running.poll(folder, run=run, live=live, endpoint=endpoint, progress=progress, tell=console.note)
    _show(done, folder, json)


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
    from crowdjury.api import running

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
    _show(done, folder, json)
    console.note(f"Next: crowdjury report {folder}")


@app.command()
def stop(
    folder: Folder,
    run: Run = None,
    live: Live = False,
    endpoint: Endpoint = None,
    wait: Annotated[bool, typer.Option("--wait", help="Stay until the pages in progress are in and paid.")] = False,
    json: Json = False,
) -> None:
    """Withdraw open work until the study is run again."""
    from crowdjury.api import running

    with console.progress() as progress:
        done = running.stop(
            folder, run=run, live=live, endpoint=endpoint, wait=wait, progress=progress, tell=console.note
        )
    _show(done, folder, json)


@app.command()
def status(folder: Folder, run: Run = None, live: Live = False, endpoint: Endpoint = None, json: Json = False) -> None:
    """Show progress and money as of the last poll."""
    from crowdjury.api.status import status

    _show(status(folder, run=run, live=live, endpoint=endpoint), folder, json)


def _show(status: "Status", folder: Folder, json: bool) -> None:
    if json:
        return console.say_json(vars(status))
    label = {"live": "", "sandbox": " (SANDBOX: not live votes)", "simulated": " (SIMULATED: play money)"}[
        status.origin
    ]
    flag = {"live": " --live", "sandbox": "", "simulated": " --simulate"}.get(status.run, f" --endpoint {status.run}")
    written = f", {status.written:,} written answers" if status.written else ""
    parts = f" ({status.rewards} rewards, {status.bonuses} bonuses, {status.fees} fees and overhead)"
    lines = {
        f"Run {status.run}{label}: {status.state}.": True,
        status.note: status.note,
        f"{status.hits:,} HITs, {status.assignments:,} assignments, {status.votes:,} votes{written}.": True,
        f"{status.awaited:,} assignments to come, {status.in_progress:,} of them in progress.": status.awaited,
        f"{status.workers:,} workers, {status.excluded:,} excluded.": status.workers,
        f"{status.unreadable:,} answers could not be read and are replaced; `review` shows them.": status.unreadable,
        f"Spent {status.spent}{parts * (status.spent != status.rewards)}, promised {status.promised}, "
        f"cap {status.cap}.": True,
        "The market's account agrees to the cent.": status.reconciled,
        f"The market's account has lost {status.market_charged}: it also pays for a recruiter or for other work.": (
            status.reconciled is False
        ),
        "Pages in progress are paid by the next `poll`.": status.state == "stopped" and status.in_progress,
        f"To go on: crowdjury run {folder}{flag}": status.state in ("paused", "stopped")
        or (status.state == "running" and not status.awaited),
        "No true labels were given for some outputs, so their verdicts are synthetic.": status.synthetic,
    }
    return console.say("\n".join(line for line, shown in lines.items() if shown))
