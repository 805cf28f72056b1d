"""Running a study with unpaid colleagues: starting it, their links, and moving their work."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from crowdjury.api.study.collection.connection import Serving
from crowdjury.api.study.collection.launching import launch
from crowdjury.api.study.team import Change
from crowdjury.errors import InputError
from crowdjury.hits.study import load_study
from crowdjury.market import people
from crowdjury.market.serving.reach import Reach
from crowdjury.market.store import Market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.status import Status, status_of
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Worker
from crowdjury.orchestrator.targets import target_of
from crowdjury.progress import Progress, silent


@dataclass(frozen=True)
class LabLinks:
    """A lab study's links, by each person's name. `reach` says who can open them."""

    links: dict[str, str]
    reach: str
    url: str
    status: Status


def lab(
    folder: str | PathLike[str],
    *names: str,
    drop: Sequence[str] = (),
    to: str | None = None,
    reach: Reach | None = None,
    port: int | None = None,
    progress: Progress = silent,
) -> LabLinks:
    """Start or resume a lab study, take over edits to its study file, and return everyone's link.

    `names` join, or come back. The unanswered pages of those in `drop` go to `to`, or else evenly to the rest.
    `reach` is "local", "network" or "share" (a cloudflared tunnel); by default it stays as it was, and begins local.
    The site goes on serving in the background until `stop`.
    """
    study = load_study(Path(folder))
    if not study.settings.is_lab:
        raise InputError(f"{folder} is not a lab study. Start one with: crowdjury init NEW_FOLDER OUTPUTS.csv --lab")
    change = Change(names, tuple(drop), to)
    serving = Serving(reach, port)
    target = target_of(study.settings, live=True)
    with launch(study, target, confirm=True, restart=False, progress=progress, change=change, serving=serving) as begun:
        store, connection, market = begun.store, begun.connection, begun.connection.own_market
        with connection.turn(store):
            steps.publish(store, connection.requester)
        market.refresh()
        return LabLinks(links_of(store, market), market.settings.reach, market.url, status_of(store))


def links_of(store: Store, market: Market) -> dict[str, str]:
    """Return the link of each colleague whose link works, by their name."""
    links = {invite.worker_id: invite.link for invite in people.invites(market) if invite.worker_id}
    return {w.name: links[w.worker_id] for w in store.rows(Worker, Worker.name != "") if w.worker_id in links}
