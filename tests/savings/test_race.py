from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from crowdjury.analysis.inference.race import scheduled
from crowdjury.analysis.inference.selection import results_for
from crowdjury.rehearsal.replay import Replay
from tests.savings.studies import CHOICE, RATING, YES_NO, policy, shown, votes_on

LEVELS = [2.8, 1.2, 0.5, 0, 0, -0.5, -1, -1, -2, -3]


def items_bought(study):
    """Return, for each system, the number of the first item on which it was not judged."""
    sides = study.votes.melt("item", study.votes.filter(like="system").columns, value_name="name")
    return sides.groupby("name", observed=True)["item"].max() + 1


@pytest.mark.parametrize("question", [YES_NO, RATING, CHOICE])
def test_the_best_is_found_for_under_half_and_the_report_says_when_each_left(question):
    queue = votes_on(question, 0, LEVELS, 150)
    done = Replay(policy(question, until="best"), queue).run()
    results = shown(done)
    systems = results.systems.set_index("system")
    assert systems.index[0] == "s0" and done.paid < 0.4 * len(queue)
    left = systems["left_after"].fillna(results.items)
    assert left.is_monotonic_decreasing and left.iloc[-1] == 12 and left.to_dict() == items_bought(done).to_dict()
    assert systems["score"].between(systems["low"], systems["high"]).all()
    assert done.decision.stopped and results.comparisons.iloc[0][["system_a", "significant"]].tolist() == ["s0", True]


@pytest.mark.parametrize("question", [RATING, CHOICE])
def test_lower_can_be_better(question):
    queue = votes_on(question, 1, [3, 0, -1, -4], 30)
    done = Replay(policy(replace(question, lower_is_better=True), until="best"), queue).run()
    assert shown(done).systems["system"][0] == "s3" and items_bought(done)["s0"] == 12 and done.decision.stopped


def test_two_equal_leaders_run_to_the_end_unless_a_margin_lets_either_do():
    queue = votes_on(RATING, 2, [1, 1, -1, -2], 120)
    exact, near = (Replay(policy(RATING, until="best", margin=margin, wave=30), queue).run() for margin in (None, 0.5))
    assert not exact.decision.stopped and items_bought(exact).tolist()[:2] == [120, 120]
    assert "at most 0.5 behind" in near.decision.stopped and near.paid < 0.7 * exact.paid


def test_the_top_places_stay_to_the_end_without_being_ranked_among_themselves():
    done = Replay(policy(RATING, until="best", top=3), votes_on(RATING, 3, [4, 3, 3, 0, -1, -2, -3], 60)).run()
    systems = shown(done).systems
    assert done.decision.stopped and set(systems["system"][:3]) == {"s0", "s1", "s2"}
    assert systems["left_after"].isna().tolist() == [True] * 4 + [False] * 3


def test_a_system_stays_while_it_may_win_on_any_question():
    a, b = replace(RATING, name="a"), replace(RATING, name="b")
    queue = pd.concat([votes_on(a, 4, [3, 2.5, -3, -3, -3], 20), votes_on(b, 4, [-3, -3, -3, 2.5, 3], 20)])
    bought = items_bought(Replay(policy(a, b, until="best"), queue).run())
    assert bought["s2"] == 12 < bought.drop("s2").min()


def test_a_system_comes_back_if_it_left_on_the_votes_of_someone_who_is_then_excluded():
    queue = votes_on(RATING, 5, [3, 1, 0.5, -3], 40, each=2).eval("worker = worker + 1")
    hostile = queue.query("nth == 1 and item < 12").assign(worker=0)
    hostile.loc[hostile["system"] == "s0", "label"] = 1
    study = Replay(policy(RATING, until="best", votes=1), pd.concat([hostile, queue])).run()
    assert items_bought(study)["s0"] == 12
    study.exclude({0: "failed the checks"})
    assert shown(study.run()).systems["system"][0] == "s0"


def test_a_text_shared_with_a_leader_earns_nothing_for_a_system_that_has_left():
    study = Replay(policy(RATING, until="best"), votes_on(RATING, 6, [1, 1, -4], 40)).run()
    record = study.record()
    credited = record.votes.query("system == 's0' and item > 20").assign(system="s2")
    from_shared = replace(record, votes=pd.concat([record.votes, credited]))
    pd.testing.assert_frame_equal(results_for(from_shared, RATING).systems, shown(study).systems)


def test_best_worst_scores_in_a_race_are_those_of_the_full_round_robin():
    queue = votes_on(CHOICE, 7, [1, 1, 1, 0, -1, -1.5, -2], 120)
    race, full = (
        shown(Replay(policy(CHOICE, until=until, wave=20 if until == "best" else None), queue).run()).systems
        for until in ("best", "all")
    )
    truth = full.set_index("system")["score"][race["system"]].to_numpy()
    assert ((race["low"] < truth) & (truth < race["high"])).all()
    plain = 100 * (race["wins"] - race["losses"]) / race["n"]
    assert np.abs(race["score"] - truth)[:3].max() < np.abs(plain - truth)[:3].min()


@pytest.mark.parametrize("count", [2, 5, 6, 11, 20])
def test_each_system_meets_four_rivals_an_item_and_in_time_all_of_them(count):
    a, b = np.tile(np.transpose(list(combinations(range(20), 2))), 12)
    item, racing = np.repeat(np.arange(12), 190), np.arange(20) < count
    chosen = scheduled(item, a, b, racing)
    games = np.bincount(np.r_[a[chosen], b[chosen]], minlength=20)
    assert np.abs(games[:count] / 12 - min(count - 1, 4)).max() <= 0.5 and not games[count:].any()
    assert len(set(zip(a[chosen], b[chosen], strict=True))) == count * (count - 1) // 2


def test_systems_go_on_meeting_a_baseline_that_has_left():
    chosen = scheduled(np.zeros(3, int), np.zeros(3, int), np.arange(1, 4), np.array([False, True, False, True]))
    assert chosen.tolist() == [True, False, True]
