"""Turning a snapshot into a page, and cutting long lists into pages."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from math import ceil
from string import ascii_uppercase
from urllib.parse import urlencode

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.responses import HTMLResponse

from crowdjury.analysis.formatting import figure
from crowdjury.api.dashboard.outputs import marked_text
from crowdjury.api.dashboard.watch import Latest
from crowdjury.templates.fragments import content_html, row_html
from crowdjury.wording import counted


@dataclass(frozen=True)
class Paging:
    """One page of a list of `total` rows. The query's `page` counts from 1."""

    query: QueryParams
    total: int
    size: int

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / self.size))

    @property
    def number(self) -> int:
        return min(max(whole_number(self.query.get("page"), 1), 1), self.last)

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)

    def link(self, number: int) -> str:
        return "?" + urlencode({**self.query, "page": number})


def whole_number(text: object, otherwise: int) -> int:
    return int(text) if isinstance(text, str) and text.isdecimal() and len(text) < 10 else otherwise


def render(template: str, latest: Latest, status_code: int = 200, **context: object) -> HTMLResponse:
    page = _TEMPLATES.get_template(f"{template}.html")
    html = page.render(latest=latest, snapshot=latest.snapshot, status=latest.snapshot.status, **context)
    return HTMLResponse(html.encode(errors="replace"), status_code)  # a worker's text may hold half a character


def _file_address(file_id: str) -> str:
    return f"file-{file_id}"


def _local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%a %d %b, %H:%M %Z}"


_TEMPLATES = Environment(
    loader=ChoiceLoader(
        [
            PackageLoader("crowdjury.dashboard"),
            PrefixLoader({"report": PackageLoader("crowdjury.analysis.report", ".")}),
        ]
    ),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    content=partial(content_html, address=_file_address),
    row=partial(row_html, address=_file_address),
    counted=counted,
    figure=figure,
    letter=ascii_uppercase.__getitem__,
    local_time=_local_time,
)
_TEMPLATES.globals.update(marked_text=marked_text)
