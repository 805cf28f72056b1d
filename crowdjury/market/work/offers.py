"""Finding work for a worker, without reading through the HITs that are open."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import bindparam, exists, func
from sqlmodel import col, select

from crowdjury.market.screening.eligibility import Profile
from crowdjury.market.screening.requirements import Requirement
from crowdjury.market.store import Tx
from crowdjury.market.tables import HIT, StoredAssignment, StoredHITType
from crowdjury.market.work import assignments, hit_types, hits
from crowdjury.market.work.hit_types import HITType

MOST_COUNTED = 20  # HITs to come; counting more would slow every page of a large batch
_MOST_FETCHED = 256
_NEXT_GROUP = select(func.min(HIT.group_id)).where(col(HIT.is_open), HIT.group_id > bindparam("after"))
# A HIT that a worker abandoned counts as new to them, and so does one that they left with the status `forgiven`.
_HAD_IT = exists().where(
    col(StoredAssignment.hit_id) == HIT.id,
    col(StoredAssignment.worker_id) == bindparam("worker"),
    col(StoredAssignment.status) != "Abandoned",
    col(StoredAssignment.status) != bindparam("forgiven"),
)
_NEXT_HITS = (
    select(HIT.id, HIT.type_id, HIT.type_seq, HIT.seq)
    .where(col(HIT.is_open), HIT.group_id == bindparam("group"), ~_HAD_IT)
    .order_by(col(HIT.type_seq), col(HIT.seq))
    .limit(bindparam("limit"))
)
_REST_OF_TYPE = _NEXT_HITS.where(HIT.type_seq == bindparam("type_seq"), HIT.seq > bindparam("seq"))
_LATER_TYPES = _NEXT_HITS.where(HIT.type_seq > bindparam("type_seq"))
_OPEN_BY_TYPE = (
    select(func.min(HIT.type_id), func.count()).where(col(HIT.is_open)).group_by(HIT.group_id, col(HIT.type_seq))
)
_TAKEN_BY_TYPE = (
    select(HIT.type_id, func.count())
    .select_from(StoredAssignment)
    .join(HIT)
    .where(
        StoredAssignment.worker_id == bindparam("worker"),
        col(StoredAssignment.status).not_in(assignments.GIVEN_UP),
        col(HIT.is_open),
    )
    .group_by(HIT.type_id)
)
_DONE_BY_GROUP = (
    select(StoredHITType.group_id, func.count())
    .join(StoredAssignment, col(StoredAssignment.type_id) == StoredHITType.id)
    .where(StoredAssignment.worker_id == bindparam("worker"), col(StoredAssignment.submitted).is_not(None))
    .group_by(StoredHITType.group_id)
)
_GROUPS_OF_TASK = (
    select(StoredHITType.group_id)
    .where(
        StoredHITType.requester_id == bindparam("requester"),
        StoredHITType.title == bindparam("title"),
        StoredHITType.description == bindparam("description"),
    )
    .group_by(StoredHITType.group_id)
    .order_by(func.max(StoredHITType.reward).desc())
)


@dataclass(frozen=True)
class Progress:
    """How many HITs of a task a worker has submitted, and how many more they could take (None if many)."""

    done: int
    more: int | None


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
    left = Counter(dict(tx.rows(_OPEN_BY_TYPE)))
    left.subtract(dict(tx.rows(_TAKEN_BY_TYPE, worker=profile.worker_id)))
    groups = defaultdict(list)
    for type_id, count in left.items():
        terms = hit_types.load(tx, type_id)
        unmet = profile.unmet(terms)
        hidden = any(requirement.guards == "DiscoverPreviewAndAccept" for requirement in unmet)
        if count > 0 and profile.admitted(terms) and not hidden:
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


def take(
    tx: Tx, profile: Profile, group_id: str | None, *, hit_id: str | None = None, again: bool = True
) -> StoredAssignment | None:
    """Return an assignment in a group (or in any), or None. A worker who already holds one gets that one.

    `hit_id` is tried first. HITs that the worker returned come last, and only if `again`.
    """
    for held in assignments.in_hand(tx, profile.worker_id):
        if group_id in (None, hit_types.load(tx, held.type_id).group_id):
            return held
    if hit_id and (assignment := _try(tx, profile, hit_id)):
        return assignment
    assignment = _take_first(tx, profile, group_id, returned_too=False)
    if assignment is None and again:
        return _take_first(tx, profile, group_id, returned_too=True)
    return assignment


def _take_first(tx: Tx, profile: Profile, group_id: str | None, *, returned_too: bool) -> StoredAssignment | None:
    groups = [group_id] if group_id else _groups(tx)
    for group in groups:
        for candidate in _candidates(tx, profile.worker_id, group, profile.may_accept, returned_too=returned_too):
            if assignment := _try(tx, profile, candidate):
                return assignment
    return None


def take_next(tx: Tx, profile: Profile, group_id: str) -> StoredAssignment | None:
    """Go on after a submit: in the same group while it lasts, and then with the same task at its other rewards."""
    if assignment := take(tx, profile, group_id, again=False):
        return assignment
    type_id = tx.first(select(StoredHITType.id).filter_by(group_id=group_id).limit(1))
    others = _groups_of_task(tx, hit_types.load(tx, type_id)) if type_id else []
    for group in others:
        if assignment := take(tx, profile, group, again=False):
            return assignment
    return None


def _groups_of_task(tx: Tx, terms: HITType) -> list[str]:
    """Return the groups that differ from this type's in reward alone, as a task's do if pages pay by length."""
    return tx.rows(_GROUPS_OF_TASK, requester=terms.requester_id, title=terms.title, description=terms.description)


def done_by_group(tx: Tx, worker_id: str) -> dict[str, int]:
    return dict(tx.rows(_DONE_BY_GROUP, worker=worker_id))


def progress(tx: Tx, profile: Profile, terms: HITType, *, besides: str) -> Progress:
    """Count a worker's HITs of a task. `besides` is the id of the HIT that the worker has in front of them."""
    enough, groups, done = MOST_COUNTED + 1, _groups_of_task(tx, terms), done_by_group(tx, profile.worker_id)
    to_come = (
        hit_id
        for group in groups
        for hit_id in _candidates(tx, profile.worker_id, group, profile.may_accept, returned_too=False, limit=enough)
        if hit_id != besides
    )
    more = len(list(islice(to_come, enough)))
    return Progress(sum(done.get(group, 0) for group in groups), more if more < enough else None)


