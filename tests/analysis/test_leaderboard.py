"""Elo-style ratings, length control, head-to-head results, and the correction for a later crowd's drift."""

from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import crowdjury
from crowdjury.analysis.results import evaluate
from crowdjury.analysis.results.drift import with_anchors

POINTS = 400 / log(10)


def battles(count=1500):
    """`wordy` is the weakest at equal length, and wins by writing four times as much."""
    random, names = np.random.default_rng(0), np.array(["plain", "terse", "wordy"])
    a = random.integers(0, 3, count)
    b = (a + random.integers(1, 3, count)) % 3
    first, second = (np.ceil(np.array([20, 20, 80])[side] * random.lognormal(0, 0.8, count)) for side in (a, b))
    strength = np.array([0.0, 0.4, -0.4])
    won = random.random(count) < expit(strength[a] - strength[b] + 3 * (first - second) / (first + second))
    winner = np.where(random.random(count) < 0.1, "tie", np.where(won, "model_a", "model_b"))
    texts = {"response_a": ["x" * int(n) for n in first], "response_b": ["y" * int(n) for n in second]}
    return pd.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winner, **texts})


def logistic_fit(votes, *, length):
    """Fit by statsmodels, with the strengths summing to 0. Return ratings and their robust standard errors."""
    signs = pd.get_dummies(votes["model_a"], dtype=float) - pd.get_dummies(votes["model_b"], dtype=float)
    design = signs.iloc[:, :-1].sub(signs.iloc[:, -1], axis=0)
    if length:
        a, b = (votes[f"response_{side}"].str.strip().str.len() for side in "ab")
        design = design.assign(longer=(a - b) / (a + b).clip(lower=1))
    earned = votes["winner"].map({"model_a": 1, "model_b": 0, "tie": 0.5})
    fit = sm.GLM(earned, design, family=sm.families.Binomial()).fit(cov_type="HC0")
    strengths = fit.params[signs.columns[:-1]]
    strengths[signs.columns[-1]] = -strengths.sum()
    return 1000 + POINTS * strengths, POINTS * fit.bse


def test_ratings_match_a_logistic_regression_and_length_control_unseats_a_wordy_system():
    votes = battles()
    report = crowdjury.analyze(votes)
    found = report.elo.set_index("system")
    assert found["elo"].to_dict() == pytest.approx(logistic_fit(votes, length=False)[0].to_dict())
    ratings, errors = logistic_fit(votes, length=True)
    assert found["controlled_elo"].to_dict() == pytest.approx(ratings.to_dict(), abs=0.3)
    reach = found["controlled_elo_high"] - found["controlled_elo"]
    assert reach["plain"] == pytest.approx(1.96 * errors["plain"], rel=0.1)
    assert found.index[0] == "wordy" and found.loc["wordy", "controlled_rank"] == 3

    met = report.head_to_head.set_index(["system", "rival"])
    theirs = votes[(votes["model_a"] != "terse") & (votes["model_b"] != "terse")]
    winners = np.select([theirs["winner"] == side for side in ("model_a", "model_b")], theirs.T.to_numpy()[:2], "tie")
    expected = [(winners == name).sum() for name in ("wordy", "plain", "tie")]
    assert met.loc[("wordy", "plain"), ["wins", "losses", "ties"]].tolist() == expected
    assert met.loc[("wordy", "plain"), "win_rate"] + met.loc[("plain", "wordy"), "win_rate"] == pytest.approx(100)
    assert "At equal length" in report.text() and "Head to head" in report.text()

    for side in "ab":
        turns = [
            [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": t}]
            for t in votes.pop(f"response_{side}")
        ]
        votes[f"conversation_{side}"] = turns
    assert crowdjury.analyze(votes).elo["controlled_elo"].tolist() == pytest.approx(found["controlled_elo"].tolist())


def test_length_that_cannot_be_told_from_the_system_gives_a_wide_interval():
    votes = battles(200).query("model_a == 'plain' and model_b == 'wordy'")
    found = crowdjury.analyze(votes.assign(response_a="x", response_b="yyyy", winner="model_b")).elo
    assert (found["controlled_elo_low"] < 1000).all() and (found["controlled_elo_high"] > 1000).all()


def test_length_control_on_llmfao_matches_a_logistic_regression(shared):
    votes = pd.read_csv(shared / "data/llmfao/crowd-comparisons.csv")
    texts = pd.read_json(shared / "data/llmfao/results.jsonl", lines=True).set_index(["prompt", "model"])["result"]
    for side, model in (("a", "model_x"), ("b", "model_y")):
        votes[f"response_{side}"] = texts.reindex(pd.MultiIndex.from_frame(votes[["prompt", model]])).to_numpy()
    found = crowdjury.analyze(votes.drop(columns=["id", "model_x", "model_y"])).elo.set_index("system")
    sides = {"left": "model_a", "right": "model_b"}
    expected, _ = logistic_fit(votes.rename(columns=sides).replace({"winner": sides}), length=True)
    assert found["controlled_elo"].to_dict() == pytest.approx(expected.to_dict(), abs=0.1)


def grown(new, again, items=100):
    """`old` has a yes on every other item. The later crowd's labels follow from each item's number."""
    item = np.arange(items)

    def votes(system, label, addition):
        unit, worker = [f"{system} {n}" for n in item], 10 * addition + item // 20 % 5
        own = {"item": item, "system": system, "output": "1", "unit": unit, "worker": worker}
        return pd.DataFrame(own | {"label": label.astype(int), "addition": addition, "excluded": False})

    cast = pd.concat([votes("old", item % 2 == 0, 0), votes("new", new(item), 1)], ignore_index=True)
    anchored = with_anchors(cast, votes("old", again(item), 1).head(40))
    return replace(evaluate(cast, "binary"), anchored=evaluate(anchored, "binary"))


def test_a_crowd_that_forgives_half_the_faults_does_not_lift_a_weak_system():
    results = grown(lambda item: (item % 10 == 0) | (item % 20 < 10) | (item == 1), lambda item: item % 4 != 1)
    new = results.systems.set_index("system").loc["new"]
    assert (new["raw_score"], results.drift["drift"].item()) == pytest.approx((55, 25))
    assert new["low"] < 10 < new["high"] and new["score"] == pytest.approx(10, abs=3)
    assert results.systems["system"].tolist() == ["old", "new"]


def test_a_crowd_that_accepts_everything_shows_no_winner():
    results = grown(lambda item: item >= 0, lambda item: item >= 0)
    new = results.systems.set_index("system").loc["new"]
    assert new["high"] - new["low"] > 80 and not results.comparisons["significant"].any()
