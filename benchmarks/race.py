"""Replay until = "best" on resampled items of real ratings.

    python benchmarks/race.py RATINGS.csv [MORE...] [--json] [--runs 1000] [--without PATTERN] [--lower-is-better]

A file has `item`, `system`, `worker` and `rating`, and perhaps `criterion`; or a column of ratings for each criterion;
or it is a file of MQM errors. Each criterion is a race of its own, and the figures are means over the races.

Each run draws as many items as there are, with replacement, and an output's ratings are bought together. The best
system is the one with the highest mean on the whole file. The figures, each from 0 to 1, are

    cost_share       the share of the ratings that the race bought
    found_best       how often the race ranked the best system first
    full_found_best  how often all the ratings of the same items did
    fixed_found_best how often a fixed study did that rates every system on the first items, at the race's mean cost

For speed, the runs call the policy's rules on a table of item scores. The first run of each race also goes through
`decide` wave by wave, seeing only what it has bought, and must buy the same ratings.
"""

import argparse
import csv
import json
import sys
from collections.abc import Iterator
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crowdjury.analysis.inference import race
from crowdjury.analysis.inference.looks import level_at
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import evaluate
from crowdjury.hits.settings import Collect
from crowdjury.orchestrator.policies.buying import Policy
from crowdjury.orchestrator.policies.stopping import stopping_plan
from crowdjury.rehearsal.replay import Replay

FIGURES = ["cost_share", "found_best", "full_found_best", "fixed_found_best"]
KEYS = ["item", "system", "worker"]


