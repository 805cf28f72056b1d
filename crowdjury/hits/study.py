"""A study as its folder describes it: settings, sampled items and gold answers, all checked."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError, StudyError
from crowdjury.files.outputs import read_items, read_outputs
from crowdjury.files.tables import read_table
from crowdjury.files.text import read_text
from crowdjury.hits.additions import Addition, Tables, addition_files, additions_in, without
from crowdjury.hits.content import content_of
from crowdjury.hits.design import Design
from crowdjury.hits.items import Document, Item, Output, in_random_order, sample
from crowdjury.hits.pages.gold import GoldAnswer, read_gold
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import read_settings
from crowdjury.hits.units import Role

ITEM_COLUMNS = ("document", "reference", "input_format")
OUTPUT_COLUMNS = (*ITEM_COLUMNS, "output_format", "prefill")
_NOT_ITEM_COLUMNS = ["item", "system", "input", "reference", "output", "input_format", "output_format", "prefill"]
_LONGEST_COLUMN_VALUE = 200


@dataclass(frozen=True)
class Study:
    """`items` are those that people will see, in publishing order; `unseen` those that `collect.sample` leaves out."""

    folder: Path
    design: Design
    items: tuple[Item, ...]
    unseen: tuple[Item, ...]
    additions: tuple[Addition, ...] = ()

    @property
    def settings(self) -> Settings:
        return self.design.settings

    @property
    def systems(self) -> list[str]:
        return sorted({output.system for item in self.items for output in item.outputs})

    def as_of(self, additions: int) -> "Study":
        """Return the study as it was with only this many of its additions."""
        if not (later := self.additions[additions:]):
            return self
        items, unseen = without(self.items, later), without(self.unseen, later)
        return replace(self, items=items, unseen=unseen, additions=self.additions[:additions])

    def truth(self) -> tuple[GoldAnswer, ...]:
        """Return the true answers that a simulated crowd goes by."""
        return _gold(self.folder, self.settings.simulate.truth, self.settings, self.items, "real")


def load_study(folder: Path) -> Study:
    settings = read_settings(folder)
    return study_of(folder, settings, read_parts(folder, settings))


def read_parts(folder: Path, settings: Settings) -> list[Tables]:
    """Return the tables that the study began with, and then those of each addition."""
    named = {"outputs": settings.inputs.outputs, "items": settings.inputs.items}
    parts: list[Tables] = []
    for files in ({name: folder / path for name, path in named.items() if path}, *addition_files(folder)):
        tables = {}
        if "outputs" in files:
            tables["outputs"] = read_outputs(files["outputs"], optional=OUTPUT_COLUMNS, others=True)
        if "items" in files:
            tables["items"] = read_items(files["items"], optional=ITEM_COLUMNS, others=True)
        parts.append(tables)
    return parts


def study_of(folder: Path, settings: Settings, parts: Sequence[Tables], *, where: str = "") -> Study:
    """Assemble a study from the tables that it began with and those of its additions."""
    outputs, listed = (_joined([tables[name] for tables in parts if name in tables]) for name in ("outputs", "items"))
    study = assemble(folder, settings, outputs, listed, where=where or str(folder / (settings.inputs.outputs or "")))
    return replace(study, additions=additions_in(parts))


def assemble(
    folder: Path, settings: Settings, outputs: pd.DataFrame | None, listed: pd.DataFrame | None, *, where: str
) -> Study:
    """Check the inputs against the settings and sample them. `where` names the outputs in errors."""
    items, collect = _items(settings, outputs, listed, where), settings.collect
    _check_counts(items, settings, where)
    for reservation in settings.lab.only:
        if not any(reservation.covers(item.name, item.columns) for item in items):
            columns = ", ".join(["item", *items[0].columns])
            raise StudyError(f"lab.only: no item has {reservation.where}. The items' columns are: {columns}.")
    sampled = (sample(item, settings.inputs.per_system, settings.seed) for item in items)
    # A study that judges only some of its items needs the first ones to be a random sample of them.
    ordered = in_random_order(sampled, settings.seed, by_document=collect.until == "all" and not collect.sample)
    test = _gold(folder, settings.workers.test or None, settings, ordered, "test")
    checks = _gold(folder, settings.quality.checks, settings, ordered, "check")
    page, write = (read_text(folder / w.template) if w.template else None for w in (settings.page, settings.write))
    seen = collect.sample or len(ordered)
    return Study(folder, Design(settings, test, checks, page, write), tuple(ordered[:seen]), tuple(ordered[seen:]))


def item_columns(frame: pd.DataFrame) -> list[str]:
    """Name the user's own columns that describe items: those with one short value for each, such as a domain."""
    own = frame.columns.difference(_NOT_ITEM_COLUMNS, sort=False)
    by_item = frame.groupby("item", sort=False)
    return [
        name
        for name in own
        if by_item[name].nunique().max() <= 1 and frame[name].str.len().max() <= _LONGEST_COLUMN_VALUE
    ]


