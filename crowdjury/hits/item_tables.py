"""From a study's tables of outputs and items to its `Item`s."""

import sys
from dataclasses import replace

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.hits.items import Document, Item, Output
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.media.mushra import with_conditions
from crowdjury.hits.settings import Settings

ITEM_COLUMNS = ("document", "reference", "input_format")
OUTPUT_COLUMNS = (*ITEM_COLUMNS, "output_format", "prefill")
_NOT_ITEM_COLUMNS = ["item", "system", "input", "reference", "output", "input_format", "output_format", "prefill"]
_LONGEST_COLUMN_VALUE = 200


def items_of(
    settings: Settings, outputs: pd.DataFrame | None, listed: pd.DataFrame | None, media: MediaFolder, where: str
) -> list[Item]:
    """Return the items with all of their outputs. `listed` is the table of items, and `where` names both in errors."""
    tables = [table for table in (listed, outputs) if table is not None]
    for table in tables:
        media.read_files(table, where)
    cells = _item_cells(settings, tables, where)
    by_item: dict[str, list[Output]] = {name: [] for name in ([] if listed is None else listed["item"])}
    for name, output in [] if outputs is None else _outputs(outputs, media):
        if listed is not None and name not in by_item:
            raise InputError(f"{where}: {name!r} is not in the list of items. Add it there or remove its outputs.")
        by_item.setdefault(name, []).append(output)
    items = [_item(name, tuple(theirs), cells.get(name, {}), media) for name, theirs in by_item.items()]
    _check_input_files(items, where)
    if settings.inputs.hidden_reference:
        items = [with_conditions(item, settings.inputs, media, where) for item in items]
        media.save_index()
    return _with_documents(items) if settings.page.uses_documents else items


def item_columns(table: pd.DataFrame) -> list[str]:
    """Name the user's own columns that describe items: those with one short value for each, such as a domain."""
    by_item = table.groupby("item", sort=False)
    return [
        name
        for name in table.columns.difference(_NOT_ITEM_COLUMNS, sort=False)
        if by_item[name].nunique().max() <= 1 and table[name].str.len().max() <= _LONGEST_COLUMN_VALUE
    ]


def _outputs(table: pd.DataFrame, media: MediaFolder) -> list[tuple[str, Output]]:
    """Return each row's item and output."""
    numbers = (table.groupby(["item", "system"]).cumcount() + 1).tolist()
    rows = table.reindex(columns=["item", "system", "output", "output_format", "prefill"], fill_value="")
    return [
        (name, Output(sys.intern(system), number, media.content(cell, format, prefill, output=True)))
        for (name, system, cell, format, prefill), number in zip(rows.to_numpy().tolist(), numbers, strict=True)
    ]


def _item_cells(settings: Settings, tables: list[pd.DataFrame], where: str) -> dict[str, dict[str, str]]:
    """Return the cells that describe each item, by column. An item has one input, however many rows repeat it."""
    page, cells = settings.page, dict[str, dict[str, str]]()
    needed = {"reference": page.show_reference and not settings.inputs.hidden_reference, "document": page.show_document}
    for column, is_needed in needed.items():
        if is_needed and not any(column in table for table in tables):
            raise InputError(
                f"page.show_{column} is true, but {where} has no column {column!r}. Add it, or unset that."
            )
    shown = {"input": True, "input_format": True, "reference": page.show_reference, "document": page.uses_documents}
    for table in tables:
        for column in dict.fromkeys([*(name for name in shown if shown[name] and name in table), *item_columns(table)]):
            for name, cell in table[["item", column]].drop_duplicates().to_numpy().tolist():
                if cell and cells.setdefault(name, {}).setdefault(column, cell) != cell and shown.get(column):
                    raise InputError(
                        f"{where}: item {name!r} has two different {column}s. Give each its own item name."
                    )
    return cells


def _item(name: str, outputs: tuple[Output, ...], cells: dict[str, str], media: MediaFolder) -> Item:
    written, format, reference = (cells.pop(column, "") for column in ("input", "input_format", "reference"))
    given = media.input(written or name, format)
    return Item(name, given, outputs, media.content(reference) if reference else None, columns=cells)


def _check_input_files(items: list[Item], where: str) -> None:
    """Where inputs are files, an item without one has lost it, and its name would be shown in its place."""
    lacking = [item.name for item in items if item.input.source == item.name]
    if lacking and any(item.input.file for item in items):
        raise InputError(f"{where}: {lacking[0][:60]!r} has no input, and other items have a file. Give it one.")


def _with_documents(items: list[Item]) -> list[Item]:
    """Give each item its document, whose segments are in the order of the user's file."""
    members: dict[str, list[Item]] = {}
    for item in items:
        members.setdefault(item.columns.get("document", ""), []).append(item)
    placed = members.pop("", [])
    for name, segments in members.items():
        document = Document(name, tuple(item.input for item in segments))
        placed += (replace(item, document=document, segment=place) for place, item in enumerate(segments))
    return placed
