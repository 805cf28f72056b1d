"""The report and the export as one file each, made afresh and without touching the study's folder."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from crowdjury.api.study.results import export, report


def report_page(folder: Path, run: str) -> str:
    from crowdjury.analysis.report import page, plots  # matplotlib is slow to import

    made = report(folder, run=run)
    return page.render(made, plots.draw(made), ())


def report_archive(folder: Path, run: str) -> bytes:
    from crowdjury.analysis.report.folder import write_report

    return _zipped(lambda out: write_report(report(folder, run=run), out))


def export_archive(folder: Path, run: str) -> bytes:
    return _zipped(lambda out: export(folder, out, run=run))


def _zipped(write: Callable[[Path], object]) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        write(files := Path(scratch) / "files")
        return Path(shutil.make_archive(str(files), "zip", files)).read_bytes()
