"""Parts of a worker's page for use in another page: one input or output, one row, and their styles and scripts."""

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from crowdjury.hits.content import FORMATS, Content
from crowdjury.hits.form import Form
from crowdjury.hits.questions import Question
from crowdjury.hits.units import Unit
from crowdjury.protocol.files import with_addresses
from crowdjury.templates.page import asset, jinja_environment
from crowdjury.templates.views import AskedQuestion, page_groups

FileAddress = Callable[[str], str]
"""Gives the address at which the other page serves the file with this id."""


def content_html(content: Content, address: FileAddress, *, judged: bool = False) -> Markup:
    """Show content as workers see it. `judged` marks an output, in whose conversation the last reply stands out."""
    return _macro("show", (), address, content, judged)


def row_html(unit: Unit, question: Question, field: str, usual_prompt: str, address: FileAddress) -> Markup:
    """Show a unit's outputs with one question's controls, whose values `question.parse` reads."""
    (group,) = page_groups([unit], [(AskedQuestion(question, field, optional=False),)])
    return _macro("row", _folders(question), address, group.rows[0], usual_prompt, False, 1)


def assets_for(form: Form, suffix: str) -> str:
    """Return the style sheet (".css") or the script (".js") for any content and for this form's questions."""
    parts = ["layout/page", "layout/reading"]
    parts += [f"content/{name}" for kind in FORMATS.values() for name in kind.assets]
    parts += [f"questions/{name}" for each in form.questions for name in (*each.shared_assets, each.kind)]
    return "".join(asset(part + suffix, _folders(*form.questions)) for part in dict.fromkeys(parts))


def _macro(name: str, folders: tuple[Path, ...], address: FileAddress, *arguments: object) -> Markup:
    html = getattr(jinja_environment(folders).get_template("parts.html").module, name)(*arguments)
    return Markup(with_addresses(str(html), lambda _number, file_id: address(file_id)))


def _folders(*questions: Question) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(question.template_folder) for question in questions if question.template_folder))
