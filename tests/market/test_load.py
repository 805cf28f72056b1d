"""Short runs of the market's benchmarks, with real processes and a real SIGKILL."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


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


def test_publishing_many_clips_keeps_memory_flat_and_resumes_after_a_kill():
    outcome = benchmark("market_files", "--clips", 200)  # 60 MB
    assert 100 <= outcome["stored_at_kill"] < 200
    assert [outcome[name] for name in ("stored", "clips_on_pages", "repeated_hits")] == [200, 200, 0]
    assert outcome["uploads"] <= 204
    assert max(outcome[side]["rise_mb"] for side in ("killed_command", "resumed_command", "market")) < 20
