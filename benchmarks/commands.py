"""Time every command that needs no download, at the paper's size and at multiples of it.

python -m benchmarks.commands [--scales 1 10 100]
python -m benchmarks.commands --start-up

Each command is one library call. It is timed as a new process, and again inside this one with its imports done,
which is what a program that uses the library pays.
"""

import argparse
import contextlib
import io
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import crowdjury
from benchmarks.measuring import answer_everything, measure, served
from crowdjury.cli.main import app
from tests.study.lab import new_study, outputs

_LARGEST_TWICE = 10  # past this scale, a rehearsal is left out and nothing is timed a second time


def write_inputs(scale):
    """110 items of 2 x 5 outputs and 40 references, 10 MB of text and 330 MTurk assignments, times `scale`."""
    draw = random.Random(scale)
    words = ["".join(draw.choices("aeioubcdfglmnprst", k=draw.randint(3, 9))) for _ in range(5000)]
    items = [
        f"{a} {b}" for a, b in zip(draw.choices(words, k=110 * scale), draw.choices(words, k=110 * scale), strict=True)
    ]

    def texts(count):
        return [
            (item, " ".join([item.split()[1], *draw.choices(words[:200], k=4), item.split()[0]]))
            for item in items
            for _ in range(count)
        ]

    items = list(dict.fromkeys(items))
    systems = (pd.DataFrame(texts(5), columns=["item", "output"]).assign(system=name) for name in ("one", "two"))
    pd.concat(systems).to_csv("outputs.csv", index=False)
    references = pd.DataFrame(texts(40), columns=["item", "reference"])
    references.to_csv("references.csv", index=False)
    Path("data").mkdir()
    gold = references["item"].str.split(expand=True).assign(text=references["reference"], count=1)
    for name, part in (("train", gold[: len(gold) // 2]), ("test", gold[len(gold) // 2 :])):
        part.to_csv(f"data/semeval2013_{name}_gold.txt", sep="\t", header=False, index=False)
    block = "".join(" ".join(draw.choices(words, k=140)) + "\n" for _ in range(1000))
    Path("corpus.txt").write_text(block * 10 * scale)
    Path("items.txt").write_text("\n".join(items))
    work = [(f"H{n // 3}", f"A{n}", f"W{n % 31}", "Approved", draw.choice("01")) for n in range(330 * scale)]
    columns = ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "Answer.ok"]
    pd.DataFrame(work, columns=columns).to_csv("batch.csv", index=False)
    Path("template.html").write_text("<p>${item}</p><input name=answer>")
    pd.DataFrame({"item": items}).to_csv("batch-input.csv", index=False)


def commands(scale, market, url):
    """Yield each command's name and words, in an order in which each finds what it needs."""
    db = "--db market/market.db"
    yield "init", "init study outputs.csv --set quality.min_seconds_per_answer=0"
    yield "preview", "preview study"
    yield "plan", "plan study"
    if scale <= _LARGEST_TWICE:
        yield "run --simulate", "run study --simulate"
    yield "publish", f"publish study --endpoint {url} --yes"
    yield "poll, nothing new", "poll study"
    yield "stop", "stop study"
    crowdjury.publish("study", endpoint=url, confirm=True)
    answer_everything(market)
    yield "poll, all answers", "poll study"
    yield "status", "status study"
    yield "review", "review study"
    yield "top-up", "top-up study --yes"
    yield "report", "report study"
    yield "export", "export study"
    yield "analyze", "analyze study/export"
    yield "analyze --method model", "analyze study/export --method model"
    yield "erase", f"erase study {crowdjury.review('study').workers['worker'][0]} --yes"
    yield "inspect", "inspect batch.csv"
    yield "score", "score outputs.csv references.csv"
    yield "overlap", "overlap outputs.csv corpus.txt"
    yield "compounds stats", "compounds stats data"
    yield "compounds examples", "compounds examples outputs.csv"
    yield "compounds mine", "compounds mine items.txt mined corpus.txt"
    yield "compounds revise", "compounds revise data revised"
    yield "market batch", f"market batch template.html batch-input.csv --reward 0.01 --yes {db}"
    yield "market results", f"market results {db}"
    yield "market invite", f"market invite --country US {db}"
    yield "market fund", f"market fund 1 {db}"
    yield "market status", f"market status {db}"
    yield "market payouts", f"market payouts {db}"
    yield "market backup", f"market backup backup.db {db}"
    yield "market key", f"market key {db}"


def in_this_process(*words):
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app(list(words), standalone_mode=False)
    return {"seconds": time.perf_counter() - start}


def one_pass(scale, run):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs(scale)
        with served(Path(scratch) / "market", 110 * scale) as (market, url):
            return {name: run(*words.split()) for name, words in commands(scale, market, url)}


def table(scales):
    columns = {}
    one_pass(1, in_this_process)  # so that every import is done
    for scale in scales:
        passes = one_pass(scale, measure).items()
        columns[f"x{scale} command"] = {name: f"{m['seconds']:.1f} s, {m['mb']} MB" for name, m in passes}
        if scale <= _LARGEST_TWICE:
            columns[f"x{scale} library"] = {
                n: f"{m['seconds']:.2f} s" for n, m in one_pass(scale, in_this_process).items()
            }
    print("| Command |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name in next(iter(columns.values())):
        print(f"| `{name}` |", " | ".join(column.get(name, "") for column in columns.values()), "|")


def start_up():
    """Medians of 21 interleaved runs, with bytecode cached."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        study = new_study(Path(scratch) / "study", outputs(110))
        crowdjury.run(study, simulate=True)
        script = str(Path(sys.executable).with_name("crowdjury"))
        for ours, baseline in (
            ([script, "--help"], "import typer"),
            ([script, "status", study], "import typer, sqlmodel"),
        ):
            times = [[], []]
            for _ in range(21):
                for side, command in zip(times, (ours, [sys.executable, "-c", baseline]), strict=True):
                    start = time.perf_counter()
                    subprocess.run(command, check=True, capture_output=True)
                    side.append(time.perf_counter() - start)
            took, floor = map(statistics.median, times)
            print(f"{ours[1]}: {took * 1000:.0f} ms; {baseline}: {floor * 1000:.0f} ms; ratio {took / floor:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--start-up", action="store_true")
    options = parser.parse_args()
    start_up() if options.start_up else table(options.scales)
