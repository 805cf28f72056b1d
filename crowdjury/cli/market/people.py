"""The `market` commands about workers: inviting, paying and erasing them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json
from crowdjury.cli.market.options import Db, Live, Study, Sure

if TYPE_CHECKING:
    from crowdjury.market.people import Invite

app = typer.Typer()
WorkerId = Annotated[str, typer.Argument(help="As `market invites` or `market payouts` shows it.")]


@app.command()
def invite(
    study: Study = None,
    country: Annotated[str, typer.Option(help="Where they live, such as US, GB or US-PA. Filters trust this.")] = "",
    name: Annotated[list[str] | None, typer.Option(help="Whose link it is. Repeat it for several people.")] = None,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many personal links, without names.")] = 1,
    group: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, metavar="PLACES", help="Make one link for this many people.")
    ] = None,
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Make links that let people work, with no password."""
    from crowdjury.api import market

    made = market.invite(country, *name or (), count=count, group=group, study=study, db=db, live=live)
    for known in dict.fromkeys(link.name for link in made if link.repeated):
        console.note(f"{known} was invited before, so this is the same link. For someone else, use a different name.")
    if not all(link.country for link in made):
        console.note("Without --country, these people cannot take work that asks for one, as a study does by default.")
    _say_invites(made, json=json)


@app.command()
def invites(study: Study = None, live: Live = False, db: Db = None, json: Json = False) -> None:
    """List the links that work, at the market's present address."""
    from crowdjury.api import market

    _say_invites(market.invites(study=study, db=db, live=live), json=json)


@app.command()
def reinvite(worker: WorkerId, study: Study = None, live: Live = False, db: Db = None, json: Json = False) -> None:
    """Replace a worker's link, keeping their history and earnings."""
    from crowdjury.api import market

    _say_invites([market.reinvite(worker, study=study, db=db, live=live)], json=json)


@app.command()
def payouts(
    study: Study = None,
    out: Annotated[Path | None, typer.Option(help="Also write the list to this CSV, xlsx or JSONL file.")] = None,
    paid: Annotated[
        list[str] | None, typer.Option(metavar="WORKER=AMOUNT", help="Record that you paid this. Repeatable.")
    ] = None,
    paid_sheet: Annotated[
        Path | None, typer.Option(help="Record that you paid all that is owed in a file from --out.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="For --paid, if the worker is owed in several.")] = None,
    note: Annotated[str, typer.Option(help="How you paid. The worker sees it.")] = "",
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """List what each person is owed, and record what you have paid."""
    from crowdjury.api import market

    if paid or paid_sheet:
        amounts = [payment.partition("=")[::2] for payment in paid or ()]
        recorded = market.record_paid(amounts, paid_sheet, currency=currency, note=note, study=study, db=db, live=live)
        console.note(f"Payments recorded: {len(recorded):,}.")
    owed = market.payouts(out, study=study, db=db, live=live)
    if owed.attrs["lost_work"]:
        console.note(f"{owed.attrs['lost_work']} This list includes that pay.")
    if owed.attrs["sandbox"]:
        console.note("This is a sandbox: the money is play money, and nobody needs paying.")
    if json:
        return console.say_json({"payouts": owed, **owed.attrs})
    return console.say_table(("Worker", "Name", "Currency", "Earned", "Paid", "Owed"), owed.to_numpy(), left=3)


@app.command()
def erase(
    worker: WorkerId,
    study: Study = None,
    live: Live = False,
    db: Db = None,
    yes: Sure = False,
    json: Json = False,
) -> None:
    """Erase a worker's answers and personal data from the market. The accounts stay whole."""
    from crowdjury.api import market

    if debt := market.debt_to(worker, study=study, db=db, live=live):
        console.note(debt)
    console.confirm(f"Erase the name and answers of {worker} for good{', unpaid' if debt else ''}?", yes=yes)
    owed = market.erase(worker, study=study, db=db, live=live)
    if json:
        return console.say_json({"owed": owed})
    debts = "".join(f" They are still owed {debt}." for debt in owed)
    return console.say(f"Erased.{debts} Requesters and backups keep their own copies.")


def _say_invites(links: Sequence["Invite"], *, json: bool) -> None:
    if any(link.link.startswith("http://127.0.0.1") for link in links):
        console.note("These links work on this machine only. For other people, give the market a public URL.")
    if json:
        return console.say_json({"invites": links})
    rows = ((i.worker_id or "group", i.name, i.country, f"{i.joined}/{i.places}", i.link) for i in links)
    return console.say_table(("Worker", "Name", "Country", "Joined", "Link"), rows, left=5)
