"""An open market and its transactions.

SQLite runs one writer at a time. On PostgreSQL, writers lock rows in the order HIT, requester, worker.
"""

import hmac
import secrets
import threading
from base64 import b32encode
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict, Unpack
from urllib.parse import urlsplit

import sqlalchemy as sa
from sqlmodel import select

import crowdjury.market.prolific.tables  # noqa: F401  # its tables join the metadata
from crowdjury.clock import Clock
from crowdjury.database import DiskFullError, Schema, open_database
from crowdjury.errors import InputError
from crowdjury.market import tables
from crowdjury.market.pay import receipts
from crowdjury.market.statements import Transaction

if TYPE_CHECKING:
    from crowdjury.market.work.hit_types import HITType

DEFAULT_PORT = 8000
_SETTINGS_ID = "market"
SCHEMA = Schema("market", Path(__file__).parent / "migrations", tables.MarketTable.metadata)


class SettingChanges(TypedDict, total=False):
    url: str | None
    public_url: str | None
    sandbox: bool | None
    reach: str | None
    test_tries: int | None
    consent: str | None


def as_id(data: bytes, length: int = 30) -> str:
    """Write random or hashed bytes as MTurk writes ids: capitals and digits."""
    return b32encode(data).decode()[:length]


def new_id(length: int = 30) -> str:
    return as_id(secrets.token_bytes(20), length)


class Tx(Transaction):
    """A transaction on a market, at one moment of its clock."""

    def __init__(self, market: "Market", connection: sa.Connection) -> None:
        super().__init__(connection)
        self.market = market
        self.now = market.now()
        self.receipts: list[receipts.Receipt] = []  # written once the transaction is committed

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo the block's work on an error, and leave the rest of the transaction standing."""
        issued = len(self.receipts)
        self.command("SAVEPOINT part")
        try:
            yield
        except DiskFullError:  # SQLite may have undone the whole transaction
            raise
        except Exception:
            del self.receipts[issued:]
            self.command("ROLLBACK TO part")
            self.command("RELEASE part")
            raise
        self.command("RELEASE part")


class Market:
    """A market's database, clock and settings. Threads may share it, and processes may share its database."""

    settings: tables.MarketSettings

    def __init__(self, engine: sa.Engine, clock: Clock, *, read_only: bool = False) -> None:
        self.engine = engine
        self.path = Path(str(engine.url.database)).resolve() if engine.dialect.name == "sqlite" else None
        self.read_only = read_only
        self.clock = clock
        self.dialect = engine.dialect.name
        self.hit_types: dict[str, HITType] = {}  # they never change, so `hit_types.load` keeps them here
        self.swept = 0  # the last second for which `deadlines.sweep` ran
        self.sweeping = threading.Lock()
        self._spare: deque[sa.Connection] = deque()
        # SQLite makes a waiting writer sleep and retry; our own threads can queue instead.
        self._write_turn = threading.Lock() if self.dialect == "sqlite" else nullcontext()

    def now(self) -> int:
        return int(self.clock.now().timestamp())

    @property
    def url(self) -> str:
        """Where workers reach the market."""
        return self.settings.public_url or self.settings.url or f"http://127.0.0.1:{DEFAULT_PORT}"

    def seal(self, purpose: str) -> str:
        """Return a secret that only this market can make, and that is the same whenever `purpose` is."""
        return hmac.digest(self.settings.secret.encode(), purpose.encode(), "sha256").hex()[:32]

    @property
    def id(self) -> str:
        """An id that every copy of this market shares."""
        return self.seal("id")[:12]

    @property
    def identity(self) -> str:
        """An id for /health, which differs in a copy of the database file so that the copy cannot pass for it."""
        return self.seal(f"health {self.path or ''}")

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[Tx]:
        """Commit durably at the end of the block, or undo it all on an error."""
        turn = self._write_turn if write else nullcontext()
        with turn, self._connection() as connection, connection.execution_options(writing=write).begin():
            yield (tx := Tx(self, connection))
        if tx.receipts and self.path:
            receipts.append(self.path, self.id, tx.receipts)

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        """Lend a connection. One of SQLite's stays at hand, as the pool costs as much as a request's queries do."""
        try:
            connection = self._spare.pop()
        except IndexError:
            connection = self.engine.connect()
        try:
            yield connection
        except BaseException:
            connection.close()  # after a failed commit, only the pool rolls back
            raise
        if self.dialect == "sqlite" and not self._spare:
            self._spare.append(connection)
        else:
            connection.close()

    def refresh(self) -> None:
        """Read the settings again, as another process may have changed them."""
        with self.transaction(write=False) as tx:
            self.settings = tx.need(tables.MarketSettings, _SETTINGS_ID)

    def configure(self, **settings: Unpack[SettingChanges]) -> None:
        """Store settings for every process. None leaves one as it is; an empty `public_url` removes it."""
        changes: dict[str, object] = {name: value for name, value in settings.items() if value is not None}
        if (public_url := settings.get("public_url")) is not None:
            changes["public_url"] = _origin(public_url) if public_url else None
        if changes:
            with self.transaction() as tx:
                tx.update(tables.MarketSettings, self.settings.id, **changes)
            self.refresh()

    def request_stop(self) -> None:
        """Tell every process that serves this market to end."""
        with self.transaction() as tx:
            tx.execute(sa.update(tables.MarketSettings).values(stops=tables.MarketSettings.stops + 1))

    def close(self) -> None:
        while self._spare:
            self._spare.pop().close()
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def open_market(
    location: str | Path,
    *,
    clock: Clock | None = None,
    sandbox: bool | None = None,
    read_only: bool = False,
    durable: bool = True,
) -> Market:
    """Open a market, creating it if needed. Its money is real unless `sandbox`, which is fixed by the first HIT.

    A `read_only` market must exist. It is read as it was left, so deadlines that have passed since are not applied.
    Only a rehearsal's market may be other than `durable`; see `open_database`.
    """
    if read_only:
        market = Market(open_database(location, SCHEMA, read_only=True), clock or Clock(), read_only=True)
        try:
            market.refresh()
        except sa.exc.NoResultFound:
            market.close()
            raise InputError(f"{market.path or 'That database'} holds no market.") from None
        return market
    if "://" not in str(location) and not Path(location).exists():
        Path(location).parent.mkdir(parents=True, exist_ok=True)
        Path(location).touch(mode=0o600)  # it will hold keys and workers' links
    market = Market(open_database(location, SCHEMA, durable=durable, pool_size=12), clock or Clock())
    with market.transaction(write=False) as tx:
        is_new = tx.get(tables.MarketSettings, _SETTINGS_ID) is None
    if is_new:
        with market.transaction() as tx:
            tx.add(tables.MarketSettings(id=_SETTINGS_ID, secret=secrets.token_hex(32), sandbox=bool(sandbox)))
    market.refresh()
    if sandbox is not None and sandbox != market.settings.sandbox:
        with market.transaction(write=False) as tx:
            used = tx.first(select(tables.HIT.id).limit(1))
        if used:
            market.close()
            money = "play" if market.settings.sandbox else "real"
            raise InputError(f"This market already has HITs that pay {money} money. Use another database.")
        market.configure(sandbox=sandbox)
    return market


def _origin(url: str) -> str:
    try:
        parts = urlsplit(url.strip().lower())
        bare = parts.hostname and parts.port != 0 and not (parts.path.strip("/") or parts.query or parts.username)
    except ValueError:
        bare = False
    if not bare or parts.scheme not in ("http", "https") or not parts.netloc.isascii():
        raise InputError(f"{url!r} cannot be the public URL. Give a scheme and host only: https://jury.example.org")
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"
