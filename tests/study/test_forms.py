"""A form of the user's own, from `study.toml` to the report and the export."""

import json
import re
from collections.abc import Sequence

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.analysis import scorers
from crowdjury.analysis.scorers.rating import RatingScorer
from crowdjury.hits.content import PlainText
from crowdjury.hits.items import Item, Output
from crowdjury.hits.pages.answers import parse_submission, posted_fields
from crowdjury.hits.questions import KINDS, AnswerError, Question
from crowdjury.hits.study import load_study
from crowdjury.hits.study_file import toml_value
from crowdjury.hits.units import units_of
from crowdjury.rehearsal.person import Person
from tests.study.lab import new_study, open_lab, outputs, pages_of, scores, votes_per_output

QUESTIONS = {
    "ok": {"kind": "yes_no"},
    "why": {"kind": "text", "when": {"ok": "no"}},
    "fluent": {"kind": "rating", "low": 0, "high": 3, "points": {"0": "garbled", "3": "native"}},
    "fault": {"kind": "category", "categories": ["none", "facts", "style"]},
    "errors": {"kind": "categories", "categories": {"facts": "untrue", "style": "clumsy"}, "optional": True},
    "better": {"kind": "choice"},
    "clear": {"kind": "yes_no", "about": "item"},
    "comment": {"kind": "text", "about": "page", "optional": True},
}


def form(*names):
    return [{"name": name, "prompt": f"{name}?", **QUESTIONS[name]} for name in names]


def plain(*arguments, **options):
    return outputs(*arguments, **options).drop(columns="label")


def exported(folder, name):
    crowdjury.export(folder)
    return [json.loads(line) for line in (folder / "export" / name).read_text(encoding="utf-8").split("\n") if line]


def test_a_mixed_form_added_to_the_study_file_is_planned_rehearsed_reported_and_exported(folder):
    new_study(folder, plain(6, each=1))
    with (folder / "study.toml").open("a", encoding="utf-8") as file:
        for question in form(*QUESTIONS):
            file.write(
                "\n[[questions]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in question.items())
            )
    assert "acceptable" not in crowdjury.preview(folder)[1].read_text(encoding="utf-8")
    plan, status = crowdjury.plan(folder), crowdjury.run(folder, simulate=True)
    assert (status.state, status.spent, plan.forecast is None) == ("done", plan.cost, False)
    votes, report = crowdjury.record(folder).votes, crowdjury.report(folder)
    asked = votes["criterion"].value_counts()
    assert asked[["ok", "fluent", "fault", "better", "clear"]].tolist() == [36, 36, 36, 18, 18]
    assert (
        asked["why"]
        == (votes.query("criterion == 'ok'")["label"] == 0).sum()
        == len(report.comments) - asked["comment"]
    )
    assert set(report.systems["criterion"]) >= {"ok", "fluent", "fault", "errors", "better"}
    assert len(exported(folder, "responses.jsonl")) == len(votes)
    pd.testing.assert_frame_equal(crowdjury.analyze(folder / "export").systems, report.systems)


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([{"kind": "slider", "prompt": "?"}], "kind must be one of yes_no"),
        ([{"kind": "yes_no"}], "Question 1 needs a prompt"),
        ([{"kind": "yes_no", "prompt": "?"}, *form("fluent")], "Question 1 needs a name"),
        (form("ok", "ok"), "Two questions are named 'ok'"),
        (form("why", "ok"), "when must name one earlier question"),
        ([*form("ok"), {**form("why")[0], "when": {"ok": "maybe"}}], "'maybe' must be one of yes, no"),
        ([{**form("ok")[0], "high": 7}], "only a question of kind rating has this key"),
        ([{**form("ok")[0], "promt": "?"}], "Did you mean questions.1.prompt"),
        ([{**form("better")[0], "about": "output"}], "about pair, not output"),
        ([{"kind": "category", "prompt": "?"}], "Name at least two"),
        (form("comment"), "needs a question that is not about the page"),
    ],
)
def test_a_slip_in_a_form_is_named(folder, questions, message):
    with pytest.raises(CrowdjuryError, match=message):
        new_study(folder, plain(), questions=questions)


class Percent(Question):
    """A kind of question from outside the package: a typed number, stored as text such as "40%"."""

    scale = "percent"
    answer_seconds = 5

    @property
    def rating_range(self):
        return 0, 100

    def parse(self, posted: Sequence[str]):
        if not re.fullmatch(r"\d\d?|100", posted[0]):
            raise AnswerError("is no percent")
        return f"{posted[0]}%"

    def post(self, value):
        return [value.removesuffix("%")]

    def known(self, label):
        return (self.parse([label]),)

    def invent(self, merits):
        return f"{round(100 * merits[0])}%"

    def simulate(self, right, accuracy, draw):
        return right[0]

    def answer_schema(self):
        return {"type": "integer"}


