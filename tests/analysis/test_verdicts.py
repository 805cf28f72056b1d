from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdjury.analysis.results import evaluate
from crowdjury.errors import InputError
from tests.analysis.crowds import ballots, judged

TABLES = ("verdicts", "systems", "comparisons", "agreement", "workers", "position", "exclusions", "disputed")


def labels(results):
    return [None if pd.isna(label) else label for label in results.verdicts["label"]]


@given(st.lists(st.text("abc", min_size=1, max_size=7), min_size=1, max_size=8), st.none() | st.integers(1, 7))
def test_majority_and_plurality_agree_with_counting_by_hand(units, quorum):
    majority, plurality = [], []
    for unit in units:
        (leader, most), (_, second), *_ = [*Counter(unit).most_common(), (None, 0)]
        size = max(len(unit), quorum or 0)
        majority.append(leader if 2 * most > size else None)
        plurality.append(leader if most > second + size - len(unit) else None)
    assert labels(evaluate(ballots(*units), "categorical", quorum=quorum)) == majority
    assert labels(evaluate(ballots(*units), "categorical", quorum=quorum, method="plurality")) == plurality


def test_an_undecided_output_is_never_a_no():
    votes = ballots([1, 1, 0], [1, 1], [0, 0, 1], [1, 0], [1], [1, 0, 1, 0])
    results = evaluate(votes, "binary", quorum=3, outputs=pd.DataFrame({"item": range(8)}))
    assert labels(results) == [1, 1, 0, None, None, None, None, None]
    assert list(results.verdicts["status"][2:7]) == ["decided", "incomplete", "incomplete", "tied", "unjudged"]
    row = results.systems.iloc[0]
    assert row["score"] == pytest.approx(200 / 3)
    assert list(row[["n", "undecided", "floor", "ceiling"]]) == [3, 5, 25, 87.5]


def test_without_a_quorum_one_vote_decides():
    assert labels(evaluate(ballots([1], [1, 0]), "binary")) == [1, None]


def test_a_tie_label_goes_to_ties_but_not_to_outputs_that_wait_for_votes():
    results = evaluate(ballots("xyz", "xy", "xxy"), "categorical", quorum=3, tie_label="unsure")
    assert labels(results) == ["unsure", None, "x"]
    assert results.systems.set_index("label")["score"].to_dict() == {"unsure": 50, "x": 50, "y": 0, "z": 0}


def test_built_majorities_give_their_exact_percentages():
    sizes = {"one": (526, 550), "two": (440, 525), "three": (231, 315)}
    frames = [ballots(*[[1, 0, int(n < won)] for n in range(of)], system=name) for name, (won, of) in sizes.items()]
    assert list(evaluate(pd.concat(frames), "binary", quorum=3).systems["score"].round(2)) == [95.64, 83.81, 73.33]


def test_a_shared_text_scores_for_each_system_and_counts_once_elsewhere():
    alone = judged(systems=[1.0]).assign(entry=lambda votes: votes["output"])
    once, twice = evaluate(alone, "binary"), evaluate(pd.concat([alone, alone.assign(system="copy")]), "binary")
    assert list(twice.systems["score"]) == 2 * list(once.systems["score"])
    assert twice.votes == len(alone)
    for table in ("agreement", "workers", "disputed"):
        pd.testing.assert_frame_equal(getattr(twice, table), getattr(once, table))


def test_excluded_votes_count_only_in_the_table_of_exclusions():
    votes = ballots([1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1])
    results = evaluate(votes.assign(excluded=votes["worker"] != "w0"), "binary")
    assert results.votes == 4
    assert list(results.exclusions.loc[0, ["score", "score_all", "shift"]]) == [50, 25, -25]
    assert list(results.workers["excluded"]) == [False, True, True]
    assert evaluate(votes, "binary").exclusions.empty


@pytest.mark.parametrize("method", ["majority", "model"])
def test_row_order_and_column_types_change_nothing(method):
    votes = judged().drop(columns="seen")
    names = dict.fromkeys(("item", "system", "output", "worker", "label"), "category")
    unused = pd.concat([votes[:1].assign(system="gone", worker=99), votes]).astype(names)[1:]
    plain, shuffled = (evaluate(v, "binary", method=method) for v in (votes, unused.sample(frac=1, random_state=0)))
    for table in ("systems", "comparisons", "agreement"):
        pd.testing.assert_frame_equal(getattr(shuffled, table), getattr(plain, table))


VOTE = st.fixed_dictionaries(
    {name: st.integers(0, 2) for name in ("item", "worker", "label", "system", "system_b", "position", "criterion")}
    | {"excluded": st.booleans()}
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["binary", "categorical", "rating", "choice"])
@settings(max_examples=20)
@given(rows=st.lists(VOTE, max_size=12), model=st.booleans())
def test_any_few_votes_give_every_table_with_intervals_around_their_estimates(scale, rows, model):
    names = ["item", "worker", "label", "system", "system_b", "position", "criterion", "excluded"]
    votes = pd.DataFrame(rows, columns=names)
    if scale == "choice":
        votes = votes.rename(columns={"system": "system_a"}).assign(left="a")
    recode = {"binary": {0: 0, 1: 1, 2: 1}, "choice": {0: "a", 1: "b", 2: "tie"}}.get(scale, lambda label: label)
    method = "model" if model and scale != "rating" else "majority"
    results = evaluate(votes.assign(label=votes["label"].map(recode)), scale, method=method)
    tables = {name: getattr(results, name) for name in TABLES}
    assert all(isinstance(note, str) for note in (*results.notes, results.scope, results.signature))
    for name, column in {"systems": "score", "comparisons": "difference", "agreement": "value"}.items():
        table = tables[name].dropna(subset="low")
        assert table[column].between(table["low"] - 1e-9, table["high"] + 1e-9).all()


@pytest.mark.parametrize(
    ("votes", "scale", "options", "message"),
    [
        (ballots([1]).drop(columns="worker"), "binary", {}, "no column 'worker'"),
        (ballots([1, None]), "binary", {}, "Row 1 .* no label"),
        (ballots([1, 2]), "binary", {}, "Row 1 .* label 2"),
        (ballots([1, "good"]), "rating", {}, "'good'.* a number"),
        (ballots([1, float("inf")]), "rating", {}, "inf.* a number"),
        (ballots("ab"), "choice", {}, "no column 'system_a'"),
        (ballots(range(1001)), "categorical", {}, "limit is 1,000"),
        (ballots([1]), "binary", {"tie_label": 2}, "Choose 0 or 1"),
        (ballots([1]), "binary", {"method": "mean"}, "majority, plurality, model"),
        (ballots([1]), "binary", {"quorum": 0}, "quorum of 0"),
        (ballots([1]), "rating", {"method": "model"}, "averaged"),
        (ballots([1]), "likert", {}, "no scale 'likert'"),
    ],
)
def test_unusable_votes_are_refused_with_the_cause(votes, scale, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(votes, scale, **options)
