"""Rankings and best-worst scaling: how often the 95% intervals hold the truth, and the scores beside other tools'.

python benchmarks/rankings.py coverage [--runs 400]
python benchmarks/rankings.py peers [--answers 20000]    needs `pip install evalica bwsample`
"""

import argparse
import json
import time
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from crowdjury.analysis.results import evaluate
from crowdjury.hits.comparisons.subsets import with_added_subsets, with_subsets
from crowdjury.hits.content import PlainText
from crowdjury.hits.items import Item, Output
from crowdjury.hits.settings import Settings

Rng = np.random.Generator
SCALES = ("ranking", "best_worst")
OUTPUT_SD, TASTE_SD, NOISE_SD = 0.8, 0.2, 0.8  # of an output about its system, a worker's taste for one, and a vote
TIE_STEP = 0.5  # a worker ties outputs whose merits round to the same multiple of this


@dataclass(frozen=True)
class Design:
    name: str
    systems: int
    size: int
    items: int
    votes: int
    workers: int
    spread: float = 1.2  # from the worst system to the best
    schedule: str = "balanced"  # or "grown", where the best joins later, or "uneven", where like mostly meets like

    @property
    def levels(self) -> np.ndarray:
        return np.linspace(0, self.spread, self.systems)


DESIGNS = (
    Design("All 4 systems, 50 items", 4, 4, 50, 3, 12),
    Design("All 4 systems, 15 items", 4, 4, 15, 3, 12),
    Design("All 5 systems far apart, 40 items", 5, 5, 40, 3, 20, spread=4),
    Design("All 3 systems, the same 3 raters, 60 items", 3, 3, 60, 3, 3),
    Design("8 systems in sets of 4, 40 items", 8, 4, 40, 3, 20),
    Design("20 systems in sets of 5, 30 items, one vote", 20, 5, 30, 1, 30),
    Design("4 systems in sets of 4, then a fifth added, 40 items", 5, 4, 40, 3, 20, schedule="grown"),
    Design("8 systems in uneven sets of 4, 60 items", 8, 4, 60, 3, 20, schedule="uneven"),
)


