"""From entries to the HTMLQuestion that a market is sent."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import jinja2

from crowdjury.errors import StudyError
from crowdjury.hits.answers import field_name
from crowdjury.hits.entries import Entry
from crowdjury.hits.qualification import MAX_XML_BYTES, SCHEMAS
from crowdjury.hits.settings import Settings

# XML forbids most controls and MTurk refuses four-byte characters, but HTML can name both by number.
_BY_REFERENCE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe-\U0010ffff]")
_OWN_PAGE = "your template"


class PageTooLargeError(StudyError):
    """A page is over MTurk's limit on a question."""


class Renderer:
    """Renders the pages of one round. A template receives only what workers may see, never a system's name."""

    def __init__(self, settings: Settings, *, writing: bool = False, template: str | None = None) -> None:
        loaders = [jinja2.DictLoader({_OWN_PAGE: template or ""}), jinja2.FileSystemLoader(Path(__file__).parent)]
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._own = template is not None
        self._where = settings.wording(writing).template
        self._fields = settings.kind(writing).fields(settings)
        self._context = {
            **settings.wording(writing).model_dump(include={"title", "instructions", "question", "examples"}),
            "consent": settings.page.consent,
            "briefed": bool(settings.workers.test) and not writing,  # the test has shown these instructions
            "fields": self._fields,
            "field_name": field_name,
        }

    def html(self, entries: Sequence[Entry]) -> str:
        """Return the page. Neighbouring entries of one item share a heading."""
        groups = [
            {"prompt": prompt, "rows": [{"number": number, "texts": entry.texts} for number, entry in rows]}
            for prompt, rows in itertools.groupby(enumerate(entries), key=lambda row: row[1].prompt)
        ]
        try:
            template = self._environment.get_template(_OWN_PAGE if self._own else "hit.html")
            page = template.render(self._context, groups=groups)
        except Exception as error:  # a template is the user's code, and can raise anything
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise StudyError(f"The template {self._where}{line} cannot be rendered: {error}") from error
        if self._own:
            self._check_fields(page, len(entries))
        return _BY_REFERENCE.sub(lambda match: f"&#{ord(match[0])};", page)

    def question(self, entries: Sequence[Entry]) -> str:
        """Return the page as an HTMLQuestion, or raise `PageTooLargeError`."""
        content = self.html(entries).replace("]]>", "]]]]><![CDATA[>")
        xml = (
            f'<HTMLQuestion xmlns="{SCHEMAS}2011-11-11/HTMLQuestion.xsd">'
            f"<HTMLContent><![CDATA[{content}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
        )
        if (size := len(xml.encode())) > MAX_XML_BYTES:
            raise PageTooLargeError(
                f"The page for {entries[0].prompt[:60]!r} takes {size:,} bytes, over the limit of {MAX_XML_BYTES:,}. "
                "Shorten its texts, lower inputs.per_system, or split it with page.max_outputs."
            )
        return xml

    def _check_fields(self, page: str, rows: int) -> None:
        for row, field in itertools.product(range(rows), range(len(self._fields))):
            if field_name(row, field) not in page:
                raise StudyError(
                    f"The template {self._where} has no form field {field_name(row, field)}, so its answers could "
                    'not be read. Extend "hit.html", or name each input with field_name(row.number, field number).'
                )
