"""The export bundle: a run's anonymous data, from which `analyze` rebuilds the same tables.

Each table is written twice. JSON Lines holds every value exactly, and is what is read back. CSV is for spreadsheets,
and is all that format 1 had.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import pandas as pd

from crowdjury import __version__
from crowdjury.analysis.record import Measure, Record
from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.json_lines import json_lines, read_json_lines
from crowdjury.analysis.report.tables.texts import as_text
from crowdjury.errors import InputError
from crowdjury.files.tables import read_table
from crowdjury.files.text import read_text
from crowdjury.files.writing import csv_parts, write_folder

if TYPE_CHECKING:
    from pydantic import TypeAdapter

MANIFEST = "bundle.json"
_FORMAT = 2
_TABLES = {
    "votes": ("votes", "every vote, once for each output that it is credited to; excluded ones are marked"),
    "rejudged": ("rejudged", "the votes on earlier outputs that were judged again, to measure drift"),
    "responses": ("responses", "every answer as entered, checks and surplus votes included"),
    "revisions": ("revisions", "every answer that its annotator later replaced"),
    "notes": ("notes", "the annotators' flags and notes on pages"),
    "adjudications": ("adjudications", "the researcher's answers on split votes, which stand in for those verdicts"),
    "fields": ("fields", "the extra fields that a custom template posted"),
    "judge_answers": ("judges", "automatic judges' answers, which are not people's votes"),
    "items": ("items", "each item's input, document and other columns"),
    "outputs": ("outputs", "the outputs sampled for judging"),
    "workers": ("workers", "each worker's pages, seconds, checks and exclusion"),
    "written": ("references", "what workers wrote, as a reference set for `crowdjury score`"),
    "all_outputs": ("all_outputs", "every output, sampled or not, for the automatic metrics"),
    "references": ("metric_references", "the references of the automatic metrics"),
}
_COMPUTED = {
    "verdicts": "the verdict on each output, computed from the votes; an empty label is undecided",
    "drift": "how far the score of outputs that were judged again moved, computed from the votes",
}
_RENAMED = {"written": {"text": "reference"}}
_ANY_VALUE = ("responses", "revisions", "fields")  # their `value` is any JSON value
# The other settings hold paths and addresses, which can name the researcher.
_SHARED_SETTINGS = ("page", "write", "likert", "pairwise", "pay")
_PATH_SETTINGS = ("template", "catalogue", "practice")


def write_bundle(record: Record, folder: str | PathLike[str]) -> list[Path]:
    """Write the bundle in place of an earlier one, and return its files. Workers keep their names in `record`."""
    report = build_report([record])
    tables = _tables(_with_screened_marked(record, report.evaluations[0]))
    computed = {"verdicts": report.verdicts, **report.scale_frames()}
    if record.rejudged is not None:
        computed["drift"] = report.drift
    manifest = {
        "format": _FORMAT,
        "crowdjury": __version__,
        "stamp": report.stamp,
        **_facts(record),
        "columns": {name: {column: dtype.kind for column, dtype in own.dtypes.items()} for name, own in tables.items()},
        "computed": [f"{name}.csv" for name in computed],
    }
    files: dict[str, str | Iterator[bytes]] = {MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"}
    for name, table in tables.items():
        # With these columns a table can be read without the rest of the bundle.
        context = {"test_set": record.test_set, **report.evaluations[0].provenance}
        if name == "votes":
            context["way"] = record.way
        table = table.assign(**{column: value for column, value in context.items() if column not in table})
        stem = _TABLES[name][0]
        files[f"{stem}.jsonl"] = json_lines(table)
        files[f"{stem}.csv"] = _csv(name, table)
    files |= {f"{name}.csv": csv_parts(table) for name, table in computed.items()}
    files["README.md"] = _readme(record, report.stamp, tables, computed)
    return write_folder(Path(folder), files, _earlier(Path(folder)))


def _with_screened_marked(record: Record, evaluation: Evaluation) -> Record:
    """Mark as excluded the votes that the listener screen leaves out of the scores, as a lab's are only here."""
    votes = record.votes
    for results in evaluation.questions:
        if results.screening:
            votes = results.screening.applied(votes)
    return replace(record, votes=votes)


def read_bundle(folder: str | PathLike[str], *, responses: bool = True) -> Record:
    """Return the run that `write_bundle`, of this release or an earlier one, wrote to `folder`.

    No table of a report needs the `responses`, which are half of a bundle.
    """
    path = Path(folder) / MANIFEST
    try:
        manifest = json.loads(read_text(path))
        if manifest["format"] not in (1, _FORMAT):
            raise InputError(f"{path} comes from crowdjury {manifest['crowdjury']}. Upgrade to read it.")
        facts = {name: kind.validate_python(manifest[name]) for name, kind in _fact_types().items() if name in manifest}
        read, suffix = (_read_csv, "csv") if manifest["format"] == 1 else (read_json_lines, "jsonl")
        frames = {}
        for name, kinds in manifest["columns"].items():
            if name == "responses" and not responses:
                continue
            restored = {written: ours for ours, written in _RENAMED.get(name, {}).items()}
            frames[name] = read(path.parent / f"{_TABLES[name][0]}.{suffix}", kinds).rename(columns=restored)
        if manifest["format"] == 1:
            frames["votes"] = frames["votes"].rename(columns={"entry": "unit"}).astype({"unit": "str"})
            facts |= {"questions": _questions_of_format_1(manifest, frames["votes"]), "stopping_rule": "betting"}
        return Record(**facts, **frames)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError) as error:
        raise InputError(
            f"{path} is damaged ({' '.join(repr(error).split())[:200]}). Export the study again."
        ) from error


