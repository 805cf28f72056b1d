"""Studies of rankings, best-worst choices and categories, from `init` to the export."""

import json
import random
from dataclasses import replace

import pandas as pd
import pytest

import crowdjury
from crowdjury.analysis.inference.selection import results_for
from crowdjury.errors import CrowdjuryError
from crowdjury.hits.content import PlainText
from crowdjury.hits.form import question_of
from crowdjury.hits.items import Item
from crowdjury.hits.questions import AnswerError
from crowdjury.hits.units import Unit
from tests.study.lab import new_study


def outputs(items, systems):
    """A text's last digit says how bad it is."""
    rows = [(f"item {item}", f"s{n}", f"text {item}.{n}") for item in range(items) for n in systems]
    return pd.DataFrame(rows, columns=["item", "system", "output"])


def known(items, label="a > b > c", stem="text"):
    texts = {f"output_{letter}": [f"{stem} {item}.{n}" for item in range(items)] for n, letter in enumerate("abc")}
    return pd.DataFrame({"item": [f"item {item}" for item in range(items)], **texts, "label": label})


def is_sorted(names):
    return names == sorted(names)


def asked(kind, count=4, **keys):
    question = question_of({"kind": kind, "about": "set", **keys})
    return question.on(Unit(Item("", PlainText("")), (PlainText(""),) * count))


@pytest.mark.parametrize(
    ("kind", "label", "passing", "failing", "accepted", "chance"),
    [
        ("rank", "b > a > d > c", "2,1,4,3", "1,1,4,3", 1, 1 / 24),
        ("rank", "B > a, d > c", "2,1,4,2", "2,1,3,3", 3, 2 / 24),
        ("rank", "b", "4,2,3,3", "1,1,2,3", 13, 1 / 4),
        ("best_worst", "b > a > d > c", "0,1,-1,0", "0,1,0,-1", 1, 1 / 12),
        ("best_worst", "a, b, d > c", "0,0,-1,1", "0,0,1,-1", 3, 1 / 4),
    ],
)
def test_a_known_order_may_be_partial(kind, label, passing, failing, accepted, chance):
    question, draw = asked(kind), random.Random(0)
    right = question.known(label)
    assert [question.is_right(question.parse([posted]), right) for posted in (passing, failing)] == [True, False]
    key = [question.post_in_test(answer) for answer in question.accepted(right)]
    assert len(key) == accepted and question.post_in_test(question.parse([passing])) in key
    assert question.chance(right) == pytest.approx(chance)
    for accuracy in (0, 1):
        assert {question.is_right(question.simulate(right, accuracy, draw), right) for _ in range(20)} == {accuracy}


@pytest.mark.parametrize(
    ("kind", "posted"),
    [
        *(("rank", posted) for posted in ("1,2,3", "1,2,3,5", "1,2,3,0", "1,2,3,3", "1,2,3,x", "1,2,3,٤")),
        *(("best_worst", posted) for posted in ("1,0,0,0", "1,1,-1,0", "1,2,-1,0")),
    ],
)
def test_an_answer_that_the_page_could_not_give_is_refused(kind, posted):
    with pytest.raises(AnswerError):
        asked(kind, **{"ties": False} if kind == "rank" else {}).parse([posted])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"quality__checks": known(1, "a > b")}, "line 2.*name each of A, B, C once"),
        ({"workers__test": known(1, "a > d")}, "line 2.*names 'D'"),
        ({"workers__test": known(1, "a").assign(output_d="4", output_e="5", output_f="6")}, "too many for a test"),
        ({"collect__way": "thrifty"}, "every vote moves the score"),
        ({"frame": outputs(2, range(2))}, "too few systems"),
    ],
)
def test_a_study_that_cannot_work_is_refused_at_once(tmp_path, settings, cause):
    with pytest.raises(CrowdjuryError, match=cause):
        new_study(tmp_path, **{"frame": outputs(2, range(3)), "task": "rank"} | settings)


