from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdjury.analysis.record import Measure
from crowdjury.errors import StudyError
from crowdjury.orchestrator.policies.buying import decide
from crowdjury.rehearsal.replay import Replay
from tests.savings.studies import CHOICE, RATING, YES_NO, accept_votes, policy, shown, votes_on

UNTIL = policy(way="thrifty", until="decided")
ADAPTIVE = policy(way="adaptive")
WAYS = [policy(), policy(way="thrifty"), UNTIL, policy(until="best"), ADAPTIVE, policy(way="adaptive", budget=1.2)]
A, B = replace(YES_NO, name="a"), replace(YES_NO, name="b")
COMMENT = Measure(name="comment", scale="text")
THREE_SYSTEMS = (0.95, 0.9, 0.3)


def verdicts(study):
    return shown(study).verdicts.sort_values(["item", "system", "output"])["label"].to_numpy(float, na_value=np.nan)


def truth(study):
    return study.queue.drop_duplicates("unit")["quality"].to_numpy() > 0


@given(st.integers(0, 999), st.integers(1, 6))
@settings(max_examples=10, deadline=None)
def test_thrifty_gives_the_fixed_verdicts_for_any_number_of_votes(seed, votes):
    noisy = accept_votes(seed, items=6, accuracy=[0.7] * 6)
    fixed, thrifty = (Replay(policy(way=way, votes=votes), noisy).run() for way in ("fixed", "thrifty"))
    np.testing.assert_array_equal(verdicts(thrifty), verdicts(fixed))


def test_thrifty_buys_a_third_vote_only_where_two_differ_on_a_required_verdict():
    form = (A, Measure(name="kind", scale="categorical"), COMMENT, replace(YES_NO, name="why", condition="a was no"))
    queue = pd.concat(accept_votes(seed, items=20).assign(criterion=each.name) for seed, each in enumerate(form))
    queue["worker"] = queue["nth"] - 1
    done = Replay(policy(*form, way="thrifty"), queue).run()
    differ = queue.query("nth < 3").groupby(["unit", "criterion"])["label"].nunique().unstack() == 2
    assert (done.held == 2 + (differ["a"] | differ["kind"])).all()
    assert ((differ["comment"] | differ["why"]) & (done.held == 2)).any()


def test_a_rating_of_the_item_gets_every_vote_while_its_outputs_are_cut_short():
    hard = replace(RATING, name="hard", about="item")
    outputs = accept_votes(0, items=5).assign(criterion="a")
    items = outputs.drop_duplicates(["item", "worker"])[["item", "worker"]]
    items = items.assign(unit=50 + items["item"], criterion="hard", label=3)
    done = Replay(policy(A, hard, way="thrifty"), pd.concat([outputs, items])).run()
    assert (done.held[50:] == 3).all() and done.held[:50].min() == 2


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("items", [1, 25])
def test_three_workers_can_finish_every_way(way, items):
    done = Replay(way, accept_votes(1, THREE_SYSTEMS, items, accuracy=[0.9, 0.8, 0.5])).run()
    assert not done.barred and not done.full.any() and (done.held >= done.decision.wanted).all()
    assert done.held.max() <= 3 and done.paid <= way.most_votes(15 * items)


@pytest.mark.parametrize("way", WAYS)
def test_asking_while_votes_trickle_in_never_overspends_or_changes_its_mind(way):
    study, rng = Replay(way, accept_votes(2, THREE_SYSTEMS, 16, outputs=3)), np.random.default_rng(0)
    while study.order():
        assert (study.ask().wanted == study.decision.wanted).all()  # as after a crash
        assert study.ordered.sum() <= way.most_votes(144)
        study.answer(rng.random(144) < 0.8, most=1)
    assert (study.ordered == study.held).all() and (study.held == study.decision.wanted).all()


@pytest.mark.parametrize("way", WAYS)
def test_an_excluded_workers_votes_are_replaced(way):
    study = Replay(way, accept_votes(3, THREE_SYSTEMS, 20, accuracy=[0.9] * 5)).run()
    study.exclude({0: "failed the checks"})
    assert study.order()
    study.run()
    assert 0 not in set(study.votes["worker"]) and study.held.sum() <= way.most_votes(300)
    assert not np.isnan(verdicts(study)).any()


@pytest.mark.parametrize("way", [*WAYS, policy(until="width", width=5)])
@pytest.mark.parametrize("erased", ["item < 13", "item % 3 == 1", "system == 's1' and item < 20", "system != 's0'"])
def test_units_erased_with_their_writer_never_end_a_study_early(way, erased):
    queue = accept_votes(4, (0.7, 0.7), 30, outputs=1).query(f"not ({erased})")
    done = Replay(way, queue.assign(unit=pd.factorize(queue["unit"])[0])).run()
    assert not done.decision.stopped and done.held.min() >= 1


def test_a_study_with_no_units_left_wants_nothing():
    nothing = pd.DataFrame(columns=["item", "about", "held", "ordered", "full", "unit", "worker", "label"])
    assert all(len(decide(way, nothing, nothing, nothing, frozenset()).wanted) == 0 for way in WAYS)


def test_adaptive_beats_three_votes_for_less_and_bars_those_who_guess():
    mixed = accept_votes(4, rates=(0.7, 0.5), accuracy=[0.5, 0.5] + [0.9] * 8)
    fixed, adaptive = Replay(policy(), mixed).run(), Replay(ADAPTIVE, mixed).run()
    assert adaptive.barred == {0, 1}
    assert adaptive.paid <= 2.5 * 1100 and adaptive.held.min() == 1 and 3 < adaptive.held.max() <= 7
    assert (verdicts(adaptive) == truth(fixed)).mean() > (verdicts(fixed) == truth(fixed)).mean() + 0.03


