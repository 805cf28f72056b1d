"""How often the 95% intervals hold the truth, and how often equal systems are given a winner.

    python benchmarks/coverage.py claims [--runs 1000]    each claim, on each scale, in simulated studies
    python benchmarks/coverage.py paper [--runs 500]      the percent acceptable in the paper's design, for new raters
    python benchmarks/coverage.py others [--runs 300]     agreement, position bias, z-scores and other ways to vote
    python benchmarks/coverage.py adaptive [--runs 100]   adaptive collection, against the true rates
    python benchmarks/coverage.py halves RATINGS [--runs 200]  real ratings, split into disjoint halves
    python benchmarks/coverage.py ends RATINGS [--runs 200]    SummEval's items drawn again, for means near the top
    python benchmarks/coverage.py summeval RATINGS        differences found on SummEval, beside paired t tests

RATINGS is a folder of CSV files, or for `halves` one file, with `item`, `system`, `worker` and `rating`, and
perhaps `criterion` and `document`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

from crowdjury.analysis.intervals import clustered_mean
from crowdjury.analysis.results import Results, evaluate, evaluate_run
from crowdjury.analysis.results.findings import winner
from crowdjury.analysis.results.ranks import Ranking
from crowdjury.rehearsal.response_model import ResponseModel, as_choices, as_ratings, good_or_bad, graded

Rng = np.random.Generator
LEVELS = (1.0, 0.5, 0.0)  # three systems, in logits
PANELS = 5  # sets of raters and documents, for the claims that take those as given


@dataclass(frozen=True)
class Design:
    """Each item has one output per system. Raters differ in leniency (SD 0.5) and in taste for a system (SD 0.25)."""

    name: str
    raters: int
    claim: str = "auto"
    items: int = 60
    documents: int = 0
    votes_each: int = 3
    lopsided: bool = False  # an output gets one vote, most often from the raters who specialise in its system
    scales: tuple[str, ...] = ("binary", "rating", "choice")

    @property
    def new_raters(self) -> bool:
        return self.claim == "new-raters" or self.raters >= 10

    @property
    def new_documents(self) -> bool:
        return self.claim == "new-raters" or self.documents >= 10

    def crowd(self, rng: Rng, levels: tuple[float, ...]) -> tuple[ResponseModel, np.ndarray]:
        """Draw the raters, and each document's effect on each system. Equal systems are equal for what is given."""
        equal = len(set(levels)) == 1
        raters = ResponseModel.varied(rng, self.raters, uneven=0.5)
        if self.new_raters or not equal:
            raters = raters.with_taste(rng, len(levels), 0.25)
        return raters, self.document_effects(rng, len(levels)) * (self.new_documents or not equal)

    def document_effects(self, rng: Rng, systems: int) -> np.ndarray:
        return rng.normal(0, 0.3, (self.documents, systems)) + rng.normal(0, 0.3, (self.documents, 1))

    def votes(self, rng: Rng, levels: tuple[float, ...], given: tuple[ResponseModel, np.ndarray]) -> pd.DataFrame:
        drawn = self.crowd(rng, levels)
        raters, effects = (drawn if self.new_raters else given)[0], (drawn if self.new_documents else given)[1]
        outputs = graded(rng, levels, self.items)
        if self.documents:
            outputs["quality"] += effects[outputs["item"] % self.documents, outputs["system"].cat.codes]
        votes = raters.votes(rng, outputs, each=self.raters if self.lopsided else self.votes_each)
        if not self.lopsided:
            return votes
        specialist = votes["worker"] % len(levels) == votes["system"].cat.codes
        wait = (rng.exponential(size=len(votes)) / np.where(specialist, 4, 1)).reshape(-1, self.raters)
        return votes[(wait == wait.min(1, keepdims=True)).ravel()]

    def studies(self, rng: Rng, levels: tuple[float, ...], runs: int) -> dict[str, list[Ranking]]:
        """Simulate studies that share what the claim takes as given. They are analysed at once, as test sets."""
        given = self.crowd(rng, levels)
        votes = pd.concat([self.votes(rng, levels, given) for _ in range(runs)], keys=range(runs))
        votes = votes.assign(item=votes["item"] + self.items * votes.index.get_level_values(0)).reset_index(drop=True)
        forms = {"binary": lambda: votes, "rating": lambda: as_ratings(votes), "choice": lambda: as_choices(rng, votes)}
        found = {}
        for scale in self.scales:
            table = forms[scale]().drop(columns="unit")
            table["test_set"], table["item"] = np.divmod(table["item"], self.items)
            if self.documents:
                table["document"] = table["item"] % self.documents
            found[scale] = evaluate(table, scale, claim=self.claim).rankings
        return found


