import json
from dataclasses import replace

import pandas as pd
import pytest
from lxml import etree, html

from crowdjury import analyze
from crowdjury.analysis.report import plots
from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.bundle import write_bundle
from crowdjury.analysis.report.edits import LEDGER
from crowdjury.analysis.report.figures import figure_files
from crowdjury.analysis.report.folder import write_report
from crowdjury.analysis.report.prose.sentences import methods
from crowdjury.errors import InputError
from crowdjury.files.outputs import read_references
from tests.report.records import accept_record, choice_record, rating_record

MARKUP = "<script>document.title='x'</script> $a_$"
WRITTEN = pd.DataFrame({"item": "item 1", "worker": ["W1", "W2"], "text": ["=1+1", "NA"]})


def with_excluded(record):
    votes, workers = record.votes, record.workers
    return replace(
        record,
        votes=votes.assign(excluded=votes["worker"] == "W1", nth=votes["nth"].where(votes["worker"] != "W1", 0)),
        workers=workers.assign(
            excluded=workers["worker"] == "W1", reason=(workers["worker"] == "W1").map({True: "too fast", False: ""})
        ),
    )


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal")
    record = accept_record({MARKUP: 30, "=x": 12}, 20, 2, origin="simulated", synthetic_truth=True, written=WRITTEN)
    record = with_excluded(record)
    return write_report(build_report([record]), folder / "report") + write_bundle(record, folder / "bundle")


def test_every_file_of_a_rehearsal_says_that_it_is_one(rehearsal):
    assert {"report.html", "scores.pdf", "differences.svg", "table4.csv", "votes.csv"} <= {p.name for p in rehearsal}
    for path in rehearsal:
        content = path.read_bytes().lower()
        assert b"simulated" in content and b"synthetic" in content, path.name
    captions = html.parse(rehearsal[0]).xpath("//figcaption")
    assert len(captions) > 8 and all(caption.text_content().startswith("SIMULATED") for caption in captions)


def test_the_page_stands_alone_and_shows_names_as_text(rehearsal, browser):
    page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(rehearsal[0].as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [rehearsal[0].as_uri()]
    assert page.locator("script").count() == 0
    assert page.locator(".table3 td").first.inner_text() == MARKUP
    assert page.locator(".plot .name").first.inner_text() == MARKUP
    words = page.locator(".plot .name, .plot text, td")
    assert min(words.evaluate_all("all => all.map(one => parseFloat(getComputedStyle(one).fontSize))")) >= 12
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator(".acl mark").count() == 3
    assert "excluded; too fast" in page.locator(".workers").inner_text()


RECORDS = {
    "accept": with_excluded(accept_record({"007": 30, "-1+1": 12}, 20, 2, way="thrifty", written=WRITTEN)),
    "stopped": accept_record({"true": 40, "NA": 2}, 20, 2, until="decided", stopped_early=True),
    "rating": rating_record({"x": 4, "y": 2.5}),
    "choice": choice_record(["x", "y", "z"]),
}


@pytest.mark.parametrize("name", RECORDS)
def test_analyze_rebuilds_every_table_from_the_bundle(tmp_path, name):
    write_bundle(RECORDS[name], tmp_path)
    original, rebuilt = build_report([RECORDS[name]]), analyze(tmp_path)
    assert (rebuilt.scores, rebuilt.details) == (original.scores, original.details)
    assert methods(rebuilt.evaluations[0]) == methods(original.evaluations[0])


@pytest.mark.parametrize("name", ["accept", "rating", "choice"])
def test_the_exported_votes_stand_alone(tmp_path, name):
    record = replace(RECORDS[name], origin="simulated")
    write_bundle(record, tmp_path)
    original, alone = build_report([record]), analyze((tmp_path / "votes.csv").rename(tmp_path / "moved.csv"), quorum=3)
    assert alone.stamp == "SIMULATED"
    for table, column in (("systems", "score"), ("agreement", "value"), ("position", "effect")):
        assert getattr(alone, table)[column].tolist() == pytest.approx(getattr(original, table)[column].tolist())


@pytest.mark.parametrize("name", ["accept", "rating", "choice"])
def test_a_run_without_votes_still_has_a_report_and_a_bundle(tmp_path, name):
    record = replace(RECORDS[name], votes=RECORDS[name].votes.iloc[:0], finished=False)
    write_bundle(record, tmp_path)
    assert "not finished" in write_report(analyze(tmp_path), tmp_path / "report")[0].read_text(encoding="utf-8")


def test_the_bundle_holds_a_reference_set_and_no_paths(tmp_path):
    settings = {"inputs": {"outputs": "/home/ada/o.csv"}, "page": {"template": "/home/ada/p.html", "title": "Judge"}}
    paths = write_bundle(replace(RECORDS["accept"], settings=settings), tmp_path)
    assert read_references(tmp_path / "references.csv").to_numpy().tolist() == [["item 1", "=1+1"], ["item 1", "NA"]]
    assert not any(b"/home/ada" in path.read_bytes() for path in paths)


@pytest.mark.parametrize("change", [{"format": 3}, {"accounts": 3}, {"columns": {"nothing": {}}}])
def test_a_damaged_or_newer_bundle_is_refused(tmp_path, change):
    manifest = write_bundle(RECORDS["choice"], tmp_path)[0]
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(InputError, match=r"bundle\.json (is damaged|comes from)"):
        analyze(tmp_path)


def test_a_second_report_or_bundle_replaces_the_first_and_nothing_else(tmp_path):
    (mine := tmp_path / "table3-9.csv").write_text("mine")
    first = write_report(build_report([RECORDS["rating"]]), tmp_path) + write_bundle(RECORDS["accept"], tmp_path)
    choices = build_report([RECORDS["choice"]])
    second = write_report(choices, tmp_path) + write_bundle(RECORDS["choice"], tmp_path)
    assert {"table3-2.csv", "references.csv"} <= {path.name for path in set(first) - set(second)}
    second[0].unlink()
    write_report(choices, tmp_path)
    assert set(tmp_path.iterdir()) == {*second, mine, tmp_path / LEDGER}


def test_a_bundle_never_overwrites_the_users_own_files(tmp_path):
    (mine := tmp_path / "outputs.csv").write_text("mine")
    with pytest.raises(InputError, match=r"outputs\.csv would be overwritten"):
        write_bundle(RECORDS["choice"], tmp_path)
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")


def test_long_names_stay_whole_in_a_plot():
    names = [f"meta-llama/Meta-Llama-3.1-{size}-Instruct-Turbo-Reference" for size in ("8B", "70B", "405B")]
    for plot in plots.draw(build_report([accept_record(dict.fromkeys(names, 5), 10, 1)])):
        drawn = "".join(etree.fromstring(figure_files(plot)["svg"]).xpath("//*[local-name()='text']/text()"))
        assert all(name in drawn for name in names)
