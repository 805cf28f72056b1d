"""Short runs of the market's benchmarks, with real processes and a real SIGKILL."""

import json
import subprocess
import sys
from pathlib import Path


def benchmark(name, *options):
    command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, options)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_a_crowd_gives_each_hit_exactly_three_answers_and_a_kill_loses_none(database):
    shared = ["--postgres", database] if database.startswith("postgresql") else []
    outcome = benchmark("market_load", "--hits", 30, "--workers", 20, "--kills", 1, *shared)
    assert [outcome[name] for name in ("kills", "lost", "acknowledged", "stored")] == [1, 0, 90, 90]
    assert (outcome["hits_by_distinct_workers"], outcome["held"]) == ({"3": 30}, "$9.00")
