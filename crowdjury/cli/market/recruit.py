"""The `market recruit` commands."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.market.options import Db, Live, Requester, Study
from crowdjury.errors import InputError

if TYPE_CHECKING:
    from crowdjury.api.prolific import Recruiting

app = typer.Typer(help="Recruit and pay workers through Prolific.", no_args_is_help=True)


@app.command()
def prolific(
    study: Study = None,
    db: Db = None,
    live: Live = False,
    requester: Requester = None,
    minutes: Annotated[int, typer.Option(help="The length of one paid sitting.")] = 10,
    seconds: Annotated[
        float | None, typer.Option(help="How long one HIT takes. Default: what its reward buys at $12 or £9 an hour.")
    ] = None,
    workspace: Annotated[str | None, typer.Option(help="The workspace that pays, if you have several.")] = None,
    project: Annotated[
        str | None, typer.Option(help='The project to file the study under. Default: "crowdjury".')
    ] = None,
    signed_urls: Annotated[bool, typer.Option("--signed-urls", help="Verify Prolific's signed study URL.")] = False,
    yes: console.Yes = False,
    json: console.Json = False,
) -> None:
    """Bring people from Prolific to a requester's open HITs, or resume doing so. Set PROLIFIC_TOKEN first."""
    from crowdjury.api.market import opened
    from crowdjury.api.prolific import recruit

    def ask(quote: str) -> bool:
        console.note(quote)
        console.confirm("Spend this on Prolific?", yes=yes)
        return True

    with opened(study, db, live) as market:
        where = {"workspace": workspace, "project": project, "requester": requester}
        _show(recruit(market, confirm=ask, minutes=minutes, seconds=seconds, signed_urls=signed_urls, **where), json)


@app.command()
def status(study: Study = None, db: Db = None, live: Live = False, json: console.Json = False) -> None:
    """Show the studies on Prolific, what each person was paid, and what needs a decision."""
    from crowdjury.api import prolific as recruiting
    from crowdjury.api.market import opened

    with opened(study, db, live) as market:
        _show(recruiting.status(market), json)


@app.command()
def pause(
    study: Study = None,
    db: Db = None,
    live: Live = False,
    end: Annotated[bool, typer.Option("--end", help="Stop the study for good, which frees its unused places.")] = False,
    json: console.Json = False,
) -> None:
    """Let nobody new in. People who are at work finish and are paid."""
    from crowdjury.api import prolific as recruiting
    from crowdjury.api.market import opened

    with opened(study, db, live) as market:
        _show(recruiting.pause(market, end=end), json)


@app.command()
def settle(
    submission: Annotated[str, typer.Argument(help="A submission that `status` says needs you.")],
    study: Study = None,
    pay: Annotated[bool, typer.Option("--pay", help="Pay them now.")] = False,
    paid: Annotated[bool, typer.Option("--paid", help="They have the money already.")] = False,
    no_pay: Annotated[
        bool, typer.Option("--no-pay", help="Do not pay. A submission that awaits review is rejected.")
    ] = False,
    db: Db = None,
    live: Live = False,
    json: console.Json = False,
) -> None:
    """Decide a submission that the market cannot settle by itself. Look at it on Prolific's site first."""
    from crowdjury.api import prolific as recruiting
    from crowdjury.api.market import opened

    if [pay, paid, no_pay].count(True) != 1:
        raise InputError("Give exactly one of --pay, --paid and --no-pay.")
    with opened(study, db, live) as market:
        _show(recruiting.settle(market, submission, paid=paid, pay=None if paid else pay), json)


@app.command("stand-in")
def stand_in(
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8600,
    currency: Annotated[str, typer.Option(help="USD or GBP.")] = "USD",
) -> None:
    """Serve a stand-in for Prolific on this machine, with play money, to try a study by hand."""
    from crowdjury.api import prolific as recruiting

    with recruiting.stand_in(port, currency) as url, suppress(KeyboardInterrupt):
        console.say(f"PROLIFIC_API_URL={url}")
        console.note(
            f"Set that, and any PROLIFIC_TOKEN, where you run the study. Take part at {url}. Ctrl+C ends this."
        )
        while True:
            time.sleep(60)


def _show(result: "Recruiting", json: bool) -> None:
    if json:
        console.say_json(vars(result))
        return
    if result.studies.empty:
        console.say("This market has not recruited on Prolific.")
        return
    for study in result.studies.itertuples():
        agreed = ", as in Prolific's accounts" if study.reconciled and study.charged.cents else ""
        console.say(f"{study.title} ({study.study or 'no study yet'}): {study.state}; {study.status} on Prolific.")
        console.say(f"  {study.taken:,} of {study.places:,} places taken. Charged with fees: {study.charged}{agreed}.")
        if study.problem:
            console.say(f"  Problem: {study.problem}")
    if not result.sittings.empty:
        console.say()
        console.say_table(
            ("submission", "worker", "on Prolific", "here", "next", "HITs", "minutes", "paid", "owed"),
            [
                (
                    *(s.submission, s.worker or "-", s.status, s.outcome or "-"),
                    "NEEDS YOU" if s.step == "operator" else s.note or "-",
                    *(s.hits, f"{s.seconds / 60:.1f}", s.paid, s.owed),
                )
                for s in result.sittings.itertuples()
            ],
            left=5,
        )
    for sitting in result.sittings[result.sittings["step"] == "operator"].itertuples():
        console.say(
            f"\n{sitting.submission}: {sitting.note}\n  Decide with `market recruit settle`, --pay, --paid or --no-pay."
        )
