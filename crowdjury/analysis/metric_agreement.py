"""Automatic metrics beside a human evaluation: a study's scores, and how well they agree with people."""

from math import nan

import numpy as np
import pandas as pd

from crowdjury.analysis.intervals import clustered_mean
from crowdjury.analysis.metric_scores import Scores, score_systems
from crowdjury.analysis.record import Record
from crowdjury.metrics.names import LEXICAL
from crowdjury.progress import Progress, silent

_UNIT = ["item", "system", "text"]
_COLUMNS = ["metric", "title", "n", "correlation", "low", "high", "auc", "pairs", "pairs_agreeing"]


def automatic(record: Record, *, progress: Progress = silent) -> Scores | None:
    """Score all of a run's outputs, sampled or not, or return None where none of them has a reference.

    A metric that is not installed is left out with a note, so that it cannot keep the human results from anyone.
    """
    outputs = record.outputs if record.all_outputs is None else record.all_outputs
    if record.references is None or not outputs["item"].isin(record.references["item"]).any():
        return None
    metrics = record.metrics or LEXICAL
    return score_systems(outputs, record.references, metrics, skip_unavailable=True, progress=progress)


def agreement(scores: Scores, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Return a row per metric on how well it agrees with `verdicts` (item, system, text, and a numeric label).

    Over the `n` decided outputs that have references: Pearson's `correlation` with its 95% interval over items, and
    for labels of 1 and 0 the `auc`, the chance that an accepted output outscores a rejected one. Over systems: of the
    `pairs` that people score differently, `pairs_agreeing` come in the same order. What cannot be estimated is NaN.
    """
    decided = verdicts[_UNIT].assign(label=verdicts["label"].astype(float)).dropna(subset="label")
    judged = decided.merge(scores.outputs.drop_duplicates(_UNIT), on=_UNIT)
    label = judged["label"].to_numpy()
    human = judged.groupby("system")["label"].mean()
    preferred = np.subtract.outer(human.to_numpy(), human.to_numpy()) > 1e-9  # people put the row above the column
    rows = []
    for metric in (column for column in scores.columns if column in judged):
        overall = scores.systems.set_index("system").loc[human.index, metric].to_numpy()
        agreeing = preferred & (np.subtract.outer(overall, overall) > 0)
        correlation = _correlation(judged[metric].to_numpy(), label, judged["item"])
        pairs = int(preferred.sum()), int(agreeing.sum())
        rows.append((metric, scores.titles[metric], len(judged), *correlation, _auc(judged[metric], label), *pairs))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _correlation(value: np.ndarray, label: np.ndarray, items: pd.Series) -> tuple[float, float, float]:
    if len(value) < 3 or np.ptp(value) == 0 or np.ptp(label) == 0:
        return nan, nan, nan
    x, y = ((side - side.mean()) / side.std() for side in (value, label))
    r = float(np.mean(x * y))
    if abs(r) > 1 - 1e-9:
        return round(r), nan, nan
    # Each output's influence on Fisher's z, whose clustered mean gives the interval by the delta method.
    influence = (x * y - r * (x**2 + y**2) / 2) / (1 - r**2)
    _, low, high = clustered_mean(np.arctanh(r) + influence, items)
    return r, float(np.tanh(low)), float(np.tanh(high))


def _auc(value: pd.Series, label: np.ndarray) -> float:
    if set(label) != {0, 1}:
        return nan
    accepted = int(label.sum())
    wins = value.rank()[label == 1].sum() - accepted * (accepted + 1) / 2
    return float(wins / accepted / (len(label) - accepted))
