"""The pages that are made from known answers, the qualification test and the practice, as a market takes them."""

from crowdjury.hits.design import Design
from crowdjury.hits.form import field_name
from crowdjury.hits.pages.qualification import answer_key, plain_test
from crowdjury.templates.page import Renderer, html_question


def test_page(design: Design) -> str:
    stage, test = design.judging, design.test
    return Renderer(stage.form, stage.brief).html([gold.unit for gold in test], test=[gold.question for gold in test])


def test_documents(design: Design, *, as_page: bool) -> tuple[str, str]:
    """Return the qualification test and its AnswerKey: as a page of the task, or else as a QuestionForm."""
    stage, test = design.judging, design.test
    if not as_page:
        return plain_test(stage, test)
    fields = [field_name(row, gold.question) for row, gold in enumerate(test)]
    return html_question(test_page(design)), answer_key(stage.form, test, fields)


def practice_page(design: Design) -> str:
    stage = design.judging
    return Renderer(stage.form, stage.brief).practice_html(design.practice)
