"""When to send a call, and when to send it again. benchmarks/market_retries.py compares this with botocore's retries.

botocore draws retries from a quota that a short outage uses up, and its adaptive mode slows down for every stray
throttling error.
"""

import random
import threading
import time

FAULT_PATIENCE, THROTTLE_PATIENCE = 15.0, 300.0  # seconds after which one call is not tried again
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 4.0
_SHORTEST_GAP, _LONGEST_GAP = 0.02, 0.25
_REFUSALS_TO_SLOW_DOWN = 3


class Pace:
    """The gap between all threads' calls, which opens once the market throttles, since its limit is on the account."""

    def __init__(self) -> None:
        self._gap = self._last_sent = self._slowed_at = 0.0
        self._refused_in_a_row = 0
        self._lock = threading.Lock()

    def wait(self) -> float:
        """Sleep until this call's turn, and return the time."""
        with self._lock:
            if (early := self._last_sent + self._gap - time.monotonic()) > 0:
                time.sleep(early)
            self._last_sent = time.monotonic()
            return self._last_sent

    def speed_up(self) -> None:
        self._gap *= 0.95
        self._refused_in_a_row = 0

    def slow_down(self, sent_at: float) -> None:
        self._refused_in_a_row += 1
        # A stray refusal is only retried, and calls that were already under way say nothing of the new pace.
        if self._refused_in_a_row >= _REFUSALS_TO_SLOW_DOWN and sent_at >= self._slowed_at:
            self._gap = min(max(self._gap * 1.6, _SHORTEST_GAP), _LONGEST_GAP)
            self._slowed_at = time.monotonic()


class Backoff:
    """One call's growing pauses between tries."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._waited, self._pause = 0.0, _FIRST_PAUSE

    def wait_to_retry(self, sent_at: float, *, throttled: bool) -> bool:
        """Pause after a failed try, or return False if the call has taken too long to be tried again."""
        self._waited += time.monotonic() - sent_at  # a market that hangs uses up the patience as one that fails does
        if self._waited > (THROTTLE_PATIENCE if throttled else FAULT_PATIENCE):
            return False
        if throttled:
            self._pace.slow_down(sent_at)
        pause = random.uniform(self._pause / 2, self._pause)
        time.sleep(pause)
        self._waited += pause
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        return True