def _tables(record: Record) -> dict[str, pd.DataFrame]:
    found = {name: table for name in _TABLES if (table := getattr(record, name)) is not None}
    if record.lab:
        found["workers"] = found["workers"].drop(columns="paid", errors="ignore")
    return {name: table.rename(columns=_RENAMED.get(name, {})) for name, table in found.items()}


def _facts(record: Record) -> dict[str, object]:
    """Return all of a record but its tables, as JSON values."""
    settings = {
        name: {key: value for key, value in table.items() if key not in _PATH_SETTINGS}
        for name, table in record.settings.items()
        if name in _SHARED_SETTINGS and isinstance(table, dict)
    }
    shared = replace(record, settings=settings)
    return {name: kind.dump_python(getattr(shared, name), mode="json") for name, kind in _fact_types().items()}


def _csv(name: str, table: pd.DataFrame) -> Iterator[bytes]:
    yield from csv_parts(table.assign(value=table["value"].map(as_text)) if name in _ANY_VALUE else table)


def _readme(record: Record, stamp: str, tables: Mapping[str, pd.DataFrame], computed: Iterable[str]) -> str:
    guide = [f"- `{name}.csv`: {_COMPUTED.get(name, 'computed from the votes')}" for name in computed]
    for name, table in tables.items():
        stem, meaning = _TABLES[name]
        guide.append(f"- `{stem}.csv`, `{stem}.jsonl`: {meaning}{'; `paid` is in cents' if 'paid' in table else ''}")
    paragraphs = [
        f"# [{stamp}] {record.title}" if stamp else f"# {record.title}",
        f"The data of the {record.run} run, exported by crowdjury {__version__}. "
        "To rebuild its tables, run `crowdjury analyze` on this folder.",
        "\n".join([*guide, f"- `{MANIFEST}`: the questions, the protocol and the settings"]),
        "The JSON Lines files hold every text exactly. In the CSV files, an apostrophe stands before any text that a "
        "spreadsheet would run as a formula.\n",
    ]
    return "\n\n".join(paragraphs)


def _earlier(folder: Path) -> list[str]:
    """Return the files of the bundle that is in `folder`, if there is one."""
    if not (folder / MANIFEST).is_file():
        return []
    computed: list[str] = []
    try:
        manifest = json.loads(read_text(folder / MANIFEST))
        computed = list(manifest.get("computed", ()))
        names, forms = list(manifest["columns"]), ["csv"] if manifest["format"] == 1 else ["csv", "jsonl"]
    except (ValueError, KeyError, TypeError, AttributeError):  # exporting again is the cure for a damaged bundle
        names, forms = list(_TABLES), ["csv", "jsonl"]
    tables = (f"{stem}.{form}" for name, (stem, _) in _TABLES.items() if name in names for form in forms)
    if "rejudged" in names:
        computed.append("drift.csv")
    return [MANIFEST, "verdicts.csv", "README.md", *tables, *computed]


def _fact_types() -> dict[str, "TypeAdapter[Any]"]:
    from pydantic import TypeAdapter  # slow to import, and most analyses read no bundle

    return {name: TypeAdapter(kind) for name, kind in get_type_hints(Record).items() if name not in (*_TABLES, "media")}


def _read_csv(path: Path, kinds: Mapping[str, str]) -> pd.DataFrame:
    table = read_table(path, list(kinds), strip=False)
    columns = {}
    for column, kind in kinds.items():
        if kind == "b":
            columns[column] = table.yes_no(column)
        elif kind in "iuf":
            columns[column] = table.numbers(column, empty=kind == "f").astype(float if kind == "f" else int)
        else:
            columns[column] = table.frame[column]
    return pd.DataFrame(columns).reset_index(drop=True)


def _questions_of_format_1(manifest: dict[str, Any], votes: pd.DataFrame) -> tuple[Measure, ...]:
    """Format 1 had one scale for the whole study, and kept the criteria's prompts among its settings."""
    settings, limits = manifest["settings"], manifest["rating_range"]
    question = Measure(scale=manifest["scale"], rating_range=(limits[0], limits[1]) if limits else None)
    if "system_a" in votes:
        choices = ["a", "b", "tie"] if settings.get("pairwise", {}).get("ties", True) else ["a", "b"]
        return (replace(question, about="pair", labels=dict.fromkeys(choices, "")),)
    if "criterion" not in votes:
        return (question,)
    prompts = settings.get("likert", {}).get("criteria") or {}
    names = votes["criterion"].unique().tolist() or list(prompts) or [""]
    return tuple(replace(question, name=name, prompt=prompts.get(name, "")) for name in names)
