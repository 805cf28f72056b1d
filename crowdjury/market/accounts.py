"""Requesters' accounts: their keys and their funds."""

import re
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

from crowdjury.errors import InputError
from crowdjury.market import deadlines, ledger, tables
from crowdjury.market.store import Market, Row, Tx, new_id
from crowdjury.money import Money


@dataclass(frozen=True)
class Key:
    requester: str
    access_key_id: str
    secret_access_key: str = field(repr=False)


@dataclass(frozen=True)
class KeyStatus:
    requester: str
    access_key_id: str
    created: datetime
    revoked: bool


@dataclass(frozen=True)
class Balance:
    requester: str
    funded: Money
    available: Money
    held: Money
    spent: Money

    @classmethod
    def of(cls, account: Row) -> "Balance":
        amounts = (account.funded, account.available, account.held, account.funded - account.available - account.held)
        return cls(account.name, *(Money(cents, account.currency) for cents in amounts))


def create_key(market: Market, requester: str | None = None, currency: str | None = None) -> Key:
    """Return a new key for the named requester, who is created if new. Without a name it is a new requester's."""
    if currency and not re.fullmatch("[A-Z]{3}", currency := currency.upper()):
        raise InputError(f"{currency!r} is not a currency. Give its three-letter code, such as USD or GBP.")
    with market.transaction() as tx:
        taken = {row.name for row in tx.all("SELECT name FROM market_requester")}
        name = requester or next(new for n in range(1, len(taken) + 2) if (new := f"requester-{n}") not in taken)
        tx.insert(tables.Requester, id=f"A{new_id(13)}", name=name, currency=currency or "USD")
        account = find(tx, name)
        if currency and currency != account.currency:
            if account.funded or tx.one("SELECT 1 FROM market_hit_type WHERE requester_id = :id", id=account.id):
                raise InputError(
                    f"The account {name!r} is in use in {account.currency}, so it cannot be in {currency}."
                )
            tx.update(tables.Requester, account.id, currency=currency)
        key = Key(name, f"CJ{new_id(18)}", secrets.token_hex(20))
        tx.insert(
            tables.AccessKey,
            id=key.access_key_id,
            requester_id=account.id,
            secret=key.secret_access_key,
            created=tx.now,
        )
    return key


def current_key(market: Market, requester: str, currency: str | None = None) -> Key:
    """Return a key that works for the named requester, making one only if there is none."""
    with market.transaction(write=False) as tx:
        key = tx.one(
            "SELECT k.*, r.currency FROM market_key k JOIN market_requester r ON r.id = k.requester_id"
            " WHERE r.name = :name AND k.revoked IS NULL ORDER BY k.created, k.id",
            name=requester,
        )
    if key and currency in (None, key.currency):
        return Key(requester, key.id, key.secret)
    return create_key(market, requester, currency)


def keys(market: Market) -> list[KeyStatus]:
    with market.transaction(write=False) as tx:
        rows = tx.all(
            "SELECT r.name, k.* FROM market_key k JOIN market_requester r ON r.id = k.requester_id ORDER BY k.created"
        )
    return [KeyStatus(k.name, k.id, datetime.fromtimestamp(k.created, UTC), k.revoked is not None) for k in rows]


def revoke_key(market: Market, access_key_id: str) -> bool:
    """Refuse the key from the next call on. Return whether there is such a key."""
    with market.transaction() as tx:
        return bool(tx.run("UPDATE market_key SET revoked = :now WHERE id = :id", now=tx.now, id=access_key_id))


def find(tx: Tx, requester: str | None) -> Row:
    """Return the named account, or the only one."""
    everyone = tx.all("SELECT * FROM market_requester ORDER BY name")
    matches = [account for account in everyone if requester in (None, account.name)]
    if len(matches) == 1:
        return matches[0]
    if not everyone:
        raise InputError("This market has no requester yet. Make one with `crowdjury market key`.")
    problem = f"There is no requester {requester!r}" if requester else "This market has several requesters"
    raise InputError(f"{problem}. Name one with --requester: {', '.join(account.name for account in everyone)}.")


def balance(market: Market, requester: str | None = None) -> Balance:
    deadlines.sweep(market)
    with market.transaction(write=False) as tx:
        return Balance.of(find(tx, requester))


def fund(market: Market, cents: int, requester: str | None = None) -> Balance:
    """Let a requester spend `cents` more. No money moves: the operator promises to pay workers that much."""
    with market.transaction() as tx:
        return _add(tx, find(tx, requester), cents)


def fund_to(market: Market, total_cents: int, requester: str | None = None) -> Balance:
    """Set all that a requester has ever been given to `total_cents`. Repeating it changes nothing."""
    deadlines.sweep(market)
    with market.transaction() as tx:
        account = tx.one("SELECT * FROM market_requester WHERE id = :id FOR UPDATE", id=find(tx, requester).id)
        used = account.funded - account.available
        if total_cents < min(used, account.funded):
            total, least = Money(total_cents, account.currency), Money(used, account.currency)
            raise InputError(f"The funds cannot be lowered to {total}: {least} is already spent or held for work.")
        return _add(tx, account, total_cents - account.funded)


def _add(tx: Tx, account: Row, cents: int) -> Balance:
    if cents:
        ledger.move(tx, account.id, available=cents, funded=cents)
        ledger.record(tx, "funding", cents, account.currency, requester_id=account.id)
    return Balance.of(find(tx, account.name))
