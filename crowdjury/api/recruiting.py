"""Wiring a study to its recruiter."""

from collections.abc import Callable

import pandas as pd

from crowdjury.api.connection import Connection
from crowdjury.orchestrator.store import Store


def settle_recruiting(store: Store, connection: Connection, tell: Callable[[str], None]) -> bool:
    return False


def stop_recruiting(store: Store, connection: Connection) -> None:
    pass


def recruited_wages(store: Store) -> pd.DataFrame | None:
    return None
