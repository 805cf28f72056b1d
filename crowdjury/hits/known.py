"""Reading files of known answers: test questions, hidden checks and a rehearsal's true labels."""

import re
from collections.abc import Mapping
from pathlib import Path

from crowdjury.files.tables import read_table
from crowdjury.hits.entries import Entry, Known, seeded
from crowdjury.hits.kinds import Field
from crowdjury.hits.settings import Settings

_RANGE = re.compile(r"(-?\d{1,4})(?:[.,]0+)?(?:\s*(?:-|–|\.\.|to)\s*(-?\d{1,4}))?")


def read_known(path: Path, settings: Settings, prompts: Mapping[str, str]) -> tuple[Known, ...]:
    """Read `item`, `output` (or `output_a` and `output_b`) and `label`, with `criterion` where there are several.

    A rating's label may be a range, such as 4..5. The rows come back in a seeded order, and a pair on seeded sides,
    so that neither gives an answer away.
    """
    kind = settings.kind()
    fields = kind.fields(settings)
    columns = ["output"] if kind.texts == 1 else ["output_a", "output_b"]
    names = {"label": ("answer", "gold", "correct", "truth", "expected")}
    table = read_table(path, ["item", *columns, "label"], ["input", "criterion"], names=names)
    table.filled("item", "label")
    frame, criteria = table.frame, [field.name for field in fields]
    if frame.empty:
        raise table.error(1, "there are no rows under the header. Add some, or remove the file from study.toml.")
    if kind.scale == "binary":
        frame = frame.assign(label=table.yes_no("label").map({True: "yes", False: "no"}))
    found: dict[tuple[Entry, int], tuple[float, ...]] = {}
    for line, row in zip(frame.index, frame.to_dict("records"), strict=True):
        criterion = (row.get("criterion") if len(fields) > 1 else "") or criteria[0]
        if criterion not in criteria:
            raise table.error(line, f"the study has no criterion {criterion!r}. It has {', '.join(criteria)}.")
        place = criteria.index(criterion)
        right = _right(row["label"], fields[place])
        if not 0 < len(right) < len(fields[place].options):
            offered = [option.value for option in fields[place].options]
            choices = f"{offered[0]} to {offered[-1]}, or part of that range" if criterion else ", ".join(offered)
            raise table.error(line, f"the label {row['label'][:40]!r} must be one of {choices}.")
        texts = tuple(row[column] for column in columns)
        if len(texts) == 2 and seeded(settings.seed, *texts).random() < 0.5:
            texts, right = texts[::-1], tuple(1 - number for number in right)
        entry = Entry(row.get("input") or prompts.get(row["item"], row["item"]), texts)
        if found.setdefault((entry, place), right) != right:
            raise table.error(line, "an earlier row gives the same text another label. Keep one of them.")
    known = sorted((Known(entry, place, right) for (entry, place), right in found.items()), key=repr)
    seeded(settings.seed, "known").shuffle(known)
    return tuple(known)


def _right(label: str, field: Field) -> tuple[float, ...]:
    if field.name and (span := _RANGE.fullmatch(label)):
        return tuple(o.number for o in field.options if int(span[1]) <= o.number <= int(span[2] or span[1]))
    return tuple(option.number for option in field.options if option.value == label.casefold())
