"""A study's first pages as files, to look at before publishing."""

import itertools
import shutil
from html import escape
from pathlib import Path

from crowdjury.files.writing import write_text
from crowdjury.hits.media.served import served_path
from crowdjury.hits.pages.layout import Layout
from crowdjury.hits.study import Study
from crowdjury.orchestrator.gold_pages import practice_page, test_page
from crowdjury.orchestrator.plan import first_pages
from crowdjury.protocol.files import files_named, with_addresses
from crowdjury.templates.page import Renderer

_INDEX = (
    '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>Preview</title><h1>Pages as workers see them</h1><ul>{}</ul></html>"
)


def write_preview(study: Study, count: int) -> list[Path]:
    """Write `count` pages of each stage, the test and the practice into `preview/`. Return them, their index first."""
    pages: dict[str, tuple[str, str]] = {}  # the label and the HTML, by file name
    for stage in study.design.stages:
        renderer, layout = Renderer(stage.form, stage.brief), Layout(study.design, stage)
        for number, units in enumerate(itertools.islice(first_pages(study, stage), count)):
            html = renderer.html(layout.with_checks(units, number))
            pages[f"{stage.name}-{number + 1}.html"] = (units[0].item.input.text or units[0].item.name)[:80], html
    if study.design.test:
        pages["test.html"] = "The qualification test", test_page(study.design)
    if study.design.practice:
        pages["practice.html"] = "The practice", practice_page(study.design)
    links = "".join(
        f"<li>{escape(label)}: <a href='{name}'>before accepting</a>, "
        f"<a href='{name}?assignmentId=TRYING'>after accepting</a></li>"
        for name, (label, _) in pages.items()
    )
    out = study.folder / "preview"
    index = write_text(out / "index.html", _INDEX.format(links))
    return [index, *(_write_page(study.folder, out / name, html) for name, (_, html) in pages.items())]


def _write_page(study_folder: Path, path: Path, html: str) -> Path:
    """Write a page, with the files that it shows beside it."""
    for file_id in files_named(html):
        (path.parent / "files").mkdir(exist_ok=True)
        shutil.copyfile(served_path(study_folder, file_id), path.parent / "files" / file_id)
    return write_text(path, with_addresses(html, lambda _, file_id: f"files/{file_id}"))
