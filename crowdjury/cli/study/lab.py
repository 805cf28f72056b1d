"""The `lab` command, and how a lab study's progress is shown."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json
from crowdjury.cli.study.options import Folder
from crowdjury.errors import InputError

if TYPE_CHECKING:
    from crowdjury.api.study.lab import LabLinks
    from crowdjury.market.serving.reach import Reach
    from crowdjury.orchestrator.lab.progress import Colleague
    from crowdjury.orchestrator.status import Status

app = typer.Typer()


@app.command()
def lab(
    folder: Folder,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Colleagues who join.")] = None,
    drop: Annotated[list[str] | None, typer.Option(help="Someone who drops out. Their answers stay.")] = None,
    to: Annotated[str | None, typer.Option(help="Who takes over their pages. Default: the rest, evenly.")] = None,
    network: Annotated[bool, typer.Option("--network", help="Serve everyone on this machine's network.")] = False,
    share: Annotated[bool, typer.Option("--share", help="Serve anyone, through a cloudflared tunnel.")] = False,
    local: Annotated[bool, typer.Option("--local", help="Serve this machine alone, as at first.")] = False,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: as before, or any free one.")] = None,
    json: Json = False,
) -> None:
    """Start or resume a lab study, and print each person's link."""
    from crowdjury.api.study.lab import lab

    asked: dict[Reach, bool] = {"network": network, "share": share, "local": local}
    reach = [name for name, chosen in asked.items() if chosen]
    if len(reach) > 1:
        raise InputError("Choose one of --network, --share and --local.")
    with console.progress() as progress:
        started = lab(
            folder, *names or (), drop=drop or (), to=to, reach=next(iter(reach), None), port=port, progress=progress
        )
    if json:
        console.say_json(vars(started))
        return
    rows = ((p.name, _pages(p), started.links.get(p.name, "")) for p in started.status.team)
    console.say_table(("Name", "Pages done", "Link"), rows, left=3)
    console.note("\n".join(filter(None, (started.status.note, *_advice(started, folder)))))


def show_status(status: "Status") -> None:
    label = {"live": "", "sandbox": " (SANDBOX: not live votes)", "simulated": " (SIMULATED)"}[status.origin]
    if status.closed or status.origin == "simulated":
        state = "done, and closed" if status.state == "done" else "closed"
    elif status.state == "done":
        state = "done. People can change their answers until you close it"
    else:
        state = "open" if status.state == "running" else status.state
    console.say("\n".join(filter(None, (f"Lab study{label}: {state}.", status.note))))
    console.say_table(("Name", "Pages done"), ((person.name, _pages(person)) for person in status.team), left=2)
    written = f", {status.written:,} written answers" if status.written else ""
    console.say(f"{status.votes:,} votes{written}.")
    if status.remarks:
        console.say(f"Comments and flags: {status.remarks:,}. `review` shows them.")
    if status.unreadable:
        console.say(f"Pages that could not be read: {status.unreadable:,}. `review` shows them.")
    if status.synthetic:
        console.say("No true labels were given for some outputs, so their verdicts are synthetic.")
    if status.next_command:
        console.say(f"To {'close it' if status.state == 'done' else 'go on'}: {status.next_command}")


def _pages(person: "Colleague") -> str:
    if person.excluded or person.dropped:
        return f"{person.done:,} ({'excluded' if person.excluded else 'dropped out'})"
    return f"{person.done:,} of {person.pages:,}"


def _advice(started: "LabLinks", folder: Path) -> list[str]:
    name = shlex.quote(str(folder))
    lines = ["Send each person their own link. The pages are served in the background while this machine is on."]
    if started.reach == "share":
        lines.append("The tunnel may take a minute to answer. Its address, and so every link, is new after a restart.")
    elif started.reach == "network":
        lines.append("The links work on this machine's network, without encryption.")
    elif started.url.startswith("http://127."):
        lines.append("These links work on this machine only. For other machines, add --network or --share.")
    return [*lines, f"Next: crowdjury status {name}, crowdjury report {name}, and to close it, crowdjury stop {name}"]
