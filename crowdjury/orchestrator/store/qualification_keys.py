"""The keys of a run's qualifications, and the market's ids for them."""

from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Qualification

TEST, BARRED = "test", "barred"
ROTATION = "Shares a study's work out among people."


def type_ids(store: Store) -> dict[str, str]:
    """Return the market's id of each qualification that exists, by its key."""
    return {row.key: row.type_id for row in store.rows(Qualification) if row.type_id}
