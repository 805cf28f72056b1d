"""Whole studies, answered in Chromium on a real market: the export holds what was entered."""

import json
import random
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import crowdjury
from crowdjury.files.chats.reading import read_chats
from crowdjury.hits.content import Markdown, content_of
from crowdjury.market import people
from tests.market.browsing import serious_violations, task_frame, wander
from tests.study.lab import new_study, open_lab

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat" / "answers.jsonl"
CHATS = [json.loads(line) for line in EXAMPLE.read_text(encoding="utf-8").splitlines()]
REPLIES = {chat["messages"][-1]["content"]: (chat["id"], chat["model"]) for chat in CHATS}
WORKERS = [("laptop", "keyboard"), ("phone", "touch")]
MORE_WORKERS = [("laptop", "mouse"), ("touch laptop", "touch"), ("phone", "mouse"), ("phone", "keyboard")]
SUMMARY_FORM = [
    {"kind": "rating", "name": "faithful", "prompt": "Faithful?", "low": 1, "high": 3}
    | {"points": {"1": "Mostly invented", "2": "One error", "3": "No error"}},
    {"kind": "rating", "name": "fluent", "prompt": "Fluent?", "low": 0, "high": 100},
    {"kind": "category", "name": "fault", "prompt": "Its worst fault?", "categories": ["none", "omission", "other"]},
    {"kind": "text", "name": "reason", "prompt": "Which other?", "when": {"fault": "other"}},
    {"kind": "text", "name": "comment", "prompt": "Any comment?", "about": "page", "optional": True},
]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    with open_lab(tmp_path) as lab:
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        lab.fund(100_000)
        yield lab


@pytest.fixture
def arrive(browser, screens, lab):
    """Return a new worker's page, with consent given. No page may throw, or ask anything of another host."""
    contexts, faults = [], []

    def arrive(screen):
        context = browser.new_context(**screens[screen])
        contexts.append(context)
        context.on("weberror", lambda thrown: faults.append(thrown.error))
        context.on("request", lambda request: request.url.startswith(lab.url) or faults.append(request.url))
        page = context.new_page()
        page.goto(people.invite(lab.market, "US", name=f"rater {len(contexts)}", history=(500, 0)).link)
        page.get_by_role("checkbox").check()
        page.get_by_role("button", name="Agree and start").click()
        return page

    expect.set_options(timeout=15_000)
    yield arrive
    for context in contexts:
        context.close()
    assert not faults


def each_task(page, count):
    """Start working, and yield the frame of each page in turn, which the caller submits."""
    start = page.get_by_role("button", name="Start working").first
    for _ in range(count):
        expect(start.or_(page.locator("#task"))).to_be_visible()
        if start.count():
            start.click()
        page.wait_for_url("**/assignments/*")
        frame, url = task_frame(page), page.url
        yield frame
        page.wait_for_url(lambda now, url=url: now != url)


def exported(folder, table):
    crowdjury.poll(folder)
    crowdjury.export(folder)
    return pd.DataFrame(map(json.loads, (folder / "export" / f"{table}.jsonl").read_text("utf-8").split("\n")[:-1]))


def shown_rows(frame):
    """Return the item and the system of each row, by the reply that it shows."""
    sources = frame.locator(".row").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('.source')].at(-1).textContent.trim())"
    )
    return [REPLIES[source] for source in sources]


def rate(page, frame, rng, way):
    """Rate each output, submit, and return the ratings."""
    ratings = {}
    for place, output in enumerate(shown_rows(frame)):
        ratings[output] = rating = rng.choice([0, 2, 7, 10])
        button = frame.locator(".row").nth(place).locator("label").nth(rating)
        if way == "keyboard":
            while not in_sight(button):
                page.keyboard.press("PageDown")
            page.keyboard.type(str(rating))
        else:
            press(button, way)
    if way == "keyboard":
        page.keyboard.press("Enter")
    else:
        press(frame.locator("#submit"), way)
    return ratings


def rate_amid_mishaps(page, frame, rng):
    """Scroll, reload and lose the line at random, and return the ratings that were last submitted."""
    outputs = shown_rows(frame)
    _, fields = wander(page, rng, keys=("Space", "ArrowDown", "PageDown", "End", "ArrowUp"))
    rows = fields["order"][0].split(",")
    return {output: int(fields[f"r{row}f0"][0]) for output, row in zip(outputs, rows, strict=True)}


@pytest.mark.parametrize(
    "workers", [WORKERS, pytest.param([*WORKERS, *MORE_WORKERS, ("phone", "mishaps")], marks=pytest.mark.slow)]
)
def test_code_maths_two_turns_arabic_and_an_article_are_exported_as_rated(lab, arrive, tmp_path, workers):
    source, folder = tmp_path / "answers.jsonl", tmp_path / "study"
    source.write_text("".join(json.dumps(chat) + "\n" for chat in CHATS if chat["model"] in ("alder", "birch")))
    settings = {"likert.low": 0, "likert.high": 10, "collect.votes": len(workers)}
    crowdjury.init(folder, source, task="likert", settings=settings)
    lab.publish(folder)
    pages, rng, entered = len(lab.hits()), random.Random(1), []
    for screen, way in workers:
        page, ratings = arrive(screen), {}
        for frame in each_task(page, pages):
            assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
            ratings |= rate_amid_mishaps(page, frame, rng) if way == "mishaps" else rate(page, frame, rng, way)
        entered.append(ratings)

    votes = exported(folder, "votes").set_index(["item", "system"])
    stored = [own["label"].to_dict() for _, own in votes.groupby("worker")]
    assert [len(ratings) for ratings in entered] == [10] * len(workers)
    assert sorted(sorted(ratings.items()) for ratings in stored) == sorted(sorted(r.items()) for r in entered)


