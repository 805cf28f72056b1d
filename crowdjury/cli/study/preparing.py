"""The commands that come before spending: `init`, `add`, `preview` and `plan`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Encoding, Json, Yes
from crowdjury.cli.study import forecast
from crowdjury.cli.study.judge import Judges
from crowdjury.cli.study.options import Endpoint, Folder, Run
from crowdjury.errors import InputError

if TYPE_CHECKING:
    from crowdjury.hits.items import Item

app = typer.Typer()
_LINES_SHOWN, _CHARACTERS_SHOWN = 6, 400
System = Annotated[list[str] | None, typer.Option(help="The columns that name a system, as model,shots.")]
Inputs = Annotated[Path | None, typer.Option(help="The inputs, joined by id, line or file name, as MT-Bench's.")]
Column = Annotated[list[str] | None, typer.Option(metavar="NAME=HEADER", help="Which column is which.")]
Reasoning = Annotated[bool, typer.Option("--reasoning", help="Show a chat model's hidden reasoning.")]


@app.command()
def init(
    folder: Folder,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="item, system, output; a file or a folder per system; or chat logs."),
    ] = None,
    task: Annotated[
        str, typer.Option(help="accept, write, likert, pairwise, category, rank, best-worst, esa, mqm, mos or mushra.")
    ] = "accept",
    lab: Annotated[bool, typer.Option("--lab", help="For unpaid colleagues: no filters, test or timers.")] = False,
    language: Annotated[str | None, typer.Option(help="The workers' language: en, ar, de, es or zh.")] = None,
    per_system: Annotated[
        str | None, typer.Option(help="Outputs per system and item, or all. Default: the task's.")
    ] = None,
    test_set: Annotated[str | None, typer.Option(help="Its name in Table 4. Default: the folder's.")] = None,
    test: Annotated[Path | None, typer.Option(help="Qualification questions: item, output, label.")] = None,
    checks: Annotated[Path | None, typer.Option(help="Known answers to hide on pages: item, output, label.")] = None,
    practice: Annotated[Path | None, typer.Option(help="Unscored first pages: item, output, label, why.")] = None,
    references: Annotated[Path | None, typer.Option(help="References, for automatic metrics.")] = None,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any key of study.toml, as pay.cap=50.")
    ] = None,
    system: System = None,
    inputs: Inputs = None,
    column: Column = None,
    reasoning: Reasoning = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Start a study: write a commented study.toml."""
    from crowdjury.api.study import create
    from crowdjury.files.names import parse_columns

    named = {"workers.test": test, "quality.checks": checks, "page.practice": practice, "inputs.references": references}
    study = create.init(
        folder,
        *files or (),
        task=task,
        lab=lab,
        language=language,
        per_system=per_system,
        test_set=test_set,
        settings={key: path for key, path in named.items() if path} | dict(map(_setting, set_ or ())),
        system=system or (),
        inputs=inputs,
        columns=parse_columns(column),
        encoding=encoding,
        reasoning=reasoning,
        tell=console.note,
    )
    items, systems = (len(study.items), study.systems) if study else (0, [])
    if json:
        return console.say_json({"study": folder / "study.toml", "task": task, "items": items, "systems": systems})
    console.say(f"Wrote {folder / 'study.toml'}.")
    if not study:
        return console.say(f"Next: fill in the empty table in {folder}, then: crowdjury plan {folder}")
    each = f", {study.settings.inputs.per_system} per item from each of: {', '.join(systems)}" if systems else ""
    console.say(f"{items:,} items{each}.")
    _show_first(study.items[0])
    if study.settings.is_lab:
        return console.say(f"Next, with your colleagues' names: crowdjury lab {folder} ann bob cat")
    return console.say(f"Next: crowdjury preview {folder}, crowdjury plan {folder}, crowdjury run {folder} --simulate")


@app.command()
def add(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="New outputs or items, as for init.")],
    system: System = None,
    inputs: Inputs = None,
    column: Column = None,
    reasoning: Reasoning = False,
    encoding: Encoding = None,
    run: Run = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Add systems or items to a running or finished study."""
    from crowdjury.api.study import adding
    from crowdjury.files.names import parse_columns

    with console.progress() as progress:
        added = adding.add(
            folder,
            *files,
            system=system or (),
            inputs=inputs,
            columns=parse_columns(column),
            encoding=encoding,
            reasoning=reasoning,
            run=run,
            confirm=console.asking(yes=yes),
            progress=progress,
        )
    if json:
        return console.say_json(vars(added))
    console.say(added.summary)
    if added.hits and added.lab:
        return console.say(f"Next: crowdjury lab {folder}")
    if added.hits:
        flags = {"live": " --live", "simulated": " --simulate", "sandbox": ""}
        return console.say(f"Next: crowdjury run {folder}{flags.get(added.run or '', f' --endpoint {added.run}')}")
    return None


@app.command()
def preview(
    folder: Folder, pages: Annotated[int, typer.Option(min=1, help="Pages of each stage.")] = 5, json: Json = False
) -> None:
    """Write the pages as workers will see them."""
    from crowdjury.api.study import planning

    index, *written = planning.preview(folder, pages=pages)
    if json:
        return console.say_json({"index": index, "pages": written})
    return console.say(f"Wrote {len(written):,} pages. Open {index.resolve().as_uri()}")


@app.command()
def plan(
    folder: Folder,
    endpoint: Endpoint = None,
    difference: forecast.Difference = None,
    width: forecast.Width = None,
    score: forecast.Score = None,
    workers: forecast.Workers = 30,
    pilot: forecast.Pilot = None,
    judges: Judges = None,
    question: forecast.Question = None,
    json: Json = False,
) -> None:
    """Show cost, pay and power before spending."""
    from crowdjury.api.study import planning

    planned = planning.plan(
        folder,
        endpoint=endpoint,
        difference=difference,
        width=width,
        score=score,
        workers=workers,
        pilot=pilot,
        judges=judges or (),
        question=question,
    )
    if json:
        return console.say_json(vars(planned))
    console.say("\n".join([str(planned), *(f"Warning: {warning}" for warning in planned.warnings)]))
    return forecast.show(planned.forecast)


def _show_first(item: "Item") -> None:
    """Print the start of an item's input and of one output, so that a file that was misread is seen at once."""
    from crowdjury.hits.content import NoInput

    shown = {
        "input": item.input,
        "reference": item.reference,
        "output": item.outputs[0].content if item.outputs else None,
    }
    for name, content in shown.items():
        if content is not None and content.format != NoInput.format:
            start = "\n".join(content.text[:_CHARACTERS_SHOWN].split("\n")[:_LINES_SHOWN])
            console.say(f"The first {name}, which workers get as {content.format}:")
            if start != content.text:
                start += " [...]"
            console.say(textwrap.indent(start, "  | ", lambda line: True))


def _setting(text: str) -> tuple[str, object]:
    """Read KEY=VALUE, where a value that is not TOML is plain text."""
    import tomllib

    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text!r} needs the form KEY=VALUE, such as --set collect.way=thrifty.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
