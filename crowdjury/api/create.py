"""Starting a study from the user's files."""

import secrets
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.outputs import read_items, read_outputs
from crowdjury.files.tables import HeaderError, Source, read_table
from crowdjury.files.text import read_text
from crowdjury.files.writing import write_csv, write_text
from crowdjury.hits import study_file
from crowdjury.hits.kinds import COMPOUND_WORDING
from crowdjury.hits.study import Study, assemble
from crowdjury.orchestrator.estimate import estimate

_FILE_KEYS = (
    *("inputs.references", "workers.test", "quality.checks", "collect.judge_scores", "simulate.truth"),
    *("page.template", "write.template"),
)


def init(
    folder: str | PathLike[str],
    *sources: Source,
    task: str = "accept",
    per_system: int | str | None = None,
    test_set: str | None = None,
    settings: Mapping[str, Any] | None = None,
    system: Sequence[str] = (),
    inputs: Source | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Study | None:
    """Write a commented `study.toml` into `folder`, with a copy of the outputs, and return the checked study.

    `sources` are files or DataFrames of outputs and, for a write study, a list of items. `settings` holds any other
    keys, as `{"collect": {"way": "thrifty"}}` or `{"collect.way": "thrifty"}`; files that they name are copied in.
    Without sources, only an empty table is laid out for the user to fill, and None is returned.
    """
    folder = Path(folder)
    if (folder / study_file.NAME).exists():
        raise InputError(f"{folder / study_file.NAME} already exists. Edit it, or choose another folder.")
    reading: dict[str, Any] = {"columns": columns, "encoding": encoding}
    lists = [source for source in sources if task == "write" and not _has_outputs(source, reading)]
    rest = [source for source in sources if not any(source is listed for listed in lists)]
    outputs = read_outputs(rest, system=system, inputs=inputs, **reading) if rest else None
    listed = pd.concat(read_items(source, **reading) for source in lists).drop_duplicates("item") if lists else None
    tables = {name: frame for name, frame in (("outputs", outputs), ("items", listed)) if frame is not None} or (
        {"items": pd.DataFrame(columns=["item"])}
        if task == "write"
        else {"outputs": pd.DataFrame(columns=["item", "system", "output"])}
    )
    given = {
        "task": task,
        "test_set": test_set or folder.resolve().name,
        "storage.id": secrets.token_hex(8),
        **{f"inputs.{name}": _free_name(folder, f"{name}.csv") for name in tables},
        **(
            study_file.dotted(COMPOUND_WORDING)
            if task in ("accept", "write") and _are_compounds(outputs, listed)
            else {}
        ),
        **_per_system(per_system, outputs, task),
        **study_file.dotted(settings or {}),
    }
    if task != "write":
        given = {key: value for key, value in given.items() if not key.startswith("write.")}
    where = ", ".join("the DataFrame" if isinstance(source, pd.DataFrame) else str(source) for source in rest)
    with tempfile.TemporaryDirectory() as scratch:
        # Until they are copied in, the files are checked where they lie.
        named = (key for key in _FILE_KEYS if isinstance(given.get(key), str | PathLike))
        files = {key: _as_utf8(_locate(folder, given[key]), encoding, Path(scratch, key)) for key in named}
        draft = study_file.validate(_nested(given | {k: str(path) for k, path in files.items()}), where="the settings")
        if study := assemble(folder, draft, outputs, listed, where=where) if sources else None:
            estimate(study)
        for name, frame in tables.items():
            write_csv(folder / given[f"inputs.{name}"], frame)
        given |= {key: _bring_in(folder, path) for key, path in files.items()}
    final = study_file.validate(_nested(given), where="the settings")
    write_text(folder / study_file.NAME, study_file.write_settings(final))
    return study and replace(study, design=replace(study.design, settings=final))


def _has_outputs(source: Source, reading: Mapping[str, Any]) -> bool:
    try:
        return len(read_table(source, ["output"], others=True, **reading).frame.columns) > 1
    except HeaderError:
        return False


def _are_compounds(outputs: pd.DataFrame | None, listed: pd.DataFrame | None) -> bool:
    """Whether nearly every item is two words and, where there are outputs, most of them use one of the two."""
    frame = outputs if listed is None else listed
    if frame is None or "input" in frame:
        return False
    if frame["item"].head(1000).str.fullmatch(r"[^\W\d][\w'-]+ [^\W\d][\w'-]+").mean() < 0.9:
        return False
    pairs = () if outputs is None else outputs[["item", "output"]].head(1000).to_numpy()
    return sum(any(word in text.lower() for word in item.lower().split()) for item, text in pairs) * 2 >= len(pairs)


def _per_system(asked: int | str | None, outputs: pd.DataFrame | None, task: str) -> dict[str, int | str]:
    """Where every system gave every item the same few outputs, that number is the design and not a shortfall."""
    if asked is not None:
        return {"inputs.per_system": int(asked) if str(asked).isdecimal() else asked}
    counts = set() if outputs is None else set(outputs.groupby(["item", "system"]).size())
    usual = study_file.validate({"task": task, "inputs": {"outputs": "?"}}, where="--task").inputs.per_system
    return {"inputs.per_system": min(int(usual), *counts)} if len(counts) == 1 else {}


def _locate(folder: Path, name: str | PathLike[str]) -> Path:
    for path in (Path(name), folder / name):
        if path.is_file():
            return path.resolve()
    raise InputError(f"There is no file {name}. Check the path.")


def _as_utf8(path: Path, encoding: str | None, scratch: Path) -> Path:
    """Later commands are not told the encoding, so a file that needs one is copied in as UTF-8."""
    if not encoding or path.suffix.lower() == ".xlsx":
        return path
    return write_text(scratch / path.name, read_text(path, encoding))


def _bring_in(folder: Path, path: Path) -> str:
    if not path.is_relative_to(folder.resolve()):
        path = shutil.copyfile(path, folder.resolve() / _free_name(folder, path.name))
    return path.relative_to(folder.resolve()).as_posix()


def _free_name(folder: Path, name: str) -> str:
    while (folder / name).exists():  # the user's own file stays as it is
        name = f"study-{name}"
    return name


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        table, _, key = name.partition(".")
        if key and not isinstance(nested.setdefault(table, {}), dict):
            raise InputError(f"There is no key {name}: {table} is not a table.")
        (nested[table] if key else nested)[key or table] = value
    return nested
