"""Pages that hold all of an item, or one system's version of a document, and are never taken apart."""

import pytest

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.rehearsal.person import Person
from tests.study.lab import new_study, outputs, pages_of, votes_per_output

SYSTEMS = ("alpha", "beta", "gamma")
ITEM = {"page__holds": "item", "page__max_outputs": 1}
DOCUMENT = {"page__holds": "document"}


def in_documents(documents, segments=3, systems=SYSTEMS):
    frame = outputs(documents * segments, systems, each=1)
    return frame.assign(document=[f"document {row // (segments * len(systems))}" for row in frame.index])


def shapes(folder):
    """Each page's items in order, and the systems that it credits."""
    return [
        ([unit.item.name for unit in units], {credit.system for unit in units for credit in unit.credits[0]})
        for _, units in pages_of(folder).values()
    ]


class Doubter(Person):
    """Disagrees about one output."""

    def answer(self, stage, unit, number, draw):
        return super().answer(stage, unit, number, draw) != (unit.outputs[0].source == "text 0.0")


@pytest.mark.parametrize("holds", [ITEM, DOCUMENT])
def test_one_disputed_output_buys_a_thrifty_vote_on_its_whole_page(lab, folder, holds):
    lab.publish(new_study(folder, in_documents(1), collect__way="thrifty", **holds))
    lab.work(lab.hire(folder, "a"), lab.hire(folder, "b", Doubter))
    status = lab.finish(folder, lab.hire(folder, "c"))
    assert (status.assignments, status.votes) == (7, 21)
    assert {len(items) for items, _ in shapes(folder)} == {3}


@pytest.mark.parametrize("holds", [ITEM, DOCUMENT])
def test_an_excluded_workers_pages_are_replaced_whole_even_where_they_cannot_be_extended(lab, folder, holds):
    lab.publish(new_study(folder, in_documents(1), collect__votes=9, pay__cap="9.00", **holds))
    first = shapes(folder)
    lab.work(lab.hire(folder, "rusher", pace=0.01))
    lab.finish(folder, *(lab.hire(folder, name) for name in "abcdefghi"))
    assert shapes(folder) == first + first
    assert votes_per_output(folder) == {9}


def test_equal_texts_in_two_systems_documents_are_judged_apart(folder):
    frame = in_documents(2, systems=SYSTEMS[:2]).drop(columns="label").assign(output="the same")
    new_study(folder, frame, "likert", simulate__workers=3, **DOCUMENT)
    plan, status = crowdjury.plan(folder), crowdjury.run(folder, simulate=True)
    assert (plan.hits, plan.cost, status.votes) == (4, status.spent, 36)
    assert crowdjury.record(folder).votes["unit"].nunique() == 12
    for items, systems in shapes(folder):
        assert items in (["item 0", "item 1", "item 2"], ["item 3", "item 4", "item 5"]) and len(systems) == 1


@pytest.mark.parametrize("until", ["decided", "best"])
def test_a_study_that_stops_early_stops_at_the_end_of_a_document(folder, until):
    collect = {"until": until, "wave": 7, "votes": 1}
    frame = in_documents(20, systems=SYSTEMS[:2])
    new_study(folder, frame, collect=collect, simulate__workers=6, simulate__accuracy=(1, 1), **DOCUMENT)
    status = crowdjury.run(folder, simulate=True)
    judged = crowdjury.record(folder).votes["item"].nunique()
    assert judged < 60 and judged % 3 == 0
    assert status.note.startswith(f"Stopped after {judged} of 60 items")
    assert crowdjury.report(folder).systems["n"].max() == judged


def test_a_new_system_is_shown_with_all_of_its_items_outputs(folder):
    frame = outputs(3, (*SYSTEMS, "delta"), each=1).drop(columns="label")
    few = {"collect__votes": 1, "simulate__workers": 3}
    new_study(folder, frame[frame["system"].isin(SYSTEMS[:2])], "likert", **few, **ITEM)
    spent = crowdjury.run(folder, simulate=True).spent.cents
    for system in ("gamma", "delta"):
        spent += crowdjury.add(folder, frame[frame["system"] == system]).cost.cents
        assert crowdjury.run(folder, simulate=True).spent.cents == spent
    assert [len(items) for items, _ in shapes(folder)] == [2] * 3 + [3] * 3 + [4] * 3
    report = crowdjury.report(folder)
    assert report.systems["n"].tolist() == [3] * 4
    assert report.drift["n"].tolist() == [6, 6]  # gamma's outputs were shown again, and measure no drift


def test_a_new_systems_documents_come_with_whole_earlier_ones_in_a_lab(folder):
    frame = in_documents(4).drop(columns="label").assign(output=lambda rows: "on " + rows["item"])
    new_study(folder, frame[frame["system"] != "gamma"], "likert", live__recruiter="lab", **DOCUMENT)
    crowdjury.run(folder, simulate=True)
    added = crowdjury.add(folder, frame)
    assert (added.hits, added.rejudged) == (8, 12)
    assert crowdjury.run(folder, simulate=True).state == "done"
    assert sorted((len(items), *systems) for items, systems in shapes(folder)[8:]) == [(3,)] * 4 + [(3, "gamma")] * 4
    report = crowdjury.report(folder)
    assert (report.systems["n"].tolist(), report.drift["n"].tolist()) == ([12] * 3, [12])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"collect__way": "adaptive", **DOCUMENT}, "a page is bought whole"),
        ({"collect__until": "best", **ITEM}, "every page shows them all"),
    ],
)
def test_a_way_of_collecting_that_would_take_pages_apart_is_refused(folder, settings, message):
    with pytest.raises(CrowdjuryError, match=message):
        new_study(folder, in_documents(2), **settings)
