import numpy as np
import pandas as pd
import pytest

from benchmarks.replay import WAYS, collect, replay


def recorded(items=150, workers=8):
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"item": range(items), "label": rng.integers(0, 3, items)})
    votes = truth.merge(pd.DataFrame({"worker": range(workers)}), how="cross")
    guessed = (votes["worker"] < 3) | (rng.random(len(votes)) < 0.1)
    return votes.assign(label=votes["label"].mask(guessed, rng.integers(0, 3, len(votes)))), truth


def test_votes_that_were_not_bought_change_nothing():
    queue = recorded()[0].rename(columns={"item": "entry"}).sample(frac=1, random_state=0)
    bought = collect(WAYS["adaptive"], queue, 150)
    altered = queue.assign(label=queue["label"].where(queue.index.isin(bought.votes.index), 9))
    pd.testing.assert_frame_equal(collect(WAYS["adaptive"], altered, 150).votes, bought.votes)
    assert len(bought.barred) == 2


def test_replay_copes_with_repeats_short_queues_and_missing_truths():
    votes, truth = recorded()
    votes = votes[(votes["item"] > 9) | (votes["worker"] == 0)]
    result = replay(pd.concat([votes, votes]), truth[5:], seeds=1)
    assert result["majority5"]["votes_per_item"] == pytest.approx((140 * 5 + 10) / 150)
    assert result["thrifty"]["identical_verdicts"] and result["adaptive"]["votes_per_item"] <= 2.5


def test_on_real_votes_adaptive_matches_five_votes_with_half_as_many(shared):
    folder = shared / "data" / "votes" / "rte"
    result = replay(folder / "votes.csv", folder / "truth.csv", seeds=2)
    assert result["adaptive"]["accuracy"] >= result["majority5"]["accuracy"]
    assert result["adaptive"]["barred_share"] <= 0.25 and result["thrifty"]["votes_per_item"] <= 2.5
