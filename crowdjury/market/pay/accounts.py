"""Requesters' accounts: their keys and their funds."""

import itertools
import re
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import update
from sqlmodel import col, select

from crowdjury.errors import InputError
from crowdjury.market.pay import ledger
from crowdjury.market.store import Market, Tx, new_id
from crowdjury.market.tables import AccessKey, MarketSettings, RequesterAccount, StoredHITType
from crowdjury.market.work import deadlines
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
    def of(cls, account: RequesterAccount) -> "Balance":
        amounts = (account.funded, account.available, account.held, account.funded - account.available - account.held)
        return cls(account.name, *(Money(cents, account.currency) for cents in amounts))


def create_key(market: Market, requester: str | None = None, currency: str | None = None) -> Key:
    """Return a new key for the named requester, who is created if new. Without a name it is a new requester's."""
    currency = currency.upper() if currency else None
    if currency and not re.fullmatch("[A-Z]{3}", currency):
        raise InputError(f"{currency!r} is not a currency. Give its three-letter code, such as USD or GBP.")
    with market.transaction() as tx:
        taken = set(tx.rows(select(RequesterAccount.name)))
        name = requester or _unused_name(taken)
        tx.add_if_new(RequesterAccount(id=f"A{new_id(13)}", name=name, currency=currency or "USD"))
        if taken and name not in taken:  # one requester must not word the site for another's workers
            tx.update(MarketSettings, market.settings.id, requested_languages="{}")
        account = find(tx, name)
        if currency and currency != account.currency:
            a_type = tx.first(select(StoredHITType.id).filter_by(requester_id=account.id).limit(1))
            if account.funded or a_type:
                raise InputError(
                    f"The account {name!r} is in use in {account.currency}, so it cannot be in {currency}."
                )
            tx.update(RequesterAccount, account.id, currency=currency)
        key = Key(name, f"CJ{new_id(18)}", secrets.token_hex(20))
        tx.add(AccessKey(id=key.access_key_id, requester_id=account.id, secret=key.secret_access_key, created=tx.now))
    market.refresh()
    return key


def _unused_name(taken: set[str]) -> str:
    names = (f"requester-{number}" for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def current_key(market: Market, requester: str, currency: str | None = None) -> Key:
    """Return a key that works for the named requester, making one only if there is none."""
    working = (
        select(AccessKey)
        .join(RequesterAccount)
        .where(RequesterAccount.name == requester, col(AccessKey.revoked).is_(None))
    )
    if currency:
        working = working.where(RequesterAccount.currency == currency)
    with market.transaction(write=False) as tx:
        key = tx.first(working.order_by(col(AccessKey.created), AccessKey.id))
    if key:
        return Key(requester, key.id, key.secret)
    return create_key(market, requester, currency)


def keys(market: Market) -> list[KeyStatus]:
    with market.transaction(write=False) as tx:
        rows = tx.rows(select(RequesterAccount.name, AccessKey).join(AccessKey).order_by(col(AccessKey.created)))
    return [
        KeyStatus(name, key.id, datetime.fromtimestamp(key.created, UTC), key.revoked is not None) for name, key in rows
    ]


def revoke_key(market: Market, access_key_id: str) -> bool:
    """Refuse the key from the next call on. Return whether there is such a key."""
    with market.transaction() as tx:
        return bool(tx.execute(update(AccessKey).filter_by(id=access_key_id).values(revoked=tx.now)))


def find(tx: Tx, requester: str | None) -> RequesterAccount:
    """Return the named account, or the only one."""
    everyone = tx.rows(select(RequesterAccount).order_by(RequesterAccount.name))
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
        account = tx.need(RequesterAccount, find(tx, requester).id, lock=True)
        used = account.funded - account.available
        if total_cents < min(used, account.funded):
            total, least = Money(total_cents, account.currency), Money(used, account.currency)
            raise InputError(f"The funds cannot be lowered to {total}: {least} is already spent or held for work.")
        return _add(tx, account, total_cents - account.funded)


def _add(tx: Tx, account: RequesterAccount, cents: int) -> Balance:
    if cents:
        ledger.fund(tx, account, cents)
    return Balance.of(find(tx, account.name))