def judge_scores(study: Study) -> pd.DataFrame:
    """Return every sampled output of every item with the automatic judge's score, as `Record.outputs` has them."""
    path = study.folder / (study.settings.collect.judge_scores or "")
    table = read_table(
        path, ["item", "score"], ["system", "output"], names={"score": ("judge_score", "judge", "value")}
    )
    scores = table.frame.assign(judge_score=table.numbers("score")).rename(columns={"output": "text"})
    if not (keys := [key for key in ("system", "text") if key in scores]):
        raise InputError(f"{path} needs a column system or output, to say what each score is for.")
    rows = [
        (item.name, output.system, str(output.number), output.content.source, rank)
        for rank, item in enumerate((*study.items, *study.unseen))
        for output in item.outputs
    ]
    outputs = pd.DataFrame(rows, columns=["item", "system", "output", "text", "rank"])
    outputs = outputs.merge(scores.groupby(["item", *keys])["judge_score"].mean().reset_index(), how="left")
    if len(lacking := outputs[outputs["judge_score"].isna()]):
        first = lacking.iloc[0]
        raise StudyError(
            f"{path} has no score for {len(lacking):,} outputs, such as {first['system']}'s {first['text'][:60]!r} "
            f"for {first['item']!r}. Score every output."
        )
    return outputs


def _joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame | None:
    """Put tables one below the other. A later one need not repeat what the first says of an item."""
    if len(frames) < 2:
        return frames[0] if frames else None
    joined, own = pd.concat(frames, ignore_index=True), item_columns(frames[0])
    return joined.fillna(joined.groupby("item")[own].transform("first")).fillna("")


def _gold(
    folder: Path, name: str | None, settings: Settings, items: tuple[Item, ...] | list[Item], role: Role
) -> tuple[GoldAnswer, ...]:
    return read_gold(folder / name, settings, {item.name: item for item in items}, role) if name else ()


def _items(settings: Settings, outputs: pd.DataFrame | None, listed: pd.DataFrame | None, where: str) -> list[Item]:
    facts = _facts(settings, [frame for frame in (listed, outputs) if frame is not None], where)
    found: dict[str, list[Output]] = {name: [] for name in ([] if listed is None else listed["item"])}
    if outputs is not None:
        numbers = (outputs.groupby(["item", "system"]).cumcount() + 1).tolist()
        systems = map(sys.intern, outputs["system"].tolist())
        cells = outputs.reindex(columns=["item", "output", "output_format", "prefill"], fill_value="")
        for (name, text, format_, prefill), system, number in zip(
            cells.to_numpy().tolist(), systems, numbers, strict=True
        ):
            if listed is not None and name not in found:
                raise InputError(f"{where}: {name!r} is not in the list of items. Add it there or remove its outputs.")
            content = content_of(text, format_ or settings.inputs.format, prefill)
            found.setdefault(name, []).append(Output(system, number, content))
    items = [_item(settings, name, tuple(theirs), facts.get(name, {})) for name, theirs in found.items()]
    return _with_documents(items) if settings.page.show_document else items


def _facts(settings: Settings, frames: list[pd.DataFrame], where: str) -> dict[str, dict[str, str]]:
    """Return the cells that describe each item, by column. An item has one input, however many rows repeat it."""
    facts: dict[str, dict[str, str]] = {}
    shown = {"reference": settings.page.show_reference, "document": settings.page.show_document}
    strict = ["input", "input_format", *(column for column in shown if shown[column])]
    for frame in frames:
        for column in dict.fromkeys([*(column for column in strict if column in frame), *item_columns(frame)]):
            for name, cell in frame[["item", column]].drop_duplicates().to_numpy().tolist():
                if cell and facts.setdefault(name, {}).setdefault(column, cell) != cell and column in strict:
                    raise InputError(
                        f"{where}: item {name!r} has two different {column}s. Give each its own item name."
                    )
    for column in shown:
        if shown[column] and not any(column in frame for frame in frames):
            raise InputError(
                f"page.show_{column} is true, but {where} has no column {column!r}. Add it, or unset that."
            )
    return facts


def _item(settings: Settings, name: str, outputs: tuple[Output, ...], facts: dict[str, str]) -> Item:
    usual = settings.inputs.format
    source, format_, reference = (facts.pop(column, "") for column in ("input", "input_format", "reference"))
    shown = content_of(source or name, format_ or usual)
    return Item(name, shown, outputs, content_of(reference, usual) if reference else None, columns=facts)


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


def _check_counts(items: list[Item], settings: Settings, where: str) -> None:
    systems, writing = sorted({output.system for item in items for output in item.outputs}), settings.preset.writing
    if writing and settings.write.system in systems:
        raise StudyError(f"{where} already has a system {settings.write.system!r}. Set write.system to another name.")
    subjects = settings.form.subjects
    fewest = 2 if "pair" in subjects else int("output" in subjects)
    for item in items:
        if len({output.system for output in item.outputs}) + writing < fewest:
            raise StudyError(f"{where}: {item.name[:60]!r} has outputs of too few systems. The form needs {fewest}.")
    if (needed := settings.inputs.per_system) == "all":
        return
    short = [
        f"{item.name[:60]!r} has {counts[system]} {system} outputs"
        for item in items
        for counts in [Counter(output.system for output in item.outputs)]
        for system in systems
        if counts[system] < needed
    ]
    if short:
        more = f", and {len(short) - 5:,} more fall short," if len(short) > 5 else ""
        raise StudyError(
            f"{where}: {'; '.join(short[:5])}{more} but each system needs {needed} for every item. "
            'Add outputs, or lower per_system (--per-system N; "all" judges whatever there is).'
        )