class PercentScorer(RatingScorer):
    scale = "percent"

    @classmethod
    def number(cls, label):
        return float(label.removesuffix("%"))


def test_a_kind_of_question_from_outside_the_package_runs_from_init_to_the_report(folder, tmp_path, monkeypatch):
    (tmp_path / "percent.html").write_text(
        '<input name="{{ name }}" type="number" aria-labelledby="{{ name }}-prompt">'
    )
    monkeypatch.setattr(Percent, "template_folder", tmp_path)
    monkeypatch.setitem(KINDS, "percent", Percent)
    monkeypatch.setitem(scorers.SCORERS, "percent", PercentScorer)
    frame = plain(5, each=1)
    truth = frame.assign(label=frame["system"].map({"alpha": "90", "beta": "40"}))
    new_study(folder, frame, questions=[{"kind": "percent", "prompt": "How much is true?"}], simulate__truth=truth)
    assert 'type="number"' in crowdjury.preview(folder)[1].read_text(encoding="utf-8")
    assert crowdjury.run(folder, simulate=True).spent == crowdjury.plan(folder).cost
    assert scores(folder) == {"alpha": 90, "beta": 40}
    assert {row["value"] for row in exported(folder, "responses.jsonl")} == {"90%", "40%"}


def test_written_text_indented_code_and_a_templates_own_field_are_kept_exactly(lab, folder):
    text, code = "  two  spaces\n\n\tand\u00a0more \n", "    if x:\r\n        y  = 1"

    class Typist(Person):
        def answer_page(self, hit_id):
            return {"r0f0": [text.replace("\n", "\r\n")], "mood": ["=calm"]}, 30

    new_study(folder, plain(1, ["alpha"], each=1).assign(output=code), "write", write__writers=1, collect__votes=1)
    lab.publish(folder)
    lab.work(lab.hire(folder, "typist", Typist))
    lab.finish(folder, lab.hire(folder, "judge"))
    assert set(crowdjury.record(folder).outputs["text"]) == {text, code}
    assert text in [row["value"] for row in exported(folder, "responses.jsonl")]
    assert [(row["field"], row["value"]) for row in exported(folder, "fields.jsonl")] == [("mood", "=calm")]
    assert crowdjury.report(folder).fields["value"].tolist() == ["=calm"]


def test_pairs_leave_no_output_out_and_a_units_id_does_not_depend_on_the_others():
    theirs = [
        Output(system, n, PlainText(f"{system}{n}")) for system, count in (("a", 3), ("b", 1)) for n in range(count)
    ]
    pairs = units_of(Item("x", PlainText("x"), tuple(theirs)), {"pair"}, 0)
    assert {output.source for unit in pairs for output in unit.outputs} == {"a0", "a1", "a2", "b0"}
    more = (*theirs, Output("a0", 1, PlainText("new")))
    ids = [
        {unit.id for unit in units_of(Item("x", PlainText("x"), given), {"output", "pair"}, 0)}
        for given in (tuple(theirs), more)
    ]
    assert ids[0] < ids[1]


@pytest.mark.parametrize("collect", [{"way": "adaptive"}, {"until": "width", "width": 1}])
def test_erasing_a_writer_as_judging_opens_ends_no_study_early(lab, folder, collect):
    lab.publish(
        new_study(folder, plain(4, ["alpha"], each=1), "write", write__writers=2, collect=collect, pay__cap="50")
    )
    lab.work(lab.hire(folder, "w1"), lab.hire(folder, "w2"))
    crowdjury.poll(folder)
    lab.publish(folder)
    crowdjury.erase(folder, crowdjury.record(folder).written["worker"].iloc[0])
    lab.finish(folder, *(lab.hire(folder, name) for name in "abcd"))
    record = crowdjury.record(folder)
    assert (record.votes["item"].nunique(), len(record.written), 0 in votes_per_output(folder)) == (4, 4, False)


COLLECTS = [
    {},
    {"votes": 2},
    {"way": "thrifty"},
    {"way": "adaptive"},
    {"until": "decided", "wave": 2},
    {"until": "best", "wave": 2},
]
FORMS = [(), ("ok", "why", "comment"), ("fluent", "better"), ("fault", "errors", "clear"), ("comment", "ok", "fluent")]


