import numpy as np
import pandas as pd
import pytest

from crowdjury.analysis.quality.worker_model import fit
from crowdjury.analysis.results import evaluate
from crowdjury.errors import InputError
from tests.analysis.crowds import ballots, judged


def crowd(prior, votes_each, units=1500):
    """Of 20 workers, 0 to 4 guess and the rest know the answer 60 to 95% of the time."""
    rng, labels = np.random.default_rng(0), len(prior)
    truth, skill = rng.choice(labels, units, p=prior), np.r_[np.zeros(5), np.linspace(0.6, 0.95, 15)]
    unit, worker = np.nonzero(rng.random((units, 20)).argsort(1) < np.floor(votes_each + rng.random((units, 1))))
    label = np.where(rng.random(len(unit)) < skill[worker], truth[unit], rng.integers(labels, size=len(unit)))
    best = np.tile(np.log(prior), (units, 1))
    np.add.at(best, (unit, label), np.log1p(labels * skill / (1 - skill))[worker])
    return (unit, worker, label, labels), truth, best.argmax(1)


@pytest.mark.parametrize(
    ("prior", "votes_each"), [([0.5, 0.5], 3), ([0.1, 0.9], 3), ([0.3, 0.7], 1.5), ([0.2] * 5, 4), ([0.025] * 40, 3)]
)
def test_the_model_comes_close_to_knowing_every_workers_skill(prior, votes_each):
    votes, truth, best = crowd(prior, votes_each)
    tally = pd.crosstab(votes[0], votes[2]).to_numpy()
    plurality = (tally + np.random.default_rng(0).random(tally.shape) / 2).argmax(1)
    ours, ideal, simple = (np.mean(found == truth) for found in (fit(*votes).posterior.argmax(1), best, plurality))
    assert ours - simple > (ideal - simple) / 2 > 0


def test_workers_who_guess_carry_no_information():
    fitted = fit(*crowd([0.5, 0.5], 5)[0])
    assert fitted.information[:5].max() < 0.02 < 0.15 < fitted.information[5:].min()
    assert fitted.accuracy[:5].mean() == pytest.approx(0.5, abs=0.03)


def test_votes_stand_as_cast_where_no_two_workers_can_be_compared():
    (item, worker, label, _), *_ = crowd([0.1, 0.9], 1)
    results = evaluate(pd.DataFrame({"item": item, "worker": worker, "label": label}), "binary", method="model")
    assert list(results.verdicts["label"]) == list(label)
    assert any("without the worker model" in note for note in results.notes)


def test_a_unit_without_votes_gets_the_prior():
    fitted = fit(np.array([0, 0, 2]), np.array([0, 1, 0]), np.array([1, 1, 1]), 2, n_units=4, n_workers=3)
    assert fitted.posterior[[1, 3]] == pytest.approx(np.array([[0.25, 0.75]] * 2))
    assert list(fitted.votes) == [2, 1, 0]


def test_the_model_leaves_a_true_tie_and_an_unjudged_output_undecided():
    results = evaluate(ballots([0, 1]), "binary", method="model", outputs=pd.DataFrame({"item": [0, 1]}))
    assert list(results.verdicts["status"]) == ["tied", "unjudged"]
    assert results.verdicts["label"].isna().all()


def test_each_criterion_has_a_model_of_its_own():
    fluency, meaning = judged().assign(criterion="fluency"), judged(systems=[-2, -3]).assign(criterion="meaning")
    both = evaluate(pd.concat([fluency, meaning]).sort_values("item", kind="stable"), "binary", method="model").verdicts
    alone = evaluate(meaning, "binary", method="model").verdicts
    assert list(both.query("criterion == 'meaning'")["confidence"]) == pytest.approx(list(alone["confidence"]))


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="plurality"):
        fit(np.array([10**6]), np.array([0]), np.array([0]), 1000)


def test_a_score_that_the_model_moved_still_allows_the_plain_count():
    (item, worker, label, _), *_ = crowd([0.1, 0.9], 3, units=5000)
    votes = pd.DataFrame({"item": item, "worker": worker, "label": label})
    plain, model = (evaluate(votes, "binary", method=method).systems.iloc[0] for method in ("majority", "model"))
    assert model["low"] < plain["score"] < model["score"] - 3
