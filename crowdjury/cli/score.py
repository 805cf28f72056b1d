"""The `score` command."""

from collections.abc import Hashable
from math import isnan
from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console

app = typer.Typer()

System = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="The column that names the system, or several, such as model,prompt."),
]
Column = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=HEADER", help="Which column of the outputs is the item, system or output."),
]


@app.command()
def score(
    outputs: Annotated[list[Path], typer.Argument(help="Tables of item, system and output, or one output a line.")],
    references: Annotated[Path, typer.Argument(help="A table of item and reference, or one reference a line.")],
    metric: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="meteor, rouge-l, bertscore or semeval; repeat for several. The first ranks the systems. "
            "Default: meteor and rouge-l.",
        ),
    ] = None,
    reference: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A further file of references.")] = None,
    system: System = None,
    model: Annotated[
        str | None, typer.Option(help="BERTScore's model: a Hugging Face name or a folder. Default: roberta-large.")
    ] = None,
    layer: Annotated[int | None, typer.Option(help="BERTScore's layer. Default: the usual one for the model.")] = None,
    device: Annotated[str | None, typer.Option(help="Such as cpu or cuda:1. Default: a GPU if there is one.")] = None,
    per_output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each output's scores, as .csv, .xlsx or .jsonl.")
    ] = None,
    column: Column = None,
    reference_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=HEADER", help="Which column of the references is the item, reference or count."),
    ] = None,
    encoding: console.Encoding = None,
    json: console.Json = False,
) -> None:
    """Rank systems by automatic metrics against references."""
    from crowdjury.api.score import score
    from crowdjury.files.names import parse_columns

    with console.progress() as progress:
        scores = score(
            outputs,
            [references, *(reference or ())],
            metric or (),
            system=system or (),
            model=model,
            layer=layer,
            device=device,
            per_output=per_output,
            columns=parse_columns(column),
            reference_columns=parse_columns(reference_column),
            encoding=encoding,
            progress=progress,
        )
    if json:
        console.say_json({name: getattr(scores, name) for name in ("systems", "signatures", "missing", "notes")})
        return
    rows = [
        (row["system"], f"{row['items']:,}", f"{row['outputs']:,}", *(_cell(row, name) for name in scores.columns))
        for row in scores.systems.to_dict("records")
    ]
    console.say_table(("System", "Items", "Outputs", *scores.titles.values()), rows)
    console.say("\nScores run from 0 to 100, with 95% intervals over items.")
    for line in (*scores.notes, *scores.signatures.values()):
        console.say(line)


def _cell(row: dict[Hashable, float], name: str) -> str:
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if isnan(value):
        return "-"
    return f"{value:.2f}" if isnan(low) else f"{value:.2f} [{low:5.2f}, {high:5.2f}]"
