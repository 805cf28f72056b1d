import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from crowdjury import analyze, inspect
from crowdjury.cli.analyze import app
from crowdjury.errors import InputError
from crowdjury.files.writing import write_text


def batch(**columns):
    """One HIT, done by three workers and then by a fourth who was rejected."""
    common = {"HITId": "H", "AssignmentId": list("1234"), "WorkerId": list("abcd"), "Reward": "$0.10"}
    common |= {"AssignmentStatus": ["Approved", "Approved", "Submitted", "Rejected"], "WorkTimeInSeconds": 24}
    return pd.DataFrame(common | {name.replace("_", ".", 2): cells for name, cells in columns.items()})


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def labels(report, *keys):
    return report.verdicts[[*keys, "label"]].to_numpy().tolist()


SHUFFLED = batch(
    Input_nc="olive oil",
    Input_model1="t5",
    Input_model2="gpt",
    Answer_q1=["yes", "no", "no", "yes"],
    Answer_q2=["yes", "yes", "no", "no"],
)


def test_a_pattern_credits_each_answer_to_its_system_and_rejected_work_is_left_out():
    report = analyze(SHUFFLED, columns={"label": "Answer.q{n}", "system": "Input.model{n}", "item": "Input.nc"})
    assert labels(report, "item", "system") == [["olive oil", "t5", 0], ["olive oil", "gpt", 1]]
    assert report.unused[["line", "reason"]].to_numpy().tolist() == [[4, "rejected work"]]
    assert report.evaluations[0].facts["Hourly wage, over all work"] == "$15.00"


def test_a_mapping_file_names_systems_that_the_results_do_not(tmp_path):
    text = 'label = "Answer.q{n}"\n[[answers]]\nn = 1\nsystem_name = "old"\n[[answers]]\nn = [2]\nsystem_name = "new"'
    results, mapping = write_text(tmp_path / "b.csv", SHUFFLED.to_csv()), write_text(tmp_path / "map.toml", text)
    systems = json.loads(command("analyze", results, "--map", mapping, "--json"))["systems"]
    assert [(row["system"], row["score"]) for row in systems] == [("new", 100), ("old", 0)]
    found = json.loads(command("inspect", results, "--json"))
    assert (found["assignments"], found["hits"], found["workers"]) == (4, 1, 4)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("tu"), st.booleans()), min_size=1, max_size=6),
    st.booleans(),
)
def test_every_slot_is_one_output_of_its_own_system(slots, with_text):
    cells = {}
    for n, (system, text, good) in enumerate(slots, 1):
        cells |= {f"Input_model{n}": system, f"Input_text{n}": text, f"Answer_ok{n}": good}
    columns = {"label": "Answer.{criterion}{n}", "system": "Input.model{n}"} | (
        {"text": "Input.text{n}"} if with_text else {}
    )
    report = analyze(batch(**cells), columns=columns)
    assert labels(report, "criterion", "system") == [["ok", system, good] for system, _, good in slots]
    assert set(report.verdicts["votes"]) == {3}


@pytest.mark.parametrize(
    "answers",
    [
        {"Answer_good_yes": [True, True, False, False], "Answer_good_no": [False, False, True, True]},
        {"Answer_taskAnswers": [json.dumps([{"good": {"yes": v, "no": not v}}]) for v in (True, True, False, False)]},
        {"Answer_taskAnswers": [repr([{"good": v}]) for v in (True, True, False, False)]},
    ],
)
def test_crowd_elements_answers_are_one_column(answers):
    assert analyze(batch(**answers), columns={"label": "Answer.good"}).verdicts[
        ["label", "support"]
    ].to_numpy().tolist() == [[1, 2]]


def test_the_first_vote_is_the_first_submitted_and_a_later_download_wins():
    times = [f"Sun Nov 07 {time} 2021" for time in ("01:10:00 PST", "01:50:00 PDT", "03:00:00 PST", "04:00:00 PST")]
    early = batch(Answer_ok=[0, 1, 0, 0]).assign(WorkerId=list("aacd"), SubmitTime=times)
    late = early.iloc[[2]].assign(AssignmentStatus="Rejected")
    assert analyze([early, late]).verdicts[["label", "votes"]].to_numpy().tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("frame", "mapping", "said"),
    [
        (SHUFFLED, {}, "Say which answers are the votes"),
        (SHUFFLED.drop(columns=["HITId", "WorkerId"]), {}, "lacks HITId and WorkerId"),
        (SHUFFLED, {"label": "Answer.p{n}"}, "No column .* fits 'Answer.p{n}'"),
        (SHUFFLED, {"label": "Answer.q{n}", "n": [1, 3]}, "with n = 3"),
        (SHUFFLED, {"label": "Answer.q{n}", "system": "Input.modle{n}"}, "Did you mean 'Input.model1'"),
        (SHUFFLED, {"label": "Answer.q{n}", "answers": [{"n": 1}, {"n": [1, 2]}]}, "'Answer.q1' twice"),
        (SHUFFLED, {"label": "Answer.q{n}", "answers": [{"n": 1, "system_name": "x"}, {"n": 2}]}, "some answers only"),
        (batch(Answer_taskAnswers="[{"), {}, "line 1: Answer.taskAnswers is not JSON"),
    ],
)
def test_a_mapping_that_does_not_fit_says_why(frame, mapping, said):
    with pytest.raises(InputError, match=said):
        analyze(frame, mapping=mapping)


def test_inspect_pools_numbered_columns_and_splits_checkboxes():
    found = inspect(SHUFFLED.assign(**{"Answer.tags": ["a|b", "a", "{}", ""]}))
    assert found.answers == {"Answer.q{n}": {"no": 4, "yes": 4}, "Answer.tags": {"a": 2, "b": 1}}
    assert "Input.model{n}" in found.text() and "rejected: 1" in found.text()


def test_inspect_proposes_the_files_own_columns():
    assert inspect(SHUFFLED).command.endswith("--column 'label=Answer.q{n}' --column 'system=Input.model{n}'")
