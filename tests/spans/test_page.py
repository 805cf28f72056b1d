"""The marking widget: exact offsets, the keyboard, suggested spans, and its rules for tests and practice."""

import json

import pytest
from playwright.sync_api import expect

from crowdjury.hits.content import PlainText
from crowdjury.hits.form import question_of
from crowdjury.hits.units import Unit
from tests.spans.marking import Segment

SPANS = {"kind": "spans"}
CATEGORIES = SPANS | {"categories": ["Fluency/Grammar", "Fluency/Spelling", "Omission"], "missing": "input"}
AWKWARD = "\n👨‍👩‍👧 cafe\u0301  <b>&amp;\r\n𝒳yz\t你好世界 שָׁלוֹם end "


def first_segment(page, **how):
    return Segment(page, page.locator("[data-kind=spans]").first, **how)


def answer(page, name="r0f0"):
    value = page.locator(f"[name={name}]").input_value()
    return json.loads(value) if value else None


def marked(page):
    return [(span.get("text"), span["severity"], *filter(None, [span.get("category")])) for span in answer(page)]


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key.replace("→", "ArrowRight").replace("←", "ArrowLeft"))


def test_offsets_are_code_points_in_any_script_and_accents_stay_with_their_letters(show, render, item):
    given = item("Source.", [AWKWARD])
    page = show(render([SPANS], [given]))
    segment = first_segment(page)
    assert segment.text().locator(".words").text_content() == AWKWARD
    for words in ("👨‍👩‍👧", "cafe\u0301  <b>", "𝒳y", "好世", "end"):
        segment.mark(words, "major")
    asked = question_of(SPANS).on(Unit(given, (PlainText(AWKWARD),)))
    assert asked.parse([page.locator("[name=r0f0]").input_value()]) == segment.entered
    assert page.locator("[name=r0f0]").input_value().isascii()

    start = AWKWARD.index("cafe")
    segment.question.locator(".marked li button").nth(2).click()
    press(page, "Delete")
    segment.text().locator(".words").evaluate(
        """(words, start) => {
          const piece = words.querySelector(`[data-start="${start}"]`);
          piece.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true, pointerType: "touch" }));
          getSelection().setBaseAndExtent(piece.firstChild, 1, piece.firstChild, 4);
        }""",
        start,
    )  # as a long press leaves it, with a handle between the e and its accent
    segment.question.locator(".severities [value=minor]").click()
    assert answer(page)[1] == {"start": start + 1, "end": start + 5, "text": "afe\u0301", "severity": "minor"}


def test_a_whole_page_can_be_done_by_keyboard(show, render, item):
    score = {"kind": "rating", "name": "score", "prompt": "Score", "low": 0, "high": 100}
    page = show(render([SPANS | {"name": "errors"}, score], [item("Source.", ["One two three, four."])]))
    expect(page.locator("#submit")).to_be_disabled()
    press(page, "→ → Shift+→ 2  ← Shift+→ Shift+Alt+← 1  m 1  m 2")
    assert marked(page) == [("One tw", "minor"), ("two three", "major"), (None, "major")]
    press(page, "Backspace m Delete")
    assert len(answer(page)) == 2
    with page.expect_response("**/externalSubmit"):
        press(page, "Enter 7 0 Enter Enter")
    assert page.posted[0]["r0f1"] == ["70"]
    assert [span["text"] for span in json.loads(page.posted[0]["r0f0"][0])] == ["One tw", "two three"]


def test_arrows_follow_the_text_and_a_category_must_be_chosen(show, render, item):
    page = show(render([CATEGORIES | {"max_spans": 2}], [item("Left out here.", ["واحد اثنان ثلاثة"])]))
    press(page, "← ← 2")
    expect(page.locator(".needs-category")).to_be_visible()
    assert answer(page) is None
    press(page, "s 2  m → 1 o 1")
    assert marked(page) == [("اثنان", "major", "Fluency/Spelling"), ("out", "minor", "Omission")]
    assert answer(page)[1]["in_input"]
    segment = first_segment(page)
    segment.select("ثلاثة")
    expect(page.locator(".too-many")).to_be_visible()
    press(page, "Escape")
    segment.tap(6)
    page.locator("select:visible").select_option("Fluency/Grammar")
    assert marked(page)[0] == ("اثنان", "major", "Fluency/Grammar")


