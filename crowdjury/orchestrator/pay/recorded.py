"""The pay that a study has on record, for when its market has lost its own."""

from pathlib import Path

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import CrowdjuryError
from crowdjury.orchestrator.store.tables import REJECTED, Assignment, Hit, Worker
from crowdjury.orchestrator.targets import open_run


def recorded_rewards(folder: Path) -> list[tuple[str, str, int]]:
    """Return the assignment id, worker id and cents of each page that the live run has not rejected.

    Workers must be paid even when it is the study's database that is lost, so then there are none.
    """
    try:
        store = open_run(folder, live=True, read_only=True)
    except CrowdjuryError:
        return []
    query = sa.select(col(Assignment.assignment_id), col(Worker.worker_id), col(Hit.reward)).where(
        col(Assignment.hit) == Hit.id, col(Assignment.worker) == Worker.id, col(Hit.run_id) == store.run.id, ~REJECTED
    )
    with store:
        return [(assignment, worker, cents) for assignment, worker, cents in store.select(query) if worker]
