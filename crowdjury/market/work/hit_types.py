"""HIT types: the terms that HITs share. A type never changes, and the same terms always have the same id."""

import json
from dataclasses import dataclass
from hashlib import sha256
from typing import TypedDict, Unpack

from crowdjury.market.refusals import Refusal
from crowdjury.market.screening.requirements import Requirement
from crowdjury.market.store import Tx, as_id
from crowdjury.market.tables import RequesterAccount, StoredHITType, TypeRequirement


@dataclass(frozen=True, slots=True)
class HITType:
    id: str
    requester_id: str
    currency: str
    group_id: str
    title: str
    description: str
    keywords: str
    reward: int
    duration: int
    approval_delay: int
    requirements: tuple[Requirement, ...]


class TypeColumns(TypedDict):
    requester_id: str
    title: str
    description: str
    keywords: str
    reward: int
    duration: int
    approval_delay: int


def register(tx: Tx, requirements: list[Requirement], **terms: Unpack[TypeColumns]) -> str:
    """Return the id of the type with these terms, and store it if it is new."""
    listed = json.dumps([requirement.shown() for requirement in requirements])
    # An unused account can change its currency, and `load` may remember a type whose first HIT was refused.
    currency = tx.need(RequesterAccount, terms["requester_id"]).currency
    type_id = _digest([currency, *sorted({**terms, "requirements": listed}.items())])
    # Workers need not care that the same task comes in thousands of types, each closed to different people.
    group_id = _digest([terms["requester_id"], terms["title"], terms["description"], terms["reward"]])
    if tx.add_if_new(StoredHITType(id=type_id, group_id=group_id, requirements=listed, **terms)):
        for requirement in requirements:
            tx.add_if_new(TypeRequirement(qualification_type_id=requirement.type_id, type_id=type_id))
    return type_id


def load(tx: Tx, type_id: str) -> HITType:
    known = tx.market.hit_types
    if type_id not in known:
        row = tx.need(StoredHITType, type_id)
        known[type_id] = HITType(
            id=row.id,
            requester_id=row.requester_id,
            currency=tx.need(RequesterAccount, row.requester_id).currency,
            group_id=row.group_id,
            title=row.title,
            description=row.description,
            keywords=row.keywords,
            reward=row.reward,
            duration=row.duration,
            approval_delay=row.approval_delay,
            requirements=tuple(map(Requirement.read, json.loads(row.requirements))),
        )
    return known[type_id]


def owned(tx: Tx, requester_id: str, type_id: str) -> StoredHITType:
    """Return a type that this requester may give to a HIT."""
    row = tx.get(StoredHITType, type_id)
    if row is None or row.requester_id != requester_id or row.deleted:
        raise Refusal("HITTypeDoesNotExist", f"HITType {type_id} does not exist.")
    return row


def _digest(terms: list[object]) -> str:
    return as_id(sha256(json.dumps(terms).encode()).digest())
