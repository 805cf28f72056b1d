"""Each way of collecting, through boto3, the market and the worker site."""

import pytest

import crowdjury
from crowdjury.errors import CrowdjuryError
from tests.savings.studies import labelled_outputs
from tests.study.lab import new_study, votes_per_output


def publish_with_a_crash(lab, folder):
    """Publish, failing just after the market has made a new HIT, and publish again. Two crashes are enough."""
    if lab.proxy.faults["refuse_after"] >= 2:
        return lab.publish(folder)
    lab.proxy.fail("CreateHITWithHITType", "refuse_after")
    try:
        lab.publish(folder)
    except CrowdjuryError:
        lab.proxy.rule = lambda *_: None
    return lab.publish(folder)


@pytest.mark.parametrize(
    ("collect", "items", "counts", "most_cents"),
    [
        pytest.param({"collect__way": "thrifty"}, 2, {2, 3}, 55, marks=pytest.mark.slow),
        ({"collect__way": "adaptive", "collect__budget": 2.1}, 2, {1, 2, 3}, 42),
        ({"collect__way": "thrifty", "collect__until": "decided", "collect__wave": 8}, 20, {0, 2, 3}, 400),
    ],
)
def test_three_workers_finish_through_crashes_and_nobody_is_asked_twice(
    lab, tmp_path, collect, items, counts, most_cents
):
    folder = new_study(tmp_path / "study", labelled_outputs(0, (0.95, 0.15), items), **collect)
    lab.publish(folder)
    people = [lab.hire(folder, name, accuracy=0.88) for name in "abc"]
    for _ in range(40):
        lab.work(*people, seconds=600)
        crowdjury.poll(folder)
        if (status := publish_with_a_crash(lab, folder)).state == "done":
            break
    assert status.state == "done" and lab.proxy.faults["refuse_after"] and status.hits == len(lab.hits())
    assert votes_per_output(folder) == counts
    assert status.spent == lab.spent() and status.spent.cents == status.votes <= most_cents  # a cent a vote, as before

    text = " ".join(crowdjury.report(folder).text().split())
    assert ("worker model" in text) == (collect["collect__way"] == "adaptive")
    assert ("topped early" in text) == ("collect__until" in collect)


def test_a_system_that_cannot_win_leaves_the_pages(lab, tmp_path):
    outputs = labelled_outputs(0, (0.9, 0.9, 0.001), items=10)
    folder = new_study(tmp_path / "study", outputs, collect__until="best", collect__wave=5, collect__votes=1)
    lab.publish(folder)
    assert lab.finish(folder, lab.hire(folder, "a", accuracy=1)).votes == 5 * 15 + 5 * 10
    systems = crowdjury.report(folder).systems.set_index("system")
    assert systems["left_after"].fillna(10).to_dict() == systems["items"].to_dict() == {"s0": 10, "s1": 10, "s2": 5}


def test_follow_ups_stop_at_the_cap(lab, tmp_path):
    folder = new_study(tmp_path / "study", labelled_outputs(0, items=3), collect__way="thrifty", pay__cap="0.90")
    lab.publish(folder)
    lab.work(lab.hire(folder, "rusher", pace=0.1))  # paid, excluded and replaced, which uses up the cap
    with pytest.raises(CrowdjuryError, match=r"paused.*cap of \$0.90"):
        lab.finish(folder, *(lab.hire(folder, name, accuracy=0.8) for name in "abc"))
    assert lab.spent().cents == 90


def test_people_judge_only_the_sample_and_the_report_uses_the_judge(lab, tmp_path):
    outputs = labelled_outputs(0, items=60)
    scores = outputs.assign(score=outputs["label"].eq("yes") * 1).drop(columns="label")
    settings = {"collect__judge_scores": scores, "collect__sample": 12, "collect__votes": 1}
    lab.publish(folder := new_study(tmp_path / "study", outputs, **settings))
    assert lab.finish(folder, lab.hire(folder, "a", accuracy=1)).hits == 12
    found = crowdjury.report(folder).systems.set_index("system").loc["s1"]
    whole = 100 * scores.groupby("system")["score"].mean()["s1"]
    assert abs(found["score"] - whole) < abs(found["human_score"] - whole) and found["saving"] > 50
