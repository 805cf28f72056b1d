"""The table of known formats."""

import pandas as pd

from crowdjury.analysis.importers.formats import (
    argilla,
    battles,
    label_studio,
    mqm,
    mturk,
    potato,
    rankings,
    rater_lists,
    surveys,
    wmt,
)
from crowdjury.analysis.importers.formats.imported import Format, Imported, pair_texts
from crowdjury.analysis.importers.unused import FILE, Unused

_EXPORTED = ("origin", "synthetic", "way", "entry", "unit", "nth", "left", "page_size", "text_a", "text_b")
_GROWN = (
    "This study grew after it was published, and these votes alone cannot correct for a later crowd's drift. Analyse "
    "the whole export folder for that."
)


def _read_export(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    """Read an export's votes, which all count. Each export numbers its entries from the start."""
    if rows[FILE].nunique() > 1:
        numbered = [column for column in ("entry", "unit") if column in rows]
        rows = rows.assign(**{c: rows[FILE].astype("str") + " " + rows[c].astype("str") for c in numbered})
    columns = {column: column for column in (*_EXPORTED, *rankings.SET_COLUMNS) if column in rows}
    notes = (_GROWN,) if "addition" in rows and "system" in rows else ()
    return Imported(rows, columns, repeats="all", notes=notes)


def _read_table(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    return Imported(rows, pair_texts(rows))


EXPORT = Format("votes that crowdjury exported", lambda r: {"origin", "nth"} <= set(r), _read_export, takes_text=False)
TABLE = Format("a table of votes", lambda rows: True, _read_table, takes_text=False)

_FORMATS = (
    surveys.QUALTRICS,
    mturk.RESULTS,
    EXPORT,
    label_studio.FULL,
    label_studio.FLAT,
    argilla.ARGILLA,
    potato.POTATO,
    mqm.MQM,
    wmt.ASSESSMENTS,
    wmt.SEGMENT_SCORES,
    battles.BATTLES,
    *rankings.FORMATS,
    rater_lists.RATER_LISTS,
    surveys.GOOGLE_FORMS,
    TABLE,
)


def recognise(rows: pd.DataFrame) -> Format:
    """Return the first format that recognises the rows."""
    return next(each for each in _FORMATS if each.recognises(rows))
