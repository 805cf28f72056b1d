"""Serving a folder's market from a thread of the test, which saves starting a process that imports everything anew."""

import threading
import time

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