def test_a_rehearsal_with_checks_grows_is_judged_and_is_read_back_from_its_export(tmp_path, server):
    form = [{"kind": "rank", "name": "order", "prompt": "?", "size": 3}]
    form.append({"kind": "best_worst", "name": "ends", "prompt": "?"})
    gold = {"quality__checks": known(6, "a", "check").assign(criterion="order"), "workers__test": known(3, stem="test")}
    folder = new_study(
        tmp_path / "study", outputs(6, range(4)), "rank", questions=form, collect__votes=2, simulate__workers=3, **gold
    )
    crowdjury.run(folder, simulate=True)
    crowdjury.add(folder, outputs(6, [4]), confirm=True)
    crowdjury.run(folder, simulate=True)

    def by_last_digit(texts):
        letters = sorted("ABC", key=lambda letter: texts[f"output-{letter}"][-1])
        return {"q1": [[letter] for letter in letters], "q2": {"best": letters[0], "worst": letters[-1]}}

    server.answer = by_last_digit
    judged = crowdjury.judge(folder, model="m", base_url=server.url, confirm=True, out=tmp_path / "judged.csv")
    record, report = crowdjury.record(folder), crowdjury.report(folder)
    assert record.workers["checks"].sum() > 0 and judged.requests == 2 * record.votes["unit"].nunique()
    assert len(report.systems) == 10 and report.systems["n"].max() - report.systems["n"].min() <= 4
    by_judge = report.judge_systems.set_index(["criterion", "system"])["judge_score"]
    assert (by_judge["order", "s0"], by_judge["order", "s4"], by_judge["ends", "s0"]) == (1, 3, 100)
    assert report.judge_questions["changed_with_order"].tolist() == [0, 0]
    assert report.judge_biases.query("bias == 'position'")["effect"].tolist() == pytest.approx([0, 0], abs=1e-4)

    # The researcher's answer is in a set's stored order, which is not that of its systems' names.
    ranked = record.votes.query("criterion == 'order'")
    unit, systems = next(row for row in ranked[["unit", "systems"]].to_numpy() if not is_sorted(json.loads(row[1])))
    split = record.votes.copy()
    split.loc[ranked.index[ranked["unit"] == unit], "label"] = ["[1, 2, 3]", "[3, 2, 1]"]
    answer = pd.DataFrame({"unit": [unit], "criterion": "order", "label": "[1, 2, 3]"})
    verdicts = results_for(replace(record, votes=split, adjudications=answer), record.questions[0]).verdicts
    assert verdicts.query("adjudicated")["label"].tolist() == [" > ".join(json.loads(systems))]

    crowdjury.export(folder)
    votes = (folder / "export" / "votes.csv").rename(tmp_path / "votes.csv")
    alone = crowdjury.analyze(votes, judges=tmp_path / "judged.csv")
    for table, columns in (
        ("systems", ["system", "score", "adjusted"]),
        ("position", ["effect"]),
        ("judge_questions", ["kappa"]),
    ):
        pd.testing.assert_frame_equal(getattr(alone, table)[columns], getattr(report, table)[columns])


@pytest.mark.parametrize(
    ("task", "until"), [pytest.param("rank", "decided", marks=pytest.mark.slow), ("best-worst", "best")]
)
def test_a_clear_order_stops_a_study_early(tmp_path, task, until):
    chosen = {"collect__until": until, "collect__votes": 1, "collect__wave": 8, "simulate__truth": known(30)}
    folder = new_study(tmp_path, outputs(30, range(3)), task, simulate__accuracy=[1, 1], **chosen)
    crowdjury.run(folder, simulate=True)
    record = crowdjury.record(folder)
    results = results_for(record, record.questions[0])
    assert record.stopped_early and results.items < 30 and "s0 is ahead of all others" in results.findings[0][1]


def test_the_category_preset_takes_the_users_categories(tmp_path):
    truth = outputs(2, range(2)).assign(label=["calm", "rude"] * 2)
    folder = new_study(tmp_path, truth, "category", category__categories=["calm", "rude"], simulate__accuracy=[1, 1])
    crowdjury.run(folder, simulate=True)
    (finding,) = crowdjury.report(folder).findings
    assert "calm (100%) for s0" in finding and "rude (100%) for s1" in finding
