"""Time `init` and `preview` on a folder of clips for each system. Linux only.

    python -m benchmarks.media [--clips 200 2000] [--ffmpeg PATH]

With --ffmpeg, also time the plain way to check and untag the same clips: one ffmpeg process for each.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measuring import measure

SYSTEMS, RATE, SAMPLES = ("ref", "first", "second", "third"), 24_000, 150_000  # 300 kB a clip


def write_clips(folder, count):
    draw = np.random.default_rng(0)
    for number in range(count):
        path = folder / SYSTEMS[number % len(SYSTEMS)] / f"{number // len(SYSTEMS)}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, draw.integers(-3000, 3000, SAMPLES, dtype=np.int16), RATE)


def child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_with_cpu(*arguments):
    before = child_cpu_seconds()
    return measure(*arguments) | {"cpu_seconds": round(child_cpu_seconds() - before, 1)}


def untag_with_ffmpeg(ffmpeg, folder, out):
    before = child_cpu_seconds()
    for clip in folder.glob("*/*.wav"):
        subprocess.run([ffmpeg, "-v", "error", "-y", "-i", clip, "-map_metadata", "-1", "-bitexact", out], check=True)
    return {"cpu_seconds": round(child_cpu_seconds() - before, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--ffmpeg")
    options = parser.parse_args()
    for count in options.clips:
        with tempfile.TemporaryDirectory() as temporary:
            clips, mos, mushra = (Path(temporary, name) for name in ("clips", "mos", "mushra"))
            write_clips(clips, count)
            row = {
                "clips": count,
                "init mos": measure_with_cpu("init", mos, clips, "--task", "mos"),
                "init mushra": measure_with_cpu("init", mushra, clips, "--task", "mushra"),
                "preview": measure_with_cpu("preview", mushra),
            }
            if options.ffmpeg:
                row["ffmpeg"] = untag_with_ffmpeg(options.ffmpeg, clips, Path(temporary, "out.wav"))
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
