"""Workers: inviting them, writing to them and erasing them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from crowdjury.errors import InputError
from crowdjury.market import assignments, tables
from crowdjury.market.locales import read_locale
from crowdjury.market.questions.question import wrap_html
from crowdjury.market.refusals import Refusal
from crowdjury.market.store import Market, Row, Tx, new_id


@dataclass(frozen=True)
class Invite:
    """A personal link, which is one worker's way in, or a group link, which makes a worker of each who joins."""

    link: str
    country: str
    name: str
    worker_id: str | None
    places: int
    joined: int


def add_worker(tx: Tx, country: str = "", *, name: str = "", recruiter: str | None = None) -> Row:
    details = {"name": name, "country": country, "recruiter": recruiter}
    return tx.insert(tables.Worker, id=f"A{new_id(13)}", token=_new_token(), created=tx.now, **details)


def find(tx: Tx, worker_id: str) -> Row:
    worker = tx.one("SELECT * FROM market_worker WHERE id = :id", id=worker_id)
    if worker is None:
        raise Refusal("WorkerDoesNotExist", f"Worker {worker_id} does not exist on this market.")
    return worker


def link(market: Market, token: str) -> str:
    return f"{market.url}/join/{token}"


def invite(market: Market, country: str, *, name: str = "", history: tuple[int, int] | None = None) -> Invite:
    """Make a worker and their link. A sandbox can give them a `history` of approved and rejected assignments."""
    if history and not market.settings.sandbox:
        raise InputError("Only a sandbox market can give a worker a made-up history.")
    with market.transaction() as tx:
        worker = add_worker(tx, read_locale(country), name=name)
        if history:
            tx.update(tables.Worker, worker.id, approved=history[0], rejected=history[1])
    return _personal(market, worker)


def invite_group(market: Market, country: str, *, name: str = "", places: int = 100) -> Invite:
    with market.transaction() as tx:
        details = {"name": name, "country": read_locale(country), "places": places}
        return _group(market, tx.insert(tables.GroupInvite, token=_new_token(), created=tx.now, **details))


def invites(market: Market) -> list[Invite]:
    """Return the personal links that still work, oldest first, and then the group links."""
    with market.transaction(write=False) as tx:
        workers = tx.all("SELECT * FROM market_worker WHERE token IS NOT NULL AND recruiter IS NULL ORDER BY seq")
        groups = tx.all("SELECT * FROM market_invite ORDER BY seq")
    return [*(_personal(market, worker) for worker in workers), *(_group(market, group) for group in groups)]


def reinvite(market: Market, worker_id: str) -> Invite:
    """Give a worker a new link. Their old one stops working, and whoever used it is signed out."""
    with market.transaction() as tx:
        if find(tx, worker_id).erased:
            raise InputError(f"Worker {worker_id} has been erased. Make a new invite instead.")
        tx.update(tables.Worker, worker_id, token=_new_token())
        return _personal(market, find(tx, worker_id))


def revoke(market: Market, link_or_worker: str) -> bool:
    """End a link, given as itself or as its worker's id. Return whether there was one."""
    token = link_or_worker.rpartition("/")[2]
    with market.transaction() as tx:
        groups = tx.run("DELETE FROM market_invite WHERE token = :token", token=token)
        workers = tx.run("UPDATE market_worker SET token = NULL WHERE token = :token OR id = :token", token=token)
    return bool(groups or workers)


def join_group(tx: Tx, token: str) -> Row:
    """Take a place in a group and return the new worker, or None if no place is left."""
    sql = "UPDATE market_invite SET joined = joined + 1 WHERE token = :token AND joined < places RETURNING country"
    country = tx.value(sql, token=token)
    return country and add_worker(tx, country)


def tell(tx: Tx, worker_id: str, subject: str, body: str) -> None:
    """Put a message in a worker's inbox."""
    tx.insert(tables.Message, worker_id=worker_id, subject=subject, body=body, created=tx.now)


def erase(market: Market, worker_id: str, *, hits: Sequence[str] = ()) -> None:
    """Remove all that a worker wrote and all that was written about them. Their id and the amounts stay.

    `hits` are the ids of HITs whose questions quote the worker; those questions go too.
    """
    with market.transaction() as tx:
        find(tx, worker_id)
        assignments.release_all(tx, worker_id)
        tx.update(tables.Worker, worker_id, token=None, name="", country="", erased=tx.now)
        for change in (
            "UPDATE market_assignment SET answer = '', feedback = NULL",
            "UPDATE market_entry SET note = ''",
            "UPDATE market_block SET reason = ''",
            "DELETE FROM market_qualification_request",
            "DELETE FROM market_message",
        ):
            tx.run(f"{change} WHERE worker_id = :worker", worker=worker_id)
        for hit_id in hits:
            tx.update(tables.Question, hit_id, xml=wrap_html("<!DOCTYPE html><p>This question has been erased."))
    if market.dialect == "sqlite":  # the old pages would otherwise linger in the write-ahead log
        with market.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _new_token() -> str:
    return secrets.token_hex(16)


def _personal(market: Market, worker: Row) -> Invite:
    joined = int(worker.consented is not None)
    return Invite(link(market, worker.token), worker.country, worker.name, worker.id, 1, joined)


def _group(market: Market, group: Row) -> Invite:
    return Invite(link(market, group.token), group.country, group.name, None, group.places, group.joined)
