"""Workers: inviting them, writing to them and erasing them."""

import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, or_, update
from sqlmodel import col, select

from crowdjury.database import scrub
from crowdjury.errors import InputError
from crowdjury.market.refusals import Refusal
from crowdjury.market.screening.locales import read_locale
from crowdjury.market.store import Market, Tx, new_id
from crowdjury.market.tables import (
    Block,
    Entry,
    GroupInvite,
    HistoryEntry,
    MarketSettings,
    Message,
    QualificationRequest,
    StoredAssignment,
    StoredQuestion,
    WorkerAccount,
)
from crowdjury.market.work import assignments
from crowdjury.protocol.questions import wrap_html

_WITH_TOKEN = select(WorkerAccount).where(WorkerAccount.token == bindparam("token"))


@dataclass(frozen=True)
class Invite:
    """A personal link, which is one worker's way in, or a group link, which makes a worker of each who joins."""

    link: str
    country: str
    name: str
    worker_id: str | None
    places: int
    joined: int
    repeated: bool = False  # this name had been invited before, and keeps its link


def add_worker(
    tx: Tx, country: str = "", *, name: str = "", recruiter: str | None = None, token: str | None = None
) -> WorkerAccount:
    token = token or _new_token()
    return tx.add(
        WorkerAccount(id=f"A{new_id(13)}", token=token, name=name, country=country, recruiter=recruiter, created=tx.now)
    )


def with_token(tx: Tx, token: str) -> WorkerAccount | None:
    """Return the worker whose personal link, or cookie, holds this token."""
    return tx.first(_WITH_TOKEN, token=token) if token.isalnum() else None


def find(tx: Tx, worker_id: str) -> WorkerAccount:
    worker = tx.get(WorkerAccount, worker_id)
    if worker is None:
        raise Refusal("WorkerDoesNotExist", f"Worker {worker_id} does not exist on this market.")
    return worker


def link(market: Market, token: str | None) -> str:
    return f"{market.url}/join/{token}"


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common, when they differ only in case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def named_workers(tx: Tx) -> dict[str, WorkerAccount]:
    """Return workers by `name_key`. Of several with one name, it is the first whose link still works.

    No other transaction gets past this call until the caller's ends, so two cannot both add a name.
    """
    tx.need(MarketSettings, tx.market.settings.id, lock=True)
    named = (
        select(WorkerAccount)
        .where(WorkerAccount.name != "")
        .order_by(col(WorkerAccount.token).is_(None), col(WorkerAccount.seq))
    )
    return {name_key(worker.name): worker for worker in reversed(tx.rows(named)) if worker.name.strip()}


def invite(market: Market, country: str, *, name: str = "", history: tuple[int, int] | None = None) -> Invite:
    """Return one person's link. A sandbox can give them a `history` of approved and rejected assignments."""
    if history and not market.settings.sandbox:
        raise InputError("Only a sandbox market can give a worker a made-up history.")
    [made] = invite_each(market, country, [name])
    if history and made.worker_id:
        with market.transaction() as tx:
            tx.update(WorkerAccount, made.worker_id, approved=history[0], rejected=history[1])
    return made


def invite_each(market: Market, country: str, names: Sequence[str]) -> list[Invite]:
    """Return a link for each name. A name that is known keeps its worker and link, so one person has one vote.

    A `country` replaces the one that such a worker had. Each empty name is a new person.
    """
    country = read_locale(country)
    made = []
    with market.transaction() as tx:
        known = named_workers(tx) if any(names) else {}
        for name in names:
            key = name_key(name)
            worker = known.get(key)
            repeated = worker is not None
            if worker is None:
                worker = add_worker(tx, country, name=name.strip())
                if key:
                    known[key] = worker
            elif worker.token is None:
                raise InputError(
                    f"{worker.name!r} was invited before, and their link was revoked. Give them a new one with "
                    f"`crowdjury market reinvite {worker.id}`. If this is someone else, use a different name."
                )
            elif country:
                with tx.editing(worker) as worker:
                    worker.country = country
            made.append(_personal(market, worker, repeated=repeated))
    return made


def invite_group(market: Market, country: str, *, name: str = "", places: int = 100) -> Invite:
    """Return a link for up to `places` people. A group of the same name and country keeps its link, and only grows."""
    country = read_locale(country)
    with market.transaction() as tx:
        tx.need(MarketSettings, market.settings.id, lock=True)
        for group in tx.rows(select(GroupInvite).where(GroupInvite.country == country).order_by(col(GroupInvite.seq))):
            if name.strip() and name_key(group.name) == name_key(name):
                group.places = max(group.places, places)
                tx.execute(update(GroupInvite).where(col(GroupInvite.seq) == group.seq).values(places=group.places))
                return _group(market, group, repeated=True)
        return _group(
            market, tx.add(GroupInvite(token=_new_token(), name=name, country=country, places=places, created=tx.now))
        )


