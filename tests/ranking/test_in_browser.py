"""Workers rank outputs, and mark the best and the worst, in Chromium."""

import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from crowdjury.hits.study import load_study
from crowdjury.market import people
from crowdjury.templates.page import Renderer
from tests.market.browsing import serious_violations, settle, task_frame
from tests.study.lab import new_study

RANK, BEST_WORST = {"kind": "rank", "name": "order", "prompt": "Rank."}, {"kind": "best_worst", "name": "ends"}
TEXTS = ["one", "two", "three", "four"]


def shown(within):
    return within.locator(".outputs .text").all_inner_texts()


def button(within, text, name):
    return within.locator(".outputs>.content", has_text=re.compile(rf"(?<![a-z]){text}")).get_by_role(
        "radio", name=str(name), exact=True
    )


def enter(page, frame, way, ranks, ends):
    """Give the ranks, reload half way, and then mark the best and the worst."""
    steps = [(text, ranks[text]) for text in shown(frame)] + list(zip(ends, ("Best", "Worst"), strict=True))
    for number, (text, name) in enumerate(steps):
        if number == 2:
            settle(page)
            page.reload()
            frame = task_frame(page)
            expect(frame.get_by_role("radio", checked=True)).to_have_count(2)
        expect(frame.locator("#submit")).to_be_disabled()
        if way == "keyboard":
            page.keyboard.press(str(name) if isinstance(name, int) else "abcd"[shown(frame).index(text)])
        elif way == "touch":
            button(frame, text, name).tap()
        else:
            button(frame, text, name).click()
    return frame


@pytest.mark.parametrize("count", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_what_workers_enter_on_a_laptop_and_a_phone_is_what_is_exported(browser, screens, lab, tmp_path, count):
    workers = [
        ("laptop", "keyboard", {"one": 2, "two": 1, "three": 4, "four": 3}, ("two", "three")),
        ("phone", "touch", {"one": 1, "two": 1, "three": 3, "four": 4}, ("one", "four")),
        ("laptop", "mouse", {"one": 3, "two": 2, "three": 2, "four": 1}, ("four", "one")),
    ][:count]
    frame = pd.DataFrame({"item": "Count.", "system": TEXTS, "output": TEXTS})
    folder = new_study(tmp_path / "study", frame, "rank", questions=[RANK, BEST_WORST | {"prompt": "Ends?"}])
    lab.publish(folder)
    orders = []
    for screen, way, ranks, ends in workers:
        with browser.new_context(**screens[screen]) as context:
            page = context.new_page()
            page.goto(people.invite(lab.market, "US", name=way, history=(500, 0)).link)
            page.get_by_role("checkbox").check()
            page.get_by_role("button", name="Agree and start").click()
            page.get_by_role("button", name="Start working").click()
            page.wait_for_url("**/assignments/*")
            task, url = enter(page, task_frame(page), way, ranks, ends), page.url
            orders.append(shown(task))
            assert task.evaluate("document.documentElement.scrollWidth <= innerWidth")
            task.locator("#submit").click()
            page.wait_for_url(lambda now, url=url: now != url)

    crowdjury.poll(folder)
    crowdjury.export(folder)
    votes, exported = pd.read_csv(folder / "export" / "votes.csv"), []
    for _, own in votes.groupby("worker"):
        systems, seen = (json.loads(own[column].iloc[0]) for column in ("systems", "shown"))
        ranks, marks = (json.loads(own.set_index("criterion")["label"][name]) for name in ("order", "ends"))
        ends = systems[marks.index(1)], systems[marks.index(-1)]
        exported.append(([systems[place] for place in seen], dict(zip(systems, ranks, strict=True)), ends))
    entered = [(order, ranks, ends) for order, (_, _, ranks, ends) in zip(orders, workers, strict=True)]
    assert len(exported) == count and all(each in exported for each in entered)


def test_without_ties_a_rank_moves_and_a_half_given_optional_answer_blocks_submitting(show, render, item):
    page = show(render([RANK | {"ties": False, "optional": True}], [item("Count.", TEXTS)]))
    button(page, "one", 1).click()
    button(page, "two", 1).click()
    expect(page.get_by_role("radio", checked=True)).to_have_count(1)
    expect(page.locator("#submit")).to_be_disabled()
    assert serious_violations(page) == []
    page.get_by_role("button", name="Clear this answer").click()
    expect(page.locator("#submit")).to_be_enabled()
    page.keyboard.type("43")
    page.keyboard.press("Backspace")
    page.keyboard.type("213")
    expect(page.locator("output")).to_contain_text("C > B > D > A")


@pytest.mark.parametrize(("test", "posted"), [(None, ["1", "1", "3", "4"]), ([0], ["1", "1", "2", "3"])])
def test_only_a_test_closes_the_gaps_between_ranks(show, render, item, test, posted):
    page = show(render([RANK], [item("Count.", TEXTS)], test=test))
    page.keyboard.type("1134")
    with page.expect_response("**/externalSubmit"):
        page.keyboard.press("Enter")
    assert sorted(page.posted[0]["r0f0"][0].split(",")) == posted


def test_the_buttons_are_reached_with_tab_and_the_arrows(show, render, item):
    page = show(render([BEST_WORST], [item("Count.", TEXTS)]))
    page.get_by_role("radio").first.focus()
    for key in ("Space", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("output")).to_contain_text("Best: A. Worst: B.")


@pytest.mark.parametrize(
    ("task", "keys", "right"), [("rank", "312", True), ("rank", "112", False), ("best-worst", "bc", True)]
)
def test_practice_says_whether_an_answer_agrees_with_a_partial_order(show, tmp_path, task, keys, right):
    texts = {f"output_{letter}": [text] for letter, text in zip("abc", TEXTS, strict=False)}
    practice = pd.DataFrame({"item": "Count.", **texts, "label": "b", "why": "Two is best."})
    frame = pd.DataFrame({"item": "Say.", "system": TEXTS, "output": TEXTS})
    design = load_study(new_study(tmp_path, frame, task, page__practice=practice)).design
    page = show(Renderer(design.judging.form, design.judging.brief).practice_html(design.practice))
    page.keyboard.type(keys)
    page.locator("#check").click()
    expect(page.locator(".feedback")).to_contain_text("B > A, C")
    expect(page.locator(".feedback.right")).to_have_count(int(right))
