"""Bringing the market's HITs in line with the stored intents, each exactly once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlmodel import col

from crowdjury.money import from_cents
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.mturk.practice import send_practice
from crowdjury.orchestrator.mturk.qualifications import create_qualifications, requirements
from crowdjury.orchestrator.mturk.uploading import upload_files
from crowdjury.orchestrator.store.qualification_keys import BARRED, type_ids
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import PUBLISHED, UNFILLED, Hit
from crowdjury.orchestrator.store.units import load_units
from crowdjury.protocol import Json
from crowdjury.templates.page import Renderer, html_question

_LIFETIME = timedelta(days=7)
# The few people whom a mixed page admits may have left. If so it expires, and its units are packed apart.
_MIXED_LIFETIME = timedelta(minutes=10)
_LAB_LIFETIME = timedelta(days=364)  # a lab study has no timers, and the API allows no more than a year
_AUTO_APPROVAL = timedelta(days=3)
_LONG_AGO = datetime(2015, 1, 1, tzinfo=UTC)
_MOST_FINISHED_LISTED = 200


class _Terms(NamedTuple):
    """A HIT type's terms. `keep_off` has the keys of the qualifications that bar people from it."""

    stage: str
    reward: int
    minutes: int
    keep_off: tuple[str, ...] = ()

    @classmethod
    def of(cls, hit: Hit) -> "_Terms":
        return cls(hit.stage, hit.reward, hit.minutes, (BARRED, hit.keep_off) if hit.keep_off else (BARRED,))


def listed_hits(store: Store, requester: Requester) -> Iterator[Json]:
    """List the run's HITs, and no others of the account, by the qualification that they all require."""
    barred = type_ids(store)[BARRED]
    return requester.listing("list_hits_for_qualification_type", "HITs", QualificationTypeId=barred, **requester.brief)


def create_hits(store: Store, requester: Requester, *, only_in_doubt: bool = False) -> None:
    """Publish the stored HITs that are not yet on the market, or only those that a killed command may have sent."""
    unmade = (~PUBLISHED, col(Hit.state) != "closed")
    _recover(store, requester, store.rows(Hit, *unmade, col(Hit.sent)))
    hits = store.rows(Hit, *unmade, col(Hit.sent)) if only_in_doubt else store.rows(Hit, *unmade)
    if not hits:
        return
    create_qualifications(store, requester)
    send_practice(store, requester)
    hit_types = _hit_types(store, requester, map(_Terms.of, hits))
    questions: dict[int, str] = {}

    def prepare(batch: Sequence[Hit]) -> None:
        questions.clear()
        questions.update(_ready_questions(store, requester, batch))
        for hit in batch:
            hit.sent = True
        store.save(batch)

    def create(hit: Hit) -> Json:
        try:
            return requester.call(
                "create_hit_with_hit_type",
                HITTypeId=hit_types[_Terms.of(hit)],
                Question=questions[hit.id],
                MaxAssignments=max(hit.ordered, 1),  # a lab's page may be nobody's yet
                LifetimeInSeconds=int((_MIXED_LIFETIME if hit.mixed else _lifetime(store)).total_seconds()),
                RequesterAnnotation=hit.key,
                UniqueRequestToken=hit.key,
                **requester.brief,
            )["HIT"]
        except RefusedError as error:
            if error.says("HitAlreadyExists") and (named := re.search(r'ID "?([A-Z0-9]+)', str(error))):
                return {"HITId": named[1], "Expiration": store.clock.now() + _MIXED_LIFETIME}  # a poll corrects it
            raise

    for done in requester.each("Publishing HITs", hits, create, before=prepare):
        _record(store, done)


def rewrite(store: Store, requester: Requester) -> None:
    """Give a lab's outdated HITs the wording that is in force. Their answers stay, and can still be changed."""
    hits = store.rows(Hit, PUBLISHED, col(Hit.outdated), Hit.state == "open")
    hit_types, questions = _hit_types(store, requester, map(_Terms.of, hits)), dict[int, str]()

    def prepare(batch: Sequence[Hit]) -> None:
        questions.clear()
        questions.update(_ready_questions(store, requester, batch))

    def update(hit: Hit) -> None:
        requester.call("update_hit_question", HITId=hit.hit_id, Question=questions[hit.id])
        requester.call("update_hit_type_of_hit", HITId=hit.hit_id, HITTypeId=hit_types[_Terms.of(hit)])

    for done in requester.each("Correcting pages", hits, update, before=prepare):
        for hit, _ in done:
            hit.outdated = False
        store.save(hit for hit, _ in done)


def close(store: Store, requester: Requester, hits: Sequence[Hit]) -> None:
    """Expire a lab's HITs, so that their answers can no longer be changed."""
    _set_expiry(store, requester, "Closing pages", hits, _LONG_AGO)


def extend_hits(store: Store, requester: Requester) -> None:
    def extend(hit: Hit) -> None:
        # A token may have been forgotten by now, so look first.
        more = hit.ordered - requester.hit(hit.hit_id)["MaxAssignments"]
        token = f"{store.run.uid}:hit:{hit.number}:to:{hit.ordered}"
        try:
            if more > 0:
                extension = {"HITId": hit.hit_id, "NumberOfAdditionalAssignments": more, "UniqueRequestToken": token}
                requester.call("create_additional_assignments_for_hit", **extension)
        except RefusedError as error:
            if not error.says("DuplicateCall", "idempotency token"):
                raise

    hits = store.rows(Hit, PUBLISHED, Hit.state == "open", Hit.confirmed < Hit.ordered)
    for done in requester.each("Refilling HITs", hits, extend):
        for hit, _ in done:
            hit.confirmed = hit.ordered
        store.save(hit for hit, _ in done)


