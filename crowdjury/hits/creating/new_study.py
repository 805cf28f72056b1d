"""Laying out a new study's folder from the user's files."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from crowdjury.errors import InputError
from crowdjury.files.chats.plain_tables import looks_like_ids, looks_like_markdown
from crowdjury.files.state_folder import STATE_FOLDER
from crowdjury.files.tables import Source
from crowdjury.files.text import read_text
from crowdjury.files.writing import write_text
from crowdjury.hits import study_file
from crowdjury.hits.creating.sources import ReadOptions, describe_sources, exact_copy, read_sources
from crowdjury.hits.items import Output
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.media.importing import import_gold
from crowdjury.hits.media.mushra import anchor_name
from crowdjury.hits.settings import FILE_KEYS, Settings
from crowdjury.hits.study import Study, assemble
from crowdjury.progress import Tell

_PATH = re.compile(r"(?=\S*[/\\])\S{1,1000}")
_ITEMS_TO_JUDGE_BY = 200
_GOLD_KEYS = ("workers.test", "quality.checks", "page.practice")
_FORM_KEYS = ("task", "questions", "page.holds", "page.show_reference", "inputs.hidden_reference")


def create_study(
    folder: Path,
    sources: Sequence[Source],
    options: ReadOptions,
    chosen: Mapping[str, object],
    check: Callable[[Study], object],
    tell: Tell,
) -> Study | None:
    """Write `study.toml` with the `chosen` dotted keys, and copy the files in, once `check` has passed the study."""
    if (folder / study_file.NAME).exists():
        raise InputError(f"{folder / study_file.NAME} already exists. Edit it, or choose another folder.")
    draft = _validated({"inputs.outputs": "outputs.csv"} | {key: chosen[key] for key in _FORM_KEYS if key in chosen})
    media, study = MediaFolder(folder, draft), None
    with _nothing_left_on_failure(folder), media.all_or_nothing(), tempfile.TemporaryDirectory() as temporary:
        # Until they are copied in, the tables are checked where they lie.
        scratch = Path(temporary)
        named = {key: path for key in FILE_KEYS if isinstance(path := chosen.get(key), str | PathLike)}
        originals = {key: _locate(folder, path) for key, path in named.items()}
        files = {key: _as_utf8(path, options.encoding, scratch / key) for key, path in originals.items()}
        for key in (key for key in named if key in _GOLD_KEYS):
            import_gold(files[key], originals[key], media)
        tables, suited = read_sources(sources, options, draft, media, tell)
        files |= {f"inputs.{name}": exact_copy(scratch / name, table) for name, table in tables.items()}
        given = _keys_to_write(folder, draft, suited, chosen)
        settings = _validated(given | {key: str(path) for key, path in files.items()})
        if sources:
            outputs, items = tables.get("outputs"), tables.get("items")
            study = assemble(folder, settings, outputs, items, where=describe_sources(sources))
            _check_what_workers_see(study, "inputs.format" in given, tell)
            if outputs is not None and "output_format" not in outputs:
                _refuse_paths_as_text(study)
            _tell_of_conditions(study, tell)
            check(study)
        folder.mkdir(parents=True, exist_ok=True)
        settings = _validated(given | {key: _copy_in(folder, path) for key, path in files.items()})
    write_text(folder / study_file.NAME, study_file.write_settings(settings))
    if study is None:
        return None
    return replace(study, design=replace(study.design, settings=settings))


def _keys_to_write(
    folder: Path, draft: Settings, suited: Mapping[str, object], chosen: Mapping[str, object]
) -> dict[str, object]:
    """Return the user's keys over those that suit the files, without any that this kind of study does not take."""
    given = {"test_set": folder.resolve().name, "storage.id": secrets.token_hex(8), **suited}
    if "pair" in draft.form.subjects:
        given["pairwise.design"] = "auto"
    if chosen.get("live.recruiter") == "lab":
        given = {key: value for key, value in given.items() if not key.endswith(".reward")}
    given |= chosen
    return {key: value for key, value in given.items() if draft.preset.writing or not key.startswith("write.")}


def _validated(given: Mapping[str, object]) -> Settings:
    return study_file.validate(study_file.nested(given), where="the settings")


@contextmanager
def _nothing_left_on_failure(folder: Path) -> Iterator[None]:
    """On a failure, remove the folders that were made meanwhile to check media files in."""
    new = [path for path in (folder, folder / STATE_FOLDER) if not path.exists()]
    try:
        yield
    except BaseException:
        for path in new:
            shutil.rmtree(path, ignore_errors=True)
        raise


def _check_what_workers_see(study: Study, format_chosen: bool, tell: Tell) -> None:
    unnamed = [item.name for item in study.items if item.input.text == item.name and not item.input.file]
    if len(unnamed) == len(study.items) and looks_like_ids(unnamed):
        raise InputError(
            f"Workers would see only {unnamed[0]!r} as the input. Name the column that holds its text with --column "
            "input=HEADER, or a file of items and their inputs with --inputs FILE. Where there is nothing to show, "
            "add a column input that says what the systems were asked to do."
        )
    outputs = (output.content for item in study.items for output in item.outputs)
    if not format_chosen and looks_like_markdown(output.source for output in outputs if output.format == "text"):
        tell(
            'The outputs look like Markdown, and are shown as plain text. To render it, set inputs.format = "markdown".'
        )


def _refuse_paths_as_text(study: Study) -> None:
    """Refuse outputs that are mostly paths or addresses with their system's name, which workers would read."""
    outputs = [output for item in study.items[:_ITEMS_TO_JUDGE_BY] for output in item.outputs]
    paths = [output.content.source for output in outputs if _is_path_naming_system(output)]
    if 2 * len(paths) > len(outputs):
        raise InputError(
            f"Workers would read {paths[0]!r}, which names its system. Give the path of an audio, image or video "
            "file on this machine. Where its suffix does not tell, add a column output_format: audio, image, video or "
            "text."
        )


def _is_path_naming_system(output: Output) -> bool:
    text = output.content.source
    if output.content.file or not _PATH.fullmatch(text):
        return False
    return re.search(rf"(?<![^\W_]){re.escape(output.system)}(?![^\W_])", text) is not None


def _tell_of_conditions(study: Study, tell: Tell) -> None:
    inputs = study.settings.inputs
    if inputs.hidden_reference:
        tell(f"The system {inputs.hidden_reference} is the hidden reference (inputs.hidden_reference).")
    for hertz in inputs.anchors:
        tell(f"The system {anchor_name(hertz)} is the reference, low-pass filtered at {hertz:,} Hz (inputs.anchors).")


def _locate(folder: Path, name: str | PathLike[str]) -> Path:
    for path in (Path(name), folder / name):
        if path.is_file():
            return path.resolve()
    raise InputError(f"There is no file {name}. Check the path.")


def _as_utf8(path: Path, encoding: str | None, scratch: Path) -> Path:
    """Return a UTF-8 copy of a file whose encoding the user named, since later commands are not told it."""
    if not encoding or path.suffix.lower() == ".xlsx":
        return path
    return write_text(scratch / path.name, read_text(path, encoding))


def _copy_in(folder: Path, path: Path) -> str:
    """Copy a file into the folder, unless it is there, and return its name there."""
    if not path.is_relative_to(folder.resolve()):
        name = path.name
        while (folder / name).exists():  # the user's own file stays as it is
            name = f"study-{name}"
        path = shutil.copyfile(path, folder.resolve() / name)
    return path.relative_to(folder.resolve()).as_posix()
