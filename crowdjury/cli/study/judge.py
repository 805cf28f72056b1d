"""The `judge` command, and the options with which `report` and `analyze` take judges."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json, Yes
from crowdjury.cli.study.options import Folder

app = typer.Typer()

Judges = Annotated[
    list[Path] | None,
    typer.Option(
        "--judges",
        metavar="FILE",
        help="Automatic judges to check: votes with `judge` in place of `worker`. May be repeated.",
    ),
]
Epsilon = Annotated[
    float | None,
    typer.Option(
        help="How far a judge may trail an annotator: 0.2 for experts, 0.15 if trained. Default: 0.1, for a crowd."
    ),
]


@app.command()
def judge(
    folder: Folder,
    model: Annotated[str, typer.Option(metavar="NAME", help="The endpoint's model, a Hugging Face name or a folder.")],
    base_url: Annotated[
        str | None, typer.Option(help="An OpenAI-compatible API; its key is OPENAI_API_KEY. Default: this machine.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The judge's name in the report. Default: the model's.")] = None,
    limit: Annotated[int | None, typer.Option(help="Judge only the first so many items, as a trial.")] = None,
    temperature: Annotated[float, typer.Option(help="OpenAI's reasoning models take only 1.")] = 0.0,
    max_tokens: Annotated[int, typer.Option(help="The longest reply, reasoning included.")] = 1024,
    seed: Annotated[int, typer.Option(help="Seeds the sampling.")] = 0,
    schema: Annotated[bool, typer.Option(help="Hold the model to the reply's JSON schema.")] = True,
    jobs: Annotated[int, typer.Option(help="Requests to an endpoint at a time.")] = 4,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or mps. Default: a GPU if there is one.")] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the answers to this .csv, .xlsx or .jsonl.")] = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Have a language model answer the study's form, for the report to check against people."""
    from crowdjury.api.judge import judge
    from crowdjury.wording import counted

    with console.progress() as progress:
        done = judge(
            folder,
            model=model,
            base_url=base_url,
            name=name,
            limit=limit,
            temperature=temperature,
            max_tokens=max_tokens,
            seed=seed,
            schema=schema,
            jobs=jobs,
            device=device,
            out=out,
            confirm=console.asking(yes=yes),
            progress=progress,
        )
    if json:
        return console.say_json(vars(done) | {"answers": len(done.answers)})
    console.say(
        f"{done.judge}: {counted(len(done.answers), 'answer')}, and {len(done.unreadable):,} that cannot be read. "
        f"{counted(done.requests, 'request')} made now, and {done.cached:,} answered before."
    )
    if done.prompt_tokens:
        console.say(f"It read {done.prompt_tokens:,} tokens and wrote {done.reply_tokens:,}.")
    for remark in done.notes:
        console.note(remark)
    return console.note(f"Once people have voted, `crowdjury report {folder}` says whether to trust it.")
