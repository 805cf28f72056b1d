"""Copying the media files that the user's tables and folders name into a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.media.paths import format_of, media_cells
from crowdjury.files.tables import read_table
from crowdjury.hits.media.folder import MediaFolder, is_file


def import_table(table: pd.DataFrame, media: MediaFolder, bases: Mapping[str, Path], where: str) -> pd.DataFrame:
    """Copy in the files that a table names, and return it with the paths that they have in the study.

    `bases` has the folder of each source, by the source's name. A path starts from the folder of the source that is
    named as its row's system, or else from the one folder that has it, or else from the working directory.
    """
    folders = list(dict.fromkeys(bases.values()))
    found = media_cells(table, lambda cell: bool(_origins(cell, [*folders, Path()])), where)
    systems = table["system"] if "system" in table else [""] * len(table)
    for column, cells in found.items():
        rows = list(zip(table[column], systems, strict=True))
        names = {}
        for cell, system in dict.fromkeys(row for row in rows if row[0] in cells):
            own = _origins(cell, [bases[system]]) if system in bases else []
            origins = own or _origins(cell, folders) or _origins(cell, [Path()])
            if len(origins) > 1:
                raise InputError(f"{where}: {cell} could be {origins[0]} or {origins[1]}. Write paths that differ.")
            if origins:
                names[cell, system] = media.copy_in(cell, origins[0])
        # An item that is its own input keeps its name, whatever the file is called in the study.
        table = table.assign(**{"input" if column == "item" else column: [names.get(row, row[0]) for row in rows]})
    return table


def import_gold(path: Path, origin: Path, media: MediaFolder) -> None:
    """Copy in the files that a table of known answers names. It is read at `path`, and the user has it at `origin`."""
    table = read_table(path, [], others=True).frame
    for cell in filter(format_of, dict.fromkeys(table.to_numpy().ravel())):
        origins = _origins(cell, [origin.parent, Path()])
        if origins and media.copy_in(cell, origins[0]) != cell:
            raise InputError(f"{origin} names {cell}, and the study has another file of that path. Rename one of them.")


def _origins(cell: str, folders: Sequence[Path]) -> list[Path]:
    """Return the distinct files that a path names from these folders."""
    paths = (folder / PureWindowsPath(cell.strip()).as_posix() for folder in folders)
    return list(dict.fromkeys(path.resolve() for path in paths if is_file(path)))
