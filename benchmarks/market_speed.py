"""Submissions a second against Potato, and the time to take the next HIT as the market grows.

python -m benchmarks.market_speed [--potato PROGRAM]   (install potato-annotation in an environment of its own)
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks.market_crowd import QUESTIONS, Browser, Process, do_one, join, market_process, publish
from crowdjury.market.store import open_market

WORKERS = 20
ITEMS = 2000
ROUNDS = 3
EACH = 25  # submissions by each worker in each round


def potato_process(program: str, folder: Path) -> Process:
    (folder / "items.jsonl").write_text(
        "".join(json.dumps({"id": str(n), "text": f"Item {n}"}) + "\n" for n in range(ITEMS))
    )
    schemes = [
        {
            "annotation_type": "radio",
            "name": name,
            "description": f"Is output {name} acceptable?",
            "labels": ["yes", "no"],
        }
        for name in QUESTIONS
    ]
    config = {
        "annotation_task_name": "Judge",
        "task_dir": ".",
        "output_annotation_dir": "output",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "user_config": {"allow_all_users": True},
        "max_annotations_per_item": 3,
        "max_annotations_per_user": ITEMS * 3 // WORKERS,
        "annotation_schemes": schemes,
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    return Process([program, "start", "config.yaml", "--host", "127.0.0.1", "-p", "{port}"], folder)


def potato_worker(port: int, number: int, failed_pages: list[str]) -> Callable[[], object]:
    """Save the answers, then ask for the next page. Potato's own page also reloads itself, which we spare it."""
    browser = Browser(port)
    browser.send("/register", urlencode({"email": f"worker{number}", "pass": "a long password"}))
    browser.send("/")
    page = browser.send("/annotate")

    def submit() -> str:
        nonlocal page
        item = re.search(r'name="instance_id"[^>]* value="(\d+)"', page)[1]
        saved = {"instance_id": item, "annotations": {f"{name}:::yes": "yes" for name in QUESTIONS}}
        if json.loads(browser.send("/updateinstance", json.dumps(saved), "application/json"))["status"] == "error":
            raise RuntimeError("Potato refused the answers.")
        body = json.dumps({"action": "next_instance", "instance_id": item})
        for _ in range(10):
            try:
                page = browser.send("/annotate", body, "application/json")
                break
            except RuntimeError:  # under load Potato sometimes moves on but fails to draw the page; reload it
                failed_pages.append(item)
                body = None
        return item

    return submit


def race(server: Process, workers: list[Callable[[], object]], done: set[object]) -> tuple[float, float, list[float]]:
    """Return the seconds that a round took, the server's CPU seconds, and each submission's seconds."""

    def work(number: int) -> list[float]:
        times = []
        for _ in range(EACH):
            started = time.perf_counter()
            done.add((number, workers[number]()))
            times.append(time.perf_counter() - started)
        return times

    watched = psutil.Process(server.running.pid)
    cpu, started = sum(watched.cpu_times()[:2]), time.perf_counter()
    with ThreadPoolExecutor(WORKERS) as pool:
        times = [seconds for each in pool.map(work, range(WORKERS)) for seconds in each]
    return time.perf_counter() - started, sum(watched.cpu_times()[:2]) - cpu, times


def against_potato(program: str, folder: Path) -> None:
    db, failed_pages = str(folder / "race.db"), []
    with open_market(db) as market, market_process(db, folder) as ours, potato_process(program, folder) as theirs:
        publish(market, ITEMS)
        browsers = [join(market, Browser(ours.port)) for _ in range(WORKERS)]
        sides = {
            "crowdjury": (ours, [lambda browser=browser: do_one(browser) for browser in browsers], set()),
            "Potato": (theirs, [potato_worker(theirs.port, n, failed_pages) for n in range(WORKERS)], set()),
        }
        rounds = []
        for _ in range(ROUNDS):
            for browser in browsers:  # the market drops a connection that is idle for as long as Potato's turn can take
                browser.connection.close()
            rounds.append({name: race(*side) for name, side in sides.items()})
    rates = {}
    for name, (_, _, done) in sides.items():
        walls, cpus, times = zip(*(each[name] for each in rounds), strict=True)
        submitted = sum(map(len, times))
        rates[name] = submitted / sum(walls)
        p95 = statistics.quantiles([seconds for each in times for seconds in each], n=20)[-1]
        cpu = sum(cpus) / submitted
        print(f"{name}: {rates[name]:.0f}/s, p95 {1000 * p95:.0f} ms, {1000 * cpu:.1f} ms of server CPU each")
        print(f"  {len(done):,} of its {submitted:,} submissions were of an item new to the worker")
    print(
        f"Ratio: {rates['crowdjury'] / rates['Potato']:.1f}. Potato pages that had to be reloaded: {len(failed_pages)}"
    )


def next_hit(folder: Path) -> None:
    """Time POST /accept on a small market and a large one in turn."""
    small, large = (str(folder / f"{name}.db") for name in ("small", "large"))
    with market_process(small, folder) as first, market_process(large, folder) as second:
        browsers, times = {}, {1000: [], 100_000: []}
        for size, db, server in zip(times, (small, large), (first, second), strict=True):
            with open_market(db) as market:
                publish(market, size)
                browsers[size] = [join(market, Browser(server.port)) for _ in range(3)]
        for turn in range(300):
            for size, crowd in browsers.items():
                started = time.perf_counter()
                place = crowd[turn % 3].send("/accept", "onward=yes")
                times[size].append(time.perf_counter() - started)
                crowd[turn % 3].send("/mturk/externalSubmit", f"assignmentId={place.rpartition('/')[2]}&q0=yes")
    medians = {size: statistics.median(seconds) for size, seconds in times.items()}
    for size, seconds in medians.items():
        print(f"Next HIT of {size:,}: median {1000 * seconds:.2f} ms")
    print(f"Ratio: {medians[100_000] / medians[1000]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--potato", help="The potato program. Without it, only the next HIT is timed.")
    program = parser.parse_args().potato
    with tempfile.TemporaryDirectory() as scratch:
        against_potato(program, Path(scratch)) if program else next_hit(Path(scratch))
