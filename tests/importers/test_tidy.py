import json

import pandas as pd
import pytest

from crowdjury import analyze, inspect
from crowdjury.errors import InputError
from crowdjury.files.writing import write_text


def votes(labels, header="label", **more):
    """Three workers on each item, in turn."""
    count = range(len(labels))
    return pd.DataFrame(
        {"item": [n // 3 for n in count], "worker": [f"w{n % 3}" for n in count], header: labels, **more}
    )


def test_the_command_prints_json_and_writes_verdicts(cli, tmp_path):
    path = write_text(tmp_path / "v.csv", "Task;Annotator;Vote\n007;a;Yes\n007;b;TRUE\n007;c;0\nNA;a;no\nNA;b;1\n")
    found = json.loads(cli("analyze", path, "--json", "--verdicts", tmp_path / "out.csv").stdout)
    assert found["votes"] == 5
    assert [(row["score"], row["n"], row["undecided"]) for row in found["systems"]] == [(100, 1, 1)]
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "item,label,status,votes,support",
        "007,1,decided,3,2",
        "NA,,tied,2,1",
    ]


def test_the_votes_are_never_overwritten(tmp_path):
    path = write_text(tmp_path / "v.csv", votes([1, 1, 0]).to_csv())
    with pytest.raises(InputError, match="would destroy"):
        analyze(path, verdicts=path)


def test_a_dataframes_whole_numbers_come_back_as_numbers():
    verdicts = analyze(votes([2, 2, 0, 3, 3, 3])).verdicts
    assert verdicts[["item", "label"]].to_dict("list") == {"item": [0, 1], "label": [2, 3]}


@pytest.mark.parametrize(
    ("frame", "options", "scale"),
    [
        (votes(["yes", "no", "NA"]), {}, "binary"),
        (votes(["yes", "no", "unsure"]), {}, "categorical"),
        (votes([0, 1, 2]), {}, "categorical"),
        (votes([0, 1, 2]), {"scale": "rating"}, "rating"),
        (votes([0, 1, 2]), {"rating_range": (0, 4)}, "rating"),
        (votes([0, 1, 2]), {"lower_is_better": True}, "rating"),
        (votes([0, 25, 100]), {}, "rating"),
        (votes([0, 25, 100]), {"method": "plurality"}, "categorical"),
        (votes([*range(21)]), {}, "categorical"),
        (votes([0, 1, 2], "rating"), {}, "rating"),
        (votes([0, 1, 2], "rating"), {"method": "model"}, "categorical"),
        (votes(["1,5", "2", "3"]), {}, "rating"),
        (votes(["good", "bad", "good"]), {"relabel": {"good": "yes", "bad": "no"}}, "binary"),
        (votes(["A", "tie", "right"], system_a="x", system_b="y"), {}, "choice"),
    ],
)
def test_the_kind_of_label_is_recognised(frame, options, scale):
    assert analyze(frame, **options).evaluations[0].results.scale == scale


@pytest.mark.parametrize("labels", [[72, 85, 91], [12, 30, 41], [*range(99)], [-40, 0, 35]])
def test_numbers_that_may_be_ratings_or_categories_are_not_guessed(labels):
    with pytest.raises(InputError, match=r"--scale rating .* --scale categorical"):
        analyze(votes(labels))


@pytest.mark.parametrize(("repeats", "label", "count"), [("first", 1, 3), ("last", 0, 3), ("all", 0, 5)])
def test_repeated_votes_are_reported_and_the_chosen_ones_count(repeats, label, count):
    frame = pd.DataFrame({"item": "x", "worker": list("abcaa"), "label": [1, 1, 0, 0, 0]})
    report = analyze(frame, repeats=repeats)
    assert (report.verdicts["label"].tolist(), report.votes) == ([label], count)
    assert "voted again on the same output 2 times" in report.notes[0]


def test_rows_that_cannot_be_used_are_counted_and_named(tmp_path):
    frame = votes(["yes"] * 30, status="Approved").astype(str)
    frame.loc[1, "label"], frame.loc[2, "worker"], frame.loc[5, "label"], frame.loc[9, "status"] = (
        "",
        "",
        "yse",
        "Rejected",
    )
    report = analyze(write_text(tmp_path / "v.csv", frame.to_csv(index=False)))
    assert report.votes == 26
    assert sorted(report.unused["line"]) == [3, 4, 7, 11]
    assert "Left out 1 row of v.csv: the label, such as 'yse', is not yes or no (line 7)." in report.notes


def test_criteria_in_columns_and_systems_in_parts():
    frame = votes([1, 2, 3, 5, 5, 5], "fluency", meaning=[4] * 6, model="m", size=[7] * 3 + [70] * 3, comment="hm")
    systems = analyze(frame, criteria=["fluency", "meaning"], system=["model", "size"]).systems
    assert systems[["criterion", "system", "score"]].to_numpy().tolist() == [
        ["fluency", "m (size 70)", 5],
        ["fluency", "m (size 7)", 2],
        ["meaning", "m (size 7)", 4],
        ["meaning", "m (size 70)", 4],
    ]


def test_systems_that_are_numbers_can_be_dropped():
    assert analyze(votes([1] * 6, system=[7] * 3 + [70] * 3), drop_systems=[70]).systems["system"].tolist() == [7]


def test_a_column_for_each_worker():
    frame = pd.DataFrame({"item": ["x", "y"], "ann_kim": [1, 0], "ann_lee": [1, 0], "ann_max": [0, None]})
    report = analyze(frame, columns={"label": "ann_{worker}"})
    assert (report.verdicts["label"].tolist(), report.workers["worker"].tolist()) == ([1, 0], ["kim", "lee", "max"])


def test_a_choice_may_name_the_winner_even_when_the_systems_are_called_a_and_b():
    frame = votes(["A", "A", "A"], system_a=["A", "B", "B"], system_b=["B", "A", "A"])
    assert analyze(frame).systems[["system", "wins"]].to_numpy().tolist() == [["A", 3], ["B", 0]]


def test_an_id_that_only_numbers_the_rows_is_not_the_item():
    frame = votes([1, 1, 0]).drop(columns="item").assign(id=range(3), source="same text")
    assert analyze(frame).verdicts["votes"].tolist() == [3]


def test_several_files_are_analysed_together(tmp_path):
    first = write_text(tmp_path / "a.csv", "item,worker,label\nx,a,1\nx,b,0\n")
    second = write_text(tmp_path / "b.jsonl", '{"task": "x", "rater": "c", "vote": true}')
    assert analyze([first, second]).verdicts[["label", "votes"]].to_numpy().tolist() == [[1, 3]]


def test_written_files_show_no_worker_id_unless_asked(tmp_path):
    frame = votes([0, 1, 1, 1, 0, 0]).replace({"w0": "A3SECRETID"})
    for worker_ids in (False, True):
        analyze(frame, exclude_workers=["A3SECRETID"], out=tmp_path, worker_ids=worker_ids)
        assert any(b"A3SECRETID" in path.read_bytes() for path in tmp_path.iterdir()) == worker_ids
    assert (tmp_path / "scores.svg").exists()


@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (votes([1, 1, 0]).drop(columns="worker"), {}, "no 'worker' column.*--column worker=HEADER"),
        (votes(["x", "y", "z"], "opinion"), {}, "no 'label' column.*--criteria"),
        (votes([1, 1, 0]), {"columns": {"item": "itme"}}, "Did you mean 'item'"),
        (votes([1, 1, 0]), {"columns": {"sytem": "item"}}, "Did you mean system"),
        (votes(["", "", ""]), {}, "no usable vote.*no label"),
        (votes(["a", "c", "c"], system_a="x", system_b="y"), {}, "'c'.*--relabel"),
        (votes([f"sentence number {n}" for n in range(30)]), {}, "free text"),
        (votes([1, 1, 0], system="x"), {"drop_systems": ["y"]}, "no system 'y'"),
        (votes([0] + [1] * 29, system_a="x", system_b="y"), {}, "'0' and '1'.*--relabel"),
        (votes([1, 1, 0], excluded=["", "x", ""]), {}, "line 2: 'x' does not say whether"),
        (votes([1, 1, 0], status="REJECTED"), {}, "no usable vote.*rejected work"),
        (votes([[1, 0], [1], [0, 0]]), {}, "holds lists"),
        (votes([1, 1, 0]), {"clip": (1, 0)}, "lowest label and then the highest"),
        (votes([1, 1, 0], origin=["live", "simulated", "live"], nth=1), {}, "never share a table"),
    ],
)
def test_what_cannot_be_analysed_says_why(frame, options, said):
    with pytest.raises(InputError, match=said):
        analyze(frame, **options)


