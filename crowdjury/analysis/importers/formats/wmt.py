"""WMT's human evaluations: Appraise's export, with any error spans, and the older direct assessment files."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.formats.imported import Format, Imported, headers, parsed_list
from crowdjury.analysis.importers.unused import Unused
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.values import to_numbers, to_yes_no
from crowdjury.hits.error_spans import Span, spans_text

_REAL_TYPES = ("TGT", "SYSTEM")
_CONTROL_TYPES = ("BAD", "REF", "CHK", "BAD_REF", "REPEAT")
_APPRAISE = ("worker", "system", "segment", "type", "source language", "target language", "score")
_SPANS = "error spans"


def appraise_header(row: Sequence[str]) -> list[str] | None:
    """Name the columns of Appraise's ExportSystemScoresToCSV, which writes no header.

    After the score, document-level tasks add the document and whether the score is for all of it; then come error
    spans where the task has them, the start and end times, and perhaps two batch numbers.
    """
    if len(row) < 7 or row[3] not in ("TGT", "BAD", "REF", "CHK") or not re.fullmatch(r"-?[\d.]+", row[6]):
        return None
    names = list(_APPRAISE)
    if len(row) > 8 and row[8].lower() in ("true", "false"):
        names += ["document", "whole document"]
    if len(row) > len(names) and row[len(names)].startswith("["):
        names.append(_SPANS)
    while len(names) < len(row) and not re.fullmatch(r"\d{9,}([.,]\d*)?", row[len(names)]):
        names.append(f"column {len(names) + 1}")
    return [*names, "start", "end", *(f"column {n + 1}" for n in range(len(names) + 2, len(row)))][: len(row)]


def _type_column(rows: pd.DataFrame) -> str | None:
    for header in headers(rows):
        if plain(header) in ("type", "itemtype", "segmenttype"):
            types = set(rows[header].unique()) - {""}
            if types <= {*_REAL_TYPES, *_CONTROL_TYPES} and ("TGT" in types or "BAD_REF" in types or "sys_id" in rows):
                return header
    return None


def _read_assessments(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    kinds = rows[_type_column(rows)]
    rows = unused.drop(rows, kinds.isin(_CONTROL_TYPES), "a quality control item")
    if tuple(headers(rows)[:7]) == _APPRAISE:
        return _read_appraise(rows, name, unused)
    if not {"sys_id", "sid", "WorkerId", "score"} <= set(rows):  # the user's own columns, with WMT's item types
        return Imported(rows)
    # Where systems wrote the same translation, it was rated once for all of them.
    rows = rows.assign(sys_id=rows["sys_id"].str.split(r"(?<=\w)\+(?=\w)", regex=True)).explode("sys_id")
    rows, languages = _with_language_pair(rows.astype("str"), "Input.src", "Input.trg")
    columns = {"item": "sid", "system": "sys_id", "worker": "WorkerId", "label": "score", **languages}
    return Imported(rows, columns, exact=True, scale="rating", repeats="all")


def _read_appraise(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    """Apply the rules of WMT24's own scripts. A worker may go back and change a rating, so the latest counts."""
    rows = unused.drop(rows, rows["system"].str.contains("tutorial"), "a tutorial item")
    columns = {"item": "segment", "system": "system", "worker": "worker", "label": "score"}
    if "document" in rows:
        rows = unused.drop(rows, rows["document"].str.contains("#incomplete|#dup"), "an item that only fills a batch")
        rows = unused.drop(rows, to_yes_no(rows["whole document"]) == 1, "a score for a whole document")
        columns["document"] = "document"
    if "end" in rows:
        rows = rows.iloc[np.argsort(to_numbers(rows["end"]).to_numpy(), kind="stable")]
    rows, languages = _with_language_pair(rows, "source language", "target language")
    imported = Imported(rows, columns | languages, exact=True, scale="rating", rating_range=(0, 100), repeats="last")
    if _SPANS not in rows or rows[_SPANS].isin(["", "[]"]).all():
        return imported
    spans = [_appraise_spans(cell, f"{name}, line {line}") for line, cell in rows[_SPANS].items()]
    return replace(imported, rows=rows.assign(**{_SPANS: spans}), spans=_SPANS)


def _appraise_spans(cell: str, place: str) -> str:
    """Return Appraise's spans in our form. Its `end_i` is a span's last character, and not the one after it."""
    spans = []
    for entry in parsed_list(cell, _SPANS, place):
        if not isinstance(entry, dict):
            raise InputError(f"{place}: an error span is not a JSON object. Mend that cell.")
        start, last, category = entry.get("start_i"), entry.get("end_i"), entry.get("error_type") or ""
        category = "/".join(map(str, filter(None, category))) if isinstance(category, list) else str(category)
        span = Span(severity=str(entry.get("severity", "")), category=category)
        if span.severity == "undecided":  # a mark that the worker was clicking away
            continue
        if start == "missing":
            span = replace(span, missing=True)
        elif isinstance(start, int) and isinstance(last, int):
            span = replace(span, start=min(start, last), end=max(start, last) + 1)
        spans.append(span)
    return spans_text(spans)


def _with_language_pair(rows: pd.DataFrame, source: str, target: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """Make each language pair a test set, if there are several."""
    if source not in rows or target not in rows:
        return rows, {}
    rows = rows.assign(languages=rows[source] + "-" + rows[target])
    return rows, {"test_set": "languages"} if rows["languages"].nunique() > 1 else {}


def _read_segment_scores(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    note = "The file holds each segment's mean score and names no workers, so all scores count as one worker's."
    columns = {"item": "SID", "system": "SYS", "worker": "workers", "label": "RAW.SCR"}
    return Imported(rows.assign(workers="mean"), columns, exact=True, scale="rating", notes=(note,))


ASSESSMENTS = Format("direct assessments from Appraise or WMT", lambda r: bool(_type_column(r)), _read_assessments)
SEGMENT_SCORES = Format("WMT's segment scores", lambda r: {"SYS", "SID", "RAW.SCR"} <= set(r), _read_segment_scores)
