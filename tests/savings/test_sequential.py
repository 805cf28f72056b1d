from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd
import pytest

from crowdjury.analysis import sequential as anytime
from crowdjury.analysis.sequential import sequential
from crowdjury.orchestrator.policies.decide import Policy, decide
from tests.savings.crowd import Buyer, record, stop_on, world

UNTIL = Policy(way="thrifty", until="decided")


def test_an_interval_ends_where_a_gambler_has_forty_times_their_money():
    values = np.random.default_rng(0).beta(4, 2, 30)
    low, high = anytime.interval(np.append(values, np.nan))
    shares = [1 / ((k + 1) * (k + 2)) for k in range(14)]
    for gains in (values / low - 1, (high - values) / (1 - high)):
        purses = [prod(1 + 0.95 * 0.6**k * gain for gain in gains) for k in range(14)]
        assert np.average(purses, weights=shares) == pytest.approx(40, rel=1e-4)


def test_no_items_rule_nothing_out():
    assert anytime.interval(np.array([np.nan])) == (0, 1)


@pytest.mark.parametrize("mean", [0.5, 0.96])
def test_the_truth_stays_inside_at_every_look(mean):
    draws = np.random.default_rng(1).random((100, 120)) < mean
    ends = np.array([[anytime.interval(run[:n].astype(float)) for n in (10, 30, 60, 120)] for run in draws])
    assert ((ends[..., 0] <= mean) & (mean <= ends[..., 1])).all(1).mean() >= 0.95


def test_equal_systems_seldom_get_a_winner_though_a_t_test_at_each_look_would_name_many():
    scores = np.random.default_rng(2).binomial(5, 0.65, (2000, 110, 2)) / 5
    assert np.mean([stop_on(UNTIL, study)[1] for study in scores]) <= 0.05
    gaps, items = scores[..., 0] - scores[..., 1], np.arange(1, 111)
    assert (np.abs(gaps.cumsum(1)) > 2 * gaps.std() * np.sqrt(items))[:, 11::3].any(1).mean() > 0.15


def test_more_pairs_widen_each_difference_and_settling_agrees_with_the_intervals():
    scores = np.random.default_rng(3).binomial(5, [0.9, 0.6, 0.3], (60, 3)) / 5
    assert np.ptp(anytime.differences(scores)[0]) > np.ptp(anytime.differences(scores[:, :2])[0])
    settled = [anytime.ranking_settled(scores[:n]) for n in range(5, 40)]
    assert settled == [all(low > 0 for low, _ in anytime.differences(scores[:n])) for n in range(5, 40)]
    assert settled[-1] and not settled[0]


def test_the_papers_gap_costs_under_a_fifth_and_the_report_shows_the_winner():
    studies = [Buyer(UNTIL, world(seed)).run() for seed in range(12)]
    assert np.mean([study.held.sum() for study in studies]) <= 3300 / 5
    for study in studies:
        shown = sequential(study.record())
        pair = shown.comparisons.iloc[0]
        assert f"after {shown.items} of 110" in study.decision.stopped
        assert pair["system_a"] == "s0" and pair["significant"] and 0 < pair["low"] < pair["difference"] < pair["high"]


def test_a_study_stops_at_the_first_wave_that_is_narrow_enough():
    done = Buyer(Policy(until="width", width=30, wave=5), world(0)).run()
    whole = done.record()
    shown = sequential(whole)
    earlier = sequential(replace(whole, votes=whole.votes[whole.votes["item"] < shown.items - 5]))
    now, before = ((found.systems["high"] - found.systems["low"]).max() for found in (shown, earlier))
    assert done.decision.stopped and now <= 30 < before


@pytest.mark.parametrize("unfinished", [0, 4])
def test_only_the_finished_prefix_counts(unfinished):
    whole = Buyer(UNTIL, world(0)).run().record()
    late = (whole.votes["entry"] == 10 * unfinished) & (whole.votes["nth"] > 1)
    shown = sequential(replace(whole, votes=whole.votes[~late], stopped_early=False))
    assert shown.items == unfinished and (shown.systems["items"] == unfinished).all()


@pytest.mark.parametrize(
    ("scale", "credit", "label", "scores", "gap"),
    [
        ("rating", {"system": ["x", "y"]}, [5.0, 2.0], [5, 2], 3),
        ("choice", {"system_a": ["y"], "system_b": ["x"]}, [0.0], [100, -100], 100),
    ],
)
def test_ratings_and_choices_stop_too_and_keep_their_units(scale, credit, label, scores, gap):
    rules = {"scale": scale, "until": "decided", "rating_range": (1, 5) if scale == "rating" else None}
    credits = pd.DataFrame({"item": range(30)}).merge(pd.DataFrame({**credit, "label": label}), how="cross")
    credits["entry"] = credits.index
    votes = credits[credits["item"] < 12].merge(pd.DataFrame({"worker": range(3)}), how="cross")
    entries = credits[["item"]].assign(ordered=3 * (credits["item"] < 12))
    assert decide(Policy(**rules), entries, credits[["entry", *credit]], votes, frozenset()).stopped

    outputs = pd.DataFrame([(i, s, i) for i in range(30) for s in "xy"], columns=["item", "system", "rank"])
    shown = sequential(record(outputs, votes.assign(label="b") if scale == "choice" else votes, **rules))
    assert shown.systems["system"].tolist() == ["x", "y"] and shown.systems["score"].tolist() == scores
    assert shown.comparisons[["difference", "significant"]].to_numpy().tolist() == [[gap, True]]
