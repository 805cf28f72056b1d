"""Time and memory of the file reader and of a full report, from the paper's size to a million votes.

    python benchmarks/report.py [--json]

Each report runs in a new process, start-up included. Peak memory needs Linux or macOS.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.files.tables import read_table

PAPER = 3300
SIZES = (PAPER, 10 * PAPER, 100 * PAPER, 1_000_000)
COLUMNS = ["item", "system", "output", "worker", "label"]
# A child's peak memory starts at its parent's, so a small process in between launches and measures the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "crowdjury", *sys.argv[1:]], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
"""


def votes(count: int) -> pd.DataFrame:
    """The paper's design at any size: two systems, five outputs of each for an item, and three workers on its page."""
    random, row = np.random.default_rng(0), np.arange(count)
    item, output, workers = row // 30, row // 3, max(count // 500, 30)
    good = random.random(count)[output] < np.where(output % 10 < 5, 0.95, 0.65)
    worker = (random.integers(workers, size=count)[item] + row % 3) % workers
    return pd.DataFrame(
        {
            "item": [f"compound {n}" for n in item],
            "system": np.where(output % 10 < 5, "large", "small"),
            "output": [f"paraphrase number {n} of this compound" for n in output],
            "worker": [f"w{n}" for n in worker],
            "label": np.where(good ^ (random.random(count) < 0.1), "yes", "no"),
        }
    )


def reports(folder: Path) -> list[dict]:
    rows = []
    for count in SIZES:
        votes(count).to_csv(folder / "votes.csv", index=False)
        for method in ("majority", "model") if count in (PAPER, SIZES[-1]) else ("majority",):
            command = ["analyze", folder / "votes.csv", "--method", method, "--out", folder / "report"]
            measured = subprocess.run([sys.executable, "-c", MEASURE, *command], check=True, stdout=subprocess.PIPE)
            wall, cpu, memory = map(float, measured.stdout.split())
            rows.append({"votes": count, "method": method, "wall_s": wall, "cpu_s": cpu, "peak_mb": memory})
    return rows


def readers(folder: Path) -> list[dict]:
    """CPU seconds to read each form, beside pandas' own reader for it, which cleans and checks nothing."""
    forms = {
        "csv": (lambda f, p: f.to_csv(p, index=False), lambda p: pd.read_csv(p, dtype=str, na_filter=False)),
        "quoted.csv": (
            lambda f, p: f.to_csv(p, index=False, quoting=1),
            lambda p: pd.read_csv(p, dtype=str, na_filter=False),
        ),
        "jsonl": (
            lambda f, p: f.to_json(p, orient="records", lines=True),
            lambda p: pd.read_json(p, lines=True, dtype=False),
        ),
        "xlsx": (lambda f, p: f.to_excel(p, index=False), lambda p: pd.read_excel(p, dtype=str, na_filter=False)),
    }
    rows = []
    for form, (write, peer) in forms.items():
        for count in SIZES[: 2 if form == "xlsx" else None]:  # writing a larger workbook takes minutes
            write(votes(count), path := folder / f"votes.{form}")
            ours, theirs = cpu(lambda p: read_table(p, COLUMNS), path), cpu(peer, path)
            rows.append({"form": form, "rows": count, "cpu_s": ours, "pandas_cpu_s": theirs})
    return rows


def cpu(read, path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    as_json = parser.parse_args().json
    with tempfile.TemporaryDirectory() as folder:
        results = {"report": reports(Path(folder)), "reader": readers(Path(folder))}
    tables = (pd.DataFrame(rows).round(2).to_string(index=False) for rows in results.values())
    print(json.dumps(results, indent=2) if as_json else "\n\n".join(tables))


if __name__ == "__main__":
    main()
