"""Changing a running study: what is taken over, how open pages follow, and what is refused."""

from datetime import UTC, datetime, timedelta

import pytest

import crowdjury
from crowdjury.errors import StudyError
from crowdjury.hits.changes.spelling import corrects_spelling
from tests.study.lab import TEST, edit, new_study, open_lab, outputs, votes_per_output


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A market whose clock stays behind the study's, as a withdrawn HIT closes only once both have passed its end."""
    with open_lab(tmp_path, datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)) as lab:
        for name, value in lab.env.items():
            monkeypatch.setenv(name, value)
        lab.fund(100_000)
        yield lab


def do_pages(lab, visitor, count):
    for _ in range(count):
        assert visitor.accept(lab.clock.now())
        lab.clock.sleep(30)
        visitor.submit()


def open_hits(lab):
    return [hit for hit in lab.hits() if hit["HITStatus"] == "Assignable"]


def test_corrected_wording_replaces_open_pages_and_loses_no_answer(lab, folder):
    new_study(folder, page__instructions="Judge eahc response.", workers__test=TEST)
    lab.publish(folder)
    ann, bob, cat = (lab.hire(folder, name) for name in ("ann", "bob", "cat"))
    do_pages(lab, ann, 2)  # no poll has seen these
    assert bob.accept(lab.clock.now())  # and this one is still being answered

    edit(folder, "Judge eahc response.", "Judge each response.")
    lab.publish(folder)
    assert len(open_hits(lab)) == 3
    assert all("Judge each response." in hit["Question"] for hit in open_hits(lab))
    kinds = lab.client.list_qualification_types(MustBeRequestable=True)["QualificationTypes"]
    assert ["Judge each response." in kind["Test"] for kind in kinds if "Test" in kind] == [True]

    status = lab.finish(folder, ann, bob, cat)
    assert (status.assignments, status.votes, votes_per_output(folder)) == (12, 120, {3})
    assert status.spent == lab.spent()
    (amendment,) = crowdjury.record(folder).amendments
    assert amendment.endswith("changed from 'Judge eahc response.' to 'Judge each response.' (after 30 votes).")


def test_widening_the_countries_lets_in_someone_who_was_locked_out(lab, folder):
    lab.publish(new_study(folder, collect__votes=2))
    ann, uta = lab.hire(folder, "ann"), lab.hire(folder, "uta", country="DE")
    do_pages(lab, ann, 1)
    assert not uta.accept(lab.clock.now())
    edit(folder, '"GB"]', '"GB", "DE"]')
    lab.publish(folder)
    lab.finish(folder, ann, uta)
    assert (ann.pages, uta.pages, votes_per_output(folder)) == (4, 4, {2})


def test_raised_pay_holds_for_later_pages_and_more_votes_reopen_a_finished_study(lab, folder):
    lab.publish(new_study(folder, collect__votes=1, pay__reward="0.10"))
    people = [lab.hire(folder, name) for name in ("ann", "bob", "cat")]
    do_pages(lab, people[0], 1)
    edit(folder, 'reward = "0.10"', 'reward = "0.50"')
    lab.publish(folder)
    assert lab.finish(folder, people[0]).spent.cents == 10 + 3 * 50

    edit(folder, "votes = 1", "votes = 3")
    assert lab.publish(folder).state == "running"
    assert lab.finish(folder, *people).spent.cents == 10 + 11 * 50 == lab.spent().cents
    assert votes_per_output(folder) == {3}
    assert [text[text.rindex("(") :] for text in crowdjury.record(folder).amendments] == [
        "(after 10 votes).",
        "(after 40 votes).",
    ]


def test_edits_that_would_change_what_answers_mean_are_refused(lab, folder):
    form = [{"kind": "yes_no", "prompt": "Is the respnse acceptable?"}]
    lab.publish(new_study(folder, outputs(2).drop(columns="label"), questions=form, pay__reward="0.20"))
    for old, new, why in (
        ("respnse acceptable?", "respnse unacceptable?", "only a question's spelling"),
        ("respnse acceptable?", "respnse fluent?", "only a question's spelling"),
        ('\nkind = "yes_no"', '\nkind = "rating"', "questions changed"),
        ('"US", "CA", "GB"', '"US", "DE"', "only be widened"),
        ("min_approval = 99", "min_approval = 100", "only be widened"),
        ('reward = "0.20"', 'reward = "0.15"', "only be raised"),
        ("\nvotes = 3", "\nvotes = 2", "only be raised"),
    ):
        edit(folder, old, new)
        with pytest.raises(StudyError, match=why):
            lab.publish(folder)
        edit(folder, new, old)
    assert len(lab.hits()) == 2
    edit(folder, "respnse", "response")
    lab.publish(folder)
    assert ["Is the response acceptable?" in hit["Question"] for hit in open_hits(lab)] == [True, True]
    assert "“respnse” became “response” (after 0 votes)" in crowdjury.record(folder).amendments[0]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Is teh response acceptible", "Is the response acceptable?", True),
        ("Is response correct?", "Is the response correct?", True),
        ("Is it is is correct?", "Is it is correct?", True),
        ("Does itmake sense?", "Does it make sense?", True),
        ("It doesnt fit", "It doesn't fit", True),
        ("Is it correct?", "Is it not correct?", False),
        ("Is it typical?", "Is it atypical?", False),
        ("Is it now correct?", "Is it not correct?", False),
        ("Which is better?", "Which is worse?", False),
        ("Does it increase?", "Does it decrease?", False),
        ("At most 100 words", "At most 200 words", False),
        ("Is A better?", "Is B better?", False),
        ("Is x > y?", "Is x < y?", False),
        ("这个回答正确吗", "这个回答不正确吗", False),
    ],
)
def test_a_typo_is_told_from_another_question(old, new, same):
    assert corrects_spelling(old, new) == corrects_spelling(new, old) == same


def test_a_cap_on_shares_is_priced_into_a_prolific_study(folder):
    new_study(folder, outputs(6), live__recruiter="prolific", collect__votes=1, workers__max_share=0.25)
    assert crowdjury.plan(folder).people == 6
    assert crowdjury.run(folder, simulate=True).workers == 6


def test_nobody_does_more_than_their_share_even_between_polls(lab, folder):
    lab.publish(new_study(folder, outputs(6), collect__votes=2, workers__max_share=0.25))
    people = [lab.hire(folder, name) for name in ("ann", "bob", "cat")]
    for person in people:
        lab.work(person)
    assert [person.pages for person in people] == [3, 3, 3]
    edit(folder, "max_share = 0.25", "max_share = 0.5")
    lab.publish(folder)
    lab.finish(folder, *people)
    assert votes_per_output(folder) == {2}
    with pytest.raises(StudyError, match="cannot limit a worker's share"):
        crowdjury.plan(folder, endpoint="amazon-sandbox")
