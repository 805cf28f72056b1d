"""Results that cost money or time, kept in one SQLite file under everything that determines them."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from crowdjury.errors import InputError

DEFAULT_FILE = "crowdjury-cache.db"

Answer = TypeVar("Answer")


def digest(value: object) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class Cache:
    """A store of results, which threads may share. Each result is committed at once, so a killed run loses none."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self.reused = 0
        self.computed = 0

    def get(self, question: object) -> Any:
        """Return the stored answer to `question`, or None. Both are JSON values."""
        key = digest(question)
        with self._lock:
            row = self._connection.execute("SELECT answer FROM results WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, question: object, answer: object) -> None:
        """Store an answer, unless there is one."""
        row = digest(question), json.dumps(answer)
        with self._lock, self._connection:
            self._connection.execute("INSERT OR IGNORE INTO results VALUES (?, ?)", row)

    def forget(self, unwanted: Callable[[Any], bool]) -> None:
        """Delete the answers that are `unwanted`, and rewrite the file so that they do not linger in it."""
        with self._lock:
            rows = self._connection.execute("SELECT key, answer FROM results")
            keys = [(key,) for key, answer in rows if unwanted(json.loads(answer))]
            with self._connection:
                self._connection.executemany("DELETE FROM results WHERE key = ?", keys)
            self._connection.execute("VACUUM")

    def remember(self, question: object, compute: Callable[[], Answer]) -> Answer:
        """Return the stored answer to `question`, or compute and store it."""
        if (answer := self.get(question)) is not None:
            with self._lock:
                self.reused += 1
            return answer
        answer = compute()
        self.put(question, answer)
        with self._lock:
            self.computed += 1
        return answer


@contextmanager
def open_cache(path: Path, remedy: str = "Move it away, or pass --cache FILE") -> Iterator[Cache]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, answer TEXT NOT NULL)")
            yield Cache(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be used as a cache: {error}. {remedy}.") from error
