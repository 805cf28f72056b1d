"""Intervals and comparisons of mean ratings."""

import numpy as np
import pandas as pd
import pytest

from crowdjury import analyze
from crowdjury.analysis.results import evaluate
from tests.analysis.crowds import rated


def test_intervals_cover_where_nearly_every_rating_is_the_highest():
    """Student's interval alone covers about 88% of these. Each system here is one study of 25 items."""
    points, chances, studies = np.arange(1, 6), [0.03, 0.02, 0.03, 0.07, 0.85], 400
    labels = np.random.default_rng(0).choice(points, 25 * studies, p=chances)
    votes = pd.DataFrame({"label": labels, "system": np.arange(len(labels)) // 25, "worker": "ann"})
    systems = evaluate(votes.assign(item=votes.index % 25), "rating", rating_range=(1, 5)).systems
    assert 0.93 <= np.mean((systems["low"] <= points @ chances) & (points @ chances <= systems["high"])) <= 0.98


def test_one_small_exception_does_not_rule_out_large_ones():
    votes = pd.DataFrame({"item": range(100), "worker": "ann", "label": [4] + [5] * 99})
    assert evaluate(votes, "rating", rating_range=(1, 5)).systems.at[0, "low"] == pytest.approx(4.99 - 3 * 2 / 100)
    assert evaluate(votes.assign(label=6 - votes["label"]), "rating", rating_range=(1, 5)).systems.at[0, "high"] > 1.069


def test_the_variance_of_a_mean_z_score_is_the_jackknifes_over_items():
    votes = rated(items=60, workers=3, outputs=1)
    ratings = votes.pivot(index="item", columns=["system", "worker"], values="label").sort_index(axis=1)
    cube = ratings.to_numpy(float).reshape(60, 2, 3)
    without_one = (np.delete(cube, item, axis=0) for item in range(60))
    means = [((rest - rest.mean((0, 1))) / rest.std((0, 1)))[:, 0].mean() for rest in without_one]
    results = evaluate(votes, "rating")
    z = next(each for each in results.families[0].companions["z"] if each.systems == ("s0",))
    assert z.variance(results.claim).total == pytest.approx(59 * np.var(means), rel=0.05)


def unevenly_shared():
    """Four raters, of whom one rates three quarters of system c."""
    rng, rows = np.random.default_rng(0), []
    for item in range(150):
        for system, shares in (("a", [0.25] * 4), ("b", [0.1, 0.3, 0.3, 0.3]), ("c", [0.75, 0.15, 0.1, 0])):
            worker = rng.choice(4, p=shares)
            rows.append((item, system, worker, rng.normal([0, 1, -1, 0][worker] - 3 * "abc".index(system))))
    return pd.DataFrame(rows, columns=["item", "system", "worker", "label"])


def test_few_raters_who_saw_different_systems_give_alike_intervals_for_new_raters():
    systems = evaluate(unevenly_shared(), "rating", rating_range=(-np.inf, np.inf)).systems
    widths = systems["new_raters_high"] - systems["new_raters_low"]
    assert widths.max() < 1.6 * widths.min()
    assert (widths > systems["high"] - systems["low"]).all()


def test_ranks_stand_beside_the_adjusted_scores_that_they_come_from():
    header = list(analyze(unevenly_shared()).scores[0].header)
    assert header[1:6] == ["Mean", "95% CI", "CI, new raters", "Adjusted", "Adjusted rank"]


def test_a_system_with_one_rater_of_its_own_has_no_interval_for_new_raters():
    votes = rated(outputs=1).query("nth == 1")
    systems = evaluate(votes.assign(worker=votes["system"]), "rating").systems
    assert systems["new_raters_low"].isna().all() and systems["low"].notna().all()


@pytest.mark.parametrize(("leniency", "basis"), [(0, "paired"), (30, "leniency removed")])
def test_a_crowds_leniency_is_taken_out_only_where_that_makes_differences_more_precise(leniency, basis):
    """Each of twelve raters rates one system on ten items, and the other on just two."""
    rng, rows = np.random.default_rng(0), []
    for worker in range(12):
        start, habit = 12 * (worker // 2), rng.normal(50, leniency)
        rows += [(start + n, "ab"[(worker + (n >= 10)) % 2], worker, rng.normal(habit, 10)) for n in range(12)]
    votes = pd.DataFrame(rows, columns=["item", "system", "worker", "label"])
    assert evaluate(votes, "rating").comparisons["basis"].tolist() == [basis]