DESIGNS = (
    Design("3 raters see everything", 3),
    Design("... for new raters", 3, "new-raters"),
    Design("5 raters, 3 on each item", 5),
    Design("6 raters favour different systems", 6, items=120, lopsided=True, scales=("binary", "rating")),
    Design("3 raters, 5 documents", 3, documents=5, scales=("rating",)),
    Design("3 raters, 20 documents", 3, items=100, documents=20, scales=("rating",)),
    Design("30 raters, 3 on each item", 30, items=110),
    Design("30 raters favour different systems", 30, items=200, lopsided=True, scales=("rating",)),
    Design("20 raters see 8 items", 20, items=8, votes_each=20, scales=("rating",)),
    Design("20 raters see 3 items", 20, items=3, votes_each=20, scales=("rating",)),
    Design("4 raters favour different systems", 4, "new-raters", items=200, lopsided=True, scales=("binary", "rating")),
    Design("... in 5 documents", 4, "new-raters", items=200, documents=5, lopsided=True, scales=("rating",)),
)


def estimates(ranking: Ranking) -> np.ndarray:
    """Return the value and limits of each score and then of each difference, in the order of the systems' names."""
    rows = {(0, ranking.name(n)): (each.value, each.low, each.high) for n, each in enumerate(ranking.scores)}
    for pair in ranking.comparisons:
        (a, b), found = pair.quantity.systems, pair.estimate
        rows[1, *sorted((a, b))] = (
            (found.value, found.low, found.high) if a < b else (-found.value, -found.high, -found.low)
        )
    return np.array([rows[key] for key in sorted(rows)])


def over_items(ranking: Ranking) -> np.ndarray:
    """Return the plain alternative for each score: a t interval on the items' means."""
    scores = sorted(ranking.family.scores, key=lambda score: score.systems)
    return np.array([clustered_mean(means, means.index) for means in (score.by_item() for score in scores)])


def holds(found: np.ndarray, truth: np.ndarray | float) -> np.ndarray:
    return (found[..., 1] <= truth) & (truth <= found[..., 2])


