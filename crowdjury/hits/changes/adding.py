"""Reading the files of an addition, checking them against the study, and putting them into its folder."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.tables import Source
from crowdjury.hits.changes.additions import FOLDER, Tables
from crowdjury.hits.creating.sources import ReadOptions, describe_sources, exact_copy, read_sources
from crowdjury.hits.item_tables import OUTPUT_COLUMNS
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.settings import Settings
from crowdjury.hits.study import Study, read_parts, study_of
from crowdjury.hits.study_file import read_settings
from crowdjury.progress import unheard

_ITEM_AND_SYSTEM = ["item", "system"]


def read_addition(folder: Path, sources: Sequence[Source], options: ReadOptions) -> tuple[Study, Tables]:
    """Return the study as it would be with the `sources`, and the rows of those that it does not have yet."""
    if not sources:
        raise InputError("Name at least one file of outputs or items to add.")
    settings, where = read_settings(folder), describe_sources(sources)
    parts, media = read_parts(folder, settings), MediaFolder(folder, settings)
    before = study_of(folder, settings, parts)
    options = replace(options, items=sorted(item.name for item in (*before.items, *before.unseen)))
    with media.all_or_nothing():
        given, _ = read_sources(sources, options, settings, media, unheard)
        if not (new := _new_rows(given, parts, where)):
            return before, new
        study = study_of(folder, settings, [*parts, new], where=where)
        _check_earlier_items(before, study, where)
        _check_new_items(study, settings, where)
    return study, new


def write_addition(study: Study, tables: Tables) -> None:
    """Write the study's last addition, all or nothing."""
    place = study.folder / FOLDER / str(len(study.additions))
    if place.exists():
        raise InputError(f"Another command has just written {place}. Run this one again.")
    place.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        for name, frame in tables.items():
            if exact_copy(draft / name, frame).suffix != ".csv":
                (draft / f"{name}.csv").unlink()
        draft.rename(place)


def _new_rows(given: Tables, parts: Sequence[Tables], where: str) -> dict[str, pd.DataFrame]:
    """Leave out what the study has already, so that a file may hold old rows too, and may be added twice."""
    new = dict(given)
    known = {name for tables in parts for frame in tables.values() for name in frame["item"].unique()}
    if "items" in new:
        new["items"] = new["items"][~new["items"]["item"].isin(known)]
    if "outputs" in new and (earlier := [tables["outputs"] for tables in parts if "outputs" in tables]):
        had = pd.concat(earlier).groupby(_ITEM_AND_SYSTEM)["output"].agg(tuple)
        offered = new["outputs"].groupby(_ITEM_AND_SYSTEM)["output"].agg(tuple)
        for item, system in offered.index.intersection(had.index):
            if offered[item, system] != had[item, system]:
                raise InputError(
                    f"{where}: the study already has other outputs of {system} for {item[:60]!r}, and those cannot "
                    "change. Add a new version under a new system name."
                )
        fresh = ~pd.MultiIndex.from_frame(new["outputs"][_ITEM_AND_SYSTEM]).isin(had.index)
        new["outputs"] = new["outputs"][fresh].filter(
            dict.fromkeys([*_ITEM_AND_SYSTEM, "output", "input", *OUTPUT_COLUMNS, *earlier[0]])
        )
    return {name: frame for name, frame in new.items() if len(frame)}


def _check_earlier_items(before: Study, after: Study, where: str) -> None:
    now = {item.name: item for item in (*after.items, *after.unseen)}
    for item in (*before.items, *before.unseen):
        for part in ("input", "reference"):
            if getattr(item, part) != getattr(now[item.name], part):
                raise InputError(
                    f"{where} would change the {part} of {item.name[:60]!r}. Leave that column out, or give the item "
                    "a new name."
                )


def _check_new_items(study: Study, settings: Settings, where: str) -> None:
    names, items = study.additions[-1].items, (*study.items, *study.unseen)
    earlier = [item for item in items if item.name not in names]
    documents = {item.document.name for item in earlier if item.document}
    have_inputs = bool(earlier) and all(item.input.source != item.name for item in earlier)
    for item in (item for item in items if item.name in names):
        if have_inputs and item.input.source == item.name:
            raise InputError(
                f"{where}: {item.name[:60]!r} is a new item with no input, so workers would see only its name. "
                "Correct the name, or give its text in a column input or with --inputs FILE."
            )
        if settings.page.uses_documents and item.document and item.document.name in documents:
            raise InputError(
                f"{where}: {item.name[:60]!r} would lengthen the document {item.document.name!r}, which workers are "
                "shown with its earlier items. Put it in a new document."
            )
