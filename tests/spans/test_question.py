"""What counts as an answer about spans, and as the right one."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdjury.hits.content import Conversation, PlainText
from crowdjury.hits.error_spans import MQM_WEIGHTS, weight_of
from crowdjury.hits.form import question_of
from crowdjury.hits.items import Item
from crowdjury.hits.questions import AnswerError
from crowdjury.hits.units import Unit

TEXT = "A 😀 cat sat on a mat, and the cat then sat there all day long, without moving a whisker."
MQM = {"categories": ["Grammar", "Omission"], "input_categories": ["Omission"], "missing": "input", "max_spans": 2}


def asked(text=TEXT, source="Der Hund lief.", prefill="", **keys):
    return question_of({"kind": "spans", **keys}).on(Unit(Item("1", PlainText(source)), (PlainText(text, prefill),)))


def answer(question, *spans):
    return question.parse([json.dumps([{"severity": "major"} | span for span in spans])])


@pytest.mark.parametrize(
    ("keys", "span", "message"),
    [
        ({}, {"start": 5, "end": 8, "text": "cat"}, "but the text has 'at '"),  # counted in UTF-16
        ({}, {"start": 4, "end": 999}, "in a text of 88 characters"),
        ({}, {"start": 4, "end": 4}, "empty"),
        ({}, {"start": True, "end": 4}, "for start"),
        ({}, {}, "neither its text nor start and end"),
        ({}, {"text": "dog"}, "not in the text"),
        ({}, {"text": "cat", "severity": "fatal"}, "one of minor, major"),
        ({}, {"text": "cat", "category": "Grammar"}, "must be left out"),
        ({}, {"text": "Hund", "in_input": True}, 'needs missing = "input"'),
        (MQM, {"missing": True, "category": "Grammar"}, 'needs missing = "token"'),
        (MQM, {"text": "cat", "category": "Omission"}, "one of Grammar"),
    ],
)
def test_a_span_that_does_not_fit_its_text_or_the_question_is_refused(keys, span, message):
    with pytest.raises(AnswerError, match=message):
        answer(asked(**keys), span)


@pytest.mark.parametrize("posted", ["{}", "[1]", "[", "[" * 100_000, json.dumps([{"missing": True}] * 51)])
def test_what_is_no_list_of_spans_is_refused(posted):
    with pytest.raises(AnswerError):
        asked().parse([posted])


def test_a_worker_cannot_set_a_weight_or_claim_a_suggestion():
    question = asked(prefill='[{"start": "4", "end": "7", "severity": "major"}]')
    value = answer(question, {"text": "mat", "weight": 0, "prefilled": True}, {"start": 4, "end": 7})
    spans = json.loads(question.label(value))
    assert [(span["text"], span["weight"], "prefilled" in span) for span in spans] == [
        ("cat", 5, True),
        ("mat", 5, False),
    ]


TEXTS = st.lists(st.sampled_from(["a", "word", " ", "\r\n", "😀", "é", "ي", "好", "."]), max_size=12).map("".join)


@given(TEXTS, TEXTS, st.floats(0, 1), st.sampled_from([{}, MQM, {"missing": "off"}]))
def test_a_simulated_answer_on_any_text_reads_back_as_it_was(text, source, merit, keys):
    question = asked(text, source, **keys)
    value = question.simulate([question.invent([merit])], 0.5, random.Random(merit))
    assert question.parse(question.post(value)) == value
    assert all((source if "in_input" in s else text)[s["start"] : s["end"]] == s["text"] for s in value if "end" in s)


@pytest.mark.parametrize(
    ("severity", "category", "weight"),
    [
        ("Minor", "Fluency/Punctuation", 0.1),
        ("major", "Fluency/Punctuation", 5),
        ("major", "Non-translation!", 25),
        ("minor", "Style/Awkward", 0.5),
        ("major", "Style/Awkward", 2),
        ("neutral", "Non-translation", 0),
        ("critical", "Style", None),
    ],
)
def test_the_narrowest_weight_holds(severity, category, weight):
    assert weight_of(severity, category, MQM_WEIGHTS | {"neutral": 0, "Style": 2, "minor/style": 0.5}) == weight


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"severities": ["slight", "grave"]}, "no penalty for the severity 'slight'"),
        ({"categories": ["Grammar"], "weights": {"minor": 1, "major": 5, "Gramar": 2}}, "weights has 'Gramar'"),
        ({"categories": ["A", "B"], "input_categories": ["A"]}, 'needs missing = "input"'),
        ({"about": "pair"}, "about output"),
    ],
)
def test_settings_that_would_give_a_wrong_score_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        asked(**keys)


def test_spans_are_only_for_text():
    with pytest.raises(AnswerError, match="only in text"):
        asked().on(Unit(Item("1", PlainText("Hi")), (Conversation("[]"),)))


def test_a_check_is_passed_by_finding_its_errors_and_not_by_marking_everything():
    question = asked()
    right = question.known("mat | missing")
    assert question.is_right(answer(question, {"text": "a mat,", "severity": "minor"}, {"missing": True}), right)
    assert not question.is_right(answer(question, {"text": "a mat,"}), right)
    assert not question.is_right(answer(question, {"text": TEXT}, {"missing": True}), right)
    assert question.is_right(answer(question, {"text": "mat", "severity": "minor"}), question.known("None"))
    assert not question.is_right(answer(question, {"text": "mat"}), question.known("none"))
    assert asked(**MQM).known("Hund") == ([{"start": 4, "end": 8, "text": "Hund", "in_input": True}],)
    with pytest.raises(AnswerError, match="more than once"):
        question.known("cat")


def test_a_tests_key_takes_any_mark_on_the_error_and_none_elsewhere():
    question = asked()
    key = [question.post_in_test(value) for value in question.accepted(question.known("all day"))]
    for words in ("all", "day", "there all day long"):
        assert question.post_in_test(answer(question, {"text": words}, {"text": "mat", "severity": "minor"})) in key
    for spans in ([], [{"text": "mat"}], [{"text": "whisker"}], [{"missing": True}]):
        assert question.post_in_test(answer(question, *spans)) not in key


def test_a_models_quotes_are_found_as_whole_words():
    reply = [{"text": "at", "severity": "Minor"}, {"text": "", "severity": "major"}]
    assert asked("A cat at home.").read_reply(reply) == [
        {"start": 6, "end": 8, "text": "at", "severity": "minor"},
        {"missing": True, "severity": "major"},
    ]
