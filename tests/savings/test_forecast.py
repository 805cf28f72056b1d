from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestPower

import crowdjury
from crowdjury.analysis.planning import power
from crowdjury.analysis.planning.outlook import Noise, thrifty_votes
from crowdjury.analysis.planning.size import StudySize
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import evaluate
from crowdjury.api.forecast import forecast
from crowdjury.cli.study.forecast import show
from crowdjury.errors import InputError
from crowdjury.rehearsal.replay import Replay
from tests.savings.studies import CHOICE, RATING, YES_NO, accept_votes, labelled_outputs, policy, shown, votes_on
from tests.study.lab import new_study

COLUMNS = ["item", "system", "output", "worker", "label"]


def size(items=110, systems=2, **units):
    """Each vote costs a cent. The default is the paper's job."""
    units = units or {"output": 1100}
    votes = sum(units.values())
    return StudySize(
        items=items,
        all_items=items,
        systems=systems,
        units=units,
        votes_per_round=votes,
        cents_per_round=votes,
        currency="USD",
    )


def paper(**questions):
    return forecast(size(), policy(), **questions)


@pytest.mark.parametrize(("gap", "pairs"), [(0.05, 1), (0.2, 1), (0.1, 10)])
def test_the_items_for_a_difference_match_statsmodels(gap, pairs):
    items = power.fewest(lambda n: power.detectable(Noise(0.12, 0).at(n, 30), pairs) <= gap)
    assert items == pytest.approx(TTestPower().solve_power(gap / 0.12**0.5, alpha=0.05 / pairs, power=0.8), abs=1.5)


def test_a_study_of_the_size_needed_finds_the_difference_four_times_in_five():
    items = paper(difference=20, score=85).needs["items"][0]
    tables = (accept_votes(seed, (0.85, 0.65), items, accuracy=[1]) for seed in range(60))
    assert 0.7 <= np.mean([evaluate(table, "binary").comparisons["significant"][0] for table in tables]) <= 0.9


def test_the_design_advised_is_cheaper_and_finds_the_difference_four_times_in_five():
    found = paper(difference=20, score=85)
    advice = found.advice.iloc[0]
    assert advice["cost"].cents < 0.7 * found.needs["cost"][0].cents and "nearer to 50" in advice["note"]
    settings, won, paid = dict(advice["settings"]), [], []
    items = settings.pop("sample", 110)
    for seed in range(40):  # workers as noisy as assumed, and true rates that their majority scores as 85 and 65
        queue = accept_votes(seed, (0.896, 0.67), items, accuracy=[0.854] * 30, each=3)
        done = Replay(policy(**settings), queue).run()
        won.append(shown(done).comparisons["significant"][0])
        paid.append(done.paid)
    assert np.mean(won) >= 0.7 and np.mean(paid) == pytest.approx(advice["votes"], rel=0.25)


@pytest.mark.parametrize("votes", [3, 5])
def test_thrifty_costs_what_was_forecast(votes):
    done = Replay(policy(way="thrifty", votes=votes), accept_votes(0, items=300, accuracy=[0.8] * 5)).run()
    assert thrifty_votes(votes, disagreement=2 * 0.8 * 0.2) == pytest.approx(done.held.mean(), abs=0.04)


def test_each_way_is_priced_against_the_smallest_fixed_design_that_is_right_as_often():
    ways = paper(difference=30.2, score=95.6, width=25).ways.set_index("way")
    assert [str(cost) for cost in ways["cost"][:3]] == ["$33.00", "$24.75", "$27.50"]
    assert ways.loc["thrifty", "saving"] == 25
    early = ways.loc["thrifty, until decided"]
    assert 16 <= early["items"] <= 23  # simulated studies take 19 to 21
    assert early["baseline"].cents < 1000 and early["saving"] < 50
    assert ways.loc["thrifty, until width", "items"] < 110


@pytest.mark.slow
def test_the_cost_of_a_race_is_near_that_of_replayed_ones():
    levels = np.r_[0, -0.6 * np.linspace(1, 2, 9)]
    pilot = votes_on(RATING, 99, levels, 300)
    ways = forecast(size(60, 10, output=600), policy(RATING), difference=0.27, pilot=pilot[COLUMNS]).ways
    paid = [Replay(policy(RATING, until="best"), votes_on(RATING, seed, levels, 60)).run().paid for seed in range(4)]
    assert ways.set_index("way")["votes"]["until best"] == pytest.approx(np.mean(paid), rel=0.3)