@pytest.mark.parametrize(
    ("task", "names", "collect", "holds", "events"),
    [
        ("pairwise", (), {}, "outputs", ["exclude", "erase", "erase", "stop"]),
        ("write", ("ok", "why", "comment"), {"way": "thrifty"}, "item", ["nothing", "nothing", "erase"]),
    ],
)
def test_a_study_ends_whole_whatever_befalls_its_workers(tmp_path, task, names, collect, holds, events):
    assert see_through(tmp_path, task, names, collect, holds, events, seed=6) == "ended whole"


@pytest.mark.slow
@settings(max_examples=25, phases=[Phase.generate])
@given(
    task=st.sampled_from(["accept", "write", "likert", "pairwise", "rank"]),
    names=st.sampled_from(FORMS),
    collect=st.sampled_from(COLLECTS),
    holds=st.sampled_from(["outputs", "item", "document"]),
    events=st.lists(st.sampled_from(["exclude", "erase", "stop", "nothing"]), min_size=2, max_size=4),
    seed=st.integers(0, 99),
)
def test_any_study_is_refused_before_spending_or_ends_whole(
    tmp_path_factory, task, names, collect, holds, events, seed
):
    see_through(tmp_path_factory.mktemp("any"), task, names, collect, holds, events, seed)


def see_through(root, task, names, collect, holds, events, seed):
    frame = plain(3, ("alpha", "beta", "gamma") if task == "rank" else ("alpha", "beta"), each=1).assign(document="one")
    with open_lab(root) as lab, pytest.MonkeyPatch.context() as environment:
        for name, value in lab.env.items():
            environment.setenv(name, value)
        lab.fund(100_000)
        if collect.get("way") == "adaptive":  # it gives up on a vote that nobody is left to cast, by the real clock
            collect = collect | {"stall_minutes": 1e-9}
        chosen = {"questions": form(*names), "collect": collect, "seed": seed, "pay__cap": "500", "write__writers": 2}
        try:
            folder = new_study(root / "study", frame, task, page__holds=holds, **chosen)
            lab.publish(folder)
        except CrowdjuryError:
            assert not lab.hits()
            return "refused"
        crowd, erased = [lab.hire(folder, f"worker {n}", accuracy=0.8) for n in range(8)], set()
        for event in events:
            lab.work(*crowd[: len(crowd) // 2], seconds=45)
            people = crowdjury.review(folder, worker_ids=True).workers.query("not excluded")["worker"].tolist()
            if event == "stop":
                crowdjury.stop(folder)
            elif people and event == "exclude":
                crowdjury.review(folder, exclude=[people[seed % len(people)]])
            elif people and event == "erase":
                erased.add(people[seed % len(people)])
                crowdjury.erase(folder, people[seed % len(people)])
            lab.publish(folder)
        status = lab.finish(folder, *crowd)
        assert status.spent == lab.spent()
        check_whole(lab, folder, erased)
        return "ended whole"


def check_whole(lab, folder, erased):
    """Every answer that the market holds is in the export, and each unit has the votes that its policy asked for."""
    pages, keys, paid = pages_of(folder), {hit["HITId"]: hit["RequesterAnnotation"] for hit in lab.hits()}, []
    for work in lab.assignments():
        if work["WorkerId"] not in erased:
            stage, units = pages[keys[work["HITId"]]]
            read = parse_submission(work["Answer"], stage.form, units)
            values = [answer.value for answer in read.answers if answer.value is not None]
            assert len(values) == len(posted_fields(work["Answer"])) - 1  # all but the order
            paid += map(json.dumps, values)
    assert sorted(json.dumps(row["value"]) for row in exported(folder, "responses.jsonl")) == sorted(paid)

    record, study = crowdjury.record(folder), load_study(folder)
    votes, collect = record.votes[~record.votes["excluded"]], study.settings.collect
    for question in (question for question in record.questions if question.required):
        own = votes[votes["criterion"] == question.name] if question.name else votes
        held = own.drop_duplicates(["unit", "worker"]).groupby("unit")["label"]
        if collect.way == "adaptive":
            assert own["item"].nunique() == 3
        elif collect.way == "thrifty":
            assert held.agg(lambda labels: len(labels) == 3 or labels.value_counts().max() == 2).all()
        else:
            assert set(held.size()) <= {collect.votes}
        if collect.until == "all" and question.about == "output":
            assert len(own[["item", "system", "output"]].drop_duplicates()) == len(record.outputs)
