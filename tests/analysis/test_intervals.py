import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from crowdjury.analysis.intervals import Variance, clustered_mean, mean_interval, share_interval, variance
from crowdjury.analysis.results import evaluate
from tests.analysis.crowds import ballots, interval, judged, rated


def of_mean(values, item, worker):
    return variance((values - values.mean()) / len(values), np.ones(len(values)), item, worker)


def test_the_interval_over_items_is_that_of_statsmodels():
    votes = judged().sample(frac=0.6, random_state=0)
    fitted = sm.OLS(votes["seen"], np.ones(len(votes))).fit("pinv", "cluster", {"groups": votes["item"]}, use_t=True)
    expected = [votes["seen"].mean(), *fitted.conf_int().iloc[0]]
    assert clustered_mean(votes["seen"], votes["item"].astype(str)) == pytest.approx(expected)


def test_with_many_workers_the_variance_is_the_two_way_one_of_statsmodels():
    votes = judged(items=1500, workers=100, leniency=1)
    seen, item, worker = (votes[column].to_numpy() for column in ("seen", "item", "worker"))
    expected = cov_cluster_2groups(sm.OLS(seen, np.ones(len(seen))).fit(), item, worker)[0].item()
    assert of_mean(seen, item, worker).total == pytest.approx(expected, rel=0.05)


def test_when_three_workers_see_everything_the_variance_is_that_of_a_crossed_anova():
    votes = judged(workers=3, systems=[0], outputs=1, leniency=2)
    fitted = sm.OLS.from_formula("seen ~ C(item) + C(worker)", votes).fit()
    items, workers, noise = sm.stats.anova_lm(fitted)["mean_sq"]
    spread = of_mean(*(votes[column].to_numpy() for column in ("seen", "item", "worker")))
    assert spread.item == pytest.approx(items / len(votes))
    assert spread.worker == pytest.approx((workers - noise) / len(votes))


@pytest.mark.parametrize("count", [20, 65, 88])
def test_without_clustering_a_share_gets_wilsons_interval(count):
    share = count / 100
    found = share_interval(share, Variance(share * (1 - share) / 100, 0, items=1e9, workers=1))
    assert found == pytest.approx(proportion_confint(count, 100, method="wilson"))


def test_a_perfect_score_is_not_a_certain_one():
    row = evaluate(judged(items=30).assign(label=1), "binary").systems.iloc[0]
    assert interval(row) == pytest.approx([100, 100 * 30 / (30 + stats.t.ppf(0.975, 29) ** 2), 100])


def test_identical_ratings_are_not_certain_either():
    results = evaluate(ballots(*[[5, 5]] * 10), "rating", rating_range=(1, 5))
    row = results.systems.iloc[0]
    assert "never vary" in results.notes[0]
    assert row["low"] < row["score"] == row["high"] == 5


def test_with_three_workers_only_the_interval_for_new_raters_covers_the_population():
    studies = (judged(items=110, workers=3, systems=[0], seed=seed).assign(test_set=seed) for seed in range(150))
    rows = evaluate(pd.concat(studies), "binary").systems
    assert 0.92 <= ((rows["new_raters_low"] <= 50) & (rows["new_raters_high"] >= 50)).mean() < 1
    assert ((rows["low"] <= 50) & (rows["high"] >= 50)).mean() < 0.85


def test_two_items_and_many_raters_still_give_an_interval_that_covers():
    random, (item, worker) = np.random.default_rng(0), np.divmod(np.arange(2 * 20), 20)
    covered = []
    for _ in range(600):
        ratings = random.normal(0, 8, 2)[item] + random.normal(0, 3, 20)[worker] + random.normal(0, 10, 40)
        low, high = mean_interval(ratings.mean(), of_mean(ratings, item, worker))
        covered.append(low <= 0 <= high)
    assert np.mean(covered) >= 0.93


def test_with_one_worker_a_comparison_is_the_paired_t_test_on_shared_items():
    votes = rated(outputs=1).query("nth == 1 and (item > 4 or system == 's0')").assign(worker=0)
    wide = votes.pivot(index="item", columns="system", values="label").dropna()
    expected = stats.ttest_rel(wide["s0"], wide["s1"])
    results = evaluate(votes, "rating")
    row = results.comparisons.iloc[0]
    assert [row["low"], row["high"], row["p"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert row["items"] == 35
    assert "this same worker" in results.scope


def test_pairs_are_corrected_by_holm_and_their_intervals_by_bonferroni():
    votes = judged(systems=[1.5, 0.6, 0.5]).assign(worker=0)
    table = evaluate(votes, "binary").comparisons.sort_values("p")
    assert list(table["p_adjusted"]) == pytest.approx(np.maximum.accumulate(table["p"] * [3, 2, 1]).clip(upper=1))
    assert list(table["significant"]) == [True, True, False]
    alone = evaluate(votes.query("system != 's0'"), "binary").comparisons.iloc[0]
    widening = (table["high"] - table["low"]).iloc[2] / (alone["high"] - alone["low"])
    assert widening == pytest.approx(stats.t.ppf(1 - 0.025 / 3, 39) / stats.t.ppf(0.975, 39))


def test_leniency_widens_scores_but_cancels_in_differences():
    votes = judged(items=200, workers=5)
    harsh = votes.assign(label=votes["seen"] + votes["worker"])
    even, uneven = (evaluate(v, "rating", claim="new-raters") for v in (votes.assign(label=votes["seen"]), harsh))
    assert np.ptp(interval(uneven.systems.iloc[0])) > 2 * np.ptp(interval(even.systems.iloc[0]))
    assert interval(uneven.comparisons.iloc[0], "difference") == pytest.approx(
        interval(even.comparisons.iloc[0], "difference")
    )


def test_two_items_that_differ_alike_prove_nothing():
    votes = pd.concat([ballots([1, 1], [1, 1], system="a"), ballots([0, 0], [0, 0], system="b")])
    assert list(evaluate(votes, "binary").comparisons.loc[0, ["difference", "significant"]]) == [100, False]


def test_systems_are_compared_within_a_test_set_only():
    votes = pd.concat([judged().assign(test_set="known"), judged(systems=[0]).assign(test_set="novel")])
    results = evaluate(votes, "binary")
    assert list(results.systems["test_set"]) == ["known", "known", "novel"]
    assert list(results.comparisons["test_set"]) == ["known"]


def test_three_workers_who_split_the_items_are_three_observations():
    labels = np.tile(np.arange(1.0, 6), 12)
    votes = pd.DataFrame({"item": range(60), "worker": np.repeat([0, 1, 2], 20), "label": labels})
    row = evaluate(votes, "rating", claim="new-raters", rating_range=(-np.inf, np.inf)).systems.iloc[0]
    assert row["high"] - 3 == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem(labels), rel=0.05)


def test_thrifty_votes_give_the_same_score_and_much_the_same_interval():
    votes = judged(items=600, workers=3, systems=[0.5], leniency=1.5)
    first = votes["label"].where(votes["nth"] < 3).groupby([votes["item"], votes["output"]]).transform("sum")
    thrifty = evaluate(votes[(votes["nth"] < 3) | (first == 1)], "binary", quorum=3, way="thrifty").systems.iloc[0]
    fixed = evaluate(votes, "binary", quorum=3).systems.iloc[0]
    assert thrifty["score"] == fixed["score"]
    assert thrifty["high"] - thrifty["low"] == pytest.approx(fixed["high"] - fixed["low"], rel=0.12)
