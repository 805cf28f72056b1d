"""From outputs to entries: the things put to workers, sampled and ordered from the study's seed."""

import hashlib
import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Output(NamedTuple):
    system: str
    number: int  # its place among the system's outputs for the item, from 1
    text: str


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    prompt: str  # what workers see: the name, unless the user gave an input
    outputs: tuple[Output, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    """No text for writing, one for judging, two for comparing.

    `credits` are the outputs that it stands for, as (system, number): all that share its one text,
    or one for each of its two.
    """

    prompt: str
    texts: tuple[str, ...]
    credits: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True)
class Known:
    """An entry whose right answers are known: a test question, a hidden check or a rehearsal's truth."""

    entry: Entry
    field: int
    right: tuple[float, ...]


def seeded(*parts: object) -> random.Random:
    """A generator that depends only on `parts`, so that one item's draw never shifts another's."""
    return random.Random(repr(parts))


def in_random_order(items: Iterable[Item], seed: int) -> list[Item]:
    """The publishing order. It does not depend on the order of rows in the user's file."""
    return sorted(items, key=lambda item: hashlib.sha256(repr((seed, item.name)).encode()).digest())


def sample(item: Item, per_system: int | Literal["all"], seed: int) -> Item:
    """Keep `per_system` outputs of each system, drawn without replacement."""
    kept: list[Output] = []
    for system, outputs in _by_system(item.outputs).items():
        everything = per_system == "all" or per_system == len(outputs)
        kept += outputs if everything else sorted(seeded(seed, item.name, system).sample(outputs, int(per_system)))
    return Item(item.name, item.prompt, tuple(kept))


def entries_of(item: Item, texts: int, seed: int) -> list[Entry]:
    """Return the item's entries in a seeded order that says nothing of their systems."""
    if texts == 0:
        return [Entry(item.prompt, ())]
    draw = seeded(seed, item.name)
    entries = list(_distinct_texts(item) if texts == 1 else _pairs(item, draw))
    draw.shuffle(entries)
    return entries


def _distinct_texts(item: Item) -> Iterator[Entry]:
    credits: dict[str, list[tuple[str, int]]] = {}
    for output in item.outputs:
        credits.setdefault(output.text, []).append((output.system, output.number))
    return (Entry(item.prompt, (text,), tuple(credited)) for text, credited in credits.items())


def _pairs(item: Item, draw: random.Random) -> Iterator[Entry]:
    for first, second in itertools.combinations(_by_system(item.outputs).values(), 2):
        for pair in zip(first, second, strict=False):
            a, b = draw.sample(pair, 2)
            yield Entry(item.prompt, (a.text, b.text), ((a.system, a.number), (b.system, b.number)))


def _by_system(outputs: Sequence[Output]) -> Mapping[str, list[Output]]:
    systems: dict[str, list[Output]] = {}
    for output in sorted(outputs):
        systems.setdefault(output.system, []).append(output)
    return systems
