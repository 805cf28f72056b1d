"""Fetch the data of Coil and Shwartz 2023, and make their Tables 1 and 2: its sizes, and examples of paraphrases."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdjury.compounds.data import dataset, sources
from crowdjury.errors import InputError
from crowdjury.files.outputs import Sources, read_items, read_outputs
from crowdjury.progress import Progress, silent


@dataclass(frozen=True)
class Fetched:
    """The result of `fetch`."""

    files: list[str]
    new: list[str]  # those that were not there yet
    credits: str


@dataclass(frozen=True)
class Stats:
    """The result of `stats`."""

    table: pd.DataFrame  # version ("original" or "revised"), split, compounds, paraphrases
    overlap: dict[str, list[str]]  # for each version, the training compounds that dev or test holds too
    novel: int | None  # compounds in the novel test set, if the folder has one


def fetch(folder: str | Path, *, source: str | Path = sources.GITHUB, progress: Progress = silent) -> Fetched:
    """Put the papers' public files in `folder`, from GitHub, a mirror of it or a folder. Checksums must match."""
    new = sources.fetch(sources.SOURCES, Path(folder), str(source), progress)
    return Fetched([file.name for file in sources.SOURCES], new, sources.credits(sources.SOURCES))


def stats(folder: str | Path, *, encoding: str | None = None) -> Stats:
    """Return Table 1 for whichever of the original and the revised set `folder` holds. Repeated rows count."""
    folder = Path(folder)
    present = [
        version for version, files in dataset.FILES.items() if any((folder / n).exists() for n in files.values())
    ]
    versions = {
        version: {split: dataset.read_split(folder, version, split, encoding) for split in dataset.FILES[version]}
        for version in present or dataset.FILES
    }
    tables = [dataset.sizes(splits).assign(version=version) for version, splits in versions.items()]
    table = pd.concat(tables, ignore_index=True)[["version", "split", "compounds", "paraphrases"]]
    novel = len(read_items(folder / dataset.NOVEL, encoding=encoding)) if (folder / dataset.NOVEL).exists() else None
    return Stats(table, {version: dataset.overlapping(splits) for version, splits in versions.items()}, novel)


def examples(
    outputs: Sources, *, compounds: Sequence[str] = (), seed: int = 0, encoding: str | None = None
) -> pd.DataFrame:
    """Return Table 2: `item`, `system` and that system's first `output`, which nobody picked for being good.

    Without `compounds`, five are drawn from those that every system paraphrased.
    """
    first = read_outputs(outputs, encoding=encoding).drop_duplicates(["item", "system"])
    table = first.pivot(index="item", columns="system", values="output")[first["system"].unique()].dropna()
    if lacking := [compound for compound in compounds if compound not in table.index]:
        raise InputError(f"Not every system has an output for {lacking[0]!r}. Name another --compound.")
    if table.empty:
        raise InputError("These systems have no compound in common. Name outputs for the same test set.")
    chosen = dict.fromkeys(compounds or random.Random(seed).sample(list(table.index), min(5, len(table))))
    return table.loc[list(chosen)].stack().rename("output").reset_index()
