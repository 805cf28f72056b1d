"""A market that lives in a folder and is served by one background process.

The process holds a lock file for as long as it lives, so there is no process id to go stale and no signal to send.
"""

import json
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from sqlmodel import select

from crowdjury import __version__
from crowdjury.errors import ServiceError
from crowdjury.market.pay import accounts, rollback
from crowdjury.market.prolific import hooks
from crowdjury.market.serving.reach import Reach, cloudflared, network_address, tunnel
from crowdjury.market.store import Market, open_market
from crowdjury.market.tables import HIT, GroupInvite, HistoryEntry, QualificationType, WorkerAccount

log = logging.getLogger("crowdjury.market")
REQUESTER = "study"
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Embedded:
    endpoint: str
    public_url: str | None
    requester: str
    access_key_id: str
    secret_access_key: str = field(repr=False)
    database: Path


def database(folder: Path) -> Path:
    """Return the market's database, which holds its keys and which only this user can read."""
    return Path(folder).absolute() / "market.db"


def is_running(folder: Path) -> bool:
    if not database(folder).exists():
        return False
    try:
        with FileLock(Path(folder) / "running.lock", timeout=0):
            return False
    except Timeout:
        return True


def answering_at(folder: Path) -> str | None:
    """Return where workers reach the folder's market if it answers now, and otherwise None. This writes nothing.

    The process of the folder that this one was copied or renamed from does not count.
    """
    if not database(folder).exists() or not Path(f"{database(folder)}-wal").exists():  # nobody has it open
        return None
    with open_market(database(folder), read_only=True) as market:
        return market.url if _answers(market) else None


def has_hits(market: Market) -> bool:
    with market.transaction(write=False) as tx:
        return tx.first(select(HIT.id).limit(1)) is not None


def lost_work(folder: Path) -> str | None:
    """Say what is lost if an older database was put in the folder, and otherwise return None. This writes nothing."""
    if not database(folder).exists():
        return None
    with open_market(database(folder), read_only=True) as market:
        return rollback.describe(market)


def qualification_description(folder: Path, type_id: str) -> str | None:
    """Return a qualification type's Description without serving, or None if the market or the type is absent."""
    if not database(folder).exists():
        return None
    with open_market(database(folder), read_only=True) as market, market.transaction(write=False) as tx:
        return tx.first(select(QualificationType.description).filter_by(id=type_id, deleted=False))


def has_history_after(folder: Path, token: str) -> bool:
    """Whether ListAnswerHistory would give anything after this NextToken. This neither serves nor writes."""
    if not database(folder).exists():
        return False
    with open_market(database(folder), read_only=True) as market, market.transaction(write=False) as tx:
        return tx.first(select(HistoryEntry.seq).where(HistoryEntry.seq > int(token or 0)).limit(1)) is not None


def ensure(
    folder: Path,
    *,
    sandbox: bool,
    public_url: str | None = None,
    currency: str | None = None,
    port: int | None = None,
    reach: Reach | None = None,
) -> Embedded:
    """Make sure that the folder's market is being served, on the port that it had before, and return how to call it.

    If that port is taken, a market that people can hold links to refuses to start; a sandbox moves and logs a warning.
    `reach` says who can connect: this machine, its network, or anyone through a tunnel. It too stays as it was before.
    """
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "starting.lock"), open_market(database(folder), sandbox=sandbox) as market:
        rollback.refuse_if_rolled_back(market)
        if reach == "share":
            cloudflared()
        if reach not in (None, market.settings.reach):
            _end(folder, market)
            market.configure(reach=reach, public_url="")
        if market.settings.reach != "share":
            market.configure(public_url=public_url)
        key = accounts.current_key(market, REQUESTER, currency)
        _keep_serving(folder, market, port, public_url)
        settings = market.settings
    return Embedded(
        str(settings.url), settings.public_url, REQUESTER, key.access_key_id, key.secret_access_key, database(folder)
    )


def _keep_serving(folder: Path, market: Market, port: int | None, public_url: str | None) -> None:
    """Start the folder's process, unless this release serves it already, and on `port` if one is given."""
    before = _port(market)
    if port is not None and port != before:
        if not _is_free(port):
            raise ServiceError(f"Cannot listen on port {port}, which another program has. Choose another with --port.")
        _end(folder, market)
    # A process that a killed command started or stopped may still be on its way.
    _wait_until(lambda: not is_running(folder) or _answers(market), f"The market in {folder} does not answer.")
    if _serving_version(market) not in (None, __version__):  # it was started before an upgrade
        _end(folder, market)
    if not is_running(folder):
        port = port or _choose_port(folder, market)
        if market.settings.reach == "share" or (market.settings.reach == "network" and not public_url):
            market.configure(public_url="")  # the process finds its address anew
        _start(folder, market, port)
    if before not in (None, _port(market)):
        log.warning(
            "The market has moved from port %s to %s. Links to the old port no longer work; "
            "`crowdjury market invites` prints the new ones.",
            before,
            market.settings.url,
        )


