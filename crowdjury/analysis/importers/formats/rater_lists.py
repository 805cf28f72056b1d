"""A row for each output, with a list of its raters' answers, as SummEval publishes them."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from crowdjury.analysis.importers.fields import is_bookkeeping, usual
from crowdjury.analysis.importers.formats.imported import (
    Format,
    Imported,
    expanded,
    first_filled,
    headers,
    parsed_list,
    with_questions,
)
from crowdjury.analysis.importers.options import RowFilter
from crowdjury.analysis.importers.unused import Unused
from crowdjury.files.names import plain

_OF_RATERS = re.compile(r"(annotations|ratings|judge?ments|votes|reviews|scores|raters|annotatorlabels)$")


def _lists(rows: pd.DataFrame) -> list[str]:
    named = [header for header in headers(rows) if _OF_RATERS.search(plain(header))]
    if named and usual(headers(rows), "worker"):
        return []
    return [header for header in named if first_filled(rows[header]).startswith("[")]


def _read(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    lists, questions, unnamed = _lists(rows), dict[str, None](), set()
    of_objects = [header for header in lists if first_filled(rows[header]).startswith("[{")]

    def answers() -> Iterator[tuple[int, Mapping[str, object]]]:
        for header in of_objects or lists:
            for place, (line, cell) in enumerate(rows[header].items()):
                for seat, entry in enumerate(parsed_list(cell, header, f"{name}, line {line}"), 1):
                    own = dict(entry) if isinstance(entry, dict) else {header: entry}
                    named = usual(list(own), "worker")
                    if not named:
                        unnamed.add(header)
                    group = header.removesuffix("_annotations") if len(of_objects) > 1 else "rater"
                    worker = own.pop(named[0]) if named else f"{group} {seat}"
                    own = {key: value for key, value in own.items() if not is_bookkeeping(key)}
                    questions.update(dict.fromkeys(own))
                    yield place, {**own, "rater": worker, "raters": header}

    found = expanded(rows.drop(columns=lists), answers(), name)
    where, hints = [], []
    if len(of_objects) > 1:  # such as experts and a crowd, which are never pooled unasked
        where.append(RowFilter("raters", (of_objects[0],)))
        hints.append(f"Read {of_objects[0]!r}. For the other raters, pass --where raters={of_objects[1]}.")
    note = "The file does not name its raters, so each place in a list counts as one. Intervals may be too narrow."
    imported = Imported(
        found,
        {"worker": "rater", **({"text": "decoded", "input": "text"} if {"decoded", "text"} <= set(found) else {})},
        {"item": "id"} if "id" in found else {},
        where=where,
        notes=(note,) if unnamed else (),
        hints=tuple(hints),
    )
    return with_questions(imported, list(questions))


RATER_LISTS = Format("lists of raters' answers", lambda rows: bool(_lists(rows)), _read)
