"""The open work that Prolific's people could do, and how many of them it needs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crowdjury.errors import InputError
from crowdjury.market import hit_types
from crowdjury.market.hit_types import HITType
from crowdjury.market.prolific.audience import audience_of, tests_for
from crowdjury.market.prolific.pricing import Price
from crowdjury.market.store import Tx

_OPEN = """
    SELECT type_id, available, COUNT(*) AS hits FROM market_hit WHERE is_open AND requester_id = :requester
    GROUP BY type_seq, type_id, available ORDER BY type_seq
"""


@dataclass(frozen=True)
class Work:
    """`hits` HITs of one type, each of which still needs `people` people."""

    terms: HITType
    hits: int
    people: int


def open_work(tx: Tx, requester_id: str) -> tuple[dict[str, list[Work]], list[str]]:
    """Return a requester's open work by audience, and why Prolific cannot take the rest."""
    work, refusals = defaultdict(list), []
    for row in tx.all(_OPEN, requester=requester_id):
        terms = hit_types.load(tx, row.type_id)
        try:
            tests_for(tx, terms.requirements)
            work[audience_of(terms.requirements).name].append(Work(terms, row.hits, row.available))
        except InputError as error:
            refusals.append(f"HITs titled {terms.title!r}: {error}")
    return dict(work), refusals


def people_needed(work: Sequence[Work], price: Price, room: Sequence[int]) -> int:
    """Return the fewest new people who could finish `work`, given the `room` left in each sitting under way.

    Places cannot be taken back, so this is a lower bound; more are opened if work is left over.
    """
    if not work:
        return 0
    sittings = sum(part.hits * part.people / price.holds(part.terms.reward) for part in work)
    by_amount = math.ceil(round(sittings - sum(room) / price.worth, 6))
    return max(0, by_amount, max(part.people for part in work) - len(room))  # nobody does a HIT twice
