"""Adding systems and items to a study that has been published."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.cli.main import app
from crowdjury.hits.changes.adding import read_addition, write_addition
from crowdjury.hits.creating.sources import ReadOptions
from crowdjury.hits.study import load_study
from crowdjury.rehearsal.person import Person
from tests.report.claims import Claims
from tests.study.lab import edit, new_study, outputs, pages_of

SYSTEMS = ("alpha", "beta", "gamma")
SMALL = {"simulate__workers": 3, "collect__votes": 1, "inputs__per_system": 1}


class Lenient(Person):
    def answer(self, stage, unit, number, draw):
        return super().answer(stage, unit, number, draw) + 1


def split(frame, system="gamma"):
    return frame[frame["system"] != system], frame[frame["system"] == system]


def test_a_more_lenient_crowd_does_not_lift_a_new_system(lab, folder):
    frame = outputs(6, SYSTEMS, each=1)
    frame["label"] = frame["system"].map({"alpha": 3, "beta": 2, "gamma": 2}) + frame.index // 3 % 2
    earlier, new = split(frame)
    new_study(folder, earlier, "likert", simulate__truth=frame, pay__reward="0.20", collect__votes=2)
    lab.publish(folder)
    first = lab.finish(folder, *(lab.hire(folder, name) for name in "ab"))
    before = crowdjury.record(folder).votes

    with pytest.raises(CrowdjuryError, match=r"Cost: \$2.40(.|\n)*cap goes from \$3.60 to \$7.20(.|\n)*not confirmed"):
        crowdjury.add(folder, new)
    assert not (folder / "additions").exists() and crowdjury.status(folder).cap == first.cap
    added = crowdjury.add(folder, new, confirm=True)
    assert (added.systems, added.rejudged) == (["gamma"], 6)
    assert crowdjury.add(folder, frame, confirm=True).hits == 0
    lab.publish(folder)
    status = lab.finish(folder, *(lab.hire(folder, name, Lenient) for name in "cd"))

    assert status.spent.cents - first.spent.cents == added.cost.cents == lab.spent().cents - first.spent.cents
    votes = crowdjury.record(folder).votes
    pd.testing.assert_frame_equal(votes[votes["system"] != "gamma"].drop(columns="addition"), before)
    assert not any(
        system in hit["Question"] for hit in lab.client.list_hits(MaxResults=100)["HITs"] for system in SYSTEMS
    )
    report = crowdjury.report(folder)
    scores = report.systems.set_index("system")
    assert scores["score"].to_dict() == pytest.approx({"alpha": 3.5, "beta": 2.5, "gamma": 2.5})
    assert scores.loc["gamma", "raw_score"] == 3.5 and report.drift["drift"].tolist() == [1]
    assert "Added gamma on 6 items, with 6 earlier outputs judged again (after 24 votes)" in " ".join(report.notes)
    assert status.votes == report.votes == 36

    crowdjury.export(folder)
    assert pd.read_csv(folder / "export" / "drift.csv")["drift"].tolist() == [1]
    assert crowdjury.analyze(folder / "export").systems["score"].tolist() == report.systems["score"].tolist()


def test_a_live_run_on_a_remote_market_grows_only_when_agreed_on_either_database(lab, folder, database):
    frame = outputs(2, SYSTEMS, each=1)
    earlier, new = split(frame)
    storage = {"storage__database": database} if "://" in database else {}
    live = {"live__endpoint": lab.proxy.url, "workers__test": False, "collect__votes": 1}
    new_study(folder, earlier, simulate__truth=frame, **live, **storage)
    crowdjury.publish(folder, live=True, confirm=True)
    worker = lab.hire(folder, "a")
    lab.work(worker)
    with pytest.raises(CrowdjuryError, match="not confirmed"):
        crowdjury.add(folder, new)
    added = crowdjury.add(folder, new, confirm=True)
    assert (added.run, added.hits, len(lab.hits())) == ("live", 2, 2)

    crowdjury.publish(folder, live=True, confirm=True)
    lab.work(worker)
    status = crowdjury.poll(folder)
    assert (status.state, status.votes, status.spent) == ("done", 6, lab.spent())
    assert crowdjury.record(folder).amendments[0].endswith("judged again (after 4 votes).")


def test_a_thrifty_study_takes_items_and_a_system_that_repeats_earlier_texts(folder, tmp_path):
    frame = outputs(4, SYSTEMS, each=2)
    frame.loc[(frame["system"] == "gamma") & (frame["item"] == "item 0"), "output"] = ["text 0.0", "text 0.1"]
    frame = frame.assign(label=frame.groupby("output")["label"].transform("first"))
    earlier, _ = split(frame[frame["item"] != "item 3"])
    new_study(folder, earlier, simulate__truth=frame, collect__way="thrifty", simulate__workers=3)
    crowdjury.run(folder, simulate=True)
    frame.to_csv(tmp_path / "all.csv", index=False)

    result = CliRunner().invoke(app, ["add", str(folder), str(tmp_path / "all.csv"), "--json"])
    added = json.loads(result.stdout)
    assert (added["systems"], added["items"], added["rejudged"]) == (["gamma"], 1, 4)
    assert "Not bought again: 2 outputs" in added["summary"]
    status = crowdjury.run(folder, simulate=True)
    report = crowdjury.report(folder)
    assert status.state == "done" and status.votes == report.votes
    assert report.systems["n"].tolist() == [8, 8, 8]
    assert "joined later are corrected" in Claims(folder).text

    crowdjury.backup(folder, tmp_path / "backup.zip")
    crowdjury.restore(tmp_path / "backup.zip", tmp_path / "copy")
    assert crowdjury.run(tmp_path / "copy", simulate=True).spent == status.spent


def test_a_run_takes_up_an_addition_that_was_killed_halfway(folder):
    earlier, new = split(outputs(3, SYSTEMS, each=1))
    questions = [{"name": n, "kind": k, "prompt": "Well?"} for n, k in (("ok", "yes_no"), ("better", "choice"))]
    new_study(folder, earlier.drop(columns="label"), questions=questions, **SMALL)
    first = crowdjury.run(folder, simulate=True)
    write_addition(*read_addition(folder, [new], ReadOptions()))
    assert crowdjury.report(folder).systems["system"].nunique() == 2

    status = crowdjury.run(folder, simulate=True)
    assert status.cap.cents > first.cap.cents and status.state == "done"
    assert crowdjury.add(folder, new).hits == 0
    report = crowdjury.report(folder)
    assert report.head_to_head[["wins", "losses", "ties"]].sum(axis=1).tolist() == [3] * 6
    assert report.drift["criterion"].tolist() == ["ok"]

    (folder / "additions" / "1").rename(folder / "elsewhere")
    with pytest.raises(CrowdjuryError, match=r"additions.1 is missing"):
        crowdjury.run(folder, simulate=True)


def test_a_new_system_in_a_sample_of_pairs_costs_one_share_and_meets_every_rival(lab, folder):
    frame = outputs(5, "abcdef", each=1).drop(columns="label")
    earlier, new = split(frame, "f")
    lab.publish(new_study(folder, earlier, "pairwise"))
    before = pages_of(folder)
    crowdjury.add(folder, new, confirm=True)
    lab.publish(folder)
    units = [unit for key, page in pages_of(folder).items() if key not in before for unit in page.units]
    assert sum(len(page.units) for page in before.values()) == 25
    assert sorted("".join(sorted(side[0].system for side in unit.credits)) for unit in units) == [
        f"{rival}f" for rival in "abcde"
    ]


def test_a_lab_and_a_writing_study_take_a_new_system(folder):
    earlier, new = split(outputs(2, SYSTEMS, each=1).drop(columns="label"))
    new_study(folder, earlier, "write", live__recruiter="lab", write__writers=1, simulate__accuracy=(1, 1))
    crowdjury.run(folder, simulate=True)
    with pytest.raises(CrowdjuryError, match="items are fixed"):
        crowdjury.add(folder, outputs(3, SYSTEMS, each=1))
    assert "2 more pages" in crowdjury.add(folder, new).summary
    assert crowdjury.run(folder, simulate=True).state == "done"
    assert crowdjury.report(folder).systems.set_index("system")["n"].to_dict() == dict.fromkeys([*SYSTEMS, "human"], 2)


def test_what_cannot_be_added_is_refused_before_anything_changes(lab, folder, tmp_path):
    frame = outputs(3, SYSTEMS, each=1)
    earlier, new = split(frame)
    lab.publish(new_study(folder, earlier, pay__cap="1.00"))
    for given, why in (
        (earlier.assign(output="changed"), "new system name"),
        (new.head(2), "0 gamma outputs"),
        (new.assign(input="another input"), "would change the input"),
        (new, "Raise pay.cap in study.toml to at least 1.80"),
    ):
        with pytest.raises(CrowdjuryError, match=why):
            crowdjury.add(folder, given, confirm=True)
    assert load_study(folder).systems == ["alpha", "beta"] and not crowdjury.record(folder).amendments
    edit(folder, 'cap = "1.00"', 'cap = "1.80"')
    assert crowdjury.add(folder, new, confirm=True).cap.cents == 180

    race = new_study(tmp_path / "race", earlier, collect__until="best")
    crowdjury.add(race, new)
    lab.publish(race)
    with pytest.raises(CrowdjuryError, match='until = "best"'):
        crowdjury.add(race, new.assign(system="delta"), confirm=True)
    assert load_study(race).systems == list(SYSTEMS)


def test_a_seventh_mt_bench_model_is_read_as_the_other_six_were(lab, folder, shared, tmp_path):
    data, files = shared / "data/chat/mt_bench", []
    for path in sorted((data / "model_answer").glob("*.jsonl")):
        answers = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        files.append(tmp_path / path.name)
        files[-1].write_text("".join(json.dumps(a) + "\n" for a in answers if a["question_id"] < 83), encoding="utf-8")
    crowdjury.init(folder, *files[:6], task="likert", inputs=data / "question.jsonl")
    crowdjury.init(tmp_path / "all", *files, task="likert", inputs=data / "question.jsonl")
    lab.fund(1_000_000)
    lab.publish(folder)
    added = crowdjury.add(folder, files[6], inputs=data / "question.jsonl", confirm=True)
    assert (added.systems, added.items, added.rejudged) == (["wizardlm-30b"], 0, 4)
    grown, whole = ([(i.input, set(i.outputs)) for i in load_study(f).items] for f in (folder, tmp_path / "all"))
    assert grown == whole


@pytest.mark.slow
def test_a_form_grows_twice_and_is_reported_by_domain_and_without_a_worker(folder):
    frame = outputs(4, (*SYSTEMS, "delta"), each=1).drop(columns="label")
    questions = [
        {"name": "ok", "kind": "yes_no", "prompt": "Right?"},
        {"name": "fault", "kind": "category", "prompt": "Why?", "categories": ["fact", "style"], "when": {"ok": "no"}},
        {"name": "tags", "kind": "categories", "prompt": "Which?", "categories": ["long", "rude"]},
        {"name": "why", "kind": "text", "prompt": "Anything else?", "optional": True},
        {"name": "hard", "kind": "rating", "prompt": "How hard?", "about": "item"},
    ]
    earlier = frame[frame["system"].isin(["alpha", "beta"])]
    earlier = earlier.assign(domain=earlier["item"].isin(["item 0", "item 1"]).map({True: "news", False: "law"}))
    new_study(folder, earlier, questions=questions, **SMALL)
    crowdjury.run(folder, simulate=True)
    for system in ("gamma", "delta"):
        crowdjury.add(folder, split(frame, system)[1])
        assert crowdjury.report(folder).systems["score"].notna().any()
        crowdjury.run(folder, simulate=True)
    assert {item.columns["domain"] for item in load_study(folder).items} == {"news", "law"}

    report = crowdjury.report(folder, by=["domain"])
    assert report.drift.query("criterion == 'ok'")["corrects"].tolist() == ["gamma", "delta"]
    by_domain = report.breakdown.query("criterion == 'ok'")
    assert len(by_domain) == 8 and set(by_domain.dropna(subset="raw_score")["system"]) == {"gamma", "delta"}
    assert "Drift" in report.text() and report.details
    assert Claims(folder).status.votes == report.votes

    crowdjury.review(folder, exclude=[report.workers["worker"].iloc[0]])
    assert set(crowdjury.report(folder).exclusions["system"]) == {*SYSTEMS, "delta", "all"}


def test_an_added_text_file_needs_a_line_for_each_item(folder, tmp_path):
    def lines(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    crowdjury.init(folder, lines("old.txt", "a\nb\nc\n"), inputs=lines("source.txt", "x\ny\nz\n"), per_system="all")
    with pytest.raises(CrowdjuryError, match=r"short.txt has 2 lines, but the study has 3 items. Keep a line"):
        crowdjury.add(folder, lines("short.txt", "d\nf\n"))
    with pytest.raises(CrowdjuryError, match=r"long.txt has 4 lines, but the study has 3 items.*canary"):
        crowdjury.add(folder, lines("long.txt", "canary\nd\ne\nf\n"))
    assert crowdjury.add(folder, lines("ends_empty.txt", "d\ne\n\n")).systems == ["ends_empty"]
    assert [len(item.outputs) for item in load_study(folder).items] == [2, 2, 2]
    with pytest.raises(CrowdjuryError, match=r"has no header.*items such as 'item 0'"):
        crowdjury.add(new_study(tmp_path / "named", outputs(3, each=1)), tmp_path / "ends_empty.txt")
