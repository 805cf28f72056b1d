"""The names under which people were invited. The researcher sees them; reports and exports never do."""

from crowdjury.errors import InputError
from crowdjury.market import embedded, people
from crowdjury.market.store import open_market
from crowdjury.orchestrator.quality.people import find_worker
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Worker


def names_of(store: Store) -> dict[int, str]:
    """Return the name of each worker who has one, by their row's id. Another's market gives no names."""
    workers = store.rows(Worker)
    path = embedded.database(store.database.market_folder(store.run.target))
    invited: dict[str | None, str] = {}
    if store.run.own_account and not store.design.settings.is_lab and path.exists():
        with open_market(path, read_only=True) as market:
            invited = dict(people.names(market))
    return {worker.id: name for worker in workers if (name := worker.name or invited.get(worker.worker_id))}


def pseudonym_for(store: Store, given: str) -> str:
    """Return the pseudonym of the worker who has this name. A pseudonym, an id or an unknown name is left as it is."""
    if find_worker(store, given):
        return given
    named = {row for row, name in names_of(store).items() if people.name_key(name) == people.name_key(given)}
    found = [worker.pseudonym for worker in store.rows(Worker) if worker.id in named]
    if len(found) > 1:
        raise InputError(f"{len(found)} people are called {given!r}. Say which: {', '.join(found)}.")
    return found[0] if found else given
