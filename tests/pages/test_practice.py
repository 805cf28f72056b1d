"""Practice comes once, before the first page or the test. It gives the expected answers, and is never scored."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from crowdjury.errors import CrowdjuryError
from crowdjury.hits.study import load_study
from crowdjury.market import people
from crowdjury.orchestrator.gold_pages import practice_page
from tests.lab.colleagues import new_lab
from tests.market.browsing import serious_violations, task_frame
from tests.market.stage import Worker
from tests.study.conftest import folder, lab, poor_lab
from tests.study.lab import TEST, edit, new_study, outputs

__all__ = ["folder", "lab", "poor_lab"]

PRACTICE = pd.DataFrame(
    [
        ("tea cup", "a cup for tea", "yes", "It says what the cup is <b>for</b>."),
        ("tea cup", "a cup made of tea", "no", "Tea is no material."),
        ("door key", "a key that opens a door", "yes", "That is what it does."),
    ],
    columns=["item", "output", "label", "why"],
)


def press(frame, name):
    frame.get_by_role("button", name=name).click()


def test_on_a_phone_a_colleague_practises_once_and_keeps_their_place_on_a_reload(browser, screens, folder, tmp_path):
    PRACTICE.to_csv(tmp_path / "practice.csv", index=False)
    new_lab(folder, items=2, page__practice=tmp_path / "practice.csv")
    link = crowdjury.lab(folder, "ann").links["ann"]
    with browser.new_context(**screens["phone"]) as context:
        page = context.new_page()
        page.goto(link)
        page.get_by_role("checkbox").check()
        press(page, "Agree and start")
        press(page, "Start")
        frame = task_frame(page)
        expect(frame.locator("#step")).to_have_text("Practice page 1 of 2.")
        expect(frame.locator("#check")).to_be_disabled()
        for row in (0, 1):
            frame.locator(f"label:has([name=r{row}f0][value=yes])").tap()
        expect(frame.locator(".feedback:visible")).to_have_count(0)
        press(frame, "Check my answers")
        said = [
            "That is the answer that we expect. Expected: Acceptable It says what the cup is <b>for</b>.",
            "We expect a different answer. Expected: Not acceptable Tea is no material.",
        ]
        expect(frame.locator(".feedback:visible")).to_have_text(said, use_inner_text=True)
        assert serious_violations(page) == []
        press(frame, "Next practice page")
        task_frame(page)
        page.reload()
        frame = task_frame(page)
        expect(frame.locator("#step")).to_have_text("Practice page 2 of 2.")
        frame.locator("label:has([name=r2f0][value=yes])").tap()
        press(frame, "Check my answers")
        press(frame, "Finish the practice")
        page.wait_for_url("**/assignments/*")
        page.goto(link)
        press(page, "Start")
        page.wait_for_url("**/assignments/*")
    crowdjury.poll(folder, live=True)
    record = crowdjury.record(folder)
    assert record.votes.empty
    assert (record.protocol.practice.pages, record.protocol.practice.people) == (2, 1)


def test_by_keyboard_enter_checks_and_goes_on_and_only_the_last_one_submits(show, folder):
    rows = [("a", "first", "80..100", "Good."), ("b", "second", "0..20", "Bad.")]
    settings = {"likert__low": 0, "likert__high": 100, "page__practice": pd.DataFrame(rows, columns=PRACTICE.columns)}
    new_study(folder, outputs(2, each=1).drop(columns="label"), task="likert", **settings)
    page = show(practice_page(load_study(folder).design))
    for verdict in ("That is the answer that we expect. Expected: 80 … 100", "We expect a different answer."):
        assert not page.posted
        page.keyboard.type("90\n\n")  # the first Enter leaves the box
        expect(page.locator(".feedback:visible")).to_contain_text(verdict, use_inner_text=True)
        if "different" not in verdict:
            page.keyboard.press("Enter")
    with page.expect_response("**/mturk/externalSubmit"):
        page.keyboard.press("Enter")


def test_practice_comes_before_the_test_starts_its_clock(lab, folder):
    new_study(folder, page__practice=PRACTICE, workers__test=TEST)
    lab.publish(folder)
    worker = Worker(people.invite(lab.market, "US", name="ann", history=(500, 0)).link)
    test = worker.get("/").text.partition('href="/tests/')[2].partition('"')[0]
    detour = worker.post(f"/tests/{test}/start").headers["location"]
    assert detour.startswith("/practice/")
    assert f'action="/tests/{test}/start"' in worker.get(detour).text
    assert "<iframe" not in worker.get(f"/tests/{test}").text
    assert worker.submit(detour.removeprefix("/practice/").partition("?")[0], practised="3").status_code == 200
    assert worker.post(f"/tests/{test}/start").headers["location"] == f"/tests/{test}"


def test_a_rehearsal_practises_and_scores_as_one_without_practice_does(tmp_path):
    studies = [new_study(tmp_path / "plain"), new_study(tmp_path / "practised", page__practice=PRACTICE)]
    for study in studies:
        crowdjury.run(study, simulate=True)
    plain, practised = map(crowdjury.record, studies)
    assert len(plain.votes) == len(practised.votes) == 4 * 10 * 3
    assert plain.protocol.practice is None
    assert practised.protocol.practice.people >= practised.votes["worker"].nunique()


def test_corrected_practice_reaches_those_who_have_not_done_it(lab, folder):
    new_study(folder, page__practice=PRACTICE, workers__test=False)
    lab.publish(folder)
    PRACTICE.replace("Tea is no material.", "Nobody makes cups of it.").to_csv(folder / "new.csv", index=False)
    edit(folder, "page__practice.csv", "new.csv")
    lab.publish(folder)
    worker = Worker(people.invite(lab.market, "US", name="ann", history=(500, 0)).link)
    source = worker.frame(worker.post("/accept").headers["location"])
    assert "Nobody makes cups of it." in worker.read(source)


@pytest.mark.parametrize(
    ("practice", "message"),
    [
        (PRACTICE.drop(columns="why"), "why"),
        (PRACTICE.assign(item="item 1", output="text 1.3", label="yes"), "also judged in the study"),
    ],
)
def test_practice_without_reasons_or_that_gives_an_answer_away_is_refused(folder, practice, message):
    with pytest.raises(CrowdjuryError, match=message):
        new_study(folder, page__practice=practice)
