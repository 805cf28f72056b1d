"""The statistics of rankings and best-worst answers, beside independent implementations."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from crowdjury.analysis.judges.assistance import assisted
from crowdjury.analysis.planning.size import StudySize
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import evaluate
from crowdjury.api.forecast import forecast
from crowdjury.hits.settings import Collect
from crowdjury.orchestrator.policies.buying import Policy
from crowdjury.orchestrator.policies.guessing import guessers

SCALES = ["ranking", "best_worst"]


def answers(merit, scale):
    if scale == "ranking":
        return stats.rankdata(-merit.round(), method="dense", axis=1).astype(int)
    return (merit == merit.max(1, keepdims=True)).astype(int) - (merit == merit.min(1, keepdims=True))


def votes_on(sets, levels, scale, seed=0, each=3, lean=0.0):
    """Each set is an item, and each worker lists its systems in their own order. `lean` favours the first shown."""
    rng, sets = np.random.default_rng(seed), np.array(sets)
    quality = np.repeat(np.array(levels)[sets] + rng.normal(0, 0.6, sets.shape), each, 0)
    order, shown = (np.argsort(rng.random(quality.shape)) for _ in range(2))
    systems, merit = (np.take_along_axis(matrix, order, 1) for matrix in (np.repeat(sets, each, 0), quality))
    merit += rng.normal(0, 1, merit.shape) - lean * np.argsort(shown)
    lists = {"systems": systems.astype(str), "label": answers(merit, scale), "shown": shown}
    frame = pd.DataFrame({column: list(map(json.dumps, rows.tolist())) for column, rows in lists.items()})
    return frame.assign(item=frame.index // each, worker=frame.index % 20)


def by_system(votes, scale):
    """Return a row for each output of each vote, with what it scored."""
    long = votes.assign(system=votes["systems"].map(json.loads), value=votes["label"].map(json.loads))
    long["value"] = long["value"].map(stats.rankdata if scale == "ranking" else lambda marks: 100 * np.array(marks))
    return long.explode(["system", "value"]).astype({"value": float})


def random_sets(systems, size, count):
    return np.argsort(np.random.default_rng(1).random((count, systems)))[:, :size]


@pytest.mark.parametrize("scale", SCALES)
def test_scores_are_plain_means_and_strengths_are_a_logistic_regressions(scale):
    votes = pd.concat([votes_on(random_sets(6, size, 30), np.arange(6) / 4, scale) for size in (3, 4)])
    found, long = evaluate(votes, scale).systems.set_index("system").sort_index(), by_system(votes.reset_index(), scale)
    assert found["score"].tolist() == pytest.approx(long.groupby("system")["value"].mean().tolist())

    design, won, sign = [], [], -1 if scale == "ranking" else 1
    for _, own in long.groupby(level=0):
        for (a, x), (b, y) in combinations(zip(own["system"].astype(int), own["value"], strict=True), 2):
            design.append(np.eye(6)[a] - np.eye(6)[b])
            won.append(0.5 + sign * np.sign(x - y) / 2)
    strengths = np.r_[0, sm.GLM(np.array(won), np.array(design)[:, 1:], sm.families.Binomial()).fit().params]
    assert found["strength"].tolist() == pytest.approx(strengths - strengths.mean(), abs=1e-6)


@pytest.mark.parametrize("scale", SCALES)
def test_with_every_system_in_every_set_a_difference_is_a_paired_t_test(scale):
    votes = votes_on([[0, 1, 2]] * 25, [0.6, 0, 0], scale)
    means = by_system(votes, scale).pivot_table("value", "item", "system")
    results = evaluate(votes, scale, claim="these-raters")
    assert results.systems["system"][0] == "0" and "adjusted" not in results.systems
    for pair in results.comparisons.itertuples():
        assert pair.difference == pytest.approx((means[pair.system_a] - means[pair.system_b]).mean())
        assert pair.p == pytest.approx(stats.ttest_rel(means[pair.system_a], means[pair.system_b]).pvalue)


@pytest.mark.parametrize("scale", SCALES)
def test_a_balanced_design_needs_no_adjustment(scale):
    results = evaluate(votes_on(list(combinations(range(6), 4)) * 2, np.arange(6) / 4, scale), scale)
    assert results.systems["adjusted"].tolist() == pytest.approx(results.systems["score"].tolist())
    assert results.scorer.headline(results.systems).column == "score"


@pytest.mark.parametrize("scale", SCALES)
def test_a_system_that_met_only_strong_rivals_is_not_put_below_one_that_met_only_weak_ones(scale):
    sets = [[0, 1, 2]] * 60 + [[3, 4, 5]] * 60 + [[2, 3, 4], [1, 2, 3]] * 10
    results = evaluate(votes_on(sets, [3, 2.4, 1.8, 1.2, 0.6, 0], scale), scale)
    systems = results.systems
    assert systems["system"].tolist() == list("012345")
    assert not systems["score"].is_monotonic_increasing and not systems["score"].is_monotonic_decreasing
    assert results.scorer.headline(systems).column == "adjusted"


def test_groups_that_never_met_are_not_compared():
    results = evaluate(votes_on([[0, 1, 2], [3, 4, 5]] * 10, np.zeros(6), "ranking"), "ranking")
    assert len(results.comparisons) == 6 and "No chain of sets" in " ".join(results.notes)


@pytest.mark.parametrize("scale", SCALES)
def test_intervals_hold_the_score_against_all_rivals(scale):
    levels, everything = np.arange(6) / 4, list(combinations(range(6), 4))
    merit = levels[everything * 8000] + np.random.default_rng(0).normal(0, np.hypot(0.6, 1), (120_000, 4))
    values = stats.rankdata(answers(merit, scale), axis=1) if scale == "ranking" else 100 * answers(merit, scale)
    truth, held = np.bincount(np.ravel(everything * 8000), values.ravel()) / 80_000, []
    for seed in range(40):
        systems = evaluate(votes_on(everything * 2 + everything[:3] * 5, levels, scale, seed), scale).systems
        own = truth[systems["system"].astype(int)]
        held += list((systems["adjusted_low"] <= own) & (own <= systems["adjusted_high"]))
    assert 0.91 <= np.mean(held) <= 0.99


def test_agreement_is_wmts_kappa_on_pairs_and_friedmans_concordance():
    votes = votes_on([[0, 1, 2, 3]] * 20, [2, 1, 0, 0], "ranking", each=4)
    ranks = by_system(votes, "ranking").pivot(columns="system", values="value").to_numpy().reshape(20, 4, 4)
    signs = np.stack([np.sign(ranks[..., a] - ranks[..., b]) for a, b in combinations(range(4), 2)], -1)
    observed = np.mean([signs[:, x] == signs[:, y] for x, y in combinations(range(4), 2)])
    chance = np.mean(signs == 0) ** 2 + np.mean(signs != 0) ** 2 / 2
    concordance = np.mean([stats.friedmanchisquare(*own.T).statistic / (4 * 3) for own in ranks])
    found = evaluate(votes, "ranking").agreement.set_index("statistic")["value"].to_dict()
    assert found == pytest.approx({"Pairwise kappa": (observed - chance) / (1 - chance), "Kendall's W": concordance})


def test_split_halves_agree_only_where_the_systems_differ():
    def reliability(levels):
        agreement = evaluate(votes_on(random_sets(60, 4, 120), levels, "best_worst", each=4), "best_worst").agreement
        return agreement.set_index("statistic")["value"]["Split-half reliability"]

    assert reliability(np.arange(60) / 10) > 0.9 and reliability(np.zeros(60)) < 0.6


@pytest.mark.parametrize("scale", SCALES)
def test_a_lean_toward_the_outputs_shown_earlier_is_found(scale):
    fair, leaning = (
        evaluate(votes_on([[0, 1, 2, 3]] * 80, np.arange(4) / 4, scale, lean=lean), scale).position.iloc[0]
        for lean in (0, 0.3)
    )
    assert fair["low"] < 0 < fair["high"] and leaning["low"] > 3


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("systems", [4, 6])
def test_plan_foresees_the_width_from_assumptions_and_from_a_pilot(scale, systems):
    sets = list(combinations(range(systems), 4)) * (60 if systems == 4 else 4)
    votes = votes_on(sets, np.arange(systems) / 8, scale)
    size = StudySize(
        items=60,
        all_items=60,
        systems=systems,
        units={"set": 60},
        votes_per_round=60,
        cents_per_round=60,
        currency="USD",
    )
    policy = Policy(Collect(), (Measure(scale=scale, about="set", settings={"size": 4}),))
    results = evaluate(votes, scale)
    width = (results.systems["high"] - results.systems["low"]).max()
    detectable = (results.comparisons["high"] - results.comparisons["low"]).mean() / 2 * 1.3
    for pilot in (None, votes):
        found = forecast(size, policy, pilot=pilot)
        assert found.width == pytest.approx(width, rel=0.25) and found.detectable == pytest.approx(detectable, rel=0.25)


@pytest.mark.parametrize("scale", SCALES)
def test_a_judge_who_answered_every_set_narrows_the_scores_of_a_sample(scale):
    votes = votes_on([[0, 1, 2, 3]] * 200, np.arange(4) / 4, scale, each=8)
    people, judge = votes[votes.index % 8 < 4], votes[votes.index % 8 >= 4].assign(judge="model")
    alone = evaluate(people[people["item"] < 40], scale)
    found, whole = (
        each.systems.set_index("system").sort_index() for each in (assisted(alone, judge), evaluate(people, scale))
    )
    assert found["saving"].mean() > 10 and whole["score"].between(found["low"], found["high"]).all()


@pytest.mark.parametrize("scale", SCALES)
def test_a_worker_who_ranks_at_random_is_found_and_nobody_else(scale):
    rng = np.random.default_rng(1)
    unit, worker = np.repeat(np.arange(400), 3), np.argsort(rng.random((400, 8)))[:, :3].ravel()
    merit = np.where(worker[:, None] == 0, rng.normal(0, 2, (1200, 4)), rng.normal(0, 2, (400, 4))[unit])
    labels = answers(merit + rng.normal(0, 0.8, merit.shape), scale).tolist()
    votes = pd.DataFrame({"unit": unit, "worker": worker, "criterion": "", "label": list(map(json.dumps, labels))})
    policy = Policy(Collect(), (Measure(scale=scale, about="set"),))
    assert list(guessers(policy, votes, pd.DataFrame({"unit": range(400)}))) == [0]
