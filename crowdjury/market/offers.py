"""Finding work for a worker, without reading through the HITs that are open."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from crowdjury.market import assignments, hit_types, hits
from crowdjury.market.eligibility import Profile
from crowdjury.market.hit_types import HITType
from crowdjury.market.requirements import Requirement
from crowdjury.market.store import Row, Tx

_NEXT_GROUP = "SELECT MIN(group_id) FROM market_hit WHERE is_open AND group_id > :after"
_NEXT_HITS = """
    SELECT id, type_id, type_seq, seq FROM market_hit h
    WHERE is_open AND group_id = :group AND type_seq {} AND NOT EXISTS (
        SELECT 1 FROM market_assignment a WHERE a.hit_id = h.id AND a.worker_id = :worker AND a.status NOT IN :forgotten
    ) ORDER BY type_seq, seq LIMIT :limit
"""
_REST_OF_TYPE = _NEXT_HITS.format("= :type_seq AND seq > :seq")
_LATER_TYPES = _NEXT_HITS.format("> :type_seq")
_OPEN_BY_TYPE = """
    SELECT MIN(type_id) AS type_id, COUNT(*) AS hits FROM market_hit WHERE is_open GROUP BY group_id, type_seq
    UNION ALL
    SELECT h.type_id, -COUNT(*) FROM market_assignment a JOIN market_hit h ON h.id = a.hit_id
    WHERE a.worker_id = :worker AND a.status NOT IN ('Returned', 'Abandoned') AND h.is_open GROUP BY h.type_id
"""


@dataclass(frozen=True)
class Offer:
    """A group of HITs as one worker sees it. `unmet` is what they lack for the nearest of the locked ones."""

    group_id: str
    hit_type: HITType
    hits: int
    locked: int
    unmet: tuple[Requirement, ...]


def open_work(tx: Tx, profile: Profile) -> list[Offer]:
    """Return the groups that a worker may discover, with those they can start on first."""
    left: dict[str, int] = defaultdict(int)
    for type_id, count in tx.all(_OPEN_BY_TYPE, worker=profile.worker_id):
        left[type_id] += count
    groups = defaultdict(list)
    for type_id, count in left.items():
        terms = hit_types.load(tx, type_id)
        unmet = profile.unmet(terms)
        hidden = any(requirement.guards == "DiscoverPreviewAndAccept" for requirement in unmet)
        if count and profile.admitted(terms) and not hidden:
            groups[terms.group_id].append((unmet, terms, count))
    offers = []
    for group_id, types in groups.items():
        # Nothing that a worker does can lift a DoesNotExist requirement.
        types.sort(key=lambda entry: (any(r.comparator == "DoesNotExist" for r in entry[0]), len(entry[0])))
        locked = [(unmet, count) for unmet, _, count in types if unmet]
        free = sum(count for unmet, _, count in types if not unmet)
        nearest = locked[0][0] if locked else ()
        offers.append(Offer(group_id, types[0][1], free, sum(count for _, count in locked), nearest))
    return sorted(offers, key=lambda offer: (not offer.hits, offer.hit_type.title))


def take(tx: Tx, profile: Profile, group_id: str | None, *, hit_id: str | None = None, again: bool = True) -> Row:
    """Return an assignment in a group (or in any), or None. A worker who already holds one gets that one.

    `hit_id` is tried first. HITs that the worker returned come last, and only if `again`.
    """
    for assignment in assignments.in_hand(tx, profile.worker_id):
        if group_id in (None, hit_types.load(tx, assignment.type_id).group_id):
            return assignment
    if hit_id and (assignment := _try(tx, profile, hit_id)):
        return assignment
    for forgotten in (["Abandoned"], ["Abandoned", "Returned"])[: 1 + again]:
        for group in [group_id] if group_id else _groups(tx):
            for candidate in _candidates(tx, profile.worker_id, group, profile.may_accept, forgotten):
                if assignment := _try(tx, profile, candidate.id):
                    return assignment
    return None


def sample(tx: Tx, profile: Profile, group_id: str) -> Row:
    """Return a HIT of the group that the worker may preview, at best one they may accept; or None."""
    for allowed in (profile.may_accept, profile.may_preview):
        for hit in _candidates(tx, profile.worker_id, group_id, allowed, ["Abandoned", "Returned"]):
            return hit
    return None


def _try(tx: Tx, profile: Profile, hit_id: str) -> Row:
    hit = hits.lock(tx, hit_id)
    if hit is None or not profile.may_accept(hit_types.load(tx, hit.type_id)):
        return None
    return assignments.accept(tx, hit, profile.worker_id)


def _groups(tx: Tx) -> Iterator[str]:
    group = ""
    while group := tx.value(_NEXT_GROUP, after=group):
        yield group


def _candidates(
    tx: Tx, worker_id: str, group_id: str, allowed: Callable[[HITType], bool], forgotten: list[str]
) -> Iterator[Row]:
    """Yield open HITs that are new to the worker, oldest type first, stepping over types not `allowed`."""
    sql, type_seq, seq, limit = _LATER_TYPES, 0, 0, 1
    while True:
        place = {"group": group_id, "type_seq": type_seq, "seq": seq, "limit": limit}
        rows = tx.all(sql, worker=worker_id, forgotten=forgotten, **place)
        if not rows and sql is _LATER_TYPES:
            return
        usable = False
        for row in rows:
            if usable := allowed(hit_types.load(tx, row.type_id)):
                yield row
            type_seq, seq = row.type_seq, row.seq
        sql, limit = (_REST_OF_TYPE if usable else _LATER_TYPES), min(limit * 4, 256)
