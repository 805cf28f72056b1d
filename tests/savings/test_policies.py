import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdjury.analysis.results import evaluate_run
from crowdjury.errors import StudyError
from crowdjury.hits.settings import Collect
from crowdjury.orchestrator.policies.decide import Policy, decide
from tests.savings.crowd import Buyer, world

UNTIL = Policy(way="thrifty", until="decided")
ADAPTIVE = Policy(way="adaptive")
WAYS = [Policy(), Policy(way="thrifty"), UNTIL, ADAPTIVE, Policy(way="adaptive", budget=1.2)]


def verdicts(buyer):
    return evaluate_run(buyer.record()).verdicts.sort_values("output")["label"].to_numpy(float, na_value=np.nan)


@given(st.integers(0, 999), st.integers(1, 6))
@settings(max_examples=15)
def test_thrifty_gives_the_fixed_verdicts_for_any_number_of_votes(seed, votes):
    noisy = world(seed, items=6, accuracy=[0.7] * 6)
    fixed, thrifty = (Buyer(Policy(way=way, votes=votes), noisy).run() for way in ("fixed", "thrifty"))
    np.testing.assert_array_equal(verdicts(thrifty), verdicts(fixed))


def test_thrifty_buys_a_third_vote_only_where_two_differ():
    done = Buyer(Policy(way="thrifty"), world(0)).run()
    differ = done.votes.groupby("entry").head(2).groupby("entry")["label"].nunique() == 2
    assert differ.any() and (done.held == 2 + differ).all()


@pytest.mark.parametrize("policy", WAYS)
@pytest.mark.parametrize("items", [1, 25])
def test_three_workers_can_finish_every_way(policy, items):
    done = Buyer(policy, world(1, items=items, accuracy=[0.9, 0.8, 0.5])).run()
    assert not done.barred and done.held[done.decision.wanted > 0].min() >= 1
    assert done.held.max() <= 3 and done.held.sum() <= policy.most_votes(10 * items)


@pytest.mark.parametrize("policy", WAYS)
def test_asking_while_votes_trickle_in_never_overspends_or_changes_its_mind(policy):
    buyer, rng = Buyer(policy, world(2, items=16)), np.random.default_rng(0)
    while buyer.order():
        assert (buyer.ask().wanted == buyer.decision.wanted).all()  # as after a crash
        assert buyer.ordered.sum() <= policy.most_votes(160)
        buyer.answer(rng.random(160) < 0.7)
    assert (buyer.ordered == buyer.held).all() and (buyer.held == buyer.decision.wanted).all()


@pytest.mark.parametrize("policy", WAYS)
def test_an_excluded_workers_votes_are_replaced(policy):
    buyer = Buyer(policy, world(3, items=20, accuracy=[0.9] * 5)).run()
    buyer.exclude(0)
    assert buyer.order()
    buyer.run()
    assert 0 not in buyer.worker and buyer.held.sum() <= policy.most_votes(200)
    assert not np.isnan(verdicts(buyer)).any()


def test_adaptive_beats_three_votes_for_less_and_bars_those_who_guess():
    mixed = world(4, rates=(0.7, 0.5), accuracy=[0.5, 0.5] + [0.9] * 8)
    fixed, adaptive = Buyer(Policy(), mixed).run(), Buyer(ADAPTIVE, mixed).run()
    assert adaptive.barred == {0, 1}
    assert adaptive.held.sum() <= 2.5 * 1100 and adaptive.held.min() == 1 and 3 < adaptive.held.max() <= 7
    assert (verdicts(adaptive) == mixed.truth).mean() > (verdicts(fixed) == mixed.truth).mean() + 0.03


def test_adaptive_bars_at_most_a_quarter():
    done = Buyer(ADAPTIVE, world(5, rates=(0.7, 0.5), accuracy=[0.5] * 3 + [0.95] * 5)).run()
    assert len(done.barred) == 2 and done.barred < {0, 1, 2}


def test_adaptive_gives_up_on_a_vote_that_nobody_is_left_to_cast():
    buyer = Buyer(ADAPTIVE, world(6, items=10)).run()
    waiting = buyer.held + (np.arange(100) == 7)
    entries = pd.DataFrame({"item": buyer.world.item, "ordered": waiting})
    for full, wanted in ((False, waiting), (waiting > buyer.held, buyer.held)):
        found = decide(ADAPTIVE, entries.assign(full=full), buyer.credits, buyer.votes, buyer.barred)
        assert (found.wanted == wanted).all()


def test_adaptive_scores_are_nearly_unbiased_and_covered():
    misses, covered = [], []
    for seed in range(15):
        drawn = world(seed, items=60)
        found = evaluate_run(Buyer(ADAPTIVE, drawn).run().record()).systems.set_index("system").sort_index()
        misses.append(found["score"] - 100 * pd.Series(drawn.truth).groupby(drawn.system).mean())
        covered += list((found["low"] < [95.6, 65.4]) & (found["high"] > [95.6, 65.4]))
    assert np.abs(np.mean(misses, axis=0)).max() < 1 and np.mean(covered) >= 0.9


def test_a_disputed_item_holds_the_decision_until_it_is_finished():
    buyer = Buyer(UNTIL, world(7, rates=(0.999, 0.001)))
    buyer.order()
    for _ in range(3):
        buyer.answer(buyer.world.item > 0)
        assert buyer.order() and buyer.world.item[buyer.ordered > 0].max() == 11
    assert buyer.run().decision.stopped == "Stopped after 12 of 110 items: the ranking was settled."


def test_waves_have_the_size_asked_for():
    buyer = Buyer(Policy(until="decided", wave=2), world(8, rates=(0.5, 0.5), items=5))
    out = []
    while buyer.order():
        out.append(buyer.world.item[buyer.ordered > 0].max() + 1)
        buyer.answer()
    assert sorted(set(out)) == [2, 4, 5] and buyer.decision.stopped is None


def test_one_system_cannot_be_ranked():
    with pytest.raises(StudyError, match="only one"):
        Buyer(UNTIL, world(0, rates=(0.8,))).ask()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"way": "thrifty", "scale": "rating"}, "needs the accept task"),
        ({"way": "adaptive", "until": "decided"}, "stay put"),
        ({"until": "width"}, "needs a width"),
        ({"width": 10}, "no effect"),
        ({"way": "adaptive", "budget": 9}, "between 1 and max_votes"),
    ],
)
def test_settings_that_make_no_sense_are_refused(keys, message):
    with pytest.raises(StudyError, match=message):
        Policy(**keys)


def test_a_study_files_defaults_are_the_ones_that_were_measured():
    assert Policy(**Collect().model_dump(include=set(vars(Policy())))) == Policy()
