"""The export bundle: a run's anonymous data, from which `analyze` rebuilds the same tables.

Each table is written twice. JSON Lines holds every value exactly, and is what is read back. CSV is for spreadsheets,
and is all that format 1 had.
"""

import json
from dataclasses import replace
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
import pandas as pd

from crowdjury import __version__
from crowdjury.analysis.record import Measure, Record
from crowdjury.analysis.report.build import build_report
from crowdjury.analysis.report.tables.texts import as_text
from crowdjury.errors import InputError
from crowdjury.files.tables import read_table
from crowdjury.files.text import read_text
from crowdjury.files.writing import csv_bytes, write_folder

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
    "workers": ("workers", "each worker's pages, seconds, checks and exclusion; `paid` is in cents"),
    "written": ("references", "what workers wrote, as a reference set for `crowdjury score`"),
    "all_outputs": ("all_outputs", "every output, sampled or not, for the automatic metrics"),
    "references": ("metric_references", "the references of the automatic metrics"),
}
_RENAMED = {"written": {"text": "reference"}}
_ANY_VALUE = ("responses", "revisions", "fields")  # their `value` is any JSON value
# The other settings hold paths and addresses, which can name the researcher.
_SHARED_SETTINGS = ("page", "write", "likert", "pairwise", "pay")
_ROWS_AT_ONCE = 50_000


def write_bundle(record: Record, folder: str | PathLike[str]) -> list[Path]:
    """Write the bundle in place of an earlier one, and return its files. Workers keep their names in `record`."""
    folder, report = Path(folder), build_report([record])
    context = {"test_set": record.test_set, **report.evaluations[0].provenance}
    settings = {
        name: {key: value for key, value in table.items() if key != "template"}
        for name, table in record.settings.items()
        if name in _SHARED_SETTINGS and isinstance(table, dict)
    }
    shared = replace(record, settings=settings)
    facts = {name: kind.dump_python(getattr(shared, name), mode="json") for name, kind in _fact_types().items()}
    tables, kinds = {}, {}
    guide = ["- `verdicts.csv`: the verdict on each output, computed from the votes; an empty label is undecided"]
    for name, (stem, meaning) in _TABLES.items():
        if (frame := getattr(record, name)) is None:
            continue
        frame = frame.rename(columns=_RENAMED.get(name, {}))
        if name == "workers" and record.lab:
            frame, meaning = frame.drop(columns="paid", errors="ignore"), meaning.partition(";")[0]
        kinds[name] = {column: dtype.kind for column, dtype in frame.dtypes.items()}
        added = context | ({"way": record.way} if name == "votes" else {})
        frame = frame.assign(**{column: value for column, value in added.items() if column not in frame})
        tables[f"{stem}.jsonl"] = _json_lines(frame)
        tables[f"{stem}.csv"] = csv_bytes(
            frame.assign(value=frame["value"].map(as_text)) if name in _ANY_VALUE else frame
        )
        guide.append(f"- `{stem}.csv`, `{stem}.jsonl`: {meaning}")
    drift = {} if record.rejudged is None else {"drift.csv": csv_bytes(report.drift)}
    if drift:
        guide.append("- `drift.csv`: how far the score of those outputs moved, computed from the votes")
    of_scales = {f"{name}.csv": csv_bytes(table) for name, table in report.scale_frames().items()}
    guide += [f"- `{name}`: computed from the votes" for name in of_scales]
    readme = [
        f"# [{report.stamp}] {record.title}" if report.stamp else f"# {record.title}",
        f"The data of the {record.run} run, exported by crowdjury {__version__}. "
        "To rebuild its tables, run `crowdjury analyze` on this folder.",
        "\n".join([*guide, f"- `{MANIFEST}`: the questions, the protocol and the settings"]),
        "The JSON Lines files hold every text exactly. In the CSV files, an apostrophe stands before any text that a "
        "spreadsheet would run as a formula.\n",
    ]
    manifest = {"format": _FORMAT, "crowdjury": __version__, "stamp": report.stamp, **facts, "columns": kinds}
    if of_scales:
        manifest["computed"] = list(of_scales)
    files: dict[str, str | bytes] = {
        MANIFEST: json.dumps(manifest, indent=2, ensure_ascii=False) + "\n",
        **tables,
        "verdicts.csv": csv_bytes(report.verdicts),
        **drift,
        **of_scales,
        "README.md": "\n\n".join(readme),
    }
    return write_folder(folder, files, _earlier(folder))