def sample(tx: Tx, profile: Profile, group_or_type_id: str) -> HIT | None:
    """Return a HIT that the worker may preview, at best one they may accept; or None.

    MTurk's links name a group by its own id or by a HIT type's. That type's HITs then come first.
    """
    named = tx.get(StoredHITType, group_or_type_id)
    group_id = named.group_id if named else group_or_type_id
    choices: list[Callable[[HITType], bool]] = [profile.may_accept, profile.may_preview]
    if named:
        choices.insert(0, lambda terms: terms.id == group_or_type_id and profile.may_preview(terms))
    for allowed in choices:
        for hit_id in _candidates(tx, profile.worker_id, group_id, allowed, returned_too=True):
            return tx.need(HIT, hit_id)
    return None


def _try(tx: Tx, profile: Profile, hit_id: str) -> StoredAssignment | None:
    hit = hits.lock(tx, hit_id)
    if hit is None or not profile.may_accept(hit_types.load(tx, hit.type_id)):
        return None
    return assignments.accept(tx, hit, profile.worker_id)


def _groups(tx: Tx) -> Iterator[str]:
    group = ""
    while group := tx.only(_NEXT_GROUP, after=group):
        yield group


def _candidates(
    tx: Tx, worker_id: str, group_id: str, allowed: Callable[[HITType], bool], *, returned_too: bool, limit: int = 1
) -> Iterator[str]:
    """Yield the ids of open HITs that are new to the worker, oldest type first, stepping over types not `allowed`."""
    forgiven = "Returned" if returned_too else "Abandoned"
    query, type_seq, seq = _LATER_TYPES, 0, 0
    while True:
        place = {"group": group_id, "type_seq": type_seq, "seq": seq, "limit": limit}
        rows = tx.rows(query, worker=worker_id, forgiven=forgiven, **place)
        if not rows and query is _LATER_TYPES:
            return
        judged, usable = None, False
        for row in rows:
            hit_id, type_id, type_seq, seq = row
            if type_id != judged:
                judged, usable = type_id, allowed(hit_types.load(tx, type_id))
            if usable:
                yield hit_id
        query = _REST_OF_TYPE if usable else _LATER_TYPES
        limit = min(limit * 4, _MOST_FETCHED)
