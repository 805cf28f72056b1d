"""From units to the page that a worker sees, whole in one file: it has no outside style, script or font."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import jinja2
from jinja2.meta import find_referenced_templates
from markupsafe import Markup

from crowdjury.errors import CrowdjuryError, StudyError
from crowdjury.hits.content import Content
from crowdjury.hits.form import Form, field_name
from crowdjury.hits.items import Document
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.pages.practice import practice_rows
from crowdjury.hits.units import Unit
from crowdjury.hits.wording import Brief
from crowdjury.language.catalogue import ENGLISH, Catalogue
from crowdjury.language.templating import new_environment
from crowdjury.protocol.files import files_named
from crowdjury.protocol.questions import wrap_html
from crowdjury.templates import views
from crowdjury.templates.markup import direction
from crowdjury.templates.markup.markdown import markdown_html

_Purpose = Literal["task", "test", "practice"]
_FOLDER = Path(__file__).parent
_OUR_PAGE = "hit.html"
# XML forbids most controls and MTurk refuses four-byte characters, but HTML can name both by number.
_BY_REFERENCE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe-\U0010ffff]")
_COMMENT_OR_INDENT = re.compile(r"^[ \t]*(?://.*\n|/\*.*\*/\n|\n)?", re.MULTILINE)


class Renderer:
    """Renders the pages of one stage.

    A question is shown by `questions/<kind>.html`, which receives `question`, its field's `name` and the unit's
    `outputs`. `layout/page.js` says what that markup and the kind's script can rely on.
    """

    def __init__(self, form: Form, brief: Brief) -> None:
        folders = (question.template_folder for question in form.questions)
        self._form, self._brief = form, brief
        self._folders = tuple(dict.fromkeys(Path(folder) for folder in folders if folder))
        self._context = {
            "title": brief.title,
            "instructions": brief.instructions,
            "question": brief.question,
            "examples": [example.model_dump() for example in brief.examples],
            "consent": brief.consent,
            "fields": [views.template_field(question, brief.catalogue) for question in form.questions],
            "field_name": field_name,
            "remembered": self._remembered,
        }
        self._rendered_questions: dict[tuple[object, ...], Markup] = {}

    def html(self, units: Sequence[Unit], *, test: Sequence[int] | None = None) -> str:
        """Return the page. With `test` it is the qualification test, where row n asks question number `test[n]`."""
        if test is None:
            questions = [views.asked_questions(self._form, unit, row) for row, unit in enumerate(units)]
            return self._render(units, questions, "task")
        questions = [(views.test_question(self._form, unit, row, test[row]),) for row, unit in enumerate(units)]
        return self._render(units, questions, "test")

    def practice_html(self, practice: Sequence[GoldAnswer]) -> str:
        """Return the practice, whose script shows one item at a time."""
        rows = practice_rows(practice)
        questions = [
            tuple(views.practice_question(self._form, gold, number, self._brief.catalogue) for gold in row.answers)
            for number, row in enumerate(rows)
        ]
        return self._render([row.unit for row in rows], questions, "practice")

    def _render(
        self, units: Sequence[Unit], questions: Sequence[tuple[views.AskedQuestion, ...]], purpose: _Purpose
    ) -> str:
        groups, documents = views.page_groups(units, questions), views.page_documents(units)
        closing = views.asked_questions(self._form, None, None) if purpose == "task" else ()
        asked = [*itertools.chain(*questions), *closing]
        whole_documents = any(unit.in_document for unit in units)
        if whole_documents:
            groups = views.placed_in_documents(groups, documents)
        parts = _parts(groups, documents, asked, purpose)
        context = self._context | {
            "groups": groups,
            "documents": [] if whole_documents else [document.segments for document in documents],
            "closing_questions": closing,
            "is_test": purpose == "test",
            "is_practice": purpose == "practice",
            "briefed": self._brief.briefed and purpose == "task",
            "styles": self._assets(parts, ".css"),
            "scripts": self._assets(parts, ".js"),
        }
        environment, own = jinja_environment(self._folders, self._brief.catalogue), self._brief.template
        try:
            # A page that is wholly the user's own cannot ask each row's own questions.
            if own is None or (purpose != "task" and not _extends_ours(environment, own)):
                return environment.get_template(_OUR_PAGE).render(context)
            page = _compiled(environment, own).render(context)
        except CrowdjuryError:
            raise
        except Exception as error:  # a template is the user's code, and can raise anything
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            cause = f"there is no {error}" if isinstance(error, jinja2.TemplateNotFound) else error
            name = self._brief.template_name or _OUR_PAGE
            raise StudyError(f"The template {name}{line} cannot be rendered: {cause}") from error
        self._check_fields(page, [entry.name for entry in asked if not entry.optional])
        self._check_files(page, groups)
        return page

    def _remembered(
        self, macro: Callable[..., Markup], asked: views.AskedQuestion, outputs: Sequence[Content], *place: object
    ) -> Markup:
        """Render a question once for each place on a page, unless its markup may depend on the unit."""
        if asked.question.reads_unit or asked.question.template_folder:
            return macro(asked, outputs, *place)
        key = (asked.name, asked.optional, asked.after, *place)
        if key not in self._rendered_questions:
            self._rendered_questions[key] = macro(asked, outputs, *place)
        return self._rendered_questions[key]

    def _assets(self, parts: Iterable[str], suffix: str) -> Markup:
        return Markup("".join(asset(part + suffix, self._folders) for part in dict.fromkeys(parts)))

    def _check_files(self, page: str, groups: Sequence[views.PageGroup]) -> None:
        shown = set(files_named(page))
        for content in (content for group in groups for content in group.contents):
            if content.file and content.file not in shown:
                raise StudyError(
                    f"The template {self._brief.template_name} does not show {content.cell}. For audio, images and "
                    'video, extend "hit.html", and call super() in the block heading.'
                )

    def _check_fields(self, page: str, names: Iterable[str]) -> None:
        present = set(re.findall(r"\b(?:r\d+)?f\d+\b", page))
        if missing := [name for name in names if name not in present]:
            raise StudyError(
                f"The template {self._brief.template_name} has no form field {missing[0]}, so its answers could not "
                'be read. Extend "hit.html", or name each input with field_name(row.number, field number).'
            )


def _parts(
    groups: Sequence[views.PageGroup],
    documents: Sequence[Document],
    asked: Sequence[views.AskedQuestion],
    purpose: _Purpose,
) -> list[str]:
    """Name the style sheets and scripts that a page needs, in the order in which they apply."""
    contents = [content for group in groups for content in group.contents]
    contents += [segment for document in documents for segment in document.segments]
    parts = ["layout/page"]
    if any(group.layout != "compact" for group in groups):
        parts.append("layout/reading")
    if any(group.place for group in groups):
        parts.append("layout/document")
    parts += [f"content/{name}" for content in contents for name in content.assets]
    parts += [f"questions/{name}" for entry in asked for name in (*entry.question.shared_assets, entry.question.kind)]
    if purpose == "practice":
        parts.append("layout/practice")
    return parts


def html_question(html: str) -> str:
    """Return a page as MTurk's HTMLQuestion."""
    return wrap_html(_BY_REFERENCE.sub(lambda match: f"&#{ord(match[0])};", html))


