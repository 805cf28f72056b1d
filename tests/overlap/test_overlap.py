import json

import pandas as pd
import pytest

import crowdjury
from crowdjury.analysis.report.bundle import write_bundle
from crowdjury.errors import InputError
from crowdjury.metrics.overlap.figure import MOST_PANELS, draw
from tests.market.in_process import command
from tests.report.records import accept_record

OUTPUTS = pd.DataFrame(
    [
        ("bunny", "s", "Made of chocolate", "1"),  # 6 times in the corpus
        ("bunny", "s", "shaped like a bunny", "1"),  # its first 3-gram 5 times
        ("road", "s", "made of chocolate", "0"),
        ("road", "s", "road for access", "0"),  # only across two documents
        ("road", "s", "a road of access", ""),
    ],
    columns=["item", "system", "output", "label"],
)


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text("It is made of chocolate.\n" * 6 + "shaped like a " * 5 + "road for\naccess\n")
    return path


def test_n_grams_fall_in_the_paper_s_bands_by_verdict(corpus):
    result = crowdjury.overlap(OUTPUTS, corpus)
    bands = result.bands.set_index(["verdict", "n"])[["ngrams", "never", "rarely", "often"]].T.to_dict("list")
    assert bands == {
        ("all", 3): pytest.approx([7, 400 / 7, 100 / 7, 200 / 7]),
        ("all", 4): [2, 100, 0, 0],
        ("correct", 3): pytest.approx([3, 100 / 3, 100 / 3, 100 / 3]),
        ("correct", 4): [1, 100, 0, 0],
        ("incorrect", 3): [2, 50, 0, 50],
    }
    assert result.copied.iloc[0].tolist() == ["s", "", 6, 3, pytest.approx(200 / 3), pytest.approx(400 / 6)]
    assert result.ngrams.iloc[0].tolist() == ["made of chocolate", 3, 2, 6]
    assert result.notes == ("Outputs without a verdict count only under 'all': 1 of 5.",)


@pytest.mark.parametrize("names", [OUTPUTS["output"], [1, 2, 1, 2, 3], [0, 1, 0, 1, 2]], ids=["text", "1", "0"])
def test_verdicts_come_straight_from_analyze(corpus, tmp_path, names):
    judged = OUTPUTS.assign(output=names).iloc[3::-1]
    crowdjury.analyze(pd.concat(judged.assign(worker=worker) for worker in "abc"), verdicts=tmp_path / "verdicts.csv")
    result = crowdjury.overlap(OUTPUTS.drop(columns="label"), corpus, verdicts=tmp_path / "verdicts.csv")
    pd.testing.assert_frame_equal(result.bands, crowdjury.overlap(OUTPUTS, corpus).bands)


def test_the_command_draws_two_exported_test_sets_and_marks_a_rehearsal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, wins, origin in (("NCI", 15, "live"), ("NCC", 5, "simulated")):
        write_bundle(accept_record({"gpt": wins}, items=4, test_set=name, origin=origin), tmp_path / name)
    (tmp_path / "corpus.txt").write_text("on item\nin style 0\n")
    done = command("overlap", "NCI/verdicts.csv", "corpus.txt", "--also", "NCC/verdicts.csv", "--json")
    result = json.loads(done.stdout)
    shares = [(row["test_set"], row["copied"], row["from_correct"]) for row in result["copied"]]
    assert shares == [("NCI", 20, 75), ("NCC", 20, 25)]
    assert result["notes"] == ["The verdicts come from a simulated run. They are not results."]
    assert "simulated" in (tmp_path / "overlap/bands.csv").read_text()
    assert (tmp_path / "overlap/figure2.png").read_bytes().startswith(b"\x89PNG")


def test_the_figure_s_bars_are_the_table_s_percents(corpus):
    figure = draw(crowdjury.overlap(OUTPUTS, corpus).bands, "A warning")
    often, rarely, never = ([bar.get_height() for bar in bars] for bars in figure.axes[0].containers)
    assert often == pytest.approx([100 / 3, 50, 0, 0, 0, 0])
    assert rarely == pytest.approx([100 / 3, 0, 0, 0, 0, 0])
    assert never == pytest.approx([100 / 3, 50, 100, 0, 0, 0])
    assert figure.get_suptitle() == "A warning"


def test_too_many_systems_share_a_panel_weighted_by_their_n_grams(corpus):
    texts = ["made of chocolate"] * MOST_PANELS + ["x " * (MOST_PANELS + 2)]
    outputs = pd.DataFrame({"item": "i", "system": range(len(texts)), "output": texts})
    (axes,) = draw(crowdjury.overlap(outputs, corpus).bands, "").axes
    assert (axes.get_title(), axes.containers[0][0].get_height()) == (f"{len(texts)} systems pooled", 50)


def test_files_with_other_items_are_test_sets_and_files_with_the_same_are_systems(corpus, tmp_path):
    for name, item in (("one", "a"), ("two", "a"), ("novel", "b")):
        (tmp_path / f"{name}.csv").write_text(f"item,output\n{item},made of chocolate\n")

    def panels(*names):
        bands = crowdjury.overlap([tmp_path / f"{name}.csv" for name in names], corpus).bands
        return bands[["system", "test_set"]].to_numpy().tolist()

    assert panels("one", "two") == [["one", ""], ["two", ""]]
    assert panels("one", "novel") == [["one", "one"], ["novel", "novel"]]


def test_a_verdict_serves_one_output_and_strays_are_reported(corpus):
    outputs = pd.DataFrame({"item": "i", "output": ["made of chocolate"] * 2})
    verdicts = pd.DataFrame({"item": "i", "text": ["made of chocolate", "other"], "label": "yes"})
    result = crowdjury.overlap(outputs, corpus, verdicts=verdicts)
    assert result.copied["ngrams"].item() == 1
    assert "match no output: 1 of 2" in result.notes[0]


@pytest.mark.parametrize(
    ("outputs", "verdicts", "message"),
    [
        (OUTPUTS.assign(output="too short"), None, "No output has 3 words"),
        (OUTPUTS.assign(output="sd/cats/1.png"), None, "are image files"),
        (OUTPUTS.assign(output=1), None, "numbers its outputs but lacks their text"),
        (OUTPUTS.assign(worker="w"), None, "holds votes, not verdicts"),
        (OUTPUTS, OUTPUTS.assign(worker="w"), "holds votes, not verdicts"),
        (OUTPUTS, OUTPUTS.assign(label=4), "'4' in 'label' is not yes or no"),
        (OUTPUTS, OUTPUTS.assign(item="other"), "No verdict in"),
        (OUTPUTS, OUTPUTS.assign(system="other", output=1), "No verdict in"),
        (OUTPUTS, OUTPUTS.drop(columns="output"), "does not say which output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_outputs_and_verdicts_are_refused_before_counting(outputs, verdicts, message):
    with pytest.raises(InputError, match=message):
        crowdjury.overlap(outputs, "never read.txt", verdicts=verdicts)


def test_results_are_never_written_into_the_corpus(corpus):
    with pytest.raises(InputError, match="part of the corpus"):
        crowdjury.overlap(OUTPUTS, corpus.parent, out=corpus.parent / "overlap")
