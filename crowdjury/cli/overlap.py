"""The `overlap` command."""

from math import isnan
from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.score import Column, System

app = typer.Typer()

_BANDS = {"never": "0 times", "rarely": "1-5", "often": "Over 5"}

Field = Annotated[str, typer.Option(help="The field of a JSON record that holds its text.")]
Jobs = Annotated[int | None, typer.Option(help="How many processes count. Default: one per core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Count on the Dask cluster with this scheduler: tcp://HOST:PORT.")
]


@app.command()
def overlap(
    outputs: Annotated[Path, typer.Argument(help="A table of outputs, or of verdicts with their text.")],
    corpus: Annotated[list[str], typer.Argument(help="Files or folders of text or JSON Lines, plain or compressed.")],
    verdicts: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Verdicts on the outputs, from export or analyze.")
    ] = None,
    also: Annotated[
        list[Path] | None, typer.Option(metavar="OUTPUTS", help="Another test set's or system's outputs.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the figure, tables and finished shards.")] = Path("overlap"),
    field: Field = "text",
    document: Annotated[
        str, typer.Option(metavar="line|file", help="What makes one document in a text file.")
    ] = "line",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    system: System = None,
    column: Column = None,
    encoding: Annotated[str | None, typer.Option(help="The outputs' text encoding. The corpus is UTF-8.")] = None,
    json: console.Json = False,
) -> None:
    """Count the outputs' 3-, 4- and 5-grams in a corpus, and draw Figure 2.

    If a run stops, the same command goes on from the shards that it finished.
    """
    from crowdjury.api.overlap import overlap
    from crowdjury.files.names import parse_columns

    with console.progress() as progress:
        result = overlap(
            [outputs, *(also or ())],
            corpus,
            verdicts=verdicts or None,
            out=out,
            system=system or (),
            field=field,
            document=document,
            jobs=jobs,
            scheduler=scheduler,
            columns=parse_columns(column),
            encoding=encoding,
            progress=progress,
        )
    if json:
        console.say_json({name: value for name, value in vars(result).items() if name != "ngrams"})
        return
    console.say(f"Percent of n-grams by their count in {result.documents:,} documents ({result.words:,} words)\n")
    bands = result.bands.rename(columns={"system": "System", "test_set": "Test set", "verdict": "Outputs"})
    names = [name for name in ("System", "Test set", "Outputs") if bands[name].ne("").any()]
    rows = [
        (*(row[name] for name in names), row["n"], f"{row['ngrams']:,}", *(f"{row[b]:.1f}" for b in _BANDS))
        for row in bands.to_dict("records")
    ]
    console.say_table((*names, "n", "N-grams", *_BANDS.values()), rows, left=len(names))
    console.say()
    for row in result.copied.to_dict("records"):
        share = "none" if isnan(row["from_correct"]) else f"{row['from_correct']:.1f}%"
        console.say(
            f"{', '.join(filter(None, (row['system'], row['test_set'])))}: {share} of {row['copied']:,} copied n-grams "
            f"come from correct outputs, as do {row['all_from_correct']:.1f}% of all {row['ngrams']:,} judged."
        )
    for line in (*result.notes, result.signature, "Wrote " + ", ".join(map(str, result.files))):
        console.say(line)
