"""`inspect`: a description of a file of votes, and a proposal for the command that analyses it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.importers import layout
from crowdjury.analysis.importers.collected import report_on
from crowdjury.analysis.importers.fields import is_bookkeeping, option
from crowdjury.analysis.importers.formats import known, mturk
from crowdjury.analysis.importers.formats.imported import is_closed
from crowdjury.analysis.importers.mapping import FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.report.sheet import Sheet, wrapped
from crowdjury.errors import InputError
from crowdjury.files import remarks
from crowdjury.files.names import Wanted, plain
from crowdjury.files.tables import Source, Table
from crowdjury.files.values import each_distinct, to_numbers

_MOST_VALUES, _LONGEST_VALUE, _MOST_SHOWN = 250, 40, 6
_SETTLING_OPTION = re.compile(r"[Pp]ass (--(column|missing|scale)[ =]('[^']*'|[^\s,;]*[^\s,;.]))")
_NAME_PARTS = {  # for a proposal only, which the user reads before running it
    "worker": r"work|annot|rater|judge|user|subj|partic|person|listener|coder|reviewer|evaluator|who|pid",
    "system": r"sys|model|engine|method|condition|approach",
    "item": r"item|sent|seg|doc|stim|prompt|quest|clip|utt|source|id$",
}


@dataclass(frozen=True, repr=False)
class Inspection:
    """A description of a file of votes. A count is None where the file cannot tell.

    Columns that differ only in a number are pooled, as `Answer.q{n}`.
    `answers` counts the values of each closed question, those joined by "|" one by one. `fields` has a row for each
    pooled column: its `name`, how many `columns` it pools, its `filled` and `distinct` cells, and an `example`.
    `command` analyses the file, or is a proposal to check where `advice` says what stops a plain `analyze`.
    """

    kind: str  # "mturk" or "table"
    rows: int
    columns: int
    rows_shorter_than_header: int
    rows_with_multiline_cell: int
    answers: Mapping[str, Mapping[str, int]]
    fields: pd.DataFrame
    format: str = ""
    command: str = ""
    advice: tuple[str, ...] = ()
    workers: int | None = None
    items: int | None = None
    systems: int | None = None
    assignments: int | None = None
    hits: int | None = None
    rows_without_assignment_id: int | None = None
    status: Mapping[str, int] | None = None
    approve_marked: int | None = None
    reject_filled: int | None = None
    work_time_seconds_sum: int | None = None
    time_zones: tuple[str, ...] | None = None

    def text(self) -> str:
        counts = {name.replace("_", " ").replace("hits", "HITs"): count for name, count in vars(self).items()}
        facts = [f"{name}: {count:,}" for name, count in counts.items() if isinstance(count, int) and count]
        facts += [f"{name.lower()}: {count:,}" for name, count in (self.status or {}).items()]
        kind = self.format[:1].upper() + self.format[1:]
        rows = [
            [row.name, self._values(row.name, row.example), f"{row.columns:,}", f"{row.filled:,}", f"{row.distinct:,}"]
            for row in self.fields.itertuples()
        ]
        sheet = Sheet("fields", "Columns", ["Name", "Values", "Columns", "Filled", "Distinct"], rows, left=2)
        advice = "\n".join(map(wrapped, self.advice))
        return "\n\n".join(["\n  ".join([f"{kind}.", *facts]), sheet.text(), advice, f"Try: {self.command}"])

    def __repr__(self) -> str:
        return self.text()

    def _values(self, name: str, example: str) -> str:
        values = self.answers.get(name, {})
        if 0 < len(values) <= _MOST_SHOWN:
            return ", ".join(f"{value}: {count:,}" for value, count in values.items())
        return example if len(example) <= _LONGEST_VALUE else f"{example[:_LONGEST_VALUE]}…"


def inspect_source(source: Source, encoding: str | None) -> Inspection:
    """Describe a file, and try to analyse it so as to say what stands in the way."""
    with remarks.collected() as remarked:
        table = layout.read(source, (), encoding, strip=False)
    if table.frame.empty:
        raise InputError(f"{table.name} has a header but no rows. Name another file.")
    frame = table.frame.apply(each_distinct, args=(lambda cell: str(cell).strip(), "str"))
    trimmed, format = replace(table, frame=frame), known.recognise(frame)
    found = _counted(table, frame, batch=format is mturk.RESULTS)
    command = f"crowdjury analyze {option('FILE' if isinstance(source, pd.DataFrame) else str(source))}"
    command += f" --encoding {option(encoding)}" if encoding else ""
    try:
        report = report_on([source], Options(encoding=encoding), "majority", worker_ids=False, tables=[trimmed])
    except InputError as error:
        advice = (*remarked, str(error).removesuffix(" `crowdjury inspect` lists its columns."))
        settling = _SETTLING_OPTION.search(str(error))
        if format is mturk.RESULTS:
            command += _batch_proposal(found)
        elif format is known.TABLE and (proposal := _proposal(frame)):
            command += proposal
        elif settling:
            command += f" {settling[1]}"
    else:
        advice = (*report.hints, *remarked)
    return replace(found, format=format.title, command=command, advice=advice)


def _batch_proposal(found: Inspection) -> str:
    """Return options for a results file's fullest closed question, and for the input that seems to name systems."""
    fields = found.fields.sort_values("filled", ascending=False, kind="stable")["name"].tolist()
    label = next((name for name in fields if 1 < len(found.answers.get(name, ())) <= 101), "Answer.HEADER")
    inputs = [name for name in fields if name.startswith("Input.") and ("{n}" in name) == ("{n}" in label)]
    systems = [name for name in inputs if re.search(_NAME_PARTS["system"], plain(name))]
    return f" --column {option(f'label={label}')}" + "".join(f" --column {option(f'system={s}')}" for s in systems[:1])


