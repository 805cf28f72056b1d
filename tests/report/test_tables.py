import io
import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from lxml import html
from markdown_it import MarkdownIt

from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.analysis.report.sheet import Sheet
from crowdjury.errors import InputError
from tests.report.records import accept_record, choice_record, rating_record

KNOWN = accept_record({"large": 526, "small": 359})
NOVEL = accept_record({"large": 264, "human": 231}, 105, 3, title="Novel", test_set="NCC", human_system="human")
AWKWARD = ["50%_a & b", r"[x] \input{y} $#^~", "*α=0.5* <b>|`", "é ą 中 😀 --"]


def column(sheet, name):
    return [row[sheet.header.index(name)] for row in sheet.rows]


def test_tables_3_and_4_have_the_papers_shape():
    known, _, across = build_report([KNOWN, NOVEL]).scores
    assert (column(known, "Method"), column(known, "Human")) == (["large", "small"], ["95.64", "65.27"])
    assert build_report([KNOWN]).csv().splitlines()[1].startswith("large,NCI,95.64,")
    assert across.header == ["Test Set", "NCI", "NCC"]
    assert [[cell.partition(" [")[0] for cell in row] for row in across.rows] == [
        ["Human Performance", "-", "73.33"],
        ["large", "95.64", "83.81"],
        ["small", "65.27", "-"],
    ]


def test_one_study_prints_its_scores_once():
    assert build_report([KNOWN]).text().count("95.64") == 1


def test_an_undecided_output_is_counted_and_is_not_a_no():
    record = accept_record({"only": 4}, 4, 1)
    table, _, across = build_report([replace(record, votes=record.votes.iloc[2:], finished=False), NOVEL]).scores
    assert [column(table, name)[0] for name in ("Human", "n", "Undecided", "Could be")] == [
        "100.00",
        "3",
        "1",
        "75.00 to 100.00",
    ]
    assert across.notes == ["NCI: unfinished; intervals for these 8 raters; 1 undecided output left out."]


@pytest.mark.parametrize("origin", ["simulated", "sandbox"])
def test_rehearsed_votes_never_share_a_table_with_live_ones(origin):
    with pytest.raises(InputError, match="never share a table"):
        build_report([KNOWN, replace(NOVEL, origin=origin)])


def test_two_studies_of_one_test_set_get_a_column_each():
    assert build_report([KNOWN, replace(KNOWN, title="Again")]).scores[-1].header[1:] == [
        "NCI (Known compounds)",
        "NCI (Again)",
    ]


def test_ratings_and_choices_have_their_own_columns():
    fluency, meaning = build_report([rating_record({"x": 4, "y": 2})]).scores
    assert (column(fluency, "Method"), column(meaning, "Method")) == (["x", "y"], ["y", "x"])
    assert column(fluency, "Mean") == ["4.000", "2.000"] and "z" in fluency.header
    (pairs,) = build_report([choice_record(["x", "y"])]).scores
    assert [column(pairs, name) for name in ("Wins", "Best-worst")] == [["40", "20"], ["33.33", "-33.33"]]


def test_references_add_the_automatic_columns_and_their_agreement():
    record = accept_record({"x": 8, "y": 2}, 5, 2, metrics=("rouge-l",))
    references = record.outputs.query("system == 'x'")[["item", "text"]].rename(columns={"text": "reference"})
    report = build_report([replace(record, references=references, all_outputs=pd.concat([record.outputs] * 2))])
    assert list(report.scores[0].header[:3]) == ["Method", "ROUGE-L", "Human"]
    assert column(report.scores[0], "ROUGE-L") == ["100.00", "87.50"]
    assert "all outputs (20 a system)" in report.text() and "Pearson" in report.text()


def test_a_study_that_stopped_early_says_so_and_shows_intervals_that_allow_for_it():
    record = replace(KNOWN, votes=KNOWN.votes.iloc[: 30 * 24], until="decided", stopped_early=True)
    report = build_report([record])
    fixed = build_report([replace(record, until="all")])
    assert report.comparisons.at[0, "difference"] == pytest.approx(fixed.comparisons.at[0, "difference"])
    assert report.comparisons.at[0, "low"] < fixed.comparisons.at[0, "low"]
    for text in (report.text(), report.latex(), methods(report.evaluations[0])):
        assert "stop" in text
    assert report.evaluations[0].signature != fixed.evaluations[0].signature
    with pytest.raises(InputError, match="Leave --method out"):
        build_report([record], method="model")


def test_adaptive_verdicts_are_labelled_as_the_models():
    table, _, across = build_report([replace(KNOWN, way="adaptive"), NOVEL]).scores
    assert "a model of the workers" in table.notes[0] and "a model of the workers" in across.notes[0]


def test_a_judge_corrects_the_score_and_the_votes_alone_stay_visible():
    truth = build_report([KNOWN]).verdicts["label"].to_numpy(float)
    record = replace(KNOWN, outputs=KNOWN.outputs.assign(judge_score=truth), votes=KNOWN.votes.iloc[: 30 * 20])
    table = build_report([record]).scores[0]
    corrected, alone = (float(column(table, name)[1]) for name in ("Human", "Votes alone"))
    assert abs(corrected - 65.27) < 0.5 < abs(alone - 65.27)
    assert "prediction-powered" in build_report([record]).text()


def test_names_stay_text_in_markdown_and_csv():
    report = build_report([accept_record(dict.fromkeys([*AWKWARD, "[a](b) &amp;"], 5), 6, 1)])
    page = html.fromstring(MarkdownIt().enable("table").render(report.markdown()))
    assert [cell.text for cell in page.xpath("//table[1]//td[1]")] == [*AWKWARD, "[a](b) &amp;"]
    assert pd.read_csv(io.StringIO(report.csv()))["system"].tolist()[:4] == AWKWARD


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and poppler")
def test_latex_compiles_whatever_the_systems_are_called(tmp_path):
    records = [
        accept_record(dict.fromkeys(AWKWARD, 5), 6, 1, title="100% a\nb"),
        choice_record(AWKWARD[:2], test_set="a_b"),
    ]
    tables = build_report([replace(record, origin="simulated") for record in records]).latex()
    rows = [[f"a system with a very long name, trained for {n} epochs", *["65.0 [55.1, 74.9]"] * 9] for n in range(70)]
    tables += Sheet("table4", "Wide and long", ["System", *"ABCDEFGHI"], rows).latex()
    assert tables.count("55.1, 74.9") == 9 * 70
    source = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + tables + "\n\\end{document}"
    source = source.replace("{article}", "[11pt,twocolumn]{article}\\textwidth=16cm\\textheight=24.7cm")
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-800:]
    assert not re.search(rb"Overfull .hbox[^\n]*\n ?\[\]|Float too large", done.stdout), done.stdout.decode()[-2000:]
    shown = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert "50%" in shown and "\\input{y}" in shown and "SIMULATED" in shown
