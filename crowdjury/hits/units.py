"""Units: what a person is asked about. Each is an item with one output, a pair, a set of three or more, or none."""

import hashlib
import itertools
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from crowdjury.hits.content import Content
from crowdjury.hits.items import Item, Output, seeded

Role = Literal["real", "check", "test", "practice"]
Subject = Literal["output", "pair", "set", "item", "page"]
SUBJECTS: tuple[Subject, ...] = ("item", "output", "pair", "set")  # of a unit, by its number of outputs
SMALLEST_SET = 3


class Credit(NamedTuple):
    """An output that a unit's responses count for."""

    system: str
    number: int


@dataclass(frozen=True, slots=True)
class Unit:
    """`credits` has an entry for each of `outputs`: a text that several outputs share is shown once.

    An output that is judged `in_document`, between the same system's other outputs, never shares its unit.
    """

    item: Item
    outputs: tuple[Content, ...] = ()
    credits: tuple[tuple[Credit, ...], ...] = ()
    role: Role = "real"
    repeat: int = 0  # the addition in which this earlier output is judged again, to measure drift
    in_document: bool = False

    @property
    def subject(self) -> Subject:
        """Which of a form's questions are asked about it."""
        return SUBJECTS[min(len(self.outputs), SMALLEST_SET)]

    @property
    def times_counted(self) -> int:
        """How many votes one answer on it is: one for each output that shares its text."""
        return len(self.credits[0]) if self.credits else 1

    @property
    def id(self) -> str:
        """A name that depends only on what the unit holds, so that adding or removing others never changes it."""
        # Two units may hold the same texts, from different systems or at different times, and each is judged.
        distinction: object = self.repeat or ()
        if len(self.outputs) > 1:
            distinction = self.credits
        elif self.in_document:
            distinction = (self.credits, self.repeat)
        return unit_id(self.role, self.item.name, [output.source for output in self.outputs], distinction)


def unit_id(role: str, item: str, outputs: list[str], distinction: object) -> str:
    return hashlib.sha256(json.dumps([role, item, outputs, distinction]).encode()).hexdigest()[:16]


def units_of(item: Item, subjects: Collection[Subject], seed: int, *, whole_documents: bool = False) -> list[Unit]:
    """Return the item's units of these kinds: outputs, then pairs, then sets, then the item itself.

    Those of one kind are in a seeded order that says nothing of their systems.
    """
    kinds = []
    if "output" in subjects:
        kinds.append(_in_documents(item) if whole_documents and item.document else _distinct_outputs(item))
    if "pair" in subjects:
        kinds.append(list(_pairs(item, seed)))
    if "set" in subjects:
        kinds.append(list(_sets(item, seed)))
    if "item" in subjects:
        kinds.append([Unit(item)])
    draw = seeded(seed, item.name)
    for units in kinds:
        draw.shuffle(units)
    return [unit for units in kinds for unit in units]


def _distinct_outputs(item: Item) -> list[Unit]:
    credits: dict[str, tuple[Content, list[Credit]]] = {}
    for system, number, content in item.outputs:
        credits.setdefault(content.source, (content, []))[1].append(Credit(system, number))
    return [Unit(item, (content,), (tuple(credited),)) for content, credited in credits.values()]


def _in_documents(item: Item) -> list[Unit]:
    return [
        Unit(item, (content,), ((Credit(system, number),),), in_document=True)
        for system, number, content in item.outputs
    ]


def _pairs(item: Item, seed: int) -> Iterator[Unit]:
    by_system = item.by_system()
    pairs = itertools.combinations(by_system, 2) if item.pairs is None else item.pairs
    for systems in pairs:
        for place, outputs in enumerate(_matched([by_system[system] for system in systems])):
            if seeded(seed, item.name, *systems, place).random() < 0.5:
                outputs.reverse()
            yield _comparison(item, outputs)


def _sets(item: Item, seed: int) -> Iterator[Unit]:
    by_system = item.by_system()
    subsets = (tuple(by_system),) if item.subsets is None else item.subsets
    for systems in subsets:
        for place, outputs in enumerate(_matched([by_system[system] for system in systems])):
            seeded(seed, item.name, *systems, place).shuffle(outputs)
            yield _comparison(item, outputs)


def _matched(systems: list[list[Output]]) -> Iterator[list[Output]]:
    """Yield each system's first output, then each one's second, and so on. One that has fewer starts again."""
    for place in range(max(map(len, systems))):
        yield [outputs[place % len(outputs)] for outputs in systems]


def _comparison(item: Item, outputs: list[Output]) -> Unit:
    contents = tuple(output.content for output in outputs)
    return Unit(item, contents, tuple((Credit(output.system, output.number),) for output in outputs))
