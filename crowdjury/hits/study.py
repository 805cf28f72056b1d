"""A study as its folder describes it: settings, sampled items and gold answers, all checked."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError, StudyError
from crowdjury.files.outputs import read_items, read_outputs
from crowdjury.files.tables import read_table
from crowdjury.files.text import read_text
from crowdjury.hits.changes.additions import Addition, Tables, addition_files, additions_in, without
from crowdjury.hits.design import Design
from crowdjury.hits.item_tables import ITEM_COLUMNS, OUTPUT_COLUMNS, item_columns, items_of
from crowdjury.hits.items import Item, in_random_order, sample
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.pages.gold import GoldAnswer, read_gold
from crowdjury.hits.pages.practice import refuse_giveaways
from crowdjury.hits.questions import AnswerError
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import read_settings
from crowdjury.hits.units import SUBJECTS, Role, Unit


@dataclass(frozen=True)
class Study:
    """`items` are those that people will see, in publishing order; `unseen` those that `collect.sample` leaves out.

    `media_files` has the user's audio, images and video that it shows, as paths from its folder.
    """

    folder: Path
    design: Design
    items: tuple[Item, ...]
    unseen: tuple[Item, ...]
    additions: tuple[Addition, ...] = ()
    media_files: tuple[Path, ...] = ()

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
        media = MediaFolder(self.folder, self.settings)
        return _gold(self.folder, self.settings.simulate.truth, self.settings, self.items, "real", media)


def load_study(folder: Path) -> Study:
    """Read and check the study in `folder`."""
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
    media, collect = MediaFolder(folder, settings), settings.collect
    items = items_of(settings, outputs, listed, media, where)
    _check_systems(items, settings, where)
    if settings.inputs.per_system != "all":
        _check_per_system(items, settings.inputs.per_system, where)
    _check_lab_reservations(items, settings)
    if settings.inputs.references and any(output.content.file for item in items for output in item.outputs):
        raise StudyError(
            f"inputs.references is for automatic metrics, which score text, and the outputs in {where} are files. "
            "Remove it. To let workers see or hear a reference, use a column reference and page.show_reference."
        )
    sampled = (sample(item, settings.inputs.per_system, settings.seed) for item in items)
    # A study that judges only some of its items needs the first ones to be a random sample of them.
    by_document = settings.page.holds == "document" or (collect.until == "all" and not collect.sample)
    ordered = in_random_order(sampled, settings.seed, by_document=by_document)
    _check_questions(ordered, settings, where)
    design, seen = _design(folder, settings, ordered, media), _count_seen(ordered, settings)
    return Study(folder, design, tuple(ordered[:seen]), tuple(ordered[seen:]), media_files=tuple(sorted(media.used)))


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
        (item.name, output.system, str(output.number), output.content.cell, rank)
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
    folder: Path, name: str | None, settings: Settings, items: Sequence[Item], role: Role, media: MediaFolder
) -> tuple[GoldAnswer, ...]:
    return read_gold(folder / name, settings, {item.name: item for item in items}, role, media) if name else ()


def _design(folder: Path, settings: Settings, items: Sequence[Item], media: MediaFolder) -> Design:
    def text_of(name: str | None) -> str | None:
        return read_text(folder / name) if name else None

    design = Design(
        settings,
        test=_gold(folder, settings.workers.test or None, settings, items, "test", media),
        checks=_gold(folder, settings.quality.checks, settings, items, "check", media),
        page_template=text_of(settings.page.template),
        write_template=text_of(settings.write.template),
        practice=_gold(folder, settings.page.practice, settings, items, "practice", media),
        own_catalogue=text_of(settings.page.catalogue),
    )
    design.catalogue  # noqa: B018  (checks the language and the file)
    refuse_giveaways(design, items)
    return design


def _count_seen(ordered: Sequence[Item], settings: Settings) -> int:
    """Return how many of the items people judge. Where a page holds a document, the last one is not cut."""
    seen = settings.collect.sample or len(ordered)
    if settings.page.holds == "document":
        while seen < len(ordered) and ordered[seen].segment > 0:
            seen += 1
    return seen


def _check_systems(items: list[Item], settings: Settings, where: str) -> None:
    writing = settings.preset.writing
    if writing and any(output.system == settings.write.system for item in items for output in item.outputs):
        raise StudyError(f"{where} already has a system {settings.write.system!r}. Set write.system to another name.")
    fewest = max((SUBJECTS.index(subject) for subject in settings.form.subjects), default=0)
    for item in items:
        if len({output.system for output in item.outputs}) + writing < fewest:
            raise StudyError(f"{where}: {item.name[:60]!r} has outputs of too few systems. The form needs {fewest}.")


def _check_per_system(items: list[Item], needed: int, where: str) -> None:
    systems, short = sorted({output.system for item in items for output in item.outputs}), []
    for item in items:
        counts = Counter(output.system for output in item.outputs)
        short += [f"{item.name[:60]!r} has {counts[name]} {name} outputs" for name in systems if counts[name] < needed]
    if short:
        more = f", and {len(short) - 5:,} more fall short," if len(short) > 5 else ""
        raise StudyError(
            f"{where}: {'; '.join(short[:5])}{more} but each system needs {needed} for every item. "
            'Add outputs, or lower per_system (--per-system N; "all" judges whatever there is).'
        )


def _check_lab_reservations(items: list[Item], settings: Settings) -> None:
    for reservation in settings.lab.only:
        if not any(reservation.covers(item.name, item.columns) for item in items):
            columns = ", ".join(["item", *items[0].columns])
            raise StudyError(f"lab.only: no item has {reservation.where}. The items' columns are: {columns}.")


def _check_questions(items: Sequence[Item], settings: Settings, where: str) -> None:
    """Refuse a single output that a question cannot be asked about, such as one whose spans lie outside its text."""
    questions = [question for _, question in settings.form.about("output") if question.reads_unit]
    for question, item in itertools.product(questions, items):
        for output in item.outputs:
            try:
                question.on(Unit(item, (output.content,)))
            except AnswerError as error:
                raise StudyError(f"{where}: {output.system}'s output for {item.name[:60]!r}: {error}.") from None