def stop(folder: Path) -> bool:
    """Pause recruiting and end the folder's process. Return whether there was one."""
    if not database(folder).exists():
        return False
    with FileLock(Path(folder) / "starting.lock"), open_market(database(folder)) as market:
        hooks.pause(market)
        return _end(folder, market)


def stop_serving(market: Market) -> bool:
    """Pause recruiting and tell every process of any market to end. Return whether one answered on this machine."""
    hooks.pause(market)
    running = _answers(market)
    market.request_stop()
    _wait_until(lambda: not _answers(market), "The market did not stop in time. See its log.")
    return running


def _answers(market: Market) -> bool:
    return _serving_version(market) is not None


def _serving_version(market: Market) -> str | None:
    """Return the release that serves this very market where it was last served, or None if it does not answer."""
    market.refresh()
    if not market.settings.url:
        return None
    connection = HTTPConnection(urlsplit(market.settings.url).netloc, timeout=3)
    try:
        connection.request("GET", "/health")
        health = connection.getresponse().read(1000)
        return json.loads(health)["version"] if market.identity.encode() in health else None
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()


def _port(market: Market) -> int | None:
    return urlsplit(market.settings.url or "").port


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError):
        return False
    return True


def _choose_port(folder: Path, market: Market) -> int:
    """Return the remembered port, or 0 for any where no tunnel and no paid worker's link depends on it."""
    port = _port(market) or 0
    if _is_free(port):
        return port
    with market.transaction(write=False) as tx:
        has_links = any(tx.rows(select(table.seq).limit(1)) for table in (WorkerAccount, GroupInvite))
    if market.settings.public_url or (has_links and not market.settings.sandbox):
        live = "" if market.settings.sandbox else " --live"
        raise ServiceError(
            f"Cannot listen on port {port}, where the links to the market in {folder} lead: another program has it, "
            "perhaps a copy of this study. Stop that program. Or move the market with "
            f"`crowdjury market start DIR{live} --port NUMBER`, and then repoint its tunnel or hand out new links."
        )
    return 0


def _start(folder: Path, market: Market, port: int) -> None:
    errors = folder / "start.log"  # apart from market.log, which is rotated
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        detached = {"start_new_session": True}
    with errors.open("wb") as output:
        # -P keeps the user's own modules in the current folder from shadowing ours.
        command = [sys.executable, "-P", "-m", "crowdjury.market.serving.background", str(folder), str(port)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **detached)  # type: ignore[call-overload]

    def ready() -> bool:
        if process.poll() is not None:
            reason = errors.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            raise ServiceError(f"The market in {folder} did not start. {reason}")
        return _answers(market) and (market.settings.reach == "local" or bool(market.settings.public_url))

    _wait_until(ready, f"The market in {folder} did not start in time. See {errors}.")


def _end(folder: Path, market: Market) -> bool:
    running = is_running(folder)
    market.request_stop()
    _wait_until(lambda: not is_running(folder), f"The market in {folder} did not stop in time. See its market.log.")
    return running


def _wait_until(condition: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ServiceError(complaint)
        time.sleep(0.02)


def serve(folder: Path, port: int) -> None:
    """Serve the folder's market in this process, until it is stopped or its database is moved."""
    from crowdjury.market import server

    with FileLock(folder / "running.lock", timeout=5), open_market(database(folder)) as market, ExitStack() as stack:
        reach, opened = market.settings.reach, database(folder).stat()
        shared = None
        host = "0.0.0.0" if reach == "network" else server.LOOPBACK
        url = stack.enter_context(server.running(market, host=host, port=port, rate_limits=True))
        if reach == "share":
            shared = stack.enter_context(tunnel(url))
            market.configure(public_url=shared.url)
        elif reach == "network" and not market.settings.public_url:
            market.configure(public_url=f"http://{network_address()}:{_port(market)}")
        # Without its tunnel nobody could reach the market, so it ends too, and `status` can say so.
        server.wait_for_stop(
            market, wanted=lambda: _is_still(opened, database(folder)) and (shared is None or shared.is_open())
        )


def _is_still(opened: os.stat_result, path: Path) -> bool:
    """Whether the path still names the file that was opened, which was not moved, deleted or replaced."""
    try:
        return os.path.samestat(opened, path.stat())
    except OSError:
        return False
