"""Penalties, error tables and agreement on spans, from files of every kind."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from nltk.metrics import AnnotationTask
from sklearn.metrics import f1_score

from crowdjury import analyze
from crowdjury.errors import InputError

LENGTH = 40
MQM_ROWS = [
    ("x", 1, "r", "One two.", "😀 <v>eins</v> zwei.", "Fluency/Punctuation", "Minor"),
    ("x", 1, "r", "One <v>two</v>.", "😀 eins zwei.", "Accuracy/Omission", "Major"),
    ("x", 2, "r", "Three.", "Drei.", "No-error", "No-error"),
    ("y", 1, "r", "One two.", "<v>Unsinn", "Non-translation!", "Major"),
    ("y", 2, "r", "Three.", "<v>Dr</v>ei.", "Style/Awkward", "Neutral"),
]
MQM = pd.DataFrame(MQM_ROWS, columns=["system", "seg_id", "rater", "source", "target", "category", "severity"])


def scores(report):
    return dict(zip(report.systems["system"], report.systems["score"], strict=True))


def test_mqm_rows_become_spans_whose_penalties_add_up_to_the_scores(tmp_path):
    report = analyze(MQM, out=tmp_path)
    assert scores(report) == pytest.approx({"x": 2.55, "y": 12.5})
    spans = pd.read_csv(tmp_path / "spans.csv", encoding="utf-8-sig")
    assert spans[["start", "end", "text", "in_input", "weight"]].to_numpy().tolist() == [
        [2, 6, "eins", False, 0.1],
        [4, 7, "two", True, 5],
        [0, 6, "Unsinn", False, 25],
        [0, 2, "Dr", False, 0],
    ]
    assert report.tables["error_categories"].groupby("system")["penalty"].sum().to_dict() == pytest.approx(
        scores(report)
    )
    first = report.tables["errors"].iloc[0]
    assert first[["system", "errors", "severity:major", "missing_per_output", "percent_without_errors"]].tolist() == [
        *("x", 2, 1, 0.5, 50)
    ]
    assert ">eins<" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_weights_can_be_changed_and_an_unknown_severity_needs_one():
    assert scores(analyze(MQM, weights={"Major": 10, "non-translation": "12"})) == pytest.approx({"x": 5.05, "y": 6})
    critical = MQM.replace("Major", "Critical")
    with pytest.raises(InputError, match="line 1: the severity 'critical' has no weight"):
        analyze(critical)
    assert scores(analyze(critical, weights={"critical": 9}))["x"] == pytest.approx(4.55)
    with pytest.raises(InputError, match="no error spans"):
        analyze(pd.DataFrame({"item": [1, 2], "worker": "w", "rating": [1, 2]}), weights={"major": 1})


def test_appraises_spans_follow_its_latest_rating_and_leave_the_scores_alone(tmp_path):
    def row(segment, score, end, *spans):
        marks = json.dumps([{"start_i": first, "end_i": last, "severity": how} for first, last, how in spans])
        return ["w", "x", segment, "TGT", "eng", "ces", score, "d", False, marks, 1724682980.5, 1724682990 + end]

    rows = [
        row(1, 60, 5, (3, 3, "minor"), ("missing", "missing", "major"), (7, 9, "undecided")),
        row(1, 10, 1, (0, 20, "major")),
        row(2, 100, 2),
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "esa.csv", header=False, index=False)
    report = analyze(tmp_path / "esa.csv", out=tmp_path / "report")
    assert (report.systems["score"].tolist(), report.votes) == ([80], 2)
    spans = pd.read_csv(tmp_path / "report" / "spans.csv").fillna(-1)
    assert spans[["start", "end", "missing"]].to_numpy().tolist() == [[3, 4, False], [-1, -1, True]]
    assert analyze(tmp_path / "esa.csv", weights={"major": 5}).systems["score"].tolist() == [80, 3]


def crowd(seed, items, workers=3):
    """Return votes in which each worker finds an output's error only sometimes, and misplaces its ends."""
    rng, rows = np.random.default_rng(seed), []
    for item in range(items):
        error = rng.integers(3, LENGTH - 12)
        for worker in range(workers):
            starts = [error + rng.integers(-2, 3)] if rng.random() < 0.7 else []
            starts += [rng.integers(LENGTH - 8)] if rng.random() < 0.3 else []
            spans = [{"start": int(s), "end": int(s + rng.integers(1, 8)), "severity": "minor"} for s in starts]
            rows.append((item, f"w{worker}", "x", "." * LENGTH, json.dumps(spans)))
    return pd.DataFrame(rows, columns=["item", "worker", "system", "text", "label"])


def nominal_alpha(labels):
    return AnnotationTask([(worker, unit, label) for (worker, unit), label in np.ndenumerate(labels)]).alpha()


def test_agreement_on_characters_equals_other_implementations():
    votes = crowd(0, items=30)
    marked = np.zeros((3, 30, LENGTH), int)
    for item, worker, label in votes[["item", "worker", "label"]].to_numpy():
        for span in json.loads(label):
            marked[int(worker[1]), item, span["start"] : span["end"]] = 1
    by_worker = marked.reshape(3, -1)
    first, second = np.hstack([np.array(pair) for pair in itertools.permutations(by_worker, 2)])
    found = analyze(votes).agreement.set_index("statistic")["value"]
    assert found["Span F1"] == pytest.approx(f1_score(first, second))
    alpha = nominal_alpha(by_worker)
    assert found["Krippendorff's alpha (characters)"] == pytest.approx(alpha)
    any_error = nominal_alpha(marked.max(axis=2))
    assert found["Krippendorff's alpha (any error)"] == pytest.approx(any_error)
