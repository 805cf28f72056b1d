"""Markets and commands inside the test's own process, since a new one spends a second or more on imports."""

import threading
import time

from typer.testing import CliRunner

from crowdjury.cli.main import app
from crowdjury.market import embedded
from crowdjury.market.store import open_market


def serve_in_thread(folder, *, sandbox=False):
    """Serve `folder`, such as STUDY/.crowdjury/live, on a free port until `embedded.stop`. Commands find it running."""
    open_market(embedded.database(folder), sandbox=sandbox).close()
    thread = threading.Thread(target=embedded.serve, args=(folder, 0), daemon=True)
    thread.start()
    while thread.is_alive() and not embedded.answering_at(folder):
        time.sleep(0.005)
    return folder


def command(*arguments, input="", ok=True):
    """Run a command and return its result. Unless `ok=False`, an error that `main` would print is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=not ok)
    assert (result.exit_code == 0) == ok, result.output
    return result
