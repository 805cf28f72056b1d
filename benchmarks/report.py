"""Time and memory of the analysis, from a user's file to the result.

    python benchmarks/report.py sizes [--scales 1 10 100]  `analyze --out` on each kind of votes
    python benchmarks/report.py ranking [--peer PYTHON]    a CSV file of pairwise votes to a ranking with intervals
    python benchmarks/report.py study FOLDER...            `report`, `export`, and `analyze` on the export

Each command runs in a new process, start-up included. Peak memory needs Linux or macOS. For `ranking`, PYTHON is the
interpreter of an environment that has arena-rank.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

CROWDJURY = (sys.executable, "-m", "crowdjury")
# A child's peak memory starts at its parent's, so a small process in between launches and measures the command.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
"""
OUR_RANKING = """
import sys, crowdjury
crowdjury.analyze(sys.argv[1]).systems.rename(columns={"strength": "rating"}).to_csv(sys.argv[2])
"""
PEER_RANKING = """
import sys, pandas as pd
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset
dataset = PairDataset.from_pandas(pd.read_csv(sys.argv[1], usecols=["model_a", "model_b", "winner"]))
found = BradleyTerry(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset, significance_level=0.05)
pd.DataFrame(found).rename(columns={"competitors": "system", "ratings": "rating"}).to_csv(sys.argv[2])
"""


def measured(*command: object) -> dict[str, float]:
    done = subprocess.run([sys.executable, "-c", MEASURE, *map(str, command)], check=True, stdout=subprocess.PIPE)
    return dict(zip(("wall_s", "cpu_s", "peak_mb"), map(float, done.stdout.split()), strict=True))


def yes_or_no(scale: int) -> pd.DataFrame:
    """The paper's design at any size: two systems, five outputs of each for an item, and three workers on its page."""
    count = 3300 * scale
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


def ratings(scale: int) -> pd.DataFrame:
    """SummEval's design: 16 systems on 100 items, each rated on four criteria by three experts."""
    levels = {"item": range(100 * scale), "system": range(16), "criterion": range(4), "worker": range(3)}
    votes = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)
    rating = np.random.default_rng(0).normal(2.5 + votes["system"] / 12, 1).round().clip(1, 5).astype(int)
    return votes.astype(str).radd(["article ", "system ", "criterion ", "expert "]).assign(rating=rating)


def categories(scale: int) -> pd.DataFrame:
    """Five systems on 200 items, each put into one of eight categories by three workers of a growing crowd."""
    random, row = np.random.default_rng(0), np.arange(3000 * scale)
    truth = random.integers(8, size=len(row))[row // 3]
    label = np.where(random.random(len(row)) < 0.7, truth, random.integers(8, size=len(row)))
    worker = (random.integers(30 * scale, size=len(row))[row // 15] + row % 3) % (30 * scale)
    votes = pd.DataFrame({"item": row // 15, "system": row // 3 % 5, "worker": worker, "label": label})
    return votes.astype(str).radd(["item ", "system ", "w", "category "])


def pairwise(scale: int) -> pd.DataFrame:
    return choices(5000 * scale, 20, 1000 * scale, 100 * scale)


def sizes(folder: Path, args: argparse.Namespace) -> list[dict]:
    rows = []
    for kind in (yes_or_no, ratings, categories, pairwise):
        for scale in args.scales:
            votes = kind(scale)
            votes.to_csv(folder / "votes.csv", index=False)
            used = measured(*CROWDJURY, "analyze", folder / "votes.csv", "--out", folder / "report")
            rows.append({"kind": kind.__name__, "scale": scale, "votes": len(votes), **used})
    return rows


def choices(count: int = 1_000_000, systems: int = 150, items: int = 200_000, workers: int = 50_000) -> pd.DataFrame:
    """Votes on random pairs, which follow the Bradley-Terry model. A tenth are ties."""
    random = np.random.default_rng(0)
    strength, a = random.normal(0, 0.7, systems), random.integers(systems, size=count)
    b = (a + random.integers(1, systems, count)) % systems
    winner = np.where(strength[a] - strength[b] + random.logistic(size=count) > 0, "model_a", "model_b")
    return pd.DataFrame(
        {
            "item": names("prompt-", items)[random.permutation(count) % items],
            "worker": names("user-", workers)[random.integers(workers, size=count)],
            "model_a": names("model-", systems)[a],
            "model_b": names("model-", systems)[b],
            "winner": np.where(random.random(count) < 0.1, "tie", winner),
        }
    )


def ranking(folder: Path, args: argparse.Namespace) -> list[dict]:
    """Each tool's best of `--repeats` turns, taken alternately, and how well its ratings agree with ours."""
    choices().to_csv(path := folder / "votes.csv", index=False)
    commands = {"crowdjury, library": [sys.executable, "-c", OUR_RANKING, path, folder / "ours.csv"]}
    commands["crowdjury analyze, all its tables"] = [*CROWDJURY, "analyze", path]
    if args.peer:
        commands["arena-rank"] = [args.peer, "-c", PEER_RANKING, path, folder / "peer.csv"]
    turns = [{"tool": tool, **measured(*command)} for _ in range(args.repeats) for tool, command in commands.items()]
    rows = pd.DataFrame(turns).groupby("tool", sort=False).min().reset_index().to_dict("records")
    if args.peer:
        ours, peer = (pd.read_csv(folder / name, index_col="system")["rating"] for name in ("ours.csv", "peer.csv"))
        rows[-1]["correlation_with_ours"] = ours.corr(peer)
    return rows


def study(folder: Path, args: argparse.Namespace) -> list[dict]:
    """Time the commands on studies that have been run. Nothing is written into their folders."""
    rows = []
    for each in args.folders:
        commands = {
            "report": ["report", each, "--out", folder / "report"],
            "export": ["export", each, "--out", folder / "export"],
            "analyze the export": ["analyze", folder / "export"],
        }
        rows += [{"study": each, "command": name, **measured(*CROWDJURY, *words)} for name, words in commands.items()]
    return rows


def names(stem: str, count: int) -> pd.api.extensions.ExtensionArray:
    return pd.array([f"{stem}{number}" for number in range(count)], "str")


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (sizes, ranking, study)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=benchmarks, nargs="?", default="sizes")
    parser.add_argument("folders", nargs="*", metavar="FOLDER")
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10, 100])
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rows = benchmarks[args.what](Path(folder), args)
    print(json.dumps(rows, indent=2) if args.json else pd.DataFrame(rows).round(4).to_string(index=False))


if __name__ == "__main__":
    main()
