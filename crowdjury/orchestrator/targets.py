"""Targets: choosing where a run is published, and opening the run that a command means."""

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from crowdjury.clock import Clock
from crowdjury.errors import InputError, StudyError
from crowdjury.files.state_folder import STATE_FOLDER
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import read_settings
from crowdjury.orchestrator.store.database import Database, has_database, pinned_storage
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Origin, Run

PUBLISHED_NOTE = "published.json"
AMAZON = {
    "amazon-live": "https://mturk-requester.us-east-1.amazonaws.com",
    "amazon-sandbox": "https://mturk-requester-sandbox.us-east-1.amazonaws.com",
}


@dataclass(frozen=True)
class Target:
    """The market that a run is published to. `endpoint` is None for one embedded in the study's folder."""

    name: str
    origin: Origin
    endpoint: str | None = None

    @property
    def amazon(self) -> bool:
        return self.endpoint in AMAZON.values()

    @classmethod
    def of(cls, run: Run) -> "Target":
        return cls(run.target, run.origin, run.endpoint)


def target_of(settings: Settings, *, live: bool = False, endpoint: str | None = None, simulate: bool = False) -> Target:
    if settings.is_lab and endpoint:
        raise InputError("A lab study is served from its own folder. Leave out --endpoint.")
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


def open_run(
    folder: Path, *, run: str | None = None, live: bool = False, endpoint: str | None = None, read_only: bool = False
) -> Store:
    """Return the run asked for. By default that is the live one if there is one, and else the latest."""
    # A slip in the study file must not stand in the way of `stop`.
    storage = pinned_storage(folder) or read_settings(folder).storage
    database = Database(folder, storage, read_only=read_only) if has_database(folder, storage) else None
    runs = {found.target: found for found in database.runs()} if database else {}
    if live or run == "live" or not (run or endpoint):
        refuse_copy(folder, runs.get("live"))
    if database is None or not runs:
        raise StudyError(f"{folder} has not been published yet. Rehearse it with: crowdjury run {folder} --simulate")
    latest = "live" if "live" in runs else list(runs)[-1]
    name = "live" if live else run or latest
    if url := _url(endpoint):
        name = next((found.target for found in reversed(runs.values()) if found.endpoint == url), _name(url))
    if name not in runs:
        raise StudyError(f"{folder} has no {name} run. It has: {', '.join(runs)}.")
    return Store(database, runs[name], Clock())


def is_published(folder: Path) -> bool:
    """Say whether the study has a run, without making it a database."""
    storage = pinned_storage(folder) or read_settings(folder).storage
    if not has_database(folder, storage):
        refuse_copy(folder, None)
        return False
    return bool(open_study(folder).runs())


def open_study(folder: Path) -> Database:
    """Open the database of a study that may have no run yet. A copy without its live run's data is refused."""
    storage = pinned_storage(folder) or read_settings(folder).storage
    if not has_database(folder, storage):
        refuse_copy(folder, None)
    database = Database(folder, storage)
    refuse_copy(folder, database.run_on("live"))
    return database


def note_published(folder: Path, run: Run) -> None:
    """Leave a note beside the study file, which travels with a copy or a clone as the private folder does not."""
    if run.origin == "live" and not (path := folder / PUBLISHED_NOTE).exists():
        why = "This study has a live run. Keep this file with it, so that a copy is not bought again by mistake."
        facts = {"note": why, "run": run.uid, "published": f"{run.started_at:%Y-%m-%d}"}
        path.write_text(json.dumps(facts, indent=2) + "\n", encoding="utf-8")


def refuse_copy(folder: Path, live_run: Run | None) -> None:
    """Raise if the study has gone live, and this folder's database does not hold that run."""
    note = folder / PUBLISHED_NOTE
    if note.exists() and (live_run is None or live_run.uid not in note.read_text(encoding="utf-8", errors="replace")):
        raise StudyError(
            f"{folder} is a copy of a study that has gone live, without that run's data, which is kept in "
            f"{STATE_FOLDER} and which git ignores. Work where it was published, put its database back, or "
            f"`crowdjury restore` a backup of it. To buy the same study again as a new one, delete {note}."
        )


def _url(endpoint: str | None) -> str | None:
    if endpoint is None:
        return None
    if endpoint in AMAZON:
        return AMAZON[endpoint]
    parts = urlsplit(endpoint)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
        raise InputError(f"An endpoint is {' or '.join(AMAZON)}, or a URL with no user name, as https://example.org.")
    return endpoint.rstrip("/")


def _name(url: str | None) -> str:
    return next((name for name, known in AMAZON.items() if known == url), url or "")
