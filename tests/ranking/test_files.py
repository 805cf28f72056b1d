"""Rankings and best-worst answers from elsewhere, in the shapes that people have them."""

import json

import pandas as pd
import pytest

import crowdjury
from crowdjury.errors import InputError

# Four answers about w, x, y and z, with 1 for the best. Two of them tie a pair, and write that in different ways.
RANKS = pd.DataFrame([[1, 2, 3, 4], [2, 1, 4, 3], [1, 1, 3, 4], [1, 2, 2, 3]], columns=list("wxyz"))
MEAN_RANKS = {"w": 1.375, "x": 1.75, "y": 3.125, "z": 3.75}
WHO = pd.DataFrame({"item": ["i1", "i1", "i2", "i2"], "worker": ["ann", "bob"] * 2})
ORDERS = ["w > x > y > z", "x>w>z>y", "w = x > y > z", "w > x = y > z"]
LONG = WHO.join(RANKS).melt(list(WHO), var_name="system", value_name="rank")
TUPLES = pd.DataFrame([list("wxyzwz"), list("zyxwxz"), list("vwxywy"), list("vwxywv")])
BEST_WORST = {"w": 75, "x": 25, "y": -25, "v": -50, "z": -100}


def scores(report):
    return dict(zip(report.systems["system"], report.systems["score"], strict=True))


def wmt():
    systems = {f"system{n}Id": name for n, name in enumerate(RANKS, 1)}
    ranks = RANKS.set_axis([f"system{n}rank" for n in range(1, 5)], axis=1)
    known = {"srclang": "de", "trglang": "en", "srcIndex": WHO["item"], "documentId": -1, "judgeId": WHO["worker"]}
    frame = pd.DataFrame(known | systems).join(ranks)
    return pd.concat([frame, frame[:1].assign(srcIndex="skipped", **dict.fromkeys(ranks, -1))])


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (LONG, {}),
        (LONG.assign(rank=LONG["rank"] - 1).rename(columns={"rank": "score"}), {"scale": "ranking"}),
        (LONG.assign(rank=-LONG["rank"]), {"scale": "ranking", "lower_is_better": False}),
        (WHO.join(RANKS), {}),
        (WHO.join(RANKS.add_prefix("rank_")), {}),
        (WHO.join(RANKS.add_prefix("Q_")), {"scale": "ranking", "columns": {"label": "Q_{system}"}}),
        (WHO.assign(ranking=ORDERS), {}),
        (WHO.assign(ranking=[json.dumps([t.split("=") for t in o.replace(" ", "").split(">")]) for o in ORDERS]), {}),
        (WHO.assign(systems='["w", "x", "y", "z"]', label=list(map(json.dumps, RANKS.to_numpy().tolist()))), {}),
        (wmt(), {}),
    ],
)
def test_every_shape_of_rankings_gives_the_same_mean_ranks(frame, options, tmp_path):
    frame.to_csv(tmp_path / "votes.csv", index=False)
    report = crowdjury.analyze(tmp_path / "votes.csv", **options)
    assert list(scores(report).items()) == list(MEAN_RANKS.items())
    assert (report.votes, report.evaluations[0].results.scale) == (4, "ranking")
    assert "4 votes by 2 workers on 2 items and 4 systems" in " ".join(report.hints)


def by_system():
    """A row for each system of each tuple, which says whether it was the best and whether the worst."""
    rows = [(n, "ann", name, name == b, name == w) for n, (*names, b, w) in TUPLES.iterrows() for name in names]
    return pd.DataFrame(rows, columns=["item", "worker", "system", "best", "worst"])


def as_signs():
    frame = by_system()
    return frame.assign(label=frame["best"].astype(int) - frame["worst"]).drop(columns=["best", "worst"])


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (TUPLES.set_axis(["Item1", "Item2", "Item3", "Item4", "BestItem", "WorstItem"], axis=1), {}),
        (
            TUPLES.iloc[:, :4].set_axis([f"model_{c}" for c in "abcd"], axis=1).assign(best=[*"ACBB"], worst=[*"DADA"]),
            {},
        ),
        (
            pd.DataFrame({"systems": TUPLES.iloc[:, :4].agg(";".join, axis=1), "best": TUPLES[4], "worst": TUPLES[5]}),
            {},
        ),
        (by_system(), {}),
        (as_signs(), {"scale": "best_worst"}),
    ],
)
def test_every_shape_of_best_worst_answers_gives_the_same_counts(frame, options):
    report = crowdjury.analyze(frame, **options)
    assert (scores(report), report.votes) == (BEST_WORST, 4)


def test_ratings_that_only_resemble_ranks_stay_ratings():
    criteria = WHO.assign(fluency=[1, 1, 3, 1], style=[2, 1, 1, 1], depth=[2, 3, 1, 1])
    assert crowdjury.analyze(criteria).evaluations[0].results.scale == "rating"
    assert crowdjury.analyze(LONG.assign(rank=LONG["rank"] + 3)).evaluations[0].results.scale == "rating"


def test_a_dropped_system_leaves_the_others_ranked_among_themselves():
    assert scores(crowdjury.analyze(LONG, drop_systems=["w"])) == {"x": 1.125, "y": 2.125, "z": 2.75}


def test_two_sets_on_one_item_are_told_apart_by_a_column_or_refused():
    twice = LONG.assign(set=LONG["item"], item="i")
    assert scores(crowdjury.analyze(twice, repeats="all")) == MEAN_RANKS
    with pytest.raises(InputError, match=r"already placed 'w'.*column 'set'"):
        crowdjury.analyze(twice.drop(columns="set"), scale="ranking")


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pd.DataFrame([list("wxyzwq")], columns=["Item1", "Item2", "Item3", "Item4", "Best", "Worst"]), "not both in"),
        (WHO.assign(ranking="w > x > w"), "one system twice"),
        (WHO.assign(systems='["w", "x", "y"]', label="[1, 2]"), "an entry for each of its 3 systems"),
        (WHO.assign(systems='["w", "x", "y"]', label="[1, 1, -1]"), "1 for the best system"),
    ],
)
def test_a_faulty_answer_is_refused_by_name(frame, cause):
    with pytest.raises(InputError, match=cause):
        crowdjury.analyze(frame)


def test_a_judges_rankings_are_checked_in_whatever_shape_and_order_they_come():
    judge = pd.DataFrame({"item": ["i1", "i2"], "judge": "model", "ranking": ["z > y > x > w", "w = x > y > z"]})
    (row,) = crowdjury.analyze(LONG, judges=judge).judge_questions.to_dict("records")
    assert (row["units"], row["alike"]) == (2, 25)
