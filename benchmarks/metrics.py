"""Compare the automatic metrics with their reference libraries: the same values, in how much less time?

    python benchmarks/metrics.py DATA                              # ROUGE-L and METEOR
    python benchmarks/metrics.py DATA --bert-score-python PYTHON   # BERTScore; PYTHON has bert-score and transformers 4

DATA holds compounds/test_df.csv and oracles/. Each measurement runs in a new process on one thread, with cold caches.
Loading (imports, WordNet, the model) is timed apart from scoring. Our side also computes the means and intervals.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from types import SimpleNamespace


def ours(metric, model):
    import pandas as pd

    from crowdjury.analysis.metric_scores import score_systems

    if metric == "bertscore":
        from crowdjury.metrics.bertscore import BertScore
        from crowdjury.metrics.interface import ModelChoice

        return BertScore(ModelChoice(model, device="cpu")).score

    def best(groups):
        outputs = [(str(n), "s", text) for n, (texts, _) in enumerate(groups) for text in texts]
        references = [(str(n), text) for n, (_, texts) in enumerate(groups) for text in texts]
        outputs = pd.DataFrame(outputs, columns=["item", "system", "text"])
        scores = score_systems(outputs, pd.DataFrame(references, columns=["item", "reference"]), [metric])
        return (scores.outputs[metric] / 100).tolist()

    best([(["load"], ["wordnet"])])
    return best


def peer(metric, model):
    if metric == "rouge-l":
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(["rougeL"])
        return lambda groups: [scorer.score_multi(refs, o)["rougeL"].fmeasure for outs, refs in groups for o in outs]
    if metric == "meteor":
        from nltk import PorterStemmer, word_tokenize
        from nltk.corpus import wordnet
        from nltk.translate.meteor_score import meteor_score

        # The quickest plain use of NLTK: each word is stemmed and looked up only once.
        cached = {
            "stemmer": SimpleNamespace(stem=cache(PorterStemmer().stem)),
            "wordnet": SimpleNamespace(synsets=cache(wordnet.synsets)),
        }

        def best(groups):
            tokenized = ([[word_tokenize(text, preserve_line=True) for text in side] for side in g] for g in groups)
            return [meteor_score(refs, output, **cached) for outputs, refs in tokenized for output in outputs]

        best([(["load"], ["wordnet"])])
        return best
    from bert_score import BERTScorer
    from bert_score.utils import model2layers

    scorer = BERTScorer(model_type=model, num_layers=model2layers[model.rpartition("/")[2]], device="cpu")
    return lambda groups: scorer.score(
        [output for outputs, _ in groups for output in outputs], [refs for outputs, refs in groups for _ in outputs]
    )[2].tolist()


def synonyms(side):
    """Load WordNet, and look up the one-word synonyms of each word that is given."""
    if side == "ours":
        from crowdjury.metrics.wordnet import synonyms as of_word
    else:
        from nltk.corpus import wordnet

        def of_word(word):
            return {name for synset in wordnet.synsets(word) for name in synset.lemma_names() if "_" not in name}

    return lambda words: [len(of_word(word)) for word in words]


def child():
    side, metric, model, groups = json.load(sys.stdin)
    began = time.process_time()
    best = synonyms(side) if metric == "wordnet" else {"ours": ours, "peer": peer}[side](metric, model)
    loaded, wall = time.process_time(), time.perf_counter()
    values = best(groups)
    cpu, wall = time.process_time() - loaded, time.perf_counter() - wall
    print(json.dumps({"load": loaded - began, "cpu": cpu, "wall": wall, "values": values}))


def measure(python, *job):
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    done = subprocess.run(
        [python, __file__, "--child"], input=json.dumps(job), env=os.environ | threads, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def workloads(data, items, sentences):
    """Return the oracle's texts; the same with a word added so that no text repeats; and one-to-one sentences."""
    from crowdjury.files.outputs import read_outputs, read_references
    from crowdjury.metrics.wordnet import location

    outputs = read_outputs(data / "oracles/standin_system.csv").groupby("item", sort=False)["output"].agg(list)
    references = read_references(data / "compounds/test_df.csv").groupby("item")["reference"].agg(list)
    oracle = {item: (texts, references[item]) for item, texts in outputs.iloc[:items].items()}

    synsets = (location() / "data.noun").read_text(encoding="utf-8").splitlines()
    glosses = sorted({line.partition("| ")[2].strip() for line in synsets})
    chance = random.Random(0)
    vocabulary = sorted({word for gloss in glosses for word in gloss.split() if word.isalpha() and word.islower()})
    unused = chance.sample(vocabulary, len(vocabulary))

    def with_new_word(words):
        words.insert(chance.randrange(len(words) + 1), unused.pop())
        return " ".join(words)

    distinct = [[[with_new_word(text.split()) for text in side] for side in group] for group in oracle.values()]
    long = chance.sample([gloss for gloss in glosses if len(gloss.split()) >= 15], sentences)
    reworded = ([word if chance.random() < 0.6 else chance.choice(other.split()) for word in gloss.split()]
                for gloss, other in zip(long, long[1:] + long[:1], strict=True))  # fmt: skip
    single = [([with_new_word(words)], [gloss]) for words, gloss in zip(reworded, long, strict=True)]
    return oracle, {"oracle": list(oracle.values()), "no repeated text": distinct, "one-to-one sentences": single}


