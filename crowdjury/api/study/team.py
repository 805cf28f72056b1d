"""Wiring a change of a lab study's colleagues to its market's invitations."""

import math
from dataclasses import dataclass

from crowdjury.api.study.collection.connection import Connection
from crowdjury.errors import InputError
from crowdjury.hits.settings import Settings
from crowdjury.market import people
from crowdjury.orchestrator import steps
from crowdjury.orchestrator.lab.team import change_team
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Worker

_LONGEST_NAME, _MOST_PEOPLE, _PEOPLE_IN_A_REHEARSAL = 200, 200, 3


@dataclass(frozen=True)
class Change:
    """Who joins, who drops out, and who takes over their pages, by name."""

    names: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    heir: str | None = None

    @property
    def joining(self) -> tuple[str, ...]:
        return self.names if self.heir is None else (*self.names, self.heir)

    def check(self, store: Store | None) -> None:
        """Refuse a change that makes no sense for the run, or for one that is about to start."""
        known = _known(store)
        keys = set(map(people.name_key, self.joining))
        for name in self.joining:
            if not name.strip() or not name.isprintable() or len(name) > _LONGEST_NAME or "," in name:
                raise InputError(f"{name[:60]!r} cannot be a name. Give each person as a word of their own: ann bob.")
        if len(set(map(people.name_key, self.names))) < len(self.names):
            raise InputError("A name is given twice. Tell two people of one name apart, as ann-b and ann-k.")
        if len(keys | known.keys()) > _MOST_PEOPLE:
            raise InputError(f"A lab study takes at most {_MOST_PEOPLE} people.")
        if not (known or keys):
            raise InputError("Name the people who will do this lab study, as in: crowdjury lab DIR ann bob cat")
        if self.heir is not None and not self.drop:
            raise InputError("--to names who takes over from someone. Say from whom with --drop.")
        for name in self.drop:
            if people.name_key(name) in keys:
                raise InputError(f"{name} cannot both take part and drop out.")
            if people.name_key(name) not in known:
                listed = ", ".join(worker.name for worker in known.values()) or "nobody yet"
                raise InputError(f"Nobody in this study is called {name!r}. It has: {listed}.")

    def apply(self, store: Store, connection: Connection) -> None:
        invites = people.invite_each(connection.own_market, "", self.joining)
        with connection.turn(store):
            steps.fetch(store, connection.requester)
            known = _known(store)
            change_team(
                store,
                {str(invite.worker_id): invite.name for invite in invites},
                drop=[str(known[people.name_key(name)].worker_id) for name in self.drop],
                heir=None if self.heir is None else invites[-1].worker_id,
                most_bytes=connection.requester.features.most_bytes,
            )


def rehearsal_team(settings: Settings) -> Change:
    """Return enough people to finish a rehearsal, with those whom the study file names."""
    lab, share = settings.lab, settings.workers.max_share
    named = {people.name_key(name): name for reservation in lab.only for name in reservation.people}
    each = 1 if lab.people_per_page == "all" else lab.people_per_page
    writers = settings.write.writers if settings.preset.writing else 0
    count = max(_PEOPLE_IN_A_REHEARSAL, each + writers, math.ceil(1 / share) + 1 if share else 0)
    return Change((*named.values(), *(f"person-{n + 1}" for n in range(count - len(named)))))


def _known(store: Store | None) -> dict[str, Worker]:
    return {people.name_key(worker.name): worker for worker in store.rows(Worker, Worker.name != "")} if store else {}
