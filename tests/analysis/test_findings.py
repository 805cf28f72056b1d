"""Who won, for whom, and by which comparison."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

from crowdjury.analysis.inference.fixed import simultaneous
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.results import evaluate
from crowdjury.errors import InputError
from crowdjury.rehearsal.response_model import ResponseModel, good_or_bad
from tests.analysis.crowds import ballots, interval, judged, rated


def finding(results):
    ((_, sentence),) = results.findings
    return sentence


def ranks(results):
    return results.systems[["system", "rank_low", "rank_high"]].to_numpy().tolist()


def test_a_clear_winner_is_named_and_close_systems_share_their_ranks():
    results = evaluate(rated(systems=[0, 3, 0.02], workers=30), "rating")
    assert finding(results) == "s1 is ahead of all others."
    assert [row[1:] for row in ranks(results)] == [[1, 1], [2, 3], [2, 3]]


def test_no_winner_is_named_where_the_leaders_are_close():
    votes = rated(systems=[2, -2], workers=3)
    results = evaluate(pd.concat([votes, votes[votes["system"] == "s0"].assign(system="twin")]), "rating")
    assert finding(results) == "No clear winner: s0 and twin cannot be told apart (for these 3 raters)."
    assert ranks(results) == [["s0", 1, 2], ["twin", 1, 2], ["s1", 3, 3]]


@pytest.mark.parametrize(("make", "scale"), [(rated, "rating"), (judged, "binary")])
def test_where_lower_is_better_the_lowest_wins(make, scale):
    results = evaluate(make(systems=[2, -2, 0], workers=30), scale, lower_is_better=True)
    assert ranks(results) == [["s1", 1, 1], ["s2", 2, 2], ["s0", 3, 3]]
    assert finding(results) == "s1 is ahead of all others." and "better:lower" in results.signature


def test_few_raters_are_taken_as_given_and_the_wider_claim_stands_beside():
    votes = rated(workers=3, leniency=1.5)
    usual, wide = evaluate(votes, "rating"), evaluate(votes, "rating", claim="new-raters")
    assert "judged by these 3 raters" in usual.scope and "new workers" in wide.scope
    assert list(usual.systems["new_raters_low"]) == list(wide.systems["low"])
    assert list(usual.systems["low"]) == list(wide.systems["these_raters_low"])
    assert usual.comparisons.at[0, "new_raters_p"] == wide.comparisons.at[0, "p"]
    means = votes[votes["system"] == "s0"].groupby("item")["label"].mean()
    unbounded = evaluate(votes, "rating", rating_range=(-np.inf, np.inf)).systems.iloc[0]
    assert interval(unbounded)[1:] == pytest.approx([*stats.ttest_1samp(means, 0).confidence_interval()])

    crowd = rated(workers=10)
    assert evaluate(crowd, "rating").claim.new_raters and evaluate(crowd, "rating").beside is None
    assert not evaluate(crowd, "rating", claim="these-raters").claim.new_raters


def test_documents_are_the_clusters_unless_they_are_few():
    votes = rated(items=60, workers=3, outputs=1)
    many = votes.assign(document=votes["item"] // 5, item=votes["item"] % 5)  # each numbers its own items
    results = evaluate(many, "rating")
    means = many[many["system"] == "s0"].groupby("document")["label"].mean()
    unbounded = evaluate(many, "rating", rating_range=(-np.inf, np.inf)).systems.iloc[0]
    assert interval(unbounded)[1:] == pytest.approx([*stats.ttest_1samp(means, 0).confidence_interval()])
    assert results.items == 60 and "new documents drawn like these 12" in results.scope

    few = evaluate(votes.assign(document=votes["item"] // 15), "rating")
    assert list(few.systems["low"]) == list(evaluate(votes, "rating").systems["low"])
    assert finding(few).endswith("(for these 3 raters and these 4 documents).")


def test_a_harsh_rater_does_not_sink_the_system_that_they_mostly_saw():
    rng, rows = np.random.default_rng(0), []
    for item in range(120):
        for system, quality, harsh_share in (("better", 0.6, 0.85), ("worse", 0.0, 0.15)):
            harsh = rng.random() < harsh_share
            worker = f"{'harsh' if harsh else 'kind'}{rng.integers(2)}"
            rows.append((item, system, worker, 5 + quality - 2 * harsh + np.sin(item) + rng.normal(0, 0.5)))
    votes = pd.DataFrame(rows, columns=["item", "system", "worker", "label"])
    results = evaluate(votes, "rating")
    first, second = results.systems.to_dict("records")
    assert first["system"] == "better" and first["score"] < second["score"] and first["adjusted"] > second["adjusted"]
    assert finding(results).startswith("better is ahead of worse")

    fitted = smf.ols("label ~ system + worker + C(item)", votes).fit()
    effect, (low, high) = fitted.params["system[T.worse]"], fitted.conf_int().loc["system[T.worse]"]
    pair = results.comparisons.iloc[0]
    assert pair["difference"] == pytest.approx(-effect)
    assert pair["high"] - pair["low"] == pytest.approx(high - low, rel=0.2)


def test_a_system_is_not_tested_where_its_only_rater_saw_no_other():
    votes = rated(systems=[3, 0], outputs=1).query("nth == 1")
    results = evaluate(votes.assign(worker=votes["system"]), "rating")
    assert not results.comparisons.at[0, "significant"] and np.isnan(results.comparisons.at[0, "p"])
    assert "these votes cannot compare s0 with s1" in finding(results)


def test_systems_with_no_shared_items_get_welchs_test():
    votes = rated(items=50, workers=3, outputs=1).query("(item < 12) == (system == 's0')")
    results = evaluate(votes, "rating")
    means = votes.groupby(["system", "item"])["label"].mean()
    pair = results.comparisons.iloc[0]
    expected = stats.ttest_ind(means[pair["system_a"]], means[pair["system_b"]], equal_var=False)
    assert [pair["low"], pair["high"], pair["p"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert pair["basis"] == "unpaired" and "compared unpaired" in " ".join(results.notes)


def test_intervals_stay_on_a_scale_that_nobody_stated_and_have_width():
    row = evaluate(ballots([5, 5], [5, 4], [4, 5], [5, 3]), "rating", claim="new-raters").systems.iloc[0]
    assert 1 <= row["low"] < row["score"] < row["high"] <= 5
    for count in (4, 40):
        row = evaluate(ballots(*[[5, 5]] * count), "rating").systems.iloc[0]
        assert 1 <= row["low"] < row["high"] == 5


def test_a_difference_is_significant_exactly_when_its_interval_excludes_zero():
    found = simultaneous(np.linspace(-5, 12, 60), [Variance(1, 0, 30, 1)] * 60)
    p = np.array([each.p for each in found])
    rejected = multipletests(p, method="holm")[0]
    assert [each.significant for each in found] == list(rejected)
    assert (rejected & (p > 0.05 / 60)).any(), "some differences should pass Holm's test and not Bonferroni's"


def test_scores_by_an_item_column_are_those_of_its_items_alone():
    votes = rated(workers=3).assign(domain=lambda votes: np.where(votes["item"] < 15, "news", "chat"))
    table = evaluate(votes, "rating", by=["domain"]).breakdown.query("group == 'news'")
    alone = evaluate(votes.query("domain == 'news'"), "rating").systems
    assert table[["score", "low", "items"]].to_numpy() == pytest.approx(alone[["score", "low", "items"]].to_numpy())
    with pytest.raises(InputError, match="no item column 'genre'"):
        evaluate(votes, "rating", by=["genre"])


def test_an_adaptive_interval_reaches_the_true_rate_or_is_withheld():
    rng = np.random.default_rng(0)
    outputs = good_or_bad(rng, [0.95, 0.6], 1000, 2)
    votes = ResponseModel.with_accuracy([0.8] * 6).votes(rng, outputs)
    truth = 100 * (outputs.query("system == 's0'")["quality"] > 0).mean()
    plain, mended = (
        evaluate(votes, "binary", method="model", way=way).systems.iloc[0] for way in ("fixed", "adaptive")
    )
    assert plain["high"] < truth < mended["high"] and plain["low"] == mended["low"]

    lean = evaluate(votes[votes["nth"] <= 1 + votes["output"]], "binary", method="model", way="adaptive")
    assert lean.systems["low"].isna().all() and "Scores have no intervals" in " ".join(lean.notes)
    assert finding(lean).startswith("s0 is ahead of s1")
