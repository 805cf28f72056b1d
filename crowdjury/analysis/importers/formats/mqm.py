"""MQM error annotations as Google and WMT publish them: a row for each error, marked by <v> and </v> in a text."""

import re

import pandas as pd

from crowdjury.analysis.importers.formats.imported import Format, Imported
from crowdjury.analysis.importers.unused import FILE, Unused
from crowdjury.files.names import plain
from crowdjury.hits.error_spans import Span, spans_text

_SEGMENT_HEADERS = ("seg_id", "globalSegId", "docSegId")
_NOT_ERRORS = ("noerror", "hotwtest")  # the second is a hidden test of the rater
_TAG = re.compile("</?v>")


def _recognises(rows: pd.DataFrame) -> bool:
    return {"system", "rater", "category", "severity"} <= set(rows) and any(name in rows for name in _SEGMENT_HEADERS)


def _read(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    """Return a row for each rater and segment, with all of their errors in it."""
    segment = next(header for header in _SEGMENT_HEADERS if header in rows)
    keys = [header for header in (FILE, "system", "doc", segment, "rater") if header in rows]
    ratings = rows.groupby(keys, sort=False).ngroup().tolist()
    errors: list[list[Span]] = [[] for _ in range(max(ratings, default=-1) + 1)]
    cells = rows.reindex(columns=["severity", "category", "source", "target"], fill_value="").to_numpy().tolist()
    for rating, (severity, category, source, target) in zip(ratings, cells, strict=True):
        if plain(severity) not in _NOT_ERRORS:
            errors[rating].append(_span(severity.casefold(), category, source, target))

    rows = rows[~rows.duplicated(keys).to_numpy()].drop(columns=["category", "severity"])
    texts = {
        header: rows[header].str.replace(_TAG, "", regex=True) for header in ("source", "target") if header in rows
    }
    # Copies of one translation may differ in their spaces, and must still be one output.
    rows = rows.assign(errors=[spans_text(spans) if spans else "[]" for spans in errors], output="1", **texts)
    fields = {"item": segment, "system": "system", "worker": "rater", "label": "errors"}
    fields |= {"document": "doc", "input": "source", "text": "target"}
    if "target" in rows:
        fields["output"] = "output"
    return Imported(rows, {key: header for key, header in fields.items() if header in rows}, exact=True, scale="spans")


def _span(severity: str, category: str, source: str, target: str) -> Span:
    """Return a row's error. A tag that never closes runs to the end, and an error without tags has no place."""
    in_input = "<v>" in source and "<v>" not in target
    before, _, rest = (source if in_input else target).partition("<v>")
    text = _TAG.sub("", rest.rpartition("</v>")[0] if "</v>" in rest else rest)
    if not text:
        return Span(severity=severity, category=category)
    start = len(_TAG.sub("", before))
    return Span(start, start + len(text), text, in_input, severity=severity, category=category)


MQM = Format("MQM error annotations", _recognises, _read)