def test_adaptive_bars_at_most_a_quarter():
    done = Replay(ADAPTIVE, accept_votes(5, rates=(0.7, 0.5), accuracy=[0.5] * 3 + [0.95] * 5)).run()
    assert len(done.barred) == 2 and done.barred < {0, 1, 2}


@pytest.mark.parametrize("accuracy", [[0.8] * 6, [0.5] + [0.95] * 5], ids=["in doubt", "with a guesser"])
def test_adaptive_orders_no_vote_that_only_an_items_writers_could_cast(accuracy):
    authors = {item: frozenset((item + n) % 6 for n in range(3)) for item in range(40)}

    class WrittenAndJudged(Replay):
        def ask(self):
            units = pd.DataFrame({"item": self.item, "held": self.held, "ordered": self.ordered, "full": self.full})
            return decide(self.policy, units, self.credits, self.votes, self.barred, authors)

    queue = accept_votes(5, rates=(0.7, 0.5), items=40, accuracy=accuracy)
    judges = queue[[worker not in authors[item] for item, worker in queue[["item", "worker"]].to_numpy()]]
    done = WrittenAndJudged(ADAPTIVE, judges).run()
    assert not done.full.any() and done.held.max() == 3


def test_adaptive_spends_where_any_question_of_a_form_is_in_doubt():
    plain = accept_votes(6, items=40, accuracy=[0.99] * 8).assign(criterion="a")
    noise = np.random.default_rng(0).random(len(plain)) < 0.3
    disputed = plain.assign(criterion="b", label=plain["label"] ^ (noise & (plain["system"] == "s1")))
    held = Replay(policy(A, B, way="adaptive"), pd.concat([plain, disputed])).run().held.reshape(40, 2, 5)
    assert held[:, 1].mean() > held[:, 0].mean() + 0.3


@pytest.mark.slow
def test_adaptive_scores_are_nearly_unbiased_and_covered():
    misses, covered = [], []
    for seed in range(10):
        done = Replay(ADAPTIVE, accept_votes(seed, items=60)).run()
        found = shown(done).systems.set_index("system").sort_index()
        misses.append(found["score"] - 100 * truth(done).reshape(60, 2, 5).mean((0, 2)))
        covered += list((found["low"] < [95.6, 65.4]) & (found["high"] > [95.6, 65.4]))
    assert np.abs(np.mean(misses, axis=0)).max() < 1 and np.mean(covered) >= 0.9


def test_a_disputed_item_holds_the_decision_until_it_is_finished():
    study = Replay(UNTIL, accept_votes(7, rates=(0.999, 0.001)))
    study.order()
    for _ in range(3):
        study.answer(study.item > 0)
        assert study.order() and study.item[study.ordered > 0].max() == 11
    assert study.run().decision.stopped == "Stopped after 12 of 110 items: the ranking was settled."


def test_waves_have_the_size_asked_for():
    study = Replay(policy(until="decided", wave=2), accept_votes(8, rates=(0.5, 0.5), items=5))
    out = []
    while study.order():
        out.append(study.item[study.ordered > 0].max() + 1)
        study.answer()
    assert out == [2, 4, 5] and study.decision.stopped is None


@pytest.mark.parametrize("until", ["decided", "best"])
def test_until_waits_for_every_question_that_decides(until):
    clear, tied = votes_on(A, 0, [4, -4], 40), votes_on(A, 0, [0, 0], 40).assign(criterion="b")
    tied["label"] = tied["item"] % 2
    queue = pd.concat([clear, tied, clear.assign(criterion="comment", label="fine")])
    assert not Replay(policy(A, B, COMMENT, until=until), queue).run().decision.stopped
    assert Replay(policy(A, replace(B, decides=False), COMMENT, until=until), queue).run().decision.stopped


def test_a_form_may_mix_outputs_pairs_and_categories():
    form = (replace(RATING, name="fluent"), replace(CHOICE, name="better"), Measure(name="kind", scale="categorical"))
    rated, chosen = (votes_on(question, 0, [3, -3], 60) for question in form[:2])
    kinds = rated.assign(criterion="kind", label=np.where(rated["seen"] > 0, "formal", "casual"))
    done = Replay(policy(*form, until="decided"), pd.concat([rated, kinds, chosen.eval("unit = unit + 120")])).run()
    assert done.decision.stopped and all(
        shown(done, question).comparisons["significant"].any() for question in range(3)
    )


@pytest.mark.parametrize(
    ("form", "keys", "message"),
    [
        ((RATING,), {"way": "thrifty"}, "every vote moves"),
        ((A, replace(RATING, name="fluent")), {"way": "thrifty"}, "rating question 'fluent'"),
        ((A, replace(CHOICE, name="better")), {"way": "adaptive"}, "choice question 'better'"),
        ((COMMENT,), {"way": "thrifty"}, "needs a required yes-or-no"),
        ((COMMENT,), {"until": "width", "width": 3}, "needs a scored question"),
        ((replace(A, decides=False),), {"until": "decided"}, "decides = true"),
        ((replace(A, about="item"),), {"until": "decided"}, "compares systems"),
        ((A, Measure(name="kind", scale="categorical")), {"until": "best"}, "decides = false"),
        ((RATING,), {"until": "best", "margin": 5}, "more than 4"),
    ],
)
def test_settings_that_cannot_work_with_a_form_are_refused(form, keys, message):
    with pytest.raises(StudyError, match=message):
        policy(*form, **keys)


def test_a_goal_must_fit_the_number_of_systems():
    with pytest.raises(StudyError, match="only one"):
        UNTIL.check_systems(1)
    with pytest.raises(StudyError, match="fewer places"):
        policy(until="best", top=3).check_systems(3)
