"""Where a run is published, and which run a command means."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from crowdjury.clock import Clock
from crowdjury.errors import InputError, StudyError
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import read_settings
from crowdjury.orchestrator.store import Database, Store, pinned_storage

AMAZON = {
    "amazon-live": "https://mturk-requester.us-east-1.amazonaws.com",
    "amazon-sandbox": "https://mturk-requester-sandbox.us-east-1.amazonaws.com",
}


@dataclass(frozen=True)
class Target:
    """`endpoint` is None for a market embedded in the study's folder."""

    name: str
    origin: Literal["live", "sandbox", "simulated"]
    endpoint: str | None = None

    @property
    def amazon(self) -> bool:
        return self.endpoint in AMAZON.values()


def target_of(settings: Settings, *, live: bool = False, endpoint: str | None = None, simulate: bool = False) -> Target:
    if simulate:
        if live or endpoint:
            raise InputError("A simulated crowd works only on a market of its own. Leave out --live and --endpoint.")
        return Target("simulated", "simulated")
    url = _url(endpoint or (settings.live.endpoint if live else None))
    if live and url == AMAZON["amazon-sandbox"]:
        raise InputError("Amazon's sandbox has no real workers, so it cannot hold the live run. Leave out --live.")
    if live:
        return Target("live", "live", url)
    if url and url in (AMAZON["amazon-live"], _url(settings.live.endpoint)):
        raise InputError(f"{endpoint} spends real money. Add --live.")
    return Target(_name(url) if url else "sandbox", "sandbox", url)


def open_run(folder: Path, *, run: str | None = None, live: bool = False, endpoint: str | None = None) -> Store:
    """Return the run asked for. By default that is the live one if there is one, and else the latest."""
    # A slip in the study file must not stand in the way of `stop`.
    database = Database(folder, pinned_storage(folder) or read_settings(folder).storage)
    runs = {found.target: found for found in database.runs()}
    if not runs:
        raise StudyError(f"{folder} has not been published yet. Rehearse it with: crowdjury run {folder} --simulate")
    name = "live" if live else run or ("live" if "live" in runs else [*runs][-1])
    if url := _url(endpoint):
        name = next((found.target for found in reversed(runs.values()) if found.endpoint == url), _name(url))
    if name not in runs:
        raise StudyError(f"{folder} has no {name} run. It has: {', '.join(runs)}.")
    return Store(database, runs[name], Clock())


def _url(endpoint: str | None) -> str | None:
    if endpoint is None or endpoint in AMAZON:
        return endpoint and AMAZON[endpoint]
    parts = urlsplit(endpoint)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise InputError(f"An endpoint is {' or '.join(AMAZON)}, or a URL with no user name, as https://example.org.")
    return endpoint.rstrip("/")


def _name(url: str | None) -> str:
    return next((name for name, known in AMAZON.items() if known == url), url or "")
