"""The user's media files in a study's folder, and the content that a table's cells stand for."""

import filecmp
import itertools
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.media.cleaned import UnplayableError
from crowdjury.files.media.paths import is_output_column, media_cells
from crowdjury.hits.content import MEDIA_FORMATS, Content, Media, NoInput, content_of
from crowdjury.hits.media.served import ServedCopies
from crowdjury.hits.settings import Settings

MEDIA = "media"
_MOST_THREADS = 4  # each holds a whole file in memory


class MediaFolder:
    """A path in one of a study's tables starts from the study's folder, or else from its `media/`.

    `init` and `add` copy files to `media/` under the paths that the user wrote, so that tables need no rewriting.
    `used` has the files that have been read, from the study's folder.
    """

    def __init__(self, study_folder: Path, settings: Settings) -> None:
        self._folder, self._settings = study_folder, settings
        self._contents: dict[tuple[str, bool], Media] = {}  # by cell, and whether it is an output
        self._copies = ServedCopies(study_folder)
        self._copied: list[Path] = []
        self.used: set[Path] = set()

    def path(self, cell: str) -> Path:
        """Return where the file that a cell names is, or belongs. That is always inside the study's folder."""
        written = PureWindowsPath(cell.strip())  # which takes both kinds of slash
        parts = ["_up" if part == ".." else part for part in written.parts[bool(written.anchor) :]]
        own = self._folder.joinpath(*parts)
        return own if not written.anchor and is_file(own) else self._folder.joinpath(MEDIA, *parts)

    def holds(self, cell: str) -> bool:
        return is_file(self.path(cell))

    def read_files(self, table: pd.DataFrame, where: str) -> None:
        """Check the files that a table shows to workers and make their served copies, for `content` to return."""
        unseen = [] if self._settings.page.show_input else ["item", "input"]
        if not self._settings.page.show_reference:
            unseen.append("reference")
        wanted: dict[tuple[str, bool], str] = {}
        for column, formats in media_cells(table.drop(columns=unseen, errors="ignore"), self.holds, where).items():
            wanted |= {(cell, is_output_column(column)): format for cell, format in formats.items()}
        if missing := list(dict.fromkeys(cell for cell, _ in wanted if not self.holds(cell))):
            raise InputError(_missing_files(missing, where))
        if not wanted:
            return
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            made = pool.map(lambda key: self._media(key[0], wanted[key], where, padded=not key[1]), wanted)
            self._contents.update(zip(wanted, made, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
            self.save_index()

    def content(self, cell: str, format: str = "", prefill: str = "", *, output: bool = False) -> Content:
        """Return what a cell of a table that `read_files` has seen stands for. `format` is "" if its row has none."""
        if (not format or format in MEDIA_FORMATS) and (cell, output) in self._contents:
            return self._contents[cell, output]
        if format in MEDIA_FORMATS:
            raise InputError(f"A row has the format {format}, but {cell[:60]!r} is no path. Name its file.")
        return content_of(cell, format or self._settings.inputs.format, prefill)

    def input(self, cell: str, format: str) -> Content:
        return self.content(cell, format) if self._settings.page.show_input else NoInput(cell)

    def as_reference(self, output: Media, where: str) -> Media:
        return self._media(output.cell, output.format, where, padded=True)

    def as_output(self, reference: Media, where: str, *, low_pass: int = 0) -> Media:
        """Return the hidden copy of a reference or, with `low_pass` in Hz, an anchor."""
        made = self._media(reference.cell, reference.format, where, padded=False, low_pass=low_pass)
        if low_pass:
            return made.of(f"{reference.cell} (low-pass at {low_pass} Hz)", made.file, made.seconds)
        return made

    def save_index(self) -> None:
        self._copies.save_index()

    def copy_in(self, cell: str, origin: Path) -> str:
        """Copy a file into the study and return its cell, which changes only if another file has that path there."""
        prefixed = (f"{number}/{cell.strip()}" for number in itertools.count(2))
        name = next(
            name
            for name in itertools.chain([cell], prefixed)
            if not self.holds(name) or filecmp.cmp(origin, self.path(name), shallow=False)
        )
        if not self.holds(name):
            target = self.path(name)
            target.parent.mkdir(parents=True, exist_ok=True)
            self._copied.append(target)
            draft = shutil.copyfile(origin, target.with_name(f".{target.name}.part"))
            draft.replace(target)
        return name

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Remove the files that were copied in, if the block fails."""
        try:
            yield
        except BaseException:
            for path in self._copied:
                path.unlink(missing_ok=True)
                for parent in path.relative_to(self._folder).parents[:-1]:
                    with suppress(OSError):  # it holds other files
                        (self._folder / parent).rmdir()
            raise

    def _media(self, cell: str, format: str, where: str, *, padded: bool, low_pass: int = 0) -> Media:
        path = self.path(cell)
        self.used.add(path.relative_to(self._folder))
        try:
            copy = self._copies.of(path, format, padded=padded, low_pass=low_pass)
        except UnplayableError as error:
            raise InputError(f"{where}: {cell} {error}.") from error
        return MEDIA_FORMATS[copy.format].of(cell, copy.file_id, copy.seconds)


def is_file(path: Path) -> bool:
    """Whether a file exists. A text that only looks like a path may be too long to be one."""
    return os.path.isfile(path)  # noqa: PTH113  (Path.is_file raises for that)


def _missing_files(cells: list[str], where: str) -> str:
    more = f", nor {len(cells) - 1:,} more that it names" if len(cells) > 1 else ""
    return (
        f"{where}: there is no file {cells[0]}{more}. A path starts from the folder of its table. If these are texts "
        "and not paths, add a column input_format or output_format that says text."
    )
