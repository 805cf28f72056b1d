"""Receipts: a file beside a SQLite market's database, with one line for each submission, bonus and payout.

If an older copy of the database is put back, these lines show what it lacks. They hold no answers and no personal
data, so erasing a worker need not touch them.
"""

import json
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

log = logging.getLogger("crowdjury.market")


@dataclass(frozen=True)
class Receipt:
    """`id` is the assignment's for a reward, and otherwise the key of the ledger's entry."""

    kind: Literal["reward", "bonus", "payout"]
    id: str
    worker_id: str
    requester_id: str | None
    cents: int
    currency: str


def path_beside(database: Path) -> Path:
    return database.with_name(f"{database.name}-receipts")


def append(database: Path, market_id: str, receipts: Iterable[Receipt]) -> None:
    """Add receipts for what has been committed. That stands whatever happens here, so a failure is only logged."""
    # Each line starts with its line break, so that one cut short cannot spoil the next.
    lines = "".join("\n" + json.dumps([market_id, *vars(receipt).values()]) for receipt in receipts)
    try:
        with open(path_beside(database), "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(lines.encode())
    except OSError as error:
        log.error("Receipts could not be written beside the database: %s", error.strerror)


def read(database: Path, market_id: str) -> list[Receipt]:
    """Return this market's receipts, and not those of another that once had its database's name."""
    found = []
    with suppress(FileNotFoundError), path_beside(database).open("rb") as file:
        for line in file:
            with suppress(ValueError, TypeError):  # cut short by a crash
                owner, *fields = json.loads(line)
                if owner == market_id:
                    found.append(Receipt(*fields))
    return found
