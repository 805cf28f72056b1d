"""Error spans: the time from an MQM file to its scores, and how often the intervals of agreement cover.

python benchmarks/spans.py speed MQM.tsv    the file, and 10 and 100 copies of its documents, against plain pandas
python benchmarks/spans.py coverage         simulated workers, who overlook errors and misplace their ends
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury import analyze
from crowdjury.analysis.results import evaluate

LENGTH = 80  # characters in a simulated output


def pandas_scores(path):
    """The least that gives the published means: no spans, intervals or checks."""
    rows = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE)
    weight = rows["severity"].map({"Major": 5.0, "Minor": 1.0}).fillna(0)
    weight = weight.mask((weight == 1) & (rows["category"] == "Fluency/Punctuation"), 0.1)
    weight = weight.mask(rows["category"].str.startswith("Non-translation"), 25)
    penalties = weight.groupby([rows[key] for key in ("system", "doc", "seg_id", "rater")]).sum()
    return penalties.groupby(["system", "doc", "seg_id"]).mean().groupby("system").mean()


def speed(source):
    header, *lines = Path(source).read_text(encoding="utf-8").splitlines()
    analyze(source).text()  # the imports are not timed
    for copies in (1, 10, 100):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "mqm.tsv"
            copied = (line.replace("\t", f"\t{copy}.", 1) for copy in range(copies) for line in lines)
            path.write_text("\n".join([header, *copied]), encoding="utf-8")
            start = time.process_time()
            theirs = pandas_scores(path)
            middle = time.process_time()
            report = analyze(path)
            report.text()
            end = time.process_time()
        assert np.allclose(report.systems.set_index("system")["score"][theirs.index], theirs)
        print(f"{copies * len(lines):,} rows: crowdjury {end - middle:.2f} s, pandas {middle - start:.2f} s")


def crowd(rng, items, workers):
    """Return two votes on each item. Each worker has their own rates of finding errors and of false marks."""
    finds, invents, rows = rng.uniform(0.5, 0.9, workers), rng.uniform(0.1, 0.4, workers), []
    for item in range(items):
        errors = rng.integers(3, LENGTH - 20, rng.poisson(1))
        for worker in rng.choice(workers, 2, replace=False):
            starts = [error + rng.integers(-2, 3) for error in errors if rng.random() < finds[worker]]
            if rng.random() < invents[worker]:
                starts.append(rng.integers(LENGTH - 15))
            spans = [{"start": int(s), "end": int(s + rng.integers(3, 15)), "weight": 1} for s in starts]
            rows.append((item, worker, "." * LENGTH, json.dumps(spans)))
    return pd.DataFrame(rows, columns=["item", "worker", "text", "label"])


def coverage(studies=400):
    rng = np.random.default_rng(0)
    truth = evaluate(crowd(rng, 30_000, 6000), "spans").agreement.set_index("statistic")["value"]
    for items, workers in ((50, 12), (200, 30)):
        found = pd.concat(evaluate(crowd(rng, items, workers), "spans").agreement for _ in range(int(studies)))
        true = found["statistic"].map(truth)
        covered = ((found["low"] <= true) & (true <= found["high"])).groupby(found["statistic"], sort=False).mean()
        print(f"{items} items, {workers} workers:", (100 * covered).round(1).to_dict())


if __name__ == "__main__":
    {"speed": speed, "coverage": coverage}[sys.argv[1]](*sys.argv[2:])
