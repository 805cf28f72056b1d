"""A gettext catalogue for the user to translate."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from crowdjury.files.text import read_text
from crowdjury.files.writing import write_text
from crowdjury.language import po_files
from crowdjury.language.catalogue import LOCALES, TEMPLATE, language_tag, shipped_language


@dataclass(frozen=True)
class CatalogueFile:
    """A .po file with an entry for each of the `texts` that workers can read."""

    path: Path
    language: str
    texts: int
    untranslated: int


def catalogue(path: str | PathLike[str], *, language: str) -> CatalogueFile:
    """Write a .po file to name as `page.catalogue`. Where crowdjury has the language, its translations are filled in.

    A file that exists is checked, keeps all that it has, and gains the texts that it lacks.
    """
    path, language = Path(path), language_tag(language)
    if path.exists():
        file = po_files.read_checked(read_text(path), language, str(path))
    elif (ours := shipped_language(language)) not in (None, "en"):
        file = po_files.read_shipped(LOCALES / f"{ours}.po")
    else:
        file = po_files.new_file(language)
    template = po_files.read_shipped(TEMPLATE)
    po_files.add_missing(file, template)
    write_text(path, po_files.written(file))
    return CatalogueFile(path, language, len(template), len(po_files.lacking(file, template)))
