"""From units to the page that a worker sees, whole in one file: it has no outside style, script or font."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import jinja2
from jinja2.meta import find_referenced_templates
from markupsafe import Markup

from crowdjury.errors import CrowdjuryError, StudyError
from crowdjury.hits.form import Form, field_name
from crowdjury.hits.units import Unit
from crowdjury.hits.wording import Brief
from crowdjury.templates import views
from crowdjury.templates.markup import direction
from crowdjury.templates.markup.markdown import markdown_html

_FOLDER = Path(__file__).parent
_OUR_PAGE = "hit.html"
_SCHEMA = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2011-11-11/HTMLQuestion.xsd"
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
            "fields": [views.template_field(question) for question in form.questions],
            "field_name": field_name,
        }

    def html(self, units: Sequence[Unit], *, test: Sequence[int] | None = None) -> str:
        """Return the page. With `test` it is the qualification test, where row n asks question number `test[n]`."""
        groups = views.page_groups(self._form, units, test)
        closing = views.asked_questions(self._form, "page", None) if test is None else ()
        asked = [*(question for group in groups for row in group.rows for question in row.questions), *closing]
        documents = [document.segments for document in views.page_documents(units)]
        contents = [*(content for group in groups for content in group.contents), *(s[0] for s in documents)]
        whole_documents = any(unit.in_document for unit in units)
        if whole_documents:
            groups, documents = views.placed_in_documents(groups, views.page_documents(units)), []
        parts = ["layout/page"]
        if any(group.layout != "compact" for group in groups):
            parts.append("layout/reading")
        if whole_documents:
            parts.append("layout/document")
        if any(content.format == "conversation" for content in contents):
            parts.append("content/markdown")  # which its turns are written in
        parts += [f"content/{content.format}" for content in contents]
        parts += [f"questions/{entry.question.kind}" for entry in asked]
        context = self._context | {
            "groups": groups,
            "documents": documents,
            "closing_questions": closing,
            "is_test": test is not None,
            "briefed": self._brief.briefed and test is None,
            "styles": self._assets(parts, ".css"),
            "scripts": self._assets(parts, ".js"),
        }
        environment, own = jinja_environment(self._folders), self._brief.template
        try:
            # A page that is wholly the user's own cannot ask a test's one question on each row.
            if own is None or (test is not None and not _extends_ours(environment, own)):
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
        return page

    def _assets(self, parts: Iterable[str], suffix: str) -> Markup:
        return Markup("".join(asset(part + suffix, self._folders) for part in dict.fromkeys(parts)))

    def _check_fields(self, page: str, names: Iterable[str]) -> None:
        present = set(re.findall(r"\b(?:r\d+)?f\d+\b", page))
        if missing := [name for name in names if name not in present]:
            raise StudyError(
                f"The template {self._brief.template_name} has no form field {missing[0]}, so its answers could not "
                'be read. Extend "hit.html", or name each input with field_name(row.number, field number).'
            )


def html_question(html: str) -> str:
    """Return a page as MTurk's HTMLQuestion."""
    content = _BY_REFERENCE.sub(lambda match: f"&#{ord(match[0])};", html).replace("]]>", "]]]]><![CDATA[>")
    return (
        f'<HTMLQuestion xmlns="{_SCHEMA}">'
        f"<HTMLContent><![CDATA[{content}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


@lru_cache(maxsize=16)
def jinja_environment(question_folders: tuple[Path, ...]) -> jinja2.Environment:
    loaders = [
        jinja2.PrefixLoader({"questions": jinja2.FileSystemLoader(question_folders)}),
        jinja2.FileSystemLoader([_FOLDER / "layout", _FOLDER]),
    ]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.install_null_translations(newstyle=True)  # type: ignore[attr-defined]  # added by the extension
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
