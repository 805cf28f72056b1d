"""Bringing the market's HITs in line with the stored intents, each exactly once."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlmodel import col

from crowdjury.money import from_cents
from crowdjury.orchestrator.client import RefusedError, Requester
from crowdjury.orchestrator.items import Catalogue
from crowdjury.orchestrator.qualifications import BARRED, create_qualifications, requirements, type_ids
from crowdjury.orchestrator.rounds import renderer_of
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Hit

_LIFETIME = timedelta(days=7)
# The few people whom a mixed page admits may have left. If so it expires, and its entries are packed apart.
_MIXED_LIFETIME = timedelta(minutes=10)
_AUTO_APPROVAL = timedelta(days=3)
_LONG_AGO = datetime(2015, 1, 1, tzinfo=UTC)
_MOST_FINISHED_LISTED = 200


def key_of(store: Store, hit: Any) -> str:
    return f"{store.run.uid}:hit:{hit.number}"


def listed_hits(store: Store, requester: Requester) -> Iterator[dict[str, Any]]:
    """Every HIT of the run requires the same qualification, so this lists ours alone, on any account."""
    return requester.listing("list_hits_for_qualification_type", "HITs", QualificationTypeId=type_ids(store)[BARRED])


def create_hits(store: Store, requester: Requester, *, only_in_doubt: bool = False) -> None:
    unmade = (col(Hit.hit_id).is_(None), Hit.state != "closed", *([col(Hit.sent)] if only_in_doubt else []))
    _recover(store, requester, store.rows(Hit, *unmade, col(Hit.sent)))
    if not (hits := store.rows(Hit, *unmade)):
        return
    create_qualifications(store, requester)
    writing, types = hits[0].writing, type_ids(store)
    catalogue, renderer = Catalogue(store, writing=writing), renderer_of(store.design, writing=writing)
    hit_types = _hit_types(store, requester, types, {(h.writing, h.reward, BARRED, h.keep_off) for h in hits})
    questions: dict[int, str] = {}

    def prepare(batch: Sequence[Any]) -> None:
        entries = catalogue.entries(row for hit in batch for row in hit.rows)
        questions.clear()
        questions.update({hit.id: renderer.question([entries[row] for row in hit.rows]) for hit in batch})
        store.change(Hit, {hit.id: {"sent": True} for hit in batch})

    def create(hit: Any) -> dict[str, Any]:
        try:
            return requester.call(
                "create_hit_with_hit_type",
                HITTypeId=hit_types[hit.writing, hit.reward, BARRED, hit.keep_off],
                Question=questions[hit.id],
                MaxAssignments=hit.ordered,
                LifetimeInSeconds=int((_MIXED_LIFETIME if hit.mixed else _LIFETIME).total_seconds()),
                RequesterAnnotation=key_of(store, hit),
                UniqueRequestToken=key_of(store, hit),
            )["HIT"]
        except RefusedError as error:
            if error.says("HitAlreadyExists") and (named := re.search(r'ID "?([A-Z0-9]+)', str(error))):
                return {"HITId": named[1], "Expiration": store.clock.now() + _MIXED_LIFETIME}  # a poll corrects it
            raise

    for done in requester.each("Publishing HITs", hits, create, before=prepare):
        _record(store, done)


def extend_hits(store: Store, requester: Requester) -> None:
    def extend(hit: Any) -> None:
        # A token may have been forgotten by now, so look first.
        more = hit.ordered - requester.call("get_hit", HITId=hit.hit_id)["HIT"]["MaxAssignments"]
        token = f"{key_of(store, hit)}:to:{hit.ordered}"
        try:
            if more > 0:
                extension = {"HITId": hit.hit_id, "NumberOfAdditionalAssignments": more, "UniqueRequestToken": token}
                requester.call("create_additional_assignments_for_hit", **extension)
        except RefusedError as error:
            if not error.says("DuplicateCall", "idempotency token"):
                raise

    hits = store.rows(Hit, col(Hit.hit_id).is_not(None), Hit.state == "open", Hit.confirmed < Hit.ordered)
    for done in requester.each("Refilling HITs", hits, extend):
        store.change(Hit, {hit.id: {"confirmed": hit.ordered} for hit, _ in done})


def reopen_expired(store: Store, requester: Requester) -> None:
    now = store.clock.now()
    hits = store.rows(Hit, Hit.state == "open", Hit.taken < Hit.ordered, col(Hit.expires_at) <= now)
    store.change(Hit, {hit.id: {"state": "withdrawn"} for hit in hits if hit.mixed})
    _set_expiry(store, requester, "Reopening HITs", [hit for hit in hits if not hit.mixed], now + _LIFETIME)


def expire(store: Store, requester: Requester, *, everything: bool = False) -> None:
    """Take withdrawn HITs, or all, off the market. People who have already accepted one can still submit."""
    chosen = [Hit.state != "closed"] if everything else [Hit.state == "withdrawn", col(Hit.expires_at) > _LONG_AGO]
    hits = store.rows(Hit, col(Hit.hit_id).is_not(None), Hit.taken < Hit.ordered, *chosen)
    _set_expiry(store, requester, "Withdrawing HITs", hits, _LONG_AGO)


def unlist_finished(store: Store, requester: Requester, *, watched: int) -> None:
    """Move finished HITs to a type that `listed_hits` skips, so that a poll's cost follows the open ones."""
    finished = (col(Hit.listed), col(Hit.hit_id).is_not(None), (Hit.taken == Hit.ordered) | (Hit.state == "closed"))
    if not watched or store.total(Hit, 1, *finished) <= _MOST_FINISHED_LISTED:
        return
    hits = store.rows(Hit, *finished, only="id hit_id writing reward")
    hit_types = _hit_types(store, requester, type_ids(store), {(hit.writing, hit.reward) for hit in hits})

    def move(hit: Any) -> None:
        try:
            requester.call("update_hit_type_of_hit", HITId=hit.hit_id, HITTypeId=hit_types[hit.writing, hit.reward])
        except RefusedError as error:
            if not is_gone(error):
                raise

    def mark(batch: Sequence[Any]) -> None:  # first, so that a HIT which polls may miss is never extended
        store.change(Hit, {hit.id: {"listed": False} for hit in batch})

    for _ in requester.each("Filing finished HITs", hits, move, before=mark):
        pass


