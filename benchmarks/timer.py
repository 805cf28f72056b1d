"""Timing commands and pages for `benchmarks.commands`. Linux only."""

import contextlib
import io
import multiprocessing
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from statistics import median

from benchmarks.measuring import measure
from crowdjury.cli.main import app

_PAGE_REPEATS = 5


@dataclass
class Timer:
    """Times one job at one size, and keeps a table's cell for each thing that it timed."""

    times: int
    through: str  # "command" or "library"
    only: list[str]  # the names to time; with none, all
    limit: float  # seconds after which a command is stopped
    cells: dict[str, str] = field(default_factory=dict)

    def wants(self, name):
        return not self.only or any(
            name == wanted or name.startswith((f"{wanted} ", f"{wanted},")) for wanted in self.only
        )

    def command(self, name, words, *, largest=100, needed=False):
        """Time a command, up to `largest` times the usual size. One that is `needed` runs even if it is not timed."""
        arguments = shlex.split(words)
        if not self.wants(name) or self.times > largest:
            if needed:
                _library_call(arguments, None)
            return
        try:
            if self.through == "library":
                self._keep(name, f"{_library_call(arguments, self.limit):.2f} s")
            else:
                self._keep(name, "{seconds:.1f} s, {mb} MB".format(**measure(*arguments, limit=self.limit)))
        except subprocess.TimeoutExpired:
            self._keep(name, f"over {self.limit:g} s")
            if needed:
                raise

    def page(self, name, request):
        """Keep the median time of a few calls of `request`, and return the last reply."""
        seconds = []
        for _ in range(_PAGE_REPEATS):
            start = time.perf_counter()
            reply = request()
            seconds.append(time.perf_counter() - start)
            if reply.is_error:
                raise RuntimeError(f"{name}: HTTP {reply.status_code}")
        self._keep(name, f"{1000 * median(seconds):.0f} ms")
        return reply

    @contextlib.contextmanager
    def once(self, name):
        start = time.perf_counter()
        yield
        self._keep(name, f"{time.perf_counter() - start:.1f} s")

    def _keep(self, name, cell):
        self.cells[name] = cell
        print(f"x{self.times} {self.through}: {name}: {cell}", file=sys.stderr, flush=True)


def _library_call(arguments, limit):
    """Make a command's library call in a copy of this process, whose imports are done, and return its seconds."""
    processes = multiprocessing.get_context("fork")
    seconds = processes.Value("d")

    def call():
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            app(arguments, standalone_mode=False)
        seconds.value = time.perf_counter() - start
        for idle in multiprocessing.active_children():  # this process would wait five minutes for joblib's workers
            idle.terminate()

    child = processes.Process(target=call)
    child.start()
    child.join(limit)
    if child.is_alive():
        child.kill()
        raise subprocess.TimeoutExpired(arguments, limit)
    if child.exitcode:
        raise RuntimeError(f"{arguments} failed")
    return seconds.value
