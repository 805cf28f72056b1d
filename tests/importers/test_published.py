"""Other people's studies and results files, read with documented options alone."""

import json
import re

import pandas as pd
import pytest

from crowdjury import analyze, inspect
from crowdjury.errors import InputError


def published(path):
    return pd.read_csv(path, dtype={"system": str, "item": str}, keep_default_na=False)


def test_webnlg_2020s_170_means_and_sds(shared):
    folder = shared / "data" / "evals" / "webnlg2020"
    both = published(folder / "published.csv").merge(
        analyze(folder / "ratings.csv").systems, on=["system", "criterion"]
    )
    raw = both["score_x"] == "raw"
    assert len(both) == 170
    assert both["score_y"].where(raw, both["z"]).tolist() == pytest.approx(both["mean"].tolist(), abs=0.00051)
    assert both["sd_y"].where(raw, both["z_sd"]).tolist() == pytest.approx(both["sd_x"].tolist(), abs=0.00051)


def test_the_reprohum_studys_wins_losses_and_kappa(shared):
    folder = shared / "data" / "evals" / "reprohum_paraphrase_meaning"
    report = analyze(folder / "ratings.csv", trap="distractor", drop_systems=["golds", "inputs"])
    columns = ["system", "wins", "losses"]
    assert (
        report.systems[columns].to_numpy().tolist() == published(folder / "published.csv")[columns].to_numpy().tolist()
    )
    assert round(report.agreement.set_index("statistic").loc["Fleiss' kappa", "value"], 3) == 0.539
    assert report.workers["excluded"].sum() == 3


def test_the_dialogue_studys_11208_labels(shared):
    folder = shared / "data" / "evals" / "dialogue_plausibility"
    verdicts = analyze(folder / "ratings.csv", clip=(-1, 1), tie_label=0, repeats="all").verdicts
    both = published(folder / "published_item_labels.csv").merge(verdicts, on=["criterion", "system", "item"])
    assert (both["label_x"] == both["label_y"]).sum() == len(verdicts) == 11_208


def test_real_results_files_give_their_known_counts(shared):
    folder = shared / "data" / "batches"
    expected = json.loads((folder / "expected.json").read_bytes())
    with pytest.raises(InputError, match="lacks HITId, AssignmentId, WorkerId"):
        inspect(folder / "partial_pipe_multivalue.csv")
    del expected["partial_pipe_multivalue.csv"]
    for name, counts in expected.items():
        found = inspect(folder / name)
        for column, values in counts.pop("answers", {}).items():
            pooled = (
                re.sub(r"\d+ \.\. .*", "{n}", column) if column.startswith("Answer.") else f"Answer.{column.split()[0]}"
            )
            assert found.answers[pooled] == values, (name, column)
        if "nonempty_summaries" in counts:
            assert found.fields.set_index("name").loc["Answer.summary", "filled"] == counts.pop("nonempty_summaries")
        counts = {key: value for key, value in counts.items() if key not in ("bytes", "bom", "header_line_ending")}
        assert {key: getattr(found, key) for key in counts} == counts | {"time_zones": tuple(counts["time_zones"])}, (
            name
        )


@pytest.mark.parametrize(("name", "within"), [("esa_wmt24_en-cs.csv", 0.00051), ("mqm_ted_ende.tsv", 0.01)])
def test_wmts_files_give_their_scores_as_they_are(shared, name, within):
    folder = shared / "data" / "translation"
    expected, report = json.loads((folder / "expected.json").read_bytes())[name], analyze(folder / name)
    assert report.systems["system"].tolist() == list(expected["scores"])
    assert report.systems.set_index("system")["score"].to_dict() == pytest.approx(expected["scores"], abs=within)
    assert report.votes == expected.get("votes", report.votes)


def test_llmfaos_comparisons_are_read_as_they_are(shared):
    report = analyze(shared / "data" / "llmfao" / "crowd-comparisons.csv")
    assert (report.votes, len(report.systems), report.systems["system"][0]) == (8931, 59, "GPT 4")
    assert "on 13 items" in report.hints[2]


def test_mushras_screen_removes_the_authors_listeners_and_gives_their_means(shared):
    folder = shared / "data" / "speech"
    expected = json.loads((folder / "expected.json").read_bytes())
    assert "--hidden-reference Reference" in analyze(folder / "ratings.csv").hints[1]
    report = analyze(folder / "ratings.csv", hidden_reference="Reference")
    assert sorted(report.workers.query("excluded")["worker"]) == expected["removed_listeners"]
    means = report.systems.set_index("system")["score"].to_dict()
    assert means == pytest.approx(expected["means_after_screening"], abs=0.00051)