def test_inspect_counts_a_tidy_table():
    found = inspect(votes([1, 1, 0, 0, 1, 1], system="x"))
    assert (found.rows, found.items, found.workers, found.systems, found.hits) == (6, 2, 3, 1, None)
    assert found.answers == {"label": {"0": 2, "1": 4}}


@pytest.mark.parametrize(
    ("frame", "verdicts"),
    [
        (votes(["Good", "good", "bad", "good", "bad", "BAD"]), ["good", "bad"]),
        (votes(["correct", "acceptable", "acceptable", *["incorrect"] * 3]), ["acceptable", "incorrect"]),
        (votes(["N", "N", "F", "T", "T", "F"]), ["N", "T"]),
        (votes(["2", "NA", "NA", "3", "3", "2"]), [2, 3]),
        (votes(["EU", "NA", "NA"]), ["NA"]),
        (votes([1, 2, 2, 3, 3, 1], "answer"), [2, 3]),
    ],
)
def test_classes_are_neither_merged_nor_split_by_their_spelling(frame, verdicts):
    assert analyze(frame).verdicts["label"].tolist() == verdicts


def test_a_second_column_that_could_be_the_votes_is_named():
    assert "--column label=rating" in analyze(votes([1, 1, 1], rating=[1, 4, 5])).hints[-1]


def test_a_task_that_holds_many_items_is_not_taken_for_the_item():
    frame = votes([1, 1, 0, 0, 0, 1], task="qa").rename(columns={"item": "id"})
    with pytest.raises(InputError, match="'task' and 'id' could each be the item"):
        analyze(frame)
    assert analyze(frame, columns={"item": "id"}).votes == 6
    assert analyze(frame.assign(task=frame["id"], id=range(6))).votes == 6


def test_a_status_that_holds_the_votes_keeps_its_rejections():
    frame = votes(["Accepted"] * 3 + ["Rejected"] * 3, "status")
    for columns in ({}, {"label": "status"}):
        assert analyze(frame, columns=columns).systems["score"].tolist() == [50]


def test_a_file_for_each_system_or_worker(tmp_path):
    files = [
        write_text(tmp_path / name / "v.csv", f"item,worker,label\nx,w,{n}\n") for n, name in enumerate(["p", "q"])
    ]
    with pytest.raises(InputError, match=r"system=\{file\}"):
        analyze(files)
    systems = analyze(files, columns={"system": "{file}"}).systems
    assert systems[["system", "score"]].to_numpy().tolist() == [["q", 100], ["p", 0]]
    assert analyze(files, columns={"worker": "{file}"}).workers["worker"].tolist() == ["p", "q"]
