"""Replay recorded votes through each way of collecting them.

    python benchmarks/replay.py VOTES TRUTH [--json] [--seeds 10]

VOTES has `item, worker, label` and TRUTH has `item, label`. Each seed shuffles the items, and each item's votes into a
queue that all ways share. The policy is shown only the votes that it has bought, and each purchase takes the next vote
in the queue whose worker it has not barred. It learns that a queue is empty only by ordering from it. The truth
is read by the scoring alone. A worker's second vote on an item is dropped, since nobody is asked twice.
"""

import argparse
import json
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdjury.analysis.results import evaluate
from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.files.tables import Source, read_table
from crowdjury.orchestrator.policies.decide import Policy, decide

DOLLARS_PER_VOTE = 0.01  # the paper paid $0.10 for a page of ten
WAYS = {
    "majority3": Policy(votes=3),
    "majority5": Policy(votes=5),
    "thrifty": Policy(way="thrifty"),
    "adaptive": Policy(way="adaptive"),
    "adaptive_lean": Policy(way="adaptive", budget=1.5),
}


@dataclass(frozen=True)
class Bought:
    votes: pd.DataFrame  # `entry`, `worker`, `label`, in order of arrival
    barred: frozenset[int]


def collect(policy: Policy, queue: pd.DataFrame, entries: int) -> Bought:
    """Run the policy to its end on `queue`: `entry`, `worker` and `label`, in the order that workers would come."""
    entry, worker = queue["entry"].to_numpy(), queue["worker"].to_numpy()
    table = pd.DataFrame({"item": np.arange(entries), "ordered": 0, "full": False})
    credits = pd.DataFrame({"entry": np.arange(entries), "system": "all"})
    bought, barred = np.zeros(0, int), frozenset()
    while True:
        decision = decide(policy, table, credits, queue.iloc[bought], barred)
        short = np.where(table["full"], 0, decision.wanted - table["ordered"])
        if not (short > 0).any():
            return Bought(queue.iloc[bought], barred)
        barred |= decision.bar
        waiting = np.setdiff1d(np.flatnonzero(~np.isin(worker, list(barred))), bought, assume_unique=True)
        place = pd.Series(waiting).groupby(entry[waiting]).cumcount().to_numpy()
        bought = np.concatenate([bought, waiting[place < short[entry[waiting]]]])
        table["ordered"] = np.bincount(entry[bought], minlength=entries)
        table["full"] |= table["ordered"] < decision.wanted


def verdicts(policy: Policy, votes: pd.DataFrame, entries: int) -> np.ndarray:
    """Return the product's verdict on each entry, or NaN where it has none."""
    method = "model" if policy.way == "adaptive" else "plurality"
    found = evaluate(votes.rename(columns={"entry": "item"}), "categorical", method=method).verdicts
    return found.set_index("item")["label"].reindex(range(entries)).to_numpy(float, na_value=np.nan)


def accuracy(found: np.ndarray, votes: pd.DataFrame, truth: np.ndarray) -> float:
    """Score the entries that have a truth. A tie earns what a draw among the leading labels would."""
    counts = votes.value_counts(["entry", "label"])
    leaders = counts[counts == counts.groupby("entry").transform("max")].reset_index()
    draw = (leaders["label"] == truth[leaders["entry"]]).groupby(leaders["entry"]).mean()
    right = np.where(np.isnan(found), draw.reindex(range(len(truth)), fill_value=0), found == truth)
    return float(right[~np.isnan(truth)].mean())


def replay(votes: Source, truth: Source, seeds: int, ways: dict[str, Policy] = WAYS) -> dict:
    recorded = read_table(votes, ("item", "worker", "label")).frame.drop_duplicates(["item", "worker"])
    known = read_table(truth, ("item", "label")).frame.drop_duplicates("item").set_index("item")["label"]
    (item, items), (worker, workers) = pd.factorize(recorded["item"]), pd.factorize(recorded["worker"])
    labels = pd.Index(sorted({*recorded["label"], *known}))
    label = labels.get_indexer(recorded["label"])
    answers = pd.Series(labels.get_indexer(known), known.index).reindex(items).to_numpy(float)
    if np.isnan(answers).all():
        raise InputError("No item in the votes has a truth. Check that both files name the items alike.")

    rows, identical = [], True
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        rank = rng.permutation(len(items))
        queue = pd.DataFrame({"entry": rank[item], "worker": worker, "label": label}).iloc[rng.permutation(len(item))]
        found = {}
        for name, policy in ways.items():
            bought = collect(policy, queue, len(items))
            found[name] = verdicts(policy, bought.votes, len(items))
            rows.append(
                {
                    "way": name,
                    "accuracy": accuracy(found[name], bought.votes, answers[np.argsort(rank)]),
                    "votes_per_item": len(bought.votes) / len(items),
                    "dollars": len(bought.votes) * DOLLARS_PER_VOTE,
                    "barred_share": len(bought.barred) / len(workers),
                }
            )
        if "thrifty" in found:
            identical &= np.array_equal(found["thrifty"], found["majority3"], equal_nan=True)
    result = pd.DataFrame(rows).groupby("way", sort=False).mean().to_dict("index")
    if "thrifty" in result:
        result["thrifty"]["identical_verdicts"] = identical
    return result | {"items": len(items), "workers": len(workers), "seeds": seeds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("votes")
    parser.add_argument("truth")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    try:
        result = replay(args.votes, args.truth, max(args.seeds, 1))
    except CrowdjuryError as error:
        sys.exit(str(error))
    if args.json:
        print(json.dumps(result, indent=2))
    else:
        print(pd.DataFrame({way: result[way] for way in WAYS}).T.infer_objects().round(4).to_string(na_rep=""))


if __name__ == "__main__":
    main()