@lru_cache(maxsize=16)
def jinja_environment(question_folders: tuple[Path, ...], catalogue: Catalogue = ENGLISH) -> jinja2.Environment:
    loaders = [
        jinja2.PrefixLoader({"questions": jinja2.FileSystemLoader(question_folders)}),
        jinja2.FileSystemLoader([_FOLDER / "layout", _FOLDER]),
    ]
    environment = new_environment(jinja2.ChoiceLoader(loaders), catalogue)
    environment.filters.update(
        markdown=markdown_html, plain=direction.plain_text, code=direction.code_text, direction=direction.text_direction
    )
    return environment


@lru_cache(maxsize=16)
def _compiled(environment: jinja2.Environment, source: str) -> jinja2.Template:
    return environment.from_string(source)


def _extends_ours(environment: jinja2.Environment, source: str) -> bool:
    return _OUR_PAGE in find_referenced_templates(environment.parse(source))


@lru_cache(maxsize=256)
def asset(name: str, question_folders: tuple[Path, ...]) -> str:
    """Return a style sheet or script, or "" if there is none. Ours lose their comments, as every page carries them."""
    for folder in question_folders if name.startswith("questions/") else ():
        if (path := folder / Path(name).name).is_file():
            return path.read_text(encoding="utf-8") + "\n"
    path = _FOLDER / name
    return _COMMENT_OR_INDENT.sub("", path.read_text(encoding="utf-8")) if path.is_file() else ""
