import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import crowdjury
from crowdjury.analysis.metric_agreement import agreement, automatic
from crowdjury.errors import InputError
from tests.market.in_process import command
from tests.report.records import accept_record

REFERENCES = pd.DataFrame({"item": ["a", "a", "b", "c"], "reference": ["w x y z", "p q", "w x y z", "w x y z"]})


def rouge_l(*rows, references=REFERENCES):
    return crowdjury.score(pd.DataFrame(rows, columns=["item", "system", "output"]), references, ["rouge-l"])


def test_items_weigh_the_same_however_many_outputs_they_have():
    scores = rouge_l(
        *[("a", "s", text) for text in ("p q", "p q", "w x y z", "no")], ("b", "s", "w x m n"), ("c", "s", "w x y z")
    )
    by_item = [75, 50, 100]
    low, _ = stats.t.interval(0.95, 2, np.mean(by_item), stats.sem(by_item))
    assert scores.systems.iloc[0].tolist() == ["s", 3, 6, 75, pytest.approx(low), 100]
    assert scores.notes == ()


def test_a_system_gains_no_place_by_leaving_out_a_hard_item():
    references = pd.DataFrame({"item": ["easy", "hard"], "reference": ["one two three four", "five six"]})
    rows = [("easy", "full", "one two three four"), ("hard", "full", "seven"), ("easy", "partial", "one two three")]
    scores = crowdjury.score(pd.DataFrame(rows, columns=["item", "system", "output"]), references, ["rouge-l"])
    assert scores.systems["system"].tolist() == ["full", "partial"]
    assert scores.systems["rouge-l"].round(2).tolist() == [50, 85.71]
    assert scores.notes[-1] == "Ranked by ROUGE-L on the 1 item that all share: full 100.00, partial 85.71."


def test_systems_are_ranked_and_what_is_missing_is_reported():
    scores = rouge_l(("a", "weak", ""), ("b", "weak", "w"), ("z", "lost", "w"), *[(i, "good", "w x y") for i in "abc"])
    assert scores.systems[["system", "items"]].to_numpy().tolist() == [["good", 3], ["weak", 2], ["lost", 0]]
    assert scores.systems["rouge-l"].tolist() == pytest.approx([600 / 7, 20, np.nan], nan_ok=True)
    assert scores.missing.query("system == 'weak' or lacks == 'references'").to_numpy().tolist() == [
        ["weak", "c", "outputs"],
        ["lost", "z", "references"],
    ]
    assert scores.notes[:2] == (
        "Left out for lack of references: 1 item ('z').",
        "Left out for lack of outputs from 'weak': 1 item ('c').",
    )
    assert scores.notes[-2] == "Scored 0 for being empty: 1 output."


def test_bad_requests_say_what_to_change():
    with pytest.raises(InputError, match=r"outputs are for 'A'; the references are for 'a', 'b', 'c'"):
        rouge_l(("A", "s", "w"))
    with pytest.raises(InputError, match="An output of 'a' is over 100,000 characters"):
        rouge_l(("a", "s", "w " * 50_001))
    with pytest.raises(InputError, match=r"outputs are audio files, such as 'tts/a\.wav'"):
        rouge_l(("a", "s", "tts/a.wav"))
    with pytest.raises(InputError, match=r"no metric 'bleu'\. Choose from: meteor"):
        crowdjury.score("unread.csv", "unread.csv", ["bleu"])


def test_the_command_takes_aligned_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"one": "w x\ny z\n", "two": "w\n\n", "ref1": "w x\nq\n", "ref2": "q\ny z\n"}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    arguments = ["one.txt", "two.txt", "ref1.txt", "--reference", "ref2.txt", "--per-output", "each.csv"]
    lines = command("score", *arguments, "--metric", "ROUGE_L").stdout.splitlines()
    assert [line.split()[:4] for line in lines[2:4]] == [["one", "2", "2", "100.00"], ["two", "2", "2", "33.33"]]
    assert lines[-1].startswith("rouge-l|f1|")
    assert pd.read_csv(tmp_path / "each.csv")["rouge-l"].tolist() == pytest.approx([100, 100, 200 / 3, 0])


