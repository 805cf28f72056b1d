"""How long the dashboard's pages take, at the paper's size and at 100 times that.

python -m benchmarks.dashboard [--times 1 100] [--repeats 9] [--downloads]

The study's rows are written straight into its database, and the real command serves them from a process of its own.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from statistics import median_high

import httpx
import psutil

import crowdjury
from benchmarks import inputs
from benchmarks.stored_votes import store_answers, store_run
from crowdjury.orchestrator.store.tables import Hit, Response, Worker

PAGES = {
    "progress": "",
    "people": "people",
    "one person": "person?person=W1",
    "outputs": "outputs",
    "outputs, last page": "outputs?page=99999",
    "search": f"outputs?words={inputs.WORDS[0]}+{inputs.WORDS[1]}",
    "system and disagreement": "outputs?system=beta&only=disputed",
    "one person's outputs": "outputs?person=W1",
    "adjudication": "adjudication?queue=split",
    "results": "results?anyway",
}


def build(times):
    """Store the paper's study with all its votes, but with its last page still on order. Return that page too."""
    crowdjury.init("study", inputs.paper(times))
    store, pages = store_run(Path("study"), 30 * times)
    (last,) = store.rows(Hit, Hit.id == pages[-1]["id"])
    last.ordered += 1000
    store.save([last])
    return store, pages[-1]


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "crowdjury", "dashboard", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            with httpx.Client(base_url=process.stdout.readline().strip(), timeout=600, follow_redirects=True) as client:
                yield client, psutil.Process(process.pid)
        finally:
            process.kill()


def milliseconds(request, process):
    """Return the time that a request takes, and the CPU time that the server spends meanwhile on anything."""
    start, used = time.perf_counter(), sum(process.cpu_times()[:2])
    request().raise_for_status()
    return round(1000 * (time.perf_counter() - start)), round(1000 * (sum(process.cpu_times()[:2]) - used))


def settling(client):
    """Return the request that settles the next split vote and fetches the one after."""
    unit = re.search(r'name="unit" value="(\w+)"', client.get(PAGES["adjudication"]).text)[1]
    return partial(client.post, "settle", data={"unit": unit, "question": 0, "answer": "yes", "queue": "split"})


def rounds(client, process, repeats, before_each=lambda: None):
    """Return each page's median and slowest time, and its median CPU time."""
    found = {name: [] for name in PAGES}
    for _ in range(repeats):
        for name, path in PAGES.items():
            before_each()
            found[name].append(milliseconds(partial(client.get, path), process))
    found["settle one"] = [milliseconds(settling(client), process) for _ in range(repeats)]
    columns = {name: list(zip(*times, strict=True)) for name, times in found.items()}
    return {name: (median_high(wall), max(wall), median_high(cpu)) for name, (wall, cpu) in columns.items()}


def measure(folder, store, last_page, repeats, downloads):
    draw, start, crowd = random.Random(1), time.perf_counter(), store.count(Worker)
    print(f"\n{store.count(Response):,} votes, at a load average of {psutil.getloadavg()[0]:.1f}")
    with served(folder) as (client, process):
        print(f"Started in {time.perf_counter() - start:.1f} s, {sum(process.cpu_times()[:2]):.1f} s of it CPU time")
        quiet = rounds(client, process, repeats)
        busy = rounds(
            client, process, repeats, lambda: store_answers(store, [(last_page, draw.randint(1, crowd))], draw)
        )
        print(f"{'median, slowest, CPU in ms':26}{'no new answers':>21}{'answers arriving':>21}")
        for name in quiet:
            print(f"{name:26}" + "".join(f"{figure:>7}" for figure in (*quiet[name], *busy[name])))
        print(f"{process.memory_info().rss // 2**20} MB")
        for name in ("report.zip", "export.zip") if downloads else ():
            print(name, "{} ms, {} ms of CPU time".format(*milliseconds(partial(client.get, name), process)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 100])
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--downloads", action="store_true")
    options = parser.parse_args()
    for multiple in options.times:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            measure(Path("study"), *build(multiple), options.repeats, options.downloads)