def invites(market: Market) -> list[Invite]:
    """Return the personal links that still work, oldest first, and then the group links."""
    invited = select(WorkerAccount).where(col(WorkerAccount.token).is_not(None), col(WorkerAccount.recruiter).is_(None))
    with market.transaction(write=False) as tx:
        workers = tx.rows(invited.order_by(col(WorkerAccount.seq)))
        return [*(_personal(market, worker) for worker in workers), *group_invites(tx)]


def names(market: Market) -> list[tuple[str, str]]:
    """Return the id and the name of each worker who has a name."""
    with market.transaction(write=False) as tx:
        return tx.rows(select(WorkerAccount.id, WorkerAccount.name).where(WorkerAccount.name != ""))


def group_invites(tx: Tx) -> list[Invite]:
    return [_group(tx.market, group) for group in tx.rows(select(GroupInvite).order_by(col(GroupInvite.seq)))]


def reinvite(market: Market, worker_id: str) -> Invite:
    """Give a worker a new link. Their old one stops working, and whoever used it is signed out."""
    with market.transaction() as tx:
        if find(tx, worker_id).erased:
            raise InputError(f"Worker {worker_id} has been erased. Make a new invite instead.")
        tx.update(WorkerAccount, worker_id, token=_new_token())
        return _personal(market, find(tx, worker_id))


def revoke(market: Market, link_or_worker: str) -> bool:
    """End a link, given as itself or as its worker's id. Return whether there was one.

    HITs that the worker had not finished go back to the pool.
    """
    token = link_or_worker.rpartition("/")[2]
    with market.transaction() as tx:
        groups = tx.execute(delete(GroupInvite).where(col(GroupInvite.token) == token))
        theirs = or_(col(WorkerAccount.token) == token, col(WorkerAccount.id) == token)
        workers = tx.rows(select(WorkerAccount.id).where(theirs))
        for worker_id in workers:
            assignments.release_all(tx, worker_id)
            tx.update(WorkerAccount, worker_id, token=None)
    return bool(groups or workers)


def join_group(tx: Tx, group: GroupInvite, name: str, token: str | None = None) -> WorkerAccount | None:
    """Take a place in a group and return the new worker, or None if no place is left."""
    with_room = update(GroupInvite).where(
        col(GroupInvite.seq) == group.seq, col(GroupInvite.joined) < GroupInvite.places
    )
    if not tx.execute(with_room.values(joined=GroupInvite.joined + 1)):
        return None
    return add_worker(tx, group.country, name=name, token=token)


def tell(tx: Tx, worker_id: str, subject: str, body: str) -> None:
    """Put a message in a worker's inbox."""
    tx.add(Message(worker_id=worker_id, subject=subject, body=body, created=tx.now))


def erase(market: Market, worker_id: str, *, hits: Sequence[str] = ()) -> None:
    """Remove all that a worker wrote and all that was written about them. Their id and the amounts stay.

    `hits` are the ids of HITs whose questions quote the worker; those questions go too.
    """
    with market.transaction() as tx:
        find(tx, worker_id)
        assignments.release_all(tx, worker_id)
        tx.update(WorkerAccount, worker_id, token=None, name="", country="", erased=tx.now)
        tx.execute(
            update(StoredAssignment)
            .where(col(StoredAssignment.worker_id) == worker_id)
            .values(answer="", feedback=None)
        )
        blank = {"answer": "", "fields": "", "comment": "", "flagged": False}
        tx.execute(update(HistoryEntry).where(col(HistoryEntry.worker_id) == worker_id).values(blank))
        tx.execute(update(Entry).where(col(Entry.worker_id) == worker_id).values(note=""))
        tx.execute(update(Block).where(col(Block.worker_id) == worker_id).values(reason=""))
        tx.execute(delete(QualificationRequest).where(col(QualificationRequest.worker_id) == worker_id))
        tx.execute(delete(Message).where(col(Message.worker_id) == worker_id))
        for hit_id in hits:
            tx.update(StoredQuestion, hit_id, xml=wrap_html("<!DOCTYPE html><p>This question has been erased."))
    scrub(market.engine)


def _new_token() -> str:
    return secrets.token_hex(16)


def _personal(market: Market, worker: WorkerAccount, *, repeated: bool = False) -> Invite:
    joined = int(worker.consented is not None)
    return Invite(link(market, worker.token), worker.country, worker.name, worker.id, 1, joined, repeated)


def _group(market: Market, group: GroupInvite, *, repeated: bool = False) -> Invite:
    return Invite(link(market, group.token), group.country, group.name, None, group.places, group.joined, repeated)
