"""Finding the marked texts in the source. `python -m crowdjury.language.extraction` updates the files in locales/."""

import ast
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file

from crowdjury.language import po_files
from crowdjury.language.catalogue import LOCALES, TEMPLATE
from crowdjury.language.syntax import WORDING

MessageId = str | tuple[str, ...]  # a text, or its singular and plural

PACKAGE = Path(__file__).parent.parent
WORKER_TEMPLATES = ("templates/**/*.html", "market/**/templates/*.html")
WORKER_SITE = ("market/site/**/*.py", "market/prolific/site/*.py")
_MARKERS = ("gettext", "ngettext", "translatable", "default_wording")
_REFUSALS = ("Denied", "not_found", "_conflict")  # the site translates their titles and messages when it shows them


def marked_texts() -> Catalog:
    """Return the template: every text that workers can read, with the files that hold it."""
    template, site = po_files.new_file(None), source_files(*WORKER_SITE)
    for path in source_files("hits/**/*.py", *WORKER_TEMPLATES, "**/*.py"):
        if path.suffix == ".html":
            found = _in_template(path)
        else:
            found = _in_python(path, _MARKERS + _REFUSALS if path in site else _MARKERS)
        for message, context in found:
            template.add(message, locations=[(path.relative_to(PACKAGE).as_posix(), 0)], context=context)
    return template


def source_files(*patterns: str) -> list[Path]:
    return list(dict.fromkeys(path for pattern in patterns for path in sorted(PACKAGE.glob(pattern))))


def update_files() -> None:
    """Write the template, give each catalogue an empty entry for each new text, and drop the texts that are gone."""
    template = marked_texts()
    TEMPLATE.write_text(po_files.written(template), encoding="utf-8")
    for path in LOCALES.glob("*.po"):
        file = po_files.read_shipped(path)
        file.update(template, no_fuzzy_matching=True, update_creation_date=False)
        file.obsolete.clear()
        path.write_text(po_files.written(file, locations=False), encoding="utf-8")


def _in_template(path: Path) -> Iterator[tuple[MessageId, str | None]]:
    options = {"trimmed": "true", "silent": "false"}
    for _line, message, _comments, context in extract_from_file("jinja2.ext:babel_extract", path, options=options):
        yield message, context


def _in_python(path: Path, functions: tuple[str, ...]) -> Iterator[tuple[MessageId, str | None]]:
    """Yield the literal arguments of calls to `functions`. Babel's own reader finds only one message in a call."""
    source = path.read_text(encoding="utf-8")
    if not any(name in source for name in functions):
        return
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: call.lineno):
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
        texts = [arg.value for arg in call.args if isinstance(arg, ast.Constant) and isinstance(arg.value, str)]
        if name == "ngettext" and texts:
            yield tuple(texts), None
        elif name in functions:
            for text in texts:
                yield text, WORDING if name == "default_wording" else None


if __name__ == "__main__":
    update_files()
