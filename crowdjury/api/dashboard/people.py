"""The people of a run by name, with their links; and inviting or dropping one."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdjury.api.market import operating
from crowdjury.api.study.collection.connection import reconnect
from crowdjury.api.study.collection.recruiting import uses_prolific
from crowdjury.api.study.names import names_of
from crowdjury.api.study.team import Change
from crowdjury.errors import InputError
from crowdjury.market import embedded, people
from crowdjury.market.store import open_market
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Worker
from crowdjury.orchestrator.targets import Target, open_run
from crowdjury.progress import silent


@dataclass(frozen=True)
class Member:
    """Someone who has worked or has been invited, or a group's link. Only a worker has a `row` and a `pseudonym`.

    `figures` is their row of the report's table of workers, and is None until they have sent a page.
    """

    name: str
    link: str = ""
    row: int | None = None
    pseudonym: str = ""
    excluded: bool = False
    erased: bool = False
    figures: dict[str, object] | None = None
    group: str = ""  # how full a group is


def invitations(store: Store) -> list[people.Invite]:
    """Return the links into the run's own market. Simulated people's are of no use to anyone."""
    path = embedded.database(store.database.market_folder(store.run.target))
    if not store.run.own_account or store.run.origin == "simulated" or not path.exists():
        return []
    with open_market(path, read_only=True) as market:
        return people.invites(market)


def members_of(store: Store, roster: pd.DataFrame, invites: list[people.Invite]) -> list[Member]:
    """Return the workers in order of arrival, and then the invitations that nobody has used."""
    names, figures = names_of(store), {row["worker"]: row for row in roster.to_dict("records")}
    links, members = {invite.worker_id: invite.link for invite in invites if invite.worker_id}, []
    for worker in store.rows(Worker):
        member = Member(
            name=names.get(worker.id, worker.pseudonym),
            link=links.pop(worker.worker_id or "", ""),
            row=worker.id,
            pseudonym=worker.pseudonym,
            excluded=worker.excluded,
            erased=worker.worker_id is None,
            figures=figures.get(worker.pseudonym),
        )
        members.append(member)
    for invite in invites:
        if invite.worker_id is None:
            members.append(Member(invite.name or "A group", invite.link, group=f"{invite.joined} of {invite.places}"))
        elif invite.worker_id in links:
            members.append(Member(invite.name or "Unnamed", invite.link))
    return members


def why_not_invite(store: Store) -> str:
    """Say why nobody can be invited to this run from here, or return ""."""
    if store.run.origin == "simulated":
        return "A rehearsal has only simulated people."
    if not store.run.own_account:
        return "This run is on another market, whose operator invites people."
    if uses_prolific(store.design.settings, Target.of(store.run)):
        return "Prolific recruits the people for this run."
    if store.run.closed:
        return "The study is closed. `crowdjury lab` opens it again."
    return ""


def invite(folder: Path, run: str, name: str, country: str = "") -> None:
    """Give someone a link. In a lab study they also get their share of the pages."""
    store = open_run(folder, run=run)
    if why := why_not_invite(store):
        raise InputError(why)
    if not name.strip():
        raise InputError("Give the person's name.")
    if store.design.settings.is_lab:
        _change_team(store, Change((name.strip(),)))
    else:
        operating.invite(country, name, study=folder, live=store.run.origin == "live")


def drop(folder: Path, run: str, name: str, heir: str | None = None) -> None:
    """Give a colleague's unanswered pages to `heir`, or else evenly to the rest. Their answers stay."""
    store = open_run(folder, run=run)
    if why := why_not_invite(store) if store.design.settings.is_lab else "Only a lab study's pages can be moved.":
        raise InputError(why)
    _change_team(store, Change(drop=(name,), heir=heir))


def _change_team(store: Store, change: Change) -> None:
    change.check(store)
    with reconnect(store, silent) as connection:
        change.apply(store, connection)
        with connection.turn(store):
            steps.publish(store, connection.requester)