def test_no_errors_must_be_said_and_removing_the_last_mark_does_not_say_it(show, render, item):
    page = show(render([SPANS], [item("Source.", ["Fine text."])]), "phone")
    segment = first_segment(page, touch=True)
    segment.no_errors()
    assert answer(page) == []
    segment.mark("Fine text", "minor")
    expect(page.locator(".none")).to_be_hidden()
    page.get_by_role("button", name="Remove: Fine text").tap()
    assert answer(page) is None
    expect(page.locator("#submit")).to_be_disabled()


def test_suggested_spans_count_only_once_they_are_confirmed_or_changed(show, render, item):
    output = PlainText("A bad day.", '[{"text": "bad", "severity": "Major", "why": "ignored"}]')
    page = show(render([SPANS], [item("Source.", [output])]))
    expect(page.locator(".words .grave")).to_have_text("bad")
    assert answer(page) is None
    page.locator(".confirm").click()
    assert marked(page) == [("bad", "major")]
    first_segment(page).tap(3)
    press(page, "1")
    assert marked(page) == [("bad", "minor")]
    page.get_by_role("button", name="Remove: bad").click()
    assert answer(page) == []


def test_with_several_outputs_each_has_its_own_copy_of_the_input_to_mark(show, render, item):
    page = show(render([CATEGORIES], [item("Left out.", ["One.", "Two."])]))
    press(page, "m 1 o 1")
    row = page.locator(".row").first.get_attribute("data-row")
    assert [span["text"] for span in answer(page, f"r{row}f0")] == ["Left"]
    assert answer(page, f"r{1 - int(row)}f0") is None


def test_scrolling_to_another_question_keeps_an_open_selection(show, render, item):
    page = show(render([SPANS], [item("Source.", ["First word.\n" * 40, "Second word.\n" * 40])]))
    first_segment(page).tap(0)
    page.mouse.wheel(0, 3000)
    expect(page.locator("[data-kind=spans]").last).to_be_focused()
    press(page, "2")
    expect(first_segment(page).question.locator(".marked li")).to_have_count(1)


TEXT = "The quick brown fox jumps over the lazy dog, and then it runs far away into the woods."


@pytest.mark.parametrize("test", [None, [0]], ids=["practice", "test"])
def test_the_page_judges_known_answers_as_the_study_does(show, render, item, test):
    given = item("Source.", [TEXT])
    page, asked = show(render([SPANS], [given], test=test)), question_of(SPANS).on(Unit(given, (PlainText(TEXT),)))
    answers = [[], [{"missing": True}], [{"text": "lazy dog"}], [{"text": TEXT}], [{"text": "quick"}, {"text": "lazy"}]]
    known, verdicts = [asked.known(label) for label in ("none", "missing", "lazy")], set()
    for spans in answers:
        severities = zip(spans, ["major", "minor"], strict=False)
        value = asked.read_reply([span | {"severity": severity} for span, severity in severities])
        restore = "(field, value) => { field.value = value; crowdjury.changed(field); }"
        page.locator("#r0f0-spans").evaluate(restore, asked.post(value)[0])
        if test:
            assert [page.locator("[name=r0f0]").input_value()] == asked.post_in_test(value)
        judge = "(question, known) => known.map((right) => crowdjury.judges.spans(question, right))"
        judged = page.locator("#r0f0").evaluate(judge, list(map(list, known)))
        assert judged == [asked.is_right(value, right) for right in known]
        verdicts.update(judged)
    assert verdicts == {True, False}
