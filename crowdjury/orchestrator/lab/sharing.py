"""Sharing pages out among people. No database and no network: the same pages and seed give the same shares."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class PageNeed:
    """One page. `wanted` is how many people should do it, or None for everyone in `allowed`.

    `answered` has all who have sent it, and `counted` those of them whose answers count. `waiting` has it now, and has
    not sent it.
    """

    wanted: int | None
    allowed: frozenset[int]
    answered: frozenset[int] = frozenset()
    counted: frozenset[int] = frozenset()
    waiting: frozenset[int] = frozenset()


def is_shared(number: int, share: float) -> bool:
    """Whether page `number`, from 0, is one that everyone does. These are evenly spaced, and begin with the first."""
    return math.ceil(round((number + 1) * share, 9)) > math.ceil(round(number * share, 9))


def share_out(
    pages: Sequence[PageNeed], draw: random.Random, *, newcomers: Iterable[int] = (), heir: int | None = None
) -> list[set[int]]:
    """Return who is still to do each page.

    A page stays with whoever has it. Open places go to `heir` if possible, and else to whoever has the fewest pages.
    `newcomers` then take unanswered pages from the others until the shares are even.
    """
    shares = [_kept(page) for page in pages]
    load = Counter(person for page, share in zip(pages, shares, strict=True) for person in page.answered | share)
    # The pages that few may do go first, so that the others can make up for them.
    for page, share in sorted(zip(pages, shares, strict=True), key=lambda pair: len(pair[0].allowed)):
        places = _places(page) - len(share)
        if places > 0:
            free = sorted(page.allowed - page.answered - share)
            free.sort(key=lambda person: (person not in page.waiting, person != heir, load[person], draw.random()))
            share.update(free[:places])
            load.update(free[:places])
    while _move_to(set(newcomers), pages, shares, load):
        pass
    return shares


def lacks_people(page: PageNeed, share: set[int]) -> bool:
    return len(page.counted) + len(share) < (1 if page.wanted is None else page.wanted)


def _places(page: PageNeed) -> int:
    if page.wanted is None:
        return len(page.allowed - page.answered)
    return max(page.wanted - len(page.counted), 0)


def _kept(page: PageNeed) -> set[int]:
    """Return who keeps a page. Where more have it than it needs, that is decided again among them."""
    kept = set(page.waiting & page.allowed)
    return kept if len(kept) <= _places(page) else set()


def _move_to(newcomers: set[int], pages: Sequence[PageNeed], shares: list[set[int]], load: Counter[int]) -> bool:
    """Go through the pages from the last, which people reach latest, and say whether any changed hands."""
    moved = False
    for page, share in zip(reversed(pages), reversed(shares), strict=True):
        takers = (newcomers & page.allowed) - page.answered - share
        if share and takers:
            giver = max(sorted(share), key=load.__getitem__)
            taker = min(sorted(takers), key=load.__getitem__)
            if load[giver] > load[taker] + 1:
                share.remove(giver)
                share.add(taker)
                load[giver] -= 1
                load[taker] += 1
                moved = True
    return moved
