import json
import tomllib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.hits.study import load_study
from crowdjury.hits.study_file import toml_value, validate, write_settings
from tests.study.lab import edit, new_study, outputs


def test_one_file_per_system_gives_the_papers_protocol(cli, tmp_path, folder):
    for system in ("first", "second"):
        rows = [("olive oil", f"oil {system} way {n % 4}") for n in range(7)]
        pd.DataFrame(rows, columns=["nc", "paraphrase"]).to_csv(tmp_path / f"{system}.csv", index=False)
    made = json.loads(cli("init", folder, tmp_path / "first.csv", tmp_path / "second.csv", "--json").stdout)
    assert made["systems"] == ["first", "second"]
    study = load_study(folder)
    assert len(study.items[0].outputs) == 10
    settings = study.settings
    assert (settings.pay.reward, settings.collect.votes, settings.workers.min_approval) == ("0.10", 3, 99)
    assert settings.workers.countries == ["US", "CA", "GB"]
    assert "noun compound" in settings.page.instructions


def test_other_text_gets_general_wording_and_shows_its_input(folder):
    frame = pd.DataFrame({"item": "007", "input": "Why is the sky blue?", "system": ["a", "b", "c"], "output": "NA"})
    study = crowdjury.init(folder, frame)
    assert "compound" not in study.settings.page.instructions
    assert (study.items[0].name, study.items[0].input.text) == ("007", "Why is the sky blue?")
    assert [output.content.text for output in study.items[0].outputs] == ["NA"] * 3


def test_too_few_outputs_are_named_and_nothing_is_written(folder):
    with pytest.raises(CrowdjuryError, match=r"'item 3' has 4 beta outputs but each system needs 5"):
        crowdjury.init(folder, outputs().iloc[:-1])
    assert not folder.exists()


def test_a_system_missing_from_an_item_is_too_few(folder):
    with pytest.raises(CrowdjuryError, match=r"'item 3' has 0 beta outputs"):
        crowdjury.init(folder, outputs().iloc[:-5])


def test_the_sample_follows_the_seed_and_not_the_order_of_items(tmp_path):
    frame = outputs(6, each=9)
    reordered = frame.sort_values(["system", "item"], ascending=False, kind="stable")
    first, same = (crowdjury.init(tmp_path / name, f).items for name, f in (("a", frame), ("b", reordered)))
    assert first == same
    assert set(first) != set(crowdjury.init(tmp_path / "c", frame, settings={"seed": 1}).items)


def test_init_overwrites_neither_a_study_nor_the_users_file(folder):
    folder.mkdir()
    outputs().to_csv(folder / "outputs.csv", index=False)
    before = (folder / "outputs.csv").read_bytes()
    crowdjury.init(folder, folder / "outputs.csv")
    assert (folder / "outputs.csv").read_bytes() == before
    with pytest.raises(CrowdjuryError, match="already exists"):
        crowdjury.init(folder, outputs())


def test_init_without_files_lays_out_a_table_to_fill(folder):
    assert crowdjury.init(folder) is None
    with pytest.raises(CrowdjuryError, match="no rows"):
        crowdjury.plan(folder)
    outputs().to_csv(folder / "outputs.csv", index=False)
    assert crowdjury.plan(folder).hits == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("# reward =", "rewrad =", "no key pay.rewrad. Did you mean pay.reward"),
        ("seed = 0", "votes = 5", "Did you mean collect.votes"),
        ("[quality]", "[qualty]", "Did you mean quality"),
        ('# reward = "0.10"', "reward = 0.105", "pay.reward: '0.105' is not an amount"),
        ('"GB"', '"England"', "not a two-letter"),
        ("votes = 3", "votes = 0", "collect.votes"),
        ('task = "accept"', 'task = "sort"', "task must be one of"),
        ("seed = 0", "seed = = 0", "not valid TOML.*line"),
        ('# database = "postgresql://me', 'database = "postgresql://me:hunter2', "password does not belong"),
    ],
)
def test_a_slip_in_the_study_file_is_named(folder, old, new, message):
    edit(new_study(folder), old, new)
    with pytest.raises(CrowdjuryError, match=message) as caught:
        crowdjury.plan(folder)
    assert "hunter2" not in str(caught.value)


def test_uk_means_gb(folder):
    assert load_study(new_study(folder, workers__countries=["uk"])).settings.workers.countries == ["GB"]


