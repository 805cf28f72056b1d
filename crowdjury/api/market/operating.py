"""Serving a market, and looking after its keys, funds, people and pay."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from crowdjury.database import is_writable, sqlite_path
from crowdjury.errors import InputError
from crowdjury.files.state_folder import STATE_FOLDER, make_state_folder
from crowdjury.market import embedded, overview, people
from crowdjury.market.pay import accounts, rollback
from crowdjury.market.pay import payouts as pay
from crowdjury.market.store import DEFAULT_PORT, Market, SettingChanges, open_market
from crowdjury.market.work import deadlines
from crowdjury.money import Money, to_cents

if TYPE_CHECKING:
    import pandas as pd

    from crowdjury.files.tables import Source

Location = str | PathLike[str]


class Where(TypedDict, total=False):
    study: Location | None
    db: Location | None
    live: bool


@dataclass(frozen=True)
class ServedMarket:
    """`endpoint` is for requesters on this machine, and `url` for everyone else."""

    endpoint: str
    url: str
    operator_page: str
    sandbox: bool

    @classmethod
    def of(cls, market: Market) -> "ServedMarket":
        return cls(
            market.settings.url or market.url, market.url, overview.operator_page(market), bool(market.settings.sandbox)
        )


def opened(study: Location | None = None, db: Location | None = None, live: bool = False) -> Market:
    """Open a market that exists, and bring it up to date. One in a read-only folder can only be read."""
    if (study is None) == (db is None) or (live and db):
        raise InputError("Name one market: a study's folder, with --live for its live market, or --db PATH_OR_URL.")
    location = str(embedded.database(_folder(study, live)) if study else db)
    if "://" not in location and not Path(location).exists():
        remedy = f"start {study}{' --live' if live else ''}" if study else f"serve --db {db}"
        raise InputError(f"There is no market at {location} yet. `crowdjury market {remedy}` makes one.")
    path = sqlite_path(location)
    market = open_market(location, read_only=path is not None and path.exists() and not is_writable(path))
    deadlines.sweep(market)
    return market


def serve(
    db: Location,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    public_url: str | None = None,
    sandbox: bool = False,
    test_tries: int | None = None,
    consent: Location | None = None,
    language: str | None = None,
    catalogue: Location | None = None,
    rate_limits: bool = True,
    on_ready: Callable[[ServedMarket], None] | None = None,
) -> None:
    """Serve a market, making it if it is new, until `stop` or Ctrl+C.

    It remembers `test_tries`, `consent` and the site's `language`, with its `catalogue`, a .po file of your own.
    """
    from crowdjury.market import server
    from crowdjury.market.site import languages

    if catalogue and not language:
        raise InputError(f"{catalogue} needs its language. Give that with --language.")
    with open_market(str(db), sandbox=sandbox or None) as market:
        settings = SettingChanges(public_url=public_url or "", test_tries=test_tries, consent=_text(consent))
        with server.running(market, host=host, port=port, rate_limits=rate_limits, settings=settings):
            if language:
                languages.choose(market, language, Path(catalogue) if catalogue else None)
            if on_ready:
                on_ready(ServedMarket.of(market))
            server.wait_for_stop(market)


def start(
    study: Location,
    *,
    live: bool = False,
    port: int | None = None,
    test_tries: int | None = None,
    consent: Location | None = None,
) -> ServedMarket:
    """Make sure that a study's own market is being served in the background."""
    from crowdjury.hits.study_file import read_settings

    folder, settings = _folder(study, live), read_settings(Path(study))
    if live and settings.live.endpoint:
        raise InputError(
            f"This study's live market is {settings.live.endpoint}. Its operator runs `market` commands there."
        )
    make_state_folder(Path(study))
    public_url = (settings.live.public_url or "") if live else None
    embedded.ensure(folder, sandbox=not live, public_url=public_url, currency=settings.live.currency, port=port)
    with opened(study, live=live) as market:
        market.configure(test_tries=test_tries, consent=_text(consent))
        return ServedMarket.of(market)


def stop(study: Location | None = None, db: Location | None = None, live: bool = False) -> str | None:
    """Pause a market's recruiting and end its processes. Without `live`, a study's running sandbox comes first.

    Return "sandbox" or "live" for the market that was stopped, or None if it was not running on this machine.
    """
    if study and not db:
        live = live or not embedded.is_running(_folder(study, live=False))
        return _folder(study, live).name if embedded.stop(_folder(study, live)) else None
    with opened(study, db, live) as market:
        return ("sandbox" if market.settings.sandbox else "live") if embedded.stop_serving(market) else None


def key(requester: str | None = None, *, currency: str | None = None, **where: Unpack[Where]) -> accounts.Key:
    """Return a new key: for the named requester, or else for a new one who sees nobody else's work."""
    if where.get("db") and not where.get("study"):
        open_market(str(where["db"])).close()
    with opened(**where) as market:
        return accounts.create_key(market, requester, currency)


def keys(**where: Unpack[Where]) -> list[accounts.KeyStatus]:
    with opened(**where) as market:
        return accounts.keys(market)


def fund(amount: str | int, requester: str | None = None, **where: Unpack[Where]) -> accounts.Balance:
    """Let a requester spend `amount` more. A study's own market takes its funds from `pay.cap` alone."""
    if where.get("study") or Path(str(where.get("db"))).resolve().parent.parent.name == STATE_FOLDER:
        raise InputError("A study's own market is funded to its cap. Raise pay.cap in study.toml, and run it again.")
    with opened(**where) as market:
        return accounts.fund(market, to_cents(amount), requester)