@pytest.mark.parametrize(("question", "units"), [(RATING, {"output": 600}), (CHOICE, {"pair": 300})])
def test_a_pilot_foresees_a_study_with_another_number_of_votes(question, units):
    pilot = Replay(policy(question, votes=5), votes_on(question, 0, [0.3, 0], 300, each=5)).run().record()
    found = forecast(size(300, **units), policy(question, votes=1), pilot=pilot, workers=12)
    studies = (votes_on(question, seed, [0.3, 0], 300, each=1) for seed in range(1, 8))
    pairs = pd.concat(evaluate(votes, question.scale).comparisons for votes in studies)
    assert found.detectable == pytest.approx((pairs["high"] - pairs["low"]).median() / 2 * 2.8 / 1.96, rel=0.15)


def test_plan_says_what_a_judge_would_save_at_the_same_width():
    alone, helped = paper(width=20).needs["items"]
    assert 0.36 * alone < helped < 0.7 * alone  # a correlation of 0.8 leaves 36% of the variance


def test_a_pilot_replaces_the_assumptions():
    pilot = Replay(policy(), accept_votes(1, accuracy=[0.8] * 30)).run()
    systems = shown(pilot).systems
    for source in (pilot.record(), pilot.votes[COLUMNS]):
        found = paper(pilot=source)
        assert found.width == pytest.approx((systems["high"] - systems["low"]).max(), rel=0.25)
        assert found.ways["votes"][1] == pytest.approx(1100 * 2.32, rel=0.02) and "pilot's on 110 items" in found.basis
    with pytest.raises(InputError, match="at least 5 judged items"):
        paper(pilot=pilot.votes.query("item < 3")[COLUMNS])


def test_a_sample_of_the_pairs_detects_less_than_all_of_them():
    whole, fifth = (forecast(size(200, 16, pair=200 * pairs), policy(CHOICE)).detectable for pairs in (120, 24))
    assert fifth == pytest.approx(whole * 5**0.5)


def test_a_width_that_workers_differences_rule_out_takes_more_workers():
    few, many = (paper(width=5, workers=n).needs["items"][0] for n in (10, 1000))
    assert few is None and many > 110


def test_any_question_of_a_form_can_be_planned_for_in_its_own_units():
    form = policy(
        Measure(name="comment", scale="text"),
        replace(RATING, name="fluent"),
        replace(CHOICE, name="better"),
        Measure(name="kind", scale="categorical"),
        replace(YES_NO, name="clear", about="item"),
    )
    mixed = size(60, output=120, pair=60, item=60)
    for name, gap in ((None, 0.5), ("better", 20), ("kind", 20)):
        found = forecast(mixed, form, difference=gap, question=name)
        assert gap / 2 < found.detectable < gap * 2 and repr(name or "fluent") in found.basis
        assert found.ways["way"].tolist() == ["fixed", "thrifty", "thrifty, until decided"]
        assert found.ways["votes"][1] == 3 * 180 + 2.25 * 60  # only the question about the item is cut short
    assert forecast(mixed, form, question="clear").detectable is None
    with pytest.raises(InputError, match="no scored question 'comment'"):
        forecast(mixed, form, question="comment")
    assert forecast(mixed, policy(form.questions[0])) is None


@pytest.mark.parametrize("question", [{"difference": -1}, {"width": float("nan")}, {"score": 120}, {"workers": 0}])
def test_an_impossible_question_is_refused(question):
    with pytest.raises(InputError, match=next(iter(question))):
        paper(**question)


def test_the_forecast_is_printed_with_the_settings_to_choose(tmp_path, capsys):
    show(crowdjury.plan(new_study(tmp_path, labelled_outputs(0)), difference=20, width=1).forecast)
    text = " ".join(capsys.readouterr().out.split())
    assert "To find a difference of 20" in text and "takes more workers" in text and "$24.75" in text
    assert "The cheapest way to find a difference of 20" in text and "votes = 1" in text


@pytest.mark.parametrize("items", [2, 6, 13, 30])
def test_no_way_claims_a_saving_below_zero_and_one_look_offers_no_early_stop(items):
    found = forecast(size(items, 4, output=4 * items), policy(RATING), width=1)
    assert found.ways["saving"].between(0, 100).all() and found.too_small == (items == 2)
    assert found.ways["way"].str.contains("until").any() == (items > 12)
