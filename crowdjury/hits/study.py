"""A study as its folder describes it: settings, sampled items and known answers, all checked."""

import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError, StudyError
from crowdjury.files.outputs import read_items, read_outputs
from crowdjury.files.tables import read_table
from crowdjury.files.text import read_text
from crowdjury.hits.design import Design
from crowdjury.hits.entries import Item, Known, Output, in_random_order, sample
from crowdjury.hits.known import read_known
from crowdjury.hits.qualification import qualification_test
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import read_settings


@dataclass(frozen=True)
class Study:
    """`items` are those that people will see, in publishing order; `unseen` those that `collect.sample` leaves out."""

    folder: Path
    design: Design
    items: tuple[Item, ...]
    unseen: tuple[Item, ...]

    @property
    def settings(self) -> Settings:
        return self.design.settings

    @property
    def systems(self) -> list[str]:
        return sorted({output.system for item in self.items for output in item.outputs})

    def known(self, name: str | None) -> tuple[Known, ...]:
        return _known(self.folder, name, self.settings, {item.name: item.prompt for item in self.items})


def load_study(folder: Path) -> Study:
    settings = read_settings(folder)
    inputs = settings.inputs
    outputs = read_outputs(folder / inputs.outputs) if inputs.outputs else None
    listed = read_items(folder / inputs.items) if inputs.items else None
    return assemble(folder, settings, outputs, listed, where=str(folder / (inputs.outputs or "")))


def assemble(
    folder: Path, settings: Settings, outputs: pd.DataFrame | None, listed: pd.DataFrame | None, *, where: str
) -> Study:
    """Check the inputs against the settings and sample them. `where` names the outputs in errors."""
    items = _items(outputs, listed, where)
    _check_counts(items, settings, where)
    sampled = in_random_order(
        (sample(item, settings.inputs.per_system, settings.seed) for item in items), settings.seed
    )
    prompts = {item.name: item.prompt for item in items}
    test, checks = (
        _known(folder, name or None, settings, prompts) for name in (settings.workers.test, settings.quality.checks)
    )
    if test:
        qualification_test(settings, test)
    page, write = (read_text(folder / w.template) if w.template else None for w in (settings.page, settings.write))
    seen = settings.collect.sample or len(sampled)
    return Study(folder, Design(settings, test, checks, page, write), tuple(sampled[:seen]), tuple(sampled[seen:]))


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
        (item.name, output.system, str(output.number), output.text, rank)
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


def _known(folder: Path, name: str | None, settings: Settings, prompts: dict[str, str]) -> tuple[Known, ...]:
    return read_known(folder / name, settings, prompts) if name else ()


def _items(outputs: pd.DataFrame | None, listed: pd.DataFrame | None, where: str) -> list[Item]:
    prompts: dict[str, str] = {}
    for frame in (listed, outputs):
        if frame is not None and "input" in frame:
            for name, prompt in frame[["item", "input"]].drop_duplicates().to_numpy().tolist():
                if prompt and prompts.setdefault(name, prompt) != prompt:
                    raise InputError(f"{where}: item {name!r} has two different inputs. Give each its own item name.")
    found: dict[str, list[Output]] = {name: [] for name in ([] if listed is None else listed["item"])}
    if outputs is not None:
        numbers = (outputs.groupby(["item", "system"]).cumcount() + 1).tolist()
        systems = map(sys.intern, outputs["system"].tolist())
        for name, system, number, text in zip(
            outputs["item"].tolist(), systems, numbers, outputs["output"].tolist(), strict=True
        ):
            if listed is not None and name not in found:
                raise InputError(f"{where}: {name!r} is not in the list of items. Add it there or remove its outputs.")
            found.setdefault(name, []).append(Output(system, number, text))
    return [Item(name, prompts.get(name, name), tuple(theirs)) for name, theirs in found.items()]


def _check_counts(items: list[Item], settings: Settings, where: str) -> None:
    systems = sorted({output.system for item in items for output in item.outputs})
    for item in items if settings.task != "write" else ():
        if len({output.system for output in item.outputs}) < settings.kind().texts:
            raise StudyError(f"{where}: {item.name[:60]!r} has outputs of too few systems for a {settings.task} study.")
    if settings.task == "write" and settings.write.system in systems:
        raise StudyError(f"{where} already has a system {settings.write.system!r}. Set write.system to another name.")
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
