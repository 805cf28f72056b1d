"""Proving that a study and its market are the same pair, at the same point in time.

The study writes a checkpoint into the description of one of its qualifications, before it sends new orders and after
each step that changed anything. If either database is then lost, swapped or put back to an earlier copy, the two no
longer hold the same checkpoint. That takes only the plain API.
"""

import re
import secrets
from collections.abc import Callable
from typing import NamedTuple, Self

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import ServiceError, StudyError
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.qualification_keys import BARRED, ROTATION, type_ids
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import (
    PUBLISHED,
    Adjudication,
    Amendment,
    Assignment,
    Bonus,
    Hit,
    Note,
    Revision,
)


class OutOfStepError(StudyError):
    """The study and its market do not hold the same history, so nothing may be changed or spent."""


class Checkpoint(NamedTuple):
    """A point in a run's history.

    `orders` grows with each decision that the study makes, and `progress` with each result that it stores.
    `history` is drawn afresh with each decision, so that two copies which decided differently are told apart.
    """

    orders: int = 0
    progress: int = 0
    history: str = "0"

    def __str__(self) -> str:
        return f"[{self.orders}.{self.progress}.{self.history}]"

    @classmethod
    def read(cls, text: str) -> Self:
        found = re.search(r"\[(\d+)\.(\d+)\.(\w+)\]", text)
        return cls(int(found[1]), int(found[2]), found[3]) if found else cls()


def prove(store: Store, requester: Requester) -> None:
    """Raise unless the market is this run's own, and knows of exactly the orders that the study does."""
    if not (type_id := type_ids(store).get(BARRED)):
        return  # nothing has been published
    try:
        kind = requester.call("get_qualification_type", QualificationTypeId=type_id)["QualificationType"]
        if not store.run.own_account:
            requester.call(
                "list_hits_for_qualification_type", QualificationTypeId=type_id, MaxResults=1, **requester.brief
            )
    except RefusedError as error:
        if store.run.own_account:
            raise not_its_market(store) from error
        raise ServiceError(
            f"This key does not reach the account that the {store.run.target} run was published from, so nothing was "
            "done. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to a key of that requester. If it is one, the "
            f"market has lost its database, and its operator must put that back. {error}"
        ) from error
    if compare(store, kind["Description"]):
        # A copy of the study that merely lacks some answers can fetch them again. What it meant to send may be out.
        unsent = store.rows(Hit, ~PUBLISHED, Hit.state != "closed")
        for hit in unsent:
            hit.sent = True
        store.run.checkpoint, store.run.next_checkpoint = str(Checkpoint.read(kind["Description"])), ""
        store.save([*unsent, store.run])


def check_description(store: Store, read: Callable[[str], str | None]) -> None:
    """Do the check of `prove` on a market that is not being served. `read` gives a qualification's description."""
    if type_id := type_ids(store).get(BARRED):
        if (description := read(type_id)) is None:
            raise not_its_market(store)
        compare(store, description)


def compare(store: Store, description: str) -> bool:
    """Raise if the market's checkpoint rules this study out. Return whether the study has answers to catch up on."""
    theirs, confirmed = Checkpoint.read(description), Checkpoint.read(store.run.checkpoint)
    latest = Checkpoint.read(store.run.next_checkpoint or store.run.checkpoint)
    if theirs in (confirmed, latest):
        return False
    if theirs.history == latest.history and theirs.progress > latest.progress:
        return True
    if theirs.orders >= latest.orders and theirs.history != latest.history:
        raise study_is_older(store)
    raise market_is_older(store)


def mark(store: Store, requester: Requester) -> None:
    """Bring the market's checkpoint up to what the study has stored."""
    if not (type_id := type_ids(store).get(BARRED)):
        return
    if store.run.next_checkpoint:  # it may have arrived, so it has to be settled before another takes its place
        _send(store, requester, type_id)
    confirmed, orders = Checkpoint.read(store.run.checkpoint), _orders(store)
    history = confirmed.history if orders == confirmed.orders else secrets.token_hex(6)
    if (now := Checkpoint(orders, max(_progress(store), confirmed.progress), history)) != confirmed:
        store.run.next_checkpoint = str(now)
        store.save_run()
        _send(store, requester, type_id)


def study_is_older(store: Store) -> OutOfStepError:
    return _out_of_step(
        store,
        "its market holds orders that the study does not know of, so the study's database is an older or other copy",
        f"Put the newest {'study database' if store.database.storage.database else 'study.db'} back",
    )


def market_is_older(store: Store) -> OutOfStepError:
    return _out_of_step(
        store,
        "its market lacks work or payments that the study has recorded, so the market's database is an older copy",
        "Put the newest market.db back" if store.run.own_account else "Have the operator put the newest one back",
    )


def not_its_market(store: Store) -> OutOfStepError:
    folder = store.database.market_folder(store.run.target)
    return _out_of_step(
        store,
        f"its market is not in {folder}, which is missing or holds another",
        "Run this where the study was published, or put that folder back",
    )


def run_is_missing(database: Database) -> OutOfStepError:
    return OutOfStepError(
        f"The market in {database.market_folder('live')} has HITs, but the study's database has no live run, so it has "
        "been lost or replaced. Nothing was changed. Put the newest one back, or `crowdjury restore` a backup of the "
        "whole study. `crowdjury market payouts` still lists what workers are owed."
    )


def _out_of_step(store: Store, cause: str, remedy: str) -> OutOfStepError:
    otherwise = "`crowdjury restore` a backup of the whole study" if store.run.origin == "live" else "pass --restart"
    return OutOfStepError(
        f"The {store.run.target} run is out of step: {cause}. Nothing was changed. {remedy}, or {otherwise}. "
        f"`report` and `export` still give the {store.count(Assignment):,} pages of answers that the study holds."
    )


def _send(store: Store, requester: Requester, type_id: str) -> None:
    description = f"{ROTATION} {store.run.next_checkpoint}"
    requester.call("update_qualification_type", QualificationTypeId=type_id, Description=description)
    store.run.checkpoint, store.run.next_checkpoint = store.run.next_checkpoint, ""
    store.save_run()


def _orders(store: Store) -> int:
    given_up, filed = store.count(Hit, Hit.state != "open"), store.count(Hit, ~col(Hit.listed))
    # A lab's page can lose places as well as gain them, so there each change of its people counts.
    ordered = store.total(Hit, sa.case((col(Hit.assigned) > 0, Hit.assigned), else_=Hit.ordered))
    # An adjudication is in no market's keeping, so a copy that lacks one cannot fetch it again.
    return ordered + given_up + filed + store.count(Bonus) + store.count(Amendment) + store.count(Adjudication)


def _progress(store: Store) -> int:
    reviewed = store.count(Assignment, Assignment.status != "Submitted")
    further = store.count(Revision) + store.count(Note)
    return (
        store.total(Hit, Hit.confirmed + Hit.taken + Hit.assigned_confirmed)
        + reviewed
        + further
        + store.count(Bonus, col(Bonus.paid))
    )
