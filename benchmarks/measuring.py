"""Timing a command in a process of its own, and a market to run it against. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections import deque
from contextlib import contextmanager

from sqlmodel import select

from benchmarks.market_crowd import market_process
from crowdjury.market import people
from crowdjury.market.pay import accounts
from crowdjury.market.questions import answers
from crowdjury.market.store import open_market
from crowdjury.market.tables import HIT
from crowdjury.market.work import assignments

# A child's rusage starts from its parent's peak, so the child reports its own.
_MEASURED = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
from crowdjury.cli.main import main
main()
"""


def measure(*arguments, limit=None):
    """Run a crowdjury command, and return its seconds and its peak memory in MB. Stop it after `limit` seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=limit)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed: {done.stderr.partition('Name:')[0][-2000:]}")
    peak = int(re.search(r"VmHWM:\s*(\d+)", done.stderr)[1])
    return {"seconds": round(time.perf_counter() - start, 2), "mb": peak // 1024}


@contextmanager
def served(folder, hits):
    """A market in a process of its own, with a funded key in the environment."""
    folder.mkdir()
    with open_market(folder / "market.db") as market:
        key = accounts.create_key(market, "lab")
        accounts.fund(market, hits * 100)
        os.environ.update(AWS_ACCESS_KEY_ID=key.access_key_id, AWS_SECRET_ACCESS_KEY=key.secret_access_key)
        with market_process("market.db", folder) as process:
            yield market, f"http://127.0.0.1:{process.port}"


def answer_everything(market):
    """Have three of 30 people answer each open HIT of ten outputs, straight in the market's database."""
    replies = deque(
        answers.write(answers.to_page({f"r{n}f0": ["yes" if (n + shift) % 4 else "no"] for n in range(10)}))
        for shift in (0, 0, 1, 1, 1, 2, 2)
    )
    with market.transaction() as tx:
        crowd = deque(people.add_worker(tx, "US").id for _ in range(30))
        ids = tx.rows(select(HIT.id).where(HIT.available == 3))
    for start in range(0, len(ids), 200):
        with market.transaction() as tx:
            for hit_id in ids[start : start + 200]:
                for _ in range(3):
                    crowd.rotate()
                    replies.rotate()
                    hit = tx.need(HIT, hit_id)
                    assignments.submit(
                        tx, *assignments.locked(tx, assignments.accept(tx, hit, crowd[0]).id), replies[0]
                    )