def stored(data, metric, items):
    if metric == "bertscore":
        by_item = json.loads((data / "oracles/oracle_five_bertscore.json").read_text())["f1"]
        return [value for item in items for value in by_item[item]]
    by_item = json.loads((data / "oracles/oracle_lexical.json").read_text())["per_output"]
    return [value for item in items for value in by_item[item][{"rouge-l": "rougeL"}.get(metric, metric)]]


def largest_gap(left, right):
    return max(abs(a - b) for a, b in zip(left, right, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--bert-score-python")
    parser.add_argument("--model", default="FacebookAI/roberta-large")
    args = parser.parse_args()
    neural = bool(args.bert_score_python)
    oracle, loads = workloads(args.data, items=5 if neural else None, sentences=64 if neural else 10_000)

    print("| Metric | Input | Pairs | Largest difference | Peer, CPU s | Ours, CPU s | Ratio | Wall | With loading |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    checks = []
    for metric in ["bertscore"] if neural else ["rouge-l", "meteor"]:
        for name, groups in loads.items():
            theirs = measure(args.bert_score_python or sys.executable, "peer", metric, args.model, groups)
            mine = measure(sys.executable, "ours", metric, args.model, groups)
            pairs = sum(len(outputs) * len(references) for outputs, references in groups)
            print(
                f"| {metric} | {name} | {pairs:,} | {largest_gap(mine['values'], theirs['values']):.0e} "
                f"| {theirs['cpu']:.2f} | {mine['cpu']:.3f} | {theirs['cpu'] / mine['cpu']:.1f} "
                f"| {theirs['wall'] / mine['wall']:.1f} "
                f"| {(theirs['load'] + theirs['cpu']) / (mine['load'] + mine['cpu']):.1f} |",
                flush=True,
            )
            if name == "oracle" and (not neural or args.model.endswith("roberta-large")):
                gap = largest_gap(mine["values"], stored(args.data, metric, oracle))
                checks.append(f"{metric}: {len(mine['values']):,} outputs within {gap:.0e} of the stored oracle")
    if not neural:
        words = sorted({word for _, (gloss,) in loads["one-to-one sentences"] for word in gloss.lower().split()})
        theirs, mine = (measure(sys.executable, side, "wordnet", "", words) for side in ("peer", "ours"))
        checks.append(
            f"WordNet, loaded and asked about {len(words):,} words: NLTK's reader {theirs['cpu']:.2f} s, ours "
            f"{mine['cpu']:.2f} s, largest difference {largest_gap(mine['values'], theirs['values'])}"
        )
    print("", *checks, sep="\n")


if __name__ == "__main__":
    if sys.argv[1:] == ["--child"]:
        child()
    else:
        main()
