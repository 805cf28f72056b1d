"""A leaderboard that grows: adding a model, the drift correction, the cost of pairs, and length control.

python benchmarks/leaderboard.py add MT_BENCH_DIR [--questions 40]
python benchmarks/leaderboard.py drift [--scale rating|binary] [--runs 200]
python benchmarks/leaderboard.py pairs
python benchmarks/leaderboard.py length LLMFAO_DIR --peer PYTHON_WITH_ARENA_RANK
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import crowdjury
from crowdjury.analysis.results import evaluate
from crowdjury.analysis.results.drift import with_anchors
from crowdjury.hits.study import load_study
from crowdjury.rehearsal.response_model import ResponseModel, as_ratings, good_or_bad, graded

NEW = "wizardlm-30b"
ARENA_RANK = """
import json, sys
import pandas as pd
from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
from arena_rank.utils.data_utils import ContextualPairDataset

votes, found = pd.read_csv(sys.argv[1]), {}
settings = {
    "the same model: reg=0, no reweighting, not centred": (0.0, False, False),
    "reg=0, no reweighting": (0.0, False, True),
    "reg=0": (0.0, True, True),
    "its defaults": (1.0, True, True),
}
for name, (reg, reweighted, centred) in settings.items():
    data = ContextualPairDataset.from_pandas(votes, ["longer"], reweighted=reweighted, normalize_features=centred)
    fitted = ContextualBradleyTerry(len(data.competitors), 1, reg=reg).compute_ratings_and_cis(data)
    found[name] = dict(zip(fitted["competitors"], fitted["ratings"].tolist()))
print(json.dumps(found))
"""


def add(data: Path, questions: int, scratch: Path) -> None:
    """Add a model to a finished study, once with a crowd of the same standard and once with a more lenient one."""
    asked = [json.loads(line) for line in (data / "question.jsonl").read_text(encoding="utf-8").splitlines()]
    kept = {asked[n * len(asked) // questions]["question_id"] for n in range(questions)}
    for path in (data / "model_answer").glob("*.jsonl"):
        lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
        own = "".join(line for line in lines if json.loads(line)["question_id"] in kept)
        (scratch / path.name).write_text(own, encoding="utf-8")
    files, inputs = sorted(scratch.glob("*.jsonl")), data / "question.jsonl"

    # The true ratings are made up: each model gets a level in the order of its name, and each output some noise.
    crowdjury.init(scratch / "all", *files, task="likert", inputs=inputs)
    study, random = load_study(scratch / "all"), np.random.default_rng(0)
    level = dict(zip(study.systems, [2.0, 3.5, 3.2, 3.8, 1.8, 2.6, 2.9], strict=True))
    rows = [(item.name, o.system, o.content.source, o.content.format) for item in study.items for o in item.outputs]
    truth = pd.DataFrame(rows, columns=["item", "system", "output", "output_format"])
    truth["label"] = (truth["system"].map(level) + random.normal(0, 0.8, len(truth))).round().clip(1, 5).astype(int)
    truth["label"] = truth.groupby(["item", "output"])["label"].transform("first")
    truth.drop(columns="system").to_json(labels := scratch / "truth.json", orient="records")

    first = scratch / "first"
    earlier = [path for path in files if path.stem != NEW]
    crowdjury.init(first, *earlier, task="likert", inputs=inputs, settings={"simulate.truth": labels})
    spent, votes = crowdjury.run(first, simulate=True).spent, crowdjury.record(first).votes
    print(f"{len(study.items)} items. Six models cost {spent}, or {spent.cents / 600:.2f} each.")
    print(f"{NEW}'s true mean is {truth.loc[truth['system'] == NEW, 'label'].mean():.2f}.")
    for leniency in (0, 1):
        folder = shutil.copytree(first, scratch / f"leniency-{leniency}")
        later = truth.assign(label=(truth["label"] + leniency).clip(1, 5))
        later.drop(columns="system").to_json(folder / labels.name, orient="records")
        added = crowdjury.add(folder, scratch / f"{NEW}.jsonl", inputs=inputs)
        cost = crowdjury.run(folder, simulate=True).spent.cents - spent.cents
        now, report = crowdjury.record(folder).votes, crowdjury.report(folder)
        unchanged = now.loc[now["system"] != NEW, votes.columns].reset_index(drop=True).equals(votes)
        row, drift = report.systems.set_index("system").loc[NEW], report.drift.iloc[0]
        print(
            f"Crowd +{leniency}: quoted {added.cost}, cost {cost / 100:.2f} ({6 * cost / spent.cents:.2f} shares), "
            f"{added.rejudged} judged again, earlier votes unchanged: {unchanged}. Raw {row['raw_score']:.2f}, drift "
            f"{drift['drift']:.2f} [{drift['low']:.2f}, {drift['high']:.2f}], score {row['score']:.2f} "
            f"[{row['low']:.2f}, {row['high']:.2f}], place {report.systems['system'].tolist().index(NEW) + 1}."
        )


def drift(scale: str, runs: int) -> None:
    """Add a seventh system that equals one of six, and count how often it is shown to differ from its twin."""
    random, items, rows = np.random.default_rng(0), 100, []
    levels = np.linspace(-2, 2, 6) if scale == "rating" else np.linspace(0.2, 0.8, 6)
    for leniency, twin in ((0, 3), (2, 0), (2, 3), (2, 5), (-2, 3)):
        found = [_one_addition(random, scale, levels, twin, leniency, items) for _ in range(runs)]
        means = pd.DataFrame(found, columns=["raw lift", "lift", "raw better", "better", "worse"]).mean()
        rows.append({"leniency": leniency, "twin": twin, **means.round(3)})
    print(pd.DataFrame(rows).to_string(index=False))


def _one_addition(random, scale, levels, twin, leniency, items):
    make = graded if scale == "rating" else good_or_bad
    outputs = make(random, [*levels, levels[twin]], items, 1).astype({"system": str})
    outputs["quality"] *= 1 if scale == "rating" else 2.5
    outputs["name"] = outputs["item"].astype(str) + outputs["system"]
    hosts = np.arange(15) * items // 15
    anchors = outputs["name"].isin([f"{item}s{n % 6}" for n, item in enumerate(hosts)])

    def judged(chosen, shift, addition):
        crowd = ResponseModel.varied(random, 20)
        votes = replace(crowd, leniency=crowd.leniency + shift).votes(random, outputs[chosen])
        votes = as_ratings(votes) if scale == "rating" else votes
        own = {"unit": votes["name"], "worker": votes["worker"] + 100 * addition, "output": "1"}
        return votes[["item", "system", "label"]].assign(**own, addition=addition, excluded=False)

    new = outputs["system"] == "s6"
    later = judged(new | anchors, leniency, 1)
    votes = pd.concat([judged(~new, 0, 0), later[later["system"] == "s6"]], ignore_index=True)
    rules = {"rating_range": (1, 5)} if scale == "rating" else {"quorum": 3}
    raw = evaluate(votes, scale, **rules)
    fair = replace(raw, anchored=evaluate(with_anchors(votes, later[later["system"] != "s6"]), scale, **rules))
    gaps = []
    for results in (raw, fair):
        (family,) = results.families
        names = [score.systems[0] for score in family.scores]
        gaps += results.inference.contrasts(family, [family.contrast(names.index("s6"), names.index(f"s{twin}"))])
    return gaps[0].value, gaps[1].value, gaps[0].low > 0, gaps[1].low > 0, gaps[1].high < 0


def pairs(scratch: Path) -> None:
    """Plan studies of AlpacaEval's size. The votes do not depend on the texts, which are stand-ins."""
    for systems in (6, 12):
        rows = [(f"instruction {item}", f"s{n}", f"text {item} {n}") for item in range(805) for n in range(systems)]
        outputs, votes = pd.DataFrame(rows, columns=["item", "system", "output"]), {}
        for name, chosen in (("default", {}), ("baseline", {"baseline": "s0"}), ("all", {"design": "all"})):
            folder = scratch / f"{systems}-{name}"
            crowdjury.init(folder, outputs, task="pairwise", settings={"pairwise": chosen})
            votes[name] = 3 * crowdjury.plan(folder).rounds[0].entries
        print(f"{systems} systems: {votes}")


