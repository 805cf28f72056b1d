"""A round's items and entries, as stored."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from sqlmodel import col

from crowdjury.hits.entries import Entry, Item, entries_of
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import StoredItem

_CHUNK = 2000


def digest(item: Item) -> str:
    return hashlib.sha256(repr((item.prompt, [tuple(output) for output in item.outputs])).encode()).hexdigest()[:24]


def store_items(
    store: Store, items: Sequence[Item], *, writing: bool, authors: Mapping[str, list[int]] | None = None
) -> None:
    settings, first = store.design.settings, 0
    for start in range(0, len(items), _CHUNK):
        rows = []
        for rank, item in enumerate(items[start : start + _CHUNK], start):
            entries = entries_of(item, settings.kind(writing).texts, settings.seed)
            rows.append(
                {
                    "writing": writing,
                    "rank": rank,
                    "name": item.name,
                    "prompt": item.prompt,
                    "first": first,
                    "size": len(entries),
                    "entries": [(entry.texts, entry.credits) for entry in entries],
                    "outputs": item.outputs if writing else [],
                    "authors": authors[item.name] if authors else [],
                    "digest": digest(item),
                }
            )
            first += len(entries)
        store.add(StoredItem, rows)


def stored_items(store: Store, *, writing: bool) -> Iterator[Any]:
    """Yield a round's items in order, without holding them all."""
    last = 0
    while rows := store.rows(StoredItem, StoredItem.writing == writing, StoredItem.id > last, limit=_CHUNK):
        yield from rows
        last = rows[-1].id


def entries_in(item: Any) -> dict[int, Entry]:
    """Return a stored item's entries by number. One whose text was erased with its author has no credits."""
    return {
        number: Entry(item.prompt, tuple(texts), tuple(map(tuple, credits)))
        for number, (texts, credits) in enumerate(item.entries, item.first)
    }


class Catalogue:
    """Finds the entries of one round by number."""

    def __init__(self, store: Store, *, writing: bool) -> None:
        self._store, self.writing = store, writing
        self.items = store.rows(StoredItem, StoredItem.writing == writing, only="id first size authors")
        self.rank_of = np.repeat(np.arange(len(self.items)), [item.size for item in self.items])

    def entries(self, numbers: Iterable[int]) -> dict[int, Entry]:
        """Return the entries with these numbers, among others. A negative number is a check's."""
        ids = sorted({self.items[self.rank_of[number]].id for number in numbers if number >= 0})
        found = {-1 - n: check.entry for n, check in enumerate(self._store.design.checks)}
        for start in range(0, len(ids), _CHUNK):
            chosen = col(StoredItem.id).in_(ids[start : start + _CHUNK])
            for item in self._store.rows(StoredItem, chosen, only="prompt first entries"):
                found |= entries_in(item)
        return found
