"""What each way of collecting saves, and whether its answers stay right.

    python -m benchmarks.spend_less [PART...] [--votes FOLDER] [--webnlg RATINGS] [--runs N]

Run it from the repository's root, since it shares the tests' simulated crowd. Parts that need data are skipped without
it. `market` takes about four minutes and the others a minute or two each.
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import crowdjury
from benchmarks.replay import DOLLARS_PER_VOTE, WAYS, replay
from crowdjury.analysis.powered import powered
from crowdjury.analysis.results import evaluate_run
from crowdjury.orchestrator.policies.decide import Policy
from tests.savings import crowd
from tests.study.lab import new_study

TABLE_3 = {"rates": (0.956, 0.654), "items": 110, "outputs": 5}
TABLE_4 = {"rates": (0.838, 0.733), "items": 105, "outputs": (5, 3)}
UNTIL = Policy(way="thrifty", until="decided")
SYSTEMS = ["s0", "s1"]
POOR = [0.5, 0.5, 0.7, 0.75, 0.8, 0.8, 0.85, 0.85, 0.9, 0.9, 0.95, 0.95]


def recorded(args):
    """Recorded votes, for each set that has five or more an item."""
    for folder in sorted(path.parent for path in args.votes.glob("*/truth.csv")):
        if pd.read_csv(folder / "votes.csv")["item"].value_counts().min() >= 5:
            result = replay(folder / "votes.csv", folder / "truth.csv", args.runs or 10)
            yield from ({"way": way, "set": folder.name, **result[way]} for way in WAYS)


def market(args):
    """Whole studies through the market over HTTP, with the default simulated crowd."""
    early = {"way": "thrifty", "until": "decided"}
    cases = [("Table 3", TABLE_3, {"way": way}, 1) for way in ("fixed", "thrifty", "adaptive")]
    cases += [
        ("Table 3", TABLE_3, early, 30),
        ("Table 4", TABLE_4, {"way": "fixed"}, 1),
        ("Table 4", TABLE_4, early, 8),
    ]
    for name, design, collect, runs in cases:
        for seed in range(args.runs or runs):
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                settings = {f"collect__{key}": value for key, value in collect.items()}
                outputs = crowd.labelled_outputs(seed, **design)
                study = new_study(
                    Path(folder), outputs, seed=seed, simulate__seed=seed, inputs__per_system="all", **settings
                )
                status, report = crowdjury.run(study, simulate=True), crowdjury.report(study)
                pair = report.comparisons.iloc[0]
                yield {
                    "way": f"{name}: {', '.join(collect.values())}",
                    "dollars": status.spent.cents / 100,
                    "votes": status.votes,
                    "items": pair["items"],
                    "right_winner": pair["significant"] and pair["system_a"] == "s0",
                    "wrong_winner": pair["significant"] and pair["system_a"] != "s0",
                }


def stopping(args):
    """Many more studies, by the policy's stopping rule alone. Equal systems should seldom get a winner."""
    designs = {"Table 3": TABLE_3, "Table 4": TABLE_4}
    designs |= {f"equal at {rate:.0%}": TABLE_3 | {"rates": (rate, rate)} for rate in (0.65, 0.96)}
    designs["equal at 65%, 1,000 items"] = TABLE_3 | {"rates": (0.65, 0.65), "items": 1000}
    for name, design in designs.items():
        for seed in range(args.runs or 2000):
            world = crowd.world(seed, **design)
            votes = np.take_along_axis(world.answers, world.turn[:, :3], axis=1)
            verdicts = (votes.mean(1) > 0.5).reshape(design["items"], -1)
            systems = world.system[: verdicts.shape[1]]
            items, won = crowd.stop_on(UNTIL, np.column_stack([verdicts[:, systems == s].mean(1) for s in SYSTEMS]))
            bought = (2 + (votes[:, 0] != votes[:, 1]))[world.item < items].sum()
            yield {"way": name, "items": items, "votes": bought, "dollars": bought * DOLLARS_PER_VOTE, "winner": won}


