"""The dashboard of paid studies and rehearsals, and adjudication on each kind of question."""

import re
import socket

import pandas as pd
import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.dashboard.server import serving
from tests.dashboard.researcher import dashboard_of, outputs_on
from tests.study.lab import checks, new_study, outputs, work_live
from tests.study.test_pairing import copy_database, go_live

FORM = [
    {"name": "fault", "kind": "category", "categories": ["none", "facts", "style"]},
    {"name": "errors", "kind": "categories", "categories": ["facts", "style"]},
    {"name": "better", "kind": "choice"},
    {"name": "fluent", "kind": "rating"},
    {"name": "why", "kind": "text", "about": "page"},
]
SETTLED_AS = {"0": "style", "1": ["facts", "style"], "2": "tie"}


def test_a_rehearsal_of_a_mixed_form_is_shown_and_settled(folder):
    frame = outputs(8, each=1).drop(columns="label")
    frame.loc[frame["item"] < "item 4", "output"] = frame["item"]  # both systems gave this text
    form = [question | {"prompt": f"{question['name']}?"} for question in FORM]
    new_study(folder, frame, questions=form, collect__votes=2, quality__exclude_guessers=False)
    crowdjury.run(folder, simulate=True)
    before, votes = crowdjury.report(folder), crowdjury.record(folder).votes
    kinds = votes.query("criterion in ['fault', 'errors', 'better']").groupby(["criterion", "unit"])["label"].nunique()
    split = kinds[kinds > 1].index
    assert set(split.get_level_values("criterion")) == {"fault", "errors", "better"}

    with dashboard_of(folder) as researcher:
        assert "play money" in researcher.text("")
        assert "only simulated people" in researcher.post("invite", data={"name": "ann"}).text
        assert len(outputs_on(researcher.page("outputs?only=commented&words=SIMULATED"))) > 0
        assert researcher.queues() == [len(split), 0, 0]
        for _ in split:
            (number,) = researcher.page("adjudication").xpath("//form[@id='task']/input[@name='question']/@value")
            researcher.settle("undecided", answer=SETTLED_AS[number])
        assert researcher.queues() == [0, 0, len(split)]

    report = crowdjury.report(folder)
    settled = report.verdicts[report.verdicts["adjudicated"].eq(True)]
    assert set(zip(settled["criterion"], settled["label"], strict=True)) == {
        ("fault", "style"),
        ("errors", '["facts", "style"]'),
        ("better", "tie"),
    }
    on_split = votes[pd.MultiIndex.from_frame(votes[["criterion", "unit"]]).isin(split)]
    assert len(settled) == len(on_split) / 2  # a shared text is settled for each of its outputs
    style = [
        each.systems.query("criterion == 'fault' and label == 'style'")["count"].sum() for each in (before, report)
    ]
    assert style[1] - style[0] == (settled["criterion"] == "fault").sum()
    assert not report.systems["undecided"].any()
    unsettled = [each.systems.query("criterion in ['better', 'fluent']")["score"].tolist() for each in (before, report)]
    assert unsettled[0] == unsettled[1]
    assert report.agreement.equals(before.agreement)
    crowdjury.export(folder)
    assert crowdjury.analyze(folder / "export").text() == report.text()


def test_a_live_crowd_study_from_invitation_to_exclusion(folder):
    go_live(folder, outputs(3), quality__exclude_guessers=False)
    work_live(folder, "ann", "bob", accuracy=1)
    work_live(folder, "cat", accuracy=0, pages=2)
    crowdjury.poll(folder)
    with dashboard_of(folder) as researcher:
        progress = researcher.text("")
        assert re.search(r"People can work now.*8 of 9 pages.*Expected finish.*Spent\$0.80", progress)
        assert "/join/" in researcher.post("invite", data={"name": "dan", "country": "GB"}).text
        assert re.search(r"ann.*bob.*cat.*dan not started", researcher.text("people"))
        assert researcher.queues() == [0, 20, 0]
        (text,) = researcher.settle("split", answer="yes")
        researcher.settle("settled", answer="yes" if text.endswith(".5") else "no")
        assert "1 had its verdict overruled" in " ".join(crowdjury.report(folder).notes)

        researcher.post("exclude", data={"person": "cat"})
        assert researcher.queues() == [0, 0, 0]  # the votes that count now agree
        assert "settled" not in " ".join(crowdjury.report(folder).notes)
        researcher.post("keep", data={"person": "cat"})
        assert researcher.queues() == [0, 19, 1]


def test_a_run_in_postgresql_is_shown_and_settled(folder, postgres_url):
    unsure = {"collect__votes": 2, "simulate__accuracy": [0.6, 0.6], "quality__exclude_guessers": False}
    new_study(folder, outputs(2), storage__database=postgres_url, **unsure)
    crowdjury.run(folder, simulate=True)
    with dashboard_of(folder) as researcher:
        tied = researcher.queues()[0]
        (text,) = researcher.settle("undecided", answer="yes")
        assert researcher.queues() == [tied - 1, 0, 1]
        assert "settled as Acceptable" in researcher.text(f"outputs?words={text}")


def test_a_copy_that_lacks_an_adjudication_is_out_of_step(lab, folder, tmp_path):
    lab.publish(new_study(folder, outputs(1), collect__votes=2, quality__checks=checks(1)))
    lab.work(lab.hire(folder, "ann", accuracy=1), lab.hire(folder, "bob", accuracy=0))
    crowdjury.poll(folder)
    copy_database(folder / ".crowdjury" / "study.db", tmp_path / "old.db")
    with dashboard_of(folder) as researcher:
        people = map(researcher.text, researcher.page("people").xpath("//tbody//a/@href"))
        assert sorted(len(re.findall(r"missed Answered .*? is right", person)) for person in people) == [0, 2]
        assert "on another market" in researcher.text("people")
        researcher.settle("undecided", answer="yes")
    crowdjury.poll(folder)  # the next step tells the market
    copy_database(tmp_path / "old.db", folder / ".crowdjury" / "study.db")
    with pytest.raises(CrowdjuryError, match="out of step"):
        crowdjury.poll(folder)


def test_a_study_without_a_run_or_a_port_in_use_is_refused(folder):
    with pytest.raises(CrowdjuryError, match="has not been published"), serving(new_study(folder)):
        pass
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(CrowdjuryError, match="Choose another"):
        serving(folder, port=taken.getsockname()[1]).__enter__()
