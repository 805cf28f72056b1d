"""The open work that Prolific's people could do, and how many of them it needs."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, func
from sqlmodel import col, select

from crowdjury.errors import InputError
from crowdjury.market.prolific.work.audience import answer_keys_for, audience_of
from crowdjury.market.prolific.work.pricing import Price, Workload, weight
from crowdjury.market.statements import total
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT
from crowdjury.market.work import hit_types
from crowdjury.market.work.hit_types import HITType

_BY_TYPE = (
    select(col(HIT.type_id), col(HIT.available), func.count().label("hits"), func.max(HIT.created).label("newest"))
    .where(HIT.requester_id == bindparam("requester"))
    .group_by(col(HIT.type_seq), col(HIT.type_id), col(HIT.available))
    .order_by(col(HIT.type_seq))
)
_OPEN = _BY_TYPE.where(col(HIT.is_open))
_OPEN_OR_WITHDRAWN = _BY_TYPE.where(HIT.available > 0, HIT.status != "Disposed")


@dataclass(frozen=True)
class OpenWork:
    """`hits` HITs of one type, each of which still needs `people` people. `newest` is when the last was made."""

    terms: HITType
    hits: int
    people: int
    newest: int


def open_work(tx: Tx, requester_id: str, *, withdrawn: bool = False) -> tuple[dict[str, list[OpenWork]], list[str]]:
    """Return a requester's open work by audience, and why Prolific cannot take the rest.

    With `withdrawn`, HITs that expired unfinished count too.
    """
    work, refusals = defaultdict(list), []
    for type_id, people, hits, newest in tx.rows(_OPEN_OR_WITHDRAWN if withdrawn else _OPEN, requester=requester_id):
        terms = hit_types.load(tx, type_id)
        try:
            answer_keys_for(tx, terms.requirements)
            work[audience_of(terms.requirements).name].append(OpenWork(terms, hits, people, newest))
        except InputError as error:
            refusals.append(f"HITs titled {terms.title!r}: {error}")
    return dict(work), refusals


def people_needed(work: Sequence[OpenWork], price: Price, room: Sequence[int]) -> int:
    """Return the fewest new people who could finish `work`, given the `room` left in each sitting under way.

    Places cannot be taken back, so this is a lower bound; more are opened if work is left over.
    """
    if not work:
        return 0
    # A sitting mixes HITs of different rewards, so a cheap one can fill what the dear ones leave.
    worth = sum(part.hits * part.people * min(weight(part.terms.reward), price.worth) for part in work)
    most_hits = max(price.holds(part.terms.reward) for part in work)
    sittings = max(worth / price.worth, sum(part.hits * part.people for part in work) / most_hits)
    by_amount = math.ceil(round(sittings - sum(room) / price.worth, 6))
    return max(0, by_amount, max(part.people for part in work) - len(room))  # nobody does a HIT twice


def sittings_to_finish(work: Sequence[OpenWork], price: Price) -> int:
    """Return how many sittings are enough for `work` if everyone finishes theirs. This is an upper bound."""
    # Every HIT needs a first person, some need a second, and so on. Each such pass has sittings of its own.
    passes: Counter[tuple[int, int]] = Counter()
    for part in work:
        for person in range(part.people):
            passes[part.terms.reward, person] += part.hits
    return sum(math.ceil(hits / price.holds(reward)) for (reward, _), hits in passes.items())


def unpublished(tx: Tx, requester_id: str, planned: Sequence[Workload]) -> list[Workload]:
    """Return the part of the `planned` rounds that the requester has not published yet.

    A published HIT counts towards the round with the nearest reward, and among equals the first that has room.
    """
    left = [work.hits * work.people for work in planned]
    published = select(col(HIT.type_id), total(HIT.max_assignments)).where(HIT.requester_id == requester_id)
    for type_id, assignments in tx.rows(published.group_by(col(HIT.type_id))):
        reward = hit_types.load(tx, type_id).reward
        distances = [abs(work.reward - reward) for work in planned]
        for index, distance in enumerate(distances):
            if distance == min(distances):
                counted = min(assignments, left[index])
                left[index] -= counted
                assignments -= counted
    return [
        Workload(math.ceil(count / work.people), min(work.people, count), work.reward, work.seconds)
        for work, count in zip(planned, left, strict=True)
        if count
    ]
