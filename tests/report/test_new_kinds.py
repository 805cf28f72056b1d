"""A scale brings its own tables, examples and sentences, and the report states how a study was presented."""

import json
import re
from dataclasses import replace
from operator import itemgetter

import pandas as pd
import pytest

from crowdjury.analysis.conduct import PracticeFacts
from crowdjury.analysis.contributions import Mark, ScorerTable
from crowdjury.analysis.record import ListenerScreen, Measure
from crowdjury.analysis.report import page
from crowdjury.analysis.report.build import Report, build_report
from crowdjury.analysis.report.bundle import read_bundle, write_bundle
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.examples import pieces
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.analysis.results import evaluate
from crowdjury.analysis.scorers import SCORERS
from crowdjury.analysis.scorers.rating import RatingScorer
from tests.report.records import rating_record


class Highlights(RatingScorer):
    """An answer is a JSON list of spans, each of which costs the question's `weight`."""

    scale = "highlights"
    shows_examples = True
    procedure_sentence = "Workers highlighted slips."

    @classmethod
    def number(cls, label):
        return len(json.loads(label))

    def marks(self, answer):
        return [Mark(start, end, "<slip>") for start, end in json.loads(answer)]

    def tables(self, claim):
        votes = self.votes
        rows = pd.DataFrame({"worker": votes.workers[votes.worker], "cost": votes.value})
        totals = (rows.groupby("worker").sum() * self.question.settings["weight"]).reset_index()
        columns = {"Worker": itemgetter("worker"), "Cost": itemgetter("cost")}
        yield ScorerTable(name="slips", rows=totals, title="Slips by worker", columns=columns)
        yield ScorerTable(name="each_slip", rows=rows)


HIGHLIGHTS = Measure(scale="highlights", lower_is_better=True, settings={"weight": 2})


@pytest.fixture
def highlights(monkeypatch):
    monkeypatch.setitem(SCORERS, "highlights", Highlights)


def one_question(question, labels, **changes):
    record = rating_record({"x": 4, "y": 2}, items=8, **changes)
    votes = record.votes[record.votes["criterion"] == "fluency"].drop(columns="criterion")
    return replace(record, questions=(question,), votes=votes.assign(label=labels(votes)))


def test_a_scales_own_tables_and_examples_reach_the_report_and_the_export(highlights, tmp_path):
    record = one_question(HIGHLIGHTS, lambda votes: votes["system"].map({"x": "[]", "y": "[[0, 4]]"}))
    report = build_report([record])
    assert report.tables.keys() == {"slips"}
    assert report.tables["slips"]["cost"].sum() == 2 * 24
    for shown in (report.text(), report.latex(), html := page.render(report, [], [])):
        assert "Slips by worker" in shown
    assert '<mark class="slight">text</mark><sup>1</sup> 0 on item' in html
    assert "&lt;slip&gt;" in html
    assert "Workers highlighted slips." in methods(report.evaluations[0])

    for _ in range(2):  # a second export replaces the first
        write_bundle(record, tmp_path)
    assert len(pd.read_csv(tmp_path / "each_slip.csv")) == 48
    assert read_bundle(tmp_path).questions == (HIGHLIGHTS,)


def test_a_scales_own_tables_and_examples_name_no_real_worker(highlights):
    votes = pd.DataFrame({"item": [1, 2], "system": "x", "text": "Some text", "worker": "A1REAL", "label": "[[0, 4]]"})
    results = evaluate(votes, "highlights", question=HIGHLIGHTS)
    report = Report((Evaluation("votes.csv", "file", results, hide_workers=True),))
    html = page.render(report, [], [])
    assert ">Some</mark>" in html
    assert "A1REAL" not in html + "".join(frame.to_csv() for frame in report.scale_frames().values())


def test_overlapping_and_empty_marks_cut_a_text_at_code_points():
    marks = list(enumerate([Mark(0, 3), Mark(2, 4), Mark(2, 2), Mark(5, 5)], 1))
    found = [(piece.text, len(piece.marks), piece.ends) for piece in pieces("a😀bcd", marks)]
    assert found == [("a😀", 1, ()), ("", 1, (3,)), ("b", 2, (1,)), ("c", 1, (2,)), ("d", 0, ()), ("", 1, (4,))]


def test_the_listener_screen_removes_those_who_miss_the_reference_too_often():
    misses = {"never": 0, "at the limit": 3, "over it": 4}
    rows = [
        (item, system, worker, label)
        for worker, missed in misses.items()
        for item in range(20)
        for system, label in (("hidden", 89 if item < missed else 90), ("codec", 10 * missed))
    ]
    votes = pd.DataFrame([*rows, (0, "codec", "late", 15)], columns=["item", "system", "worker", "label"])
    results = evaluate(votes, "rating", question=Measure(scale="rating", screen=ListenerScreen(reference="hidden")))
    assert results.workers.query("excluded")["worker"].tolist() == ["over it"]
    assert results.systems.set_index("system")["score"]["codec"] == pytest.approx(15)
    text = methods(Evaluation("votes.csv", "file", results))
    assert "removed 1 of 3 listeners for rating the hidden reference under 90 on more than 15% of their trials" in text
    assert "It could not test 1 more" in text


