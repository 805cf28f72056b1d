"""Intervals and comparisons of mean ratings."""

import numpy as np
import pandas as pd
import pytest

from crowdjury.analysis.results import evaluate


def test_intervals_cover_where_nearly_every_rating_is_the_highest():
    """Student's interval alone covers about 88% of these. Each system here is one study of 25 items."""
    points, chances, studies = np.arange(1, 6), [0.03, 0.02, 0.03, 0.07, 0.85], 400
    labels = np.random.default_rng(0).choice(points, 25 * studies, p=chances)
    votes = pd.DataFrame({"label": labels, "system": np.arange(len(labels)) // 25, "worker": "ann"})
    systems = evaluate(votes.assign(item=votes.index % 25), "rating", rating_range=(1, 5)).systems
    assert 0.93 <= np.mean((systems["low"] <= points @ chances) & (points @ chances <= systems["high"])) <= 0.98


@pytest.mark.parametrize(("leniency", "basis"), [(0, "paired"), (30, "leniency removed")])
def test_a_crowds_leniency_is_taken_out_only_where_that_makes_differences_more_precise(leniency, basis):
    """Each of twelve raters rates one system on ten items, and the other on just two."""
    rng, rows = np.random.default_rng(0), []
    for worker in range(12):
        start, habit = 12 * (worker // 2), rng.normal(50, leniency)
        rows += [(start + n, "ab"[(worker + (n >= 10)) % 2], worker, rng.normal(habit, 10)) for n in range(12)]
    votes = pd.DataFrame(rows, columns=["item", "system", "worker", "label"])
    assert evaluate(votes, "rating").comparisons["basis"].tolist() == [basis]
