"""Small tables of votes for the tests of the statistics."""

import numpy as np
import pandas as pd


def ballots(*units, **columns):
    """One item for each sequence of labels; its nth vote comes from worker n."""
    rows = [(item, f"w{n}", label, n + 1) for item, labels in enumerate(units) for n, label in enumerate(labels)]
    return pd.DataFrame(rows, columns=["item", "worker", "label", "nth"]).assign(**columns)


def judged(items=40, workers=8, systems=(1.0, 0.0), outputs=3, leniency=0.5, seed=0):
    """Three workers see each item. `seen` is how good an output looks to one of them, and `label` whether above 0."""
    rng = np.random.default_rng(seed)
    shape = (items, 3, len(systems), outputs)
    item, seat, system, output = np.indices(shape).reshape(4, -1)
    worker = rng.random((items, workers)).argsort(1)[item, seat]
    quality = np.array(systems)[system] + rng.normal(size=items)[item]
    quality += rng.normal(size=(items, len(systems), outputs))[item, system, output]
    seen = quality + rng.normal(0, leniency, workers)[worker] + rng.logistic(size=len(item))
    names = {"item": item, "system": np.char.add("s", system.astype(str)), "output": output, "worker": worker}
    return pd.DataFrame({**names, "nth": seat + 1, "seen": seen, "label": (seen > 0).astype(int)})


def rated(**options):
    votes = judged(**options)
    return votes.assign(label=(3 + votes["seen"] / 2).round().clip(1, 5))


def interval(row, estimate="score", prefix=""):
    return [row[estimate], row[f"{prefix}low"], row[f"{prefix}high"]]