def test_one_command_ranks_every_model_and_number_of_shots(shared):
    files = shared / "data/compounds/llm_paraphrases.csv", shared / "data/compounds/test_df.csv"
    result = json.loads(command("score", *files, "--metric", "rouge-l", "--json").stdout)
    systems = pd.DataFrame(result["systems"])
    assert (len(systems), set(systems["outputs"]), result["missing"]) == (41, {110}, [])
    assert systems["rouge-l"].is_monotonic_decreasing


def judged_outputs(items, seed=0):
    """Outputs whose acceptance rises with their overlap, and with a quality that is shared within an item."""
    chance = np.random.default_rng(seed)
    rows = []
    for item in range(items):
        ease = chance.normal()
        for system, skill in {"good": 1, "fair": 0, "poor": -1}.items():
            for nth in range(3):
                right = int(np.clip(round(2 + skill + ease + chance.normal()), 0, 4))
                text = " ".join([*"wxyz"[:right], f"other{nth}"])
                rows.append((str(item), system, text, int(right + 2 * ease + chance.normal() > 2)))
    verdicts = pd.DataFrame(rows, columns=["item", "system", "text", "label"])
    references = pd.DataFrame({"item": verdicts["item"].unique(), "reference": "w x y z"})
    return crowdjury.score(verdicts.drop(columns="label"), references, ["rouge-l"]), verdicts


def test_agreement_with_people_matches_independent_estimates():
    scores, verdicts = judged_outputs(150)
    value, label = scores.outputs["rouge-l"].to_numpy(), verdicts["label"].to_numpy()
    row = agreement(scores, verdicts).iloc[0]
    assert row["correlation"] == pytest.approx(stats.pearsonr(value, label).statistic)
    assert row["auc"] == pytest.approx(roc_auc_score(label, value))
    assert (row["n"], row["pairs"], row["pairs_agreeing"]) == (1350, 3, 3)
    draws = np.random.default_rng(0).integers(150, size=(2000, 150))
    resampled = (side.reshape(150, 9)[draws].reshape(2000, -1) for side in (value, label))
    bootstrap = np.quantile(stats.pearsonr(*resampled, axis=1).statistic, [0.025, 0.975])
    assert [row["low"], row["high"]] == pytest.approx(bootstrap, abs=0.006)


def test_agreement_that_cannot_be_estimated_is_missing_and_not_zero():
    scores, verdicts = judged_outputs(3)
    for label, decided in ((1, 27), (pd.NA, 0)):
        row = agreement(scores, verdicts.assign(label=pd.array([label] * 27, dtype="Int64"))).iloc[0]
        assert (row["n"], row["pairs"]) == (decided, 0)
        assert row[["correlation", "low", "high", "auc"]].isna().all()


def test_a_study_is_scored_on_all_its_outputs_and_not_the_sampled_ones():
    record = accept_record({"s": 1}, items=1, per_system=1, metrics=("rouge-l",))
    references = record.outputs[["item", "text"]].rename(columns={"text": "reference"})
    everything = pd.concat([record.outputs, record.outputs.assign(text="unsampled")])
    scores = automatic(replace(record, all_outputs=everything, references=references))
    assert scores.systems[["outputs", "rouge-l"]].iloc[0].tolist() == [2, 50]
    assert automatic(record) is None


def test_test_sets_that_reuse_ids_keep_their_own_references():
    outputs = pd.DataFrame({"dataset": ["A", "B"], "id": "1", "output": ["cat sat", "dog ran"]})
    references = outputs.drop(columns="output").assign(reference=["dog ran", "cat sat"])
    assert crowdjury.score(outputs, references, ["rouge-l"]).systems[["items", "rouge-l"]].to_numpy().tolist() == [
        [2, 0]
    ]


def test_lines_that_do_not_align_are_refused_and_inputs_are_never_overwritten(tmp_path):
    (outputs := tmp_path / "t5.txt").write_text("a b\ne f\n")
    (references := tmp_path / "gold.txt").write_text("a b\nc d\ne f\n")
    with pytest.raises(InputError, match="same number of lines"):
        crowdjury.score(outputs, references, ["rouge-l"])
    with pytest.raises(InputError, match="would destroy"):
        crowdjury.score(references, references, ["rouge-l"], per_output=references)


def test_a_missing_column_of_references_names_their_own_option():
    outputs = pd.DataFrame({"item": ["x"], "output": "a b"})
    with pytest.raises(InputError, match="--reference-column reference=HEADER"):
        crowdjury.score(outputs, pd.DataFrame({"item": ["x"], "human": "a b"}), reference_columns={})