@pytest.mark.parametrize("task", ["accept", "write", "likert", "pairwise"])
@given(text=st.text(min_size=1, max_size=40))
def test_a_written_study_file_reads_back_the_same(task, text):
    given = {"task": task, "inputs": {"outputs": "o.csv"}, "page": {"instructions": text.replace("\r\n", "\n")}}
    settings = validate(given, where="")
    assert validate(tomllib.loads(write_settings(settings)), where="") == settings


@given(st.dictionaries(st.text(max_size=8), st.lists(st.integers(-9, 9), max_size=2), max_size=3))
def test_any_key_survives_in_an_inline_table(value):
    assert tomllib.loads(f"v = {toml_value(value)}")["v"] == value


def test_plan_gives_cost_fees_and_a_warning_about_low_pay(folder):
    new_study(folder, outputs(110), pay__reward="0.05")
    plan = crowdjury.plan(folder)
    assert (plan.hits, plan.assignments, str(plan.cost), str(plan.cap)) == (110, 330, "$16.50", "$24.75")
    assert any("$7.50 an hour" in warning and "pay.reward to 0.10" in warning for warning in plan.warnings)
    assert str(crowdjury.plan(folder, endpoint="amazon-live").cost) == "$19.80"


@pytest.mark.parametrize(
    ("task", "rows", "message"),
    [
        ("accept", {"output": ["x"], "label": ["maybe"]}, "line 2.*'maybe'"),
        ("accept", {"output": ["x", "x"], "label": ["yes", "no"]}, "line 3.*another label"),
        ("likert", {"output": ["x"], "label": ["7"]}, "line 2.*1 to 5"),
        ("pairwise", {"output_a": ["x"], "output_b": ["y"], "label": ["c"]}, "a, b, tie"),
    ],
)
def test_a_bad_known_answer_is_named_by_line(folder, task, rows, message):
    with pytest.raises(CrowdjuryError, match=message):
        new_study(folder, outputs().drop(columns="label"), task, workers__test=pd.DataFrame({"item": "q", **rows}))


def test_a_soft_line_break_in_a_test_question_is_no_fault(folder):
    test = pd.DataFrame({"item": ["q"], "output": ["two\vlines"], "label": ["yes"]})
    assert len(load_study(new_study(folder, workers__test=test)).design.test) == 1


def test_a_missing_file_is_named_before_anything_is_written(folder):
    with pytest.raises(CrowdjuryError, match=r"no file nope\.csv"):
        crowdjury.init(folder, outputs(), settings={"inputs.references": "nope.csv"})
    assert not folder.exists()


def test_an_item_with_nothing_to_compare_is_refused(folder):
    with pytest.raises(CrowdjuryError, match="'item 3' has outputs of too few systems"):
        crowdjury.init(folder, outputs().iloc[:-5], task="pairwise", per_system="all")


def test_a_stated_encoding_holds_for_the_test_file_in_later_commands_too(tmp_path, folder):
    for name in ("outputs.csv", "test.csv"):
        (tmp_path / name).write_text("item,system,output,label\nвопрос,a,ответ,yes\n", encoding="cp1251")
    crowdjury.init(
        folder, tmp_path / "outputs.csv", encoding="cp1251", settings={"workers.test": tmp_path / "test.csv"}
    )
    study = load_study(folder)
    assert study.design.test[0].unit.outputs[0].text == study.items[0].outputs[0].content.text == "ответ"


def test_a_check_that_would_stand_out_for_lacking_a_reference_is_refused(tmp_path):
    frame = outputs(2).assign(reference="the right answer")
    check = pd.DataFrame({"item": ["another"], "output": ["x"], "label": ["no"]})
    with pytest.raises(CrowdjuryError, match=r"line 2.*stand out for having no reference"):
        new_study(tmp_path / "a", frame, page__show_reference=True, quality__checks=check)
    study = new_study(tmp_path / "b", frame, page__show_reference=True, quality__checks=check.assign(reference="y"))
    assert load_study(study).design.checks[0].unit.item.reference.text == "y"


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"task": "best_worst"}, "best-worst"),
        ({"task": "MQM"}, "mqm"),
        ({"settings": {"questions": [{"kind": "yes-no"}]}}, "yes_no"),
    ],
)
def test_a_name_that_is_nearly_right_gets_a_suggestion(folder, given, meant):
    with pytest.raises(crowdjury.CrowdjuryError, match=f"Did you mean {meant}"):
        crowdjury.init(folder, outputs(), **given)
