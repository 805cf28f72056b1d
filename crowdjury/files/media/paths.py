"""Which cells of a table are paths of media files, and the tables that folders of such files stand for."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.tables import Source
from crowdjury.files.text import read_text

# Those that no browser plays are here too, so that such a file is refused and its path is not shown as text.
_SUFFIXES = {
    "audio": "wav flac mp3 ogg oga opus m4a m4b aif aiff aifc au caf sph aac wma amr",
    "image": "png jpg jpeg jfif webp gif avif bmp tif tiff svg heic heif jxl",
    "video": "mp4 m4v mov webm mkv avi wmv flv mpg mpeg ogv",
}
_FORMAT_BY_SUFFIX = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_LONGEST_PATH = 1024
_INPUT_FOLDERS = ("input", "inputs", "source", "sources", "src")
_OUTPUT_COLUMN = re.compile(r"output(_[a-z])?")


def format_of(cell: str) -> str:
    """Return audio, image or video if the text ends as such a file's name does, and otherwise ""."""
    if len(cell) > _LONGEST_PATH:
        return ""
    stem, _, suffix = cell.rpartition(".")
    format = _FORMAT_BY_SUFFIX.get(suffix.rstrip().lower(), "")
    return format if stem.strip() and "\n" not in stem else ""


def is_output_column(column: str) -> bool:
    return _OUTPUT_COLUMN.fullmatch(column) is not None


def media_cells(table: pd.DataFrame, exists: Callable[[str], bool], where: str) -> dict[str, dict[str, str]]:
    """Return the cells that are paths, each with its format, for each column of content that has any.

    The columns `input_format` and `output_format` settle it. Otherwise, as a text may end in ".png" too, a column has
    paths only if most of its cells end so or one names a file. Without a column `input`, the item is the input.
    """
    found: dict[str, dict[str, str]] = {}
    for column in (*filter(is_output_column, table), "reference", "input" if "input" in table else "item"):
        if column not in table:
            continue
        stated, unstated = _by_stated_format(table, column)
        paths = {cell: format for cell in unstated if (format := format_of(cell))}
        # Beside outputs that are files, an item such as "0001.wav" is only a name.
        mostly = 2 * len(paths) > sum(map(bool, unstated)) and not (column == "item" and found)
        if mostly and column == "output" and (others := [cell for cell in unstated if cell not in paths]):
            raise InputError(
                f"{where}: most outputs are files, but {others[0][:60]!r} names none that is audio, image or video. "
                "Correct it, or say what it is in a column output_format."
            )
        if cells := stated | (paths if mostly or any(map(exists, paths)) else {}):
            found[column] = cells
    return found


def _by_stated_format(table: pd.DataFrame, column: str) -> tuple[dict[str, str], list[str]]:
    """Return the cells whose rows call them audio, image or video, and those whose rows state no format."""
    name = "output_format" if is_output_column(column) else "input_format"
    if column == "reference" or name not in table:
        return {}, table[column].unique().tolist()
    cells, formats = table[column], table[name]
    stated = formats.isin(list(_SUFFIXES)) & (cells != "")
    return dict(zip(cells[stated], formats[stated], strict=True)), cells[formats == ""].unique().tolist()


def is_media_folder(source: Source | None) -> bool:
    """Whether `source` is a folder of media files. A folder of logs or texts may hold a few plots, and is not."""
    if not isinstance(source, str | PathLike) or not Path(source).is_dir():
        return False
    names = [path.name for path in _files_in(Path(source))]
    # Each file may have a transcript and its settings beside it.
    return 3 * sum(bool(format_of(name)) for name in names) >= len(names) > 0


class MediaFolders(NamedTuple):
    """`outputs` has `item`, `system` and `output`, a path from the folder that `bases` has for that system."""

    outputs: pd.DataFrame
    bases: dict[str, Path]
    inputs: Path | None


def read_folders(folders: Sequence[Path]) -> MediaFolders:
    """Return the table that folders of media files stand for.

    Each of `folders` holds one system's files, or a folder for each system. An item is a file's name without its
    suffix. A folder called `inputs` or `source` is no system, and is returned apart.
    """
    inner = Counter(child.name for folder in folders for child in _folders_in(folder))
    systems: list[Path] = []
    for folder in map(Path.resolve, folders):
        # Systems' folders that are laid out alike, as by speaker, share the names of their own folders.
        is_one_system = any(inner[child.name] > 1 for child in _folders_in(folder))
        systems += [folder] if is_one_system else _system_folders(folder)
    inputs = next((system for system in systems if system.name.lower() in _INPUT_FOLDERS), None)
    names = Counter(system.name for system in systems)
    rows, bases = [], {}
    for system in (system for system in systems if system != inputs):
        named = system if names[system.name] == 1 else system.parent  # as in model-a/wavs and model-b/wavs
        bases[named.name] = named.parent
        rows += [
            (_item_name(path, system), named.name, path.relative_to(named.parent).as_posix())
            for path in _files_in(system)
            if format_of(path.name)
        ]
    if not rows:
        raise InputError(f"{folders[0]} holds only inputs. Name the folders of the systems' outputs too.")
    return MediaFolders(pd.DataFrame(rows, columns=["item", "system", "output"], dtype="str"), bases, inputs)


def read_input_folder(folder: Path) -> pd.DataFrame:
    """Return `item` and `input`: a path from the folder's parent for a media file, and the text of a .txt file."""
    inputs = {}
    for path in _files_in(folder):
        if format_of(path.name):
            inputs[_item_name(path, folder)] = path.relative_to(folder.parent).as_posix()
        elif path.suffix.lower() == ".txt":
            inputs.setdefault(_item_name(path, folder), read_text(path).strip())
    if not inputs:
        raise InputError(f"{folder} holds no audio, image, video or .txt file to take the inputs from.")
    return pd.DataFrame(list(inputs.items()), columns=["item", "input"], dtype="str")


def _system_folders(folder: Path) -> list[Path]:
    children = _folders_in(folder)
    if len(children) > 1:
        return children
    has_files = any(format_of(path.name) and path.is_file() for path in _visible(folder))
    return [folder] if has_files or not children else _system_folders(children[0])


def _item_name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _folders_in(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir() and any(map(_is_media_or_text, _files_in(path)))]


def _is_media_or_text(path: Path) -> bool:
    return bool(format_of(path.name)) or path.suffix.lower() == ".txt"


def _files_in(folder: Path) -> list[Path]:
    return [file for path in _visible(folder) for file in (_files_in(path) if path.is_dir() else [path])]