def _proposal(frame: pd.DataFrame) -> str:
    """Return options for the fields that no column is plainly named for."""
    free = list(frame)
    named = {key: free[places[0]] for key, places in Wanted(FIELDS).candidates(free).items()}
    free = [header for header in free if header not in named.values()]
    proposed = {}
    for key, pattern in _NAME_PARTS.items():
        if key in named or (key == "item" and "input" in named) or (key == "system" and "system_a" in named):
            continue
        fits = [header for header in free if re.search(pattern, plain(header))]
        stems = {re.sub(r"(?<=[_ .])[^_ .]+$|\d+$", "{worker}", header) for header in fits}
        if key == "worker" and len(fits) > len(stems) == 1 and "label" not in named:
            named["label"] = proposed["label"] = stems.pop()
        elif fits or key != "system":
            proposed[key] = fits[0] if fits else "HEADER"
        free = [header for header in free if header not in (fits if "label" in proposed else fits[:1])]
    closed = [header for header in free if not is_bookkeeping(header) and is_closed(frame[header])]
    criteria = ""
    if "label" not in named and len(closed) > 1 and proposed.get("worker") == "HEADER":
        proposed["label"] = "{worker}"
        del proposed["worker"]
    elif "label" not in named and len(closed) > 1:
        criteria = f" --criteria {option(','.join(closed))}"
    elif "label" not in named:
        proposed["label"] = closed[0] if closed else "HEADER"
    return "".join(f" --column {option(f'{key}={header}')}" for key, header in proposed.items()) + criteria


def _counted(table: Table, frame: pd.DataFrame, *, batch: bool) -> Inspection:
    written = table.frame
    multiline = np.any([_has_line_break(cells.array) for _, cells in written.items()], axis=0)
    shape = len(written), table.width, table.short_rows(), int(multiline.sum())
    if not batch:
        named = {key: frame.columns[places[0]] for key, places in Wanted(FIELDS).candidates(list(frame)).items()}
        workers, items, systems = (
            _distinct(frame[named[k]]) if k in named else None for k in ("worker", "item", "system")
        )
        naming = {header for key, header in named.items() if key != "label"}
        answers, fields = _described(frame, [header for header in frame if header not in naming])
        return Inspection("table", *shape, answers, fields, workers=workers, items=items, systems=systems)

    frame = mturk.assignments(frame, table.name)
    real = frame[frame["AssignmentId"] != ""]
    times = real.filter(regex=r"^(\w+Time|Expiration)$").stack()
    asked = [header for header in real if header.startswith("Answer.")]
    return Inspection(
        "mturk",
        *shape,
        *_described(real.filter(regex=r"^(Input|Answer)\."), asked),
        workers=_distinct(real["WorkerId"]) if "WorkerId" in real else None,
        assignments=_distinct(real["AssignmentId"]),
        hits=_distinct(real["HITId"]),
        rows_without_assignment_id=len(frame) - len(real),
        status=real["AssignmentStatus"].value_counts().to_dict() if "AssignmentStatus" in real else None,
        approve_marked=int(real["Approve"].ne("").sum()) if "Approve" in real else None,
        reject_filled=int(real["Reject"].ne("").sum()) if "Reject" in real else None,
        work_time_seconds_sum=int(to_numbers(real["WorkTimeInSeconds"]).sum()) if "WorkTimeInSeconds" in real else None,
        time_zones=tuple(sorted(set(re.findall(r"\b[A-Z]{3,4}\b", " ".join(times))))),
    )


def _has_line_break(cells: pd.Categorical) -> np.ndarray:
    return np.array(["\n" in str(text) for text in cells.categories.tolist()])[cells.codes]


def _distinct(cells: pd.Series) -> int:
    return cells[cells != ""].nunique()


def _described(frame: pd.DataFrame, asked: list[str]) -> tuple[dict[str, dict[str, int]], pd.DataFrame]:
    pools = defaultdict(list)
    for header in frame:
        pools[re.sub(r"[0-9]+(?=[^0-9]*$)", "{n}", header)].append(header)
    answers, fields = {}, []
    for pattern, headers in pools.items():
        name = pattern if len(headers) > 1 else headers[0]
        counts = pd.concat([frame[header] for header in headers]).value_counts(sort=False).drop("", errors="ignore")
        fields.append((name, len(headers), int(counts.sum()), len(counts), counts.index[0] if len(counts) else ""))
        if headers[0] in asked and len(counts):
            values = counts.rename("n").rename_axis("value").reset_index()
            values = values.assign(value=values["value"].str.split("|")).explode("value").groupby("value")["n"].sum()
            if len(values) <= _MOST_VALUES and values.index.str.len().max() <= _LONGEST_VALUE:
                answers[name] = values.to_dict()
    return answers, pd.DataFrame(fields, columns=["name", "columns", "filled", "distinct", "example"])