def read_bundle(folder: str | PathLike[str]) -> Record:
    """Return the run that `write_bundle`, of this release or an earlier one, wrote to `folder`."""
    path = Path(folder) / MANIFEST
    try:
        manifest = json.loads(read_text(path))
        if manifest["format"] not in (1, _FORMAT):
            raise InputError(f"{path} comes from crowdjury {manifest['crowdjury']}. Upgrade to read it.")
        facts = {name: kind.validate_python(manifest[name]) for name, kind in _fact_types().items() if name in manifest}
        read = _read_csv if manifest["format"] == 1 else _read_json_lines
        frames = {}
        for name, kinds in manifest["columns"].items():
            restored = {written: ours for ours, written in _RENAMED.get(name, {}).items()}
            frames[name] = read(path.parent / _TABLES[name][0], kinds).rename(columns=restored)
        if manifest["format"] == 1:
            frames["votes"] = frames["votes"].rename(columns={"entry": "unit"}).astype({"unit": "str"})
            facts |= {"questions": _questions_of_format_1(manifest, frames["votes"]), "stopping_rule": "betting"}
        return Record(**facts, **frames)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OSError) as error:
        raise InputError(
            f"{path} is damaged ({' '.join(repr(error).split())[:200]}). Export the study again."
        ) from error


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
    return [MANIFEST, "verdicts.csv", "README.md", *tables, *computed, *(["drift.csv"] if "rejudged" in names else [])]


def _fact_types() -> dict[str, "TypeAdapter[Any]"]:
    from pydantic import TypeAdapter  # slow to import, and most analyses read no bundle

    return {name: TypeAdapter(kind) for name, kind in get_type_hints(Record).items() if name not in (*_TABLES, "media")}


def _json_lines(frame: pd.DataFrame) -> bytes:
    encode, parts = json.JSONEncoder(ensure_ascii=False, default=_plain).encode, []
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE].astype(object)
        values = rows.where(rows.notna(), None).to_numpy().tolist()
        text = "".join([encode(dict(zip(frame.columns.tolist(), row, strict=True))) + "\n" for row in values])
        for sign in "\x85\u2028\u2029":  # some readers end a line at these
            text = text.replace(sign, f"\\u{ord(sign):04x}")
        parts.append(text.encode(errors="backslashreplace"))  # a lone surrogate becomes its JSON escape
    return b"".join(parts)


def _plain(value: datetime | np.generic) -> object:
    return value.isoformat() if isinstance(value, datetime) else value.item()


def _read_json_lines(stem: Path, kinds: dict[str, str]) -> pd.DataFrame:
    values: dict[str, list[object]] = {column: [] for column in kinds}
    with stem.with_suffix(".jsonl").open("rb") as lines:
        while chunk := list(islice(lines, _ROWS_AT_ONCE)):
            rows = json.loads(b"[" + b",".join(chunk) + b"]")
            same: dict[str, str] = {}
            for column, found in values.items():  # equal texts share one object, since most columns repeat
                found += [same.setdefault(v, v) if isinstance(v := row[column], str) else v for row in rows]
    return pd.DataFrame({column: _typed(found, kinds[column], column) for column, found in values.items()})


def _typed(values: list[object], kind: str, column: str) -> pd.Series:
    series = pd.Series(values, dtype=object)
    if column == "value":
        return series
    if kind == "M":
        return pd.to_datetime(series, format="ISO8601", utc=True)
    if kind in "biuf" and (kind == "f" or series.notna().all()):
        return series.astype({"b": bool, "f": float}.get(kind, int))
    return series.astype("str") if pd.api.types.infer_dtype(series) in ("string", "empty") else series


def _read_csv(stem: Path, kinds: dict[str, str]) -> pd.DataFrame:
    table = read_table(stem.with_suffix(".csv"), list(kinds), strip=False)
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
