import numpy as np
import pytest
from statsmodels.stats.power import TTestPower

import crowdjury
from crowdjury.analysis import power
from crowdjury.analysis.comparisons import difference
from crowdjury.analysis.intervals import p_value
from crowdjury.analysis.results import evaluate, evaluate_run
from crowdjury.errors import InputError
from crowdjury.orchestrator.policies.decide import Policy
from tests.savings.crowd import Buyer, labelled_outputs, world
from tests.study.lab import new_study, outputs


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("study"), labelled_outputs(0))


@pytest.mark.parametrize(("gap", "pairs"), [(0.05, 1), (0.2, 1), (0.1, 10)])
def test_the_items_for_a_difference_match_statsmodels(gap, pairs):
    noise = power.Noise(0.12, 0)
    items = power.fewest(lambda n: power.detectable(noise.at(n, 30), pairs) <= gap)
    assert items == pytest.approx(TTestPower().solve_power(gap / 0.12**0.5, alpha=0.05 / pairs, power=0.8), abs=1.5)


def test_a_study_of_the_size_advised_finds_the_difference_four_times_in_five(study):
    items = crowdjury.plan(study, difference=20, score=85).forecast.needs["items"][0]
    worlds = (world(seed, (0.85, 0.65), items, accuracy=[1]) for seed in range(100))
    tables = (w.credits.assign(item=w.item, output=w.credits["entry"], worker=0, label=w.truth) for w in worlds)
    found = [p_value(*difference(*evaluate(table, "binary").samples.values())) < 0.05 for table in tables]
    assert 0.7 <= np.mean(found) <= 0.9


@pytest.mark.parametrize("votes", [3, 5])
def test_thrifty_costs_what_was_forecast(votes):
    done = Buyer(Policy(way="thrifty", votes=votes), world(0, items=300, accuracy=[0.8] * 5)).run()
    assert power.thrifty_votes(votes, disagreement=2 * 0.8 * 0.2) == pytest.approx(done.held.mean(), abs=0.04)


def test_plan_prices_each_way_against_the_papers(study):
    ways = crowdjury.plan(study, difference=30.2, score=95.6, width=25).forecast.ways.set_index("way")
    assert [str(cost) for cost in ways["cost"][:3]] == ["$33.00", "$24.75", "$27.50"]
    assert ways.loc["thrifty", "saving"] == 25
    assert 18 <= ways.loc["thrifty, until decided", "items"] <= 25  # simulated studies take 22
    assert ways.loc["thrifty, until width", "items"] < 110


def test_plan_says_what_a_judge_would_save_at_the_same_width(study):
    alone, helped = crowdjury.plan(study, width=20).forecast.needs["items"]
    assert 0.36 * alone < helped < 0.7 * alone  # a correlation of 0.8 leaves 36% of the variance


def test_a_pilot_replaces_the_assumptions(study):
    pilot = Buyer(Policy(), world(1, accuracy=[0.8] * 30)).run().record()
    results = evaluate_run(pilot)
    found = crowdjury.plan(study, pilot=pilot.votes[["item", "system", "output", "worker", "label"]]).forecast
    assert found.width == pytest.approx((results.systems["high"] - results.systems["low"]).max(), rel=0.25)
    assert found.ways["votes"][1] == pytest.approx(1100 * 2.32, rel=0.02) and "pilot's on 110 items" in found.basis
    with pytest.raises(InputError, match="at least 5 judged items"):
        crowdjury.plan(study, pilot=pilot.votes.query("item < 3")[["item", "system", "output", "worker", "label"]])


def test_a_width_that_workers_differences_rule_out_takes_more_workers(study):
    few, many = (crowdjury.plan(study, width=5, workers=n).forecast.needs["items"][0] for n in (10, 1000))
    assert few is None and many > 110


@pytest.mark.parametrize(("task", "gap"), [("likert", 0.5), ("pairwise", 20)])
def test_other_tasks_are_forecast_in_their_own_units(tmp_path, task, gap):
    folder = new_study(tmp_path, outputs(60, each=1).drop(columns="label"), task)
    found = crowdjury.plan(folder, difference=gap).forecast
    assert found.ways["way"].tolist() == ["fixed", "until decided"]
    assert gap / 2 < found.detectable < gap * 2


@pytest.mark.parametrize("question", [{"difference": -1}, {"width": float("nan")}, {"score": 120}, {"workers": 0}])
def test_an_impossible_question_is_refused(study, question):
    with pytest.raises(InputError, match=next(iter(question))):
        crowdjury.plan(study, **question)


def test_the_command_prints_the_forecast(study, cli):
    text = cli("plan", study, "--difference", 10, "--width", 1).stdout
    assert "To find a difference of 10" in text and "takes more workers" in text and "$24.75" in text
