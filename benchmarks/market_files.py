"""Publishing a listening test of many clips, with a SIGKILL halfway: memory, time, and what is sent twice.

python -m benchmarks.market_files [--clips 2000] [--postgres postgresql://USER@HOST/EMPTY_DATABASE]

It needs four times the clips' size on disk, and deletes it all afterwards.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import wave
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from sqlalchemy import func
from sqlmodel import select

import crowdjury
from benchmarks.market_crowd import Process, market_process
from crowdjury.market.pay import accounts
from crowdjury.market.store import Market, open_market
from crowdjury.market.tables import HIT, StoredFile, StoredQuestion
from crowdjury.protocol.files import files_named

CLIP_BYTES = 300_000
IN_FLIGHT = 4  # uploads of a killed command that may still arrive
SYSTEMS = ("alpha", "beta", "gamma", "delta")


@dataclass
class Memory:
    """A process's resident megabytes: at their peak, and at each look once uploading had begun."""

    peak: float = 0
    uploading: list[float] = field(default_factory=list)

    def look(self, pid: int, *, uploading: bool) -> None:
        megabytes = psutil.Process(pid).memory_info().rss / 1e6
        self.peak = max(self.peak, megabytes)
        if uploading and megabytes:
            self.uploading.append(megabytes)

    def summary(self) -> dict[str, int]:
        return {"peak_mb": round(self.peak), "rise_mb": round(max(self.uploading) - self.uploading[0])}


def write_clips(folder: Path, count: int) -> None:
    """Write different clips of noise, in a folder for each system."""
    draw = random.Random(0)
    for number in range(count):
        path = folder / SYSTEMS[number % len(SYSTEMS)] / f"{number // len(SYSTEMS)}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as clip:
            clip.setparams((1, 2, 24_000, 0, "NONE", ""))
            clip.writeframes(draw.randbytes(CLIP_BYTES))


def count_files(market: Market) -> int:
    with market.transaction(write=False) as tx:
        return tx.only(select(func.count()).select_from(StoredFile))


def publish(study: Path, market: Market, server: Process, served: Memory, kill_at: int | None) -> Memory:
    """Run the command, and kill it once the market has `kill_at` files. Return the command's memory."""
    endpoint, before, memory = f"http://127.0.0.1:{server.port}", count_files(market), Memory()
    command = [sys.executable, "-m", "crowdjury", "publish", study, "--endpoint", endpoint, "--yes"]
    with tempfile.TemporaryFile() as said, subprocess.Popen(command, stdout=said, stderr=said) as running:
        while running.poll() is None:
            stored = count_files(market)
            memory.look(running.pid, uploading=stored > before + IN_FLIGHT)
            served.look(server.running.pid, uploading=stored > 0)
            if kill_at and stored >= kill_at:
                running.kill()
            time.sleep(0.01)
        if running.returncode > 0:
            said.seek(0)
            raise RuntimeError(said.read().decode())
    return memory


def measure(folder: Path, clips: int, db: str) -> dict[str, object]:
    write_clips(folder / "clips", clips)
    crowdjury.init(folder / "study", folder / "clips", task="mos")
    with open_market(db, sandbox=True) as market, market_process(db, folder) as server:
        key = accounts.create_key(market, "lab")
        accounts.fund(market, clips * 1000)
        os.environ.update(AWS_ACCESS_KEY_ID=key.access_key_id, AWS_SECRET_ACCESS_KEY=key.secret_access_key)
        served, started = Memory(), time.perf_counter()
        killed = publish(folder / "study", market, server, served, kill_at=clips // 2)
        stored_at_kill = count_files(market)
        resumed = publish(folder / "study", market, server, served, kill_at=None)
        seconds = time.perf_counter() - started
        with market.transaction(write=False) as tx:
            pages, keys = tx.rows(select(StoredQuestion.xml)), tx.rows(select(HIT.annotation))
        return {
            "clips": clips,
            "stored_at_kill": stored_at_kill,
            "stored": count_files(market),
            "uploads": (folder / f"{server.port}.log").read_text().count("UploadFilePart 200"),
            "clips_on_pages": len({file_id for page in pages for file_id in files_named(page)}),
            "hits": len(keys),
            "repeated_hits": len(keys) - len(set(keys)),
            "seconds": round(seconds, 1),
            "killed_command": killed.summary(),
            "resumed_command": resumed.summary(),
            "market": served.summary(),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2000)
    parser.add_argument("--postgres", help="An empty database for the market. Default: SQLite.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(scratch), given.clips, given.postgres or f"{scratch}/market.db")))