def sets_of(design: Design, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return each set's item, and a row of its systems."""
    if design.schedule == "uneven":
        item = np.repeat(np.arange(design.items), 2)
        nearness = np.abs(np.arange(design.systems) - rng.integers(2, size=(len(item), 1)) * (design.systems - 1))
        return item, np.argsort(nearness + rng.normal(0, 2, nearness.shape))[:, : design.size]
    chosen = {"task": "rank", "seed": int(rng.integers(10**6)), "rank": {"size": design.size}}
    settings = Settings.model_validate(chosen | {"inputs": {"outputs": "outputs.csv"}})

    def items(systems: int) -> list[Item]:
        outputs = tuple(Output(str(system), 1, PlainText("")) for system in range(systems))
        return [Item(str(item), PlainText(""), outputs) for item in range(design.items)]

    designed = list(with_subsets(items(design.systems - (design.schedule == "grown")), settings))
    if design.schedule == "grown":
        earlier, newcomers = {item.name: item.subsets or () for item in designed}, [{str(design.systems - 1)}]
        designed += with_added_subsets(items(design.systems), newcomers * design.items, earlier, settings)
    rows = np.array([[item.name, *subset] for item in designed for subset in item.subsets or ()]).astype(int)
    return rows[:, 0], rows[:, 1:]


def answers(merit: np.ndarray, scale: str) -> np.ndarray:
    if scale == "ranking":
        return rankdata(-np.round(merit / TIE_STEP), method="min", axis=1).astype(int)
    return (merit == merit.max(1, keepdims=True)).astype(int) - (merit == merit.min(1, keepdims=True))


def scored(given: np.ndarray, scale: str) -> np.ndarray:
    return rankdata(given, axis=1) if scale == "ranking" else 100.0 * given


def true_scores(design: Design, scale: str, taste: np.ndarray | None, draws: int) -> np.ndarray:
    """Return each system's mean score in random sets, for new workers or for those with this `taste`."""
    rng = np.random.default_rng(0)
    systems = np.argsort(rng.random((draws, design.systems)))[:, : design.size]
    merit = design.levels[systems] + rng.normal(0, np.hypot(OUTPUT_SD, NOISE_SD), systems.shape)
    if taste is None:
        merit += rng.normal(0, TASTE_SD, systems.shape)
    else:
        merit += taste[np.arange(draws)[:, None] % len(taste), systems]
    return np.bincount(systems.ravel(), scored(answers(merit, scale), scale).ravel()) / np.bincount(systems.ravel())


def study(design: Design, scale: str, taste: np.ndarray, rng: Rng) -> pd.DataFrame:
    item, systems = sets_of(design, rng)
    panels = np.argsort(rng.random((design.items, design.workers)))[:, : design.votes]  # an item's sets share a page
    worker, item, systems = panels[item].ravel(), np.repeat(item, design.votes), np.repeat(systems, design.votes, 0)
    outputs = design.levels + rng.normal(0, OUTPUT_SD, (design.items, design.systems))
    merit = outputs[item[:, None], systems] + taste[worker[:, None], systems] + rng.normal(0, NOISE_SD, systems.shape)
    lists = {"systems": systems.astype(str), "label": answers(merit, scale)}
    texts = {column: [json.dumps(row) for row in rows.tolist()] for column, rows in lists.items()}
    return pd.DataFrame({"item": item, "worker": worker, **texts})


def coverage(design: Design, scale: str, runs: int) -> dict[str, float]:
    """Return the percent of intervals that hold the true score, and of studies whose differences all hold theirs."""
    rng, held = np.random.default_rng(1), {"plain": [], "adjusted": [], "all differences": []}
    same_raters = design.workers < 10
    taste = rng.normal(0, TASTE_SD, (design.workers, design.systems))
    truth = true_scores(design, scale, taste if same_raters else None, 600_000)
    for _ in range(runs):
        if not same_raters:
            taste = rng.normal(0, TASTE_SD, taste.shape)
        results = evaluate(study(design, scale, taste, rng), scale)
        systems, pairs = results.systems, results.comparisons
        own = truth[systems["system"].astype(int)]
        held["plain"] += list((systems["low"] <= own) & (own <= systems["high"]))
        if "adjusted" in systems:
            held["adjusted"] += list((systems["adjusted_low"] <= own) & (own <= systems["adjusted_high"]))
        gap = truth[pairs["system_a"].astype(int)] - truth[pairs["system_b"].astype(int)]
        held["all differences"].append(((pairs["low"] <= gap) & (gap <= pairs["high"])).all())
    return {name: 100 * np.mean(marks) if marks else np.nan for name, marks in held.items()}


def peers(count: int) -> None:
    """Score one set of answers by crowdjury, by bwsample's counts and by evalica's Bradley-Terry, and time each."""
    import bwsample
    import evalica

    design, rng = Design("", 20, 4, count // 15, 3, 30), np.random.default_rng(2)
    for scale in SCALES:
        votes = study(design, scale, np.zeros((design.workers, design.systems)), rng)
        evaluate(votes[:100], scale).comparisons  # noqa: B018  (imports are not timed)
        started = time.process_time()
        ours = evaluate(votes, scale).systems.set_index("system")
        seconds, started = time.process_time() - started, time.process_time()

        sets = [(json.loads(systems), json.loads(label)) for systems, label in votes[["systems", "label"]].to_numpy()]
        sign = -1 if scale == "ranking" else 1
        pairs = [(*names, np.sign(sign * (x - y))) for own in sets for names, (x, y) in _pairs(*own)]
        xs, ys, outcomes = zip(*pairs, strict=True)
        winners = [{1: evalica.Winner.X, -1: evalica.Winner.Y, 0: evalica.Winner.Draw}[each] for each in outcomes]
        strengths = np.log(evalica.bradley_terry(xs, ys, winners, tolerance=1e-12, limit=10_000).scores)
        peer_seconds = time.process_time() - started
        apart = (ours["strength"] - (strengths - strengths.mean())).abs().max()
        print(f"{scale}, {len(votes):,} answers: {seconds:.2f} s with intervals and tests")
        print(f"  evalica: {peer_seconds:.2f} s without; strengths differ by at most {apart:.1e}")
        if scale == "best_worst":
            states = [([{1: 1, -1: 2, 0: 0}[mark] for mark in label], systems) for systems, label in sets]
            names, scores = bwsample.scoring_orme(states)
            net = pd.Series(scores, names) * len(votes) / ours["n"]  # it divides by all answers, with or without one
            print(f"  bwsample: best-worst scores differ by at most {(ours['score'] - 100 * net).abs().max():.1e}")
        else:
            ranks = pd.DataFrame([pair for names, label in sets for pair in zip(names, rankdata(label), strict=True)])
            print(
                f"  SciPy: mean ranks differ by at most {(ours['score'] - ranks.groupby(0)[1].mean()).abs().max():.1e}"
            )


def _pairs(systems: list[str], label: list[int]) -> zip:
    return zip(combinations(systems, 2), combinations(label, 2), strict=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("coverage", "peers"))
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--answers", type=int, default=20_000)
    options = parser.parse_args()
    if options.what == "peers":
        return peers(options.answers)
    rows = {(design.name, scale): coverage(design, scale, options.runs) for design in DESIGNS for scale in SCALES}
    return print(pd.DataFrame(rows).T.round(1).to_string(na_rep="-"))


if __name__ == "__main__":
    main()
