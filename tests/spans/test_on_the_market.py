"""People mark errors in Chromium, through the market. The export holds exactly what they entered."""

import json

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from crowdjury.market import people
from tests.market.browsing import serious_violations, task_frame
from tests.spans.marking import Segment

ARABIC = [
    ("The train leaves at nine 🚆 from the old station.", "يغادر القطار 🚆 في الساعة العاشرة من المحطة."),
    ("Tickets are sold on the platform.", "تُباع التذاكر على الرصيف."),
    ("Ask Maria for the new timetable.", "اسأل Maria عن  الجدول القديم غداً."),
]


def begin(lab, context, name):
    """Join the market and take a page."""
    page = context.new_page()
    page.set_default_timeout(20_000)
    page.goto(people.invite(lab.market, "US", name=name, history=(500, 0)).link)
    page.get_by_role("checkbox").check()
    page.locator("form:has([type=checkbox]) button").first.click()
    page.locator("form[action*=accept] button").first.click()
    page.wait_for_url("**/assignments/*")
    return page


def segments_of(page, screen):
    questions = task_frame(page).locator("[data-kind=spans]").all()
    return [Segment(page, question, touch=screen == "phone") for question in questions]


def submit(page):
    before = page.url
    task_frame(page).locator("#submit").click()
    page.wait_for_url(lambda url: url != before)


def exported(folder, question):
    """Return the answers to one question in the export, by the text that was judged."""
    crowdjury.poll(folder)
    crowdjury.export(folder)
    responses, votes, outputs = (
        pd.DataFrame(map(json.loads, (folder / "export" / f"{name}.jsonl").read_bytes().splitlines()))
        for name in ("responses", "votes", "outputs")
    )
    texts = votes[["unit", "item", "system"]].drop_duplicates().merge(outputs, on=["item", "system"])
    found = responses[responses["question"] == question].merge(texts[["unit", "text"]], on="unit")
    return dict(zip(found["text"], found["value"], strict=True))


def in_order(spans):
    return sorted(spans, key=lambda span: ("in_input" in span, "missing" in span, span.get("start")))


@pytest.mark.parametrize("screen", ["laptop", pytest.param("phone", marks=pytest.mark.slow)])
def test_an_esa_document_from_wmt(browser, screens, lab, folder, shared, tmp_path, screen):
    (tmp_path / "wmt").mkdir()
    for name in ("source.txt", "GPT-4.txt", "en-cs.docs"):
        lines = (shared / "data" / "translation" / "wmt24_en-cs" / name).read_bytes().splitlines(keepends=True)
        (tmp_path / "wmt" / name).write_bytes(b"".join(lines[:5]))
    crowdjury.init(folder, tmp_path / "wmt", task="esa", settings={"workers.test": False})
    lab.publish(folder)
    with browser.new_context(**screens[screen]) as context:
        page = begin(lab, context, "ann")
        segments = segments_of(page, screen)
        texts = [segment.text().locator(".words").text_content() for segment in segments]
        assert texts == (tmp_path / "wmt" / "GPT-4.txt").read_text(encoding="utf-8").splitlines()
        segments[0].mark("Sisovy", "major")
        segments[0].mark("středem nové", "minor")
        segments[1].mark("díky", "minor")
        segments[1].mark_missing("major")
        segments[2].mark("programu", "minor")
        segments[2].mark("studijním programu Studio", "major")  # around the last
        for segment in segments[3:]:
            segment.no_errors()
        scores = [35, 50, 0, 100, 91]
        for box, score in zip(task_frame(page).locator("[data-typed]").all(), scores, strict=True):
            box.fill(str(score))
        task_frame(page)
        page.reload()
        expect(task_frame(page).locator(".marked li")).to_have_count(6)
        submit(page)
    assert exported(folder, "errors") == {t: in_order(s.entered) for t, s in zip(texts, segments, strict=True)}
    assert exported(folder, "score") == dict(zip(texts, scores, strict=True))


@pytest.mark.parametrize("screen", [pytest.param("laptop", marks=pytest.mark.slow), "phone"])
def test_an_mqm_page_in_arabic(browser, screens, lab, folder, screen):
    rows = [(str(n), "secret", source, target, "d") for n, (source, target) in enumerate(ARABIC)]
    frame = pd.DataFrame(rows, columns=["item", "system", "input", "output", "document"])
    crowdjury.init(folder, frame, task="mqm", language="ar", settings={"workers.test": False})
    lab.publish(folder)
    with browser.new_context(**screens[screen]) as context:
        page = begin(lab, context, "amal")
        segments = segments_of(page, screen)
        assert task_frame(page).locator("html").get_attribute("dir") == "rtl"
        segments[0].mark("الساعة العاشرة", "major", "Accuracy/Mistranslation")
        segments[0].mark("old", "minor", "Accuracy/Omission", side="input")
        segments[1].no_errors()
        segments[2].mark("عن  الجدول", "minor", "Fluency/Punctuation")
        place = segments[2].select("القديم")
        assert serious_violations(page) == []
        segments[2].name(place, "major", "Accuracy/Mistranslation")
        submit(page)
    assert exported(folder, "") == {text: segment.entered for (_, text), segment in zip(ARABIC, segments, strict=True)}
    assert crowdjury.analyze(folder / "export").systems["score"].tolist() == [pytest.approx((6 + 0 + 5.1) / 3)]
