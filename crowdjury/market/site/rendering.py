"""The worker site's templates and static files, and the headers that protect its pages."""

from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path

import jinja2
from starlette.responses import HTMLResponse, Response

from crowdjury.language import formats
from crowdjury.language.catalogue import Catalogue
from crowdjury.language.templating import new_environment

_HERE = Path(__file__).parent
STATIC = {path.name: path.read_text(encoding="utf-8") for path in sorted((_HERE / "static").iterdir())}
# One file, so that a page has either all of its scripts or none.
STATIC["worker-site.js"] = "".join(
    STATIC[f"{name}.js"] for name in ("site", "drafts", "outbox", "work", "timer", "lab")
)
# Browsers cache the static files, so their address changes with their content.
STATIC_VERSION = sha256("".join(STATIC.values()).encode()).hexdigest()[:12]
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src * data:; media-src *; frame-src *; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "X-Crowdjury": "1",  # how our scripts tell the market's answer from a tunnel's or a hotspot's
}


def html(catalogue: Catalogue, template: str, /, **context: object) -> str:
    return _environment(catalogue).get_template(template).render(context)


def render(catalogue: Catalogue, template: str, status: int = 200, /, **context: object) -> Response:
    return HTMLResponse(html(catalogue, template, **context), status, HEADERS)


@lru_cache(maxsize=16)
def _environment(catalogue: Catalogue) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([_HERE / "templates", _HERE.parent / "prolific" / "templates"])
    environment = new_environment(loader, catalogue)
    environment.filters.update(
        money=partial(formats.money, catalogue),
        number=partial(formats.number, catalogue),
        duration=partial(formats.duration, catalogue),
        when=partial(formats.moment, catalogue),
    )
    environment.globals.update(worker=None, sandbox=False, lab=False, static_version=STATIC_VERSION)
    return environment