def claims(args: argparse.Namespace) -> Iterator[dict]:
    """Coverage of each score and of all three differences at once, and how often one of two equal systems wins.

    The truth is what an interval is for: the mean of the estimates, over studies that share what is taken as given.
    """
    for number, design in enumerate(DESIGNS):
        if args.only and number not in args.only:
            continue
        rng, rows = np.random.default_rng([args.seed, number]), []
        panels = 1 if design.new_raters else PANELS
        for _ in range(panels):
            unequal, equal = (design.studies(rng, each, (args.runs or 1000) // panels) for each in (LEVELS, (0.5, 0.5)))
            for scale in design.scales:
                found = np.array([estimates(ranking) for ranking in unequal[scale]])
                held = holds(found, found[..., 0].mean(0))
                named = np.mean([not winner(ranking, "", 2).startswith("No clear") for ranking in equal[scale]])
                plain = holds(np.array([over_items(ranking) for ranking in unequal[scale]]), found[:, :3, 0].mean(0))
                rows.append((scale, held[:, :3].mean(), plain.mean(), held[:, 3:].all(1).mean(), named))
        table = pd.DataFrame(rows, columns=["scale", "scores", "t over items", "differences", "false winner"])
        for scale, means in table.groupby("scale", sort=False).mean().iterrows():
            yield {"design": design.name, "scale": scale, **100 * means}


def paper(args: argparse.Namespace) -> Iterator[dict]:
    """Five outputs an item, each good or bad, and three votes from workers who see which 95% of the time."""

    def study(rng: Rng, rate: float, items: int, workers: int) -> Results:
        crowd = replace(ResponseModel.varied(rng, workers), skill=np.full(workers, logit(0.95)))
        return evaluate(crowd.votes(rng, good_or_bad(rng, [rate], items, 5)), "binary", claim="new-raters")

    for rate in (0.65, 0.96):
        rng = np.random.default_rng([args.seed, int(100 * rate)])
        truth = np.mean([study(rng, rate, 2000, 300).families[0].scores[0].value for _ in range(50)])
        for items, workers in product((30, 110), (30, 10, 3)):
            found = []
            for _ in range(args.runs or 500):
                results = study(rng, rate, items, workers)
                by_item = clustered_mean(100 * results.verdicts["label"], results.verdicts["item"])
                found.append([estimates(results.rankings[0])[0], by_item])
            ours, baseline = 100 * holds(np.array(found), truth).mean(0)
            yield {"percent": 100 * rate, "items": items, "workers": workers, "ours": ours, "items alone": baseline}


def other_intervals(rng: Rng, items: int, crowd: ResponseModel) -> dict[str, np.ndarray]:
    votes = crowd.votes(rng, graded(rng, LEVELS, items, 2))
    votes["position"] = rng.integers(1, 7, len(votes))
    votes["seen"] -= votes["position"] / 20
    votes["label"] = (votes["seen"] > 0).astype(int)
    first = votes["label"].to_numpy().reshape(-1, 3)
    bought = (votes["nth"] < 3) | np.repeat(first[:, 0] != first[:, 1], 3)
    binary, rating, choice = evaluate(votes, "binary"), evaluate(as_ratings(votes), "rating"), as_choices(rng, votes)

    def companion(results: Results, name: str) -> np.ndarray:
        quantity = next(each for each in results.families[0].companions[name] if each.systems == ("s0",))
        return np.array([quantity.value, *quantity.interval(results.claim)])

    found = {
        "percent, thrifty": estimates(evaluate(votes[bought], "binary", quorum=3, way="thrifty").rankings[0])[0],
        "percent, by the worker model": estimates(evaluate(votes, "binary", method="model").rankings[0])[0],
        "mean z-score": companion(rating, "z"),
        "Bradley-Terry strength": companion(evaluate(choice, "choice"), "strength"),
        "position bias": binary.position[["effect", "low", "high"]].to_numpy()[0],
    }
    for name, results in (("yes or no", binary), ("ratings", rating)):
        table = results.agreement.set_index("statistic")[["value", "low", "high"]]
        found |= {f"{statistic}, {name}": row.to_numpy() for statistic, row in table.iterrows()}
    return found


def others(args: argparse.Namespace) -> Iterator[dict]:
    """Under the default claim, on 60 items. The truth is the estimate from one study of 20,000 items."""
    rng, columns = np.random.default_rng(args.seed), {}

    def crowd(workers: int) -> ResponseModel:
        return ResponseModel.varied(rng, workers, uneven=0.5).with_taste(rng, len(LEVELS), 0.25)

    experts = crowd(3)
    for name, draw, population in (
        ("3 raters", lambda: experts, experts),
        ("30 raters", lambda: crowd(30), crowd(2000)),
    ):
        truth = other_intervals(rng, 20_000, population)
        runs = [other_intervals(rng, 60, draw()) for _ in range(args.runs or 300)]
        columns[name] = {key: 100 * holds(np.array([run[key] for run in runs]), truth[key][0]).mean() for key in truth}
    yield from pd.DataFrame(columns).rename_axis("interval").reset_index().to_dict("records")


def adaptive(args: argparse.Namespace) -> Iterator[dict]:
    """The paper's Table 3 with twelve workers. The truth is each system's rate of good outputs, and their gap."""
    from crowdjury.analysis.record import Measure
    from crowdjury.hits.settings import Collect
    from crowdjury.orchestrator.policies.settings import Policy
    from crowdjury.rehearsal.replay import Replay

    crowds = {
        "good": ResponseModel.with_accuracy(np.linspace(0.88, 0.99, 12)),
        "poor": ResponseModel.with_accuracy([0.5, 0.5, 0.7, 0.75, 0.8, 0.8, 0.85, 0.85, 0.9, 0.9, 0.95, 0.95]),
        "middling": ResponseModel.with_accuracy(np.linspace(0.7, 0.9, 12)),
        "lenient": ResponseModel.with_accuracy(np.linspace(0.9, 0.99, 12), np.linspace(0.6, 0.9, 12)),
    }
    for number, ((name, crowd), budget) in enumerate(product(crowds.items(), (1.5, 2.0, 2.5))):
        if args.only and number not in args.only:
            continue
        policy, found = Policy(Collect(way="adaptive", budget=budget), (Measure(scale="binary"),)), []
        for run in range(args.runs or 100):
            rng = np.random.default_rng([args.seed, 1000 + run])
            queue = crowd.votes(rng, good_or_bad(rng, (0.956, 0.654), 110, 5), each=12)
            found.append(estimates(evaluate_run(Replay(policy, queue).run().record()).rankings[0]))
        intervals = np.array(found)
        given = ~np.isnan(intervals[..., 1])
        held = holds(intervals, np.array([95.6, 65.4, 30.2])).sum(0) / np.where(given.any(0), given.sum(0), np.nan)
        row = {"crowd": name, "budget": budget, "scores have intervals": 100 * given[:, 0].mean()}
        yield row | dict(zip(("95.6", "65.4", "gap"), 100 * held, strict=True))


def read_ratings(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype="category").assign(label=lambda rows: rows["rating"].astype(float))


def halves(args: argparse.Namespace) -> Iterator[dict]:
    """Split by what the default claim generalises over. Two halves agree if their gap is within its 95% interval."""
    for path in [args.ratings] if args.ratings.is_file() else sorted(args.ratings.glob("*.csv")):
        votes, rng = read_ratings(path), np.random.default_rng(args.seed)
        whole = evaluate(votes, "rating")
        over = ["document" if whole.claim.new_documents and whole.sizes.documents else "item"]
        over += ["worker"] if whole.claim.new_raters else []
        agreed: dict[int, list[bool]] = {1: [], 2: []}
        for _ in range(args.runs or 200):
            sides = np.array([(rng.permutation(len(votes[c].cat.categories)) % 2)[votes[c].cat.codes] for c in over])
            first, second = (_quantities(votes[(sides == side).all(0)], whole) for side in (0, 1))
            for key in first.keys() & second.keys():
                (low_value, _, high), (high_value, low, _) = sorted([first[key], second[key]])
                agreed[len(key[1])].append(high_value - low_value <= np.hypot(high - low_value, high_value - low))
        shares = {"scores": 100 * np.mean(agreed[1]), "differences": 100 * np.mean(agreed[2])}
        yield {"set": path.stem, "split by": " and ".join(over), **shares}


def _quantities(votes: pd.DataFrame, whole: Results) -> dict[tuple, tuple[float, float, float]]:
    """Return each score and each difference with its own 95% interval, not corrected for their number."""
    found = {}
    for family in evaluate(votes, "rating").families:
        order = np.argsort([score.systems[0] for score in family.scores])
        for quantity in (*family.scores, *(family.best_contrast(a, b) for a, b in combinations(order, 2))):
            low, high = quantity.interval(whole.inference.claim_for(quantity))
            if not np.isnan(low):
                found[family.name.get("criterion"), quantity.systems] = quantity.value, low, high
    return found


def ends(args: argparse.Namespace) -> Iterator[dict]:
    """Draw SummEval's items with replacement. The truth is each system's mean, and mean z-score, on all of them."""
    votes, rng = read_ratings(args.ratings / "summeval.csv"), np.random.default_rng(args.seed)
    items = list(votes.groupby("item", observed=True).indices.values())

    def figures(rows: pd.DataFrame) -> Iterator[dict]:
        results = evaluate(rows, "rating", rating_range=(1, 5))
        for family in results.families:
            for figure, scores in (("mean", family.scores), ("z", family.companions["z"])):
                for score in scores:
                    low, high = score.interval(results.claim)
                    name = {"criterion": family.name["criterion"], "figure": figure, "system": score.systems[0]}
                    yield name | {"value": score.value, "low": low, "high": high}

    naming = ["criterion", "figure", "system"]
    truth = pd.DataFrame(figures(votes)).set_index(naming)["value"].rename("truth")
    for size in (25, 100):
        rows = []
        for _ in range(args.runs or 200):
            drawn = [votes.iloc[items[n]].assign(item=new) for new, n in enumerate(rng.integers(len(items), size=size))]
            rows += figures(pd.concat(drawn))
        found = pd.DataFrame(rows).join(truth, on=naming)
        found["held"] = 100 * found["truth"].between(found["low"], found["high"])
        for (criterion, figure), own in found.groupby(naming[:2]):
            shares = {"covered": own["held"].mean(), "worst system": own.groupby("system")["held"].mean().min()}
            yield {"items": size, "criterion": criterion, "figure": figure, **shares}


def summeval(args: argparse.Namespace) -> Iterator[dict]:
    from scipy.stats import ttest_rel
    from statsmodels.stats.multitest import multipletests

    votes = read_ratings(args.ratings / "summeval.csv")
    for criterion, ours in evaluate(votes, "rating").comparisons.groupby("criterion"):
        means = votes[votes["criterion"] == criterion].pivot_table("label", "item", "system")
        p = [ttest_rel(means[a], means[b]).pvalue for a, b in combinations(means, 2)]
        found = {"these raters": ours["significant"].sum(), "new raters": ours["new_raters_significant"].sum()}
        yield {"criterion": criterion, "pairs": len(p), **found, "paired t": multipletests(p, method="holm")[0].sum()}


def main() -> None:
    benchmarks = {each.__name__: each for each in (claims, paper, others, adaptive, halves, ends, summeval)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=benchmarks, nargs="?", default="claims")
    parser.add_argument("ratings", type=Path, nargs="?")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", type=int, nargs="+", metavar="N", help="for claims and adaptive: these rows, counted from 0"
    )
    args = parser.parse_args()
    if args.what in ("halves", "ends", "summeval") and args.ratings is None:
        parser.error(f"{args.what} needs the folder of ratings")
    print(pd.DataFrame(benchmarks[args.what](args)).to_string(index=False, float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
