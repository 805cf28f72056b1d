"""The data of Coil and Shwartz 2023: fetch it and count it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdjury.compounds import dataset, sources
from crowdjury.files.outputs import read_items
from crowdjury.progress import Progress, silent


@dataclass(frozen=True)
class Fetched:
    files: list[str]
    new: list[str]  # those that were not there yet
    credits: str


@dataclass(frozen=True)
class Stats:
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
