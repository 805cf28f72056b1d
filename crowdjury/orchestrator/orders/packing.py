"""Packing units that need more votes into follow-up pages that someone is still allowed to take."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from crowdjury.batches import batched

_PAGES_TRIED = 50  # bounds the search for a page to share, so that packing takes linear time


class Need(NamedTuple):
    """A unit that needs more votes, and who has seen it."""

    unit: int
    votes: int
    seen_by: frozenset[int]
    alone: bool  # it shares a page only with units that the same people have seen


@dataclass
class Packed:
    """A page to order: its units, the votes on each, and the workers to keep off it."""

    votes: int
    keep_off: frozenset[int]
    units: list[int] = field(default_factory=list)
    mixed: bool = False  # its units were seen by different people
    whole: bool = False  # it is one of the stage's full pages, and no follow-up


def pack(needs: Iterable[Need], *, size: int, active: frozenset[int]) -> list[Packed]:
    """Return pages of at most `size` units, each needing the same number of votes.

    Units seen by different people share a page only while a third of the `active` workers, and at least
    one more than it has assignments, may still take it. So three workers are enough to finish.
    """
    alike: dict[tuple[int, frozenset[int], bool], list[int]] = defaultdict(list)
    for need in needs:
        alike[need.votes, need.seen_by, need.alone].append(need.unit)
    pages: list[Packed] = []
    shareable: list[Packed] = []
    for (votes, seen_by, alone), units in sorted(alike.items(), key=lambda group: -len(group[1])):
        for part in batched(units, size):
            hosts = [
                page
                for page in shareable[-_PAGES_TRIED:]
                if page.votes == votes
                and len(page.units) + len(part) <= size
                and len(active) - len(active & (page.keep_off | seen_by)) >= max(votes + 1, len(active) / 3)
            ]
            if hosts and not alone:
                page = min(hosts, key=lambda host: len(seen_by - host.keep_off))
                page.keep_off = page.keep_off | seen_by
                page.mixed = True
                shareable.remove(page)
            else:
                page = Packed(votes, seen_by)
                pages.append(page)
            page.units += part
            if not alone and len(page.units) < size:
                shareable.append(page)
    return pages
