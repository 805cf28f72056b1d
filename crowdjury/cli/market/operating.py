"""The `market` commands: serving, keys and funds here; people and batches in modules of their own."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json
from crowdjury.cli.market import batches as market_batches
from crowdjury.cli.market import people as market_people
from crowdjury.cli.market import recruit
from crowdjury.cli.market.options import Database, Db, Live, Requester, Study, Sure
from crowdjury.wording import counted

if TYPE_CHECKING:
    from crowdjury.api.market import ServedMarket

app = typer.Typer(help="Run a self-hosted MTurk: its Requester API, its workers and their pay.", no_args_is_help=True)
app.add_typer(market_people.app)
app.add_typer(market_batches.app)
app.add_typer(recruit.app, name="recruit")

TestTries = Annotated[
    int | None, typer.Option(min=1, max=1000, help="Tries at a test that allows retries. At first 2; remembered.")
]
Consent = Annotated[Path | None, typer.Option(help="A text file that workers agree to when they join. Remembered.")]


@app.command()
def serve(
    db: Database,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    public_url: Annotated[str | None, typer.Option(help="Where people reach it through a tunnel or proxy.")] = None,
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Use play money. The first HIT fixes this.")] = False,
    test_tries: TestTries = None,
    consent: Consent = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE|auto", help="The worker site's language, such as de. Remembered.")
    ] = None,
    catalogue: Annotated[Path | None, typer.Option(help="Your own gettext .po file for that language.")] = None,
    rate_limits: Annotated[bool, typer.Option(help="Turn them off only for a load test.")] = True,
    log: Annotated[Path | None, typer.Option(help="Log to this file, which is rotated, and not to stderr.")] = None,
) -> None:
    """Serve a market until it is stopped. The Requester API and the worker site are both at /."""
    from crowdjury.api import market
    from crowdjury.market.server import start_logging

    start_logging(log)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # finish the requests in hand, as for Ctrl+C
    market.serve(
        db,
        host=host,
        port=port,
        public_url=public_url,
        sandbox=sandbox,
        test_tries=test_tries,
        consent=consent,
        language=language,
        catalogue=catalogue,
        rate_limits=rate_limits,
        on_ready=_say_serving,
    )


@app.command()
def start(
    study: Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")],
    live: Live = False,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Move it to this port. Remembered.")] = None,
    test_tries: TestTries = None,
    consent: Consent = None,
    json: Json = False,
) -> None:
    """Start a study's own market in the background, and say where it is."""
    from crowdjury.api import market

    serving = market.start(study, live=live, port=port, test_tries=test_tries, consent=consent)
    return console.say_json(vars(serving)) if json else _say_serving(serving)


@app.command()
def stop(
    study: Study = None,
    live: Annotated[
        bool, typer.Option("--live", help="Stop the study's live market even if its sandbox runs.")
    ] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Pause recruiting and stop serving. Nothing is lost, and links work again after a restart."""
    from crowdjury.api import market

    stopped = market.stop(study, db, live)
    if json:
        return console.say_json({"stopped": stopped})
    hint = " A live market is stopped with --live." if study and stopped == "sandbox" else ""
    return console.say(f"Stopped the {stopped} market.{hint}" if stopped else "It was not running on this machine.")


@app.command()
def status(study: Study = None, live: Live = False, db: Db = None, json: Json = False) -> None:
    """Show progress and money, and the link to the operator's page."""
    from crowdjury.api import market

    state = market.status(study=study, db=db, live=live)
    if problem := market.lost_work(study=study, db=db, live=live):
        console.note(problem)
    if json:
        return console.say_json(vars(state))
    console.say(f"{state.url}: {'play' if state.sandbox else 'real'} money, {counted(len(state.people), 'worker')}.\n")
    header = ("Requester", "Work", "Reward", "HITs", "Assignments", "Open", "In progress", "Submitted", "To review")
    console.say_table(header, (list(vars(work).values()) for work in state.work), left=2)
    console.say()
    header_money = ("Requester", "Funded", "Available", "On hold", "Spent")
    console.say_table(header_money, (list(vars(account).values()) for account in state.accounts))
    return console.say(f"\nOperator's page (keep it to yourself): {state.operator_page}")


@app.command()
def key(
    study: Study = None,
    requester: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose key it is. Default: a new requester's.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="A new requester's currency. Default: USD.")] = None,
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Make a key for the Requester API."""
    from crowdjury.api import market

    made = market.key(requester, currency=currency, study=study, db=db, live=live)
    if json:
        return console.say_json(vars(made))
    console.note(f"A new key for {made.requester}. Its secret is not shown again.")
    return console.say(f"AWS_ACCESS_KEY_ID={made.access_key_id}\nAWS_SECRET_ACCESS_KEY={made.secret_access_key}")


@app.command()
def keys(study: Study = None, live: Live = False, db: Db = None, json: Json = False) -> None:
    """List the keys, without their secrets."""
    from crowdjury.api import market

    found = market.keys(study=study, db=db, live=live)
    if json:
        return console.say_json({"keys": found})
    rows = (
        (k.requester, k.access_key_id, f"{k.created:%Y-%m-%d}", "revoked" if k.revoked else "active") for k in found
    )
    return console.say_table(("Requester", "Key", "Made", "State"), rows, left=4)


@app.command()
def revoke(
    what: Annotated[str, typer.Argument(help="An access key id, an invite link or a worker id.")],
    study: Study = None,
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """End a key, a link or a worker's access, from the next request on."""
    from crowdjury.api import market

    market.revoke(what, study=study, db=db, live=live)
    return console.say_json({"revoked": True}) if json else console.say("Revoked.")


@app.command()
def fund(
    amount: Annotated[str, typer.Argument(help="Such as 50 or 12.50.")],
    study: Study = None,
    requester: Requester = None,
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Let a requester spend this much more. No money moves: you pay the workers."""
    from crowdjury.api import market

    balance = market.fund(amount, requester, study=study, db=db, live=live)
    if json:
        return console.say_json(vars(balance))
    return console.say(f"{balance.requester} has {balance.available} available and {balance.held} on hold.")


@app.command()
def backup(
    destination: Annotated[str, typer.Argument(help="A new file, or an empty database's postgresql:// URL.")],
    study: Study = None,
    live: Live = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Copy a market while it runs. To restore, serve the copy with --db."""
    from crowdjury.api import market

    rows = market.backup(destination, study=study, db=db, live=live)
    if json:
        return console.say_json({"rows": rows})
    return console.say(f"Copied {rows:,} rows. The copy holds keys and workers' links, so keep it private.")


@app.command()
def accept_loss(study: Study = None, live: Live = False, db: Db = None, yes: Sure = False, json: Json = False) -> None:
    """Go on from an older copy of the database, and book the pay for the work that it lacks."""
    from crowdjury.api import market

    if problem := market.lost_work(study=study, db=db, live=live):
        console.note(problem)
        console.confirm("Is the newer file gone for good? The answers in it cannot be recovered.", yes=yes)
    booked = market.accept_loss(study=study, db=db, live=live)
    if json:
        return console.say_json({"booked": booked})
    return console.say(f"Receipts booked: {booked:,}. See `market payouts`." if booked else "Nothing has been lost.")


def _say_serving(serving: "ServedMarket") -> None:
    public = "" if serving.url == serving.endpoint else f", and in public at {serving.url}"
    console.say(f"The market is at {serving.endpoint}{public}. Its money is {'play' if serving.sandbox else 'real'}.")
    console.say(f"Operator's page (keep it to yourself): {serving.operator_page}")
