"""A person in real Chromium, on the embedded sandbox."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from tests.study.lab import TEST, new_study, outputs

AWKWARD = ["R&D <b>bold</b>", "a ]]> b", "\"quoted\" 'twice'", "smile 😀", "שלום עולם", "</script>{{ 7*7 }}"]


@pytest.fixture
def arrive(browser):
    """Publish a study and return a new worker's page, with consent given."""
    contexts = []

    def arrive(folder):
        told = []
        crowdjury.publish(folder, tell=told.append)
        contexts.append(browser.new_context(viewport={"width": 390, "height": 800}))
        page = contexts[-1].new_page()
        page.goto(re.search(r"http\S+", told[0])[0])
        page.get_by_role("checkbox").check()
        page.get_by_role("button", name="Agree and start").click()
        return page

    yield arrive
    for context in contexts:
        context.close()


def start(page):
    page.get_by_role("button", name="Start working").click()
    task = page.frame_locator("#task")
    expect(task.locator("#count")).to_contain_text("0 of")
    return task


def submit(page, task):
    with page.expect_navigation():
        task.get_by_role("button", name="Submit").click()


def test_a_worker_passes_the_test_and_their_answers_land_on_the_right_outputs(arrive, folder):
    frame = outputs(1).assign(output=[*AWKWARD, *"abcd"]).drop(columns="label")
    new_study(folder, frame, workers__test=TEST, collect__votes=2)
    liked, orders = set(frame["output"][::3]), []
    for _ in range(2):
        page = arrive(folder)
        expect(page.get_by_role("button", name="Start working")).to_have_count(0)
        page.get_by_role("button", name="Take the test").or_(page.get_by_role("link", name="Take the test")).click()
        page.get_by_role("button", name="Start the test").click()
        for row in pd.read_csv(TEST).itertuples():
            answer = "Acceptable" if row.label == "yes" else "Not acceptable"
            page.locator("fieldset", has_text=f"“{row.output}”").get_by_label(answer, exact=True).check()
        page.get_by_role("button", name="Submit answers").click()
        page.goto(page.url.partition("/tests")[0])
        page.get_by_role("link", name="Preview").click()
        expect(page.frame_locator("#task").get_by_role("button", name="Submit")).to_be_disabled()
        page.go_back()

        task = start(page)
        orders.append(task.locator("legend .text").all_text_contents())
        assert task.locator("html").evaluate("html => html.scrollWidth <= innerWidth")
        for text in orders[-1]:
            expect(task.get_by_role("button", name="Submit")).to_be_disabled()
            page.keyboard.press("y" if text in liked else "n")
        with page.expect_navigation():
            page.keyboard.press("Enter")

    assert crowdjury.poll(folder).state == "done"
    record = crowdjury.record(folder)
    votes = record.votes.merge(record.outputs).sort_values("position")
    assert orders[0] != orders[1] and set(orders[0]) == set(frame["output"])
    assert sorted(votes.groupby("worker")["text"].agg(list)) == sorted(orders)
    assert set(votes.loc[votes["label"] == 1, "text"]) == liked


def test_a_written_answer_survives_a_reload_and_arrives_intact(arrive, folder):
    page = arrive(new_study(folder, outputs(1), "write", write__writers=1))
    task, text = start(page), " ".join(AWKWARD)
    task.get_by_label("Your answer").fill(text)
    expect(task.get_by_role("button", name="Submit")).to_be_enabled()
    page.wait_for_timeout(300)
    page.reload()
    expect(task.get_by_label("Your answer")).to_have_value(text)
    submit(page, task)
    crowdjury.poll(folder)
    assert list(crowdjury.record(folder).written["text"]) == [text]


@pytest.mark.parametrize("high", [5, 100])
def test_ratings_land_on_the_right_outputs(arrive, folder, high):
    page = arrive(new_study(folder, outputs(1, each=1).drop(columns="label"), "likert", likert__high=high))
    task = start(page)
    for text, rating in (("text 0.0", "4"), ("text 0.1", "2")):
        row = task.locator(".row", has_text=text)
        row.get_by_role("slider").fill(rating) if high > 5 else row.get_by_label(rating).check()
    submit(page, task)
    crowdjury.poll(folder)
    assert dict(crowdjury.record(folder).votes[["system", "label"]].to_numpy()) == {"alpha": 4, "beta": 2}


def test_a_preference_records_its_winner_and_the_side_it_was_shown_on(arrive, folder):
    frame = outputs(1, "abcde", each=1).drop(columns="label")
    page = arrive(new_study(folder, frame, "pairwise"))
    task = start(page)
    first_shown = [row.locator(".card").first.inner_text() for row in task.locator(".row").all()]
    page.keyboard.type("1" * 10)
    submit(page, task)
    crowdjury.poll(folder)
    votes, text_of = (
        crowdjury.record(folder).votes.sort_values("position"),
        dict(frame[["system", "output"]].to_numpy()),
    )
    assert (votes["label"] == votes["left"]).all()
    assert [text_of[vote[f"system_{vote['label']}"]] for vote in votes.to_dict("records")] == first_shown
