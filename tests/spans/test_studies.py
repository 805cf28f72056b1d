"""Studies with spans, from their files to the export, with a simulated crowd."""

import json

import pandas as pd
import pytest

import crowdjury
from crowdjury.errors import StudyError
from tests.study.lab import new_study

SENTENCE = "Das ist der Satz {} der Fassung {}, und er geht noch eine ganze Weile weiter, bis er endet."
ERROR = {"text": "Weile", "severity": "major", "category": "Style/Awkward"}
SUGGESTED = [{"text": "Satz", "severity": "minor"}]


def translations(systems="ab", documents=2, **more):
    rows = [
        (f"{document}.{n}", system, f"Sentence {document}.{n}.", SENTENCE.format(f"{document}.{n}", system), document)
        for document in range(documents)
        for n in range(2)
        for system in systems
    ]
    return pd.DataFrame(rows, columns=["item", "system", "input", "output", "document"]).assign(**more)


@pytest.fixture(scope="module")
def rehearsed(tmp_path_factory):
    """A finished MQM study with a test and practice, in which system b has one major error in every segment."""
    folder, frame = tmp_path_factory.mktemp("mqm"), translations()
    truth = frame.assign(label=frame["system"].map({"a": "none", "b": json.dumps([ERROR])}))
    test = pd.DataFrame(
        {"item": ["One.", "Two."], "output": ["Eins, aber falsch.", "Zwei."], "label": ["falsch", "none"]}
    )
    practice = pd.DataFrame({"item": ["Three."], "output": ["Vier."], "label": ["Vier"], "why": ["It is three."]})
    settings = {
        "simulate__accuracy": [1, 1],
        "simulate__workers": 3,
        "collect__votes": 2,
        "mqm__weights": {"minor": 1, "major": 7},
    }
    new_study(folder, frame, "mqm", simulate__truth=truth, workers__test=test, page__practice=practice, **settings)
    crowdjury.run(folder, simulate=True)
    return folder


def test_an_mqm_rehearsal_finds_the_true_penalties_and_its_export_gives_the_same_report(rehearsed):
    folder, report = rehearsed, crowdjury.report(rehearsed)
    assert report.systems[["system", "score"]].to_numpy().tolist() == [["a", 0], ["b", 7]]
    assert report.agreement.set_index("statistic").loc["Span F1", "value"] == 1

    crowdjury.export(folder)
    (folder / "alone.csv").write_bytes((folder / "export" / "votes.csv").read_bytes())
    for source in (folder / "export", folder / "alone.csv"):
        again = crowdjury.analyze(source)
        assert again.systems["score"].tolist() == [0, 7]
        assert again.tables["error_categories"][["category", "errors"]].to_numpy().tolist() == [["Style/Awkward", 8]]
        assert crowdjury.analyze(source, weights={"Style": 2}).systems["score"].tolist() == [0, 2]
    assert pd.read_csv(folder / "export" / "spans.csv")["text"].tolist() == ["Weile"] * 8


def test_a_plan_says_how_precise_the_penalties_will_be(rehearsed):
    assert "best score of 2.8," in crowdjury.plan(rehearsed, difference=1).forecast.basis  # a fifth of two major errors


def test_an_esa_study_is_ranked_by_its_scores_and_takes_a_later_system(folder):
    new_study(folder, translations(prefill=json.dumps(SUGGESTED)), "esa", simulate__workers=4)
    crowdjury.run(folder, simulate=True)
    crowdjury.add(folder, translations("c", prefill="[]"))
    crowdjury.run(folder, simulate=True)
    report = crowdjury.report(folder)
    assert report.systems["criterion"].tolist() == ["score"] * 3
    assert sorted(report.tables["errors"]["system"]) == ["a", "b", "c"]
    assert len(report.findings) == 1


def test_suggested_spans_come_from_a_column_and_are_checked_before_anything_is_spent(tmp_path):
    frame = translations(prefill=[SUGGESTED, []] * 4)
    frame.to_json(tmp_path / "outputs.jsonl", orient="records", lines=True)
    study = crowdjury.init(tmp_path / "good", tmp_path / "outputs.jsonl", task="esa")
    assert [json.loads(output.content.prefill) for output in study.items[0].outputs] == [SUGGESTED, []]
    with pytest.raises(StudyError, match=r"a's output for .*prefill has 'Haus', which is not in the text"):
        crowdjury.init(tmp_path / "bad", translations(prefill='[{"text": "Haus", "severity": "minor"}]'), task="esa")


def test_the_same_question_counts_hallucinations_and_its_checks_catch_a_careless_worker(lab, folder):
    question = {
        "kind": "spans",
        "prompt": "Mark what the article does not support.",
        "severities": ["unsupported"],
        "categories": ["invented", "contradicted"],
        "weights": {"unsupported": 1},
        "missing": "off",
    }
    frame = translations(documents=5).drop(columns="document")
    checks = frame[frame["system"] == "a"].assign(output=lambda rows: "Erfunden. " + rows["output"], label="Erfunden")
    new_study(folder, frame, questions=[question], quality__checks=checks, workers__test=False, inputs__per_system=1)
    lab.publish(folder)
    lab.work(lab.hire(folder, "careful"), lab.hire(folder, "careless", careless=True))
    crowdjury.poll(folder)
    assert sorted(crowdjury.record(folder).workers["excluded"]) == [False, True]


def test_a_model_marks_errors_by_quoting_them_and_is_checked_against_people(rehearsed, server):
    server.answer = lambda texts: {"q1": [ERROR | {"in_input": False}] if "Fassung b" in texts["output"] else []}
    answers = crowdjury.judge(rehearsed, model="marker", base_url=server.url, confirm=True).answers
    assert "Non-translation: The segment is too garbled" in server.bodies[0]["messages"][0]["content"]
    assert [(s["start"], s["end"]) for s in json.loads(answers["label"].max())] == [(64, 69)]
    judged = crowdjury.report(rehearsed).judge_systems
    assert judged[["system", "judge_score"]].to_numpy().tolist() == [["a", 0], ["b", 7]]
