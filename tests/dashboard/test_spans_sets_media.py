"""Lab studies with error spans on whole documents, and with sets of pictures: shown, played and settled."""

import json
import re
import wave

import httpx
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import crowdjury
from tests.dashboard.researcher import dashboard_of
from tests.lab.colleagues import Colleague, open_lab, pages_by_id
from tests.market.browsing import serious_violations

SYSTEMS = ("alpha", "beta", "gamma")
PHONE = {"width": 360, "height": 640}
TRANSLATIONS = pd.DataFrame(
    {"item": ["1", "2"], "document": "news", "input": ["First.", "Second."], "output": ["Ein <b>😀</b> Haus", "Zwei"]}
).assign(system="alpha")


def answer_every_page(folder, link, fields_for):
    """`fields_for` gives a unit's value for each question, in order."""
    person, units = Colleague(link), pages_by_id(folder)
    for page in person.pages():
        rows = enumerate(map(fields_for, units[page]))
        fields = {f"r{row}f{number}": value for row, values in rows for number, value in enumerate(values)}
        assert person.submit(person.accept(hit=page), **fields).status_code == 200


def open_case(browser, researcher):
    page = browser.new_page(viewport=PHONE)
    page.goto(f"{researcher.base_url}adjudication")
    assert not re.search("|".join(SYSTEMS) + r"|\bann\b|\bbob\b", page.content())
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    return page


def settle(page, settled):
    page.get_by_role("button", name="Settle").click()
    page.get_by_role("link", name=f"Settled {settled}").wait_for()
    page.wait_for_load_state()


@pytest.mark.parametrize("task", ["mqm", pytest.param("esa", marks=pytest.mark.slow)])
def test_spans_that_differ_are_shown_in_their_document_and_settled(folder, browser, task):
    crowdjury.init(folder, TRANSLATIONS, task=task, lab=True)
    category = {"category": "Fluency/Grammar"} if task == "mqm" else {}
    marks = {"ann": (7, 8), "bob": (13, 17)}  # the emoji and "Haus": other places, but the same penalty
    for name, link in open_lab(folder, *marks).items():
        span = {"start": marks[name][0], "end": marks[name][1], "severity": "minor", **category}
        answers = {"1": json.dumps([span]), "2": "[]"}
        answer_every_page(folder, link, lambda unit, answers=answers: [answers[unit.item.name], "50"])
    before = crowdjury.report(folder)

    with dashboard_of(folder) as researcher:
        shown = researcher.page("outputs?only=disputed&words=news")
        assert shown.xpath("//mark/text()") == ["😀", "Haus"]
        assert not shown.xpath("//p[@class='quoted']/b")
        assert researcher.queues() == [0, 1, 0]

        page = open_case(browser, researcher)
        expect(page.locator(".context .sides").last).to_contain_text(re.compile(r"Second\.\s*Zwei"))
        assert serious_violations(page) == []
        page.get_by_role("button", name="Start from this").last.click()
        page.locator(".words .mild").click()
        page.get_by_role("button", name="major").click()
        settle(page, 1)
        assert researcher.page("outputs").xpath("//li[span='settled as']//mark[@class='severe']/text()") == ["Haus"]

    report = crowdjury.report(folder)
    assert "the researcher settled 1" in " ".join(report.notes)
    assert report.agreement.equals(before.agreement)
    assert [each.tables["errors"]["severity:major"].item() > 0 for each in (before, report)] == [False, True]
    if task == "mqm":
        assert (before.systems["score"].item(), report.systems["score"].item()) == (0.5, 2.5)
    crowdjury.export(folder)
    assert crowdjury.analyze(folder / "export").text() == report.text()


def write_pictures(source):
    """One item: a clip as its input, and a picture from each system."""
    source.mkdir()
    with wave.open(str(source / "prompt.wav"), "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(range(200)) * 16)
    for shade, system in enumerate(SYSTEMS):
        Image.new("RGB", (40, 30), (80 * shade, 0, 0)).save(source / f"{system}.png")
    rows = {"item": "one", "input": "prompt.wav", "system": SYSTEMS, "output": [f"{name}.png" for name in SYSTEMS]}
    pd.DataFrame(rows).to_csv(source / "outputs.csv", index=False)
    return source / "outputs.csv"


@pytest.mark.slow
def test_sets_of_pictures_are_settled_blind_and_files_need_the_secret(folder, tmp_path, browser):
    form = [{"kind": "rank", "name": "order", "prompt": "Rank."}, {"kind": "best_worst", "name": "ends", "prompt": "?"}]
    crowdjury.init(folder, write_pictures(tmp_path / "source"), lab=True, settings={"questions": form})
    ann, bob = open_lab(folder, "ann", "bob").values()
    answer_every_page(folder, ann, lambda _: ["1,2,3", "1,0,-1"])
    answer_every_page(folder, bob, lambda _: ["2,2,1", "0,-1,1"])
    before = crowdjury.report(folder)

    with dashboard_of(folder) as researcher:
        assert re.search("ann: A > B > C bob: C > A = B .* best A, worst C", researcher.text("outputs"))
        clip, *pictures = researcher.page("outputs").xpath("//audio/@src | //div[@class='media picture']/img/@src")
        assert [researcher.get(picture).headers["content-type"] for picture in pictures] == ["image/png"] * 3
        part = researcher.get(clip, headers={"Range": "bytes=0-3"})
        assert (part.status_code, part.content) == (206, b"RIFF")
        assert httpx.get(researcher.base_url.join(f"/{clip}")).status_code == 404
        for other in ("file-index.json", "file-..%2Fstudy.db", f"file-{'0' * 64}.png"):
            assert researcher.get(other).status_code == 404

        page = open_case(browser, researcher)
        for settled, buttons in enumerate([("3", "1", "2"), ("Worst", "Best")], 1):
            page.locator("audio").evaluate("clip => clip.play()")
            for group, name in zip(page.get_by_role("radiogroup").all(), buttons, strict=False):
                group.get_by_role("radio", name=name).click()
            settle(page, settled)
        assert re.search("settled as B > C > A .*settled as best B, worst A", researcher.text("outputs"))

    report = crowdjury.report(folder)
    assert report.verdicts["adjudicated"].tolist() == [True, True]
    assert report.verdicts["label"].tolist() != before.verdicts["label"].tolist()
    assert report.systems["score"].equals(before.systems["score"])
    crowdjury.export(folder)
    assert pd.read_csv(folder / "export" / "adjudications.csv")["label"].tolist() == ["[3, 1, 2]", "[-1, 1, 0]"]
    assert crowdjury.analyze(folder / "export").text() == report.text()