def webnlg(args):
    """WebNLG 2020's real ratings of correctness, with the items shuffled. Ratings are never thrifty."""
    cells = pd.read_csv(args.webnlg).groupby(["item", "system"])["Correctness"]
    scores, counts = cells.mean().unstack().to_numpy() / 100, cells.size().unstack(fill_value=0).to_numpy()
    means, everyone = np.nanmean(scores, axis=0), list(range(scores.shape[1]))
    rules = {"scale": "rating", "rating_range": (0, 100)}
    decided = Policy(until="decided", **rules)
    cases = [("all systems, until decided", decided, everyone)]
    cases += [(f"all systems, until width {w}", Policy(until="width", width=w, **rules), everyone) for w in (10, 15)]
    for pair in map(list, combinations(everyone, 2)):
        gap = 100 * np.ptp(means[pair])
        band = "under 5" if gap < 5 else "5 to 10" if gap < 10 else "over 10"
        cases += [("any two systems", decided, pair), (f"two systems {band} points apart", decided, pair)]
    for seed in range(args.runs or 10):
        order = np.random.default_rng(seed).permutation(len(scores))
        for name, policy, systems in cases:
            items, ended = crowd.stop_on(policy, scores[order][:, systems])
            bought, everything = counts[order[:items]][:, systems].sum(), counts[:, systems].sum()
            leader = np.nanmean(scores[order[:items]][:, systems], axis=0).argmax()
            yield {
                "way": name,
                "items": items,
                "votes": bought,
                "dollars": bought * DOLLARS_PER_VOTE,
                "fixed_dollars": everything * DOLLARS_PER_VOTE,
                "ended": ended,
                "reversed": ended and policy is decided and leader != means[systems].argmax(),
            }


def adaptive(args):
    """The bias of each system's score against its true rate, and how often the interval holds that rate."""
    rates = 100 * np.array(TABLE_3["rates"])
    for name, accuracy in {"good crowd": None, "poor crowd": POOR}.items():
        for way in ("majority3", "adaptive", "adaptive_lean"):
            for seed in range(args.runs or 200):
                world = crowd.world(seed, accuracy=accuracy)
                done = crowd.Buyer(WAYS[way], world).run()
                found = evaluate_run(done.record()).systems.set_index("system").loc[SYSTEMS]
                bias = found["score"] - 100 * pd.Series(world.truth).groupby(world.system).mean()
                yield {
                    "way": f"{name}: {way}",
                    "dollars": len(done.entry) * DOLLARS_PER_VOTE,
                    "barred": len(done.barred),
                    **bias.add_prefix("bias_"),
                    **_covers(found, rates).add_prefix("covers_"),
                }


def judge(args):
    """People judge 50 of 500 items. `same_width` is what intervals as narrow would cost without the judge."""
    truth = 100 * crowd.majority_rate(np.array(TABLE_3["rates"]))
    for name, scorer in crowd.JUDGES.items():
        rows = []
        for seed in range(args.runs or 400):
            record = crowd.judged(seed, scorer, sample=50, items=500)
            result = powered(record)
            found, alone = (r.systems.set_index("system").loc[SYSTEMS] for r in (result, evaluate_run(record)))
            pair = result.comparisons.iloc[0]
            gap = (truth[0] - truth[1]) * (1 if pair["system_a"] == "s0" else -1)
            rows.append(
                {
                    **_covers(found, truth).add_prefix("covers_"),
                    "covers_gap": pair["low"] <= gap <= pair["high"],
                    **(found["high"] - found["low"]).add_prefix("width_"),
                    **(alone["high"] - alone["low"]).add_prefix("alone_"),
                    "dollars": len(record.votes) * DOLLARS_PER_VOTE,
                }
            )
        mean = pd.DataFrame(rows).mean()
        worth = {f"same_width_{s}": mean["dollars"] * (mean[f"alone_{s}"] / mean[f"width_{s}"]) ** 2 for s in SYSTEMS}
        yield {"way": name, **mean, **worth}


def _covers(systems, truth):
    return (systems["low"] <= truth) & (truth <= systems["high"])


def main():
    parts = {part.__name__: part for part in (recorded, stopping, webnlg, adaptive, judge, market)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--votes", type=Path, help="a folder of sets, each with votes.csv and truth.csv")
    parser.add_argument("--webnlg", type=Path, help="WebNLG 2020's ratings: system, item, Correctness")
    parser.add_argument("--runs", type=int, help="in place of each part's own number of seeds")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in args.parts or parts:
        if {"recorded": args.votes, "webnlg": args.webnlg}.get(name, True) is None:
            print(f"\n{name}: skipped without its data")
            continue
        rows = pd.DataFrame(parts[name](args))
        print(f"\n{name}: {parts[name].__doc__}")
        if "set" in rows:
            print(rows.round(4).to_string(index=False, na_rep=""), end="\n\n")
        ways = rows.groupby("way", sort=False)
        print(ways.mean(numeric_only=True).round(4).assign(rows=ways.size()).to_string(), flush=True)


if __name__ == "__main__":
    main()
