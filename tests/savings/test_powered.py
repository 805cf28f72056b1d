from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from crowdjury.analysis.powered import powered
from crowdjury.analysis.results import evaluate_run
from tests.savings.crowd import JUDGES, judged, majority_rate, record

ENDS = ["score", "low", "high"]


def rescored(study, score):
    return replace(study, outputs=study.outputs.assign(judge_score=score))


@pytest.mark.parametrize(("judge", "least", "most"), [("good", 45, 85), ("useless", -10, 5), ("biased", 20, 60)])
def test_intervals_cover_whatever_the_judge_and_only_an_informed_one_saves(judge, least, most):
    rates = np.repeat([0.956, 0.654], 15)
    studies = (judged(seed, JUDGES[judge], sample=40, items=200, rates=[rate]) for seed, rate in enumerate(rates))
    found, truth = pd.concat(powered(study).systems for study in studies), 100 * majority_rate(rates)
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.9
    assert least < found["saving"][rates < 0.9].mean() < most


def test_the_score_is_the_regression_of_people_on_the_judge_at_the_judges_mean():
    study = judged(0, JUDGES["good"], sample=40, items=200, rates=(0.5,))
    people = evaluate_run(study).verdicts.groupby("item")["label"].mean().to_numpy(float)
    judge = study.outputs.groupby("item")["judge_score"].mean().to_numpy()
    line = sm.OLS(people, sm.add_constant(judge[:40])).fit()
    found = powered(study).systems.iloc[0]
    assert found["score"] == pytest.approx(100 * line.predict([1, judge.mean()])[0])
    assert found["human_score"] == pytest.approx(100 * people.mean())


def test_the_judges_scale_and_direction_do_not_matter():
    study = judged(1, JUDGES["good"], sample=30, items=100)
    flipped = rescored(study, 7 - 300 * study.outputs["judge_score"])
    np.testing.assert_allclose(powered(flipped).systems[ENDS], powered(study).systems[ENDS])


def test_one_wild_score_outside_the_sample_moves_little():
    study = judged(2, JUDGES["good"], sample=30, items=100)
    wild = rescored(study, study.outputs["judge_score"].mask(study.outputs.index == 999, 1e9))
    np.testing.assert_allclose(powered(wild).systems[ENDS], powered(study).systems[ENDS], atol=1)


@pytest.mark.parametrize(("sample", "judge"), [(5, JUDGES["good"]), (30, lambda rng, world: world.item * 0)])
def test_a_tiny_sample_or_a_constant_judge_leaves_peoples_scores_alone(sample, judge):
    study = judged(3, judge, sample=sample, items=60)
    found, alone = powered(study), evaluate_run(study)
    np.testing.assert_allclose(found.systems[ENDS], alone.systems[ENDS])
    np.testing.assert_allclose(found.comparisons[["low", "high"]], alone.comparisons[["low", "high"]])


@pytest.mark.parametrize("scale", ["rating", "choice"])
def test_a_judge_narrows_ratings_and_choices(scale):
    rng = np.random.default_rng(4)
    quality = rng.normal([3.2, 2.8], 0.7, (300, 2))
    outputs = pd.DataFrame({"item": np.arange(600) // 2, "system": ["x", "y"] * 300, "judge_score": quality.ravel()})
    votes = outputs[:120].merge(pd.DataFrame({"worker": range(3)}), how="cross")
    votes["label"] = np.clip(votes.pop("judge_score") + rng.normal(0, 0.3, 360), 1, 5)
    if scale == "choice":
        sides = votes.pivot(index=["item", "worker"], columns="system", values="label").reset_index()
        votes = sides.assign(system_a="x", system_b="y", label=np.where(sides["x"] > sides["y"], "a", "b"))
    study = record(outputs, votes, scale=scale, rating_range=(1, 5) if scale == "rating" else None)
    found, alone = powered(study), evaluate_run(study)
    for ours, theirs in ((found.systems, alone.systems), (found.comparisons, alone.comparisons)):
        assert ((ours["high"] - ours["low"]) < 0.8 * (theirs["high"] - theirs["low"])).all()
        assert ((theirs["low"] < ours["high"]) & (ours["low"] < theirs["high"])).all()
