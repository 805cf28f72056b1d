import lxml.html
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import crowdjury
from crowdjury import CrowdjuryError
from crowdjury.hits.answers import UnreadableError, parse_answers, posted_fields
from crowdjury.hits.entries import Entry
from crowdjury.hits.qualification import qualification_test
from crowdjury.hits.study import load_study
from crowdjury.hits.study_file import validate
from crowdjury.templates.render import Renderer
from tests.study.lab import TEST, checks, edit, new_study, outputs

SETTINGS = validate({"inputs": {"outputs": "o.csv"}}, where="")
FIELDS = SETTINGS.kind().fields(SETTINGS)
RENDERER = Renderer(SETTINGS)


def reply(**fields):
    root = etree.Element("QuestionFormAnswers", nsmap={None: "urn:any"})
    for name, value in fields.items():
        answer = etree.SubElement(root, "Answer")
        etree.SubElement(answer, "QuestionIdentifier").text, etree.SubElement(answer, "FreeText").text = name, value
    return '<?xml version="1.0" encoding="ASCII"?>' + etree.tostring(root).decode()


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=20), st.sampled_from(["]]>", "<b", "😀"]))
def test_any_text_arrives_intact_and_stays_text(text, awkward):
    text = f"R&D {text}{awkward}\"'"
    question = RENDERER.question([Entry(text, (text,))])
    assert max(map(ord, question)) < 0x10000
    page = lxml.html.fromstring(etree.fromstring(question).findtext("{*}HTMLContent"))
    assert page.xpath("//h2/text()") == page.xpath("//legend/span/text()") == [text]


def test_a_page_that_is_too_large_stops_the_study_before_its_first_hit(lab, folder):
    new_study(folder)
    frame = outputs()
    frame.loc[39, "output"] = "long " * 14_000
    frame.to_csv(folder / "outputs.csv", index=False)
    with pytest.raises(CrowdjuryError, match=r"'item 3' takes [\d,]+ bytes, over the limit of 65,535"):
        lab.publish(folder)
    assert not lab.proxy.calls


def test_max_outputs_splits_an_item_evenly(lab, folder):
    lab.publish(new_study(folder, outputs(2), page__max_outputs=4))
    assert sorted(hit["Question"].count('class="row"') for hit in lab.hits()) == [3, 3, 3, 3, 4, 4]


def test_nothing_sent_to_the_market_names_a_system_or_marks_a_check(lab, folder):
    sent = []
    lab.proxy.rule = lambda operation, parameters: sent.append(parameters)
    lab.publish(new_study(folder, outputs(30), quality__checks=checks(30), title="alpha against beta"))
    assert "alpha" not in str(sent) and "beta" not in str(sent)
    pages = [lxml.html.fromstring(etree.fromstring(h["Question"]).findtext("{*}HTMLContent")) for h in lab.hits()]
    rows = [page.xpath("//div[@class='row']") for page in pages]
    first = {page[0].findtext(".//span").split(".")[1] + page[0].findtext(".//span")[0] for page in rows}
    assert len(first) > 8  # any output of either system, or a check, may come first

    def markup(row):
        html = etree.tostring(row, with_tail=False).decode().replace(row.findtext(".//span"), "")
        return "".join(character for character in html if not character.isdigit())

    assert len({markup(row) for page in rows for row in page}) == 1


def test_a_users_template_can_extend_ours_but_must_keep_the_fields(folder):
    folder.mkdir()
    (folder / "page.html").write_text('{% extends "hit.html" %}{% block instructions %}Mine ]]>{% endblock %}')
    new_study(folder, page__template="page.html")
    assert "Mine ]]>" in crowdjury.preview(folder)[1].read_text(encoding="utf-8")
    for template, message in (("<p>{{ title }}", "no form field r0f0"), ("{{ system }}", "'system' is undefined")):
        (folder / "page.html").write_text(template)
        with pytest.raises(CrowdjuryError, match=message):
            crowdjury.plan(folder)


@pytest.mark.parametrize(
    ("task", "test", "settings"),
    [
        ("accept", TEST, {}),
        ("likert", {"output": ["R&D 😀", "b"], "label": ["4..5", "1"]}, {}),
        ("likert", {"output": ["a"], "label": ["70-100"]}, {"likert__low": 0, "likert__high": 100}),
        ("pairwise", {"output_a": ["a"], "output_b": ["b"], "label": ["B"]}, {}),
    ],
)
def test_the_xml_is_valid_against_amazons_schemas(shared, folder, task, test, settings):
    test = pd.DataFrame({"item": "q", **test}) if isinstance(test, dict) else test
    design = load_study(new_study(folder, outputs().drop(columns="label"), task, workers__test=test, **settings)).design
    page = Renderer(design.settings).question([design.test[0].entry])
    documents = (*qualification_test(design.settings, design.test), page)
    for name, xml in zip(("QuestionForm", "AnswerKey", "HTMLQuestion"), documents, strict=True):
        etree.XMLSchema(file=str(shared / "services" / "xsd" / f"{name}.xsd")).assertValid(etree.fromstring(xml))


def test_a_reply_without_an_order_has_the_stored_one():
    read = parse_answers(reply(r0f0="yes", r1f0="no"), 2, FIELDS)
    assert (read.values, read.order) == ([1, 0], [0, 1])
    assert parse_answers(reply(r0f0="yes", r1f0="no", order="1,0"), 2, FIELDS).order == [1, 0]


@given(
    st.dictionaries(st.sampled_from(["r0f0", "r1f0", "order"]), st.sampled_from(["yes", "no", "", "0,1", "1,1", "²"]))
)
def test_a_reply_is_read_whole_or_called_unreadable(fields):
    complete = {fields.get("r0f0"), fields.get("r1f0")} <= {"yes", "no"} and fields.get("order", "") in ("", "0,1")
    try:
        assert len(parse_answers(reply(**fields), 2, FIELDS).values) == 2
    except UnreadableError:
        assert not complete
    else:
        assert complete


@given(st.text(max_size=30))
def test_text_that_is_no_answer_is_unreadable(text):
    with pytest.raises(UnreadableError):
        parse_answers(text, 1, FIELDS)


def test_every_selection_of_an_answer_is_kept():
    chosen = "".join(f"<SelectionIdentifier>{letter}</SelectionIdentifier>" for letter in "ABC")
    xml = f"<Answers><Answer><QuestionIdentifier>q</QuestionIdentifier>{chosen}</Answer></Answers>"
    assert posted_fields(xml) == {"q": ["A", "B", "C"]}


def test_an_edit_after_publishing_is_refused_with_what_changed(lab, folder):
    lab.publish(new_study(folder))
    edit(folder, "seed = 0", "seed = 1")
    with pytest.raises(CrowdjuryError, match="seed changed from 0 to 1"):
        lab.publish(folder)
    assert crowdjury.stop(folder).state == "stopped"
    edit(folder, "seed = 1", "seed = 0")
    outputs().replace("text 2.0", "another").to_csv(folder / "outputs.csv", index=False)
    with pytest.raises(CrowdjuryError, match="outputs differ for 1 of the items, such as 'item 2'"):
        lab.publish(folder)
    assert crowdjury.publish(folder, endpoint=lab.proxy.url, confirm=True, restart=True).hits == 4
    assert sum(hit["HITStatus"] == "Assignable" for hit in lab.hits()) == 4