def reopen_expired(store: Store, requester: Requester) -> None:
    now = store.clock.now()
    hits = store.rows(Hit, Hit.state == "open", Hit.taken < Hit.ordered, col(Hit.expires_at) <= now)
    for hit in hits:
        if hit.mixed:
            hit.state = "withdrawn"
    store.save(hits)
    _set_expiry(store, requester, "Reopening HITs", [hit for hit in hits if not hit.mixed], now + _lifetime(store))


def expire(store: Store, requester: Requester, *, everything: bool = False) -> None:
    """Take withdrawn HITs, or all, off the market. People who have already accepted one can still submit."""
    withdrawn = (col(Hit.state) == "withdrawn") & (col(Hit.expires_at) > _LONG_AGO)
    hits = store.rows(Hit, PUBLISHED, *UNFILLED) if everything else store.rows(Hit, PUBLISHED, *UNFILLED, withdrawn)
    _set_expiry(store, requester, "Withdrawing HITs", hits, _LONG_AGO)


def choose_to_unlist(store: Store) -> list[Hit]:
    """Mark finished HITs as no longer polled, once they are many. A HIT that polls may miss is never extended."""
    finished = (col(Hit.listed), PUBLISHED, (col(Hit.taken) == Hit.ordered) | (col(Hit.state) == "closed"))
    if not store.count(Hit, PUBLISHED, *UNFILLED) or store.count(Hit, *finished) <= _MOST_FINISHED_LISTED:
        return []
    hits = store.rows(Hit, *finished)
    for hit in hits:
        hit.listed = False
    store.save(hits)
    return hits


def unlist(store: Store, requester: Requester, hits: Sequence[Hit]) -> None:
    """Move HITs to a type that `listed_hits` skips, so that a poll's cost follows the open ones."""
    hit_types = _hit_types(store, requester, (_Terms(hit.stage, hit.reward, hit.minutes) for hit in hits))

    def move(hit: Hit) -> None:
        try:
            type_id = hit_types[_Terms(hit.stage, hit.reward, hit.minutes)]
            requester.call("update_hit_type_of_hit", HITId=hit.hit_id, HITTypeId=type_id)
        except RefusedError as error:
            if not _is_gone(error):
                raise

    for _ in requester.each("Filing finished HITs", hits, move):
        pass


def _lifetime(store: Store) -> timedelta:
    return _LAB_LIFETIME if store.design.settings.is_lab else _LIFETIME


def _ready_questions(store: Store, requester: Requester, hits: Sequence[Hit]) -> dict[int, str]:
    """Return each HIT's page as the API's Question, by the HIT's row, once the market has its files."""
    renderers = {stage.name: Renderer(stage.form, stage.brief) for stage in store.design.stages}
    units = load_units(store, (unit for hit in hits for unit in hit.units))
    pages = {hit.id: html_question(renderers[hit.stage].html([units[unit] for unit in hit.units])) for hit in hits}
    upload_files(store, requester, pages.values())
    return pages


def _is_gone(error: RefusedError) -> bool:
    """Whether a call failed because someone deleted its HIT."""
    return error.says("HITDoesNotExist", "'Disposed'")


def _recover(store: Store, requester: Requester, in_doubt: Sequence[Hit]) -> None:
    """Record those of the HITs that reached the market, which forgets a request token after 24 hours.

    A HIT too young to be listed is still young enough for its token to hold.
    """
    if by_key := {hit.key: hit for hit in in_doubt}:
        found = (made for made in listed_hits(store, requester) if made.get("RequesterAnnotation") in by_key)
        _record(store, [(by_key[made["RequesterAnnotation"]], made) for made in found])


def _record(store: Store, created: Sequence[tuple[Hit, Json]]) -> None:
    for hit, made in created:
        hit.hit_id, hit.confirmed, hit.expires_at = made["HITId"], hit.ordered, made["Expiration"]
    store.save(hit for hit, _ in created)


def _hit_types(store: Store, requester: Requester, wanted: Iterable[_Terms]) -> dict[_Terms, str]:
    """Return a HIT type for each set of terms. The same terms always give the same type."""
    types, is_lab = type_ids(store), store.design.settings.is_lab

    def create(terms: _Terms) -> str:
        stage = store.design.stage(terms.stage)
        return requester.call(
            "create_hit_type",
            Title=stage.brief.title,
            Description=stage.brief.question or store.design.catalogue.wording(stage.form.questions[0].prompt),
            Keywords="language, text, research",
            Reward=from_cents(terms.reward),
            AssignmentDurationInSeconds=int(_LAB_LIFETIME.total_seconds()) if is_lab else terms.minutes * 60,
            AutoApprovalDelayInSeconds=0 if is_lab else int(_AUTO_APPROVAL.total_seconds()),
            QualificationRequirements=requirements(store, types, terms.keep_off),
        )["HITTypeId"]

    batches = requester.each("Setting up HIT types", sorted(set(wanted)), create)
    return {terms: type_id for done in batches for terms, type_id in done}


def _set_expiry(store: Store, requester: Requester, what: str, hits: Sequence[Hit], when: datetime) -> None:
    def update(hit: Hit) -> bool:
        try:
            requester.call("update_expiration_for_hit", HITId=hit.hit_id, ExpireAt=when)
        except RefusedError as error:
            if not _is_gone(error):
                raise
            return False
        return True

    for done in requester.each(what, hits, update):
        for hit, exists in done:
            hit.expires_at = when
            if not exists:
                hit.state = "closed"
        store.save(hit for hit, _ in done)
