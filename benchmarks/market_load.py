"""Many workers empty a market of real processes: exactly 3 answers a HIT, and none lost to SIGKILL.

python -m benchmarks.market_load [--postgres postgresql://USER@HOST/EMPTY_DATABASE] [--kills 5]
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sqlmodel import select

from benchmarks.market_crowd import QUESTIONS, Browser, do_one, join, market_process, publish
from crowdjury.market.pay import accounts
from crowdjury.market.questions.answers import read_page
from crowdjury.market.store import open_market
from crowdjury.market.tables import StoredAssignment


@dataclass(frozen=True)
class Outcome:
    acknowledged: int
    lost: int
    hits_by_distinct_workers: dict[int, int]
    stored: int
    held: str
    kills: int
    seconds: float


def drain(db: str, folder: Path, *, hits: int, workers: int, processes: int, kills: int) -> Outcome:
    """Any error ends the run, except a dropped connection when there are `kills`."""
    acknowledged: list[str] = []

    def work(browser: Browser) -> None:
        while assignment := do_one(browser):
            acknowledged.append(assignment)

    with open_market(db) as market, ExitStack() as stack, ThreadPoolExecutor(workers) as pool:
        publish(market, hits)
        servers = [stack.enter_context(market_process(db, folder)) for _ in range(processes)]
        browsers = [join(market, Browser(servers[n % processes].port, patient=kills > 0)) for n in range(workers)]
        started, killed = time.perf_counter(), 0
        crowd = [pool.submit(work, browser) for browser in browsers]
        while not all(worker.done() for worker in crowd):
            time.sleep(0.01)
            if killed < kills and len(acknowledged) >= 3 * hits * (killed + 1) / (kills + 1):
                servers[killed % processes].__exit__()
                servers[killed % processes].__enter__()
                killed += 1
        seconds = time.perf_counter() - started
        for worker in crowd:
            worker.result()
        with market.transaction(write=False) as tx:
            stored = tx.rows(select(StoredAssignment).filter_by(status="Submitted"))
        held = str(accounts.balance(market).held)
    whole = {row.id for row in stored if read_page(row.answer) == dict.fromkeys(QUESTIONS, "yes")}
    per_hit = Counter(hit for hit, _ in {(row.hit_id, row.worker_id) for row in stored})
    lost = len(set(acknowledged) - whole)
    return Outcome(
        len(acknowledged), lost, dict(Counter(per_hit.values())), len(stored), held, killed, round(seconds, 1)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="An empty database, which two processes will share. Default: SQLite.")
    parser.add_argument("--hits", type=int, default=2000)
    parser.add_argument("--workers", type=int, default=200)
    parser.add_argument("--kills", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"hits": given.hits, "workers": given.workers, "kills": given.kills}
        outcome = drain(
            given.postgres or f"{scratch}/market.db", Path(scratch), processes=2 if given.postgres else 1, **sizes
        )
    print(json.dumps(vars(outcome)))
    sys.exit(outcome.lost or outcome.stored != 3 * given.hits or outcome.hits_by_distinct_workers != {3: given.hits})