@pytest.mark.parametrize("screen", [pytest.param("laptop", marks=pytest.mark.slow), "phone"])
def test_axe_finds_nothing_serious_in_any_kind_of_content(show, render, item, screen):
    rows = read_chats([EXAMPLE]).query("system in ('alder', 'cedar')")
    items = [
        item(Markdown(given), map(content_of, own["output"], own["output_format"]), reference=Markdown("*A* b"))
        for given, own in rows.groupby("input")
    ]
    questions = [{"kind": "choice", "name": "a"}, {"kind": "categories", "name": "b", "categories": ["c", "d"]}]
    assert serious_violations(show(render(questions, items), screen)) == []


@pytest.mark.parametrize(
    ("pattern", "inputs", "task", "items"),
    [
        ("mt_bench/model_answer/*", "mt_bench/question.jsonl", "pairwise", 160),
        ("alpaca_eval/*/*", None, "pairwise", 60),
        ("lm_eval/*", None, "accept", 10),
        ("inspect/*.json", None, "likert", 3),
        ("inspect/*.eval", None, "accept", 10),
    ],
)
def test_real_chat_files_become_a_study_with_no_setting(shared, tmp_path, pattern, inputs, task, items):
    chat = shared / "data" / "chat"
    study = crowdjury.init(tmp_path / "study", *chat.glob(pattern), task=task, inputs=inputs and chat / inputs)
    assert len(study.items) == items
    page = crowdjury.preview(tmp_path / "study", pages=1)[1].read_text(encoding="utf-8")
    assert 'class="markdown"' in page
    assert not [output.system for output in study.items[0].outputs if output.system in page]


def press(element, way):
    if way == "touch":
        element.tap()
    else:
        element.click()


def in_sight(element):
    return element.evaluate("element => element.getBoundingClientRect().bottom < innerHeight")


@pytest.mark.slow
def test_a_summary_study_and_its_test_are_answered_and_exported_as_entered(lab, arrive, tmp_path):
    chats = [chat["messages"] for chat in CHATS if chat["id"] == "article"]
    article, summaries = chats[0][0]["content"], [chat[1]["content"] for chat in chats]
    outputs = pd.DataFrame({"item": "library", "input": article, "system": ["a", "b"], "output": summaries[:2]})
    test = pd.DataFrame({"item": article, "output": summaries[2:5], "criterion": "faithful", "label": [1, 1, 3]})
    folder = new_study(tmp_path / "study", outputs, questions=SUMMARY_FORM, workers__test=test, collect__votes=1)
    lab.publish(folder)

    page = arrive("laptop")
    page.get_by_role("link", name="Take the test").click()
    page.get_by_role("button", name="Start the test").click()
    frame = task_frame(page)
    assert frame.locator(".given .text").first.text_content() == article
    assert serious_violations(page) == []
    for summary, label in zip(test["output"], test["label"], strict=True):
        frame.locator(".row", has_text=summary).get_by_role("radio").nth(label - 1).check()
    frame.get_by_role("button", name="Submit the test").click()
    expect(page.locator("#task")).to_have_count(0)
    page.goto(lab.url)

    reason, comment = "  Two  spaces,\n\na\u00a0no-break one & <b>😀</b>\n", '=مرحبا, "all"'
    for frame in each_task(page, 1):
        first, second = (frame.locator(".row", has_text=summary) for summary in summaries[:2])
        for row in (first, second):
            row.get_by_label("other", exact=True).check()
            row.get_by_role("textbox", name="Which other?").fill(reason)
        first.get_by_label("No error").check()
        first.get_by_role("textbox", name="Fluent?").fill("100")
        first.get_by_label("none").check()
        second.get_by_label("One error").check()
        frame.get_by_role("textbox", name="Any comment?").fill(comment)
        assert serious_violations(page) == []
        task_frame(page)
        page.reload()
        frame = task_frame(page)
        expect(frame.locator("#count")).to_have_text("6 of 7 answered")
        page.keyboard.type("37")  # after a reload, keys go to the one question that is still open
        frame.locator("#submit").click()

    systems = exported(folder, "votes").dropna(subset="system").set_index("unit")["system"].to_dict()
    responses = exported(folder, "responses")
    assert {(systems.get(row.unit), row.question): row.value for row in responses.itertuples()} == {
        ("a", "faithful"): 3,
        ("a", "fluent"): 100,
        ("a", "fault"): "none",
        ("b", "faithful"): 2,
        ("b", "fluent"): 37,
        ("b", "fault"): "other",
        ("b", "reason"): reason,
        (None, "comment"): comment,
    }