def invite(
    country: str, *names: str, count: int = 1, group: int | None = None, **where: Unpack[Where]
) -> list[people.Invite]:
    """Return a personal link for each name, or `count` without names; or one link for a `group` of that many."""
    with _inviting(**where) as market:
        if group:
            return [people.invite_group(market, country, name=", ".join(names), places=group)]
        return people.invite_each(market, country, names or [""] * count)


def invites(**where: Unpack[Where]) -> list[people.Invite]:
    with _inviting(**where) as market:
        return people.invites(market)


def reinvite(worker_id: str, **where: Unpack[Where]) -> people.Invite:
    with _inviting(**where) as market:
        return people.reinvite(market, worker_id)


def revoke(what: str, **where: Unpack[Where]) -> None:
    """End an access key, an invite link, or a worker's access."""
    with opened(**where) as market:
        if not (accounts.revoke_key(market, what) or people.revoke(market, what)):
            raise InputError("This market has no such key, link or worker. See `market keys` and `market invites`.")


def debt_to(worker_id: str, **where: Unpack[Where]) -> str | None:
    """Say what a worker is still owed, or return None if it is nothing. Ask this before `erase`."""
    with opened(**where) as market, market.transaction(write=False) as tx:
        return pay.describe_debt(tx, worker_id)


def erase(worker_id: str, **where: Unpack[Where]) -> list[Money]:
    """Erase a worker's answers and personal data, and return what they are still owed."""
    with opened(**where) as market:
        people.erase(market, worker_id)
        with market.transaction(write=False) as tx:
            return pay.owed_to(tx, worker_id)


def status(**where: Unpack[Where]) -> overview.MarketOverview:
    with opened(**where) as market, market.transaction(write=False) as tx:
        return overview.read(tx)


def payouts(out: Location | None = None, **where: Unpack[Where]) -> "pd.DataFrame":
    """Return what each invited worker has earned, been paid and is owed, and write it to `out` if given."""
    import pandas as pd

    from crowdjury.files.writing import write_table

    if out:
        pay.spare_other_files(Path(out))
    claims = _claims(where)
    with opened(**where) as market:
        lost = rollback.lost_receipts(market, claims)
        with market.transaction(write=False) as tx:
            earnings = pay.earnings_with_lost(tx, lost)
        rows = [(e.worker_id, e.name, e.currency, e.earned.amount, e.paid.amount, e.owed.amount) for e in earnings]
        frame = pd.DataFrame(rows, columns=list(pay.COLUMNS))
        frame.attrs = {
            "sandbox": market.settings.sandbox,
            "lost_work": rollback.describe(market, claims) if lost else None,
        }
    if out:
        write_table(out, frame)
    return frame


def record_paid(
    amounts: Iterable[tuple[str, str]] = (),
    sheet: "Source | None" = None,
    *,
    currency: str | None = None,
    note: str = "",
    **where: Unpack[Where],
) -> list[Money]:
    """Record payments, all or none: (worker id, amount) pairs, and each `owed` in a `sheet` that `payouts` wrote."""
    code = currency and currency.upper()
    with opened(**where) as market:
        rollback.refuse_if_rolled_back(market, _claims(where))
        with market.transaction() as tx:
            paid = [pay.record(tx, worker, to_cents(amount), currency=code, note=note) for worker, amount in amounts]
            return paid if sheet is None else paid + pay.record_sheet(tx, sheet, note)


def lost_work(**where: Unpack[Where]) -> str | None:
    """Say what is lost if an older copy of the market's database was put back, and otherwise return None."""
    with opened(**where) as market:
        return rollback.describe(market, _claims(where))


def accept_loss(**where: Unpack[Where]) -> int:
    """Book the pay and the payouts that an older copy lacks, so that it can serve again. Return how many there were."""
    with opened(**where) as market:
        return len(rollback.accept_loss(market, _claims(where)))


def backup(destination: Location, **where: Unpack[Where]) -> int:
    """Copy a market to a new file or an empty PostgreSQL database, and return the number of rows."""
    from crowdjury.market.backup import back_up

    with opened(**where) as market:
        return back_up(market, str(destination))


def _claims(where: Where) -> rollback.Claims | None:
    """Return the study's own record of the work on its live market, if that is the market that is named."""
    if not (study := where.get("study")) or not where.get("live"):
        return None
    from crowdjury.orchestrator.pay.recorded import recorded_rewards

    return rollback.Claims(embedded.REQUESTER, recorded_rewards(Path(study)), f"{shlex.quote(str(study))} --live")


def _inviting(study: Location | None = None, db: Location | None = None, live: bool = False) -> Market:
    if study and not db:  # a link is of no use unless its market answers
        start(study, live=live)
    return opened(study, db, live)


def _folder(study: Location, live: bool) -> Path:
    if not (Path(study) / "study.toml").is_file():
        raise InputError(f"{study} is not a study's folder: it has no study.toml. For a market's database, use --db.")
    return Path(study) / STATE_FOLDER / ("live" if live else "sandbox")


def _text(path: Location | None) -> str | None:
    from crowdjury.files.text import read_text

    return None if path is None else read_text(path).strip()
