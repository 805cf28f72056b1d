"""Laying entries out on pages, with hidden checks among them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TypeVar

from crowdjury.hits.design import Design
from crowdjury.hits.entries import Entry, seeded

T = TypeVar("T")


def split_evenly(rows: Sequence[T], most: int | None) -> list[Sequence[T]]:
    """Cut `rows` into the fewest runs of at most `most`, as alike in length as can be."""
    pages = -(-len(rows) // most) if most else 1
    return [rows[n * len(rows) // pages : (n + 1) * len(rows) // pages] for n in range(pages)]


class Layout:
    """Orders a page's rows. A row is an entry's number or, for check n, -1 - n."""

    def __init__(self, design: Design, *, writing: bool) -> None:
        self._seed, self._per_page = design.settings.seed, design.settings.quality.checks_per_page
        self._checks = {} if writing else {-1 - n: check.entry for n, check in enumerate(design.checks)}
        self._by_prompt: dict[str, list[int]] = {}
        for row, check in self._checks.items():
            self._by_prompt.setdefault(check.prompt, []).append(row)

    def page(self, entries: dict[int, Entry], number: int) -> dict[int, Entry]:
        """Return the rows of page `number` in their stored order: shuffled, with each item's rows together.

        A check on one of the page's own items hides best, so others take turns only where there is none.
        """
        draw = seeded(self._seed, "page", number)
        prompts = list(dict.fromkeys(entry.prompt for entry in entries.values()))
        shown = {(entry.prompt, frozenset(entry.texts)) for entry in entries.values()}

        def fresh(rows: Iterable[int]) -> list[int]:
            unseen = (r for r in rows if (self._checks[r].prompt, frozenset(self._checks[r].texts)) not in shown)
            return list(itertools.islice(unseen, self._per_page))

        own, count = [row for prompt in prompts for row in self._by_prompt.get(prompt, ())], len(self._checks)
        draw.shuffle(own)
        checks = fresh(own) or fresh(-1 - (number * self._per_page + n) % count for n in range(count))
        rows = [*entries.items(), *((row, self._checks[row]) for row in checks)]
        draw.shuffle(rows)
        place = {prompt: draw.random() for prompt in dict.fromkeys(entry.prompt for _, entry in rows)}
        return dict(sorted(rows, key=lambda row: place[row[1].prompt]))
