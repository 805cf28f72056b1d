"""MTurk's XML documents: we accept what the schemas do, and score as the key says."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from crowdjury.errors import CrowdjuryError
from crowdjury.market.questions import answer_key, answers, form, question
from crowdjury.market.questions.answers import Answer
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import KEY, PAGE, document, key_question, selection_question

BINARY = "<MimeType><Type>image</Type></MimeType><DataURL>https://example.org/a.png</DataURL><AltText>A</AltText>"
FORM = document(
    "QuestionForm",
    f"<Overview><Title>T</Title><List><ListItem>i</ListItem></List><Binary>{BINARY}</Binary></Overview>"
    + selection_question("pick", "a", "b", extra="<MinSelectionCount>1</MinSelectionCount>")
    + "<Question><QuestionIdentifier>say</QuestionIdentifier><DisplayName>Say</DisplayName><QuestionContent>"
    "<FormattedContent><![CDATA[<b onclick='x()'>bold</b><script>x()</script>]]></FormattedContent></QuestionContent>"
    '<AnswerSpecification><FreeTextAnswer><Constraints><Length maxLength="9"/></Constraints>'
    "<DefaultText>d</DefaultText></FreeTextAnswer></AnswerSpecification></Question>",
)
XML_TEXT = st.text(
    st.characters(min_codepoint=32, codec="utf-8", exclude_characters="\ufffe\uffff") | st.sampled_from("]>&\n")
)


def mutations(xml):
    """Yield the document with each element removed, renamed, or swapped with the next."""
    original = etree.fromstring(xml)
    for index in range(1, len(list(original.iter()))):
        for change in ("remove", "rename", "swap"):
            root = copy.deepcopy(original)
            element = list(root.iter())[index]
            if change == "remove":
                element.getparent().remove(element)
            elif change == "rename":
                element.tag += "X"
            elif element.getnext() is not None:
                element.getnext().addnext(element)
            yield root


@pytest.mark.parametrize(
    ("name", "xml", "read"),
    [
        ("QuestionForm", FORM, form.read),
        ("AnswerKey", KEY, answer_key.read),
        ("HTMLQuestion", wrap_html(PAGE), question.read),
    ],
    ids=["form", "key", "html"],
)
def test_a_mutated_document_is_accepted_exactly_when_the_schema_accepts_it(shared, name, xml, read):
    schema = etree.XMLSchema(file=str(shared / "services" / "xsd" / f"{name}.xsd"))
    verdicts = set()
    for root in mutations(xml):
        try:
            accepted = bool(read(text := etree.tostring(root, encoding="unicode")))
        except CrowdjuryError:
            accepted = False
        assert accepted == schema.validate(root), text
        verdicts.add(accepted)
    assert verdicts == {True, False}


def test_written_answers_are_valid_against_the_schema(shared):
    schema = etree.XMLSchema(file=str(shared / "services" / "xsd" / "QuestionFormAnswers.xsd"))
    given = [Answer("text", "😀\x01"), Answer("none", "", ()), Answer("some", "other", ("a", "b"))]
    schema.assertValid(etree.fromstring(answers.write(given).encode()))


@given(st.dictionaries(XML_TEXT, XML_TEXT, min_size=1, max_size=4))
def test_any_answer_survives_the_xml(posted):
    assert answers.read_page(answers.write(answers.to_page({name: [text] for name, text in posted.items()}))) == posted


@given(XML_TEXT)
def test_any_page_survives_being_wrapped(page):
    assert question.read(wrap_html(page + "]]>")).html == page + "]]>"


@given(st.integers(0, len(FORM)), st.integers(0, 30), XML_TEXT)
def test_a_damaged_question_is_read_or_refused_and_never_crashes(at, cut, inserted):
    try:
        assert question.read(FORM[:at] + inserted + FORM[at + cut :]).parts
    except CrowdjuryError as error:
        assert "error parsing the XML" in str(error)


def test_formatted_content_cannot_run():
    assert form.read(FORM)[-1].content == "<b>bold</b>"


@pytest.mark.parametrize(
    ("mapping", "scores"),
    [
        ("", [7, 4, -1]),
        ("<PercentageMapping><MaximumSummedScore>8</MaximumSummedScore></PercentageMapping>", [88, 50, -12]),
        ("<ScaleMapping><SummedScoreMultiplier>1.5</SummedScoreMultiplier></ScaleMapping>", [11, 6, -1]),
        (
            "<RangeMapping><SummedScoreRange><InclusiveLowerBound>4</InclusiveLowerBound><InclusiveUpperBound>7"
            "</InclusiveUpperBound><QualificationValue>9</QualificationValue></SummedScoreRange>"
            "<OutOfRangeQualificationValue>2</OutOfRangeQualificationValue></RangeMapping>",
            [9, 9, 2],
        ),
    ],
    ids=["sum", "percentage", "scale", "range"],
)
def test_an_option_scores_only_for_exactly_its_selections(mapping, scores):
    questions = key_question("one", "a", score=5) + key_question(
        "two", "a", "b", score=2, default="<DefaultScore>-1</DefaultScore>"
    )
    key = answer_key.read(
        document(
            "AnswerKey", questions + (mapping and f"<QualificationValueMapping>{mapping}</QualificationValueMapping>")
        )
    )
    tries = [("a", "ba"), ("a", "abc"), ("ab", "")]
    assert [key.score([Answer("one", "", tuple(one)), Answer("two", "", tuple(two))]) for one, two in tries] == scores


def test_a_key_grades_the_fields_that_a_page_posts():
    questions = key_question("one", "a|b") + key_question("many", "a", "b", score=2)
    key = answer_key.read(document("AnswerKey", questions))
    tries = [
        {"one": [" a|b"], "many": ["b", "a", ""], "more": ["x"]},
        {"one": ["a"], "many": ["a", "b"]},
        {"many": ["a"]},
    ]
    assert [key.score(answers.to_page(fields)) for fields in tries] == [3, 2, 0]