def read_ratings(path: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the name of each criterion, and its `item`, `system`, `worker` and `label`."""
    tabs = {"sep": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
    table = pd.read_csv(path, dtype=dict.fromkeys(KEYS, str), **tabs)
    if "severity" in table:  # the weights of Freitag et al. (2021), negated so that higher is better
        weight = table["severity"].map({"Major": 5.0, "Minor": 1.0}).fillna(0)
        weight[(weight == 1) & (table["category"] == "Fluency/Punctuation")] = 0.1
        weight[table["category"].str.startswith("Non-translation")] = 25
        table = table.rename(columns={"seg_id": "item", "rater": "worker"}).assign(rating=-weight)
        table = table.groupby(KEYS, as_index=False)["rating"].sum()
    named = [name for name in ("rating", "label", "score") if name in table][:1]
    columns = named or [name for name in table.select_dtypes("number") if name not in KEYS]
    if not columns or not {"item", "system"} <= set(table):
        sys.exit(f"{path} needs the columns item, system, worker and rating.")
    if "worker" not in table:
        table["worker"] = table.groupby(["item", "system"]).cumcount()
    for criterion, rows in table.groupby("criterion") if "criterion" in table else [("", table)]:
        for column in columns:
            name = f"{path.stem} {criterion if named else column}".strip()
            yield name, rows[KEYS].assign(label=rows[column].astype(float)).dropna()


class Race:
    """One criterion's ratings, laid out for many replays."""

    def __init__(self, ratings: pd.DataFrame) -> None:
        system, self.systems = pd.factorize(ratings["system"], sort=True)
        item, worker = (pd.factorize(ratings[name])[0] for name in ("item", "worker"))
        self.ratings = ratings.assign(item=item, worker=worker, code=system)
        cells = self.ratings.groupby(["item", "code"])["label"]
        self.scores, self.counts = cells.mean().unstack().to_numpy(), cells.size().unstack(fill_value=0).to_numpy()
        self.question = Measure(scale="rating", rating_range=(ratings["label"].min(), ratings["label"].max()))
        self.policy = Policy(Collect(until="best", votes=min(int(self.counts.max()), 1000)), (self.question,))
        self.plan = stopping_plan(self.policy, len(self.scores))

    def run(self, draw: np.ndarray) -> tuple[int, int]:
        """Return the ratings that a race on these items buys, and the system that it ranks first."""
        scores, plan = self.scores[draw], self.plan
        contest = race.ItemScores(scores, float(np.ptp(self.question.rating_range)))
        left = np.full(len(self.systems), race.STAYED)
        for items in plan.looks:
            left = race.after_look([contest], left, items, plan.items)
            if items < plan.items and (left == race.STAYED).sum() == 2 and self._stops(draw[:items], left):
                break
        bought = self.counts[draw][np.arange(len(draw))[:, None] < np.minimum(left, items)].sum()
        racing = np.flatnonzero(left == race.STAYED)
        return int(bought), int(racing[np.nanargmax(np.nanmean(scores[:items, racing], axis=0))])

    def leader(self, draw: np.ndarray) -> int:
        """Return the system with the highest mean on these items."""
        return int(np.nanargmax(np.nanmean(self.scores[draw], axis=0)))

    def through_decide(self, draw: np.ndarray) -> int:
        return len(Replay(self.policy, self._drawn(draw)).run().votes)

    def _stops(self, draw: np.ndarray, left: np.ndarray) -> bool:
        gaps = np.diff(self.scores[draw][:, left == race.STAYED]).ravel()
        gaps = gaps[~np.isnan(gaps)]
        # The report's test is slow, and cannot pass where a z test over the items alone falls well short.
        needed = -ndtri(level_at(len(draw), self.plan.looks, 0.05 / comb(len(left), 2)) / 2)
        if len(gaps) < 2 or abs(gaps.mean()) * np.sqrt(len(gaps)) < 0.9 * needed * gaps.std():
            return False
        votes = self._drawn(draw)
        # The test reads the two that stayed. Of the others it needs only their number, so a few items of each will do.
        votes = votes[(left[votes["code"]] == race.STAYED) | (votes["item"] < self.plan.looks[0])]
        results = evaluate(votes, "rating", question=self.question)
        left_after = {system: items for system, items in zip(self.systems, left, strict=True) if items != race.STAYED}
        return self.plan.reached(self.plan.applied(results, len(draw), left_after), 2)

    def _drawn(self, draw: np.ndarray) -> pd.DataFrame:
        votes = pd.DataFrame({"item": draw, "place": range(len(draw))}).merge(self.ratings, on="item")
        votes["item"] = votes.pop("place")
        return votes.assign(unit=pd.factorize(votes["item"] * len(self.systems) + votes["code"])[0])


def replay(ratings: pd.DataFrame, runs: int) -> dict[str, float]:
    contest, rng, rows = Race(ratings), np.random.default_rng(0), []
    best = np.nanmean(contest.scores, axis=0).argmax()
    draws = [rng.integers(len(contest.scores), size=len(contest.scores)) for _ in range(runs)]
    for run, draw in enumerate(draws):
        bought, first = contest.run(draw)
        if run == 0 and bought != (slowly := contest.through_decide(draw)):
            print(f"The policy bought {slowly} ratings in the first run, and the replay {bought}.", file=sys.stderr)
        rows.append((bought / contest.counts[draw].sum(), first == best, contest.leader(draw) == best))
    figures = np.mean(rows, axis=0).tolist()
    items = max(round(figures[0] * len(contest.scores)), 1)
    figures.append(float(np.mean([contest.leader(draw[:items]) == best for draw in draws])))
    sizes = {"systems": len(contest.systems), "items": len(contest.scores)}
    return dict(zip(FIGURES, figures, strict=True)) | sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="RATINGS")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument(
        "--without", metavar="PATTERN", help="leave out the systems whose names match, such as 'ref|Human'"
    )
    parser.add_argument("--lower-is-better", action="store_true")
    args = parser.parse_args()
    races = {}
    for path in args.files:
        if not path.is_file():
            parser.error(f"there is no file {path}")
        for name, ratings in read_ratings(path):
            if args.without:
                ratings = ratings[~ratings["system"].str.contains(args.without)]
            if ratings["system"].nunique() < 2:
                parser.error(f"a race takes two systems, and {name} has fewer")
            if args.lower_is_better:
                ratings = ratings.assign(label=-ratings["label"])
            races[name] = replay(ratings, max(args.runs, 1))
    table = pd.DataFrame(races).T
    means = table[FIGURES].mean()
    if args.json:
        print(json.dumps({**means, "runs": args.runs, "races": races}, indent=2))
    else:
        print(pd.concat([table, means.to_frame("mean").T]).round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