def test_a_studys_methods_count_the_screened_listeners_among_the_excluded():
    question = Measure(scale="rating", rating_range=(0, 100), screen=ListenerScreen(reference="x"))
    record = one_question(question, lambda votes: 100 - 50 * (votes["worker"] == votes["worker"].iloc[0]))
    report = build_report([record])
    assert report.workers.query("excluded")["reason"].tolist() == ["failed the listener screen"]
    text, everyone = methods(report.evaluations[0]), len(record.workers)
    assert f"{everyone} workers took part, of whom 1 was excluded by the listener screen" in text
    assert f"cast by {everyone - 1} workers" in text

    failed = record.workers["worker"] == record.votes["worker"].iloc[0]
    kept = methods(build_report([replace(record, workers=record.workers.assign(overruled=failed))]).evaluations[0])
    assert "The researchers kept 1 listener who failed it" in kept
    assert f"cast by {everyone} workers" in kept

    votes = record.votes.assign(excluded=record.votes["label"] < 90)  # as when a study replaced the listener
    replaced = replace(record, votes=votes, workers=record.workers.assign(excluded=failed))
    text = methods(build_report([replaced]).evaluations[0])
    assert f"of whom 1 was excluded. The listener screen of ITU-R BS.1534 removed 1 of {everyone} listeners" in text


def test_the_hidden_reference_is_not_named_the_winner():
    record = rating_record({"hidden": 4.5, "codec": 3, "anchor": 2})
    question = Measure(scale="rating", screen=ListenerScreen(reference="hidden", least=0))
    results = evaluate(record.votes.query("criterion == 'fluency'"), "rating", question=question)
    assert results.findings[0][1] == "codec is ahead of anchor (leaving out the hidden reference)."
    assert results.systems["system"].iloc[0] == "hidden"


def test_a_later_crowd_is_screened_on_the_reference_that_it_judged_again():
    question = Measure(scale="rating", rating_range=(0, 100), screen=ListenerScreen(reference="x"))
    record = one_question(question, lambda votes: 95)
    references = record.votes[record.votes["system"] == "x"].drop_duplicates("unit")
    again = references[["item", "unit", "nth", "excluded"]].assign(addition=1)
    rejudged = pd.concat([again.assign(worker="keen", label=92), again.assign(worker="deaf", label=40)])
    report = build_report([replace(record, votes=record.votes.assign(addition=0), rejudged=rejudged)])
    assert report.tables["listener_screen"].query("removed")["worker"].tolist() == ["deaf"]
    assert report.drift["drift"].tolist() == pytest.approx([-3])


def test_the_methods_state_the_language_and_the_practice():
    record = rating_record({"x": 4, "y": 2}, items=2)
    assert not re.search("practice|fixed texts", methods(build_report([record]).evaluations[0]))
    protocol = replace(record.protocol, language="ar", practice=PracticeFacts(2, 11))
    text = methods(build_report([replace(record, protocol=protocol)]).evaluations[0])
    assert "in Arabic, machine-translated" in text
    assert re.search("2 unscored practice pages.*11 people completed the practice", text)


def test_clips_are_embedded_in_the_page_and_no_path_on_disk_is_exported(tmp_path):
    record = rating_record({"x": 4, "y": 2}, items=2)
    (clip := tmp_path / "clip.wav").write_bytes(b"RIFF")
    outputs = record.outputs.assign(text=record.outputs["system"] + ".wav", format="audio")
    record = replace(record, outputs=outputs, media={"x.wav": clip, "y.wav": tmp_path / "gone.wav"})
    html = page.render(build_report([record]), [], [])
    assert len(re.findall(r'<audio [^>]*src="data:audio/[\w-]+;base64,UklGRg=="', html)) == 2
    assert "<bdi>y.wav</bdi>, which this page does not hold" in html
    assert not any(str(tmp_path) in path.read_text() for path in write_bundle(record, tmp_path / "export"))


def test_the_export_marks_screened_votes_and_a_report_says_when_none_is_left(tmp_path):
    question = Measure(scale="rating", rating_range=(0, 100), screen=ListenerScreen(reference="x"))
    record = one_question(question, lambda votes: 100 - 50 * (votes["worker"] == votes["worker"].iloc[0]))
    write_bundle(record, tmp_path)
    votes = pd.read_csv(tmp_path / "votes.csv")
    assert votes["excluded"].tolist() == (votes["label"] == 50).tolist()
    assert "screened out" in build_report([one_question(question, lambda votes: 50)]).findings[0]
