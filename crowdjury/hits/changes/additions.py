"""The systems and items that were added to a study. Each addition is a numbered folder under `additions/`."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crowdjury.hits.items import Item

FOLDER = "additions"
Tables = Mapping[str, pd.DataFrame]  # `outputs` and `items`, where there are any


@dataclass(frozen=True)
class Addition:
    """The names of the items that are new, and each (item, system) whose outputs are."""

    items: frozenset[str]
    outputs: frozenset[tuple[str, str]]


def addition_files(folder: Path) -> list[dict[str, Path]]:
    """Return the files of each addition, by the table that they hold."""
    folders = itertools.takewhile(Path.is_dir, (folder / FOLDER / str(number) for number in itertools.count(1)))
    names = [f"{table}.{form}" for table in ("outputs", "items") for form in ("csv", "jsonl")]
    return [{Path(name).stem: each / name for name in names if (each / name).is_file()} for each in folders]


def additions_in(parts: Sequence[Tables]) -> tuple[Addition, ...]:
    """Say what each of a study's sets of tables adds to those before it. The first is the study as it began."""
    if len(parts) == 1:
        return ()
    known: set[str] = set()
    found = []
    for tables in parts:
        names = {name for frame in tables.values() for name in frame["item"].unique()}
        cells = zip(tables["outputs"]["item"], tables["outputs"]["system"], strict=True) if "outputs" in tables else ()
        found.append(Addition(frozenset(names - known), frozenset(cells)))
        known |= names
    return tuple(found[1:])


def without(items: Sequence[Item], additions: Sequence[Addition]) -> tuple[Item, ...]:
    """Return the items as they were before these additions."""
    names = {name for addition in additions for name in addition.items}
    cells = {cell for addition in additions for cell in addition.outputs}
    return tuple(
        replace(item, outputs=tuple(output for output in item.outputs if (item.name, output.system) not in cells))
        for item in items
        if item.name not in names
    )
