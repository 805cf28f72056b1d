"""In Chromium, on a real market, practice and the test work with spans and clips, and in another language."""

from contextlib import closing

import pandas as pd
from playwright.sync_api import expect
from sqlmodel import select

import crowdjury
from crowdjury.market import people
from crowdjury.market.tables import HeldQualification
from tests.market.browsing import task_frame
from tests.market.stage import Worker
from tests.media.samples import clip_folders, write_clip
from tests.spans.marking import Segment
from tests.study.conftest import folder, lab, poor_lab
from tests.study.lab import new_study

__all__ = ["folder", "lab", "poor_lab"]


def arrive(context, lab):
    with closing(Worker(people.invite(lab.market, "US", name="ann", history=(500, 0)).link)) as worker:
        context.add_cookies([{"name": name, "value": token, "url": lab.url} for name, token in worker.cookies.items()])
    page = context.new_page()
    page.goto(lab.url)
    return page


def segments(page):
    return [Segment(page, each, touch=False) for each in task_frame(page).locator("[data-kind=spans]:visible").all()]


def test_in_german_a_worker_practises_marking_errors_and_then_passes_a_test_of_it(browser, screens, lab, folder):
    columns = ["item", "output", "criterion", "label"]
    practice = pd.DataFrame([("The dog sleeps.", "Die Katze schläft.", "errors", "Katze")], columns=columns)
    test = pd.DataFrame([("It rains today.", "😀 Es schneit heute.", "errors", "schneit")], columns=columns)
    outputs = pd.DataFrame({"item": "Good morning.", "system": ["a", "b"], "output": ["Guten Morgen.", "Gute Nacht."]})
    settings = {"page__practice": practice.assign(why="Ein Hund ist keine Katze."), "workers__test": test}
    new_study(folder, outputs, task="esa", page__language="de", **settings)
    lab.publish(folder)
    with browser.new_context(**screens["laptop"]) as context:
        page = arrive(context, lab)
        page.locator("a[href^='/tests/']").click()
        page.locator("form[action$=start] button").click()
        segments(page)[0].mark("Katze", "major")
        task_frame(page).locator("#check").click()
        expect(task_frame(page).locator(".feedback.right")).to_contain_text("Ein Hund ist keine Katze.")
        task_frame(page).locator("#submit").click()
        page.wait_for_url("**/tests/*")
        expect(page.frame_locator("#task").get_by_text("It rains today.")).to_be_visible()
        segments(page)[0].mark("schneit", "major")
        task_frame(page).locator("#submit").click()
        expect(page.locator("#task")).to_have_count(0)
    with lab.market.transaction(write=False) as tx:
        assert tx.rows(select(HeldQualification.value)) == [100]


def test_a_practice_clip_is_served_and_must_be_heard(browser, screens, lab, folder, tmp_path):
    write_clip(tmp_path / "noisy.wav", seconds=0.25)
    (tmp_path / "practice.csv").write_text("item,output,label,why\nexample,noisy.wav,1..2,It hisses.\n")
    settings = {"page.practice": tmp_path / "practice.csv", "workers.test": False}
    crowdjury.init(folder, clip_folders(tmp_path / "audio"), task="mos", settings=settings)
    lab.publish(folder)
    with browser.new_context(**screens["phone"]) as context:
        page = arrive(context, lab)
        page.get_by_role("button", name="Start working").click()
        frame = task_frame(page)
        expect(frame.get_by_role("radio").first).to_be_disabled()
        frame.locator("audio").press("Space")
        frame.locator("label:has([value='4'])").tap()
        frame.locator("#check").tap()
        expect(frame.locator(".feedback:not(.right)")).to_contain_text("It hisses.")
        assert "noisy" not in frame.content()
        frame.locator("#submit").tap()
        page.wait_for_url("**/assignments/*")
