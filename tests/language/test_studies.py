"""Studies in another language: their pages, their messages to workers, and a catalogue of their own."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from crowdjury.errors import InputError, StudyError
from crowdjury.language.catalogue import catalogue_of
from crowdjury.market.prolific import messages
from tests.market.browsing import serious_violations, task_frame
from tests.study.lab import TEST, edit, new_study, outputs, scores

FRENCH = """msgctxt "wording"
msgid "Is the response acceptable?"
msgstr "La réponse est-elle aceptable ?"

msgid "Open work"
msgstr "Tâches ouvertes"
"""


def test_workers_read_german_from_the_test_to_the_bonus_and_the_tables_stay_english(lab, folder):
    terms = {"pay__reward": "0.10", "pay__hourly_target": "60", "pay__cap": "20", "quality__pay_excluded": False}
    lab.publish(new_study(folder, outputs(3), page__language="de", workers__test=TEST, **terms))
    quick = lab.hire(folder, "quick", pace=0.1)
    assert "Antworten beurteilen" in quick.browser.get("/").text and "Offene Aufgaben" in quick.browser.get("/").text
    lab.work(quick)
    lab.finish(folder, *(lab.hire(folder, name) for name in "abc"))
    crowdjury.top_up(folder, confirm=True)

    kinds = lab.listed("list_qualification_types", "QualificationTypes", MustBeRequestable=False)
    [test] = [kind for kind in kinds if "Test" in kind]
    assert test["Name"].startswith("Antworten beurteilen: Test ") and "Fragen wie in der Aufgabe" in test["Description"]
    assert "Test absenden" in test["Test"] and "Nicht akzeptabel" in test["Test"]
    [feedback] = {work["RequesterFeedback"] for work in lab.assignments() if work["AssignmentStatus"] == "Rejected"}
    assert feedback.endswith("auf 3 der ersten 3 Seiten unglaubwürdig schnell.")
    assert {bonus["Reason"].partition(".")[0] for bonus in lab.bonuses()} == {
        "Eine Aufstockung auf den Stundenlohn der Studie"
    }
    assert scores(folder) == {"alpha": 100, "beta": 80}
    assert crowdjury.record(folder).protocol.consent.startswith("Diese Aufgabe ist Teil")


def test_a_studys_catalogue_is_checked_frozen_and_amended_like_its_wording(lab, folder, tmp_path):
    (tmp_path / "fr.po").write_text(FRENCH + '\nmsgid "%(time)s left"\nmsgstr "reste"\n', encoding="utf-8")
    french = {"page__language": "fr", "page__catalogue": tmp_path / "fr.po"}
    with pytest.raises(InputError, match=r"fr\.po, line 8: .* lacks %\(time\)s"):
        new_study(folder, outputs(1), **french)
    (tmp_path / "fr.po").write_text(FRENCH, encoding="utf-8")
    new_study(folder, outputs(1), **french)
    assert any(re.match(r"fr\.po leaves \d+ texts in English", text) for text in crowdjury.plan(folder).warnings)
    lab.publish(folder)
    worker = lab.hire(folder, "ann")
    assert "Tâches ouvertes" in worker.browser.get("/").text and 'lang="fr"' in lab.hits()[0]["Question"]

    (folder / "fr.po").write_text(FRENCH.replace("est-elle aceptable", "est-elle fausse"), encoding="utf-8")
    with pytest.raises(StudyError, match="only a question's spelling can be corrected"):
        lab.publish(folder)
    (folder / "fr.po").write_text(FRENCH.replace("acep", "accep").replace("Tâches ouvertes", "Travail"), "utf-8")
    lab.publish(folder)
    assert "Travail" in worker.browser.get("/").text and "est-elle acceptable" in lab.hits()[-1]["Question"]
    assert "the catalogue changed" in str(crowdjury.record(folder).amendments)
    edit(folder, 'language = "fr"', 'language = "de"')
    with pytest.raises(StudyError, match=r"page\.language"):
        lab.publish(folder)


def test_a_rejection_is_long_enough_for_prolific_in_any_language():
    for language, apology in (("zh", "很抱歉"), ("ar", "نأسف"), ("en", "We are sorry")):
        rejection = messages.rejection(catalogue_of(language), messages.REVIEWED)
        assert rejection.startswith(apology) and len(rejection) >= 100


def test_an_arabic_page_runs_right_to_left_while_its_content_keeps_its_direction(folder, browser):
    texts = ["Hello (world)!", "مرحبا بالعالم!"]
    frame = pd.DataFrame({"item": "Greet", "system": ["alpha", "beta"], "output": texts})
    crowdjury.init(folder, frame, task="likert", lab=True, language="ar")
    [link] = crowdjury.lab(folder, "ann").links.values()
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto(link)
    expect(page.locator("main")).to_contain_text("هذا جزء من دراسة بحثية")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="أوافق وأبدأ").click()
    page.get_by_role("button", name="ابدأ", exact=True).click()
    task = task_frame(page)
    for each in (page, task):
        assert each.evaluate("[document.documentElement.lang, document.dir]") == ["ar", "rtl"]
        assert each.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert serious_violations(page) == []

    for text, direction, arrows in zip(texts, ("ltr", "rtl"), (1, 3), strict=True):
        row = task.locator(".row").filter(has_text=text)
        expect(row.get_by_text(text)).to_have_css("direction", direction)
        low, high = (row.locator(f"[value='{rating}']") for rating in (1, 5))
        assert low.bounding_box()["x"] > high.bounding_box()["x"]
        low.focus()
        for key in ["ArrowLeft"] * arrows + ["Enter"]:
            page.keyboard.press(key)
    task.get_by_role("button", name="إرسال").click()
    expect(page.locator("#progress")).to_contain_text("أنجزتَ 1 من 1")
    page.close()
    crowdjury.poll(folder)
    assert scores(folder) == {"alpha": 2, "beta": 4}
