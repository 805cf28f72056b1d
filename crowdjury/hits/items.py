"""Items and their outputs, sampled and ordered from the study's seed."""

import hashlib
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from crowdjury.hits.content import Content

SystemPair = tuple[str, str]  # in the order of their names
SystemSubset = tuple[str, ...]  # three or more, in the order of their names


class Output(NamedTuple):
    system: str
    number: int  # its place among the system's outputs for the item, from 1
    content: Content


@dataclass(frozen=True)
class Document:
    """The inputs of the items that make up one text, in order. Its name identifies it, however it was loaded."""

    name: str
    segments: tuple[Content, ...] = field(compare=False)


@dataclass(frozen=True, slots=True)
class Item:
    """What the systems were given. Workers see `input`, `reference` and the document, and never `name` or `columns`."""

    name: str
    input: Content
    outputs: tuple[Output, ...] = ()
    reference: Content | None = None
    document: Document | None = field(default=None, compare=False)
    segment: int = 0  # its place in `document.segments`
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # the user's own, such as a domain
    outputs_left_out: int = field(default=0, compare=False)  # by `sample`
    pairs: tuple[SystemPair, ...] | None = field(default=None, compare=False)  # that meet on it; None for all
    subsets: tuple[SystemSubset, ...] | None = field(default=None, compare=False)  # None for one, of all systems

    def by_system(self) -> dict[str, list[Output]]:
        systems: dict[str, list[Output]] = {}
        for output in sorted(self.outputs, key=lambda output: (output.system, output.number)):
            systems.setdefault(output.system, []).append(output)
        return systems


def seeded(*parts: object) -> random.Random:
    """Return a generator that depends only on `parts`, so that one item's draw never shifts another's."""
    return random.Random(repr(parts))


def in_random_order(items: Iterable[Item], seed: int, *, by_document: bool = False) -> list[Item]:
    """Return the publishing order, which does not depend on the order of items in the user's file.

    With `by_document` it is the documents that are shuffled, and their segments stay in order.
    """

    def place(item: Item) -> tuple[bytes, int]:
        name = item.document.name if by_document and item.document else item.name
        return hashlib.sha256(repr((seed, name)).encode()).digest(), item.segment

    return sorted(items, key=place)


def sample(item: Item, per_system: int | Literal["all"], seed: int) -> Item:
    """Keep `per_system` outputs of each system, drawn without replacement."""
    kept: list[Output] = []
    for system, outputs in item.by_system().items():
        if per_system == "all" or per_system == len(outputs):
            kept += outputs
        else:
            drawn = seeded(seed, item.name, system).sample(outputs, per_system)
            kept += sorted(drawn, key=lambda output: output.number)
    return replace(item, outputs=tuple(kept), outputs_left_out=len(item.outputs) - len(kept))
