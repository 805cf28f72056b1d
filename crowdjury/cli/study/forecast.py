"""The options and the lines of `plan` that concern power and savings."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli.console import say, say_table

if TYPE_CHECKING:
    from crowdjury.api.forecast import Forecast

Difference = Annotated[float | None, typer.Option(help="Ask what it takes to detect this difference, in score points.")]
Width = Annotated[float | None, typer.Option(help="Ask what it takes to make every 95% interval this wide.")]
Score = Annotated[float | None, typer.Option(help="The best system's expected score. Default: 80% of the scale.")]
Workers = Annotated[int, typer.Option(help="How many people are expected to share the work.")]
Pilot = Annotated[Path | None, typer.Option(help="A pilot's study folder or file of votes, in place of assumptions.")]
Question = Annotated[str | None, typer.Option(help="The question of the form to plan for. Default: the first.")]


def show(forecast: "Forecast | None") -> None:
    """Print what the study can detect, what each way of collecting would cost, and the cheapest design."""
    if forecast is None:
        return
    say(f"\nWith fixed votes on every item, the widest 95% interval should be about {forecast.width:.3g} wide.")
    if forecast.too_small:
        say("There are too few items to find any difference between systems reliably.")
    elif forecast.detectable is not None:
        chance = ""
        if forecast.power is not None:
            chance = f", and the one asked about {min(forecast.power, 99):.0f}% of the time"
        say(f"A difference of {forecast.detectable:.3g} would be found four times in five{chance}.")
    for need in forecast.needs.to_dict("records"):
        if need["items"] is None:
            say(f"More items alone cannot {need['goal']}: it takes more workers (--workers).")
        else:
            say(f"To {need['goal']}: {need['items']:,} items, {need['votes']:,} votes, {need['cost']}.")
    say()
    rows = (
        (
            way["way"],
            way["note"],
            f"{way['items']:,}",
            f"{way['votes']:,}",
            way["cost"],
            way["baseline"],
            f"{way['saving']:.0f}%" if way["saving"] >= 0.5 else "none",
        )
        for way in forecast.ways.to_dict("records")
    )
    say_table(("way to collect", "", "items", "votes", "cost", "against", "saving"), rows, left=2)
    if len(forecast.ways) > 1:
        say("Each saving is against the smallest fixed design that is right as often, or else the whole study.")
    for advice in forecast.advice.to_dict("records"):
        say(f"\nThe cheapest way to {advice['goal']} costs about {advice['cost']}. Under [collect], set")
        for key, value in advice["settings"].items():
            say(f"  {key} = {json.dumps(value)}")
        if advice["note"]:
            say(advice["note"])
    if forecast.advice.empty:
        say("To have the cheapest design proposed, pass --difference or --width, within what these items can show.")
    say(f"\n{forecast.basis}")
