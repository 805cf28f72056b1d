"""The `compounds` commands, and those of them that prepare data."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli.compounds import systems as compounds_systems
from crowdjury.cli.compounds.systems import Data, Seed
from crowdjury.cli.console import Encoding, Json, note, progress, say, say_json, say_table
from crowdjury.cli.overlap import Field, Jobs, Scheduler

app = typer.Typer(help="The data and systems of the noun-compound papers.", no_args_is_help=True)
app.add_typer(compounds_systems.app)

NewFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the results and the study.")]


@app.command()
def fetch(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the files.")],
    source: Annotated[
        str, typer.Option("--from", help="A host laid out as GitHub's, or a folder that holds the files.")
    ] = "https://raw.githubusercontent.com",
    json: Json = False,
) -> None:
    """Get the papers' public data, verified by checksum."""
    from crowdjury.api import compounds_data

    with progress() as show:
        fetched = compounds_data.fetch(folder, source=source, progress=show)
    if json:
        say_json(vars(fetched))
        return
    say(f"{len(fetched.files)} verified files are in {folder} ({len(fetched.new)} new).\n\n{fetched.credits}")


@app.command()
def stats(folder: Data, encoding: Encoding = None, json: Json = False) -> None:
    """Print Table 1: the size of each split."""
    from crowdjury.api import compounds_data

    found = compounds_data.stats(folder, encoding=encoding)
    if json:
        say_json(vars(found))
        return
    table = found.table
    counts = {"#NCs": table["compounds"], "#paraphrases": table["paraphrases"]}
    header = ["", *(table["version"].str.capitalize() + " " + table["split"])]
    say_table(header, ([name, *(f"{count:,}" for count in row)] for name, row in counts.items()))
    say()
    for version, shared in found.overlap.items():
        named = f" ({', '.join(shared)})" if 0 < len(shared) <= 5 else ""
        say(f"Compounds in both train and a held-out split of the {version} set: {len(shared)}{named}")
    if found.novel is not None:
        say(f"Novel compounds: {found.novel}")


@app.command()
def examples(
    outputs: Annotated[list[Path], typer.Argument(help="Files of systems' paraphrases.")],
    compound: Annotated[list[str] | None, typer.Option(help="Show this one; repeat for more. Default: five.")] = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Print Table 2: each system's first paraphrase of a few compounds."""
    from crowdjury.api import compounds_data

    shown = compounds_data.examples(outputs, compounds=compound or (), seed=seed, encoding=encoding)
    if json:
        say_json({"examples": shown})
        return
    header = ["NC", *shown["system"].unique()]
    say_table(header, ([item, *own] for item, own in shown.groupby("item", sort=False)["output"]), left=len(header))


@app.command()
def revise(
    data: Data,
    folder: NewFolder,
    additions: Annotated[
        int, typer.Option(help="New candidates per compound, from synonyms and from merging each.")
    ] = 10,
    seed: Seed = 0,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Clean and extend the SemEval set, for people to check."""
    from crowdjury.api import compounds_sets

    revised = compounds_sets.revise(data, folder, additions=additions, seed=seed, encoding=encoding)
    changed, asked = revised.changes["step"].value_counts(), revised.candidates["system"].value_counts()
    if json:
        say_json({"changes": changed.to_dict(), "candidates": asked.to_dict(), "study": revised.study})
        return
    rows = [
        ("Removed from test: the compound is in train", changed.get("overlap", 0)),
        ("Spacing or punctuation mended", changed.get("tidied", 0)),
        ("Removed: catch-all", changed.get("catch-all", 0)),
        ("Removed: repeated", changed.get("repeated", 0)),
        ("To judge: original", asked.get("original", 0)),
        ("To judge: new, by a verb's synonym", asked.get("synonym", 0)),
        ("To judge: new, by merging two", asked.get("merge", 0)),
    ]
    say_table(["", "Paraphrases"], ((name, f"{count:,}") for name, count in rows))
    say(f"\nEvery change is in {folder / 'changes.csv'}, and the set so far in {folder / 'mechanical'}.")
    _say_next_steps(folder, revised.study)


@app.command()
def mine(
    candidates: Annotated[Path, typer.Argument(help="A table of compounds, or a text file with one per line.")],
    folder: NewFolder,
    corpus: Annotated[list[Path], typer.Argument(help="Files or folders of text or JSON Lines, plain or compressed.")],
    rarest: Annotated[int | None, typer.Option(help="Keep this many. Default: 500, unless --under is given.")] = None,
    under: Annotated[int | None, typer.Option(help="Keep those with fewer occurrences, such as 250.")] = None,
    seed: Seed = 0,
    field: Field = "text",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Find rare compounds for a test set, for people to check."""
    from crowdjury.api import compounds_sets

    with progress() as show:
        mined = compounds_sets.mine(
            candidates,
            folder,
            corpus,
            rarest=rarest,
            under=under,
            seed=seed,
            field=field,
            jobs=jobs,
            scheduler=scheduler,
            encoding=encoding,
            progress=show,
        )
    if json:
        say_json(vars(mined))
        return
    table = mined.compounds
    flags = table.loc[table["rare"], "flag"].value_counts()
    rows = [
        ("Candidates", len(table)),
        ("Never occur", table["occurrences"].eq(0).sum()),
        ("Kept as rare", table["rare"].sum()),
        ("Flagged: likely a name", flags.get("name", 0)),
        ("Flagged: likely misspelt", flags.get("misspelling", 0)),
        ("Flagged: part of a longer expression", flags.get("part", 0)),
        ("To judge", flags.get("", 0)),
    ]
    say_table(["", "Compounds"], ((name, f"{count:,}") for name, count in rows))
    say(f"\nCounts in {mined.words:,} words, and the reason for each flag, are in {folder / 'counts.csv'}.")
    _say_next_steps(folder, mined.study)


@app.command()
def finish(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `revise` or `mine` wrote.")],
    verdicts: Annotated[
        Path | None, typer.Option(help="candidates.csv with a yes/no `label` column added. Default: the study's.")
    ] = None,
    skip_undecided: Annotated[bool, typer.Option("--skip-undecided", help="Leave out what has no verdict.")] = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write the revised or mined set from people's verdicts."""
    from crowdjury.api import compounds_sets

    done = compounds_sets.finish(folder, verdicts=verdicts, skip_undecided=skip_undecided, encoding=encoding)
    if done.origin in ("simulated", "sandbox"):
        note(f"{done.origin.upper()}: these verdicts come from a rehearsal, not from a live run.")
    if json:
        say_json(vars(done))
        return
    say_table(["Split", "Made by", "Accepted", "Rejected", "Undecided"], done.tally.itertuples(index=False), left=2)
    say(f"\nThe set is in {done.folder}.")


def _say_next_steps(folder: Path, study: Path) -> None:
    say(f"Next: crowdjury plan {study}, crowdjury run {study}, then crowdjury compounds finish {folder}")
