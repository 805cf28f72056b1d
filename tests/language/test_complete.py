"""Every text that workers read is marked, and translated. `python -m crowdjury.language.extraction` lists new ones."""

import ast
import re

import jinja2
import pytest
from jinja2 import nodes
from lxml import html

from crowdjury.hits.design import Design
from crowdjury.hits.presets.compounds import NOUN_COMPOUNDS
from crowdjury.hits.presets.tasks import PRESETS
from crowdjury.hits.study_file import validate
from crowdjury.language import po_files
from crowdjury.language.catalogue import LANGUAGES, LOCALES, TEMPLATE
from crowdjury.language.extraction import WORKER_SITE, WORKER_TEMPLATES, marked_texts, source_files

JINJA = jinja2.Environment(extensions=["jinja2.ext.i18n"])
TRANSLATED = re.compile(r"\{%-? trans\b.*?endtrans -?%\}|\{#.*?#\}|\{\{.*?\}\}", re.DOTALL)
STATEMENT = re.compile(r"\{%.*?%\}", re.DOTALL)
BLOCK_OF_CLASSES = re.compile(r"\{% block (layout|width) %\}\w*\{% endblock %\}")
READ_ATTRIBUTES = "//@title | //@alt | //@aria-label | //@placeholder | //@data-text | //@aria-valuetext"
WORD = re.compile(r"\b(?!crowdjury\b)[A-Za-z]{2,}")
SENTENCE = re.compile(r"[A-Z][a-z]+[ ,].*[a-z]|[A-Z][a-z]+[.!…:]$")
STATUSES = {"Started", "Approved", "Rejected", "Accept"}  # values that templates compare with


def unmarked_in_template(source):
    markup = STATEMENT.sub(" ", TRANSLATED.sub("x ", BLOCK_OF_CLASSES.sub("", source)))
    page = html.fromstring(f"<div>{re.sub(r'<!DOCTYPE html>|</?(html|head|body)[^>]*>', '', markup)}</div>")
    texts = [text.strip() for text in page.xpath(f"//text() | {READ_ATTRIBUTES}") if WORD.search(text)]
    tree = JINJA.parse(source)
    calls = [
        call for call in tree.find_all(nodes.Call) if re.fullmatch(r"_|\w*gettext", getattr(call.node, "name", ""))
    ]
    marked = {id(argument) for call in calls for argument in call.args}
    literals = [const.value for const in tree.find_all(nodes.Const) if id(const) not in marked]
    literals = [text for text in literals if isinstance(text, str)]
    return texts + [text for text in literals if re.match("[A-Z][a-z]", text) and text not in STATUSES]


def unmarked_in_script(source):
    code = re.sub(r"(?<!:)//.*|/\*.*?\*/|new \w*Error\(.*", "", source)
    return [text for _, text in re.findall(r"""(["'`])((?:\\.|(?!\1).)*)\1""", code) if SENTENCE.match(text)]


def test_the_searches_for_unmarked_text_find_it():
    template = '<p title="Hint">{{ _("Fine") }} Hello {{ "Yes" if x else _("No") }}{% trans %}Fine{% endtrans %}</p>'
    assert sorted(unmarked_in_template(template)) == ["Hint", "Yes", "x  Hello x x"]
    assert unmarked_in_script('say("Try again"); on("ArrowLeft"); // "Not this one"') == ["Try again"]


def test_no_template_script_or_style_sheet_has_unmarked_text():
    templates = [path for path in source_files(*WORKER_TEMPLATES) if path.name != "operator.html"]
    found = {path.name: unmarked_in_template(path.read_text(encoding="utf-8")) for path in templates}
    del found["frame_sentences.html"]  # it holds attributes alone, each of them marked
    for path in source_files("templates/**/*.js", "market/site/static/*.js"):
        found[path.name] = unmarked_in_script(path.read_text(encoding="utf-8"))
    for path in source_files("templates/**/*.css", "market/site/static/*.css"):
        found[path.name] = re.findall(r"""content: ?["'][^"'\\]*[A-Za-z]{2}""", path.read_text(encoding="utf-8"))
    assert {name: texts for name, texts in found.items() if texts} == {}


def test_no_refusal_of_the_site_is_put_together_before_it_is_translated():
    for path in source_files(*WORKER_SITE):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("Denied", "not_found", "_conflict"):
                assert not any(isinstance(part, ast.JoinedStr | ast.BinOp) for part in call.args), (path, call.lineno)


@pytest.mark.parametrize("task", PRESETS)
def test_all_of_a_presets_wording_is_translated(task):
    variants = [{}, {"live": {"recruiter": "lab"}}]
    if task == "write":
        variants += [NOUN_COMPOUNDS, {"questions": [{"kind": "yes_no", "prompt": "؟"}]}]
    for variant in variants:
        page = {**variant.get("page", {}), "language": "ar"}
        given = {**variant, "task": task, "inputs": {"outputs": "outputs.csv"}, "page": page}
        design = Design(validate(given, where=task), (), (), None, None)
        shown = []
        for stage in design.stages:
            brief = stage.brief
            shown += [brief.title, brief.instructions, brief.question, brief.consent]
            shown += [text for example in brief.examples for text in (example.answer, example.why)]
            for question in stage.form.questions:
                options = [text for option in question.options for text in (option.label, option.description)]
                shown += map(design.catalogue.wording, [question.prompt, *options])
        assert [text for text in shown if text.isascii() and WORD.search(text)] == []


def test_the_template_lists_every_marked_text_and_no_other():
    listed, marked = po_files.read_shipped(TEMPLATE), marked_texts()
    assert {(entry.context, entry.id) for entry in listed} == {(entry.context, entry.id) for entry in marked}


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_a_shipped_catalogue_is_complete_sound_and_says_how_it_was_made(language):
    file = po_files.read_checked((LOCALES / f"{language}.po").read_text(encoding="utf-8"), language, language)
    assert po_files.lacking(file, po_files.read_shipped(TEMPLATE)) == []
    assert "Machine-translated" in file.header_comment
