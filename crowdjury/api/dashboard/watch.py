"""Keeping a snapshot of a run up to date in the background, so that no page waits for a large study to be read."""

import logging
import threading
import time
from pathlib import Path
from typing import NamedTuple, Self

from crowdjury.api.dashboard.snapshot import Snapshot, take_snapshot
from crowdjury.errors import CrowdjuryError

log = logging.getLogger("crowdjury.dashboard")
_FRESH_SECONDS = 2  # a snapshot of this age is shown without another reading
_PATIENCE_SECONDS = 0.1  # how long a page waits for that reading
_OLD_SECONDS = 10  # past this age, a page says that its snapshot is behind
_LEAST_PAUSE, _PAUSE_PER_SECOND_OF_WORK = 5, 10  # between readings that nobody asked for


class Latest(NamedTuple):
    """The latest snapshot. It is `behind` if it is old or lacks a known change. `fault` says why a reading failed."""

    snapshot: Snapshot
    behind: bool
    fault: str


class Watch:
    """Watches one run, by default the one that `status` would show. Use it in a `with` block."""

    def __init__(self, folder: Path, run: str | None = None) -> None:
        self.folder, self._snapshot = folder, take_snapshot(folder, run)
        self.run = self._snapshot.status.run
        self._fault, self._closed = "", False
        # When the latest finished reading began, the moment after which one is wanted, and the latest known change.
        self._read_at = self._wanted = self._changed = time.monotonic()
        self._condition = threading.Condition()
        self._thread = threading.Thread(target=self._keep_reading, name="dashboard-watch", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        with self._condition:
            self._closed = True
            self._condition.notify_all()
        self._thread.join(_LEAST_PAUSE)  # any step can be cut short, and a large study takes long to read

    def latest(self, *, wait: bool = True) -> Latest:
        """Return the run as it was a moment ago or, if reading that takes long, as it was last read."""
        with self._condition:
            self._want(time.monotonic() - _FRESH_SECONDS)
            self._condition.wait_for(self._caught_up, _PATIENCE_SECONDS if wait else 0)
            behind = self._read_at < max(self._changed, time.monotonic() - _OLD_SECONDS)
            return Latest(self._snapshot, behind, self._fault)

    def changed(self) -> None:
        """Say that the run has just been changed, so that no earlier snapshot passes for the present."""
        with self._condition:
            self._changed = time.monotonic()
            self._want(self._changed)

    def catch_up(self) -> None:
        """Wait for a snapshot that has everything up to now."""
        with self._condition:
            self._want(now := time.monotonic())
            self._condition.wait_for(lambda: self._read_at >= now or self._closed)

    def _want(self, moment: float) -> None:
        self._wanted = max(self._wanted, moment)
        self._condition.notify_all()

    def _caught_up(self) -> bool:
        return self._read_at >= self._wanted

    def _keep_reading(self) -> None:
        pause = float(_LEAST_PAUSE)
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._closed or not self._caught_up(), pause)
                if self._closed:
                    return
            began, snapshot, fault = time.monotonic(), self._snapshot, ""
            try:
                snapshot = take_snapshot(self.folder, self.run, snapshot)
            except Exception as error:  # the pages say so, and the next reading may succeed
                fault = str(error) or type(error).__name__
                if not isinstance(error, CrowdjuryError | OSError) and fault != self._fault:
                    log.exception("Reading the study failed")
            with self._condition:
                self._snapshot, self._fault, self._read_at = snapshot, fault, began
                self._condition.notify_all()
            pause = max(_LEAST_PAUSE, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - began))