def is_gone(error: RefusedError) -> bool:
    """Whether a call failed because someone deleted its HIT."""
    return error.says("HITDoesNotExist", "'Disposed'")


def _recover(store: Store, requester: Requester, in_doubt: Sequence[Any]) -> None:
    """MTurk forgets a request token after 24 hours, so look before sending again.

    A HIT too young to be listed is still young enough for its token to hold.
    """
    if by_key := {key_of(store, hit): hit for hit in in_doubt}:
        found = (made for made in listed_hits(store, requester) if made.get("RequesterAnnotation") in by_key)
        _record(store, [(by_key[made["RequesterAnnotation"]], made) for made in found])


def _record(store: Store, created: Sequence[tuple[Any, dict[str, Any]]]) -> None:
    store.change(
        Hit,
        {
            hit.id: {"hit_id": made["HITId"], "confirmed": hit.ordered, "expires_at": made["Expiration"]}
            for hit, made in created
        },
    )


def _hit_types(store: Store, requester: Requester, types: dict[str, str], wanted: set[Any]) -> dict[Any, str]:
    """Return a HIT type for each (writing, reward, sets to keep off...). The same values give the same type."""
    settings = store.design.settings

    def create(key: Any) -> str:
        writing, reward, *keep_off = key
        wording = settings.wording(writing)
        return requester.call(
            "create_hit_type",
            Title=wording.title,
            Description=wording.question,
            Keywords="language, text, research",
            Reward=from_cents(reward),
            AssignmentDurationInSeconds=settings.pay.minutes_allowed * 60,
            AutoApprovalDelayInSeconds=int(_AUTO_APPROVAL.total_seconds()),
            QualificationRequirements=requirements(store, types, *keep_off),
        )["HITTypeId"]

    batches = requester.each("Setting up HIT types", sorted(wanted, key=repr), create)
    return {key: type_id for done in batches for key, type_id in done}


def _set_expiry(store: Store, requester: Requester, what: str, hits: Sequence[Any], when: datetime) -> None:
    def update(hit: Any) -> str:
        try:
            requester.call("update_expiration_for_hit", HITId=hit.hit_id, ExpireAt=when)
        except RefusedError as error:
            if not is_gone(error):
                raise
            return "closed"
        return hit.state

    for done in requester.each(what, hits, update):
        store.change(Hit, {hit.id: {"expires_at": when, "state": state} for hit, state in done})
