"""Sets, whole items and whole documents: what goes on a page, and what a worker sees of it."""

import pandas as pd
import pytest
from lxml import html

import crowdjury
from crowdjury.errors import CrowdjuryError
from crowdjury.hits.design import Design
from crowdjury.hits.form import Form, question_of
from crowdjury.hits.pages.answers import UnreadableError, parse_submission
from crowdjury.hits.pages.layout import Layout
from crowdjury.hits.study import load_study
from crowdjury.hits.units import units_of
from crowdjury.templates.page import Renderer

COMMENT = [{"kind": "text", "about": "set"}]
LENGTHS = {"long": 6, "short": 2, "other": 3}


def study_of(folder, settings, checks=None):
    """Three documents by three systems, which all give the same text for each document's first segment."""
    rows = [
        (f"{name}-{n}", name, f"Source {n} of {name}.", system, f"Version {n and letter} of {name} {n}.")
        for name, length in LENGTHS.items()
        for n in range(length)
        for system, letter in (("alpha", "x"), ("beta", "y"), ("gamma", "z"))
    ]
    outputs = pd.DataFrame(rows, columns=["item", "document", "input", "system", "output"])
    if checks:
        pd.DataFrame({"item": checks, "output": "Nonsense.", "label": "1..2"}).to_csv(folder / "c.csv", index=False)
        settings = settings | {"quality.checks": folder / "c.csv"}
    crowdjury.init(folder / "study", outputs, task="likert", settings=settings)
    study = load_study(folder / "study")
    return study, Layout(study.design, study.design.judging)


def test_a_page_holds_one_systems_document_in_order_even_where_systems_agree(tmp_path):
    study, layout = study_of(tmp_path, {"page.holds": "document"})
    pages = list(layout.full_pages(study.items))
    found = {
        (page[0].item.document.name, *{credit.system for unit in page for credit in unit.credits[0]}): [
            unit.item.segment for unit in page
        ]
        for page in pages
    }
    assert found == {(name, s): list(range(n)) for name, n in LENGTHS.items() for s in ("alpha", "beta", "gamma")}
    assert len({unit.id for page in pages for unit in page}) == 3 * sum(LENGTHS.values())


def test_among_documents_a_check_is_a_whole_other_document(tmp_path):
    study, layout = study_of(tmp_path, {"page.holds": "document"}, ["short-0", "short-1"])
    first = set()
    for number, page in enumerate(layout.full_pages(study.items)):
        rows = layout.with_checks(page, number)
        checks = [row.item.name for row in rows if row.role == "check"]
        assert checks == ([] if page[0].item.document.name == "short" else ["short-0", "short-1"])
        first.add(rows[0].role)
    assert first == {"real", "check"}


def test_a_check_document_of_the_users_own_is_shown_whole_once_the_design_is_stored(tmp_path):
    own = {"item": ["c1", "c2"], "input": ["First.", "Second."], "document": "long", "output": "Bad.", "label": "1"}
    pd.DataFrame(own).to_csv(tmp_path / "own.csv", index=False)
    study, _ = study_of(tmp_path, {"page.holds": "document", "quality.checks": tmp_path / "own.csv"})
    design = Design.from_json(study.design.to_json())
    layout = Layout(design, design.judging)
    rows = layout.with_checks(next(layout.full_pages(study.items)), 0)
    page = html.fromstring(Renderer(design.judging.form, design.judging.brief).html(rows))
    sections = [page.xpath(f"//section[.//*[@data-input]/p='{text}']")[0] for text in ("First.", "Second.")]
    assert [section.get("class") for section in sections] == ["aside segment first", "aside segment last"]
    assert sections[0].get("data-document") == sections[1].get("data-document")
    assert not page.find_class("context")


@pytest.mark.parametrize(
    ("holds", "checks", "message"),
    [("document", ["long-2"], "1 of the 6 segments of 'long'"), ("item", ["elsewhere"], "would stand out")],
)
def test_a_check_that_would_stand_out_is_refused(tmp_path, holds, checks, message):
    with pytest.raises(CrowdjuryError, match=message):
        study_of(tmp_path, {"page.holds": holds}, checks)


def test_a_whole_item_is_never_split_and_takes_only_its_own_checks(tmp_path):
    study, layout = study_of(tmp_path, {"page.holds": "item", "page.max_outputs": 1}, ["long-1"])
    pages = [layout.with_checks(page, 0) for page in layout.full_pages(study.items)]
    sizes = {name: len(page) for page in pages for name in {row.item.name for row in page}}
    assert len(pages) == len(sizes) == sum(LENGTHS.values())
    assert (sizes["long-1"], sizes["long-2"]) == (4, 3)


@pytest.mark.parametrize("screen", ["laptop", "phone"])
def test_part_of_a_document_is_shown_in_order_with_the_rest_as_context(tmp_path, show, screen):
    study, layout = study_of(tmp_path, {"page.holds": "document", "page.max_outputs": 2})
    middle = next(p for p in layout.full_pages(study.items) if [u.item.name for u in p] == ["long-2", "long-3"])
    page = show(Renderer(study.design.judging.form, study.design.judging.brief).html(middle), screen)
    assert page.locator("[data-input]").all_inner_texts() == ["Source 2 of long.", "Source 3 of long."]
    assert page.locator(".context .text").all_text_contents() == [f"Source {n} of long." for n in (0, 1, 4, 5)]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_each_worker_sees_a_set_in_an_order_of_their_own_which_is_posted(show, render, item):
    shown = item("Write.", ["one", "two", "three", "four"])
    source, (unit,), orders = render(COMMENT, [shown]), units_of(shown, ["set"], seed=1), set()
    for worker in "ABC":
        page = show(source, worker=worker)
        order = page.locator("[name=order]").input_value()
        places = parse_submission(answer_xml(order), Form((question_of(COMMENT[0]),)), [unit]).shown[0]
        assert page.locator(".outputs .text").all_inner_texts() == [unit.outputs[place].source for place in places]
        assert page.locator(".side").all_inner_texts() == [f"Response {letter}" for letter in "ABCD"]
        orders.add(places)
    assert len(orders) > 1


@pytest.mark.parametrize("order", ["0:0-1-2", "0:0-1-2-2", "1:0-1-2-3", "0:0-1-2-3,0", "x"])
def test_an_order_that_does_not_fit_the_set_is_unreadable(item, order):
    units = units_of(item("Write.", ["one", "two", "three", "four"]), ["set"], seed=1)
    with pytest.raises(UnreadableError, match="order"):
        parse_submission(answer_xml(order), Form((question_of(COMMENT[0]),)), units)


def answer_xml(order):
    fields = {"order": order, "r0f0": "Fine."}
    answers = "".join(
        f"<Answer><QuestionIdentifier>{name}</QuestionIdentifier><FreeText>{value}</FreeText></Answer>"
        for name, value in fields.items()
    )
    return f"<QuestionFormAnswers>{answers}</QuestionFormAnswers>"
