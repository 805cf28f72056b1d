"""A whole study as one ZIP file: its study file, its inputs and media, its database and its markets."""

import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from crowdjury import __version__
from crowdjury.errors import InputError
from crowdjury.files.state_folder import STATE_FOLDER, make_state_folder
from crowdjury.files.text import read_text
from crowdjury.hits import study_file
from crowdjury.hits.changes.additions import addition_files
from crowdjury.hits.media.folder import MEDIA
from crowdjury.hits.media.served import kept_files
from crowdjury.orchestrator.store.copying import copy_runs
from crowdjury.orchestrator.store.database import FILE, Database
from crowdjury.orchestrator.store.tables import Run
from crowdjury.orchestrator.targets import PUBLISHED_NOTE

_MANIFEST, _FORMAT = "crowdjury-backup.json", 1
_EMBEDDED = ("live", "sandbox", "simulated")


def write_archive(
    database: Database, path: Path, copy_market: Callable[[Run, Path], None], copy_more: Callable[[Path, Path], None]
) -> list[Run]:
    """Write the backup, and return the runs in it. `copy_market` puts a run's embedded market into a folder.

    `copy_more` is given the study's folder and its copy, for what other parts of crowdjury keep there.

    Commands wait meanwhile, and workers do not: a market that holds more answers than the study is in step with it.
    """
    if path.exists():
        raise InputError(f"{path} already exists. Give the backup a new name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:  # so that half a backup never has the name
        study = Path(scratch, "study")
        study.mkdir()
        _copy_files(database.study_folder, study)
        copy_more(database.study_folder, study)
        state = make_state_folder(study)
        with ExitStack() as turns:
            for target in sorted({*_EMBEDDED, *(run.target for run in database.runs())}):
                turns.enter_context(database.turn(target))
            runs = database.runs()
            copy_runs(database, state / FILE)
            for run in runs:
                if run.own_account:
                    copy_market(run, state / run.target)
        (study / _MANIFEST).write_text(json.dumps({"format": _FORMAT, "crowdjury": __version__}), encoding="utf-8")
        _write_zip(draft := Path(scratch, "backup.zip"), study, database.study_folder)
        draft.replace(path)
    return runs


def _write_zip(path: Path, copy: Path, study_folder: Path) -> None:
    """Pack the copy of a study, and straight from the study its images, audio and video, which hardly compress."""
    path.touch(mode=0o600)  # it holds the market's keys and workers' links
    copied = sorted(file.relative_to(copy) for file in copy.rglob("*") if file.is_file())
    added = (file.relative_to(study_folder) for file in (study_folder / MEDIA).rglob("*") if file.is_file())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name in copied:
            archive.write(copy / name, name)
        for name in sorted({*kept_files(study_folder), *added}.difference(copied)):
            archive.write(study_folder / name, name, zipfile.ZIP_STORED)


def read_archive(path: Path, folder: Path) -> None:
    """Unpack a backup into a folder that is new or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty, and may hold newer work than the backup. Name a new folder.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        study = Path(scratch, "study")
        try:
            with zipfile.ZipFile(path) as archive:
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format"] != _FORMAT:
                    raise InputError(f"{path} comes from crowdjury {manifest['crowdjury']}. Upgrade to restore it.")
                archive.extractall(study)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged, or is no backup made by `crowdjury backup` ({error}).") from None
        (study / _MANIFEST).unlink()
        (study / STATE_FOLDER).chmod(0o700)
        folder.mkdir(exist_ok=True)
        for entry in list(study.iterdir()):
            entry.replace(folder / entry.name)


def _copy_files(folder: Path, destination: Path) -> None:
    """Copy what the study file names. The copy keeps its answers in SQLite, and needs nothing outside its folder."""
    settings, text = study_file.read_settings(folder), read_text(folder / study_file.NAME)
    for name, inside in _files(folder, settings.files):
        (destination / inside).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, destination / inside)
        if inside != name:
            for quoted in (f'"{name}"', f"'{name}'"):
                text = text.replace(quoted, study_file.toml_value(inside))
    if settings.storage.database:
        text = re.sub(r"(?m)^\s*(storage\.)?database\s*=", r"# \g<0>", text)
    (destination / study_file.NAME).write_text(text, encoding="utf-8")
    copied = study_file.read_settings(destination)
    if copied.storage.database or not all(
        (destination / name).resolve().is_relative_to(destination.resolve()) for name in copied.files.values()
    ):
        raise InputError(
            f"{folder / study_file.NAME} names its database or an outside file in a way that the backup cannot "
            'rewrite. Write each on a line of its own, as key = "value".'
        )


def _files(folder: Path, named: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each file's path in the study, and its path in the backup."""
    if (folder / PUBLISHED_NOTE).exists():
        yield PUBLISHED_NOTE, PUBLISHED_NOTE
    for files in addition_files(folder):
        for path in files.values():
            name = path.relative_to(folder).as_posix()
            yield name, name
    for key, name in named.items():
        outside = Path(name).is_absolute() or ".." in Path(name).parts
        yield name, f"{key}/{Path(name).name}" if outside else name
