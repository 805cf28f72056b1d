"""The `compounds` commands that train and run the papers' systems."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdjury.cli.console import Encoding, Json, note, progress, say, say_json, say_table
from crowdjury.cli.overlap import Field

if TYPE_CHECKING:
    from crowdjury.api.compounds_systems import Generated

app = typer.Typer()

Data = Annotated[Path, typer.Argument(metavar="DATA", help="The folder that `fetch` filled.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]
Compounds = Annotated[Path, typer.Argument(help="The compounds to paraphrase, with or without references.")]
Out = Annotated[Path, typer.Argument(help="The .csv, .jsonl or .xlsx file to write; its settings go beside it.")]
Outputs = Annotated[int | None, typer.Option("--outputs", "-n", help="Per compound. Default: one per reference.")]
System = Annotated[str | None, typer.Option(help="The system's name in tables. Default: the model's.")]
TopP = Annotated[float, typer.Option(help="Sample from the likeliest tokens that hold this share.")]
Temperature = Annotated[float, typer.Option(help="Higher is more varied; 0 is greedy.")]
MaxTokens = Annotated[int, typer.Option(help="The longest reply.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. Default: a GPU when there is one.")]
Cache = Annotated[
    Path | None, typer.Option(help="Keeps finished work. Default: crowdjury-cache.db beside the outputs.")
]


@app.command()
def train(
    examples: Annotated[Path, typer.Argument(metavar="TRAIN", help="Compounds with paraphrases to learn from.")],
    dev: Annotated[Path, typer.Argument(help="Held-out ones; training stops when their loss stops falling.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the model goes. A run there is continued.")],
    model: Annotated[str, typer.Option(help="A Hugging Face name or a folder.")] = "google-t5/t5-large",
    learning_rate: Annotated[float, typer.Option(help="Adafactor's, held constant.")] = 5e-5,
    batch_size: Annotated[int, typer.Option(help="Examples per step.")] = 16,
    max_epochs: Annotated[int, typer.Option(help="Stop here even if the loss is still falling.")] = 20,
    seed: Seed = 0,
    device: Device = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Fine-tune T5 on paraphrases."""
    from crowdjury.api import compounds_systems

    with progress() as show:
        trained = compounds_systems.train(
            examples,
            dev,
            folder,
            model=model,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_epochs=max_epochs,
            seed=seed,
            device=device,
            encoding=encoding,
            progress=show,
        )
    if json:
        say_json(vars(trained))
        return
    say_table(["Epoch", "Validation loss"], ((epoch, f"{loss:.4f}") for epoch, loss in enumerate(trained.losses)))
    say(f"\nThe model of epoch {trained.best_epoch} is in {folder}.")
    if not trained.converged:
        note("The loss was still falling. To go on, run this again with a higher --max-epochs.")


@app.command()
def t5(
    compounds: Compounds,
    out: Out,
    model: Annotated[str, typer.Option(help="The folder that `train` wrote, or a Hugging Face name.")],
    outputs: Outputs = None,
    system: System = None,
    top_p: TopP = 0.9,
    temperature: Temperature = 0.7,
    max_tokens: MaxTokens = 64,
    seed: Seed = 0,
    device: Device = None,
    cache: Cache = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Sample paraphrases from a fine-tuned T5."""
    from crowdjury.api import compounds_systems

    with progress() as show:
        generated = compounds_systems.t5(
            compounds,
            out,
            model=model,
            outputs=outputs,
            system=system,
            top_p=top_p,
            temperature=temperature,
            max_tokens=max_tokens,
            seed=seed,
            device=device,
            cache=cache,
            encoding=encoding,
            progress=show,
        )
    _show(generated, out, json)


@app.command()
def few_shot(
    compounds: Compounds,
    out: Out,
    examples: Annotated[Path, typer.Option(help="Compounds with paraphrases to draw the prompt's examples from.")],
    model: Annotated[str, typer.Option(help="The endpoint's name for it, or else a Hugging Face name or folder.")],
    base_url: Annotated[
        str | None,
        typer.Option(help="An OpenAI-compatible API, which is sent OPENAI_API_KEY. Default: run on this machine."),
    ] = None,
    completions: Annotated[bool, typer.Option("--completions", help="Use the completions API, not chat.")] = False,
    shots: Annotated[int, typer.Option(help="Examples in the prompt.")] = 10,
    outputs: Outputs = None,
    system: System = None,
    top_p: TopP = 1.0,
    temperature: Temperature = 1.0,
    max_tokens: MaxTokens = 64,
    seed: Seed = 0,
    jobs: Annotated[int, typer.Option(help="Requests to the endpoint at a time.")] = 4,
    device: Device = None,
    cache: Cache = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Get paraphrases by prompting a language model."""
    from crowdjury.api import compounds_systems

    with progress() as show:
        generated = compounds_systems.few_shot(
            compounds,
            out,
            examples=examples,
            model=model,
            base_url=base_url,
            completions=completions,
            shots=shots,
            outputs=outputs,
            system=system,
            top_p=top_p,
            temperature=temperature,
            max_tokens=max_tokens,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            encoding=encoding,
            progress=show,
        )
    _show(generated, out, json)


@app.command()
def melodi(
    data: Data,
    corpus: Annotated[
        list[Path] | None, typer.Argument(help="Text or JSON Lines for the word space. Without it: baselines only.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The .csv, .jsonl or .xlsx file for the paraphrases.")] = Path("melodi.csv"),
    field: Field = "text",
    seed: Seed = 0,
    cache: Cache = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Train and score MELODI, and print its Table 2."""
    from crowdjury.api import compounds_melodi

    with progress() as show:
        found = compounds_melodi.melodi(
            data, corpus or (), out=out, field=field, seed=seed, cache=cache, encoding=encoding, progress=show
        )
    for sentence in found.notes:
        note(sentence)
    if json:
        say_json({"systems": found.table, "labels": len(found.labels), "file": out, "settings": found.settings})
        return
    rows = ((system, *(f"{score:.3f}" for score in scores)) for system, *scores in found.table.itertuples(index=False))
    say_table(["Model (threshold)", "Isomorphic", "Non-isomorphic", "Published iso.", "Published non-iso."], rows)
    say(f"\n{len(found.labels)} labels. The scorer is a reconstruction, not the organisers' own.")
    if isinstance(space := found.settings.get("space"), dict):
        say("The word space is {nouns:,} by {contexts:,}, from {words:,} words. MELODI used ukWaC.".format(**space))
    say(f"The paraphrases are in {out}.")


def _show(generated: "Generated", out: Path, json: bool) -> None:
    for sentence in generated.notes:
        note(sentence)
    outputs, compounds = len(generated.outputs), generated.outputs["item"].nunique()
    if json:
        say_json(vars(generated) | {"outputs": outputs, "compounds": compounds, "file": out})
        return
    say(f"{outputs:,} paraphrases of {compounds:,} compounds are in {out}, as {generated.settings['system']!r}.")
    say(f"Requests made: {generated.requests:,}. Answered from the cache: {generated.cached:,}.")
