"""Argilla's records, each with a list of responses for every question."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from crowdjury.analysis.importers.formats.imported import (
    Format,
    Imported,
    expanded,
    first_filled,
    headers,
    parsed_list,
    with_questions,
)
from crowdjury.analysis.importers.unused import Unused
from crowdjury.files.values import to_list

_RESPONSE = re.compile(r"""\[\{(?=.*["']user_id["']:)(?=.*["']value["']:)""", re.DOTALL)
_OWN_COLUMN = re.compile(r"(suggestions|vectors)\.|.*[.-]suggestion\b|(status|_server_id|inserted_at|updated_at)$")


def _questions(rows: pd.DataFrame) -> dict[str, str]:
    """Return each question's header: `responses.Q` from `to_json`, `Q.responses` when flat, or `Q` in version 1."""
    flat = [header for header in headers(rows) if header.endswith(".responses") and f"{header}.users" in rows]
    nested = [header for header in headers(rows) if _RESPONSE.match(first_filled(rows[header]))]
    return {header.removeprefix("responses.").removesuffix(".responses"): header for header in flat or nested}


def _read(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    questions = _questions(rows)

    def responses() -> Iterator[tuple[int, Mapping[str, object]]]:
        for place, (line, row) in enumerate(zip(rows.index, rows.to_dict("records"), strict=True)):
            by_user: dict[str, dict[str, object]] = {}
            for question, header in questions.items():
                for response in _responses(row, header, f"{name}, record {line}"):
                    own = by_user.setdefault(str(response.get("user_id")), {})
                    own |= {question: response.get("value"), "response status": response.get("status")}
            yield from ((place, {"user_id": user, **own}) for user, own in by_user.items())

    spent = tuple(f"{header}." for header in questions.values())
    data = rows[
        [h for h in rows if h not in questions.values() and not h.startswith(spent) and not _OWN_COLUMN.match(h)]
    ]
    short = {header: re.sub(r"^(fields|metadata)\.", "", header) for header in data}
    taken = {*data, *questions}
    data = data.rename(
        columns={h: s for h, s in short.items() if s not in taken and list(short.values()).count(s) == 1}
    )
    found = expanded(data.assign(record=[str(n) for n in range(1, len(data) + 1)]), responses(), name)
    if "response status" in found:
        found = unused.drop(found, found.pop("response status").isin(["draft", "discarded"]), "not submitted")
    item = "id" if "id" in found and found["id"].ne("").all() else "record"
    found = found.drop(columns=[header for header in ("id", "record") if header != item], errors="ignore")
    asked = [question for question in questions if question in found]
    rankings = [question for question in asked if _is_ranking(found[question])]
    hints = tuple(f"Not read, since it is a ranking: {question!r}." for question in rankings)
    imported = Imported(found, {"worker": "user_id"}, {"item": item}, sets=True, hints=hints)
    return with_questions(imported, [question for question in asked if question not in rankings])


def _responses(row: Mapping[str, str], header: str, place: str) -> list[dict[str, object]]:
    values = parsed_list(row[header], header, place)
    if f"{header}.users" not in row:
        return [value for value in values if isinstance(value, dict)]
    users, statuses = (parsed_list(row.get(f"{header}.{part}", ""), header, place) for part in ("users", "status"))
    every = zip(values, users, statuses or [None] * len(values), strict=False)
    return [{"value": value, "user_id": user, "status": status} for value, user, status in every]


def _is_ranking(cells: pd.Series) -> bool:
    """Whether the lists are rankings, which unlike sets of labels always hold every option."""
    options = {frozenset(to_list(cell) or ()) for cell in cells.unique() if cell}
    return len(options) == 1 and len(options.pop()) > 1


ARGILLA = Format("an Argilla export", lambda rows: bool(_questions(rows)), _read)