def length(data: Path, peer: str, scratch: Path) -> None:
    votes = pd.read_csv(data / "crowd-comparisons.csv")
    texts = pd.read_json(data / "results.jsonl", lines=True).set_index(["prompt", "model"])["result"]
    a, b = (texts.reindex(pd.MultiIndex.from_frame(votes[["prompt", f"model_{side}"]])).to_numpy() for side in "xy")
    votes = votes.assign(text_a=a, text_b=b)
    ours = crowdjury.analyze(votes[["prompt", "worker", "left", "right", "winner", "text_a", "text_b"]]).elo
    ours = ours.set_index("system")
    a, b = (votes[f"text_{side}"].str.strip().str.len() for side in "ab")
    battles = votes.rename(columns={"left": "model_a", "right": "model_b"}).assign(
        winner=votes["winner"].replace({"left": "model_a", "right": "model_b"}), longer=(a - b) / (a + b).clip(lower=1)
    )
    battles[["model_a", "model_b", "winner", "longer"]].to_csv(scratch / "battles.csv", index=False)
    reply = subprocess.run([peer, "-c", ARENA_RANK, scratch / "battles.csv"], stdout=subprocess.PIPE, check=True)
    moved = (ours["controlled_elo"] - ours["elo"]).abs()
    print(
        f"{len(ours)} models. Twice the length: {ours['length_effect'].iloc[0]:.1f}. Largest move: {moved.max():.1f}."
    )
    for name, ratings in json.loads(reply.stdout).items():
        theirs = pd.Series(ratings).reindex(ours.index)
        gap = (theirs - theirs.mean() + 1000 - ours["controlled_elo"]).abs()
        rho = theirs.corr(ours["controlled_elo"], method="spearman")
        print(f"{name}: largest gap {gap.max():.2f}, mean {gap.mean():.2f}, Spearman {rho:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["add", "drift", "pairs", "length"])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--questions", type=int, default=40)
    parser.add_argument("--scale", choices=["rating", "binary"], default="rating")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--peer", default="python")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        {
            "add": lambda: add(asked.data, asked.questions, scratch),
            "drift": lambda: drift(asked.scale, asked.runs),
            "pairs": lambda: pairs(scratch),
            "length": lambda: length(asked.data, asked.peer, scratch),
        }[asked.what]()


if __name__ == "__main__":
    main()
